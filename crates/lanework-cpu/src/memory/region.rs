//! Bytes that other threads may be using.
//!
//! A kernel's threads may race, and that must give unspecified values and nothing worse. So no reference to
//! writable memory is ever formed: it is used only through relaxed atomics, or instructions that act as they do.

use lanework_native::MemoryRange;

use super::bulk;
use super::stored::InMemory;
use crate::lanes::LaneBits;
use crate::program::LaneAccess;

/// An access outside its memory, which no check had stopped.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outside;

/// A memory of a running kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MemorySpan {
    start: *mut u8,
    bytes: usize,
    /// From one thread's copy to the next; 0 if all share one.
    pitch: usize,
    writable: bool,
    /// The number of elements.
    pub length: u64,
}

// SAFETY: whoever makes a region promises that any thread may use it.
unsafe impl Send for MemorySpan {}

impl MemorySpan {
    /// # Safety
    /// The bytes stay valid and unchanged for as long as the region is used.
    pub unsafe fn read_only(start: *const u8, bytes: usize, length: u64) -> Self {
        Self { start: start.cast_mut(), bytes, pitch: 0, writable: false, length }
    }

    /// # Safety
    /// For as long as the region is used, the bytes at `start + thread * pitch` stay valid for each thread of a
    /// block, are aligned for every access that the kernel makes, and are used only through regions.
    pub unsafe fn writable(start: *mut u8, bytes: usize, pitch: usize, length: u64) -> Self {
        Self { start, bytes, pitch, writable: true, length }
    }

    /// The region for lanes that start at this thread of the block.
    #[inline(always)]
    pub fn starting_at(self, thread: usize) -> Self {
        Self { start: self.start.wrapping_add(thread * self.pitch), ..self }
    }

    #[inline(always)]
    pub fn is_per_lane(&self) -> bool {
        self.pitch != 0
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// For machine code, which keeps to the same bounds, and writes only where the verifier allows.
    pub fn range(&self) -> MemoryRange {
        MemoryRange { address: self.start as u64, bytes: self.bytes as u64, length: self.length }
    }

    /// The address of `count` values, all inside a lane's bytes.
    #[inline(always)]
    fn place<S>(&self, lane: usize, byte: u64, count: usize) -> Result<*mut S, Outside> {
        let starts = (self.bytes + 1).saturating_sub(count * size_of::<S>());
        if byte < starts as u64 {
            Ok(self.start.wrapping_add(lane * self.pitch + byte as usize).cast())
        } else {
            Err(Outside)
        }
    }

    #[inline(always)]
    fn place_to_write<S>(&self, lane: usize, byte: u64, count: usize) -> Result<*mut S, Outside> {
        if self.writable { self.place(lane, byte, count) } else { Err(Outside) }
    }

    /// # Safety
    /// `at` came from `place`.
    #[inline(always)]
    unsafe fn read_at<S: InMemory>(&self, at: *mut S) -> S::Lane {
        // SAFETY: the value is inside the region, which is either aligned and used atomically, or unchanging.
        unsafe { if self.writable { S::load(at) } else { at.read_unaligned() } }.widen()
    }

    #[inline(always)]
    pub(super) fn read<S: InMemory>(&self, lane: usize, byte: u64) -> Result<S::Lane, Outside> {
        // SAFETY: the address comes from `place`.
        Ok(unsafe { self.read_at(self.place::<S>(lane, byte, 1)?) })
    }

    #[inline(always)]
    pub(super) fn write<S: InMemory>(&self, lane: usize, byte: u64, value: S::Lane) -> Result<(), Outside> {
        // SAFETY: the value is inside a writable region, which is aligned and used atomically.
        unsafe { S::store(self.place_to_write(lane, byte, 1)?, value) };
        Ok(())
    }

    /// Replaces a value by what `change` makes of it, if anything, and gives the old one.
    #[inline(always)]
    pub(super) fn update<S: InMemory>(
        &self,
        lane: usize,
        byte: u64,
        change: impl Fn(u64) -> Option<u64>,
    ) -> Result<u64, Outside> {
        // SAFETY: as in `write`.
        Ok(unsafe { S::update(self.place_to_write(lane, byte, 1)?, change) })
    }

    /// The address for each lane's index, if the highest index is inside.
    #[inline(always)]
    fn places<S, I: LaneBits>(
        &self,
        access: &LaneAccess,
        indices: &[I],
    ) -> Result<impl Iterator<Item = *mut S>, Outside> {
        // No index is above all their bits together, which is quicker to find than the highest.
        let bits = indices.iter().fold(I::default(), |bits, &index| bits | index);
        self.place::<S>(0, access.byte(bits.into()), 1).or_else(|_| {
            self.place::<S>(0, access.byte(indices.iter().map(|&index| index.into()).fold(0, u64::max)), 1)
        })?;
        let (start, stride, pitch) =
            (self.start.wrapping_add(access.offset as usize), access.stride as usize, self.pitch);
        let place = move |(lane, &index): (usize, &I)| {
            start.wrapping_add(lane * pitch + index.into() as usize * stride).cast()
        };
        Ok(indices.iter().enumerate().map(place))
    }

    #[inline(always)]
    pub(super) fn gather<S: InMemory, I: LaneBits>(
        &self,
        access: &LaneAccess,
        indices: &[I],
        values: &mut [S::Lane],
    ) -> Result<(), Outside> {
        for (at, value) in self.places::<S, I>(access, indices)?.zip(values) {
            // SAFETY: `places` gives only addresses that `place` would.
            *value = unsafe { self.read_at(at) };
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn scatter<S: InMemory, I: LaneBits>(
        &self,
        access: &LaneAccess,
        indices: &[I],
        values: &[S::Lane],
    ) -> Result<(), Outside> {
        self.place_to_write::<S>(0, 0, 1)?;
        for (at, &value) in self.places::<S, I>(access, indices)?.zip(values) {
            // SAFETY: as in `write`.
            unsafe { S::store(at, value) };
        }
        Ok(())
    }

    /// The address of `count` values, if they are inside, never change, and are just as lanes hold them.
    #[inline(always)]
    pub(super) fn lend<S: InMemory>(&self, byte: u64, count: usize) -> Option<*const S::Lane> {
        let is_suitable = !self.writable && size_of::<S>() == size_of::<S::Lane>();
        Some(self.place::<S>(0, byte, count).ok().filter(|_| is_suitable)?.cast_const().cast())
    }

    #[inline(always)]
    pub(super) fn read_run<S: InMemory>(&self, byte: u64, values: &mut [S::Lane]) -> Result<(), Outside> {
        let from = self.place::<S>(0, byte, values.len())?;
        // SAFETY: all the values are inside the region, and the slice is not.
        unsafe {
            let copied = bulk::copy::<S>(from.cast(), values.as_mut_ptr().cast(), values.len(), from.cast());
            for (index, value) in values.iter_mut().enumerate().skip(copied) {
                *value = self.read_at(from.add(index));
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn write_run<S: InMemory>(&self, byte: u64, values: &[S::Lane]) -> Result<(), Outside> {
        let to = self.place_to_write::<S>(0, byte, values.len())?;
        // SAFETY: all the values are inside a writable region, and the slice is not.
        unsafe {
            let copied = bulk::copy::<S>(values.as_ptr().cast(), to.cast(), values.len(), to.cast());
            for (index, &value) in values.iter().enumerate().skip(copied) {
                S::store(to.add(index), value);
            }
        }
        Ok(())
    }
}
