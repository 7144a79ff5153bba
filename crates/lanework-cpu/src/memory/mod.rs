//! Loads, stores and atomics for all running lanes.
//!
//! Each access is tested against its memory's bounds here too, so a wrong or missing check in a module cannot
//! touch anything else.

mod bulk;
mod region;
mod stored;

use lanework_ir::{Atomic, Constant, Type, eval};

pub(crate) use self::region::{MemorySpan, Outside};
use self::stored::InMemory;
use crate::lanes::{LaneBits, Mask, Register, RegisterFile};
use crate::program::{LaneAccess, Update};

/// One instruction's use of a memory.
pub(crate) struct LaneTransfer<'a> {
    pub region: MemorySpan,
    pub access: &'a LaneAccess,
    pub active: Mask,
}

/// Calls a method with the types in memory and of the index.
macro_rules! by_types {
    ($this:ident.$method:ident $arguments:tt, $($ty:pat => $stored:ty),*) => {
        match ($this.access.ty, $this.access.index.ty) {
            $(($ty, Type::U32) => $this.$method::<$stored, u32> $arguments,
            ($ty, _) => $this.$method::<$stored, u64> $arguments,)*
        }
    };
}

impl LaneTransfer<'_> {
    pub fn load(&self, registers: &mut RegisterFile, out: Register) -> Result<(), Outside> {
        use Type::*;
        by_types!(self.load_as(registers, out),
            I8 => i8, Bool | U8 => u8, I16 => i16, U16 => u16, I32 | U32 | F32 => u32, I64 | U64 | F64 => u64)
    }

    pub fn store(&self, registers: &mut RegisterFile, value: Register) -> Result<(), Outside> {
        use Type::*;
        by_types!(self.store_as(registers, value),
            Bool | I8 | U8 => u8, I16 | U16 => u16, I32 | U32 | F32 => u32, I64 | U64 | F64 => u64)
    }

    /// The first byte and the number of lanes, if the running lanes use neighbouring values.
    #[inline(always)]
    fn run<S: InMemory, I: LaneBits>(&self, registers: &mut RegisterFile) -> Option<(u64, usize)> {
        if self.access.stride as usize != size_of::<S>() || self.region.is_per_lane() {
            return None;
        }
        Some((self.access.byte(registers.ramp::<I>(self.access.index.register)?), self.active.prefix()?))
    }

    fn load_as<S: InMemory, I: LaneBits>(
        &self,
        registers: &mut RegisterFile,
        out: Register,
    ) -> Result<(), Outside> {
        let (region, index) = (self.region, self.access.index.register);
        if let Some(index) = registers.uniform::<I>(index).filter(|_| !region.is_per_lane()) {
            registers.set_uniform(out, region.read::<S>(0, self.access.byte(index.into()))?);
            return Ok(());
        }
        if let Some((byte, count)) = self.run::<S, I>(registers) {
            if let Some(lanes) = region.lend::<S>(byte, registers.width()) {
                // SAFETY: the lanes outlive the launch unchanged, and a gang's file is resized before each use.
                unsafe { registers.borrow(out, lanes) };
                return Ok(());
            }
            return region.read_run::<S>(byte, &mut registers.write(out)[..count]);
        }
        let (indices, values) = registers.read_and_write::<I, S::Lane>(index, out);
        if let Some(count) = self.active.prefix() {
            return region.gather::<S, I>(self.access, &indices[..count], values);
        }
        self.active.try_for_each(|lane| {
            values[lane] = region.read::<S>(lane, self.access.byte(indices[lane].into()))?;
            Ok(())
        })
    }

    fn store_as<S: InMemory, I: LaneBits>(
        &self,
        registers: &mut RegisterFile,
        value: Register,
    ) -> Result<(), Outside> {
        let region = self.region;
        if let Some((byte, count)) = self.run::<S, I>(registers) {
            return region.write_run::<S>(byte, &registers.read(value)[..count]);
        }
        let (indices, values) = registers.read_both::<I, S::Lane>(self.access.index.register, value);
        if let Some(count) = self.active.prefix() {
            return region.scatter::<S, I>(self.access, &indices[..count], values);
        }
        self.active.try_for_each(|lane| {
            region.write::<S>(lane, self.access.byte(indices[lane].into()), values[lane])
        })
    }

    pub fn update(
        &self,
        registers: &mut RegisterFile,
        out: Register,
        value: Register,
        update: Update,
    ) -> Result<(), Outside> {
        let LaneAccess { ty, index, .. } = *self.access;
        self.active.try_for_each(|lane| {
            let byte = self.access.byte(registers.get(index.register, index.ty, lane).bits());
            let operand = registers.get(value, ty, lane);
            let expected = match update {
                Update::IfEqualTo(expected) => Some(registers.get(expected, ty, lane)),
                Update::Apply(_) => None,
            };
            let change = |old| {
                let old = Constant::from_bits(ty, old);
                match update {
                    Update::Apply(operator) => Some(apply(operator, old, operand).bits()),
                    Update::IfEqualTo(_) => (expected == Some(old)).then_some(operand.bits()),
                }
            };
            let old = match ty.size() {
                4 => self.region.update::<u32>(lane, byte, change)?,
                _ => self.region.update::<u64>(lane, byte, change)?,
            };
            registers.set(out, lane, Constant::from_bits(ty, old));
            Ok(())
        })
    }
}

fn apply(operator: Atomic, old: Constant, operand: Constant) -> Constant {
    use lanework_ir::Binary;
    let operator = match operator {
        Atomic::Swap => return operand,
        Atomic::Add => Binary::Add,
        Atomic::Min => Binary::Min,
        Atomic::Max => Binary::Max,
        Atomic::And => Binary::And,
        Atomic::Or => Binary::Or,
        Atomic::Xor => Binary::Xor,
    };
    eval::binary(operator, old, operand)
}
