struct Unit{F} <: Function
    f::F
end

"""
    unit(f)

`f`, as a unit: its calls stay calls, which the compiler may inline, or run many of at once. Calls that record the
same operations share one unit. With no symbolic argument it is plain `f`.
"""
unit(f) = Unit{Core.Typeof(f)}(f)

function (unit::Unit)(@nospecialize(arguments...))
    any(holds_symbolic, arguments) || return is_tracing() ? staged(unit.f, arguments...) : unit.f(arguments...)
    given = Any[arguments...]
    shapes = Any[holds_symbolic(argument) ? shape_of(argument; all = true) : Fixed(argument) for argument in given]
    id, result = definition(unit.f, shapes)
    return call_unit(id, hole_values(shapes, given; freezes = false), result)
end

function call_unit(id::Id, operands::Vector{Id}, @nospecialize(result))
    count, trace = length(hole_types!(DataType[], result)), current()
    trace.operations += 1
    results = made_all(count) do out
        @record call(id::Id, operands::Ptr{Id}, length(operands)::Csize_t, out::Ptr{Id}, count::Csize_t)
    end
    return fresh!(result, results)
end

"A result of this shape, which its caller may change."
function fresh!(@nospecialize(shape), values::Vector{Id})
    result = filled!(shape, values; freezes = false)
    return result isa Array ? adopt_array(current(), result, false) : result
end

"""
Runs `f` as a function of the builder, which `open(codes, count, parameters)` begins. Its arguments have these shapes.
Gives the shape of its result, and the values of that.
"""
function record_function(@nospecialize(open), @nospecialize(f), shapes::Vector{Any})
    trace, codes = current(), type_codes(hole_types(shapes))
    parameters = made_all(out -> open(codes, length(codes), out), length(codes))
    outer, trace.outer_regions = trace.outer_regions, length(trace.regions)
    result = try
        by_value(staged(f, Any[filled!(shape, parameters) for shape in shapes]...))
    catch error
        error isa Unreachable ? refuse("`$f` throws on every path, or never returns") : rethrow()
    end
    trace.outer_regions = outer
    shape = shape_of(result; all = true)
    return shape, hole_values(Any[shape], Any[result]; freezes = false)
end

# Whatever `f` reads may have changed since its last call, so it runs every time, and the builder merges equal units.
"The builder's unit for `f` on arguments of these shapes, and the shape of its result."
function definition(@nospecialize(f), shapes::Vector{Any})
    key, open = (f, (shape isa Fixed ? shape : nothing for shape in shapes)..., hole_types(shapes)...), current().units
    key in open && throw(ArgumentError("the unit `$f` calls itself, and would never end"))
    push!(open, key)
    shape, results = record_function(f, shapes) do codes, count, out
        @record begin_unit(label_of(f)::Cstring, codes::Ptr{UInt32}, count::Csize_t, out::Ptr{Id})
    end
    delete!(open, key)
    return made(out -> @record end_unit(results::Ptr{Id}, length(results)::Csize_t, out::Ref{Id})), shape
end

label_of(@nospecialize(f)) =
    f isa Interpreted ? label_of(f.f) : string(f isa Union{Function,Type} ? nameof(f) : nameof(typeof(f)))
