//! The state of one function being written, and the walk over its instructions.

use std::fmt::{self, Write};

use lanework_ir::{Function, FunctionId, Module, Op, PrimaryMap, SecondaryMap, SiteId, Type, Value};
use lanework_opt::access::{Accesses, AddressRow};
use rustc_hash::FxHashMap;

use super::inputs::LaunchWord;
use super::operand::{Class, PtxValue};
use super::unit::PtxModule;

/// Appends one instruction to an [`Emitter`].
macro_rules! emit {
    ($emitter:expr, $($format:tt)*) => {
        $emitter.instruction(format_args!($($format)*))
    };
}
pub(super) use emit;

/// A place to jump to.
#[derive(Clone, Copy)]
pub(super) struct Label(&'static str, usize);

impl Label {
    /// The label with a given role for an instruction.
    pub fn of(role: &'static str, value: Value) -> Self {
        Self(role, value.index())
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${}{}", self.0, self.1)
    }
}

pub(super) struct Emitter<'a> {
    pub unit: &'a PtxModule<'a>,
    pub module: &'a Module,
    pub function: &'a Function,
    pub is_entry: bool,
    pub accesses: Accesses,
    /// The `End` of each region.
    pub ends: PrimaryMap<Value, Value>,
    /// The registers that hold what the launch supplies.
    pub inputs: FxHashMap<LaunchWord, PtxValue>,
    /// The addresses computed so far in this stretch of straight code.
    pub rows: FxHashMap<AddressRow, PtxValue>,
    /// The ballot of the warp's running lanes, if one has been taken since the last branch.
    pub running: Option<PtxValue>,
    /// Whether a branch has just shown that all lanes of the warp are running.
    pub warp_is_full: bool,
    /// The checks whose failure paths are still to be written.
    pub checks: Vec<Value>,
    /// Whether something other than float arithmetic uses each value, and so could see the sign of a NaN.
    pub bits_matter: SecondaryMap<Value, bool>,
    pub is_used: SecondaryMap<Value, bool>,
    operands: PrimaryMap<Value, PtxValue>,
    registers: [u32; Class::ALL.len()],
    site: SiteId,
    text: String,
}

impl<'a> Emitter<'a> {
    pub fn new(unit: &'a PtxModule<'a>, id: FunctionId) -> Self {
        let (module, function) = (unit.module, &unit.module[id]);
        let mut emitter = Self {
            unit,
            module,
            function,
            is_entry: id == module.entry_id(),
            accesses: Accesses::of(module, function),
            ends: function.region_ends(),
            inputs: FxHashMap::default(),
            rows: FxHashMap::default(),
            running: None,
            warp_is_full: false,
            checks: Vec::new(),
            bits_matter: function.table(false),
            is_used: function.table(false),
            operands: PrimaryMap::with_capacity(function.len()),
            registers: [0; Class::ALL.len()],
            site: SiteId::UNKNOWN,
            text: String::with_capacity(function.len() * 40),
        };
        function.values().for_each(|value| emitter.survey(value));
        emitter
    }

    fn survey(&mut self, value: Value) {
        let function = self.function;
        let operand = match (function.constant(value), function.try_ty(value)) {
            (Some(constant), _) if constant.ty() != Type::Bool => PtxValue::Immediate(constant),
            (_, Some(ty)) => self.register(Class::of(ty)),
            (_, None) => PtxValue::zero(Type::U32),
        };
        self.operands.push(operand);
        function.for_each_operand(value, |operand| self.is_used[operand] = true);
        if !super::arithmetic::ignores_nan_bits(function.op(value)) {
            function.for_each_operand(value, |operand| self.bits_matter[operand] = true);
        }
    }

    /// Writes the instructions, and appends the whole body to `out`.
    pub fn finish(mut self, out: &mut String) {
        for value in super::order::of(self.module, self.function) {
            self.locate(value);
            self.select(value);
        }
        self.failure_paths();
        for (class, count) in Class::ALL.into_iter().zip(self.registers).filter(|&(_, count)| count > 0) {
            _ = writeln!(out, "\t.reg .{class} {}<{count}>;", class.prefix());
        }
        out.push_str(&self.text);
    }

