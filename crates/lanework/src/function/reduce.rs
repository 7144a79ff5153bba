//! Sums, extremes and histograms of a function's results over its points.
//!
//! The points go through in batches whose results stay in the device's cache, so any plan serves. Each number goes to
//! a lane that its position alone decides, and so every run adds in the same order. The sum of a light function
//! over many points has a kernel of its own.

use std::ops::Range;

use lanework_backend::interruption;
use lanework_ir::{Axis, Binary, Compare, Constant, Module, Special, Type};
use lanework_record::{ArrayForm, Checking, Layout, Node, Primitive, Recorder};

use super::interruption::interrupted;
use super::{CallInput, Executable, Function, Inputs};
use crate::runtime::{Argument, Mode, Span};
use crate::scalar::Numeric;
use crate::strided::KernelCache;
use crate::{Array, Buffer, Error, Expression, Kernel, Order, Result, Shape, Stream, grid, kernel};

/// The results of a batch take about so many bytes,
const BATCH_BYTES: usize = 32 << 20;
/// unless those are too few points to keep a GPU busy; and then at most so many.
const BUSY_POINTS: usize = 1 << 17;
const MOST_BATCH_BYTES: usize = 1 << 30;

/// Partial results. It is the same for every device, so that the order of a sum is too.
const LANES: usize = 1 << 18;

/// With so many points, a kernel that sums a light function is worth compiling.
const LEAST_SUMMED: usize = 1 << 20;
/// Its threads, and the partial sums that the host adds.
const SUMMING_LANES: usize = 1 << 16;
const HOST_LANES: usize = 64;
const BLOCK_THREADS: usize = 128;

/// Partial results that a thread combines at the end.
const FAN_IN: usize = 32;

/// What is made of each number of a result, over all points.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reduction<'a> {
    /// As an `f64`, an `i64` or a `u64`. Integers wrap.
    Sum,
    /// As an `f64`.
    Mean,
    /// NaN if there is one. The type is that of a sum.
    Min,
    /// Likewise.
    Max,
    /// How many numbers of the whole result lie between each two of these edges, as `u64`s. A bin holds its lower
    /// edge, and the last holds both.
    Histogram(&'a [f64]),
}

impl<'a> Reduction<'a> {
    /// The one of this name, in lower case. Only a histogram reads `edges`.
    pub fn named(name: &str, edges: &'a [f64]) -> Result<Self> {
        Ok(match name {
            "sum" => Self::Sum,
            "mean" => Self::Mean,
            "min" => Self::Min,
            "max" => Self::Max,
            "histogram" => Self::Histogram(edges),
            _ => return Err(Error::invalid(format!("no reduction is called `{name}`"))),
        })
    }

    /// Its result, from the bits of a total of the type `wide`.
    fn finished(self, total: f64, wide: Type, points: usize) -> Constant {
        match self {
            Self::Mean => (total / points as f64).into(),
            _ => Constant::from_bits(wide, total.to_bits()),
        }
    }

    /// The type in which it combines numbers of a type.
    fn wide(self, ty: Type) -> Type {
        match self {
            Self::Mean | Self::Histogram(_) => Type::F64,
            _ if ty.is_float() => Type::F64,
            _ if ty.is_signed() || ty == Type::Bool => Type::I64,
            _ => Type::U64,
        }
    }
}

/// For each result of the function, its reduced numbers.
pub type Reduced = Vec<Vec<Constant>>;

/// One result, as it is being reduced.
struct Tally {
    ty: Type,
    /// Numbers for each point.
    width: usize,
    batch: Buffer<u8>,
    /// Numbers of 8 bytes: `width` for each lane, or for a histogram those of the batch.
    lanes: Buffer<f64>,
    counts: Vec<u64>,
}

/// A reduction under way.
pub(crate) struct Reducer<'a> {
    executable: &'a Executable,
    stream: &'a Stream,
    reduction: Reduction<'a>,
    tallies: Vec<Tally>,
    edges: Buffer<f64>,
    /// The most points of a batch.
    pub batch_points: usize,
    done: usize,
}

