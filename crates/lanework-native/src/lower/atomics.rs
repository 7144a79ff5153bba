//! Atomics, lane by lane from the lowest. One worker thread runs a whole block, so shared memory needs no care.

use lanework_ir::{Address, Atomic, Binary, Type, Value};

use super::Vectoriser;
use super::access::GangAccess;
use super::forms::ValueForm;
use crate::code::{Locator, MachineOp, MachineStep, Relation, ScalarOp, ScalarTest, Temp, Width};
use crate::writer::LoopKind;

/// An operator, or what memory must hold for an exchange.
type Change<T> = Result<Atomic, T>;

impl Vectoriser<'_> {
    pub(super) fn atomic(&mut self, result: Value, at: Address, operand: Value, change: Change<Value>) {
        let access = &GangAccess::new(at, self.function.ty(operand));
        let (ty, width, is_contended) = (access.ty, Width::of(access.ty), self.is_buffer(access));
        let (operand, change) =
            (self.value_operand(1, operand), change.map_err(|expected| self.value_operand(2, expected)));
        let in_lane = |this: &mut Self, lane| {
            (this.in_lane(operand, lane), change.map_err(|expected| this.in_lane(expected, lane)))
        };

        let index = self.value_operand(0, self.unwidened(at.index));
        if let super::lane_by_lane::LaneOperand::Uniform(index) = index {
            // The lanes take their turns in a register, and memory changes once.
            self.guard_one(access, index);
            let at = self.locate(access, index);
            self.update(at, width, is_contended, |this, first| {
                let latest = this.out.variable_from(first);
                this.each_active_lane(|this, lane| {
                    let (old, (operand, change)) = (this.out.take(latest), in_lane(this, lane));
                    this.set_result(0, width, lane, old);
                    let new = this.changed(ty, old, operand, change);
                    this.out.assign(latest, new);
                });
                this.out.take(latest)
            });
        } else {
            self.each_active_lane(|this, lane| {
                let (index, (operand, change)) = (this.in_lane(index, lane), in_lane(this, lane));
                let (at, add) = (this.locate_lane(access, index, lane), MachineOp::FetchAdd(width));
                let old = if is_contended && change == Ok(Atomic::Add) && ty.is_integer() && this.out.has(add)
                {
                    this.out.result(MachineStep::at(add, at, &[operand]))
                } else {
                    this.update(at, width, is_contended, |this, old| this.changed(ty, old, operand, change))
                };
                this.set_result(0, width, lane, old);
            });
        }
        self.forms[result] = Some(ValueForm::Lanes(self.results(0, width)));
    }

    /// Replaces the bits at an address by what `change` makes of them, and gives the old ones.
    fn update(
        &mut self,
        at: Locator,
        width: Width,
        is_contended: bool,
        change: impl FnOnce(&mut Self, Temp) -> Temp,
    ) -> Temp {
        let bits = width.integer(false);
        let again = self.out.begin_loop(LoopKind::Plain);
        let old = self.out.load(MachineOp::LoadScalar(bits), at);
        let new = change(self, old);
        if is_contended {
            let (unchanged, new) = (self.out.label(), self.out.extend(bits, new));
            self.out.branch(ScalarTest(Relation::Equal, new, old), unchanged);
            let found = self.out.result(MachineStep::at(MachineOp::Exchange(width), at, &[old, new]));
            self.out.branch(ScalarTest(Relation::Unequal, found, old), again);
            self.out.bind(unchanged);
        } else {
            self.out.store(MachineOp::StoreScalar(bits), at, &[new]);
        }
        self.out.end_loop();
        old
    }

    /// The new bits. Those above the type's own are arbitrary, here and in `old`.
    fn changed(&mut self, ty: Type, old: Temp, operand: Temp, change: Change<Temp>) -> Temp {
        let operator = match change {
            Ok(Atomic::Swap) => return operand,
            Ok(Atomic::Add) => Binary::Add,
            Ok(Atomic::Min) => Binary::Min,
            Ok(Atomic::Max) => Binary::Max,
            Ok(Atomic::And) => Binary::And,
            Ok(Atomic::Or) => Binary::Or,
            Ok(Atomic::Xor) => Binary::Xor,
            Err(expected) => {
                let differences = self.out.scalar(ScalarOp::Xor, old, expected);
                let differences = self.out.extend(ty.unsigned(), differences);
                let is_expected = self.out.test_with(Relation::Equal, differences, 0);
                return self.out.choose_bits(is_expected, operand, old);
            }
        };
        if ty.is_integer() {
            let old = self.out.extend(ty, old);
            return self.out.scalar_binary(operator, ty, old, operand);
        }
        let [old, operand] = [old, operand].map(|bits| self.out.splat(Width::of(ty), bits));
        let new = self.out.vector_binary(operator, ty, old, operand);
        self.out.pure(MachineOp::FirstLane(Width::of(ty)), &[new])
    }
}
