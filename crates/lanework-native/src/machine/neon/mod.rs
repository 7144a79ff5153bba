//! NEON, and the rest of 64-bit Arm that goes with it. Each instruction is one word, with its registers in fixed fields.

mod vector;

use lanework_ir::Type;

use super::{Location, MachineFacts, PlacedStep, StepEncoder};
use crate::code::{Base, ControlStep, MachineOp, RegisterClass, Relation, ScalarOp, Width};

/// Spare, for addresses and for anything else. The next one belongs to the system.
const ADDRESS: u8 = 16;
const SPARE: u8 = 17;
const CONTROL: u8 = 19;
const FRAME: u8 = 20;
const CONSTANTS: u8 = 21;
/// The zero register, or as a base the stack pointer.
const ZERO: u8 = 31;

/// Bytes for `x19` to `x28`, and `d8` to `d15`.
const SAVED_BYTES: u32 = 144;

pub(super) static NEON: MachineFacts = MachineFacts {
    vector_bytes: 16,
    registers: [
        &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 22, 23, 24, 25, 26, 27, 28],
        &[
            0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26,
            27, 28, 29, 30,
        ],
        &[],
    ],
    bases: [CONTROL, FRAME, CONSTANTS],
    whole_constants: usize::MAX,
    has: vector::has,
    takes,
    encoder: |is_far| Box::new(NeonEncoder { bytes: Vec::new(), is_far }),
};

fn takes(op: MachineOp, position: usize, from: Location) -> bool {
    let Location::Immediate(number) = from else { return false };
    position == 1
        && match op {
            MachineOp::Scalar(ScalarOp::Add) => (-4095..4096).contains(&number),
            MachineOp::Scalar(ScalarOp::Sub | ScalarOp::Shl | ScalarOp::Shr { .. })
            | MachineOp::Test(_)
            | MachineOp::Choose(_)
            | MachineOp::Control(ControlStep::Branch(..)) => (0..4096).contains(&number),
            _ => false,
        }
}

// The instructions, with 0 in each field.
const ADD: u32 = 0x8b00_0000;
const ADD_NUMBER: u32 = 0x9100_0000;
const SUB_NUMBER: u32 = 0xd100_0000;
const ORR: u32 = 0xaa00_0000;
const UBFM: u32 = 0xd340_0000;
const SBFM: u32 = 0x9340_0000;
const CMP_WORD: u32 = 0x6b00_0000;
const B: u32 = 0x1400_0000;
const B_IF: u32 = 0x5400_0000;
const ADR: u32 = 0x1000_0000;
const LDR: u32 = 0xf940_0000;
const STR: u32 = 0xf900_0000;
/// Turns a store into a load.
const LOADS: u32 = 1 << 22;

fn condition(relation: Relation) -> u32 {
    [0, 1, 3, 2, 8, 9, 11, 10, 12, 13][relation as usize]
}

struct NeonEncoder {
    bytes: Vec<u8>,
    /// Whether a branch may go further than a megabyte.
    is_far: bool,
}

impl NeonEncoder {
    /// An instruction, with its result and its first and second operands.
    fn put(&mut self, opcode: u32, d: u8, n: u8, m: u8) {
        self.bytes.extend((opcode | u32::from(d) | u32::from(n) << 5 | u32::from(m) << 16).to_le_bytes());
    }

    fn load_number(&mut self, to: u8, number: i64) {
        const MOVN: u32 = 0x9280_0000;
        const MOVZ: u32 = 0xd280_0000;
        const MOVK: u32 = 0xf280_0000;
        let (quarter, fill) =
            (|position: u32| (number >> (16 * position)) as u32 & 0xffff, (number >> 63) as u32 & 0xffff);
        self.put(if number < 0 { MOVN } else { MOVZ } | (quarter(0) ^ fill) << 5, to, 0, 0);
        for position in (1..4).filter(|&position| quarter(position) != fill) {
            self.put(MOVK | position << 21 | quarter(position) << 5, to, 0, 0);
        }
    }

    /// A register that has `base + offset`.
    fn sum(&mut self, base: u8, offset: i32) -> u8 {
        match offset {
            0 => return base,
            1..4096 => self.put(ADD_NUMBER | (offset as u32) << 10, ADDRESS, base, 0),
            _ if offset & !0xff_f000 == 0 => {
                self.put(ADD_NUMBER | 1 << 22 | (offset as u32) >> 2, ADDRESS, base, 0)
            }
            _ => {
                let work = if base == ADDRESS { SPARE } else { ADDRESS };
                self.load_number(work, offset.into());
                self.put(ADD, ADDRESS, base, work);
            }
        }
        ADDRESS
    }

    /// A load or a store of so many bytes.
    fn access(&mut self, opcode: u32, bytes: i32, register: u8, base: u8, offset: i32) {
        let own = if offset >= 0 && offset % bytes == 0 { offset % (4096 * bytes) } else { 0 };
        let base = self.sum(base, offset - own);
        self.put(opcode | ((own / bytes) as u32) << 10, register, base, 0);
    }

