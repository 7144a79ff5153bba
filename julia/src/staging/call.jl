# Calls in traced code. A call goes to the method that plain values would get.
#
# A user's method is interpreted. A library's runs compiled, on the symbolic values; where that fails, as it does at a
# symbolic condition, it is interpreted too. For real numbers alone the order is the other way round, since Base's method for
# any `Real` may mean something else than the one for an `Int`.

"What a rule gives for a call that it has nothing to say about."
struct Pass end

"What a call with some types of arguments does."
mutable struct Target
    "The method for plain values, where that is the one to interpret."
    const method::Union{Method,Nothing}
    const static_parameters::Vector{Any}
    "Whether the method takes the arguments only as the plain values that they stand for."
    const needs_plain_types::Bool
    const is_users::Bool
    "Whether it is one of this package's."
    const is_ours::Bool
    "Whether it is another library's, and changes an argument."
    const mutates::Bool
    "Whether the method for symbolic values may serve, if the plain one comes down to the processor's instructions."
    const may_compile::Bool
    is_interpreted::Bool
end

"A `Proxy` has methods of these, which hand the call to the interpreter."
const FOR_COMPILED_CODE = Base.IdSet{Any}([getproperty, ==, isequal, Base.broadcastable])

method_for(@nospecialize(signature::Type)) = Base._which(signature; world = Base.tls_world_age(), raise = false)

function resolve(trace::Trace, @nospecialize(f), arguments::Vector{Any})
    types = Any[Core.Typeof(f)]
    foreach(argument -> push!(types, Core.Typeof(argument)), arguments)
    signature = Core.apply_type(Tuple, types...)
    known = get(trace.targets, signature, nothing)
    isnothing(known) || return known::Target

    plain = Core.apply_type(Tuple, map(plain_type, types)...)
    own = f isa Proxy || f in FOR_COMPILED_CODE && arguments[1] isa Proxy ? nothing : method_for(signature)
    # A method that is written for symbolic values has the last word.
    match = !isnothing(own) && (plain === signature || !(plain <: own.method.sig)) ? own : method_for(plain)
    # Ours for a `DeviceArray` are the host's.
    !isnothing(match) && match.method.module === Lanework && (match = own)
    isnothing(match) && return trace.targets[signature] = Target(nothing, Any[], false, false, false, false, false, false)
    method, is_own = match.method, !isnothing(own) && own.method === match.method
    is_users, is_ours = !is_library(method.module), method.module === Lanework
    parameters = Any[(is_own ? own : match).sparams...]
    is_users && map!(T -> T isa Type && T <: Proxy ? plain_type(T) : T, parameters, parameters)
    has_proxy = any(T -> T <: Union{Proxy,Type{<:Proxy}}, types)
    is_of_reals = plain !== signature && f isa Function && !(f in ALLOCATORS) &&
        all(T -> T <: Real || Base.issingletontype(T), types)
    # There, the method for any `Real` calls itself with a `float`.
    is_math = is_of_reals && method.module === Base.Math
    may_compile = is_of_reals && !is_own && !is_math && !isnothing(own)
    is_wrapper = f isa Union{Base.Fix,Base.Splat,Type{<:CartesianIndex},Type{Char}}
    is_interpreted = is_users || !is_ours && (has_proxy || isnothing(own) || is_wrapper || is_math || may_compile)
    mutates = !is_ours && is_mutator(f === Core.kwcall ? arguments[2] : f)
    return trace.targets[signature] = Target(
        method, parameters, !is_own, is_users, is_ours, mutates, may_compile, is_interpreted,
    )
end

function call(trace::Trace, @nospecialize(f), arguments::Vector{Any})
    f = settled(f)
    f isa Interpreted && (f = f.f)
    if any(argument -> argument isa Union{Maybe,Conflict}, arguments)
        result = call_unsettled(trace, f, arguments)
        result === Pass() || return result
        map!(settled, arguments, arguments)
    end
    f isa Core.Builtin && return call_builtin(trace, f, arguments)
    f isa ComposedFunction && return call(trace, f.outer, Any[call(trace, f.inner, arguments)])
    target = resolve(trace, f, arguments)
    target.is_users && return call_method(trace, target, f, arguments)

    named, given = f === Core.kwcall ? (arguments[2], arguments[3:end]) : (f, arguments)
    target.mutates && will_mutate(trace, named, given)
    if named in TEXT_READERS && any(shows_symbolic, given)
        refuse("the text of a symbolic number can only be printed; compute its digits with `÷` and `%`")
    end
    rule = get(RULES, named, nothing)
    result = isnothing(rule) ? Pass() : f === named ? rule(trace, given) : rule(trace, given; arguments[1]...)
    result === Pass() && (result = call_library(trace, target, f, arguments))
    result isa HostArray && is_fresh(named, given, result) || return result
    return adopt_array(trace, result, named === similar || any(argument -> argument === undef, given))
end

const TEXT_READERS = Base.IdSet{Any}([
    length, ==, !=, isequal, <, isless, in, occursin, contains, startswith, endswith, count, findfirst, iterate, getindex,
    first, last, reverse, collect, split, parse, tryparse, hash, Symbol,
])

is_mutator(@nospecialize(f)) = f isa Function && f !== (!) && f !== setproperty! && endswith(string(nameof(f)), '!')

