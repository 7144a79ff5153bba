//! What the shape of a function asks of its shader; [`super::control`] says why.

use lanework_ir::{Function, Module, Op, Value};

/// Facts about each instruction.
pub struct Flow {
    /// Whether it opens a region that holds a barrier, in a function that has segments.
    pub synchronises: Vec<bool>,
    /// Whether it opens a region that is left from inside another.
    pub left_from_within: Vec<bool>,
    /// Whether its value is used outside its segment.
    pub outlives_segment: Vec<bool>,
    /// Whether it opens a loop with a condition that would be huge if written as a tree.
    pub has_tangled_condition: Vec<bool>,
    /// Whether it has a barrier that some threads of a block might not reach with the others.
    pub has_segments: bool,
}

impl Flow {
    pub fn of(module: &Module, function: &Function) -> Self {
        let has_segments = !lanework_opt::barriers_are_uniform(module, function);
        let (synchronises, left_from_within) = regions(function, has_segments);
        let mut outlives_segment = vec![false; function.len()];
        let mut start = 0;
        for value in function.values().filter(|_| has_segments) {
            function.for_each_operand(value, |operand| {
                outlives_segment[operand.index()] |= operand.index() < start
            });
            let op = function.op(value);
            let region = if let Op::Else(region) | Op::End(region) = op { region } else { value };
            if op == Op::Barrier || synchronises[region.index()] {
                start = value.index();
            }
        }
        let has_tangled_condition = tangled_loops(function);
        Self { synchronises, left_from_within, outlives_segment, has_tangled_condition, has_segments }
    }

    /// Whether the block must vote to end some loop.
    pub fn has_votes(&self, function: &Function) -> bool {
        function
            .values()
            .any(|value| self.synchronises[value.index()] && matches!(function.op(value), Op::Loop(_)))
    }
}

fn regions(function: &Function, has_segments: bool) -> (Vec<bool>, Vec<bool>) {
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
            op => has_segments && op == Op::Barrier,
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

pub fn used_values(function: &Function) -> Vec<bool> {
    let mut used = vec![false; function.len()];
    function
        .values()
        .for_each(|value| function.for_each_operand(value, |operand| used[operand.index()] = true));
    used
}
