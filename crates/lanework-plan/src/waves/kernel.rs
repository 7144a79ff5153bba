//! The kernel: for each group of points a loop over levels, in which each warp runs its steps from the table.

use lanework_ir::{
    Axis, Binary, Builder, Compare, Function, Memory, Module, Op, Space, Special, Type, Value,
};

use super::block::WaveBlock;
use super::body::emit_case;
use super::memory::RecordPlaces;
use super::table::{ENDS_LEVEL, IDLE, LENGTH_SHIFT, StepTable};
use super::tasks::{Tasks, UNIT};
use super::thread_place::{TableRow, ThreadPlace, row_words};
use super::wave::WaveCase;
use crate::code::{is_below, name_point, scale_and_add, with};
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
    placement: &RecordPlaces,
    table: &StepTable<'_>,
    tasks: &Tasks,
) -> Function {
    let mut add = |name: &str, space| {
        module.add_memory(Memory { name: name.into(), space, element_size: UNIT, align: UNIT })
    };
    let steps = add("steps", Space::Table(table.bytes.as_slice().into()));
    let records = add("records", Space::DynamicShared);
    let mut builder = Builder::new("", &[]);
    let b = &mut builder;

    let [warp, row, own_point] = position(b, shape);
    let block = b.special(Special::BlockIndex(Axis::X));
    let (first, count) = frame.batch(b);
    let count = b.cast(count, Type::U32);
    let unit = scale_and_add(b, warp, table.warp_units, row);
    let first_row = [vec![unit], row_words(b, steps, 0, unit)].concat();

    let start = with(b, Binary::Mul, block, shape.points);
    let (rounds, start) = b.begin_loop(&[start]);
    let in_batch = b.binary(Binary::Add, start[0], own_point);
    let has_point = b.compare(Compare::Lt, in_batch, count);
    let [none, idle] = [0, IDLE].map(|case| b.constant(case));
    let surplus = b.select(has_point, none, idle);
    let in_batch = b.cast(in_batch, Type::U64);
    let thread = ThreadPlace {
        table: steps,
        table_pitch: shape.rows_per_step() as u32,
        memories: [records, frame.scratch],
        origins: [own_point, scale_and_add(b, block, placement.units[1] as u32, own_point)],
        pitch: placement.pitch,
        point: b.binary(Binary::Add, first, in_batch),
    };

    let (levels, state) = b.begin_loop(&[vec![none], first_row].concat());
    let next = run_level(b, &thread, &state[1..], surplus, tasks, &table.cases);
    b.push(Op::Barrier, None);
    if !module.checks.is_empty() {
        // A thread that failed a check has left its records unwritten.
        b.push(Op::StopIfFaulted, None);
    }
    let (level, level_count) = (with(b, Binary::Add, state[0], 1), b.constant(table.levels));
    repeat_while_below(b, levels, &[vec![level], next].concat(), level_count);

    let blocks = b.special(Special::BlockCount(Axis::X));
    let next_start = scale_and_add(b, blocks, shape.points, start[0]);
    repeat_while_below(b, rounds, &[next_start], count);
    name_point(builder.finish(&[]), thread.point)
}

/// Closes a loop that goes on with `next` while the first of those is below `limit`.
fn repeat_while_below(b: &mut Builder, region: Value, next: &[Value], limit: Value) {
    let is_done = b.compare(Compare::Le, limit, next[0]);
    b.jump_if(is_done, |b| b.break_to(region, &[]));
    b.continue_to(region, next);
    b.end(&[]);
}

/// Runs a warp's steps up to the next barrier. `start`, like the result, is a row's unit and its first words.
fn run_level(
    b: &mut Builder,
    thread: &ThreadPlace,
    start: &[Value],
    surplus: Value,
    tasks: &Tasks,
    cases: &[&WaveCase],
) -> Vec<Value> {
    let (steps, state) = b.begin_loop(start);
    let row = TableRow { unit: state[0], first_words: state[1..].to_vec() };
    let header = row.first_words[0];
    let length = bits(b, header, LENGTH_SHIFT, ENDS_LEVEL.ilog2() - LENGTH_SHIFT);
    let next_unit = scale_and_add(b, length, thread.table_pitch, row.unit);
    let next = [vec![next_unit], thread.row_words(b, next_unit, 0)].concat();

    let case = with(b, Binary::And, header, IDLE);
    let case = b.binary(Binary::Or, case, surplus);
    let is_busy = is_below(b, case, cases.len() as u32);
    let run = |b: &mut Builder| {
        dispatch(b, 0..cases.len(), case, &|b, case| emit_case(b, tasks, cases[case], thread, &row))
    };
    b.if_else(is_busy, run, |_| Vec::new());

    let flag = b.constant(ENDS_LEVEL);
    let is_last = b.compare(Compare::Le, flag, header);
    b.jump_if(is_last, |b| b.break_to(steps, &next));
    b.continue_to(steps, &next);
    b.end(&vec![Type::U32; next.len()])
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
