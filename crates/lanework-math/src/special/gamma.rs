//! The gamma function and its logarithm.

use std::f64::consts::PI;

use lanework_ir::Unary;

use super::{
    INFINITY, NAN,
    constants::{gamma as constants, turns},
    turns::sin_pi,
};
use crate::{
    exponential::{exp_moderate, exp_times},
    expr::Expr,
    float::two_to,
    flow::{either, repeat},
    logarithm::{ln, ln_1p, ln_of_pair, ln_plus, ln_wide},
    pair::Pair,
};

/// Up to here the recurrence is taken where it gains something: exact factorials, and the zeros of `ln_gamma`.
const MOST_FACTORS: f64 = 24.0;
/// `(ln 2π - 1) / 2`.
const STIRLING_CONSTANT: f64 = 0.418_938_533_204_672_7;

/// `(1 / Γ(1 + x) - 1) / x` for `|x| ≤ ½`.
pub fn reciprocal_slope(x: Expr<'_>) -> Expr<'_> {
    x.polynomial(&constants::RECIPROCAL)
}

/// `Γ(x) = product / (1 + excess)` above a half, and otherwise `1 / (product (1 + excess))`. Each factor is exact.
fn recurrence(x: Expr<'_>) -> (Pair<'_>, Expr<'_>) {
    let whole = x.unary(Unary::RoundTiesEven);
    let (rest, descends) = (x - whole, x.above(0.5));
    let (first, step) = (x.unless(descends, x - 1.0), x.literal(1.0).negated_if(descends));
    let [high, low] = repeat((whole - 1.0).abs(), [x.literal(1.0), x.literal(0.0)], |round, [high, low]| {
        Pair { high, low }.times_float(round.mul_add(step, first)).parts()
    });
    (Pair { high, low }, rest * reciprocal_slope(rest))
}

/// Whether `x` is a pole other than zero, or minus infinity.
pub fn is_negative_whole(x: Expr<'_>) -> Expr<'_> {
    x.below(0.0) & x.is_whole()
}

pub fn gamma(x: Expr<'_>) -> Expr<'_> {
    let near = || {
        let (product, excess) = recurrence(x);
        let descends = x.above(0.5);
        let divisor =
            (product.high + product.high.mul_add(excess, product.low)).unless(descends, excess + 1.0);
        x.literal(1.0).unless(descends, product.rounded()) / divisor.unless(x.equals(0.0), x)
    };
    let far = || {
        let size = x.abs().capped(400.0);
        let exponent = ln_wide(size).times_float(size - 0.5) - Pair::from(size);
        let factor = size.refined_recip(size.rough_recip(), &[2]).piecewise(&constants::SCALED_FAR);
        let reflects = x.below(0.0);
        let reflected = || {
            let divisor = Pair::product(sin_pi(x), size).times_float(factor);
            Pair::constant(x, &turns::PI).over(divisor).rounded()
        };
        let factor = either(reflects, reflected, || factor);
        exp_times(exponent.unless(reflects, -exponent), factor)
    };
    let is_near =
        (x.above(-8.0) & x.below(x.by_format(1.5, 4.0))) | (x.abs().at_most(MOST_FACTORS) & x.is_whole());
    either(is_near, near, far).unless(is_negative_whole(x), NAN)
}

/// `ln Γ(1 + x)` for `-½ ≤ x ≤ 3`.
pub fn ln_gamma_1p(x: Expr<'_>) -> Expr<'_> {
    x.piecewise_times(&constants::LN_GAMMA, x.mul_add(x, -x))
}

pub fn ln_gamma(x: Expr<'_>) -> Expr<'_> {
    let size = x.abs();
    let is_large = size.at_least(4.0);
    let general = || {
        let log = ln_plus(size, x.literal(0.0).unless(is_large, -1.0));
        let stirling = || {
            let moderate = size.min(two_to(60));
            let inverse = moderate.refined_recip(moderate.rough_recip(), &[2]);
            let rest =
                inverse.mul_add((inverse * inverse).polynomial(&constants::STIRLING), STIRLING_CONSTANT);
            (size - 0.5).mul_add(log, rest)
        };
        let small = || {
            let is_shifted = size.below(0.5);
            ln_gamma_1p((size - 1.0).unless(is_shifted, size)) - x.literal(0.0).unless(is_shifted, log)
        };
        let of_size = either(is_large, stirling, small);
        either(x.below(0.0), || ln(PI / (sin_pi(x) * x).abs()) - of_size, || of_size)
    };
    let between_poles = || {
        let (product, excess) = recurrence(x);
        let inverse = Pair::ordered_sum(product.high, product.high.mul_add(excess, product.low));
        -ln_of_pair(inverse.unless(inverse.high.below(0.0), -inverse), x.constant(false))
    };
    let is_between_poles = x.below(0.0) & x.above(-MOST_FACTORS);
    either(is_between_poles, between_poles, general)
        .unless((x.at_most(0.0) & x.is_whole()) | x.is_infinite(), INFINITY)
        .unless(x.is_nan(), x)
}

/// `Γ(1 + x) eˣ / xˣ` for `x ≥ 0`, which rises from 1 as `√(2πx)`. Products of gamma functions and powers are written
/// with it, so that their large parts meet in one exponent.
pub fn tempered_factorial(x: Expr<'_>) -> Expr<'_> {
    either(
        x.below(1.0),
        || x.piecewise_times(&constants::SCALED_NEAR, exp_moderate(-x * ln_plus(x, 0.0))),
        || x.recip().piecewise_times(&constants::SCALED_FAR, x.sqrt()),
    )
}

/// `ln(Γ(b + a) xᵃ / Γ(b))` for `a ≤ 1`, with an error in proportion to `a`.
pub fn ln_rising_times_power<'b>(a: Expr<'b>, b: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    const SHIFT: f64 = 8.0;
    let [excess] = repeat(a.literal(SHIFT), [a.literal(0.0)], |k, [excess]| {
        let more = (a / (b + k)).capped(a.greatest() / 1024.0);
        [excess.mul_add(more, excess + more)]
    });
    let (start, end) = (b + SHIFT, b + SHIFT + a);

    // Horner's rule gives the divided difference of Stirling's series too.
    let (s, t) = (start.recip(), end.recip());
    let (mut value, mut slope) = (a.literal(0.0), a.literal(0.0));
    for &coefficient in a.series(&constants::STIRLING).iter().rev() {
        (value, slope) = (value.mul_add(s * s, coefficient), slope.mul_add(t * t, value));
    }
    let of_series = (slope * t).mul_add(s + t, value) * s * t;

    let ratio = a / start;
    let per_unit = (ln_1p(ratio) / ratio).unless(ratio.below(two_to(-60)), 1.0);
    let of_power = per_unit.mul_add(s.mul_add(-0.5, 1.0), -1.0);
    a.mul_add(ln(x * end) + (of_power - of_series), -ln_1p(excess))
}
