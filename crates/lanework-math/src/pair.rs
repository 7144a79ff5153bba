//! Numbers of twice the working precision, as the sum of two floats.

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
}
