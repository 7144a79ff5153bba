//! Inverse trigonometric functions. Each is a number of quarter turns plus a multiple of a small angle.

use std::f64::consts::FRAC_PI_4;

use crate::{constants, expr::Expr, pair::Pair};

/// `quarters * π/2 + factor * angle`, for 0, 1 or 2 quarters.
fn turned<'b>(quarters: Expr<'b>, factor: Expr<'b>, angle: Pair<'b>) -> Expr<'b> {
    let half_pi = Pair::constant(factor, &constants::HALF_PI);
    let head = Pair::ordered_sum(quarters * half_pi.high, factor * angle.high);
    head.high + factor.mul_add(angle.low, quarters.mul_add(half_pi.low, head.low))
}

/// Whether `size` is above a half; then `acos(size) / 2`, and otherwise `asin(size)`.
fn small_arcsine(size: Expr<'_>) -> (Expr<'_>, Pair<'_>) {
    let steep = size.above(0.5);
    let half_versine = size.mul_add(-0.5, 0.5);
    let (sine, square) = (size.unless(steep, half_versine.sqrt()), (size * size).unless(steep, half_versine));
    (steep, Pair { high: sine, low: square.polynomial(&constants::ASIN) * square * sine })
}

pub fn asin(x: Expr<'_>) -> Expr<'_> {
    let (steep, angle) = small_arcsine(x.abs());
    turned(x.literal(0.0).unless(steep, 1.0), x.literal(1.0).unless(steep, -2.0), angle).copysign(x)
}

pub fn acos(x: Expr<'_>) -> Expr<'_> {
    let (steep, angle) = small_arcsine(x.abs());
    let quarters = x.literal(1.0).unless(steep, x.literal(0.0).unless(x.below(0.0), 2.0));
    turned(quarters, x.literal(-1.0).unless(steep, 2.0).negated_if(x.below(0.0)), angle)
}

fn small_arctangent(ratio: Expr<'_>) -> Pair<'_> {
    // The polynomial is at its worst at 1, where users expect π/4 to the last bit.
    Pair { high: ratio, low: ratio.odd_tail(&constants::ATAN).unless(ratio.equals(1.0), FRAC_PI_4 - 1.0) }
}

pub fn atan(x: Expr<'_>) -> Expr<'_> {
    let size = x.abs();
    let steep = size.above(1.0);
    let angle = small_arctangent(size.unless(steep, size.recip()));
    turned(x.literal(0.0).unless(steep, 1.0), x.literal(1.0).negated_if(steep), angle).copysign(x)
}

pub fn atan2<'b>(y: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let (rise, run) = (y.abs(), x.abs());
    let (steep, leftward) = (rise.above(run), x.bits().below(0));
    let ratio = rise.unless(steep, run) / run.unless(steep, rise);
    // Two zeros and two infinities have an angle, though no quotient.
    let ratio = ratio.unless(rise.equals(run), x.literal(1.0).unless(run.equals(0.0), 0.0));
    let quarters = x.literal(0.0).unless(leftward, 2.0).unless(steep, 1.0);
    turned(quarters, x.literal(1.0).negated_if(steep ^ leftward), small_arctangent(ratio)).copysign(y)
}
