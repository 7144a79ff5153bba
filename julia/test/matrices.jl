const entries = [Tuple(randn(Xoshiro(seed), 9)) for seed in 1:6]

square(numbers) = reshape([numbers...], 3, 3)
definite(numbers) = (a = square(numbers); Symmetric(a + 9I))

@testset "small matrices" begin
    close_to(f) = agrees(f, entries; roundings = 1e5)
    @test close_to(
        x -> (a = square(x); (a \ [1, x[1], 3], inv(a), det(a), logabsdet(a), exp(a), svdvals(a), a[:, 1:2] \ a[:, 3])),
    )
    @test close_to(x -> (a = definite(x); (Matrix(cholesky(a).U), cholesky(a) \ [1, 2, 3], logdet(a))))
    @test close_to(x -> (a = definite(x); (eigvals(a), abs.(eigen(a).vectors))))
    @test close_to(
        x -> (a = square(x); (lu(a).p, lu(a).U, lu(a) \ [1, 2, 3], qr(a) \ [1, 2, 3], pinv(a[:, 1:2]), svd(a).S, norm(a))),
    )
    @test close_to(x -> [x[1] im; 2 complex(x[2], x[3])] \ [1, 2])
    @test close_to(x -> (a = zeros(2, 2); a[1, 1] = a[2, 2] = x[1]; a[1, 2] = 1; (a * a) \ [1.0, 2.0]))
    f, line = compile(x -> inv([x 1; 1 1]), device, Float64), @__LINE__
    @test_throws ["SingularException", "matrices.jl:$line"] map(f, [2.0, 1.0])
    @test_throws "not positive definite" map(compile(x -> cholesky([x 1; 1 1]).L[1, 1], device, Float64), [0.5])
    @test_throws "only a Hermitian" map(compile(x -> eigvals([1 x; 2 1]), device, Float64), [3.0])
end

@testset "sorting and tables" begin
    @test agrees(
        x -> (v = [x...]; (sort(v), sort(x; rev = true), sortperm(round.(v); rev = true), argmin(v), findmax(x))), entries,
    )
    nodes = [0.0, 1.0, 1.0, 4.0]
    @test agrees(
        x -> (searchsortedfirst(nodes, x), searchsortedlast(nodes, x), searchsortedlast([x, 2.0 + abs(x)], 1)),
        [-1, 0, 1, 2.5, 4, 5],
    )
    xs, ys = [0.0, 1, 3, 4], 0.0:4
    f = compile(device, Float64, Parameter{Matrix{Float64}}) do x, table
        interpolate(x, xs, xs .^ 2), interpolate(x, xs, xs .^ 2; method = :cubic), interpolate((x, 2.5), (xs, ys), table)
    end
    @test all(only(map(f, [2.0], xs .+ 10 .* ys')) .≈ (5, 4, 27))
end
