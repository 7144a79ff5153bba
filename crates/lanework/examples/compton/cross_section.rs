//! The cross-section of e + γ → e + γ for an electron at rest, in units of Thomson's.

use std::f64::consts::{PI, TAU};

use lanework::prelude::*;
use lanework::{Integral, Integrator};

use crate::amplitude::squared_amplitude;
use crate::dirac::{Momentum, Vector};
use crate::kinematics::{electron, photon, scatter};

const ANGLE_BINS: usize = 40;

/// dσ/dΩ for a photon of the given energy that leaves in the given direction.
fn differential<R: Real>(energy: R, cos_theta: R, phi: R) -> R {
    let zero = R::zero();
    let at_rest = electron(Vector { x: zero, y: zero, z: zero });
    let beam = Momentum { energy, space: Vector { x: zero, y: zero, z: energy } };
    let point = scatter(at_rest, [beam], photon(R::one(), cos_theta, phi));
    let recoil = point.emitted.energy / energy;
    R::of(3.0 / (128.0 * PI)) * recoil * recoil * squared_amplitude(&point)
}

/// Integrates over the direction of the emitted photon, with a histogram of cos θ.
pub fn integrate(integrator: Integrator<'_>, energy: f64) -> lanework::Result<Integral> {
    integrator
        .histogram(|x| x[0], -1.0..1.0, ANGLE_BINS)
        .integrate(|x| differential(Val::of(energy), x[0], x[1]), &[(-1.0, 1.0), (0.0, TAU)])
}

/// Klein and Nishina's dσ/d(cos θ), for a photon of energy `w`.
pub fn klein_nishina_at(w: f64, cos_theta: f64) -> f64 {
    let recoil = 1.0 / (1.0 + w * (1.0 - cos_theta));
    0.375 * recoil * recoil * (recoil + 1.0 / recoil - (1.0 - cos_theta * cos_theta))
}

/// The closed form of Klein and Nishina, for a photon of energy `w`.
pub fn klein_nishina(w: f64) -> f64 {
    if w < 1e-3 {
        // The closed form cancels badly here.
        return 1.0 - w * (2.0 - w * (5.2 - w * 13.3));
    }
    let (recoil, log) = (1.0 + 2.0 * w, (2.0 * w).ln_1p());
    let bracket = 2.0 * w * (1.0 + w) / recoil - log;
    0.75 * ((1.0 + w) / w.powi(3) * bracket + log / (2.0 * w) - (1.0 + 3.0 * w) / (recoil * recoil))
}
