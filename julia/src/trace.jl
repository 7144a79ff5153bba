# One run of a function on symbolic numbers.

"A statement of a method."
const Site = Tuple{Method,Int}

"What earlier attempts at a trace have learnt."
mutable struct Lessons
    "Arrays that are made here must live on the device."
    const local_arrays::Set{Site}
    "These long loops could not become loops on the device."
    const unrolled::Set{Site}
    "Why the last of them could not."
    refusal::Union{Exception,Nothing}
end

"Thrown to trace again, with a new lesson."
struct Restart <: Exception end

"The branches and loops that one symbolic condition has opened."
mutable struct Region
    "The trace's clock when it was opened, and when its current arm began."
    const opened::Int
    resumed::Int
    "The mutable objects that its function could reach then."
    const known::IdSet{Any}
end

"When a mutable object was made, and where, if it could be made on the device instead."
struct Birth
    time::Int
    site::Union{Site,Nothing}
end

@kwdef mutable struct Trace
    const builder::Id
    const lessons::Lessons
    const is_kernel::Bool
    "The block of every launch, if there is one."
    const block::Union{Dims{3},Nothing}
    const task::Task = current_task()
    "The methods that are being interpreted, outermost first."
    const frames::Vector{Any} = []
    const regions::Vector{Region} = []
    "The regions that were open when the innermost unit began."
    outer_regions::Int = 0
    "The calls of units that have not returned yet."
    const units::IdSet{Any} = IdSet{Any}()
    const codes::IdDict{Method,Any} = IdDict{Method,Any}()
    const targets::IdDict{Type,Any} = IdDict{Type,Any}()
    const births::IdDict{Any,Birth} = IdDict{Any,Birth}()
    "Arrays that have been copied behind the user's back, and their copies."
    const frozen::IdSet{Any} = IdSet{Any}()
    const tables::IdDict{Any,Any} = IdDict{Any,Any}()
    const negations::Dict{Id,Id} = Dict{Id,Id}()
    "The globals that were read and may change, each with its `snapshot`; `nothing` if the code is not kept."
    const globals::Union{Dict{GlobalRef,Any},Nothing}
    clock::Int = 0
    operations::Int = 0
    "Counts the steps, on the device and on the host, that must not be taken twice."
    effects::Int = 0
    "The open loops that could be unrolled instead."
    optional_loops::Int = 0
end

const TRACE = ScopedValue{Trace}()

function current()
    isassigned(TRACE) || throw(ArgumentError("this is usable only while `compile` or a kernel traces it"))
    return TRACE[]
end

builder() = current().builder

"Whether this task is tracing. One that it has spawned runs compiled code on the symbolic numbers."
is_tracing() = isassigned(TRACE) && TRACE[].task === current_task()

"What went wrong while a function was traced, and the lines that led there, innermost first."
struct StagingError <: Exception
    cause::Any
    lines::Vector{String}
end

function Base.showerror(io::IO, error::StagingError)
    print(io, "StagingError: ")
    error.cause isa Refusal ? print(io, error.cause.message) : showerror(io, error.cause)
    foreach(line -> print(io, "\n  ", line), error.lines)
end

"What cannot be staged. It reaches the user as the cause of a `StagingError`."
struct Refusal <: Exception
    message::String
end

Base.showerror(io::IO, refusal::Refusal) = print(io, refusal.message)

refuse(message::String) = throw(Refusal(message))

"Thrown where no thread goes on, after a fault has been recorded."
struct Unreachable <: Exception end

"""
Runs `record()` with a new builder, more than once if it asks to, and gives `finish(trace, recorded)`. `kernel` is the
name of the kernel, if it is one.
"""
function traced(
    @nospecialize(finish), @nospecialize(record); kernel = nothing, block = nothing, is_kept = false, options = (),
)
    lessons = Lessons(Set{Site}(), Set{Site}(), nothing)
    while true
        open = new_builder(kernel, block)
        try
            for (key, value) in options
                @call builder_set_option(open::Id, string(key)::Cstring, string(value)::Cstring)
            end
            globals = is_kept ? Dict{GlobalRef,Any}() : nothing
            trace = Trace(; builder = open, lessons, is_kernel = !isnothing(kernel), block, globals)
            recorded = try
                with(() -> invokelatest(record), TRACE => trace)
            catch error
                error isa Restart && continue
                error isa InterruptException ? rethrow() : rethrow(located(trace, error))
            end
            return finish(trace, recorded)
        finally
            @call builder_release(open::Id)
        end
    end
end

function new_builder(kernel::Union{String,Nothing}, block::Union{Dims{3},Nothing})
    isnothing(kernel) && return made(out -> @call builder_create(out::Ref{Id}))
    sizes = isnothing(block) ? C_NULL : Csize_t[block...]
    return made(out -> @call builder_create_kernel(kernel::Cstring, sizes::Ptr{Csize_t}, out::Ref{Id}))
end

"The error, with the user's lines."
function located(trace::Trace, @nospecialize(error))
    error isa StagingError && return error
    cause = error isa Unreachable ? Refusal("the function throws on every path, or never returns") : error
    lines = String[]
    innermost = something(findlast(frame -> frame.code.is_users, trace.frames), 0)
    if innermost < length(trace.frames)
        push!(lines, "in `$(trace.frames[innermost+1].code.method.name)` of $(trace.frames[innermost+1].code.method.module)")
    end
    for frame in Iterators.reverse(trace.frames)
        frame.code.is_users && push!(lines, "at $(join(line_of(frame), ':')), in `$(frame.code.method.name)`")
    end
    return StagingError(cause, unique!(lines))
end

"Runs `record()`, whose faults then name the user's current line."
function at_users_line(record)
    frames = current().frames
    found = findlast(frame -> frame.code.is_users, frames)
    isnothing(found) && return record()
    file, line = line_of(frames[found])::Tuple{String,Int}
    @record set_location(file::Cstring, line::UInt32)
    result = record()
    @record set_location(C_NULL::Cstring, 0::UInt32)
    return result
end
