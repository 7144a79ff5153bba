//! Taking a float's bits apart, and rounding a result into them.

use lanework_ir::{Type, Unary};

use crate::expr::Expr;

/// So far below every real exponent that a zero never decides an alignment.
const EXPONENT_OF_ZERO: i32 = -100_000;

/// A float, as an unsigned integer of its size.
#[derive(Clone, Copy)]
pub struct Soft<'b>(pub Expr<'b>);

/// `significand * 2^(exponent + 2 - width)`: a number whose second highest bit has the place `2^exponent`.
#[derive(Clone, Copy)]
pub struct Unpacked<'b> {
    pub exponent: Expr<'b>,
    pub significand: Expr<'b>,
}

impl<'b> Expr<'b> {
    pub fn width(self) -> i32 {
        self.ty().bits() as i32
    }

    /// `2^place`, in this integer's type.
    pub fn bit(self, place: i32) -> Self {
        self.literal(1) << place
    }

    pub fn leading_zeros(self) -> Self {
        self.unary(Unary::LeadingZeros).cast(Type::I32)
    }

    /// Sets the lowest bit if `lost` is not zero, which is all that rounding needs to know of lost bits.
    pub fn with_sticky(self, lost: Self) -> Self {
        self | lost.differs(0).cast(self.ty())
    }

    /// A right shift by any count that is not negative, with the sticky bit.
    pub fn shifted_down(self, count: Self) -> Self {
        let count = count.min(self.width() - 1);
        (self >> count).with_sticky(self << 1 << !count)
    }

    /// The bits of infinity, in this integer's width.
    pub fn infinity(self) -> Self {
        self.literal(2 * self.bias() + 1) << self.fraction_bits()
    }

    /// These bits, but those of infinity or of a NaN where the conditions hold.
    pub fn unless_special(self, infinite: Self, nan: Self) -> Self {
        self.unless(infinite, self.infinity())
            .unless(nan, self.infinity() | self.bit(self.fraction_bits() - 1))
    }
}

impl<'b> Soft<'b> {
    /// The sign bit, in its place.
    pub fn sign(self) -> Expr<'b> {
        self.0 & self.0.bit(self.0.width() - 1)
    }

    /// The bits of the absolute value, which are ordered as it is.
    pub fn size(self) -> Expr<'b> {
        self.0 & !self.0.bit(self.0.width() - 1)
    }

    pub fn negated(self) -> Self {
        Self(self.0 ^ self.0.bit(self.0.width() - 1))
    }

    pub fn is_zero(self) -> Expr<'b> {
        self.size().equals(0)
    }

    pub fn is_infinite(self) -> Expr<'b> {
        self.size().equals(self.0.infinity())
    }

    pub fn is_nan(self) -> Expr<'b> {
        self.size().above(self.0.infinity())
    }

    /// The exponent as it is stored, less the bias.
    pub fn exponent(self) -> Expr<'b> {
        (self.size() >> self.0.fraction_bits()).cast(Type::I32) - self.0.bias()
    }

    /// The absolute value, with its leading one in the second highest bit.
    pub fn unpack(self) -> Unpacked<'b> {
        let (size, fraction_bits) = (self.size(), self.0.fraction_bits());
        let unit = size.bit(fraction_bits);
        let whole = size.min((size & (unit - 1)) | unit);
        let shift = whole.leading_zeros() - 1;
        let exponent = self.exponent().max(1 - size.bias()) - shift + (size.width() - 2 - fraction_bits);
        Unpacked { exponent: exponent.unless(self.is_zero(), EXPONENT_OF_ZERO), significand: whole << shift }
    }
}

impl<'b> Unpacked<'b> {
    /// The bits of the nearest float, ties to even. The significand need not be normalised.
    pub fn round(self) -> Expr<'b> {
        let Self { exponent, significand } = self;
        let (bias, fraction_bits) = (significand.bias(), significand.fraction_bits());
        let shift = significand.leading_zeros();
        let biased = exponent - shift + (bias + 1);
        let stored = biased.max(1);
        let aligned = (significand << shift).shifted_down(stored - biased);

        let spare = aligned.width() - 1 - fraction_bits;
        let (kept, rest) = (aligned >> spare, aligned & (aligned.bit(spare) - 1));
        let up = (rest + (kept & 1)).above(aligned.bit(spare - 1)).cast(kept.ty());
        // The leading one, and a carry out of the rounding, each add to the exponent.
        let bits = ((stored - 1).cast(kept.ty()) << fraction_bits) + kept + up;
        bits.unless(biased.above(2 * bias), bits.infinity()).unless(significand.equals(0), 0)
    }
}
