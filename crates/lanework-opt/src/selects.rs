//! Turns small branches into selects.

use lanework_ir::{Binary, Function, Module, Op, Rewriter, Space, Unary, Value};
use rustc_hash::FxHashSet;

use crate::simplify::integer::{binary, not, select};
use crate::structure::Structure;
use crate::walk::{after_results, between, each_function};

/// The most work that a region may hold for every thread to do all of it.
const MAX_COST: u32 = 16;

/// Replaces each `If` or `Block` that holds only a little pure work with selects, and says whether any did.
pub fn branches_to_selects(module: &mut Module) -> bool {
    each_function(module, |module, function| {
        if !function.ops().any(|op| matches!(op, Op::If(_))) {
            return None;
        }
        let small = small_regions(module, function);
        (!small.is_empty()).then(|| flatten_all(function, &small))
    })
}

/// What it costs to run an instruction in vain; `None` where that is not allowed.
fn cost(module: &Module, function: &Function, value: Value) -> Option<u32> {
    match function.op(value) {
        Op::Const(_) | Op::Result { .. } | Op::Block | Op::Else(_) | Op::End(_) | Op::Unreachable => Some(0),
        Op::Break(..) | Op::Length(_) | Op::Special(_) | Op::Unary(Unary::Neg | Unary::Not, _) => Some(0),
        Op::Binary(Binary::Div | Binary::Rem, ..) | Op::Unary(Unary::Sqrt, _) | Op::Math(..) => None,
        op if op.is_pure() || matches!(op, Op::If(_)) || reads_argument(module, function, op) => Some(1),
        _ => None,
    }
}

/// Whether it reads a fixed place in an argument passed by value, which is safe anywhere.
pub(crate) fn reads_argument(module: &Module, function: &Function, op: Op) -> bool {
    let Op::Load(at) = op else { return false };
    module[at.memory].space == Space::Argument && function.op(at.index) == Op::Const(0)
}

/// The regions that are cheap, and that every thread leaves by their end.
pub(crate) fn small_regions(module: &Module, function: &Function) -> FxHashSet<Value> {
    struct Open {
        cost: u32,
        outermost_target: Value,
        is_left: bool,
    }
    let mut small = FxHashSet::default();
    let mut open: Vec<(Value, Open)> = Vec::new();
    for value in function.values() {
        let op = function.op(value);
        let mut added = cost(module, function, value).unwrap_or(u32::MAX);
        let mut target = value;
        match op {
            _ if op.opens_region() => {
                open.push((value, Open { cost: 0, outermost_target: value, is_left: false }))
            }
            Op::Break(start, _) => {
                target = start;
                let position = open.partition_point(|&(other, _)| other < start);
                open[position].1.is_left = true;
            }
            Op::End(start) => {
                let (_, region) = open.pop().expect("a region is open");
                if region.cost <= MAX_COST && region.outermost_target == start && region.is_left {
                    small.insert(start);
                }
                (added, target) = (region.cost, region.outermost_target);
            }
            _ => {}
        }
        if let Some((_, region)) = open.last_mut() {
            region.cost = region.cost.saturating_add(added);
            region.outermost_target = region.outermost_target.min(target);
        }
    }
    small
}

fn flatten_all(function: &Function, small: &FxHashSet<Value>) -> Function {
    let structure = Structure::of(function);
    let mut rewriter = Rewriter::new(function);
    let mut next = Value::new(0);
    for value in rewriter.body() {
        if value >= next && small.contains(&value) {
            next = after_results(function, structure[value].end);
            flatten(&mut rewriter, between(value, next), small);
        } else if value >= next {
            rewriter.copy(value);
        }
    }
    rewriter.finish()
}

/// A region being flattened. Conditions say whether a thread is there, given that it entered the innermost
/// small region.
struct Flat {
    start: Value,
    /// The condition before the region, and the one at the start of its arms.
    outside: Value,
    inside: Value,
    /// Each `Break` to it, after its condition.
    exits: Vec<(Value, Value)>,
}

fn flatten(rewriter: &mut Rewriter, code: impl Iterator<Item = Value>, small: &FxHashSet<Value>) {
    let function = rewriter.source;
    let always = rewriter.out.constant(true);
    let mut here = always;
    let mut open: Vec<Flat> = Vec::new();
    for value in code {
        rewriter.out.site = function.site(value);
        let op = function.op(value);
        if op.opens_region() {
            let inside = if small.contains(&value) { always } else { here };
            open.push(Flat {
                start: value,
                outside: std::mem::replace(&mut here, inside),
                inside,
                exits: Vec::new(),
            });
        }
        match op {
            Op::If(condition) => {
                let condition = rewriter.get(condition);
                here = binary(&mut rewriter.out, Binary::And, here, condition);
            }
            Op::Else(start) if let Op::If(condition) = function.op(start) => {
                let condition = rewriter.get(condition);
                let inverse = not(&mut rewriter.out, condition);
                here = binary(&mut rewriter.out, Binary::And, open[open.len() - 1].inside, inverse);
            }
            Op::Break(start, _) => {
                let position = open.partition_point(|region| region.start < start);
                open[position].exits.push((here, value));
            }
            Op::End(start) => {
                let region = open.pop().expect("a region is open");
                select_results(rewriter, value, &region.exits);
                let out = &mut rewriter.out;
                here = if small.contains(&start) {
                    region.outside
                } else {
                    let never = out.constant(false);
                    region.exits.iter().fold(never, |any, &(taken, _)| binary(out, Binary::Or, any, taken))
                };
            }
            Op::Block | Op::Result { .. } | Op::Unreachable => {}
            _ => rewriter.copy(value),
        }
    }
}

fn select_results(rewriter: &mut Rewriter, end: Value, exits: &[(Value, Value)]) {
    let function = rewriter.source;
    for (index, result) in function.results_of(end) {
        let mut chosen = None;
        for &(taken, jump) in exits.iter().rev() {
            let supplied = rewriter.get(function.listed(jump)[index]);
            chosen = Some(chosen.map_or(supplied, |later| select(&mut rewriter.out, taken, supplied, later)));
        }
        let unreached = lanework_ir::Constant::from_bits(function.ty(result), 0);
        let chosen = chosen.unwrap_or_else(|| rewriter.out.constant(unreached));
        rewriter.set(result, chosen);
    }
}
