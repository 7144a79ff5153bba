//! What the shape of a function asks of its shader; [`super::control`] says why.

use lanework_ir::{Function, Op, Value};

/// Facts about each instruction.
pub struct Flow {
    /// Whether it opens a region that holds a barrier.
    pub synchronises: Vec<bool>,
    /// Whether it opens a region that is left from inside another.
    pub left_from_within: Vec<bool>,
    /// Whether its value is used outside its segment.
    pub outlives_segment: Vec<bool>,
    /// Whether it opens a loop with a condition that would be huge if written as a tree.
    pub has_tangled_condition: Vec<bool>,
    pub has_barrier: bool,
}

impl Flow {
    pub fn of(function: &Function) -> Self {
        let (synchronises, left_from_within) = regions(function);
        let mut outlives_segment = vec![false; function.len()];
        let (mut start, mut has_barrier) = (0, false);
        for value in function.values() {
            function.for_each_operand(value, |operand| {
                outlives_segment[operand.index()] |= operand.index() < start
            });
            let op = function.op(value);
            let region = if let Op::Else(region) | Op::End(region) = op { region } else { value };
            has_barrier |= op == Op::Barrier;
            if op == Op::Barrier || synchronises[region.index()] {
                start = value.index();
            }
        }
        let has_tangled_condition = tangled_loops(function);
        Self { synchronises, left_from_within, outlives_segment, has_tangled_condition, has_barrier }
    }
}

fn regions(function: &Function) -> (Vec<bool>, Vec<bool>) {
    let (mut synchronises, mut left_from_within) = (vec![false; function.len()], vec![false; function.len()]);
    let mut open: Vec<Value> = Vec::new();
    for value in function.values() {
        let holds_barrier = match function.op(value) {
            Op::Block | Op::If(_) | Op::Loop(_) => {
                open.push(value);
                false
            }
            Op::Break(region, _) => {
                left_from_within[region.index()] |= open.last() != Some(&region);
                false
            }
            Op::End(_) => open.pop().is_some_and(|region| synchronises[region.index()]),
            op => op == Op::Barrier,
        };
        if let Some(region) = open.last() {
            synchronises[region.index()] |= holds_barrier;
        }
    }
    (synchronises, left_from_within)
}

fn tangled_loops(function: &Function) -> Vec<bool> {
    const HUGE: u16 = u16::MAX;
    let (mut sizes, mut tangled) = (vec![1u16; function.len()], vec![false; function.len()]);
    let mut loops = Vec::new();
    for value in function.values() {
        let mut size = 1u16;
        match function.op(value) {
            Op::Loop(_) => loops.push(value),
            Op::End(region) => _ = loops.pop_if(|innermost| *innermost == region),
            Op::If(ok) | Op::Check { ok, .. } if sizes[ok.index()] == HUGE => {
                loops.last().into_iter().for_each(|innermost| tangled[innermost.index()] = true);
            }
            Op::Result { of, .. } if matches!(function.op(of), Op::Call(..)) => size = HUGE,
            op if op.is_pure() => {
                function.for_each_operand(value, |operand| size = size.saturating_add(sizes[operand.index()]))
            }
            _ => {}
        }
        sizes[value.index()] = size;
    }
    tangled
}

pub fn loops_over_barrier(function: &Function) -> bool {
    let (synchronises, _) = regions(function);
    function.values().any(|value| synchronises[value.index()] && matches!(function.op(value), Op::Loop(_)))
}

pub fn used_values(function: &Function) -> Vec<bool> {
    let mut used = vec![false; function.len()];
    function
        .values()
        .for_each(|value| function.for_each_operand(value, |operand| used[operand.index()] = true));
    used
}
