//! Points of phase space.

use std::f64::consts::TAU;

use fastrand::Rng;
use lanework::Real;

use super::amplitude::Point;
use super::dirac::{Momentum, Vector};

pub fn photon<R: Real>(energy: R, cos_theta: R, phi: R) -> Momentum<R> {
    let sin_theta = (R::one() - cos_theta * cos_theta).sqrt();
    let direction = Vector { x: sin_theta * phi.cos(), y: sin_theta * phi.sin(), z: cos_theta };
    Momentum { energy, space: direction.scale(energy) }
}

/// A photon that flies in a random direction.
#[allow(dead_code, reason = "only the tests and the benchmarks draw points on the host")]
pub fn random_photon(energy: f64, random: &mut Rng) -> Momentum<f64> {
    photon(energy, 2.0 * random.f64() - 1.0, TAU * random.f64())
}

pub fn electron<R: Real>(space: Vector<R>) -> Momentum<R> {
    Momentum { energy: (R::one() + space.dot(space)).sqrt(), space }
}

/// The collision that emits a photon along `direction`, which is lightlike.
pub fn scatter<R: Real, const N: usize>(
    electron_in: Momentum<R>,
    absorbed: [Momentum<R>; N],
    direction: Momentum<R>,
) -> Point<R, N> {
    let total = absorbed.iter().fold(electron_in, |sum, &k| sum + k);
    let scale = (total.dot(total) - R::one()) / (R::of(2.0) * total.dot(direction));
    let emitted = Momentum { energy: direction.energy * scale, space: direction.space.scale(scale) };
    Point { electron_in, absorbed, electron_out: total + -emitted, emitted }
}
