//! Exponentials and hyperbolic functions. Each writes `x = n ln 2 + r`, with `|r| ≤ ln(2)/2`.

use std::f64::consts::{LN_2, LOG2_E};

use crate::{
    constants,
    expr::Expr,
    float::{short, two_to},
    pair::Pair,
};

/// Past `2^SATURATED`, adding 1 or `2^-SATURATED` changes nothing in either type.
const SATURATED: i32 = 60;

/// `x`, or `±limit` beyond that. A NaN stays, which `min` and `max` would not allow.
fn clamp(x: Expr<'_>, limit: f64) -> Expr<'_> {
    x.unless(x.abs().above(limit), x.literal(limit).copysign(x))
}

/// Beyond `±` this, `2^x` is zero or infinite.
fn exp2_limit(x: Expr<'_>) -> f64 {
    f64::from(x.bias() + x.fraction_bits() + 3)
}

/// `n` and `r`, with an `n` that is at most a little past the normal range.
fn reduce(x: Expr<'_>) -> (Expr<'_>, Pair<'_>) {
    reduce_within(x, f64::from(x.bias() + 3))
}

/// `n` and `r` of an `x` that is first clamped, so that `|n| ≤ limit`.
fn reduce_within(x: Expr<'_>, limit: f64) -> (Expr<'_>, Pair<'_>) {
    let x = clamp(x, short(limit * LN_2));
    let (multiple, n) = x.nearest_multiple(LOG2_E);
    let ln_2 = Pair::constant(x, &constants::LN_2);
    (n, Pair { high: multiple.mul_add(-ln_2.high, x), low: multiple * -ln_2.low })
}

/// `exp(r) - 1 - r.high`.
fn exp_tail(r: Pair<'_>) -> Expr<'_> {
    let whole = r.high + r.low;
    (whole * whole).mul_add(whole.polynomial(&constants::EXP_M1), r.low)
}

/// `n` and `r` of `x = n unit ln 2 + r`, with short constants, and with `r` rounded. `unit` is a power of two.
fn reduce_roughly(x: Expr<'_>, unit: f64) -> (Expr<'_>, Expr<'_>) {
    let (multiple, n) = x.nearest_multiple(short(LOG2_E / unit));
    let ln_2 = x.series(&constants::LN_2_SHORT);
    (n, multiple.mul_add(-ln_2[1] * unit, multiple.mul_add(-ln_2[0] * unit, x)))
}

/// `exp(x + small)`.
fn exp_of_sum<'b>(x: Expr<'b>, small: Option<Expr<'b>>) -> Expr<'b> {
    let (n, r) = reduce_roughly(clamp(x, short(exp2_limit(x) * LN_2)), 1.0);
    let r = small.map_or(r, |small| r + small);
    exp_reduced(r).scaled(n)
}

fn exp_reduced(r: Expr<'_>) -> Expr<'_> {
    r.polynomial(&constants::EXP).mul_add(r, 1.0).mul_add(r, 1.0)
}

/// `exp(x)`, where that is known to be a normal number.
pub fn exp_moderate(x: Expr<'_>) -> Expr<'_> {
    let (n, r) = reduce_roughly(x, 1.0);
    exp_reduced(r) * x.power_of_two(n)
}

/// `exp(x) factor`, which is right even if the exponential alone is out of range.
pub fn exp_times<'b>(x: Pair<'b>, factor: Expr<'b>) -> Expr<'b> {
    let limit = short(f64::from(2 * factor.bias() - 4) * LN_2);
    let (n, r) = reduce_roughly(clamp(x.high, limit), 1.0);
    let r = if x.is_float() { r } else { r + x.low.unless(x.high.abs().above(limit), 0.0) };
    (exp_reduced(r) * factor).scaled(n)
}

pub fn exp(x: Expr<'_>) -> Expr<'_> {
    exp_of_sum(x, None)
}

/// `exp(x.high + x.low)`.
pub fn exp_of_pair(x: Pair<'_>) -> Expr<'_> {
    // Far out of range the low part is no longer small, and may be NaN.
    let in_range = x.high.abs().below(exp2_limit(x.high));
    exp_of_sum(x.high, Some(x.low.unless(!in_range, 0.0)))
}

pub fn exp2(x: Expr<'_>) -> Expr<'_> {
    let (n, rest) = split_exp2(clamp(x, exp2_limit(x)));
    rest.scaled(n)
}

/// `n` and `2^(x - n)`.
fn split_exp2(x: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    let (whole, n) = x.nearest_multiple(1.0);
    let r = x - whole;
    (n, r.mul_add(r.polynomial(&constants::EXP2), 1.0))
}

pub fn exp_m1(x: Expr<'_>) -> Expr<'_> {
    let (n, r) = reduce(x);
    let inner = n.min(SATURATED);
    let scale = x.power_of_two(inner.max(-SATURATED));
    let sum = scale.mul_add(exp_tail(r), scale.mul_add(r.high, scale - 1.0));
    (sum * x.power_of_two(n - inner)).copysign(x)
}

/// `(exp|x| + sign * exp(-|x|)) / 2`, by the addition formula: `a cosh r + b sinh r`.
fn hyperbolic<'b>((n, r): (Expr<'b>, Pair<'b>), sign: f64) -> Unbounded<'b> {
    let inner = n.min(SATURATED);
    let (rising, falling) = (r.high.power_of_two(inner - 1), r.high.power_of_two(-inner - 1) * sign);
    let (a, b) = (Pair::ordered_sum(rising, falling), rising - falling);
    let whole = r.high + r.low;
    let square = whole * whole;
    let cosh_tail = square * square.polynomial(&constants::COSH);
    let sinh_tail = whole.odd_tail(&constants::SINH) + r.low;
    let sum = b.mul_add(r.high, a.high) + a.high.mul_add(cosh_tail, b.mul_add(sinh_tail, a.low));
    Unbounded { value: sum, octaves: n - inner }
}

pub fn sinh(x: Expr<'_>) -> Expr<'_> {
    hyperbolic(reduce(x.abs()), -1.0).rounded().copysign(x)
}

pub fn cosh(x: Expr<'_>) -> Expr<'_> {
    hyperbolic(reduce(x.abs()), 1.0).rounded()
}

/// With `|x| = n ln(2)/2 + r`, `s = 2^-n` and `C = r coth r`, it is `((C + r) - s (C - r)) / ((C + r) + s (C - r))`.
/// A first quotient of few digits has an almost exact remainder, which corrects it.
pub fn tanh(x: Expr<'_>) -> Expr<'_> {
    let size = x.abs().bits().min(x.literal(20.0).bits()).bitcast(x.ty());
    let (n, r) = reduce_roughly(size, 0.5);
    let s = x.power_of_two(-n);
    let square = r * r;
    let tail = square * square.polynomial(&constants::COTH);
    let (sum, difference) = (tail + 1.0 + r, tail + 1.0 - r);
    let (dividend, divisor) = ((-s).mul_add(difference, sum), s.mul_add(difference, sum));

    let inverse = divisor.rough_recip();
    let first = ((dividend * inverse).bits() & (x.bits().literal(-1) << x.by_format(13, 32))).bitcast(x.ty());

    // The remainder is `u C + v r`. As `first` has few digits, and is not tiny, `u` and `v` are exact.
    let (below, above) = (-first + 1.0, first + 1.0);
    let (u, v) = ((-s).mul_add(above, below), s.mul_add(above, below));
    let quotient = u.mul_add(tail, v.mul_add(r, u)).mul_add(inverse, first);
    x.unless(x.abs().above(two_to(x.by_format(-12, -27))), quotient.copysign(x))
}

/// `value * 2^octaves`: an exponential that may be out of range until a sine or cosine has multiplied it.
/// That of an infinity is finite, but so far out that no factor brings it back.
#[derive(Clone, Copy)]
pub struct Unbounded<'b> {
    /// At most about `2^SATURATED`.
    pub value: Expr<'b>,
    pub octaves: Expr<'b>,
}

impl<'b> Unbounded<'b> {
    /// The least float times `2^limit` overflows.
    fn limit(x: Expr<'b>) -> f64 {
        f64::from(2 * x.bias() + x.fraction_bits() + 4)
    }

    /// Some octaves go into the value, so that its product with a subnormal number keeps every digit.
    fn new(near_one: Expr<'b>, n: Expr<'b>) -> Self {
        let inner = n.min(SATURATED).max(-SATURATED);
        Self { value: near_one * near_one.power_of_two(inner), octaves: n - inner }
    }

    pub fn exp(x: Expr<'b>) -> Self {
        let (n, r) = reduce_within(x, Self::limit(x));
        Self::new(r.high + exp_tail(r) + 1.0, n)
    }

    pub fn exp2(x: Expr<'b>) -> Self {
        let (n, rest) = split_exp2(clamp(x, Self::limit(x)));
        Self::new(rest, n)
    }

    /// `sinh|x|` and `cosh x`, which have the same `octaves`.
    pub fn sinh_cosh(x: Expr<'b>) -> [Self; 2] {
        let reduced = reduce_within(x.abs(), Self::limit(x));
        [-1.0, 1.0].map(|sign| hyperbolic(reduced, sign))
    }

    /// The product with a factor of at most 1.
    pub fn times(self, factor: Expr<'b>) -> Expr<'b> {
        (self.value * factor).scaled(self.octaves)
    }

    /// The float, if `octaves` is in the normal range.
    fn rounded(self) -> Expr<'b> {
        self.value * self.value.power_of_two(self.octaves)
    }
}
