# Devices and streams.

"""
    Stream(device)

A queue of work. Work in different streams may overlap, and uses of one array are put in order automatically.
"""
mutable struct Stream <: Owner
    @atomic handle::Id

    Stream(handle::Id) = finalizer(close, new(handle))
end

release(::Stream, handle::Id) = @call stream_release(handle::Id)

"""
    Device()
    Device(name)

The best device, or the one called `"cpu"`, `"cuda"` or `"cuda:N"`. It has a stream of its own, and keeps the kernels that
were compiled for it until it is closed.
"""
mutable struct Device <: Owner
    @atomic handle::Id
    const stream::Stream
    const programs::Dict{Vector{Any},Any}
    const lock::ReentrantLock

    Device(handle::Id, stream::Stream) = finalizer(close, new(handle, stream, Dict(), ReentrantLock()))
end

function Device(name::Union{AbstractString,Nothing} = nothing)
    handle = made(out -> @call device_open(something(name, C_NULL)::Cstring, out::Ref{Id}))
    return Device(handle, new_stream(handle))
end

new_stream(device) = Stream(made(out -> @call stream_create(device::Id, out::Ref{Id})))
Stream(device::Device) = new_stream(device)

function release(device::Device, handle::Id)
    foreach(close, values(device.programs))
    close(device.stream)
    @call device_release(handle::Id)
end

"The best device, which serves wherever none is named."
const default_device = OncePerProcess{Device}(Device)

function Base.show(io::IO, device::Device)
    device.handle == NULL && return print(io, "a closed device")
    print(io, text_of() do text, size, needed
        @call device_describe(device::Id, text::Ptr{UInt8}, size::Csize_t, needed::Ref{Csize_t})
    end)
end

Base.broadcastable(device::Device) = Ref(device)

"""
    synchronize(device = Device())
    synchronize(stream)

Waits for the work in the stream, and throws the fault of a kernel that this thread has launched there.
"""
synchronize(stream::Stream) = @call stream_synchronize(stream::Id)
synchronize(device::Device = default_device()) = synchronize(device.stream)

"The header's `LaneworkArgument`."
struct Argument
    kind::UInt32
    data::Ptr{Cvoid}
    size::Csize_t
    buffer::Id
end

input(buffer) = @ccall LIBRARY.lanework_argument_input(buffer::Id)::Argument
output(buffer) = @ccall LIBRARY.lanework_argument_output(buffer::Id)::Argument

"The caller keeps `data` alive until the launch has been made."
by_bytes(data::Array) = @ccall LIBRARY.lanework_argument_value(data::Ptr{Cvoid}, sizeof(data)::Csize_t)::Argument
