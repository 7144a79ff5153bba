//! The tokens of one line: words, quoted texts and punctuation.

use std::str::FromStr;

use super::Problem;
use crate::Type;

/// What is left of a line.
pub struct LineCursor<'a> {
    rest: &'a str,
}

fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '-' | '@')
}

/// A token as an error shows it: short, and with no control characters.
pub fn shown(token: &str) -> String {
    const LONGEST: usize = 40;
    match token.char_indices().nth(LONGEST) {
        _ if token.is_empty() => "the end of the line".into(),
        Some((cut, _)) => format!("`{}…`", token[..cut].escape_debug()),
        None => format!("`{}`", token.escape_debug()),
    }
}

impl<'a> LineCursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let rest = text.trim_start();
        Self { rest: if rest.starts_with(';') { "" } else { rest } }
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// The next word, or else the next character.
    pub fn peek(&self) -> &'a str {
        let word = self.rest.find(|c| !is_word_part(c)).unwrap_or(self.rest.len());
        &self.rest[..self.rest.ceil_char_boundary(word.max(1))]
    }

    fn advance(&mut self, bytes: usize) {
        *self = Self::new(&self.rest[bytes..]);
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.advance(token.len());
        }
        found
    }

    pub fn unexpected(&self, expected: &str) -> Problem {
        format!("expected {expected}, found {}", shown(self.peek()))
    }

    pub fn expect(&mut self, token: &str) -> Result<&mut Self, Problem> {
        if self.eat(token) { Ok(self) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub fn finish(&self) -> Result<(), Problem> {
        if self.is_empty() { Ok(()) } else { Err(self.unexpected("the end of the line")) }
    }

    /// Takes the next word, if `read` accepts it.
    pub fn word<T>(&mut self, expected: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T, Problem> {
        let token = self.peek();
        let item = token.starts_with(is_word_part).then(|| read(token)).flatten();
        let item = item.ok_or_else(|| self.unexpected(expected))?;
        self.advance(token.len());
        Ok(item)
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T, Problem> {
        self.word("a whole number below 2^32", |word| word.parse().ok())
    }

    /// One of `all`, by its name.
    pub fn named<T: Copy>(
        &mut self,
        what: &str,
        all: &[T],
        name: fn(T) -> &'static str,
    ) -> Result<T, Problem> {
        self.word(what, |word| find(all, name, word))
    }

    pub fn ty(&mut self) -> Result<Type, Problem> {
        self.named("a type", &Type::ALL, Type::name)
    }

    /// An index after its prefix, such as `m3`.
    pub fn id(&mut self, prefix: &str) -> Result<usize, Problem> {
        let index = self.word("", |word| word.strip_prefix(prefix)?.parse::<u32>().ok());
        index.map(|index| index as usize).map_err(|_| self.unexpected(&format!("`{prefix}` and a number")))
    }

    /// The name of the entry that is being added to a table.
    pub fn next_id(&mut self, prefix: &str, index: usize) -> Result<(), Problem> {
        self.expect(&format!("{prefix}{index}")).map(drop)
    }

    /// Items between parentheses, with commas between them.
    pub fn list<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, Problem>,
    ) -> Result<Vec<T>, Problem> {
        let mut items = Vec::new();
        self.expect("(")?;
        while !self.eat(")") {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.unexpected("`,` or `)`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn text(&mut self) -> Result<String, Problem> {
        let mut rest = self.rest.strip_prefix('"').ok_or_else(|| self.unexpected("a quoted text"))?;
        let mut text = String::new();
        loop {
            let plain = rest.find(['"', '\\']).ok_or("the text has no closing quote")?;
            text.push_str(&rest[..plain]);
            let Some(escape) = rest[plain..].strip_prefix('\\') else {
                *self = Self::new(&rest[plain + 1..]);
                return Ok(text);
            };
            let (c, after) = unescape(escape).ok_or(r#"an escape is one of \", \\, \n and \u{HEX}"#)?;
            text.push(c);
            rest = after;
        }
    }
}

/// The character that follows a backslash, and the text after it.
fn unescape(text: &str) -> Option<(char, &str)> {
    match text.split_at_checked(1)? {
        ("\"", rest) => Some(('"', rest)),
        ("\\", rest) => Some(('\\', rest)),
        ("n", rest) => Some(('\n', rest)),
        ("u", rest) => {
            let (digits, rest) = rest.strip_prefix('{')?.split_once('}')?;
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest))
        }
        _ => None,
    }
}

pub fn find<T: Copy>(all: &[T], name: fn(T) -> &'static str, word: &str) -> Option<T> {
    all.iter().copied().find(|&item| name(item) == word)
}
