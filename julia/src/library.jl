# Calls into the C library, and its handles.

library_path() = @something find_library(built = true) error(
    "Lanework's library is missing. Run `Pkg.build(\"Lanework\")`, or set LANEWORK_LIBRARY to its path",
)

global LIBRARY::String = library_path()

"A failed call, or a fault on the device. `status` is the header's `LaneworkStatus`."
struct LaneworkError <: Exception
    status::Int32
    message::String
end

const OUT_OF_MEMORY = 6

Base.showerror(io::IO, error::LaneworkError) = print(io, "LaneworkError: ", error.message)

# The message belongs to the thread. A task changes threads only where it yields, and nothing here does.
function check(status::Int32)
    status == 0 && return nothing
    throw(LaneworkError(status, unsafe_string(@ccall LIBRARY.lanework_error_message()::Cstring)))
end

"""
As `@ccall`, for `lanework_NAME`, which gives a status. Lanework never calls back, so the collector may run meanwhile.
"""
macro call(call)
    name, arguments = Symbol(:lanework_, call.args[1]), call.args[2:end]
    return esc(:(check(@ccall gc_safe = true LIBRARY.$name($(arguments...))::Int32)))
end

"As `@call`, for `lanework_builder_NAME` on the builder of the current trace."
macro record(call)
    return esc(:(@call $(Symbol(:builder_, call.args[1]))(builder()::Id, $(call.args[2:end]...))))
end

"A handle, a value, a unit, a region or an array: in C, each is a struct of one number."
struct Id
    id::UInt64
end

const NULL = Id(0)

"What `make` writes to the pointer that it is given."
function made(make, initial = NULL)
    out = Ref(initial)
    make(out)
    return out[]
end

"The `count` values that `make` writes."
function made_all(make, count::Int)
    out = Vector{Id}(undef, count)
    make(out)
    return out
end

"An object that owns a handle until it is closed or collected. `ccall` keeps it alive for the length of a call."
abstract type Owner end

Base.cconvert(::Type{Id}, owner::Owner) = owner

function Base.unsafe_convert(::Type{Id}, owner::Owner)
    handle = owner.handle
    handle == NULL && throw(ArgumentError("the $(lowercase(string(nameof(typeof(owner))))) has been released"))
    return handle
end

"Releases the handle now, unless that has been done."
function Base.close(owner::Owner)
    handle = @atomicswap owner.handle = NULL
    handle == NULL || release(owner, handle)
    return nothing
end

Base.deepcopy_internal(owner::Owner, ::IdDict) = owner

# In another process the handle would name another object.
function Serialization.serialize(::Serialization.AbstractSerializer, ::Owner)
    throw(ArgumentError("what lives on a device cannot leave its process; send an `Array`, or a plain function"))
end

"The whole text that `write(text, size, needed)` gives."
function text_of(write)
    needed = Ref{Csize_t}(0)
    write(C_NULL, 0, needed)
    text = Vector{UInt8}(undef, needed[])
    write(text, length(text), needed)
    return String(text[1:end-1])
end
