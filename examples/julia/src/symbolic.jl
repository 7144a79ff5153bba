# The symbolic number: arithmetic on it is recorded in a builder.

# In the order of the header's `LaneworkType`, which starts at 1.
const SCALARS = (Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float32, Float64)

function type_code(T::Type)
    code = findfirst(==(T), SCALARS)
    isnothing(code) && throw(ArgumentError("a device has no numbers of type $T"))
    return UInt32(code)
end

"A function that is being traced, with the calls of units that have not returned yet."
struct Trace
    builder::Id
    calls::IdSet{Any}
end

const TRACE = ScopedValue{Trace}()

function builder()
    isassigned(TRACE) || throw(ArgumentError("a symbolic number is usable only while `compile` traces it"))
    return TRACE[].builder
end

"A number of type `T` that is known only on the device."
struct Symbolic{T} <: Real
    value::Id
end

function Symbolic{T}(x::Real) where {T}
    code, data = type_code(T), Ref(convert(T, x))
    return Symbolic{T}(made() do out
        @call lanework_builder_constant(builder()::Id, code::UInt32, data::Ptr{Cvoid}, out::Ref{Id})
    end)
end

function Symbolic{T}(x::Symbolic{S}) where {T,S}
    T == S && return x
    # Julia throws where such a conversion is inexact, and a device would round in silence.
    promote_type(T, S) == T || T <: AbstractFloat || throw(ArgumentError("cannot convert a symbolic $S to $T"))
    return Symbolic{T}(made() do out
        @call lanework_builder_cast(builder()::Id, x.value::Id, type_code(T)::UInt32, out::Ref{Id})
    end)
end

symbolic(x::Symbolic) = x
symbolic(x::Real) = Symbolic{typeof(x)}(x)

Base.promote_rule(::Type{Symbolic{T}}, ::Type{S}) where {T,S<:Real} = Symbolic{promote_type(T, S)}
Base.promote_rule(::Type{Symbolic{T}}, ::Type{Symbolic{S}}) where {T,S} = Symbolic{promote_type(T, S)}
Base.promote_rule(I::Type{<:AbstractIrrational}, ::Type{Symbolic{T}}) where {T} = Symbolic{promote_type(T, I)}
Base.AbstractFloat(x::Symbolic{T}) where {T} = Symbolic{float(T)}(x)

"Records the operation called `name`, whose result is a `T`."
function apply(T::Type, name::String, operands::Symbolic...)
    values = [operand.value for operand in operands]
    return Symbolic{T}(made() do out
        @call lanework_builder_apply(
            builder()::Id, name::Cstring, values::Ptr{Id}, length(values)::Csize_t, out::Ref{Id},
        )
    end)
end

for (f, name) in (:+ => "add", :- => "sub", :* => "mul", :copysign => "copysign")
    @eval function Base.$f(x::Symbolic{T}, y::Symbolic{T}) where {T}
        # Arithmetic on booleans gives integers.
        T == Bool && $f != (*) && return $f(Symbolic{Int}(x), Symbolic{Int}(y))
        return T == Bool ? x & y : apply(T, $name, x, y)
    end
end

for (f, name) in (:& => "and", :| => "or", :xor => "xor")
    @eval Base.$f(x::Symbolic{T}, y::Symbolic{T}) where {T} = apply(T, $name, x, y)
end

for (f, name) in (:(==) => "eq", :< => "lt", :<= => "le")
    @eval Base.$f(x::Symbolic{T}, y::Symbolic{T}) where {T} = apply(Bool, $name, x, y)
end

Base.:/(x::Symbolic{T}, y::Symbolic{T}) where {T} = apply(float(T), "div", float(x), float(y))
Base.sqrt(x::Symbolic{T}) where {T} = apply(float(T), "sqrt", float(x))

for (f, name) in (:floor => "floor", :ceil => "ceil", :trunc => "trunc", :round => "round_ties_even")
    @eval Base.$f(x::Symbolic{T}) where {T} = T <: Integer ? x : apply(T, $name, x)
end

# Julia's `min` and `max` keep a NaN, and the device's drop it.
for f in (:min, :max)
    @eval function Base.$f(x::Symbolic{T}, y::Symbolic{T}) where {T}
        chosen = apply(T, $(string(f)), x, y)
        return T <: AbstractFloat ? ifelse(isnan(x) | isnan(y), x + y, chosen) : chosen
    end
end

# Julia promotes the operands of the other functions itself.
for f in (:&, :|, :xor, :div, :hypot, :copysign)
    @eval Base.$f(x::Symbolic, y::Symbolic) = $f(promote(x, y)...)
    @eval Base.$f(x::Symbolic, y::Real) = $f(promote(x, y)...)
    @eval Base.$f(x::Union{SCALARS...}, y::Symbolic) = $f(promote(x, y)...)
end

"Integer division, which can fault: the report names the user's line."
function divide(T::Type, name::String, x::Symbolic, y::Symbolic)
    T <: Integer || throw(ArgumentError("`div` takes symbolic integers, not $T"))
    is_users(frame) = !startswith(string(frame.file), @__DIR__) && !startswith(string(frame.file), "./") &&
        parentmodule(frame) != Base
    frames = stacktrace()
    frame = frames[something(findfirst(is_users, frames), 1)]
    file, line = string(frame.file), max(frame.line, 0)
    @call lanework_builder_set_location(builder()::Id, file::Cstring, line::UInt32)
    result = apply(T, name, x, y)
    @call lanework_builder_set_location(builder()::Id, C_NULL::Cstring, 0::UInt32)
    return result
end

Base.div(x::Symbolic{T}, y::Symbolic{T}) where {T} = divide(T, "div", x, y)
Base.rem(x::Symbolic{T}, y::Symbolic{T}) where {T<:Integer} = divide(T, "rem", x, y)

Base.:-(x::Symbolic{T}) where {T} = T == Bool ? -Symbolic{Int}(x) : apply(T, "neg", x)
Base.:!(x::Symbolic{Bool}) = apply(Bool, "not", x)
Base.abs(x::Symbolic{T}) where {T} = T <: Union{Bool,Unsigned} ? x : apply(T, "abs", x)
Base.isnan(x::Symbolic) = !(x == x)
Base.sincos(x::Symbolic) = (sin(x), cos(x))
Base.fma(x::Symbolic{T}, y::Symbolic{T}, z::Symbolic{T}) where {T<:AbstractFloat} = apply(T, "fma", x, y, z)

power(x, n::Integer) = n < 0 ? power(inv(x), -n) : Base.power_by_squaring(x, n)
Base.:^(x::Symbolic, n::Integer) = power(x, n)
Base.:^(x::Symbolic{T}, p::Rational) where {T} = x^convert(float(T), p)

function Base.:^(x::Symbolic{T}, y::Symbolic{T}) where {T<:Integer}
    throw(ArgumentError("an integer's power must have a plain exponent; or convert it with `float`"))
end

function Base.ifelse(condition::Symbolic{Bool}, x::Real, y::Real)
    x, y = symbolic.(promote(x, y))
    return apply(scalar(typeof(x)), "select", condition, x, y)
end
