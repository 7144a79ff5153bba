//! Atomic updates.

use std::fmt::Display;

use lanework_ir::{Address, Atomic, Type, Value};

use super::emitter::{Emitter, Label, emit};
use super::memory::Pointer;
use super::operand::{Class, PtxValue, arithmetic, untyped};

/// 2^-100. The f32 atomic addition of global memory flushes subnormals to zero. With an addend this large a
/// subnormal in memory would be lost in rounding anyway, and the sum cannot be one.
const ABSORBS_SUBNORMALS: f32 = f32::from_bits((127 - 100) << 23);

impl Emitter<'_> {
    pub fn atomic(&mut self, value: Value, operator: Atomic, address: Address, operand: Value) {
        let (d, a, ty) = (self.get(value), self.get(operand), self.function.ty(value));
        let (space, place) = (self.space(address.memory), self.place(address));
        let (name, bits) = (operator.name(), untyped(ty));
        let is_zero = self.function.constant(operand).is_some_and(|constant| constant.bits() == 0);
        let update = |this: &mut Self, suffix: &dyn Display| {
            this.update(value, format_args!("{space}.{name}.{suffix}"), place, a)
        };
        match operator {
            // It is how a thread polls, and an update would make all that do so take turns.
            Atomic::Or if is_zero => emit!(self, "ld.volatile{space}.{bits} {d}, {place}"),
            Atomic::Add if ty == Type::F32 && space == ".global" => {
                self.add_keeping_subnormals(value, place, a)
            }
            Atomic::Add if ty.is_float() => update(self, &ty),
            Atomic::Add => update(self, &ty.unsigned()),
            Atomic::Min | Atomic::Max if ty.is_float() => {
                self.update_until_unchanged(value, name, space, place, a)
            }
            Atomic::Min | Atomic::Max => update(self, &arithmetic(ty)),
            Atomic::And | Atomic::Or | Atomic::Xor => update(self, &bits),
            Atomic::Swap => emit!(self, "atom{space}.exch.{bits} {d}, {place}, {a}"),
        }
    }

    /// A thread that does not use the old value need not wait for it.
    fn update(&mut self, value: Value, suffixes: impl Display, place: Pointer, a: PtxValue) {
        if self.is_used[value] {
            emit!(self, "atom{suffixes} {}, {place}, {a}", self.get(value));
        } else {
            emit!(self, "red{suffixes} {place}, {a}");
        }
    }

    pub fn compare_exchange(&mut self, value: Value, address: Address, old: Value, new: Value) {
        let (space, place) = (self.space(address.memory), self.place(address));
        let [d, old, new] = [value, old, new].map(|value| self.get(value));
        emit!(self, "atom{space}.cas.{} {d}, {place}, {old}, {new}", untyped(self.function.ty(value)));
    }

    fn add_keeping_subnormals(&mut self, value: Value, place: Pointer, a: PtxValue) {
        let (tiny, done) = (Label::of("tiny", value), Label::of("added", value));
        let limit = PtxValue::Immediate(ABSORBS_SUBNORMALS.into());
        let size = self.compute(Class::F32, "abs.f32", format_args!("{a}"));
        let is_tiny = self.compute(Class::Predicate, "setp.lt.f32", format_args!("{size}, {limit}"));
        emit!(self, "@{is_tiny} bra {tiny}");
        self.update(value, ".global.add.f32", place, a);
        emit!(self, "bra {done}");
        self.label(tiny);
        self.update_until_unchanged(value, "add.rn", ".global", place, a);
        self.label(done);
    }

    /// A compare-and-swap loop, which writes nothing if the update would change nothing.
    fn update_until_unchanged(
        &mut self,
        value: Value,
        opcode: &str,
        space: &str,
        place: Pointer,
        a: PtxValue,
    ) {
        let (d, ty) = (self.get(value), self.function.ty(value));
        let (again, done) = (Label::of("update", value), Label::of("updated", value));
        let (expected, new, bits) = (self.register(d.class()), self.register(d.class()), untyped(ty));
        let same = self.register(Class::Predicate);
        emit!(self, "ld.volatile{space}.{ty} {d}, {place}");
        self.label(again);
        emit!(self, "{opcode}.{ty} {new}, {d}, {a}");
        emit!(self, "setp.eq.{bits} {same}, {new}, {d}");
        emit!(self, "@{same} bra {done}");
        self.copy(expected, d);
        emit!(self, "atom{space}.cas.{bits} {d}, {place}, {expected}, {new}");
        emit!(self, "setp.eq.{bits} {same}, {expected}, {d}");
        emit!(self, "@!{same} bra {again}");
        self.label(done);
    }
}
