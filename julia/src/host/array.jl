# Arrays in a device's memory.

mutable struct Buffer <: Owner
    @atomic handle::Id
    const device::Device
    const bytes::Int
    "What owns the memory, if it is borrowed."
    const owner::Any
end

release(::Buffer, handle::Id) = @call buffer_release(handle::Id)

function Base.unsafe_convert(::Type{Id}, buffer::Buffer)
    handle = buffer.handle
    return handle == NULL ? throw(ArgumentError("the array has been freed")) : handle
end

# Julia's collector does not see a device's memory, so it is run after so many new bytes, and when there are no more.
const BYTES_BETWEEN_COLLECTIONS = 1 << 30
const NEW_BYTES = Threads.Atomic{Int}(0)

function Buffer(device::Device, bytes::Int)
    if Threads.atomic_add!(NEW_BYTES, min(bytes, BYTES_BETWEEN_COLLECTIONS)) >= BYTES_BETWEEN_COLLECTIONS
        NEW_BYTES[] = 0
        GC.gc(false)
    end
    create() = made(out -> @call buffer_create(device::Id, bytes::Csize_t, out::Ref{Id}))
    handle = try
        create()
    catch error
        error isa LaneworkError && error.status == OUT_OF_MEMORY || rethrow()
        GC.gc()
        create()
    end
    return finalizer(close, Buffer(handle, device, bytes, nothing))
end

"""
    DeviceArray(array, device = Device())
    DeviceArray{T}(undef, dims...; device = Device())

An array in a device's memory, of any `isbits` type. A new one is all zeros. Broadcasting, `map` and reductions run there;
`Array` copies it back. Its views are `DeviceArray`s too.
"""
struct DeviceArray{T,N} <: AbstractArray{T,N}
    buffer::Buffer
    dims::Dims{N}
    steps::Dims{N}
    offset::Int
end

const DeviceVector{T} = DeviceArray{T,1}
const DeviceMatrix{T} = DeviceArray{T,2}

dense_steps(dims::Dims) = Base.front(cumprod((1, dims...)))

function byte_count(T::Type, dims::Dims)
    isbitstype(T) && sizeof(T) > 0 || throw(ArgumentError("$T is not a number, or a tuple or struct of numbers"))
    all(>=(0), dims) || throw(ArgumentError("an array cannot have the size $dims"))
    return foldl(Base.checked_mul, dims; init = sizeof(T))
end

function DeviceArray{T}(::UndefInitializer, dims::Dims{N}; device::Device = default_device()) where {T,N}
    is_tracing() && refuse("traced code cannot make a `DeviceArray`; use `zeros`")
    return DeviceArray{T,N}(Buffer(device, byte_count(T, dims)), dims, dense_steps(dims), 0)
end

DeviceArray{T}(::UndefInitializer, dims::Integer...; options...) where {T} = DeviceArray{T}(undef, Int.(dims); options...)

function DeviceArray{T}(array::AbstractArray, device::Device = device_of(array)) where {T}
    Base.require_one_based_indexing(array)
    return copyto!(DeviceArray{T}(undef, size(array)...; device), convert(Array{T}, array))
end

DeviceArray(array::AbstractArray{T}, device::Device = device_of(array)) where {T} = DeviceArray{T}(array, device)

device_of(array::DeviceArray) = array.buffer.device
device_of(::AbstractArray) = default_device()

"The device that holds the array."
Device(array::DeviceArray) = device_of(array)

"""
    free!(array)

Gives the memory back now, or as soon as the queued work has used it. To use the array or a view of it is then an error.
"""
free!(array::DeviceArray) = close(array.buffer)

Base.size(array::DeviceArray) = array.dims
Base.strides(array::DeviceArray) = array.steps
Base.elsize(::Type{<:DeviceArray{T}}) where {T} = sizeof(T)
Base.dataids(array::DeviceArray) = (objectid(array.buffer),)
Base.similar(array::DeviceArray, T::Type, dims::Dims) = DeviceArray{T}(undef, dims; device = device_of(array))
Base.deepcopy_internal(array::DeviceArray, seen::IdDict) = get!(() -> copy(array), seen, array)

function is_dense(array::DeviceArray)
    return all(
        ((count, step, wanted),) -> count == 1 || step == wanted, zip(array.dims, array.steps, dense_steps(array.dims)),
    )
end

is_whole(array::DeviceArray{T}) where {T} =
    array.offset == 0 && is_dense(array) && length(array) * sizeof(T) == array.buffer.bytes

function geometry_of(array::DeviceArray)
    return is_dense(array) ? dense(array.dims, array.offset) :
        Geometry(Any[array.dims...], Any[array.steps...], array.offset, false)
end

"Runs `use` on the array, or on a copy if `is_fit` says that the array will not do."
function with_fit(use, is_fit, array::DeviceArray)
    is_fit(array) && return use(array)
    copied = copy(array)
    try
        return use(copied)
    finally
        free!(copied)
    end
end

function check_room(destination::AbstractArray, source::AbstractArray)
    length(source) <= length(destination) || throw(BoundsError(destination, length(source)))
end

