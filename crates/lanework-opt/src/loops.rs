//! Recognises counted loops, and moves what does not change out of loops.

use lanework_ir::{Binary, Compare, Function, Module, Op, Value};
use rustc_hash::FxHashMap;

use crate::copy::reorder;
use crate::rewrite::{after, after_results, contains, each_function};
use crate::selects::reads_argument;
use crate::structure::{Structure, listed};

/// Computes before a loop what every round of it would compute alike.
pub fn hoist_invariants(module: &mut Module) -> bool {
    each_function(module, hoist)
}

fn hoist(module: &Module, function: &Function) -> Option<Function> {
    if !contains(function, |op| matches!(op, Op::Loop(_))) {
        return None;
    }
    let mut loops = Vec::new();
    // For each open `If`, the loops around it. What a branch guards may be rare, so it stays inside them.
    let mut floors = Vec::new();
    let mut depths = Vec::with_capacity(function.len());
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
                function.for_each_operand(value, |operand| depth = depth.max(depths[operand.index()]));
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

/// The test at the top of a loop: the round goes on only if `low + gap <= high`.
#[derive(Clone, Copy)]
pub(crate) struct ExitTest {
    pub low: Value,
    pub high: Value,
    /// 1 for `<` and 0 for `<=`.
    pub gap: u8,
    /// The `End` of the `If` that makes the test.
    pub end: Value,
}

impl ExitTest {
    pub fn of(function: &Function, structure: &Structure, start: Value) -> Option<Self> {
        let mut test = after_results(function, start);
        while function.op(test).is_pure() {
            test = after(test);
        }
        let Op::If(condition) = function.op(test) else { return None };
        let Op::Compare(order @ (Compare::Lt | Compare::Le), a, b) = function.op(condition) else {
            return None;
        };
        let region = &structure[test];
        let [stay] = region.breaks[..] else { return None };
        if !function.ty(a).is_integer() || structure[start].continues.iter().any(|&jump| jump < region.end) {
            return None;
        }
        let gap = u8::from(order == Compare::Lt);
        Some(if Some(stay) < region.otherwise {
            Self { low: a, high: b, gap, end: region.end }
        } else {
            Self { low: b, high: a, gap: 1 - gap, end: region.end }
        })
    }
}

/// A loop value that every round changes in the same way: `next = current operator amount`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Stride {
    pub operator: Binary,
    /// Defined before the loop.
    pub amount: Value,
}

impl Stride {
    pub fn of(function: &Function, structure: &Structure, current: Value) -> Option<Self> {
        let Op::Result { of: start, index } = function.op(current) else { return None };
        let mut strides = structure[start].continues.iter().map(|&jump| {
            match function.op(listed(function, jump)[index as usize]) {
                Op::Binary(operator, a, amount) if a == current && amount < start => {
                    Some(Self { operator, amount })
                }
                Op::Binary(operator @ Binary::Add, amount, b) if b == current && amount < start => {
                    Some(Self { operator, amount })
                }
                _ => None,
            }
        });
        let first = strides.next()??;
        strides.all(|other| other == Some(first)).then_some(first)
    }
}
