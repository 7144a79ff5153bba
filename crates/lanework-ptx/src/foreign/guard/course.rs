//! Tells whether the course of a function can depend on what it reads from memory.
//!
//! If it cannot, a skipped access leaves every loop as it was, and the report can wait until the function ends.
//! Its loops then keep their one exit, so the assembler still unrolls them.

use std::collections::HashMap;

use super::body::PtxInstruction;
use crate::foreign::tokens::Token;

/// Follows names and not values, so it errs towards a dependence.
#[derive(Default)]
pub(super) struct Course<'a> {
    /// For each name, the instructions that read it.
    readers: HashMap<&'a str, Vec<usize>>,
    /// For each instruction, the names that it sets, and whether it steers the thread.
    effects: Vec<(Vec<&'a str>, bool)>,
    /// The instructions that read memory.
    sources: Vec<usize>,
}

impl<'a> Course<'a> {
    pub fn add(&mut self, instruction: &PtxInstruction<'a>) {
        let (number, opcode) = (self.effects.len(), instruction.opcode.text);
        let mut names = instruction
            .operands
            .iter()
            .map(|operand| operand.iter().filter(|token| token.is_name()).map(|token| token.text));
        let is_address = |operand: &Vec<_>| matches!(operand[..], [Token { text: "[", .. }, ..]);
        let steers = matches!(opcode, "bra" | "brx" | "call" | "ret" | "exit");
        let has_results = !steers && !instruction.operands.first().is_some_and(is_address);
        let results = if has_results { names.next().into_iter().flatten().collect() } else { Vec::new() };
        for name in names.flatten().chain(instruction.predicate.map(|(name, _)| name)) {
            self.readers.entry(name).or_default().push(number);
        }
        let reads_memory = instruction.operands.iter().any(is_address) && !instruction.has(".param");
        if reads_memory || opcode == "call" {
            self.sources.push(number);
        }
        // The carry flag passes a value on without a name, so it may steer too.
        self.effects.push((results, steers || instruction.has(".cc")));
    }

    pub fn depends_on_memory(mut self) -> bool {
        while let Some(number) = self.sources.pop() {
            let (results, steers) = std::mem::take(&mut self.effects[number]);
            if steers {
                return true;
            }
            self.sources.extend(results.into_iter().filter_map(|name| self.readers.remove(name)).flatten());
        }
        false
    }
}
