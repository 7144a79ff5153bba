//! Drawing points, and adding up their weights.
//!
//! Points `2j` and `2j + 1` are independent and in one stratum, so the square of their weights' difference is an
//! unbiased estimate of the variance of their sum. One thread adds a *segment* of a chunk's pairs into a row of its
//! own, and another then adds the rows of the chunk. No float atomics are used, so the order is fixed.

use super::grid::BINS;
use super::layout::IterationSums;
use crate::Philox;
use crate::bins::{EqualBins, bin_within};
use crate::prelude::*;

pub(super) const SEGMENT_POINTS: usize = 256;

/// Threads in a block of [`draw_points`], and the axes that it writes at a time.
const DRAW_THREADS: usize = 128;
const DRAW_AXES: usize = 8;
/// Threads in a block of [`add_training`], whose bins fill the shared memory that every device has.
pub(super) const TRAINING_THREADS: usize = 32;
/// Loads that a thread which adds has in flight. There are few such threads, so they cannot hide each other's waits.
const AHEAD: usize = 4;

/// The square of this, added over all points, still fits.
const MOST_SCALED: f64 = 1e100;

/// The place of a point that a cut has dropped.
const DROPPED: u32 = u32::MAX;

/// Positions in a batch's counters.
pub(super) const KEPT: usize = 0;
pub(super) const NON_FINITE: usize = 1;
/// The first such point, with its bits inverted so that all counters start at 0.
pub(super) const FIRST_NON_FINITE: usize = 2;
pub(super) const COUNTERS: usize = 3;

/// Which points to draw.
#[derive(Clone, Copy, DeviceValue)]
pub(super) struct Draw {
    pub random: Philox,
    /// The first point's number in the run, and in its iteration.
    pub in_run: u64,
    pub in_iteration: u64,
    /// A tile has 2 to this power points.
    pub tile_bits: u32,
    /// No stratum is halved more often, its tile's halvings included.
    pub most_halvings: u32,
}

/// A part of the cube that the grid maps. Halvings go to the axes in turn.
#[derive(Clone, Copy, DeviceValue)]
pub(super) struct CubeTile {
    /// Its place along each axis, in as many bits as that has had halvings. The first axis has the lowest.
    pub corner: u64,
    pub halvings: u32,
    /// The weight of its points: its volume over the mean.
    pub scale: f64,
}

/// The square roots that widen peaks.
#[derive(Clone, Copy, DeviceValue)]
pub(super) struct Widening {
    pub roots: u32,
    /// One over the volume of the box, which keeps the weights of the roots within range.
    pub per_volume: f64,
}

/// The sizes of a batch.
#[derive(Clone, Copy, DeviceValue)]
pub(super) struct Sizes {
    pub points: usize,
    pub dimensions: usize,
    /// Numbers that the function of cuts and observables gives.
    pub auxiliaries: usize,
    pub chunk_segments: usize,
    pub row: IterationSums,
}

/// One histogram.
#[derive(Clone, Copy, DeviceValue)]
pub(super) struct HistogramBins {
    pub observable: usize,
    pub parts: EqualBins<f64>,
    pub count: usize,
    /// Its first sum among those of an integrand.
    pub start: usize,
}