function Base.copyto!(destination::Array{T}, source::DeviceArray{T}) where {T}
    is_tracing() && refuse_device_array()
    check_room(destination, source)
    isempty(source) || with_fit(is_dense, source) do source
        @call buffer_read(
            source.buffer::Id, (source.offset * sizeof(T))::Csize_t, destination::Ptr{Cvoid},
            (length(source) * sizeof(T))::Csize_t,
        )
    end
    return destination
end

function Base.copyto!(destination::DeviceArray{T}, source::Array{T}) where {T}
    is_tracing() && refuse_device_array()
    check_room(destination, source)
    isempty(source) && return destination
    is_dense(destination) || return with_upload(uploaded -> copyto!(destination, uploaded), source, device_of(destination))
    @call buffer_write(
        destination.buffer::Id, (destination.offset * sizeof(T))::Csize_t, source::Ptr{Cvoid}, sizeof(source)::Csize_t,
    )
    return destination
end

function with_upload(use, array::AbstractArray, device::Device)
    uploaded = DeviceArray(array, device)
    try
        return use(uploaded)
    finally
        free!(uploaded)
    end
end

function Base.copyto!(destination::DeviceArray, source::DeviceArray)
    check_room(destination, source)
    if length(destination) == length(source)
        with_fit(source -> size(source) == size(destination) || is_dense(source), source) do source
            destination .= size(source) == size(destination) ? source : reshape(source, size(destination))
        end
    else
        copyto!(view(destination, 1:length(source)), source)
    end
    return destination
end

Base.Array{T,N}(array::DeviceArray{S,N}) where {T,S,N} = convert(Array{T,N}, copyto!(Array{S}(undef, size(array)), array))
Base.collect(array::DeviceArray) = Array(array)
Base.copy(array::DeviceArray) = identity.(array)
Base.fill!(array::DeviceArray{T}, value) where {T} = array .= Ref(convert(T, value))

for f in (:(==), :isequal), (A, B) in ((DeviceArray, DeviceArray), (DeviceArray, Array), (Array, DeviceArray))
    @eval Base.$f(a::$A, b::$B) = $f(Array(a), Array(b))
end

for (A, B) in ((DeviceArray, DeviceArray), (DeviceArray, Array), (Array, DeviceArray))
    @eval Base.isapprox(a::$A, b::$B; options...) = isapprox(Array(a), Array(b); options...)
end

const StridedIndex = Union{Integer,Colon,OrdinalRange{<:Integer},CartesianIndex}

function Base.view(array::DeviceArray{T}, indices::StridedIndex...) where {T}
    is_tracing() && refuse_device_array()
    checkbounds(array, indices...)
    (; dims, steps, offset) = part_of(geometry_of(array), flat_indices(indices), "the array")
    return DeviceArray{T,length(dims)}(array.buffer, (dims...,), (steps...,), offset)
end

Base.getindex(array::DeviceArray, indices::StridedIndex...) = copy(view(array, indices...))

function Base.getindex(array::DeviceArray{T}, indices::Union{Integer,CartesianIndex}...) where {T}
    return Array(view(array, indices...))[]::T
end

function Base.setindex!(array::DeviceArray{T}, value, indices::StridedIndex...) where {T}
    part = view(array, indices...)
    ndims(part) == 0 && return (copyto!(part, T[value]); array)
    Base.setindex_shape_check(value, size(part)...)
    copyto!(part, value isa DeviceArray ? value : convert(Array{T}, value))
    return array
end

function Base.reshape(array::DeviceArray{T}, dims::Dims{N}) where {T,N}
    byte_count(T, dims) == length(array) * sizeof(T) ||
        throw(DimensionMismatch("$(length(array)) elements do not fill $dims"))
    is_dense(array) || throw(ArgumentError("the array has gaps, so reshape a `copy` of it"))
    return DeviceArray{T,N}(array.buffer, dims, dense_steps(dims), array.offset)
end

function Base.permutedims(array::DeviceArray{T,N}, order) where {T,N}
    isperm(order) && length(order) == N || throw(ArgumentError("$order is not a permutation of $N axes"))
    permuted(numbers) = ntuple(axis -> numbers[order[axis]], N)
    return copy(DeviceArray{T,N}(array.buffer, permuted(array.dims), permuted(array.steps), array.offset))
end

"The first element's address, once all work on the array has run: a `CUdeviceptr`, or on the CPU device a host pointer."
function Base.pointer(array::DeviceArray{T}) where {T}
    start = made(out -> @call(buffer_pointer(array.buffer::Id, out::Ref{Ptr{Cvoid}})), C_NULL)
    return Ptr{T}(start) + array.offset * sizeof(T)
end

Base.show(io::IO, array::DeviceArray) = array.buffer.handle == NULL ? print(io, "a freed array") : show(io, Array(array))

function Base.show(io::IO, ::MIME"text/plain", array::DeviceArray)
    array.buffer.handle == NULL && return show(io, array)
    print(io, summary(array), " on ", device_of(array))
    isempty(array) || (println(io, ":"); Base.print_array(IOContext(io, :typeinfo => eltype(array)), array))
end
