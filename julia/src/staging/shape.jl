# What the values of a variable have in common, on all the ways into one place. The numbers that differ are *holes*.

"The same value on every way."
struct Fixed
    value::Any
end

struct Hole
    type::DataType
end

"`kind` is `Tuple`, `Complex`, a named tuple's names, an `Array`'s size, a symbolic array's place, or a struct's type."
struct Composite
    kind::Any
    parts::Vector{Any}
end

"A value on some ways, and on the others `absent`: `nothing`, or no assignment. Only a whole variable can be so."
struct Optional
    absent::Union{Nothing,Unassigned}
    payload::Any
end

"What an `Optional` variable holds."
struct Maybe
    is_present::Symbolic{Bool}
    absent::Union{Nothing,Unassigned}
    payload::Any
end

"The shape, and the value, of a variable whose values do not go together. It is an error to use it."
struct Conflict
    message::String
    subject::Union{String,Nothing}
end

Conflict(message::String) = Conflict(message, nothing)

is_absent(@nospecialize(x)) = x === nothing || x === Unassigned()
is_number(@nospecialize(x)) = x isa Union{Scalar,AbstractIrrational}
number_type(@nospecialize(x)) = x isa AbstractIrrational ? Float64 : scalar(x)

"The `kind` of a value that has parts, or else `nothing`."
function kind_of(@nospecialize(x))
    x isa Tuple && return Tuple
    x isa Complex && return Complex
    x isa NamedTuple && return NamedTuple{keys(x)}
    x isa SymbolicArray && return (x.place, ndims(x), x.geometry.is_dense)
    x isa Array && return all(k -> isassigned(x, k), eachindex(x)) ? size(x) : nothing
    return is_struct(x) || is_bits(x) ? plain_type(typeof(x)) : nothing
end

function parts_of(@nospecialize(kind), @nospecialize(x))
    kind === Complex && return Any[reim(x)...]
    x isa SymbolicArray && return Any[x.geometry.dims..., x.geometry.steps..., x.geometry.offset]
    return x isa Array ? Any[element for element in x][:] : fields_of(x)
end

function from_parts(@nospecialize(kind), parts::Vector{Any})
    kind === Tuple && return (parts...,)
    kind === Complex && return complex(parts[1], parts[2])
    kind isa UnionAll && return kind((parts...,))
    kind isa Dims && return array_of(parts, kind)
    kind isa DataType && return rebuilt(kind, parts)
    place, axes, is_dense = kind
    return SymbolicArray(place, Geometry(parts[1:axes], parts[axes+1:2axes], parts[end], is_dense))
end

"An array of the narrowest type for these elements."
function array_of(parts::Vector{Any}, dims::Dims)
    all(part -> part isa Number, parts) && !isempty(parts) || return copyto!(Array{common_type(parts)}(undef, dims), parts)
    return copyto!(Array{mapreduce(typeof, promote_type, parts)}(undef, dims), parts)
end

common_type(parts::Vector{Any}) = isempty(parts) ? Any : mapreduce(typeof, typejoin, parts)

"""
The shape of one value, with a hole for each symbolic number; for each plain one too, if `all`. The arrays that `region`
knows stay what they are.
"""
function shape_of(@nospecialize(x); all::Bool = false, region::Union{Region,Nothing} = nothing)
    x isa Conflict && return x
    x isa Maybe && return Optional(x.absent, shape_of(x.payload; all, region))
    (x isa Symbolic || all && is_number(x)) && return Hole(number_type(x))
    if !isnothing(region) && ismutable(x)
        x in region.known && return Fixed(x)
        is_new = !(x isa Array) && birth_time(current(), x) > region.opened
        is_new && return Conflict("holds a mutable $(typeof(x)) that was made under a symbolic condition")
    end
    kind = holds_symbolic(x) || all && !is_bits(x) ? kind_of(x) : nothing
    isnothing(kind) && return Fixed(x)
    return composite(kind, Any[shape_of(part; all = all && !(x isa SymbolicArray), region) for part in parts_of(kind, x)])
end

function composite(@nospecialize(kind), parts::Vector{Any})
    found = findfirst(part -> part isa Conflict, parts)
    return isnothing(found) ? Composite(kind, parts) : parts[found]
end

"The shape that also fits `x`, a whole variable's value. It is the same object if that does."
function widen_variable(@nospecialize(shape), @nospecialize(x))
    shape isa Conflict && return shape
    x isa Conflict && return x
    shape isa Fixed && shape.value === x && return shape
    own = shape isa Fixed ? shape.value : nothing
    own isa Conflict && return own
    own isa Maybe && (shape = Optional(own.absent, Fixed(own.payload)))
    absent, payload = x isa Maybe ? (x.absent, x.payload) : (x, x)
    if shape isa Fixed && is_absent(own)
        is_absent(absent) && absent !== own && return mismatch(shape, x)
        inner = shape_of(payload)
        return inner isa Conflict ? inner : Optional(own, inner)
    elseif shape isa Optional
        is_absent(absent) && absent !== shape.absent && return mismatch(shape, x)
        inner = is_absent(x) ? shape.payload : widen_shape(shape.payload, payload)
        return inner isa Conflict ? inner : Optional(shape.absent, inner)
    end
    return is_absent(absent) ? widen_variable(Optional(absent, shape), x) : widen_shape(shape, x)
end

