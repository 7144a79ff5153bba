//! Memories and addresses. There are no pointers: each access names its memory.

use std::sync::Arc;

use crate::{MemoryId, Value};

/// An array of bytes that the functions of a module may access. No two memories that are written overlap,
/// and neither do one that is written and one that is read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    /// The argument or variable, as the user named it.
    pub name: String,
    /// Where it lives.
    pub space: Space,
    /// Bytes in an element; may be 0.
    pub element_size: u32,
    /// A power of two that divides the address of the first byte.
    pub align: u32,
}

/// Where a [`Memory`] lives, and how many elements it has.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// A kernel argument passed by value: one read-only element, in Rust's layout.
    Argument,
    /// A kernel argument passed as an address and a length in elements.
    Buffer {
        /// Whether the kernel may write it.
        writable: bool,
    },
    /// Read-only data that belongs to the module, little-endian.
    Table(Arc<[u8]>),
    /// One copy for each block, with unspecified contents at first.
    Shared {
        /// Elements.
        length: u32,
    },
    /// As `Shared`, with as many elements as fit the bytes that the launch gives. At most one in a module.
    DynamicShared,
    /// One copy for each thread, with unspecified contents at first.
    Local {
        /// Elements.
        length: u32,
    },
}

impl Memory {
    /// Whether the contents stay the same throughout a launch.
    pub fn is_read_only(&self) -> bool {
        matches!(self.space, Space::Argument | Space::Table(_) | Space::Buffer { writable: false })
    }

    /// The number of elements, unless the launch decides it.
    pub fn fixed_length(&self) -> Option<u64> {
        match &self.space {
            Space::Argument => Some(1),
            Space::Table(bytes) => Some(bytes.len() as u64 / u64::from(self.element_size.max(1))),
            Space::Shared { length } | Space::Local { length } => Some((*length).into()),
            Space::Buffer { .. } | Space::DynamicShared => None,
        }
    }

    /// The number of bytes; 0 if the launch decides it.
    pub fn fixed_bytes(&self) -> u64 {
        self.fixed_length().unwrap_or(0) * u64::from(self.element_size)
    }
}

/// The byte `index * stride + offset` of a memory, computed without wrapping. `stride` and `offset` are
/// multiples of the size of the type accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// The memory.
    pub memory: MemoryId,
    /// A `U32` or `U64`.
    pub index: Value,
    /// Bytes for each step of the index.
    pub stride: u32,
    /// Bytes added.
    pub offset: u32,
}
