//! Genz's six families: over many seeds, the stated error must cover the true value as often as a normal one does.

use std::f64::consts::{PI, TAU};

use lanework::Result;
use lanework::integrate::Method;
use lanework::prelude::*;

#[derive(Clone, Copy, Debug)]
enum Family {
    Oscillatory,
    ProductPeak,
    CornerPeak,
    Gaussian,
    Continuous,
    Discontinuous,
}

use Family::*;

/// Each with the sum of its steepnesses.
const FAMILIES: [(Family, f64); 6] = [
    (Oscillatory, 9.0),
    (ProductPeak, 20.0),
    (CornerPeak, 2.0),
    (Gaussian, 14.0),
    (Continuous, 20.0),
    (Discontinuous, 4.3),
];

/// A family, with a steepness and a position for each axis.
struct Integrand(Family, Vec<(f64, f64)>);

impl Integrand {
    fn random((family, steepness): (Family, f64), dimensions: usize, random: &mut fastrand::Rng) -> Self {
        let axis = |_| ((0.5 + random.f64()) * steepness / dimensions as f64, 0.2 + 0.6 * random.f64());
        Self(family, (0..dimensions).map(axis).collect())
    }

    fn at<R: Real>(&self, x: &[R]) -> R {
        let axes = || self.1.iter().zip(x).map(|(&(a, u), &x)| (R::of(a), x, x - R::of(u)));
        let linear: R = axes().map(|(a, x, _)| a * x).sum();
        match self.0 {
            Oscillatory => (R::of(TAU * self.1[0].1) + linear).cos(),
            ProductPeak => axes().map(|(a, _, d)| (a.powi(-2) + d * d).recip()).product(),
            CornerPeak => (R::one() + linear).powi(-1 - x.len() as i32),
            Gaussian => (-axes().map(|(a, _, d)| (a * d).powi(2)).sum::<R>()).exp(),
            Continuous => (-axes().map(|(a, _, d)| a * d.abs()).sum::<R>()).exp(),
            Discontinuous => {
                axes().take(2).fold(linear.exp(), |y, (_, _, d)| select(|| d > R::zero(), R::zero(), y))
            }
        }
    }

    fn exact(&self) -> f64 {
        let product =
            |factor: fn(f64, f64) -> f64| self.1.iter().map(|&(a, u)| factor(a, u)).product::<f64>();
        let axes = || self.1.iter().enumerate();
        match self.0 {
            Oscillatory => {
                let phase = TAU * self.1[0].1 + self.1.iter().map(|(a, _)| a / 2.0).sum::<f64>();
                phase.cos() * product(|a, _| 2.0 * (a / 2.0).sin() / a)
            }
            ProductPeak => product(|a, u| a * ((a * (1.0 - u)).atan() + (a * u).atan())),
            CornerPeak => {
                let corner = |set: u32| {
                    let reach: f64 =
                        axes().filter(|(axis, _)| set >> axis & 1 == 1).map(|(_, (a, _))| a).sum();
                    (-1f64).powi(set.count_ones() as i32) / (1.0 + reach)
                };
                let scale: f64 = axes().map(|(axis, (a, _))| (axis + 1) as f64 * a).product();
                (0..1 << self.1.len()).map(corner).sum::<f64>() / scale
            }
            Gaussian => product(|a, u| PI.sqrt() / (2.0 * a) * (libm::erf(a * (1.0 - u)) + libm::erf(a * u))),
            Continuous => product(|a, u| (2.0 - (-a * u).exp() - (-a * (1.0 - u)).exp()) / a),
            Discontinuous => {
                axes().map(|(axis, &(a, u))| (a * if axis < 2 { u } else { 1.0 }).exp_m1() / a).product()
            }
        }
    }
}

fn errors_cover_the_truth(method: Method) -> Result<()> {
    let (device, mut random) = (Device::cpu()?, fastrand::Rng::with_seed(6));
    let (mut pulls, mut chi2) = (Vec::new(), 0.0);
    for family in FAMILIES {
        for dimensions in (1..=6).cycle().take(48) {
            let f = Integrand::random(family, dimensions, &mut random);
            let integrator = device.integrator().method(method).budget(1 << 15).seed(random.u64(..));
            let integral = integrator.integrate(|x| f.at(x), &vec![(0.0, 1.0); dimensions])?;
            pulls.push((integral.value - f.exact()) / integral.error);
            chi2 += integral.chi2_per_dof;
        }
        let latest = &pulls[pulls.len() - 48..];
        let spread = (latest.iter().map(|pull| pull * pull).sum::<f64>() / 48.0).sqrt();
        assert!((0.65..1.35).contains(&spread), "{family:?}: {spread} from {latest:.1?}");
    }
    // Each range is three standard deviations either way.
    let runs = pulls.len() as f64;
    let within = |sigmas: f64| pulls.iter().filter(|pull| pull.abs() < sigmas).count() as f64 / runs;
    assert!((0.60..0.77).contains(&within(1.0)) && within(2.0) > 0.917, "{} {}", within(1.0), within(2.0));
    assert!((pulls.iter().sum::<f64>() / runs).abs() < 0.18, "the results are biased");
    assert!((0.8..1.3).contains(&(chi2 / runs)), "χ²/dof is {} on average", chi2 / runs);
    Ok(())
}

#[test]
fn plain_errors_cover_the_truth() -> Result<()> {
    errors_cover_the_truth(Method::Plain)
}

#[test]
fn vegas_errors_cover_the_truth() -> Result<()> {
    errors_cover_the_truth(Method::Vegas)
}

crate::on_each_device!(vegas_beats_plain_on_a_peak_in_thirty_dimensions);

fn vegas_beats_plain_on_a_peak_in_thirty_dimensions(device: &Device) -> Result<()> {
    let f = Integrand::random((Gaussian, 60.0), 30, &mut fastrand::Rng::with_seed(1));
    let run =
        |method| device.integrator().method(method).budget(1 << 19).integrate(|x| f.at(x), &[(0.0, 1.0); 30]);
    let (vegas, plain) = (run(Method::Vegas)?, run(Method::Plain)?);
    assert!((vegas.value - f.exact()).abs() < 4.0 * vegas.error, "{vegas}, not {}", f.exact());
    assert!(vegas.error < plain.error / 5.0, "{vegas} and {plain}");
    Ok(())
}
