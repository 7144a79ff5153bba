# Julia's real arithmetic, where the device's means something else or is missing.

const MIXES = ((Symbolic, Symbolic), (Symbolic, Plain), (Plain, Symbolic))

"Both in their common type. As in Julia's arithmetic, integers wrap."
function paired(x::Real, y::Real)
    T = promote_type(scalar(x), scalar(y))
    return cast(T, x), cast(T, y)
end

function binary(name::String, x::Real, y::Real)
    a, b = paired(x, y)
    return apply(scalar(a), name, a, b)
end

compare(name::String, x::Real, y::Real) = apply(Bool, name, paired(x, y)...)

counted(x::Real) = scalar(x) === Bool ? cast(Int, x) : x

add(name::String, x, y) = scalar(x) === scalar(y) === Bool ? binary(name, counted(x), y) : binary(name, x, y)

function multiply(x, y)
    X, Y = scalar(x), scalar(y)
    X === Y === Bool && return x & y
    # `false` is a strong zero, even against NaN.
    X === Bool && Y <: AbstractFloat && return ifelse(x, symbolic(y), copysign(zero(Y), symbolic(y)))
    Y === Bool && X <: AbstractFloat && return ifelse(y, symbolic(x), copysign(zero(X), symbolic(x)))
    return binary("mul", x, y)
end

function quotient(x, y)
    T = float(promote_type(scalar(x), scalar(y)))
    return apply(T, "div", cast(T, x), cast(T, y))
end

"Whether a float of type `F` holds the number, whatever it is."
is_exact_in(F::Type, x::Symbolic{T}) where {T} = T <: AbstractFloat || 8sizeof(T) <= precision(F)
is_exact_in(F::Type, x::Plain) = x isa AbstractFloat || F(x) == x

"Julia compares numbers of any two types exactly."
function ordered(name::String, x::Real, y::Real)::Symbolic{Bool}
    X, Y = scalar(x), scalar(y)
    T = promote_type(X, Y)
    if T === Bool
        return compare(name, counted(x), y)
    elseif T <: Unsigned && X <: Signed
        return name == "eq" ? (x >= 0) & compare(name, x, y) : (x < 0) | compare(name, x, y)
    elseif T <: Unsigned && Y <: Signed
        return (y >= 0) & compare(name, x, y)
    elseif T <: Integer || is_exact_in(T, x) && is_exact_in(T, y)
        return compare(name, x, y)
    end
    # Where the floats tie, the integers decide; but the greatest integer rounds up to a float that has none.
    a, b, I = cast(Float64, x), cast(Float64, y), X <: Integer ? X : Y
    whole(number) = cast(I, symbolic(number))
    tied = ifelse(a < Float64(Int128(typemax(I)) + 1), compare(name, whole(x), whole(y)), X <: Integer && name != "eq")
    return ifelse(compare("eq", a, b), tied, compare(name, a, b))
end

"Julia's `min` and `max` keep a NaN and put -0 below 0. The device's drop a NaN, and give either zero."
function extreme(name::String, x, y)
    a, b = promote(x, y)
    scalar(a) === Bool && return name == "min" ? a & b : a | b
    chosen = binary(name, a, b)
    scalar(a) <: AbstractFloat || return chosen
    if all(number -> number isa Symbolic || iszero(number), (x, y))
        are_both_zeros = (a == b) & (signbit(a) ⊻ signbit(b))
        chosen = ifelse(are_both_zeros, ifelse(signbit(name == "min" ? a : b), a, b), chosen)
    end
    return ifelse(isnan(a) | isnan(b), a + b, chosen)
end

function precedes(x, y)
    promote_type(scalar(x), scalar(y)) <: Integer && return x < y
    return (x < y) | (!isnan(x) & isnan(y)) | ((x == y) & signbit(x) & !signbit(y))
end

for (X, Y) in MIXES
    @eval begin
        Base.:+(x::$X, y::$Y) = add("add", x, y)
        Base.:-(x::$X, y::$Y) = add("sub", x, y)
        Base.:*(x::$X, y::$Y) = multiply(x, y)
        Base.:/(x::$X, y::$Y) = quotient(x, y)
        Base.:&(x::$X, y::$Y) = binary("and", x, y)
        Base.:|(x::$X, y::$Y) = binary("or", x, y)
        Base.xor(x::$X, y::$Y) = binary("xor", x, y)
        Base.:(==)(x::$X, y::$Y) = ordered("eq", x, y)
        Base.:<(x::$X, y::$Y) = ordered("lt", x, y)
        Base.:<=(x::$X, y::$Y) = ordered("le", x, y)
        Base.min(x::$X, y::$Y) = extreme("min", x, y)
        Base.max(x::$X, y::$Y) = extreme("max", x, y)
        Base.minmax(x::$X, y::$Y) = (min(x, y), max(x, y))
        Base.isless(x::$X, y::$Y) = precedes(x, y)
        Base.isequal(x::$X, y::$Y) = !(precedes(x, y) | precedes(y, x))
        Base.cmp(x::$X, y::$Y) = precedes(y, x) - precedes(x, y)
        Base.add_sum(x::$X, y::$Y) = widened(x) + widened(y)
        Base.mul_prod(x::$X, y::$Y) = scalar(x) === scalar(y) === Bool ? x & y : widened(x) * widened(y)
    end
    for (f, mode) in (:div => RoundToZero, :fld => RoundDown, :cld => RoundUp)
        @eval Base.$f(x::$X, y::$Y) = differ_in_signs(x, y) ? divide_sizes(x, y, $mode) : divide(promote(x, y)..., $mode)
        @eval Base.div(x::$X, y::$Y, ::$(typeof(mode))) = $f(x, y)
    end
