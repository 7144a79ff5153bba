//! An order with good locality at every scale, by recursive bisection.
//!
//! The steps are split into a half that runs first and one that runs second, such that few values are touched by
//! both. Each half is split again. A split is found by annealing, from several starts, with seeds that depend on the
//! graph alone.

use fastrand::Rng;
use lanework_ir::entities;
use rayon::prelude::*;

use super::body::{Step, StepGraph};
use crate::lists::KeyedLists;

/// The values of so few steps fit the registers in any order.
const LEAF_STEPS: usize = 40;
/// Steps looked at in one run of annealing, all sweeps together. It bounds the time for a large function.
const VISITS: usize = 12_000_000;
const SWEEPS: std::ops::RangeInclusive<usize> = 24..=200;
const SMOOTHING_ROUNDS: usize = 24;

entities! {
    /// The number of a step, or of a value, within a part.
    struct Number;
}

/// A list of such numbers for each.
struct NumberLists(KeyedLists<Number, u32>);

impl NumberLists {
    fn new() -> Self {
        Self(KeyedLists::new())
    }

    fn push(&mut self, list: impl Iterator<Item = u32>) {
        self.0.push(list);
    }

    /// For each of `count` numbers, the lists that have it.
    fn transposed(&self, count: usize) -> Self {
        let pairs =
            |list: Number| self.0[list].iter().map(move |&item| (Number::from_u32(item), list.as_u32()));
        Self(KeyedLists::gather(count, || self.0.keys().flat_map(pairs)))
    }
}

impl std::ops::Index<usize> for NumberLists {
    type Output = [u32];

    #[inline]
    fn index(&self, list: usize) -> &[u32] {
        &self.0[Number::new(list)]
    }
}

/// Steps in an order in which they can run. They and their values are numbered from 0.
struct StepsPart {
    steps: Vec<Step>,
    /// For each step, the earlier ones that it needs, and the values that it touches.
    needs: NumberLists,
    touches: NumberLists,
    values: Vec<Outside>,
}

/// Whether a value is also touched before a part, and after it.
type Outside = [bool; 2];

/// Which half each step is in, and how many steps of each half touch each value.
struct Split {
    is_second: Vec<bool>,
    counts: Vec<[u32; 2]>,
}

#[derive(Clone, Copy)]
enum Start {
    AsGiven,
    Earliest,
    Latest,
    /// A smooth random function on the graph, pushed up or down until it rises along each edge.
    Smooth {
        seed: u64,
    },
}

/// A better order than `order`.
pub(super) fn bisected(body: &StepGraph, order: &[Step]) -> Vec<Step> {
    let mut positions = vec![0; body.steps.len()];
    (0..).zip(order).for_each(|(position, step)| positions[step.index()] = position);
    let (mut needs, mut touches) = (NumberLists::new(), NumberLists::new());
    for &step in order {
        needs.push(body.needs(step).map(|need| positions[need.index()]));
        touches.push(body.operands(step).iter().chain(body.defined(step)).map(|value| value.index() as u32));
    }
    let whole =
        StepsPart { steps: order.to_vec(), needs, touches, values: vec![[false; 2]; body.function.len()] };
    let roots: Vec<_> = (0..=order.len() + 1).map(|count| (count as f32).sqrt()).collect();
    let sweeps = (VISITS / order.len().max(1)).clamp(*SWEEPS.start(), *SWEEPS.end());
    arrange(whole, &roots, sweeps)
}

