//! Casts, and rounding to whole numbers.

use lanework_ir::{FloatFormat, Type, Unary};

use super::bits::{Soft, Unpacked};
use crate::expr::Expr;

/// Rounds a number of 64 bits to the float type `to`.
fn round_to(number: Unpacked<'_>, to: Type) -> Expr<'_> {
    match FloatFormat::of(to) {
        FloatFormat::F64 => number.round(),
        FloatFormat::F32 => {
            let shift = number.significand.leading_zeros();
            let leading = number.significand << shift;
            let significand = (leading >> 32).cast(Type::U32).with_sticky(leading << 32);
            Unpacked { exponent: number.exponent - shift, significand }.round()
        }
    }
}

fn with_sign<'b>(size: Expr<'b>, negative: Expr<'b>) -> Expr<'b> {
    size | (negative.cast(size.ty()) << (size.width() - 1))
}

fn unpack_wide(a: Soft<'_>) -> Unpacked<'_> {
    let number = a.unpack();
    Unpacked { significand: number.significand.cast(Type::U64) << (64 - a.0.width()), ..number }
}

pub fn from_integer(integer: Expr<'_>, to: Type) -> Expr<'_> {
    let negative = if integer.ty().is_signed() { integer.below(0) } else { integer.constant(false) };
    let significand = integer.cast(Type::U64).negated_if(negative);
    with_sign(round_to(Unpacked { exponent: integer.constant(62), significand }, to), negative)
}

pub fn resize(a: Soft<'_>, to: Type) -> Expr<'_> {
    with_sign(round_to(unpack_wide(a), to).unless_special(a.is_infinite(), a.is_nan()), a.sign().differs(0))
}

pub fn to_integer(a: Soft<'_>, to: Type) -> Expr<'_> {
    let Unpacked { exponent, significand } = unpack_wide(a);
    let whole = (significand << 1 >> !exponent).unless(exponent.above(63), -1).unless(exponent.below(0), 0);
    let greatest = u64::MAX >> (64 - to.bits() + u32::from(to.is_signed()));
    let least = if to.is_signed() { greatest + 1 } else { 0 };
    let negative = a.sign().differs(0);
    let limit = whole.constant(greatest).unless(negative, whole.constant(least));
    whole.min(limit).negated_if(negative).unless(a.is_nan(), 0).cast(to)
}

pub fn to_whole(a: Soft<'_>, rounding: Unary) -> Expr<'_> {
    let (size, fraction_bits) = (a.size(), a.0.fraction_bits());
    let (one, small) = (size.literal(size.bias()) << fraction_bits, a.exponent().below(0));
    // `unit` is what adds one. Below 1 the bits of the whole number are not a part of the float's.
    let unit = (size.literal(1) << (-a.exponent() + fraction_bits).max(0)).unless(small, one);
    let fraction = (size & (unit - 1)).unless(small, size);
    let whole = size - fraction;
    let up = match rounding {
        Unary::Trunc => return whole | a.sign(),
        Unary::Floor => fraction.differs(0) & a.sign().differs(0),
        Unary::Ceil => fraction.differs(0) & a.sign().equals(0),
        _ => {
            let half = (unit >> 1).unless(small, one - size.bit(fraction_bits));
            fraction.differs(0) & (fraction + (whole & unit).differs(0).cast(size.ty())).above(half)
        }
    };
    whole.unless(up, whole + unit) | a.sign()
}
