# The interpreter. It follows plain conditions as Julia would, and leaves symbolic ones to `branch!` and `enter_loop!`.

"What `run!` gives, and a jump goes to, once the current arm has ended."
const LEFT = 0

"One call of a method."
mutable struct Frame
    const code::Code
    const values::Vector{Any}
    const static_parameters::Vector{Any}
    pc::Int
    "The open regions that a jump to some label leaves or repeats, outermost first."
    const joins::Vector{Any}
    "For each of the code's loops, its `Round` while it is being unrolled."
    rounds::Vector{Any}
end

line_of(frame::Frame) = line_of(frame.code, frame.pc)
site_of(frame::Frame) = (frame.code.method, frame.pc)

"A conflict takes the first name that it is given."
function assign!(frame::Frame, variable::Int, @nospecialize(value))
    is_unnamed = value isa Conflict && isnothing(value.subject)
    return frame.values[variable] = is_unnamed ? Conflict(value.message, name_of(frame.code, variable)) : value
end

const MOST_FRAMES = 1000

function interpret(trace::Trace, code::Code, static_parameters::Vector{Any}, @nospecialize(f), arguments::Vector{Any})
    length(trace.frames) < MOST_FRAMES || refuse("the calls are over $MOST_FRAMES deep")
    values = fill!(Vector{Any}(undef, result_of(code)), Unassigned())
    named = code.method.nargs - 1 - code.method.isva
    values[1] = f
    copyto!(values, 2, arguments, 1, named)
    code.method.isva && (values[named+2] = (arguments[named+1:end]...,))
    frame = Frame(code, values, static_parameters, 1, Any[], fill!(Vector{Any}(undef, length(code.loops)), nothing))
    push!(trace.frames, frame)
    run!(trace, frame, 1, 0) == LEFT && throw(Unreachable())
    pop!(trace.frames)
    return values[end]
end

"Runs from `pc`, to which `from` has jumped, until the method returns or the arm ends."
function run!(trace::Trace, frame::Frame, pc::Int, from::Int)
    code, values = frame.code, frame.values
    while pc != LEFT
        if !isempty(frame.joins) && arrive!(trace, frame, pc, from)
            return LEFT
        elseif pc == exit_of(code)
            return pc
        end
        loop = isempty(code.loops) || from < 0 ? nothing : findfirst(loop -> loop.header == pc, code.loops)
        if !isnothing(loop)
            after = enter_loop!(trace, frame, loop, from)
            after == pc || ((pc, from) = (after, 0); continue)
        end
        frame.pc = from = pc
        statement = code.statements[pc]
        if statement isa Core.GotoNode
            pc = statement.label
        elseif statement isa Core.GotoIfNot
            condition = settled(operand(trace, frame, statement.cond))
            if condition isa Symbolic{Bool}
                pc, from = branch!(trace, frame, condition), 0
            else
                condition isa Bool || throw(TypeError(:if, Bool, condition))
                pc = condition ? pc + 1 : statement.dest
            end
        elseif statement isa Core.ReturnNode
            values[end], pc = operand(trace, frame, statement.val), exit_of(code)
        else
            values[code.slots+pc] = evaluate(trace, frame, statement)
            pc += 1
        end
    end
    return LEFT
end

function operand(trace::Trace, frame::Frame, @nospecialize(x))
    x isa Core.SSAValue && return frame.values[frame.code.slots+x.id]
    x isa GlobalRef && return global_value(trace, x)
    x isa QuoteNode && return x.value
    x isa Expr && return evaluate(trace, frame, x)
    x isa Core.SlotNumber || return x
    value = frame.values[x.id]
    value === Unassigned() && throw(UndefVarError(frame.code.info.slotnames[x.id], :local))
    return value isa Maybe && value.absent === Unassigned() ? present(value) : value
end

function global_value(trace::Trace, name::GlobalRef)
    value = getglobal(name.mod, name.name)
    is_fixed = value isa Union{Type,Module} || isbits(value)
    if !isnothing(trace.globals) && !(is_fixed && isconst(name)) && !haskey(trace.globals, name) && !is_library(name.mod)
        trace.globals[name] = snapshot(value)
    end
    return value
end

const IGNORED = (
    :meta, :inbounds, :inline, :noinline, :loopinfo, :gc_preserve_begin, :gc_preserve_end, :code_coverage_effect,
    :aliasscope, :popaliasscope, :purity, :latestworld,
)

function evaluate(trace::Trace, frame::Frame, @nospecialize(statement))
    statement isa Core.NewvarNode && return frame.values[statement.slot.id] = Unassigned()
    statement isa Expr || return operand(trace, frame, statement)
    head, parts = statement.head, statement.args
    if head === :call
        f = operand(trace, frame, parts[1])
        return call(trace, f, Any[operand(trace, frame, parts[k]) for k in 2:length(parts)])
    elseif head === :(=) && parts[1] isa Core.SlotNumber
        return assign!(frame, parts[1].id, operand(trace, frame, parts[2]))
    elseif head === :new || head === :splatnew
        T, fields... = Any[settled(operand(trace, frame, part)) for part in parts]
        return construct(trace, T, head === :new ? fields : Any[fields[1]...])
    elseif head === :static_parameter
        value = frame.static_parameters[parts[1]]
        return value isa TypeVar ? throw(UndefVarError(value.name, :static_parameter)) : value
    elseif head === :isdefined
        return is_defined(frame, parts[1])
    elseif head === :throw_undef_if_not
        return operand(trace, frame, parts[2]) || throw(UndefVarError(parts[1]))
    elseif head === :copyast
        return copy(operand(trace, frame, parts[1]))
    elseif head === :boundscheck
        return true
    end
    return head in IGNORED ? nothing : refuse("`$head` cannot be staged")
end

function is_defined(frame::Frame, @nospecialize(name))
    name isa GlobalRef && return isdefinedglobal(name.mod, name.name)
    name isa Expr && return !(frame.static_parameters[name.args[1]] isa TypeVar)
    value = frame.values[name.id]
    return value isa Maybe && value.absent === Unassigned() ? value.is_present : value !== Unassigned()
end

function construct(trace::Trace, T::DataType, fields::Vector{Any})
    object = fits(T, fields) ? instance(T, fields) : rebuilt(plain_type(T), fields)
    return ismutable(object) ? born!(trace, object) : object
end
