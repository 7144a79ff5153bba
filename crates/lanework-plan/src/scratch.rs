//! The layout of scratch memory, and the addresses of a thread's own share of it.

use lanework_ir::{Address, Axis, Binary, Builder, MemoryId, Special, Type, Value};

use crate::code::{scale_and_add, stored_type, with};

/// A batch is never longer, so that its blocks fit a grid and its points a `u32`.
pub const MAX_BATCH_POINTS: u64 = 1 << 30;

/// Scratch memory starts with a fixed part. Then each group of points has its rows, with an entry for each point.
#[derive(Clone, Copy)]
pub(crate) struct ScratchLayout {
    pub fixed_bytes: u64,
    pub group_points: u32,
    pub group_bytes: u64,
}

impl ScratchLayout {
    /// Where a row of the first group starts, given the bytes that each point has before it.
    pub fn offset_of(self, row: u64) -> u32 {
        (self.fixed_bytes + row * u64::from(self.group_points)) as u32
    }

    /// The most points of a batch whose scratch memory fits `budget`.
    pub fn points_within(self, budget: u64) -> u64 {
        let groups =
            budget.saturating_sub(self.fixed_bytes).checked_div(self.group_bytes).unwrap_or(u64::MAX);
        groups.saturating_mul(self.group_points.into()).min(MAX_BATCH_POINTS)
    }

    /// The index, in steps of `size` bytes, of a place `within` a group. Both are `U32`s.
    pub fn index(self, out: &mut Builder, group: Value, within: Value, size: u32) -> Value {
        let [group, within] = [group, within].map(|index| out.cast(index, Type::U64));
        scale_and_add(out, group, self.group_bytes as u32 / size, within)
    }
}

/// Hands out rows, each as the bytes that a point has before it.
#[derive(Default)]
pub(crate) struct RowCount(u64);

impl RowCount {
    pub fn add(&mut self, ty: Type) -> u64 {
        let size = stored_type(ty).size().into();
        self.add_aligned(size, size)
    }

    pub fn add_array(&mut self, bytes: u64) -> ScratchArray {
        let bytes = bytes.next_multiple_of(8);
        ScratchArray { row: self.add_aligned(bytes, 8), bytes }
    }

    fn add_aligned(&mut self, bytes: u64, align: u64) -> u64 {
        let row = self.0.next_multiple_of(align);
        self.0 = row + bytes;
        row
    }

    pub fn point_bytes(&self) -> u64 {
        self.0.next_multiple_of(8)
    }
}

/// A local array that has moved to scratch memory: a row with all of it for each point.
#[derive(Clone, Copy)]
pub(crate) struct ScratchArray {
    row: u64,
    bytes: u64,
}

/// A thread's share, where each block is a group.
#[derive(Clone, Copy)]
pub(crate) struct ThreadScratch {
    pub memory: MemoryId,
    pub layout: ScratchLayout,
    pub thread: Value,
}

impl ThreadScratch {
    /// Its entry in a row of values of type `ty`.
    pub fn entry(self, out: &mut Builder, row: u64, ty: Type) -> Address {
        let size = stored_type(ty).size();
        self.start(out, row, size, size)
    }

    /// What stands for the access of a `ty` in a local array.
    pub fn in_array(self, out: &mut Builder, array: ScratchArray, at: Address, ty: Type) -> Address {
        let start = self.start(out, array.row, array.bytes as u32, ty.size());
        let index = out.cast(at.index, Type::U64);
        let index = scale_and_add(out, index, at.stride / ty.size(), start.index);
        Address { index, offset: start.offset + at.offset, ..start }
    }

    /// The start of its `bytes` in a row, for an access of `size` bytes.
    fn start(self, out: &mut Builder, row: u64, bytes: u32, size: u32) -> Address {
        let block = out.special(Special::BlockIndex(Axis::X));
        let within = with(out, Binary::Mul, self.thread, bytes / size);
        let index = self.layout.index(out, block, within, size);
        Address { memory: self.memory, index, stride: size, offset: self.layout.offset_of(row) }
    }
}
