//! Launches a plan's kernels over one batch of points after another.

use std::ops::Range;

use lanework_plan::{PlannedArgument, PlannedFunction, PlannedKernel};
use smallvec::SmallVec;

use super::signature::sealed::CallInput;
use crate::runtime::{self, Argument, Mode, Span};
use crate::{CompiledKernel, ErrorKind, Queue, Result, Shape};

/// A list that a usual call keeps off the heap.
pub(super) type Few<T> = SmallVec<[T; 8]>;

/// What a call passes to each kernel.
pub(super) struct CallMemory<'a> {
    pub own: Few<&'a CallInput<'a>>,
    pub arrays: Few<Span<'a>>,
    pub results: &'a [Span<'a>],
    /// It follows all other arguments.
    pub last: Option<Argument<'a>>,
}

impl<'a> CallMemory<'a> {
    pub fn new(inputs: &'a [CallInput<'a>], results: &'a [Span<'a>], last: Option<Argument<'a>>) -> Self {
        let own = inputs.iter().filter(|input| input.points().is_none()).collect();
        Self { own, arrays: inputs.iter().filter_map(CallInput::points).copied().collect(), results, last }
    }

    /// The plan's arguments. Only the first launch may forget a fault in what it writes: any later one would be this call's.
    pub fn arguments<'b>(
        &'b self,
        plan: &'b PlannedFunction,
        (scratch, batch): (Span<'b>, &'b [u8]),
        is_first: bool,
    ) -> impl Iterator<Item = Argument<'b>> {
        let mode = move |later| if is_first { Mode::Overwrite } else { later };
        plan.arguments.iter().map(move |argument| match *argument {
            PlannedArgument::Own(index) => self.own[index].argument(),
            PlannedArgument::Input(index) => Argument::span(self.arrays[index], Mode::Read),
            PlannedArgument::Output(index) => Argument::span(self.results[index], mode(Mode::Write)),
            PlannedArgument::Scratch => Argument::span(scratch, mode(Mode::Update)),
            PlannedArgument::Batch => Argument::bytes(batch),
        })
    }
}

#[inline]
pub(super) fn shape(kernel: &PlannedKernel, points: u64) -> Shape {
    Shape::blocks(kernel.blocks(points) as usize, kernel.block_threads as usize)
        .shared_bytes(kernel.shared_bytes as usize)
}

/// What `allocate` gives for a batch, and the points of that batch. Batches shrink while the device has no room for them.
#[inline]
pub(super) fn largest_batch<T>(
    plan: &PlannedFunction,
    points: u64,
    allocate: impl Fn(u64) -> Result<T>,
) -> Result<(T, u64)> {
    let mut batch = plan.batch_points.min(points);
    loop {
        match allocate(batch) {
            Err(error) if error.kind() == ErrorKind::OutOfMemory && batch > plan.scratch_group_points => {
                batch = (batch / 2).next_multiple_of(plan.scratch_group_points);
            }
            memory => return Ok((memory?, batch)),
        }
    }
}

#[inline]
pub(super) fn scratch(queue: &impl Queue, bytes: u64) -> Result<crate::Buffer<u8>> {
    runtime::scratch(queue, usize::try_from(bytes).unwrap_or(usize::MAX))
}

#[track_caller]
pub(super) fn run(
    queue: &impl Queue,
    (plan, compiled): (&PlannedFunction, &[CompiledKernel]),
    Range { start: mut first, end }: Range<u64>,
    call: &CallMemory<'_>,
) -> Result<()> {
    let (scratch, batch_points) =
        largest_batch(plan, end - first, |points| scratch(queue, plan.scratch_bytes(points)))?;
    // With no points, one launch of no blocks still passes a fault on from the inputs to the results.
    loop {
        let count = batch_points.min(end - first);
        let batch = [first, count].map(u64::to_le_bytes);
        for (index, (kernel, planned)) in compiled.iter().zip(&plan.kernels).enumerate() {
            let arguments =
                call.arguments(plan, (scratch.span(), batch.as_flattened()), first == 0 && index == 0);
            kernel.launch_with(
                queue,
                shape(planned, count),
                &arguments.chain(call.last).collect::<Few<_>>(),
            )?;
        }
        first += count;
        if first == end {
            return Ok(());
        }
    }
}

impl<'a> CallInput<'a> {
    pub(super) fn points(&self) -> Option<&Span<'a>> {
        if let Self::Points(span) = self { Some(span) } else { None }
    }

    pub(super) fn argument(&self) -> Argument<'_> {
        match self {
            Self::Points(span) | Self::Table(span) => Argument::span(*span, Mode::Read),
            Self::Written(span) => Argument::span(*span, Mode::Write),
            Self::Parameter(bytes) => Argument::bytes(bytes),
        }
    }
}
