//! Device memory and page-locked host memory: who owns it, and how data gets in and out.

mod allocation;
mod buffer;
mod pinned;
mod pool;
mod transfer;
mod usage;

pub use allocation::{lend, unfilled};
pub use buffer::{Buffer, Readable, View, ViewMut, Writable, alias, as_bytes, as_bytes_mut};
pub use pinned::{Pinned, Transfer};
pub use usage::MemoryUsage;

pub(super) use allocation::zero_is_valid;
pub(crate) use allocation::{Allocation, Span, scratch};
pub(super) use pool::Pool;
pub(super) use transfer::{same_length, words_as_they_are};
pub(crate) use usage::Bytes;
