//! Inverse trigonometric and hyperbolic functions. Each works in the first quadrant, and then restores the signs.

use std::f64::consts::{FRAC_PI_2, LN_2};

use super::{
    number::{Complex, signed_like},
    root::sqrt,
};
use crate::{
    expr::Expr,
    float::two_to,
    flow::unless_rarely,
    inverse_trig::atan2,
    logarithm::{self as real, ln, ln_1p},
    power::hypot,
};

/// What the arcsine and arccosine share. Kahan's way, through `√(1 - z)` and `√(1 + z)`, adds only terms of one sign.
struct Arc<'b> {
    /// The real part of either is the angle of this and `z.re`.
    side: Expr<'b>,
    /// The size of the imaginary part of either.
    height: Expr<'b>,
}

impl<'b> Arc<'b> {
    fn of(z: Complex<'b>) -> Self {
        let extent = z.extent();
        let huge = extent.above(two_to(extent.bias() - 4));
        let Complex { re: x, im: y } = z.map(|part| part.abs() * part.literal(1.0).unless(huge, 0.25));
        let [below, above] = [-x, x].map(|x| sqrt(Complex { re: x + 1.0, im: y }));
        let side = below.re.mul_add(above.re, below.im * above.im);
        let height = real::asinh(below.re.mul_add(above.im, below.im * above.re));
        // The roots halve `y`, which would cost a subnormal one a digit.
        let tiny = (x + y).below(two_to(-x.fraction_bits()));
        Self {
            side: side.unless(huge, z.im.abs()).unless(z.re.equals(0.0), 1.0),
            height: height
                .unless(tiny, y)
                .unless(huge, height + 2.0 * LN_2)
                .unless(z.is_infinite(), f64::INFINITY),
        }
    }
}

pub fn asin(z: Complex<'_>) -> Complex<'_> {
    let Arc { side, height } = Arc::of(z);
    Complex { re: atan2(z.re, side), im: signed_like(height, z.im) }
}

pub fn acos(z: Complex<'_>) -> Complex<'_> {
    let Arc { side, height } = Arc::of(z);
    Complex { re: atan2(side, z.re), im: -signed_like(height, z.im) }
}

pub fn acosh(z: Complex<'_>) -> Complex<'_> {
    let Arc { side, height } = Arc::of(z);
    Complex { re: height, im: signed_like(atan2(side, z.re), z.im) }
}

pub fn atanh(z: Complex<'_>) -> Complex<'_> {
    let Complex { re: x, im: y } = z.map(Expr::abs);
    let from_pole = Complex { re: -x + 1.0, im: y };
    let re = ln_1p(x * 4.0 / from_pole.norm()) * 0.25;
    let im = atan2(y + y, from_pole.re.mul_add(x + 1.0, -(y * y))) * 0.5;

    // Squares overflow far away, and underflow beside the pole.
    let (far, at_pole) =
        (z.extent().above(two_to(x.bias() / 3)), from_pole.extent().below(two_to(-x.bias() / 3)));
    let [re, im] = unless_rarely([re, im], far | (at_pole & x.equals(1.0)), || {
        let half_modulus = hypot(x * 0.5, y * 0.5);
        let inverse = (x * 0.25 / half_modulus / half_modulus).unless(z.is_infinite(), 0.0);
        let defined = !y.is_nan() & (!x.is_nan() | y.is_infinite());
        [ln(y).mul_add(-0.5, 0.5 * LN_2).unless(far, inverse), im.unless(far & defined, FRAC_PI_2)]
    });
    Complex { re: signed_like(re.unless(x.equals(0.0), 0.0), z.re), im: im.copysign(z.im) }
}

pub fn asinh(z: Complex<'_>) -> Complex<'_> {
    asin(z.swapped()).swapped()
}

pub fn atan(z: Complex<'_>) -> Complex<'_> {
    atanh(z.swapped()).swapped()
}
