//! Chemical kinetics, finance, fluid dynamics and signals.

use std::ops::{Add, Index, IndexMut, Mul};

use lanework::prelude::*;

use crate::same_as_host;

#[derive(Clone, Copy, DeviceValue)]
struct Xorshift(u32);

#[device]
impl Xorshift {
    fn next(&mut self) -> f64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 17;
        self.0 ^= self.0 << 5;
        f64::from(self.0 >> 24) / 256.0
    }
}

#[test]
fn stochastic_kinetics() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Reaction {
        rate: f64,
        from: usize,
        to: Option<usize>,
    }
    const REACTIONS: [Reaction; 3] = [
        Reaction { rate: 1.0, from: 0, to: Some(1) },
        Reaction { rate: 0.5, from: 1, to: Some(0) },
        Reaction { rate: 0.25, from: 1, to: None },
    ];

    #[device]
    fn simulate(seed: u32) -> [u32; 2] {
        let (mut rng, mut counts) = (Xorshift(seed * 7919 + 1), [6u32, 0]);
        for _ in 0..seed {
            let propensities = REACTIONS.map(|reaction| reaction.rate * counts[reaction.from] as f64);
            let mut threshold = rng.next() * propensities.iter().sum::<f64>();
            let chosen = propensities.iter().position(|&a| {
                threshold -= a;
                threshold < 0.0
            });
            let Some(Reaction { from, to, .. }) = chosen.map(|k| &REACTIONS[k]) else { break };
            counts[*from] -= 1;
            if let Some(to) = to {
                counts[*to] += 1;
            }
        }
        counts
    }
    same_as_host!(simulate(u32) -> [u32; 2], 0..80);
}

#[test]
fn pricing_options() {
    #[derive(Clone, Copy, DeviceValue)]
    enum Payoff {
        Call { strike: f64 },
        Barrier { strike: f64, limit: f64 },
        Lookback,
    }

    #[device]
    fn price((payoff, seed): (Payoff, u32)) -> f64 {
        let mut rng = Xorshift(seed);
        let path: [f64; 6] = std::array::from_fn(|_| 8.0 + 4.0 * rng.next());
        let &[.., last] = &path;
        match payoff {
            Payoff::Barrier { limit, .. } if path.iter().any(|s| *s >= limit) => 0.0,
            Payoff::Call { strike } | Payoff::Barrier { strike, .. } => f64::max(last - strike, 0.0),
            Payoff::Lookback => path.iter().cloned().fold(f64::NEG_INFINITY, f64::max) - last,
        }
    }
    let payoffs =
        [Payoff::Call { strike: 9.0 }, Payoff::Barrier { strike: 8.5, limit: 11.5 }, Payoff::Lookback];
    same_as_host!(price((Payoff, u32)) -> f64, (1..30).map(|k| (payoffs[k as usize % 3], k * 104_729)));
}

#[derive(Clone, Copy, Debug, Default, PartialEq, DeviceValue)]
struct Conserved {
    density: f64,
    momentum: f64,
}

#[device]
impl Add for Conserved {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { density: self.density + other.density, momentum: self.momentum + other.momentum }
    }
}

#[device]
impl Mul<f64> for Conserved {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { density: self.density * factor, momentum: self.momentum * factor }
    }
}

#[device]
impl std::iter::Sum for Conserved {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::default(), |total, term| total + term)
    }
}

#[device]
impl Index<usize> for Conserved {
    type Output = f64;

    fn index(&self, component: usize) -> &f64 {
        match component {
            0 => &self.density,
            1 => &self.momentum,
            _ => panic!("no such component"),
        }
    }
}

#[device]
impl IndexMut<usize> for Conserved {
    fn index_mut(&mut self, component: usize) -> &mut f64 {
        if component == 0 { &mut self.density } else { &mut self.momentum }
    }
}

#[test]
fn a_finite_volume_step() {
    #[device]
    fn midpoint<S: Copy + Add<Output = S> + Mul<f64, Output = S>>(
        state: S,
        dt: f64,
        rate: impl Fn(S) -> S,
    ) -> S {
        state + rate(state + rate(state) * (0.5 * dt)) * dt
    }

    #[device]
    fn step(k: usize) -> (Conserved, f64) {
        let cells: [Conserved; 4] =
            std::array::from_fn(|i| Conserved { density: (i + k) as f64, momentum: 1.0 });
        let mut total: Conserved = cells.windows(2).map(|pair| (pair[0] + pair[1]) * 0.5).sum();
        total[1] += 2.0;
        for component in 0..2 {
            total[component] *= 2.0;
        }
        (midpoint(total, 0.5, |s| s * -0.5), midpoint(total[0], 0.25, |x| x))
    }
    same_as_host!(step(usize) -> (Conserved, f64), 0..4);
}

#[test]
fn finding_peaks() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Peak<'a> {
        at: usize,
        height: &'a f32,
    }

    #[device]
    fn highest<'a>(signal: &'a [f32]) -> Option<Peak<'a>> {
        let mut best: Option<Peak> = None;
        for (at, window) in signal.windows(3).enumerate() {
            let [before, height, after] = window else { unreachable!() };
            if height > before && height >= after && best.is_none_or(|peak| height > peak.height) {
                best = Some(Peak { at: at + 1, height });
            }
        }
        best
    }

    #[device]
    fn analyse(seed: u32) -> Option<(usize, f32, u8)> {
        let (mut rng, mut signal) = (Xorshift(seed * 31 + 5), [0.0f32; 8]);
        signal.fill_with(|| rng.next() as f32);
        let Peak { at, height } = highest(&signal[..seed as usize % 9])?;
        let [low, ..] = height.to_bits().to_be_bytes();
        Some((at, *height, low))
    }
    same_as_host!(analyse(u32) -> Option<(usize, f32, u8)>, 0..40);
}
