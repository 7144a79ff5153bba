//! Arithmetic with Rust's meaning. Float instructions always name their rounding, which forbids the
//! assembler to fuse them.

use lanework_ir::{Binary, Compare, Op, Type, Unary, Value};

use super::emitter::{Emitter, Label, emit};
use super::operand::{Class, PtxValue, arithmetic, is_narrow, stored, untyped};

/// Whether an instruction treats all NaNs alike.
pub(super) fn ignores_nan_bits(op: Op) -> bool {
    match op {
        Op::Unary(operator, _) => !matches!(operator, Unary::Neg | Unary::Abs),
        Op::Binary(operator, ..) => operator != Binary::CopySign,
        Op::Compare(..) | Op::Fma(..) | Op::Cast(_) => true,
        _ => false,
    }
}

impl Emitter<'_> {
    /// Extends a narrow integer again, after an instruction that may have disturbed the upper bits.
    pub fn wrap(&mut self, d: PtxValue, ty: Type) {
        if is_narrow(ty) {
            emit!(self, "cvt.{}.{} {d}, {d}", arithmetic(ty), stored(ty));
        }
    }

    pub fn unary(&mut self, value: Value, operator: Unary, operand: Value) {
        let (d, a, ty) = (self.get(value), self.get(operand), self.function.ty(operand));
        match ty {
            Type::Bool => emit!(self, "not.pred {d}, {a}"),
            _ if ty.is_float() => self.float_unary(value, operator, a, ty),
            _ => self.integer_unary(d, operator, a, ty),
        }
    }

    fn float_unary(&mut self, value: Value, operator: Unary, a: PtxValue, ty: Type) {
        let (d, bits, sign) = (self.get(value), untyped(ty), 1u64 << (ty.bits() - 1));
        // `neg` and `abs` fold into their users for nothing, but may change the other bits of a NaN.
        let exact = self.bits_matter[value];
        match operator {
            Unary::Neg if exact => emit!(self, "xor.{bits} {d}, {a}, {sign:#x}"),
            Unary::Abs if exact => emit!(self, "and.{bits} {d}, {a}, {:#x}", sign - 1),
            Unary::Neg | Unary::Abs => emit!(self, "{}.{ty} {d}, {a}", operator.name()),
            Unary::Sqrt => emit!(self, "sqrt.rn.{ty} {d}, {a}"),
            Unary::Floor => emit!(self, "cvt.rmi.{ty}.{ty} {d}, {a}"),
            Unary::Ceil => emit!(self, "cvt.rpi.{ty}.{ty} {d}, {a}"),
            Unary::Trunc => emit!(self, "cvt.rzi.{ty}.{ty} {d}, {a}"),
            Unary::RoundTiesEven => emit!(self, "cvt.rni.{ty}.{ty} {d}, {a}"),
            Unary::Watched | Unary::Unwatched => emit!(self, "mov.{bits} {d}, {a}"),
            _ => unreachable!("`{}` takes no floats", operator.name()),
        }
    }

    fn integer_unary(&mut self, d: PtxValue, operator: Unary, a: PtxValue, ty: Type) {
        let bits = untyped(ty);
        let spare = 32u32.saturating_sub(ty.bits());
        match operator {
            Unary::Neg | Unary::Abs => {
                emit!(self, "{}.s{} {d}, {a}", operator.name(), ty.bits() + spare);
                self.wrap(d, ty);
            }
            Unary::Not => {
                emit!(self, "not.{bits} {d}, {a}");
                self.wrap(d, ty);
            }
            Unary::CountOnes => {
                let a = self.without_sign_extension(a, ty);
                emit!(self, "popc.{bits} {d}, {a}");
            }
            Unary::LeadingZeros => {
                let a = self.without_sign_extension(a, ty);
                emit!(self, "clz.{bits} {d}, {a}");
                if spare > 0 {
                    emit!(self, "sub.u32 {d}, {d}, {spare}");
                }
            }
            Unary::TrailingZeros => {
                let reversed = self.register(bits);
                emit!(self, "brev.{bits} {reversed}, {a}");
                emit!(self, "clz.{bits} {d}, {reversed}");
                if spare > 0 {
                    emit!(self, "min.u32 {d}, {d}, {}", ty.bits());
                }
            }
            Unary::ReverseBits => {
                emit!(self, "brev.{bits} {d}, {a}");
                if spare > 0 {
                    emit!(self, "shr.{} {d}, {d}, {spare}", arithmetic(ty));
                }
            }
            _ => unreachable!("`{}` takes no integers", operator.name()),
        }
    }

    pub fn without_sign_extension(&mut self, a: PtxValue, ty: Type) -> PtxValue {
        if !(is_narrow(ty) && ty.is_signed()) {
            return a;
        }
        self.compute(Class::B32, "and.b32", format_args!("{a}, {}", (1u32 << ty.bits()) - 1))
    }

    pub fn binary(&mut self, value: Value, operator: Binary, a: Value, b: Value) {
        let (d, ty) = (self.get(value), self.function.ty(value));
        if operator == Binary::Mul
            && ty == Type::U64
            && let (Some(a), Some(b)) = (self.half(a), self.half(b))
        {
            return emit!(self, "mul.wide.u32 {d}, {a}, {b}");
        }
        let (a, b) = (self.get(a), self.get(b));
        let (name, suffix) = (operator.name(), arithmetic(ty));
        match operator {
            Binary::And | Binary::Or | Binary::Xor => emit!(self, "{name}.{} {d}, {a}, {b}", d.class()),
            Binary::Min | Binary::Max => emit!(self, "{name}.{suffix} {d}, {a}, {b}"),
            Binary::CopySign => emit!(self, "copysign.{ty} {d}, {b}, {a}"),
            Binary::Div if is_float_one(a) => emit!(self, "rcp.rn.{ty} {d}, {b}"),
            _ if ty.is_float() => emit!(self, "{name}.rn.{ty} {d}, {a}, {b}"),
            Binary::Div | Binary::Rem if ty.size() == 8 && matches!(b, PtxValue::Register(..)) => {
                self.wide_division(value, name, a, b);
            }
            Binary::Add | Binary::AddAnyOrder | Binary::Sub | Binary::Div | Binary::Rem => {
                emit!(self, "{name}.{suffix} {d}, {a}, {b}");
                self.wrap(d, ty);
            }
            Binary::Mul | Binary::MulRounded => {
                emit!(self, "mul.lo.{suffix} {d}, {a}, {b}");
                self.wrap(d, ty);
            }
            Binary::MulHigh if is_narrow(ty) => {
                emit!(self, "mul.lo.{suffix} {d}, {a}, {b}");
                emit!(self, "shr.{suffix} {d}, {d}, {}", ty.bits());
            }
            Binary::MulHigh => emit!(self, "mul.hi.{suffix} {d}, {a}, {b}"),
            Binary::Shl => {
                let count = self.shift_count(b, ty);
                emit!(self, "shl.{} {d}, {a}, {count}", d.class());
                self.wrap(d, ty);
            }
            Binary::Shr => {
                let count = self.shift_count(b, ty);
                emit!(self, "shr.{suffix} {d}, {a}, {count}");
            }
        }
    }

    /// The `u32` that a 64-bit value is known to equal.
    fn half(&self, value: Value) -> Option<PtxValue> {
        match self.function.op(value) {
            Op::Cast(a) if self.function.ty(a) == Type::U32 => Some(self.get(a)),
            Op::Const(bits) => u32::try_from(bits).ok().map(|half| PtxValue::Immediate(half.into())),
            _ => None,
        }
    }

    /// PTX clamps a count to the width, where Rust takes it modulo the width.
    fn shift_count(&mut self, count: PtxValue, ty: Type) -> PtxValue {
        match count {
            PtxValue::Immediate(count) => PtxValue::Immediate((count.bits() as u32 % ty.bits()).into()),
            _ => self.compute(Class::B32, "and.b32", format_args!("{count}, {}", ty.bits() - 1)),
        }
    }

    /// A 64-bit division is a long routine, and most are of indices that fit 32 bits.
    fn wide_division(&mut self, value: Value, name: &str, a: PtxValue, b: PtxValue) {
        let (d, suffix) = (self.get(value), arithmetic(self.function.ty(value)));
        let (wide, done) = (Label::of("wide", value), Label::of("divided", value));
        let either = self.compute(Class::B64, "or.b64", format_args!("{a}, {b}"));
        let large = self.compute(Class::Predicate, "setp.gt.u64", format_args!("{either}, {}", u32::MAX));
        emit!(self, "@{large} bra {wide}");
        let [x, y] = [a, b].map(|whole| self.compute(Class::B32, "cvt.u32.u64", format_args!("{whole}")));
        emit!(self, "{name}.u32 {x}, {x}, {y}");
        emit!(self, "cvt.u64.u32 {d}, {x}");
        emit!(self, "bra {done}");
        self.label(wide);
        emit!(self, "{name}.{suffix} {d}, {a}, {b}");
        self.label(done);
    }

    pub fn compare(&mut self, value: Value, operator: Compare, a: Value, b: Value) {
        let (d, ty, a, b) = (self.get(value), self.function.ty(a), self.get(a), self.get(b));
        if ty != Type::Bool {
            let unordered = if ty.is_float() && operator == Compare::Ne { "u" } else { "" };
            return emit!(self, "setp.{}{unordered}.{} {d}, {a}, {b}", operator.name(), arithmetic(ty));
        }
        let combine = match operator {
            Compare::Ne => return emit!(self, "xor.pred {d}, {a}, {b}"),
            Compare::Eq => "xor",
            Compare::Lt => "and",
            Compare::Le => "or",
        };
        emit!(self, "not.pred {d}, {a}");
        emit!(self, "{combine}.pred {d}, {d}, {b}");
    }

    pub fn fma(&mut self, value: Value, a: Value, b: Value, c: Value) {
        let [d, a, b, c] = [value, a, b, c].map(|value| self.get(value));
        emit!(self, "fma.rn.{} {d}, {a}, {b}, {c}", d.class());
    }

    pub fn choose(&mut self, value: Value, condition: Value, a: Value, b: Value) {
        let [d, condition, a, b] = [value, condition, a, b].map(|value| self.get(value));
        if d.class() != Class::Predicate {
            return emit!(self, "selp.{} {d}, {a}, {b}, {condition}", d.class());
        }
        emit!(self, "xor.pred {d}, {a}, {b}");
        emit!(self, "and.pred {d}, {d}, {condition}");
        emit!(self, "xor.pred {d}, {d}, {b}");
    }
}

fn is_float_one(operand: PtxValue) -> bool {
    matches!(operand, PtxValue::Immediate(constant) if constant.ty().is_float() && constant.to_f64() == 1.0)
}
