//! Results, and how iterations combine into them.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use super::layout::{IterationSums, SumLayout};
use super::quality::{FEWEST_EFFECTIVE_POINTS, Tails, effective_points};
use super::ranks::out_of_range;
use super::schedule::Iteration;
use super::settings::SamplingSettings;
use crate::{Report, Result};

/// The result of an integration. `Display` gives the first integrand's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Integral {
    /// The first integrand's [`Estimate::value`].
    pub value: f64,
    /// Its [`Estimate::error`].
    pub error: f64,
    /// Its [`Estimate::chi2_per_dof`].
    pub chi2_per_dof: f64,
    /// One for each integrand.
    pub estimates: Vec<Estimate>,
    /// Whether every error is within the tolerance, and can be trusted: the iterations agree, and enough points have
    /// found each integrand. It is false if there was no tolerance.
    pub converged: bool,
    /// The iterations that count towards the result. VEGAS drops those that a later one has proved wrong.
    pub iterations: u64,
    /// The points drawn, those that only trained the grid included.
    pub points: u64,
    /// Those of them that passed the cuts.
    pub evaluations: u64,
    /// Those of them at which some integrand was NaN or infinite.
    pub non_finite: u64,
    /// The time that this call spent on iterations, without compiling.
    pub time: Duration,
    /// How the integrand was compiled.
    pub report: Report,
}

/// The integral of one integrand.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    /// The estimate.
    pub value: f64,
    /// Its standard deviation, with an allowance for what the points miss at a singularity.
    pub error: f64,
    /// How far the iterations scatter, against their own errors. Well above 1 they disagree, and the error has been
    /// multiplied by its root.
    pub chi2_per_dof: f64,
    /// One for each histogram asked for.
    pub histograms: Vec<Histogram>,
}

/// The parts of an integral in equal bins of an observable. A bin holds its lower edge, and not its upper one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Histogram {
    /// From the first bin's lower edge to the last one's upper edge.
    pub range: Range<f64>,
    /// The integral over each bin. Divide by [`width`](Self::width) for a density.
    pub values: Vec<f64>,
    /// The standard deviation of each.
    pub errors: Vec<f64>,
}

impl Histogram {
    /// The width of a bin.
    pub fn width(&self) -> f64 {
        (self.range.end - self.range.start) / self.values.len() as f64
    }

    /// The middle of each bin.
    pub fn centres(&self) -> impl ExactSizeIterator<Item = f64> {
        (0..self.values.len()).map(|bin| self.range.start + (bin as f64 + 0.5) * self.width())
    }
}

impl fmt::Display for Integral {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.estimates.first().map_or(Ok(()), |first| first.fmt(f))
    }
}

/// Shows `1.23456e-3 ± 7.8e-7 (χ²/dof 0.95)`, with the value to the error's last digit.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { value, error, chi2_per_dof, .. } = *self;
        let digits = ((value.abs().log10().floor() - error.log10().floor() + 1.0) as usize).min(16);
        write!(f, "{value:.digits$e} ± {error:.1e} (χ²/dof {chi2_per_dof:.2})")
    }
}

/// Below this an integral's variance underflows.
const SMALLEST: f64 = 1e-125;

/// A tolerance is not trusted on fewer.
const FEWEST_ITERATIONS: u64 = 3;
const LONG_RUN_ITERATIONS: u64 = 24;

/// All that the counted iterations leave behind.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Totals {
    pub iterations: u64,
    pub weight: f64,
    /// For each cell, its values times their weights, and its variances times the squares of those.
    pub cells: Vec<f64>,
    /// For each integrand: its effective points, its [biases](Tails::biases) times their weights, and χ².
    pub evidence: Vec<f64>,
}

/// An error is never less than rounding makes it.
fn with_rounding(value: f64, variance: f64) -> f64 {
    let rounding = 64.0 * f64::EPSILON * value;
    variance + rounding * rounding
}

impl Totals {
    pub fn new(layout: &SumLayout) -> Self {
        let (cells, evidence) = (vec![0.0; layout.cell_sums()], vec![0.0; 3 * layout.integrands]);
        Self { iterations: 0, weight: 0.0, cells, evidence }
    }

