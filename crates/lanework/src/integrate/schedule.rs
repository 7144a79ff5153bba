//! The size, strata and chunks of each iteration. All sizes are powers of two.

use super::settings::{Method, Settings};

pub(super) const FEWEST_POINTS: u64 = 1 << 10;
pub(super) const MOST_POINTS: u64 = 1 << 36;

/// The size of the first iterations, where the budget allows.
const FIRST_POINTS: u64 = 1 << 14;
/// Iterations of VEGAS that only train the grid.
const TRAINING_ITERATIONS: u64 = 6;

/// Past this size the grid has mostly settled, and only every fourth iteration pays for training it.
const SETTLED_POINTS: u64 = 1 << 20;

/// Enough to share among a few dozen ranks, and few enough for the host to add up.
const CHUNKS: u64 = 256;
const MOST_CHUNK_POINTS: u64 = 1 << 20;

/// With finer strata, a step in a function of few dimensions falls in so few that its variance is not seen.
const MOST_STRATA_BITS: u32 = 7;

#[derive(Clone, Copy, Debug)]
pub(super) struct Iteration {
    /// The points that earlier iterations have drawn.
    pub drawn: u64,
    pub points: u64,
    pub chunk_points: u64,
    /// The box is cut into 2 to this power cubes, each with equally many points, and at least two.
    pub cube_bits: u32,
    pub trains: bool,
    /// Its weight in the result; 0 if it only trains the grid. Weights from its own errors would bias the result.
    pub weight: f64,
}

fn power_of_two_below(number: u64) -> u64 {
    1 << number.max(1).ilog2()
}

/// The size of a run's first iteration.
pub(super) fn first_points(budget: u64) -> u64 {
    power_of_two_below(budget / 32).clamp(FEWEST_POINTS, FIRST_POINTS)
}

impl Iteration {
    /// Iteration `number`, or `None` if too little of the budget is left. The size doubles every second time.
    pub fn new(settings: &Settings, first_points: u64, number: u64, drawn: u64, budget: u64) -> Option<Self> {
        let is_vegas = settings.method == Method::Vegas;
        let counted = number.checked_sub(if is_vegas { TRAINING_ITERATIONS } else { 0 });
        let doublings = (counted.unwrap_or(0) / 2).min(MOST_POINTS.ilog2().into());
        let due = (first_points << doublings).min(power_of_two_below(settings.iteration_points));
        let points = due.min(power_of_two_below(budget.saturating_sub(drawn)));
        let size = points as f64;
        let strata_bits =
            (points.ilog2().saturating_sub(1)).min(MOST_STRATA_BITS * settings.bounds.len() as u32);
        (points >= FEWEST_POINTS.max(due / 8)).then(|| Self {
            drawn,
            points,
            chunk_points: (points / CHUNKS).clamp(FEWEST_POINTS, MOST_CHUNK_POINTS),
            cube_bits: if is_vegas { strata_bits } else { 0 },
            trains: is_vegas && (points <= SETTLED_POINTS || number.is_multiple_of(4)),
            // A larger iteration of VEGAS has finer strata and a better grid too.
            weight: counted.map_or(0.0, |_| if is_vegas { size * size.sqrt() } else { size }),
        })
    }

    pub fn chunks(&self) -> u64 {
        self.points / self.chunk_points
    }
}
