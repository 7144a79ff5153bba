//! The declarations of a module. Bodies are skipped, and can be read later.

use rustc_hash::FxHashMap;

use super::read::{MAX_TEXT_BYTES, ReadError};
use super::tokens::{Token, Tokens, type_size, vector_length};

#[derive(Default)]
pub(super) struct Outline<'a> {
    /// The text without a byte-order mark or closing NULs. Positions refer to this.
    pub text: &'a str,
    pub version: (u32, u32),
    pub target: &'a str,
    pub address_bits: u32,
    pub functions: Vec<PtxFunction<'a>>,
    pub variables: Vec<Variable<'a>>,
    /// The names that initial values and aliases refer to.
    pub referenced: Vec<&'a str>,
    pub files: FxHashMap<u32, &'a str>,
}

/// A definition or a declaration.
pub(super) struct PtxFunction<'a> {
    pub name: Token<'a>,
    pub is_entry: bool,
    /// Where its statement starts.
    pub start: usize,
    /// The position at the `(` of its parameters, and the `)`.
    pub parameters: Option<(Tokens<'a>, Token<'a>)>,
    pub required_block: Option<[u32; 3]>,
    /// The position at its `{`.
    pub body: Option<Tokens<'a>>,
}

/// What the words before a declared name say.
#[derive(Clone, Copy, Default)]
pub(super) struct Declared<'a> {
    pub space: &'a str,
    /// Empty for an opaque type such as `.texref`.
    pub ty: &'a str,
    pub lanes: u32,
    pub align: Option<u32>,
    pub is_pointer: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Variable<'a> {
    pub name: Token<'a>,
    pub storage: Declared<'a>,
    pub is_array: bool,
    /// It stands for the name followed by any number, as `%r<9>` does.
    pub is_numbered: bool,
    pub bytes: Option<u64>,
}

pub(super) fn is_space(word: &str) -> bool {
    matches!(word, ".reg" | ".param" | ".global" | ".shared" | ".local" | ".const" | ".tex")
}

impl<'a> Declared<'a> {
    pub fn read(tokens: &mut Tokens<'a>) -> Result<Self, ReadError> {
        let space = tokens.take_if("a declaration", |token| is_space(token.text))?.text;
        let mut storage = Self { space, lanes: 1, ..Self::default() };
        while tokens.peek().is_directive() {
            match tokens.take("a type")?.text {
                ".attribute" => _ = tokens.group(["(", ")"], drop)?,
                ".ptr" => storage.is_pointer = true,
                // What follows `.ptr` describes the memory pointed to.
                ".align" if storage.is_pointer => _ = tokens.number()?,
                ".align" => storage.align = Some(tokens.number()?),
                word if word == ".pred" || type_size(word).is_some() => storage.ty = word,
                word => storage.lanes = vector_length(word).unwrap_or(storage.lanes),
            }
        }
        Ok(storage)
    }

    pub fn element_bytes(self) -> Option<u32> {
        Some(type_size(self.ty)? * self.lanes)
    }

    /// Reads one name, its dimensions and its initial value, whose names go to `referenced`.
    pub fn variable(
        self,
        tokens: &mut Tokens<'a>,
        referenced: &mut Vec<&'a str>,
    ) -> Result<Variable<'a>, ReadError> {
        let name = tokens.name()?;
        let is_numbered = tokens.peek().text == "<";
        if is_numbered {
            tokens.group(["<", ">"], drop)?;
        }
        let is_array = tokens.peek().text == "[";
        let (mut bytes, mut is_open) = (self.element_bytes().map(u64::from), false);
        while tokens.eat("[")? {
            is_open |= tokens.peek().text == "]";
            if tokens.peek().text != "]" {
                let length =
                    tokens.take_if("the length of an array", |token| token.number().is_some())?.number();
                bytes = bytes.zip(length).and_then(|(bytes, length)| bytes.checked_mul(length));
            }
            tokens.expect("]")?;
        }
        let entries = if tokens.eat("=")? { Some(initial_value(tokens, referenced)?) } else { None };
        if is_open {
            bytes = bytes.zip(entries).and_then(|(bytes, entries)| bytes.checked_mul(entries));
        }
        Ok(Variable { name, storage: self, is_array, is_numbered, bytes })
    }
}

/// Gives the number of entries in the outermost braces.
fn initial_value<'a>(tokens: &mut Tokens<'a>, referenced: &mut Vec<&'a str>) -> Result<u64, ReadError> {
    let (mut depth, mut entries) = (0usize, 1);
    while depth > 0 || !matches!(tokens.peek().text, "," | ";") {
        let token = tokens.take("`;`")?;
        match token.text {
            "{" | "(" => depth += 1,
            "}" | ")" => depth = depth.checked_sub(1).ok_or_else(|| token.unexpected("`;`"))?,
            "," => entries += u64::from(depth == 1),
            _ => referenced.extend(token.is_name().then_some(token.text)),
        }
    }
    Ok(entries)
}