    pub fn add(
        &mut self,
        iteration: &Iteration,
        row: &IterationSums,
        sums: &[f64],
        tails: &Tails,
    ) -> Result<()> {
        let points = iteration.points as f64;
        let share = iteration.weight / points;
        let news = row.wholes(sums).zip(tails.biases(row, sums)).zip(row.magnitudes(sums));
        let olds = row.wholes(&self.cells).zip(self.evidence.as_chunks_mut().0);
        for ((([sum, squares], bias), &magnitudes), (whole, [effective, biases, chi2])) in news.zip(olds) {
            let value = sum / points;
            let variance = with_rounding(value, (squares + bias * bias) / (points * points));
            if value != 0.0 && value.abs().max(variance.sqrt()) < SMALLEST {
                return Err(out_of_range("small"));
            }
            // Each is measured against those before it, with both errors, as its own may be far too small. One that
            // saw only zeros has none at all.
            if variance > 0.0 && self.iterations > 0 {
                let distance = value - whole[0] / self.weight;
                let before =
                    with_rounding(whole[0], whole[1] + *biases * *biases) / (self.weight * self.weight);
                *chi2 += distance * distance / (variance + before);
            }
            *effective += effective_points(magnitudes);
            *biases += share * bias;
        }
        self.iterations += 1;
        self.weight += iteration.weight;
        for ([value, variance], [sum, squares]) in
            self.cells.as_chunks_mut().0.iter_mut().zip(row.cells(sums))
        {
            *value += share * sum;
            *variance += share * share * squares;
        }
        let fits = self.cells.iter().chain(&self.evidence).all(|number| number.is_finite());
        if fits { Ok(()) } else { Err(out_of_range("large")) }
    }

    fn degrees_of_freedom(&self) -> f64 {
        (self.iterations.max(2) - 1) as f64
    }

    /// The χ² that chance gives any of the integrands about once in 200 times, by Wilson and Hilferty's
    /// approximation. A long run is tested so often that it is allowed a χ²/dof of 2.
    fn most_chi2(&self) -> f64 {
        let (freedom, integrands) = (self.degrees_of_freedom(), (self.evidence.len() / 3) as f64);
        let (deviations, variance) =
            ((2.6 * 2.6 + 2.0 * libm::log(integrands)).sqrt(), 2.0 / (9.0 * freedom));
        let root = 1.0 - variance + deviations * variance.sqrt();
        freedom * (root * root * root).max(2.0)
    }

    fn worst_chi2(&self) -> f64 {
        self.evidence.as_chunks().0.iter().map(|&[_, _, chi2]| chi2).fold(0.0, f64::max)
    }

    /// Whether the iterations disagree so much that it is best to count again. A long run has more to lose, and more
    /// iterations to come may yet outweigh a slight disagreement.
    pub fn are_refuted(&self) -> bool {
        self.worst_chi2() > self.most_chi2() * if self.iterations > LONG_RUN_ITERATIONS { 2.0 } else { 1.0 }
    }

    /// Whether the errors can be trusted, of those integrands that have been anything but zero.
    pub fn are_sound(&self, layout: &SumLayout) -> bool {
        let integrands = self.cells.chunks(2 * layout.cells).zip(self.evidence.as_chunks().0);
        let mut seen = integrands.filter(|(cells, _)| cells[..2] != [0.0; 2]);
        self.iterations >= FEWEST_ITERATIONS
            && self.worst_chi2() <= self.most_chi2()
            && seen.all(|(_, &[effective, _, _])| effective >= FEWEST_EFFECTIVE_POINTS)
    }

    pub fn estimates(&self, settings: &SamplingSettings, layout: &SumLayout) -> Vec<Estimate> {
        let most_chi2 = self.most_chi2();
        let integrands = self.cells.as_chunks().0.chunks(layout.cells).zip(self.evidence.as_chunks().0);
        let estimate = |(cells, &[_, biases, chi2]): (&[[f64; 2]], &[f64; 3])| {
            let chi2_per_dof = chi2 / self.degrees_of_freedom();
            let scale = if chi2 > most_chi2 { chi2_per_dof.sqrt() } else { 1.0 };
            let cell = |&[value, variance]: &[f64; 2]| {
                (value / self.weight, scale * with_rounding(value, variance).sqrt() / self.weight)
            };
            let (value, error) = cell(&[cells[0][0], cells[0][1] + biases * biases]);
            let mut bins = cells[1..].iter().map(cell);
            let histograms = settings.axes.iter().map(|axis| {
                let (values, errors) = bins.by_ref().take(axis.bins).unzip();
                Histogram { range: axis.range.clone(), values, errors }
            });
            Estimate { value, error, chi2_per_dof, histograms: histograms.collect() }
        };
        integrands.map(estimate).collect()
    }
}
