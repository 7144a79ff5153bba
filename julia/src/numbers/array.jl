# Arrays on the device, as traced code sees them.

"A memory of the builder, as one axis of elements."
mutable struct Place
    const id::Id
    const name::String
    const layout::Layout
    "Whether it stands for an `Array` that the traced code has made."
    const is_local::Bool
    is_written::Bool
end

Place(id::Id, name::String, layout::Layout; is_local = false) = Place(id, name, layout, is_local, false)

"Elements of type `E` in a `Place`, which stand for an array of type `Host`. Its lengths may be symbolic."
struct SymbolicArray{E,N,Host} <: AbstractArray{E,N}
    place::Place
    geometry::Geometry
end

function SymbolicArray(place::Place, geometry::Geometry)
    T, N = place.layout.type, length(geometry.dims)
    E = typeof(element_of(place.layout, fill(NULL, length(place.layout.codes))))
    return SymbolicArray{E,N,(place.is_local ? Array : DeviceArray){T,N}}(place, geometry)
end

"The next argument of the kernel or function, which is a whole buffer."
function argument_place(name::String, T::Type)
    layout = Layout(T)
    id = made() do out
        @record add_array(name::Cstring, layout.codes::Ptr{UInt32}, length(layout.codes)::Csize_t, 0::Csize_t, out::Ref{Id})
    end
    return Place(id, name, layout)
end

function place_length(place::Place)
    return cast(Int, Symbolic{UInt}(made(out -> @record length(place.id::Id, 0::Csize_t, out::Ref{Id}))))
end

"An array of each thread or point, whose contents are unspecified."
function local_array(T::Type, dims::Dims)
    layout, shape = Layout(T), Csize_t[prod(dims)]
    id = made() do out
        @record local_array(
            "array"::Cstring, layout.codes::Ptr{UInt32}, length(layout.codes)::Csize_t, shape::Ptr{Csize_t}, 1::Csize_t,
            out::Ref{Id},
        )
    end
    return SymbolicArray(Place(id, "array", layout; is_local = true), dense(dims))
end

"A plain array, compiled into the code."
function constant_array(@nospecialize(array::AbstractArray))
    return get!(current().tables, array) do
        Base.require_one_based_indexing(array)
        data, layout, shape = collect(array), Layout(eltype(array)), Csize_t[length(array)]
        id = made() do out
            @record constant_array(
                "table"::Cstring, layout.codes::Ptr{UInt32}, length(layout.codes)::Csize_t, shape::Ptr{Csize_t},
                1::Csize_t, data::Ptr{Cvoid}, out::Ref{Id},
            )
        end
        SymbolicArray(Place(id, "table", layout), dense(size(array)))
    end
end

part_of(array::SymbolicArray, indices::Tuple) = part_of(array.geometry, flat_indices(indices), "`$(array.place.name)`")

position_of(element::Geometry) = Id[cast(UInt, element.offset).value]

function load(place::Place, element::Geometry)
    position, count = position_of(element), length(place.layout.codes)
    current().operations += 1
    values = made_all(count) do out
        @record load(place.id::Id, position::Ptr{Id}, 0::Csize_t, count::Csize_t, out::Ptr{Id})
    end
    return element_of(place.layout, values)
end

function will_write(place::Place)
    trace = current()
    place in trace.frozen && refuse_frozen()
    trace.effects += 1
    trace.operations += 1
    place.is_written = true
end

function store(place::Place, element::Geometry, @nospecialize(value))
    values, position = values_of(place.layout, value), position_of(element)
    will_write(place)
    @record store(place.id::Id, position::Ptr{Id}, 0::Csize_t, length(values)::Csize_t, values::Ptr{Id})
end

has_plain_size(array::SymbolicArray) = !any(count -> count isa Symbolic, array.geometry.dims)

Base.size(array::SymbolicArray) = (array.geometry.dims...,)
Base.size(array::SymbolicArray, axis::Integer) = axis <= ndims(array) ? array.geometry.dims[axis] : 1
Base.length(array::SymbolicArray) = element_count(array.geometry)
Base.lastindex(array::SymbolicArray) = length(array)
Base.lastindex(array::SymbolicArray, axis) = size(array, axis)
Base.firstindex(::SymbolicArray) = 1
Base.axes(array::SymbolicArray) = map(up_to, size(array))
Base.axes(array::SymbolicArray, axis) = up_to(size(array, axis))
Base.eachindex(array::SymbolicArray) = up_to(length(array))
Base.eachindex(::IndexLinear, array::SymbolicArray) = eachindex(array)
Base.IndexStyle(::Type{<:SymbolicArray}) = IndexLinear()
Base.iterate(array::SymbolicArray, index = 1) = Prelude.next_element(array, index)
Base.dataids(array::SymbolicArray) = (UInt(array.place.id.id),)
Base.unaliascopy(array::SymbolicArray) = staged_copy(array)
Base.show(io::IO, array::SymbolicArray) = has_plain_size(array) ? show(io, collect(array)) : print(io, array.place.name)

up_to(count::Integer) = Base.OneTo(count)
up_to(count::Symbolic) = instance(UnitRange{typeof(count)}, Any[one(count), count])

function Base.eachindex(array::SymbolicArray, others::SymbolicArray...)
    for other in others
        format = "DimensionMismatch: `$(array.place.name)` has {} elements, and `$(other.place.name)` has {}"
        require(length(array) == length(other), format, length(array), length(other))
    end
    return eachindex(array)
end

function staged_copy(array::SymbolicArray)
    has_plain_size(array) || refuse("parts of `$(array.place.name)` may overlap, and their size is symbolic; write a loop")
    copy = local_array(array.place.layout.type, size(array))
    foreach(index -> copy[index] = array[index], eachindex(array))
    return copy
end

"The elements, as an `Array`."
function elements(@nospecialize(array::SymbolicArray))
    has_plain_size(array) || refuse("a copy of a part of `$(array.place.name)` needs a plain size; take a `view`")
    found = Array{eltype(array)}(undef, size(array))
    for index in eachindex(found)
        found[index] = array[index]
    end
    return found
end

Base.view(array::SymbolicArray, @nospecialize(indices...)) = SymbolicArray(array.place, part_of(array, indices))

function Base.getindex(array::SymbolicArray{E}, @nospecialize(indices...)) where {E}
    part = part_of(array, indices)
    return isempty(part.dims) ? load(array.place, part)::E : elements(SymbolicArray(array.place, part))
end

function Base.setindex!(array::SymbolicArray, @nospecialize(value), @nospecialize(indices...))
    part = part_of(array, indices)
    isempty(part.dims) && return (store(array.place, part, value); array)
    target, values = SymbolicArray(array.place, part), collect(value)
    has_plain_size(target) || refuse("a part of `$(array.place.name)` whose size is symbolic is written in a loop")
    Base.setindex_shape_check(values, size(target)...)
    foreach(index -> target[index] = values[index], eachindex(target))
    return array
end

Base.fill!(array::SymbolicArray, value) = (staged(Prelude.fill_all!, array, value); array)

function Base.reshape(array::SymbolicArray, dims::Dims)
    array.geometry.is_dense || refuse("`$(array.place.name)` has gaps, so it cannot be reshaped")
    require(length(array) == prod(dims), "DimensionMismatch: {} elements do not fill $(join(dims, '×'))", length(array))
    return SymbolicArray(array.place, dense(dims, array.geometry.offset))
end
