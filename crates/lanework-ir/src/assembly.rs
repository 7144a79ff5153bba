//! Inline PTX: a function whose name carries PTX text, and whose code does the same on every other target.
//!
//! The name outlasts every pass, the linker and the text form, and whoever does not look at it sees a plain call.

use crate::{Function, Type};

const OPENING: &str = "lanework.ptx\n";
const CLOSING: &str = "\nend of ptx";

/// Instructions that leave the text, wait for the block, or reach memory with no address operand.
const REFUSED: [&str; 14] = [
    "alloca",
    "bar",
    "barrier",
    "brkpt",
    "brx",
    "call",
    "exit",
    "ret",
    "setmaxnreg",
    "stackrestore",
    "stacksave",
    "tcgen05",
    "trap",
    "wgmma",
];

/// PTX that computes on registers alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assembly<'a> {
    /// Instructions, in which `$0`, `$1` and so on are the function's results, and then its parameters.
    pub text: &'a str,
    /// The oldest GPU that has them: 80 for `sm_80`.
    pub architecture: u32,
    /// The user's source.
    pub file: &'a str,
    /// The line of that on which the text starts.
    pub line: u32,
}

impl<'a> Assembly<'a> {
    /// The name for a function with these parameters and results.
    pub fn name(&self, params: &[Type], results: &[Type]) -> String {
        let Self { text, architecture, file, line } = self;
        let (signature, file) = (signature(params, results), file.replace('\n', " "));
        format!("{OPENING}{signature}\n{architecture}\n{file}\n{line}\n{text}{CLOSING}")
    }

    /// The PTX of a function. One that was derived from it, and has other parameters or results, has none.
    pub fn of(function: &'a Function) -> Option<Self> {
        let mut parts = function.name.strip_prefix(OPENING)?.strip_suffix(CLOSING)?.splitn(5, '\n');
        parts.next().filter(|&stated| stated == signature(&function.params, &function.results))?;
        let (architecture, file) = (parts.next()?.parse().ok()?, parts.next()?);
        Some(Self { architecture, file, line: parts.next()?.parse().ok()?, text: parts.next()? })
    }

    /// The lines without their comments, each after its number in the user's source.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &'a str)> + use<'a> {
        let code = |line: &'a str| line.split_once("//").map_or(line, |(code, _)| code).trim();
        (u64::from(self.line)..).zip(self.text.lines().map(code)).filter(|(_, code)| !code.is_empty())
    }

    /// Splits a line into words, and single characters between them.
    pub fn tokens(mut line: &str) -> impl Iterator<Item = &str> {
        std::iter::from_fn(move || {
            let word = line.find(|c: char| !c.is_ascii_alphanumeric() && !"_$%.".contains(c));
            let first = line.chars().next()?.len_utf8();
            let (token, rest) = line.split_at(word.unwrap_or(line.len()).max(first));
            line = rest;
            Some(token)
        })
    }

    /// Fails, naming the line, unless the text can affect nothing but its own registers and so many `operands`.
    /// Whether its instructions exist is for the assembler to say.
    pub fn check(&self, operands: usize) -> Result<(), String> {
        let at = |line: u64, problem: &str| format!("the inline PTX at {}:{line} {problem}", self.file);
        let (mut depth, mut previous, mut last_line) = (0usize, ";", self.line.into());
        for (number, line) in self.lines() {
            for token in Self::tokens(line).filter(|&token| token != " " && token != "\t") {
                let starts_statement = matches!(previous, ";" | "{" | "}" | ":");
                if let Some(problem) = problem_with(token, previous, starts_statement, operands) {
                    return Err(at(number, &problem));
                }
                let inside = (depth + usize::from(token == "{")).checked_sub((token == "}").into());
                depth = inside.ok_or_else(|| at(number, "closes a brace that it did not open"))?;
                (previous, last_line) = (token, number);
            }
        }
        match previous {
            _ if depth > 0 => Err(at(last_line, "leaves a brace open")),
            ";" | "}" | ":" => Ok(()),
            _ => Err(at(last_line, "does not end in `;`")),
        }
    }
}

fn signature(params: &[Type], results: &[Type]) -> String {
    let names = |types: &[Type]| types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(" ");
    format!("{} -> {}", names(params), names(results))
}

fn problem_with(token: &str, previous: &str, starts_statement: bool, operands: usize) -> Option<String> {
    let is_operand =
        token.strip_prefix('$').and_then(|number| number.parse().ok()).is_some_and(|n: usize| n < operands);
    let opcode = token.split('.').next().unwrap_or_default();
    Some(match token {
        "[" | "]" => "has an address, and may use only registers; pass the value in or out".into(),
        "*" if previous == "/" => "has a `/*` comment; use `//`".into(),
        _ if !token.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"'#\\".contains(&byte)) => {
            format!("cannot have the character {token:?}")
        }
        _ if token.contains('$') && !is_operand => {
            format!("has `{token}`; names with `$` are Lanework's own")
        }
        _ if REFUSED.contains(&opcode) => format!("cannot use `{opcode}`"),
        _ if starts_statement && opcode.is_empty() && token != ".reg" && !token.starts_with(".reg.") => {
            format!("has the directive `{token}`, and may declare only `.reg`")
        }
        _ => return None,
    })
}
