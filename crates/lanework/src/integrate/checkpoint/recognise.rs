//! Knowing a checkpoint's functions by their values, where the hashes of their IR cannot tell.

use super::{IntegrandOrigin, RunState};
use crate::Result;
use crate::integrate::estimate::{Estimate, Totals};
use crate::integrate::grid;
use crate::integrate::sampler::{ChunkSums, Map, Sampler};
use crate::integrate::schedule::{self, FEWEST_POINTS, Iteration};
use crate::integrate::strata::Strata;

/// How far two releases' roundings may move the sums of the same function.
const PROBE_TOLERANCE: f64 = 1e-6;

/// The points that are drawn to compare with the stored result, and the standard deviations allowed between the two.
const CHECK_POINTS: u64 = 1 << 16;
const CHECK_DEVIATIONS: f64 = 6.0;

fn first_chunk(sampler: &Sampler<'_>, iteration: &Iteration, map: &Map) -> Result<Vec<f64>> {
    let mut harvest = ChunkSums::default();
    sampler.run(iteration, map, 0..1, &mut harvest, |_| Ok(()))?;
    Ok(harvest.sums)
}

impl RunState {
    /// Whether the sampler has this state's functions. If so, it notes what they give at points all over the box.
    pub fn recognise(&mut self, sampler: &Sampler<'_>) -> Result<bool> {
        let settings = sampler.settings;
        let even = sampler.upload(&grid::uniform(&settings.bounds), &Strata::whole(), &self.scales)?;
        let everywhere = Iteration::trial(0, schedule::allowed(settings, self.schedule.first_points));
        let cells = |iteration: &Iteration| -> Result<_> {
            Ok(first_chunk(sampler, iteration, &even)?[..sampler.layout.cell_sums()].to_vec())
        };
        let probe = cells(&everywhere)?;
        let is_same = match self.origin {
            IntegrandOrigin::SameFunctions => true,
            IntegrandOrigin::OtherRelease => self.has_probe(&probe) && self.has_result_of(sampler)?,
            IntegrandOrigin::Version1 => {
                let in_a_corner = Iteration { chunk_points: FEWEST_POINTS, ..everywhere };
                self.has_probe(&cells(&in_a_corner)?) && self.has_result_of(sampler)?
            }
        };
        self.probe = probe;
        Ok(is_same)
    }

    fn has_probe(&self, probe: &[f64]) -> bool {
        let is_near = |([sum, variance], [other, _]): (&[f64; 2], &[f64; 2])| {
            (sum - other).abs() <= PROBE_TOLERANCE * (sum.abs() + variance.sqrt())
        };
        self.probe.as_chunks().0.iter().zip(probe.as_chunks().0).all(is_near)
    }

    /// Whether new points from the stored grid agree with the stored result. They reach peaks that a probe misses.
    fn has_result_of(&self, sampler: &Sampler<'_>) -> Result<bool> {
        if self.totals.iterations == 0 {
            return Ok(true);
        }
        let (settings, layout) = (sampler.settings, &sampler.layout);
        let iteration = Iteration { weight: 1.0, ..Iteration::trial(self.points, CHECK_POINTS) };
        let sums =
            first_chunk(sampler, &iteration, &sampler.upload(&self.edges, &self.strata, &self.scales)?)?;
        let mut fresh = Totals::new(layout);
        fresh.add(&iteration, &layout.row(&iteration), &sums, &self.tails)?;
        let agree = |((a, a_error), (b, b_error)): ((f64, f64), (f64, f64))| {
            (a - b).abs() <= CHECK_DEVIATIONS * a_error.hypot(b_error) + PROBE_TOLERANCE * a.abs()
        };
        let (stored, fresh) = (self.totals.estimates(settings, layout), fresh.estimates(settings, layout));
        let share = (CHECK_POINTS as f64 / self.points as f64).min(1.0);
        // Fewer points have at least the stored error scaled to their number, whatever they happen to show.
        let scaled = numbers(&stored).map(|(value, error)| (value, error / share.sqrt()));
        Ok(scaled.zip(numbers(&fresh)).all(agree))
    }
}

/// Each total and each bin, with its error.
fn numbers(estimates: &[Estimate]) -> impl Iterator<Item = (f64, f64)> {
    estimates.iter().flat_map(|estimate| {
        let bins =
            estimate.histograms.iter().flat_map(|histogram| histogram.values.iter().zip(&histogram.errors));
        std::iter::once((estimate.value, estimate.error)).chain(bins.map(|(&value, &error)| (value, error)))
    })
}
