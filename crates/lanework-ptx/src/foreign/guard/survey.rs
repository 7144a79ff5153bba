//! Finds the code that a kernel can reach, and what must be added to it.

use std::collections::{HashMap, HashSet};

use super::access::{self, Checkable};
use super::body::{PtxBody, PtxInstruction};
use super::code::Allowed;
use super::course::Course;
use super::{Access, Unguarded};
use crate::foreign::outline::{Outline, PtxFunction};
use crate::foreign::read::ReadError;
use crate::foreign::tokens::Tokens;

/// The most characters of a name or a path that each access keeps.
const MAX_NAME_LENGTH: usize = 1024;

pub(super) enum Edit<'a> {
    Text(String),
    Prologue {
        is_entry: bool,
    },
    /// It replaces all before the position `opcode`.
    Check {
        access: Checkable<'a>,
        subject: usize,
        predicate: Option<(&'a str, bool)>,
        opcode: usize,
    },
    Report,
}

#[derive(Default)]
pub(super) struct Survey<'a> {
    /// Each after its position in the text.
    pub edits: Vec<(usize, Edit<'a>)>,
    pub accesses: Vec<Access>,
    pub unguarded: Vec<Unguarded>,
    /// The module's functions, with their positions among those that have a body, and its variables' spaces.
    functions: HashMap<&'a str, Option<usize>>,
    spaces: HashMap<&'a str, &'a str>,
    /// The names of those that reachable code uses, and the functions among them that are still to be read.
    used: HashSet<&'a str>,
    pending: Vec<usize>,
    has_generic_parameters: bool,
}

impl<'a> Survey<'a> {
    pub fn of(outline: &Outline<'a>, kernel: &PtxFunction<'a>) -> Result<Self, ReadError> {
        let spaces =
            outline.variables.iter().map(|variable| (variable.name.text, variable.storage.space)).collect();
        let mut survey = Self { spaces, ..Self::default() };
        for (index, function) in
            outline.functions.iter().enumerate().filter(|(_, function)| !function.is_entry)
        {
            let known = survey.functions.entry(function.name.text).or_default();
            *known = known.or(function.body.as_ref().map(|_| index));
        }
        outline.referenced.iter().for_each(|name| survey.uses(name));
        let mut next = Some(kernel);
        while let Some(function) = next {
            if let Some(tokens) = function.body.clone() {
                survey.function(outline, function, tokens)?;
            }
            next = survey.pending.pop().map(|index| &outline.functions[index]);
        }
        Ok(survey)
    }

    fn uses(&mut self, name: &'a str) {
        let function = self.functions.get(name);
        if (function.is_some() || self.spaces.contains_key(name)) && self.used.insert(name) {
            self.pending.extend(function.copied().flatten());
        }
    }

    fn function(
        &mut self,
        outline: &Outline<'a>,
        function: &PtxFunction<'a>,
        tokens: Tokens<'a>,
    ) -> Result<(), ReadError> {
        let (first_edit, first_access) = (self.edits.len(), self.accesses.len());
        self.edits.push((tokens.peek().end(), Edit::Prologue { is_entry: function.is_entry }));
        let mut body = PtxBody::new(tokens)?;
        let (mut course, mut loop_ends) = (Course::default(), Vec::new());
        while let Some(instruction) = body.next_instruction()? {
            instruction
                .operands
                .iter()
                .flatten()
                .filter(|token| token.is_name())
                .for_each(|token| self.uses(token.text));
            course.add(&instruction);
            self.control(&instruction, &body, &mut loop_ends);
            match access::of(&instruction, &body) {
                Ok(Some(access)) if !self.is_elsewhere(access.base, &body) => {
                    let cut = |name: &str| name.chars().take(MAX_NAME_LENGTH).collect();
                    let source = body.location.and_then(|[file, line, column]| {
                        Some((cut(outline.files.get(&file)?), line, column))
                    });
                    let (PtxInstruction { start, predicate, opcode, .. }, subject) =
                        (instruction, self.accesses.len());
                    let Checkable { write, bytes, .. } = access;
                    self.accesses.push(Access {
                        ptx_line: opcode.line,
                        function: cut(function.name.text),
                        source,
                        write,
                        bytes,
                    });
                    self.edits
                        .push((start, Edit::Check { access, subject, predicate, opcode: opcode.start }));
                }
                Ok(_) => {}
                Err(why) => self.leave(&instruction, why),
            }
        }
        self.edits.push((body.end, Edit::Report));
        if course.depends_on_memory() {
            self.edits.extend(loop_ends.into_iter().map(|position| (position, Edit::Report)));
        }
        body.referenced.into_iter().for_each(|name| self.uses(name));
        if self.accesses.len() == first_access {
            self.edits.truncate(first_edit + usize::from(function.is_entry));
        }
        Ok(())
    }

    /// Whether it names a variable that is not in global memory.
    fn is_elsewhere(&self, base: &'a str, body: &PtxBody<'a>) -> bool {
        let space = body.storage(base).map(|storage| storage.space).or(self.spaces.get(base).copied());
        space.is_some_and(|space| !matches!(space, ".reg" | ".global"))
    }

    /// A fault is reported before the thread can end, enter other code or go round a loop.
    fn control(&mut self, instruction: &PtxInstruction<'a>, body: &PtxBody<'a>, loop_ends: &mut Vec<usize>) {
        let mut words = instruction.operands.iter().filter_map(|operand| operand.first());
        let target = words.find(|token| token.is_name()).map_or("", |token| token.text);
        match instruction.opcode.text {
            "ret" | "exit" | "trap" | "brx" | "call" => self.edits.push((instruction.start, Edit::Report)),
            "bra" if body.labels.contains(target) => loop_ends.push(instruction.start),
            "cvta" => self.has_generic_parameters |= instruction.has(".param"),
            _ => {}
        }
        if instruction.opcode.text == "call" && self.functions.get(target) == Some(&None) {
            let heap = if target == "malloc" {
                ", and accesses to the memory that it gives count as faults"
            } else {
                ""
            };
            self.leave(instruction, &format!("the code of `{target}` is not in this module{heap}"));
        }
    }

    fn leave(&mut self, instruction: &PtxInstruction, why: &str) {
        let reason =
            format!("`{}{}` is not checked: {why}", instruction.opcode.text, instruction.modifiers.concat());
        self.unguarded.push(Unguarded { ptx_line: instruction.opcode.line, reason });
    }

    pub fn allowed(&self, outline: &Outline<'a>, buffers: usize) -> Result<Allowed<'a>, ReadError> {
        let mut allowed = Allowed { buffers, globals: Vec::new(), spaces: vec![".local"] };
        let architecture = outline.target.trim_matches(|letter: char| !letter.is_ascii_digit());
        let has_clusters =
            architecture.parse().is_ok_and(|number: u32| number >= 90) && outline.version >= (7, 8);
        allowed.spaces.push(if has_clusters { ".shared::cluster" } else { ".shared" });
        allowed.spaces.extend(self.has_generic_parameters.then_some(".param"));
        let used = || outline.variables.iter().filter(|variable| self.used.contains(variable.name.text));
        allowed.spaces.extend(used().any(|variable| variable.storage.space == ".const").then_some(".const"));
        for variable in
            used().filter(|variable| variable.storage.space == ".global" && !variable.storage.ty.is_empty())
        {
            let unknown = || {
                variable.name.error(format!(
                    "the size of `{}` is not known, so it cannot be guarded",
                    variable.name.text
                ))
            };
            allowed.globals.push((variable.name.text, variable.bytes.ok_or_else(unknown)?));
        }
        Ok(allowed)
    }
}