impl<'a> Reducer<'a> {
    /// `results` has the type of each result's numbers, and how many a point has.
    pub fn new(
        executable: &'a Executable,
        stream: &'a Stream,
        reduction: Reduction<'a>,
        (points, results): (usize, &[(Type, usize)]),
    ) -> Result<Self> {
        let refusal =
            |problem| Err(Error::invalid(format!("cannot reduce `{}`: {problem}", executable.report.name)));
        let edges = match reduction {
            Reduction::Min | Reduction::Max if points == 0 => return refusal("there is no point"),
            Reduction::Histogram(edges) if edges.len() < 2 || !edges.is_sorted() => {
                return refusal("a histogram has two edges or more, in rising order");
            }
            Reduction::Histogram(edges) => edges,
            _ => &[],
        };
        let point_bytes: usize = results.iter().map(|&(ty, width)| ty.size() as usize * width).sum();
        let fitting = |bytes: usize| bytes / point_bytes.max(size_of::<f64>());
        let batch_points =
            fitting(BATCH_BYTES).max(BUSY_POINTS.min(fitting(MOST_BATCH_BYTES))).min(points).max(1);
        let tally = |&(ty, width): &(Type, usize)| {
            let lanes = if edges.is_empty() { (LANES / width).clamp(1, batch_points) } else { batch_points };
            Ok(Tally {
                ty,
                width,
                batch: stream.allocate(batch_points * width * ty.size() as usize)?,
                lanes: stream.allocate(lanes * width)?,
                counts: vec![0; edges.len().saturating_sub(1)],
            })
        };
        let (tallies, edges) = (results.iter().map(tally).collect::<Result<_>>()?, stream.upload(edges)?);
        Ok(Self { executable, stream, reduction, tallies, edges, batch_points, done: 0 })
    }

