# A symbolic condition. Both arms run, each until it jumps to a label where ways meet: a *join*.

const MOST_REGIONS = 200

"The variables and cells that a region may hand on, as they were when it opened."
struct Entry
    region::Region
    values::Dict{Int,Any}
    cells::Vector{Cell}
    contents::Vector{Any}
    rounds::Vector{Any}
end

"An open region of the builder, which a jump to `label` leaves. An arrival has the live variables, and then the cells."
struct Join
    label::Int
    id::Id
    entry::Entry
    arrivals::Vector{Vector{Any}}
end

function open_entry!(trace::Trace, frame::Frame, variables::BitSet)
    if length(trace.regions) >= MOST_REGIONS
        isnothing(trace.lessons.refusal) || throw(trace.lessons.refusal)
        refuse("symbolic conditions are nested over $MOST_REGIONS deep. A function cannot call itself under one; use a loop")
    end
    known, cells = IdSet{Any}(), Cell[]
    foreach(variable -> reach!(known, cells, frame.values[variable]), variables)
    time = tick!(trace)
    push!(trace.regions, Region(time, time, known))
    values = Dict{Int,Any}(variable => frame.values[variable] for variable in variables)
    return Entry(trace.regions[end], values, cells, Any[cell_value(cell) for cell in cells], copy(frame.rounds))
end

function restore!(trace::Trace, frame::Frame, entry::Entry)
    foreach(((variable, value),) -> frame.values[variable] = value, entry.values)
    foreach(set_cell!, entry.cells, entry.contents)
    frame.rounds = copy(entry.rounds)
    entry.region.resumed = tick!(trace)
end

function state_at(frame::Frame, label::Int, entry::Entry)
    state = Any[frame.values[variable] for variable in live_at(frame.code, label)]
    return append!(state, Any[cell_value(cell) for cell in entry.cells])
end

"The same variables and cells, as they were when the region opened."
function entered_state(code::Code, label::Int, entry::Entry)
    return append!(Any[get(entry.values, variable, Unassigned()) for variable in live_at(code, label)], entry.contents)
end

function set_state!(frame::Frame, label::Int, entry::Entry, shapes::Vector{Any}, values::Vector{Id})
    variables = collect(live_at(frame.code, label))
    for (k, shape) in enumerate(shapes)
        value = filled!(shape, values)
        k <= length(variables) ? assign!(frame, variables[k], value) : set_cell!(entry.cells[k-length(variables)], value)
    end
end

"""
The labels at which the ways from `starts` meet, rising, and the farthest label that they jump to before all have met.

The statements are visited in order, and each gets the colour of the ways into it. Where two colours come together, there
is a join, which has a colour of its own. Every start is a join if `are_joins`.
"""
function find_joins(frame::Frame, starts::Vector{Int}, are_joins::Bool)
    code, mixed = frame.code, 0
    pending, labels, farthest, has_left = Dict{Int,Int}(), Int[], maximum(starts; init = 0), false
    function flow(target::Int, colour::Int)
        is_open = any(join -> join.label == target, frame.joins)
        is_open ? (has_left = true) : (pending[target] = get(pending, target, colour) == colour ? colour : mixed)
    end
    foreach(start -> flow(start, are_joins ? mixed : -start), starts)
    while !isempty(pending)
        pc = minimum(keys(pending))
        colour = pop!(pending, pc)
        (colour == mixed || isempty(pending) && !has_left) && (push!(labels, pc); colour = pc)
        isempty(pending) && break
        for target in successors(code, pc)
            if target > pc
                farthest = max(farthest, target)
                flow(target, colour)
            elseif target <= frame.pc
                # The next rounds of a loop around the branch lead to its exits, unless the device repeats it.
                is_staged = any(join -> join isa Repeat && join.label == target, frame.joins)
                exits = code.loops[findfirst(loop -> loop.header == target, code.loops)].exits
                is_staged ? (has_left = true) : foreach(exit -> flow(exit, colour), exits)
            end
        end
    end
    return labels, farthest
end

"Opens a block for each label, so that the first is the innermost."
function open_blocks!(frame::Frame, labels::Vector{Int}, entry::Entry)
    for label in Iterators.reverse(labels)
        push!(frame.joins, Join(label, made(out -> @record begin_block(out::Ref{Id})), entry, []))
    end
end

