//! The regularised incomplete gamma and beta functions. Each finds the tail on one side as `exp(-deviance) factor`.

use std::f64::consts::TAU;

use super::{
    INFINITY, NAN,
    error::erfcx_of_positive,
    gamma::{ln_gamma_1p, ln_rising_times_power, tempered_factorial},
    sums::{continued_fraction, legendres_fraction, matters, series},
};
use crate::{
    exponential::{exp_m1, exp_times},
    expr::Expr,
    float::two_to,
    flow::{either, repeat_while},
    logarithm::{Ratio, ln},
    pair::Pair,
};

/// `excess - a ln(x / a)`, where `excess = x - a`. It is never negative.
fn deviance<'b>(a: Expr<'b>, excess: Pair<'b>, ratio: Ratio<'b>) -> Pair<'b> {
    // Near 1, the leading terms cancel exactly: `excess - 2as = excess s`.
    let is_near = ratio.octaves.equals(0.0);
    let leading = excess.unless(is_near, excess.times(ratio.s));
    leading - ratio.ln().unless(is_near, ratio.tail).times_float(a)
}

/// `exp(-deviance) factor()`. A deviance that has overflowed is NaN.
fn tail<'b>(deviance: Pair<'b>, factor: impl FnOnce() -> Expr<'b>) -> Expr<'b> {
    either(deviance.high.below(800.0), || exp_times(-deviance, factor()), || deviance.high.literal(0.0))
}

/// The Taylor coefficients of `η / w`, where `w w′ = η (1 + skew w - spread w²)`.
fn density_series<'b>(skew: Expr<'b>, spread: Expr<'b>, terms: usize) -> Vec<Expr<'b>> {
    let (zero, one) = (skew.literal(0.0), skew.literal(1.0));
    let (mut w, mut squared) = (vec![zero, one], vec![zero, zero, one]);
    for n in 1..terms {
        squared.push(skew.mul_add(w[n], -spread * squared[n]) * (2.0 / (n + 2) as f64));
        w.push((2..=n).fold(squared[n + 2], |rest, i| w[i].mul_add(-w[n + 2 - i], rest)) * 0.5);
    }
    let mut inverse = vec![one];
    for n in 1..terms {
        inverse.push((1..=n).fold(zero, |sum, i| w[i + 1].mul_add(-inverse[n - i], sum)));
    }
    inverse
}

/// The factor of a tail near the mean, by Temme's uniform expansion (8.12, 8.18) in the large parameter `size`. With
/// `deviance = size η²/2`, the density is `exp(-deviance)` times the series, which is integrated by parts.
fn uniform_factor<'b>(
    size: Expr<'b>,
    deviance: Pair<'b>,
    is_upper: Expr<'b>,
    density: &[Expr<'b>],
) -> Expr<'b> {
    let (inverse, root) = (size.recip(), deviance.high.max(0.0).sqrt());
    let eta = (root * (inverse * 2.0).sqrt()).negated_if(!is_upper);
    let (mut sum, mut later) = (size.literal(0.0), [size.literal(0.0); 2]);
    for (n, &coefficient) in density.iter().enumerate().skip(1).rev() {
        later = [(inverse * (n + 1) as f64).mul_add(later[1], coefficient), later[0]];
        sum = sum.mul_add(eta, later[0]);
    }
    let correction = sum / (later[1].mul_add(inverse, 1.0) * (size.sqrt() * TAU.sqrt()));
    erfcx_of_positive(root).mul_add(0.5, correction.negated_if(!is_upper))
}

/// `1 - exp(log) (1 + a Σ r(1) … r(k) / (a + k))`: the complement of a tail that is nearly 1 because `a` is small.
fn complement_for_small<'b>(
    a: Expr<'b>,
    log: Expr<'b>,
    ratio: impl FnOnce(Expr<'b>) -> Expr<'b>,
) -> Expr<'b> {
    let [_, sum] = repeat_while(
        a.literal(200.0),
        [a.literal(1.0), a.literal(0.0)],
        |[term, _]| matters(term, a.literal(1.0)),
        |round, [term, sum]| {
            let term = term * ratio(round + 1.0);
            [term, sum + term / (a + (round + 1.0))]
        },
    );
    let excess = exp_m1(log);
    -(excess + 1.0).mul_add(a * sum, excess)
}

/// The tail above `x` if `wants_upper`, and otherwise that below.
fn gamma_tail<'b>(a: Expr<'b>, x: Expr<'b>, wants_upper: bool) -> Expr<'b> {
    let general = || {
        let deviance = deviance(a, Pair::sum(x, -a), Ratio::of(x.into(), a.into()));
        let is_upper = x.above(a) & x.at_least(1.0);
        let uniform = || {
            let density = density_series(a.literal(1.0), a.literal(0.0), a.by_format(13, 28));
            uniform_factor(a, deviance, is_upper, &density)
        };
        let expansion = || {
            either(is_upper, || a / legendres_fraction(a, x), || series(x, |k| x / (a + k)))
                / tempered_factorial(a)
        };
        let tail =
            tail(deviance, || either(a.above(12.0) & deviance.high.below(a * 0.5), uniform, expansion));
        tail.unless(is_upper.differs(a.constant(wants_upper)), 1.0 - tail)
    };
    let small = || complement_for_small(a, a.mul_add(ln(x), -ln_gamma_1p(a)), |k| -x / k);
    let limit = || {
        let [below, above] = [x.equals(0.0) | a.equals(INFINITY), a.equals(0.0) | x.equals(INFINITY)];
        let is_defined = a.at_least(0.0) & x.at_least(0.0) & (below ^ above);
        a.literal(NAN).unless(is_defined, a.literal(0.0).unless(if wants_upper { below } else { above }, 1.0))
    };
    let is_small = if wants_upper { a.below(1.0) & x.below(1.0) } else { a.constant(false) };
    either(
        a.is_positive_and_finite() & x.is_positive_and_finite(),
        || either(is_small, small, general),
        limit,
    )
}

