//! The parts of a float, and its neighbours.

use lanework_ir::Type;

use crate::expr::Expr;

pub fn frexp(x: Expr<'_>) -> [Expr<'_>; 2] {
    let ((fraction, exponent), is_ordinary) = (x.abs().split(0.5), x.abs().is_positive_and_finite());
    [x.unless(is_ordinary, fraction.copysign(x)), x.literal(0.0).unless(is_ordinary, exponent.cast(x.ty()))]
}

pub fn ldexp<'b>(x: Expr<'b>, exponent: Expr<'b>) -> Expr<'b> {
    let (significand, own) = x.abs().split(1.0);
    let reach = x.bias() + x.fraction_bits() + 2;
    let total = (own + exponent.cast(Type::I32).min(2 * reach).max(-2 * reach)).min(reach).max(-reach);
    x.unless(x.abs().is_positive_and_finite(), significand.scaled(total).copysign(x))
        .unless(exponent.is_nan(), exponent)
}

pub fn next_after<'b>(x: Expr<'b>, toward: Expr<'b>) -> Expr<'b> {
    let (bits, grows) = (x.bits(), x.below(toward) ^ x.below(0.0));
    let least = bits.literal(1).bitcast(x.ty()).copysign(toward);
    let neighbour = (bits - 1).unless(grows, bits + 1).bitcast(x.ty()).unless(x.equals(0.0), least);
    neighbour.unless(x.equals(toward), toward).unless(x.is_nan() | toward.is_nan(), f64::NAN)
}
