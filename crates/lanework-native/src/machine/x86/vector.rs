//! Steps on vectors and masks.

use iced_x86::Code::{self, *};
use lanework_ir::{Compare, Type, Unary};

use super::X86Operand::{self, Direct};
use super::{SPARE_MASK, SPARE_VECTOR, X86Encoder, at, byte, direct, mask, opcodes};
use crate::code::{MachineOp, VectorOp, Width};
use crate::machine::{Location, PlacedStep};

impl X86Encoder {
    pub(super) fn vector_bytes(&self) -> usize {
        if self.is_wide { 64 } else { 32 }
    }

    fn whole(&self, register: u8) -> X86Operand {
        direct(self.vector_bytes(), register)
    }

    fn half(&self, register: u8) -> X86Operand {
        direct(self.vector_bytes() / 2, register)
    }

    fn input(&self, location: Location) -> X86Operand {
        self.operand(self.vector_bytes(), location)
    }

    /// The instruction for AVX2, or that for AVX-512.
    fn put_either(&mut self, codes: [Code; 2], operands: &[X86Operand]) {
        self.put(codes[usize::from(self.is_wide)], operands);
    }

    fn put_for(&mut self, codes: opcodes::Opcodes, width: Width, operands: &[X86Operand]) {
        self.put(opcodes::pick(codes, width, self.is_wide), operands);
    }

    fn put_masked(&mut self, code: Code, lanes: u8, operands: &[X86Operand]) {
        self.put_with(code, operands, |masked| masked.set_op_mask(mask(lanes)));
    }

    pub(super) fn load_vector(&mut self, to: u8, from: Location) {
        match from {
            Location::Register(from) if from == to => {}
            Location::Repeated(offset) => {
                let (base, offset) = self.constant(offset);
                self.load_repeated(Width::Wide, to, at(base, offset))
            }
            _ => self.load_bytes(self.vector_bytes(), to, self.input(from)),
        }
    }

    fn load_repeated(&mut self, width: Width, to: u8, from: X86Operand) {
        let codes = [
            VEX_Vbroadcastss_ymm_m32,
            VEX_Vbroadcastsd_ymm_m64,
            EVEX_Vbroadcastss_zmm_k1z_xmmm32,
            EVEX_Vbroadcastsd_zmm_k1z_xmmm64,
        ];
        self.put_for(codes, width, &[self.whole(to), from]);
    }

    fn load_bytes(&mut self, bytes: usize, to: u8, from: X86Operand) {
        let codes = match bytes {
            4 => [VEX_Vmovss_xmm_m32, EVEX_Vmovss_xmm_k1z_m32],
            8 => [VEX_Vmovsd_xmm_m64, EVEX_Vmovsd_xmm_k1z_m64],
            16 => [VEX_Vmovups_xmm_xmmm128, EVEX_Vmovups_xmm_k1z_xmmm128],
            32 => [VEX_Vmovups_ymm_ymmm256, EVEX_Vmovups_ymm_k1z_ymmm256],
            _ => [INVALID, EVEX_Vmovups_zmm_k1z_zmmm512],
        };
        self.put_either(codes, &[direct(bytes.max(16), to), from]);
    }

    pub(super) fn store_vector(&mut self, bytes: usize, to: X86Operand, from: u8) {
        let codes = match bytes {
            4 => [VEX_Vmovss_m32_xmm, EVEX_Vmovss_m32_k1_xmm],
            8 => [VEX_Vmovsd_m64_xmm, EVEX_Vmovsd_m64_k1_xmm],
            16 => [VEX_Vmovups_xmmm128_xmm, EVEX_Vmovups_xmmm128_k1z_xmm],
            32 => [VEX_Vmovups_ymmm256_ymm, EVEX_Vmovups_ymmm256_k1z_ymm],
            _ => [INVALID, EVEX_Vmovups_zmmm512_k1z_zmm],
        };
        self.put_either(codes, &[to, direct(bytes.max(16), from)]);
    }

