# How a Julia type lies in a device's memory.

"""
A type as the library takes it: a flat C struct. Where Julia pads a nested struct otherwise, there are bytes that mean
nothing.
"""
struct Layout
    type::DataType
    codes::Vector{UInt32}
    "The position among `codes` of each of the type's numbers, and its type."
    numbers::Vector{Pair{Int,DataType}}
end

function Layout(@nospecialize(T::Type))
    T isa DataType && isbitstype(T) || throw(ArgumentError("$T is not a number, or a tuple or struct of numbers"))
    codes, numbers, size, alignment = UInt32[], Pair{Int,DataType}[], 0, 1
    for (offset, S) in offsets!(Pair{Int,DataType}[], T, 0)
        offset > cld(size, sizeof(S)) * sizeof(S) && append!(codes, fill(type_code(UInt8), offset - size))
        push!(codes, type_code(S))
        push!(numbers, length(codes) => S)
        size, alignment = offset + sizeof(S), max(alignment, sizeof(S))
    end
    isempty(codes) && throw(ArgumentError("$T has no numbers in it"))
    sizeof(T) > cld(size, alignment) * alignment && append!(codes, fill(type_code(UInt8), sizeof(T) - size))
    return Layout(T, codes, numbers)
end

function offsets!(found::Vector{Pair{Int,DataType}}, T::DataType, start::Int)
    isprimitivetype(T) && return push!(found, start => T <: Number || sizeof(T) > 8 ? T : bits_type(T))
    for k in 1:fieldcount(T)
        offsets!(found, fieldtype(T, k), start + Int(fieldoffset(T, k)))
    end
    return found
end

"The symbolic element that has a value for each of the layout's codes."
function element_of(layout::Layout, values::Vector{Id})
    return assemble(layout.type, Any[Symbolic{S}(values[position]) for (position, S) in layout.numbers])
end

function assemble(T::DataType, numbers::Vector{Any})
    T <: Plain && return popfirst!(numbers)
    isprimitivetype(T) && return rebuilt(T, Any[popfirst!(numbers)])
    return rebuilt(T, Any[assemble(fieldtype(T, k), numbers) for k in 1:fieldcount(T)])
end

"A value for each of the layout's codes, from what `convert` makes of `x`."
function values_of(layout::Layout, @nospecialize(x))
    converted = plain_type(typeof(x)) === layout.type ? x : staged(convert, layout.type, x)
    values = fill(length(layout.codes) == length(layout.numbers) ? NULL : symbolic(0x00).value, length(layout.codes))
    for ((position, _), number) in zip(layout.numbers, numbers_of(converted))
        values[position] = symbolic(number).value
    end
    return values
end

"The numbers in `x`, plain and symbolic, in the order of its fields or elements."
numbers_of(@nospecialize(x)) = numbers!(Any[], x)

function numbers!(found::Vector{Any}, @nospecialize(x))
    x isa Scalar && return push!(found, x)
    for part in (x isa Union{Array,SymbolicArray} ? x : fields_of(x))
        numbers!(found, part)
    end
    return found
end

"A result as it is stored: an array becomes a tuple, column by column."
function storable(@nospecialize(x))
    x isa AbstractIrrational && return float(x)
    x isa AbstractArray && !isbits(x) && return (Any[storable(element) for element in x]...,)
    x isa Tuple && return map(storable, x)
    x isa NamedTuple && return map(storable, x)
    return x
end
