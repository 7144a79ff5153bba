//! How well an iteration's points saw the integrands.

use super::layout::IterationSums;
use super::schedule::Iteration;

/// Of several integrands, each field has the worst.
pub(super) struct Quality {
    /// Whether one was zero at every point, though it need not be. The other fields leave it out.
    pub has_unseen: bool,
    /// See [`effective_points`].
    pub effective_points: f64,
    /// The same for their roots, if the iteration took any.
    pub guiding_points: f64,
    /// That of a point, over the square of the mean size of the weights.
    pub variance: f64,
}

/// The number of equal weights that would have this sum of sizes and this sum of squares.
pub(super) fn effective_points([size, squares]: [f64; 2]) -> f64 {
    if squares.is_normal() { size * (size / squares) } else { 0.0 }
}

/// On fewer, an integrand has not been found yet.
pub(super) const FEWEST_EFFECTIVE_POINTS: f64 = 100.0;

/// How fast [`Tails`] follow the iterations, and the size below which one pair may stand out by chance alone.
const TAIL_PACE: f64 = 0.25;
const TAIL_POINTS: f64 = 8192.0;
/// The greatest values that two iterations find of a bounded integrand are within this factor.
const STEADY_HEIGHT: f64 = 1.1;
/// Fitted to powers from x^-0.5 to x^-0.95.
const TAIL_BIAS: f64 = 30.0;

/// Signs of a singularity. There a part of the integral lies where no point has come yet, so that nearly every
/// iteration is too low, and by more than its variance shows.
///
/// Each integrand has two numbers: the share of the variance that the worst pair has lately had, and its greatest
/// size in the last iteration. At a singularity the first stays large, and the second never settles.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Tails(pub Vec<f64>);

impl Tails {
    pub fn new(integrands: usize) -> Self {
        Self(vec![0.0; 2 * integrands])
    }

    pub fn follow(&mut self, iteration: &Iteration, row: &IterationSums, sums: &[f64]) {
        let pace = TAIL_PACE * (iteration.points as f64 / TAIL_POINTS).min(1.0);
        let news = row.wholes(sums).zip(row.extremes(sums)).zip(row.magnitudes(sums));
        for ([tail, last], (([_, variance], &[worst, height]), &magnitudes)) in
            self.0.as_chunks_mut().0.iter_mut().zip(news)
        {
            if iteration.roots == 0 && effective_points(magnitudes) >= FEWEST_EFFECTIVE_POINTS {
                let is_unsettled = last.max(height) > STEADY_HEIGHT * last.min(height);
                let share = if is_unsettled && variance > 0.0 { worst / variance } else { 0.0 };
                *tail += pace * (share - *tail);
            }
            *last = height;
        }
    }

    /// What each integrand's sum may lack: over seven standard deviations if the share is a half, and under a third
    /// of one if it is a tenth. The worst pair is left out of those, as a lucky point does not make more go missing.
    pub fn biases(&self, row: &IterationSums, sums: &[f64]) -> impl Iterator<Item = f64> {
        let news = row.wholes(sums).zip(row.extremes(sums)).zip(self.0.as_chunks().0);
        news.map(|(([_, variance], [worst, _]), [tail, _])| {
            TAIL_BIAS * tail * tail * (variance - worst).max(0.0).sqrt()
        })
    }
}

impl Quality {
    /// `vanishes` tells which integrands are zero everywhere.
    pub fn of(points: u64, row: &IterationSums, sums: &[f64], vanishes: &[bool]) -> Self {
        let (plain, widened) = row.magnitudes(sums).split_at(row.integrands);
        // Where every integrand vanishes, there is nothing that the points could miss.
        let of_nothing = if vanishes.contains(&false) { 0.0 } else { points as f64 };
        let fewest = |columns: &[[f64; 2]]| {
            let seen = columns.iter().filter(|[size, _]| *size > 0.0);
            seen.copied().map(effective_points).reduce(f64::min).unwrap_or(of_nothing)
        };
        let variances = row.wholes(sums).zip(plain).filter(|(_, [size, _])| *size > 0.0);
        let relative = variances.map(|([_, variance], [size, _])| variance / size / size * points as f64);
        Self {
            has_unseen: plain.iter().zip(vanishes).any(|([size, _], vanishes)| *size == 0.0 && !vanishes),
            effective_points: fewest(plain),
            guiding_points: fewest(if widened.is_empty() { plain } else { widened }),
            variance: relative.fold(0.0, f64::max),
        }
    }
}

/// Sets each integrand's scale to one over the integral of its size, so that a large one does not drown out the others
/// of its guide.
pub(super) fn rescale(scales: &mut [f64], points: u64, row: &IterationSums, sums: &[f64]) {
    for (scale, [size, _]) in scales.iter_mut().zip(row.magnitudes(sums)) {
        *scale = Some(points as f64 / size).filter(|new| new.is_normal()).unwrap_or(*scale);
    }
}

/// The sum of the `channels`, each scaled to a total of 1, so that all have an equal say. `None` if all are zero.
pub(super) fn blend<C: Iterator<Item = f64> + Clone>(channels: impl Iterator<Item = C>) -> Option<Vec<f64>> {
    let scaled = channels.filter_map(|channel| {
        let total: f64 = channel.clone().sum();
        total.is_normal().then(|| channel.map(|part| part / total).collect::<Vec<_>>())
    });
    scaled.reduce(|sum, channel| sum.iter().zip(channel).map(|(a, b)| a + b).collect())
}
