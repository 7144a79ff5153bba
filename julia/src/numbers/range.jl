# Ranges of integers whose ends are symbolic.

const SymbolicRange = OrdinalRange{<:Symbolic}

function symbolic_range(start::Real, stop::Real)
    first, last = whole_ends(start, stop)
    return instance(UnitRange{typeof(first)}, Any[first, max(last, first - true)])
end

function symbolic_range(start::Real, step::Real, stop::Real)
    first, last = whole_ends(start, stop, step)
    step isa Symbolic ? require(step != 0, "ArgumentError: step cannot be zero") : 0:step:0
    is_empty = ifelse(step > 0, last < first, first < last)
    reached = ifelse(is_empty, first - sign(step), last - rem(last - first, step))
    return instance(StepRange{typeof(first),typeof(step)}, Any[first, step, reached])
end

function whole_ends(numbers::Real...)
    all(number -> number isa Whole, numbers) || refuse("a symbolic range is one of integers; loop over those, and scale")
    return symbolic.(promote(numbers...))
end

has_elements(range::OrdinalRange) = ifelse(step(range) > 0, first(range) <= last(range), last(range) <= first(range))

function range_length(range::OrdinalRange)
    distance = cast(Int, last(range)) - cast(Int, first(range))
    return range isa AbstractUnitRange ? distance + 1 : ifelse(has_elements(range), distance ÷ step(range) + 1, 0)
end

# Base has methods for each of these types.
for Range in (UnitRange{<:Symbolic}, StepRange{<:Symbolic})
    @eval Base.length(range::$Range) = range_length(range)
    @eval Base.firstindex(range::$Range) = 1
    @eval Base.lastindex(range::$Range) = length(range)
    @eval Base.axes(range::$Range) = (up_to(length(range)),)
    @eval Base.isempty(range::$Range) = !has_elements(range)
    @eval Base.step(range::$Range) = $(Range <: UnitRange ? 1 : :(range.step))
    @eval Base.in(x::Real, range::$Range) = is_in_range(x, range)
    @eval Base.show(io::IO, range::$Range) = print(io, first(range), ":", last(range))
end

function is_in_range(x::Real, range::OrdinalRange)
    lowest, highest = minmax(first(range), last(range))
    is_on_step = range isa AbstractUnitRange ? isinteger(x) : rem(x - first(range), step(range)) == 0
    return has_elements(range) & (lowest <= x) & (x <= highest) & is_on_step
end