end

"Sums and products of small integers are taken in wide ones."
widened(x::Real) = scalar(x) <: Base.BitSignedSmall ? Int(x) : scalar(x) <: Base.BitUnsignedSmall ? UInt(x) : x

Base.reduce_first(::typeof(Base.add_sum), x::Symbolic) = counted(widened(x))
Base.reduce_first(::typeof(Base.mul_prod), x::Symbolic) = widened(x)

function divide(x::Symbolic{T}, y::Symbolic{T}, mode::RoundingMode) where {T}
    if T <: AbstractFloat
        return round((x - (mode === RoundToZero ? rem(x, y) : mod(x, mode === RoundDown ? y : -y))) / y)
    end
    whole = at_users_line(() -> apply(T, "div", x, y))
    mode === RoundToZero && return whole
    is_inexact, is_negative = whole * y != x, (x < 0) ⊻ (y < 0)
    return mode === RoundDown ? whole - (is_inexact & is_negative) : whole + (is_inexact & !is_negative)
end

differ_in_signs(x, y) = scalar(x) <: Signed && scalar(y) <: Unsigned || scalar(x) <: Unsigned && scalar(y) <: Signed

"Of a signed and an unsigned integer. As in Julia, the quotient is signed if `x` is."
function divide_sizes(x, y, mode::RoundingMode)
    a, b = promote(unsigned(abs(x)), unsigned(abs(y)))
    whole, is_negative = divide(a, b, RoundToZero), (x < 0) ⊻ (y < 0)
    mode === RoundToZero || (whole += (whole * b != a) & (is_negative == (mode === RoundDown)))
    whole = ifelse(is_negative, -whole, whole)
    return scalar(x) <: Signed ? signed(whole) : whole
end

Base.rem(x::Symbolic{T}, y::Symbolic{T}) where {T<:Integer} = at_users_line(() -> apply(T, "rem", x, y))

function Base.mod(x::Symbolic{T}, y::Symbolic{T}) where {T}
    rest = rem(x, y)
    T <: Unsigned && return rest
    moved = ifelse((rest != 0) & ((rest < 0) ⊻ (y < 0)), rest + y, rest)
    return T <: Integer ? moved : copysign(moved, y)
end

# Base's for a plain float would be interpreted, down to the processor's instructions.
for f in (:rem, :mod), (X, Y) in ((Symbolic, Union{Float32,Float64}), (Union{Float32,Float64}, Symbolic))
    @eval Base.$f(x::$X, y::$Y) = $f(promote(x, y)...)
end

function Base.:!(x::Symbolic{Bool})
    result = apply(Bool, "not", x)
    # A branch on the result then says something about `x`.
    current().negations[result.value] = x.value
    return result
end

Base.:~(x::Symbolic{T}) where {T<:Integer} = apply(T, "not", x)
Base.:+(x::Symbolic) = counted(x)
Base.:-(x::Symbolic{T}) where {T} = T <: Integer ? zero(T) - x : apply(T, "neg", x)
Base.abs(x::Symbolic{T}) where {T} = T <: Union{Bool,Unsigned} ? x : apply(T, "abs", x)
Base.sqrt(x::Symbolic{T}) where {T} = apply(float(T), "sqrt", float(x))
Base.sincos(x::Symbolic) = (sin(x), cos(x))
Base.fma(x::Symbolic{T}, y::Symbolic{T}, z::Symbolic{T}) where {T} = T <: Integer ? x * y + z : apply(T, "fma", x, y, z)
Base.sign(x::Symbolic{T}) where {T} = ifelse(x > 0, one(T), T <: Union{Bool,Unsigned} ? x : ifelse(x < 0, -one(T), x))

Base.isnan(x::Symbolic{T}) where {T} = T <: AbstractFloat && !(x == x)
Base.isinf(x::Symbolic{T}) where {T} = T <: AbstractFloat && abs(x) == T(Inf)
Base.isfinite(x::Symbolic{T}) where {T} = T <: Integer || abs(x) < T(Inf)
Base.isinteger(x::Symbolic{T}) where {T} = T <: Integer || isfinite(x) & (trunc(x) == x)
Base.isodd(x::Symbolic{T}) where {T} = T <: Integer ? (x & one(T)) != 0 : abs(rem(x, 2)) == 1
Base.iseven(x::Symbolic{T}) where {T} = T <: Integer ? !isodd(x) : rem(x, 2) == 0
Base.signbit(x::Symbolic{T}) where {T} = (T <: Integer ? x : reinterpret(Base.inttype(T), x)) < 0

