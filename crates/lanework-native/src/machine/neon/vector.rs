//! Steps on vectors. An opcode here is that for lanes of 32 bits; one more bit makes them wide.

use lanework_ir::{Compare, Type, Unary};

use super::{LOADS, NeonEncoder};
use crate::code::{MachineOp, VectorOp, Width};
use crate::machine::{Location, PlacedStep};

const SPARE: u8 = 31;

const ORR: u32 = 0x4ea0_1c00;
const ZIP1: u32 = 0x4e80_3800;
const ZIP2: u32 = 0x4e80_7800;
const XTN: u32 = 0x0e21_2800;
/// Turns many an instruction on signed integers into that on unsigned ones.
const UNSIGNED: u32 = 1 << 29;

fn sized(opcode: u32, width: Width) -> u32 {
    opcode | (width as u32) << 22
}

fn signed(opcode: u32, is_signed: bool) -> u32 {
    if is_signed { opcode } else { opcode | UNSIGNED }
}

pub(super) fn store_opcode(bytes: u8) -> u32 {
    if bytes == 16 { 0x3d80_0000 } else { 0x3d00_0000 | bytes.ilog2() << 30 }
}

pub(super) fn has(op: MachineOp) -> bool {
    !matches!(
        op,
        MachineOp::Lanes(VectorOp::Lesser | VectorOp::Greater, _)
            | MachineOp::Lanes(VectorOp::Mul | VectorOp::Min { .. } | VectorOp::Max { .. }, Width::Wide)
            | MachineOp::MaskToBits(_)
            | MachineOp::FetchAdd(_)
            | MachineOp::StoreMasked(_)
            | MachineOp::Gather { .. }
    )
}

impl NeonEncoder {
    pub(super) fn copy_vector(&mut self, to: u8, from: u8) {
        if to != from {
            self.put(ORR, to, from, from);
        }
    }

    fn lanes(&mut self, op: VectorOp, width: Width, out: u8, a: u8, b: u8) {
        const SSHL: u32 = 0x4ea0_4400;
        const NEG: u32 = 0x6ea0_b800;
        const UMULL: u32 = 0x2ea0_c000;
        let opcode = match op {
            VectorOp::FloatAdd => 0x4e20_d400,
            VectorOp::FloatSub => 0x4ea0_d400,
            VectorOp::FloatMul => 0x6e20_dc00,
            VectorOp::FloatDiv => 0x6e20_fc00,
            VectorOp::Add => 0x4ea0_8400,
            VectorOp::Sub => 0x6ea0_8400,
            VectorOp::Mul => 0x4ea0_9c00,
            VectorOp::Min { is_signed } => signed(0x4ea0_6c00, is_signed),
            VectorOp::Max { is_signed } => signed(0x4ea0_6400, is_signed),
            VectorOp::Shl => SSHL,
            VectorOp::ZipLow => ZIP1,
            VectorOp::ZipHigh => ZIP2,
            VectorOp::And => return self.put(0x4e20_1c00, out, a, b),
            VectorOp::NotAnd => return self.put(0x4e60_1c00, out, b, a),
            VectorOp::Or => return self.put(ORR, out, a, b),
            VectorOp::Xor => return self.put(0x6e20_1c00, out, a, b),
            VectorOp::Shr { is_signed } => {
                self.put(sized(NEG, width), SPARE, b, 0);
                return self.put(sized(signed(SSHL, is_signed), width), out, a, SPARE);
            }
            VectorOp::MulHalves => {
                self.put(XTN | 2 << 22, SPARE, b, 0);
                self.put(XTN | 2 << 22, out, a, 0);
                return self.put(UMULL, out, out, SPARE);
            }
            VectorOp::Lesser | VectorOp::Greater => unreachable!("NEON's own differ for a NaN"),
        };
        self.put(sized(opcode, width), out, a, b);
    }

