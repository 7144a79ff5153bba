//! Logarithms. The real part is half that of the norm, and keeps its digits next to the unit circle.

use super::number::Complex;
use crate::{constants, expr::Expr, float::Series, inverse_trig::atan2, logarithm as real, pair::Pair};

/// `|z|² + term`, with almost no error however much cancels.
fn norm_plus<'b>(z: Complex<'b>, term: Expr<'b>) -> Expr<'b> {
    let (first, second) = (Pair::product(z.re, z.re), Pair::product(z.im, z.im));
    let (highs, lows) = (Pair::sum(first.high, second.high), Pair::sum(first.low, second.low));
    let middle = Pair::sum(highs.low, lows.high);
    let leading = Pair::sum(highs.high, term);
    leading.high + (leading.low + middle.high) + (middle.low + lows.low)
}

/// A logarithm of `|z|`, from one that takes `2^k (1 + f)` as `k` and `f`.
fn of_modulus<'b>(z: Complex<'b>, logarithm: fn(Expr<'b>, Expr<'b>) -> Expr<'b>) -> Expr<'b> {
    let (moderate, n) = z.moderated();
    let norm = moderate.norm();
    let (k, _) = real::reduce(norm);
    let f = norm_plus(moderate, -norm.power_of_two(k)) * norm.power_of_two(-k);
    real::with_special_values(norm, logarithm((k + n * 4).cast(f.ty()), f) * 0.5)
        .unless(z.is_infinite(), f64::INFINITY)
}

fn angle_times<'b>(z: Complex<'b>, factor: &Series) -> Expr<'b> {
    atan2(z.im, z.re) * z.re.series(factor)[0]
}

pub fn ln(z: Complex<'_>) -> Complex<'_> {
    Complex { re: of_modulus(z, real::ln_reduced), im: atan2(z.im, z.re) }
}

pub fn log2(z: Complex<'_>) -> Complex<'_> {
    Complex { re: of_modulus(z, real::log2_reduced), im: angle_times(z, &constants::LOG2_E) }
}

pub fn log10(z: Complex<'_>) -> Complex<'_> {
    Complex { re: of_modulus(z, real::log10_reduced), im: angle_times(z, &constants::LOG10_E) }
}

pub fn ln_1p(z: Complex<'_>) -> Complex<'_> {
    let plain = ln(Complex { re: z.re + 1.0, ..z });
    // Outside these bounds, adding 1 is exact or its rounding does not show.
    let norm_less_one = norm_plus(z, z.re + z.re);
    let near = norm_less_one.above(-0.75) & norm_less_one.below(1e6);
    Complex { re: plain.re.unless(near, real::ln_1p(norm_less_one) * 0.5), ..plain }
}