function widen_shape(@nospecialize(shape), @nospecialize(x))
    if shape isa Fixed
        own = shape.value
        own === x && return shape
        is_number(own) && return widen_shape(Hole(number_type(own)), x)
        kind = kind_of(own)
        isnothing(kind) && return mismatch(shape, x)
        return widen_shape(Composite(kind, Any[Fixed(part) for part in parts_of(kind, own)]), x)
    elseif shape isa Hole
        x isa Complex && return widen_shape(Composite(Complex, Any[shape, Fixed(false)]), x)
        return is_number(x) ? Hole(promote_type(shape.type, number_type(x))) : mismatch(shape, x)
    end
    shape.kind === kind_of(x) || shape.kind === Complex && is_number(x) || return mismatch(shape, x)
    given = parts_of(shape.kind, x)
    length(given) == length(shape.parts) || return mismatch(shape, x)
    parts = Any[widen_shape(part, value) for (part, value) in zip(shape.parts, given)]
    return all(splat(===), zip(parts, shape.parts)) ? shape : composite(shape.kind, parts)
end

function mismatch(@nospecialize(shape), @nospecialize(x))
    return Conflict(
        "is $(described(shape)) on one way through a symbolic branch or loop, and $(described(Fixed(x))) on another",
    )
end

function described(@nospecialize(shape))
    shape isa Hole && return "a $(shape.type)"
    shape isa Optional && return described(shape.payload)
    if shape isa Composite
        shape.kind isa Type || return shape.kind isa Dims ? "an array of size $(shape.kind)" : "`$(shape.kind[1].name)`"
        return shape.kind === Tuple ? "a tuple of $(length(shape.parts))" : "a $(shape.kind)"
    end
    x = shape.value
    x isa Union{Symbol,String,Nothing} && return "`$(repr(x))`"
    x isa Union{Tuple,Array,SymbolicArray} && return described(Composite(kind_of(x), x isa Tuple ? Any[x...] : Any[]))
    return x isa Maybe ? described(Fixed(x.payload)) : "a $(plain_type(typeof(x)))"
end

function hole_types!(types::Vector{DataType}, @nospecialize(shape))
    shape isa Hole && push!(types, shape.type)
    shape isa Optional && hole_types!(push!(types, Bool), shape.payload)
    shape isa Composite && foreach(part -> hole_types!(types, part), shape.parts)
    return types
end

hole_types(shapes::Vector{Any}) = foldl(hole_types!, shapes; init = DataType[])

"Adds what `x` has for each hole. An array that is taken apart must not be changed later, if `freezes`."
function gather!(numbers::Vector{Any}, @nospecialize(shape), @nospecialize(x), freezes::Bool)
    if shape isa Hole
        if x isa Symbolic && shape.type <: Unsigned && scalar(x) <: Signed
            refuse("a variable is a $(scalar(x)) on one way through a symbolic branch or loop, and unsigned on another")
        end
        push!(numbers, x isa Symbolic ? x : Symbolic{shape.type}(x))
    elseif shape isa Optional
        push!(numbers, x isa Maybe ? x.is_present : symbolic(!is_absent(x)))
        is_absent(x) && return append!(numbers, Any[Symbolic{T}(0) for T in hole_types!(DataType[], shape.payload)])
        gather!(numbers, shape.payload, x isa Maybe ? x.payload : x, freezes)
    elseif shape isa Composite
        freezes && x isa Array && push!(current().frozen, x)
        for (part, value) in zip(shape.parts, parts_of(shape.kind, x))
            gather!(numbers, part, value, freezes)
        end
    end
    return numbers
end

function gathered(shapes::Vector{Any}, values::Vector{Any}; freezes::Bool = true)
    numbers = Any[]
    foreach(k -> gather!(numbers, shapes[k], values[k], freezes), eachindex(shapes))
    return numbers
end

"The builder's values for the holes, each in its hole's type."
function hole_values(shapes::Vector{Any}, values::Vector{Any}; freezes::Bool = true)
    return Id[cast(T, number).value for (T, number) in zip(hole_types(shapes), gathered(shapes, values; freezes))]
end

"A value of this shape, made of the first of `values`, which it takes."
function filled!(@nospecialize(shape), values::Vector{Id}; freezes::Bool = true)
    shape isa Fixed && return shape.value
    shape isa Conflict && return shape
    shape isa Hole && return Symbolic{shape.type}(popfirst!(values))
    shape isa Optional &&
        return Maybe(Symbolic{Bool}(popfirst!(values)), shape.absent, filled!(shape.payload, values; freezes))
    whole = from_parts(shape.kind, Any[filled!(part, values; freezes) for part in shape.parts])
    freezes && whole isa Array && push!(current().frozen, whole)
    return whole
end

"`ifelse` for any two values that go together."
function chosen(condition::Symbolic{Bool}, @nospecialize(x), @nospecialize(y))
    x isa Scalar && y isa Scalar && return ifelse(condition, x, y)
    shapes = Any[widen_shape(Fixed(x), y)]
    shapes[1] isa Conflict && refuse("what is chosen $(shapes[1].message)")
    pairs = zip(hole_types(shapes), hole_values(shapes, Any[x]), hole_values(shapes, Any[y]))
    return filled!(shapes[1], Id[ifelse(condition, Symbolic{T}(a), Symbolic{T}(b)).value for (T, a, b) in pairs])
end

Base.ifelse(condition::Symbolic{Bool}, @nospecialize(x), @nospecialize(y)) = chosen(condition, x, y)

"The value itself. It is a fault if there is none."
function present(maybe::Maybe)
    require(
        maybe.is_present,
        isnothing(maybe.absent) ? "a value that is used is `nothing`" : "a variable that is used was not assigned",
    )
    return maybe.payload
end

"A value that code other than the interpreter can take."
function settled(@nospecialize(x))
    x isa Conflict && refuse("$(something(x.subject, "a value")) $(x.message)")
    return x isa Maybe ? present(x) : x
end
