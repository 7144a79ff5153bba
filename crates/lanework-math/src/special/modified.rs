//! The modified Bessel functions. A name that ends in `e` is scaled: I by `exp(-|x|)`, and K by `exp(x)`.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, TAU};

use super::{
    INFINITY, NAN, constants::modified as constants, cylinder::Ladder, fractional::scaled_k,
    gamma::tempered_factorial, sums::series, turns::sin_pi,
};
use crate::{
    exponential::{exp_moderate, exp_times},
    expr::Expr,
    flow::{branch, either},
    logarithm::{Ratio, ln},
    pair::Pair,
    pieces::Pieces,
};

#[derive(Clone, Copy, PartialEq)]
enum Scaling {
    Plain,
    Scaled,
}
use Scaling::{Plain, Scaled};

/// `P(1/x) / √x`.
fn scaled_far<'b>(x: Expr<'b>, pieces: &Pieces) -> Expr<'b> {
    let root = x.inverse_root().unless(x.equals(INFINITY), 0.0);
    (root * root).piecewise_times(pieces, root)
}

/// I of order 0 or 1.
fn low_i(order: usize, x: Expr<'_>, form: Scaling) -> Expr<'_> {
    let size = x.abs();
    let near = || {
        let square = Pair::product(x, x);
        let tail = square.high.polynomial([&constants::I0, &constants::I1][order]);
        // The slope of the logarithm is about this, where the rounding of the square shows.
        let sum = square.high.mul_add(tail, 1.0);
        let sum = sum.mul_add(square.low * 0.065, sum);
        let plain = if order == 0 { sum } else { sum * 0.5 * size };
        if form == Scaled { plain * exp_moderate(-size) } else { plain }
    };
    let far = || {
        let scaled = scaled_far(size, [&constants::I0_FAR, &constants::I1_FAR][order]);
        if form == Scaled {
            scaled
        } else {
            exp_times(size.into(), scaled).unless(size.above(800.0), INFINITY)
        }
    };
    let value = either(size.below(8.0), near, far);
    if order == 0 { value } else { value.copysign(x) }
}

/// K of order 0 or 1.
fn low_k(order: usize, x: Expr<'_>, form: Scaling) -> Expr<'_> {
    let near = || {
        let [a, b] = [[&constants::K0_A, &constants::K0_B], [&constants::K1_A, &constants::K1_B]][order];
        let sum = (x * x).polynomial(a).mul_add(ln(x), (x * x).polynomial(b));
        let plain = if order == 0 { sum } else { x.mul_add(sum.unless(x.equals(0.0), 0.0), x.abs().recip()) };
        if form == Scaled { plain * exp_moderate(x) } else { plain }
    };
    let far = || {
        let scaled = scaled_far(x, [&constants::K0_FAR, &constants::K1_FAR][order]);
        if form == Scaled { scaled } else { exp_times((-x).into(), scaled) }
    };
    either(x.below(1.0), near, far)
}

macro_rules! low_orders {
    ($($name:ident = $kind:ident($order:literal, $form:ident),)*) => {$(
        pub fn $name(x: Expr<'_>) -> Expr<'_> {
            $kind($order, x, $form)
        }
    )*};
}

low_orders! {
    i0 = low_i(0, Plain), i1 = low_i(1, Plain), i0e = low_i(0, Scaled), i1e = low_i(1, Scaled),
    k0 = low_k(0, Plain), k1 = low_k(1, Plain), k0e = low_k(0, Scaled), k1e = low_k(1, Scaled),
}

/// A scaled function, as `exp(exponent) factor`.
#[derive(Clone, Copy)]
struct ScaledValue<'b> {
    exponent: Pair<'b>,
    factor: Expr<'b>,
}

impl<'b> ScaledValue<'b> {
    fn choose(condition: Expr<'b>, then: impl FnOnce() -> Self, otherwise: impl FnOnce() -> Self) -> Self {
        let parts = |wide: Self| [wide.exponent.high, wide.exponent.low, wide.factor];
        let [high, low, factor] = branch(condition, || parts(then()), || parts(otherwise()));
        Self { exponent: Pair { high, low }, factor }
    }

    /// The product with `exp(shift) factor`.
    fn times(self, shift: Expr<'b>, factor: Expr<'b>) -> Expr<'b> {
        let (rough, exponent) = (self.exponent.high + shift, self.exponent + shift.into());
        exp_times(exponent.unless(!rough.is_finite(), rough.into()), self.factor * factor)
    }
}

/// Whether Debye's expansion holds. It is one in `√(order² + x²)`, so either may be the large one.
fn is_far<'b>(order: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    order.mul_add(order, x * x).above(x.by_format(256.0, 1600.0))
}