    pub(super) fn vector_step(&mut self, step: &PlacedStep) {
        let &PlacedStep { op, out, inputs: [a, b, c, _], .. } = step;
        if let Some((codes, width)) = opcodes::single(op) {
            let (a, b) = if matches!(a, Location::Register(_)) { (a, b) } else { (b, a) };
            let last = match op {
                MachineOp::Lanes(..) => self.input(b),
                MachineOp::ShiftBy(.., count) => byte(count),
                // The fourth bit keeps the flag of inexact results down.
                MachineOp::Round(Unary::Floor, _) => byte(9),
                MachineOp::Round(Unary::Ceil, _) => byte(10),
                MachineOp::Round(Unary::Trunc, _) => byte(11),
                MachineOp::Round(..) => byte(8),
                _ => return self.put_for(codes, width, &[self.whole(out), self.input(a)]),
            };
            return self.put_for(codes, width, &[self.whole(out), self.input(a), last]);
        }
        match op {
            MachineOp::Fma { width, negates_product, negates_addend } => {
                let forms = opcodes::fused(negates_product, negates_addend);
                let (here, is_register) = (Location::Register(out), |it| matches!(it, Location::Register(_)));
                let (a, b) = if b == here || a != here && !is_register(a) { (b, a) } else { (a, b) };
                let (form, second, third) = match (a == here && c != here, is_register(b)) {
                    (true, true) => (1, b, c),
                    (true, false) => (0, c, b),
                    _ => {
                        self.load_vector(out, c);
                        (2, a, b)
                    }
                };
                self.put_for(forms[form], width, &[self.whole(out), self.input(second), self.input(third)]);
            }
            MachineOp::CompareLanes(operator, ty) => self.compare_lanes(operator, ty, out, a, b),
            MachineOp::Select(width) if self.is_wide => {
                let code = [EVEX_Vblendmps_zmm_k1z_zmm_zmmm512b32, EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64]
                    [width as usize];
                self.put_masked(code, a.register(), &[self.whole(out), self.input(c), self.input(b)]);
            }
            MachineOp::Select(width) => {
                let code =
                    [VEX_Vblendvps_ymm_ymm_ymmm256_ymm, VEX_Vblendvpd_ymm_ymm_ymmm256_ymm][width as usize];
                self.put(code, &[self.whole(out), self.input(c), self.input(b), self.input(a)]);
            }
            MachineOp::Masks(op) => {
                let code = match op {
                    VectorOp::And => VEX_Kandw_kr_kr_kr,
                    VectorOp::NotAnd => VEX_Kandnw_kr_kr_kr,
                    VectorOp::Or => VEX_Korw_kr_kr_kr,
                    _ => VEX_Kxorw_kr_kr_kr,
                };
                self.put(code, &[out, a.register(), b.register()].map(|register| Direct(mask(register))));
            }
            MachineOp::MaskToBits(width) => {
                let from = if self.is_wide { Direct(mask(a.register())) } else { self.input(a) };
                let codes =
                    [VEX_Vmovmskps_r32_ymm, VEX_Vmovmskpd_r32_ymm, VEX_Kmovw_r32_kr, VEX_Kmovb_r32_kr];
                self.put_for(codes, width, &[direct(4, out), from]);
            }
            MachineOp::BitsToMask => self.put(VEX_Kmovw_kr_r32, &[Direct(mask(out)), self.operand(4, a)]),
            MachineOp::Splat(width) => {
                let mut from = self.operand(width.bytes(), a);
                if !self.is_wide {
                    self.put(
                        [VEX_Vmovd_xmm_rm32, VEX_Vmovq_xmm_rm64][width as usize],
                        &[direct(16, out), from],
                    );
                    from = direct(16, out);
                }
                let codes = [
                    VEX_Vpbroadcastd_ymm_xmmm32,
                    VEX_Vpbroadcastq_ymm_xmmm64,
                    EVEX_Vpbroadcastd_zmm_k1z_r32,
                    EVEX_Vpbroadcastq_zmm_k1z_r64,
                ];
                self.put_for(codes, width, &[self.whole(out), from]);
            }
            MachineOp::FirstLane(width) => {
                let codes =
                    [VEX_Vmovd_rm32_xmm, VEX_Vmovq_rm64_xmm, EVEX_Vmovd_rm32_xmm, EVEX_Vmovq_rm64_xmm];
                self.put_for(codes, width, &[direct(width.bytes(), out), self.operand(16, a)]);
            }
            MachineOp::Store(_)
            | MachineOp::StorePart(_)
            | MachineOp::StoreMasked(_)
            | MachineOp::Scatter { .. } => self.transfer(step),
            _ if !self.resize(op, out, a, b) => self.transfer(step),
            _ => {}
        }
    }