/// It recurses at most 80 deep, since each half has a quarter of the steps or more.
fn arrange(part: StepsPart, roots: &[f32], sweeps: usize) -> Vec<Step> {
    let count = part.steps.len();
    if count <= LEAF_STEPS {
        return part.steps;
    }
    let annealer = Annealer {
        part: &part,
        users: part.needs.transposed(count),
        touchers: part.touches.transposed(part.values.len()),
        roots,
        sweeps: if count < 1000 { sweeps / 3 } else { sweeps },
    };
    let smooth = (0..if count < 200 { 0 } else { 4 }).map(|seed| Start::Smooth { seed });
    let starts: Vec<_> = [Start::AsGiven, Start::Earliest, Start::Latest].into_iter().chain(smooth).collect();
    let splits: Vec<_> = starts.into_par_iter().map(|start| annealer.split_from(start)).collect();
    let (_, best) = splits.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are starts");
    let (first, second) = (part.half(&best, false), part.half(&best, true));
    drop((annealer, best));
    drop(part);
    let (first, second) = rayon::join(|| arrange(first, roots, sweeps), || arrange(second, roots, sweeps));
    [first, second].concat()
}

impl StepsPart {
    fn half(&self, split: &Split, second: bool) -> Self {
        let (own, other) = (usize::from(second), usize::from(!second));
        let (mut values, mut value_numbers) = (Vec::new(), vec![0; self.values.len()]);
        for (value, counts) in split.counts.iter().enumerate().filter(|(_, counts)| counts[own] > 0) {
            let mut outside = self.values[value];
            outside[other] |= counts[other] > 0;
            value_numbers[value] = values.len() as u32;
            values.push(outside);
        }
        let mut half =
            Self { steps: Vec::new(), needs: NumberLists::new(), touches: NumberLists::new(), values };
        let mut numbers = vec![None; self.steps.len()];
        for step in (0..self.steps.len()).filter(|&step| split.is_second[step] == second) {
            numbers[step] = Some(half.steps.len() as u32);
            half.steps.push(self.steps[step]);
            half.needs.push(self.needs[step].iter().filter_map(|&need| numbers[need as usize]));
            half.touches.push(self.touches[step].iter().map(|&value| value_numbers[value as usize]));
        }
        half
    }
}

struct Annealer<'a> {
    part: &'a StepsPart,
    users: NumberLists,
    touchers: NumberLists,
    roots: &'a [f32],
    sweeps: usize,
}

