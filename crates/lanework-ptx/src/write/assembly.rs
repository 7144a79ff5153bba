//! The user's inline PTX. It gets a scope and registers of its own, so it can change nothing but its results.

use std::fmt::Write;

use lanework_ir::{Assembly, Function, Value};

use super::emitter::Emitter;
use super::names;
use super::operand::{Class, PtxValue};

/// Follows each line of the user's, and precedes its place in their source.
const ORIGIN: &str = " // from ";

impl Emitter<'_> {
    pub fn assembly(&mut self, call: Value, assembly: Assembly<'_>, callee: &Function, arguments: &[Value]) {
        let types = callee.results.iter().chain(&callee.params);
        let operands: Vec<PtxValue> = types.map(|&ty| self.register(Class::of(ty))).collect();
        for (&operand, &argument) in operands[callee.results.len()..].iter().zip(arguments) {
            self.copy(operand, self.get(argument));
        }
        let (file, mut last) = (names::path(assembly.file), assembly.line.into());
        self.line("\t{");
        for (number, line) in assembly.lines() {
            let code: String = Assembly::tokens(line).map(|token| renamed(token, &operands)).collect();
            self.line(format_args!("\t{code}{ORIGIN}{file}:{number}: {line}"));
            last = number;
        }
        self.line(format_args!("\t}}{ORIGIN}{file}:{last}: the end of the text"));
        for (index, result) in self.function.results_of(call) {
            self.copy(self.get(result), operands[index]);
            self.wrap(self.get(result), self.function.ty(result));
        }
    }
}

/// An operand's register, or another name for a register that could be mistaken for one of ours.
fn renamed(token: &str, operands: &[PtxValue]) -> String {
    let stem = token.split('.').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit());
    match token.strip_prefix('$').and_then(|number| operands.get(number.parse::<usize>().ok()?)) {
        Some(operand) => operand.to_string(),
        None if Class::ALL.iter().any(|class| class.prefix() == stem) => format!("%own_{}", &token[1..]),
        None => token.into(),
    }
}

/// An assembler's log, and after it the source of each line of inline PTX that it complains of.
pub(super) fn explain(text: &str, log: &str) -> String {
    let numbers = log.split("line ").skip(1).filter_map(|rest| {
        rest[..rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len())].parse::<usize>().ok()
    });
    let mut origins = Vec::new();
    for line in numbers.filter_map(|number| text.lines().nth(number.checked_sub(1)?)) {
        origins.extend(line.split_once(ORIGIN).map(|(_, origin)| origin).filter(|it| !origins.contains(it)));
    }
    origins.into_iter().fold(log.trim_end().to_owned(), |mut explained, origin| {
        _ = write!(explained, "\n  in the inline PTX at {origin}");
        explained
    })
}
