//! Steps on the general registers.

use iced_x86::Code::{self, *};
use iced_x86::{OpKind, Register};
use lanework_ir::Type;

use super::X86Operand::{self, Indirect, Literal};
use super::{RAX, RDX, X86Encoder, at, byte, direct, opcodes, sized};
use crate::code::{MachineOp, ScalarOp, Width};
use crate::machine::{Location, PlacedStep};

impl X86Encoder {
    pub(super) fn load_scalar(&mut self, to: u8, from: Location) {
        match from {
            Location::Register(from) if from == to => {}
            Location::Immediate(number) if u32::try_from(number).is_ok() => {
                self.put(Mov_r32_imm32, &[direct(4, to), Literal(OpKind::Immediate32, number)]);
            }
            Location::Immediate(number) if i32::try_from(number).is_ok() => {
                self.put(Mov_rm64_imm32, &[direct(8, to), Literal(OpKind::Immediate32to64, number)]);
            }
            Location::Immediate(number) => {
                self.put(Mov_r64_imm64, &[direct(8, to), Literal(OpKind::Immediate64, number)])
            }
            _ => self.put(Mov_r64_rm64, &[direct(8, to), self.operand(8, from)]),
        }
    }

    /// An instruction that has these forms for an immediate of one byte, one of four, and anything else.
    fn put_any(&mut self, [short, long, other]: [Code; 3], register: u8, b: Location) {
        let b = self.operand(8, b);
        let code = match b {
            Literal(OpKind::Immediate8to64, _) => short,
            Literal(..) => long,
            _ => other,
        };
        if matches!(code, Imul_r64_rm64_imm8 | Imul_r64_rm64_imm32) {
            return self.put(code, &[direct(8, register), direct(8, register), b]);
        }
        self.put(code, &[direct(8, register), b]);
    }

    pub(super) fn compare(&mut self, a: Location, b: Location) {
        self.put_any([Cmp_rm64_imm8, Cmp_rm64_imm32, Cmp_r64_rm64], a.register(), b);
    }

    fn extend(&mut self, ty: Type, out: u8, from: X86Operand) {
        let (code, bytes) = match ty {
            Type::Bool | Type::U8 => (Movzx_r32_rm8, 4),
            Type::U16 => (Movzx_r32_rm16, 4),
            Type::U32 | Type::F32 => (Mov_r32_rm32, 4),
            Type::I8 => (Movsx_r64_rm8, 8),
            Type::I16 => (Movsx_r64_rm16, 8),
            Type::I32 => (Movsxd_r64_rm32, 8),
            Type::I64 | Type::U64 | Type::F64 => (Mov_r64_rm64, 8),
        };
        self.put(code, &[direct(bytes, out), from]);
    }

    /// Says whether the step is one of these.
    pub(super) fn scalar_step(&mut self, step: &PlacedStep) -> bool {
        let &PlacedStep { out, inputs: [a, b, c, d], .. } = step;
        match step.op {
            MachineOp::Scalar(op) => self.arithmetic(op, out, a, b),
            MachineOp::Extend(ty) => self.extend(ty, out, self.operand(ty.size() as usize, a)),
            MachineOp::TrailingZeros => self.put(Tzcnt_r64_rm64, &[direct(8, out), self.operand(8, a)]),
            MachineOp::Test(relation) => {
                self.put(Xor_r32_rm32, &[direct(4, RAX); 2]);
                self.compare(a, b);
                self.put(opcodes::condition(relation.opposite()).1, &[direct(1, RAX)]);
                self.put(Lea_r64_m, &[direct(8, out), at(RAX, -1)]);
            }
            MachineOp::Choose(relation) => {
                self.compare(a, b);
                let (relation, moved, kept) =
                    if c == Location::Register(out) { (relation.opposite(), d, c) } else { (relation, c, d) };
                // No move changes the flags.
                self.load_scalar(out, kept);
                self.put(opcodes::condition(relation).2, &[direct(8, out), self.operand(8, moved)]);
            }
            MachineOp::LoadScalar(ty) => self.extend(ty, out, self.address(step, 8)),
            MachineOp::StoreScalar(ty) => {
                let code = [Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64][ty.size().ilog2() as usize];
                self.put(code, &[self.address(step, 8), self.operand(ty.size() as usize, c)]);
            }
            MachineOp::FetchAdd(width) => self.locked([Xadd_rm32_r32, Xadd_rm64_r64], width, step, RAX),
            MachineOp::Exchange(width) => {
                self.locked([Cmpxchg_rm32_r32, Cmpxchg_rm64_r64], width, step, d.register())
            }
            MachineOp::Fence => self.put(Mfence, &[]),
            MachineOp::Prefetch => self.put(Prefetcht1_m8, &[self.address(step, 8)]),
            _ => return false,
        }
        true
    }

