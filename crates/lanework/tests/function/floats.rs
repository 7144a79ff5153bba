//! The default float mode gives what the host gives, at zeros, ties and infinities too.

use lanework::prelude::*;
use lanework::{FloatMode, Plan, Result};
use num_complex::Complex;

crate::on_each_device! {
    zeros_keep_their_signs
    zero_terms_keep_their_nan
    sums_keep_their_order
    a_kernel_keeps_its_ties
    an_array_chain_keeps_its_ties
}

/// Checks a generic function of `[R; 3]` against the host, in every plan.
macro_rules! as_on_the_host {
    ($device:expr, $function:ident, $points:expr) => {
        for &plan in Plan::NAMED {
            let f = $device.compiler().plan(plan).compile(|x: &[Val<f64>; 3]| $function(*x))?;
            for (found, point) in f.map(&$device.upload(&$points)?)?.to_vec()?.into_iter().zip($points) {
                let expected = $function::<f64>(point);
                let same =
                    |(a, b): (&f64, f64)| a.to_bits().abs_diff(b.to_bits()) <= 2 || a.is_nan() && b.is_nan();
                assert!(
                    found.iter().zip(expected).all(same),
                    "{plan}, {point:?}: {found:?}, not {expected:?}"
                );
            }
        }
    };
}

fn zeros_keep_their_signs(device: &Device) -> Result<()> {
    fn signs<R: Real>([x, y, z]: [R; 3]) -> [R; 7] {
        let bump = (-R::one() / (R::one() - x * x)).exp();
        let cut = Complex::new(R::one(), R::zero()) - Complex::new(z, x - y);
        [bump, (y - x).atan2(x - z), R::one().copysign(x - y), y - x, x - y, cut.arg(), z * R::zero()]
    }
    as_on_the_host!(device, signs, [[1.0, 1.0, 5.0], [-1.0, -1.0, -5.0], [0.0, -0.0, 0.0]]);
    Ok(())
}

#[expect(clippy::eq_op, reason = "`z - z` is one of the zero terms")]
fn zero_terms_keep_their_nan(device: &Device) -> Result<()> {
    /// Large enough that its zero terms are dropped.
    fn sparse<R: Real>([x, y, z]: [R; 3]) -> [R; 3] {
        let padded = |root: R| (1..100).fold(y, |sum, k| sum + (root + R::of(k.into())) * R::zero());
        [padded(x.sqrt()), padded(z - z).min(R::one()), R::zero() / x + y]
    }
    as_on_the_host!(device, sparse, [[4.0, 0.5, 1.0], [-1.0, 0.5, 1.0], [0.0, 0.5, f64::INFINITY]]);
    Ok(())
}

fn sums_keep_their_order(device: &Device) -> Result<()> {
    fn sums<R: Real>([a, b, m]: [R; 3]) -> [R; 3] {
        let long = (0..600).fold(a * b, |sum, k| if k == 300 { sum - b * b } else { sum + m });
        [(a * a - b * b) + m, m + (a * b - b * b) * m, long]
    }
    as_on_the_host!(device, sums, [[1e9, 1e9, 1.0], [-1e9, -1e9, 0.5]]);
    Ok(())
}

#[kernel]
fn ties(x: &[[f32; 4]], out: &mut [[f32; 5]]) {
    let i = grid::index();
    let [a, b, c, d] = x[i];
    let (mut first, mut second) = (0.0, 0.0);
    for _ in 0..3 {
        first = first * a + b;
        second = second * c + d;
    }
    let is_equal = if a * b + c == c * d + a { 1.0 } else { 0.0 };
    out[i] = [
        (a * a - c * c).sqrt(),
        (a * b - c * d).ln(),
        1.0 / (a * d - b * c),
        is_equal,
        (first - second).sqrt(),
    ];
}

fn a_kernel_keeps_its_ties(device: &Device) -> Result<()> {
    let points = [[0.1, 0.7, 0.1, 0.7], [0.3, 1.1, 0.3, 1.1]];
    let mut out = device.zeros(2)?;
    ties::launch(device, 2, &device.upload(&points)?, &mut out)?;
    assert_eq!(out.to_vec()?, [[0.0, f32::NEG_INFINITY, f32::INFINITY, 1.0, 0.0]; 2]);
    Ok(())
}

fn an_array_chain_keeps_its_ties(device: &Device) -> Result<()> {
    let [a, b] = [(); 2].map(|()| Array::upload(device, [2], &[0.7f32, 0.1]));
    let (a, b) = (a?, b?);
    assert_eq!((&a * &a - &b * &b).map(|x| x.sqrt()).eval()?.to_vec()?, [0.0; 2]);
    assert_eq!((&a * &a - &b * &b).eval()?.to_vec()?, [0.0; 2]);
    Ok(())
}

#[device]
fn turn<R: Real>(angle: Complex<R>, [up, down]: [Complex<R>; 2]) -> [Complex<R>; 2] {
    [angle * up - angle.conj() * down * R::of(0.5), angle.conj() * down + angle * up * R::of(0.5)]
}

/// Two chains of calls that mirror each other.
fn two_spins<R: Real>(x: &[R; 4]) -> R {
    let zero = Complex::new(R::zero(), R::zero());
    let start = Complex::new(x[0], x[1]);
    let chain =
        |state| (1..40).fold(state, |state, k| turn(Complex::new(x[2], x[3] / R::of(k.into())), state));
    [[start, zero], [zero, start.conj()]].map(chain).as_flattened().iter().map(Complex::norm_sqr).sum()
}

#[test]
fn a_squared_amplitude_keeps_its_mirror_spin() -> Result<()> {
    let device = Device::cpu()?;
    for plan in [Plan::Thread, Plan::Waves] {
        let operations = |mode| -> Result<_> {
            let f =
                device.compiler().plan(plan).float_mode(mode).compile(|x: &[Val<f64>; 4]| two_spins(x))?;
            let point = [0.3, 0.4, 0.5, 0.6];
            crate::assert_close(
                &f.map(&device.upload(&[point])?)?.to_vec()?,
                &[two_spins(&point)],
                1e-13,
                plan,
            );
            Ok(f.report().optimised_operations as f64)
        };
        let default = operations(FloatMode::default())?;
        let (algebra, strict) = (operations(FloatMode::Algebra)?, operations(FloatMode::Strict)?);
        assert!(default < 1.05 * algebra && default < 0.8 * strict, "{plan}: {default}, {algebra}, {strict}");
    }
    Ok(())
}
