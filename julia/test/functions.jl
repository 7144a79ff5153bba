const xs = [0.125, 0.5, 0.75]
const zs = [0.5 + 2im, -3 + 0.25im, -1 - 1im, complex(-2, 0.0), complex(-2, -0.0)]

"Stands for a package that has the functions that `Base` lacks."
module Package
function gamma end
function besselj end
function expint end
function lambertw end
polygamma(order::Integer, x::Number) = error("the package's own method")
end

is_in_base(row) = !isnothing(row.f) && isdefined(Base, row.f)

const in_base = filter(is_in_base, Lanework.math_functions())

@testset "the library's $(row.is_complex ? "complex" : "real") $(row.name)" for row in in_base
    arrays = [(row.is_complex ? zs : row.f == :acosh ? xs .+ 1 : xs) ./ k for k in 1:row.arity]
    @test agrees(getfield(Base, row.f), (row.f == :ldexp ? (xs, [3, -2, 0]) : arrays)...)
end

@testset "special functions" begin
    Lanework.extend(Package)
    values(f, arrays...) = map(invokelatest(compile, f, device, eltype.(arrays)...), arrays...)
    @test values(x -> Package.gamma(x), [5.0, 0.5]) ≈ [24, sqrt(π)]
    @test values(x -> Package.besselj(0.5, x), xs) ≈ @. sqrt(2 / (π * xs)) * sin(xs)
    @test values(x -> Package.polygamma(1, x), Float32[1]) ≈ Float32[π^2 / 6]
    @test values(x -> Package.expint(x) - Package.expint(1, x), xs) ≈ zeros(3) atol = 1e-15
    @test values(z -> (w = Package.lambertw(z, 1); w * exp(w)), zs) ≈ zs
    @test values((n, x) -> Lanework.Special.chebyshev_t(n, x), [2, 3, 7], xs) ≈ cos.([2, 3, 7] .* acos.(xs))
    @test eltype(values(x -> Lanework.Special.boys(2, x), Float32[0])) == Float32
    for row in Lanework.math_functions()
        @test isdefined(Lanework.Special, Symbol(row.name))
    end
end

@testset "real functions" begin
    @testset "$f" for f in (sqrt, -, abs, inv, floor, ceil, round)
        @test agrees(f, xs)
    end
    @testset "$f" for f in (+, -, *, /, ^, atan, hypot, copysign, rem, min, max, <, <=, >, >=, ==, !=)
        @test agrees(f, [0.5, 2.0, 3.0, NaN], [1.5, 2.0, -2.0, 1.0])
    end
    @test agrees(x -> π * x^2 + x^-3 - 1 // 3, Float32[1.5, 2])
    @test agrees(x -> ifelse((x > 0) & !(x > 2), fma(x, x, 1), 0.0), [-1.0, 1.5, 3.0])
    @test agrees((n, x) -> n ÷ 2 + n % 3 + n / 4 + x + ((n > 0) + (x > 0)), Int32[-7, 8], [0.5, -0.5])
    @test agrees(x -> 1.5, xs)
end

const propagator = unit((p, mass) -> im / (p^2 - mass^2 + 0.1im))
amplitude(z, energy) = sum(propagator(k * energy, z) * exp(im * k * z) for k in 1:6) + sqrt(z) * log(z)

@testset "complex numbers and a unit, with the plan `$plan`" for plan in (:thread, :waves, :pieces)
    zs, energies = [complex(cos(k), 0.3sin(k)) for k in 1:200], collect(range(0.1, 2, 200))
    f = compile(amplitude, device, ComplexF64, Float64; plan, name = "amplitude")
    @test all(isapprox.(map(f, zs, energies), amplitude.(zs, energies); rtol = 1e-11))
    @test occursin("amplitude", report(f)) && occursin(string(plan), report(f))
end

@testset "complex functions" begin
    @testset "$f" for f in (abs, angle, conj, inv)
        @test agrees(f, zs)
    end
    @test agrees(z -> z^3 + z^-2 + 2 / z + im / z + z^1.5f0 + z^(1 // 3), ComplexF32.(zs))
    @test agrees((z, x) -> z^z + 2^z + z^x + x^z + x^im + x / z + x / (1 + 2im), zs, [0.5, 1, 1.5, 2, 2.5])
    @test agrees(z -> z^3, [1 + 2im]) && agrees(sqrt, [3 + 4im])
    # Neither overflow nor underflow.
    @test agrees(/, [1e308 + 1e308im, 1e-320im], [1.5e308 - 1e308im, 1e-320 + 1e-320im])
    @test agrees(z -> sqrt(z) * log(z), [1.5e308 + 1.5e308im]) && agrees(tanh, [1e3 + 1im])
end

@testset "a unit sees its plain arguments, and what it reads, as they are at each call" begin
    power = unit((x, n) -> x^n)
    @test agrees(x -> power(x, 2) + power(x + 1, 2) + unit(y -> power(y, 3) + power(y, 2))(x), [2.0])
    captured, passed = Ref(1.0), [1.0]
    weighted = unit((x, weights) -> x * captured[] * weights[1] * global_weight)
    f = compile(device, Float64) do x
        global global_weight = 1.0
        first = weighted(x, passed)
        captured[] = 2
        second = weighted(x, passed)
        passed[1] = 3
        third = weighted(x, passed)
        global_weight = 5.0
        (first, second, third, weighted(x, passed))
    end
    @test map(f, [1.0]) == [(1.0, 2.0, 6.0, 30.0)]
end

struct Particle{R}
    momentum::NTuple{3,R}
    mass::R
end

@testset "structs, tuples, parameters, views and empty arrays" begin
    f = compile(device, Particle{Float64}, Parameter{Float64}) do particle, scale
        (energy = scale * sqrt(sum(abs2, particle.momentum) + particle.mass^2), z = particle.momentum[3])
    end
    particles = [Particle((0.0, 0.0, 0.0), 1.0), Particle((1.0, 2.0, 2.0), 4.0)]
    @test map(f, view(particles, 2:-1:1), 2) == [(energy = 10.0, z = 2.0), (energy = 2.0, z = 0.0)]
    @test map(f, particles, 3)[2].energy == 15
    @test size(map(f, Matrix{Particle{Float64}}(undef, 0, 3), 1)) == (0, 3)
    @test startswith(repr(device), "cpu")
end
