//! Random statements. Every loop ends.

use std::mem::{replace, take};

use crate::{FLOATS, INTEGERS, Writer};

const EXPRESSION_DEPTH: u32 = 3;

impl Writer {
    pub fn statements(&mut self, count: usize, depth: u32) -> String {
        let outer = self.variables.len();
        let mut text: String = (0..count).map(|_| self.statement(depth) + "\n").collect();
        // A variable that never reached the state would test nothing.
        for (name, ty) in self.variables.split_off(outer) {
            text += &format!("s.{ty} {} {name};\n", if ty == "bool" { "^=" } else { "+=" });
        }
        text
    }

    pub fn block(&mut self, depth: u32) -> String {
        let count = self.rng.usize(1..4);
        self.statements(count, depth - 1)
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.rng.u8(..if depth == 0 { 9 } else { 18 }) {
            0..=3 => self.assignment(),
            4 | 5 => self.compound_assignment(),
            6 | 7 => self.declaration(),
            8 => self.jump(),
            9 => format!("if {} {{\n{}}}", self.expression("bool", 2), self.block(depth)),
            10 | 11 => {
                let condition = self.expression("bool", 2);
                format!("if {condition} {{\n{}}} else {{\n{}}}", self.block(depth), self.block(depth))
            }
            12 => {
                let (subject, guard) = (self.expression("u8", 1), self.expression("bool", 1));
                let [a, b, c] = [(); 3].map(|()| self.block(depth.min(2)));
                format!(
                    "match {subject} % 8 {{\n0 | 5 => {{\n{a}}}\n1..=4 if {guard} => {{\n{b}}}\n_ => {{\n{c}}}\n}}"
                )
            }
            13 => self.call(depth),
            14 => self.unpacking(depth),
            _ => self.repetition(depth),
        }
    }

    fn assignment(&mut self) -> String {
        let ty = self.any_type();
        let operator = match ty {
            "bool" => self.pick(&["=", "^="]),
            _ if FLOATS.contains(&ty) => self.pick(&["=", "+=", "-=", "*="]),
            _ => self.pick(&["=", "+=", "-=", "^="]),
        };
        let ty = if INTEGERS.contains(&ty) { self.pick(&[ty, ty, "u32", "i32"]) } else { ty };
        format!("{} {operator} {};", self.place(ty, 1), self.expression(ty, EXPRESSION_DEPTH))
    }

    fn declaration(&mut self) -> String {
        let ty = self.any_type();
        let (name, value) = (format!("v{}", self.variables.len()), self.expression(ty, EXPRESSION_DEPTH));
        self.variables.push((name.clone(), ty));
        format!("let mut {name} = {value};")
    }

    fn jump(&mut self) -> String {
        let condition = self.expression("bool", 2);
        if self.loops == 0 || self.rng.u8(..6) == 0 {
            // Most threads must get past it.
            return format!("if {condition} && s.u16 % 5 == 1 {{ return {}; }}", self.result);
        }
        format!(
            "if {condition} {{ {} 'l{}; }}",
            self.pick(&["break", "continue"]),
            self.rng.usize(..self.loops)
        )
    }

    fn repetition(&mut self, depth: u32) -> String {
        let (label, count) = (self.loops, format!("({} % 7)", self.expression("usize", 1)));
        let head = match self.rng.u8(..7) {
            0 => format!("'l{label}: for k in 0..3usize {{"),
            1 => format!("'l{label}: for k in (0..={count}).rev() {{"),
            2 => format!("'l{label}: for k in ({count}..ROW).step_by(2) {{"),
            3 => {
                let condition = self.expression("bool", 2);
                format!("let mut k = 0usize;\n'l{label}: while k < 5 && {condition} {{\nk += 1;")
            }
            4 => format!("let mut k = {count};\n'l{label}: loop {{\nif k == 0 {{ break; }}\nk -= 1;"),
            _ => format!("'l{label}: for k in 0..{count} {{"),
        };
        let (copy, offset) = (format!("v{}", self.variables.len()), self.pick(&[0, 0, 0, 1, 1, 3]));
        self.variables.push((copy.clone(), "usize"));
        self.loops += 1;
        let body = self.block(depth);
        self.loops -= 1;
        self.variables.pop();
        format!("{{\n{head}\nlet mut {copy} = k;\n{body}row[k + {offset}] += s.u32;\n}}\n}}")
    }

    /// Writes a new function, and calls it.
    fn call(&mut self, depth: u32) -> String {
        let ty = self.any_type();
        let argument = self.expression(ty, 2);
        let variables = replace(&mut self.variables, vec![("v0".into(), ty)]);
        let (loops, result) = (take(&mut self.loops), replace(&mut self.result, "v0".into()));
        let (body, last) = (self.block(depth), self.expression(ty, 2));
        (self.variables, self.loops, self.result) = (variables, loops, result);
        let name = format!("helper_{}", self.helpers.len());
        self.helpers.push(format!(
            "#[device]\nfn {name}(mut v0: {ty}, mut s: State, kept: &mut State, row: &mut [u32]) -> {ty} {{\n\
             {body}*kept = s;\n{last}\n}}\n"
        ));
        format!("s.{ty} = {name}({argument}, s, &mut s, row);")
    }
}
