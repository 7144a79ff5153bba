//! Casts.

use lanework_ir::{Constant, Type};
use naga::MathFunction as Math;

use super::code::{ShaderExpr, register};

/// Clears the bits of a register that `ty` does not have. If NVIDIA's compiler knew the mask, it would compute in the
/// narrow type, for which it lacks some instructions.
pub fn wrap(a: ShaderExpr<'_>, ty: Type) -> ShaderExpr<'_> {
    if ty.is_integer() && ty.size() < 4 { a & a.with_unknown_bits((1 << ty.bits()) - 1) } else { a }
}

/// A signed integer of the type `ty`, as an `I32` or `I64`. NVIDIA's compiler must not guess its sign: it takes
/// absolute values and squares for positive, though they may have wrapped.
pub fn signed(a: ShaderExpr<'_>, ty: Type) -> ShaderExpr<'_> {
    match ty.size() {
        8 => a.veiled().bitcast(Type::I64),
        4 => a.veiled().bitcast(Type::I32),
        _ => (a << (32 - ty.bits())).veiled().bitcast(Type::I32) >> (32 - ty.bits()),
    }
}

/// The value of the type `ty` that has these bits.
pub fn from_bits(bits: ShaderExpr<'_>, ty: Type) -> ShaderExpr<'_> {
    if ty == Type::Bool { bits.ne(0) } else { bits.bitcast(register(ty)) }
}

/// Rust's `as`.
pub fn cast(a: ShaderExpr<'_>, from: Type, to: Type) -> ShaderExpr<'_> {
    let number = match from {
        Type::Bool => a.bits(),
        _ if from.is_signed() => signed(a, from),
        _ => a,
    };
    if to.is_float() {
        number.convert(to)
    } else if from.is_float() {
        saturate(a, to)
    } else if from.is_signed() && to.size() == 8 {
        number.convert(Type::I64).bits()
    } else {
        wrap(number.bits().convert(register(to)), to)
    }
}

fn saturate(a: ShaderExpr<'_>, to: Type) -> ShaderExpr<'_> {
    let float = |value: f64| a.with_bits(Constant::float(a.ty, value).bits());
    let magnitude = to.bits() - u32::from(to.is_signed());
    let end = 2f64.powi(magnitude as i32);
    let least = float(if to.is_signed() { -end } else { 0.0 });
    let integer = match (to.is_signed(), to.size()) {
        (true, 8) => Type::I64,
        (true, _) => Type::I32,
        (false, _) => register(to),
    };
    // Whatever this gives for a NaN or too large a number is not used.
    let converted = wrap(a.math(Math::Max, &[least]).convert(integer).bits(), to);
    let greatest = converted.with_bits(u64::MAX >> (64 - magnitude));
    let saturated = a.lt(float(end)).select(converted, float(end).le(a).select(greatest, 0));
    // If only the low half is used, NVIDIA's compiler converts to 32 bits, and so saturates there.
    if to.size() == 8 { saturated.hidden() } else { saturated }
}
