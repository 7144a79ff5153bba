//! Identities of integers and `Bool`s, and of the instructions that take any type.

use lanework_ir::{Binary, Builder, Compare, Constant, Op, Type, Unary, Value, eval};

/// Pushes an instruction, or something simpler that has the same value.
pub(crate) fn push(out: &mut Builder, op: Op, ty: Type) -> Value {
    if let Some(folded) = eval::fold(op, ty, |operand| out.function().constant(operand)) {
        return out.constant(folded);
    }
    match op {
        Op::Unary(operator, a) => unary(out, operator, a),
        Op::Binary(operator, a, b) => binary(out, operator, a, b),
        Op::Compare(operator, a, b) => compare(out, operator, a, b),
        Op::Select(condition, a, b) => select(out, condition, a, b),
        Op::Cast(a) => cast(out, a, ty),
        Op::Bitcast(a) if let Op::Bitcast(first) = out.function().op(a) => out.bitcast(first, ty),
        _ => out.push(op, Some(ty)),
    }
}

/// A constant last, and otherwise the earlier value first, so that `a + b` and `b + a` merge.
pub(super) fn ordered(out: &Builder, a: Value, b: Value) -> (Value, Value) {
    let key = |value| (out.function().constant(value).is_some(), value);
    if key(a) <= key(b) { (a, b) } else { (b, a) }
}

pub(crate) fn not(out: &mut Builder, a: Value) -> Value {
    unary(out, Unary::Not, a)
}

fn unary(out: &mut Builder, operator: Unary, a: Value) -> Value {
    match (operator, out.function().op(a)) {
        (Unary::Not | Unary::Neg, Op::Unary(inner, x)) if inner == operator => x,
        (Unary::Not, Op::Compare(Compare::Eq, x, y)) => out.compare(Compare::Ne, x, y),
        (Unary::Not, Op::Compare(Compare::Ne, x, y)) => out.compare(Compare::Eq, x, y),
        // With a NaN, `!(x < y)` is not `y <= x`.
        (Unary::Not, Op::Compare(order, x, y)) if !out.function().ty(x).is_float() => {
            out.compare(if order == Compare::Lt { Compare::Le } else { Compare::Lt }, y, x)
        }
        _ => out.unary(operator, a),
    }
}

pub(crate) fn binary(out: &mut Builder, operator: Binary, a: Value, b: Value) -> Value {
    use Binary::*;
    let (a, b) = if operator.commutes() { ordered(out, a, b) } else { (a, b) };
    let function = out.function();
    if let Some(constant) = function.constant(b) {
        return with_constant(out, operator, a, constant);
    }
    match (operator, function.op(a), function.op(b)) {
        (And | Or | Min | Max, ..) if a == b => a,
        (Sub | Xor, ..) if a == b => out.constant(Constant::from_bits(function.ty(a), 0)),
        (Sub, Op::Binary(Add, x, y), _) if x == b => y,
        (Sub, Op::Binary(Add, x, y), _) | (Add, Op::Binary(Sub, x, y), _) if y == b => x,
        (Add, _, Op::Binary(Sub, x, y)) if y == a => x,
        _ => out.binary(operator, a, b),
    }
}