    fn compare_lanes(&mut self, operator: Compare, ty: Type, out: u8, a: Location, b: Location) {
        let (width, result) = (Width::of(ty), if self.is_wide { Direct(mask(out)) } else { self.whole(out) });
        let codes = match (ty.is_float(), ty.is_signed()) {
            (true, _) => [
                VEX_Vcmpps_ymm_ymm_ymmm256_imm8,
                VEX_Vcmppd_ymm_ymm_ymmm256_imm8,
                EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae,
                EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae,
            ],
            _ if !self.is_wide => {
                let (codes, a, b) = match operator {
                    Compare::Eq => ([VEX_Vpcmpeqd_ymm_ymm_ymmm256, VEX_Vpcmpeqq_ymm_ymm_ymmm256], a, b),
                    _ => ([VEX_Vpcmpgtd_ymm_ymm_ymmm256, VEX_Vpcmpgtq_ymm_ymm_ymmm256], b, a),
                };
                return self.put(codes[width as usize], &[result, self.input(a), self.input(b)]);
            }
            (_, true) => [
                INVALID,
                INVALID,
                EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8,
                EVEX_Vpcmpq_kr_k1_zmm_zmmm512b64_imm8,
            ],
            (_, false) => [
                INVALID,
                INVALID,
                EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8,
                EVEX_Vpcmpuq_kr_k1_zmm_zmmm512b64_imm8,
            ],
        };
        let predicate = match operator {
            Compare::Lt => 1,
            Compare::Le => 2,
            _ => 0,
        };
        self.put_for(codes, width, &[result, self.input(a), self.input(b), byte(predicate)]);
    }

    /// Says whether the step is one that changes the size or the place of lanes.
    fn resize(&mut self, op: MachineOp, out: u8, a: Location, b: Location) -> bool {
        let (whole, half, lower) =
            (self.whole(out), self.half(out), |this: &Self, it: Location| this.half(it.register()));
        match op {
            MachineOp::WidenFloat => {
                self.put_either(
                    [VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae],
                    &[whole, lower(self, a)],
                );
            }
            MachineOp::NarrowFloat => {
                self.put_either(
                    [VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er],
                    &[half, self.input(a)],
                );
            }
            MachineOp::Unpack(ty) => {
                let codes = match ty {
                    Type::U8 => [VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128],
                    Type::I8 => [VEX_Vpmovsxbd_ymm_xmmm64, EVEX_Vpmovsxbd_zmm_k1z_xmmm128],
                    Type::U16 => [VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256],
                    Type::I16 => [VEX_Vpmovsxwd_ymm_xmmm128, EVEX_Vpmovsxwd_zmm_k1z_ymmm256],
                    Type::U32 => [VEX_Vpmovzxdq_ymm_xmmm128, EVEX_Vpmovzxdq_zmm_k1z_ymmm256],
                    _ => [VEX_Vpmovsxdq_ymm_xmmm128, EVEX_Vpmovsxdq_zmm_k1z_ymmm256],
                };
                self.put_either(
                    codes,
                    &[whole, if ty.size() == 1 { self.operand(16, a) } else { lower(self, a) }],
                );
            }
            MachineOp::Pack(Type::U8) if self.is_wide => {
                self.put(EVEX_Vpmovdb_xmmm128_k1z_zmm, &[direct(16, out), self.input(a)])
            }
            MachineOp::Pack(_) if self.is_wide => {
                self.put(EVEX_Vpmovdw_ymmm256_k1z_zmm, &[half, self.input(a)])
            }
            MachineOp::Pack(ty) => {
                self.put(VEX_Vpackusdw_ymm_ymm_ymmm256, &[whole, self.input(a), self.input(a)]);
                self.order_quarters(out);
                if ty == Type::U8 {
                    self.put(VEX_Vpackuswb_xmm_xmm_xmmm128, &[half; 3]);
                }
            }
            MachineOp::Narrow if self.is_wide => {
                for (to, from) in
                    [(SPARE_VECTOR, b), (out, a)].into_iter().filter(|&(_, from)| from != Location::Absent)
                {
                    self.put(EVEX_Vpmovqd_ymmm256_k1z_zmm, &[self.half(to), self.input(from)]);
                }
                if b != Location::Absent {
                    self.resize(
                        MachineOp::Join,
                        out,
                        Location::Register(out),
                        Location::Register(SPARE_VECTOR),
                    );
                }
            }
            MachineOp::Narrow => {
                let b = if b == Location::Absent { a } else { b };
                self.put(
                    VEX_Vshufps_ymm_ymm_ymmm256_imm8,
                    &[whole, self.input(a), self.input(b), byte(0b10_00_10_00)],
                );
                self.order_quarters(out);
            }
            MachineOp::UpperHalf => {
                let codes = [VEX_Vextractf128_xmmm128_ymm_imm8, EVEX_Vextractf64x4_ymmm256_k1z_zmm_imm8];
                self.put_either(codes, &[half, self.input(a), byte(1)]);
            }
            MachineOp::Join => {
                let codes =
                    [VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, EVEX_Vinsertf64x4_zmm_k1z_zmm_ymmm256_imm8];
                self.put_either(codes, &[whole, self.input(a), lower(self, b), byte(1)]);
            }
            _ => return false,
        }
        true
    }

