//! The instruction for each step that is just one.

use iced_x86::Code::{self, *};
use lanework_ir::Type;

use crate::code::{MachineOp, Relation, VectorOp, Width};

/// An instruction on words and on wide lanes with AVX2, and then with AVX-512; `INVALID` where there is none.
pub(super) type Opcodes = [Code; 4];

pub(super) fn pick(codes: Opcodes, width: Width, is_wide: bool) -> Code {
    codes[2 * usize::from(is_wide) + width as usize]
}

pub(super) fn has(op: MachineOp, is_wide: bool) -> bool {
    match op {
        MachineOp::CompareLanes(_, Type::U32 | Type::U64) | MachineOp::Gather { .. } => is_wide,
        _ => single(op).is_none_or(|(codes, width)| pick(codes, width, is_wide) != INVALID),
    }
}

/// A jump, the instruction that sets a byte, and a move.
pub(super) fn condition(relation: Relation) -> (Code, Code, Code) {
    match relation {
        Relation::Equal => (Je_rel32_64, Sete_rm8, Cmove_r64_rm64),
        Relation::Unequal => (Jne_rel32_64, Setne_rm8, Cmovne_r64_rm64),
        Relation::Below => (Jb_rel32_64, Setb_rm8, Cmovb_r64_rm64),
        Relation::NotBelow => (Jae_rel32_64, Setae_rm8, Cmovae_r64_rm64),
        Relation::Above => (Ja_rel32_64, Seta_rm8, Cmova_r64_rm64),
        Relation::NotAbove => (Jbe_rel32_64, Setbe_rm8, Cmovbe_r64_rm64),
        Relation::Less => (Jl_rel32_64, Setl_rm8, Cmovl_r64_rm64),
        Relation::NotLess => (Jge_rel32_64, Setge_rm8, Cmovge_r64_rm64),
        Relation::Greater => (Jg_rel32_64, Setg_rm8, Cmovg_r64_rm64),
        Relation::NotGreater => (Jle_rel32_64, Setle_rm8, Cmovle_r64_rm64),
    }
}

/// For a step whose inputs, and any immediate, are just the operands of one instruction.
pub(super) fn single(op: MachineOp) -> Option<(Opcodes, Width)> {
    Some(match op {
        MachineOp::Lanes(op, width) => (lanes(op), width),
        MachineOp::ShiftBy(op, width, _) => (shift(op), width),
        MachineOp::Sqrt(width) => (
            [
                VEX_Vsqrtps_ymm_ymmm256,
                VEX_Vsqrtpd_ymm_ymmm256,
                EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er,
                EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er,
            ],
            width,
        ),
        MachineOp::Round(_, width) => (
            [
                VEX_Vroundps_ymm_ymmm256_imm8,
                VEX_Vroundpd_ymm_ymmm256_imm8,
                EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae,
                EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae,
            ],
            width,
        ),
        MachineOp::ToFloat(ty) if ty.is_signed() => (
            [
                VEX_Vcvtdq2ps_ymm_ymmm256,
                INVALID,
                EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er,
                EVEX_Vcvtqq2pd_zmm_k1z_zmmm512b64_er,
            ],
            Width::of(ty),
        ),
        MachineOp::ToFloat(ty) => (
            [INVALID, INVALID, EVEX_Vcvtudq2ps_zmm_k1z_zmmm512b32_er, EVEX_Vcvtuqq2pd_zmm_k1z_zmmm512b64_er],
            Width::of(ty),
        ),
        MachineOp::ToInteger(ty) if ty.is_signed() => (
            [
                VEX_Vcvttps2dq_ymm_ymmm256,
                INVALID,
                EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae,
                EVEX_Vcvttpd2qq_zmm_k1z_zmmm512b64_sae,
            ],
            Width::of(ty),
        ),
        MachineOp::ToInteger(ty) => (
            [
                INVALID,
                INVALID,
                EVEX_Vcvttps2udq_zmm_k1z_zmmm512b32_sae,
                EVEX_Vcvttpd2uqq_zmm_k1z_zmmm512b64_sae,
            ],
            Width::of(ty),
        ),
        _ => return None,
    })
}

