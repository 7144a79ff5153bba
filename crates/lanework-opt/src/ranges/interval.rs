//! Intervals of integers, and what each operator does to them.

use lanework_ir::{Binary, Type};

/// The integers from `low` to `high`, both included. It is empty only in code that no thread reaches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    /// The integers that are the same as an `i32` and as a `u32`.
    pub const SMALL: Self = Self::new(0, i32::MAX as i128);

    pub const fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub const fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    /// Every value of an integer type or of `Bool`.
    pub const fn of(ty: Type) -> Self {
        let count = 1 << ty.bits();
        if ty.is_signed() { Self::new(-count / 2, count / 2 - 1) } else { Self::new(0, count - 1) }
    }

    pub fn single(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn fits(self, ty: Type) -> bool {
        self.low >= Self::of(ty).low && self.high <= Self::of(ty).high
    }

    pub fn shifted(self, offset: i128) -> Self {
        Self::new(self.low + offset, self.high + offset)
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    fn corners(self, other: Self, operator: fn(i128, i128) -> Option<i128>) -> Option<Self> {
        let at = |a, b| operator(a, b).map(Self::point);
        let row = |a| Some(at(a, other.low)?.union(at(a, other.high)?));
        Some(row(self.low)?.union(row(self.high)?))
    }

    /// The results of an operator of type `ty` before they wrap, where anything is known of them.
    pub fn apply(self, operator: Binary, other: Self, ty: Type) -> Option<Self> {
        let natural = self.low >= 0 && other.low >= 0;
        let is_count = 0 <= other.low && other.low <= other.high && other.high < ty.bits().into();
        match operator {
            Binary::Add => self.corners(other, i128::checked_add),
            Binary::Sub => self.corners(other, i128::checked_sub),
            Binary::Mul => self.corners(other, i128::checked_mul),
            Binary::Div if other.low > 0 => self.corners(other, i128::checked_div),
            Binary::Rem if other.low > 0 => Some(Self::new(
                self.low.clamp(1 - other.high.max(1), 0),
                self.high.clamp(0, other.high.max(1) - 1),
            )),
            Binary::Min => Some(Self::new(self.low.min(other.low), self.high.min(other.high))),
            Binary::Max => Some(Self::new(self.low.max(other.low), self.high.max(other.high))),
            Binary::And => [self, other]
                .iter()
                .filter(|x| x.low >= 0)
                .map(|x| x.high)
                .min()
                .map(|high| Self::new(0, high)),
            Binary::Or | Binary::Xor if natural => {
                let width = 128 - self.high.max(other.high).max(0).leading_zeros();
                Some(Self::new(0, (1 << width) - 1))
            }
            Binary::Shl if is_count => self.corners(other, |a, count| a.checked_mul(1 << count)),
            Binary::Shr if is_count => self.corners(other, |a, count| Some(a >> count)),
            Binary::Shr if self.low >= 0 => Some(Self::new(0, self.high)),
            Binary::MulHigh => {
                let product = self.corners(other, i128::checked_mul)?;
                Some(Self::new(product.low >> ty.bits(), product.high >> ty.bits()))
            }
            _ => None,
        }
    }
}
