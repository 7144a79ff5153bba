//! Where each sum of a chunk is.

use std::ops::Range;

use super::grid::BINS;
use super::schedule::Iteration;
use super::settings::{SamplingSettings, require};
use crate::Result;
use crate::prelude::*;

/// Integrands, times their histograms' bins plus one.
const MOST_SUMS: usize = 1 << 16;

/// Each guide costs a pass over the points for each axis.
const MOST_GUIDES: usize = 4;
const MOST_GUIDED_AXES: usize = 256;

/// Each integrand has a *cell* for its total and then one for each bin of each histogram. A cell is two numbers, a
/// sum and its variance.
#[derive(Clone, Copy, Debug)]
pub(super) struct SumLayout {
    pub dimensions: usize,
    pub integrands: usize,
    /// For one integrand.
    pub cells: usize,
}

/// The sums of one iteration: the cells, the magnitudes, the extremes, and the bins that train the grid.
///
/// The integrands are dealt out to a few *guides*. A point has a *column* of weight for each integrand and, if the
/// iteration takes roots, one for each guide's roots. The training has a *channel* for each guide, and one for each
/// column of roots.
#[derive(Clone, Copy, DeviceValue)]
pub(super) struct IterationSums {
    pub integrands: usize,
    pub guides: usize,
    pub columns: usize,
    pub channels: usize,
    /// The sums in the cells of one integrand.
    pub integrand_sums: usize,
    pub magnitudes_start: usize,
    pub extremes_start: usize,
    pub training_start: usize,
    pub width: usize,
}

impl SumLayout {
    pub fn new(settings: &SamplingSettings, integrands: usize) -> Result<Self> {
        require(integrands > 0, || "the function gives no integrand".into())?;
        let cells = settings.axes.iter().fold(1usize, |cells, axis| cells.saturating_add(axis.bins));
        require(cells.saturating_mul(integrands) <= MOST_SUMS, || {
            format!(
                "{integrands} integrands with {} bins each are too many: the limit is {MOST_SUMS} totals and bins",
                cells - 1
            )
        })?;
        Ok(Self { dimensions: settings.bounds.len(), integrands, cells })
    }

    /// The sums in all cells.
    pub fn cell_sums(&self) -> usize {
        2 * self.integrands * self.cells
    }

    pub fn row(&self, iteration: &Iteration) -> IterationSums {
        let Self { dimensions, integrands, cells } = *self;
        let guides = (MOST_GUIDED_AXES / dimensions).clamp(1, MOST_GUIDES).min(integrands);
        let widened = if iteration.roots > 0 { guides } else { 0 };
        let (columns, channels) = (integrands + widened, if iteration.trains { guides + widened } else { 0 });
        let extremes_start = self.cell_sums() + 2 * columns;
        let training_start = extremes_start + 2 * integrands;
        IterationSums {
            integrands,
            guides,
            columns,
            channels,
            integrand_sums: 2 * cells,
            magnitudes_start: self.cell_sums(),
            extremes_start,
            training_start,
            width: training_start + channels * dimensions * BINS,
        }
    }
}

impl IterationSums {
    pub fn cells<'a>(&self, sums: &'a [f64]) -> &'a [[f64; 2]] {
        sums[..self.magnitudes_start].as_chunks().0
    }

    /// The cell of each integrand's total.
    pub fn wholes(&self, sums: &[f64]) -> impl Iterator<Item = [f64; 2]> {
        self.cells(sums).iter().copied().step_by(self.integrand_sums / 2)
    }

    /// For each column, the sum of its weights' sizes and that of their squares.
    pub fn magnitudes<'a>(&self, sums: &'a [f64]) -> &'a [[f64; 2]] {
        sums[self.magnitudes_start..self.extremes_start].as_chunks().0
    }

    /// The places that hold a maximum and not a sum.
    pub fn maxima(&self) -> Range<usize> {
        self.extremes_start..self.training_start
    }

    /// For each integrand, the most that one pair gave to its variance, and its greatest size at any point.
    pub fn extremes<'a>(&self, sums: &'a [f64]) -> &'a [[f64; 2]] {
        sums[self.maxima()].as_chunks().0
    }

    /// For each channel, the squared weights in each bin of each axis.
    pub fn training<'a>(&self, sums: &'a [f64]) -> impl Iterator<Item = &'a [f64]> + use<'a> {
        sums[self.training_start..self.width].chunks((self.width - self.training_start) / self.channels)
    }
}
