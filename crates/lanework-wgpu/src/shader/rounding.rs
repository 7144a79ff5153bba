//! Correctly rounded `f32` division and square root, from a device's approximate ones and its exact `fma`.
//!
//! Each works on operands scaled to near 1, so that no residual underflows. A step of Newton's method gives one of
//! the two floats around the true value, and exact residuals choose between them. Where an operand or the result
//! is not a normal number, the device's own answer stands.

use lanework_ir::{Binary, FloatFormat, Op, Type, Unary};
use naga::MathFunction as Math;

use super::Abilities;
use super::code::ShaderExpr;

const FRACTION_BITS: u32 = FloatFormat::F32.fraction_bits();
const SIGN: u32 = 1 << 31;

/// Whether the functions here take the place of an instruction.
pub fn corrects(target: &Abilities, op: Op, ty: Type) -> bool {
    let floats = target.floats_of(FloatFormat::F32);
    let is_inexact = match op {
        Op::Binary(Binary::Div, ..) => !floats.exact_division,
        Op::Unary(Unary::Sqrt, _) => !floats.exact_sqrt,
        _ => false,
    };
    is_inexact && ty == Type::F32 && floats.exact_fma
}

/// `c - a * b`, rounded once.
fn residual<'c>(a: ShaderExpr<'c>, b: ShaderExpr<'c>, c: ShaderExpr<'c>) -> ShaderExpr<'c> {
    (-a).math(Math::Fma, &[b, c])
}

fn float(bits: ShaderExpr<'_>) -> ShaderExpr<'_> {
    bits.bitcast(Type::F32)
}

fn is_normal(exponent: ShaderExpr<'_>) -> ShaderExpr<'_> {
    (exponent - 1).lt(254)
}

pub fn divide<'c>(a: ShaderExpr<'c>, b: ShaderExpr<'c>) -> ShaderExpr<'c> {
    let one = 1f32.to_bits();
    let [a_exponent, b_exponent] = [a, b].map(|x| x.bits() >> FRACTION_BITS & 0xff);
    let [x, y] = [a, b].map(|x| float(x.bits() & ((1 << FRACTION_BITS) - 1) | one));
    let reciprocal = y.with_bits(one.into()) / y;
    let guess = x * reciprocal;
    let near = residual(guess, y, x).math(Math::Fma, &[reciprocal, guess]);
    let error = residual(near, y, x);
    let other = float(error.lt(0).select(near.bits() - 1, near.bits() + 1));
    let is_better = residual(other, y, x).math(Math::Abs, &[]).lt(error.math(Math::Abs, &[]));
    let (quotient, scale) = (is_better.select(other, near).bits(), a_exponent - b_exponent);
    let applies =
        is_normal(a_exponent) & is_normal(b_exponent) & is_normal((quotient >> FRACTION_BITS) + scale);
    applies.select(float((quotient + (scale << FRACTION_BITS)) | (a.bits() ^ b.bits()) & SIGN), a / b)
}

pub fn sqrt(a: ShaderExpr<'_>) -> ShaderExpr<'_> {
    // With the sign in it, the exponent of a negative number is not a normal one.
    let exponent = a.bits() >> FRACTION_BITS;
    let scale = ((exponent >> 1) - 63) << FRACTION_BITS;
    let x = float(a.bits() - scale * 2);
    let inverse = x.math(Math::InverseSqrt, &[]);
    let (guess, half) = (x * inverse, x.with_bits(0.5f32.to_bits().into()));
    let near = residual(guess, guess, x).math(Math::Fma, &[inverse * half, guess]);
    // A root is rounded correctly if x lies between its products with its two neighbours.
    let [below, above] = [near.bits() - 1, near.bits() + 1];
    let is_within = |neighbour| residual(near, float(neighbour), x).le(0);
    let root = is_within(below).select(below, is_within(above).select(near.bits(), above));
    is_normal(exponent).select(float(root + scale), a.math(Math::Sqrt, &[]))
}
