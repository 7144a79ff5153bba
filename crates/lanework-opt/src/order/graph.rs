//! The steps of one arm, and the values that pass between them.

use std::ops::Range;

use lanework_ir::{Function, Module, Op, Unary, Value};

use crate::access::VECTOR_BYTES;
use crate::structure::Structure;
use crate::walk::{after, after_results, between};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mobility {
    /// A constant or a negation, which needs no register of its own and stands just before its first use.
    Free,
    /// It may stand wherever its operands are known.
    Pure,
    /// A load of read-only memory. It may move down, but not up past the check that guards it.
    Late,
    /// These keep their order.
    Fixed,
}

/// Lists of steps, one for each step.
pub(super) struct StepLists {
    starts: Vec<u32>,
    entries: Vec<u32>,
}

impl std::ops::Index<u32> for StepLists {
    type Output = [u32];

    fn index(&self, step: u32) -> &[u32] {
        &self.entries[self.starts[step as usize] as usize..self.starts[step as usize + 1] as usize]
    }
}

impl StepLists {
    fn new() -> Self {
        Self { starts: vec![0], entries: Vec::new() }
    }

    fn push(&mut self, list: impl Iterator<Item = u32>) {
        self.entries.extend(list);
        self.starts.push(self.entries.len() as u32);
    }

    fn transposed(&self) -> Self {
        let mut starts = vec![0; self.starts.len()];
        self.entries.iter().for_each(|&entry| starts[entry as usize] += 1);
        (1..starts.len()).for_each(|step| starts[step] += starts[step - 1]);
        let mut entries = vec![0; self.entries.len()];
        for step in (0..self.starts.len() as u32 - 1).rev() {
            for &entry in &self[step] {
                starts[entry as usize] -= 1;
                entries[starts[entry as usize] as usize] = step;
            }
        }
        Self { starts, entries }
    }
}

/// A step is an instruction, a whole region, a call, or neighbouring accesses that may become one.
pub(super) struct ArmSteps {
    /// Where each step starts, and where the last ends.
    starts: Vec<Value>,
    pub kinds: Vec<Mobility>,
    /// The steps whose registers each step reads, in rising order, and the converse.
    pub operands: StepLists,
    pub users: StepLists,
    /// The free steps that each step needs.
    pub free_operands: StepLists,
}

/// Where each step of an arm starts, and where the last ends.
pub(super) fn step_starts(function: &Function, structure: &Structure, arm: Range<Value>) -> Vec<Value> {
    let mut starts = vec![arm.start];
    let mut value = arm.start;
    while value < arm.end {
        let op = function.op(value);
        value = after_results(function, if op.opens_region() { structure[value].end } else { value });
        while value < arm.end && shares_vector(op, function.op(value)) {
            value = after(value);
        }
        starts.push(value);
    }
    starts
}

fn shares_vector(first: Op, second: Op) -> bool {
    let ((Op::Load(a), Op::Load(b)) | (Op::Store(a, _), Op::Store(b, _))) = (first, second) else {
        return false;
    };
    (a.memory, a.index, a.stride, a.offset / VECTOR_BYTES)
        == (b.memory, b.index, b.stride, b.offset / VECTOR_BYTES)
}

impl ArmSteps {
    pub fn new(module: &Module, function: &Function, starts: Vec<Value>) -> Self {
        let first = starts[0];
        let (mut kinds, mut operands, mut free_operands) = (Vec::new(), StepLists::new(), StepLists::new());
        let mut owners: Vec<u32> = Vec::new();
        let mut used = Vec::new();
        for (step, span) in (0..).zip(starts.windows(2)) {
            used.clear();
            for value in between(span[0], span[1]) {
                function.for_each_operand(value, |operand| {
                    if first <= operand && operand < span[0] {
                        let owner = owners[operand.index() - first.index()];
                        used.push(owner);
                        if kinds[owner as usize] == Mobility::Free {
                            used.extend(&operands[owner]);
                        }
                    }
                });
            }
            owners.resize(span[1].index() - first.index(), step);
            used.sort_unstable();
            used.dedup();
            let is_free = |step: &u32| kinds[*step as usize] == Mobility::Free;
            operands.push(used.iter().copied().filter(|step| !is_free(step)));
            free_operands.push(used.iter().copied().filter(is_free));
            kinds.push(match function.op(span[0]) {
                Op::Const(_) | Op::Unary(Unary::Neg, _) if free_operands[step].is_empty() => Mobility::Free,
                Op::Load(at) if module[at.memory].is_read_only() => Mobility::Late,
                op if op.is_pure() => Mobility::Pure,
                _ => Mobility::Fixed,
            });
        }
        let mut readers = StepLists::new();
        (0..).zip(&kinds).for_each(|(step, &kind)| {
            readers.push(operands[step].iter().copied().filter(|_| kind != Mobility::Free))
        });
        Self { starts, kinds, users: readers.transposed(), operands: readers, free_operands }
    }

    pub fn len(&self) -> u32 {
        self.kinds.len() as u32
    }

    pub fn kind(&self, step: u32) -> Mobility {
        self.kinds[step as usize]
    }

    /// The positions of a step's instructions.
    pub fn span(&self, step: u32) -> Range<usize> {
        self.starts[step as usize].index()..self.starts[step as usize + 1].index()
    }

    /// The most steps whose values are alive at once, in this order.
    pub fn peak(&self, order: &[u32]) -> u32 {
        let mut uses: Vec<_> = (0..self.len()).map(|step| self.users[step].len()).collect();
        let (mut alive, mut peak) = (0, 0);
        for &step in order {
            for &operand in &self.operands[step] {
                uses[operand as usize] -= 1;
                alive -= u32::from(uses[operand as usize] == 0);
            }
            alive += u32::from(uses[step as usize] > 0);
            peak = peak.max(alive);
        }
        peak
    }
}
