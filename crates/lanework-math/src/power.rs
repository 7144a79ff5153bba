//! Powers and roots.

use lanework_ir::Type;

use crate::{
    constants, exponential::exp_of_pair, expr::Expr, float::two_to, flow::unless_rarely, logarithm::ln_wide,
    pair::Pair,
};

pub fn powf<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let size = exp_of_pair(ln_wide(x.abs()).times_float(y));
    let ordinary = x.is_positive_and_finite() & y.abs().below(f64::INFINITY);
    unless_rarely([size], !ordinary, || [unusual_power(x, y, size)])[0]
}

/// The rules of IEEE 754 for a base that is not positive, and for infinities and NaN.
fn unusual_power<'b>(x: Expr<'b>, y: Expr<'b>, size: Expr<'b>) -> Expr<'b> {
    let base = x.abs();
    let extreme = !base.is_positive_and_finite() | y.abs().equals(f64::INFINITY);
    let limit = x.literal(0.0).unless(base.above(1.0) ^ y.below(0.0), f64::INFINITY);
    let size = size.unless(extreme, limit).unless(base.equals(1.0), 1.0);
    let whole = y.is_whole();
    let odd = whole & y.is_odd();
    let undefined = x.is_nan() | y.is_nan() | ((-x).is_positive_and_finite() & !whole);
    size.unless(odd, size.copysign(x)).unless(undefined, f64::NAN).unless(x.equals(1.0) | y.equals(0.0), 1.0)
}

pub fn cbrt(x: Expr<'_>) -> Expr<'_> {
    /// A multiple of 3 that makes every exponent positive.
    const OFFSET: i32 = 1200;
    let (significand, exponent) = x.abs().split(1.0);
    let third = ((exponent + OFFSET).cast(Type::U32) / 3).cast(Type::I32) - OFFSET / 3;
    let octave = exponent - third * 3;
    let cube = significand * x.power_of_two(octave);

    // Newton's method on the inverse root needs no division.
    let step = x.literal(1.0).unless(octave.equals(1), 0.793_700_526).unless(octave.equals(2), 0.629_960_525);
    let mut inverse = significand.polynomial(&constants::INVERSE_CBRT) * step;
    for _ in 0..x.by_format(0, 1) {
        let miss = (inverse * inverse).mul_add(inverse * -cube, 1.0);
        inverse = miss.mul_add(inverse * (1.0 / 3.0), inverse);
    }
    let guess = inverse * inverse * cube;
    let square = Pair::product(guess, guess);
    let miss = square.low.mul_add(-guess, square.high.mul_add(-guess, cube));
    let root = miss.mul_add(inverse * inverse * (1.0 / 3.0), guess) * x.power_of_two(third);
    x.unless(x.abs().is_positive_and_finite(), root.copysign(x))
}

pub fn hypot<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let (x, y) = (x.abs(), y.abs());
    let swapped = x.below(y);
    let (long, short) = (x.unless(swapped, y), y.unless(swapped, x));
    // Scaling keeps the squares from overflowing or underflowing.
    let (limit, shift) = (x.bias() / 3, x.bias() * 3 / 4);
    let (huge, tiny) = (long.above(two_to(limit)), long.below(two_to(-limit)));
    let scale = |shift: i32| x.literal(1.0).unless(huge, two_to(-shift)).unless(tiny, two_to(shift));
    let (long, short) = (long * scale(shift), short * scale(shift));
    let length = long.mul_add(long, short * short).sqrt() * scale(-shift);
    length.unless(x.max(y).equals(f64::INFINITY), f64::INFINITY)
}
