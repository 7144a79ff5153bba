//! The derivatives of the logarithm of the gamma function.

use std::f64::consts::PI;

use lanework_ir::Unary;

use super::{
    INFINITY, NAN,
    constants::gamma as constants,
    gamma::{is_negative_whole, tempered_factorial},
    sums::matters,
    turns::{sin_cos_pi, sin_pi},
};
use crate::{
    exponential::{exp, exp_times},
    expr::Expr,
    flow::{either, repeat, repeat_while},
    logarithm::{Ratio, ln, ln_1p},
    pair::Pair,
};

/// `x`, or the `1 - x` of the reflection formula.
fn reflected(x: Expr<'_>) -> Expr<'_> {
    x.unless(x.below(0.0), 1.0 - x)
}

pub fn digamma(x: Expr<'_>) -> Expr<'_> {
    let y = reflected(x);
    let near = || {
        let root = Pair::constant(x, &constants::DIGAMMA_ROOT);
        y.piecewise_times(&constants::DIGAMMA, y - root.high - root.low) / y
    };
    let far = || {
        let t = y.recip();
        (-t).mul_add(t.mul_add((t * t).polynomial(&constants::DIGAMMA_FAR), 0.5), ln(y))
    };
    let value = either(y.is_within(&constants::DIGAMMA), near, far);
    let with_poles = || {
        let [sin, cos] = sin_cos_pi(x);
        (cos / sin).mul_add(-PI, value).unless(is_negative_whole(x), NAN)
    };
    either(x.below(0.0), with_poles, || value)
}

pub fn trigamma(x: Expr<'_>) -> Expr<'_> {
    let y = reflected(x);
    let shift = (4.0 - y).unary(Unary::Ceil).max(0.0);
    let t = (y + shift).recip();
    let far = (t * t).mul_add(t.mul_add((t * t).polynomial(&constants::TRIGAMMA_FAR), 0.5), t);
    let [value] = repeat(shift, [far], |round, [sum]| {
        let inverse = (y + (shift - 1.0 - round)).recip();
        [inverse.mul_add(inverse, sum)]
    });
    let with_poles = || {
        let root = PI / sin_pi(x);
        root.mul_add(root, -value)
    };
    either(x.below(0.0), with_poles, || value)
}

/// `n! ζ(n + 1, x)` for `n ≥ 1` and `x > 0`: some terms, and the Euler-Maclaurin sum of the others (25.11.5).
fn hurwitz<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let s = n + 1.0;
    // The terms are divided by the first. They fall by a factor of 2 at least, once `s` is large.
    let [at, term, sum] = repeat_while(
        x.literal(200.0),
        [x, x.literal(1.0), x.literal(0.0)],
        |[at, term, sum]| at.below(s + 10.0) & matters(term, sum),
        |round, [_, term, sum]| [x + (round + 1.0), exp(-s * ln_1p((round + 1.0) / x)), sum + term],
    );
    let t = at.recip();
    let mut correction = x.literal(0.0);
    for (k, &bernoulli) in x.series(&constants::BERNOULLI).iter().enumerate().rev() {
        let rising = ((s + (2 * k + 1) as f64) * t) * ((s + (2 * k + 2) as f64) * t);
        correction = correction.mul_add(rising, bernoulli);
    }
    let rest = (term * (s * t).mul_add(correction, at / n + 0.5)).unless(at.below(s + 10.0), 0.0);
    let exponent = (Ratio::of(n.into(), x.into()).ln() - x.literal(1.0).into()).times_float(n);
    exp_times(exponent, tempered_factorial(n) * ((sum + rest) / x)).unless(x.equals(INFINITY), 0.0)
}

pub fn polygamma<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let higher = || {
        // The terms of a negative `x` are those of three positive numbers: its distances from two poles, and `1 - x`.
        // The nearer pole comes first, and decides if it overflows.
        let (is_negative, is_even) = (x.below(0.0), !n.is_odd());
        let (left, right) = (x.unless(is_negative, x - x.unary(Unary::Floor)), x.unary(Unary::Ceil) - x);
        let rounds = x.literal(1.0).unless(is_negative, 3.0);
        let [sum] = repeat_while(
            rounds,
            [x.literal(0.0)],
            |[sum]| sum.is_finite(),
            |round, [sum]| {
                let (is_right, is_last) =
                    (round.equals(1.0) ^ (is_negative & right.below(left)), round.equals(2.0));
                let term = hurwitz(n, left.unless(is_right, right).unless(is_last, 1.0 - x));
                [sum + term.negated_if((is_right & is_even).unless(is_last, !is_even))]
            },
        );
        sum.unless(x.at_most(0.0) & x.is_whole(), INFINITY).negated_if(is_even)
    };
    let is_defined = n.at_least(0.0) & n.is_whole() & n.is_finite() & x.above(-INFINITY);
    either(n.equals(0.0), || digamma(x), higher).unless(!is_defined, NAN)
}
