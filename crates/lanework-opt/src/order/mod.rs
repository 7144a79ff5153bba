//! Orders instructions so that few values are alive at once.

mod graph;
mod schedule;

use std::ops::Range;

use lanework_ir::{Function, Module, Op, PackedOption, PrimaryMap, Unary, Value};

use crate::structure::Structure;
use crate::walk::{after_results, each_function, reorder};
use graph::{ArmSteps, step_starts};
use schedule::{Goals, schedule};

/// With no more values alive, registers are plenty, and the order as written may hide latency on purpose.
const HARMLESS_PEAK: u32 = 24;
/// Ordering an arm reads the regions in it too. To keep the pass linear, an arm that is mostly regions stays.
const MAX_INSTRUCTIONS_A_STEP: usize = 32;

/// Reorders the arms that keep many values alive. Effects, and loads of memory that is written, keep their
/// order; neighbouring accesses to one 16-byte row stay together.
pub fn order_for_registers(module: &mut Module) {
    each_function(module, order);
}

fn order(module: &Module, function: &Function) -> Option<Function> {
    let structure = Structure::of(function);
    // What stands at each position. An arm that loses dead steps ends in gaps.
    let mut order: Vec<PackedOption<_>> = function.values().map(Into::into).collect();
    let mut changed = false;
    for arm in arms(function) {
        let starts = step_starts(function, &structure, arm.clone());
        let positions = arm.start.index()..arm.end.index();
        if starts.len() <= HARMLESS_PEAK as usize || positions.len() > starts.len() * MAX_INSTRUCTIONS_A_STEP
        {
            continue;
        }
        let graph = ArmSteps::new(module, function, starts);
        if let Some(steps) = better_order(&graph) {
            let mut moved: Vec<_> =
                steps.iter().flat_map(|&step| &order[graph.span(step)]).copied().collect();
            moved.resize(positions.len(), None.into());
            order[positions].copy_from_slice(&moved);
            changed = true;
        }
    }
    changed.then(|| reorder(function, order.into_iter().filter_map(PackedOption::expand)))
}

/// The code of every arm, inner ones first.
fn arms(function: &Function) -> Vec<Range<Value>> {
    let (mut arms, mut open) = (Vec::new(), Vec::new());
    for value in function.values() {
        let op = function.op(value);
        if matches!(op, Op::Else(_) | Op::End(_)) {
            arms.extend(open.pop().map(|first| first..value));
        }
        if op.opens_region() || matches!(op, Op::Else(_)) {
            open.push(after_results(function, value));
        }
    }
    arms.push(Value::new(function.params.len())..Value::new(function.len()));
    arms
}

fn better_order(graph: &ArmSteps) -> Option<Vec<u32>> {
    let written = Some(graph.peak(&Vec::from_iter(0..graph.len()))).filter(|&peak| peak > HARMLESS_PEAK)?;
    let orders = Goals::ALL.into_iter().map(|goals| schedule(graph, goals));
    let (peak, order) = orders.map(|order| (graph.peak(&order), order)).min_by_key(|&(peak, _)| peak)?;
    (peak < written).then_some(order)
}

/// The most values alive at once, in the order written. Constants and negations are free, and a value that a
/// loop uses is alive throughout it.
pub fn peak_live(function: &Function) -> usize {
    let structure = Structure::of(function);
    let mut last_uses: PrimaryMap<Value, _> = function.values().collect();
    let mut loops = Vec::new();
    for value in function.values() {
        function.for_each_operand(value, |mut operand| {
            if let Op::Unary(Unary::Neg, magnitude) = function.op(operand) {
                operand = magnitude;
            }
            if function.constant(operand).is_none() {
                let entered_since = loops.get(loops.partition_point(|&start| start < operand));
                let last = &mut last_uses[operand];
                *last = entered_since.map_or(value, |&start| structure[start].end).max(*last);
            }
        });
        match function.op(value) {
            Op::Loop(_) => loops.push(value),
            Op::End(start) => drop(loops.pop_if(|innermost| *innermost == start)),
            _ => {}
        }
    }
    let mut changes = function.table(0isize);
    for (first, last) in last_uses {
        changes[first] += 1;
        changes[last] -= 1;
    }
    let alive = changes.values().scan(0usize, |alive, &change| {
        *alive = alive.wrapping_add_signed(change);
        Some(*alive)
    });
    alive.max().unwrap_or(0)
}
