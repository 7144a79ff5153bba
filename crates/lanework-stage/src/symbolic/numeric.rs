//! The methods that integers and floats share. One impl serves both, so a literal's type may still be open.

use lanework_ir::{Binary, Math, Unary};
use lanework_record::{Checking, Primitive};

use super::Val;
use crate::trace::{Compute, Node};
use crate::value::{Compares, Numeric};

/// Each means what it means on `T`.
impl<T: Numeric> Val<T> {
    /// The least integer.
    pub(crate) fn least() -> Self {
        Self::with_bits(u64::from(T::TYPE.is_signed()) << (T::TYPE.bits() - 1))
    }

    #[track_caller]
    pub(crate) fn math<const N: usize>(function: Math, operands: [Self; N]) -> Self {
        Self::new(Node::apply(Primitive::Math(function), &operands.map(|operand| operand.0), Checking::Never))
    }

    #[track_caller]
    pub(crate) fn is_below_zero(self) -> Val<bool> {
        if T::TYPE.is_signed() || T::TYPE.is_float() { self.below(Self::whole(0)) } else { false.into() }
    }

    /// The absolute value.
    #[track_caller]
    pub fn abs(self) -> Self {
        if T::TYPE.is_signed() || T::TYPE.is_float() { self.unary(Unary::Abs) } else { self }
    }

    /// The lesser of two.
    #[track_caller]
    pub fn min(self, other: Self) -> Self {
        self.binary(Binary::Min, other)
    }

    /// The greater of two.
    #[track_caller]
    pub fn max(self, other: Self) -> Self {
        self.binary(Binary::Max, other)
    }

    /// The nearest value from `min` to `max`.
    #[track_caller]
    pub fn clamp(self, min: Self, max: Self) -> Self {
        min.at_most(max).or_panic("`clamp` needs min <= max");
        let raised = self.below(min).choose(min, self);
        max.below(raised).choose(max, raised)
    }

    /// The number halfway to `other`, with no overflow.
    #[track_caller]
    pub fn midpoint(self, other: Self) -> Self {
        let two = Self::whole(2);
        if T::TYPE.is_float() {
            let sum = self + other;
            let is_finite = sum.abs().below(Val::from(f64::INFINITY).cast());
            return is_finite.choose(sum / two, self / two + other / two);
        }
        let odd = self.binary(Binary::Xor, other);
        let floor = Self::new(odd.0.binary(Binary::Shr, Node::of(1u32))) + self.binary(Binary::And, other);
        floor + floor.is_below_zero().cast::<T>().binary(Binary::And, odd)
    }

    /// The sign, as a number.
    #[track_caller]
    pub fn signum(self) -> Self {
        if T::TYPE.is_float() {
            self.differs(self).choose(self, Self::whole(1).binary(Binary::CopySign, self))
        } else {
            self.is_below_zero().choose(Self::whole(-1), self.min(Self::whole(1)))
        }
    }

    /// The quotient that goes with [`rem_euclid`](Self::rem_euclid).
    #[track_caller]
    pub fn div_euclid(self, divisor: Self) -> Self {
        let quotient = self / divisor;
        let quotient = if T::TYPE.is_float() { quotient.unary(Unary::Trunc) } else { quotient };
        let step = Self::whole(0).below(divisor).choose(Self::whole(-1), Self::whole(1));
        (self % divisor).is_below_zero().choose(quotient + step, quotient)
    }

    /// The remainder that is never negative.
    #[track_caller]
    pub fn rem_euclid(self, divisor: Self) -> Self {
        let remainder = self % divisor;
        remainder.is_below_zero().choose(remainder + divisor.abs(), remainder)
    }

    /// In the order of Rust's own `powi`, so that floats round alike.
    #[track_caller]
    pub(crate) fn power_by_squaring(self, mut exponent: u32) -> Self {
        let (mut square, mut product) = (self, None);
        loop {
            if exponent & 1 == 1 {
                product = Some(product.map_or(square, |product| product * square));
            }
            exponent >>= 1;
            if exponent == 0 {
                return product.unwrap_or(Self::whole(1));
            }
            square = square * square;
        }
    }
}
