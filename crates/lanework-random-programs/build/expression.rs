//! Random expressions. None depends on what Rust leaves open: the bits of a NaN, or the least of two zeros.

use crate::{FLOATS, INTEGERS, Writer};

impl Writer {
    pub fn expression(&mut self, ty: &'static str, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return if self.rng.u8(..4) == 0 { self.literal(ty) } else { self.place(ty, 0) };
        };
        match (self.rng.u8(..12), ty) {
            (0, _) => self.expression(ty, 0),
            (1, _) => self.place(ty, depth),
            (2, _) => {
                let (condition, [a, b]) = (self.expression("bool", depth), self.operands(ty, depth));
                format!("(if {condition} {{ {a} }} else {{ {b} }})")
            }
            (3, "u32") => self.summary(depth.min(1)),
            (_, "bool") => self.condition(depth),
            (3..=5, _) => {
                let from = if FLOATS.contains(&ty) { self.number_type() } else { self.any_type() };
                format!("({} as {ty})", self.expression(from, depth))
            }
            (_, "f32" | "f64") => self.float(ty, depth),
            _ => self.integer(ty, depth),
        }
    }

    fn number_type(&mut self) -> &'static str {
        if self.rng.u8(..4) == 0 { self.pick(&FLOATS) } else { self.pick(&INTEGERS) }
    }

    fn operands(&mut self, ty: &'static str, depth: u32) -> [String; 2] {
        let second = self.rng.u32(..=depth);
        let mut operands = [self.expression(ty, depth), self.expression(ty, second)];
        self.rng.shuffle(&mut operands);
        operands
    }

    fn literal(&mut self, ty: &str) -> String {
        match ty {
            "bool" => self.rng.bool().to_string(),
            "f32" | "f64" => {
                format!("({}{ty})", self.pick(&["0.0", "-0.0", "1.0", "-1.0", "2.0", "0.1", "1e9"]))
            }
            _ if self.rng.u8(..5) == 0 => format!("{ty}::{}", self.pick(&["MIN", "MAX"])),
            _ => format!("{}{ty}", self.pick(&[0, 1, 2, 3, 4, 7, 8, 31, 32, 64, 100, 127])),
        }
    }

    /// Something that can be read or assigned.
    pub fn place(&mut self, ty: &'static str, depth: u32) -> String {
        let variables: Vec<_> = self.variables.iter().filter(|variable| variable.1 == ty).collect();
        match (self.rng.choice(variables), ty) {
            (Some((name, _)), _) if self.rng.bool() => name.clone(),
            (_, "u32") if self.rng.u8(..4) != 0 => format!("row[{}]", self.index("ROW", depth)),
            (_, "i32") if self.rng.u8(..4) != 0 => format!("s.array[{}]", self.index("4", depth)),
            _ => format!("s.{ty}"),
        }
    }

    /// An index that is now and then out of bounds for some threads.
    pub fn index(&mut self, length: &str, depth: u32) -> String {
        match self.rng.u8(..40) {
            0 => format!("(s.u8 as usize) % ({length} + 1)"),
            1..=14 => self.rng.u8(..4).to_string(),
            _ => format!("{} % {length}", self.expression("usize", depth)),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let (ty, operator) = match self.rng.u8(..8) {
            0 => return format!("(!{})", self.expression("bool", depth)),
            1 | 2 => ("bool", self.pick(&["&&", "||", "&", "|", "^", "=="])),
            _ => (self.number_type(), self.pick(&["<", "<=", ">", ">=", "<", ">", "==", "!="])),
        };
        let [a, b] = self.operands(ty, depth);
        format!("({a} {operator} {b})")
    }

    fn float(&mut self, ty: &'static str, depth: u32) -> String {
        let [a, b] = self.operands(ty, depth);
        match self.rng.u8(..10) {
            0 => format!("(-{a})"),
            1 => format!("{a}.{}()", self.pick(&["abs", "floor", "ceil", "trunc", "round", "abs().sqrt"])),
            2 => format!("({a}.{}({b}) + 0.0)", self.pick(&["min", "max"])),
            3 => format!("{a}.mul_add({b}, {})", self.expression(ty, 0)),
            _ => format!("({a} {} {b})", self.pick(&["+", "-", "*", "+", "-", "*", "/", "%"])),
        }
    }

    fn integer(&mut self, ty: &'static str, depth: u32) -> String {
        let [a, b] = self.operands(ty, depth);
        match self.rng.u8(..16) {
            0 => format!("({}{a})", if ty.starts_with('i') && self.rng.bool() { "-" } else { "!" }),
            1 => format!("({a} {} (({b} & 63) + 1))", self.pick(&["/", "%"])),
            2 => format!("({a} {} {})", self.pick(&["/", "%"]), self.pick(&[1, 2, 3, 8, 10, 127])),
            3 => format!("({a} {} {b})", self.pick(&["<<", ">>"])),
            4 => format!("{a}.{}({b})", self.pick(&["min", "max", "saturating_add", "saturating_sub"])),
            5 => format!("({a}.{}() as {ty})", self.pick(&["count_ones", "leading_zeros", "trailing_zeros"])),
            6 => format!("{a}.{}({b} as u32)", self.pick(&["rotate_left", "rotate_right"])),
            _ => format!("({a} {} {b})", self.pick(&["+", "-", "*", "+", "-", "&", "|", "^"])),
        }
    }
}
