//! Logarithms and inverse hyperbolic functions. Each writes `x = 2^k (1 + f)`, with `√½ ≤ 1 + f < √2`.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use lanework_ir::{FloatFormat, Type};

use crate::{
    constants,
    expr::{Expr, Operand},
    float::{Series, short, two_to},
    pair::Pair,
};

/// `k` and `f`.
pub fn reduce(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let (significand, k) = x.split(short(FRAC_1_SQRT_2));
    (k, significand - 1.0)
}

/// `1 / (2 + f)`, to about the last place. A division is as long on a GPU, and has a branch.
fn inverse_of_two_plus(f: Expr<'_>) -> Expr<'_> {
    (f + 2.0).refined_recip(f.polynomial(&constants::INVERSE), f.by_format(&[3, 2], &[3, 3]))
}

/// Two factors of `ln(1 + f) - f`.
fn ln_tail(f: Expr<'_>) -> [Expr<'_>; 2] {
    match f.format() {
        FloatFormat::F32 => [f * f, f.polynomial(&constants::LN)],
        // A polynomial in `f` would need over twenty terms, so use ln(1 + f) = 2 atanh(s), where 2s = f - sf.
        FloatFormat::F64 => {
            let s = f * inverse_of_two_plus(f);
            let square = s * s;
            [s, square.mul_add(square.polynomial(&constants::ATANH), -f)]
        }
    }
}

/// `k ln 2 + ln(1 + f) + small`, where `small` is added to the low part of `k ln 2`.
fn add_octaves<'b>(k: Expr<'b>, f: Expr<'b>, small: Option<Expr<'b>>) -> Expr<'b> {
    let (unit, [a, b]) = (Pair::constant(f, &constants::LN_2_SHORT), ln_tail(f));
    let low = small.map_or_else(|| k * unit.low, |small| k.mul_add(unit.low, small));
    k.mul_add(unit.high, f + a.mul_add(b, low))
}

/// A logarithm, from its routine of `k` and `f`. Where `x` is not positive and finite, `k` is replaced by the result,
/// which the routine passes on.
fn of_any<'b>(x: Expr<'b>, reduced: fn(Expr<'b>, Expr<'b>) -> Expr<'b>) -> Expr<'b> {
    let (k, f) = reduce(x);
    let [word, infinity] = [x, x.literal(f64::INFINITY)].map(|float| float.top_word().cast(Type::U32));
    let zero = x.equals(0.0);
    let special =
        x.literal(f64::NAN).unless(x.equals(f64::INFINITY), f64::INFINITY).unless(zero, f64::NEG_INFINITY);
    reduced(special.unless(word.below(infinity) & !zero, k.cast(x.ty())), f)
}

/// `logarithm` where `x` is positive and finite, and elsewhere what every logarithm gives.
pub fn with_special_values<'b>(x: Expr<'b>, logarithm: Expr<'b>) -> Expr<'b> {
    let special = x.unless(x.below(0.0), f64::NAN).unless(x.equals(0.0), f64::NEG_INFINITY);
    special.unless(x.is_positive_and_finite(), logarithm)
}

pub fn ln(x: Expr<'_>) -> Expr<'_> {
    of_any(x, ln_reduced)
}

/// `ln(x) + addend` of a positive finite `x`, with no rounding of the logarithm on its own.
pub fn ln_plus<'b>(x: Expr<'b>, addend: impl Operand<'b>) -> Expr<'b> {
    let (k, f) = reduce(x);
    let (k, unit, [a, b]) = (k.cast(x.ty()), Pair::constant(f, &constants::LN_2_SHORT), ln_tail(f));
    k.mul_add(unit.high, addend) + (f + a.mul_add(b, k * unit.low))
}

pub fn ln_reduced<'b>(k: Expr<'b>, f: Expr<'b>) -> Expr<'b> {
    add_octaves(k, f, None)
}

/// `factor * ln(1 + f)`.
fn ln_times<'b>(f: Expr<'b>, factor: &Series) -> Expr<'b> {
    let (factor, [a, b]) = (Pair::constant(f, factor), ln_tail(f));
    f.mul_add(factor.high, (a * b).mul_add(factor.high, f * factor.low))
}