    /// For a step whose one input is a vector, or for `Splat` a scalar.
    fn unary(&mut self, op: MachineOp, out: u8, a: u8) {
        let opcode = match op {
            MachineOp::ShiftBy(VectorOp::Shr { is_signed }, width, count) => {
                signed(0x4f00_0400, is_signed) | (2 * width.bits() - u32::from(count)) << 16
            }
            MachineOp::ShiftBy(_, width, count) => 0x4f00_5400 | (width.bits() + u32::from(count)) << 16,
            MachineOp::Sqrt(width) => sized(0x6ea1_f800, width),
            MachineOp::Round(Unary::Floor, width) => sized(0x4e21_9800, width),
            MachineOp::Round(Unary::Ceil, width) => sized(0x4ea1_8800, width),
            MachineOp::Round(Unary::Trunc, width) => sized(0x4ea1_9800, width),
            MachineOp::Round(_, width) => sized(0x4e21_8800, width),
            MachineOp::ToFloat(ty) => sized(signed(0x4e21_d800, ty.is_signed()), Width::of(ty)),
            MachineOp::ToInteger(ty) => sized(signed(0x4ea1_b800, ty.is_signed()), Width::of(ty)),
            MachineOp::WidenFloat => 0x0e61_7800,
            MachineOp::NarrowFloat => 0x0e61_6800,
            MachineOp::Unpack(ty) => signed(0x0f00_a400, ty.is_signed()) | ty.bits() << 16,
            MachineOp::Pack(_) => XTN | 1 << 22,
            MachineOp::UpperHalf => return self.put(sized(ZIP2, Width::Wide), out, a, a),
            MachineOp::Splat(width) => 0x4e00_0c00 | (width.bytes() as u32) << 16,
            MachineOp::FirstLane(width) => [0x0e04_3c00, 0x4e08_3c00][width as usize],
            MachineOp::AddAcross(width) => {
                self.put([0x4eb1_b800, 0x5ef1_b800][width as usize], SPARE, a, 0);
                return self.unary(MachineOp::FirstLane(width), out, SPARE);
            }
            _ => unreachable!("NEON has no {op:?}"),
        };
        self.put(opcode, out, a, 0);
        // Bytes take two steps.
        match op {
            MachineOp::Unpack(Type::U8) => self.unary(MachineOp::Unpack(Type::U16), out, out),
            MachineOp::Unpack(Type::I8) => self.unary(MachineOp::Unpack(Type::I16), out, out),
            MachineOp::Pack(Type::U8) => self.put(XTN, out, out, 0),
            _ => {}
        }
    }

    pub(super) fn vector_step(&mut self, step: &PlacedStep) {
        const FMLA: u32 = 0x4e20_cc00;
        const FMLS: u32 = 0x4ea0_cc00;
        const FNEG: u32 = 0x6ea0_f800;
        const UZP1: u32 = 0x4e80_1800;
        const BSL: u32 = 0x6e60_1c00;
        const BIT: u32 = 0x6ea0_1c00;
        const BIF: u32 = 0x6ee0_1c00;
        const LD1R: u32 = 0x4d40_c800;
        const LD1_LANE: u32 = 0x0d40_8000;
        let out = step.out;
        let [a, b, c, _] =
            step.inputs.map(|input| if input == Location::Absent { u8::MAX } else { input.register() });
        match step.op {
            MachineOp::Lanes(op, width) => self.lanes(op, width, out, a, b),
            MachineOp::Fma { width, negates_product, negates_addend } => {
                let work = if (out == a || out == b) && (out != c || negates_addend) { SPARE } else { out };
                if negates_addend {
                    self.put(sized(FNEG, width), work, c, 0)
                } else {
                    self.copy_vector(work, c)
                }
                self.put(sized(if negates_product { FMLS } else { FMLA }, width), work, a, b);
                self.copy_vector(out, work);
            }
            MachineOp::Narrow => self.put(UZP1, out, a, b),
            MachineOp::Join => self.put(sized(ZIP1, Width::Wide), out, a, b),
            // Each asks whether its first operand is the greater.
            MachineOp::CompareLanes(operator, ty) => {
                let opcode = match (operator, ty.is_float()) {
                    (Compare::Lt, true) => 0x6ea0_e400,
                    (Compare::Le, _) => 0x6e20_e400,
                    (_, true) => 0x4e20_e400,
                    (Compare::Lt, false) => signed(0x4ea0_3400, ty.is_signed()),
                    (_, false) => 0x6ea0_8c00,
                };
                self.put(sized(opcode, Width::of(ty)), out, b, a);
            }
            MachineOp::Select(_) if out == c => self.put(BIT, out, b, a),
            MachineOp::Select(_) if out == b => self.put(BIF, out, c, a),
            MachineOp::Select(_) => {
                self.copy_vector(out, a);
                self.put(BSL, out, b, c);
            }
            MachineOp::Load(bytes) => self.access_for(step, store_opcode(bytes) | LOADS, bytes.into(), out),
            MachineOp::Store(bytes) => self.access_for(step, store_opcode(bytes), bytes.into(), c),
            MachineOp::LoadRepeated(width) => {
                let at = self.address(step);
                self.put(LD1R | (width as u32) << 10, out, at, 0);
            }
            MachineOp::LoadLane(width, lane) => {
                let (at, word) = (self.address(step), u32::from(lane) << width as u32);
                self.copy_vector(out, c);
                self.put(LD1_LANE | (word / 2) << 30 | (word % 2) << 12 | (width as u32) << 10, out, at, 0);
            }
            op => self.unary(op, out, a),
        }
    }
}
