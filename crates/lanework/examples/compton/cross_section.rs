//! The total cross-section of e + γ → e + γ for an electron at rest, in units of Thomson's.

use fastrand::Rng;
use indicatif::ProgressBar;
use lanework::prelude::*;

use crate::amplitude::{Point, squared_amplitude};
use crate::dirac::{Momentum, Vector};
use crate::kinematics::{electron, random_photon, scatter};

const BATCH: u64 = 1 << 16;

pub struct Estimate {
    pub value: f64,
    /// One standard deviation.
    pub error: f64,
}

/// 4π dσ/dΩ, whose mean over directions is σ.
fn weight<R: Real>(point: &Point<R, 1>) -> R {
    let recoil = point.emitted.energy / point.absorbed[0].energy;
    R::of(3.0 / 32.0) * recoil * recoil * squared_amplitude(point)
}

/// Integrates over the direction of the emitted photon by Monte Carlo.
pub fn integrate(
    device: &Device,
    energy: f64,
    samples: u64,
    progress: &ProgressBar,
) -> anyhow::Result<Estimate> {
    let function = device.compile(|point: &Point<Val<f64>, 1>| weight(point))?;
    let at_rest = electron(Vector { x: 0.0, y: 0.0, z: 0.0 });
    let beam = Momentum { energy, space: Vector { x: 0.0, y: 0.0, z: energy } };
    let mut random = Rng::with_seed(1);

    let (mut sum, mut sum_of_squares) = (0.0, 0.0);
    for start in (0..samples).step_by(BATCH as usize) {
        let batch = BATCH.min(samples - start);
        let points: Vec<_> =
            (0..batch).map(|_| scatter(at_rest, [beam], random_photon(1.0, &mut random))).collect();
        for weight in function.map(&device.upload(&points)?)?.to_vec()? {
            sum += weight;
            sum_of_squares += weight * weight;
        }
        progress.inc(batch);
    }
    let count = samples as f64;
    let mean = sum / count;
    Ok(Estimate { value: mean, error: ((sum_of_squares / count - mean * mean) / (count - 1.0)).sqrt() })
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
