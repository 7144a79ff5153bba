//! Runs a rounds plan. The host starts each round, so the call returns when its points are done.

use std::ops::Range;

use lanework_backend::interruption;
use lanework_plan::{MAX_BATCH_POINTS, PlannedRounds, RowArray};

use super::Executable;
use super::batches::{self, CallMemory, Few};
use super::interruption::interrupted;
use crate::runtime::{self, Argument, Mode, Span};
use crate::{Buffer, CompiledKernel, Queue, Result};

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
        let plan = &self.plan;
        let whole_blocks = (points.end - points.start).next_multiple_of(plan.scratch_group_points);
        let ([state, requests, answers], slots) = batches::largest_batch(plan, whole_blocks, |slots| {
            let bytes =
                [plan.scratch_bytes(slots), slots * rounds.request_bytes, slots * rounds.answer_bytes];
            let [state, requests, answers] = bytes.map(|bytes| batches::scratch(queue, bytes));
            Ok([state?, requests?, answers?])
        })?;

        let (mut first, mut counts) =
            (points.start, vec![0u32; PlannedRounds::WAITING + rounds.errands.len()]);
        loop {
            let count = MAX_BATCH_POINTS.min(points.end - first);
            let (batch, counters) = ([first, count].map(u64::to_le_bytes), self.device.upload(&counts)?);
            let is_first = first == 0 && counts[PlannedRounds::HAS_BEGUN] == 0;
            let own = [
                (requests.span(), Mode::Write),
                (answers.span(), Mode::Read),
                (counters.span(), Mode::Update),
            ];
            let arguments = (call.arguments(plan, (state.span(), batch.as_flattened()), is_first))
                .chain(own.map(|(span, mode)| Argument::span(span, mode)))
                .chain(call.last);
            driver.launch_with(queue, self.shape(0, slots), &arguments.collect::<Few<_>>())?;
            counts = counters.to_vec()?;

            if counts[PlannedRounds::WAITING..].iter().all(|&rows| rows == 0) {
                first += count;
                if first == points.end {
                    return Ok(());
                }
                counts.fill(0);
            } else if interruption::is_asked() {
                call.results.iter().for_each(Span::interrupt);
                return Err(interrupted());
            } else {
                self.run_errands(
                    queue,
                    rounds,
                    &counts[PlannedRounds::WAITING..],
                    (&requests, &answers, slots),
                    call,
                )?;
                counts[PlannedRounds::HAS_BEGUN] = 1;
                counts[PlannedRounds::WAITING..].fill(0);
            }
        }
    }

    #[track_caller]
    fn run_errands(
        &self,
        queue: &impl Queue,
        rounds: &PlannedRounds,
        waiting: &[u32],
        (requests, answers, slots): (&Buffer<u8>, &Buffer<u8>, u64),
        call: &CallMemory<'_>,
    ) -> Result<()> {
        let mut compiled = &self.compiled[self.plan.kernels.len()..];
        for (errand, &rows) in rounds.errands.iter().zip(waiting) {
            let own = compiled.split_off(..errand.function.kernels.len()).expect("each kernel is compiled");
            if rows > 0 {
                let rows = rows as usize;
                let results = spans(answers, &errand.outputs, slots, rows);
                let arrays = spans(requests, &errand.inputs, slots, rows);
                let call = CallMemory {
                    own: call.own.iter().copied().collect(),
                    arrays,
                    results: &results,
                    last: None,
                };
                batches::run(queue, (&errand.function, own), 0..rows as u64, &call)?;
            }
        }
        Ok(())
    }
}

/// The first `rows` of each array in a buffer.
fn spans<'a>(buffer: &'a Buffer<u8>, arrays: &[RowArray], slots: u64, rows: usize) -> Few<Span<'a>> {
    let part = |array: &RowArray| {
        buffer.span().part((array.start * slots) as usize, rows * array.row_bytes as usize)
    };
    arrays.iter().map(|array| part(array).with_len(rows)).collect()
}