    /// A register that has the address of a step, but for its offset.
    fn start(&mut self, step: &PlacedStep) -> u8 {
        let Location::Register(index) = step.inputs[1] else { return step.inputs[0].register() };
        self.put(ADD | u32::from(step.shift) << 10, ADDRESS, step.inputs[0].register(), index);
        ADDRESS
    }

    fn address(&mut self, step: &PlacedStep) -> u8 {
        let start = self.start(step);
        self.sum(start, step.offset)
    }

    fn access_for(&mut self, step: &PlacedStep, opcode: u32, bytes: u32, register: u8) {
        let start = self.start(step);
        self.access(opcode, bytes as i32, register, start, step.offset);
    }

    fn compare(&mut self, a: Location, b: Location) {
        match b {
            Location::Immediate(number) => {
                self.put(0xf100_0000 | (number as u32) << 10, ZERO, a.register(), 0)
            }
            _ => self.put(CMP_WORD | 1 << 31, ZERO, a.register(), b.register()),
        }
    }

    fn arithmetic(&mut self, op: ScalarOp, out: u8, a: u8, b: Location) {
        if let Location::Immediate(number) = b {
            let size = number.unsigned_abs() as u32;
            let opcode = match op {
                ScalarOp::Add if number >= 0 => ADD_NUMBER | size << 10,
                ScalarOp::Shl => UBFM | ((64 - size) % 64) << 16 | (63 - size) << 10,
                ScalarOp::Shr { is_signed } => (if is_signed { SBFM } else { UBFM }) | size << 16 | 63 << 10,
                _ => SUB_NUMBER | size << 10,
            };
            return self.put(opcode, out, a, 0);
        }
        let opcode = match op {
            ScalarOp::Add => ADD,
            ScalarOp::Sub => 0xcb00_0000,
            ScalarOp::Mul => 0x9b00_7c00,
            ScalarOp::MulHigh { is_signed: false } => 0x9bc0_7c00,
            ScalarOp::MulHigh { is_signed: true } => 0x9b40_7c00,
            ScalarOp::Div { is_signed: false } => 0x9ac0_0800,
            ScalarOp::Div { is_signed: true } => 0x9ac0_0c00,
            ScalarOp::And => 0x8a00_0000,
            ScalarOp::Without => 0x8a20_0000,
            ScalarOp::Or => ORR,
            ScalarOp::Xor => 0xca00_0000,
            ScalarOp::Shl => 0x9ac0_2000,
            ScalarOp::Shr { is_signed: false } => 0x9ac0_2400,
            ScalarOp::Shr { is_signed: true } => 0x9ac0_2800,
        };
        self.put(opcode, out, a, b.register());
    }

    fn exchange(&mut self, width: Width, step: &PlacedStep) {
        const LDXR: u32 = 0x885f_7c00;
        const STXR: u32 = 0x8800_7c00;
        const CBNZ: u32 = 0x3500_0000;
        let (at, wide, [.., expected, new]) = (self.address(step), width as u32, step.inputs);
        // The old value is `expected` if the store is reached, so the spare register is free for the status.
        self.put(LDXR | wide << 30, SPARE, at, 0);
        self.put(CMP_WORD | wide << 31, ZERO, SPARE, expected.register());
        self.put(B_IF | 4 << 5 | condition(Relation::Unequal), 0, 0, 0);
        self.put(STXR | wide << 30, new.register(), at, SPARE);
        self.put(CBNZ | (-4i32 as u32 & 0x7_ffff) << 5, SPARE, 0, 0);
        self.put(ORR & !((1 - wide) << 31), SPARE, ZERO, expected.register());
        self.put(ORR, step.out, ZERO, SPARE);
    }

    /// Stores or loads the registers that a C function must keep.
    fn pairs(&mut self, direction: u32) {
        const STP: u32 = 0xa900_0000;
        const STP_DOUBLES: u32 = 0x6d00_0000;
        let pairs = (19..29)
            .step_by(2)
            .map(|first| (STP, first))
            .chain((8..16).step_by(2).map(|first| (STP_DOUBLES, first)));
        for ((opcode, first), position) in pairs.zip(0..) {
            self.put(opcode | direction | (2 * position) << 15 | u32::from(first + 1) << 10, first, ZERO, 0);
        }
    }
}

fn store_opcode(ty: Type) -> u32 {
    0x3900_0000 | ty.size().ilog2() << 30
}

impl StepEncoder for NeonEncoder {
    fn buffer(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }

