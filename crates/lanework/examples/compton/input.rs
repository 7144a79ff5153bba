//! Turns rows of numbers into points, and refuses those that are not physical.

use anyhow::{Result, ensure};

use crate::amplitude::Point;
use crate::dirac::{Momentum, Vector};

/// How far, relative to the energy, a momentum may be from its mass shell or from balance.
const TOLERANCE: f64 = 1e-8;

/// The numbers in a row: (E, px, py, pz) of each particle.
pub const fn width(photons: usize) -> usize {
    4 * (photons + 3)
}

/// The point in a row of [`width`] numbers.
pub fn point<const N: usize>(row: &[f64]) -> Result<Point<f64, N>> {
    let particle = |index: usize| {
        let [energy, x, y, z] = row.as_chunks().0[index];
        Momentum { energy, space: Vector { x, y, z } }
    };
    let point = Point {
        electron_in: particle(0),
        absorbed: std::array::from_fn(|i| particle(i + 1)),
        electron_out: particle(N + 1),
        emitted: particle(N + 2),
    };
    on_shell(point.electron_in, 1.0, "the incoming electron")?;
    for (i, &k) in (1..).zip(&point.absorbed) {
        on_shell(k, 0.0, &format!("absorbed photon {i} of {N}"))?;
    }
    on_shell(
        point.electron_out,
        1.0,
        &format!("the outgoing electron (particle {} with --photons {N})", N + 2),
    )?;
    on_shell(point.emitted, 0.0, "the emitted photon")?;

    let total = point.absorbed.iter().fold(point.electron_in, |sum, &k| sum + k);
    let Momentum { energy, space: Vector { x, y, z } } = total + -(point.electron_out + point.emitted);
    ensure!(
        [energy, x, y, z].iter().all(|excess| excess.abs() <= TOLERANCE * total.energy),
        "the momenta are unbalanced: in minus out is ({energy:.3e}, {x:.3e}, {y:.3e}, {z:.3e})"
    );
    Ok(point)
}

fn on_shell(p: Momentum<f64>, mass: f64, name: &str) -> Result<()> {
    let expected = (mass * mass + p.space.dot(p.space)).sqrt();
    ensure!(p.energy > 0.0, "{name} is off shell: its energy, {:?}, is not positive", p.energy);
    ensure!(
        (p.energy - expected).abs() <= TOLERANCE * p.energy,
        "{name} is off shell: its energy is {:?}, but its momentum and a mass of {mass} give {expected:?}; \
         they must agree to {TOLERANCE:e}, in units of the electron's mass",
        p.energy
    );
    Ok(())
}
