# Derivatives, which are taken while a function is traced. They have the fields of what they are taken by, and a complex
# number counts as its two parts.

hole_count(@nospecialize(shape)) = length(hole_types!(DataType[], shape))

"The value for each number in `x`, in the type that `shape` has there."
function values_as(@nospecialize(shape), @nospecialize(x))
    types, numbers = hole_types!(DataType[], shape), numbers_of(x)
    length(numbers) == length(types) || throw(DimensionMismatch("$(described(Fixed(x))) does not match $(described(shape))"))
    return Id[Symbolic{T}(number).value for (T, number) in zip(types, numbers)]
end

"""
The shapes of `x` and of `f(x)`, then `f(x)`, and the entries of its derivative of this kind. `vector` gives that of a
product, from those shapes.
"""
function differentiate(@nospecialize(f), @nospecialize(x), kind::String, vector = (_, _) -> Id[])
    x = x isa SymbolicArray ? elements(x) : x
    input = shape_of(x; all = true)
    arguments = values_as(input, x)
    output, results = record_function(f, Any[input]) do codes, count, out
        @record begin_derivative(codes::Ptr{UInt32}, count::Csize_t, out::Ptr{Id})
    end
    rows, columns, multiplied = length(results), length(arguments), vector(input, output)
    entries = made_all(rows + (kind == "jvp" ? rows : kind == "vjp" ? columns : rows * columns)) do out
        @record end_derivative(
            kind::Cstring, results::Ptr{Id}, rows::Csize_t, arguments::Ptr{Id}, columns::Csize_t,
            multiplied::Ptr{Id}, out::Ptr{Id}, C_NULL::Ptr{UInt8},
        )
    end
    return input, output, fresh!(output, entries), entries
end

function rows_of(@nospecialize(f), @nospecialize(x), kind::String)
    input, output, value, entries = differentiate(f, x, kind)
    return value, (Any[fresh!(input, entries) for _ in 1:hole_count(output)]...,)
end

"`f(x)`, a real number, and its derivative by each float in `x`."
function value_and_grad(@nospecialize(f), @nospecialize(x))
    value, rows = rows_of(f, x, "jacobian")
    value isa Real || throw(ArgumentError("a gradient is that of a real number, not of a $(plain_type(typeof(value)))"))
    return value, only(rows)
end

"The derivative of `f`, which gives a real number, by each float in `x`. `grad(f)` is that as a function of `x`."
grad(@nospecialize(f), @nospecialize(x)) = last(value_and_grad(f, x))

"A tuple with the gradient of each number in `f(x)`."
jacobian(@nospecialize(f), @nospecialize(x)) = last(rows_of(f, x, "jacobian"))

"The Jacobian of the gradient. It is exactly symmetric."
hessian(@nospecialize(f), @nospecialize(x)) = last(rows_of(grad(f), x, "symmetric"))

for name in (:grad, :value_and_grad, :jacobian, :hessian)
    @eval $name(f) = x -> $name(f, x)
end

"`f(x)`, and its derivative along `tangent`."
function jvp(@nospecialize(f), @nospecialize(x), @nospecialize(tangent))
    _, output, value, entries = differentiate(f, x, "jvp", (input, _) -> values_as(input, tangent))
    return value, fresh!(output, entries)
end

"`f(x)`, and the gradient of its dot product with `cotangent`."
function vjp(@nospecialize(f), @nospecialize(x), @nospecialize(cotangent))
    input, _, value, entries = differentiate(f, x, "vjp", (_, output) -> values_as(output, cotangent))
    return value, fresh!(input, entries)
end

"The same value, as a constant to every derivative."
function stop_gradient(@nospecialize(x))
    holds_symbolic(x) || return x
    x = x isa SymbolicArray ? elements(x) : x
    shape = shape_of(x; all = true)
    stopped(value::Id) = made(out -> @record stop_gradient(value::Id, out::Ref{Id}))
    return fresh!(shape, map(stopped, values_as(shape, x)))
end

"""
    with_jvp(f, rule, x)

`f(x)`, whose derivative along `dx` is `rule(x, f(x), dx)`. Both are units, of floats alone.
"""
function with_jvp(@nospecialize(f), @nospecialize(rule), @nospecialize(x))
    holds_symbolic(x) || return f(x)
    input = shape_of(x; all = true)
    plain, output = definition(f, Any[input])
    forward, _ = definition(rule, Any[input, output, input])
    ruled = made(out -> @record with_rule(plain::Id, forward::Id, NULL::Id, out::Ref{Id}))
    return call_unit(ruled, values_as(input, x), output)
end