fn with_constant(out: &mut Builder, operator: Binary, a: Value, constant: Constant) -> Value {
    use Binary::*;
    let (ty, bits) = (out.function().ty(a), constant.bits());
    let of_type = |bits| Constant::from_bits(ty, bits);
    let all_ones = constant == of_type(u64::MAX);
    let inner = match out.function().op(a) {
        Op::Binary(inner, x, y) => out.function().constant(y).map(|first| (inner, x, first)),
        _ => None,
    };
    let (operator, a, constant) = match (operator, inner) {
        (Add | Sub, _) => {
            let signed = |operator, bits: u64| if operator == Sub { bits.wrapping_neg() } else { bits };
            let (a, first) = match inner {
                Some((inner @ (Add | Sub), x, first)) => (x, signed(inner, first.bits())),
                _ => (a, 0),
            };
            return offset(out, a, of_type(first.wrapping_add(signed(operator, bits))));
        }
        (Or | Xor, _) if bits == 0 => return a,
        (Mul | Div, _) if bits == 1 => return a,
        (And, _) if all_ones => return a,
        (Shl | Shr, _) if bits.is_multiple_of(ty.bits().into()) => return a,
        (Xor, _) if all_ones => return not(out, a),
        (Mul | MulHigh | And, _) if bits == 0 => return out.constant(constant),
        (Or, _) if all_ones => return out.constant(constant),
        (Rem, _) if bits == 1 => return out.constant(of_type(0)),
        (Shl | Shr, _) => (operator, a, (bits as u32 % ty.bits()).into()),
        (Div, _) if !ty.is_signed() && bits.is_power_of_two() => (Shr, a, bits.trailing_zeros().into()),
        (Rem, _) if !ty.is_signed() && bits.is_power_of_two() => (And, a, of_type(bits - 1)),
        (Mul | And | Or | Xor | Min | Max, Some((inner, x, first))) if inner == operator => {
            (operator, x, eval::binary(operator, first, constant))
        }
        _ => (operator, a, constant),
    };
    let b = out.constant(constant);
    out.binary(operator, a, b)
}

/// `a + step`, as a subtraction where the top bit of `step` is set.
fn offset(out: &mut Builder, a: Value, step: Constant) -> Value {
    if step.bits() == 0 {
        return a;
    }
    let backwards = step.bits() >> (step.ty().bits() - 1) != 0;
    let b = out.constant(if backwards { eval::unary(Unary::Neg, step) } else { step });
    out.binary(if backwards { Binary::Sub } else { Binary::Add }, a, b)
}

fn compare(out: &mut Builder, operator: Compare, a: Value, b: Value) -> Value {
    let symmetric = matches!(operator, Compare::Eq | Compare::Ne);
    let (a, b) = if symmetric { ordered(out, a, b) } else { (a, b) };
    let ty = out.function().ty(a);
    match out.function().constant(b) {
        _ if a == b && !ty.is_float() => out.constant(matches!(operator, Compare::Eq | Compare::Le)),
        Some(known) if symmetric && ty == Type::Bool => {
            if (known.bits() != 0) == (operator == Compare::Eq) {
                a
            } else {
                not(out, a)
            }
        }
        _ => out.compare(operator, a, b),
    }
}

pub(crate) fn select(out: &mut Builder, condition: Value, a: Value, b: Value) -> Value {
    let function = out.function();
    let (condition, a, b) = match function.op(condition) {
        Op::Unary(Unary::Not, inverse) => (inverse, b, a),
        _ => (condition, a, b),
    };
    let chosen = |value, first: bool| match function.op(value) {
        Op::Select(same, x, y) if same == condition => {
            if first {
                x
            } else {
                y
            }
        }
        _ => value,
    };
    let (a, b) = (chosen(a, true), chosen(b, false));
    let truth = |value| {
        function.constant(value).filter(|known| known.ty() == Type::Bool).map(|known| known.bits() != 0)
    };
    let (operator, inverted, other) = match (truth(a), truth(b)) {
        _ if a == b => return a,
        (Some(true), _) => (Binary::Or, false, b),
        (_, Some(false)) => (Binary::And, false, a),
        (Some(false), _) => (Binary::And, true, b),
        (_, Some(true)) => (Binary::Or, true, a),
        (None, None) => return out.select(condition, a, b),
    };
    let condition = if inverted { not(out, condition) } else { condition };
    binary(out, operator, condition, other)
}

/// Whether `to` has every value of the integer or `Bool` type `from`.
fn holds(to: Type, from: Type) -> bool {
    to.is_integer() && to.bits() > from.bits() && (to.is_signed() || !from.is_signed())
}

pub(crate) fn cast(out: &mut Builder, a: Value, to: Type) -> Value {
    let function = out.function();
    if let Op::Cast(first) = function.op(a) {
        let (from, via) = (function.ty(first), function.ty(a));
        let truncates = via.is_integer() && to.is_integer() && to.bits() <= via.bits();
        let direct = match from.float_format() {
            Some(from) => via.float_format().is_some_and(|via| via.holds(from)),
            None => truncates || holds(via, from),
        };
        if direct {
            return out.cast(first, to);
        }
    }
    out.cast(a, to)
}
