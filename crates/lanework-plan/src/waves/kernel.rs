//! The kernel: a round for each group of points, and in that a loop over levels, in which each warp runs its steps from the table.

use lanework_ir::{
    Axis, Binary, Builder, Compare, Function, Memory, MemoryId, Module, Op, Space, Special, Type, Value,
};

use super::block::WaveBlock;
use super::body::emit_case;
use super::memory::RecordPlaces;
use super::table::{ENDS_LEVEL, IDLE, LAG_SHIFT, LENGTH_SHIFT, StepTable};
use super::tasks::{Tasks, UNIT};
use super::thread_place::{TableRow, ThreadPlace, row_words};
use crate::code::{is_below, name_point, only_if, scale_and_add, with};
use crate::frame::KernelFrame;

/// `count` bits of a `U32`, from bit `first` on.
fn bits(builder: &mut Builder, value: Value, first: u32, count: u32) -> Value {
    let shifted = with(builder, Binary::Shr, value, first);
    with(builder, Binary::And, shifted, (1 << count) - 1)
}

/// The thread's warp, its row in each step, and its point in the block. Stripes come first among the lanes.
fn position(builder: &mut Builder, shape: WaveBlock) -> [Value; 3] {
    let [stripes, points, lanes] = [shape.stripes(), shape.points, shape.warp_size].map(u32::ilog2);
    let thread = builder.special(Special::ThreadIndex(Axis::X));
    let stripe = bits(builder, thread, 0, stripes);
    let bundle = bits(builder, thread, stripes + points, lanes - stripes - points);
    let row = scale_and_add(builder, bundle, shape.stripes(), stripe);
    [with(builder, Binary::Shr, thread, lanes), row, bits(builder, thread, stripes, points)]
}

/// Builds the entry function, and adds its memories to `module`.
pub(super) fn build(
    module: &mut Module,
    frame: &KernelFrame,
    shape: WaveBlock,
    places: &RecordPlaces,
    table: &StepTable<'_>,
    tasks: &Tasks,
) -> Function {
    let mut add = |name: &str, space| {
        module.add_memory(Memory { name: name.into(), space, element_size: UNIT, align: UNIT })
    };
    let steps = add("steps", Space::Table(table.bytes.as_slice().into()));
    let memories = [add("records", Space::DynamicShared), frame.scratch];
    let mut builder = Builder::new("", &[]);
    let b = &mut builder;

    let [warp, row, own_point] = position(b, shape);
    let block = b.special(Special::BlockIndex(Axis::X));
    let (first, count) = frame.batch(b);
    let count = b.cast(count, Type::U32);
    let unit = scale_and_add(b, warp, table.warp_units, row);
    let first_row = [vec![unit], row_words(b, steps, 0, unit)].concat();

    let blocks = b.special(Special::BlockCount(Axis::X));
    let [start, stride] = [block, blocks].map(|blocks| with(b, Binary::Mul, blocks, shape.points));
    let end = scale_and_add(b, stride, table.greatest_lag, count);
    let origins = [own_point, scale_and_add(b, block, places.units[1] as u32, own_point)];
    let zero = b.constant(0u32);
    let (rounds, round) = b.begin_loop(&[start, zero]);
    let newest = b.binary(Binary::Add, round[0], own_point);
    let (batch, number) = ((first, count), round[1]);
    let writer =
        RoundWriter { tasks, table, places, shape, steps, memories, origins, batch, stride, newest, number };

    let (levels, level) = b.begin_loop(&[vec![zero], first_row].concat());
    let (next, point) = writer.level(b, &level[1..]);
    b.push(Op::Barrier, None);
    if !module.checks.is_empty() {
        // A thread that failed a check has left its records unwritten.
        b.push(Op::StopIfFaulted, None);
    }
    let (passed, barriers) = (with(b, Binary::Add, level[0], 1), b.constant(table.barriers));
    repeat_while_below(b, levels, &[vec![passed], next].concat(), barriers);
    let next_round = [b.binary(Binary::Add, round[0], stride), with(b, Binary::Add, number, 1)];
    repeat_while_below(b, rounds, &next_round, end);
    name_point(builder.finish(&[]), point)
}

