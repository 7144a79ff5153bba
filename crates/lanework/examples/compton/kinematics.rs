//! Points of phase space.

use std::f64::consts::TAU;

use fastrand::Rng;

use super::amplitude::Point;
use super::dirac::{Momentum, Vector};

/// A photon that flies in a random direction.
pub fn random_photon(energy: f64, random: &mut Rng) -> Momentum<f64> {
    let (z, phi) = (2.0 * random.f64() - 1.0, TAU * random.f64());
    let transverse = (1.0 - z * z).sqrt();
    Momentum {
        energy,
        space: Vector { x: transverse * phi.cos(), y: transverse * phi.sin(), z }.scale(energy),
    }
}

pub fn electron(space: Vector<f64>) -> Momentum<f64> {
    Momentum { energy: (1.0 + space.dot(space)).sqrt(), space }
}

/// The collision that emits a photon along `direction`, which is lightlike.
pub fn scatter<const N: usize>(
    electron_in: Momentum<f64>,
    absorbed: [Momentum<f64>; N],
    direction: Momentum<f64>,
) -> Point<f64, N> {
    let total = absorbed.iter().fold(electron_in, |sum, &k| sum + k);
    let scale = (total.dot(total) - 1.0) / (2.0 * total.dot(direction));
    let emitted = Momentum { energy: direction.energy * scale, space: direction.space.scale(scale) };
    Point { electron_in, absorbed, electron_out: total + -emitted, emitted }
}
