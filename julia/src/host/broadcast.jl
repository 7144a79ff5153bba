# Broadcasting over device arrays. A whole expression is one kernel.

using Base.Broadcast: Broadcasted

struct DeviceStyle{N} <: Broadcast.AbstractArrayStyle{N} end

DeviceStyle{M}(::Val{N}) where {M,N} = DeviceStyle{N}()

const Flipped = Union{Adjoint{<:Any,<:DeviceArray},Transpose{<:Any,<:DeviceArray}}

Broadcast.BroadcastStyle(::Type{<:DeviceArray{<:Any,N}}) where {N} = DeviceStyle{N}()
Broadcast.BroadcastStyle(::Type{<:Flipped}) = DeviceStyle{2}()

"A call in an expression, whose arrays all have the size of the result."
struct Fused{F,Arguments<:Tuple}
    f::F
    arguments::Arguments
end

"What is the same for every element."
struct Same{T}
    value::T
end

"The same elements, repeated along the axes of `dims` that they lack."
function stretched(array::DeviceArray{T}, dims::Dims{N}) where {T,N}
    steps = ntuple(axis -> size(array, axis) == dims[axis] && axis <= ndims(array) ? array.steps[axis] : 0, N)
    return DeviceArray{T,N}(array.buffer, dims, steps, array.offset)
end

"The expression as a kernel takes it. What has to be copied for that is added to `copies`."
function fused!(copies::Vector{Any}, @nospecialize(x), dims::Dims, device::Device, @nospecialize(destination))
    part(argument) = fused!(copies, argument, dims, device, destination)
    copied(array) = part(last(push!(copies, array)))
    x isa Broadcasted && return Fused(x.f, (Any[part(argument) for argument in x.args]...,))
    if x isa DeviceArray
        whole = stretched(x, dims)
        # A thread must read no element that another writes.
        return destination isa DeviceArray && x.buffer === destination.buffer && !is_same(
            whole, destination,
        ) ? copied(copy(x)) : whole
    elseif x isa Flipped
        own = stretched(parent(x), reverse(size(x)))
        return Fused(
            x isa Adjoint ? adjoint : identity, (part(typeof(own)(own.buffer, size(x), reverse(own.steps), own.offset)),),
        )
    elseif x isa Tuple && length(x) == 1 || !(x isa Tuple) && ndims(x) == 0
        return Same(x isa Tuple ? x[1] : x[])
    elseif x isa Union{AbstractRange,Tuple}
        return copied(DeviceArray(collect(x), device))
    end
    remedy = "make it one, or put it in a `Ref`"
    throw(ArgumentError("the host's $(nameof(typeof(x))) cannot be broadcast with a `DeviceArray`; $remedy"))
end

function is_same(a::DeviceArray, b::DeviceArray)
    return a.offset == b.offset && all(axis -> a.dims[axis] == 1 || a.steps[axis] == b.steps[axis], 1:ndims(a))
end

function element_at(@nospecialize(x), index::Symbolic)
    x isa SymbolicArray && return x[index]
    fields = fields_of(x)
    plain_type(typeof(x)) <: Same && return fields[1]
    return by_value(staged(fields[1], Any[element_at(argument, index) for argument in fields[2]]...))
end

function first_device(@nospecialize(x))
    x isa Union{DeviceArray,Flipped} && return device_of(root_of(x))
    x isa Broadcasted || return nothing
    return foldl((found, argument) -> isnothing(found) ? first_device(argument) : found, x.args; init = nothing)
end

function with_fused(use, expression::Broadcasted, dims::Dims, device::Device, @nospecialize(destination))
    isassigned(TRACE) && refuse_device_array()
    copies = Any[]
    try
        return use(fused!(copies, expression, dims, device, destination))
    finally
        foreach(free!, copies)
    end
end

function Base.copy(@nospecialize(expression::Broadcasted{<:DeviceStyle}))
    dims, device = size(expression), first_device(expression)
    return with_fused(expression, dims, device, nothing) do fused
        generate(fused -> element_at(fused, grid_index()), "broadcast", device, dims, Any[fused])
    end
end

function assign_element!(@nospecialize(destination), @nospecialize(fused))
    index = grid_index()
    destination[index] = element_at(fused, index)
end

function broadcast_into!(@nospecialize(destination::DeviceArray), @nospecialize(expression::Broadcasted))
    axes(destination) == axes(expression) || Broadcast.throwdm(axes(destination), axes(expression))
    with_fused(expression, size(destination), device_of(destination), destination) do fused
        launch(
            assign_element!, "broadcast", ("destination", "argument"), Any[destination, fused];
            threads = length(destination), wait = false,
        )
    end
    return destination
end

# Base has a method for each of the last two.
for Expression in (Broadcasted, Broadcasted{Nothing}, Broadcasted{<:Broadcast.AbstractArrayStyle{0}})
    @eval Base.copyto!(destination::DeviceArray, expression::$Expression) = broadcast_into!(destination, expression)
end

function check_sizes(arrays)
    allequal(size, arrays) || throw(DimensionMismatch("the arrays have the sizes $(join(size.(arrays), " and "))"))
end

Base.map(f, array::DeviceArray, others::DeviceArray...) = (check_sizes((array, others...)); broadcast(f, array, others...))

function Base.map!(f, destination::DeviceArray, array::DeviceArray, others::DeviceArray...)
    check_sizes((destination, array, others...))
    return broadcast!(f, destination, array, others...)
end
