//! Walks the statements of a function, and knows what is declared at each.

use std::collections::{HashMap, HashSet};

use crate::foreign::outline::{Declared, declaration, file, is_space};
use crate::foreign::read::ReadError;
use crate::foreign::tokens::{Token, Tokens};

/// The number of a file, a line and a column.
pub(super) type SourceLine = [u32; 3];

pub(super) struct PtxInstruction<'a> {
    /// Where it starts, its predicate included.
    pub start: usize,
    /// The predicate, and whether it is negated.
    pub predicate: Option<(&'a str, bool)>,
    pub opcode: Token<'a>,
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<Vec<Token<'a>>>,
}

impl PtxInstruction<'_> {
    /// Whether it has a modifier, with or without a `::` part.
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.iter().any(|word| word.split("::").next() == Some(modifier))
    }
}

/// The standard hasher throughout, since a file chooses the keys.
pub(super) struct PtxBody<'a> {
    tokens: Tokens<'a>,
    /// For each open brace, the names declared since. A numbered name is marked `true`.
    scopes: Vec<Vec<(&'a str, bool)>>,
    declared: HashMap<(&'a str, bool), Vec<Declared<'a>>>,
    pub labels: HashSet<&'a str>,
    /// The names in initial values and in lists of targets so far.
    pub referenced: Vec<&'a str>,
    pub location: Option<SourceLine>,
    own_file: Option<u32>,
    /// For places in other files, the line of the function's own file that they were inlined into.
    inlined_into: HashMap<SourceLine, SourceLine>,
    /// The position of the last closing brace so far.
    pub end: usize,
}

impl<'a> PtxBody<'a> {
    pub fn new(mut tokens: Tokens<'a>) -> Result<Self, ReadError> {
        Ok(Self {
            end: tokens.expect("{")?.start,
            tokens,
            scopes: vec![Vec::new()],
            declared: HashMap::new(),
            labels: HashSet::new(),
            referenced: Vec::new(),
            location: None,
            own_file: None,
            inlined_into: HashMap::new(),
        })
    }

    /// How a name is declared within the function.
    pub fn storage(&self, name: &'a str) -> Option<Declared<'a>> {
        let stem = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
        [(name, false), (stem, true)].iter().find_map(|key| self.declared.get(key)?.last().copied())
    }

    pub fn next_instruction(&mut self) -> Result<Option<PtxInstruction<'a>>, ReadError> {
        while let Some(scope) = self.scopes.last_mut() {
            if is_space(self.tokens.peek().text) {
                for variable in declaration(&mut self.tokens, &mut self.referenced)? {
                    let key = (variable.name.text, variable.is_numbered);
                    self.declared.entry(key).or_default().push(variable.storage);
                    scope.push(key);
                }
                continue;
            }
            let first = self.tokens.take("`}`")?;
            match first.text {
                "{" => self.scopes.push(Vec::new()),
                "}" => self.close_scope(first),
                ";" | ".extern" => {}
                ".loc" => self.locate()?,
                ".file" => _ = file(&mut self.tokens)?,
                _ if first.is_directive() => {
                    _ = self.tokens.rest_of_statement(|token| self.referenced.push(token.text))?
                }
                _ if first.is_name() && self.tokens.eat(":")? => _ = self.labels.insert(first.text),
                _ => return self.instruction(first).map(Some),
            }
        }
        Ok(None)
    }

    fn close_scope(&mut self, brace: Token) {
        self.end = brace.start;
        for key in self.scopes.pop().unwrap_or_default() {
            self.declared.entry(key).or_default().pop();
        }
    }

    fn place(&mut self) -> Result<SourceLine, ReadError> {
        Ok([self.tokens.number()?, self.tokens.number()?, self.tokens.number()?])
    }

    /// A line of a header, such as that of `atomicAdd`, says less than the line that called it.
    fn locate(&mut self) -> Result<(), ReadError> {
        let written = self.place()?;
        let own_file = *self.own_file.get_or_insert(written[0]);
        let mut location = written;
        while self.tokens.eat(",")? {
            if self.tokens.name()?.text == "inlined_at" {
                let caller = self.place()?;
                if written[0] != own_file {
                    location = self.inlined_into.get(&caller).copied().unwrap_or(caller);
                    self.inlined_into.insert(written, location);
                }
            } else {
                self.tokens.take("a label")?;
                if self.tokens.eat("+")? {
                    self.tokens.number()?;
                }
            }
        }
        self.location = Some(location).filter(|&[_, line, _]| line > 0);
        Ok(())
    }

    fn instruction(&mut self, first: Token<'a>) -> Result<PtxInstruction<'a>, ReadError> {
        let tokens = &mut self.tokens;
        let (predicate, opcode) = match first.text {
            "@" => {
                let negated = tokens.eat("!")?;
                (Some((tokens.name()?.text, negated)), tokens.name()?)
            }
            _ if first.is_name() => (None, first),
            _ => return Err(first.unexpected("an instruction")),
        };
        let mut modifiers = Vec::new();
        while tokens.peek().is_directive() {
            modifiers.push(tokens.take("a modifier")?.text);
        }
        let (mut operands, mut operand, mut depth) = (Vec::new(), Vec::new(), 0usize);
        while !tokens.eat(";")? {
            let token = tokens.take("`;`")?;
            match token.text {
                "{" | "[" | "(" => depth += 1,
                "}" | "]" | ")" => depth = depth.checked_sub(1).ok_or_else(|| token.unexpected("`;`"))?,
                _ => {}
            }
            if token.text == "," && depth == 0 {
                operands.push(std::mem::take(&mut operand));
            } else {
                operand.push(token);
            }
        }
        if depth > 0 {
            return Err(opcode.error("this instruction has a bracket that is never closed"));
        }
        operands.push(operand);
        Ok(PtxInstruction { start: first.start, predicate, opcode, modifiers, operands })
    }
}
