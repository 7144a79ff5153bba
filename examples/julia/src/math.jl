# The math library's functions, as the C library lists them.

# Another library may have other functions, and then this module is compiled again.
include_dependency(Base.Libc.Libdl.dlpath(LIBRARY))

"Those that have a name in Julia."
function math_functions()
    listed = text_of() do text, size, needed
        @call lanework_math_functions(text::Ptr{UInt8}, size::Csize_t, needed::Ref{Csize_t})
    end
    return [
        (name = String(name), is_complex = kind == "complex", arity = parse(Int, arity), f = Symbol(f))
        for (name, kind, arity, f) in split.(eachline(IOBuffer(listed))) if f != "-"
    ]
end

"Makes each function of `package` that the math library has take symbolic numbers."
function extend(package::Module)
    for (; name, is_complex, arity, f) in math_functions()
        isdefined(package, f) && (package == Base || !isdefined(Base, f)) || continue
        xs = [Symbol(:x, k) for k in 1:arity]
        typed(type) = [:($x::$type) for x in xs]
        if is_complex
            @eval $package.$f($(typed(:(Complex{<:Symbolic}))...)) = apply_complex($name, $(xs...))
        else
            @eval function $package.$f($(typed(:(Symbolic{T}))...)) where {T}
                return apply(float(T), $name, float.(($(xs...),))...)
            end
        end
    end
end

extend(Base)
