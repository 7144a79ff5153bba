//! Atomic updates.

use std::mem::replace;
use std::ops::{BitAnd, BitOr, BitXor};

use lanework_ir::Binary;

use crate::Number;
use crate::trace::Compute;
use crate::value::{assemble, leaves};

/// Indivisible updates of a 32- or 64-bit element of a buffer or of shared memory: `counts[k].atomic_add(1)`.
///
/// Each gives the old value, and orders no other access; see [`grid::fence`](crate::grid::fence).
pub trait Atomic: Number {
    /// Adds `value`, wrapping.
    fn atomic_add(&mut self, value: Self) -> Self {
        update(self, Binary::Add, value)
    }

    /// Keeps the lesser number, ignoring NaN.
    fn atomic_min(&mut self, value: Self) -> Self {
        update(self, Binary::Min, value)
    }

    /// Keeps the greater number, ignoring NaN.
    fn atomic_max(&mut self, value: Self) -> Self {
        update(self, Binary::Max, value)
    }

    /// Keeps the bits that are set in `value` too.
    fn atomic_and(&mut self, value: Self) -> Self
    where
        Self: BitAnd<Output = Self>,
    {
        replace(self, *self & value)
    }

    /// Sets the bits of `value`.
    fn atomic_or(&mut self, value: Self) -> Self
    where
        Self: BitOr<Output = Self>,
    {
        replace(self, *self | value)
    }

    /// Flips the bits of `value`.
    fn atomic_xor(&mut self, value: Self) -> Self
    where
        Self: BitXor<Output = Self>,
    {
        replace(self, *self ^ value)
    }

    /// Writes `value`.
    fn atomic_swap(&mut self, value: Self) -> Self {
        replace(self, value)
    }

    /// Writes `new` if the element has the bits of `expected`.
    fn atomic_compare_exchange(&mut self, expected: Self, new: Self) -> Self {
        replace(self, if leaves(*self) == leaves(expected) { new } else { *self })
    }
}

impl<T: Number> Atomic for T {}

/// Computes as a device does, which differs from Rust's operators on overflow and NaN.
fn update<T: Number>(element: &mut T, operator: Binary, value: T) -> T {
    let pairs = leaves(*element).into_iter().zip(leaves(value));
    replace(element, assemble(pairs.map(|(old, operand)| old.binary(operator, operand))))
}
