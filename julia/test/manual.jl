# The guide's examples, as one program.

const GUIDE = joinpath(REPOSITORY, "docs", "julia.md")

if isfile(GUIDE)
    scope = Module()
    # Those that start so need what a test does not have.
    for block in eachmatch(r"```julia\n(?!using (?:Pkg|CUDA))(.*?)```"s, read(GUIDE, String))
        @test (redirect_stdout(() -> include_string(scope, block[1], "julia.md"), devnull); true)
    end
else
    @test_skip "needs the whole repository"
end
