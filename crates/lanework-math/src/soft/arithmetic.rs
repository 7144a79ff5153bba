//! Sums, products and comparisons.

use lanework_ir::Compare;

use super::bits::{Soft, Unpacked};
use crate::expr::Expr;

pub fn add<'b>(a: Soft<'b>, b: Soft<'b>) -> Expr<'b> {
    let swapped = a.size().below(b.size());
    let (large, small) = (Soft(a.0.unless(swapped, b.0)), Soft(b.0.unless(swapped, a.0)));
    let (x, y) = (large.unpack(), small.unpack());
    let opposed = a.sign().differs(b.sign());
    let significand = x.significand + y.significand.shifted_down(x.exponent - y.exponent).negated_if(opposed);
    let size = Unpacked { significand, ..x }.round();
    size.unless_special(large.is_infinite(), large.is_nan() | (small.is_infinite() & opposed))
        | large.sign().unless(significand.equals(0), a.sign() & b.sign())
}

/// Whether a product is infinite, and whether it is NaN instead.
fn special_product<'b>(a: Soft<'b>, b: Soft<'b>) -> (Expr<'b>, Expr<'b>) {
    let infinite = a.is_infinite() | b.is_infinite();
    (infinite, a.is_nan() | b.is_nan() | (infinite & (a.is_zero() | b.is_zero())))
}

pub fn multiply<'b>(a: Soft<'b>, b: Soft<'b>) -> Expr<'b> {
    let (x, y) = (a.unpack(), b.unpack());
    let DoubleWord { high, low } = DoubleWord::product(x.significand << 1, y.significand << 1);
    let (infinite, nan) = special_product(a, b);
    let size = Unpacked { exponent: x.exponent + y.exponent, significand: high.with_sticky(low) }.round();
    size.unless_special(infinite, nan) | (a.sign() ^ b.sign())
}

pub fn mul_add<'b>(a: Soft<'b>, b: Soft<'b>, c: Soft<'b>) -> Expr<'b> {
    let (x, y, z) = (a.unpack(), b.unpack(), c.unpack());
    // Both terms have their unit in the third highest bit, which leaves room for a carry and a sign.
    let product = DoubleWord::product(x.significand, y.significand << 1);
    let addend = DoubleWord { high: z.significand >> 1, low: c.0.literal(0) };
    let (of_product, sign) = (x.exponent + y.exponent, a.sign() ^ b.sign());
    let (swapped, opposed) = (of_product.below(z.exponent), sign.differs(c.sign()));
    let lesser = addend.unless(swapped, product).shifted_down((of_product - z.exponent).abs());
    let sum = product.unless(swapped, addend).plus(lesser.negated_if(opposed));
    let reversed = opposed & sum.high.bits().below(0);
    let sum = sum.negated_if(reversed).narrowed(of_product.max(z.exponent) + 1);

    let (infinite, nan) = special_product(a, b);
    let nan = nan | c.is_nan() | (infinite & c.is_infinite() & opposed);
    let finite_sign =
        sign.unless(swapped ^ reversed, c.sign()).unless(sum.significand.equals(0), sign & c.sign());
    sum.round().unless_special(infinite | c.is_infinite(), nan)
        | finite_sign.unless(infinite, sign).unless(c.is_infinite(), c.sign())
}

pub fn compare<'b>(operator: Compare, a: Soft<'b>, b: Soft<'b>) -> Expr<'b> {
    let rank = |x: Soft<'b>| x.size().bits().negated_if(x.sign().differs(0));
    let (holds, unordered) = (rank(a).compare(operator, rank(b)), a.is_nan() | b.is_nan());
    if operator == Compare::Ne { holds | unordered } else { holds & !unordered }
}

/// An integer of two words.
#[derive(Clone, Copy)]
struct DoubleWord<'b> {
    high: Expr<'b>,
    low: Expr<'b>,
}

impl<'b> DoubleWord<'b> {
    fn product(a: Expr<'b>, b: Expr<'b>) -> Self {
        Self { high: a.mul_high(b), low: a * b }
    }

    fn unless(self, condition: Expr<'b>, other: Self) -> Self {
        Self { high: self.high.unless(condition, other.high), low: self.low.unless(condition, other.low) }
    }

    fn plus(self, other: Self) -> Self {
        let low = self.low + other.low;
        Self { high: self.high + other.high + low.below(self.low).cast(low.ty()), low }
    }

    fn negated_if(self, condition: Expr<'b>) -> Self {
        self.unless(
            condition,
            Self { high: !self.high + self.low.equals(0).cast(self.low.ty()), low: -self.low },
        )
    }

    /// As [`Expr::shifted_down`].
    fn shifted_down(self, count: Expr<'b>) -> Self {
        let Self { high, low } = self;
        let within = Self { high: high >> count, low: low.shifted_down(count) | (high << 1 << !count) };
        let beyond =
            Self { high: high.literal(0), low: high.shifted_down(count - high.width()).with_sticky(low) };
        beyond.unless(count.below(high.width()), within)
    }

    /// The leading bits, given the exponent of the high word.
    fn narrowed(self, exponent: Expr<'b>) -> Unpacked<'b> {
        let short = self.high.equals(0);
        let Self { high, low } = self.unless(short, Self { high: self.low, low: self.low.literal(0) });
        let shift = high.leading_zeros();
        Unpacked {
            exponent: exponent.unless(short, exponent - high.width()) - shift,
            significand: ((high << shift) | (low >> 1 >> !shift)).with_sticky(low << shift),
        }
    }
}
