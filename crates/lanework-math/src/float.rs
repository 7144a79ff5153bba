//! What the functions need to know of the two float formats.

use lanework_ir::{Binary, FloatFormat, Type, Unary};

use crate::expr::{Expr, Operand};

/// A list of constants for each float type.
pub struct Series {
    pub f32: &'static [f64],
    pub f64: &'static [f64],
}

/// `2^exponent`, within the normal range of `f64`.
pub fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The leading 21 bits of a number. Such an `f64` fits in one of NVIDIA's instructions, where another costs two moves.
pub fn short(x: f64) -> f64 {
    f64::from_bits(x.to_bits() >> 32 << 32)
}

impl<'b> Expr<'b> {
    /// The format of this float, or of the float whose bits this integer holds.
    pub fn format(self) -> FloatFormat {
        match self.ty() {
            Type::I32 | Type::U32 => FloatFormat::F32,
            Type::I64 | Type::U64 => FloatFormat::F64,
            ty => FloatFormat::of(ty),
        }
    }

    /// The choice that belongs to its format.
    pub fn by_format<T>(self, for_f32: T, for_f64: T) -> T {
        match self.format() {
            FloatFormat::F32 => for_f32,
            FloatFormat::F64 => for_f64,
        }
    }

    /// The stored bits of the significand.
    pub fn fraction_bits(self) -> i32 {
        self.format().fraction_bits() as i32
    }

    /// The bias of the exponent, which is also the greatest exponent.
    pub fn bias(self) -> i32 {
        self.format().bias()
    }

    /// The distance from 1 to the next float.
    pub fn epsilon(self) -> f64 {
        two_to(-self.fraction_bits())
    }

    /// The greatest finite float.
    pub fn greatest(self) -> f64 {
        self.by_format(f32::MAX.into(), f64::MAX)
    }

    /// A constant of the same type.
    pub fn literal(self, value: impl Operand<'b>) -> Self {
        value.beside(self)
    }

