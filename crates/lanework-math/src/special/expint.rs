//! The exponential integrals, and the Boys function.

use std::f64::consts::FRAC_2_SQRT_PI;

use super::{
    INFINITY, MOST_ORDER, NAN,
    constants::integrals as constants,
    error::erf,
    sums::{legendres_fraction, series},
};
use crate::{
    exponential::{exp, exp_times},
    expr::Expr,
    flow::{either, repeat, repeat_while},
    logarithm::{Ratio, ln},
    pair::Pair,
};

pub fn e1(x: Expr<'_>) -> Expr<'_> {
    let far = || exp_times((-x).into(), x.recip().piecewise_times(&constants::E1_FAR, x.recip()));
    either(x.below(1.0), || x.max(0.0).piecewise(&constants::E1) - ln(x), far)
}

pub fn ei(x: Expr<'_>) -> Expr<'_> {
    let near = || {
        let log = Ratio::of(x.into(), Pair::constant(x, &constants::EI_ROOT)).ln();
        log.high + (x.piecewise(&constants::EI) + log.low)
    };
    let far = || {
        let x = x.min(800.0);
        exp_times(x.into(), x.recip().piecewise_times(&constants::EI_FAR, x.recip()))
    };
    either(x.above(0.0), || either(x.is_within(&constants::EI), near, far), || -e1(-x))
}

pub fn en<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let by_fraction =
        || exp_times((-x).into(), legendres_fraction(1.0 - n.min(x.greatest() / 4096.0), x).recip());
    let upward = || {
        let decay = exp(-x);
        repeat(n - 1.0, [e1(x)], |round, [value]| [x.mul_add(-value, decay) / (round + 1.0)])[0]
    };
    let downward = || {
        let [scaled] = repeat(-n, [x.recip()], |round, [value]| [(round + 1.0).mul_add(value, 1.0) / x]);
        exp_times((-x).into(), scaled).unless(n.below(-MOST_ORDER), NAN)
    };
    let positive = || either(x.below(1.0) & n.below(20.0), upward, by_fraction);
    let at_zero = || (n - 1.0).max(0.0).recip().unless(!x.equals(0.0), NAN).unless(x.equals(INFINITY), 0.0);
    either(x.is_positive_and_finite(), || either(n.above(0.0), positive, downward), at_zero)
        .unless(!(n.is_whole() & n.is_finite()), NAN)
}

pub fn boys<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let odd = n.mul_add(2.0, 1.0);
    let by_series = || {
        // Each is the series whose terms are positive.
        let is_negative = x.below(0.0);
        let sum = series(x, |k| {
            let divisor = k.mul_add(2.0, odd);
            (x * 2.0).unless(is_negative, -x * ((divisor - 2.0) / k)) / divisor
        });
        exp_times((-x.max(0.0)).into(), sum / odd).unless(x.above(800.0), 0.0)
    };
    let upward = || {
        let (decay, root) = (exp(-x), x.sqrt());
        let first = erf(root) / (root * FRAC_2_SQRT_PI);
        // It falls by a factor of e on average, so it reaches zero within a thousand steps.
        repeat_while(
            n,
            [first],
            |[value]| value.above(0.0),
            |k, [value]| [k.mul_add(2.0, 1.0).mul_add(value, -decay) / (x * 2.0)],
        )[0]
    };
    either(x.below(n + 1.0), by_series, upward).unless(!n.is_natural(), NAN)
}
