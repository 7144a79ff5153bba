# Reductions of device arrays, and of functions over them.

"The library's name for each operator that it reduces by itself. Julia's integer sums wrap."
const REDUCTIONS = IdDict{Any,String}(
    Base.add_sum => "wrapping_sum", (+) => "wrapping_sum", min => "min", max => "max", (&) => "min", (|) => "max",
)

"The library's reduction of a function whose results are `T`s, as Julia's `op` would give it."
function reduced(f::Owner, stream::Stream, points::Int, arguments::Vector{Argument}, op, T::Type)
    types = last.(Layout(T).numbers)
    words = Vector{UInt64}(undef, length(types))
    @call function_reduce(
        f::Id, stream::Id, points::Csize_t, arguments::Ptr{Argument}, length(arguments)::Csize_t, REDUCTIONS[op]::Cstring,
        C_NULL::Ptr{Float64}, 0::Csize_t, words::Ptr{UInt64}, length(words)::Csize_t,
    )
    number(S, word) = S <: AbstractFloat ? S(reinterpret(Float64, word)) : word % typeof(Base.reduce_first(op, zero(S)))
    numbers = Any[number(S, word) for (S, word) in zip(types, words)]
    return T <: Plain ? only(numbers) : T <: Complex ? complex(numbers...) : assemble(T, numbers)
end

"The library's `min` and `max` give either of two zeros, so the other may be there too."
is_doubtful_zero(op, x) = x isa AbstractFloat && iszero(x) && op === (signbit(x) ? max : min)

function is_reduced_by_library(op, T::Type)
    op in (&, |) && return T === Bool
    return haskey(REDUCTIONS, op) && (T <: Plain || T <: Complex{<:AbstractFloat} && REDUCTIONS[op] == "wrapping_sum")
end

"Adds an input for each of the layout's fields, and gives the element."
function add_input(layout::Layout)
    count = length(layout.codes)
    values = made_all(out -> @record(add_input(layout.codes::Ptr{UInt32}, count::Csize_t, out::Ptr{Id})), count)
    return element_of(layout, values)
end

"Gives the type of an element of the output."
function add_output(@nospecialize(result))
    stored = storable(result)
    layout = Layout(plain_type(typeof(stored)))
    values = values_of(layout, stored)
    @record add_output(values::Ptr{Id}, length(values)::Csize_t)
    return layout.type
end

"`f` as a function of one point of the arrays."
function point_program(@nospecialize(f), arrays::Vector{Any})
    operands = Operands((:reduce, eltype.(arrays)...), Any[f])
    program = program_for(device_of(arrays[1]), operands, Any[f], ("f",)) do f
        add_output(staged(f, Any[add_input(Layout(eltype(array))) for array in arrays]...))
    end
    return program, operands
end

"Julia folds from `init`, so a sum or a product is taken in its type, if that is wider."
function in_type_of(@nospecialize(init), @nospecialize(op), @nospecialize(f))
    init isa Union{Plain,Complex} || return f
    op in (+, Base.add_sum) && return Base.Fix1(op, -zero(real(init))) ∘ f
    return op in (*, Base.mul_prod) ? Base.Fix1(op, one(real(init))) ∘ f : f
end

function Base.mapreduce(f, op, array::DeviceArray, others::DeviceArray...; dims = :, init = nothing)
    check_sizes((array, others...))
    f = in_type_of(init, op, f)
    dims === (:) || return reduce_along(f, op, Any[array, others...], dims, init)
    return reduce_all(f, op, Any[array, others...], init)
end

function reduce_all(@nospecialize(f), @nospecialize(op), arrays::Vector{Any}, @nospecialize(init))
    isempty(arrays[1]) && !isnothing(init) && return init
    program, operands = point_program(f, arrays)
    isempty(arrays[1]) && return Base.reduce_empty(op, program.result)
    wholes = Any[is_whole(array) ? array : copy(array) for array in arrays]
    try
        total = if is_reduced_by_library(op, program.result)
            GC.@preserve wholes with_arguments(program, operands, (input(array.buffer) for array in wholes)...) do arguments
                reduced(program, device_of(wholes[1]).stream, length(wholes[1]), arguments, op, program.result)
            end
        else
            folded = reduce_along(f, op, Any[vec(array) for array in wholes], 1, nothing)
            try folded[1] finally free!(folded) end
        end
        if is_doubtful_zero(op, total)
            is_negative = reduce_all(signbit ∘ f, op === min ? (|) : (&), wholes, nothing)
            total = is_negative ? -abs(total) : abs(total)
        end
        return isnothing(init) ? total : op(init, total)
    finally
        foreach((whole, array) -> whole === array || free!(whole), wholes, arrays)
    end