    fn select(&mut self, value: Value) {
        match self.function.op(value) {
            Op::Const(bits) => {
                if let d @ PtxValue::Register(..) = self.get(value) {
                    emit!(self, "setp.ne.u32 {d}, {bits}, 0");
                }
            }
            Op::Param(index) => self.parameter(value, index),
            Op::Special(special) => self.special(value, special),
            Op::Length(memory) => self.length(value, memory),
            Op::Unary(operator, a) => self.unary(value, operator, a),
            Op::Binary(operator, a, b) => self.binary(value, operator.plain(), a, b),
            Op::Compare(operator, a, b) => self.compare(value, operator, a, b),
            Op::Math(..) => unreachable!("`Unit::new` refuses library functions"),
            Op::Fma(a, b, c) => self.fma(value, a, b, c),
            Op::Select(condition, a, b) => self.choose(value, condition, a, b),
            Op::Cast(a) => self.cast(value, a),
            Op::Bitcast(a) => self.bitcast(value, a),
            Op::Load(address) => self.load(value, address),
            Op::Store(address, stored) => self.store(value, address, stored),
            Op::Atomic(operator, address, operand) => self.atomic(value, operator, address, operand),
            Op::CompareExchange(address, old, new) => self.compare_exchange(value, address, old, new),
            Op::Barrier => emit!(self, "bar.sync 0"),
            Op::Fence => emit!(self, "membar.gl"),
            Op::Shuffle(kind, a, lane) => self.shuffle(value, kind, a, lane),
            Op::Vote(kind, a) => self.vote(value, kind, a),
            Op::Check { ok, .. } => self.check(value, ok),
            Op::StopIfFaulted => self.stop_if_faulted(),
            Op::Print(format, values) => self.print(value, format, self.function.list(values)),
            Op::Call(callee, arguments) => self.call(value, callee, self.function.list(arguments)),
            Op::Result { .. } | Op::Block => {}
            Op::If(condition) => self.begin_if(value, condition),
            Op::Else(region) => self.join(Label::of("else", region)),
            Op::Loop(first) => self.begin_loop(value, self.function.list(first)),
            Op::End(region) => self.join(Label::of("end", region)),
            Op::Break(region, results) => self.break_to(value, region, self.function.list(results)),
            Op::Continue(region, next) => self.continue_to(region, self.function.list(next)),
            Op::Return(results) => self.return_with(self.function.list(results)),
            Op::Unreachable => emit!(self, "exit"),
        }
    }

    /// Marks what follows with the source position of `value`.
    pub fn locate(&mut self, value: Value) {
        let site = self.function.site(value);
        if site == self.site || matches!(self.function.op(value), Op::Const(_) | Op::Result { .. }) {
            return;
        }
        self.site = site;
        if let Some(file) = self.unit.file_of(site) {
            let site = &self.module[site];
            _ = writeln!(self.text, "\t.loc {file} {} {}", site.line, site.column);
        }
    }

    pub fn get(&self, value: Value) -> PtxValue {
        self.operands[value]
    }

    pub fn register(&mut self, class: Class) -> PtxValue {
        let count = &mut self.registers[class as usize];
        *count += 1;
        PtxValue::Register(class, *count - 1)
    }

    pub fn instruction(&mut self, instruction: fmt::Arguments<'_>) {
        self.text.push('\t');
        _ = self.text.write_fmt(instruction);
        self.text.push_str(";\n");
    }

    /// Appends `opcode d, operands` for a new register `d`, and gives that.
    pub fn compute(&mut self, class: Class, opcode: &str, operands: fmt::Arguments<'_>) -> PtxValue {
        let d = self.register(class);
        emit!(self, "{opcode} {d}, {operands}");
        d
    }

    pub fn copy(&mut self, d: PtxValue, a: PtxValue) {
        emit!(self, "mov.{} {d}, {a}", d.class());
    }

    /// Appends a line that is no instruction.
    pub fn line(&mut self, line: impl fmt::Display) {
        _ = writeln!(self.text, "{line}");
    }

    pub fn label(&mut self, label: Label) {
        _ = writeln!(self.text, "{label}:");
    }
}
