const A, v = rand(Xoshiro(3), 70, 3), rand(Xoshiro(4), 70)

@testset "broadcasting stays on the device" begin
    a, x = on_device(A), on_device(v)
    y = @. ifelse(a > 0.5, sin(a), x^2) + (1:70)
    @test y isa DeviceMatrix{Float64} && y ≈ @. ifelse(A > 0.5, sin(A), v^2) + (1:70)
    @test x .* x' == v .* v'
    for scale in (2, 3)
        @test map(t -> t > 0.5 ? (scale * t, true) : (t, false), x) == map(t -> t > 0.5 ? (scale * t, true) : (t, false), v)
    end
    x .= 2 .* x .+ view(a, :, 2)
    @test x ≈ 2v + A[:, 2]
    @test_throws DimensionMismatch x .+ on_device([1, 2])
    @test_throws "make it one" x .+ v
end

@testset "views and elements" begin
    x, host = on_device(1:6), collect(1:6)
    for array in (x, host)
        array[2:6] .= view(array, 1:5)
        view(array, 5:-2:1) .*= 10
        array[2] = 7
        array[5:6] = [8, 9]
    end
    @test x == host && x[3] == host[3] && reshape(x, 2, 3)[2, :] == host[2:2:6]
    @test permutedims(reshape(x, 2, 3), (2, 1)) == permutedims(reshape(host, 2, 3))
    @test cumsum(x) == cumsum(host)
    @test_throws BoundsError x[7]
    @test repr(fill!(similar(x, 2), 4)) == "[4, 4]"
    @test size(on_device(zeros(0, 3)) .+ 1) == (0, 3)
end

@testset "reductions" begin
    a, x = on_device(A), on_device(v)
    @test sum(a) ≈ sum(A) && maximum(a) == maximum(A) && norm(x) ≈ norm(v) && dot(x, view(a, :, 2)) ≈ dot(v, A[:, 2])
    @test count(>(0.5), a) == count(>(0.5), A) && all(>(0), a) && !any(isnan, a) && findmax(a) == findmax(A)
    @test sum(abs2, a; dims = 1) ≈ sum(abs2, A; dims = 1) && minimum(a; dims = (2, 1)) == minimum(A; dims = (2, 1))
    @test sum(on_device(Int8[100, 100]); init = 10) === 210 && sum(on_device(ComplexF32[1, im])) === 1f0 + im
    @test prod(on_device(1:10)) == factorial(10) && reduce((_, later) -> later, on_device(1:5000)) == 5000
    @test sum(on_device([typemax(Int), 1])) === typemin(Int)
    @test reduce(+, on_device(Int8[100, 100]); init = 0) === 200 && prod(on_device([2^40, 2^40]); init = 1.0) === 2.0^80
    @test count(>(1) ∘ abs, on_device([-2, 1, 3])) == 2
    @test sum(on_device(Float32[])) === 0f0 && sum(on_device(zeros(0, 3)); dims = 1) == zeros(1, 3)
    @test_throws "empty" maximum(on_device(Float32[]))
end

@testset "`free!` does not wait for the collector" begin
    x = on_device(v)
    part, handle = view(x, 1:2), x.buffer.handle
    free!(x), free!(x)
    @test_throws "has been freed" Array(part)
    @test_throws "was released" Lanework.release(x.buffer, handle)
    @test_throws "cannot leave its process" Lanework.Serialization.serialize(IOBuffer(), on_device(v))
end

@testset "a closure's variables are read at each call, and never changed" begin
    x, total = on_device([1, 2]), 0
    table = x
    for round in 1:2
        table = round .* x
        @test map(k -> table[k], x) == round .* [1, 2]
    end
    @test_throws "cannot be changed in a kernel" map(k -> total += k, x)
    @test total === 0
end

offset = 1
shifted(x) = x + offset

@testset "kept code follows globals and methods" begin
    x = on_device([1])
    @test shifted.(x) == [2]
    global offset = 2
    @test shifted.(x) == [3]
    @eval shifted(x) = -x
    @test shifted.(x) == [-1]
end
