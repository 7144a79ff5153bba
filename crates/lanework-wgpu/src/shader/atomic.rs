//! Atomic updates: the device's own where it has them, else loops of compare-and-swap.

use lanework_ir::{Address, Atomic, Binary, Type};
use naga::{AtomicFunction, Statement};

use super::arithmetic::binary;
use super::code::ShaderExpr;
use super::memory::CellAddress;
use super::writer::ShaderWriter;

impl<'c> ShaderWriter<'c> {
    pub fn atomic(&self, operator: Atomic, at: Address, value: ShaderExpr<'c>, ty: Type) -> ShaderExpr<'c> {
        let (native, arithmetic) = match operator {
            Atomic::Add => (AtomicFunction::Add, Some(Binary::Add)),
            Atomic::Min => (AtomicFunction::Min, Some(Binary::Min)),
            Atomic::Max => (AtomicFunction::Max, Some(Binary::Max)),
            Atomic::And => (AtomicFunction::And, Some(Binary::And)),
            Atomic::Or => (AtomicFunction::InclusiveOr, Some(Binary::Or)),
            Atomic::Xor => (AtomicFunction::ExclusiveOr, Some(Binary::Xor)),
            Atomic::Swap => (AtomicFunction::Exchange { compare: None }, None),
        };
        let location = self.locate(at, ty);
        if location.is_split(ty) {
            update_halves(location, native, value);
            return value.with_bits(0);
        }
        let cell = location.cell();
        let is_native = match operator {
            Atomic::Add => ty.is_float() == cell.ty.is_float(),
            Atomic::Min | Atomic::Max => !ty.is_float() && !ty.is_signed(),
            _ => true,
        };
        if is_native && location.shift.is_none() {
            return cell.update(native, value.bitcast(cell.ty)).bitcast(value.ty);
        }
        self.replace(location, ty, |old| {
            arithmetic.map_or(value, |operator| binary(operator, old, value, ty))
        })
    }

    pub fn compare_exchange(
        &self,
        at: Address,
        expected: ShaderExpr<'c>,
        new: ShaderExpr<'c>,
        ty: Type,
    ) -> ShaderExpr<'c> {
        self.replace(self.locate(at, ty), ty, |old| old.bits().eq(expected.bits()).select(new, old))
    }

    /// Replaces a value indivisibly, and gives the old one.
    fn replace(
        &self,
        location: CellAddress<'c>,
        ty: Type,
        new: impl FnOnce(ShaderExpr<'c>) -> ShaderExpr<'c>,
    ) -> ShaderExpr<'c> {
        let (code, cell) = (self.code, location.cell());
        let seen = code.variable(cell.ty);
        seen.store(cell.load());
        code.repeat(code.block(|| {
            let old = seen.load();
            let new = location.insert(old, new(location.extract(old, ty)), ty);
            // Most minima and maxima change nothing, and so need not queue for the cell.
            code.when(new.eq(old), || code.push(Statement::Break));
            let (found, replaced) = cell.try_exchange(old, new);
            code.when(replaced, || code.push(Statement::Break));
            seen.store(found);
        }));
        location.extract(seen.load(), ty)
    }
}

/// Once all updates are over, the value is the same as if each had been indivisible.
fn update_halves<'c>(location: CellAddress<'c>, update: AtomicFunction, value: ShaderExpr<'c>) {
    let ([low_cell, high_cell], [low, high]) = (location.halves(), value.halves());
    let old = low_cell.update(update, low);
    let carries = update == AtomicFunction::Add;
    high_cell.update(update, if carries { high + (old + low).lt(old).bits() } else { high });
}