/// A thread for each point. Coordinates go through shared memory, so that neighbouring threads write neighbours.
#[kernel(block = 128)]
pub(super) fn draw_points(
    draw: Draw,
    sizes: Sizes,
    edges: &[f64],
    tiles: &[CubeTile],
    x: &mut [f64],
    bins: &mut [u32],
    jacobians: &mut [f64],
) {
    let mut drawn = block::shared::<[[f64; DRAW_AXES + 1]; DRAW_THREADS]>();
    let (point, thread) = (grid::index(), block::thread());
    let index = draw.in_iteration + point as u64;
    let tile = tiles[(index >> draw.tile_bits) as usize];
    let halvings = draw.most_halvings.min(tile.halvings + draw.tile_bits - 1);
    // Its low bits number the point's stratum within the tile, as those of `corner` do the tile.
    let mut inner = (index >> (draw.tile_bits + tile.halvings - halvings)) as u32;
    let mut corner = tile.corner;
    let axes = sizes.dimensions as u32;
    let (tile_rounds, rounds) = (tile.halvings / axes, halvings / axes);
    let (tile_finer, finer) = (tile.halvings - tile_rounds * axes, halvings - rounds * axes);
    let stratum_bins = ((2 * BINS as u32) >> rounds) as f64 * 0.5;
    let (mut jacobian, mut pair) = (tile.scale, [0.0; 2]);
    for first in (0..sizes.dimensions).step_by(DRAW_AXES) {
        for axis in first..sizes.dimensions.min(first + DRAW_AXES) {
            let is_finer = (axis as u32) < finer;
            let outer_bits = tile_rounds + ((axis as u32) < tile_finer) as u32;
            let inner_bits = rounds + is_finer as u32 - outer_bits;
            let outer = corner as u32 & ((1u32 << outer_bits) - 1);
            let stratum = (outer << inner_bits) | (inner & ((1u32 << inner_bits) - 1));
            corner >>= outer_bits;
            inner >>= inner_bits;
            if axis % 2 == 0 {
                pair = draw.random.stream((axis / 2) as u64).uniform_pair::<f64>(draw.in_run + point as u64);
            } else {
                pair[0] = pair[1];
            }
            let position = (stratum as f64 + pair[0]) * stratum_bins * if is_finer { 0.5 } else { 1.0 };
            let whole = position.floor().min((BINS - 1) as f64);
            let bin = whole as u32;
            let low = edges[axis * (BINS + 1) + bin as usize];
            let width = edges[axis * (BINS + 1) + bin as usize + 1] - low;
            drawn[thread][axis % DRAW_AXES] = low + (position - whole) * width;
            if !bins.is_empty() {
                bins[axis * sizes.points + point] = bin;
            }
            jacobian *= width * BINS as f64;
        }
        block::barrier();
        let column = thread % DRAW_AXES;
        if first + column < sizes.dimensions {
            for round in 0..DRAW_AXES {
                let row = (round * DRAW_THREADS + thread) / DRAW_AXES;
                x[(point - thread + row) * sizes.dimensions + first + column] = drawn[row][column];
            }
        }
        block::barrier();
    }
    jacobians[point] = jacobian;
}

/// Packs the points that pass the cuts, in any order, and notes where each went.
#[kernel]
pub(super) fn apply_cuts(
    sizes: Sizes,
    auxiliary: &[f64],
    x: &[f64],
    kept: &mut [f64],
    places: &mut [u32],
    counters: &mut [u32],
) {
    let point = grid::index();
    if auxiliary[(point + 1) * sizes.auxiliaries - 1] == 0.0 {
        places[point] = DROPPED;
        return;
    }
    let place = counters[KEPT].atomic_add(1);
    places[point] = place;
    for axis in 0..sizes.dimensions {
        kept[place as usize * sizes.dimensions + axis] = x[point * sizes.dimensions + axis];
    }
}

/// Multiplies each value by its point's Jacobian. `places` is empty if there are no cuts.
#[kernel]
pub(super) fn weigh_points(
    sizes: Sizes,
    values: &[f64],
    places: &[u32],
    jacobians: &[f64],
    weights: &mut [f64],
    counters: &mut [u32],
) {
    let point = grid::index();
    let place = if places.is_empty() { point as u32 } else { places[point] };
    let mut is_sound = true;
    for integrand in 0..sizes.row.integrands {
        let value =
            if place == DROPPED { 0.0 } else { values[place as usize * sizes.row.integrands + integrand] };
        is_sound &= value.is_finite();
        weights[integrand * sizes.points + point] =
            if value.is_finite() { value * jacobians[point] } else { 0.0 };
    }
    if !is_sound {
        counters[NON_FINITE].atomic_add(1);
        counters[FIRST_NON_FINITE].atomic_max(!(point as u32));
    }
}

/// A weight as its guide sees it. The scale is from an earlier iteration, which may have missed nearly everything.
#[device]
fn scaled(weight: f64, scale: f64) -> f64 {
    (weight * scale).abs().min(MOST_SCALED).copysign(weight)
}

/// Fills the columns of roots. A thread for each point and guide.
#[kernel]
pub(super) fn widen_peaks(
    sizes: Sizes,
    widening: Widening,
    scales: &[f64],
    jacobians: &[f64],
    weights: &mut [f64],
) {
    let (point, guide) = grid::index_xy();
    let (jacobian, mut sum) = (jacobians[point] * widening.per_volume, 0.0);
    let mut integrand = guide;
    while integrand < sizes.row.integrands && jacobian > 1.0 / MOST_SCALED {
        let mut root = scaled(weights[integrand * sizes.points + point], scales[integrand]).abs() / jacobian;
        for _ in 0..widening.roots {
            root = root.sqrt();
        }
        sum += root;
        integrand += sizes.row.guides;
    }
    weights[(sizes.row.integrands + guide) * sizes.points + point] = sum * jacobian;
}

