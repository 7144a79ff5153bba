//! What one round of a counted loop holds, and which of that can run ahead of the rounds before it.

use lanework_ir::{Binary, Function, MemoryId, Module, Op, Unary, Value};
use rustc_hash::FxHashSet;

use super::{Counted, Stride};
use crate::structure::Structure;
use crate::walk::{after, after_results, before, between};

/// In a longer round, the jump back is no cost, and there is enough to do while a load waits.
const MAX_INSTRUCTIONS: usize = 2000;

/// A part of the round that can run ahead.
#[derive(Clone, Copy)]
pub(super) enum Early {
    Compute(Value),
    Load(Value),
    /// The condition of a check, or of a run of them.
    Test(Value),
}

pub(super) struct Round {
    /// Its instructions, without the test and the `Continue`.
    pub code: Vec<Value>,
    /// Whether it only computes, loads and stores.
    pub is_straight: bool,
    /// Whether it has inner loops, or waits for other threads.
    pub is_heavy: bool,
    /// Whether a jump leaves it.
    pub has_exits: bool,
    /// About the number of a GPU's instructions.
    pub cost: usize,
    /// The loop values that grow evenly, by their positions.
    pub strides: Vec<(usize, Stride)>,
    /// In order. Each is safe once the loop's test and the tests before it have passed for its round.
    pub early: Vec<Early>,
    /// The instructions that `early` stands for.
    pub moved: FxHashSet<Value>,
}

impl Round {
    pub fn of(
        module: &Module,
        function: &Function,
        structure: &Structure,
        counted: &Counted,
    ) -> Option<Self> {
        let Counted { start, test, repeat, .. } = *counted;
        let Op::End(branch) = function.op(test.end) else { return None };
        let is_plain_test =
            matches!(function.op(before(structure[branch].breaks[0])), Op::If(_) | Op::Else(_))
                && function.results_of(test.end).next().is_none();
        if !is_plain_test
            || structure.parent(repeat) != Some(start)
            || repeat.index() - start.index() > MAX_INSTRUCTIONS
        {
            return None;
        }
        let code = Vec::from_iter(
            between(after_results(function, start), branch).chain(between(after(test.end), repeat)),
        );
        let ops = || code.iter().map(|&value| function.op(value));
        let stride = |(slot, current)| {
            let stride = Stride::of(function, structure, current, Some(test))
                .filter(|_| function.ty(current).is_integer());
            stride
                .filter(|stride| matches!(stride.operator, Binary::Add | Binary::Sub))
                .map(|stride| (slot, stride))
        };
        let mut round = Self {
            is_straight: ops().all(|op| op.is_pure() || matches!(op, Op::Load(_) | Op::Store(..))),
            is_heavy: ops().any(|op| match op {
                Op::Call(callee, _) => !crate::is_assembly(&module[callee]),
                _ => matches!(
                    op,
                    Op::Loop(_)
                        | Op::Barrier
                        | Op::Fence
                        | Op::Shuffle(..)
                        | Op::Vote(..)
                        | Op::Print(..)
                        | Op::StopIfFaulted
                ),
            }),
            has_exits: ops().any(|op| match op {
                Op::Break(target, _) | Op::Continue(target, _) => target <= start,
                _ => matches!(op, Op::Return(_)),
            }),
            cost: code.iter().map(|&value| cost(function, value)).sum(),
            strides: function.results_of(start).filter_map(stride).collect(),
            code,
            early: Vec::new(),
            moved: FxHashSet::default(),
        };
        // The checks that were hoisted from a loop vouch only for the rounds that it reaches.
        if !round.has_exits && !round.is_heavy {
            round.find_early(function, structure, start);
        }
        Some(round)
    }

    /// The registers that the early loads fill.
    pub fn words_loaded(&self, function: &Function) -> usize {
        let words = |early: &Early| match *early {
            Early::Load(load) => function.ty(load).size().div_ceil(4) as usize,
            _ => 0,
        };
        self.early.iter().map(words).sum()
    }

    fn find_early(&mut self, function: &Function, structure: &Structure, start: Value) {
        let ops = self.code.iter().map(|&value| function.op(value));
        let written: FxHashSet<MemoryId> = ops
            .filter(|op| !matches!(op, Op::Load(_)))
            .filter_map(|op| op.address())
            .map(|at| at.memory)
            .collect();
        let strided =
            function.results_of(start).filter(|(slot, _)| self.strides.iter().any(|it| it.0 == *slot));
        let mut known: FxHashSet<_> = strided.map(|(_, current)| current).collect();
        let (mut candidates, mut resume) = (Vec::new(), start);
        for &value in self.code.iter() {
            if value < resume {
                continue;
            }
            let (op, mut is_known) = (function.op(value), true);
            function
                .for_each_operand(value, |operand| is_known &= operand < start || known.contains(&operand));
            let end = after(if op.opens_region() { structure[value].end } else { value });
            match op {
                Op::Load(at) if is_known && !written.contains(&at.memory) => {
                    known.insert(value);
                    candidates.push(Early::Load(value));
                }
                _ if op.is_pure() && is_known => {
                    known.insert(value);
                    candidates.push(Early::Compute(value));
                }
                Op::Check { ok, .. } | Op::If(ok) if is_known && only_checks(function, structure, value) => {
                    candidates.push(Early::Test(ok));
                    self.moved.extend(between(value, end));
                }
                // What follows may be safe only because this has passed.
                _ if between(value, end).any(|it| {
                    matches!(function.op(it), Op::Check { .. } | Op::Unreachable | Op::Call(..))
                }) =>
                {
                    break;
                }
                _ => {}
            }
            resume = end;
        }
        let mut needed = FxHashSet::default();
        for early in candidates.into_iter().rev() {
            match early {
                Early::Compute(value) if !needed.contains(&value) => continue,
                Early::Compute(value) | Early::Load(value) => {
                    function.for_each_operand(value, |operand| needed.extend([operand]));
                    self.moved.insert(value);
                }
                Early::Test(ok) => needed.extend([ok]),
            }
            self.early.push(early);
        }
        self.early.reverse();
    }
}

/// Whether it is a check, or an `If` that does nothing if its condition holds and otherwise never ends.
fn only_checks(function: &Function, structure: &Structure, value: Value) -> bool {
    !function.op(value).opens_region()
        || structure[value].breaks == [after(value)]
            && function.results_of(structure[value].end).next().is_none()
}

fn cost(function: &Function, value: Value) -> usize {
    match function.op(value) {
        Op::Const(_) | Op::Result { .. } | Op::Block | Op::Else(_) | Op::End(_) | Op::Break(..) => 0,
        Op::Cast(a) if function.ty(a).is_integer() && function.ty(value).is_integer() => 0,
        Op::Math(..) => 40,
        Op::Binary(Binary::Div | Binary::Rem, ..) | Op::Unary(Unary::Sqrt, _) => 12,
        _ => 1,
    }
}
