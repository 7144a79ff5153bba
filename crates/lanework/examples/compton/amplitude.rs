//! The squared amplitude of e + nγ → e + γ at tree level, by recursion over off-shell currents.
//!
//! Nothing here knows about a device. With `R = f64` it computes a number; with `R = Val<f64>` it runs once,
//! hash maps and all, and leaves the arithmetic for Lanework to compile.

use std::collections::HashMap;

use lanework::prelude::*;

use super::dirac::{self, Momentum, Propagator, Spinor, Vector};

/// A point of phase space with `N` absorbed photons.
#[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
pub struct Point<R, const N: usize> {
    pub electron_in: Momentum<R>,
    pub absorbed: [Momentum<R>; N],
    pub electron_out: Momentum<R>,
    pub emitted: Momentum<R>,
}

/// |M|², summed over the spins of both electrons and the polarisations of all photons.
pub fn squared_amplitude<R: Real, const N: usize>(point: &Point<R, N>) -> R {
    let absorbed =
        point.absorbed.iter().map(|&k| Photon { inflow: k, polarisations: dirac::polarisations(k) });
    let emitted = Photon { inflow: -point.emitted, polarisations: dirac::polarisations(point.emitted) };
    let mut line = ElectronLine {
        momentum: point.electron_in,
        spinors: dirac::spinors(point.electron_in),
        photons: absorbed.chain([emitted]).collect(),
        propagators: HashMap::new(),
        currents: HashMap::new(),
    };
    let outgoing = dirac::spinors(point.electron_out);
    let all = (1 << line.photons.len()) - 1;

    let mut sum = R::zero();
    for spin in 0..2 {
        for polarisations in 0..=all {
            let psi = line.vertices(State { spin, photons: all, polarisations });
            for u in outgoing {
                sum += dirac::overlap(u, psi);
            }
        }
    }
    sum
}

struct Photon<R> {
    /// The momentum that it carries into the electron line.
    inflow: Momentum<R>,
    polarisations: [Vector<R>; 2],
}

/// The incoming electron's spin, and the photons that it has met: a bit for each, in both sets.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct State {
    spin: usize,
    photons: usize,
    polarisations: usize,
}

impl State {
    fn without(self, photon: usize) -> Self {
        let others = !(1 << photon);
        Self { photons: self.photons & others, polarisations: self.polarisations & others, ..self }
    }
}

struct ElectronLine<R> {
    momentum: Momentum<R>,
    spinors: [Spinor<R>; 2],
    photons: Vec<Photon<R>>,
    propagators: HashMap<usize, Propagator<R>>,
    currents: HashMap<State, Spinor<R>>,
}

impl<R: Real> ElectronLine<R> {
    /// The electron after it has met its photons in every order, and moved on.
    fn current(&mut self, state: State) -> Spinor<R> {
        if state.photons == 0 {
            return self.spinors[state.spin];
        }
        if let Some(&known) = self.currents.get(&state) {
            return known;
        }
        let current = dirac::propagate(self.propagator(state.photons), self.vertices(state));
        self.currents.insert(state, current);
        current
    }

    /// The sum over which photon came last.
    fn vertices(&mut self, state: State) -> Spinor<R> {
        let terms = members(state.photons).map(|last| {
            let polarisation = self.photons[last].polarisations[state.polarisations >> last & 1];
            dirac::vertex(polarisation, self.current(state.without(last)))
        });
        terms.reduce(|a, b| a + b).expect("there is a photon")
    }

    fn propagator(&mut self, photons: usize) -> Propagator<R> {
        *self.propagators.entry(photons).or_insert_with(|| {
            dirac::propagator(members(photons).fold(self.momentum, |p, i| p + self.photons[i].inflow))
        })
    }
}

fn members(set: usize) -> impl Iterator<Item = usize> {
    (0..usize::BITS as usize).filter(move |i| set >> i & 1 == 1)
}
