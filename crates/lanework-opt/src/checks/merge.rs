//! Tests a run of checks with one branch.
//!
//! A load cannot start before the branch of its check, so checks between loads make each wait for the last.
//! Checks that depend on no load in between move up to the first, behind one test of them all:
//!
//! ```text
//! if !(ok1 & ok2) { check ok1; check ok2; unreachable }
//! ```

use lanework_ir::{Binary, Function, Module, Op, Rewriter, Value};
use rustc_hash::FxHashSet;

use crate::simplify::integer::binary;
use crate::walk::{after, between, each_function};

/// Each check that moves keeps its index in a register until its access.
const MAX_CHECKS: usize = 16;
const MAX_DISTANCE: usize = 256;

/// Merges runs of checks, and says whether there was any.
pub fn merge_checks(module: &mut Module) -> bool {
    each_function(module, |_, function| merge(function))
}

fn merge(function: &Function) -> Option<Function> {
    if !function.ops().any(|op| matches!(op, Op::Check { .. })) {
        return None;
    }
    let mut rewriter = Rewriter::new(function);
    let mut moved = FxHashSet::default();
    for value in rewriter.body() {
        if moved.contains(&value) {
            continue;
        }
        let checks = run_from(function, value);
        if checks.len() < 2 {
            rewriter.copy(value);
            continue;
        }
        for early in needed_by(function, &checks) {
            rewriter.copy(early);
            moved.insert(early);
        }
        test_together(&mut rewriter, &checks);
        moved.extend(checks);
    }
    (!moved.is_empty()).then(|| rewriter.finish())
}

/// The checks that can stand together with `first`, itself included.
fn run_from(function: &Function, first: Value) -> Vec<Value> {
    let mut checks = Vec::new();
    if !matches!(function.op(first), Op::Check { .. }) {
        return checks;
    }
    let mut loaded = [false; MAX_DISTANCE];
    for (distance, value) in between(first, Value::new(function.len())).take(MAX_DISTANCE).enumerate() {
        let mut waits = false;
        function.for_each_operand(value, |operand| {
            waits |= operand >= first && loaded[operand.index() - first.index()]
        });
        match function.op(value) {
            Op::Check { .. } if !waits && checks.len() < MAX_CHECKS => checks.push(value),
            Op::Load(_) => loaded[distance] = true,
            op if op.is_pure() => loaded[distance] = waits,
            // One of these is sure to fail; they may be a run that is merged already.
            Op::Unreachable => return Vec::new(),
            _ => break,
        }
    }
    checks
}

/// The instructions between the checks that their operands need, in order.
fn needed_by(function: &Function, checks: &[Value]) -> Vec<Value> {
    let mut needed: FxHashSet<_> = checks.iter().copied().collect();
    let span = || between(checks[0], after(checks[checks.len() - 1]));
    for value in span().rev() {
        if needed.contains(&value) {
            function.for_each_operand(value, |operand| needed.extend([operand]));
        }
    }
    span().filter(|value| needed.contains(value) && !checks.contains(value)).collect()
}

fn test_together(rewriter: &mut Rewriter, checks: &[Value]) {
    rewriter.out.site = rewriter.source.site(checks[0]);
    let mut all = rewriter.out.constant(true);
    // Indices mostly rise, so the last condition often implies the others, which range analysis then drops.
    for &check in checks.iter().rev() {
        if let Op::Check { ok, .. } = rewriter.source.op(check) {
            let ok = rewriter.get(ok);
            all = binary(&mut rewriter.out, Binary::And, all, ok);
        }
    }
    let region = rewriter.out.begin_if(all);
    rewriter.out.break_to(region, &[]);
    rewriter.out.begin_else();
    checks.iter().for_each(|&check| rewriter.copy(check));
    rewriter.out.push(Op::Unreachable, None);
    rewriter.out.end(&[]);
}
