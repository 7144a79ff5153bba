//! A Gaussian peak over an exponential background, and its likelihood. No derivative is written here.

use std::ops::Range;

use lanework::prelude::*;
use lanework::{Philox, Result, hessian, value_and_grad};

/// The masses that are recorded, in GeV.
pub const WINDOW: Range<f64> = 100.0..160.0;

/// The share of the peak, its mass, its width, and the mass over which the background falls by a factor of e.
pub type Parameters<R = f64> = [R; 4];

/// The densities of the peak and of the background, whose sum has the area 1 in the window.
pub fn densities<R: Real>([share, centre, width, fall]: Parameters<R>, mass: R) -> [R; 2] {
    let (low, high) = (R::of(WINDOW.start), R::of(WINDOW.end));
    let pull = |mass: R| (mass - centre) * (width * R::SQRT_2()).recip();
    let peak_area = width * R::FRAC_PI_2().sqrt() * (pull(high).erf() - pull(low).erf());
    let background_area = -fall * ((low - high) / fall).exp_m1();
    [
        share / peak_area * (-pull(mass).powi(2)).exp(),
        (R::one() - share) / background_area * ((low - mass) * fall.recip()).exp(),
    ]
}

fn surprise<R: Real>(parameters: Parameters<R>, mass: R) -> R {
    let [peak, background] = densities(parameters, mass);
    -(peak + background).ln()
}

fn add<const N: usize>(a: [Val<f64>; N], b: [Val<f64>; N]) -> [Val<f64>; N] {
    std::array::from_fn(|i| a[i] + b[i])
}

/// The negative logarithm of the likelihood, and its gradient: one pass over the events, which stores nothing.
pub fn cost_and_gradient(masses: &Array<f64, 1>, at: Parameters) -> Result<(f64, Parameters)> {
    let terms = masses.map(|mass| value_and_grad(|parameters| surprise(parameters, mass), at.map(Val::from)));
    terms.fold((0.0, [0.0; 4]), |a, b| (a.0 + b.0, add(a.1, b.1)))
}

pub fn curvature(masses: &Array<f64, 1>, at: Parameters) -> Result<[Parameters; 4]> {
    let terms = masses.map(|mass| hessian(|parameters| surprise(parameters, mass), at.map(Val::from)));
    terms.fold([[0.0; 4]; 4], |a, b| std::array::from_fn(|row| add(a[row], b[row])))
}

/// The peak lies so far inside the window that none of its events fall outside.
#[kernel]
fn draw(random: Philox, truth: [f64; 4], masses: &mut [f64]) {
    let (i, [share, centre, width, fall]) = (grid::index(), truth);
    let [kind, place] = random.uniform_pair::<f64>(i as u64);
    masses[i] = if kind < share {
        centre + width * random.stream(1).normal::<f64>(i as u64)
    } else {
        host!(WINDOW.start) - fall * (place * (host!(WINDOW.start - WINDOW.end) / fall).exp_m1()).ln_1p()
    };
}

pub fn simulate(device: &Device, truth: Parameters, events: usize, seed: u64) -> Result<Array<f64, 1>> {
    let mut masses = Array::zeros(device, [events])?;
    draw::launch(device, events, Philox::new(seed), truth, &mut masses)?;
    Ok(masses)
}
