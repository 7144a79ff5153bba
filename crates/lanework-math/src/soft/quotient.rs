//! Division and the square root. Newton's method gives a result that is right or one too small, and the exact
//! remainder tells which.

use lanework_ir::Type;

use super::bits::{Soft, Unpacked};
use crate::expr::Expr;

pub fn divide<'b>(a: Soft<'b>, b: Soft<'b>) -> Expr<'b> {
    let (x, y) = (a.unpack(), b.unpack());
    let (width, places) = (a.0.width(), a.0.fraction_bits() + 3);
    let estimate = (x.significand << 1).mul_high(reciprocal(y.significand << 1)) >> (width - 2 - places);
    let [dividend, divisor] = [x, y].map(|number| number.significand >> (width + 1 - places));
    let significand = corrected(estimate, (dividend << places) - estimate * divisor, divisor);
    let size = Unpacked { exponent: x.exponent - y.exponent + (width - 3 - places), significand }.round();

    let nan = a.is_nan() | b.is_nan() | (a.is_zero() & b.is_zero()) | (a.is_infinite() & b.is_infinite());
    size.unless(b.is_infinite(), 0).unless_special(a.is_infinite() | b.is_zero(), nan) | (a.sign() ^ b.sign())
}

/// `estimate`, plus one if the remainder holds another `step`, with a sticky bit appended.
fn corrected<'b>(estimate: Expr<'b>, remainder: Expr<'b>, step: Expr<'b>) -> Expr<'b> {
    let short = step.at_most(remainder);
    ((estimate + short.cast(step.ty())) << 1).with_sticky(remainder.unless(short, remainder - step))
}

/// A few units below `2^(2 width - 2) / divisor`, for a divisor whose highest bit is set.
fn reciprocal(divisor: Expr<'_>) -> Expr<'_> {
    let width = divisor.width();
    let leading = (divisor >> (width - 16)).cast(Type::U32) + 1;
    let first = (leading.literal(-1) / leading).cast(divisor.ty()) << (width - 18);
    (0..divisor.by_format(2, 3)).fold(first, |inverse, _| {
        inverse + inverse.mul_high((divisor.bit(width - 2) - 1 - divisor.mul_high(inverse)) << 2)
    })
}

pub fn sqrt(a: Soft<'_>) -> Expr<'_> {
    let x = a.unpack();
    let (width, places) = (a.0.width(), a.0.fraction_bits() + 2);
    // As a fraction of a word this lies between 1/4 and 1, and leaves an even exponent.
    let square = x.significand << (x.exponent & 1);
    let estimate = (square.mul_high(inverse_root(square)) - 8) >> (width - 3 - places);
    let remainder = (square << (2 * places - width)) - estimate * estimate;
    let significand = corrected(estimate, remainder, (estimate << 1) + 1);
    let size = Unpacked { exponent: (x.exponent >> 1) + (width - 2 - places), significand }.round();
    size.unless_special(a.is_infinite(), a.is_nan() | a.sign().differs(0)).unless(a.is_zero(), a.0)
}

/// `1 / √square`, both as fractions, with three bits before the point. The first guess needs only 18 good bits of
/// the device's `f32`.
fn inverse_root(square: Expr<'_>) -> Expr<'_> {
    let (word, width) = (square.ty(), square.width());
    let root = (square >> (width - 32)).cast(Type::U32).cast(Type::F32).sqrt();
    let first = (root.literal(2f64.powi(16 + 29)) / root).cast(Type::U32).cast(word) << (width - 32);
    (0..square.by_format(1, 2)).fold(first, |inverse, _| {
        let miss = square.bit(width - 3) - (square.mul_high(inverse) << 2).mul_high(inverse << 1);
        inverse + inverse.bits().mul_high((miss << 2).bits()).bitcast(word)
    })
}
