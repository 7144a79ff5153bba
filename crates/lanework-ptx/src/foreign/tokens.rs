//! Splits PTX into tokens.

use super::read::ReadError;

/// A name, a number, a `.word`, a quoted string or one other character.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    /// Empty at the end of the text.
    pub text: &'a str,
    /// Its first byte in the whole text.
    pub start: usize,
    pub line: u32,
}

impl<'a> Token<'a> {
    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_name(self) -> bool {
        self.text.starts_with(|first: char| first.is_ascii_alphabetic() || matches!(first, '_' | '$' | '%'))
    }

    pub fn is_directive(self) -> bool {
        self.text.starts_with('.')
    }

    /// Its value, if it is an integer in any of PTX's bases.
    pub fn number(self) -> Option<u64> {
        let digits = self.text.strip_suffix('U').unwrap_or(self.text);
        match digits.as_bytes() {
            [b'0', b'x' | b'X', ..] => u64::from_str_radix(&digits[2..], 16),
            [b'0', b'b' | b'B', ..] => u64::from_str_radix(&digits[2..], 2),
            [b'0', ..] => u64::from_str_radix(digits, 8),
            _ => digits.parse(),
        }
        .ok()
    }

    pub fn error(self, problem: impl Into<String>) -> ReadError {
        ReadError { line: self.line, problem: problem.into() }
    }

    pub fn unexpected(self, expected: &str) -> ReadError {
        let shown: String = self.text.chars().take(40).flat_map(char::escape_debug).collect();
        let found = if shown.is_empty() { "the end of the text".into() } else { format!("`{shown}`") };
        self.error(format!("expected {expected}, found {found}"))
    }
}

/// A position in a text, with the token there.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a str,
    next: Token<'a>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Result<Self, ReadError> {
        let mut tokens = Self { text, next: Token { text: "", start: 0, line: 1 } };
        tokens.advance()?;
        Ok(tokens)
    }

    pub fn peek(&self) -> Token<'a> {
        self.next
    }

    /// The next token; the end of the text is an error.
    pub fn take(&mut self, expected: &str) -> Result<Token<'a>, ReadError> {
        self.take_if(expected, |token| !token.text.is_empty())
    }

    pub fn take_if(
        &mut self,
        expected: &str,
        accept: impl Fn(Token) -> bool,
    ) -> Result<Token<'a>, ReadError> {
        if accept(self.next) { self.advance() } else { Err(self.next.unexpected(expected)) }
    }

    pub fn expect(&mut self, text: &str) -> Result<Token<'a>, ReadError> {
        if self.next.text == text { self.advance() } else { Err(self.next.unexpected(&format!("`{text}`"))) }
    }

    pub fn eat(&mut self, text: &str) -> Result<bool, ReadError> {
        if self.next.text == text { self.advance().map(|_| true) } else { Ok(false) }
    }

    pub fn name(&mut self) -> Result<Token<'a>, ReadError> {
        self.take_if("a name", |token| token.is_name())
    }

    pub fn number(&mut self) -> Result<u32, ReadError> {
        let number = self.next.number().and_then(|number| u32::try_from(number).ok());
        let number = number.ok_or_else(|| self.next.unexpected("a number below 2^32"))?;
        self.advance().map(|_| number)
    }

    /// Visits all from `open` to the `close` that matches it, and gives that.
    pub fn group(
        &mut self,
        [open, close]: [&str; 2],
        mut visit: impl FnMut(Token<'a>),
    ) -> Result<Token<'a>, ReadError> {
        let first = self.expect(open)?;
        let mut depth = 1usize;
        while !self.next.text.is_empty() {
            let token = self.advance()?;
            depth = depth + usize::from(token.text == open) - usize::from(token.text == close);
            if depth == 0 {
                return Ok(token);
            }
            visit(token);
        }
        Err(first.error(format!("this `{open}` is never closed; the text may be cut short")))
    }

    /// Visits all before the next `;`, and gives that.
    pub fn rest_of_statement(&mut self, mut visit: impl FnMut(Token<'a>)) -> Result<Token<'a>, ReadError> {
        while self.next.text != ";" {
            visit(self.take("`;`")?);
        }
        self.advance()
    }

    fn advance(&mut self) -> Result<Token<'a>, ReadError> {
        let mut token = Token { text: "", start: self.next.end(), ..self.next };
        loop {
            let rest = &self.text[token.start..];
            let skipped = match rest.as_bytes() {
                [b' ' | b'\t' | b'\r' | b'\n' | b'\x0c', ..] => 1,
                [b'/', b'/', ..] | [b'#', ..] | [b'@', b'@', ..] => rest.find('\n').unwrap_or(rest.len()),
                [b'/', b'*', ..] => {
                    rest[2..].find("*/").ok_or_else(|| token.error("this comment is never closed"))? + 4
                }
                _ => {
                    token.text =
                        &rest[..length(rest).ok_or_else(|| token.error("this string is never closed"))?];
                    return Ok(std::mem::replace(&mut self.next, token));
                }
            };
            token.line += rest.bytes().take(skipped).filter(|&byte| byte == b'\n').count() as u32;
            token.start += skipped;
        }
    }
}

/// The bytes in the token that starts `text`.
fn length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let Some(&first) = bytes.first() else { return Some(0) };
    let is_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    if first == b'"' {
        return text[1..].find(['"', '\n']).filter(|&end| bytes[end + 1] == b'"').map(|end| end + 2);
    }
    if !is_word(first) && !matches!(first, b'%' | b'.') {
        return text.chars().next().map(char::len_utf8);
    }
    let mut end = 1;
    loop {
        end += match bytes[end..] {
            [byte, ..] if is_word(byte) || (byte == b'.' && first.is_ascii_digit()) => 1,
            [b':', b':', ..] if first == b'.' => 2,
            _ => return Some(end),
        };
    }
}

/// The bytes in a value of the type that a word such as `.f32` names.
pub(super) fn type_size(word: &str) -> Option<u32> {
    Some(match word {
        ".b8" | ".u8" | ".s8" => 1,
        ".b16" | ".u16" | ".s16" | ".f16" | ".bf16" => 2,
        ".b32" | ".u32" | ".s32" | ".f32" | ".f16x2" | ".bf16x2" => 4,
        ".b64" | ".u64" | ".s64" | ".f64" => 8,
        ".b128" => 16,
        _ => return None,
    })
}

pub(super) fn vector_length(word: &str) -> Option<u32> {
    [(".v2", 2), (".v4", 4), (".v8", 8)].into_iter().find(|&(name, _)| name == word).map(|(_, length)| length)
}