with_sign(x, y) = scalar(x) <: Integer ? flipsign(abs(x), y) : binary("copysign", x, cast(scalar(x), y))

# Base has a method of these for each plain type.
for (X, Y) in [MIXES[1], MIXES[2], ((T, Symbolic) for T in SCALARS)...]
    @eval Base.copysign(x::$X, y::$Y) = with_sign(x, y)
    @eval Base.flipsign(x::$X, y::$Y) = ifelse(signbit(y), -x, +x)
end

for (mode, name) in (RoundDown => "floor", RoundUp => "ceil", RoundToZero => "trunc", RoundNearest => "round_ties_even")
    @eval Base.round(x::Symbolic{T}, ::$(typeof(mode))) where {T} = T <: Integer ? x : apply(T, $name, x)
end

Base.round(R::Type{<:Scalar}, x::Symbolic, mode::RoundingMode) = Symbolic{scalar(R)}(round(x, mode))

function Base.eps(x::Symbolic{T}) where {T<:AbstractFloat}
    binade = reinterpret(T, reinterpret(Base.uinttype(T), x) & Base.exponent_mask(T))
    return ifelse(isfinite(x), max(binade * eps(T), nextfloat(zero(T))), T(NaN))
end

for f in (:count_ones, :leading_zeros, :trailing_zeros)
    @eval Base.$f(x::Symbolic{<:Integer}) = cast(Int, apply(UInt32, $(string(f)), x))
end

Base.bitreverse(x::Symbolic{T}) where {T<:Integer} = apply(T, "reverse_bits", x)

"By a count that is not negative, and may be past the width."
function shifted(name::String, x::Symbolic{T}, count::Whole) where {T}
    emptied = name == "shr" && T <: Signed ? apply(T, name, x, Symbolic{UInt32}(8sizeof(T) - 1)) : zero(x)
    return ifelse(count < 8sizeof(T), apply(T, name, x, cast(UInt32, count)), emptied)
end

function shift(forward::String, backward::String, x::Symbolic, count::Whole)
    is_forward = scalar(count) <: Signed ? count >= 0 : true
    is_forward === true && return shifted(forward, x, count)
    return ifelse(is_forward, shifted(forward, x, count), shifted(backward, x, unsigned(-count)))
end

let Sym = Symbolic{<:Integer}, Bits = Union{Bool,Base.BitInteger}
    for (X, Y) in ((Sym, Sym), (Sym, Bits), (Bits, Sym))
        @eval Base.:<<(x::$X, count::$Y) = shift("shl", "shr", symbolic(counted(x)), count)
        @eval Base.:>>(x::$X, count::$Y) = shift("shr", "shl", symbolic(counted(x)), count)
        @eval Base.:>>>(x::$X, count::$Y) = cast(scalar(counted(x)), unsigned(counted(x)) >> count)
    end
end

power(x, n::Integer) = n < 0 ? power(inv(x), -n) : Base.power_by_squaring(x, n)

"The error of repeated squaring grows with the power, so higher ones of floats are left to the math library."
const MOST_SQUARED_POWER = 32

Base.:^(x::Symbolic{T}, n::Integer) where {T} =
    T <: Integer || abs(n) <= MOST_SQUARED_POWER ? power(x, n) : float_power(x, n)

"A large `n` is even as a float, so the sign is found apart."
float_power(x, n) = flipsign(abs(x)^oftype(x, n), ifelse(isodd(n), x, one(x)))

Base.:^(x::Symbolic{T}, p::Rational) where {T} = x^convert(float(T), p)
Base.:^(x::Symbolic{T}, n::Symbolic{T}) where {T<:Integer} = staged(Prelude.whole_power, x, n)

function Base.ifelse(condition::Symbolic{Bool}, x::Scalar, y::Scalar)
    T = promote_type(scalar(x), scalar(y))
    for (number, is_chosen) in ((x, identity), (y, !))
        T <: Unsigned && scalar(number) <: Signed && (number >= 0) !== true || continue
        require(!is_chosen(condition) | (number >= 0), "`ifelse` chose {}, and its other value is unsigned", number)
    end
    return apply(T, "select", condition, cast(T, x), cast(T, y))
end

for (X, Y) in MIXES
    @eval begin
        Base.hypot(x::$X, y::$Y) = hypot(promote(x, y)...)
        Base.muladd(x::$X, y::$Y, z::Scalar) = x * y + z
        Base.:!=(x::$X, y::$Y) = !(x == y)
        Base.add_with_overflow(x::$X, y::$Y) = (x + y, (x + y < x) ⊻ (y < 0))
        Base.sub_with_overflow(x::$X, y::$Y) = (x - y, (x - y > x) ⊻ (y < 0))
        Base.mul_with_overflow(x::$X, y::$Y) = (x * y, binary("mul_high", x, y) != -(x * y < 0))
    end
end

# Base's for a plain float and an integer is a long loop.
Base.:^(x::Symbolic{<:AbstractFloat}, n::Symbolic{<:Integer}) = float_power(x, n)
Base.:^(x::Union{Float32,Float64}, n::Symbolic{<:Integer}) = symbolic(x)^n
