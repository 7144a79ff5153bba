# Where the elements of an array lie in its memory. The same code serves plain numbers and symbolic ones.

"Lengths, steps and the first element's offset, which count elements. A dense array has no gaps, in Julia's order."
struct Geometry
    dims::Vector{Any}
    steps::Vector{Any}
    offset::Any
    is_dense::Bool
end

times(@nospecialize(a), @nospecialize(b)) = a === 1 ? b : b === 1 ? a : a * b
plus(@nospecialize(a), @nospecialize(b)) = a === 0 ? b : b === 0 ? a : a + b

function dense(dims, offset = 0)
    steps, step = Any[], 1
    for (axis, count) in enumerate(dims)
        push!(steps, step)
        axis < length(dims) && (step = times(step, count))
    end
    return Geometry(Any[dims...], steps, offset, true)
end

element_count(geometry::Geometry) = foldl(times, geometry.dims; init = 1)

function as_index(@nospecialize(index))
    index isa Whole && scalar(index) !== Bool && return index % Int
    throw(ArgumentError("invalid index of type $(plain_type(typeof(index)))"))
end

"Fails unless the index is from 1 to `count`, or `is_unused` holds. `what` names the array, or its axis."
function check_index(@nospecialize(index), @nospecialize(count), what::String, is_unused = false)
    ok = (index - 1) % UInt < count % UInt
    is_unused === false || (ok |= is_unused)
    if ok isa Symbolic
        require(ok, "index {} is out of bounds for $(escape_braces(what)), whose length is {}", index, count)
    elseif !ok
        throw(BoundsError(Text("$what, whose length is $count,"), index))
    end
end

"""
The part of an array at these indices: integers, ranges and colons. One index counts all elements; indices past the last
axis are 1.
"""
function part_of(geometry::Geometry, indices::Vector{Any}, name::String)
    axes = length(geometry.dims)
    if length(indices) == 1 && axes > 1
        geometry.is_dense || return part_of(geometry, cartesian(geometry, indices[1], name), name)
        return part_of(dense((element_count(geometry),), geometry.offset), indices, name)
    end
    dims, steps, offset, is_dense, may_follow = Any[], Any[], geometry.offset, geometry.is_dense, true
    for axis in 1:max(axes, length(indices))
        count, stride = axis <= axes ? (geometry.dims[axis], geometry.steps[axis]) : (1, 0)
        what = axes == 1 == axis ? name : "axis $axis of $name"
        if axis > length(indices)
            count === 1 || throw(ArgumentError("$name has $axes axes, and was given $(length(indices)) indices"))
            continue
        end
        index = indices[axis]
        if index isa Colon
            push!(dims, count), push!(steps, stride)
            is_dense &= may_follow
            continue
        elseif index isa OrdinalRange
            foreach(at -> check_index(as_index(at), count, what, isempty(index)), (first(index), last(index)))
            is_unit = index isa AbstractUnitRange
            push!(dims, length(index) % Int), push!(steps, is_unit ? stride : stride * step(index))
            is_dense &= may_follow && is_unit
            index = as_index(first(index))
        else
            index = as_index(index)
            check_index(index, count, what)
        end
        offset, may_follow = plus(offset, times(index - 1, stride)), false
    end
    return Geometry(dims, steps, offset, is_dense || isempty(dims))
end

"An index for each axis, from one that counts all elements."
function cartesian(geometry::Geometry, @nospecialize(index), name::String)
    index isa Real || throw(ArgumentError("$name has gaps, so a range or a colon is needed for each axis"))
    check_index(as_index(index), element_count(geometry), name)
    indices, rest = Any[], (as_index(index) - 1) % UInt
    for count in geometry.dims[1:end-1]
        above = rest ÷ (count % UInt)
        push!(indices, (rest - above * (count % UInt)) % Int + 1)
        rest = above
    end
    return push!(indices, rest % Int + 1)
end

"With each `CartesianIndex` spread out."
function flat_indices(@nospecialize(indices::Tuple))
    flat = Any[]
    for index in indices
        is_cartesian = plain_type(typeof(index)) <: CartesianIndex
        is_cartesian ? append!(flat, fields_of(index)[1]) : push!(flat, index isa Base.Slice ? Colon() : index)
    end
    return flat
end
