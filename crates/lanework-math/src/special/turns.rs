//! The sine and cosine of `πx`.

use lanework_ir::Unary;

use super::constants::turns as constants;
use crate::{expr::Expr, float::two_to, pair::Pair};

pub fn sin_cos_pi(x: Expr<'_>) -> [Expr<'_>; 2] {
    let within_turn = (x.abs() * 0.5).unary(Unary::RoundTiesEven).mul_add(-2.0, x.abs());
    let (halves, quadrant) = within_turn.nearest_multiple(2.0);
    let r = halves.mul_add(-0.5, within_turn);
    let (square, pi) = (Pair::product(r, r), Pair::constant(x, &constants::PI));
    let z = square.high;
    let sine = r.mul_add(pi.high, r * z.mul_add(z.polynomial(&constants::SINPI), pi.low));

    let factor = -Pair::constant(x, &constants::HALF_PI_SQUARED);
    let head = z.mul_add(factor.high, 1.0);
    let lost = square.low.mul_add(factor.high, z.mul_add(factor.high, 1.0 - head));
    let cosine = head + z.mul_add(z.mul_add(z.polynomial(&constants::COSPI), factor.low), lost);

    let odd = (quadrant & 1).differs(0);
    [
        flipped(sine.unless(odd, cosine), quadrant).negated_if(x.bits().below(0)),
        flipped(cosine.unless(odd, sine), quadrant + 1),
    ]
}

/// Negates in the second half of a turn. To subtract from zero gives the plus sign that IEEE 754 asks of the zeros.
fn flipped<'b>(value: Expr<'b>, quadrant: Expr<'b>) -> Expr<'b> {
    value.unless((quadrant & 2).differs(0), 0.0 - value)
}

pub fn sin_pi(x: Expr<'_>) -> Expr<'_> {
    sin_cos_pi(x)[0]
}

pub fn sinc(x: Expr<'_>) -> Expr<'_> {
    let size = x.abs();
    let angle = Pair::constant(x, &constants::PI).times_float(size.min(two_to(60))).rounded();
    (sin_pi(size) / angle).unless(size.below(two_to(-30)), 1.0)
}
