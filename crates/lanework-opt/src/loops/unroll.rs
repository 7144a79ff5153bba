//! Runs several rounds of a short loop at a time, so that their loads can wait for memory together.
//!
//! ```text
//! while i + 3 * step < limit { round; round; round; round }
//! while i < limit { round }
//! ```

use lanework_ir::{Binary, Compare, Constant, Function, Module, Op, Rewriter, Space, Value};

use super::Counted;
use crate::ranges::interval::Interval;
use crate::simplify::integer;
use crate::structure::Structure;
use crate::walk::{after, after_results, between, each_function};

/// The most instructions in the rounds that run together, and the numbers of rounds to try.
const MAX_LENGTH: usize = 160;
const ROUNDS: [usize; 3] = [16, 8, 4];

/// Unrolls the short counted loops that read buffers and have no branch or check, and says whether there was any.
pub fn unroll_loops(module: &mut Module) -> bool {
    each_function(module, unroll)
}

fn unroll(module: &Module, function: &Function) -> Option<Function> {
    if !function.ops().any(|op| matches!(op, Op::Loop(_))) {
        return None;
    }
    let structure = Structure::of(function);
    let mut rewriter = Rewriter::new(function);
    let mut changed = false;
    for value in rewriter.body() {
        if let Some(counted) = Counted::of(function, &structure, value)
            && let Some(rounds) = rounds(module, function, &counted)
        {
            rewriter.out.site = function.site(value);
            let reached = write_unrolled(&mut rewriter, &counted, rounds);
            let region = rewriter.out.push_listed(&reached, Op::Loop);
            rewriter.set(value, region);
            changed = true;
        } else {
            rewriter.copy(value);
        }
    }
    changed.then(|| rewriter.finish())
}

/// The instructions of one round, without the test and the `Continue`.
fn round(function: &Function, counted: &Counted) -> impl Iterator<Item = Value> {
    let before_test = between(after_results(function, counted.start), counted.test.end)
        .take_while(|&value| function.op(value).is_pure());
    before_test.chain(between(after(counted.test.end), counted.repeat))
}

fn rounds(module: &Module, function: &Function, counted: &Counted) -> Option<usize> {
    let length = counted.repeat.index() - counted.test.end.index();
    let most = function.constant(counted.test.high).map_or(i128::MAX, |limit| {
        limit.integer() / function.constant(counted.step).map_or(1, |step| step.integer().max(1))
    });
    let rounds =
        ROUNDS.into_iter().find(|&rounds| rounds * length <= MAX_LENGTH && 2 * rounds as i128 <= most)?;
    let ops = || round(function, counted).map(|value| function.op(value));
    let reads_buffer =
        |op| matches!(op, Op::Load(at) if matches!(module[at.memory].space, Space::Buffer { .. }));
    (ops().all(|op| op.is_pure() || matches!(op, Op::Load(_) | Op::Store(..))) && ops().any(reads_buffer))
        .then_some(rounds)
}

/// A bound below which the counter has `rounds` more rounds to go. Where that would wrap, no value is below it.
fn early_limit(rewriter: &mut Rewriter, counted: &Counted, rounds: usize) -> Value {
    let (limit, step) = (rewriter.get(counted.test.high), rewriter.get(counted.step));
    let (ty, out) = (rewriter.source.ty(counted.step), &mut rewriter.out);
    let whole = Interval::of(ty);
    let [zero, least, steps, longest_step] = [0, whole.low, rounds as i128 - 1, whole.high / rounds as i128]
        .map(|value| out.constant(Constant::from_bits(ty, value as u64)));
    let span = integer::binary(out, Binary::Mul, step, steps);
    let floor = integer::binary(out, Binary::Add, span, least);
    let raised = integer::binary(out, Binary::Max, limit, floor);
    let early = integer::binary(out, Binary::Sub, raised, span);
    let (rises, fits) = (out.compare(Compare::Lt, zero, step), out.compare(Compare::Le, step, longest_step));
    let usable = integer::binary(out, Binary::And, rises, fits);
    out.select(usable, early, least)
}

/// Writes the unrolled loop, and gives the values with which the original takes over.
fn write_unrolled(rewriter: &mut Rewriter, counted: &Counted, rounds: usize) -> Vec<Value> {
    let function = rewriter.source;
    let limit = early_limit(rewriter, counted, rounds);
    let first = rewriter.get_listed(counted.start);
    let (region, mut values) = rewriter.out.begin_loop(&first);
    let done = rewriter.out.compare(Compare::Le, limit, values[counted.slot]);
    rewriter.out.jump_if(done, |out| out.break_to(region, &values));
    for remaining in (0..rounds).rev() {
        let counter = values[counted.slot];
        rewriter.set_results(counted.start, &values);
        round(function, counted).for_each(|value| rewriter.copy(value));
        values = rewriter.get_listed(counted.repeat);
        if remaining > 0 {
            let step = rewriter.get(counted.step);
            values[counted.slot] = integer::binary(&mut rewriter.out, Binary::Add, counter, step);
        }
    }
    rewriter.out.continue_to(region, &values);
    let types: Vec<_> = first.iter().map(|&value| rewriter.out.function().ty(value)).collect();
    rewriter.out.end(&types)
}
