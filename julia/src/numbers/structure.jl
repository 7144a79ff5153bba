# Tuples, structs and arrays that have symbolic numbers in them.

"""
A `T` whose fields are symbolic, though its type has no parameter that lets them be. The interpreter takes it for a `T`.
An enum or a character has one field, with its bits.
"""
struct Proxy{T,Fields<:Tuple}
    fields::Fields
end

Proxy{T}(fields::Tuple) where {T} = Proxy{T,typeof(fields)}(fields)

function field_of(proxy::Proxy{T}, name) where {T}
    return getfield(proxy, :fields)[name isa Symbol ? Base.fieldindex(T, name) : name]
end

Base.getproperty(proxy::Proxy, name::Symbol) = staged(getproperty, proxy, name)
Base.show(io::IO, proxy::Proxy{T}) where {T} = print(io, T, getfield(proxy, :fields))
Base.broadcastable(proxy::Proxy) = staged(Base.broadcastable, proxy)

# Compiled code would compare the handles.
for f in (:(==), :isequal)
    @eval Base.$f(a::Proxy, b::Proxy) = staged($f, a, b)
end

"The type that a value of type `T` stands for."
function plain_type(@nospecialize(T))
    T isa DataType || return T
    T <: Symbolic && return T.parameters[1]
    T <: Proxy && return T.parameters[1]
    T <: SymbolicArray && return T.parameters[3]
    return with_parameters(T, Any[plain_type(parameter) for parameter in T.parameters])
end

"The type of a `T` whose numbers are symbolic, as far as its parameters allow."
function lifted_type(@nospecialize(T))
    T isa DataType && T !== Union{} || return T
    T <: Plain && return Symbolic{T}
    (T <: Union{Symbolic,Type} || Base.issingletontype(T)) && return T
    return with_parameters(T, Any[lifted_type(parameter) for parameter in T.parameters])
end

"`T` with these parameters, or `T` itself if their bounds forbid them."
function with_parameters(T::DataType, parameters::Vector{Any})
    all(k -> parameters[k] === T.parameters[k], eachindex(parameters)) && return T
    wrapper = T <: Tuple ? Any : T.name.wrapper
    for parameter in parameters
        wrapper isa UnionAll || break
        bound = wrapper.var.ub
        parameter isa Type && !Base.has_free_typevars(bound) && !(parameter <: bound) && return T
        wrapper = wrapper.body
    end
    try
        return Core.apply_type(T.name.wrapper, parameters...)
    catch error
        error isa TypeError ? T : rethrow()
    end
end

"A `T` with these fields. No constructor runs, since the one of the plain value has."
instance(T::DataType, fields::Vector{Any}) = @ccall jl_new_structv(T::Any, fields::Ptr{Any}, length(fields)::UInt32)::Any

fits(T::DataType, fields::Vector{Any}) = all(k -> fields[k] isa fieldtype(T, k), eachindex(fields))

"What stands for a `T` with these fields, of which some may be symbolic."
function rebuilt(T::DataType, fields::Vector{Any})
    if isprimitivetype(T)
        return fields[1] isa Symbolic ? Proxy{T}((fields[1],)) : reinterpret(T, fields[1])
    end
    T <: Tuple && return (fields...,)
    T <: NamedTuple && return NamedTuple{fieldnames(T)}((fields...,))
    fits(T, fields) && return instance(T, fields)
    Lifted = with_parameters(T, parameters_for(T, fields))
    lifted = Any[fields[k] isa fieldtype(Lifted, k) ? fields[k] : lift(fields[k]) for k in eachindex(fields)]
    fits(Lifted, lifted) && return instance(Lifted, lifted)
    ismutabletype(T) && refuse("the fields of a mutable $T cannot hold symbolic numbers; make it immutable or parametric")
    return Proxy{T}((fields...,))
end

"A parameter that is the type of some fields follows them, if they agree."
function parameters_for(T::DataType, fields::Vector{Any})
    declared = Base.unwrap_unionall(T.name.wrapper)::DataType
    parameters = Any[]
    for (variable, parameter) in zip(declared.parameters, T.parameters)
        found = unique!(Any[typeof(fields[k]) for k in eachindex(fields) if fieldtype(declared, k) === variable])
        push!(parameters, length(found) == 1 ? found[1] : lifted_type(parameter))
    end
    return parameters
end

"The same value, with constants for its plain numbers."
function lift(@nospecialize(x))
    x isa Plain && return symbolic(x)
    return is_struct(x) ? rebuilt(plain_type(typeof(x)), map!(lift, fields_of(x), fields_of(x))) : x
end

"Whether `x` is nothing but its fields."
function is_struct(@nospecialize(x))
    x isa Proxy && return true
    (ismutable(x) || x isa Union{Symbolic,SymbolicArray,Type,GenericMemoryRef}) && return false
    return nfields(x) > 0 && all(k -> isdefined(x, k), 1:nfields(x))
end

"Whether `x` is an enum, a character or the like."
is_bits(@nospecialize(x)) = isprimitivetype(typeof(x)) && !(x isa Union{Number,Ptr,Function}) && sizeof(x) in (1, 2, 4, 8)

bits_type(T::Type) = (UInt8, UInt16, UInt32, UInt64)[trailing_zeros(sizeof(T))+1]

function fields_of(@nospecialize(x))
    x isa Proxy && return Any[getfield(x, :fields)...]
    isprimitivetype(typeof(x)) && return Any[reinterpret(bits_type(typeof(x)), x)]
    return Any[getfield(x, k) for k in 1:nfields(x)]
end

"Whether there is a symbolic number or array in `x`, or may be. `depth` ends the search in what contains itself."
function holds_symbolic(@nospecialize(x), depth::Int = 0)::Bool
    x isa Union{Symbolic,Proxy,SymbolicArray,Core.Box} && return true
    (x isa Union{Plain,Type,Module,String,Symbol} || depth > 32) && return false
    if x isa Array
        isbitstype(eltype(x)) && return !isempty(x) && holds_symbolic(x[1], depth + 1)
        return any(k -> isassigned(x, k) && holds_symbolic(x[k], depth + 8), eachindex(x))
    end
    ismutable(x) && return plain_type(typeof(x)) !== typeof(x)
    return any(k -> isdefined(x, k) && holds_symbolic(getfield(x, k), depth + 1), 1:nfields(x))
end
