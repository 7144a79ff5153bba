//! Bessel functions of the orders `μ` and `μ + 1`, where `|μ| ≤ ½`, by Temme's two methods (1975, 1976). Recurrences
//! lead from these to every other order.

use std::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI, FRAC_PI_2, PI};

use lanework_ir::Unary;

use super::{
    bessel::lagging_wave,
    gamma::reciprocal_slope,
    turns::{sin_cos_pi, sinc},
};
use crate::{
    complex::Complex,
    constants,
    exponential::{exp_moderate, exp_times},
    expr::Expr,
    float::two_to,
    flow::{branch, repeat},
    logarithm::ln_wide,
    pair::Pair,
    trig::sin_cos,
};

/// The series for `x ≤ 2`. With `sign = 1` and no `mixing` it gives K of both orders; with `sign = -1`, `-π/2` times Y.
/// After those come I or J.
fn near<'b>(mu: Expr<'b>, x: Expr<'b>, sign: f64, mixing: Expr<'b>) -> [Expr<'b>; 4] {
    let log = Pair::constant(x, &constants::LN_2) - ln_wide(x);
    let exponent = log.times_float(mu);
    let rising = exp_times(exponent, x.literal(1.0));
    let (falling, square) = (rising.recip(), exponent.high * exponent.high);
    let sinh_over_mu = ((rising - falling) / (mu * 2.0))
        .unless(square.below(0.12), square.mul_add(square.polynomial(&constants::SINH), 1.0) * log.high);

    let (up, down) = (reciprocal_slope(mu), reciprocal_slope(-mu));
    let (odd, even) = ((up + down) * -0.5, (mu * 0.5).mul_add(up - down, 1.0));
    let f = odd.mul_add((rising + falling) * 0.5, even * sinh_over_mu) / sinc(mu);
    let (above, below) = (mu.mul_add(up, 1.0), mu.mul_add(-down, 1.0));
    let (p, q) = (rising * 0.5 / above, falling * 0.5 / below);

    // Each of `f`, `p` and `q` takes in the factor `(±x²/4)^k / k!`.
    let (quarter, zero) = (x * x * (0.25 * sign), x.literal(0.0));
    let rounds = x.mul_add(x.by_format(2.0, 3.0), x.by_format(4.0, 8.0));
    let first = [f, p, q, mixing.mul_add(q, f), p, q, zero];
    let [.., sum, next_sum, regular, next_regular] =
        repeat(rounds, first, |round, [f, p, q, sum, next_sum, regular, next_regular]| {
            let k = round + 1.0;
            let (less, more) = (k - mu, k + mu);
            let factor = quarter / (k * less * more);
            let (f, p, q) = (k.mul_add(f, p + q) * factor, p * (more * factor), q * (less * factor));
            let term = mixing.mul_add(q, f);
            [f, p, q, sum + term, next_sum + k.mul_add(-term, p), regular + q, k.mul_add(q, next_regular)]
        });
    let norm = above * below * 2.0;
    [sum, next_sum * 2.0 / x, regular * norm, next_regular * norm * (2.0 * sign) / x]
}

/// Miller's algorithm for the confluent function behind `K(z)`. It gives `√(π/2z) exp(-z) / K(z)`, and the `c` of
/// `K(μ + 1, z) / K(μ, z) = 1 + c/z`. The count of terms is `reach / |z|`, and a few.
fn miller<'b>(mu: Expr<'b>, z: Complex<'b>, reach: f64) -> [Complex<'b>; 2] {
    let z = z.map(|part| part.min(two_to(60)).max(-two_to(60)));
    let count = (reach / z.extent() + mu.by_format(6.0, 14.0)).unary(Unary::Floor);
    let [re, im, sum_re, sum_im] = repeat(count, [mu.literal(0.0); 4], |round, [re, im, sum_re, sum_im]| {
        let n = count - round;
        let divisor =
            Complex { re: (n + 1.0).mul_add(-re, (n + z.re) * 2.0), im: (n + 1.0).mul_add(-im, z.im * 2.0) };
        let factor = (n - 0.5 - mu) * (n - 0.5 + mu) / (n * divisor.norm());
        let ratio = Complex { re: divisor.re * factor, im: -divisor.im * factor };
        let sum = ratio.times(Complex { re: sum_re + 1.0, im: sum_im });
        [ratio.re, ratio.im, sum.re, sum.im]
    });
    [Complex { re: sum_re + 1.0, im: sum_im }, Complex { re: mu + 0.5 - re, im: -im }]
}

/// `K eˣ` of both orders, for a positive finite `x`.
pub fn scaled_k<'b>(mu: Expr<'b>, x: Expr<'b>) -> [Expr<'b>; 2] {
    let by_series = || {
        let [first, second, ..] = near(mu, x, 1.0, x.literal(0.0));
        [first, second].map(|k| k * exp_moderate(x))
    };
    let by_miller = || {
        let [sum, c] = miller(mu, Complex { re: x, im: x.literal(0.0) }, x.by_format(40.0, 180.0));
        let first = (FRAC_PI_2 / x).sqrt() / sum.re;
        [first, first.mul_add(c.re / x, first)]
    };
    branch(x.below(1.0), by_series, by_miller)
}

/// Y of both orders and then J, for a positive finite `x`.
pub fn y_and_j<'b>(mu: Expr<'b>, x: Expr<'b>) -> [Expr<'b>; 4] {
    let by_series = || {
        let half = sinc(mu * 0.5);
        let [y, next_y, j, next_j] = near(mu, x, -1.0, half * half * mu * (PI * PI / 2.0));
        [y * -FRAC_2_PI, next_y * -FRAC_2_PI, j, next_j]
    };
    let by_miller = || {
        let [sum, c] = miller(mu, Complex { re: x.literal(0.0), im: -x }, x.by_format(80.0, 360.0));
        let ([sin, cos], amplitude) = (sin_cos_pi(mu * -0.5), FRAC_2_SQRT_PI / 2.0 / x.sqrt());
        let wave = lagging_wave(sin_cos(x)).times(Complex { re: cos, im: sin }.times(sum.recip()));
        let first = wave.map(|part| part * amplitude);
        let second = first.times(Complex { re: c.re / x, im: c.im / x - 1.0 });
        [first.im, second.im, first.re, second.re]
    };
    branch(x.below(2.0), by_series, by_miller)
}
