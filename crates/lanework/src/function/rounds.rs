//! Runs a rounds plan. The host starts each round, so the call returns when its points are done.

use std::ops::Range;

use lanework_backend::interruption;
use lanework_plan::{COLUMN_POINTS, MAX_BATCH_POINTS, PlannedRounds, RowArray};

use super::Executable;
use super::batches::{self, CallMemory, Few};
use super::interruption::interrupted;
use crate::runtime::{self, Argument, Mode, Span};
use crate::{Buffer, CompiledKernel, DeviceKind, Queue, Result};

/// The threads of an errand that a multiprocessor surely holds at once.
const THREADS_AT_ONCE: u32 = 256;

/// The memory in which rows pass between the driver and the errands.
struct RowBuffers {
    requests: Buffer<u8>,
    answers: Buffer<u8>,
    slots: u64,
}

/// How many rows waited for an errand in the last round, and in the one before.
#[derive(Clone, Copy, Default)]
struct ErrandDemand([u32; 2]);

impl ErrandDemand {
    /// The rows that are run before the host has the new count, so that the device does not wait for it. Any past that
    /// count still hold the last round's requests, which may be answered again. `fill` rows fill the device once.
    fn expected(self, fill: u32) -> u32 {
        match self.0 {
            [_, 0] => 0,
            [last, _] if last <= fill => last,
            // The count may fall steeply.
            [last, _] => (last / 4 / fill).max(1) * fill,
        }
    }
}

impl Executable {
    #[track_caller]
    pub(super) fn run_rounds(
        &self,
        queue: &impl Queue,
        (rounds, driver): (&PlannedRounds, &CompiledKernel),
        points: Range<u64>,
        call: &CallMemory<'_>,
    ) -> Result<()> {
        runtime::refuse_while_recording("a function with the rounds plan, whose host starts each round,")?;
        let (plan, device) = (&self.plan, &self.device);
        let whole_blocks = (points.end - points.start).next_multiple_of(plan.scratch_group_points);
        let ([state, requests, answers], slots) = batches::largest_batch(plan, whole_blocks, |slots| {
            let bytes =
                [plan.scratch_bytes(slots), slots * rounds.request_bytes, slots * rounds.answer_bytes];
            let [state, requests, answers] = bytes.map(|bytes| batches::scratch(queue, bytes));
            Ok([state?, requests?, answers?])
        })?;
        let buffers = RowBuffers { requests, answers, slots };
        let runs_ahead = device.kind() == DeviceKind::Cuda;
        let fill = device.info().limits.multiprocessors.max(1) * THREADS_AT_ONCE;

        // The counts have a stream of their own, so that they need not wait for the errands.
        let (courier, mut demands) = (device.stream()?, vec![ErrandDemand::default(); rounds.errands.len()]);
        let mut counts = device.pinned::<u32>(PlannedRounds::WAITING + demands.len())?;
        let mut first = points.start;
        loop {
            let count = MAX_BATCH_POINTS.min(points.end - first);
            let (batch, counters) = ([first, count].map(u64::to_le_bytes), courier.upload(&counts)?);
            let is_first = first == 0 && counts[PlannedRounds::HAS_BEGUN] == 0;
            let own = [
                (buffers.requests.span(), Mode::Write),
                (buffers.answers.span(), Mode::Read),
                (counters.span(), Mode::Update),
            ];
            let arguments = (call.arguments(plan, (state.span(), batch.as_flattened()), is_first))
                .chain(own.map(|(span, mode)| Argument::span(span, mode)))
                .chain(call.last);
            driver.launch_with(queue, self.shape(0, slots), &arguments.collect::<Few<_>>())?;
            let on_their_way = courier.download_async(&counters, counts)?;
            let early: Few<_> =
                demands.iter().map(|it| if runs_ahead { it.expected(fill) } else { 0 }).collect();
            self.run_errands(queue, rounds, early.iter().map(|&rows| 0..rows), &buffers, call)?;
            counts = on_their_way.wait()?;

            let waiting = &counts[PlannedRounds::WAITING..];
            demands
                .iter_mut()
                .zip(waiting)
                .for_each(|(demand, &rows)| *demand = ErrandDemand([rows, demand.0[0]]));
            let is_quiet = waiting.iter().all(|&rows| rows == 0);
            let is_open = counts[PlannedRounds::PHASE] == 0;
            if is_quiet && (is_open || u64::from(counts[PlannedRounds::TAKEN]) >= count) {
                first += count;
                if first == points.end {
                    return Ok(());
                }
                counts.fill(0);
            } else if interruption::is_asked() {
                call.results.iter().for_each(Span::interrupt);
                return Err(interrupted());
            } else {
                let late = early.iter().zip(waiting).map(|(&done, &rows)| done..rows);
                self.run_errands(queue, rounds, late, &buffers, call)?;
                let next_phase = (counts[PlannedRounds::PHASE] + 1) % rounds.period;
                counts[PlannedRounds::PHASE] = if is_quiet { 0 } else { next_phase };
                counts[PlannedRounds::HAS_BEGUN] = 1;
                counts[PlannedRounds::WAITING..].fill(0);
            }
        }
    }

    /// Queues some rows of each errand.
    #[track_caller]
    fn run_errands(
        &self,
        queue: &impl Queue,
        rounds: &PlannedRounds,
        rows: impl Iterator<Item = Range<u32>>,
        RowBuffers { requests, answers, slots }: &RowBuffers,
        call: &CallMemory<'_>,
    ) -> Result<()> {
        let mut compiled = &self.compiled[self.plan.kernels.len()..];
        for (errand, rows) in rounds.errands.iter().zip(rows) {
            let own = compiled.split_off(..errand.function.kernels.len()).expect("each kernel is compiled");
            if !rows.is_empty() {
                let results = spans(answers, &errand.outputs, *slots, rows.end);
                let arrays = spans(requests, &errand.inputs, *slots, rows.end);
                let call = CallMemory {
                    own: call.own.iter().copied().collect(),
                    arrays,
                    results: &results,
                    last: None,
                };
                batches::run(queue, (&errand.function, own), rows.start.into()..rows.end.into(), &call)?;
            }
        }
        Ok(())
    }
}

/// The groups that hold the first `rows` of each array in a buffer.
fn spans<'a>(buffer: &'a Buffer<u8>, arrays: &[RowArray], slots: u64, rows: u32) -> Few<Span<'a>> {
    let rows = rows.next_multiple_of(COLUMN_POINTS) as usize;
    let part = |array: &RowArray| {
        buffer.span().part((array.start * slots) as usize, rows * array.row_bytes as usize)
    };
    arrays.iter().map(|array| part(array).with_len(rows)).collect()
}
