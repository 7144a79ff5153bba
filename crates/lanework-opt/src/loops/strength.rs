//! Replaces the multiplications in an index such as `i * n + j` with one addition a round.

use lanework_ir::{Binary, Function, Module, Op, Rewriter, Value};
use rustc_hash::FxHashMap;

use super::Counted;
use crate::simplify::integer::binary;
use crate::structure::Structure;
use crate::walk::{between, each_function};

/// Each index takes registers for the whole loop, and in a long loop it saves little.
const MAX_INDICES: usize = 6;
const MAX_LOOP_LENGTH: usize = 500;

/// Carries the indices that grow evenly with a loop's counter as loop values. It leaves dead code behind.
pub fn step_indices(module: &mut Module) -> bool {
    each_function(module, |_, function| step(function))
}

fn step(function: &Function) -> Option<Function> {
    if !function.ops().any(|op| matches!(op, Op::Loop(_))) {
        return None;
    }
    let structure = Structure::of(function);
    let mut rewriter = Rewriter::new(function);
    // The loop value for each index, and for each `Continue` those of its loop with their steps.
    let mut carried = FxHashMap::default();
    let mut advances: FxHashMap<Value, Vec<(Value, Value)>> = FxHashMap::default();
    for value in rewriter.body() {
        rewriter.out.site = function.site(value);
        if let Some(counted) = Counted::of(function, &structure, value)
            && let Some(indices) = begin_loop(&mut rewriter, &counted)
        {
            carried.extend(function.results_of(value).map(|(_, current)| (current, rewriter.get(current))));
            carried.extend(indices.iter().map(|&(index, current, _)| (index, current)));
            advances
                .insert(counted.repeat, indices.iter().map(|&(_, current, step)| (current, step)).collect());
        } else if let Some(&current) = carried.get(&value) {
            rewriter.set(value, current);
        } else if let (Op::Continue(start, _), Some(advances)) = (function.op(value), advances.get(&value)) {
            let mut next = rewriter.get_listed(value);
            next.extend(
                advances.iter().map(|&(current, step)| rewriter.out.binary(Binary::Add, current, step)),
            );
            rewriter.out.continue_to(rewriter.get(start), &next);
        } else {
            rewriter.copy(value);
        }
    }
    (!advances.is_empty()).then(|| rewriter.finish())
}

/// A value that is `first + round * step`, wrapping.
#[derive(Clone, Copy)]
struct Linear {
    first: Value,
    step: Value,
    has_product: bool,
}

/// Opens the loop with more values, if any pays. Gives each index with its loop value and its step.
fn begin_loop(rewriter: &mut Rewriter, counted: &Counted) -> Option<Vec<(Value, Value, Value)>> {
    let (function, start) = (rewriter.source, counted.start);
    if counted.repeat.index() - start.index() > MAX_LOOP_LENGTH {
        return None;
    }
    let mut first = rewriter.get_listed(start);
    let counter = Linear { first: first[counted.slot], step: rewriter.get(counted.step), has_product: false };
    let mut known = FxHashMap::from_iter([(counted.test.low, counter)]);
    let mut indices = Vec::new();
    for value in between(counted.test.end, counted.repeat) {
        if let Some(linear) = linear(rewriter, value, start, &known) {
            known.insert(value, linear);
        } else if let Some(Linear { has_product: true, .. }) =
            function.op(value).address().and_then(|at| known.get(&at.index))
        {
            indices.extend(
                function.op(value).address().map(|at| at.index).filter(|index| !indices.contains(index)),
            );
        }
    }
    if !(1..=MAX_INDICES).contains(&indices.len()) {
        return None;
    }
    let own = first.len();
    first.extend(indices.iter().map(|index| known[index].first));
    let (region, values) = rewriter.out.begin_loop(&first);
    rewriter.set(start, region);
    rewriter.set_results(start, &values);
    Some(
        indices
            .iter()
            .zip(&values[own..])
            .map(|(&index, &current)| (index, current, known[&index].step))
            .collect(),
    )
}

fn linear(
    rewriter: &mut Rewriter,
    value: Value,
    start: Value,
    known: &FxHashMap<Value, Linear>,
) -> Option<Linear> {
    let Op::Binary(operator, a, b) = rewriter.source.op(value) else { return None };
    let (varying, fixed) = if a < start && operator.commutes() { (b, a) } else { (a, b) };
    let linear = *known.get(&varying).filter(|_| fixed < start)?;
    let fixed = rewriter.get(fixed);
    let mut apply = |to| binary(&mut rewriter.out, operator, to, fixed);
    match operator {
        Binary::Add | Binary::Sub => Some(Linear { first: apply(linear.first), ..linear }),
        Binary::Mul => {
            Some(Linear { first: apply(linear.first), step: apply(linear.step), has_product: true })
        }
        _ => None,
    }
}
