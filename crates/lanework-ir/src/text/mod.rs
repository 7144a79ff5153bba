//! The text form of a module: `module.to_string()` writes it, and `text.parse()` reads it back exactly.

mod declarations;
mod instructions;
mod line;
mod print;

use std::str::FromStr;

use crate::Module;
use line::LineCursor;

/// The first word of the text form.
const MAGIC: &str = "lanework-ir";

/// The version of the text form, which follows [`MAGIC`].
const VERSION: u32 = 1;

/// The longest text that is read: room for some 40 million instructions, and every index fits 32 bits.
pub const MAX_TEXT_BYTES: usize = 1 << 31;

/// Why a text is not a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    line: usize,
    problem: String,
}

impl ParseError {
    /// The line at fault, from 1.
    pub fn line(&self) -> usize {
        self.line
    }
}

/// What is wrong with a line.
type Problem = String;

/// Reads the text form, in time and memory linear in its length. The module still needs
/// [`verify`](crate::verify()).
///
/// There is one declaration or instruction a line, and `;` starts a comment. Any word can label a value.
/// Tables are numbered in order. Names are quoted, and may hold any text.
///
/// ```
/// let module: lanework_ir::Module = r#"
///     lanework-ir 1
///     site @1 "main.rs" 7:5 in "double"
///     memory m0 "data" size 4 align 4 buffer mut
///     arguments (m0)
///     check c0 @1 index "data"
///
///     function fn0 "double" () -> () {
///       thread: u32 = thread_index x
///       i: u64 = cast thread
///       n: u64 = length m0
///       inside: bool = lt i, n
///       check c0 inside, i, n @1
///       x: f32 = load m0[i * 4 + 0] @1
///       twice: f32 = add x, x
///       store m0[i * 4 + 0], twice
///       return ()
///     }"#.parse()?;
/// lanework_ir::verify_kernel(&module)?;
/// assert_eq!(module.to_string().parse(), Ok(module));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl FromStr for Module {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text.len() > MAX_TEXT_BYTES {
            let problem = format!("the text has {} bytes; the limit is {MAX_TEXT_BYTES}", text.len());
            return Err(ParseError { line: 1, problem });
        }
        let mut reader = ModuleReader::default();
        let mut last = 1;
        for (number, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            last = number;
            reader.read(LineCursor::new(text)).map_err(|problem| ParseError { line: number, problem })?;
        }
        reader.finish().map_err(|problem| ParseError { line: last, problem })
    }
}

#[derive(Default)]
struct ModuleReader<'a> {
    has_header: bool,
    module: Module,
    body: Option<instructions::FunctionReader<'a>>,
}

impl<'a> ModuleReader<'a> {
    fn read(&mut self, mut line: LineCursor<'a>) -> Result<(), Problem> {
        if line.is_empty() {
            return Ok(());
        }
        if !self.has_header {
            line.expect(MAGIC)?;
            let version: u32 = line.number()?;
            if version != VERSION {
                return Err(format!(
                    "this is version {version} of the IR; this build reads version {VERSION}"
                ));
            }
            self.has_header = true;
        } else if let Some(body) = self.body.take_if(|_| line.eat("}")) {
            self.module.add_function(body.finish());
        } else if let Some(body) = &mut self.body {
            body.instruction(&mut line)?;
        } else if line.eat("function") {
            line.next_id("fn", self.module.functions.len())?;
            self.body = Some(instructions::FunctionReader::begin(&mut line)?);
        } else {
            declarations::read(&mut line, &mut self.module)?;
        }
        line.finish()
    }

    fn finish(self) -> Result<Module, Problem> {
        match self {
            Self { has_header: false, .. } => Err(format!("expected `{MAGIC}`, found no text")),
            Self { body: Some(_), .. } => Err("the text ends inside a function".into()),
            Self { module, .. } => Ok(module),
        }
    }
}
