# The examples of each page, as one program.

@testset "$page" for page in ("docs/julia.md", "README.md")
    path, scope = joinpath(REPOSITORY, page), Module()
    if !isfile(path)
        @test_skip "needs the whole repository"
        continue
    end
    # Those that start so need what a test does not have.
    for block in eachmatch(r"```julia\n(?!using (?:Pkg|CUDA))(.*?)```"s, read(path, String))
        @test (redirect_stdout(() -> include_string(scope, block[1], page), devnull); true)
    end
end
