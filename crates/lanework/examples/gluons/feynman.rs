//! The colour-ordered Feynman rules for gluons, in Feynman gauge, with metric (+, -, -, -) and g = 1. The
//! factors of i in the vertices and the propagator cancel, and are left out.

use std::ops::{Add, Mul, Sub};

use lanework::prelude::*;
use num_complex::Complex;

/// A four-vector, time first.
#[derive(Clone, Copy, Debug, DeviceValue)]
pub struct FourVector<T>(pub [T; 4]);

pub type Momentum<R> = FourVector<R>;
pub type Current<R> = FourVector<Complex<R>>;

/// The polarisations of an outgoing gluon with negative and with positive helicity.
#[device]
pub fn polarisations<R: Real>(k: Momentum<R>) -> [Current<R>; 2] {
    let [energy, kx, ky, kz] = k.0;
    let (x, y, z) = (kx / energy, ky / energy, kz / energy);
    // Two unit vectors that make a right-handed frame with (x, y, z), for every direction.
    let side = z.signum();
    let a = -(side + z).recip();
    let first = FourVector([R::zero(), R::one() + side * x * x * a, side * x * y * a, -side * x]);
    let second = FourVector([R::zero(), x * y * a, side + y * y * a, -y]);
    let (re, im) = (first * R::FRAC_1_SQRT_2(), second * R::FRAC_1_SQRT_2());
    [re.plus_i_times(im), re.plus_i_times(im * -R::one())]
}

/// The three-gluon vertex, between neighbouring currents with momenta `p` and `q`.
#[device]
pub fn three_vertex<R: Real>(a: Current<R>, p: Momentum<R>, b: Current<R>, q: Momentum<R>) -> Current<R> {
    let (ab, aq, bp) = (a.dot(b) * R::FRAC_1_SQRT_2(), a.dot(q) * R::SQRT_2(), b.dot(p) * R::SQRT_2());
    (p - q).complex_multiple(ab) + b * aq - a * bp
}

/// The four-gluon vertex, between three neighbouring currents.
#[device]
pub fn four_vertex<R: Real>(a: Current<R>, b: Current<R>, c: Current<R>) -> Current<R> {
    b * a.dot(c) - a * (b.dot(c) * R::of(0.5)) - c * (a.dot(b) * R::of(0.5))
}

/// 1 / p².
#[device]
pub fn propagator<R: Real>(p: Momentum<R>) -> R {
    p.dot(p).recip()
}

/// |ε·J|², which closes an amplitude with its last gluon.
#[device]
pub fn overlap<R: Real>(polarisation: Current<R>, current: Current<R>) -> R {
    polarisation.dot(current).norm_sqr()
}

impl<T: Copy + Sub<Output = T>> FourVector<T> {
    pub fn dot<U: Copy>(self, FourVector(b): FourVector<U>) -> T
    where
        T: Mul<U, Output = T>,
    {
        let a = self.0;
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3]
    }
}

impl<R: Real> Momentum<R> {
    fn plus_i_times(self, other: Self) -> Current<R> {
        FourVector(std::array::from_fn(|mu| Complex::new(self.0[mu], other.0[mu])))
    }

    fn complex_multiple(self, factor: Complex<R>) -> Current<R> {
        FourVector(self.0.map(|component| factor * component))
    }
}

impl<T: Copy + Add<Output = T>> Add for FourVector<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|mu| self.0[mu] + other.0[mu]))
    }
}

impl<T: Copy + Sub<Output = T>> Sub for FourVector<T> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|mu| self.0[mu] - other.0[mu]))
    }
}

impl<T: Mul<S, Output = T>, S: Copy> Mul<S> for FourVector<T> {
    type Output = Self;

    fn mul(self, factor: S) -> Self {
        Self(self.0.map(|component| component * factor))
    }
}