"Records the conditional jump at the frame's statement. Gives the label at which all its ways have met, or `LEFT`."
function branch!(trace::Trace, frame::Frame, condition::Symbolic{Bool})
    code, pc = frame.code, frame.pc
    targets = successors(code, pc)
    labels, farthest = find_joins(frame, targets, false)
    restarted = leave_unrolled_loops!(trace, frame, farthest)
    isnothing(restarted) || return restarted
    entry = open_entry!(trace, frame, union(live_at(code, targets[1]), live_at(code, targets[2])))
    open_blocks!(frame, labels[2:end], entry)
    id = made(out -> @record begin_if(condition.value::Id, out::Ref{Id}))
    push!(frame.joins, Join(get(labels, 1, LEFT), id, entry, []))
    for (target, holds) in zip(targets, (true, false))
        holds || @record begin_else()
        restore!(trace, frame, entry)
        assume!(trace, frame, entry, condition, holds)
        holds && expect_symbolic_loop!(frame, target)
        run_arm!(trace, frame, target, pc)
    end
    return close_joins!(trace, frame, max(length(labels), 1))
end

"In an arm that has tested for `nothing`, the value is known to be there or not."
function assume!(trace::Trace, frame::Frame, entry::Entry, condition::Symbolic{Bool}, holds::Bool)
    tested = condition.value
    while true
        for (variable, value) in entry.values
            value isa Maybe && value.is_present.value == tested &&
                (frame.values[variable] = holds ? value.payload : value.absent)
        end
        haskey(trace.negations, tested) || return
        tested, holds = trace.negations[tested], !holds
    end
end

function run_arm!(trace::Trace, frame::Frame, label::Int, from::Int)
    depth = length(trace.frames)
    try
        run!(trace, frame, label, from) == LEFT || refuse("these jumps cannot be staged; write them without `@goto`")
    catch error
        error isa Unreachable || rethrow()
        resize!(trace.frames, depth)
    end
    @record abandon_arm()
end

"Ends the arm, if a jump to `label` leaves or repeats an open region."
function arrive!(trace::Trace, frame::Frame, label::Int, from::Int)
    found = findlast(join -> join.label == label && (join isa Join || from >= label), frame.joins)
    isnothing(found) && return false
    join = frame.joins[found]
    state = state_at(frame, label, join.entry)
    join isa Repeat && return (repeat!(join, map!(by_value, state, state, join.firsts)); true)
    push!(
        join.arrivals, map!(x -> x isa SymbolicArray && x.place in join.entry.region.known ? x : by_value(x), state, state),
    )
    @record leave_open(join.id::Id)
    return true
end

"An array that stands for an `Array` goes on as its elements, unless it is `kept`: its memory may be used again."
function by_value(@nospecialize(x), @nospecialize(kept = nothing))
    x !== kept && x isa SymbolicArray && x.place.is_local && has_plain_size(x) || return x
    push!(current().frozen, x.place)
    return elements(x)
end

"Closes the innermost `count` joins. The code after each but the last runs as an arm of the next."
function close_joins!(trace::Trace, frame::Frame, count::Int)
    label = LEFT
    for remaining in count-1:-1:0
        join = pop!(frame.joins)::Join
        label = isempty(join.arrivals) ? LEFT : join.label
        if label == LEFT
            @record var"end"(C_NULL::Ptr{Id}, 0::Csize_t)
            @record abandon_arm()
        else
            meet!(trace, frame, join)
            remaining > 0 && run_arm!(trace, frame, label, 0)
        end
    end
    pop!(trace.regions)
    return label
end

function meet!(trace::Trace, frame::Frame, join::Join)
    entry, arrivals, shapes = join.entry, join.arrivals, Any[]
    for (k, entered) in enumerate(entered_state(frame.code, join.label, entry))
        values = Any[arrival[k] for arrival in arrivals]
        is_unchanged = all(value -> value === entered, values)
        own = is_unchanged ? Any[Fixed(entered)] : Any[shape_of(value; entry.region) for value in values]
        conflict = findfirst(shape -> shape isa Conflict, own)
        push!(shapes, isnothing(conflict) ? foldl(widen_variable, values; init = own[1]) : own[conflict])
    end
    codes = type_codes(hole_types(shapes))
    given = Id[number.value for arrival in arrivals for number in gathered(shapes, arrival)]
    results = made_all(length(codes)) do out
        @record meet(codes::Ptr{UInt32}, length(codes)::Csize_t, given::Ptr{Id}, length(arrivals)::UInt32, out::Ptr{Id})
    end
    restore!(trace, frame, entry)
    set_state!(frame, join.label, entry, shapes, results)
end
