# Loops. One is unrolled until its end depends on a symbolic condition, or it proves long; then the device repeats it.

"A loop is long if it has so many rounds left,"
const LONG_LOOP = 64
"or an eighth as many that would record this many operations."
const LARGE_LOOP = 50_000
"A long loop that cannot be staged is unrolled after all, up to so many rounds."
const MOST_UNROLLED = 100_000

"The start of a round of a loop that is being unrolled."
struct Round
    number::Int
    "A `while` can go back to here, as long as no effect has followed and the arm is the same."
    values::Vector{Any}
    effects::Int
    arm::Int
    operations::Int
end

"In place of a `Round`: the next round must be staged."
struct MustStage end

"An open loop of the builder, which a jump back to `label` repeats."
mutable struct Repeat
    const label::Int
    const id::Id
    const entry::Entry
    const firsts::Vector{Any}
    const shapes::Vector{Any}
    has_widened::Bool
end

current_arm(trace::Trace) = isempty(trace.regions) ? 0 : trace.regions[end].resumed

"A `for` whose first test is symbolic is staged from its first round."
function expect_symbolic_loop!(frame::Frame, label::Int)
    found = findfirst(loop -> loop.header == label && !isnothing(loop.collection), frame.code.loops)
    isnothing(found) || (frame.rounds[found] = MustStage())
end

"""
Before a symbolic branch whose ways go as far as `farthest`: the loops whose ends it decides must be staged. If one can
start its round again, it is staged now, and this gives the label after it.
"""
function leave_unrolled_loops!(trace::Trace, frame::Frame, farthest::Int)
    for (k, loop) in enumerate(frame.code.loops)
        round = frame.rounds[k]
        round isa Round && loop.header <= frame.pc <= loop.latch < farthest || continue
        is_while = isnothing(loop.collection)
        if is_while && round.effects == trace.effects && round.arm == current_arm(trace)
            foreach((variable, value) -> frame.values[variable] = value, live_at(frame.code, loop.header), round.values)
            return stage_loop!(trace, frame, k)
        elseif is_while || frame.pc == loop.latch - 1
            frame.rounds[k] = MustStage()
        end
    end
    return nothing
end

"At the header of loop `k`. Gives the header to unroll a round, or else where the code goes on after the staged loop."
function enter_loop!(trace::Trace, frame::Frame, k::Int, from::Int)
    loop, round = frame.code.loops[k], frame.rounds[k]
    is_first = from < loop.header
    round isa MustStage && (!is_first || from == loop.header - 1 && !isnothing(loop.collection)) &&
        return stage_loop!(trace, frame, k)
    done = is_first || !(round isa Round) ? 0 : round.number
    if done > 0 && trace.operations > round.operations && !((frame.code.method, loop.header) in trace.lessons.unrolled)
        left, work = rounds_left(trace, frame, loop, done), trace.operations - round.operations
        if isnothing(left) ? done >= LONG_LOOP : left >= LONG_LOOP || 8left >= LONG_LOOP && left * work > LARGE_LOOP
            return something(left, 0) > MOST_UNROLLED ? stage_loop!(trace, frame, k) : try_staging!(trace, frame, k)
        end
    end
    values = isnothing(loop.collection) ? Any[frame.values[variable] for variable in live_at(frame.code, loop.header)] :
        Any[]
    frame.rounds[k] = Round(done + 1, values, trace.effects, current_arm(trace), trace.operations)
    return loop.header
end

"`nothing` if that is unknown; 0 for what changes as it is iterated, and so must be unrolled."
function rounds_left(trace::Trace, frame::Frame, loop::Loop, done::Int)
    isnothing(loop.collection) && return nothing
    collection = operand(trace, frame, loop.collection)
    is_replayable(collection) || return 0
    has_length = collection isa Union{AbstractArray,Tuple,Base.Iterators.Enumerate{<:AbstractArray}}
    count = has_length ? length(collection) : nothing
    return count isa Integer ? count - done : nothing
end

function is_replayable(@nospecialize(x))
    (isbits(x) || x isa Union{Array,SymbolicArray,Function}) && return true
    return is_struct(x) && all(is_replayable, fields_of(x))
end

function try_staging!(trace::Trace, frame::Frame, k::Int)
    trace.optional_loops += 1
    try
        return stage_loop!(trace, frame, k)
    catch error
        error isa Union{Restart,InterruptException} && rethrow()
        push!(trace.lessons.unrolled, (frame.code.method, frame.code.loops[k].header))
        trace.lessons.refusal = located(trace, error)
        throw(Restart())
    finally
        trace.optional_loops -= 1
    end
end

"A variable that the loop assigns is taken to change: all of a number, and of anything else the symbolic parts."
function first_shape(@nospecialize(x), region::Region)
    is_numbers(x) = x isa Union{Scalar,Complex} || x isa Tuple && all(is_numbers, x)
    return x isa Conflict ? x : shape_of(x; all = is_numbers(x), region)
end

"Records the rest of loop `k`, again and again until its variables keep their shapes. Gives the label after it, or `LEFT`."
function stage_loop!(trace::Trace, frame::Frame, k::Int)
    code, loop = frame.code, frame.code.loops[k]
    variables = collect(live_at(code, loop.header))
    foreach(variable -> variable in loop.assigned && (frame.values[variable] = by_value(frame.values[variable])), variables)
    frame.pc, frame.rounds[k] = loop.header, nothing
    # The loop itself is the region of its first exit, even where an outer one has that label too.
    after = get(loop.exits, 1, LEFT)
    labels = filter!(>(after), first(find_joins(frame, loop.exits, true)))
    entry = open_entry!(trace, frame, live_at(code, loop.header))
    open_blocks!(frame, labels, entry)
    firsts = entered_state(code, loop.header, entry)
    is_assigned(position) = position <= length(variables) && variables[position] in loop.assigned
    shapes = Any[is_assigned(position) ? first_shape(x, entry.region) : Fixed(x) for (position, x) in enumerate(firsts)]
    arrived = Int[join isa Join ? length(join.arrivals) : 0 for join in frame.joins]
    for _ in 1:32
        restore!(trace, frame, entry)
        given, id = hole_values(shapes, firsts), Ref(NULL)
        carried = made_all(length(given)) do out
            @record begin_loop(given::Ptr{Id}, length(given)::Csize_t, out::Ptr{Id}, id::Ref{Id})
        end
        set_state!(frame, loop.header, entry, shapes, carried)
        repeat = Repeat(loop.header, id[], entry, firsts, shapes, false)
        push!(frame.joins, Join(after, id[], entry, []), repeat)
        run_arm!(trace, frame, loop.header, -1)
        pop!(frame.joins)
        repeat.has_widened || return close_joins!(trace, frame, length(labels) + 1)
        pop!(frame.joins)
        @record discard(id[]::Id)
        foreach((join, count) -> join isa Join && resize!(join.arrivals, count), frame.joins, arrived)
    end
    refuse("the types of this loop's variables do not settle")
end

function repeat!(repeat::Repeat, state::Vector{Any})
    for (k, value) in enumerate(state)
        widened = widen_variable(repeat.shapes[k], value)
        repeat.has_widened |= widened !== repeat.shapes[k]
        repeat.shapes[k] = widened
    end
    repeat.has_widened && return
    next = hole_values(repeat.shapes, state)
    @record repeat(repeat.id::Id, next::Ptr{Id}, length(next)::Csize_t)
end
