# Sorting within a point, and searching and interpolating in tables, by the library's routines.

is_symbolic_list(@nospecialize(x)) = x isa Union{AbstractVector,Tuple} && holds_symbolic(x)

function list_routine(name::String, @nospecialize(list), Result = nothing, dims = (length(list),))
    entries = Any[entry for entry in sized(list)]
    T = entry_type(entries)
    T <: Plain || refuse("`$name` on a device takes real numbers, not $T")
    return only(routine(name, T, entries, [something(Result, T) => dims]))
end

function check_sort_options(options)
    isempty(options) || refuse("a sort on a device takes `rev`, and not `$(first(keys(options)))`")
end

function sorted(@nospecialize(list); rev::Bool = false, options...)
    check_sort_options(options)
    entries = list_routine("sort", list)
    rev && reverse!(entries)
    return list isa Tuple ? (entries...,) : entries
end

RULES[sort] = (trace, (list,); options...) -> is_symbolic_list(list) ? sorted(list; options...) : Pass()
RULES[sort!] = (trace, (list,); options...) -> is_symbolic_list(list) ? copyto!(list, sorted(list; options...)) : Pass()

RULES[sortperm] = function (trace, (list,); rev::Bool = false, options...)
    is_symbolic_list(list) || return Pass()
    check_sort_options(options)
    # Equal entries keep their order either way.
    positions = list_routine("argsort", rev ? reverse(sized(list)) : list, UInt32)
    return rev ? [length(list) - Int(position) for position in reverse(positions)] :
        [Int(position) + 1 for position in positions]
end

for (f, with_value) in (argmin => findmin, argmax => findmax)
    applies(arguments) = length(arguments) == 1 && is_symbolic_list(arguments[1]) && length(arguments[1]) isa Int
    position(list) = Int(list_routine(string(f), list, UInt32, ())) + 1
    rule!((_, arguments) -> applies(arguments) ? position(arguments[1]) : Pass(), f)
    rule!(with_value) do _, arguments
        applies(arguments) || return Pass()
        found = position(arguments[1])
        (staged(getindex, arguments[1], found), found)
    end
end

"The builder's array for a table, with Julia's axes."
function table_of(@nospecialize(table::AbstractArray))
    table isa DeviceArray && refuse_device_array()
    if !(table isa SymbolicArray) && holds_symbolic(table)
        stored = local_array(entry_type(table), size(table))
        foreach(((index, entry),) -> stored[index] = entry, enumerate(table))
        table = stored
    end
    (; place, geometry) = table isa SymbolicArray ? table : constant_array(table)
    words = Id[cast(UInt, word).value for word in Any[geometry.dims..., geometry.steps..., geometry.offset]]
    return made(out -> @record view(place.id::Id, words::Ptr{Id}, ndims(table)::Csize_t, out::Ref{Id}))
end

"How many entries are below `x`, or not above it."
function count_below(@nospecialize(table), x::Real, or_equal::Bool)
    id, key = table_of(table), cast(promote_type(plain_type(eltype(table)), scalar(x)), x).value
    return cast(Int, Symbolic{UInt}(made(out -> @record search_sorted(id::Id, key::Id, or_equal::UInt32, out::Ref{Id}))))
end

for (f, search) in (
    searchsortedfirst => (table, x) -> count_below(table, x, false) + 1,
    searchsortedlast => (table, x) -> count_below(table, x, true),
    searchsorted => (table, x) -> symbolic_range(count_below(table, x, false) + 1, count_below(table, x, true)),
)
    rule!((_, arguments) -> length(arguments) == 2 && any(holds_symbolic, arguments) ? search(arguments...) : Pass(), f)
end

"""
    interpolate(x, nodes, values; method = :linear)
    interpolate((x, y), (x_nodes, y_nodes), values; method = :linear)

In traced code, the value at a point of a grid with one to four axes. The nodes of each rise. `method` is `:linear` or
`:cubic`. Outside the grid it is the value at the nearest edge.
"""
function interpolate(point::Tuple, nodes::Tuple, values::AbstractArray; method::Symbol = :linear)
    length(point) == length(nodes) ||
        throw(DimensionMismatch("the point has $(length(point)) axes, and the grid $(length(nodes))"))
    T = float(promote_type(map(scalar, point)..., plain_type(eltype(values))))
    tables, grid, at = Id[table_of(axis) for axis in nodes], table_of(values), Id[cast(T, x).value for x in point]
    return Symbolic{T}(at_users_line() do
        made() do out
            @record interpolate(
                string(method)::Cstring, tables::Ptr{Id}, grid::Id, at::Ptr{Id}, length(at)::Csize_t, out::Ref{Id},
            )
        end
    end)
end

interpolate(x::Real, nodes::AbstractVector, values::AbstractVector; options...) =
    interpolate((x,), (nodes,), values; options...)
