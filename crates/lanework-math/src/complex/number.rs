//! A complex number under construction.

use std::ops::{Add, Sub};

use crate::{
    expr::{Expr, Operand},
    float::{Series, two_to},
};

#[derive(Clone, Copy)]
pub struct Complex<'b> {
    pub re: Expr<'b>,
    pub im: Expr<'b>,
}

impl<'b> Complex<'b> {
    /// A constant of the same type.
    pub fn literal(self, re: f64, im: f64) -> Self {
        Self { re: self.re.literal(re), im: self.re.literal(im) }
    }

    pub fn map(self, function: impl Fn(Expr<'b>) -> Expr<'b>) -> Self {
        Self { re: function(self.re), im: function(self.im) }
    }

    pub fn swapped(self) -> Self {
        Self { re: self.im, im: self.re }
    }

    /// See [`Expr::unless`].
    pub fn unless(self, condition: Expr<'b>, replacement: Self) -> Self {
        Self { re: self.re.unless(condition, replacement.re), im: self.im.unless(condition, replacement.im) }
    }

    pub fn is_zero(self) -> Expr<'b> {
        self.re.equals(0.0) & self.im.equals(0.0)
    }

    /// One infinite part is enough, even beside a NaN.
    pub fn is_infinite(self) -> Expr<'b> {
        self.re.is_infinite() | self.im.is_infinite()
    }

    /// The size of the larger part. It ignores a NaN.
    pub fn extent(self) -> Expr<'b> {
        self.re.abs().max(self.im.abs())
    }

    pub fn times(self, other: Self) -> Self {
        Self {
            re: self.re.mul_add(other.re, -(self.im * other.im)),
            im: self.re.mul_add(other.im, self.im * other.re),
        }
    }

    /// For a number whose norm is in range.
    pub fn recip(self) -> Self {
        let inverse = self.norm().recip();
        Self { re: self.re * inverse, im: -self.im * inverse }
    }

    /// The polynomial with these real coefficients.
    pub fn polynomial(self, coefficients: &Series) -> Self {
        let (&highest, rest) = self.re.series(coefficients).split_last().expect("a fit exists for this type");
        rest.iter().rev().fold(self.literal(highest, 0.0), |sum, &coefficient| {
            let product = sum.times(self);
            Self { re: product.re + coefficient, ..product }
        })
    }

    pub fn parts(self) -> [Expr<'b>; 2] {
        [self.re, self.im]
    }

    /// `|z|²`, which may overflow.
    pub fn norm(self) -> Expr<'b> {
        self.re.mul_add(self.re, self.im * self.im)
    }

    /// `z / 4^n` and `n`, such that the norm neither overflows nor underflows. An ordinary number stays.
    pub fn moderated(self) -> (Self, Expr<'b>) {
        let (extent, bias) = (self.extent(), self.re.bias());
        let (huge, tiny) = (extent.above(two_to(bias / 3)), extent.below(two_to(-bias / 3)));
        let step = (bias + 1) * 3 / 8;
        let n = extent.constant(0i32).unless(huge, step).unless(tiny, -step);
        (self.map(|part| part * part.power_of_two(n * -2)), n)
    }
}

impl Add for Complex<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl Sub for Complex<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

/// As `copysign`, but a NaN counts as positive, since devices differ in the signs of theirs.
pub fn signed_like<'b>(size: impl Operand<'b>, sign: Expr<'b>) -> Expr<'b> {
    sign.literal(size).copysign(sign.unless(sign.is_nan(), 0.0))
}
