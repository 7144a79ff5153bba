//! Calls of `#[device]` functions from plain code. Each function is traced once, as a unit.

use std::rc::Rc;

use super::storage::{State, gather, scatter};
use crate::trace::state::{Fork, TracedUnit, UnitKey};
use crate::trace::{Node, Trace, with};
use crate::value::{Held, assemble, leaves};

/// The bodies that one function gets for different constant integers, before they become parameters.
const MAX_SPECIALISATIONS: usize = 16;

enum CallRoute {
    Inline,
    Reuse(Rc<TracedUnit>),
    /// What the trace had for the caller waits while the callee is traced.
    Trace {
        key: UnitKey,
        forks: Vec<Fork>,
        keeps_calls: bool,
        cells: Vec<usize>,
    },
}

/// One call of a `#[device]` function, between its arguments and its result.
pub struct UnitCall {
    route: CallRoute,
    operands: Vec<Node>,
}

impl UnitCall {
    /// Starts a call of the function that the type of `_identity` stands for. If its body is to be traced,
    /// the scalars of `arguments` become its parameters.
    pub fn begin<Identity>(_identity: Identity, name: &str, arguments: State) -> Self {
        let nodes = gather(arguments);
        if nodes.iter().all(|node| node.constant().is_some()) || with(|trace| trace.depth() > 0) {
            return Self::inline();
        }
        let function = typeid::of::<Identity>();
        let shapes = arguments.iter().map(|argument| argument.shape()).collect();
        let is_general =
            with(|trace| trace.units.specialisations.get(&function) >= Some(&MAX_SPECIALISATIONS));
        let order = with(|trace| trace.recorder.open_closures());
        let mut key = UnitKey { function, shapes, fixed: fixed_scalars(arguments, true), order };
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
            return Self { route: CallRoute::Reuse(traced), operands };
        }
        let types: Vec<_> = operands.iter().map(|operand| operand.ty()).collect();
        let (params, forks, keeps_calls) = with(|trace| {
            let params = trace.step(|recorder| recorder.begin_unit(name, &types));
            trace.forget_site();
            (params, std::mem::take(&mut trace.forks), std::mem::replace(&mut trace.keeps_calls, true))
        });
        let inside = fill(&key.fixed, params);
        scatter(arguments, &inside);
        let cells = with(|trace| std::mem::take(&mut trace.cells.live));
        Self { route: CallRoute::Trace { key, forks, keeps_calls, cells }, operands }
    }

    /// A call whose body is traced in place.
    pub fn inline() -> Self {
        Self { route: CallRoute::Inline, operands: Vec::new() }
    }

    /// Runs the staged body, unless it has been traced before.
    pub fn run<T>(&self, body: impl FnOnce() -> T) -> Option<T> {
        (!matches!(self.route, CallRoute::Reuse(_))).then(|| {
            with(|trace| trace.is_bridging = true);
            body()
        })
    }

    /// Ends the call, given what the body returned and the arguments that it may have changed.
    pub fn end<T: Held>(self, returned: Option<T>, changed: State) -> T {
        let traced = match (self.route, returned) {
            (CallRoute::Reuse(traced), _) => traced,
            (CallRoute::Inline, Some(returned)) => return returned,
            (CallRoute::Trace { key, forks, keeps_calls, cells }, Some(returned)) => {
                let outputs = [leaves(returned), gather(changed)].concat();
                with(|trace| {
                    (trace.forks, trace.keeps_calls, trace.cells.live) = (forks, keeps_calls, cells);
                    finish_body(trace, key, &outputs)
                })
            }
            (_, None) => unreachable!("the body was needed"),
        };
        let results = with(|trace| {
            // Plain code does not tell where it calls from.
            trace.forget_site();
            trace.step(|recorder| recorder.call(traced.unit, &self.operands))
        });
        let outputs = fill(&traced.outputs, results);
        scatter(changed, &outputs[T::LEAVES..]);
        assemble(outputs)
    }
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

fn finish_body(trace: &mut Trace, key: UnitKey, outputs: &[Node]) -> Rc<TracedUnit> {
    let results: Vec<_> = outputs.iter().copied().filter(|node| node.constant().is_none()).collect();
    let unit = trace.step(|recorder| recorder.end_unit(&results));
    let outputs = outputs.iter().map(|node| node.constant().map(Node::Constant)).collect();
    let traced = Rc::new(TracedUnit { unit, outputs });
    *trace.units.specialisations.entry(key.function).or_default() += 1;
    trace.units.traced.insert(key, traced.clone());
    traced
}

/// The nodes that are known, with the others in the gaps.
fn fill(known: &[Option<Node>], others: Vec<Node>) -> Vec<Node> {
    let mut others = others.into_iter();
    known.iter().filter_map(|node| node.or_else(|| others.next())).collect()
}
