//! Runs chunks of an iteration on the device, a batch at a time.

use std::ops::Range;

use super::kernels::{
    self, COUNTERS, CubeTile, Draw, FIRST_NON_FINITE, HistogramBins, KEPT, NON_FINITE, SEGMENT_POINTS, Sizes,
    TRAINING_THREADS, Widening,
};
use super::layout::{IterationSums, SumLayout};
use super::schedule::Iteration;
use super::settings::{Method, SamplingSettings};
use super::strata::{MOST_HALVINGS_AN_AXIS, Strata};
use crate::function::Executable;
use crate::{Buffer, DeviceKind, DeviceValue, Error, ErrorKind, Philox, Result, Shape, Stream, runtime};

/// The memory of a batch: on a GPU enough to hide each wait, and on the CPU what a core's cache about holds.
const GPU_BATCH_BYTES: usize = 1 << 30;
const CORE_BATCH_BYTES: usize = 16 << 20;
const MOST_BATCH_POINTS: usize = 1 << 23;

/// The most terms that a thread of [`kernels::add_runs`] adds.
const RUN_TERMS: usize = 32;
/// Threads in a block of a kernel that goes along the points.
const LINE_THREADS: usize = 256;

pub(super) struct Sampler<'a> {
    pub settings: &'a SamplingSettings,
    pub layout: SumLayout,
    pub stream: Stream,
    pub integrand: Executable,
    pub auxiliary: Option<Executable>,
    pub has_cuts: bool,
}

/// The grid, the strata and the integrands' scales, on the device.
pub(super) struct Map {
    pub edges: Buffer<f64>,
    tiles: Buffer<CubeTile>,
    pub scales: Buffer<f64>,
}

impl Map {
    /// The points whose variances are added up for the strata: those of a tile, or of a chunk if that is smaller.
    pub fn run_points(&self, iteration: &Iteration) -> u64 {
        (iteration.points / self.tiles.len() as u64).min(iteration.chunk_points)
    }
}

/// What some chunks have given.
#[derive(Default)]
pub(super) struct ChunkSums {
    /// A [`IterationSums`] for each chunk.
    pub sums: Vec<f64>,
    /// For each run of [`Map::run_points`], the variance of each channel.
    pub spreads: Vec<f64>,
    pub evaluations: u64,
    pub non_finite: u64,
}

/// A batch of points, as drawn.
struct Points<'a> {
    iteration: &'a Iteration,
    map: &'a Map,
    draw: Draw,
    sizes: Sizes,
    /// Empty unless the batch trains the grid.
    bins: Buffer<u32>,
    x: Buffer<f64>,
    jacobians: Buffer<f64>,
    auxiliary: Buffer<f64>,
}

