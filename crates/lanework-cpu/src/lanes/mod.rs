//! Values for many threads at once, and the arithmetic on them.

pub(crate) mod arithmetic;
pub(crate) mod isa;
mod mask;
mod registers;

pub(crate) use mask::Mask;
pub(crate) use registers::{Class, Integer, Lane, Register, Registers};

/// The most threads that run in step.
pub(crate) const MAX_LANES: usize = 1024;

/// Lanes in a warp. It is NVIDIA's number, so that a kernel behaves here as it does there.
pub const WARP_SIZE: u32 = 32;
