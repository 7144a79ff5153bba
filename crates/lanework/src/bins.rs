//! The equal bins of a histogram.

use std::ops::Range;

use crate::{DeviceValue, Real, device};

#[derive(Clone, Copy, DeviceValue)]
pub(crate) struct EqualBins<R> {
    pub low: R,
    pub high: R,
    per_unit: R,
    /// The number of bins and their whole width, both divided by one power of two, so that no product overflows.
    count: R,
    width: R,
}

impl<R: Real> EqualBins<R> {
    /// `None` unless a bin's width and its inverse are positive and normal, as some devices take others for zero.
    pub fn new(range: &Range<f64>, count: usize) -> Option<Self> {
        let shrink = R::of((count as u128).next_power_of_two() as f64).recip();
        let (low, high, count) = (R::of(range.start), R::of(range.end), R::of(count as f64));
        let (per_unit, width) = (count / (high - low), (high - low) * shrink);
        (low < high && per_unit.is_normal() && width.is_normal()).then_some(Self {
            low,
            high,
            per_unit,
            count: count * shrink,
            width,
        })
    }
}

/// The bin of a value within the range. Rounding may carry one just under the end into the bin after the last.
///
/// Scaling alone would put some values that lie exactly on an edge, as whole numbers often do, in the bin below. So it
/// only finds the nearest edge, and two products that are equal on the edge tell the side.
#[device]
pub(crate) fn bin_within<R: Real>(bins: EqualBins<R>, value: R) -> R {
    let distance = value - bins.low;
    let edge = (distance * bins.per_unit + R::of(0.5)).floor();
    if distance * bins.count < edge * bins.width { edge - R::one() } else { edge }
}
