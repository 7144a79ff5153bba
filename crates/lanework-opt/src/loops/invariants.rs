//! Moves what does not change out of loops.

use lanework_ir::{Function, Module, Op, PrimaryMap, Value};
use rustc_hash::FxHashMap;

use crate::selects::reads_argument;
use crate::walk::{each_function, reorder};

/// Computes before a loop what every round of it would compute alike.
pub fn hoist_invariants(module: &mut Module) -> bool {
    each_function(module, hoist)
}

fn hoist(module: &Module, function: &Function) -> Option<Function> {
    if !function.ops().any(|op| matches!(op, Op::Loop(_))) {
        return None;
    }
    let mut loops = Vec::new();
    // For each open `If`, the loops around it. What a branch guards may be rare, so it stays inside them.
    let mut floors = Vec::new();
    let mut depths = PrimaryMap::with_capacity(function.len());
    let mut hoisted: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let mut stays = Vec::new();
    for value in function.values() {
        let op = function.op(value);
        let mut depth = loops.len();
        match op {
            Op::Loop(_) => loops.push(value),
            Op::If(_) => floors.push(depth),
            Op::End(start) if loops.last() == Some(&start) => drop(loops.pop()),
            Op::End(start) if matches!(function.op(start), Op::If(_)) => drop(floors.pop()),
            Op::Const(_) | Op::Length(_) | Op::Special(_) => depth = 0,
            _ if reads_argument(module, function, op) => depth = 0,
            _ if op.is_pure() => {
                depth = floors.last().copied().unwrap_or(0);
                function.for_each_operand(value, |operand| depth = depth.max(depths[operand]));
            }
            _ => {}
        }
        depths.push(depth);
        match loops.get(depth) {
            Some(&start) if start != value => hoisted.entry(start).or_default().push(value),
            _ => stays.push(value),
        }
    }
    let with_hoisted = |value| hoisted.get(&value).into_iter().flatten().copied().chain([value]);
    (!hoisted.is_empty()).then(|| reorder(function, stays.into_iter().flat_map(with_hoisted)))
}
