# The macros. They only hand a body to the interpreter, which does the staging.

"The call in a definition's signature, and its body."
function parts_of_definition(definition, usage::String)
    is_definition = Meta.isexpr(definition, (:function, :(=)), 2)
    signature = is_definition ? definition.args[1] : nothing
    while Meta.isexpr(signature, (:where, :(::)))
        signature = signature.args[1]
    end
    Meta.isexpr(signature, :call) || throw(ArgumentError("`$usage` goes before the definition of a named function"))
    return signature, definition.args[2]
end

"The names that these arguments of a signature bind."
function bound_names(arguments::Vector{Any})
    names = Symbol[]
    for argument in arguments
        if argument isa Symbol
            all(==('_'), string(argument)) || push!(names, argument)
        elseif Meta.isexpr(argument, (:parameters, :tuple))
            append!(names, bound_names(argument.args))
        elseif !Meta.isexpr(argument, :(::), 1)
            append!(names, bound_names(argument.args[1:1]))
        end
    end
    return names
end

"""
    @staged function name(arguments...) ... end

Stages the function's `if`, `while` and `for` whoever calls it. Lanework does that by itself for what traced code calls;
this is for a function that it reaches only through compiled code, such as a generated function. On plain values outside a
trace, the function is unchanged.
"""
macro staged(definition)
    signature, body = parts_of_definition(definition, "@staged")
    names = bound_names(signature.args[2:end])
    staging = :($is_compiled_call() && return $staged(($(names...),) -> $body, $(names...)))
    return esc(:(Base.@__doc__ $(Expr(:function, definition.args[1], Expr(:block, __source__, staging, body)))))
end

"Whether this task is tracing, and the method that asks runs compiled. The interpreter has a rule for it."
is_compiled_call() = is_tracing()

rule!((_, _) -> false, is_compiled_call)

"""
    @kernel function name(arguments...) ... end

Defines `name(arguments...; threads, options...)`, which runs the body once for each thread, on the device of its arrays.

| keyword | meaning |
|---|---|
| `threads` | A count, or a tuple of up to three. They are threads, not blocks. |
| `block` | The threads in a block, likewise. By default Lanework chooses. |
| `shared_bytes` | The size of `shared_array(T)`. |
| `stream` | By default the device's own. |
| `wait` | With `false`, a fault comes from `synchronize`, or from reading what the kernel wrote. |
| `fuse` | With `false`, no product is fused with a sum. |
"""
macro kernel(definition)
    signature, body = parts_of_definition(definition, "@kernel")
    if any(argument -> Meta.isexpr(argument, :parameters), signature.args)
        throw(ArgumentError("a kernel has no keyword arguments of its own"))
    end
    name, names, options = signature.args[1], bound_names(signature.args[2:end]), gensym(:options)
    insert!(signature.args, 2, Expr(:parameters, Expr(:..., options)))
    # A name of its own, for faults.
    inner = name isa Symbol && !(name in names) ? name : :kernel
    launching = quote
        let
            $(Expr(:local, Expr(:function, :($inner($(names...))), body)))
            $launch($inner, $(string(name)), $(Tuple(string.(names))), Any[$(names...)]; $options...)
        end
    end
    return esc(:(Base.@__doc__ $(Expr(:function, definition.args[1], launching))))
end
