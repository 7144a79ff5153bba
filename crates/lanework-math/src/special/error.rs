//! The error function, the normal distribution, and their inverses.

use std::f64::consts::{FRAC_2_SQRT_PI, SQRT_2};

use super::{INFINITY, NAN, constants::error as constants};
use crate::{
    exponential::{exp_moderate, exp_times},
    expr::Expr,
    float::two_to,
    flow::{either, unless_rarely},
    logarithm::{ln, ln_1p, ln_plus},
    pair::Pair,
};

/// Beyond this `exp(-x²/2)` is zero in either type.
const VANISHED: f64 = 40.0;

pub fn erf(x: Expr<'_>) -> Expr<'_> {
    let size = x.abs();
    let near_one = || 1.0 - exp_moderate(size.min(x.by_format(4.0, 6.0)).piecewise(&constants::LN_ERFC));
    either(size.at_least(1.0), near_one, || size.mul_add((x * x).polynomial(&constants::ERF), size))
        .copysign(x)
}

/// `erfcx` from 0 to `2^40`. Each of the two quotients is made rough, and corrected by its remainder.
pub fn erfcx_of_positive(x: Expr<'_>) -> Expr<'_> {
    let inverse = (x + 4.0).rough_recip();
    let rough = inverse.mul_add(-8.0, 1.0);
    let q = rough.mul_add(-x, (rough + 1.0).mul_add(-4.0, x)).mul_add(inverse, rough);
    let (excess, half_inverse) = (q.polynomial(&constants::ERFCX), x.mul_add(2.0, 1.0).rough_recip());
    let rough = excess.mul_add(half_inverse, half_inverse);
    ((excess - rough) + rough.mul_add(x * -2.0, 1.0)).mul_add(half_inverse, rough)
}

/// `erfcx` from 0 on.
fn erfcx_of_size(size: Expr<'_>) -> Expr<'_> {
    unless_rarely([erfcx_of_positive(size)], size.above(two_to(40)), || [FRAC_2_SQRT_PI / 2.0 / size])[0]
}

pub fn erfc(x: Expr<'_>) -> Expr<'_> {
    let size = x.abs().capped(VANISHED);
    let tail = exp_times(Pair::product(-size, size), erfcx_of_positive(size));
    tail.unless(x.below(0.0), 2.0 - tail)
}

pub fn erfcx(x: Expr<'_>) -> Expr<'_> {
    let mirrored = erfcx_of_size(x.abs());
    either(x.below(0.0), || exp_times(Pair::product(x, x), x.literal(2.0)) - mirrored, || mirrored)
}

fn over_root_two(size: Expr<'_>) -> Expr<'_> {
    let factor = Pair::constant(size, &constants::ROOT_HALF);
    size.mul_add(factor.high, size * factor.low)
}

/// The chance of a normal deviate beyond `size`, from `erfcx(size / √2)`.
fn normal_tail<'b>(size: Expr<'b>, scaled: Expr<'b>) -> Expr<'b> {
    exp_times(Pair::product(size * -0.5, size), scaled * 0.5)
}

pub fn norm_cdf(x: Expr<'_>) -> Expr<'_> {
    let size = x.abs().capped(VANISHED);
    let tail = normal_tail(size, erfcx_of_positive(over_root_two(size)));
    tail.unless(x.above(0.0), 1.0 - tail)
}

pub fn ln_norm_cdf(x: Expr<'_>) -> Expr<'_> {
    // Far out, the logarithm is lost beside the square.
    let scaled = erfcx_of_positive(over_root_two(x.abs().min(two_to(40))));
    either(x.above(0.0), || ln_1p(-normal_tail(x, scaled)), || (x * -0.5).mul_add(x, ln(scaled * 0.5)))
}

/// `erfinv(x)` in units of `x / factor`, from `gap = 1 - x²`.
fn inverse<'b>(factor: Expr<'b>, gap: Expr<'b>) -> Expr<'b> {
    let w = -ln_plus(gap, 0.0);
    let far = || {
        let undefined = gap.literal(NAN).unless(gap.equals(0.0), factor * INFINITY);
        undefined.unless(gap.above(0.0), w.sqrt().piecewise_times(&constants::ERFINV_FAR, factor))
    };
    let is_central = gap.above(0.0) & w.is_within(&constants::ERFINV);
    either(is_central, || w.piecewise_times(&constants::ERFINV, factor), far)
}

pub fn erfinv(x: Expr<'_>) -> Expr<'_> {
    inverse(x, x.mul_add(-x, 1.0)).copysign(x)
}

pub fn erfcinv(y: Expr<'_>) -> Expr<'_> {
    inverse(1.0 - y, y.mul_add(-y, y + y))
}

pub fn norm_cdf_inv(p: Expr<'_>) -> Expr<'_> {
    let y = p + p;
    inverse(y.mul_add(SQRT_2, -SQRT_2), y.mul_add(-y, y + y))
}