/// Debye's expansion (10.41.3) of I if `sign` is 1, and of K if it is -1.
fn debye<'b>(order: Expr<'b>, x: Expr<'b>, sign: f64) -> ScaledValue<'b> {
    let (_, octaves) = order.max(x).split(1.0);
    let [u, v] = [order, x].map(|length| length.scaled(-octaves));
    let radius = (Pair::product(u, u) + Pair::product(v, v)).sqrt();
    let ratio = Ratio::of(radius + u.into(), x.into());
    let log = Ratio { octaves: ratio.octaves + octaves.cast(x.ty()), ..ratio }.ln();
    let exponent = (Pair::from(u).over(radius + v.into()) - log).times_float(order * sign);

    let (p, inverse) = (u / radius.high, radius.high.recip().scaled(-octaves));
    let terms = constants::DEBYE.iter().rev().filter(|term| !x.series(term).is_empty());
    let sum = terms.fold(x.literal(0.0), |sum, term| (sum + (p * p).polynomial(term)) * (inverse * sign));
    let root = (radius.high * 0.25).scaled(octaves).sqrt();
    ScaledValue {
        exponent,
        factor: (sum + 1.0) * (if sign > 0.0 { TAU.recip() } else { FRAC_PI_2 }.sqrt() / 2.0) / root,
    }
}

/// For an order that is not negative, and a positive `x`, both finite.
fn wide_i<'b>(order: Expr<'b>, x: Expr<'b>) -> ScaledValue<'b> {
    ScaledValue::choose(
        is_far(order, x),
        || debye(order, x, 1.0),
        || {
            let ratio = Ratio::of(x.into(), order.unless(order.equals(0.0), 1.0).into());
            let log = Ratio { octaves: ratio.octaves - 1.0, ..ratio }.ln() + x.literal(1.0).into();
            let quarter = Pair::product(x * 0.25, x);
            let sum = series(x, |k| quarter.high / k.mul_add(order, k * k));
            // The sum grows about as the square to this power, which so makes up for its rounding.
            let growth = x.mul_add(x, order.mul_add(order, 4.0)).sqrt() + order;
            let sum = sum.mul_add(quarter.low * 2.0 / growth, sum);
            ScaledValue {
                exponent: log.times_float(order) - x.into(),
                factor: sum / tempered_factorial(order),
            }
        },
    )
}

/// As [`wide_i`].
fn wide_k<'b>(order: Expr<'b>, x: Expr<'b>) -> ScaledValue<'b> {
    ScaledValue::choose(
        is_far(order, x),
        || debye(order, x, -1.0),
        || {
            let ladder = Ladder::to(order, x);
            let whole = || [0, 1].map(|order| low_k(order, x, Scaled));
            let lowest = branch(order.is_whole(), whole, || scaled_k(ladder.least, x));
            // Part of the scaling waits, so that only a plain value that is too large overflows.
            let exponent = x.literal(0.0).unless(x.above(0.5), x);
            let share = exp_moderate(-exponent);
            ScaledValue { exponent: exponent.into(), factor: ladder.climb(lowest.map(|k| k * share), 1.0) }
        },
    )
}

fn any_i<'b>(order: Expr<'b>, x: Expr<'b>, form: Scaling) -> Expr<'b> {
    let (n, size, one) = (order.abs(), x.abs(), x.literal(1.0));
    let has_k = order.below(0.0) & !order.is_whole();
    let ordinary = || {
        let [of_i, of_k] = if form == Plain { [size, -size] } else { [x.literal(0.0), size * -2.0] };
        let value = wide_i(n, size).times(of_i, one);
        either(has_k, || value + wide_k(n, size).times(of_k, sin_pi(n) * FRAC_2_PI), || value)
    };
    let limit = || {
        let at_zero = x.literal(0.0).unless(n.equals(0.0), 1.0).unless(has_k, sin_pi(n) * INFINITY);
        let at_infinity = if form == Plain { INFINITY } else { 0.0 };
        at_zero.unless(size.equals(INFINITY), at_infinity).unless(x.is_nan() | !n.is_finite(), NAN)
    };
    either(size.is_positive_and_finite() & n.is_finite(), ordinary, limit)
        .negated_if(x.below(0.0) & n.is_odd())
        .unless(x.below(0.0) & !order.is_whole(), NAN)
}

/// K times `factor`.
fn any_k<'b>(order: Expr<'b>, x: Expr<'b>, form: Scaling, factor: Expr<'b>) -> Expr<'b> {
    let shift = if form == Plain { -x } else { x.literal(0.0) };
    let limit = x.literal(NAN).unless(x.equals(0.0), INFINITY).unless(x.equals(INFINITY), 0.0);
    let ordinary = || wide_k(order.abs(), x).times(shift, factor);
    either(x.is_positive_and_finite() & order.is_finite(), ordinary, || limit.unless(!order.is_finite(), NAN))
}

pub fn bessel_i<'b>(order: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    any_i(order, x, Plain)
}

pub fn bessel_ie<'b>(order: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    any_i(order, x, Scaled)
}

pub fn bessel_k<'b>(order: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    any_k(order, x, Plain, x.literal(1.0))
}

pub fn bessel_ke<'b>(order: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    any_k(order, x, Scaled, x.literal(1.0))
}

fn spherical_factor(x: Expr<'_>) -> Expr<'_> {
    FRAC_PI_2.sqrt() / x.sqrt()
}

pub fn spherical_i<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let size = x.abs();
    let ordinary = || wide_i(n + 0.5, size).times(size, spherical_factor(size));
    let limit = size.unless(size.equals(0.0) & n.equals(0.0), 1.0);
    either(size.is_positive_and_finite(), ordinary, || limit)
        .negated_if(x.below(0.0) & n.is_odd())
        .unless(!n.is_natural(), NAN)
}

pub fn spherical_k<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    any_k(n + 0.5, x, Plain, spherical_factor(x)).unless(!n.is_natural(), NAN)
}
