struct Spring{T}
    stiffness::T
    ends::NTuple{2,T}
end

@testset "derivatives" begin
    energy(s) = s.stiffness * (s.ends[1] - s.ends[2])^2 / 2
    slopes = compile(grad(energy), device, Spring{Float64})
    @test map(slopes, [Spring(3.0, (5.0, 1.0))]) == [Spring(8.0, (12.0, -12.0))]

    function everything(p)
        product((x, y)) = (x * y, x^3)
        root(a) = with_jvp(sqrt, (_, y, dx) -> 3dx / y, a)
        return (
            jacobian(product, p), hessian(q -> prod(product(q)), p),
            last(jvp(product, p, (1, 2))), last(vjp(product, p, (1, 2))),
            grad(x -> x * stop_gradient(x) * p[2], p[1]), grad(root, p[1]), grad(abs2, complex(p...)),
        )
    end
    found = only(map(compile(everything, device, NTuple{2,Float64}), [(4.0, 3.0)]))
    @test found == (((3, 4), (48, 0)), ((576, 256), (256, 0)), (11, 48), (99, 4), 12, 1.5, 8 + 6im)
    function looped(x)
        powers = ones(2)
        for k in 1:floor(Int, x)
            powers[mod1(k, 2)] *= x
        end
        return x > 5 ? sqrt(x - 5) : prod(powers)
    end
    @test map(compile(grad(looped), device, Float64), [3.0, 9.0]) == [27, 0.25]
    @test_throws "a real number" compile(grad(x -> (x, x)), device, Float64)
end