    fn step(&mut self, step: &PlacedStep) {
        const RBIT: u32 = 0xdac0_0000;
        const CLZ: u32 = 0xdac0_1000;
        const CSEL: u32 = 0x9a80_0000;
        const CSINV: u32 = 0xda80_0000;
        const DMB_ISH: u32 = 0xd503_3bbf;
        const PRFM: u32 = 0xf980_0000;
        const KEEP_IN_SECOND_CACHE: u8 = 2;
        let &PlacedStep { out, inputs: [a, b, c, d], .. } = step;
        match step.op {
            MachineOp::Scalar(op) => self.arithmetic(op, out, a.register(), b),
            MachineOp::Extend(ty) => self.put(
                if ty.is_signed() { SBFM } else { UBFM } | (ty.bits() - 1) << 10,
                out,
                a.register(),
                0,
            ),
            MachineOp::TrailingZeros => {
                self.put(RBIT, out, a.register(), 0);
                self.put(CLZ, out, out, 0);
            }
            MachineOp::Test(relation) => {
                self.compare(a, b);
                self.put(CSINV | condition(relation.opposite()) << 12, out, ZERO, ZERO);
            }
            MachineOp::Choose(relation) => {
                self.compare(a, b);
                self.put(CSEL | condition(relation) << 12, out, c.register(), d.register());
            }
            MachineOp::LoadScalar(ty) => {
                let kind = if ty.is_signed() && ty.size() < 8 { LOADS << 1 } else { LOADS };
                self.access_for(step, store_opcode(ty) | kind, ty.size(), out);
            }
            MachineOp::StoreScalar(ty) => self.access_for(step, store_opcode(ty), ty.size(), c.register()),
            MachineOp::Exchange(width) => self.exchange(width, step),
            MachineOp::Fence => self.put(DMB_ISH, 0, 0, 0),
            MachineOp::Prefetch => self.access_for(step, PRFM, 8, KEEP_IN_SECOND_CACHE),
            _ => self.vector_step(step),
        }
    }

    fn load(&mut self, class: RegisterClass, to: u8, from: Location) {
        match (class, from) {
            (_, Location::Immediate(number)) => self.load_number(to, number),
            (RegisterClass::Scalar, Location::Memory(base, offset)) => {
                self.access(LDR, 8, to, NEON.bases[base as usize], offset)
            }
            (RegisterClass::Scalar, _) => self.put(ORR, to, ZERO, from.register()),
            (_, Location::Memory(base, offset)) => {
                self.access(vector::store_opcode(16) | LOADS, 16, to, NEON.bases[base as usize], offset)
            }
            _ => self.copy_vector(to, from.register()),
        }
    }

    fn store(&mut self, class: RegisterClass, base: Base, offset: i32, from: u8) {
        let (opcode, bytes) =
            if class == RegisterClass::Scalar { (STR, 8) } else { (vector::store_opcode(16), 16) };
        self.access(opcode, bytes, from, NEON.bases[base as usize], offset);
    }

    fn jump(&mut self) {
        self.put(B, 0, 0, 0);
    }

    fn branch(&mut self, relation: Relation, a: Location, b: Location) {
        self.compare(a, b);
        if self.is_far {
            self.put(B_IF | 2 << 5 | condition(relation.opposite()), 0, 0, 0);
            return self.jump();
        }
        self.put(B_IF | condition(relation), 0, 0, 0);
    }

    fn label_address(&mut self) -> u8 {
        self.put(ADR, SPARE, 0, 0);
        SPARE
    }

    fn jump_through(&mut self, offset: i32) {
        const BR: u32 = 0xd61f_0000;
        self.access(LDR, 8, SPARE, FRAME, offset);
        self.put(BR, 0, SPARE, 0);
    }

    fn patch(&self, code: &mut [u8], end: usize, target: usize) -> Option<()> {
        let word = code[..end].last_chunk_mut::<4>()?;
        let (opcode, distance) = (u32::from_le_bytes(*word), (target as i64 - (end as i64 - 4)) / 4);
        let (bits, position) = if opcode == B { (26, 0) } else { (19, 5) };
        *word = (opcode | (distance as u32 & ((1 << bits) - 1)) << position).to_le_bytes();
        (distance.abs() < 1 << (bits - 1)).then_some(())
    }

    fn load_frame(&mut self, base: Base, offset: i32) {
        self.load(RegisterClass::Scalar, FRAME, Location::Memory(base, offset));
    }

    fn store_frame(&mut self, base: Base, offset: i32) {
        self.store(RegisterClass::Scalar, base, offset, FRAME);
    }

    fn enter(&mut self) {
        self.put(SUB_NUMBER | SAVED_BYTES << 10, ZERO, ZERO, 0);
        self.pairs(0);
        self.load(RegisterClass::Scalar, CONTROL, Location::Register(0));
    }

    fn exit(&mut self) {
        const RET: u32 = 0xd65f_03c0;
        self.pairs(LOADS);
        self.put(ADD_NUMBER | SAVED_BYTES << 10, ZERO, ZERO, 0);
        self.put(RET, 0, 0, 0);
    }
}
