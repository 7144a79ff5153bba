//! Exponentials and hyperbolic functions: one of the real part, times a sine or cosine of the imaginary part.

use super::number::{Complex, signed_like};
use crate::{
    constants,
    exponential::{self as real, Unbounded},
    expr::Expr,
    pair::Pair,
    trig::sin_cos,
};

/// `cos(angle) + i sin(angle)`.
fn cis(angle: Expr<'_>) -> Complex<'_> {
    let [im, re] = sin_cos(angle);
    Complex { re, im }
}

/// An exponential of `z`, from its modulus and direction.
fn from_polar<'b>(z: Complex<'b>, modulus: Unbounded<'b>, direction: Complex<'b>) -> Complex<'b> {
    let Complex { re, im } = direction.map(|share| modulus.times(share));
    let aimless = z.re.is_infinite() & !z.im.is_finite();
    let vanishing = Complex { re: re.literal(0.0), im: signed_like(0.0, z.im) };
    let limit = z.literal(f64::INFINITY, f64::NAN).unless(z.re.below(0.0), vanishing);
    Complex { re, im: im.unless(z.im.equals(0.0), z.im) }.unless(aimless, limit)
}

pub fn exp(z: Complex<'_>) -> Complex<'_> {
    from_polar(z, Unbounded::exp(z.re), cis(z.im))
}

pub fn exp2(z: Complex<'_>) -> Complex<'_> {
    let angle = Pair::constant(z.im, &constants::LN_2).times_float(z.im);
    from_polar(z, Unbounded::exp2(z.re), cis(angle.high).times(cis(angle.low)))
}

pub fn exp_m1(z: Complex<'_>) -> Complex<'_> {
    let direction @ Complex { re: cos, im: sin } = cis(z.im);
    let whole = from_polar(z, Unbounded::exp(z.re), direction);
    let versine = (-cos + 1.0).unless(cos.above(0.5), sin * sin / (cos + 1.0));
    let near_zero = real::exp_m1(z.re).mul_add(cos, -versine);
    Complex { re: (whole.re - 1.0).unless(z.re.abs().below(1.0), near_zero), ..whole }
}

pub fn sinh(z: Complex<'_>) -> Complex<'_> {
    let ([sinh, cosh], direction) = (Unbounded::sinh_cosh(z.re), cis(z.im));
    let re = sinh.times(direction.re).negated_if(z.re.bits().below(0));
    let without_angle = z.re.literal(f64::NAN).unless(z.re.equals(0.0), z.re);
    Complex {
        re: re.unless(!z.im.is_finite(), without_angle.unless(z.re.is_infinite(), f64::INFINITY)),
        im: cosh.times(direction.im).unless(z.im.equals(0.0), z.im),
    }
}

pub fn cosh(z: Complex<'_>) -> Complex<'_> {
    let ([sinh, cosh], direction) = (Unbounded::sinh_cosh(z.re), cis(z.im));
    let im = sinh.times(direction.im).negated_if(z.re.bits().below(0));
    let no_angle = !z.im.is_finite();
    Complex {
        re: cosh.times(direction.re).unless(no_angle & z.re.is_infinite(), f64::INFINITY),
        im: im.unless(no_angle & z.re.equals(0.0), 0.0).unless(z.re.is_nan() & z.im.equals(0.0), z.im),
    }
}

/// `(sinh x cosh x + i sin y cos y) / (sinh² x + cos² y)`, in which nothing cancels.
pub fn tanh(z: Complex<'_>) -> Complex<'_> {
    let [Unbounded { value: sinh, octaves }, Unbounded { value: cosh, .. }] = Unbounded::sinh_cosh(z.re);
    let Complex { re: cos, im: sin } = cis(z.im);
    let divisor = sinh.mul_add(sinh, cos * cos);

    // Away from the imaginary axis the distance from 1 is computed, so that rounding cannot overshoot.
    let (away, decay) = (z.re.abs().above(1.0), cosh - sinh);
    let excess = decay.mul_add(decay, (cos - sin) * (cos + sin)) * -0.5;
    let quotient = (sinh * cosh).unless(away, excess) / divisor;
    let re = quotient.unless(away, quotient + 1.0).unless(z.re.equals(0.0), 0.0);
    let im = (sin * cos / divisor).scaled(octaves.min(z.re.bias() - 1) * -2);

    let limit = Complex { re: re.literal(1.0), im: signed_like(0.0, z.im) };
    let aimless = z.re.is_infinite() & !z.im.is_finite();
    let result = Complex { re, im: im.unless(z.im.equals(0.0), z.im) }.unless(aimless, limit);
    Complex { re: result.re.copysign(z.re), ..result }
}

/// An odd function and its hyperbolic twin are mirror images in the diagonal.
pub fn sin(z: Complex<'_>) -> Complex<'_> {
    sinh(z.swapped()).swapped()
}

pub fn cos(z: Complex<'_>) -> Complex<'_> {
    cosh(Complex { re: -z.im, im: z.re })
}

pub fn tan(z: Complex<'_>) -> Complex<'_> {
    tanh(z.swapped()).swapped()
}
