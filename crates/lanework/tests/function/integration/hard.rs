//! Coverage where VEGAS is easily fooled: several peaks, singular edges, many dimensions, and zeros.

use std::f64::consts::TAU;

use lanework::prelude::*;
use lanework::{Integral, Result};

use super::{UNIT, assert_covers};

/// Its integral is 1, if it lies well inside the box.
pub fn gaussian(x: &[Val<f64>], centre: f64, width: f64) -> Val<f64> {
    let squares: Val<f64> = x.iter().map(|&x| (x - centre) * (x - centre)).sum();
    (squares * (-0.5 / (width * width))).exp() * (width * TAU.sqrt()).powi(-(x.len() as i32))
}

/// Each of a few seeds must cover `exact`, with a relative error of at most `precision`.
#[track_caller]
fn assert_covered(
    f: fn(&[Val<f64>]) -> Val<f64>,
    dimensions: usize,
    budget: u64,
    exact: f64,
    precision: f64,
) {
    for seed in 0..3 {
        let integrator = Device::cpu().unwrap().integrator().budget(budget).seed(seed);
        let integral = integrator.integrate(f, &vec![UNIT; dimensions]).unwrap();
        let Integral { value, error, .. } = integral;
        assert!((value - exact).abs() < 4.0 * error && error < precision * exact, "{integral}, not {exact}");
    }
}

#[test]
fn equal_peaks_are_all_found() {
    assert_covered(|x| gaussian(x, 0.33, 0.03) + gaussian(x, 0.67, 0.03), 6, 1 << 19, 2.0, 0.02);
    assert_covered(
        |x| [0.25, 0.5, 0.75].map(|at| gaussian(x, at, 0.02)).into_iter().sum(),
        4,
        1 << 18,
        3.0,
        0.02,
    );
}

#[test]
fn unequal_peaks_are_all_found() {
    assert_covered(|x| gaussian(x, 0.3, 0.04) + gaussian(x, 0.7, 0.02) * 0.2, 4, 1 << 18, 1.2, 0.02);
}

#[test]
fn a_loose_tolerance_waits_for_a_narrow_peak_beside_a_wide_one() -> Result<()> {
    for seed in [0, 9, 13] {
        let integrator = Device::cpu()?.integrator().tolerance(1e-2).seed(seed);
        let integral =
            integrator.integrate(|x| gaussian(x, 0.4, 0.08) + gaussian(x, 0.7, 0.007) * 0.2, &[UNIT; 3])?;
        assert_covers(integral.value, integral.error, 1.2);
    }
    Ok(())
}

#[test]
fn the_error_allows_for_a_singular_edge() {
    assert_covered(|x| (x[0] * (-x[1] + 1.0)).sqrt().recip(), 2, 1 << 17, 4.0, 0.01);
    assert_covered(|x| x[0].powf(Val::of(-0.9)), 1, 1 << 19, 10.0, 0.3);
}

#[test]
fn many_dimensions_do_not_make_the_grid_noisy() {
    assert_covered(|x| x.iter().copied().sum(), 150, 1 << 14, 75.0, 0.001);
    assert_covered(|x| x[0] * x[0] + x[99], 100, 1 << 14, 5.0 / 6.0, 0.02);
}

crate::on_each_device!(each_integrand_guides_the_points_and_keeps_its_histogram);

fn each_integrand_guides_the_points_and_keeps_its_histogram(device: &Device) -> Result<()> {
    let in_a_small_box = |x: &[Val<f64>]| {
        x.iter().map(|&x| select(|| (x - 0.9).abs() < Val::of(0.05), Val::of(10.0), Val::of(0.0))).product()
    };
    let integrator = device.integrator().budget(1 << 19).histogram(|x| x[2], 0.0..1.0, 2);
    let both = |x: &[Val<f64>]| [gaussian(x, 0.25, 0.02) + gaussian(x, 0.65, 0.02) * 2.0, in_a_small_box(x)];
    let [peaks, small_box] = &integrator.integrate(both, &[UNIT; 4])?.estimates[..] else { panic!() };
    assert_covers(small_box.value, small_box.error, 1.0);
    for (bin, exact) in [1.0, 2.0].into_iter().enumerate() {
        assert_covers(peaks.histograms[0].values[bin], peaks.histograms[0].errors[bin], exact);
    }
    Ok(())
}

#[test]
fn a_large_integrand_does_not_drown_out_a_small_one() -> Result<()> {
    let peaks = [(0.2, 1.0), (0.3, 1e-9), (0.45, 1.0), (0.6, 1e5), (0.7, 1e9), (0.8, 1.0)];
    let all = |x: &[Val<f64>]| peaks.map(|(centre, size)| gaussian(x, centre, 0.03) * size);
    let integral = Device::cpu()?.integrator().budget(1 << 19).integrate(all, &[UNIT; 3])?;
    for (estimate, (_, size)) in integral.estimates.iter().zip(peaks) {
        assert_covers(estimate.value, estimate.error, size);
    }
    Ok(())
}

#[test]
fn zeros_converge_only_if_they_are_certain_or_small_enough() -> Result<()> {
    let device = Device::cpu()?;
    let options = || device.integrator().tolerance(1e-2).budget(1 << 16);
    let missed = |x: &[Val<f64>]| [x[0], select(|| x[0] < Val::of(1e-12), Val::of(1e12), Val::of(0.0))];
    assert!(!options().integrate(missed, &[UNIT])?.converged);
    assert!(options().absolute_tolerance(2.0).integrate(missed, &[UNIT])?.converged);

    let certain = options().integrate(|x| [x[0], x[0] * 0.0, Val::of(0.0)], &[UNIT])?;
    assert!(
        certain.converged && certain.estimates[1..].iter().all(|zero| (zero.value, zero.error) == (0.0, 0.0))
    );
    assert!(options().integrate(|_| Val::<f64>::of(0.0), &[UNIT])?.converged);

    let constant = options().integrate(|_| Val::<f64>::of(0.7), &[(0.1, 1.2); 9])?;
    assert!(constant.converged && constant.error < 1e-12);
    assert_covers(constant.value, constant.error, 0.7 * (1.2f64 - 0.1).powi(9));
    Ok(())
}
