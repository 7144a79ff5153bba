# Code that is compiled at its first use, and kept for later calls with arguments of the same form.

"""
Any values, as a launch passes them: each buffer once, and then one struct with all their numbers. The `key` has all else
that their code depends on.
"""
struct Operands
    key::Vector{Any}
    buffers::Vector{Buffer}
    numbers::Vector{Any}
end

function Operands(tag, values::Vector{Any})
    operands = Operands(Any[tag], Buffer[], Any[])
    foreach(value -> add!(operands, value), values)
    return operands
end

"Whether the fields of `x` are passed. What is not, and is no number or array, is compiled into the code."
function is_passed_by_fields(@nospecialize(x))
    x isa Core.Box && return isdefined(x, :contents)
    return (is_struct(x) || is_bits(x)) && !(x isa Union{Rational,StepRangeLen,LinRange})
end

"What is passed of an array's geometry. A whole vector needs none."
function geometry_numbers(array::DeviceArray)
    is_whole(array) && return ndims(array) == 1 ? () : array.dims
    return is_dense(array) ? (array.dims..., array.offset) : (array.dims..., array.steps..., array.offset)
end

function add!(operands::Operands, @nospecialize(x))
    push!(operands.key, typeof(x))
    if x isa Plain
        push!(operands.numbers, x)
    elseif x isa DeviceArray
        x.buffer in operands.buffers || push!(operands.buffers, x.buffer)
        push!(operands.key, findfirst(==(x.buffer), operands.buffers), is_whole(x), is_dense(x))
        append!(operands.numbers, geometry_numbers(x))
    elseif is_passed_by_fields(x)
        foreach(field -> add!(operands, field), fields_of(x))
    elseif !Base.issingletontype(typeof(x))
        push!(operands.key, snapshot(x))
    end
end

"Declares the operands to the builder, and gives the symbolic values and the buffers' places."
function declare(operands::Operands, values::Vector{Any}, names)
    places = Vector{Place}(undef, length(operands.buffers))
    for (value, name) in zip(values, names), (array, path) in arrays_in!([], value, name)
        k = findfirst(==(array.buffer), operands.buffers)
        isassigned(places, k) || (places[k] = argument_place(path, eltype(array)))
    end
    codes = type_codes(Any[typeof(number) for number in operands.numbers])
    ids = isempty(codes) ? Id[] : made_all(length(codes)) do out
        @record add_parameter(codes::Ptr{UInt32}, length(codes)::Csize_t, out::Ptr{Id})
    end
    numbers = Any[Symbolic{typeof(number)}(id) for (number, id) in zip(operands.numbers, ids)]
    return Any[substitute!(numbers, operands, places, value) for value in values], places
end

function arrays_in!(found::Vector{Any}, @nospecialize(x), name::String)
    x isa DeviceArray && return push!(found, (x, name))
    is_passed_by_fields(x) || return found
    for (field, value) in zip(fieldnames(typeof(x)), fields_of(x))
        path = x isa Core.Box ? name : x isa Function ? string(field) : field isa Int ? "$name[$field]" : "$name.$field"
        arrays_in!(found, value, path)
    end
    return found
end

function substitute!(numbers::Vector{Any}, operands::Operands, places::Vector{Place}, @nospecialize(x))
    x isa Plain && return popfirst!(numbers)
    x isa Base.OneTo && return up_to(popfirst!(numbers))
    if x isa DeviceArray
        place, axes = places[findfirst(==(x.buffer), operands.buffers)], ndims(x)
        given = Any[popfirst!(numbers) for _ in geometry_numbers(x)]
        is_whole(x) && return SymbolicArray(place, dense(axes == 1 ? (place_length(place),) : given))
        is_dense(x) && return SymbolicArray(place, dense(given[1:axes], given[end]))
        return SymbolicArray(place, Geometry(given[1:axes], given[axes+1:2axes], given[end], false))
    end
    is_passed_by_fields(x) || return x
    return rebuilt(typeof(x), Any[substitute!(numbers, operands, places, field) for field in fields_of(x)])
end

"The numbers as a flat C struct."
function packed(numbers::Vector{Any})
    bytes, alignment = UInt8[], 1
    pad(size::Int) = foreach(_ -> push!(bytes, 0), 1:mod(-length(bytes), size))
    for number in numbers
        alignment = max(alignment, sizeof(number)::Int)
        pad(sizeof(number)::Int)
        append!(bytes, bytes_in(number))
    end
    pad(alignment)
    return bytes
end

bytes_in(number::Plain) = reinterpret(NTuple{sizeof(number),UInt8}, number)

"A compiled kernel, or function of one point."
mutable struct Program <: Owner
    @atomic handle::Id
    const is_kernel::Bool
    "For each buffer among its operands, whether it writes there."
    const writes::Vector{Bool}
    "What its trace gave."
    const result::Any
    "It is traced again once a method has been defined, or one of these has changed."
    const world::UInt
    const globals::Dict{GlobalRef,Any}
end

function release(program::Program, handle::Id)
    program.is_kernel ? @call(kernel_release(handle::Id)) : @call(function_release(handle::Id))
end

function is_current(program::Program)
    program.world == Base.get_world_counter() || return false
    return all(((name, seen),) -> isequal(seen, snapshot(invokelatest(getglobal, name.mod, name.name))), program.globals)
end

const MOST_PROGRAMS = 1000

"""
The program for these operands, whose trace is `record(symbolic values...)`. `settings` are those of `traced`, and the
operands' tag must tell them and `record` from all others.
"""
function program_for(@nospecialize(record), device::Device, operands::Operands, values::Vector{Any}, names; settings...)
    isassigned(TRACE) && refuse_device_array()
    kept = @lock device.lock get(device.programs, operands.key, nothing)
    !isnothing(kept) && is_current(kept) && return kept::Program
    world = Base.get_world_counter()
    function trace_it()
        forbid_outside_changes!(current())
        arguments, places = declare(operands, values, names)
        return places, record(arguments...)
    end
    program = traced(trace_it; is_kept = true, settings...) do trace, (places, result)
        handle = made() do out
            trace.is_kernel || return @call function_compile(device::Id, trace.builder::Id, out::Ref{Id})
            @call kernel_compile(device::Id, trace.builder::Id, out::Ref{Id})
        end
        finalizer(
            close,
            Program(handle, trace.is_kernel, Bool[place.is_written for place in places], result, world, trace.globals),
        )
    end
    @lock device.lock begin
        length(device.programs) < MOST_PROGRAMS || empty!(device.programs)
        return device.programs[operands.key] = program
    end
end

"Runs `launch` on the arguments for these operands, and then `others`."
function with_arguments(launch, program::Program, operands::Operands, others::Argument...)
    bytes = packed(operands.numbers)
    GC.@preserve bytes operands begin
        arguments = Argument[
            writes ? output(buffer) : input(buffer) for (buffer, writes) in zip(operands.buffers, program.writes)
        ]
        isempty(bytes) || push!(arguments, by_bytes(bytes))
        return launch(append!(arguments, others))
    end
end
