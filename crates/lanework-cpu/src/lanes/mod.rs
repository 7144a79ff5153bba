//! Values for many threads at once, and the arithmetic on them.

pub(crate) mod arithmetic;
pub(crate) mod isa;
mod mask;
mod registers;

pub use lanework_native::WARP_SIZE;
pub(crate) use mask::{MAX_LANES, Mask};
pub(crate) use registers::{LaneBits, LaneWidth, Register, RegisterFile};