    /// AVX2 packs each half by itself. This swaps the two inner quarters.
    fn order_quarters(&mut self, register: u8) {
        self.put(
            VEX_Vpermq_ymm_ymmm256_imm8,
            &[self.whole(register), self.whole(register), byte(0b11_01_10_00)],
        );
    }

    fn transfer(&mut self, step: &PlacedStep) {
        let &PlacedStep { op, out, inputs: [_, _, c, d], .. } = step;
        let at = self.address(
            step,
            if matches!(op, MachineOp::Gather { .. } | MachineOp::Scatter { .. }) { 64 } else { 8 },
        );
        match op {
            MachineOp::Load(bytes) => self.load_bytes(bytes.into(), out, at),
            MachineOp::Store(bytes) => self.store_vector(bytes.into(), at, c.register()),
            MachineOp::LoadRepeated(width) => self.load_repeated(width, out, at),
            MachineOp::LoadLane(Width::Word, lane) => {
                self.put(
                    VEX_Vinsertps_xmm_xmm_xmmm32_imm8,
                    &[direct(16, out), self.operand(16, c), at, byte(lane << 4)],
                );
            }
            MachineOp::LoadLane(Width::Wide, _) => {
                self.put(VEX_Vmovhpd_xmm_xmm_m64, &[direct(16, out), self.operand(16, c), at])
            }
            MachineOp::LoadPart(part) => {
                let codes =
                    [VEX_Vinsertf128_ymm_ymm_xmmm128_imm8, EVEX_Vinsertf32x4_zmm_k1z_zmm_xmmm128_imm8];
                self.put_either(codes, &[self.whole(out), self.input(c), at, byte(part)]);
            }
            MachineOp::StorePart(part) => {
                let codes = [VEX_Vextractf128_xmmm128_ymm_imm8, EVEX_Vextractf32x4_xmmm128_k1z_zmm_imm8];
                self.put_either(codes, &[at, self.input(c), byte(part)]);
            }
            MachineOp::StoreMasked(width) if self.is_wide => {
                let code = [EVEX_Vmovups_zmmm512_k1z_zmm, EVEX_Vmovupd_zmmm512_k1z_zmm][width as usize];
                self.put_masked(code, d.register(), &[at, self.input(c)]);
            }
            MachineOp::StoreMasked(width) => {
                self.put(
                    [VEX_Vmaskmovps_m256_ymm_ymm, VEX_Vmaskmovpd_m256_ymm_ymm][width as usize],
                    &[at, self.input(d), self.input(c)],
                );
            }
            // These clear their mask, and a gather cannot replace its indices.
            MachineOp::Gather { values, indices } => {
                let code = [
                    EVEX_Vgatherdps_zmm_k1_vm32z,
                    EVEX_Vgatherqps_ymm_k1_vm64z,
                    EVEX_Vgatherqpd_zmm_k1_vm64z,
                ];
                let work = if step.inputs[1] == Location::Register(out) { SPARE_VECTOR } else { out };
                self.put(VEX_Kmovw_kr_km16, &[Direct(mask(SPARE_MASK)), Direct(mask(c.register()))]);
                self.put(EVEX_Vpxord_xmm_k1z_xmm_xmmm128b32, &[direct(16, work); 3]);
                let lanes = if values == indices { self.whole(work) } else { self.half(work) };
                self.put_masked(code[values as usize + indices as usize], SPARE_MASK, &[lanes, at]);
                self.load_vector(out, Location::Register(work));
            }
            MachineOp::Scatter { values, indices } => {
                let code = [
                    EVEX_Vscatterdps_vm32z_k1_zmm,
                    EVEX_Vscatterqps_vm64z_k1_ymm,
                    EVEX_Vscatterqpd_vm64z_k1_zmm,
                ];
                self.put(VEX_Kmovw_kr_km16, &[Direct(mask(SPARE_MASK)), Direct(mask(d.register()))]);
                let lanes = if values == indices { self.input(c) } else { self.half(c.register()) };
                self.put_masked(code[values as usize + indices as usize], SPARE_MASK, &[at, lanes]);
            }
            _ => unreachable!("x86 has no {op:?}"),
        }
    }
}
