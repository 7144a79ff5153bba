//! The Bessel functions J and Y of orders 0 and 1. Below 8 they keep their digits even beside their zeros.

use std::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI};

use super::constants::bessel as constants;
use crate::{
    complex::Complex,
    expr::Expr,
    float::Series,
    flow::{branch, either},
    logarithm::ln,
    trig::sin_cos,
};

const FAR: f64 = 8.0;

/// Hankel's `P + iQ` (10.17.3), of `1 / x`.
pub fn hankel_factor<'b>(inverse: Expr<'b>, [p, q]: [&Series; 2]) -> Complex<'b> {
    let square = inverse * inverse;
    Complex { re: square.mul_add(square.polynomial(p), 1.0), im: inverse * square.polynomial(q) }
}

/// `√2 exp(i (x - π/4))`, from the sine and cosine of `x`.
pub fn lagging_wave([sin, cos]: [Expr<'_>; 2]) -> Complex<'_> {
    Complex { re: sin + cos, im: sin - cos }
}

/// `J + iY` from [`FAR`] on, of both orders.
fn far(x: Expr<'_>) -> [Complex<'_>; 2] {
    let fits =
        [[&constants::ORDER_0_P, &constants::ORDER_0_Q], [&constants::ORDER_1_P, &constants::ORDER_1_Q]];
    let (wave, inverse_root) = (lagging_wave(sin_cos(x)), x.inverse_root());
    let amplitude = inverse_root * (FRAC_2_SQRT_PI / 2.0);
    let [first, second] = fits.map(|fit| {
        let wave = wave.times(hankel_factor(inverse_root * inverse_root, fit));
        wave.map(|part| (part * amplitude).unless(x.is_infinite(), 0.0))
    });
    [first, Complex { re: second.im, im: -second.re }]
}

fn near_j(size: Expr<'_>, order: usize) -> Expr<'_> {
    size.piecewise([&constants::J0, &constants::J1][order])
}

fn near_y(x: Expr<'_>, order: usize) -> Expr<'_> {
    let with_logarithm = |a, b| (x * x).polynomial(a).mul_add(ln(x), (x * x).polynomial(b));
    if order == 0 {
        let first = || with_logarithm(&constants::Y0_A, &constants::Y0_B);
        return either(x.below(0.625), first, || x.piecewise(&constants::Y0));
    }
    let first = || {
        let regular = with_logarithm(&constants::Y1_A, &constants::Y1_B);
        x.mul_add(regular.unless(x.equals(0.0), 0.0), -FRAC_2_PI / x.abs())
    };
    either(x.below(1.5), first, || x.piecewise(&constants::Y1))
}

pub fn j0(x: Expr<'_>) -> Expr<'_> {
    either(x.abs().below(FAR), || near_j(x.abs(), 0), || far(x.abs())[0].re)
}

pub fn j1(x: Expr<'_>) -> Expr<'_> {
    either(x.abs().below(FAR), || near_j(x.abs(), 1), || far(x.abs())[1].re).negated_if(x.bits().below(0))
}

pub fn y0(x: Expr<'_>) -> Expr<'_> {
    either(x.below(FAR), || near_y(x, 0), || far(x)[0].im)
}

pub fn y1(x: Expr<'_>) -> Expr<'_> {
    either(x.below(FAR), || near_y(x, 1), || far(x)[1].im)
}

/// Both orders of J, for `x ≥ 0`.
pub fn first_two_j(x: Expr<'_>) -> [Expr<'_>; 2] {
    branch(x.below(FAR), || [0, 1].map(|order| near_j(x, order)), || far(x).map(|wave| wave.re))
}

pub fn first_two_y(x: Expr<'_>) -> [Expr<'_>; 2] {
    branch(x.below(FAR), || [0, 1].map(|order| near_y(x, order)), || far(x).map(|wave| wave.im))
}