impl Sampler<'_> {
    /// Compiles the kernels that the run needs, all at once.
    pub fn compile_kernels(&self) -> Result<()> {
        let trains = self.settings.method == Method::Vegas;
        let needed = [
            (kernels::draw_points::kernel(), true),
            (kernels::apply_cuts::kernel(), self.has_cuts),
            (kernels::weigh_points::kernel(), true),
            (kernels::add_totals::kernel(), true),
            (kernels::add_histogram::kernel(), !self.settings.axes.is_empty()),
            (kernels::find_signals::kernel(), trains),
            (kernels::add_runs::kernel(), trains),
            (kernels::add_training::kernel(), trains),
            (kernels::add_rows::kernel(), true),
        ];
        let needed: Vec<_> =
            needed.into_iter().filter(|&(_, is_used)| is_used).map(|(kernel, _)| kernel.clone()).collect();
        runtime::compile_all(self.stream.device(), &needed, |_| {}).map(drop)
    }

    fn most_halvings(&self) -> u32 {
        match self.settings.method {
            Method::Vegas => MOST_HALVINGS_AN_AXIS * self.layout.dimensions as u32,
            Method::Plain => 0,
        }
    }

    pub fn upload(&self, edges: &[f64], strata: &Strata, scales: &[f64]) -> Result<Map> {
        let tiles = self.stream.upload(&strata.tiles(self.layout.dimensions, self.most_halvings()))?;
        Ok(Map { edges: self.stream.upload(edges)?, tiles, scales: self.stream.upload(scales)? })
    }

    /// Fills `harvest`, whose memory serves every iteration. `advanced` hears how many of the chunks are
    /// done, and may end the run.
    pub fn run(
        &self,
        iteration: &Iteration,
        map: &Map,
        chunks: Range<u64>,
        harvest: &mut ChunkSums,
        advanced: impl Fn(u64) -> Result<()>,
    ) -> Result<()> {
        harvest.sums.clear();
        harvest.spreads.clear();
        (harvest.evaluations, harvest.non_finite) = (0, 0);
        let batch_chunks =
            (self.batch_points(&self.layout.row(iteration)) as u64 / iteration.chunk_points).max(1);
        for first in chunks.clone().step_by(batch_chunks as usize) {
            let end = chunks.end.min(first + batch_chunks);
            let points = self.draw(iteration, map, first..end)?;
            self.evaluate(&points, harvest)?;
            advanced(end - chunks.start)?;
        }
        Ok(())
    }

    fn auxiliaries(&self) -> usize {
        self.settings.axes.len() + usize::from(self.has_cuts)
    }

    fn batch_points(&self, row: &IterationSums) -> usize {
        let (layout, info) = (&self.layout, self.stream.device().info());
        let numbers =
            3 * layout.dimensions + row.integrands + row.columns + 2 * row.channels + self.auxiliaries() + 2;
        let bytes = match info.kind {
            DeviceKind::Cpu => CORE_BATCH_BYTES * info.limits.multiprocessors as usize,
            _ => GPU_BATCH_BYTES.min((info.memory_bytes / 32) as usize),
        };
        let fitting = bytes / (8 * (numbers + row.width / SEGMENT_POINTS));
        1 << fitting.clamp(1, MOST_BATCH_POINTS).ilog2()
    }

    /// Memory for `each` numbers a point. A rank's batches vary in size, and rounding lets them reuse the pool's blocks.
    fn room<T: DeviceValue>(&self, points: usize, each: usize) -> Result<Buffer<T>> {
        self.stream.allocate(points.next_power_of_two() * each)
    }

    fn draw<'a>(&self, iteration: &'a Iteration, map: &'a Map, chunks: Range<u64>) -> Result<Points<'a>> {
        let (stream, dimensions) = (&self.stream, self.layout.dimensions);
        let points = ((chunks.end - chunks.start) * iteration.chunk_points) as usize;
        let sizes = Sizes {
            points,
            dimensions,
            auxiliaries: self.auxiliaries(),
            chunk_segments: iteration.chunk_points as usize / SEGMENT_POINTS,
            row: self.layout.row(iteration),
        };
        let in_iteration = chunks.start * iteration.chunk_points;
        let draw = Draw {
            random: Philox::new(self.settings.seed),
            in_run: iteration.drawn + in_iteration,
            in_iteration,
            tile_bits: iteration.points.ilog2() - map.tiles.len().ilog2(),
            most_halvings: self.most_halvings(),
        };
        let (mut x, mut jacobians) = (self.room(points, dimensions)?, self.room(points, 1)?);
        let mut bins = self.room(points, if iteration.trains { dimensions } else { 0 })?;
        let auxiliary = self.room(points, sizes.auxiliaries)?;
        kernels::draw_points::launch(
            stream,
            points,
            draw,
            sizes,
            &map.edges,
            &map.tiles,
            &mut x,
            &mut bins,
            &mut jacobians,
        )?;
        if let Some(function) = &self.auxiliary {
            let results = auxiliary.span().part(0, points * sizes.auxiliaries);
            function.launch_on_arrays(stream, points, x.span().part(0, points * dimensions), results)?;
        }
        Ok(Points { iteration, map, draw, sizes, x, bins, jacobians, auxiliary })
    }

    fn evaluate(&self, points: &Points<'_>, harvest: &mut ChunkSums) -> Result<()> {
        let (stream, sizes) = (&self.stream, points.sizes);
        let mut counters = stream.zeros::<u32>(COUNTERS)?;
        let mut places = self.room::<u32>(sizes.points, self.has_cuts.into())?;
        let mut packed = stream.allocate::<f64>(places.len() * sizes.dimensions)?;
        let (x, count) = if self.has_cuts {
            let Points { auxiliary, x, .. } = points;
            kernels::apply_cuts::launch(
                stream,
                sizes.points,
                sizes,
                auxiliary,
                x,
                &mut packed,
                &mut places,
                &mut counters,
            )?;
            (&packed, counters.to_vec()?[KEPT] as usize)
        } else {
            (&points.x, sizes.points)
        };
        let values = self.room::<f64>(sizes.points, sizes.row.integrands)?;
        let (x, results) =
            (x.span().part(0, count * sizes.dimensions), values.span().part(0, count * sizes.row.integrands));
        self.integrand.launch_on_arrays(stream, count, x, results)?;

        let (mut weights, jacobians) = (self.room(sizes.points, sizes.row.columns)?, &points.jacobians);
        kernels::weigh_points::launch(
            stream,
            sizes.points,
            sizes,
            &values,
            &places,
            jacobians,
            &mut weights,
            &mut counters,
        )?;
        if points.iteration.roots > 0 {
            let widening =
                Widening { roots: points.iteration.roots, per_volume: self.settings.volume().recip() };
            let threads = Shape::new((sizes.points, sizes.row.guides)).block((LINE_THREADS, 1));
            kernels::widen_peaks::launch(
                stream,
                threads,
                sizes,
                widening,
                &points.map.scales,
                jacobians,
                &mut weights,
            )?;
        }
        let mut rows = self.add_segments(points, &weights)?;
        let spreads = self.add_training(points, &weights, &mut rows)?;
        let counters = self.collect(points, &rows, &spreads, &counters, harvest)?;
        if counters[NON_FINITE] > 0 && !self.settings.count_non_finite {
            let point = !counters[FIRST_NON_FINITE] as usize;
            let place = if self.has_cuts { row(&places, point, 1)?[0] as usize } else { point };
            return Err(not_finite(
                &row(&points.x, point, sizes.dimensions)?,
                &row(&values, place, sizes.row.integrands)?,
            ));
        }
        harvest.evaluations += count as u64;
        harvest.non_finite += u64::from(counters[NON_FINITE]);
        Ok(())
    }

    /// A row of sums for each segment.
    fn add_segments(&self, points: &Points<'_>, weights: &Buffer<f64>) -> Result<Buffer<f64>> {
        let (stream, sizes) = (&self.stream, points.sizes);
        let mut rows = self.room(sizes.points / SEGMENT_POINTS, sizes.row.width)?;
        if !self.settings.axes.is_empty() {
            stream.zero(&mut rows)?;
        }
        kernels::add_totals::launch(
            stream,
            for_segments(sizes, sizes.row.columns),
            sizes,
            weights,
            &points.jacobians,
            &mut rows,
        )?;
        let mut start = 2;
        for (observable, axis) in self.settings.axes.iter().enumerate() {
            let count = axis.bins;
            let bins = HistogramBins { observable, parts: axis.parts(observable)?, count, start };
            kernels::add_histogram::launch(
                stream,
                for_segments(sizes, sizes.row.integrands),
                sizes,
                bins,
                &points.auxiliary,
                weights,
                &mut rows,
            )?;
            start += 2 * count;
        }
        Ok(rows)
    }

    /// Completes the rows of an iteration that trains, and gives each channel's variance in each run of points.
    fn add_training(
        &self,
        points: &Points<'_>,
        weights: &Buffer<f64>,
        rows: &mut Buffer<f64>,
    ) -> Result<Buffer<f64>> {
        let (stream, &Points { iteration, map, draw, sizes, .. }) = (&self.stream, points);
        let (mut count, channels) = (sizes.points / 2, sizes.row.channels);
        let mut spreads = self.room(count, channels)?;
        if !iteration.trains {
            return Ok(spreads);
        }
        let (mut signals, threads) =
            (self.room(sizes.points, channels)?, Shape::new((count, channels)).block((LINE_THREADS, 1)));
        kernels::find_signals::launch(
            stream,
            threads,
            draw,
            sizes,
            &map.tiles,
            &map.scales,
            weights,
            &mut signals,
            &mut spreads,
        )?;
        let threads = for_segments(sizes, channels * sizes.dimensions);
        kernels::add_training::launch(stream, threads, sizes, &points.bins, &signals, rows)?;
        let runs = sizes.points / map.run_points(iteration) as usize;
        while count > runs {
            let length = RUN_TERMS.min(count / runs);
            count /= length;
            let mut sums = self.room(count, channels)?;
            kernels::add_runs::launch(stream, count * channels, length, &spreads, &mut sums)?;
            spreads = sums;
        }
        Ok(spreads)
    }

    /// Appends the sums of each chunk and the spreads to `harvest`, and gives the counters.
    fn collect(
        &self,
        &Points { iteration, map, sizes, .. }: &Points<'_>,
        rows: &Buffer<f64>,
        spreads: &Buffer<f64>,
        counters: &Buffer<u32>,
        ChunkSums { sums: out, spreads: out_spreads, .. }: &mut ChunkSums,
    ) -> Result<Vec<u32>> {
        let (chunks, runs) = (
            sizes.points / iteration.chunk_points as usize,
            sizes.points / map.run_points(iteration) as usize,
        );
        let (known, added) = (out.len(), chunks * sizes.row.width);
        let count = added + runs * sizes.row.channels + COUNTERS;
        let mut sums = self.room(count, 1)?;
        kernels::add_rows::launch(&self.stream, count, sizes, runs, rows, spreads, counters, &mut sums)?;
        out.resize(known + count, 0.0);
        sums.slice(..count)?.read_into(&mut out[known..])?;
        let counters = out.drain(out.len() - COUNTERS..).map(|counter| counter as u32).collect();
        out_spreads.extend(out.drain(known + added..));
        Ok(counters)
    }
}

/// `count` threads for each segment.
fn for_segments(sizes: Sizes, count: usize) -> Shape {
    Shape::new((sizes.points / SEGMENT_POINTS, count)).block((TRAINING_THREADS, 1))
}

fn row<T: DeviceValue>(buffer: &Buffer<T>, index: usize, width: usize) -> Result<Vec<T>> {
    buffer.slice(index * width..(index + 1) * width)?.to_vec()
}

fn not_finite(x: &[f64], values: &[f64]) -> Error {
    let index = values.iter().position(|value| !value.is_finite()).unwrap_or(0);
    let which = if values.len() == 1 { "the integrand".into() } else { format!("integrand {index}") };
    let message = format!(
        "{which} is {} at x = {x:?}; cut such points away, or have them counted as 0 with `count_non_finite(true)`",
        values[index]
    );
    Error::new(ErrorKind::InvalidValue, message)
}
