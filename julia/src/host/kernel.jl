# Launching kernels.

"The header's `LaneworkShape`."
struct Shape
    struct_size::Csize_t
    dimensions::Csize_t
    threads::NTuple{3,Csize_t}
    block::NTuple{3,Csize_t}
    shared_bytes::Csize_t
end

function three_sizes(sizes, name::String, least::Int)
    is_valid = sizes isa Union{Integer,Tuple{Integer,Vararg{Integer}}} && length(sizes) <= 3 && all(>=(least), sizes)
    is_valid || throw(ArgumentError("`$name` is one to three counts of at least $least, not $(repr(sizes))"))
    return ntuple(axis -> axis <= length(sizes) ? Int(sizes[axis]) : 1, 3)
end

function Shape(threads, block::Union{Dims{3},Nothing} = nothing, shared_bytes::Integer = 0)
    shared_bytes >= 0 || throw(ArgumentError("`shared_bytes` is $shared_bytes"))
    return Shape(sizeof(Shape), 3, three_sizes(threads, "threads", 0), something(block, (0, 0, 0)), shared_bytes)
end

function queue(program::Program, stream::Stream, shape::Shape, arguments::Vector{Argument})
    @call kernel_launch(
        program::Id, stream::Id, Ref(shape)::Ref{Shape}, arguments::Ptr{Argument}, length(arguments)::Csize_t,
    )
end

"What a function that `@kernel` has defined does. `instead` takes the place of the launch."
function launch(
    @nospecialize(body), name::String, names::Tuple, arguments::Vector{Any};
    threads = throw(ArgumentError("the kernel `$name` needs a count of threads, as in `$name(…; threads = 1000)`")),
    block = nothing, shared_bytes = 0, device = nothing, stream = nothing, wait::Bool = true,
    fuse::Bool = true, instead = nothing,
)
    for (argument, own_name) in zip(arguments, names)
        is_hosts = argument isa AbstractArray && root_of(argument) isa Union{Array,BitArray}
        is_hosts && throw(ArgumentError("`$own_name` is in the host's memory; the kernel `$name` takes a `DeviceArray`"))
    end
    block = isnothing(block) ? nothing : three_sizes(block, "block", 1)
    shape, values = Shape(threads, block, shared_bytes), Any[body, arguments...]
    operands = Operands((:kernel, block, fuse), values)
    device = @something device isempty(operands.buffers) ? default_device() : operands.buffers[1].device
    program = program_for(
        run_body, device, operands, values, (name, names...); kernel = name, block, options = (:fuse => fuse,),
    )
    isnothing(instead) || return with_arguments(arguments -> instead(program, shape, arguments, operands), program, operands)
    stream = something(stream, device.stream)
    with_arguments(arguments -> queue(program, stream, shape, arguments), program, operands)
    # A fault goes to the thread that has launched, and the task stays on it as long as nothing yields.
    wait && synchronize(stream)
    return nothing
end

# What a kernel gives is never used, so its values need not go together.
run_body(@nospecialize(body), @nospecialize(arguments...)) = (call(current(), body, Any[arguments...]); nothing)

"A new array of size `dims`, whose element for each thread is `element(values...)`. The tag stands for that function."
function generate(@nospecialize(element), name::String, device::Device, dims::Dims, values::Vector{Any})
    operands = Operands(name, values)
    program = program_for(device, operands, values, fill("argument", length(values)); kernel = name) do arguments...
        result = storable(element(arguments...))
        place = argument_place("result", plain_type(typeof(result)))
        store(place, dense((), grid_index() - 1), result)
        place.layout.type
    end
    array = DeviceArray{program.result}(undef, dims; device)
    GC.@preserve array with_arguments(program, operands, output(array.buffer)) do arguments
        queue(program, device.stream, Shape(length(array)), arguments)
    end
    return array
end