#[rustfmt::skip]
fn lanes(op: VectorOp) -> Opcodes {
    match op {
        VectorOp::FloatAdd => [
            VEX_Vaddps_ymm_ymm_ymmm256, VEX_Vaddpd_ymm_ymm_ymmm256,
            EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er,
        ],
        VectorOp::FloatSub => [
            VEX_Vsubps_ymm_ymm_ymmm256, VEX_Vsubpd_ymm_ymm_ymmm256,
            EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er,
        ],
        VectorOp::FloatMul => [
            VEX_Vmulps_ymm_ymm_ymmm256, VEX_Vmulpd_ymm_ymm_ymmm256,
            EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er,
        ],
        VectorOp::FloatDiv => [
            VEX_Vdivps_ymm_ymm_ymmm256, VEX_Vdivpd_ymm_ymm_ymmm256,
            EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er,
        ],
        VectorOp::Lesser => [
            VEX_Vminps_ymm_ymm_ymmm256, VEX_Vminpd_ymm_ymm_ymmm256,
            EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae, EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae,
        ],
        VectorOp::Greater => [
            VEX_Vmaxps_ymm_ymm_ymmm256, VEX_Vmaxpd_ymm_ymm_ymmm256,
            EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae, EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae,
        ],
        VectorOp::Add => [
            VEX_Vpaddd_ymm_ymm_ymmm256, VEX_Vpaddq_ymm_ymm_ymmm256,
            EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::Sub => [
            VEX_Vpsubd_ymm_ymm_ymmm256, VEX_Vpsubq_ymm_ymm_ymmm256,
            EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::Mul => [
            VEX_Vpmulld_ymm_ymm_ymmm256, INVALID,
            EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32, EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::MulHalves => [
            INVALID, VEX_Vpmuludq_ymm_ymm_ymmm256,
            INVALID, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::Min { is_signed: true } => [
            VEX_Vpminsd_ymm_ymm_ymmm256, INVALID,
            EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpminsq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::Min { is_signed: false } => [
            VEX_Vpminud_ymm_ymm_ymmm256, INVALID,
            EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32, EVEX_Vpminuq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::Max { is_signed: true } => [
            VEX_Vpmaxsd_ymm_ymm_ymmm256, INVALID,
            EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpmaxsq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::Max { is_signed: false } => [
            VEX_Vpmaxud_ymm_ymm_ymmm256, INVALID,
            EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32, EVEX_Vpmaxuq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::And => [
            VEX_Vpand_ymm_ymm_ymmm256, VEX_Vpand_ymm_ymm_ymmm256,
            EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpandq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::NotAnd => [
            VEX_Vpandn_ymm_ymm_ymmm256, VEX_Vpandn_ymm_ymm_ymmm256,
            EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpandnq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::Or => [
            VEX_Vpor_ymm_ymm_ymmm256, VEX_Vpor_ymm_ymm_ymmm256,
            EVEX_Vpord_zmm_k1z_zmm_zmmm512b32, EVEX_Vporq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::Xor => [
            VEX_Vpxor_ymm_ymm_ymmm256, VEX_Vpxor_ymm_ymm_ymmm256,
            EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32, EVEX_Vpxorq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::Shl => [
            VEX_Vpsllvd_ymm_ymm_ymmm256, VEX_Vpsllvq_ymm_ymm_ymmm256,
            EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::Shr { is_signed: false } => [
            VEX_Vpsrlvd_ymm_ymm_ymmm256, VEX_Vpsrlvq_ymm_ymm_ymmm256,
            EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::Shr { is_signed: true } => [
            VEX_Vpsravd_ymm_ymm_ymmm256, INVALID,
            EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32, EVEX_Vpsravq_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::ZipLow => [
            VEX_Vunpcklps_ymm_ymm_ymmm256, VEX_Vunpcklpd_ymm_ymm_ymmm256,
            EVEX_Vunpcklps_zmm_k1z_zmm_zmmm512b32, EVEX_Vunpcklpd_zmm_k1z_zmm_zmmm512b64,
        ],
        VectorOp::ZipHigh => [
            VEX_Vunpckhps_ymm_ymm_ymmm256, VEX_Vunpckhpd_ymm_ymm_ymmm256,
            EVEX_Vunpckhps_zmm_k1z_zmm_zmmm512b32, EVEX_Vunpckhpd_zmm_k1z_zmm_zmmm512b64,
        ],
    }
}

#[rustfmt::skip]
fn shift(op: VectorOp) -> Opcodes {
    match op {
        VectorOp::Shr { is_signed: false } => [
            VEX_Vpsrld_ymm_ymm_imm8, VEX_Vpsrlq_ymm_ymm_imm8,
            EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8,
        ],
        VectorOp::Shr { is_signed: true } => [
            VEX_Vpsrad_ymm_ymm_imm8, INVALID,
            EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8, EVEX_Vpsraq_zmm_k1z_zmmm512b64_imm8,
        ],
        _ => [
            VEX_Vpslld_ymm_ymm_imm8, VEX_Vpsllq_ymm_ymm_imm8,
            EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8,
        ],
    }
}

/// The forms that compute `out * c + b`, `b * out + c` and `b * c + out`.
#[rustfmt::skip]
pub(super) fn fused(negates_product: bool, negates_addend: bool) -> [Opcodes; 3] {
    match (negates_product, negates_addend) {
        (false, false) => [[
            VEX_Vfmadd132ps_ymm_ymm_ymmm256, VEX_Vfmadd132pd_ymm_ymm_ymmm256,
            EVEX_Vfmadd132ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmadd132pd_zmm_k1z_zmm_zmmm512b64_er,
        ], [
            VEX_Vfmadd213ps_ymm_ymm_ymmm256, VEX_Vfmadd213pd_ymm_ymm_ymmm256,
            EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er,
        ], [
            VEX_Vfmadd231ps_ymm_ymm_ymmm256, VEX_Vfmadd231pd_ymm_ymm_ymmm256,
            EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er,
        ]],
        (false, true) => [[
            VEX_Vfmsub132ps_ymm_ymm_ymmm256, VEX_Vfmsub132pd_ymm_ymm_ymmm256,
            EVEX_Vfmsub132ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmsub132pd_zmm_k1z_zmm_zmmm512b64_er,
        ], [
            VEX_Vfmsub213ps_ymm_ymm_ymmm256, VEX_Vfmsub213pd_ymm_ymm_ymmm256,
            EVEX_Vfmsub213ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmsub213pd_zmm_k1z_zmm_zmmm512b64_er,
        ], [
            VEX_Vfmsub231ps_ymm_ymm_ymmm256, VEX_Vfmsub231pd_ymm_ymm_ymmm256,
            EVEX_Vfmsub231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfmsub231pd_zmm_k1z_zmm_zmmm512b64_er,
        ]],
        (true, false) => [[
            VEX_Vfnmadd132ps_ymm_ymm_ymmm256, VEX_Vfnmadd132pd_ymm_ymm_ymmm256,
            EVEX_Vfnmadd132ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmadd132pd_zmm_k1z_zmm_zmmm512b64_er,
        ], [
            VEX_Vfnmadd213ps_ymm_ymm_ymmm256, VEX_Vfnmadd213pd_ymm_ymm_ymmm256,
            EVEX_Vfnmadd213ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er,
        ], [
            VEX_Vfnmadd231ps_ymm_ymm_ymmm256, VEX_Vfnmadd231pd_ymm_ymm_ymmm256,
            EVEX_Vfnmadd231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er,
        ]],
        (true, true) => [[
            VEX_Vfnmsub132ps_ymm_ymm_ymmm256, VEX_Vfnmsub132pd_ymm_ymm_ymmm256,
            EVEX_Vfnmsub132ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmsub132pd_zmm_k1z_zmm_zmmm512b64_er,
        ], [
            VEX_Vfnmsub213ps_ymm_ymm_ymmm256, VEX_Vfnmsub213pd_ymm_ymm_ymmm256,
            EVEX_Vfnmsub213ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmsub213pd_zmm_k1z_zmm_zmmm512b64_er,
        ], [
            VEX_Vfnmsub231ps_ymm_ymm_ymmm256, VEX_Vfnmsub231pd_ymm_ymm_ymmm256,
            EVEX_Vfnmsub231ps_zmm_k1z_zmm_zmmm512b32_er, EVEX_Vfnmsub231pd_zmm_k1z_zmm_zmmm512b64_er,
        ]],
    }
}
