//! Integer range analysis, and the passes that use it.

mod analysis;
mod facts;
pub(crate) mod interval;
mod narrow;

pub(crate) use analysis::Analysis;
pub use narrow::narrow_integers;
pub(crate) use narrow::{Claims, narrow_with};

use lanework_ir::{Binary, EntitySet, Function, Module, Op, Rewriter, Type, Value};

use crate::walk::each_function;

/// Removes the checks that cannot fail, and replaces conditions that are certain with constants. It says
/// whether it changed anything, and leaves constant branches and dead code behind.
pub fn remove_proved_checks(module: &mut Module) -> bool {
    each_function(module, |module, function| prove_with(module, function, EntitySet::new()))
}

/// `naturals` are taken to lie from 0 to `i32::MAX`.
pub(crate) fn prove_with(
    module: &Module,
    function: &Function,
    naturals: EntitySet<Value>,
) -> Option<Function> {
    if !function.ops().any(|op| matches!(op, Op::Compare(..) | Op::Check { .. } | Op::If(_))) {
        return None;
    }
    let mut analysis = Analysis::new(module, function, naturals);
    let mut rewriter = Rewriter::new(function);
    let mut changed = false;
    for value in rewriter.body() {
        let mut op = rewriter.import(value);
        if let Some(equal) = equal_operand(&mut analysis, function, value) {
            rewriter.set(value, rewriter.get(equal));
            changed = true;
        } else {
            if let Some(truth) = decisive_condition(function, value).and_then(|c| analysis.facts.truth(c)) {
                let known = rewriter.out.constant(truth);
                match &mut op {
                    Op::If(condition) | Op::Select(condition, ..) | Op::Check { ok: condition, .. } => {
                        *condition = known
                    }
                    _ => op = Op::Const(truth.into()),
                }
                changed = true;
            }
            if !matches!(op, Op::Check { ok, .. } if rewriter.out.function().op(ok) == Op::Const(1)) {
                rewriter.replace(value, op);
            }
        }
        analysis.step(value);
    }
    changed.then(|| rewriter.finish())
}

/// The `Bool` that an instruction tests, or is.
fn decisive_condition(function: &Function, value: Value) -> Option<Value> {
    match function.op(value) {
        Op::If(condition) | Op::Select(condition, ..) | Op::Check { ok: condition, .. } => Some(condition),
        Op::Compare(..) => Some(value),
        _ => None,
    }
}

/// The operand that an instruction is sure to equal.
fn equal_operand(analysis: &mut Analysis, function: &Function, value: Value) -> Option<Value> {
    let Op::Binary(operator, a, b) = function.op(value) else { return None };
    let ty = function.try_ty(value).filter(|ty| !ty.is_float())?;
    let facts = &analysis.facts;
    let mut either_way = [(a, b), (b, a)].into_iter();
    match operator {
        Binary::Min => either_way.find(|&(x, y)| facts.is_ordered(x, 0, y)).map(|(x, _)| x),
        Binary::Max => either_way.find(|&(x, y)| facts.is_ordered(y, 0, x)).map(|(x, _)| x),
        Binary::Rem if facts.interval(a).low >= 0 && facts.is_ordered(a, 1, b) => Some(a),
        Binary::And if ty == Type::Bool => either_way.find(|&(x, y)| implies(analysis, x, y)).map(|(x, _)| x),
        _ => None,
    }
}

fn implies(analysis: &mut Analysis, premise: Value, conclusion: Value) -> bool {
    let mark = analysis.facts.mark();
    analysis.assume(premise, true);
    let follows = analysis.facts.truth(conclusion) == Some(true);
    analysis.facts.forget(mark);
    follows
}
