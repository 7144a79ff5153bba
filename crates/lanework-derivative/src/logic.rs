//! Conditions, with the simplifications that let the two arms of a branch add up to what came before it.

use lanework_ir::{Binary, Builder, Function, Op, Unary, Value};

pub fn truth(code: &Function, a: Value) -> Option<bool> {
    code.constant(a).map(|constant| constant.bits() != 0)
}

pub fn not(out: &mut Builder, a: Value) -> Value {
    match out.function().op(a) {
        Op::Unary(Unary::Not, inner) => inner,
        _ => out.unary(Unary::Not, a),
    }
}

pub fn and(out: &mut Builder, a: Value, b: Value) -> Value {
    match () {
        _ if implies(out.function(), a, b) => a,
        _ if implies(out.function(), b, a) => b,
        _ => out.binary(Binary::And, a, b),
    }
}

pub fn or(out: &mut Builder, a: Value, b: Value) -> Value {
    match () {
        _ if implies(out.function(), a, b) => b,
        _ if implies(out.function(), b, a) => a,
        _ => divided(out, a, b).unwrap_or_else(|| out.binary(Binary::Or, a, b)),
    }
}

/// The condition that holds if either does, where the two are plainly the arms of one branch.
pub fn divided(out: &mut Builder, a: Value, b: Value) -> Option<Value> {
    let code = out.function();
    let are_opposite =
        |a, b| code.op(a) == Op::Unary(Unary::Not, b) || code.op(b) == Op::Unary(Unary::Not, a);
    match (code.op(a), code.op(b)) {
        _ if are_opposite(a, b) => Some(out.constant(true)),
        (Op::Binary(Binary::And, outer, a), Op::Binary(Binary::And, same, b)) => {
            (outer == same && are_opposite(a, b)).then_some(outer)
        }
        _ => None,
    }
}

fn implies(code: &Function, a: Value, b: Value) -> bool {
    a == b
        || truth(code, a) == Some(false)
        || truth(code, b) == Some(true)
        || matches!(code.op(a), Op::Binary(Binary::And, x, y) if x == b || y == b)
        || matches!(code.op(b), Op::Binary(Binary::Or, x, y) if x == a || y == a)
}
