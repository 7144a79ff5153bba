//! Numbers of twice the working precision, as the sum of two floats.

use std::ops::{Add, Neg, Sub};

use crate::{expr::Expr, float::Series};

/// `high + low`, where `low` is far the smaller.
#[derive(Clone, Copy)]
pub struct Pair<'b> {
    pub high: Expr<'b>,
    pub low: Expr<'b>,
}

impl<'b> Pair<'b> {
    /// The first two parts of a constant, in the type of `like`.
    pub fn constant(like: Expr<'b>, parts: &Series) -> Self {
        let parts = like.series(parts);
        Self { high: like.literal(parts[0]), low: like.literal(parts[1]) }
    }

    /// `a + b`, exactly.
    pub fn sum(a: Expr<'b>, b: Expr<'b>) -> Self {
        let high = a + b;
        let from_b = high - a;
        Self { high, low: (a - (high - from_b)) + (b - from_b) }
    }

    /// `large + small`, exactly if `large` is a multiple of the last place of `small`.
    pub fn ordered_sum(large: Expr<'b>, small: Expr<'b>) -> Self {
        let high = large + small;
        Self { high, low: small - (high - large) }
    }

    /// `a * b`, exactly.
    pub fn product(a: Expr<'b>, b: Expr<'b>) -> Self {
        let high = a * b;
        Self { high, low: a.mul_add(b, -high) }
    }

    pub fn plus_low(self, more: Expr<'b>) -> Self {
        Self { low: self.low + more, ..self }
    }

    /// The sum with a pair that is smaller, unless `self` is zero.
    pub fn plus_smaller(self, other: Self) -> Self {
        Self::ordered_sum(self.high, other.high).plus_low(self.low + other.low)
    }

    pub fn times_float(self, factor: Expr<'b>) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: self.low.mul_add(factor, low) }
    }

    pub fn times(self, other: Self) -> Self {
        let Self { high, low } = self.times_float(other.high);
        Self { high, low: self.high.mul_add(other.low, low) }
    }

    pub fn over(self, divisor: Self) -> Self {
        let inverse = divisor.high.recip();
        let high = self.high * inverse;
        let rest = high.mul_add(-divisor.low, high.mul_add(-divisor.high, self.high) + self.low);
        Self { high, low: rest * inverse }
    }

    pub fn sqrt(self) -> Self {
        let high = self.high.sqrt();
        Self { high, low: (high.mul_add(-high, self.high) + self.low) / (high + high) }
    }

    pub fn rounded(self) -> Expr<'b> {
        self.high + self.low
    }

    pub fn parts(self) -> [Expr<'b>; 2] {
        [self.high, self.low]
    }

    /// Whether the low part is known to be zero.
    pub fn is_float(self) -> bool {
        self.low.known().is_some_and(|low| low.to_f64() == 0.0)
    }

    /// See [`Expr::unless`].
    pub fn unless(self, condition: Expr<'b>, replacement: Self) -> Self {
        let (high, low) = (replacement.high, replacement.low);
        Self { high: self.high.unless(condition, high), low: self.low.unless(condition, low) }
    }
}

impl<'b> From<Expr<'b>> for Pair<'b> {
    fn from(high: Expr<'b>) -> Self {
        Self { high, low: high.literal(0.0) }
    }
}

/// Of finite numbers.
impl Add for Pair<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let Self { high, low } = Self::sum(self.high, other.high);
        Self::ordered_sum(high, low + (self.low + other.low))
    }
}

impl Sub for Pair<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Neg for Pair<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}
