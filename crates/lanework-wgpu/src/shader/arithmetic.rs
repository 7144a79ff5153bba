//! Arithmetic with Rust's meaning. Each function takes the IR's type beside the registers.

use lanework_ir::{Binary, Compare, Type, Unary};
use naga::MathFunction as Math;

use super::code::ShaderExpr;
use super::convert::{signed, wrap};

pub fn unary(operator: Unary, a: ShaderExpr<'_>, ty: Type) -> ShaderExpr<'_> {
    let spare = if ty.size() < 4 { 32 - ty.bits() } else { 0 };
    match operator {
        Unary::Neg => wrap(-a, ty),
        Unary::Not => wrap(!a, ty),
        Unary::Abs if ty.is_float() => a.math(Math::Abs, &[]),
        Unary::Abs => signed(a, ty).lt(0).select(wrap(-a, ty), a),
        Unary::Sqrt => a.math(Math::Sqrt, &[]),
        Unary::Floor => a.math(Math::Floor, &[]),
        Unary::Ceil => a.math(Math::Ceil, &[]),
        Unary::Trunc => a.math(Math::Trunc, &[]),
        Unary::RoundTiesEven => a.math(Math::Round, &[]),
        Unary::Watched | Unary::Unwatched => a,
        // Vulkan has these for 32 bits only.
        _ if ty.size() == 8 => {
            let [low, high] = a.halves().map(|half| unary(operator, half, Type::U32));
            match operator {
                Unary::CountOnes => low + high,
                Unary::LeadingZeros => high.eq(32).select(low + 32, high),
                Unary::TrailingZeros => low.eq(32).select(high + 32, low),
                _ => ShaderExpr::join([high, low]),
            }
        }
        Unary::CountOnes => a.math(Math::CountOneBits, &[]),
        Unary::LeadingZeros => a.math(Math::CountLeadingZeros, &[]) - spare,
        Unary::TrailingZeros => {
            a.eq(0).select(a.with_bits(ty.bits().into()), a.math(Math::CountTrailingZeros, &[]))
        }
        Unary::ReverseBits => a.math(Math::ReverseBits, &[]) >> spare,
    }
}

pub fn binary<'c>(operator: Binary, a: ShaderExpr<'c>, b: ShaderExpr<'c>, ty: Type) -> ShaderExpr<'c> {
    let is_signed = ty.is_signed();
    let back = |result: ShaderExpr<'c>| wrap(result.bitcast(a.ty), ty);
    match operator {
        Binary::Add | Binary::AddAnyOrder => wrap(a + b, ty),
        Binary::Sub => wrap(a - b, ty),
        Binary::Mul | Binary::MulRounded => wrap(a * b, ty),
        Binary::Div if is_signed => back(signed(a, ty) / signed(b, ty)),
        Binary::Rem if is_signed => back(signed(a, ty) % signed(b, ty)),
        Binary::Div => a / b,
        Binary::Rem => a % b,
        Binary::MulHigh => multiply_high(a, b, ty),
        // A shader's own minimum of floats may give a NaN.
        Binary::Min if ty.is_float() => (a.lt(b) | b.ne(b)).select(a, b),
        Binary::Max if ty.is_float() => (b.lt(a) | b.ne(b)).select(a, b),
        Binary::Min => compare(Compare::Lt, a, b, ty).select(a, b),
        Binary::Max => compare(Compare::Lt, a, b, ty).select(b, a),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor if ty == Type::Bool => a.ne(b),
        Binary::Xor => a ^ b,
        Binary::Shl => wrap(a << (b & (ty.bits() - 1)), ty),
        Binary::Shr if is_signed => back(signed(a, ty) >> (b & (ty.bits() - 1))),
        Binary::Shr => a >> (b & (ty.bits() - 1)),
        Binary::CopySign => {
            let sign = a.bits().with_bits(1 << (ty.bits() - 1));
            (a.bits() & !sign | b.bits() & sign).bitcast(ty)
        }
    }
}

pub fn compare<'c>(operator: Compare, a: ShaderExpr<'c>, b: ShaderExpr<'c>, ty: Type) -> ShaderExpr<'c> {
    let ordered = |x: ShaderExpr<'c>| match ty {
        Type::Bool => x.bits(),
        _ if ty.is_signed() => signed(x, ty),
        // NVIDIA's compiler makes a saturating instruction of a comparison and a sum or difference, as in
        // `max(a, b) - b`, and may then compute only its low half.
        Type::U64 => x.veiled(),
        _ => x,
    };
    match operator {
        Compare::Eq => a.eq(b),
        Compare::Ne => a.ne(b),
        Compare::Lt => ordered(a).lt(ordered(b)),
        Compare::Le => ordered(a).le(ordered(b)),
    }
}

fn multiply_high<'c>(a: ShaderExpr<'c>, b: ShaderExpr<'c>, ty: Type) -> ShaderExpr<'c> {
    let wide = |x: ShaderExpr<'c>| x.convert(Type::U64);
    let unsigned = if ty.size() < 8 {
        ((wide(a) * wide(b)) >> ty.bits()).convert(Type::U32)
    } else {
        let ([a0, a1], [b0, b1]) = (a.halves().map(wide), b.halves().map(wide));
        let middle = a1 * b0 + ((a0 * b0) >> 32);
        a1 * b1 + (middle >> 32) + ((a0 * b1 + (middle & u32::MAX)) >> 32)
    };
    if !ty.is_signed() {
        return unsigned;
    }
    // Read as unsigned, a negative factor is too large by 2^bits.
    wrap(unsigned - signed(a, ty).lt(0).select(b, 0) - signed(b, ty).lt(0).select(a, 0), ty)
}