    pub fn series(self, series: &Series) -> &'static [f64] {
        self.by_format(series.f32, series.f64)
    }

    /// The polynomial with these coefficients, by Horner's rule.
    pub fn polynomial(self, coefficients: &Series) -> Self {
        self.horner(self.series(coefficients))
    }

    pub fn horner(self, coefficients: &[f64]) -> Self {
        let (&highest, rest) = coefficients.split_last().expect("a fit exists for this type");
        rest.iter().rev().fold(self.literal(highest), |sum, &coefficient| sum.mul_add(self, coefficient))
    }

    /// `x³ P(x²)`: what an odd function adds to `x`.
    pub fn odd_tail(self, coefficients: &Series) -> Self {
        let square = self * self;
        square.polynomial(coefficients) * square * self
    }

    /// The representation, as a signed integer.
    pub fn bits(self) -> Self {
        self.bitcast(self.by_format(Type::I32, Type::I64))
    }

    /// The first 32 bits, as an `I32`. A GPU compares them in one instruction, which leaves its `f64` units free.
    pub fn top_word(self) -> Self {
        match self.format() {
            FloatFormat::F32 => self.bits(),
            FloatFormat::F64 => (self.bits() >> 32).cast(Type::I32),
        }
    }

    pub fn sqrt(self) -> Self {
        self.unary(Unary::Sqrt)
    }

    pub fn trunc(self) -> Self {
        self.unary(Unary::Trunc)
    }

    pub fn recip(self) -> Self {
        self.literal(1.0) / self
    }

    pub fn copysign(self, sign: Self) -> Self {
        self.binary(Binary::CopySign, sign)
    }

    pub fn is_nan(self) -> Self {
        self.differs(self)
    }

    pub fn is_infinite(self) -> Self {
        self.abs().equals(f64::INFINITY)
    }

    pub fn is_finite(self) -> Self {
        self.abs().below(f64::INFINITY)
    }

    pub fn is_positive_and_finite(self) -> Self {
        self.above(0.0) & self.below(f64::INFINITY)
    }

    /// An infinity counts.
    pub fn is_whole(self) -> Self {
        self.trunc().equals(self)
    }

    /// Whether it is one of 0, 1, 2 and so on.
    pub fn is_natural(self) -> Self {
        self.is_whole() & self.at_least(0.0) & self.is_finite()
    }

    /// Of a whole number.
    pub fn is_odd(self) -> Self {
        (self * 0.5).trunc().differs(self * 0.5)
    }

    /// As `min`, but a NaN stays.
    pub fn capped(self, most: f64) -> Self {
        self.unless(self.above(most), most)
    }

    /// `2^exponent` in this float's type, for an `I32` in the normal range.
    pub fn power_of_two(self, exponent: Self) -> Self {
        ((exponent + self.bias()).cast(self.ty().unsigned()) << self.fraction_bits()).bitcast(self.ty())
    }

    /// `self * 2^exponent`, for up to twice the normal range; it overflows and underflows as it should.
    pub fn scaled(self, exponent: Self) -> Self {
        let half = exponent >> 1;
        self * self.power_of_two(half) * self.power_of_two(exponent - half)
    }

    /// The integer nearest `self * factor`, as a float and as a wrapped `I32`. Adding a large constant leaves
    /// it in the low bits, which is cheaper than rounding and converting.
    pub fn nearest_multiple(self, factor: f64) -> (Self, Self) {
        let shift = self.literal(1.5 * two_to(self.fraction_bits()));
        let shifted = self.mul_add(factor, shift);
        (shifted - shift, shifted.bits().cast(Type::I32) - shift.bits().cast(Type::I32))
    }

    /// `1 / self` from a guess, with no division. Each step of Newton's method multiplies the good digits by its order,
    /// which is 2 or 3.
    pub fn refined_recip(self, guess: Self, orders: &[u8]) -> Self {
        orders.iter().fold(guess, |inverse, &order| {
            let miss = (-self).mul_add(inverse, 1.0);
            inverse.mul_add(if order == 3 { miss.mul_add(miss, miss) } else { miss }, inverse)
        })
    }

    /// `1 / self` to over half the digits, for a positive number far from the ends of the range.
    pub fn rough_recip(self) -> Self {
        // The bits are nearly a logarithm, so to negate them gives the inverse. This origin makes the error least: 5%.
        let origin = self.literal(1.0).bits() + self.literal(short(6f64.sqrt() - 1.5)).bits();
        self.refined_recip((origin - self.bits()).bitcast(self.ty()), self.by_format(&[2, 2], &[3, 3]))
    }

    /// `1 / √self` to about the last place, for a positive normal number. A root and a quotient take twice as long.
    pub fn inverse_root(self) -> Self {
        // As above, with half the logarithm. The error is 3.5%.
        let origin = self.literal(1.0).bits() + (self.literal(short(0.932_44)).bits() >> 1);
        let guess = (origin - (self.bits() >> 1)).bitcast(self.ty());
        self.by_format::<&[u8]>(&[3, 2], &[3, 3, 2]).iter().fold(guess, |root, &order| {
            let miss = (-self * root).mul_add(root, 1.0);
            (root * miss).mul_add(if order == 3 { miss.mul_add(0.375, 0.5) } else { self.literal(0.5) }, root)
        })
    }

    /// A positive finite float as `significand * 2^exponent`, with `least ≤ significand < 2 * least`. Any other float
    /// gives such a significand too.
    pub fn split(self, least: f64) -> (Self, Self) {
        let width = self.fraction_bits();
        let subnormal = self.top_word().below(self.literal(two_to(1 - self.bias())).top_word());
        let bits = (self * self.literal(1.0).unless(subnormal, two_to(width))).bits();
        let exponent = (bits - self.literal(least).bits()) >> width;
        let significand = (bits - (exponent << width)).bitcast(self.ty());
        let exponent = exponent.cast(Type::I32);
        (significand, exponent.unless(subnormal, exponent - width))
    }
}