    /// An atomic instruction that takes the step's first value in `RAX`, and leaves the old one there.
    fn locked(&mut self, codes: [Code; 2], width: Width, step: &PlacedStep, operand: u8) {
        self.load_scalar(RAX, step.inputs[2]);
        let operands = [self.address(step, 8), direct(width.bytes(), operand)];
        self.put_with(codes[width as usize], &operands, |atomic| atomic.set_has_lock_prefix(true));
        self.extend(width.integer(false), step.out, direct(width.bytes(), RAX));
    }

    fn arithmetic(&mut self, op: ScalarOp, out: u8, a: Location, b: Location) {
        let codes = match (op, b) {
            (ScalarOp::Add, Location::Immediate(number)) => {
                return self.put(Lea_r64_m, &[direct(8, out), at(a.register(), number as i32)]);
            }
            (ScalarOp::Add, Location::Register(b)) => {
                let sum = Indirect {
                    base: a.register(),
                    index: sized(8, b),
                    shift: 0,
                    offset: 0,
                    is_repeated: false,
                };
                return self.put(Lea_r64_m, &[direct(8, out), sum]);
            }
            (ScalarOp::Add, _) => [Add_rm64_imm8, Add_rm64_imm32, Add_r64_rm64],
            (ScalarOp::Sub, _) => [Sub_rm64_imm8, Sub_rm64_imm32, Sub_r64_rm64],
            (ScalarOp::Mul, _) => [Imul_r64_rm64_imm8, Imul_r64_rm64_imm32, Imul_r64_rm64],
            (ScalarOp::And, _) => [And_rm64_imm8, And_rm64_imm32, And_r64_rm64],
            (ScalarOp::Or, _) => [Or_rm64_imm8, Or_rm64_imm32, Or_r64_rm64],
            (ScalarOp::Xor, _) => [Xor_rm64_imm8, Xor_rm64_imm32, Xor_r64_rm64],
            (ScalarOp::Without, _) => {
                return self
                    .put(VEX_Andn_r64_r64_rm64, &[direct(8, out), self.operand(8, b), self.operand(8, a)]);
            }
            (ScalarOp::Shl, _) => return self.shift([Shl_rm64_imm8, VEX_Shlx_r64_rm64_r64], out, a, b),
            (ScalarOp::Shr { is_signed: false }, _) => {
                return self.shift([Shr_rm64_imm8, VEX_Shrx_r64_rm64_r64], out, a, b);
            }
            (ScalarOp::Shr { is_signed: true }, _) => {
                return self.shift([Sar_rm64_imm8, VEX_Sarx_r64_rm64_r64], out, a, b);
            }
            (ScalarOp::MulHigh { is_signed }, _) => {
                self.load_scalar(RAX, a);
                self.put(if is_signed { Imul_rm64 } else { Mul_rm64 }, &[self.operand(8, b)]);
                return self.load_scalar(out, Location::Register(RDX));
            }
            (ScalarOp::Div { is_signed }, _) => {
                self.load_scalar(RAX, a);
                if is_signed {
                    self.put(Cqo, &[])
                } else {
                    self.put(Xor_r32_rm32, &[X86Operand::Direct(Register::EDX); 2])
                }
                self.put(if is_signed { Idiv_rm64 } else { Div_rm64 }, &[self.operand(8, b)]);
                return self.load_scalar(out, Location::Register(RAX));
            }
        };
        let (a, b) = if b == Location::Register(out) && op.commutes() { (b, a) } else { (a, b) };
        let work = if b == Location::Register(out) { RAX } else { out };
        self.load_scalar(work, a);
        self.put_any(codes, work, b);
        self.load_scalar(out, Location::Register(work));
    }

    fn shift(&mut self, [by_number, by_register]: [Code; 2], out: u8, a: Location, count: Location) {
        let Location::Immediate(count) = count else {
            return self.put(by_register, &[direct(8, out), self.operand(8, a), self.operand(8, count)]);
        };
        self.load_scalar(out, a);
        self.put(by_number, &[direct(8, out), byte(count as u8)]);
    }
}