    /// Has `compute` queue the results of the next so many points, and takes them in.
    pub fn add(&mut self, points: usize, compute: impl FnOnce(&[Span<'_>]) -> Result<()>) -> Result<()> {
        if interruption::is_asked() {
            return Err(interrupted());
        }
        let spans = self.tallies.iter().map(|it| it.batch.span().with_len(self.batch_points).part(0, points));
        let spans: Vec<_> = spans.collect();
        compute(&spans)?;
        if self.executable.kernels().flat_map(Kernel::module).any(|module| !module.checks.is_empty()) {
            self.stream.synchronize().map_err(|error| self.counted_from_start(error))?;
        }
        for (tally, &values) in self.tallies.iter().zip(&spans) {
            let is_whole = self.edges.is_empty();
            let lanes =
                if is_whole { tally.lanes.span() } else { tally.lanes.span().part(0, points * tally.width) };
            fold(self.stream, self.reduction, (values, tally.ty), lanes, is_whole && self.done > 0)?;
        }
        for tally in self.tallies.iter_mut().filter(|tally| !tally.counts.is_empty()) {
            let (numbers, stream) = (points * tally.width, self.stream);
            let mut bins = stream.allocate(numbers)?;
            find_bins::launch(stream, numbers, &tally.lanes, &self.edges, &mut bins)?;
            let bins = Array::from_buffer(bins, [numbers], Order::RowMajor)?;
            let counts = bins.lazy().on(stream).bincount(tally.counts.len())?.to_vec()?;
            tally.counts.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
        }
        self.done += points;
        Ok(())
    }

    fn counted_from_start(&self, error: Error) -> Error {
        let Some(mut fault) = error.fault().cloned() else { return error };
        fault.point = fault.point.map(|point| point + self.done as u64);
        fault.into()
    }

    pub fn finish(mut self) -> Result<Reduced> {
        let tallies = std::mem::take(&mut self.tallies);
        tallies.into_iter().map(|tally| self.total(tally)).collect()
    }

    fn total(&self, Tally { ty, width, mut lanes, counts, .. }: Tally) -> Result<Vec<Constant>> {
        if !counts.is_empty() {
            return Ok(counts.into_iter().map(Constant::from).collect());
        } else if self.done == 0 {
            lanes = self.stream.zeros(width)?;
        }
        let wide = self.reduction.wide(ty);
        let totals = folded(self.stream, self.reduction, (lanes, wide), [width, 1])?;
        Ok(totals.into_iter().map(|total| self.reduction.finished(total, wide, self.done)).collect())
    }
}

impl Executable {
    /// The sums or means of all the numbers of a point, by a kernel that stores none of them. `None` if that does not
    /// suit the function or the call. The inputs must be dense.
    pub(crate) fn summed_at_once(
        &self,
        stream: &Stream,
        inputs: &[CallInput<'_>],
        reduction: Reduction<'_>,
    ) -> Result<Option<Vec<Constant>>> {
        let points = self.points(inputs)?;
        let suits = matches!(reduction, Reduction::Sum | Reduction::Mean) && points >= LEAST_SUMMED;
        let Some((function, kernel)) = self.light.as_ref().filter(|_| suits) else { return Ok(None) };
        let write =
            || lanework_plan::summing_kernel(function).map(|module| Kernel::from_module(module, true));
        let Some(kernel) = kernel.get_or_init(write) else { return Ok(None) };
        self.validate(stream.device(), inputs, &[], points)?;

        let width = function.module.entry().results.len();
        let lanes = stream.allocate::<f64>(SUMMING_LANES * width)?;
        let of_kind = |is_array| inputs.iter().filter(move |input| input.points().is_some() == is_array);
        let mut arguments: Vec<_> = of_kind(false).chain(of_kind(true)).map(CallInput::argument).collect();
        arguments.push(Argument::span(lanes.span(), Mode::Overwrite));
        let shape = Shape::blocks(SUMMING_LANES / BLOCK_THREADS, BLOCK_THREADS);
        kernel.compile(stream.device())?.launch_with(stream, shape, &arguments)?;
        drop(arguments);
        let parts = folded(stream, reduction, (lanes, Type::F64), [width, HOST_LANES])?;
        let total = |column| parts.iter().skip(column).step_by(width).sum();
        Ok(Some((0..width).map(|column| reduction.finished(total(column), Type::F64, points)).collect()))
    }
}

/// Combines number `i` of `values` into lane `i` modulo their count.
fn fold(
    stream: &Stream,
    reduction: Reduction<'_>,
    (values, ty): (Span<'_>, Type),
    lanes: Span<'_>,
    continues: bool,
) -> Result<()> {
    static KERNELS: KernelCache<(Binary, Type, Type), Kernel> = KernelCache::new();
    let operator = match reduction {
        Reduction::Min => Binary::Min,
        Reduction::Max => Binary::Max,
        _ => Binary::Add,
    };
    let build = |&key: &_| Ok(Kernel::from_module(folding_kernel(key)?, false));
    let kernel = KERNELS.get_or_build((operator, ty, reduction.wide(ty)), build)?;
    let flag = u32::from(continues).to_le_bytes();
    let mode = if continues { Mode::Update } else { Mode::Overwrite };
    let arguments = [Argument::span(values, Mode::Read), Argument::span(lanes, mode), Argument::bytes(&flag)];
    kernel.compile(stream.device())?.launch_with(stream, lanes.len, &arguments)
}

/// Combines the lanes, which each have `width` numbers of the type `wide`, until at most `left` remain.
fn folded(
    stream: &Stream,
    reduction: Reduction<'_>,
    (mut lanes, wide): (Buffer<f64>, Type),
    [width, left]: [usize; 2],
) -> Result<Vec<f64>> {
    while lanes.len() > left * width {
        let fewer = stream.allocate::<f64>((lanes.len() / width).div_ceil(FAN_IN) * width)?;
        fold(stream, reduction, (lanes.span(), wide), fewer.span(), false)?;
        lanes = fewer;
    }
    lanes.to_vec()
}

/// What changes no total.
fn neutral(operator: Binary, ty: Type) -> Node {
    match (operator, ty) {
        (Binary::Min, Type::F64) => Node::of(f64::INFINITY),
        (Binary::Max, Type::F64) => Node::of(f64::NEG_INFINITY),
        (Binary::Min, Type::I64) => Node::of(i64::MAX),
        (Binary::Max, Type::I64) => Node::of(i64::MIN),
        (Binary::Min, _) => Node::of(u64::MAX),
        _ => Node::of(Constant::from_bits(ty, 0)),
    }
}

fn folding_kernel((operator, ty, wide): (Binary, Type, Type)) -> lanework_record::Result<Module> {
    let mut recorder = Recorder::kernel("reduce_points", None, Module::default())?;
    let r = &mut recorder;
    let apply =
        |r: &mut Recorder, operation, operands: &[Node]| r.apply(operation, operands, Checking::Never);
    let values = r.add_array("values", Layout::of([ty]), ArrayForm::Flat, false)?;
    let lanes = r.add_array("lanes", Layout::of([wide]), ArrayForm::Flat, true)?;
    let continues = r.add_value("continues", Layout::of([Type::U32]))?;
    let (lane, count) = (r.global_index(Axis::X)?, r.special(Special::Extent(Axis::X))?);
    let own = r.element(&lanes, &[lane], Checking::Now)?[0].0;
    let (continues, earlier) = (apply(r, Primitive::Cast(Type::Bool), &continues)?, r.load_slot(own, wide)?);
    let first = r.choose(continues, earlier, neutral(operator, wide))?;

    let (rounds, carried) = r.begin_counted_loop(&[lane, first])?;
    let (index, total) = (carried[0], carried[1]);
    let goes_on = apply(r, Primitive::Compare(Compare::Lt), &[index, values.axes[0].0])?;
    r.begin_if(goes_on)?;
    let slot = r.element(&values, &[index], Checking::Never)?[0].0;
    let term = r.load_slot(slot, ty).and_then(|term| apply(r, Primitive::Cast(wide), &[term]))?;
    let mut next = apply(r, Primitive::Binary(operator), &[total, term])?;
    if operator != Binary::Add {
        for operand in [total, term] {
            let is_nan = apply(r, Primitive::Compare(Compare::Ne), &[operand, operand])?;
            next = r.choose(is_nan, operand, next)?;
        }
    }
    let later = apply(r, Primitive::Binary(Binary::Add), &[index, count])?;
    r.repeat(rounds, &[later, next])?;
    r.begin_else()?;
    r.leave(rounds, &[total])?;
    r.end()?;
    r.abandon_arm()?;
    let total = r.end()?.expect("the loop is left")[0];
    r.store_slot(own, total)?;
    recorder.finish_kernel()
}

/// A value outside the edges gets their number.
#[kernel]
fn find_bins(values: &[f64], edges: &[f64], bins: &mut [usize]) {
    let value = values[grid::index()];
    let mut low = 0;
    let mut high = edges.len() - 1;
    let is_inside = value >= edges[low] && value <= edges[high];
    while high - low > 1 {
        let middle = (low + high) / 2;
        if edges[middle] <= value {
            low = middle;
        } else {
            high = middle;
        }
    }
    bins[grid::index()] = if is_inside { low } else { edges.len() };
}

impl<'a> CallInput<'a> {
    /// What stands for it in a call of some of the points, if its array is dense.
    pub(crate) fn of_points(&self, points: &Range<usize>) -> Self {
        match self {
            Self::Points(span) => Self::Points(span.part(points.start, points.len())),
            Self::Table(span) => Self::Table(*span),
            Self::Written(span) => Self::Written(*span),
            Self::Parameter(bytes) => Self::Parameter(bytes.clone()),
        }
    }
}

fn reduce(
    executable: &Executable,
    inputs: &[CallInput<'_>],
    ty: Type,
    how: Reduction<'_>,
) -> Result<Vec<Constant>> {
    let (points, stream) = (executable.points(inputs)?, executable.device.default_stream());
    if let Some(totals) = executable.summed_at_once(&stream, inputs, how)? {
        return Ok(totals);
    }
    let mut reducer = Reducer::new(executable, &stream, how, (points, &[(ty, 1)]))?;
    for first in (0..points).step_by(reducer.batch_points) {
        let batch = first..points.min(first + reducer.batch_points);
        let inputs: Vec<_> = inputs.iter().map(|input| input.of_points(&batch)).collect();
        reducer.add(batch.len(), |results| executable.launch(&stream, &inputs, results))?;
    }
    Ok(reducer.finish()?.concat())
}

/// These store no results, wait for the work, and give the same bits on each run.
impl<I, T: Numeric> Function<I, T> {
    fn reduced(&self, inputs: impl Inputs<I>, how: Reduction<'_>) -> Result<T> {
        let total = reduce(&self.executable, &inputs.operands(), T::TYPE, how)?[0];
        let narrowed = if total.ty().is_float() { T::from(total.to_f64()) } else { T::from(total.integer()) };
        narrowed.ok_or_else(|| Error::invalid(format!("the sum of {self:?} overflows `{}`", T::TYPE)))
    }

    /// The sum of the results. It is added in 64 bits.
    ///
    /// ```
    /// # use lanework::prelude::*;
    /// let device = Device::best()?;
    /// let (square, x) = (device.compile(|x: &Val<f64>| *x * *x)?, device.upload(&[1.0, 2.0, 3.0])?);
    /// assert_eq!((square.sum(&x)?, square.min(&x)?, square.max(&x)?), (14.0, 1.0, 9.0));
    /// assert_eq!(square.histogram(&x, &[0.0, 5.0, 9.0])?, [2, 1]);
    /// # Ok::<(), lanework::Error>(())
    /// ```
    pub fn sum(&self, inputs: impl Inputs<I>) -> Result<T> {
        self.reduced(inputs, Reduction::Sum)
    }

    /// The mean of the results; NaN if there is none.
    pub fn mean(&self, inputs: impl Inputs<I>) -> Result<f64> {
        Ok(reduce(&self.executable, &inputs.operands(), T::TYPE, Reduction::Mean)?[0].to_f64())
    }

    /// The least result, or NaN if one is. With no point it is an error.
    pub fn min(&self, inputs: impl Inputs<I>) -> Result<T> {
        self.reduced(inputs, Reduction::Min)
    }

    /// The greatest result, likewise.
    pub fn max(&self, inputs: impl Inputs<I>) -> Result<T> {
        self.reduced(inputs, Reduction::Max)
    }

    /// How many results lie between each two of `edges`. A bin holds its lower edge, and the last holds both.
    pub fn histogram(&self, inputs: impl Inputs<I>, edges: &[f64]) -> Result<Vec<u64>> {
        let counts = reduce(&self.executable, &inputs.operands(), T::TYPE, Reduction::Histogram(edges))?;
        Ok(counts.into_iter().map(Constant::bits).collect())
    }
}
