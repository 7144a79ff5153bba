endless(x) = unit(endless)(x + 1)

@testset "mistakes are exceptions that name their cause" begin
    @test_throws "no device is called" Device("gpu")
    @test_throws "non-boolean" compile(x -> x > 0 ? x : -x, device, Float64)
    @test_throws "no numbers of type Float16" compile(identity, device, Float16)
    @test_throws "String is not a number" compile(x -> "x", device, Float64)
    @test_throws "one size" compile(x -> (x, x > 0), device, Float64)
    @test_throws "calls itself" compile(endless, device, Float64)
    @test_throws "`fastest`" compile(identity, device, Float64; plan = :fastest)
    @test_throws LaneworkError compile(x -> unit(y -> x * y)(x), device, Float64)

    escaped = Ref{Any}()
    add = compile((x, y) -> escaped[] = x + y, device, Float64, Float64)
    @test_throws "only while `compile`" escaped[] + 1
    @test_throws LaneworkError compile(x -> x + escaped[], device, Float64)
    @test_throws "takes 2 arguments" map(add, [1.0])
    @test_throws "must be an array" map(add, [1.0], 2.0)
    @test_throws DimensionMismatch map(add, [1.0], [1.0, 2.0])
end

@testset "a fault names the Julia line, and the device goes on" begin
    f, line = compile(n -> 6 ÷ n, device, Int), @__LINE__
    @test_throws "mistakes.jl:$line" map(f, [1, 0])
    @test map(f, [2, 3]) == [3, 2]
end
