//! Regions, jumps and calls.

use lanework_ir::{FunctionId, List, Op, Value};

use super::Lowering;
use crate::lanes::Register;
use crate::program::{CodeIndex, Instruction, Typed};

/// An open region, with the instructions that wait for its labels.
pub(super) struct UnlabelledRegion {
    opener: Value,
    /// The `Branch` of an `If`, or the first instruction of a loop's body.
    start: CodeIndex,
    breaks: Vec<usize>,
    continues: Vec<usize>,
}

impl Lowering<'_> {
    /// Points instructions at the next one to be emitted.
    pub(super) fn land(&mut self, jumps: &[usize]) {
        let here = self.here();
        for &jump in jumps {
            match &mut self.code[jump] {
                Instruction::Assign { until: label, .. }
                | Instruction::Branch { otherwise: label, .. }
                | Instruction::Goto(label) => *label = here,
                _ => unreachable!("only jumps wait for a label"),
            }
        }
    }

    pub(super) fn open(&mut self, opener: Value) {
        let function = self.function;
        // The lanes that leave first keep their results while the others run.
        for (_, result) in function.results_of(self.liveness.end_of(opener)) {
            self.define(result);
        }
        if let Op::Loop(first) = function.op(opener) {
            for (index, current) in function.results_of(opener) {
                let out = self.define(current);
                self.copy(out, self.typed(function.list(first)[index]));
            }
        }
        self.regions.push(UnlabelledRegion {
            opener,
            start: self.here(),
            breaks: Vec::new(),
            continues: Vec::new(),
        });
        if let Op::If(condition) = function.op(opener) {
            self.code.push(Instruction::Branch { condition: self.register(condition), otherwise: 0 });
        }
    }

    pub(super) fn second_arm(&mut self) {
        let branch = self.regions.last().expect("an `Else` stands in an `If`").start;
        self.land(&[branch as usize]);
    }

    pub(super) fn close(&mut self) {
        let region = self.regions.pop().expect("an `End` closes a region");
        if !region.continues.is_empty() {
            self.land(&region.continues);
            self.code.push(Instruction::Repeat(region.start));
        }
        self.land(&region.breaks);
    }

    fn region(&mut self, opener: Value) -> &mut UnlabelledRegion {
        let depth = self.regions.binary_search_by_key(&opener, |region| region.opener);
        &mut self.regions[depth.expect("a jump goes to a region around it")]
    }

    /// Emits the assignments and the jump, and gives their positions.
    fn jump(&mut self, assignments: Vec<(Register, Typed)>) -> std::ops::Range<usize> {
        let first = self.code.len();
        let needed = assignments.into_iter().filter(|(out, from)| *out != from.register);
        self.code.extend(needed.map(|(out, from)| Instruction::Assign { out, from, until: 0 }));
        self.code.push(Instruction::Goto(0));
        first..self.code.len()
    }

    pub(super) fn leave(&mut self, opener: Value, values: List) {
        let values = self.function.list(values);
        let results = self.function.results_of(self.liveness.end_of(opener));
        let jumps =
            self.jump(results.map(|(index, out)| (self.register(out), self.typed(values[index]))).collect());
        self.region(opener).breaks.extend(jumps);
    }

    pub(super) fn next_round(&mut self, opener: Value, values: List) {
        let function = self.function;
        let mut assignments = Vec::new();
        for (index, current) in function.results_of(opener) {
            let next = function.list(values)[index];
            let mut from = self.typed(next);
            // The values change all at once, so one that an earlier assignment overwrites is saved first.
            if next < current && matches!(function.op(next), Op::Result { of, .. } if of == opener) {
                let saved = self.temporary();
                self.copy(saved, from);
                from.register = saved;
            }
            assignments.push((self.register(current), from));
        }
        let jumps = self.jump(assignments);
        self.region(opener).continues.extend(jumps);
    }

    pub(super) fn leave_function(&mut self, values: List) {
        let values = self.function.list(values).iter().map(|&value| self.typed(value));
        let jumps = self.jump(self.results.iter().copied().zip(values).collect());
        self.returns.extend(jumps);
    }

    pub(super) fn call(&mut self, call: Value, callee: FunctionId, arguments: List) {
        let (function, frame) = (self.function, &self.frames[callee]);
        for (&param, &argument) in frame.params.iter().zip(function.list(arguments)) {
            self.copy(param, self.typed(argument));
        }
        self.code.push(Instruction::Call { target: frame.start, link: frame.link });
        for (index, result) in function.results_of(call) {
            let out = self.define(result);
            self.copy(out, Typed { register: frame.results[index], ty: function.ty(result) });
        }
    }
}