pub fn gamma_p<'b>(a: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    gamma_tail(a, x, false).capped(1.0)
}

pub fn gamma_q<'b>(a: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    gamma_tail(a, x, true)
}

/// `xᵃ (1 - x)ᵇ / (a B(a, b) I(a, b, x))`, by DiDonato and Morris's fraction (1992). `gap` is `1 + a - (a + b) x`.
fn beta_fraction<'b>(a: Expr<'b>, b: Expr<'b>, x: Expr<'b>, gap: Expr<'b>) -> Expr<'b> {
    // The whole is multiplied by `(a + 1) / a`, so that a tiny `a` does no harm.
    let scale = a + 1.0;
    let value = continued_fraction(gap, |m| {
        let (inverse, falling) = ((a + m.mul_add(2.0, -1.0)).recip(), (b - m) * x * m);
        let lead = ((a + (m - 1.0)) * inverse).unless(m.equals(1.0), 1.0);
        let numerator = lead * (((a + (m - 1.0)) * inverse).mul_add(x, b * x * inverse)) * falling;
        let share = (a + m) / (a + m.mul_add(2.0, 1.0));
        [numerator, share.mul_add(m.mul_add(2.0 - x, gap), falling.mul_add(inverse, m))]
    });
    value / scale
}

/// As [`gamma_tail`], for positive finite parameters and `0 < x < 1`.
fn ordinary_beta_tail<'b>(a: Expr<'b>, b: Expr<'b>, x: Expr<'b>, wants_upper: bool) -> Expr<'b> {
    let (x, y) = (Pair::from(x), Pair::ordered_sum(x.literal(1.0), -x));
    let shortfall = y.times_float(a) - x.times_float(b);
    let size = a.min(b) / (a.min(b) / a.max(b) + 1.0);
    let is_large = size.above(200.0);

    // From here on, the tail that is found is the lower one.
    let swaps = shortfall.high.below(x.high.mul_add(2.0, -1.0).unless(is_large, 0.0));
    let (a, b, x, y) = (a.unless(swaps, b), b.unless(swaps, a), x.unless(swaps, y), y.unless(swaps, x));
    let (shortfall, complements) =
        (shortfall.unless(swaps, -shortfall), swaps.differs(a.constant(wants_upper)));
    let general = || {
        let sum = Pair::sum(a, b);
        let ratio = |share: Pair<'b>, parameter: Expr<'b>| {
            // The product of a tiny share would lose digits.
            let octaves = a.literal(0.0).unless(share.high.below(two_to(-60)), 60.0);
            let scale = a.literal(1.0).unless(share.high.below(two_to(-60)), two_to(60));
            let ratio = Ratio::of(sum.times(share.times_float(scale)), parameter.into());
            Ratio { octaves: ratio.octaves - octaves, ..ratio }
        };
        let deviance = deviance(a, -shortfall, ratio(x, a)) + deviance(b, shortfall, ratio(y, b));
        let (p, q) = (a / sum.high, b / sum.high);
        let uniform = || {
            let density = density_series(q - p, p * q, a.by_format(8, 15));
            uniform_factor(size, deviance, a.constant(false), &density)
        };
        let expansion = || {
            let gammas = tempered_factorial(sum.high) / tempered_factorial(b) / tempered_factorial(a);
            q * gammas / beta_fraction(a, b, x.high, (shortfall + a.literal(1.0).into()).high)
        };
        let tail = tail(deviance, || either(is_large & deviance.high.below(size / 32.0), uniform, expansion));
        tail.unless(complements, 1.0 - tail)
    };
    let small = || {
        let log = ln_rising_times_power(a, b, x.high) - ln_gamma_1p(a);
        complement_for_small(a, log, |k| (k - b) * x.high / k)
    };
    either(complements & a.below(1.0), small, general).capped(1.0)
}

fn beta_tail<'b>(a: Expr<'b>, b: Expr<'b>, x: Expr<'b>, wants_upper: bool) -> Expr<'b> {
    let limit = || {
        let [at_zero, at_one] = [a.equals(0.0) | b.equals(INFINITY), b.equals(0.0) | a.equals(INFINITY)];
        let is_defined =
            a.at_least(0.0) & b.at_least(0.0) & x.at_least(0.0) & x.at_most(1.0) & !(at_zero & at_one);
        let is_past = x.equals(1.0) | (at_zero & x.above(0.0));
        a.literal(NAN)
            .unless(is_defined, a.literal(0.0).unless(is_past.differs(a.constant(wants_upper)), 1.0))
    };
    let is_ordinary = a.above(0.0) & b.above(0.0) & (a + b).is_finite() & x.above(0.0) & x.below(1.0);
    let overflows = a.is_finite() & b.is_finite() & (a + b).is_infinite();
    either(is_ordinary, || ordinary_beta_tail(a, b, x, wants_upper), || limit().unless(overflows, NAN))
}

pub fn beta_inc<'b>(a: Expr<'b>, b: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    beta_tail(a, b, x, false)
}

pub fn beta_inc_complement<'b>(a: Expr<'b>, b: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    beta_tail(a, b, x, true)
}
