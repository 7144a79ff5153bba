//! PTX, with no driver: Lanework's IR written as PTX text.

mod write;

pub use write::{Ptx, WriteError, write};
