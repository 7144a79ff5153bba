//! Sums, extremes and histograms of a function's results over its points.
//!
//! A function that one thread runs in one kernel is left to [`Summing`]. For any other, and for few points, the results
//! of one batch at a time are stored, and stay in the device's cache.

use std::ops::Range;

use lanework_backend::interruption;
use lanework_ir::{Constant, Type};
use lanework_plan::Total;

use super::interruption::interrupted;
use super::lanes::SumLanes;
use super::{CallInput, Executable, Function, Inputs, Summing};
use crate::runtime::Span;
use crate::scalar::Numeric;
use crate::{Buffer, Error, Kernel, Result, Stream};

/// The results of a batch take about so many bytes,
const BATCH_BYTES: usize = 32 << 20;
/// unless those are too few points to keep a GPU busy; and then at most so many.
const BUSY_POINTS: usize = 1 << 17;
const MOST_BATCH_BYTES: usize = 1 << 30;

/// The lanes for a batch's numbers.
const LANES: usize = 1 << 18;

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

    /// What the lanes make of the numbers, and the edges of any bins.
    pub(crate) fn total(self) -> (Total, &'a [f64]) {
        match self {
            Self::Sum => (Total::Sum, &[]),
            Self::Mean => (Total::FloatSum, &[]),
            Self::Min => (Total::Min, &[]),
            Self::Max => (Total::Max, &[]),
            Self::Histogram(edges) => (Total::Counts, edges),
        }
    }

    /// Its results, from the totals of so many points.
    pub(crate) fn finished(self, mut totals: Vec<Constant>, points: usize) -> Vec<Constant> {
        if self == Self::Mean {
            totals.iter_mut().for_each(|total| *total = (total.to_f64() / points as f64).into());
        }
        totals
    }
}

/// Whether the sum of so many numbers may outgrow the 64 bits that it is added in.
pub(crate) fn may_wrap(ty: Type, points: usize) -> bool {
    ty.is_integer() && (points as u128) << (8 * ty.size()) > 1 << 64
}

/// A sum that has wrapped is 2⁶⁴ or more from the true one, which the floats of a mean come close to.
pub(crate) fn has_wrapped(sum: Constant, mean: Constant, points: usize) -> bool {
    (mean.to_f64() * points as f64 - sum.to_f64()).abs() > 2f64.powi(63)
}

/// For each result of the function, its reduced numbers.
pub type Reduced = Vec<Vec<Constant>>;

impl Executable {
    /// Refuses a reduction that has no result. For any other, it gives the way that stores no number, if that suits.
    pub(crate) fn begin_reduction(
        &self,
        reduction: Reduction<'_>,
        points: usize,
    ) -> Result<Option<&Summing>> {
        let problem = match reduction {
            Reduction::Min | Reduction::Max if points == 0 => "there is no point",
            Reduction::Histogram(edges) if edges.len() < 2 || !edges.is_sorted() => {
                "a histogram has two edges or more, in rising order"
            }
            _ => {
                return Ok(self
                    .summing
                    .as_ref()
                    .filter(|it| it.suits(&self.device, reduction.total().0, points)));
            }
        };
        Err(Error::invalid(format!("cannot reduce `{}`: {problem}", self.report.name)))
    }
}

/// One result, as it is being reduced.
struct RunningResult<'a> {
    ty: Type,
    /// Numbers for each point.
    width: usize,
    batch: Buffer<u8>,
    lanes: SumLanes<'a>,
}

/// A reduction under way, in batches.
pub(crate) struct Reducer<'a> {
    executable: &'a Executable,
    stream: &'a Stream,
    reduction: Reduction<'a>,
    tallies: Vec<RunningResult<'a>>,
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
        let point_bytes: usize = results.iter().map(|&(ty, width)| ty.size() as usize * width).sum();
        let fitting = |bytes: usize| bytes / point_bytes.max(size_of::<f64>());
        let batch_points =
            fitting(BATCH_BYTES).max(BUSY_POINTS.min(fitting(MOST_BATCH_BYTES))).min(points).max(1);
        let (total, edges) = reduction.total();
        let tally = |&(ty, width): &(Type, usize)| {
            let lanes =
                SumLanes::new(stream, total, edges, [(LANES / width).clamp(1, batch_points) * width, 1])?;
            Ok(RunningResult {
                ty,
                width,
                batch: stream.allocate(batch_points * width * ty.size() as usize)?,
                lanes,
            })
        };
        let tallies = results.iter().map(tally).collect::<Result<_>>()?;
        Ok(Self { executable, stream, reduction, tallies, batch_points, done: 0 })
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
            tally.lanes.take_stored(values, tally.ty, self.done > 0)?;
        }
        self.done += points;
        Ok(())
    }

    fn counted_from_start(&self, error: Error) -> Error {
        let Some(mut fault) = error.fault().cloned() else { return error };
        fault.point = fault.point.map(|point| point + self.done as u64);
        fault.into()
    }

    pub fn finish(self) -> Result<Reduced> {
        let (total, _) = self.reduction.total();
        let finish = |&RunningResult { ty, width, ref lanes, .. }: &RunningResult| {
            let totals = if self.done > 0 || total == Total::Counts {
                lanes.finish(&vec![ty; width])?
            } else {
                vec![Constant::from_bits(total.wide(ty), 0); width]
            };
            Ok(self.reduction.finished(totals, self.done))
        };
        self.tallies.iter().map(finish).collect()
    }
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
    if let Some(summing) = executable.begin_reduction(how, points)? {
        executable.validate(stream.device(), inputs, &[], points)?;
        let kernel = summing.kernel(stream.device(), how.total().0)?;
        let totals = summing.run((&stream, &kernel), how.total(), (inputs, None), (points, None))?;
        return Ok(how.finished(totals, points));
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
        let inputs = inputs.operands();
        let total = reduce(&self.executable, &inputs, T::TYPE, how)?[0];
        let mut narrowed =
            if total.ty().is_float() { T::from(total.to_f64()) } else { T::from(total.integer()) };
        let points = self.executable.points(&inputs)?;
        if how == Reduction::Sum && may_wrap(T::TYPE, points) {
            let mean = reduce(&self.executable, &inputs, T::TYPE, Reduction::Mean)?[0];
            narrowed.take_if(|_| has_wrapped(total, mean, points));
        }
        narrowed.ok_or_else(|| Error::invalid(format!("the sum of {self:?} overflows `{}`", T::TYPE)))
    }

    /// The sum of the results, which are added in 64 bits. An integer one that does not fit its type is an error; to learn
    /// that of an `i64` or a `u64`, the function runs twice.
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
