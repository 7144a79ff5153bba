# The math library's functions, as the C library lists them.

# Another library may have other functions, and then this module is compiled again.
include_dependency(LIBRARY)

"Each with its name in Julia, if it has one."
function math_functions()
    listed = text_of() do text, size, needed
        @call math_functions(text::Ptr{UInt8}, size::Csize_t, needed::Ref{Csize_t})
    end
    return [
        (name = String(name), is_complex = kind == "complex", arity = parse(Int, arity), f = f == "-" ? nothing : Symbol(f))
        for (name, kind, arity, f) in split.(eachline(IOBuffer(listed)))
    ]
end

"Of real numbers, of which some may be plain. A whole order does not widen a `Float32`."
function apply_real(name::String, operands::Real...)
    promoted = float.(promote(symbolic.(operands)...))
    return apply(scalar(eltype(promoted)), name, promoted...)
end

"Gives `package.f` a method for each choice of symbolic operands among plain ones."
function add_methods(package::Module, f::Symbol, row)
    xs = [Symbol(:x, k) for k in 1:row.arity]
    if row.is_complex
        others = [:($x::Integer) for x in xs[2:end]]
        @eval $package.$f(x1::Complex{<:Symbolic}, $(others...)) = apply_complex($(row.name), $(xs...))
    elseif package == Base && f != :ldexp
        # Base promotes mixed operands itself.
        @eval Base.$f($((:($x::Symbolic{T}) for x in xs)...)) where {T} = apply_real($(row.name), $(xs...))
    else
        # Packages have methods for `Integer` orders, so a signature with `Real` would be ambiguous.
        kinds = (Symbolic, Base.BitInteger, Union{Float32,Float64})
        for types in Iterators.product(ntuple(_ -> kinds, row.arity)...)
            Symbolic in types || continue
            @eval $package.$f($((:($x::$T) for (x, T) in zip(xs, types))...)) = apply_real($(row.name), $(xs...))
        end
    end
end

"Makes each function of `package` that the math library has take symbolic numbers."
function extend(package::Module)
    for row in math_functions()
        isnothing(row.f) && continue
        isdefined(package, row.f) && (package == Base || !isdefined(Base, row.f)) && add_methods(package, row.f, row)
    end
end

extend(Base)

"Every function of the math library by the library's own name, for symbolic numbers: `Special.boys(2, x)`."
module Special end

for row in math_functions()
    f = Symbol(row.name)
    isdefined(Base, f) && continue
    @eval Special function $f end
    add_methods(Special, f, row)
end
