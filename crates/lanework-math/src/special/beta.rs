//! The beta function and its logarithm.

use std::f64::consts::PI;

use super::{
    INFINITY, NAN,
    gamma::tempered_factorial,
    turns::{sin_cos_pi, sin_pi},
};
use crate::{exponential::exp_times, expr::Expr, flow::branch, logarithm::Ratio, pair::Pair};

/// `B(a, b) = exp(exponent) factor / divisor`, for finite arguments that are not poles.
struct BetaFactors<'b> {
    exponent: Pair<'b>,
    factor: Expr<'b>,
    divisor: Expr<'b>,
}

fn ordered<'b>(a: Expr<'b>, b: Expr<'b>) -> [Expr<'b>; 2] {
    [a.min(b), a.max(b)]
}

/// Two positive arguments, and the factor that the reflection formula gives. Where `inverts`, it divides by their beta
/// function.
fn reflected<'b>(lesser: Expr<'b>, greater: Expr<'b>) -> [Expr<'b>; 4] {
    let sum = Pair::sum(lesser, greater);
    let ([sin, cos], of_lesser) = (sin_cos_pi(sum.high), sin_pi(lesser));
    let of_sum = (cos * PI).mul_add(sum.low, sin);
    let (both_negative, sum_is_positive) = (greater.below(0.0), sum.high.above(0.0));
    let sines = of_sum / of_lesser;
    // At a pole of the numerator that one of the denominator cancels, the sines leave a sign.
    let sines = sines.unless(lesser.is_whole(), lesser.literal(1.0).negated_if(greater.is_odd()));
    let factor = sines
        .unless(sum_is_positive, PI / (of_lesser * greater))
        .unless(both_negative, sines * PI / (sin_pi(greater) * (1.0 - sum.high)));
    let inverts = both_negative | sum_is_positive;
    let first = (1.0 - sum.high).unless(inverts, 1.0 - lesser);
    let second = greater.unless(sum_is_positive, sum.high).unless(both_negative, 1.0 - greater);
    [first, second, factor, inverts]
}

fn parts<'b>(a: Expr<'b>, b: Expr<'b>) -> BetaFactors<'b> {
    let [lesser, greater] = ordered(a, b);
    let unchanged = || [lesser, greater, a.literal(1.0), a.constant(false)];
    let [a, b, outer, inverts] = branch(lesser.below(0.0), || reflected(lesser, greater), unchanged);
    let [a, b] = ordered(a, b);

    // Halves keep the sum of two huge numbers finite.
    let scale = a.literal(1.0).unless(a.above(1.0), 0.5);
    let sum = Pair::sum(a * scale, b * scale);
    let [of_a, of_b] = [a, b].map(|part| Ratio::of((part * scale).into(), sum).ln().times_float(part));
    let whole = (sum.high / scale).min(a.greatest());
    let factor = (a / b + 1.0) * tempered_factorial(a) * (tempered_factorial(b) / tempered_factorial(whole));
    let exponent = of_a + of_b;
    let exponent = exponent.unless(exponent.high.is_nan(), a.literal(-INFINITY).into());
    BetaFactors {
        exponent: exponent.unless(inverts, -exponent),
        factor: outer * factor.unless(inverts, a),
        divisor: a.unless(inverts, factor),
    }
}

/// `value`, but at a pole, at infinity, where the function is `vanished`, and at NaN.
fn with_limits<'b>(a: Expr<'b>, b: Expr<'b>, value: Expr<'b>, vanished: f64) -> Expr<'b> {
    let [lesser, greater] = ordered(a, b);
    let is_pole = |x: Expr<'b>| x.at_most(0.0) & x.is_whole();
    let cancels = greater.above(0.0) & greater.is_whole() & (a + b).at_most(0.0);
    let at_infinity = a.literal(INFINITY).unless(lesser.above(0.0), vanished);
    value
        .unless(greater.equals(INFINITY), at_infinity)
        .unless((is_pole(a) | is_pole(b)) & !cancels, INFINITY)
        .unless(a.is_nan() | b.is_nan() | lesser.equals(-INFINITY), NAN)
}

pub fn beta<'b>(a: Expr<'b>, b: Expr<'b>) -> Expr<'b> {
    let BetaFactors { exponent, factor, divisor } = parts(a, b);
    with_limits(a, b, exp_times(exponent, factor / divisor), 0.0)
}

pub fn ln_beta<'b>(a: Expr<'b>, b: Expr<'b>) -> Expr<'b> {
    let BetaFactors { exponent, factor, divisor } = parts(a, b);
    let value = (exponent + Ratio::of(factor.abs().into(), divisor.into()).ln()).high;
    let value =
        value.unless(exponent.high.is_infinite(), exponent.high).unless(factor.equals(0.0), -INFINITY);
    with_limits(a, b, value, -INFINITY)
}