/// What each point gives to the training of the grid, and each pair to that of the strata. A thread for each pair
/// and channel.
#[kernel(fuse = false)]
pub(super) fn find_signals(
    draw: Draw,
    sizes: Sizes,
    tiles: &[CubeTile],
    scales: &[f64],
    weights: &[f64],
    signals: &mut [f64],
    spreads: &mut [f64],
) {
    let ((pair, channel), row) = (grid::index_xy(), sizes.row);
    let is_widened = channel >= row.guides;
    let mut column = if is_widened { row.integrands + channel - row.guides } else { channel };
    let end = if is_widened { row.columns } else { row.integrands };
    let (mut first, mut second, mut spread) = (0.0, 0.0, 0.0);
    while column < end {
        let (at, scale) = (column * sizes.points + 2 * pair, if is_widened { 1.0 } else { scales[column] });
        let (a, b) = (scaled(weights[at], scale), scaled(weights[at + 1], scale));
        first += a * a;
        second += b * b;
        spread += (a - b) * (a - b);
        column += row.guides;
    }
    // The grid learns what an even spread of points would have shown it.
    let density = 1.0 / tiles[((draw.in_iteration + 2 * pair as u64) >> draw.tile_bits) as usize].scale;
    signals[channel * sizes.points + 2 * pair] = first * density;
    signals[channel * sizes.points + 2 * pair + 1] = second * density;
    spreads[channel * (sizes.points / 2) + pair] = spread;
}

/// A thread for each run of `length` terms.
#[kernel]
pub(super) fn add_runs(length: usize, terms: &[f64], sums: &mut [f64]) {
    let mut sum = 0.0;
    for term in 0..length {
        sum += terms[grid::index() * length + term];
    }
    sums[grid::index()] = sum;
}

/// The first point of a segment. Its pairs are `2 * chunk_segments` apart, so neighbouring threads read neighbours.
#[device]
fn first_point(sizes: Sizes, segment: usize) -> usize {
    let within = segment & (sizes.chunk_segments - 1);
    (segment - within) * SEGMENT_POINTS + 2 * within
}

/// The next pairs of a segment, from the one at `first`.
#[device]
fn pairs_from<T: DeviceValue>(sizes: Sizes, numbers: &[T], first: usize) -> [[T; 2]; AHEAD] {
    std::array::from_fn(|step| {
        let at = first + 2 * step * sizes.chunk_segments;
        [numbers[at], numbers[at + 1]]
    })
}

/// A thread for each segment and column.
#[kernel(fuse = false)]
pub(super) fn add_totals(sizes: Sizes, weights: &[f64], jacobians: &[f64], rows: &mut [f64]) {
    let ((segment, column), row) = (grid::index_xy(), sizes.row);
    let first = first_point(sizes, segment);
    let (mut sum, mut variance, mut size, mut squares) = (0.0, 0.0, 0.0, 0.0);
    let (mut worst, mut height) = (0.0, 0.0);
    for at in (first..first + SEGMENT_POINTS * sizes.chunk_segments).step_by(2 * AHEAD * sizes.chunk_segments)
    {
        let pairs = pairs_from::<f64>(sizes, weights, column * sizes.points + at);
        let scales = pairs_from::<f64>(sizes, jacobians, at);
        for step in 0..AHEAD {
            let [a, b] = pairs[step];
            let spread = (a - b) * (a - b);
            sum += a + b;
            variance += spread;
            worst = spread.max(worst);
            size += a.abs() + b.abs();
            squares += a * a + b * b;
            for side in 0..2 {
                if pairs[step][side].abs() > height * scales[step][side] {
                    height = pairs[step][side].abs() / scales[step][side];
                }
            }
        }
    }
    let start = segment * row.width;
    rows[start + row.magnitudes_start + 2 * column] = size;
    rows[start + row.magnitudes_start + 2 * column + 1] = squares;
    if column < row.integrands {
        rows[start + column * row.integrand_sums] = sum;
        rows[start + column * row.integrand_sums + 1] = variance;
        rows[start + row.extremes_start + 2 * column] = worst;
        rows[start + row.extremes_start + 2 * column + 1] = height;
    }
}

