//! Writes what the analyses found into the operators, where it outlasts inlining and a planner's cuts.

use lanework_ir::{Binary, Builder, EntitySet, FloatMode, Function, Module, Op, Value};

use super::contexts::FloatFacts;
use super::demand::Rounding;
use super::{delicate_sums, factors, is_square, terms};

/// Marks the products that must be rounded, and leaves a sum's order open just where that cannot hurt.
pub(super) fn mark(module: &Module, mut function: Function, facts: &FloatFacts) -> Function {
    let mut rounded = EntitySet::new();
    rounded.extend(function.values().filter(|&value| facts.demand(value).rounding == Rounding::Exact));
    let mut closed = delicate_sums(&function);
    for sum in function.values().filter(|&value| facts.signs.is_difference(&function, value)) {
        let [a, b] = terms(&function, sum).expect("a difference is a sum").map(|term| term.magnitude);
        let rounding = facts.demand(sum).rounding;
        if may_tie(&function, [a, b], rounding) {
            rounded.extend([a, b]);
        }
        if is_open(&function, sum) && rounding < Rounding::Watched {
            // A sum of one sign within it was in parentheses.
            closed.extend([a, b].into_iter().filter(|&term| !is_open(&function, term)));
        } else {
            closed.insert(sum);
        }
    }
    for value in function.values() {
        let Op::Binary(operator, a, b) = function.op(value) else { continue };
        let may_open = module.float_mode == FloatMode::Faithful && !closed.contains(value);
        let marked = match operator {
            _ if !function.ty(value).is_float() => continue,
            Binary::Mul if rounded.contains(value) && module.fuse => Binary::MulRounded,
            Binary::Add | Binary::AddAnyOrder if may_open && !rounded.contains(value) => Binary::AddAnyOrder,
            Binary::AddAnyOrder => Binary::Add,
            _ => continue,
        };
        function.set_op(value, Op::Binary(marked, a, b));
    }
    function
}

/// Whether a difference of two products is likely to be tested for a tie later, outside the program or by eye.
fn may_tie(function: &Function, terms: [Value; 2], rounding: Rounding) -> bool {
    let [Some(first), Some(second)] = terms.map(|term| factors(function, term)) else { return false };
    rounding == Rounding::Shown || is_square(function, first) && is_square(function, second)
}

pub(super) fn is_open(function: &Function, value: Value) -> bool {
    matches!(function.op(value), Op::Binary(Binary::AddAnyOrder, ..))
}

/// Takes the marks off again, for the passes that keep every rounding.
pub(crate) fn unmark(module: &mut Module) {
    let marked = |op| if let Op::Unary(operator, a) = op { operator.is_mark().then_some(a) } else { None };
    for function in &mut module.functions {
        for value in function.values() {
            if let Op::Binary(operator, a, b) = function.op(value) {
                function.set_op(value, Op::Binary(operator.plain(), a, b));
            }
        }
        if function.ops().any(|op| marked(op).is_some()) {
            // The builder drops a cast to the same type.
            *function = Builder::edited(function, |_, op| Some(marked(op).map_or(op, Op::Cast)));
        }
    }
}
