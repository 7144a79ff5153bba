//! The Feynman rules of QED, in the Dirac representation, with m = e = 1, metric (+, -, -, -) and ū u = 2.

use std::ops::{Add, Neg};

use lanework::prelude::*;
use num_complex::Complex;

/// A vector in space.
#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
pub struct Vector<R> {
    pub x: R,
    pub y: R,
    pub z: R,
}

/// A four-momentum.
#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
pub struct Momentum<R> {
    pub energy: R,
    pub space: Vector<R>,
}

/// A two-component spinor.
#[derive(Clone, Copy, DeviceValue)]
pub struct Pauli<R>(Complex<R>, Complex<R>);

/// A Dirac spinor.
#[derive(Clone, Copy, DeviceValue)]
pub struct Spinor<R> {
    upper: Pauli<R>,
    lower: Pauli<R>,
}

/// The matrix (p̸ + 1) / (p² - 1), which has the blocks `[[upper, -σ·space], [σ·space, lower]]`.
#[derive(Clone, Copy, DeviceValue)]
pub struct Propagator<R> {
    upper: R,
    lower: R,
    space: Vector<R>,
}

/// The spinors u(p) of an electron with spin up and down.
#[device]
pub fn spinors<R: Real>(p: Momentum<R>) -> [Spinor<R>; 2] {
    let root = (p.energy + R::one()).sqrt();
    let (zero, one) = (Complex::new(R::zero(), R::zero()), Complex::new(R::one(), R::zero()));
    let (up, down) = (Pauli(one, zero), Pauli(zero, one));
    [
        Spinor { upper: up.scale(root), lower: p.space.sigma(up).scale(root.recip()) },
        Spinor { upper: down.scale(root), lower: p.space.sigma(down).scale(root.recip()) },
    ]
}

/// The two linear polarisations of a photon: the directions in which its θ and its φ grow.
#[device]
pub fn polarisations<R: Real>(k: Momentum<R>) -> [Vector<R>; 2] {
    let Vector { x, y, z } = k.space;
    let transverse = (x * x + y * y).sqrt();
    let (cos_theta, sin_theta) = (z / k.energy, transverse / k.energy);
    // Along the z axis, any φ will do.
    let (cos_phi, sin_phi) =
        if sin_theta > R::epsilon() { (x / transverse, y / transverse) } else { (R::one(), R::zero()) };
    [
        Vector { x: cos_theta * cos_phi, y: cos_theta * sin_phi, z: -sin_theta },
        Vector { x: -sin_phi, y: cos_phi, z: R::zero() },
    ]
}

#[device]
pub fn propagator<R: Real>(p: Momentum<R>) -> Propagator<R> {
    let scale = (p.dot(p) - R::one()).recip();
    Propagator {
        upper: (R::one() + p.energy) * scale,
        lower: (R::one() - p.energy) * scale,
        space: p.space.scale(scale),
    }
}

/// The propagator times ψ.
#[device]
pub fn propagate<R: Real>(line: Propagator<R>, psi: Spinor<R>) -> Spinor<R> {
    Spinor {
        upper: psi.upper.scale(line.upper) + -line.space.sigma(psi.lower),
        lower: psi.lower.scale(line.lower) + line.space.sigma(psi.upper),
    }
}

/// ε̸ ψ, for a polarisation with no time component.
#[device]
pub fn vertex<R: Real>(polarisation: Vector<R>, psi: Spinor<R>) -> Spinor<R> {
    Spinor { upper: -polarisation.sigma(psi.lower), lower: polarisation.sigma(psi.upper) }
}

/// |ū ψ|².
#[device]
pub fn overlap<R: Real>(u: Spinor<R>, psi: Spinor<R>) -> R {
    (u.upper.inner(psi.upper) - u.lower.inner(psi.lower)).norm_sqr()
}

impl<R: Real> Vector<R> {
    pub fn dot(self, other: Self) -> R {
        self.x * other.x + self.y * other.y + self.z * other.z
    }

    pub fn scale(self, factor: R) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }

    /// (σ·v) χ.
    fn sigma(self, Pauli(a, b): Pauli<R>) -> Pauli<R> {
        let transverse = Complex::new(self.x, self.y);
        Pauli(a * self.z + transverse.conj() * b, transverse * a - b * self.z)
    }
}

impl<R: Real> Momentum<R> {
    pub fn dot(self, other: Self) -> R {
        self.energy * other.energy - self.space.dot(other.space)
    }
}

impl<R: Real> Pauli<R> {
    fn scale(self, factor: R) -> Self {
        Self(self.0 * factor, self.1 * factor)
    }

    fn inner(self, other: Self) -> Complex<R> {
        self.0.conj() * other.0 + self.1.conj() * other.1
    }
}

/// Adds and negates a struct field by field.
macro_rules! linear {
    ($($name:ident { $($field:tt),* })*) => {$(
        impl<R: Real> Add for $name<R> {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self { $($field: self.$field + other.$field),* }
            }
        }

        impl<R: Real> Neg for $name<R> {
            type Output = Self;

            fn neg(self) -> Self {
                Self { $($field: -self.$field),* }
            }
        }
    )*};
}

linear! {
    Vector { x, y, z }
    Momentum { energy, space }
    Pauli { 0, 1 }
    Spinor { upper, lower }
}
