# Where Julia's arithmetic differs from the device's.

const floats = [0.0, -0.0, 1.0, -1.5, 2.5, 7.25, -3.0, 1e300, Inf, -Inf, NaN, 2.0^63, 2.0^53]
const wholes = [0, 1, -1, 2, -7, 63, 64, -70, 2^53 + 1, typemax(Int), typemin(Int)]

pairs_of(a, b) = (repeat(a, length(b)), repeat(b; inner = length(a)))
orderings(x, y) = (x == y, x < y, x <= y, x > y, isless(x, y), isequal(x, y), x === y)

@testset "comparisons are exact" begin
    @test agrees(orderings, pairs_of(floats, floats)...)
    @test agrees(orderings, pairs_of(wholes, floats)...)
    @test agrees(orderings, pairs_of(wholes .% UInt, wholes)...)
    @test agrees(x -> (x == 16_777_217, x < 0.1, x > 1 // 3), Float32[16_777_216, 0.1, 0.5])
end

@testset "the least and the greatest keep NaN and the sign of zero" begin
    extremes(x, y) = (min(x, y), max(x, y), minmax(x, y)..., clamp(x, y, 1.0), clamp(x, -0.0, y), min(x, 0), max(-0.0, y))
    for T in (Float32, Float64)
        xs, ys = pairs_of(T[0.0, -0.0, 1, -1, NaN], T[0.0, -0.0, 1, -1, NaN])
        @test isequal(map(compile(extremes, device, T, T), xs, ys), map(extremes, xs, ys))
    end
    same, pair = compile(x -> x, device, Float64), compile(x -> (x, -x), device, Float64)
    for zeros in ([0.0, -0.0], [-0.0, 0.0], [0.0, 0.0], [-0.0, -0.0]), pick in (minimum, maximum)
        @test pick(on_device(zeros)) === pick(same, zeros) === pick(same, on_device(zeros)) === pick(zeros)
        @test pick(pair, zeros) === (pick(zeros), pick(-zeros))
    end
end

@testset "floats" begin
    @test agrees(x -> (signbit(x), sign(x), isinf(x), isfinite(x), isinteger(x), eps(x), false * x, (x > 0) * x), floats)
    @test agrees(
        (x, y) -> (mod(x, y), fld(x, y), cld(x, y), div(x, y), flipsign(x, y)), pairs_of(floats[1:7], floats[3:7])...,
    )
    @test agrees(
        x -> (floor(Int, x), round(Int32, x), ceil(Int8, x), trunc(Int, x), Float32(x), round(x, RoundUp)), floats[1:7],
    )
    @test agrees(x -> (evalpoly(x, (1, 2, 3)), deg2rad(x), sec(x), log(2, abs(x) + 1), cis(x)), floats[1:7])
    @test agrees(x -> (muladd(x, 2, 1), modf(x), hypot(x, 1, 2)), floats[1:7])
end

@testset "integers" begin
    @test agrees(
        (a, b) -> (a << b, a >> b, a >>> b, a << 3, a + b % UInt, a & 0xff, ~a, -a, abs(a)), pairs_of(wholes, wholes)...,
    )
    @test agrees(
        (a, b) -> (mod(a, b), fld(a, b), cld(a, b), mod1(a, b), divrem(a, b)), pairs_of(wholes[1:9], wholes[2:9])...,
    )
    @test agrees(
        a -> (count_ones(a), leading_zeros(a), trailing_zeros(a), isodd(a), a % Int8, sum((a % Int8, a % Int8))), wholes,
    )
    @test agrees(
        (a, b) -> (Base.add_with_overflow(a, b), Base.sub_with_overflow(a, b), Base.mul_with_overflow(a, b)),
        pairs_of(wholes, wholes)...,
    )
    for (x, y) in (([-7, 7, -7], UInt8[2, 2, 7]), (UInt[7, 7, typemax(UInt)], [2, -2, 1]))
        @test agrees((a, b) -> (div(a, b), fld(a, b), cld(a, b), rem(a, b), mod(a, b)), x, y)
    end
    @test agrees((x, n) -> (x^1000, x^-101, sign(x)^n), Float32[1.001, -0.999], [3, 2^24 + 1])
    @test_throws "`ifelse` chose -1" map(compile(n -> ifelse(n > 0, UInt(1), n), device, Int), [0, -1])
    @test agrees(n -> (factorial(n), lcm(n, 4), isqrt(n), sind(n), 1.5^n), [0, 3, 12])
    @test_throws "InexactError: Int64(2.5)" map(compile(Int, device, Float64), [2.0, 2.5])
    @test_throws "InexactError: UInt8(-1)" map(compile(UInt8, device, Int), [-1])
    @test_throws "InexactError" map(compile(x -> floor(Int, x), device, Float64), [2.0^63])
end

kind(::Integer) = 1
kind(::Float32) = 2
kind(::AbstractFloat) = 3
kind(::Real) = 4

@testset "a call gets the method of the plain types" begin
    @test agrees(
        (n, x) -> (kind(n), kind(x), kind(Float32(x)), x isa Float64, typeof(n) == Int, map(kind, (n, x))), [1], [1.0],
    )
end

@testset "a remainder by a plain float" begin
    @test agrees(x -> (mod(x, 1.5), x % 1.5, mod(7.5, x), mod(x, 2π)), [-2.5, 0.25, 9.0])
end
