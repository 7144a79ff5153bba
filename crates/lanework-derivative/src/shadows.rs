//! Derivatives in memory, and copies of local arrays.

use lanework_ir::{Address, Builder, Compare, Memory, MemoryId, Space, Type, Value};

use crate::code::{float, repeat};
use crate::term::Term;
use crate::writer::DerivativeWriter;

/// Stands for "no term" in a local array of derivatives, which so needs no masks beside it. A zero could not: the
/// derivative of a term that happens to be zero still counts. A true one of just this size is lost, and not missed.
fn absent(out: &mut Builder, ty: Type) -> Value {
    let least = if ty == Type::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    float(out, ty, -1.234_567 * least)
}

pub fn load_term(out: &mut Builder, at: Address, ty: Type) -> Term {
    let (value, absent) = (out.load(at, ty), absent(out, ty));
    Term { value, mask: Some(out.compare(Compare::Ne, value, absent)), is_masked_already: false }
}

pub fn store_term(out: &mut Builder, at: Address, ty: Type, term: Option<Term>) {
    let absent = absent(out, ty);
    let stored = term.map_or(absent, |term| {
        let condition = term.condition(out);
        out.select(condition, term.value, absent)
    });
    out.store(at, stored);
}

/// One of several copies of an array that lie end to end in a memory. The number is a `U64`.
#[derive(Clone, Copy)]
pub struct ArrayCopy {
    pub memory: MemoryId,
    pub number: Option<Value>,
}

impl From<MemoryId> for ArrayCopy {
    fn from(memory: MemoryId) -> Self {
        Self { memory, number: None }
    }
}

impl DerivativeWriter<'_> {
    /// A local memory with room for so many copies of an array.
    pub fn add_copies(&mut self, array: MemoryId, copies: u32) -> MemoryId {
        let length = self.module[array].fixed_length().expect("a local array has a length") as u32;
        let space = Space::Local { length: length.saturating_mul(copies) };
        self.module.add_memory(Memory { space, ..self.module[array].clone() })
    }

    /// Where the derivative of what lies at `at` is.
    pub fn shadow(&mut self, at: Address, ty: Type, direction: Option<usize>) -> Address {
        Address { memory: self.shadow_memory(at.memory, ty, direction), ..at }
    }

    fn shadow_memory(&mut self, memory: MemoryId, ty: Type, direction: Option<usize>) -> MemoryId {
        if !self.shadows.contains_key(&(memory, ty, direction)) {
            let shadow = self.add_copies(memory, 1);
            self.shadows.insert((memory, ty, direction), shadow);
        }
        self.shadows[&(memory, ty, direction)]
    }

    fn float_types(&self, array: MemoryId) -> Vec<Type> {
        self.element_types[&array].iter().copied().filter(|ty| ty.is_float()).collect()
    }

    /// Repeats `step` for each number of this type that the array has room for.
    fn for_each_entry(
        &self,
        out: &mut Builder,
        array: MemoryId,
        ty: Type,
        step: impl FnOnce(&mut Builder, Value, Value),
    ) {
        let count = out.constant(self.module[array].fixed_bytes() / u64::from(ty.size()));
        repeat(out, count, &[], |out, index, _| {
            step(out, index, count);
            Vec::new()
        });
    }

    /// Makes all the cotangents of an array zero.
    pub fn clear_shadows(&mut self, out: &mut Builder, array: MemoryId) {
        for ty in self.float_types(array) {
            let memory = self.shadow_memory(array, ty, None);
            self.for_each_entry(out, array, ty, |out, index, _| {
                store_term(out, Address { memory, index, stride: ty.size(), offset: 0 }, ty, None);
            });
        }
    }

    /// Floats are copied as floats, so that the copy can be differentiated in turn. That takes all other bytes along.
    pub fn copy_array(&self, out: &mut Builder, array: MemoryId, from: ArrayCopy, to: ArrayCopy) {
        let mut types = self.float_types(array);
        if types.is_empty() {
            types.extend(self.element_types[&array].iter().copied().max_by_key(|&ty| (ty.size(), ty)));
        }
        for ty in types {
            self.for_each_entry(out, array, ty, |out, entry, count| {
                let [from, to] = [from, to].map(|ArrayCopy { memory, number }| {
                    let skipped = number.map(|number| out.binary(lanework_ir::Binary::Mul, number, count));
                    let index = skipped.map_or(entry, |it| out.binary(lanework_ir::Binary::Add, it, entry));
                    Address { memory, index, stride: ty.size(), offset: 0 }
                });
                let value = out.load(from, ty);
                out.store(to, value);
            });
        }
    }
}
