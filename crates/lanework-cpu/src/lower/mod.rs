//! Lowers a module to a [`Bytecode`], in one pass over each function.
//!
//! Calls form no cycle, so each function has fixed registers, above those of all that it calls.

mod control;
mod data;
mod liveness;

use lanework_ir::{Function, FunctionId, Module, Op, PrimaryMap, SecondaryMap, Type, Value};

use self::liveness::Liveness;
use crate::lanes::isa::{Isa, LaneRoutine, OperandRegisters};
use crate::lanes::{Register, arithmetic};
use crate::program::{Bytecode, CodeIndex, Instruction, SPARE, Typed};

const UNASSIGNED: Register = Register::MAX;

/// What a caller needs to know about a lowered function.
struct CallFrame {
    start: CodeIndex,
    link: Register,
    params: Vec<Register>,
    results: Vec<Register>,
    /// One more than its highest register.
    top: Register,
}

pub(crate) fn lower(module: &Module, isa: Isa) -> Bytecode {
    let mut code = Vec::with_capacity(module.functions.iter().map(Function::len).sum());
    let mut frames = PrimaryMap::new();
    for id in module.function_ids() {
        let frame = Lowering::new(&module[id], id == module.entry_id(), isa, &frames, &mut code).run();
        frames.push(frame);
    }
    let entry = &frames[module.entry_id()];
    Bytecode {
        entry: entry.start,
        registers: entry.top as usize,
        moves: [Type::Bool, Type::U32, Type::U64]
            .map(|ty| (arithmetic::copy(isa, ty), arithmetic::select(isa, ty))),
        may_wait: code.iter().any(|step| matches!(step, Instruction::StopIfFaulted)),
        repeats: code.iter().any(|step| matches!(step, Instruction::Repeat(_) | Instruction::Call { .. })),
        has_atomics: code.iter().any(|step| matches!(step, Instruction::Atomic { .. })),
        code,
    }
}

struct Lowering<'a> {
    function: &'a Function,
    is_entry: bool,
    isa: Isa,
    frames: &'a PrimaryMap<FunctionId, CallFrame>,
    code: &'a mut Vec<Instruction>,
    liveness: Liveness,
    registers: SecondaryMap<Value, Register>,
    /// The last one freed is the likeliest to be in the cache.
    free: Vec<Register>,
    top: Register,
    /// Registers that are free again after the current instruction.
    temporaries: Vec<Register>,
    regions: Vec<control::UnlabelledRegion>,
    results: Vec<Register>,
    /// The instructions that wait for the label of the function's end.
    returns: Vec<usize>,
}

impl<'a> Lowering<'a> {
    fn new(
        function: &'a Function,
        is_entry: bool,
        isa: Isa,
        frames: &'a PrimaryMap<FunctionId, CallFrame>,
        code: &'a mut Vec<Instruction>,
    ) -> Self {
        Self {
            function,
            is_entry,
            isa,
            frames,
            code,
            liveness: Liveness::of(function),
            registers: function.table(UNASSIGNED),
            free: Vec::new(),
            top: function.callees().map(|callee| frames[callee].top).max().unwrap_or(SPARE + 1),
            temporaries: Vec::new(),
            regions: Vec::new(),
            results: Vec::new(),
            returns: Vec::new(),
        }
    }

    fn run(mut self) -> CallFrame {
        let start = self.here();
        let link = self.allocate();
        self.results = self.function.results.iter().map(|_| self.allocate()).collect();
        let params = self.function.parameters().map(|parameter| self.define(parameter)).collect();
        for value in self.function.values() {
            self.instruction(value);
            self.free.append(&mut self.temporaries);
            let dying = self.liveness.dying_at(value).map(|dead| self.registers[dead]);
            self.free.extend(dying.filter(|&register| register != UNASSIGNED));
        }
        let returns = std::mem::take(&mut self.returns);
        self.land(&returns);
        self.code.push(Instruction::Return { link });
        CallFrame { start, link, params, results: self.results, top: self.top }
    }

    fn instruction(&mut self, value: Value) {
        match self.function.op(value) {
            Op::Param(_) | Op::Result { .. } => {}
            op if op.is_pure() && !self.liveness.is_used(value) => {}
            op if op.is_pure() => self.pure(value, op),
            Op::Call(callee, arguments) => self.call(value, callee, arguments),
            Op::Block | Op::If(_) | Op::Loop(_) => self.open(value),
            Op::Else(_) => self.second_arm(),
            Op::End(_) => self.close(),
            Op::Break(region, results) => self.leave(region, results),
            Op::Continue(region, next) => self.next_round(region, next),
            Op::Return(results) if !self.is_entry => self.leave_function(results),
            Op::Return(_) | Op::Unreachable => self.code.push(Instruction::Exit(self.function.site(value))),
            op => self.effect(value, op),
        }
    }

    fn here(&self) -> CodeIndex {
        self.code.len() as CodeIndex
    }

    fn allocate(&mut self) -> Register {
        self.free.pop().unwrap_or_else(|| {
            self.top += 1;
            self.top - 1
        })
    }

    fn temporary(&mut self) -> Register {
        let register = self.allocate();
        self.temporaries.push(register);
        register
    }

    /// Gives a value its register, which is none of its operands'.
    fn define(&mut self, value: Value) -> Register {
        self.registers[value] = self.allocate();
        self.register(value)
    }

    fn register(&self, value: Value) -> Register {
        self.registers[value]
    }

    fn typed(&self, value: Value) -> Typed {
        Typed { register: self.register(value), ty: self.function.ty(value) }
    }

    fn compute(&mut self, routine: LaneRoutine, out: Register, inputs: &[Register]) {
        let inputs = std::array::from_fn(|index| *inputs.get(index).unwrap_or(&inputs[0]));
        self.code.push(Instruction::Compute(routine, OperandRegisters { out, inputs }));
    }

    fn copy(&mut self, out: Register, from: Typed) {
        self.compute(arithmetic::copy(self.isa, from.ty), out, &[from.register]);
    }
}
