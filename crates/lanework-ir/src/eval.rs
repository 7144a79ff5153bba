//! What each pure instruction computes.

use crate::{Binary, Compare, Constant, FloatFormat, HostFunction, Math, Op, Type, Unary, Value};

/// Applies an expression to floats in their own precision.
macro_rules! on_floats {
    (|$first:ident $(, $rest:ident)*| $body:expr) => {
        match FloatFormat::of($first.ty()) {
            FloatFormat::F32 => {
                let $first = f32::from_bits($first.bits() as u32);
                $(let $rest = f32::from_bits($rest.bits() as u32);)*
                Constant::from($body)
            }
            FloatFormat::F64 => {
                let $first = f64::from_bits($first.bits());
                $(let $rest = f64::from_bits($rest.bits());)*
                Constant::from($body)
            }
        }
    };
}

/// The value of type `ty` that an instruction has if `known` has all the operands that decide it.
#[inline]
pub fn fold(op: Op, ty: Type, known: impl Fn(Value) -> Option<Constant>) -> Option<Constant> {
    Some(match op {
        Op::Const(bits) => Constant::from_bits(ty, bits),
        Op::Unary(operator, a) => unary(operator, known(a)?),
        Op::Binary(operator, a, b) => binary(operator, known(a)?, known(b)?),
        Op::Compare(operator, a, b) => compare(operator, known(a)?, known(b)?).into(),
        Op::Math(function, operands) => math(function, |position| known(operands[position]))?,
        Op::Fma(a, b, c) => fma(known(a)?, known(b)?, known(c)?),
        Op::Select(condition, a, b) => known(if known(condition)?.bits() != 0 { a } else { b })?,
        Op::Cast(a) => cast(known(a)?, ty),
        Op::Bitcast(a) => Constant::from_bits(ty, known(a)?.bits()),
        _ => return None,
    })
}

/// See [`Unary`].
pub fn unary(operator: Unary, a: Constant) -> Constant {
    let (ty, bits) = (a.ty(), a.bits());
    let unused = 64 - ty.bits();
    match operator {
        Unary::Neg if ty.is_float() => on_floats!(|a| -a),
        Unary::Abs if ty.is_float() => on_floats!(|a| a.abs()),
        Unary::Neg => Constant::from_bits(ty, bits.wrapping_neg()),
        Unary::Abs => Constant::from_bits(ty, a.integer().unsigned_abs() as u64),
        Unary::Not => Constant::from_bits(ty, !bits),
        Unary::Sqrt => on_floats!(|a| a.sqrt()),
        Unary::Floor => on_floats!(|a| a.floor()),
        Unary::Ceil => on_floats!(|a| a.ceil()),
        Unary::Trunc => on_floats!(|a| a.trunc()),
        Unary::RoundTiesEven => on_floats!(|a| a.round_ties_even()),
        Unary::CountOnes => bits.count_ones().into(),
        Unary::LeadingZeros => (bits.leading_zeros() - unused).into(),
        Unary::TrailingZeros => bits.trailing_zeros().min(ty.bits()).into(),
        Unary::ReverseBits => Constant::from_bits(ty, bits.reverse_bits() >> unused),
        Unary::Watched | Unary::Unwatched => a,
    }
}

/// See [`Binary`]. An integer divided by zero gives 0 here.
pub fn binary(operator: Binary, a: Constant, b: Constant) -> Constant {
    let (operator, ty) = (operator.plain(), a.ty());
    if ty.is_float() {
        return on_floats!(|a, b| match operator {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::Div => a / b,
            Binary::Min => a.min(b),
            Binary::Max => a.max(b),
            Binary::CopySign => a.copysign(b),
            _ => unreachable!("`{}` takes no floats", operator.name()),
        });
    }
    let (x, y) = (a.integer(), b.integer());
    let result = match operator {
        Binary::Add => x + y,
        Binary::Sub => x - y,
        Binary::Mul => x.wrapping_mul(y),
        Binary::Div => x.checked_div(y).unwrap_or(0),
        Binary::Rem => x.checked_rem(y).unwrap_or(0),
        Binary::MulHigh => x.wrapping_mul(y) >> ty.bits(),
        Binary::Min => x.min(y),
        Binary::Max => x.max(y),
        Binary::And => x & y,
        Binary::Or => x | y,
        Binary::Xor => x ^ y,
        Binary::Shl => x << (y as u32 % ty.bits()),
        Binary::Shr => x >> (y as u32 % ty.bits()),
        Binary::CopySign | Binary::AddAnyOrder | Binary::MulRounded => {
            unreachable!("`{}` takes floats", operator.name())
        }
    };
    Constant::from_bits(ty, result as u64)
}

/// See [`Compare`].
pub fn compare(operator: Compare, a: Constant, b: Constant) -> bool {
    let order = if a.ty().is_float() {
        a.to_f64().partial_cmp(&b.to_f64())
    } else {
        Some(a.integer().cmp(&b.integer()))
    };
    order.map_or(operator == Compare::Ne, |order| match operator {
        Compare::Eq => order.is_eq(),
        Compare::Ne => order.is_ne(),
        Compare::Lt => order.is_lt(),
        Compare::Le => order.is_le(),
    })
}

/// `a * b + c`, rounded once.
pub fn fma(a: Constant, b: Constant, c: Constant) -> Constant {
    on_floats!(|a, b, c| a.mul_add(b, c))
}

/// Rust's `as`.
pub fn cast(a: Constant, to: Type) -> Constant {
    match (a.ty().is_float(), to.float_format()) {
        (true, Some(_)) => Constant::float(to, a.to_f64()),
        (true, None) => {
            let greatest = (1i128 << (to.bits() - u32::from(to.is_signed()))) - 1;
            let least = if to.is_signed() { -greatest - 1 } else { 0 };
            Constant::from_bits(to, (a.to_f64() as i128).clamp(least, greatest) as u64)
        }
        (false, Some(FloatFormat::F32)) => (a.integer() as f32).into(),
        (false, Some(FloatFormat::F64)) => (a.integer() as f64).into(),
        (false, None) => Constant::from_bits(to, a.integer() as u64),
    }
}

/// See [`Math`]. A function whose row has no [`HostFunction`] is left to the math library, which alone defines it.
pub fn math(function: Math, operand: impl Fn(usize) -> Option<Constant>) -> Option<Constant> {
    let first = operand(0)?;
    let result = match function.row().host {
        HostFunction::ByRoutine => return None,
        HostFunction::One(host) => host(first.to_f64()),
        HostFunction::Two(host) => host(first.to_f64(), operand(1)?.to_f64()),
    };
    Some(Constant::float(first.ty(), result))
}
