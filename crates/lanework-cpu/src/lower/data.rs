//! Arithmetic, memory and the other instructions that do not jump.

use lanework_ir::{Address, Compare, Constant, Op, Type, Value, eval};

use super::Lowering;
use super::liveness::without_sign;
use crate::lanes::{Register, arithmetic};
use crate::program::{Collective, Evaluation, Instruction, LaneAccess, Typed, Update};

impl Lowering<'_> {
    pub(super) fn pure(&mut self, value: Value, op: Op) {
        let (function, isa) = (self.function, self.isa);
        let (out, ty) = (self.define(value), function.ty(value));
        let routine = match op {
            Op::Const(bits) => {
                return self.code.push(Instruction::Constant(out, Constant::from_bits(ty, bits)));
            }
            Op::Special(special) => return self.code.push(Instruction::Special(out, special)),
            Op::Length(memory) => return self.code.push(Instruction::Length(out, memory)),
            Op::Fma(a, b, c) => {
                let [a, b, c] = [a, b, c].map(|operand| without_sign(function, operand));
                let inputs = [a, b, c].map(|(operand, _)| self.register(operand));
                return self.compute(arithmetic::fma(isa, ty, a.1 != b.1, c.1), out, &inputs);
            }
            Op::Cast(a) if function.ty(a) == Type::Bool => return self.bool_to_number(out, ty, a),
            Op::Cast(a) => arithmetic::cast(isa, function.ty(a), ty),
            Op::Bitcast(_) => Some(arithmetic::bitcast(isa, ty)),
            Op::Unary(operator, a) => arithmetic::unary(isa, operator, function.ty(a)),
            Op::Binary(operator, ..) => arithmetic::binary(isa, operator.plain(), ty),
            Op::Compare(operator, a, _) => Some(arithmetic::compare(isa, operator, function.ty(a))),
            Op::Select(..) => Some(arithmetic::select(isa, ty)),
            _ => None,
        };
        let Some(routine) = routine else { return self.lane_by_lane(value, op) };
        let (mut inputs, mut count) = ([0; 3], 0);
        function.for_each_operand(value, |operand| {
            inputs[count] = self.register(operand);
            count += 1;
        });
        self.compute(routine, out, &inputs[..count]);
        if let Some(wrap) = arithmetic::wrap(isa, ty) {
            self.compute(wrap, out, &[out]);
        }
    }

    fn lane_by_lane(&mut self, value: Value, op: Op) {
        let mut operands = Vec::new();
        self.function.for_each_operand(value, |operand| operands.push((operand, self.typed(operand))));
        self.code.push(Instruction::Evaluate(Box::new(Evaluation { op, out: self.typed(value), operands })));
    }

    pub(super) fn effect(&mut self, value: Value, op: Op) {
        let instruction = match op {
            Op::Load(at) => {
                return self.define_through_number(value, |this, out, ty| {
                    Instruction::Load(out, this.access(value, at, ty))
                });
            }
            Op::Shuffle(kind, shuffled, operand) => {
                let (shuffled, operand) = (self.number(shuffled), self.register(operand));
                return self.define_through_number(value, |_, out, _| {
                    Instruction::Collective(Collective::Shuffle { kind, out, value: shuffled, operand })
                });
            }
            Op::Vote(kind, vote) => {
                let out = self.define(value);
                Instruction::Collective(Collective::Vote { kind, out, value: self.register(vote) })
            }
            Op::Store(at, stored) => {
                let stored = self.number(stored);
                Instruction::Store(self.access(value, at, stored.ty), stored.register)
            }
            Op::Atomic(operator, at, operand) => self.atomic(value, at, operand, Update::Apply(operator)),
            Op::CompareExchange(at, expected, new) => {
                self.atomic(value, at, new, Update::IfEqualTo(self.register(expected)))
            }
            Op::Barrier => Instruction::Barrier(self.function.site(value)),
            Op::Fence => Instruction::Fence,
            Op::Check { ok, check, details: [a, b], point } => Instruction::Check {
                ok: self.register(ok),
                check,
                details: [a, b, point.unwrap_or(b)].map(|x| self.register(x)),
            },
            Op::StopIfFaulted => Instruction::StopIfFaulted,
            Op::Print(format, values) => Instruction::Print(
                format,
                self.function.list(values).iter().map(|&x| self.typed(x)).collect(),
            ),
            _ => unreachable!("{op:?} is pure or jumps"),
        };
        self.code.push(instruction);
    }

    fn atomic(&mut self, value: Value, at: Address, operand: Value, update: Update) -> Instruction {
        let access = Box::new(self.access(value, at, self.function.ty(operand)));
        Instruction::Atomic { out: self.define(value), access, value: self.register(operand), update }
    }

    fn access(&self, value: Value, at: Address, ty: Type) -> LaneAccess {
        let Address { memory, index, stride, offset } = at;
        LaneAccess { memory, index: self.typed(index), stride, offset, ty, site: self.function.site(value) }
    }

    fn constant(&mut self, constant: Constant) -> Register {
        let register = self.temporary();
        self.code.push(Instruction::Constant(register, constant));
        register
    }

    fn bool_to_number(&mut self, out: Register, ty: Type, value: Value) {
        let [one, zero] = [true, false].map(|flag| self.constant(eval::cast(flag.into(), ty)));
        self.compute(arithmetic::select(self.isa, ty), out, &[self.register(value), one, zero]);
    }

    /// A value as a number: a `Bool` becomes a `U8`.
    fn number(&mut self, value: Value) -> Typed {
        if self.function.ty(value) != Type::Bool {
            return self.typed(value);
        }
        let register = self.temporary();
        self.bool_to_number(register, Type::U8, value);
        Typed { register, ty: Type::U8 }
    }

    /// Defines a value by an instruction that gives only numbers: a `Bool` comes from a `U8`.
    fn define_through_number(&mut self, value: Value, make: impl Fn(&Self, Register, Type) -> Instruction) {
        let (out, ty) = (self.define(value), self.function.ty(value));
        if ty != Type::Bool {
            return self.code.push(make(self, out, ty));
        }
        let (byte, zero) = (self.temporary(), self.constant(0u8.into()));
        self.code.push(make(self, byte, Type::U8));
        self.compute(arithmetic::compare(self.isa, Compare::Ne, Type::U8), out, &[byte, zero]);
    }
}