impl Annealer<'_> {
    /// A value costs if both halves touch it, and if it is alive between them. The roots give a slope towards one
    /// half, which single moves can follow.
    #[inline]
    fn cost(&self, value: usize, [first, second]: [u32; 2]) -> f32 {
        let [before, after] = self.part.values[value];
        let is_shared = (first > 0) & (second > 0);
        let is_alive = ((first > 0) | before) & ((second > 0) | after) & !(before & after);
        let slope =
            self.roots[first as usize] + self.roots[second as usize] - self.roots[(first + second) as usize];
        0.6 * f32::from(is_shared) + 0.4 * f32::from(is_alive) + 0.5 * slope
    }

    /// For each step, a key that does not fall along any edge.
    fn keys(&self, start: Start) -> Vec<f32> {
        let count = self.part.steps.len();
        let (mut keys, rise, upwards) = match start {
            Start::AsGiven => return (0..count).map(|step| step as f32).collect(),
            Start::Earliest => (vec![0.0; count], 1.0, true),
            Start::Latest => (vec![0.0; count], 1.0, false),
            Start::Smooth { seed } => (self.smooth(seed), 0.0, seed % 2 == 0),
        };
        for step in 0..count {
            if upwards {
                let needs = self.part.needs[step].iter().map(|&need| keys[need as usize] + rise);
                keys[step] = needs.fold(keys[step], f32::max);
            } else {
                let step = count - 1 - step;
                let users = self.users[step].iter().map(|&user| keys[user as usize] - rise);
                keys[step] = users.fold(keys[step], f32::min);
            }
        }
        keys
    }

    /// Random keys, averaged again and again with those of the steps that touch the same values.
    fn smooth(&self, seed: u64) -> Vec<f32> {
        let mut random = Rng::with_seed(seed + 4 * self.part.steps[0].index() as u64);
        let mut keys: Vec<_> = self.part.steps.iter().map(|_| random.f32() - 0.5).collect();
        let mut means = vec![(0.0, 0.0); self.part.values.len()];
        for _ in 0..SMOOTHING_ROUNDS {
            for (value, mean) in means.iter_mut().enumerate() {
                let touchers = &self.touchers[value];
                if touchers.len() > 1 {
                    let weight = self.roots[touchers.len()].recip();
                    let sum: f32 = touchers.iter().map(|&step| keys[step as usize]).sum();
                    *mean = (weight * sum / touchers.len() as f32, weight);
                }
            }
            for (step, key) in keys.iter_mut().enumerate() {
                let around = self.part.touches[step].iter().map(|&value| means[value as usize]);
                let (sum, weight) =
                    around.fold((1e-6 * *key, 1e-6), |all, one| (all.0 + one.0, all.1 + one.1));
                *key = sum / weight;
            }
        }
        keys
    }

    fn total(&self, split: &Split) -> f32 {
        split.counts.iter().enumerate().map(|(value, &counts)| self.cost(value, counts)).sum()
    }

    /// A split, after its cost for each pair of steps that it parts.
    fn split_from(&self, start: Start) -> (f32, Split) {
        let (part, count, keys) = (self.part, self.part.steps.len(), self.keys(start));
        let mut sorted: Vec<_> = (0..count).collect();
        sorted.select_nth_unstable_by(count / 2, |&a, &b| {
            keys[a].partial_cmp(&keys[b]).unwrap_or(a.cmp(&b)).then(a.cmp(&b))
        });
        let mut split = Split { is_second: vec![false; count], counts: vec![[0; 2]; part.values.len()] };
        sorted[count / 2..].iter().for_each(|&step| split.is_second[step] = true);
        // A step can change sides if no neighbour stands between it and the other half.
        let mut in_the_way = vec![0i32; count];
        for (step, &side) in split.is_second.iter().enumerate() {
            part.touches[step].iter().for_each(|&value| split.counts[value as usize][usize::from(side)] += 1);
            let neighbours = if side { &part.needs[step] } else { &self.users[step] };
            in_the_way[step] =
                neighbours.iter().filter(|&&it| split.is_second[it as usize] == side).count() as i32;
        }

        let mut random = Rng::with_seed(keys[0].to_bits().into());
        let (mut second, mut stiffness) = ((count - count / 2) as isize, 0.0);
        let balanced = (count / 4) as isize..=(count - count / 4) as isize;
        for sweep in 0..self.sweeps {
            if sweep % 16 == 0 {
                stiffness = 3.0 * (self.total(&split) + 1.0) / (count as f32).powi(2);
            }
            let heat = 0.02 + 0.45 * (1.0 - (sweep + 1) as f32 / self.sweeps as f32);
            for turn in 0..count {
                let step = if sweep % 2 == 1 { turn } else { count - 1 - turn };
                let towards = if split.is_second[step] { -1 } else { 1 };
                if in_the_way[step] != 0 || !balanced.contains(&(second + towards as isize)) {
                    continue;
                }
                let moved =
                    |[a, b]: [u32; 2]| [a.wrapping_add_signed(-towards), b.wrapping_add_signed(towards)];
                let mut change = stiffness * (towards as f32 * (2 * second - count as isize) as f32 + 1.0);
                for &value in &part.touches[step] {
                    let counts = split.counts[value as usize];
                    change += self.cost(value as usize, moved(counts)) - self.cost(value as usize, counts);
                }
                if change > 0.0 && random.f32() >= decay(change / heat) {
                    continue;
                }
                for &value in &part.touches[step] {
                    split.counts[value as usize] = moved(split.counts[value as usize]);
                }
                part.needs[step].iter().for_each(|&need| in_the_way[need as usize] -= towards);
                self.users[step].iter().for_each(|&user| in_the_way[user as usize] += towards);
                split.is_second[step] ^= true;
                second += towards as isize;
            }
        }
        (self.total(&split) / (second as f32 * (count as isize - second) as f32), split)
    }
}

/// Nearly `exp(-x)`, and the same on every machine.
fn decay(x: f32) -> f32 {
    (0..4).fold((1.0 - x / 16.0).max(0.0), |power, _| power * power)
}
