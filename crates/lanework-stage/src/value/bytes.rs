//! Where the fields of a struct lie on a device: where rustc put them, or else in order, as in C.

use std::marker::PhantomData;
use std::ops::Range;

use lanework_ir::Constant;

use super::{Stageable, assemble};
use crate::trace::Node;

/// A walk over the fields of a `T`.
pub struct Fields<T> {
    end: usize,
    align: usize,
    whole: PhantomData<T>,
}

impl<T: Stageable> Fields<T> {
    /// Before the first.
    pub const START: Self = Self { end: 0, align: 1, whole: PhantomData };

    /// After one more, of type `F`.
    pub const fn past<F: Stageable>(&self) -> Self {
        let align = if F::ALIGN > self.align { F::ALIGN } else { self.align };
        Self { end: self.end.next_multiple_of(F::ALIGN) + F::SIZE, align, whole: PhantomData }
    }

    /// The size of a `T`, after the last.
    pub const fn size(&self) -> usize {
        if T::CONVERTED { self.end.next_multiple_of(self.align) } else { size_of::<T>() }
    }

    /// The alignment of a `T`, after the last.
    pub const fn align(&self) -> usize {
        if T::CONVERTED { self.align } else { align_of::<T>() }
    }

    /// The bytes of the next field, which rustc has put at `offset`.
    #[inline(always)]
    pub fn next<F: Stageable>(&mut self, offset: usize) -> Range<usize> {
        if !T::CONVERTED {
            return offset..offset + F::SIZE;
        }
        *self = self.past::<F>();
        self.end - F::SIZE..self.end
    }
}

/// The values that lie in a device's bytes, each at the start of one of `elements`.
pub fn decode<'a, T: Stageable>(elements: impl Iterator<Item = &'a [u8]>) -> impl Iterator<Item = T> {
    let fields = T::layout().fields;
    elements.map(move |bytes| {
        assemble(fields.iter().map(|&(offset, ty)| {
            let (mut word, size) = ([0; 8], ty.size() as usize);
            word[..size].copy_from_slice(&bytes[offset as usize..][..size]);
            Node::Constant(Constant::from_bits(ty, u64::from_le_bytes(word)))
        }))
    })
}