/// Reads a whole statement that declares variables.
pub(super) fn declaration<'a>(
    tokens: &mut Tokens<'a>,
    referenced: &mut Vec<&'a str>,
) -> Result<Vec<Variable<'a>>, ReadError> {
    let storage = Declared::read(tokens)?;
    let mut variables = vec![storage.variable(tokens, referenced)?];
    while tokens.eat(",")? {
        variables.push(storage.variable(tokens, referenced)?);
    }
    tokens.expect(";").map(|_| variables)
}

impl<'a> Outline<'a> {
    pub fn read(text: &'a str) -> Result<Self, ReadError> {
        if text.len() > MAX_TEXT_BYTES {
            let problem = format!("the text has {} bytes, and the limit is {MAX_TEXT_BYTES}", text.len());
            return Err(ReadError { line: 1, problem });
        }
        let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
        let mut tokens = Tokens::new(text)?;
        let mut outline = Self { text, address_bits: 32, ..Self::default() };
        outline.header(&mut tokens)?;
        while !tokens.peek().text.is_empty() {
            outline.statement(&mut tokens)?;
        }
        Ok(outline)
    }

    fn header(&mut self, tokens: &mut Tokens<'a>) -> Result<(), ReadError> {
        tokens.take_if("`.version`, with which PTX starts", |token| token.text == ".version")?;
        let version = tokens.take("a version")?;
        let parts = version
            .text
            .split_once('.')
            .and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
        self.version = parts.ok_or_else(|| version.unexpected("a version such as 8.0"))?;
        let directive = tokens.expect(".target")?;
        loop {
            let word = tokens.name()?.text;
            if word.starts_with("sm_") || word.starts_with("compute_") {
                self.target = word;
            }
            if !tokens.eat(",")? {
                break;
            }
        }
        if self.target.is_empty() {
            Err(directive.error("`.target` names no architecture, such as sm_80"))
        } else {
            Ok(())
        }
    }

    fn statement(&mut self, tokens: &mut Tokens<'a>) -> Result<(), ReadError> {
        let start = tokens.peek().start;
        while matches!(tokens.peek().text, ".visible" | ".extern" | ".weak" | ".common") {
            tokens.take("a declaration")?;
        }
        if is_space(tokens.peek().text) {
            self.variables.extend(declaration(tokens, &mut self.referenced)?);
            return Ok(());
        }
        let word = tokens.take("a declaration")?;
        match word.text {
            ".entry" | ".func" => self.functions.push(function(tokens, start, word.text == ".entry")?),
            ".address_size" => self.address_bits = tokens.number()?,
            ".file" => self.files.extend([file(tokens)?]),
            ".section" => {
                tokens.take("the name of a section")?;
                tokens.group(["{", "}"], drop)?;
            }
            ".alias" | ".pragma" => _ = tokens.rest_of_statement(|token| self.referenced.push(token.text))?,
            _ => return Err(word.unexpected("a declaration")),
        }
        Ok(())
    }
}

/// Reads what follows `.file`.
pub(super) fn file<'a>(tokens: &mut Tokens<'a>) -> Result<(u32, &'a str), ReadError> {
    let number = tokens.number()?;
    let name = tokens.take_if("the name of a file", |token| token.text.starts_with('"'))?;
    while tokens.eat(",")? {
        tokens.take("a time or a size")?;
    }
    Ok((number, name.text.trim_matches('"')))
}

fn function<'a>(tokens: &mut Tokens<'a>, start: usize, is_entry: bool) -> Result<PtxFunction<'a>, ReadError> {
    while tokens.eat(".attribute")? || (!is_entry && tokens.peek().text == "(") {
        tokens.group(["(", ")"], drop)?;
    }
    let mut function = PtxFunction {
        name: tokens.name()?,
        is_entry,
        start,
        parameters: None,
        required_block: None,
        body: None,
    };
    if tokens.peek().text == "(" {
        function.parameters = Some((tokens.clone(), tokens.group(["(", ")"], drop)?));
    }
    while tokens.peek().text != "{" {
        let is_part = |token: Token| {
            token.is_directive() || token.number().is_some() || matches!(token.text, "," | ";")
        };
        match tokens.take_if("the function's body", is_part)?.text {
            ";" => return Ok(function),
            ".pragma" => _ = tokens.rest_of_statement(drop)?,
            ".reqntid" => function.required_block = Some(block_size(tokens)?),
            _ => {}
        }
    }
    function.body = Some(tokens.clone());
    tokens.group(["{", "}"], drop).map(|_| function)
}

fn block_size(tokens: &mut Tokens) -> Result<[u32; 3], ReadError> {
    let mut size = [tokens.number()?, 1, 1];
    for axis in &mut size[1..] {
        if tokens.eat(",")? {
            *axis = tokens.number()?;
        }
    }
    Ok(size)
}
