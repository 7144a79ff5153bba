# Mutable objects of the host, which traced code may change only where every thread would.
#
# A *cell* is a field of a user's mutable struct, or a variable that a closure shares. Branches and loops treat the cells
# that they can reach as variables. An array that is changed under a symbolic condition moves to the device instead.

"What a variable holds before it is assigned."
struct Unassigned end

const HostArray = Union{Array,Base.RefValue}

has_cells(@nospecialize(x)) = x isa Core.Box || (ismutable(x) && !(x isa Type) && !is_library(parentmodule(typeof(x))))

const Cell = Tuple{Any,Int}

cell_value((object, field)::Cell) = isdefined(object, field) ? getfield(object, field) : Unassigned()

function set_cell!((object, field)::Cell, @nospecialize(value))
    cell_value((object, field)) === value && return
    value isa fieldtype(typeof(object), field) || refuse_field(object, field)
    setfield!(object, field, value)
end

function refuse_field(@nospecialize(object), field)
    name = field isa Symbol ? field : fieldname(typeof(object), field)
    refuse("the field `$name` of a mutable $(typeof(object)) cannot hold a symbolic value; make the struct immutable")
end

"Adds the mutable objects in `x` to `known`, and their cells to `cells`."
function reach!(known::IdSet{Any}, cells::Vector{Cell}, @nospecialize(x))
    x isa SymbolicArray && return push!(known, x.place)
    (isbits(x) || x isa Union{Type,Module,String,Symbol} || x in known) && return
    ismutable(x) && push!(known, x)
    if x isa Array
        isbitstype(eltype(x)) || foreach(k -> isassigned(x, k) && reach!(known, cells, x[k]), eachindex(x))
    elseif !ismutable(x) || has_cells(x)
        for field in 1:nfields(x)
            ismutable(x) && push!(cells, (x, field))
            isdefined(x, field) && reach!(known, cells, getfield(x, field))
        end
    end
end

tick!(trace::Trace) = trace.clock += 1

function born!(trace::Trace, @nospecialize(object), site::Union{Site,Nothing} = nothing)
    trace.births[object] = Birth(tick!(trace), site)
    return object
end

birth_time(trace::Trace, @nospecialize(object)) = haskey(trace.births, object) ? trace.births[object].time : 0

"For code that stands for many calls, each of which would make the change. It is as if under a condition."
function forbid_outside_changes!(trace::Trace)
    push!(trace.regions, Region(tick!(trace), trace.clock, IdSet{Any}()))
    trace.outer_regions = 1
end

const ON_SOME_THREADS = "in a kernel or under a symbolic condition"

"Whether every thread that can see the object is in the current arm."
is_own(trace::Trace, @nospecialize(object)) =
    isempty(trace.regions) || birth_time(trace, object) > trace.regions[end].resumed

function will_set_field(trace::Trace, @nospecialize(object))
    trace.effects += 1
    is_tracked(region) = birth_time(trace, object) > region.resumed || (has_cells(object) && object in region.known)
    all(is_tracked, trace.regions) && return
    what = object isa Core.Box ? "a variable of a closure" : "a $(typeof(object))"
    refuse("$what from outside cannot be changed $ON_SOME_THREADS; return the new value")
end

function refuse_frozen()
    refuse("this array has passed through a symbolic branch, a loop or a unit by value; change a `copy` of it")
end

const RESIZERS = Base.IdSet{Any}([
    push!, pushfirst!, pop!, popfirst!, popat!, append!, prepend!, insert!, deleteat!, keepat!, splice!, resize!, sizehint!,
    empty!, filter!, unique!,
])

function root_of(@nospecialize(x))
    x isa AbstractArray && !(x isa SymbolicArray) || return x
    return parent(x) === x ? x : root_of(parent(x))
end

"Before a call of a library's function whose name ends with `!`."
function will_mutate(trace::Trace, @nospecialize(f), arguments::Vector{Any})
    position = findfirst(argument -> !(argument isa Function), arguments)
    isnothing(position) && return
    target, others = root_of(arguments[position]), arguments[position+1:end]
    (target isa SymbolicArray && !(f in RESIZERS) || !ismutable(target) && !(target isa AbstractArray)) && return
    target in trace.frozen && refuse_frozen()
    trace.effects += 1
    empty!(trace.tables)
    problem = if target isa SymbolicArray || !is_own(trace, target)
        ON_SOME_THREADS
    elseif target isa HostArray && f === setindex! && any(holds_symbolic, others[2:end])
        "at a symbolic index"
    elseif target isa HostArray && cannot_hold_symbolic(eltype(target)) && any(holds_symbolic, others)
        "with a symbolic value"
    else
        return
    end
    site = haskey(trace.births, target) ? trace.births[target].site : nothing
    if !isnothing(site) && !(f in RESIZERS) && isbitstype(eltype(target))
        push!(trace.lessons.local_arrays, site)
        throw(Restart())
    end
    refuse(
        "`$f` cannot change this $(nameof(plain_type(typeof(target)))) $problem. That takes an array of numbers " *
        "which keeps its size, and which the traced function has made, as by `zeros` or `copy`",
    )
end

cannot_hold_symbolic(T::Type) = isbitstype(T) && plain_type(T) === T

"These give a new array, which no other name has."
const ALLOCATORS = Base.IdSet{Any}([
    zeros, ones, zero, fill, similar, copy, collect, map, Base.materialize, Base.vect, vcat, hcat, hvcat, Base.typed_vcat,
    Base.typed_hcat, Base.typed_hvcat, reverse, sort, inv, -, /, \, Ref,
])

function is_fresh(@nospecialize(f), arguments::Vector{Any}, @nospecialize(result))
    any(argument -> argument === result, arguments) && return false
    f === getindex && return arguments[1] isa Type || any(index -> index isa Union{AbstractArray,Colon}, arguments[2:end])
    return f in ALLOCATORS || f === (+) || f === (*) || (f isa Type && f <: Union{Array,Ref})
end

"A new array of the host's, or the array on the device that must take its place."
function adopt_array(trace::Trace, @nospecialize(array), is_undefined::Bool)
    site = isempty(trace.frames) ? nothing : site_of(trace.frames[end])
    site in trace.lessons.local_arrays && isbitstype(eltype(array)) || return born!(trace, array, site)
    moved = local_array(plain_type(eltype(array)), size(array))
    (is_undefined || length(array) == 0) && return moved
    all(element -> element === first(array), array) && return fill!(moved, first(array))
    foreach(index -> moved[index] = array[index], 1:length(array))
    return moved
end

"A copy of all that `x` holds, to tell later by `isequal` whether it has changed."
function snapshot(@nospecialize(x), depth::Int = 0)
    isbits(x) && return Some(x)
    x isa Union{Type,Module,String,Symbol} && return x
    x isa Union{Array,Memory} && isbitstype(eltype(x)) && return Any[typeof(x), size(x), bytes_of(x)]
    (x isa Union{Owner,Task,IO} || depth > 8) && return objectid(x)
    parts = x isa Union{Array,Memory} ? Any[x[k] for k in eachindex(x) if isassigned(x, k)] :
        Any[getfield(x, k) for k in 1:nfields(x) if isdefined(x, k)]
    return pushfirst!(map!(part -> snapshot(part, depth + 1), parts, parts), typeof(x))
end

bytes_of(array) = GC.@preserve array unsafe_string(Ptr{UInt8}(pointer(array)), sizeof(array))
