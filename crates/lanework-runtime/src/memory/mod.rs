//! Typed memory, on a device or page-locked on the host, and how data gets in and out.

mod buffer;
mod new;
mod pinned;
mod queued;
mod spoil;
mod transfer;

pub use buffer::{
    Buffer, Readable, View, ViewMut, Writable, alias, as_bytes, as_bytes_mut, range_within, sealed,
};
pub use new::{lend, scratch};
pub use pinned::{Pinned, Transfer};

pub(crate) use transfer::words_as_they_are;
