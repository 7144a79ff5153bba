//! Conversions between types.

use lanework_ir::{Constant, Type, Value, eval};

use super::emitter::{Emitter, emit};
use super::operand::{Class, PtxValue, arithmetic, is_narrow, untyped};

impl Emitter<'_> {
    pub fn cast(&mut self, value: Value, operand: Value) {
        let (d, a) = (self.get(value), self.get(operand));
        let (from, to) = (self.function.ty(operand), self.function.ty(value));
        if from == to {
            self.copy(d, a);
        } else if from == Type::Bool {
            let one = PtxValue::Immediate(eval::cast(true.into(), to));
            emit!(self, "selp.{} {d}, {one}, {}, {a}", d.class(), PtxValue::zero(to));
        } else if let Some(format) = to.float_format() {
            let rounding =
                if from.float_format().is_some_and(|from| format.holds(from)) { "" } else { ".rn" };
            emit!(self, "cvt{rounding}.{to}.{} {d}, {a}", arithmetic(from));
        } else if from.is_float() {
            self.saturate(d, a, from, to);
        } else {
            if d.class() == a.class() {
                self.copy(d, a);
            } else {
                emit!(self, "cvt.u{}.{} {d}, {a}", to.bits().max(32), arithmetic(from));
            }
            self.wrap(d, to);
        }
    }

    fn saturate(&mut self, d: PtxValue, a: PtxValue, from: Type, to: Type) {
        let suffix = arithmetic(to);
        emit!(self, "cvt.rzi.{suffix}.{from} {d}, {a}");
        // With 64 bits on either side the hardware turns a NaN into the top bit, where Rust gives 0.
        if from.size() == 8 || to.size() == 8 {
            let nan = self.register(Class::Predicate);
            emit!(self, "setp.nan.{from} {nan}, {a}, {a}");
            emit!(self, "selp.{} {d}, 0, {d}, {nan}", d.class());
        }
        if is_narrow(to) {
            let limit = |x: f64| eval::cast(Constant::from(x), to).integer();
            emit!(self, "min.{suffix} {d}, {d}, {}", limit(f64::INFINITY));
            emit!(self, "max.{suffix} {d}, {d}, {}", limit(f64::NEG_INFINITY));
        }
    }

    pub fn bitcast(&mut self, value: Value, operand: Value) {
        let (d, a, to) = (self.get(value), self.get(operand), self.function.ty(value));
        emit!(self, "mov.{} {d}, {a}", untyped(to));
        self.wrap(d, to);
    }

    /// `a` itself, or for a predicate a register with 0 or 1, since only numbers can be stored or exchanged.
    pub fn as_number(&mut self, a: PtxValue) -> PtxValue {
        match a.class() {
            Class::Predicate => self.compute(Class::B32, "selp.b32", format_args!("1, 0, {a}")),
            _ => a,
        }
    }

    /// Defines `d` through an instruction that can only write numbers.
    pub fn define_through_number(&mut self, d: PtxValue, define: impl FnOnce(&mut Self, PtxValue)) {
        if d.class() != Class::Predicate {
            return define(self, d);
        }
        let number = self.register(Class::B32);
        define(self, number);
        emit!(self, "setp.ne.u32 {d}, {number}, 0");
    }

    /// The bits of a value, extended with zeros to 64.
    pub fn as_word(&mut self, value: Value) -> PtxValue {
        if let Some(constant) = self.function.constant(value) {
            return PtxValue::Immediate(constant.bits().into());
        }
        let ty = self.function.ty(value);
        let a = self.as_number(self.get(value));
        let a = self.without_sign_extension(a, ty);
        if ty.size() == 8 {
            return a;
        }
        let bits = self.compute(Class::B32, "mov.b32", format_args!("{a}"));
        self.compute(Class::B64, "cvt.u64.u32", format_args!("{bits}"))
    }
}
