//! Colour-ordered gluon amplitudes at tree level, by the recursion of Berends and Giele.

use std::collections::HashMap;
use std::ops::Range;

use lanework::prelude::*;

use super::feynman::{self, Current, Momentum};

/// The momenta of `N` gluons in colour order. All are outgoing, so the two beams have negative energy.
pub type Point<R, const N: usize> = [Momentum<R>; N];

/// |A|², summed over all helicities.
pub fn helicity_sum<R: Real, const N: usize>(point: &Point<R, N>) -> R {
    let mut gluons = Gluons::new(point);
    (0..1 << N).map(|helicities| gluons.squared_amplitude(helicities)).sum()
}

/// The gluons of one point, and the currents that have been computed from them.
pub struct Gluons<'a, R> {
    momenta: &'a [Momentum<R>],
    polarisations: Vec<[Current<R>; 2]>,
    currents: HashMap<(Range<usize>, usize), Current<R>>,
}

impl<'a, R: Real> Gluons<'a, R> {
    pub fn new(momenta: &'a [Momentum<R>]) -> Self {
        let polarisations = momenta.iter().map(|&k| feynman::polarisations(k)).collect();
        Self { momenta, polarisations, currents: HashMap::new() }
    }

    /// |A|² for one choice of helicities: bit i is set if that of gluon i is positive.
    pub fn squared_amplitude(&mut self, helicities: usize) -> R {
        let last = self.momenta.len() - 1;
        feynman::overlap(self.current(last..last + 1, helicities), self.current(0..last, helicities))
    }

    /// The sum of all ways in which a run of neighbouring gluons merges into one.
    fn current(&mut self, run: Range<usize>, helicities: usize) -> Current<R> {
        let own_helicities = helicities >> run.start & ((1 << run.len()) - 1);
        if run.len() == 1 {
            return self.polarisations[run.start][own_helicities];
        }
        let key = (run.clone(), own_helicities);
        if let Some(&known) = self.currents.get(&key) {
            return known;
        }
        let mut current = self.vertices(run.clone(), helicities);
        // All but one of the gluons merge into the last, which is on shell and has no propagator.
        if run.len() < self.momenta.len() - 1 {
            current = current * feynman::propagator(self.momentum(run));
        }
        self.currents.insert(key, current);
        current
    }

    fn vertices(&mut self, Range { start, end }: Range<usize>, helicities: usize) -> Current<R> {
        let mut terms = Vec::new();
        for cut in start + 1..end {
            let (a, b) = (self.current(start..cut, helicities), self.current(cut..end, helicities));
            terms.push(feynman::three_vertex(a, self.momentum(start..cut), b, self.momentum(cut..end)));
            for second_cut in cut + 1..end {
                let (b, c) =
                    (self.current(cut..second_cut, helicities), self.current(second_cut..end, helicities));
                terms.push(feynman::four_vertex(a, b, c));
            }
        }
        terms.into_iter().reduce(|a, b| a + b).expect("the run has two gluons")
    }

    fn momentum(&self, run: Range<usize>) -> Momentum<R> {
        self.momenta[run].iter().copied().reduce(|p, q| p + q).expect("the run has a gluon")
    }
}
