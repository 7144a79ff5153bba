//! What the shape of a function asks of its shader; [`super::control`] says why.

use lanework_ir::{Function, Module, Op, SecondaryMap, Value};

type Flags = SecondaryMap<Value, bool>;

/// Facts about each instruction.
pub struct Flow {
    /// Whether it opens a region that holds a barrier, in a function that has segments.
    pub synchronises: Flags,
    /// Whether it opens a region that is left from inside another.
    pub left_from_within: Flags,
    /// Whether its value is used outside its segment.
    pub outlives_segment: Flags,
    /// Whether it opens a loop with a condition that would be huge if written as a tree.
    pub has_tangled_condition: Flags,
    /// Whether it has a barrier that some threads of a block might not reach with the others.
    pub has_segments: bool,
}

impl Flow {
    pub fn of(module: &Module, function: &Function) -> Self {
        let has_segments = !lanework_opt::barriers_are_uniform(module, function);
        let (synchronises, left_from_within) = regions(function, has_segments);
        let mut outlives_segment = function.table(false);
        let mut start = Value::new(0);
        for value in function.values().filter(|_| has_segments) {
            function.for_each_operand(value, |operand| outlives_segment[operand] |= operand < start);
            let op = function.op(value);
            let region = if let Op::Else(region) | Op::End(region) = op { region } else { value };
            if op == Op::Barrier || synchronises[region] {
                start = value;
            }
        }
        let has_tangled_condition = tangled_loops(function);
        Self { synchronises, left_from_within, outlives_segment, has_tangled_condition, has_segments }
    }

    /// Whether the block must vote to end some loop.
    pub fn has_votes(&self, function: &Function) -> bool {
        function.values().any(|value| self.synchronises[value] && matches!(function.op(value), Op::Loop(_)))
    }
}

fn regions(function: &Function, has_segments: bool) -> (Flags, Flags) {
    let (mut synchronises, mut left_from_within) = (function.table(false), function.table(false));
    let mut open: Vec<Value> = Vec::new();
    for value in function.values() {
        let holds_barrier = match function.op(value) {
            Op::Block | Op::If(_) | Op::Loop(_) => {
                open.push(value);
                false
            }
            Op::Break(region, _) => {
                left_from_within[region] |= open.last() != Some(&region);
                false
            }
            Op::End(_) => open.pop().is_some_and(|region| synchronises[region]),
            op => has_segments && op == Op::Barrier,
        };
        if let Some(&region) = open.last() {
            synchronises[region] |= holds_barrier;
        }
    }
    (synchronises, left_from_within)
}

fn tangled_loops(function: &Function) -> Flags {
    const HUGE: u16 = u16::MAX;
    let (mut sizes, mut tangled) = (function.table(1u16), function.table(false));
    let mut loops = Vec::new();
    for value in function.values() {
        let mut size = 1u16;
        match function.op(value) {
            Op::Loop(_) => loops.push(value),
            Op::End(region) => _ = loops.pop_if(|innermost| *innermost == region),
            Op::If(ok) | Op::Check { ok, .. } if sizes[ok] == HUGE => {
                loops.last().into_iter().for_each(|&innermost| tangled[innermost] = true);
            }
            Op::Result { of, .. } if matches!(function.op(of), Op::Call(..)) => size = HUGE,
            op if op.is_pure() => {
                function.for_each_operand(value, |operand| size = size.saturating_add(sizes[operand]))
            }
            _ => {}
        }
        sizes[value] = size;
    }
    tangled
}

pub fn used_values(function: &Function) -> Flags {
    let mut used = function.table(false);
    function.values().for_each(|value| function.for_each_operand(value, |operand| used[operand] = true));
    used
}
