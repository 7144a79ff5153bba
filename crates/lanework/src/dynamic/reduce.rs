//! Reductions over a grid of points. Where it goes through in batches, those are smaller grids.

use lanework_ir::Constant;

use super::{CallArgument, Function, PointGrid, PointStrides};
pub use crate::function::reduce::{Reduced, Reduction};
use crate::function::reduce::{Reducer, has_wrapped, may_wrap};
use crate::function::{CallInput, Summing};
use crate::runtime::Argument;
use crate::{Result, Stream};

/// Dense arrays stay aligned for wide accesses if they are cut at multiples of so many points.
const ALIGNED_POINTS: usize = 16;

impl Function {
    /// Reduces each result over the points, and stores none. The numbers of a result must have one type.
    pub fn reduce(
        &self,
        stream: &Stream,
        layout: &PointGrid<'_>,
        inputs: &[CallArgument<'_>],
        reduction: Reduction<'_>,
    ) -> Result<Reduced> {
        let points = layout.points()?;
        let operands = self.operands(points, inputs, self.results.len())?;
        layout.check(self.arrays_among(&operands)).map_err(|problem| self.refusal(problem))?;
        let mut results = Vec::new();
        for port in &self.results {
            let ty = port.fields[0].1;
            if port.fields.iter().any(|&(_, other)| other != ty) {
                return Err(self.refusal(format!("{} has numbers of several types", port.name)));
            }
            results.push((ty, port.fields.len()));
        }
        if let Some(summing) = self.executable.begin_reduction(reduction, points)? {
            let totals = self.summed(summing, stream, (layout, &operands), reduction)?;
            if let Reduction::Histogram(_) = reduction {
                return Ok(vec![totals]);
            }
            let mut totals = reduction.finished(totals, points).into_iter();
            return Ok(results.iter().map(|&(_, width)| totals.by_ref().take(width).collect()).collect());
        }
        let mut reducer = Reducer::new(&self.executable, stream, reduction, (points, &results))?;

        // A batch is some rows of this axis, and all of each later one.
        let shape = layout.shape;
        let inner = |axis: usize| shape.iter().skip(axis + 1).product::<usize>();
        let axis = (0..shape.len()).find(|&axis| inner(axis) <= reducer.batch_points).unwrap_or(0);
        let (length, row) = (shape.get(axis).copied().unwrap_or(1), inner(axis).max(1));
        let most = reducer.batch_points / row;
        let most = if most < length && most > ALIGNED_POINTS { most - most % ALIGNED_POINTS } else { most };
        let mut first = 0;
        while first < points {
            let rows = most.min(length - first / row % length);
            let part: Vec<_> = [rows].into_iter().chain(shape.iter().copied().skip(axis + 1)).collect();
            let moved = |strides: &PointStrides| {
                let along = |axis: usize| (first / inner(axis) % shape[axis]) as isize * strides.points[axis];
                let start = strides.start.wrapping_add_signed((0..shape.len()).map(along).sum());
                let points = if shape.is_empty() { vec![0] } else { strides.points[axis..].into() };
                PointStrides { start, points, scalars: strides.scalars.clone() }
            };
            let strides: Vec<_> = layout.strides.iter().map(|it| it.as_ref().map(moved)).collect();
            let (batch, mut arrays) = (first..first + rows * row, 0..);
            let is_strided = |operand: &CallInput<'_>| match operand {
                CallInput::Points(_) => arrays.next().and_then(|array| layout.strides_of(array)).is_some(),
                _ => false,
            };
            let operands = operands.iter().zip(operands.iter().map(is_strided)).map(
                |(operand, is_strided)| match operand {
                    CallInput::Points(span) if is_strided => CallInput::Points(span.with_len(batch.len())),
                    _ => operand.of_points(&batch),
                },
            );
            let (operands, grid): (Vec<_>, _) =
                (operands.collect(), PointGrid { shape: &part, strides: &strides });
            reducer.add(batch.len(), |results| self.launch_spans(stream, &grid, &operands, results))?;
            first = batch.end;
        }
        reducer.finish()
    }

    /// As [`reduce`](Self::reduce) for a sum, with an error where that would wrap. If one can, the function runs twice.
    pub fn exact_sum(
        &self,
        stream: &Stream,
        layout: &PointGrid<'_>,
        inputs: &[CallArgument<'_>],
    ) -> Result<Reduced> {
        let (sums, points) = (self.reduce(stream, layout, inputs, Reduction::Sum)?, layout.points()?);
        if self.results.iter().any(|port| may_wrap(port.fields[0].1, points)) {
            let means = self.reduce(stream, layout, inputs, Reduction::Mean)?;
            for ((port, sums), means) in self.results.iter().zip(&sums).zip(means) {
                let ty = sums[0].ty();
                if ty.is_integer()
                    && sums.iter().zip(means).any(|(&sum, mean)| has_wrapped(sum, mean, points))
                {
                    return Err(self.refusal(format!("the sum of {} overflows `{ty}`", port.name)));
                }
            }
        }
        Ok(sums)
    }

    fn summed(
        &self,
        summing: &Summing,
        stream: &Stream,
        (layout, operands): (&PointGrid<'_>, &[CallInput<'_>]),
        reduction: Reduction<'_>,
    ) -> Result<Vec<Constant>> {
        let (device, points, (total, edges)) = (stream.device(), layout.points()?, reduction.total());
        self.executable.validate(device, operands, &[], points)?;
        let arrays = self.arrays_among(operands);
        let (kernel, words) = if layout.strides.iter().all(Option::is_none) {
            (summing.kernel(device, total)?, None)
        } else {
            let ports = || arrays.clone().map(|(port, _)| port);
            let (form, words) = layout.describe(arrays.clone(), ports().map(|port| port.align));
            let kernel = self.strided_totals.get_or_build((total, form), |(_, form)| {
                summing.variant(device, total, |module, memories| {
                    form.apply(module, memories.iter().copied().zip(ports()));
                })
            })?;
            (kernel, Some(words))
        };
        let last = words.as_deref().map(Argument::bytes);
        summing.run((stream, &kernel), (total, edges), (operands, last), (points, Some(&self.parts)))
    }
}
