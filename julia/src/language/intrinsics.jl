# What a kernel's thread knows and does, and random numbers. Positions count from 1.

function intrinsic(name::String, types::Tuple, @nospecialize(operands::Real...))
    values = Id[symbolic(operand).value for operand in operands]
    results = made_all(length(types)) do out
        @record intrinsic(name::Cstring, values::Ptr{Id}, length(values)::Csize_t, out::Ptr{Id}, length(types)::Csize_t)
    end
    current().operations += 1
    return (Any[Symbolic{T}(result) for (T, result) in zip(types, results)]...,)
end

"One that other threads take part in."
function together(name::String, types::Tuple, @nospecialize(operands::Real...))
    current().effects += 1
    results = intrinsic(name, types, operands...)
    return isempty(results) ? nothing : only(results)
end

function along(name::String, axis::Integer)
    axis in 1:3 || throw(ArgumentError("a launch has the axes 1, 2 and 3, not $axis"))
    return cast(Int, only(intrinsic("$(name)_$("xyz"[axis])", (UInt64,))))
end

"The thread's position in the whole launch, along `axis`."
grid_index(axis::Integer = 1) = along("grid_index", axis) + 1

"The launch's `threads` along `axis`."
grid_size(axis::Integer = 1) = along("grid_size", axis)

"The thread's position in its block."
block_thread(axis::Integer = 1) = along("block_thread", axis) + 1

"The block's position among the blocks."
block_index(axis::Integer = 1) = along("block_index", axis) + 1

"The number of blocks."
block_count(axis::Integer = 1) = along("block_count", axis)

"The threads in a block. It is a plain number if the launch names its `block`."
block_size(axis::Integer = 1) = isnothing(current().block) ? along("block_size", axis) : current().block[axis]

"Waits for the threads of the block. All of them must get to the same call."
barrier() = together("block_barrier", ())

"Makes this thread's writes so far visible to all others before its later ones."
fence() = together("grid_fence", ())

"The thread's position in its warp."
warp_lane() = cast(Int, only(intrinsic("warp_lane", (UInt32,)))) + 1

"The threads in a warp."
warp_size() = cast(Int, only(intrinsic("warp_size", (UInt32,))))

"Whether the condition holds for every thread of the warp."
warp_all(condition::Real) = together("warp_all", (Bool,), condition)

"Whether it holds for some."
warp_any(condition::Real) = together("warp_any", (Bool,), condition)

"A mask of those for which it holds. The first lane has the lowest bit."
warp_ballot(condition::Real) = together("warp_ballot", (UInt64,), condition)

for (name, what) in (:warp_sum => "sum", :warp_min => "least", :warp_max => "greatest")
    text = "The $what of the warp's numbers, which have 32 or 64 bits."
    @eval @doc $text $name(x::Real) = together($(string(name)), (scalar(x),), x)
end

function shuffled(name::String, @nospecialize(x), lane::Real)
    shapes = Any[shape_of(x; all = true)]
    parts = gathered(shapes, Any[x]; freezes = false)
    moved = Id[together(name, (scalar(part),), part, cast(UInt32, lane)).value for part in parts]
    return fresh!(shapes[1], moved)
end

"What that lane has for `x`."
warp_shuffle(x, lane::Real) = shuffled("warp_shuffle", x, lane - 1)

"What the lane `distance` below has."
warp_shuffle_up(x, distance::Real) = shuffled("warp_shuffle_up", x, distance)

"What the lane `distance` above has."
warp_shuffle_down(x, distance::Real) = shuffled("warp_shuffle_down", x, distance)

"What the lane has whose position, counted from 0, differs in the bits of `mask`."
warp_shuffle_xor(x, mask::Real) = shuffled("warp_shuffle_xor", x, mask)

"""
    shared_array(T, dims...)
    shared_array(T)

An array that the threads of a block share, whose contents are unspecified. Without `dims` it is a vector that fills the
launch's `shared_bytes`.
"""
function shared_array(T::Type, dims::Real...)
    all(count -> count isa Integer, dims) ||
        refuse("a shared array has a plain size; name the launch's `block`, or pass a `Val`")
    layout, shape = Layout(plain_type(T)), isempty(dims) ? C_NULL : Csize_t[prod(dims)]
    id = made() do out
        @record shared_array(
            "shared"::Cstring, layout.codes::Ptr{UInt32}, length(layout.codes)::Csize_t, shape::Ptr{Csize_t}, 1::Csize_t,
            out::Ref{Id},
        )
    end
    current().effects += 1
    place = Place(id, "shared", layout)
    return SymbolicArray(place, dense(isempty(dims) ? (place_length(place),) : Int.(dims)))
end

shared_array(T::Type, dims::Tuple) = shared_array(T, dims...)

function atomic(name::String, @nospecialize(array), @nospecialize(index), @nospecialize(operands...))
    array isa SymbolicArray || refuse("an atomic operation changes a kernel's `DeviceArray` or a shared array")
    place, element = array.place, part_of(array, index isa Tuple ? index : (index,))
    isempty(element.dims) || refuse("an atomic operation changes one element")
    T = place.layout.type
    T <: Plain || name == "add" || refuse("only `atomic_add!` changes a $T, one number after another")
    values, position = [values_of(place.layout, operand) for operand in operands], position_of(element)
    will_write(place)
    old = copy(values[1])
    for (field, _) in place.layout.numbers
        given = Id[operand[field] for operand in values]
        old[field] = made() do out
            @record atomic(
                name::Cstring, place.id::Id, position::Ptr{Id}, (field - 1)::Csize_t, given::Ptr{Id},
                length(given)::Csize_t, out::Ref{Id},
            )
        end
    end
    return element_of(place.layout, old)
end

for name in ("add", "min", "max", "and", "or", "xor", "swap")
    f = Symbol(:atomic_, name, :!)
    text = "    $f(array, index, value)\n\nUpdates an element indivisibly, and gives the old one. `index` may be a tuple."
    @eval @doc $text $f(array, index, value) = atomic($name, array, index, value)
end

"Writes `new` if the element has the bits of `expected`, indivisibly, and gives the old one."
atomic_cas!(array, index, expected, new) = atomic("compare_exchange", array, index, expected, new)

"""
    Philox(seed, stream = 0)

Random numbers that depend only on the seed, the stream and their index, and are those of Rust and Python. The index is
any integer, and 0 is the first.
"""
struct Philox{Seed<:Real,Stream<:Real}
    seed::Seed
    stream::Stream
end

Philox(seed::Real) = Philox(seed, 0)

Base.broadcastable(generator::Philox) = Ref(generator)

function draw(name::String, types::Tuple, generator::Philox, index::Real)
    return intrinsic(
        "philox_$name", types, (cast(UInt64, as_index(x)) for x in (generator.seed, generator.stream, index))...,
    )
end

"Four random `UInt32`s."
random_bits(generator::Philox, index::Real) = draw("bits", ntuple(_ -> UInt32, 4), generator, index)

for (f, what) in (:uniform_pair => "uniform between 0 and 1", :normal_pair => "normal, with mean 0 and variance 1")
    text = "    $f([T = Float64], generator, index)\n\nTwo floats that are $what."
    @eval @doc $text function $f(T::Type, generator::Philox, index::Real)
        return draw($(string(f)) * "_f$(8sizeof(T))", (scalar(T), scalar(T)), generator, index)
    end
    @eval $f(generator::Philox, index::Real) = $f(Float64, generator, index)
end
