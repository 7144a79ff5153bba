# Derivatives, which are taken while a function is traced. They have the fields of what they are taken by, and a complex
# number counts as its two parts.

export grad, hessian, jacobian, jvp, stop_gradient, value_and_grad, vjp, with_jvp

"A symbolic `T`, made of the first of `values`."
take_as!(T::Type, values::Vector{Id}) = assemble(S -> Symbolic{S}(popfirst!(values)), T)

"The value for each number in `x`, in the type that a `T` has there."
function values_as(T::Type, x)
    numbers = numbers_of(x)
    length(numbers) == length(scalars(T)) || throw(DimensionMismatch("a $(typeof(x)) does not match a $T"))
    return Id[Symbolic{S}(number).value for (S, number) in zip(scalars(T), numbers)]
end

numbers_of(x::Real) = Any[x]
numbers_of(x) = mapreduce(field -> numbers_of(getfield(x, field)), vcat, 1:nfields(x); init = [])

"`f(x)`, and the entries of its derivative of this kind. `vector` gives that of a product, from the type of `f(x)`."
function differentiate(f, x, kind::String, vector = _ -> Id[])
    arguments = values_of(x)
    result = f(declared(typeof(x)) do codes, count, values
        @call lanework_builder_begin_derivative(builder()::Id, codes::Ptr{UInt32}, count::Csize_t, values::Ptr{Id})
    end)
    results, multiplied = values_of(result), vector(typeof(result))
    rows, columns = length(results), length(arguments)
    out = Vector{Id}(undef, rows + (kind == "jvp" ? rows : kind == "vjp" ? columns : rows * columns))
    @call lanework_builder_end_derivative(
        builder()::Id, kind::Cstring, results::Ptr{Id}, rows::Csize_t, arguments::Ptr{Id}, columns::Csize_t,
        multiplied::Ptr{Id}, out::Ptr{Id}, C_NULL::Ptr{UInt8},
    )
    return take_as!(typeof(result), out), out
end

function rows_of(f, x, kind::String)
    value, entries = differentiate(f, x, kind)
    return value, ntuple(_ -> take_as!(typeof(x), entries), length(scalars(typeof(value))))
end

"`f(x)`, a real number, and its derivative by each float in `x`."
function value_and_grad(f, x)
    value, rows = rows_of(f, x, "jacobian")
    value isa Real || throw(ArgumentError("a gradient is that of a real number, not of a $(typeof(value))"))
    return value, only(rows)
end

"The derivative of `f`, which gives a real number, by each float in `x`. `grad(f)` is that as a function of `x`."
grad(f, x) = last(value_and_grad(f, x))

"A tuple with the gradient of each number in `f(x)`."
jacobian(f, x) = last(rows_of(f, x, "jacobian"))

"The Jacobian of the gradient. It is exactly symmetric."
hessian(f, x) = last(rows_of(y -> grad(f, y), x, "symmetric"))

for name in (:grad, :value_and_grad, :jacobian, :hessian)
    @eval $name(f) = x -> $name(f, x)
end

"`f(x)`, and its derivative along `tangent`."
function jvp(f, x, tangent)
    value, entries = differentiate(f, x, "jvp", _ -> values_as(typeof(x), tangent))
    return value, take_as!(typeof(value), entries)
end

"`f(x)`, and the gradient of its dot product with `cotangent`."
function vjp(f, x, cotangent)
    value, entries = differentiate(f, x, "vjp", Result -> values_as(Result, cotangent))
    return value, take_as!(typeof(x), entries)
end

"The same value, as a constant to every derivative."
function stop_gradient(x)
    is_symbolic(typeof(x)) || return x
    stopped(value) = made(out -> @call lanework_builder_stop_gradient(builder()::Id, value::Id, out::Ref{Id}))
    return take_as!(typeof(x), map(stopped, values_of(x)))
end

"""
    with_jvp(f, rule, x)

`f(x)`, whose derivative along `dx` is `rule(x, f(x), dx)`. Both are units, of floats alone.
"""
function with_jvp(f, rule, x)
    is_symbolic(typeof(x)) || return f(x)
    X = typeof(x)
    plain, Result = definition(f, (x,), Tuple{X})
    blank = assemble(S -> Symbolic{S}(0), Result)
    forward, _ = definition(rule, (x, blank, x), Tuple{X,typeof(blank),X})
    ruled = made(out -> @call lanework_builder_with_rule(builder()::Id, plain::Id, forward::Id, Id(0)::Id, out::Ref{Id}))
    operands = values_of(x)
    return declared(Result) do _, count, results
        @call lanework_builder_call(
            builder()::Id, ruled::Id, operands::Ptr{Id}, length(operands)::Csize_t, results::Ptr{Id}, count::Csize_t,
        )
    end
end
