//! The size and purpose of each iteration. All sizes are powers of two.
//!
//! A grid that closes in on one peak starves the rest of the box, and so loses any peak that it has not seen by
//! then. VEGAS therefore goes through three [`RunPhase`]s, and moves on when enough points carry the integral.

use super::quality::Quality;
use super::settings::{Method, SamplingSettings};

pub(super) const FEWEST_POINTS: u64 = 1 << 10;
pub(super) const MOST_POINTS: u64 = 1 << 36;

/// The size of the first iterations, where the budget allows.
const FIRST_POINTS: u64 = 1 << 14;
/// No iteration before the counted ones is larger. Past this size only every fourth iteration pays for training.
const SETTLED_POINTS: u64 = 1 << 20;

/// Enough to share among a few dozen ranks, and few enough for the host to add up.
const CHUNKS: u64 = 256;
const MOST_CHUNK_POINTS: u64 = 1 << 20;

/// The effective points that end the search, and those that the training keeps to.
const POINTS_TO_START: f64 = 300.0;
const POINTS_TO_TRAIN: f64 = 1000.0;

/// An integrand that fills less of the box has peaks, and may have narrower ones that few points would miss.
const PEAKED_SHARE: f64 = 0.2;
/// The most points in the survey that looks for those, and the dimensions past which that many would not help.
const SURVEY_POINTS: u64 = 1 << 18;
const SURVEY_DIMENSIONS: usize = 12;

/// The 64th root of a Gaussian is 8 times as wide.
const MOST_ROOTS: u32 = 6;
const ITERATIONS_A_ROOT: u32 = 2;
const TRAINING_ITERATIONS: std::ops::Range<u32> = 4..40;
/// Training ends when this many iterations in a row have not cut the variance by this factor.
const STALLS: u32 = 2;
const PROGRESS: f64 = 1.3;

#[derive(Clone, Copy, Debug)]
pub(super) struct Iteration {
    /// The points that earlier iterations have drawn.
    pub drawn: u64,
    pub points: u64,
    pub chunk_points: u64,
    pub trains: bool,
    /// If not 0, the training also follows the integrands with this many square roots taken, which widens peaks.
    pub roots: u32,
    /// Its weight in the result; 0 if it does not count. Weights from its own errors would bias the result.
    pub weight: f64,
}

impl Iteration {
    /// One that neither trains nor counts, in a single chunk.
    pub fn trial(drawn: u64, points: u64) -> Self {
        Self { drawn, points, chunk_points: points, trains: false, roots: 0, weight: 0.0 }
    }

    pub fn chunks(&self) -> u64 {
        self.points / self.chunk_points
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RunPhase {
    /// The grid stays even, while the points and the roots grow until they show where the integrands are.
    Searching { roots: u32 },
    /// The grid and the strata adapt, to fewer and fewer roots for the next `widened` iterations. `best` is the least
    /// variance so far.
    Training { done: u32, widened: u32, stalls: u32, best: f64 },
    /// Iterations count towards the result, and double every second time.
    Counting { done: u64 },
}

/// What the next iteration is for, and its size if the budget allows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Schedule {
    pub first_points: u64,
    pub points: u64,
    pub stage: RunPhase,
}

fn power_of_two_below(number: u64) -> u64 {
    1 << number.max(1).ilog2()
}

/// The size of a run's first iteration, unless the settings allow only less.
pub(super) fn first_points(budget: u64) -> u64 {
    power_of_two_below(budget / 32).clamp(FEWEST_POINTS, FIRST_POINTS)
}

/// `points`, or the largest size that the settings allow.
pub(super) fn allowed(settings: &SamplingSettings, points: u64) -> u64 {
    points.min(power_of_two_below(settings.iteration_points))
}

impl Schedule {
    pub fn new(settings: &SamplingSettings, first_points: u64) -> Self {
        let stage = match settings.method {
            Method::Vegas => RunPhase::Searching { roots: 0 },
            Method::Plain => RunPhase::Counting { done: 0 },
        };
        Self { first_points, points: allowed(settings, first_points), stage }
    }

    /// That of a run which has counted `done` iterations, the first of them of `first_points`.
    pub fn counting(settings: &SamplingSettings, first_points: u64, done: u64) -> Self {
        let points = first_points << (done / 2).min(MOST_POINTS.ilog2().into());
        Self { first_points, points: allowed(settings, points), stage: RunPhase::Counting { done } }
    }