function call_method(trace::Trace, target::Target, @nospecialize(f), arguments::Vector{Any})
    code = code_of(trace, target.method)
    if !isnothing(code) && catches(code)
        any(holds_symbolic, arguments) || holds_symbolic(f) || length(trace.regions) > trace.outer_regions ||
            return f(arguments...)
        refuse("`$(target.method.name)` has a `try`, which cannot be staged: a device does not catch")
    end
    isnothing(code) && return call_compiled(f, arguments)
    if target.needs_plain_types
        f isa Type && (f = plain_type(f))
        arguments = Any[argument isa Type ? plain_type(argument) : argument for argument in arguments]
    end
    return interpret(trace, code, target.static_parameters, f, arguments)
end

"Compiled, these could come down to `===` of structs, which compares the handles of symbolic numbers."
const COMPARERS = Base.IdSet{Any}([
    ==, !=, isequal, in, ∉, allequal, allunique, unique, replace, indexin, issubset,
    (getglobal(Base, name) for name in (:_eq, :_isequal, :_in, :_in_tuple) if isdefined(Base, name))...,
])

function call_library(trace::Trace, target::Target, @nospecialize(f), arguments::Vector{Any})
    (target.is_ours || isnothing(target.method)) && return f(arguments...)
    before = progress(trace)
    if target.may_compile
        try
            target.is_interpreted && return call_method(trace, target, f, arguments)
        catch error
            error === UNDEFINED && progress(trace)[2:end] == before[2:end] || rethrow()
            resize!(trace.frames, before[1])
            target.is_interpreted = false
        end
        return call_compiled(f, arguments)
    elseif !target.is_interpreted && !(f in COMPARERS && any(holds_symbolic, arguments))
        try
            return call_compiled(f, arguments)
        catch error
            progress(trace) == before && may_interpret_after(error, arguments) || rethrow()
            # Only these come from the types, and so would come again.
            target.is_interpreted = error isa Union{TypeError,MethodError}
        end
    end
    position = f === Core.kwcall ? 2 : 0
    stand_in = get(STAND_INS, position == 0 ? f : arguments[position], nothing)
    isnothing(stand_in) && return call_method(trace, target, f, arguments)
    return position == 0 ? call(trace, stand_in, arguments) : call(trace, f, setindex!(copy(arguments), stand_in, position))
end

"A call that has failed can be tried another way if this is as it was."
progress(trace::Trace) = (length(trace.frames), length(trace.regions), trace.effects)

function may_interpret_after(@nospecialize(error), arguments::Vector{Any})
    error isa Union{Restart,Unreachable,Refusal,StagingError,LaneworkError,InterruptException} && return false
    error isa TypeError && holds_symbolic(error.got) && return true
    return any(holds_symbolic, arguments) || error isa MethodError && holds_symbolic(error.args)
end

"A function of the user's, as compiled code gets it: its calls come back to the interpreter."
struct Interpreted <: Function
    f::Any
end

function (wrapper::Interpreted)(@nospecialize(arguments...); keywords...)
    is_tracing() || return wrapper.f(arguments...; keywords...)
    return isempty(keywords) ? staged(wrapper.f, arguments...) :
        staged(Core.kwcall, values(keywords), wrapper.f, arguments...)
end

(proxy::Proxy)(arguments...) = staged(proxy, arguments...)

function for_compiled(@nospecialize(x))
    plain_type(typeof(x)) <: Function && !(x isa Interpreted) || return x
    is_librarys = Base.issingletontype(typeof(x)) && is_library(parentmodule(typeof(x)))
    return is_librarys && !(x in COMPARERS || x === (===) || x === (!==)) ? x : Interpreted(x)
end

function call_compiled(@nospecialize(f), arguments::Vector{Any})
    # These keep a function, or ask what it is, and do not call it.
    (f in KEEPERS || !any(argument -> argument isa Union{Function,Proxy}, arguments)) && return f(arguments...)
    position = f === Core.kwcall ? 2 : 0
    return f(Any[k == position ? argument : for_compiled(argument) for (k, argument) in enumerate(arguments)]...)
end

const KEEPERS = Base.IdSet{Any}([
    Core._typeof_captured_variable, getproperty, ==, !=, !==, isequal, isnothing, identity, convert, string, nameof,
])

"`f(arguments...)`, in the current trace."
staged(@nospecialize(f), @nospecialize(arguments...)) = settled(call(current(), f, Any[arguments...]))

"A call that has a `Maybe` or a `Conflict` among its arguments. Only a few need no value."
function call_unsettled(trace::Trace, @nospecialize(f), arguments::Vector{Any})
    f === setfield! && arguments[1] isa Core.Box && return call_builtin(trace, f, arguments)
    found = findfirst(argument -> argument isa Maybe, arguments)
    isnothing(found) && return Pass()
    maybe = arguments[found]
    with(value) = setindex!(copy(arguments), value, found)
    if any(f === test for test in (===, !==, ==, !=, isnothing, isa))
        there, absent = call(trace, f, with(maybe.payload)), call(trace, f, with(nothing))
        there isa Bool && absent isa Bool || return ifelse(maybe.is_present, there, absent)
        return there == absent ? there : there ? maybe.is_present : !maybe.is_present
    elseif f === something && length(arguments) > found
        return chosen(maybe.is_present, call(trace, f, with(maybe.payload)), settled(call(trace, f, with(nothing))))
    end
    return Pass()
end
