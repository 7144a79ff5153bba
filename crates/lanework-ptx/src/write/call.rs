//! Functions and calls. A function takes its own parameters and then its [`LaunchWord`]s; its results come back in
//! one block of parameter memory, eight bytes to each.

use std::fmt::Write;

use lanework_ir::{Assembly, FunctionId, Value};

use super::emitter::{Emitter, emit};
use super::names;
use super::operand::{Class, Vector, untyped};
use super::unit::PtxModule;

const RESULT_BYTES: usize = 8;

fn symbol(unit: &PtxModule<'_>, id: FunctionId) -> String {
    format!("{}${}", names::identifier(&unit.module[id].name), id.index())
}

/// Appends a function other than the entry.
pub(super) fn write_function(unit: &PtxModule<'_>, id: FunctionId, out: &mut String) {
    let function = &unit.module[id];
    out.push_str("\n.func ");
    if !function.results.is_empty() {
        _ = write!(out, "(.param .align 8 .b8 $results[{}]) ", function.results.len() * RESULT_BYTES);
    }
    let mut emitter = Emitter::new(unit, id);
    let mut classes: Vec<Class> = function.params.iter().map(|&ty| untyped(ty)).collect();
    for &input in &unit.inputs[id] {
        let (class, register) = (input.class(unit.module), emitter.register(input.class(unit.module)));
        emit!(emitter, "ld.param.{class} {register}, [$in{}]", classes.len());
        emitter.inputs.insert(input, register);
        classes.push(class);
    }
    let declared =
        classes.iter().enumerate().map(|(position, class)| format!(".param .{class} $in{position}"));
    _ = writeln!(out, "{}({})\n{{", symbol(unit, id), declared.collect::<Vec<_>>().join(", "));
    emitter.finish(out);
    out.push_str("}\n");
}

impl Emitter<'_> {
    pub fn parameter(&mut self, value: Value, index: u32) {
        self.receive(value, &format!("$in{index}"));
    }

    fn receive(&mut self, value: Value, from: &str) {
        let bits = untyped(self.function.ty(value));
        self.define_through_number(self.get(value), |this, d| emit!(this, "ld.param.{bits} {d}, [{from}]"));
    }

    pub fn call(&mut self, value: Value, callee: FunctionId, arguments: &[Value]) {
        let (unit, function) = (self.unit, self.function);
        self.warp_is_full = false;
        if self.module[callee].is_matrix_step() {
            return self.matrix_step(value, arguments);
        }
        if let Some(assembly) = Assembly::of(&unit.module[callee]) {
            return self.assembly(value, assembly, &unit.module[callee], arguments);
        }
        let mut passed = Vec::new();
        for &argument in arguments {
            passed.push((untyped(function.ty(argument)), self.as_number(self.get(argument))));
        }
        for &input in &unit.inputs[callee] {
            passed.push((input.class(self.module), self.input_for_callee(input)));
        }

        self.line("\t{");
        for (position, (class, operand)) in passed.iter().enumerate() {
            emit!(self, ".param .{class} $out{position}");
            emit!(self, "st.param.{class} [$out{position}], {operand}");
        }
        let names: Vec<_> = (0..passed.len()).map(|position| format!("$out{position}")).collect();
        let (symbol, names) = (symbol(unit, callee), names.join(", "));
        match self.module[callee].results.len() {
            0 => emit!(self, "call {symbol}, ({names})"),
            count => {
                emit!(self, ".param .align 8 .b8 $returned[{}]", count * RESULT_BYTES);
                emit!(self, "call ($returned), {symbol}, ({names})");
            }
        }
        for (index, result) in function.results_of(value) {
            self.receive(result, &format!("$returned+{}", index * RESULT_BYTES));
        }
        self.line("\t}");
    }

    fn matrix_step(&mut self, call: Value, arguments: &[Value]) {
        let operands: Vec<_> = arguments.iter().map(|&argument| self.in_register(argument)).collect();
        let mut sums = [(); 4].map(|()| self.register(Class::F64));
        self.function.results_of(call).for_each(|(index, result)| sums[index] = self.get(result));
        let [d, a, b, c] = [&sums[..], &operands[..4], &operands[4..6], &operands[6..]].map(Vector);
        emit!(self, "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {d}, {a}, {b}, {c}");
    }

    pub fn return_with(&mut self, results: &[Value]) {
        for (index, &result) in results.iter().enumerate() {
            let (bits, a) = (untyped(self.function.ty(result)), self.as_number(self.get(result)));
            emit!(self, "st.param.{bits} [$results+{}], {a}", index * RESULT_BYTES);
        }
        emit!(self, "ret");
    }
}
