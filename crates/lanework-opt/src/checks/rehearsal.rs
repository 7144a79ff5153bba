//! A copy of a loop that makes its checks and has none of its effects.

use lanework_ir::{Constant, Function, Module, Op, Rewriter, Value};

use crate::dead_code::has_effect;
use crate::structure::Structure;
use crate::walk::{after, between};

/// Each round follows an unknown value through one more loop value.
const MAX_ROUNDS: usize = 8;

pub(super) struct Rehearsal<'a> {
    function: &'a Function,
    structure: &'a Structure,
    start: Value,
    /// From `start` on: the values that depend on effects, and the `If`s that test those.
    unknown: Vec<bool>,
}

impl<'a> Rehearsal<'a> {
    /// `None` where the loop's checks or its course depend on effects, or where it prints.
    pub fn of(
        module: &Module,
        function: &'a Function,
        structure: &'a Structure,
        start: Value,
    ) -> Option<Self> {
        let unknown = vec![false; structure[start].end.index() - start.index()];
        let mut rehearsal = Self { function, structure, start, unknown };
        (0..MAX_ROUNDS).find(|_| !rehearsal.spread(module))?;
        between(start, structure[start].end).all(|value| rehearsal.allows(module, value)).then_some(rehearsal)
    }

    fn is_unknown(&self, value: Value) -> bool {
        value >= self.start && self.unknown[value.index() - self.start.index()]
    }

    /// Marks more as unknown, and says whether it did.
    fn spread(&mut self, module: &Module) -> bool {
        let mut changed = false;
        for value in between(self.start, self.structure[self.start].end) {
            if !self.is_unknown(value) && self.depends_on_effects(module, value) {
                self.unknown[value.index() - self.start.index()] = true;
                changed = true;
            }
        }
        changed
    }

    fn depends_on_effects(&self, module: &Module, value: Value) -> bool {
        let (function, mut op) = (self.function, self.function.op(value));
        let mut unknown = false;
        op.for_each_fixed_operand(|operand| unknown |= self.is_unknown(*operand));
        match op {
            Op::Load(at) => unknown || !module[at.memory].is_read_only(),
            Op::Atomic(..) | Op::CompareExchange(..) | Op::Shuffle(..) | Op::Vote(..) => true,
            Op::Result { of, index } => {
                let supplies_unknown = |&jump: &Value| self.is_unknown(function.listed(jump)[index as usize]);
                match function.op(of) {
                    Op::End(start) => {
                        self.is_unknown(start) || self.structure[start].breaks.iter().any(supplies_unknown)
                    }
                    Op::Loop(_) => self.structure[of].continues.iter().chain([&of]).any(supplies_unknown),
                    _ => true,
                }
            }
            _ => unknown,
        }
    }

    fn allows(&self, module: &Module, value: Value) -> bool {
        match self.function.op(value) {
            Op::Call(callee, _) if crate::is_assembly(&module[callee]) => {
                !module[callee].ops().any(|op| has_effect(op) || matches!(op, Op::Call(..)))
            }
            Op::Print(..) | Op::Call(..) | Op::StopIfFaulted => false,
            Op::Check { .. } => !self.is_unknown(value),
            // It is left out whole, so it must come back, and check nothing.
            Op::If(_) if self.is_unknown(value) => {
                between(value, self.structure[value].end).all(|inner| match self.function.op(inner) {
                    Op::Break(target, _) | Op::Continue(target, _) => target >= value,
                    op => !matches!(op, Op::Check { .. } | Op::Return(_)),
                })
            }
            _ => true,
        }
    }

    /// Writes the rehearsal, to run where `skip` does not hold.
    pub fn write_unless(&self, skip: Value, rewriter: &mut Rewriter) {
        let region = rewriter.out.begin_if(skip);
        rewriter.out.break_to(region, &[]);
        rewriter.out.begin_else();
        let mut next = self.start;
        while next <= self.structure[self.start].end {
            next = self.write(next, region, rewriter);
        }
        rewriter.out.break_to(region, &[]);
        rewriter.out.end(&[]);
    }

    /// Whether the rehearsal has the `Call`, `End` or `Loop` that gives some results.
    fn is_copied(&self, anchor: Value) -> bool {
        match self.function.op(anchor) {
            Op::End(start) => !self.is_unknown(start),
            op => !matches!(op, Op::Call(..)),
        }
    }

    /// Writes what stands for one instruction, and gives the next.
    fn write(&self, value: Value, region: Value, rewriter: &mut Rewriter) -> Value {
        match self.function.op(value) {
            Op::If(_) if self.is_unknown(value) => return after(self.structure[value].end),
            Op::Break(target, _) | Op::Continue(target, _) if target < self.start => {
                rewriter.out.break_to(region, &[])
            }
            Op::Return(_) => rewriter.out.break_to(region, &[]),
            Op::Check { .. } | Op::End(_) => rewriter.copy(value),
            Op::Call(..) => {}
            Op::Result { of, .. } if self.is_copied(of) => rewriter.copy(value),
            _ if let Some(ty) = self.function.try_ty(value).filter(|_| self.is_unknown(value)) => {
                let placeholder = rewriter.out.constant(Constant::from_bits(ty, 0));
                rewriter.set(value, placeholder);
            }
            op if has_effect(op) => {}
            _ => rewriter.copy(value),
        }
        after(value)
    }
}
