//! Results, and how iterations combine into them.

use std::fmt;
use std::ops::Range;
use std::time::Duration;

use super::ranks::out_of_range;
use super::schedule::Iteration;
use super::settings::{Layout, Settings};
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
    /// Whether every error is within the tolerance. It is false if there was none, or if every value was zero.
    pub converged: bool,
    /// The iterations that count towards the result.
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
    /// Its standard deviation.
    pub error: f64,
    /// How far the iterations scatter, against their own errors. Well above 1, the error is too small.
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

/// All that the counted iterations leave behind.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Totals {
    pub iterations: u64,
    pub weight: f64,
    /// For each cell, its values times their weights, and its variances times the squares of those.
    pub cells: Vec<f64>,
    /// For each integrand: the sum of inverse variances, the mean weighted by those, and χ² about that mean.
    pub scatter: Vec<f64>,
}

/// An error is never less than rounding makes it.
fn with_rounding(value: f64, variance: f64) -> f64 {
    let rounding = 4.0 * f64::EPSILON * value;
    variance + rounding * rounding
}

impl Totals {
    pub fn new(layout: &Layout) -> Self {
        let (cells, scatter) = (vec![0.0; layout.training_start()], vec![0.0; 3 * layout.integrands]);
        Self { iterations: 0, weight: 0.0, cells, scatter }
    }

    pub fn add(&mut self, iteration: &Iteration, layout: &Layout, sums: &[f64]) -> Result<()> {
        let points = iteration.points as f64;
        let (share, cells) = (iteration.weight / points, sums.as_chunks::<2>().0);
        self.iterations += 1;
        self.weight += iteration.weight;
        for ([value, variance], [sum, squares]) in self.cells.as_chunks_mut().0.iter_mut().zip(cells) {
            *value += share * sum;
            *variance += share * share * squares;
        }
        let wholes = cells.iter().step_by(layout.cells);
        for ([precision, mean, chi2], [sum, squares]) in self.scatter.as_chunks_mut().0.iter_mut().zip(wholes)
        {
            let value = sum / points;
            let variance = with_rounding(value, squares / (points * points));
            if value != 0.0 && value.abs().max(variance.sqrt()) < SMALLEST {
                return Err(out_of_range("small"));
            }
            // An iteration that saw only zeros has no error to be measured against.
            if variance > 0.0 {
                let (before, distance) = (*precision, value - *mean);
                *precision += variance.recip();
                *mean += distance * (variance.recip() / *precision);
                *chi2 += distance * distance / variance * (before / *precision);
            }
        }
        let fits = self.cells.iter().chain(&self.scatter).all(|number| number.is_finite());
        if fits { Ok(()) } else { Err(out_of_range("large")) }
    }

    pub fn estimates(&self, settings: &Settings, layout: &Layout) -> Vec<Estimate> {
        let cell = |&[value, variance]: &[f64; 2]| {
            (value / self.weight, with_rounding(value, variance).sqrt() / self.weight)
        };
        let integrands = self.cells.as_chunks().0.chunks(layout.cells).zip(self.scatter.as_chunks().0);
        let estimate = |(cells, &[_, _, chi2]): (&[[f64; 2]], &[f64; 3])| {
            let ((value, error), mut bins) = (cell(&cells[0]), cells[1..].iter().map(cell));
            let histograms = settings.axes.iter().map(|axis| {
                let (values, errors) = bins.by_ref().take(axis.bins).unzip();
                Histogram { range: axis.range.clone(), values, errors }
            });
            let chi2_per_dof = chi2 / (self.iterations.max(2) - 1) as f64;
            Estimate { value, error, chi2_per_dof, histograms: histograms.collect() }
        };
        integrands.map(estimate).collect()
    }
}
