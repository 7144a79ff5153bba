//! The kernel: for each group of points a loop over levels, in which each warp runs its steps from the table.

use lanework_ir::{
    Address, Axis, Binary, Builder, Compare, Function, Memory, MemoryId, Module, Op, Space, Special, Type,
    Value,
};

use super::Layout;
use super::body::Body;
use super::memory::Placement;
use super::table::{ENDS_LEVEL, IDLE, LENGTH_SHIFT, Table};
use super::tasks::UNIT;
use crate::frame::Frame;

/// What the code of every case needs to know about its thread.
pub(super) struct Thread {
    pub table: MemoryId,
    /// Units from one unit of a row of the table to the next.
    pub table_pitch: u32,
    /// Shared memory and scratch memory.
    pub memories: [MemoryId; 2],
    /// In each of them, the unit where the thread's point starts.
    pub origins: [Value; 2],
    /// In each of them, units from one unit of a record to the next.
    pub pitch: [u32; 2],
    /// The index of the thread's point in the whole arrays.
    pub point: Value,
}

/// A thread's row of the table.
pub(super) struct Row {
    pub unit: Value,
    /// The words of its first unit.
    pub first_words: Vec<Value>,
}

/// `a operator b` of a `U32` and a constant.
pub(super) fn with(builder: &mut Builder, operator: Binary, a: Value, b: u32) -> Value {
    let b = builder.constant(b);
    builder.binary(operator, a, b)
}

/// `a * b + c` of `U32`s.
pub(super) fn scale_and_add(builder: &mut Builder, a: Value, b: u32, c: Value) -> Value {
    let product = with(builder, Binary::Mul, a, b);
    builder.binary(Binary::Add, product, c)
}

fn row_words(builder: &mut Builder, table: MemoryId, offset: u32, index: Value) -> Vec<Value> {
    let address = |word: u32| Address { memory: table, index, stride: UNIT, offset: offset + 4 * word };
    (0..4).map(|word| builder.load(address(word), Type::U32)).collect()
}

impl Thread {
    /// The four words of a unit of the row that starts at `first`.
    pub fn row_words(&self, builder: &mut Builder, first: Value, unit: u32) -> Vec<Value> {
        row_words(builder, self.table, unit * self.table_pitch * UNIT, first)
    }
}

/// `count` bits of a `U32`, from bit `first` on.
fn bits(builder: &mut Builder, value: Value, first: u32, count: u32) -> Value {
    let shifted = with(builder, Binary::Shr, value, first);
    with(builder, Binary::And, shifted, (1 << count) - 1)
}

/// The thread's warp, its row in each step, and its point in the block. Stripes come first among the lanes.
fn position(builder: &mut Builder, layout: Layout) -> [Value; 3] {
    let [stripes, points, lanes] = [layout.stripes(), layout.points, layout.warp_size].map(u32::ilog2);
    let thread = builder.special(Special::ThreadIndex(Axis::X));
    let stripe = bits(builder, thread, 0, stripes);
    let bundle = bits(builder, thread, stripes + points, lanes - stripes - points);
    let row = scale_and_add(builder, bundle, layout.stripes(), stripe);
    [with(builder, Binary::Shr, thread, lanes), row, bits(builder, thread, stripes, points)]
}

/// Builds the entry function, and adds its memories to `module`. `bodies` has the code of each case.
pub(super) fn build(
    module: &mut Module,
    frame: &Frame,
    layout: Layout,
    placement: &Placement,
    table: &Table<'_>,
    bodies: &[Body<'_>],
) -> Function {
    let mut add = |name: &str, space| {
        module.add_memory(Memory { name: name.into(), space, element_size: UNIT, align: UNIT })
    };
    let steps = add("steps", Space::Table(table.bytes.as_slice().into()));
    let records = add("records", Space::DynamicShared);
    let mut builder = Builder::new("", &[]);
    let b = &mut builder;

    let [warp, row, own_point] = position(b, layout);
    let block = b.special(Special::BlockIndex(Axis::X));
    let (first, count) = frame.batch(b);
    let count = b.cast(count, Type::U32);
    let unit = scale_and_add(b, warp, table.warp_units, row);
    let first_row = [vec![unit], row_words(b, steps, 0, unit)].concat();

    let start = with(b, Binary::Mul, block, layout.points);
    let (rounds, start) = b.begin_loop(&[start]);
    let in_batch = b.binary(Binary::Add, start[0], own_point);
    let has_point = b.compare(Compare::Lt, in_batch, count);
    let [none, idle] = [0, IDLE].map(|case| b.constant(case));
    let surplus = b.select(has_point, none, idle);
    let in_batch = b.cast(in_batch, Type::U64);
    let thread = Thread {
        table: steps,
        table_pitch: layout.rows_per_step() as u32,
        memories: [records, frame.scratch],
        origins: [own_point, scale_and_add(b, block, placement.units[1] as u32, own_point)],
        pitch: placement.pitch,
        point: b.binary(Binary::Add, first, in_batch),
    };

    let (levels, state) = b.begin_loop(&[vec![none], first_row].concat());
    let next = run_level(b, &thread, &state[1..], surplus, bodies);
    b.push(Op::Barrier, None);
    if !module.checks.is_empty() {
        // A thread that failed a check has left its records unwritten.
        b.push(Op::StopIfFaulted, None);
    }
    let (level, level_count) = (with(b, Binary::Add, state[0], 1), b.constant(table.levels));
    repeat_while_below(b, levels, &[vec![level], next].concat(), level_count);

    let blocks = b.special(Special::BlockCount(Axis::X));
    let next_start = scale_and_add(b, blocks, layout.points, start[0]);
    repeat_while_below(b, rounds, &[next_start], count);
    builder.finish(&[])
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
    thread: &Thread,
    start: &[Value],
    surplus: Value,
    bodies: &[Body<'_>],
) -> Vec<Value> {
    let (steps, state) = b.begin_loop(start);
    let row = Row { unit: state[0], first_words: state[1..].to_vec() };
    let header = row.first_words[0];
    let length = bits(b, header, LENGTH_SHIFT, ENDS_LEVEL.ilog2() - LENGTH_SHIFT);
    let next_unit = scale_and_add(b, length, thread.table_pitch, row.unit);
    let next = [vec![next_unit], thread.row_words(b, next_unit, 0)].concat();

    let case = with(b, Binary::And, header, IDLE);
    let case = b.binary(Binary::Or, case, surplus);
    let if_below = |b: &mut Builder, bound: usize| {
        let bound = b.constant(bound as u32);
        b.compare(Compare::Lt, case, bound)
    };
    let is_busy = if_below(b, bodies.len());
    let run = |b: &mut Builder| {
        dispatch(b, 0..bodies.len(), &if_below, &|b, case| bodies[case].emit(b, thread, &row))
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
    if_below: &dyn Fn(&mut Builder, usize) -> Value,
    emit: &dyn Fn(&mut Builder, usize),
) -> Vec<Value> {
    if cases.len() < 2 {
        cases.for_each(|case| emit(b, case));
        return Vec::new();
    }
    let middle = cases.start + cases.len() / 2;
    let is_low = if_below(b, middle);
    let low = |b: &mut Builder| dispatch(b, cases.start..middle, if_below, emit);
    b.if_else(is_low, low, |b| dispatch(b, middle..cases.end, if_below, emit))
}