/// The bin of a value, or `bins.count` if it has none.
#[device]
fn bin_of(bins: HistogramBins, value: f64) -> usize {
    let inside = bins.parts.low <= value && value < bins.parts.high;
    if inside { (bin_within(bins.parts, value) as usize).min(bins.count - 1) } else { bins.count }
}

/// A thread for each segment and integrand.
#[kernel(fuse = false)]
pub(super) fn add_histogram(
    sizes: Sizes,
    bins: HistogramBins,
    auxiliary: &[f64],
    weights: &[f64],
    rows: &mut [f64],
) {
    let (segment, integrand) = grid::index_xy();
    let start = segment * sizes.row.width + integrand * sizes.row.integrand_sums + bins.start;
    let mut point = first_point(sizes, segment);
    for _ in 0..SEGMENT_POINTS / 2 {
        let first = bin_of(bins, auxiliary[point * sizes.auxiliaries + bins.observable]);
        let second = bin_of(bins, auxiliary[(point + 1) * sizes.auxiliaries + bins.observable]);
        let (a, b) =
            (weights[integrand * sizes.points + point], weights[integrand * sizes.points + point + 1]);
        if first < bins.count {
            let other = if first == second { b } else { 0.0 };
            rows[start + 2 * first] += a + other;
            rows[start + 2 * first + 1] += (a - other) * (a - other);
        }
        if second < bins.count && second != first {
            rows[start + 2 * second] += b;
            rows[start + 2 * second + 1] += b * b;
        }
        point += 2 * sizes.chunk_segments;
    }
}

/// A thread for each segment, and each axis of each channel.
#[kernel(fuse = false)]
pub(super) fn add_training(sizes: Sizes, bins: &[u32], signals: &[f64], rows: &mut [f64]) {
    let mut squares = block::shared::<[[f64; TRAINING_THREADS]; BINS]>();
    let ((segment, line), own) = (grid::index_xy(), block::thread());
    let (channel, axis) = (line / sizes.dimensions, line % sizes.dimensions);
    if segment >= grid::size() {
        return;
    }
    for bin in &mut squares {
        bin[own] = 0.0;
    }
    let first = first_point(sizes, segment);
    for at in (first..first + SEGMENT_POINTS * sizes.chunk_segments).step_by(2 * AHEAD * sizes.chunk_segments)
    {
        let values = pairs_from::<f64>(sizes, signals, channel * sizes.points + at);
        let places = pairs_from::<u32>(sizes, bins, axis * sizes.points + at);
        for step in 0..AHEAD {
            for side in 0..2 {
                squares[places[step][side] as usize][own] += values[step][side];
            }
        }
    }
    let start = segment * sizes.row.width + sizes.row.training_start + line * BINS;
    for bin in 0..BINS {
        rows[start + bin] = squares[bin][own];
    }
}

/// A thread for each sum of each chunk, and then one for each of the spreads and each counter, so that one copy takes
/// all to the host. The spreads come a channel at a time, and leave a run of points at a time.
#[kernel]
pub(super) fn add_rows(
    sizes: Sizes,
    runs: usize,
    rows: &[f64],
    spreads: &[f64],
    counters: &[u32],
    chunks: &mut [f64],
) {
    let (index, row) = (grid::index(), sizes.row);
    let first_counter = grid::size() - COUNTERS;
    let first_spread = first_counter - runs * row.channels;
    if index >= first_counter {
        chunks[index] = counters[index - first_counter] as f64;
        return;
    }
    if index >= first_spread {
        let (run, channel) = ((index - first_spread) / row.channels, (index - first_spread) % row.channels);
        chunks[index] = spreads[channel * runs + run];
        return;
    }
    let (chunk, sum) = (index / row.width, index % row.width);
    let is_maximum = row.extremes_start <= sum && sum < row.training_start;
    let mut total = 0.0;
    for first in (chunk * sizes.chunk_segments..(chunk + 1) * sizes.chunk_segments).step_by(AHEAD) {
        let mut terms = [0.0; AHEAD];
        for step in 0..AHEAD {
            terms[step] = rows[(first + step) * row.width + sum];
        }
        for term in terms {
            total = if is_maximum { term.max(total) } else { total + term };
        }
    }
    chunks[index] = total;
}
