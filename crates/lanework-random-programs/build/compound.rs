//! Random uses of `Option`, enums, iterators, slices and closures.

use crate::Writer;

/// Functions of an item `x`. None can fault, since a device need not make an item that nothing looks at.
const MAPS: [&str; 4] = ["x ^ s.u32", "x.wrapping_mul(7) >> 2", "x % 5", "x.min(s.u16 as u32)"];
const TESTS: [&str; 4] = ["x % 2 == 0", "x < s.u32", "x % 7 != 3", "(x & 4 == 0) == s.bool"];

impl Writer {
    /// A part of the row.
    fn slice(&mut self) -> String {
        let bound = format!("{} % ROW", self.expression("usize", 1));
        match self.rng.u8(..4) {
            0 => "row[..]".into(),
            1 => format!("row[{bound}..]"),
            2 => format!("row[..{bound}]"),
            _ => format!("(if s.bool {{ &row[..{bound}] }} else {{ &row[3..] }})"),
        }
    }

    /// An iterator over `u32`s.
    fn iterator(&mut self) -> String {
        let mut text = match self.rng.u8(..6) {
            0 => format!("(0..{} % 6)", self.expression("u32", 1)),
            1 => "s.array.iter().map(|&x| x as u32)".into(),
            2 => format!("{}.windows(2).map(|pair| pair[0] ^ pair[1])", self.slice()),
            3 => format!("{}.chunks(3).map(|part| part[part.len() - 1])", self.slice()),
            _ => format!("{}.iter().copied()", self.slice()),
        };
        text += self.pick(&["", "", ".rev()"]);
        for _ in 0..self.rng.u8(..3) {
            let (map, test, count) = (self.pick(&MAPS), self.pick(&TESTS), self.pick(&["2", "s.usize % 4"]));
            text += &match self.rng.u8(..9) {
                0 => format!(".map(|x| {map})"),
                1 | 2 => {
                    format!(".{}(|&x| {test})", self.pick(&["filter", "filter", "take_while", "skip_while"]))
                }
                3 => format!(".filter_map(|x| ({test}).then(|| {map}))"),
                4 => format!(".{}({count})", self.pick(&["skip", "take"])),
                5 => format!(".step_by({count} + 1)"),
                6 => ".chain(s.option)".into(),
                7 => ".enumerate().map(|(k, x)| x + k as u32)".into(),
                _ => format!(".scan(1u32, |sum, x| {{ *sum += x; ({test}).then_some(*sum) }})"),
            };
        }
        text
    }

    /// An `Option<u32>`.
    fn option(&mut self, depth: u32) -> String {
        let (map, test) = (self.pick(&MAPS), self.pick(&TESTS));
        let Some(depth) = depth.checked_sub(1) else { return "s.option".into() };
        match self.rng.u8(..9) {
            0 => format!("{}.checked_sub({})", self.expression("u32", depth), self.expression("u32", 0)),
            1 => format!("{}.then(|| {})", self.expression("bool", depth), self.expression("u32", depth)),
            2 => format!("{}.get(s.usize % 5).copied()", self.slice()),
            3 => {
                format!("{}.{}({})", self.option(depth), self.pick(&["or", "xor", "max"]), self.option(depth))
            }
            4 => format!("{}.filter(|&x| {test}).map(|x| {map})", self.option(depth)),
            5 => format!("{}.{}", self.iterator(), self.pick(&["min()", "max()", "last()", "nth(1)"])),
            6 => format!("{}.find(|&x| {test})", self.iterator()),
            7 => format!("{}.{}_by_key(|&x| {map})", self.iterator(), self.pick(&["min", "max"])),
            _ => format!("{}.position(|x| {test}).map(|k| k as u32)", self.iterator()),
        }
    }

    /// A `u32` that is made of those.
    pub fn summary(&mut self, depth: u32) -> String {
        match self.rng.u8(..4) {
            0 => format!("{}.fold(1u32, |sum, x| sum * 3 + x)", self.iterator()),
            1 => format!("({}.count() as u32)", self.iterator()),
            _ => format!("{}.unwrap_or({})", self.option(depth + 1), self.expression("u32", 0)),
        }
    }

    /// A statement with no other inside it.
    pub fn compound_assignment(&mut self) -> String {
        match self.rng.u8(..6) {
            0 | 1 => format!("s.option = {};", self.option(2)),
            2 => format!("s.u32 ^= {};", self.summary(1)),
            3 => {
                let (option, number) = (self.option(1), self.expression("f32", 1));
                format!(
                    "s.token = (|| Some(Token::Pair {{ count: {option}?, size: {number} }}))().unwrap_or(Token::Small(s.i8));"
                )
            }
            4 => {
                let change = self.pick(&["sort()", "reverse()", "sort_by_key(|x| x % 3)", "rotate_left(1)"]);
                format!("{}.{change};", self.pick(&["s.array", "row[2..]", "row[..1 + s.usize % ROW]"]))
            }
            _ => {
                let (map, test) = (self.pick(&MAPS), self.pick(&TESTS));
                format!(
                    "{{\nlet mut sum = 0u32;\nlet mut add = |x: u32| if {test} {{ sum += {map}; }};\n\
                     for x in {} {{ add(x); }}\ns.u64 += sum as u64;\n}}",
                    self.iterator()
                )
            }
        }
    }

    /// A statement that takes an enum apart.
    pub fn unpacking(&mut self, depth: u32) -> String {
        let [first, second] = [(); 2].map(|()| self.block(depth.min(2)));
        if self.rng.bool() {
            return format!(
                "if let Some(found) = {} {{\ns.u32 += found;\n{first}}} else {{\n{second}}}",
                self.option(2)
            );
        }
        format!(
            "match s.token {{\nToken::Small(n @ 0..) => {{\ns.i8 -= n / 2;\n{first}}}\n\
             Token::Pair {{ count, size }} if count % 3 != 0 => {{\ns.f32 += size;\n{second}}}\n\
             Token::Pair {{ ref mut count, .. }} => *count += 1,\n_ => s.token = Token::Empty,\n}}"
        )
    }
}
