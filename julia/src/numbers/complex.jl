# Julia's complex functions branch on their arguments, so the library's stand in. Sums and products work as they are.

"Records both parts of the complex operation called `name`."
function apply_complex(name::String, operands::Number...)
    parts = float.(promote(Iterators.flatmap(reim, operands)...))
    T = scalar(eltype(parts))
    return complex(apply(T, "complex_$(name)_re", parts...), apply(T, "complex_$(name)_im", parts...))
end

Base.inv(z::Complex{<:Symbolic}) = apply_complex("recip", z)

# Julia promotes mixed operands until one of these fits.
Base.:/(z::Complex{S}, w::Complex{S}) where {S<:Symbolic} = apply_complex("div", z, w)
Base.:/(x::Real, w::Complex{<:Symbolic}) = apply_complex("div", x, w)
Base.:^(z::Complex{S}, w::Complex{S}) where {S<:Symbolic} = apply_complex("pow", z, w)
Base.:^(z::Complex{S}, x::S) where {S<:Symbolic} = apply_complex("pow", z, x)
Base.:^(x::S, w::Complex{S}) where {S<:Symbolic} = apply_complex("pow", x, w)
Base.:^(z::Complex{Symbolic{T}}, n::Base.BitInteger) where {T} = T <: Integer ? power(z, n) : apply_complex("pow", z, n)