struct RoundWriter<'a> {
    tasks: &'a Tasks,
    table: &'a StepTable<'a>,
    places: &'a RecordPlaces,
    shape: WaveBlock,
    steps: MemoryId,
    /// Shared memory and scratch memory, and the unit in each where the thread's point starts.
    memories: [MemoryId; 2],
    origins: [Value; 2],
    /// The batch's first point, and the number of its points.
    batch: (Value, Value),
    /// Points from one round to the next.
    stride: Value,
    /// The point that the thread begins in this round, and the rounds before it.
    newest: Value,
    number: Value,
}

impl RoundWriter<'_> {
    /// Runs a warp's steps up to the next barrier. A row of the table is given as its unit and its first words. Gives the
    /// row after the last, and the point that the steps' checks name.
    fn level(&self, b: &mut Builder, first_row: &[Value]) -> (Vec<Value>, Value) {
        let (steps, step) = b.begin_loop(first_row);
        let row = TableRow { unit: step[0], first_words: step[1..].to_vec() };
        let header = row.first_words[0];
        let length = bits(b, header, LENGTH_SHIFT, LAG_SHIFT - LENGTH_SHIFT);
        let next_unit = scale_and_add(b, length, self.shape.rows_per_step() as u32, row.unit);
        let next = [vec![next_unit], row_words(b, self.steps, 0, next_unit)].concat();

        let (thread, has_point) = self.place(b, header);
        let [zero, idle] = [0, IDLE].map(|number| b.constant(number));
        let (case, surplus) = (with(b, Binary::And, header, IDLE), b.select(has_point, zero, idle));
        let (case, cases) = (b.binary(Binary::Or, case, surplus), &self.table.cases);
        let is_busy = is_below(b, case, cases.len() as u32);
        only_if(b, Some(is_busy), |b| {
            dispatch(b, 0..cases.len(), case, &|b, case| {
                emit_case(b, self.tasks, cases[case], &thread, &row)
            });
        });
        let flag = b.constant(ENDS_LEVEL);
        let is_last = b.compare(Compare::Le, flag, header);
        b.jump_if(is_last, |b| b.break_to(steps, &next));
        b.continue_to(steps, &next);
        (b.end(&vec![Type::U32; next.len()]), thread.point)
    }

    /// The thread's place in the step with this header, and whether it has a point there.
    fn place(&self, b: &mut Builder, header: Value) -> (ThreadPlace, Value) {
        let lag = match self.table.greatest_lag {
            0 => b.constant(0u32),
            _ => bits(b, header, LAG_SHIFT, ENDS_LEVEL.ilog2() - LAG_SHIFT),
        };
        // In the first rounds, the index of a point that lags wraps round, and so is past the last.
        let behind = b.binary(Binary::Mul, lag, self.stride);
        let in_batch = b.binary(Binary::Sub, self.newest, behind);
        let has_point = b.compare(Compare::Lt, in_batch, self.batch.1);
        let in_batch = b.cast(in_batch, Type::U64);
        let begun = b.binary(Binary::Sub, self.number, lag);
        let (side, [shared, scratch]) = (with(b, Binary::And, begun, 1), self.origins);
        let thread = ThreadPlace {
            table: self.steps,
            table_pitch: self.shape.rows_per_step() as u32,
            memories: self.memories,
            pitch: self.places.pitch,
            origins: [shared, scratch, scale_and_add(b, side, self.places.alternation, shared)],
            point: b.binary(Binary::Add, self.batch.0, in_batch),
        };
        (thread, has_point)
    }
}

/// Closes a loop that goes on with `next` while the first of those is below `limit`.
fn repeat_while_below(b: &mut Builder, region: Value, next: &[Value], limit: Value) {
    let is_done = b.compare(Compare::Le, limit, next[0]);
    b.jump_if(is_done, |b| b.break_to(region, &[]));
    b.continue_to(region, next);
    b.end(&[]);
}

/// A binary search for the case, at most 16 deep.
fn dispatch(
    b: &mut Builder,
    cases: std::ops::Range<usize>,
    wanted: Value,
    emit: &dyn Fn(&mut Builder, usize),
) -> Vec<Value> {
    if cases.len() < 2 {
        cases.for_each(|case| emit(b, case));
        return Vec::new();
    }
    let middle = cases.start + cases.len() / 2;
    let is_low = is_below(b, wanted, middle as u32);
    let low = |b: &mut Builder| dispatch(b, cases.start..middle, wanted, emit);
    b.if_else(is_low, low, |b| dispatch(b, middle..cases.end, wanted, emit))
}
