//! AVX2 and AVX-512, encoded by `iced-x86`.

mod opcodes;
mod scalar;
mod vector;

use iced_x86::Code::{self, *};
use iced_x86::{Encoder, Instruction, OpKind, Register};

use super::{Location, MachineFacts, PlacedStep, StepEncoder};
use crate::code::{Base, ControlStep, MachineOp, RegisterClass, Relation, ScalarOp};

/// These two are spare.
const RAX: u8 = 0;
const RDX: u8 = 2;
const FRAME: u8 = 3;
const CONTROL: u8 = 5;
const CONSTANTS: u8 = 6;
const ARGUMENT: u8 = 7;
const SCALARS: &[u8] = &[1, 7, 8, 9, 10, 11, 12, 13, 14, 15];
const CALLEE_SAVED: [u8; 6] = [3, 5, 12, 13, 14, 15];

const VECTORS: [u8; 31] = {
    let (mut all, mut register) = ([0; 31], 0);
    while register < all.len() {
        all[register] = register as u8;
        register += 1;
    }
    all
};
/// With AVX-512.
const SPARE_VECTOR: u8 = 31;
const SPARE_MASK: u8 = 7;

/// With AVX-512 a displacement of one byte reaches 128 vectors either way, so the frame's register points so far in.
const WIDE_FRAME_BIAS: i32 = 128 * 64;

pub(super) static AVX2: MachineFacts = MachineFacts {
    vector_bytes: 32,
    registers: [SCALARS, VECTORS.split_at(16).0, &[]],
    bases: [CONTROL, FRAME, CONSTANTS],
    whole_constants: 128,
    has: |op| opcodes::has(op, false),
    takes: |op, position, from| !matches!(from, Location::Repeated(_)) && takes(op, position, from, false),
    encoder: |_| Box::new(X86Encoder::new(false)),
};

pub(super) static AVX512: MachineFacts = MachineFacts {
    vector_bytes: 64,
    registers: [SCALARS, &VECTORS, &[1, 2, 3, 4, 5, 6]],
    bases: [CONTROL, FRAME, CONSTANTS],
    whole_constants: 0,
    has: |op| opcodes::has(op, true),
    takes: |op, position, from| takes(op, position, from, true),
    encoder: |_| Box::new(X86Encoder::new(true)),
};

