//! Calls of `#[device]` functions from plain code, which stay calls in the IR.

use std::any::TypeId;
use std::rc::Rc;

use lanework_ir::{FunctionId, Op, SiteId, Type, Value};
use rustc_hash::FxHashMap;

use crate::DeviceValue;
use crate::stage::storage::{State, gather, scatter};
use crate::trace::{Body, Fork, Node, Trace, with};
use crate::value::{assemble, leaves};

/// The bodies that one function gets for different constant integers, before they become parameters.
const MAX_SPECIALISATIONS: usize = 16;

/// What decides the code of a call.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    function: TypeId,
    /// The scalars in each argument, or the identity of a table.
    shapes: Vec<usize>,
    /// For each scalar, its value if the body is specialised on it.
    fixed: Vec<Option<Node>>,
}

/// Where a call gets one scalar of its result.
#[derive(Clone, Copy)]
enum Output {
    Constant(Node),
    Result,
}

struct Traced {
    id: FunctionId,
    outputs: Vec<Output>,
}

/// The bodies that a trace has made.
#[derive(Default)]
pub(crate) struct Units {
    traced: FxHashMap<Key, Rc<Traced>>,
    specialisations: FxHashMap<TypeId, usize>,
}

enum Plan {
    Inline,
    Reuse(Rc<Traced>),
    /// The caller's body and open forks wait while the callee's is traced.
    Trace(Key, Box<Body>, Vec<Fork>),
}

/// One call of a `#[device]` function, between its arguments and its result.
pub struct Unit {
    plan: Plan,
    operands: Vec<Node>,
}

impl Unit {
    /// Starts a call of the function that the type of `_identity` stands for. If its body is to be traced,
    /// the scalars of `arguments` become its parameters.
    pub fn begin<Identity>(_identity: Identity, name: &str, arguments: State) -> Self {
        let nodes = gather(arguments);
        if nodes.iter().all(|node| node.constant().is_some()) || with(|trace| trace.is_in_staged_code()) {
            return Self::inline();
        }
        let function = typeid::of::<Identity>();
        let shapes = arguments.iter().map(|argument| argument.shape()).collect();
        let is_general =
            with(|trace| trace.units.specialisations.get(&function) >= Some(&MAX_SPECIALISATIONS));
        let mut key = Key { function, shapes, fixed: fixed_scalars(arguments, true) };
        if is_general && with(|trace| !trace.units.traced.contains_key(&key)) {
            key.fixed = fixed_scalars(arguments, false);
        }
        let operands: Vec<_> = nodes
            .iter()
            .zip(&key.fixed)
            .filter(|(_, fixed)| fixed.is_none())
            .map(|(&node, _)| node)
            .collect();
        if let Some(traced) = with(|trace| trace.units.traced.get(&key).cloned()) {
            return Self { plan: Plan::Reuse(traced), operands };
        }
        let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
        let (caller, forks, inside) = with(|trace| {
            let caller = std::mem::replace(&mut trace.body, Body::new(name, &types));
            let mut params = (0..).map(|index| trace.node(Value::new(index)));
            let inside: Vec<_> =
                key.fixed.iter().filter_map(|fixed| fixed.or_else(|| params.next())).collect();
            (caller, std::mem::take(&mut trace.forks), inside)
        });
        scatter(arguments, &inside);
        Self { plan: Plan::Trace(key, Box::new(caller), forks), operands }
    }

    /// A call whose body is traced in place.
    pub fn inline() -> Self {
        Self { plan: Plan::Inline, operands: Vec::new() }
    }

    /// Runs the staged body, unless it has been traced before.
    pub fn run<T>(&self, body: impl FnOnce() -> T) -> Option<T> {
        (!matches!(self.plan, Plan::Reuse(_))).then(|| {
            with(|trace| trace.is_bridging = true);
            body()
        })
    }

    /// Ends the call, given what the body returned and the arguments that it may have changed.
    pub fn end<T: DeviceValue>(self, returned: Option<T>, changed: State) -> T {
        let traced = match (self.plan, returned) {
            (Plan::Reuse(traced), _) => traced,
            (Plan::Inline, Some(returned)) => return returned,
            (Plan::Trace(key, caller, forks), Some(returned)) => {
                let outputs = [leaves(returned), gather(changed)].concat();
                with(|trace| {
                    trace.forks = forks;
                    finish_body(trace, key, *caller, &outputs)
                })
            }
            (_, None) => unreachable!("the body was needed"),
        };
        let outputs = with(|trace| call(trace, &traced, &self.operands));
        scatter(changed, &outputs[T::LEAVES..]);
        assemble(outputs)
    }
}

/// Records a function of scalars.
pub fn define(name: &str, params: &[Type], body: impl FnOnce(&[Node]) -> Vec<Node>) -> FunctionId {
    let (caller, params) = with(|trace| {
        let caller = std::mem::replace(&mut trace.body, Body::new(name, params));
        (caller, (0..params.len()).map(|index| trace.node(Value::new(index))).collect::<Vec<_>>())
    });
    let results = body(&params);
    with(|trace| close(trace, caller, &results))
}

/// Calls a function that [`define`] made.
pub fn call_defined(id: FunctionId, operands: &[Node]) -> Vec<Node> {
    with(|trace| {
        call(trace, &Traced { id, outputs: vec![Output::Result; trace.module[id].results.len()] }, operands)
    })
}

/// Ends the current function, and goes back to `caller`.
fn close(trace: &mut Trace, caller: Body, results: &[Node]) -> FunctionId {
    let values = trace.values(results);
    let function = std::mem::replace(&mut trace.body, caller).builder.finish(&values);
    trace.module.add_function(function)
}

/// Floats stay parameters, or each constant would make a new kind of task; a table of constants does not.
fn fixed_scalars(arguments: State, integers_too: bool) -> Vec<Option<Node>> {
    let mut fixed = Vec::new();
    for argument in arguments {
        let nodes = gather(&mut [&mut **argument]);
        let is_table = argument.is_slice() && nodes.iter().all(|node| node.constant().is_some());
        let stays =
            |node: &Node| is_table || (integers_too && node.constant().is_some() && !node.ty().is_float());
        fixed.extend(nodes.into_iter().map(|node| Some(node).filter(stays)));
    }
    fixed
}

fn finish_body(trace: &mut Trace, key: Key, caller: Body, outputs: &[Node]) -> Rc<Traced> {
    let results: Vec<_> = outputs.iter().copied().filter(|node| node.constant().is_none()).collect();
    let id = close(trace, caller, &results);
    let source =
        |&node: &Node| if node.constant().is_some() { Output::Constant(node) } else { Output::Result };
    let traced = Rc::new(Traced { id, outputs: outputs.iter().map(source).collect() });
    *trace.units.specialisations.entry(key.function).or_default() += 1;
    trace.units.traced.insert(key, traced.clone());
    traced
}

fn call(trace: &mut Trace, traced: &Traced, operands: &[Node]) -> Vec<Node> {
    // Plain code does not tell where it calls from.
    trace.body.builder.site = SiteId::UNKNOWN;
    let of = trace.push_listed(operands, |list| Op::Call(traced.id, list));
    let types: Vec<Type> = trace.module[traced.id].results.clone();
    let mut results = (0..).zip(types);
    let mut next_result = || results.next().map(|(index, ty)| trace.push(Op::Result { of, index }, ty));
    let output = |output: &Output| match *output {
        Output::Constant(node) => Some(node),
        Output::Result => next_result(),
    };
    traced.outputs.iter().filter_map(output).collect()
}
