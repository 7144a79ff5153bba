//! Where a kernel's shared memories lie.

use lanework_ir::{Memory, MemoryId, Module, Space};
use lanework_opt::access::VECTOR_BYTES;
use rustc_hash::FxHashMap;

/// The most shared memory that a kernel may declare with a fixed size.
const STATIC_LIMIT: u64 = 48 * 1024;

/// The symbol of the memory whose size the launch gives.
pub(super) const DYNAMIC: &str = "$dynamic";

/// Past [`STATIC_LIMIT`], the fixed memories move to the start of the dynamic one.
pub(super) struct SharedLayout {
    /// All the fixed memories together.
    pub fixed_bytes: u64,
    /// The bytes of dynamic memory that they take: all of them, or none.
    pub reserved: u64,
    /// The alignment of the dynamic memory.
    pub align: u32,
    offsets: FxHashMap<MemoryId, u64>,
}

/// The alignment that a memory of the module's own is declared with.
pub(super) fn alignment(memory: &Memory) -> u32 {
    memory.align.max(VECTOR_BYTES)
}

impl SharedLayout {
    pub fn of(module: &Module, used: impl Iterator<Item = MemoryId>) -> Self {
        let mut layout =
            Self { fixed_bytes: 0, reserved: 0, align: VECTOR_BYTES, offsets: FxHashMap::default() };
        for (id, memory) in used.map(|id| (id, &module[id])) {
            if matches!(memory.space, Space::Shared { .. } | Space::DynamicShared) {
                layout.align = layout.align.max(alignment(memory));
            }
            if matches!(memory.space, Space::Shared { .. }) {
                let offset = layout.fixed_bytes.next_multiple_of(alignment(memory).into());
                layout.offsets.insert(id, offset);
                layout.fixed_bytes = offset + memory.fixed_bytes().min(u32::MAX.into());
            }
        }
        if layout.fixed_bytes > STATIC_LIMIT {
            layout.reserved = layout.fixed_bytes.next_multiple_of(layout.align.into());
        }
        layout
    }

    /// Where in the dynamic memory a shared memory lies, unless it is declared by itself.
    pub fn dynamic_offset(&self, memory: MemoryId) -> Option<u64> {
        match self.offsets.get(&memory) {
            Some(&offset) => (self.reserved > 0).then_some(offset),
            None => Some(self.reserved),
        }
    }
}
