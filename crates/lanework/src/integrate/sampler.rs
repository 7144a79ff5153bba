//! Runs chunks of an iteration on the device, a batch at a time.

use std::ops::Range;

use super::grid::BINS;
use super::kernels::{
    self, Bins, COUNTERS, Draw, FIRST_NON_FINITE, KEPT, NON_FINITE, SEGMENT_POINTS, Sizes, TRAINING_THREADS,
};
use super::schedule::Iteration;
use super::settings::{Layout, Settings};
use crate::function::Executable;
use crate::{Buffer, DeviceKind, DeviceValue, Error, ErrorKind, Philox, Result, Shape, Stream, runtime};

/// The memory of a batch: on a GPU enough to hide each wait, and on the CPU what a core's cache about holds.
const GPU_BATCH_BYTES: usize = 1 << 30;
const CORE_BATCH_BYTES: usize = 16 << 20;
const MOST_BATCH_POINTS: usize = 1 << 23;

pub(super) struct Sampler<'a> {
    pub settings: &'a Settings,
    pub layout: Layout,
    pub stream: Stream,
    pub integrand: Executable,
    pub auxiliary: Option<Executable>,
    pub has_cuts: bool,
}

/// What some chunks have given.
#[derive(Default)]
pub(super) struct Harvest {
    /// [`Layout::sums`] for each chunk.
    pub sums: Vec<f64>,
    pub evaluations: u64,
    pub non_finite: u64,
}

