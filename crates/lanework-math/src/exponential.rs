//! Exponentials and hyperbolic functions. Each writes `x = n ln 2 + r`, with `|r| ≤ ln(2)/2`.

use std::f64::consts::{LN_2, LOG2_E};

use crate::{constants, expr::Expr, pair::Pair};

/// Past `2^SATURATED`, adding 1 or `2^-SATURATED` changes nothing in either type.
const SATURATED: i32 = 60;

/// `x` within bounds. A NaN stays, which `min` and `max` would not allow.
fn clamp(x: Expr<'_>, least: f64, greatest: f64) -> Expr<'_> {
    x.unless(x.below(least), least).unless(x.above(greatest), greatest)
}

/// `2^x` is zero below the first and infinite above the second.
fn exp2_limits(x: Expr<'_>) -> (f64, f64) {
    (f64::from(-x.bias() - x.fraction_bits() - 3), f64::from(x.bias() + 3))
}

/// `n` and `r`.
fn reduce(x: Expr<'_>) -> (Expr<'_>, Pair<'_>) {
    let (least, greatest) = exp2_limits(x);
    let x = clamp(x, least * LN_2, greatest * LN_2);
    let (multiple, n) = x.nearest_multiple(LOG2_E);
    let ln_2 = Pair::constant(x, &constants::LN_2);
    (n, Pair { high: multiple.mul_add(-ln_2.high, x), low: multiple * -ln_2.low })
}

/// `exp(r) - 1 - r.high`.
fn exp_tail(r: Pair<'_>) -> Expr<'_> {
    let whole = r.high + r.low;
    (whole * whole).mul_add(whole.polynomial(&constants::EXP), r.low)
}

fn exp_reduced<'b>(n: Expr<'b>, r: Pair<'b>) -> Expr<'b> {
    (r.high + exp_tail(r) + 1.0).scaled(n)
}

pub fn exp(x: Expr<'_>) -> Expr<'_> {
    let (n, r) = reduce(x);
    exp_reduced(n, r)
}

/// `exp(x.high + x.low)`.
pub fn exp_of_pair(x: Pair<'_>) -> Expr<'_> {
    let (n, r) = reduce(x.high);
    // Far out of range the low part is no longer small, and may be NaN.
    let in_range = x.high.abs().below(-exp2_limits(x.high).0);
    exp_reduced(n, r.plus_low(x.low.unless(!in_range, 0.0)))
}

pub fn exp2(x: Expr<'_>) -> Expr<'_> {
    let (least, greatest) = exp2_limits(x);
    let x = clamp(x, least, greatest);
    let (whole, n) = x.nearest_multiple(1.0);
    let r = x - whole;
    r.mul_add(r.polynomial(&constants::EXP2), 1.0).scaled(n)
}

pub fn exp_m1(x: Expr<'_>) -> Expr<'_> {
    let (n, r) = reduce(x);
    let inner = n.min(SATURATED);
    let scale = x.power_of_two(inner.max(-SATURATED));
    let sum = scale.mul_add(exp_tail(r), scale.mul_add(r.high, scale - 1.0));
    (sum * x.power_of_two(n - inner)).copysign(x)
}

/// `(exp|x| + sign * exp(-|x|)) / 2`, by the addition formula: `a cosh r + b sinh r`.
fn hyperbolic(x: Expr<'_>, sign: f64) -> Expr<'_> {
    let (n, r) = reduce(x.abs());
    let inner = n.min(SATURATED);
    let (rising, falling) = (x.power_of_two(inner - 1), x.power_of_two(-inner - 1) * sign);
    let (a, b) = (Pair::ordered_sum(rising, falling), rising - falling);
    let whole = r.high + r.low;
    let square = whole * whole;
    let cosh_tail = square * square.polynomial(&constants::COSH);
    let sinh_tail = whole.odd_tail(&constants::SINH) + r.low;
    let sum = b.mul_add(r.high, a.high) + a.high.mul_add(cosh_tail, b.mul_add(sinh_tail, a.low));
    sum * x.power_of_two(n - inner)
}

pub fn sinh(x: Expr<'_>) -> Expr<'_> {
    hyperbolic(x, -1.0).copysign(x)
}

pub fn cosh(x: Expr<'_>) -> Expr<'_> {
    hyperbolic(x, 1.0)
}

pub fn tanh(x: Expr<'_>) -> Expr<'_> {
    let size = x.abs();
    let far = (exp(size + size) + 1.0).recip().mul_add(-2.0, 1.0);
    far.unless(size.below(0.625), size + size.odd_tail(&constants::TANH)).copysign(x)
}