fn takes(op: MachineOp, position: usize, from: Location, is_wide: bool) -> bool {
    use ScalarOp::*;
    let is_short = !matches!(from, Location::Immediate(number) if i32::try_from(number).is_err());
    match op {
        MachineOp::Scalar(Shl | Shr { .. }) => position == 1 && matches!(from, Location::Immediate(_)),
        MachineOp::Scalar(op) => is_short && position == 1 && (op == Sub || op.commutes()),
        MachineOp::Test(_) | MachineOp::Control(ControlStep::Branch(..)) => is_short && position == 1,
        MachineOp::Choose(_) => {
            position == 3 && !matches!(from, Location::Immediate(_)) || position == 1 && is_short
        }
        MachineOp::Lanes(op, _) => position == 1 || op.commutes(),
        MachineOp::Fma { .. } => true,
        MachineOp::Select(_) => position == 1,
        MachineOp::CompareLanes(operator, ty) => {
            position == usize::from(is_wide || ty.is_float() || operator == lanework_ir::Compare::Eq)
        }
        _ => false,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum X86Operand {
    Direct(Register),
    Indirect { base: u8, index: Register, shift: u8, offset: i32, is_repeated: bool },
    Literal(OpKind, i64),
}

use X86Operand::{Direct, Indirect, Literal};

/// The register of this number, and so many bytes.
fn sized(bytes: usize, number: u8) -> Register {
    let first = match bytes {
        1 if number < 4 => Register::AL,
        // The four high bytes come between.
        1 => Register::AH,
        2 => Register::AX,
        4 => Register::EAX,
        8 => Register::RAX,
        16 => Register::XMM0,
        32 => Register::YMM0,
        _ => Register::ZMM0,
    };
    first + u32::from(number)
}

fn direct(bytes: usize, number: u8) -> X86Operand {
    Direct(sized(bytes, number))
}

fn mask(number: u8) -> Register {
    Register::K0 + u32::from(number)
}

fn byte(value: u8) -> X86Operand {
    Literal(OpKind::Immediate8, value.into())
}

fn at(base: u8, offset: i32) -> X86Operand {
    Indirect { base, index: Register::None, shift: 0, offset, is_repeated: false }
}

struct X86Encoder {
    encoder: Encoder,
    bytes: Vec<u8>,
    /// Whether it writes AVX-512.
    is_wide: bool,
    /// The place among the constants that `RDX` points to, until a label or other code may have changed it.
    bookmark: Option<i32>,
    /// The last of the constants that have been used.
    furthest: i32,
}

impl X86Encoder {
    fn new(is_wide: bool) -> Self {
        Self { encoder: Encoder::new(64), bytes: Vec::new(), is_wide, bookmark: None, furthest: 0 }
    }

    /// Long code runs as fast as its bytes are fetched. Constants are stored in the order of their first uses, so with
    /// a register that follows those, each address takes one byte and not four.
    fn approach(&mut self, input: Location) {
        let Location::Repeated(offset) = input else { return };
        let reach = self.short_reach();
        if offset > self.furthest && offset >= reach && self.near_bookmark(offset).is_none() {
            self.put(Lea_r64_m, &[direct(8, RDX), at(CONSTANTS, offset + reach)]);
            self.bookmark = Some(offset + reach);
        }
        self.furthest = self.furthest.max(offset);
    }

    /// How far a displacement of one byte reaches either way, among constants of 8 bytes.
    fn short_reach(&self) -> i32 {
        if self.is_wide { 128 * 8 } else { 128 }
    }

    fn near_bookmark(&self, offset: i32) -> Option<i32> {
        Some(offset - self.bookmark?)
            .filter(|distance| (-self.short_reach()..self.short_reach()).contains(distance))
    }

    /// The base and the displacement of a constant of 8 bytes.
    fn constant(&self, offset: i32) -> (u8, i32) {
        self.near_bookmark(offset).map_or((CONSTANTS, offset), |distance| (RDX, distance))
    }

    fn frame_bias(&self) -> i32 {
        if self.is_wide { WIDE_FRAME_BIAS } else { 0 }
    }

    fn put(&mut self, code: Code, operands: &[X86Operand]) {
        self.put_with(code, operands, |_| {});
    }

    fn put_with(&mut self, code: Code, operands: &[X86Operand], amend: impl FnOnce(&mut Instruction)) {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        for (&operand, position) in operands.iter().zip(0..) {
            match operand {
                Direct(register) => instruction.set_op_register(position, register),
                Literal(kind, value) => {
                    instruction.set_op_kind(position, kind);
                    instruction.set_immediate_i64(position, value);
                }
                Indirect { base, index, shift, offset, is_repeated } => {
                    let offset = if base == FRAME { offset - self.frame_bias() } else { offset };
                    instruction.set_op_kind(position, OpKind::Memory);
                    instruction.set_memory_base(sized(8, base));
                    instruction.set_memory_index(index);
                    instruction.set_memory_index_scale(1 << shift);
                    instruction.set_memory_displacement64(i64::from(offset) as u64);
                    instruction.set_memory_displ_size((offset != 0).into());
                    instruction.set_is_broadcast(is_repeated);
                }
            }
        }
        amend(&mut instruction);
        self.encoder.set_buffer(std::mem::take(&mut self.bytes));
        if let Err(error) = self.encoder.encode(&instruction, 0) {
            unreachable!("{code:?} has no such form: {error}");
        }
        self.bytes = self.encoder.take_buffer();
    }

    /// An input, as a register of so many bytes if it is in one.
    fn operand(&self, bytes: usize, location: Location) -> X86Operand {
        match location {
            Location::Register(number) => direct(bytes, number),
            Location::Memory(base, offset) => at(AVX2.bases[base as usize], offset),
            Location::Repeated(offset) => {
                let (base, offset) = self.constant(offset);
                Indirect { base, index: Register::None, shift: 0, offset, is_repeated: true }
            }
            Location::Immediate(number) if i8::try_from(number).is_ok() => {
                Literal(OpKind::Immediate8to64, number)
            }
            Location::Immediate(number) => Literal(OpKind::Immediate32to64, number),
            Location::Absent => unreachable!("the step has this input"),
        }
    }

    /// The address of a step, whose index is a register of so many bytes.
    fn address(&self, step: &PlacedStep, index_bytes: usize) -> X86Operand {
        let (index, shift) = match step.inputs[1] {
            Location::Absent => (Register::None, 0),
            index => (sized(index_bytes, index.register()), step.shift),
        };
        Indirect { base: step.inputs[0].register(), index, shift, offset: step.offset, is_repeated: false }
    }

    fn put_jump(&mut self, code: Code) {
        self.put_with(code, &[], |jump| jump.set_op_kind(0, OpKind::NearBranch64));
    }
}

impl StepEncoder for X86Encoder {
    fn buffer(&mut self) -> &mut Vec<u8> {
        // It is asked for at every label and jump.
        self.bookmark = None;
        &mut self.bytes
    }

    fn step(&mut self, step: &PlacedStep) {
        if self.scalar_step(step) {
            self.bookmark = None;
        } else {
            step.inputs.into_iter().for_each(|input| self.approach(input));
            self.vector_step(step);
        }
    }

    fn load(&mut self, class: RegisterClass, to: u8, from: Location) {
        match (class, from) {
            (RegisterClass::Scalar, _) => self.load_scalar(to, from),
            (RegisterClass::Vector, _) => {
                self.approach(from);
                self.load_vector(to, from)
            }
            (RegisterClass::Mask, Location::Register(from)) => {
                self.put(VEX_Kmovw_kr_km16, &[Direct(mask(to)), Direct(mask(from))])
            }
            (RegisterClass::Mask, _) => {
                self.put(VEX_Kmovw_kr_km16, &[Direct(mask(to)), self.operand(0, from)])
            }
        }
    }

    fn store(&mut self, class: RegisterClass, base: Base, offset: i32, from: u8) {
        let to = self.operand(0, Location::Memory(base, offset));
        match class {
            RegisterClass::Scalar => self.put(Mov_rm64_r64, &[to, direct(8, from)]),
            RegisterClass::Vector => self.store_vector(self.vector_bytes(), to, from),
            RegisterClass::Mask => self.put(VEX_Kmovw_m16_kr, &[to, Direct(mask(from))]),
        }
    }

    fn jump(&mut self) {
        self.put_jump(Jmp_rel32_64);
    }

    fn branch(&mut self, relation: Relation, a: Location, b: Location) {
        self.compare(a, b);
        self.put_jump(opcodes::condition(relation).0);
    }

    fn label_address(&mut self) -> u8 {
        self.put_with(Lea_r64_m, &[direct(8, RAX), at(RAX, 0)], |lea| {
            lea.set_memory_base(Register::RIP);
            lea.set_memory_displ_size(8);
        });
        RAX
    }

    fn jump_through(&mut self, offset: i32) {
        self.put(Jmp_rm64, &[at(FRAME, offset)]);
    }

    fn patch(&self, code: &mut [u8], end: usize, target: usize) -> Option<()> {
        let distance = i32::try_from(target as i64 - end as i64).ok()?;
        code[end - 4..end].copy_from_slice(&distance.to_le_bytes());
        Some(())
    }

    fn load_frame(&mut self, base: Base, offset: i32) {
        self.load_scalar(RAX, Location::Memory(base, offset));
        self.put(Lea_r64_m, &[direct(8, FRAME), at(RAX, self.frame_bias())]);
    }

    fn store_frame(&mut self, base: Base, offset: i32) {
        self.put(Lea_r64_m, &[direct(8, RAX), at(FRAME, 0)]);
        self.store(RegisterClass::Scalar, base, offset, RAX);
    }

    fn enter(&mut self) {
        CALLEE_SAVED.into_iter().for_each(|register| self.put(Push_r64, &[direct(8, register)]));
        self.load_scalar(CONTROL, Location::Register(ARGUMENT));
    }

    fn exit(&mut self) {
        CALLEE_SAVED.into_iter().rev().for_each(|register| self.put(Pop_r64, &[direct(8, register)]));
        self.put(VEX_Vzeroupper, &[]);
        self.put(Retnq, &[]);
    }
}