/// A batch of points, as drawn.
struct Points {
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
        let needed = [
            (kernels::draw_points::kernel(), true),
            (kernels::apply_cuts::kernel(), self.has_cuts),
            (kernels::weigh_points::kernel(), true),
            (kernels::add_totals::kernel(), true),
            (kernels::add_histogram::kernel(), !self.settings.axes.is_empty()),
            (kernels::add_training::kernel(), self.layout.trains),
            (kernels::add_rows::kernel(), true),
        ];
        let needed: Vec<_> =
            needed.into_iter().filter(|&(_, is_used)| is_used).map(|(kernel, _)| kernel.clone()).collect();
        runtime::compile_all(self.stream.device(), &needed, |_| {}).map(drop)
    }

    /// Fills `harvest`, whose memory serves every iteration. `advanced` hears how many of the chunks are
    /// done, and may end the run.
    pub fn run(
        &self,
        iteration: &Iteration,
        edges: &Buffer<f64>,
        chunks: Range<u64>,
        harvest: &mut Harvest,
        advanced: impl Fn(u64) -> Result<()>,
    ) -> Result<()> {
        harvest.sums.clear();
        (harvest.evaluations, harvest.non_finite) = (0, 0);
        let batch_chunks = (self.batch_points() as u64 / iteration.chunk_points).max(1);
        for first in chunks.clone().step_by(batch_chunks as usize) {
            let end = chunks.end.min(first + batch_chunks);
            let points = self.draw(iteration, edges, first..end)?;
            self.evaluate(&points, harvest)?;
            advanced(end - chunks.start)?;
        }
        Ok(())
    }

    fn auxiliaries(&self) -> usize {
        self.settings.axes.len() + usize::from(self.has_cuts)
    }

    fn batch_points(&self) -> usize {
        let (layout, info) = (&self.layout, self.stream.device().info());
        let numbers = 3 * layout.dimensions + 2 * layout.integrands + self.auxiliaries() + 2;
        let bytes = match info.kind {
            DeviceKind::Cpu => CORE_BATCH_BYTES * info.limits.multiprocessors as usize,
            _ => GPU_BATCH_BYTES.min((info.memory_bytes / 32) as usize),
        };
        let fitting = bytes / (8 * (numbers + layout.sums(layout.trains) / SEGMENT_POINTS));
        1 << fitting.clamp(1, MOST_BATCH_POINTS).ilog2()
    }

    /// Memory for `each` numbers a point. A rank's batches vary in size, and rounding lets them reuse the pool's blocks.
    fn room<T: DeviceValue>(&self, points: usize, each: usize) -> Result<Buffer<T>> {
        self.stream.allocate(points.next_power_of_two() * each)
    }

    fn draw(&self, iteration: &Iteration, edges: &Buffer<f64>, chunks: Range<u64>) -> Result<Points> {
        let (stream, layout, dimensions) = (&self.stream, &self.layout, self.layout.dimensions);
        let points = ((chunks.end - chunks.start) * iteration.chunk_points) as usize;
        let sizes = Sizes {
            points,
            dimensions,
            integrands: layout.integrands,
            auxiliaries: self.auxiliaries(),
            chunk_segments: iteration.chunk_points as usize / SEGMENT_POINTS,
            sums: layout.sums(iteration.trains),
            integrand_sums: 2 * layout.cells,
            training_start: layout.training_start(),
        };
        let (in_iteration, strata_bits) =
            (chunks.start * iteration.chunk_points, iteration.cube_bits / dimensions as u32);
        let draw = Draw {
            random: Philox::new(self.settings.seed),
            in_run: iteration.drawn + in_iteration,
            in_iteration,
            cube_shift: iteration.points.ilog2() - iteration.cube_bits,
            strata_bits,
            finer_axes: iteration.cube_bits as usize % dimensions,
            stratum_bins: BINS as f64 / f64::from(1 << strata_bits),
        };
        let (mut x, mut jacobians) = (self.room(points, dimensions)?, self.room(points, 1)?);
        let mut bins = self.room(points, if iteration.trains { dimensions } else { 0 })?;
        let auxiliary = self.room(points, sizes.auxiliaries)?;
        kernels::draw_points::launch(stream, points, draw, sizes, edges, &mut x, &mut bins, &mut jacobians)?;
        if let Some(function) = &self.auxiliary {
            let results = auxiliary.span().part(0, points * sizes.auxiliaries);
            function.launch_on_arrays(stream, points, x.span().part(0, points * dimensions), results)?;
        }
        Ok(Points { sizes, x, bins, jacobians, auxiliary })
    }

    fn evaluate(&self, points: &Points, harvest: &mut Harvest) -> Result<()> {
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
        let values = self.room::<f64>(sizes.points, sizes.integrands)?;
        let (x, results) =
            (x.span().part(0, count * sizes.dimensions), values.span().part(0, count * sizes.integrands));
        self.integrand.launch_on_arrays(stream, count, x, results)?;

        let (mut weights, jacobians) = (stream.allocate(values.len())?, &points.jacobians);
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
        let rows = self.add_segments(points, &weights)?;
        let counters = self.collect(sizes, &rows, &counters, &mut harvest.sums)?;
        if counters[NON_FINITE] > 0 && !self.settings.count_non_finite {
            let point = !counters[FIRST_NON_FINITE] as usize;
            let place = if self.has_cuts { row(&places, point, 1)?[0] as usize } else { point };
            return Err(not_finite(
                &row(&points.x, point, sizes.dimensions)?,
                &row(&values, place, sizes.integrands)?,
            ));
        }
        harvest.evaluations += count as u64;
        harvest.non_finite += u64::from(counters[NON_FINITE]);
        Ok(())
    }

    /// A row of sums for each segment.
    fn add_segments(&self, points: &Points, weights: &Buffer<f64>) -> Result<Buffer<f64>> {
        let (stream, sizes) = (&self.stream, points.sizes);
        let segments = sizes.points / SEGMENT_POINTS;
        let mut rows = self.room(segments, sizes.sums)?;
        if !self.settings.axes.is_empty() {
            stream.zero(&mut rows)?;
        }
        let threads = |count: usize| Shape::new((segments, count)).block((TRAINING_THREADS, 1));
        kernels::add_totals::launch(stream, threads(sizes.integrands), sizes, weights, &mut rows)?;
        let mut start = 2;
        for (observable, axis) in self.settings.axes.iter().enumerate() {
            let count = axis.bins;
            let bins = Bins { observable, parts: axis.parts(observable)?, count, start };
            kernels::add_histogram::launch(
                stream,
                threads(sizes.integrands),
                sizes,
                bins,
                &points.auxiliary,
                weights,
                &mut rows,
            )?;
            start += 2 * count;
        }
        if !points.bins.is_empty() {
            kernels::add_training::launch(
                stream,
                threads(sizes.dimensions),
                sizes,
                &points.bins,
                weights,
                &mut rows,
            )?;
        }
        Ok(rows)
    }

    /// Appends the sums of each chunk to `out`, and gives the counters.
    fn collect(
        &self,
        sizes: Sizes,
        rows: &Buffer<f64>,
        counters: &Buffer<u32>,
        out: &mut Vec<f64>,
    ) -> Result<Vec<u32>> {
        let chunks = sizes.points / SEGMENT_POINTS / sizes.chunk_segments;
        let (count, known) = (chunks * sizes.sums + COUNTERS, out.len());
        let mut sums = self.room(count, 1)?;
        kernels::add_rows::launch(&self.stream, count, sizes, rows, counters, &mut sums)?;
        out.resize(known + count, 0.0);
        sums.slice(..count)?.read_into(&mut out[known..])?;
        Ok(out.drain(out.len() - COUNTERS..).map(|counter| counter as u32).collect())
    }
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
