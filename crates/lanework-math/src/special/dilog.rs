//! The dilogarithm. Reflection (25.12.6) and inversion (25.12.4) bring each argument to where a series in
//! `u = -ln(1 - z)` is short. `spence(z)` is `Li₂(1 - z)`, so each routine takes both `z` and `1 - z`.

use std::f64::consts::PI;

use super::{INFINITY, constants::lambert::DILOG};
use crate::{
    complex::{self, Complex},
    expr::Expr,
    logarithm::{ln, ln_1p},
};

const AT_ONE: f64 = PI * PI / 6.0;

/// The real part.
fn of_real<'b>(x: Expr<'b>, rest: Expr<'b>) -> Expr<'b> {
    let (inverts, is_right) = (x.below(-1.0) | x.above(2.0), x.above(0.5));
    let u = -ln_1p(-x.unless(is_right, rest).unless(inverts, x.recip()));
    let series = (u * u).mul_add(u.mul_add((u * u).polynomial(&DILOG), -0.25), u);
    let log = ln(rest.unless(inverts, x).abs());
    let reflected = (u.mul_add(log, -series) + AT_ONE).unless(rest.equals(0.0), AT_ONE);
    let inverted = (log * -0.5).mul_add(log, x.literal(-AT_ONE).unless(is_right, 2.0 * AT_ONE) - series);
    series.unless(is_right, reflected).unless(inverts, inverted).unless(x.equals(0.0), x)
}

pub fn dilog(x: Expr<'_>) -> Expr<'_> {
    of_real(x, 1.0 - x)
}

pub fn spence(x: Expr<'_>) -> Expr<'_> {
    of_real(1.0 - x, x).unless(x.below(0.0), f64::NAN)
}

fn of_complex<'b>(z: Complex<'b>, rest: Complex<'b>) -> Complex<'b> {
    let negated = |z: Complex<'b>| z.map(|part| -part);
    let is_right = z.re.above(0.5);
    let within = z.unless(is_right, rest);
    let inverts = within.norm().above(1.0);
    let (moderate, n) = z.moderated();
    let inverse = moderate.recip().map(|part| part.scaled(n * -2));
    let u = negated(complex::ln_1p(negated(within.unless(inverts, inverse))));
    let square = u.times(u);
    let series = u + square.times(u.times(square.polynomial(&DILOG)) - z.literal(0.25, 0.0));

    let (log, at_one) = (complex::ln(rest.unless(inverts, negated(z))), z.literal(AT_ONE, 0.0));
    let reflected = (u.times(log) - series + at_one).unless(rest.is_zero(), at_one);
    let inverted = log.times(log).map(|part| part * -0.5) - (series + at_one);
    let at_infinity =
        Complex { re: z.re.literal(-INFINITY), im: (-log.im * INFINITY).unless(log.im.equals(0.0), z.im) };
    series.unless(is_right, reflected).unless(inverts, inverted).unless(z.is_infinite(), at_infinity)
}

fn complement(z: Complex<'_>) -> Complex<'_> {
    Complex { re: 1.0 - z.re, im: -z.im }
}

pub fn complex_dilog(z: Complex<'_>) -> Complex<'_> {
    of_complex(z, complement(z))
}

pub fn complex_spence(z: Complex<'_>) -> Complex<'_> {
    of_complex(complement(z), z)
}
