//! Compton scattering with `#[device]` in different places: the waves plan must not depend on where.

use std::array::from_fn;
use std::collections::BTreeMap;

use lanework::prelude::*;
use lanework::{Plan, Result};
use num_complex::Complex;

use crate::{arrays, assert_close};

// Lavapipe takes minutes to compile functions of this size.
crate::on_each_device! {
    "needs a Vulkan GPU":
    units_of_any_size_give_the_same_waves
}

const PHOTONS: usize = 4;

type Pair<R> = [Complex<R>; 2];
type Spinor<R> = [Pair<R>; 2];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Unit {
    None,
    ComplexProduct,
    Vertex,
    Current,
}

#[device]
fn product<R: Real>(a: Complex<R>, b: Complex<R>) -> Complex<R> {
    a * b
}

#[device]
fn sigma<R: Real>(v: [R; 3], chi: Pair<R>) -> Pair<R> {
    let (w, conjugate) = (Complex::new(v[0], v[1]), Complex::new(v[0], -v[1]));
    [chi[0] * v[2] + conjugate * chi[1], w * chi[0] - chi[1] * v[2]]
}

#[device]
fn vertex<R: Real>(v: [R; 3], psi: Spinor<R>) -> Spinor<R> {
    let lower = sigma(v, psi[1]);
    [[-lower[0], -lower[1]], sigma(v, psi[0])]
}

/// A whole current: its vertices, then its propagator.
#[device]
fn current<R: Real, const K: usize>(
    p: [R; 4],
    polarisations: [[R; 3]; K],
    parents: [Spinor<R>; K],
) -> Spinor<R> {
    let mut sum = vertex(polarisations[0], parents[0]);
    for k in 1..K {
        let term = vertex(polarisations[k], parents[k]);
        sum = [
            [sum[0][0] + term[0][0], sum[0][1] + term[0][1]],
            [sum[1][0] + term[1][0], sum[1][1] + term[1][1]],
        ];
    }
    let scale = (p[0] * p[0] - p[1] * p[1] - p[2] * p[2] - p[3] * p[3] - R::one()).recip();
    let (upper, lower) = ((R::one() + p[0]) * scale, (R::one() - p[0]) * scale);
    let mixed = vertex([p[1] * scale, p[2] * scale, p[3] * scale], sum);
    [
        [sum[0][0] * upper + mixed[0][0], sum[0][1] * upper + mixed[0][1]],
        [sum[1][0] * lower + mixed[1][0], sum[1][1] * lower + mixed[1][1]],
    ]
}

fn add<R: Real>(a: Spinor<R>, b: Spinor<R>) -> Spinor<R> {
    from_fn(|half| from_fn(|i| a[half][i] + b[half][i]))
}

impl Unit {
    fn vertex<R: Real>(self, v: [R; 3], psi: Spinor<R>) -> Spinor<R> {
        if matches!(self, Self::Vertex | Self::Current) {
            return vertex(v, psi);
        }
        let times = |a, b| if self == Self::ComplexProduct { product(a, b) } else { a * b };
        let w = Complex::new(v[0], v[1]);
        let sigma =
            |chi: Pair<R>| [chi[0] * v[2] + times(w.conj(), chi[1]), times(w, chi[0]) - chi[1] * v[2]];
        [sigma(psi[1]).map(|part| -part), sigma(psi[0])]
    }

    fn vertices<R: Real>(self, terms: &[([R; 3], Spinor<R>)]) -> Spinor<R> {
        terms.iter().map(|&(v, psi)| self.vertex(v, psi)).reduce(add).unwrap()
    }

    fn current<R: Real>(self, p: [R; 4], terms: &[([R; 3], Spinor<R>)]) -> Spinor<R> {
        match (self, terms.len()) {
            (Self::Current, 1) => current::<R, 1>(p, from_fn(|k| terms[k].0), from_fn(|k| terms[k].1)),
            (Self::Current, 2) => current::<R, 2>(p, from_fn(|k| terms[k].0), from_fn(|k| terms[k].1)),
            (Self::Current, _) => current::<R, 3>(p, from_fn(|k| terms[k].0), from_fn(|k| terms[k].1)),
            _ => {
                let sum = self.vertices(terms);
                let scale = (p[0] * p[0] - p[1] * p[1] - p[2] * p[2] - p[3] * p[3] - R::one()).recip();
                let diagonal = [(R::one() + p[0]) * scale, (R::one() - p[0]) * scale];
                let mixed = self.vertex(from_fn(|i| p[i + 1] * scale), sum);
                add(from_fn(|half| sum[half].map(|part| part * diagonal[half])), mixed)
            }
        }
    }

    /// |ū ψ|², summed over the photons' polarisations. `x` has both electrons' spinors, the momentum of the
    /// first, and for each photon its momentum and two polarisations.
    fn amplitude<R: Real>(self, x: &[R; 60]) -> R {
        let spinor = |at: usize| -> Spinor<R> {
            from_fn(|half| from_fn(|i| Complex::new(x[at + 4 * half + 2 * i], x[at + 4 * half + 2 * i + 1])))
        };
        let (all, mut sum) = ((1 << PHOTONS) - 1, R::zero());
        let mut currents = BTreeMap::from([((0, 0), spinor(0))]);
        for (set, choice) in (1..=all).flat_map(|set| (0..=set).map(move |choice| (set, choice))) {
            if choice & !set != 0 {
                continue;
            }
            let photons = || (0..PHOTONS).filter(move |k| set >> k & 1 == 1);
            let polarisation = |k: usize| from_fn(|i| x[24 + 10 * k + 3 * (choice >> k & 1) + i]);
            let terms: Vec<_> = photons()
                .map(|k| (polarisation(k), currents[&(set & !(1 << k), choice & !(1 << k))]))
                .collect();
            if set == all {
                let psi = self.vertices(&terms);
                let parts = spinor(8).into_iter().flatten().zip(psi.into_iter().flatten());
                sum += parts.map(|(u, psi)| u.conj() * psi).sum::<Complex<R>>().norm_sqr();
            } else {
                let p = from_fn(|i| photons().fold(x[16 + i], |p, k| p + x[20 + 10 * k + i]));
                currents.insert((set, choice), self.current(p, &terms));
            }
        }
        sum
    }
}

fn units_of_any_size_give_the_same_waves(device: &Device) -> Result<()> {
    let mut points = arrays::<60>(50);
    // Keeps every propagator far from its pole.
    points.iter_mut().for_each(|x| x[16] += 15.0);
    let expected: Vec<_> = points.iter().map(|x| Unit::Vertex.amplitude(x)).collect();
    let mut work = Vec::new();
    for unit in [Unit::None, Unit::ComplexProduct, Unit::Vertex, Unit::Current] {
        let f = device.compiler().plan(Plan::Waves).compile(|x: &[Val<f64>; 60]| unit.amplitude(x))?;
        assert_close(&f.map(&device.upload(&points)?)?.to_vec()?, &expected, 1e-11, format!("{unit:?}"));
        // There are 80 currents and amplitudes, 14 propagators, and the inputs.
        let waves = f.report().waves.unwrap();
        assert!(waves.tasks <= 130 && waves.kinds <= 20, "{unit:?}: {waves}");
        work.push(f.report().optimised_operations);
    }
    assert!(work.iter().all(|&operations| operations < work[2] + work[2] / 4), "{work:?}");
    Ok(())
}