end

"The elements that one thread folds."
const STRETCH = 64

"`op` must be associative. The elements keep their order, so it need not be commutative."
function reduce_along(@nospecialize(f), @nospecialize(op), arrays::Vector{Any}, dims, @nospecialize(init))
    all(axis -> axis isa Integer && axis >= 1, dims) || throw(ArgumentError("`dims` are axes from 1, not $(repr(dims))"))
    source, wanted = arrays[1], ntuple(axis -> axis in dims ? 1 : size(arrays[1], axis), ndims(arrays[1]))
    if isempty(source)
        T = first(point_program(f, arrays)).result
        start = @something init prod(wanted) == 0 ? zero(T) : Base.reduce_empty(op, T)
        return fill!(similar(source, typeof(start), wanted), start)
    end
    # A step frees the array that the step before has made.
    advance(next) = (source === arrays[1] || free!(source); source = next; f = identity)
    length(arrays) == 1 && is_dense(source) || advance(broadcast(f, arrays...))
    for axis in (isempty(dims) ? [ndims(source) + 1] : unique(dims))
        while true
            before, along = prod(size(source)[1:min(axis - 1, end)]; init = 1), size(source, axis)
            slab = reshape(source, before, along, length(source) ÷ (before * along))
            left = ntuple(own -> own == axis ? cld(along, STRETCH) : size(source, own), ndims(source))
            fold(arguments...) = staged(Prelude.fold_stretch, arguments..., STRETCH)
            advance(generate(fold, "reduce", device_of(source), left, Any[f, op, slab]))
            along <= STRETCH && break
        end
    end
    isnothing(init) || advance(op.(Ref(init), source))
    return source
end

for (f, op, empty) in ((:any, |, false), (:all, &, true))
    @eval Base.$f(f::Function, array::DeviceArray; dims = :) = mapreduce(f, $op, array; dims, init = $empty)
    @eval Base.$f(array::DeviceArray; dims = :) = $f(identity, array; dims)
end

Base.count(f, array::DeviceArray; dims = :, init = 0) = mapreduce(f, Base.add_sum, array; dims, init)

for (f, order) in ((:findmin, :is_less), (:findmax, :is_greater))
    @eval function Base.$f(array::DeviceArray)
        value, index = with_upload(reshape(1:length(array), size(array)), device_of(array)) do indices
            mapreduce(tuple, (a, b) -> ifelse($order(b[1], a[1]), b, a), array, indices)
        end
        return value, keys(array)[index]
    end
end

# NaN wins both ways.
is_less(a, b) = !isnan(b) & (isnan(a) | isless(a, b))
is_greater(a, b) = isless(b, a)

Base.argmin(array::DeviceArray) = last(findmin(array))
Base.argmax(array::DeviceArray) = last(findmax(array))
Base.extrema(array::DeviceArray; options...) = broadcast(tuple, minimum(array; options...), maximum(array; options...))

function LinearAlgebra.dot(a::DeviceArray, b::DeviceArray)
    length(a) == length(b) || throw(DimensionMismatch("the lengths are $(length(a)) and $(length(b))"))
    return size(a) == size(b) ? mapreduce(dot, +, a, b) : with_fit(b -> dot(a, reshape(b, size(a))), is_dense, b)
end

function LinearAlgebra.norm(array::DeviceArray{<:Number}, p::Real = 2)
    isempty(array) && return norm(zero(eltype(array)))
    p == 0 && return float(real(eltype(array)))(count(!iszero, array))
    p == 1 && return sum(norm, array)
    scale = p > 0 ? maximum(norm, array) : minimum(norm, array)
    (isinf(p) || iszero(scale) || !isfinite(scale)) && return scale
    p == 2 && return scale * sqrt(sum(x -> abs2(x / scale), array))
    return oftype(scale, scale * sum(x -> (norm(x) / scale)^float(p), array)^inv(p))
end
