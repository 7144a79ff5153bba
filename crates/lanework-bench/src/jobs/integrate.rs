//! Monte Carlo integration, beside a bare `map` of the same integrand over points that are already there.

use std::f64::consts::TAU;

use anyhow::{Result, ensure};
use lanework::prelude::*;
use rayon::prelude::*;

use super::emit;
use super::functions::RATE;
use crate::measure;
use crate::report::{Row, Target};
use crate::workloads::compton::amplitude::squared_amplitude;
use crate::workloads::compton::dirac::Vector;
use crate::workloads::compton::kinematics::{electron, photon, scatter};

const PHOTONS: usize = 4;

/// Three for the electron, three for each photon absorbed, and the direction of the one emitted.
const DIMENSIONS: usize = 3 + 3 * PHOTONS + 2;

/// Every momentum varies, so that nothing folds. The photons are soft, which keeps clear of the poles.
fn integrand<R: Real>(x: &[R]) -> R {
    let (x, cos_theta, phi) = (|i: usize| x[i], |u: R| u * R::of(2.0) - R::one(), |u: R| u * R::of(TAU));
    let momentum = Vector { x: x(0), y: x(1), z: x(2) }.scale(R::of(0.2));
    let absorbed = std::array::from_fn(|i| {
        photon(R::of(0.05) * (R::one() + x(3 * i + 3)), cos_theta(x(3 * i + 4)), phi(x(3 * i + 5)))
    });
    let direction = photon(R::one(), cos_theta(x(DIMENSIONS - 2)), phi(x(DIMENSIONS - 1)));
    squared_amplitude::<R, PHOTONS>(&scatter(electron(momentum), absorbed, direction))
}

pub fn compare() -> Result<()> {
    compare_on(&Device::cuda(0)?, 8 * 132 * 1024, 1 << 27)
}

fn compare_on(device: &Device, mapped_points: usize, budget: u64) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let points: Vec<[f64; DIMENSIONS]> = (0..mapped_points).map(|_| [(); _].map(|()| random.f64())).collect();
    let function = device.compile(|x: &[Val<f64>; DIMENSIONS]| integrand(x))?;
    let on_device = device.upload(&points)?;
    let mut values = function.map(&on_device)?;

    let found = values.to_vec()?;
    let expected: Vec<f64> = points[..512].par_iter().map(|x| integrand(x)).collect();
    measure::check("map", &found[..expected.len()], &expected, 1, 1e-8)?;
    let count = found.len() as f64;
    let mean = found.iter().sum::<f64>() / count;
    let error = found.iter().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt() / count;

    let mut integrate = |_| {
        let integral = device.integrator().budget(budget).integrate(integrand, &[(0.0, 1.0); DIMENSIONS])?;
        ensure!(
            (integral.value - mean).abs() < 5.0 * integral.error.hypot(error),
            "the integral is {} ± {}, but the mean of the map is {mean} ± {error}",
            integral.value,
            integral.error
        );
        Ok(integral.time.as_secs_f64() / integral.points as f64)
    };
    let mut map = |launches| {
        Ok(measure::repeated(device, launches, || Ok(function.map_into(&on_device, &mut values)?))? / count)
    };
    let seconds = measure::in_turns(&mut [&mut integrate, &mut map], &[1, 8], 3)?;
    let row = Row::new("integrate", "VEGAS on Compton n=4, 17 dimensions", 1e-6 / seconds[0], RATE);
    emit(row.beside("a bare map", 1e-6 / seconds[1]).target(Target::RatioAtLeast(0.9)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_integral_agrees_with_the_mean_of_the_map() {
        super::compare_on(&lanework::Device::cpu().unwrap(), 2048, 16_384).unwrap();
    }
}
