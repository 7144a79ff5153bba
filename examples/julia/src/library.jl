# Calls into the C library, and its handles.

const LIBRARY = "liblanework"

"A failed call. `status` is the header's `LaneworkStatus`."
struct LaneworkError <: Exception
    status::Int32
    message::String
end

Base.showerror(io::IO, error::LaneworkError) = print(io, "LaneworkError: ", error.message)

# The message belongs to the thread. A task changes threads only where it yields, and nothing here does.
function check(status::Int32)
    status == 0 && return nothing
    throw(LaneworkError(status, unsafe_string(@ccall LIBRARY.lanework_error_message()::Cstring)))
end

"As `@ccall`, for a function that gives a status. Lanework never calls back, so the collector may run meanwhile."
macro call(call)
    name, arguments = call.args[1], call.args[2:end]
    return esc(:(check(@ccall gc_safe = true LIBRARY.$name($(arguments...))::Int32)))
end

"A handle, a value or a unit: in C, each is a struct of one number."
struct Id
    id::UInt64
end

"What `make` writes to the pointer that it is given."
function made(make)
    out = Ref(Id(0))
    make(out)
    return out[]
end

"An object that owns a handle until it is collected. `ccall` keeps it alive for the length of a call."
abstract type Owner end

Base.cconvert(::Type{Id}, owner::Owner) = owner
Base.unsafe_convert(::Type{Id}, owner::Owner) = owner.handle

"The whole text that `write(text, size, needed)` gives."
function text_of(write)
    needed = Ref{Csize_t}(0)
    write(C_NULL, 0, needed)
    text = Vector{UInt8}(undef, needed[])
    write(text, length(text), needed)
    return String(text[1:end-1])
end

"""
    Device()
    Device(name)

The best device, or the one called `"cpu"`, `"cuda"` or `"cuda:N"`.
"""
mutable struct Device <: Owner
    const handle::Id

    function Device(name::Union{AbstractString,Nothing} = nothing)
        handle = made(out -> @call lanework_device_open(something(name, C_NULL)::Cstring, out::Ref{Id}))
        return finalizer(device -> @call(lanework_device_release(device::Id)), new(handle))
    end
end

function Base.show(io::IO, device::Device)
    description = text_of() do text, size, needed
        @call lanework_device_describe(device::Id, text::Ptr{UInt8}, size::Csize_t, needed::Ref{Csize_t})
    end
    print(io, description)
end
