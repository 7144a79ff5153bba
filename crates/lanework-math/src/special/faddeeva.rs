//! The Faddeeva function `w(z) = exp(-z²) erfc(-iz)`, and its values on the real axis.

use std::f64::consts::{FRAC_1_PI, FRAC_2_SQRT_PI, PI, TAU};

use super::{
    INFINITY, NAN,
    constants::error::{ERFI, GAUSSIAN},
    turns::sin_cos_pi,
};
use crate::{
    complex::Complex,
    exponential::{exp_moderate, exp_times},
    expr::Expr,
    float::two_to,
    flow::{branch, either, unless_rarely},
    pair::Pair,
    trig::sin_cos_of_pair,
};

/// `2 exp(-z²)`.
fn twice_gaussian(Complex { re: x, im: y }: Complex<'_>) -> Complex<'_> {
    let (difference, sum) = (Pair::sum(y, -x), Pair::sum(y, x));
    let exponent = difference.times(sum);
    let [sin, cos] = sin_cos_of_pair(Pair::product(x * -2.0, y));
    let vanishes = exponent.high.below(-800.0);
    let result =
        Complex { re: cos, im: sin }.map(|share| exp_times(exponent, share * 2.0).unless(vanishes, 0.0));
    Complex { im: result.im.unless(x.equals(0.0), 0.0), ..result }
}

/// The trapezoid rule for `(i/π) ∫ exp(-t²) / (z - t) dt`, in steps of a half. Its nodes are whole steps from 0, or
/// lie between those if `is_shifted`. The real part is a sum of positive terms, and so keeps its own digits.
fn trapezoid<'b>(Complex { re: x, im: y }: Complex<'b>, is_shifted: Expr<'b>) -> Complex<'b> {
    let (height, norm) = (y * y, x.mul_add(x, y * y));
    let (shift, mut sum) = (x.literal(0.0).unless(is_shifted, 0.25), [x.literal(0.0); 2]);
    for (step, weights) in x.series(&GAUSSIAN).chunks(2).enumerate().rev() {
        let t = shift + step as f64 / 2.0;
        let weight = x.literal(if step == 0 { 0.5 } else { weights[0] }).unless(is_shifted, weights[1]);
        let (left, right) = (x - t, x + t);
        let share = weight / (left.mul_add(left, height) * right.mul_add(right, height));
        sum = [share.mul_add(t.mul_add(t, norm), sum[0]), share.mul_add(left.mul_add(right, height), sum[1])];
    }
    Complex { re: sum[0] * FRAC_1_PI * y, im: sum[1] * FRAC_1_PI * x }
}

/// The method is Al Azah and Chandler-Wilde's (2021): the rule whose nodes are farther from `x`, and a term for the
/// pole at `t = z`.
pub fn faddeeva(z: Complex<'_>) -> Complex<'_> {
    let is_below = z.im.below(0.0);
    let upper @ Complex { re: x, im: y } = z.unless(is_below, z.map(|part| -part));
    let has_pole = y.below(TAU) & x.abs().below(28.0);
    let [re, im] = unless_rarely([x.literal(0.0); 2], has_pole | is_below, || twice_gaussian(upper).parts());
    let gaussian = Complex { re, im };

    let near = || {
        let [sin, cos] = sin_cos_pi(x * 4.0);
        let is_shifted = cos.above(0.0);
        let growth = exp_moderate(y.min(TAU) * (-4.0 * PI));
        let divisor = Complex { re: growth + cos.abs(), im: sin.negated_if(is_shifted) };
        let pole = gaussian.times(divisor.recip()).map(|part| (part * growth).unless(!has_pole, 0.0));
        (trapezoid(upper, is_shifted) + pole).parts()
    };
    let far = || {
        let (moderate, n) = upper.moderated();
        let inverse = moderate.swapped().map(|part| part * (FRAC_2_SQRT_PI / 2.0) / moderate.norm());
        inverse.map(|part| part.scaled(n * -2).unless(upper.is_infinite(), 0.0)).parts()
    };
    let [re, im] = branch(upper.extent().above(two_to(x.by_format(13, 28))), far, near);
    let value = Complex { re, im };
    value.unless(is_below, gaussian - value).unless(x.is_nan() | y.is_nan(), z.literal(NAN, NAN))
}

/// Up to here the terms of `w` cancel, and a polynomial takes their place.
const NEAR_ZERO: f64 = 1.5;

/// `erfi(x) √π/2`.
fn near_zero(x: Expr<'_>) -> Expr<'_> {
    x.odd_tail(&ERFI) + x
}

/// `erfi(x) exp(-x²)`.
fn scaled_erfi(x: Expr<'_>) -> Expr<'_> {
    faddeeva(Complex { re: x.abs(), im: x.literal(0.0) }).im.copysign(x)
}

pub fn dawson(x: Expr<'_>) -> Expr<'_> {
    let near = || exp_times(Pair::product(-x, x), near_zero(x));
    either(x.abs().below(NEAR_ZERO), near, || scaled_erfi(x) / FRAC_2_SQRT_PI)
}

pub fn erfi(x: Expr<'_>) -> Expr<'_> {
    let far = || exp_times(Pair::product(x, x), scaled_erfi(x)).unless(x.abs().above(28.0), x * INFINITY);
    either(x.abs().below(NEAR_ZERO), || near_zero(x) * FRAC_2_SQRT_PI, far)
}
