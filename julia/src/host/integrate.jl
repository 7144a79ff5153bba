# Monte Carlo integration.

"The header's `LaneworkIntegration`."
struct Integration
    struct_size::Csize_t
    dimensions::Csize_t
    bounds::Ptr{NTuple{2,Float64}}
    method::Ptr{UInt8}
    tolerance::Float64
    absolute_tolerance::Float64
    budget::UInt64
    iteration_points::UInt64
    seed::UInt64
    count_non_finite::UInt64
    checkpoint::Ptr{UInt8}
end

"""
The result of `integrate`. `value`, `error` and `chi2_per_dof` have the form of the integrand's result. `converged` says
whether every error is within the tolerance and can be trusted.
"""
struct Integral{T}
    value::T
    error::T
    chi2_per_dof::T
    converged::Bool
    iterations::Int
    points::Int
    non_finite::Int
end

function Base.show(io::IO, integral::Integral)
    print(
        io, integral.value, " ± ", integral.error, " from ", integral.points, " points",
        integral.converged ? "" : " (not converged)",
    )
end

function above_zero(number, name::String)
    isnothing(number) || number > 0 || throw(ArgumentError("`$name` must be above zero, not $number"))
    return something(number, 0)
end

"The same form, with plain floats for the holes."
function with_floats!(@nospecialize(shape), floats::Vector{Float64})
    shape isa Composite && return from_parts(shape.kind, Any[with_floats!(part, floats) for part in shape.parts])
    return shape isa Hole ? popfirst!(floats) : shape.value
end

"""
    integrate(f, bounds; options...)

The integral of `f(x)` over a box, by VEGAS. `bounds` has `(low, high)` for each variable, and `x` is a tuple with a
`Float64` for each. `f` may give a number, or a tuple, vector or struct of them.

The options are `device`, `method` (`:vegas` or `:plain`), `tolerance`, `absolute_tolerance`, `budget`, `seed`,
`iteration_points`, `count_non_finite`, `checkpoint`, and those of `compile`.
"""
function integrate(
    @nospecialize(f), bounds; device::Device = default_device(), method::Symbol = :vegas, tolerance = nothing,
    absolute_tolerance = nothing, budget = nothing, seed::Integer = 0, iteration_points = nothing,
    count_non_finite::Bool = false, checkpoint::Union{AbstractString,Nothing} = nothing, options...,
)
    is_box = !isempty(bounds) && all(pair -> length(pair) == 2, bounds)
    is_box || throw(ArgumentError("`bounds` has a pair for each variable, as in `[(0, 1)]`, and is $(repr(bounds))"))
    box = NTuple{2,Float64}[(first(pair), last(pair)) for pair in bounds]
    name, path = string(method), String(something(checkpoint, ""))
    function record()
        result = by_value(staged(f, add_input(Layout(NTuple{length(box),Float64}))))
        shapes = Any[shape_of(result; all = true)]
        values = Id[cast(Float64, number).value for number in gathered(shapes, Any[result])]
        isempty(values) && refuse("the integrand gives $(described(Fixed(result))), which has no numbers")
        @record add_output(values::Ptr{Id}, length(values)::Csize_t)
        return shapes[1], length(values)
    end
    return traced(record; options) do trace, (shape, count)
        estimates, summary = Matrix{Float64}(undef, 3, count), Vector{UInt64}(undef, 4)
        GC.@preserve box name path begin
            settings = Ref(Integration(
                sizeof(Integration), length(box), pointer(box), pointer(name), above_zero(tolerance, "tolerance"),
                above_zero(absolute_tolerance, "absolute_tolerance"), above_zero(budget, "budget"),
                above_zero(iteration_points, "iteration_points"), seed % UInt64, count_non_finite,
                isnothing(checkpoint) ? C_NULL : Base.unsafe_convert(Cstring, path),
            ))
            @call integrate(
                device::Id, trace.builder::Id, settings::Ref{Integration}, estimates::Ptr{Float64}, count::Csize_t,
                summary::Ptr{UInt64},
            )
        end
        Integral((with_floats!(shape, estimates[row, :]) for row in 1:3)..., summary[1] != 0, Int.(summary[2:4])...)
    end
end
