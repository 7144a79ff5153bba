# Tuples, complex numbers and structs dissolve into their numbers, in the order of their fields.

scalar(::Type{Symbolic{T}}) where {T} = T
scalar(T::Type{<:Real}) = T

"The plain type of each number in a `T`."
scalars(T::Type{<:Real}) = Type[scalar(T)]

function scalars(T::Type)
    isbitstype(T) && isstructtype(T) || throw(ArgumentError("$T is not a number, or a tuple or struct of numbers"))
    return mapreduce(scalars, vcat, fieldtypes(T); init = Type[])
end

"The builder's value for each number in `x`."
values_of(x::Real) = [symbolic(x).value]
values_of(x) = mapreduce(field -> values_of(getfield(x, field)), vcat, 1:nfields(x); init = Id[])

"Something of the shape of a `T`, with `number(S)` for each number of plain type `S`."
assemble(number, T::Type{<:Real}) = number(scalar(T))

function assemble(number, T::Type)
    fields = map(field -> assemble(number, field), fieldtypes(T))
    T <: Tuple && return fields
    T <: NamedTuple && return NamedTuple{fieldnames(T)}(fields)
    return Base.typename(T).wrapper(fields...)
end

"A symbolic `T`, whose numbers `declare(codes, count, values)` makes in the builder."
function declared(declare, T::Type)
    codes = UInt32[type_code(S) for S in scalars(T)]
    values = Vector{Id}(undef, length(codes))
    declare(codes, length(codes), values)
    return assemble(S -> Symbolic{S}(popfirst!(values)), T)
end

# The library lays an element out as a flat C struct, and nested structs of mixed sizes may be padded otherwise.
function check_layout(T::Type)
    allequal(sizeof, scalars(T)) || throw(ArgumentError("the numbers in $T must all have one size"))
    return T
end
