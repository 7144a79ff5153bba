//! Dual numbers: a value with its derivative in one direction.

use std::ops::{Add, Mul, Sub};

use lanework::prelude::*;

#[derive(Clone, Copy)]
pub struct Dual<R> {
    pub value: R,
    pub slope: R,
}

impl<R: Real> Dual<R> {
    /// An input, which is the one that the derivative is taken by if `varies`.
    pub fn input(value: R, varies: bool) -> Self {
        Self { value, slope: if varies { R::one() } else { R::zero() } }
    }

    pub fn constant(value: f64) -> Self {
        Self::input(R::of(value), false)
    }

    pub fn sin_cos(self) -> (Self, Self) {
        let (sin, cos) = self.value.sin_cos();
        (Self { value: sin, slope: cos * self.slope }, Self { value: cos, slope: -sin * self.slope })
    }
}

impl<R: Real> Add for Dual<R> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, slope: self.slope + other.slope }
    }
}

impl<R: Real> Sub for Dual<R> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { value: self.value - other.value, slope: self.slope - other.slope }
    }
}

impl<R: Real> Mul for Dual<R> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self { value: self.value * other.value, slope: self.slope * other.value + self.value * other.slope }
    }
}
