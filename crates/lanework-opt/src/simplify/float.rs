//! Identities of floats: those that keep every result, and those of algebra.

use lanework_ir::{Binary, Builder, Constant, FloatMode, Math1, Op, Type, Unary, Value, eval};

use super::integer::{cast, ordered};
use crate::floats::Signed;

/// Pushes an instruction whose value is a float, or something simpler that `mode` lets stand for it.
pub(super) fn push(out: &mut Builder, op: Op, ty: Type, mode: FloatMode) -> Value {
    if let Some(folded) = eval::fold(op, ty, |operand| out.function().constant(operand)) {
        return out.constant(folded);
    }
    if mode == FloatMode::Algebra
        && let Some(result) = algebra(out, op, ty)
    {
        return result.value(out);
    }
    match op {
        Op::Unary(Unary::Neg, a) => (-Signed::of(out.function(), a)).value(out),
        Op::Unary(Unary::Abs, a) => match out.function().op(a) {
            Op::Unary(Unary::Abs | Unary::Neg, inner) => out.unary(Unary::Abs, inner),
            _ => out.unary(Unary::Abs, a),
        },
        Op::Binary(operator, a, b) => exact(out, operator, a, b),
        Op::Fma(a, b, c) => {
            let (a, b) = ordered(out, a, b);
            out.fma(a, b, c)
        }
        Op::Cast(a) => cast(out, a, ty),
        _ => out.push(op, Some(ty)),
    }
}

fn number(out: &Builder, value: Value) -> Option<f64> {
    out.function().constant(value).map(Constant::to_f64)
}

/// `1 / x`, where multiplying by it is the same as dividing by `x`.
fn exact_reciprocal(x: f64, ty: Type) -> Option<Constant> {
    let reciprocal = Constant::float(ty, x.recip());
    let is_power_of_two = x.is_normal() && x.to_bits() << 12 == 0;
    (is_power_of_two && reciprocal.to_f64() * x == 1.0).then_some(reciprocal)
}

fn exact(out: &mut Builder, operator: Binary, a: Value, b: Value) -> Value {
    use Binary::*;
    // Of two zeros `min` and `max` may give either, so their operands stay as written.
    let (a, b) = if matches!(operator, Add | Mul) { ordered(out, a, b) } else { (a, b) };
    let (x, y) = (Signed::of(out.function(), a), Signed::of(out.function(), b));
    match (operator, number(out, b)) {
        (Add, Some(zero)) if zero == 0.0 && zero.is_sign_negative() => a,
        (Sub, Some(zero)) if zero == 0.0 && zero.is_sign_positive() => a,
        (Mul | Div, Some(1.0)) => a,
        (Mul | Div, Some(-1.0)) => (-x).value(out),
        (Div, Some(divisor)) if let Some(reciprocal) = exact_reciprocal(divisor, out.function().ty(a)) => {
            let b = out.constant(reciprocal);
            out.binary(Mul, a, b)
        }
        (Add, _) if y.negative => out.binary(Sub, a, y.magnitude),
        (Add, _) if x.negative => out.binary(Sub, b, x.magnitude),
        (Sub, _) if y.negative => {
            let (a, b) = ordered(out, a, y.magnitude);
            out.binary(Add, a, b)
        }
        (Mul | Div, _) if x.negative && y.negative => out.binary(operator, x.magnitude, y.magnitude),
        _ => out.binary(operator, a, b),
    }
}

/// Moves signs outwards, so that results which differ only in sign are computed once.
fn algebra(out: &mut Builder, op: Op, ty: Type) -> Option<Signed> {
    Some(match op {
        Op::Binary(operator @ (Binary::Add | Binary::Sub | Binary::Mul | Binary::Div), a, b) => {
            let (a, b) = (split(out, a), split(out, b));
            match operator {
                Binary::Add => sum(out, a, b),
                Binary::Sub => sum(out, a, -b),
                _ => product(out, operator, a, b),
            }
        }
        Op::Fma(a, b, c) => {
            let (a, b, c) = (split(out, a), split(out, b), split(out, c));
            let is_trivial = |x: Signed| matches!(number(out, x.magnitude), Some(0.0 | 1.0));
            if is_trivial(a) || is_trivial(b) || is_zero(out, c) {
                let product = product(out, Binary::Mul, a, b);
                return Some(sum(out, product, c));
            }
            let negative = a.negative != b.negative;
            let (a, b) = ordered(out, a.magnitude, b.magnitude);
            let c = c.negated_if(negative).value(out);
            Signed { magnitude: out.fma(a, b, c), negative }
        }
        Op::Cast(a) if out.function().ty(a).is_float() => {
            let a = split(out, a);
            Signed { magnitude: cast(out, a.magnitude, ty), ..a }
        }
        Op::Math1(function @ (Math1::Sin | Math1::Cos), a) => {
            let a = split(out, a);
            let magnitude = out.push(Op::Math1(function, a.magnitude), Some(ty));
            Signed { magnitude, negative: a.negative && function == Math1::Sin }
        }
        _ => return None,
    })
}

/// As [`Signed::of`], and takes the sign out of a constant too.
fn split(out: &mut Builder, value: Value) -> Signed {
    match out.function().constant(value) {
        Some(constant) if constant.to_f64() < 0.0 => {
            Signed { magnitude: out.constant(eval::unary(Unary::Neg, constant)), negative: true }
        }
        _ => Signed::of(out.function(), value),
    }
}

fn is_zero(out: &Builder, x: Signed) -> bool {
    number(out, x.magnitude) == Some(0.0)
}

fn sum(out: &mut Builder, a: Signed, b: Signed) -> Signed {
    if is_zero(out, a) || is_zero(out, b) {
        return if is_zero(out, b) { a } else { b };
    }
    let (a, b) = if ordered(out, a.magnitude, b.magnitude).0 == a.magnitude { (a, b) } else { (b, a) };
    if a == -b {
        return Signed::plus(out.constant(Constant::float(out.function().ty(a.magnitude), 0.0)));
    }
    let operator = if a.negative == b.negative { Binary::Add } else { Binary::Sub };
    Signed { magnitude: out.binary(operator, a.magnitude, b.magnitude), ..a }
}

/// A multiplication or a division.
fn product(out: &mut Builder, operator: Binary, a: Signed, b: Signed) -> Signed {
    if is_zero(out, a) || (operator == Binary::Mul && is_zero(out, b)) {
        return Signed::plus(out.constant(Constant::float(out.function().ty(a.magnitude), 0.0)));
    }
    let product = exact(out, operator, a.magnitude, b.magnitude);
    Signed::of(out.function(), product).negated_if(a.negative != b.negative)
}
