//! What is asked for, and its limits.

use std::ops::Range;

use super::Estimate;
use super::schedule::{FEWEST_POINTS, MOST_POINTS};
use crate::bins::EqualBins;
use crate::{Error, Result};

const MOST_DIMENSIONS: usize = 1024;
const SMALLEST_BUDGET: u64 = 16 * FEWEST_POINTS;
/// The points after which an integrand that has been zero at all of them is no longer waited for.
const SEARCH_POINTS: u64 = 1 << 24;

/// How points are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Stratified, and more densely where the integrands have been large or have varied much.
    #[default]
    Vegas,
    /// Uniformly and independently.
    Plain,
}

/// The bins of a histogram.
#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub range: Range<f64>,
    pub bins: usize,
}

impl Axis {
    /// Its bins, or an error that calls it histogram `index`.
    pub fn parts(&self, index: usize) -> Result<EqualBins<f64>> {
        let Self { range, bins } = self;
        EqualBins::new(range, *bins).ok_or_else(|| {
            Error::invalid(format!(
                "histogram {index} has {bins} bins over {range:?}; it needs a bin, and a finite, rising range"
            ))
        })
    }
}

/// What decides the points and the sums, and so cannot change during a run.
#[derive(Clone, Debug)]
pub(super) struct SamplingSettings {
    pub bounds: Vec<(f64, f64)>,
    pub method: Method,
    pub seed: u64,
    pub iteration_points: u64,
    pub count_non_finite: bool,
    pub axes: Vec<Axis>,
}

impl Default for SamplingSettings {
    fn default() -> Self {
        let (bounds, method, seed, count_non_finite, axes) = Default::default();
        Self { bounds, method, seed, iteration_points: 1 << 24, count_non_finite, axes }
    }
}

pub(super) fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(problem())) }
}

fn is_interval(low: f64, high: f64) -> bool {
    low < high && (high - low).is_normal()
}

impl SamplingSettings {
    pub fn validate(&self) -> Result<()> {
        let dimensions = self.bounds.len();
        require((1..=MOST_DIMENSIONS).contains(&dimensions), || {
            format!(
                "an integral has from 1 to {MOST_DIMENSIONS} dimensions, but {dimensions} bounds were given"
            )
        })?;
        for (axis, &(low, high)) in self.bounds.iter().enumerate() {
            require(is_interval(low, high), || {
                format!(
                    "the bounds of x[{axis}] are ({low:?}, {high:?}); they must be finite, as must their distance, with the \
                     lower one first (change variables to reach infinity)"
                )
            })?;
        }
        require(self.volume().is_normal(), || {
            "the volume of the bounds does not fit an f64; change units".into()
        })?;
        self.axes.iter().enumerate().try_for_each(|(index, axis)| axis.parts(index).map(drop))?;
        require((FEWEST_POINTS..=MOST_POINTS).contains(&self.iteration_points), || {
            format!(
                "an iteration has from {FEWEST_POINTS} to {MOST_POINTS} points, not {}",
                self.iteration_points
            )
        })
    }

    pub fn volume(&self) -> f64 {
        self.bounds.iter().map(|(low, high)| high - low).product()
    }

    /// Each setting's name with its exact value, to tell two runs apart.
    pub fn described(&self) -> [(&'static str, String); 6] {
        let axes = self.axes.iter().map(|axis| (axis.range.start, axis.range.end, axis.bins));
        [
            ("bounds", format!("{:?}", self.bounds)),
            ("method", format!("{:?}", self.method)),
            ("seed", self.seed.to_string()),
            ("iteration_points", self.iteration_points.to_string()),
            ("count_non_finite", self.count_non_finite.to_string()),
            ("histograms", format!("{:?}", axes.collect::<Vec<_>>())),
        ]
    }
}

/// When to stop. A resumed run may have another goal.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct StoppingRule {
    pub relative: Option<f64>,
    pub absolute: Option<f64>,
    pub budget: Option<u64>,
}

impl StoppingRule {
    pub fn validate(&self) -> Result<()> {
        for tolerance in [self.relative, self.absolute].into_iter().flatten() {
            require(tolerance >= 0.0, || format!("a tolerance cannot be {tolerance:?}"))?;
        }
        let budget = self.budget();
        require(budget >= SMALLEST_BUDGET, || {
            format!("the budget must be at least {SMALLEST_BUDGET} points, not {budget}")
        })
    }

    pub fn budget(&self) -> u64 {
        self.budget.unwrap_or(1 << 30)
    }

    /// The largest ratio of an error to the one allowed; none without a tolerance.
    pub fn shortfall(&self, estimates: &[Estimate]) -> Option<f64> {
        let (relative, absolute) = match *self {
            Self { relative: None, absolute: None, budget } => (budget.is_none().then_some(1e-3)?, 0.0),
            Self { relative, absolute, .. } => (relative.unwrap_or(0.0), absolute.unwrap_or(0.0)),
        };
        let seen = estimates.iter().filter(|estimate| estimate.error > 0.0);
        let ratios = seen.map(|estimate| estimate.error / absolute.max(relative * estimate.value.abs()));
        Some(ratios.fold(0.0, f64::max))
    }

    /// Judges estimates whose errors can be trusted. `vanishes` tells which integrands are zero everywhere.
    pub fn verdict(&self, estimates: &[Estimate], vanishes: &[bool], points: u64) -> Verdict {
        let is_unseen = |(estimate, vanishes): (&Estimate, &bool)| estimate.error == 0.0 && !vanishes;
        let has_searched = points >= SEARCH_POINTS.min(self.budget() / 2);
        if !self.shortfall(estimates).is_some_and(|ratio| ratio <= 1.0) {
            Verdict::Open
        } else if !estimates.iter().zip(vanishes).any(is_unseen) || (has_searched && self.absolute.is_some())
        {
            Verdict::Converged
        } else if has_searched
            && self.budget.is_none()
            && estimates.iter().any(|estimate| estimate.error > 0.0)
        {
            Verdict::GivenUp
        } else {
            Verdict::Open
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Open,
    Converged,
    /// The others have converged, but an integrand has been zero at every point, which may just have missed it.
    GivenUp,
}