pub fn log2(x: Expr<'_>) -> Expr<'_> {
    of_any(x, log2_reduced)
}

pub fn log2_reduced<'b>(k: Expr<'b>, f: Expr<'b>) -> Expr<'b> {
    k + ln_times(f, &constants::LOG2_E)
}

pub fn log10(x: Expr<'_>) -> Expr<'_> {
    of_any(x, log10_reduced)
}

pub fn log10_reduced<'b>(k: Expr<'b>, f: Expr<'b>) -> Expr<'b> {
    let unit = Pair::constant(f, &constants::LOG10_2_SHORT);
    k.mul_add(unit.high, k.mul_add(unit.low, ln_times(f, &constants::LOG10_E)))
}

/// `ln(x)`, or `ln(2x)` where `doubled` holds.
pub fn ln_of_pair<'b>(x: Pair<'b>, doubled: Expr<'b>) -> Expr<'b> {
    let (k, f) = reduce(x.high);
    // The low part adds `low / high`, for which three terms of the series of `1 / (1 + f)` are enough.
    let low = x.low * f.power_of_two(-k.min(f.bias() - 1));
    let k = (k + doubled.cast(Type::I32)).cast(f.ty());
    with_special_values(x.high, add_octaves(k, f, Some(low * f.mul_add(f - 1.0, 1.0))))
}

pub fn ln_1p(x: Expr<'_>) -> Expr<'_> {
    ln_of_pair(Pair::sum(x, x.literal(1.0)), x.constant(false)).copysign(x)
}

/// `1 + a + b`.
fn one_plus<'b>(a: Expr<'b>, b: Expr<'b>) -> Pair<'b> {
    let sum = Pair::sum(a, b);
    Pair::sum(sum.high, a.literal(1.0)).plus_low(sum.low)
}

/// `ln(argument)`, where the argument is `x + √(x² ± 1)`: for a large `x` that is `2x`, and may overflow.
fn ln_of_root_sum<'b>(x: Expr<'b>, argument: Pair<'b>) -> Expr<'b> {
    let large = x.above(two_to(x.fraction_bits() / 2 + 2));
    ln_of_pair(Pair { high: argument.high.unless(large, x), low: argument.low.unless(large, 0.0) }, large)
}

pub fn asinh(x: Expr<'_>) -> Expr<'_> {
    let size = x.abs();
    let root_less_one = size * size / (size.mul_add(size, 1.0).sqrt() + 1.0);
    ln_of_root_sum(size, one_plus(size, root_less_one)).copysign(x)
}

pub fn acosh(x: Expr<'_>) -> Expr<'_> {
    ln_of_root_sum(x, Pair::sum(x, x.mul_add(x, -1.0).sqrt())).unless(x.below(1.0), f64::NAN)
}

pub fn atanh(x: Expr<'_>) -> Expr<'_> {
    let size = x.abs();
    let twice = size + size;
    let ratio = one_plus(twice, twice * size / (-size + 1.0));
    (ln_of_pair(ratio, x.constant(false)) * 0.5).unless(size.above(1.0), f64::NAN).copysign(x)
}

/// `ln(x)` of a positive finite `x`, with about ten bits more than the working precision.
pub fn ln_wide(x: Expr<'_>) -> Pair<'_> {
    let (k, f) = reduce(x);
    let inverse = inverse_of_two_plus(f);
    let high = f * inverse;
    let s = Pair { high, low: (-high).mul_add(f, high.mul_add(-2.0, f)) * inverse };
    Ratio { octaves: k.cast(x.ty()), s, tail: atanh_tail(s) }.ln()
}

/// `2 atanh(s) - 2s`.
fn atanh_tail(s: Pair<'_>) -> Pair<'_> {
    let square = s.times(s);
    let two_thirds = Pair::constant(s.high, &constants::TWO_THIRDS);
    let higher_terms = square.high.mul_add(square.high.polynomial(&constants::ATANH_WIDE), two_thirds.low);
    square.times(s).times(Pair::ordered_sum(two_thirds.high, square.low.mul_add(0.4, higher_terms)))
}

/// A quotient, as `2^octaves (1 + s) / (1 - s)`. It is never formed, and so never overflows.
#[derive(Clone, Copy)]
pub struct Ratio<'b> {
    pub octaves: Expr<'b>,
    pub s: Pair<'b>,
    /// What the logarithm of the second factor has beyond `2s`.
    pub tail: Pair<'b>,
}

impl<'b> Ratio<'b> {
    /// Of positive finite numbers.
    pub fn of(dividend: Pair<'b>, divisor: Pair<'b>) -> Self {
        let [a, b] = [dividend, divisor].map(|number| number.high.split(1.0));
        let beside = |number: Pair<'b>, (own, octaves): (Expr<'b>, Expr<'b>), other: Expr<'b>| {
            let doubles = other.above(own * SQRT_2);
            let octaves = octaves - doubles.cast(Type::I32);
            let low = if number.is_float() { number.low } else { number.low.scaled(-octaves) };
            (own.unless(doubles, own + own), low, octaves)
        };
        let ((a, a_low, a_octaves), (b, b_low, b_octaves)) =
            (beside(dividend, a, b.0), beside(divisor, b, a.0));
        let s = Pair::ordered_sum(a - b, a_low - b_low).over(Pair::sum(a, b).plus_low(a_low + b_low));
        Self { octaves: (a_octaves - b_octaves).cast(a.ty()), s, tail: atanh_tail(s) }
    }

    /// With about ten bits more than the working precision.
    pub fn ln(self) -> Pair<'b> {
        let series = Pair { high: self.s.high * 2.0, low: self.s.low * 2.0 }.plus_smaller(self.tail);
        Pair::constant(self.octaves, &constants::LN_2).times_float(self.octaves).plus_smaller(series)
    }
}