    /// The next iteration, or `None` if too little of the budget is left.
    pub fn iteration(&self, settings: &SamplingSettings, drawn: u64, budget: u64) -> Option<Iteration> {
        let points = self.points.min(power_of_two_below(budget.saturating_sub(drawn)));
        let (is_vegas, size) = (settings.method == Method::Vegas, points as f64);
        // A larger iteration of VEGAS has finer strata and a better grid too.
        let counted = if is_vegas { size * size.sqrt() } else { size };
        let (trains, roots, weight) = match self.stage {
            _ if points < self.points => (false, 0, counted),
            RunPhase::Searching { roots } => (true, roots, 0.0),
            RunPhase::Training { widened, .. } => (true, widened.div_ceil(ITERATIONS_A_ROOT), 0.0),
            RunPhase::Counting { done } => {
                (is_vegas && (points <= SETTLED_POINTS || done % 4 == 2), 0, counted)
            }
        };
        let chunk_points = (points / CHUNKS).clamp(FEWEST_POINTS, MOST_CHUNK_POINTS);
        let iteration = Iteration { drawn, points, chunk_points, trains, roots, weight };
        (points >= FEWEST_POINTS.max(self.points / 8)).then_some(iteration)
    }

    /// Takes in how the last iteration went.
    pub fn advance(&mut self, settings: &SamplingSettings, last: &Iteration, quality: &Quality, budget: u64) {
        if last.points < self.points {
            return;
        }
        let drawn = last.drawn + last.points;
        let smallest = allowed(settings, self.first_points);
        let largest = allowed(settings, power_of_two_below(budget / 16).min(SETTLED_POINTS)).max(smallest);
        if let RunPhase::Searching { roots } = self.stage {
            self.search(roots, settings.bounds.len(), quality, largest, drawn < budget / 8);
        }
        match self.stage {
            RunPhase::Searching { .. } => {}
            RunPhase::Training { done, widened, stalls, best } => {
                let enough = POINTS_TO_TRAIN.min(last.points as f64 / 4.0);
                if quality.guiding_points < enough {
                    self.points = largest.min(2 * self.points);
                } else if quality.guiding_points > 8.0 * POINTS_TO_TRAIN && done >= 2 {
                    self.points = smallest.max(self.points / 2);
                }
                let (stalls, best) = match quality.variance {
                    _ if widened > 0 => (stalls, best),
                    variance if variance < best / PROGRESS => (0, variance),
                    variance => (stalls + 1, best.min(variance)),
                };
                // Half of the budget is kept for counting, and the last two iterations before that take no roots.
                let left = ((budget / 2).saturating_sub(drawn) / self.points).min(u32::MAX.into()) as u32;
                let (done, widened) = (done + 1, widened.saturating_sub(1).min(left.saturating_sub(2)));
                let has_settled = done >= TRAINING_ITERATIONS.start
                    && stalls >= STALLS
                    && quality.effective_points >= enough;
                self.stage = match has_settled || left == 0 || done >= TRAINING_ITERATIONS.end {
                    true => RunPhase::Counting { done: 0 },
                    false => RunPhase::Training { done, widened, stalls, best },
                };
            }
            RunPhase::Counting { done } => {
                self.points = allowed(settings, self.points << (done % 2));
                self.stage = RunPhase::Counting { done: done + 1 };
            }
        }
    }

    /// Widens the search, or ends it, which makes its last iteration the first of the training.
    fn search(&mut self, roots: u32, dimensions: usize, quality: &Quality, largest: u64, has_budget: bool) {
        let size = self.points as f64;
        let is_sparse = quality.has_unseen || quality.guiding_points < POINTS_TO_START.min(size / 8.0);
        let is_peaked = quality.effective_points < PEAKED_SHARE * size && dimensions <= SURVEY_DIMENSIONS;
        let survey = if is_peaked { (FEWEST_POINTS << (dimensions + 3)).min(SURVEY_POINTS) } else { 0 };
        let points = (self.points << u32::from(is_sparse)).max(survey).min(largest);
        let more_roots = if is_sparse { MOST_ROOTS.min(roots + 2) } else { roots };
        if has_budget && (points > self.points || more_roots > roots) {
            (self.points, self.stage) = (points, RunPhase::Searching { roots: more_roots });
        } else {
            self.stage =
                RunPhase::Training { done: 0, widened: roots * ITERATIONS_A_ROOT, stalls: 0, best: f64::MAX };
        }
    }

    pub fn is_searching(&self) -> bool {
        matches!(self.stage, RunPhase::Searching { .. })
    }
}
