# Another library's CUDA context, streams and memory, and the driver's handles behind Lanework's.

address(handle) = Ptr{Cvoid}(UInt(handle))

"""
    unsafe_device(context = C_NULL; stream = C_NULL)

A device that works in the program's own `CUcontext` and on its `CUstream`. A null context is the thread's current one, and
a null stream the legacy default. Each is a pointer or an integer. They must outlive the device and its arrays, so `free!`
those and `close` it before the context is destroyed.
"""
function unsafe_device(context = C_NULL; stream = C_NULL)
    handle = made(out -> @call cuda_adopt_context(address(context)::Ptr{Cvoid}, out::Ref{Id}))
    try
        return Device(handle, unsafe_stream(handle, stream))
    catch
        @call device_release(handle::Id)
        rethrow()
    end
end

"The program's own `CUstream`, for a launch's `stream`. It must outlive the result, whose `close` waits for its work."
unsafe_stream(device, stream) =
    Stream(made(out -> @call cuda_adopt_stream(device::Id, address(stream)::Ptr{Cvoid}, out::Ref{Id})))

"""
    unsafe_wrap(DeviceArray{T}, pointer, dims, device; owner = nothing)

The program's own memory, which is never freed: a device pointer, or on the CPU device a host pointer. The array keeps
`owner` alive. No other `DeviceArray` may cover the memory; `free!` waits for Lanework's work on it.
"""
function Base.unsafe_wrap(
    ::Type{DeviceArray{T}}, pointer, dims::Union{Integer,Dims}, device::Device; owner = nothing,
) where {T}
    sizes = Int.(Tuple(dims))
    bytes = byte_count(T, sizes)
    handle = made(out -> @call buffer_adopt(device::Id, address(pointer)::Ptr{Cvoid}, bytes::Csize_t, out::Ref{Id}))
    return DeviceArray{T,length(sizes)}(finalizer(close, Buffer(handle, device, bytes, owner)), sizes, dense_steps(sizes), 0)
end

"The device's `CUcontext`. Lanework never leaves it current, so push it around your own calls."
cuda_context(device::Device) = made(out -> @call(cuda_context(device::Id, out::Ref{Ptr{Cvoid}})), C_NULL)

"The `CUstream` of a stream, or of a device's own."
cuda_stream(stream::Stream) = made(out -> @call(cuda_stream(stream::Id, out::Ref{Ptr{Cvoid}})), C_NULL)
cuda_stream(device::Device) = cuda_stream(device.stream)

"The header's `LaneworkRawLaunch`."
struct RawFields
    kernel::Ptr{Cvoid}
    grid::NTuple{3,UInt32}
    block::NTuple{3,UInt32}
    shared_bytes::UInt32
    parameters::Ptr{Ptr{Cvoid}}
end

"""
    RawLaunch(kernel, arguments...; threads, options...)

What `cuLaunchKernel` takes for that call of a kernel, but the stream: the `CUfunction` as `kernel`, then `grid`, `block`,
`shared_bytes` and `parameters`. Keep it alive until its launches, which must not overlap, have ended.
"""
mutable struct RawLaunch <: Owner
    @atomic handle::Id
    const kernel::Ptr{Cvoid}
    const grid::NTuple{3,UInt32}
    const block::NTuple{3,UInt32}
    const shared_bytes::UInt32
    const parameters::Ptr{Ptr{Cvoid}}
    "They keep the owners of borrowed memory alive."
    const buffers::Vector{Buffer}
end

RawLaunch(kernel::Function, arguments...; options...) = kernel(arguments...; options..., instead = pack)

function pack(program::Program, shape::Shape, arguments::Vector{Argument}, operands::Operands)
    raw = Ref{RawFields}()
    handle = made() do out
        @call cuda_pack_create(
            program::Id, Ref(shape)::Ref{Shape}, arguments::Ptr{Argument}, length(arguments)::Csize_t,
            raw::Ref{RawFields}, out::Ref{Id},
        )
    end
    return finalizer(close, RawLaunch(handle, fields_of(raw[])..., operands.buffers))
end

release(::RawLaunch, handle::Id) = @call cuda_pack_release(handle::Id)

"Throws the first fault of the launches, which the program has waited for."
check_faults(launch::RawLaunch) = @call cuda_pack_check(launch::Id)
