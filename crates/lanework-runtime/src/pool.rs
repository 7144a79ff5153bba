//! Keeps freed memory for the next allocation.
//!
//! A block comes back at once, with the work that still uses it noted in its history. Its next owner's work is
//! ordered behind that like any other, so nothing here waits, except to give memory back to the driver.

use std::collections::{BTreeMap, VecDeque};
use std::panic::Location;
use std::sync::Arc;

use lanework_backend::{Device, Error, Result};

use crate::lock::Lock;
use crate::order::{Block, Mode, Timeline};

/// With this many blocks of one size all busy on other streams, waiting for the oldest beats growing.
const BUSY_BLOCKS: usize = 4;

/// The cache may grow to this, or to the peak in use, before idle blocks are given back.
const SMALL_CACHE: usize = 256 << 20;

/// The bytes in a device's pool. Sizes are as allocated: rounded up by at most an eighth, or to 256 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUsage {
    /// In live buffers.
    pub used: usize,
    /// Freed, and kept for the next allocation.
    pub cached: usize,
    /// The most that has been in use at one time.
    pub peak: usize,
    /// The most that `used` and `cached` may come to; see [`Device::set_memory_limit`](crate::Device::set_memory_limit).
    pub limit: Option<usize>,
}

pub(crate) struct Pool {
    device: Arc<dyn Device>,
    pinned: bool,
    state: Lock<PoolState>,
}

#[derive(Default)]
struct PoolState {
    usage: MemoryUsage,
    /// Bytes on their way from the driver, which count against the limit already.
    promised: usize,
    /// By size, the oldest first.
    cached: BTreeMap<usize, VecDeque<Arc<Block>>>,
    live: slab::Slab<(usize, &'static Location<'static>)>,
}

/// A block in use, and its entry among the live ones.
pub(crate) struct Lease {
    pub block: Arc<Block>,
    pub key: usize,
}

/// Sizes are rounded to eight steps for each doubling, but by no more than the driver's own 2 MiB.
fn size_class(bytes: usize) -> Option<usize> {
    bytes.checked_next_multiple_of((1usize << bytes.ilog2().saturating_sub(3)).clamp(256, 2 << 20))
}

impl PoolState {
    fn lend(&mut self, block: Arc<Block>, site: &'static Location<'static>) -> Lease {
        self.usage.used += block.bytes;
        self.usage.peak = self.usage.peak.max(self.usage.used);
        Lease { key: self.live.insert((block.bytes, site)), block }
    }

    fn take_cached(&mut self, size: usize, timeline: Option<&Timeline>) -> Option<Arc<Block>> {
        let block =
            self.cached.range_mut(size..=size.saturating_add(size / 16)).find_map(|(_, blocks)| {
                let mut recent = (0..blocks.len()).rev().take(2 * BUSY_BLOCKS);
                let free = recent.find(|&index| blocks[index].is_free_for(timeline));
                blocks.remove(free.or((blocks.len() >= BUSY_BLOCKS).then_some(0))?)
            })?;
        self.usage.cached -= block.bytes;
        Some(block)
    }

    fn evict(&mut self, chosen: impl Fn(&Block) -> bool) -> Vec<Arc<Block>> {
        let mut evicted = Vec::new();
        self.cached.retain(|_, blocks| {
            let (gone, kept): (VecDeque<_>, _) = blocks.drain(..).partition(|block| chosen(block));
            evicted.extend(gone);
            *blocks = kept;
            !blocks.is_empty()
        });
        self.usage.cached -= evicted.iter().map(|block| block.bytes).sum::<usize>();
        evicted
    }

    fn has_room(&self, size: usize) -> bool {
        let held = self.usage.used + self.usage.cached + self.promised;
        held.checked_add(size).is_some_and(|total| total <= self.usage.limit.unwrap_or(isize::MAX as usize))
    }
}

impl Pool {
    pub fn of_device_memory(device: &Arc<dyn Device>) -> Self {
        Self { device: device.clone(), pinned: false, state: Lock::default() }
    }

    pub fn of_pinned_memory(device: &Arc<dyn Device>) -> Self {
        Self { device: device.clone(), pinned: true, state: Lock::default() }
    }

    /// A block of at least `bytes`, which is not 0, for work on `timeline`. Earlier work may still use it.
    #[inline]
    pub(crate) fn lease(
        &self,
        bytes: usize,
        timeline: Option<&Timeline>,
        site: &'static Location<'static>,
    ) -> Result<Lease> {
        let size = size_class(bytes).ok_or(Error::OutOfMemory)?;
        let mut state = self.state.lock();
        if let Some(block) = state.take_cached(size, timeline) {
            return Ok(state.lend(block, site));
        }
        let overgrown = state.usage.cached > state.usage.peak.max(SMALL_CACHE);
        let idle = if overgrown { state.evict(|block| block.is_free_for(None)) } else { Vec::new() };
        drop(state);
        self.free(idle)?;
        match self.grow(size, site) {
            // The exact size, in case it is only the rounding that does not fit.
            Err(Error::OutOfMemory) => self.retry_with_room(|| self.grow(bytes.next_multiple_of(256), site)),
            lease => lease,
        }
    }

    /// Repeats what ran out of memory, with the cache given back. What the device keeps for itself costs more to make
    /// again, so it goes only if that is not enough.
    #[cold]
    pub fn retry_with_room<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        self.trim()?;
        match attempt() {
            Err(Error::OutOfMemory) => {
                self.device.trim();
                attempt()
            }
            result => result,
        }
    }

    fn grow(&self, size: usize, site: &'static Location<'static>) -> Result<Lease> {
        let mut state = self.state.lock();
        if !state.has_room(size) {
            return Err(Error::OutOfMemory);
        }
        state.promised += size;
        drop(state);
        let block = if self.pinned {
            self.device.allocate_host(size).map(|host| Block::new(host.address, size, Some(host)))
        } else {
            self.device.allocate(size).map(|address| Block::new(address, size, None))
        };
        let mut state = self.state.lock();
        state.promised -= size;
        Ok(state.lend(block?, site))
    }

    #[inline]
    pub(crate) fn give_back(&self, Lease { block, key }: Lease) {
        let mut state = self.state.lock();
        state.live.remove(key);
        state.usage.used -= block.bytes;
        if state.has_room(block.bytes) {
            state.usage.cached += block.bytes;
            state.cached.entry(block.bytes).or_default().push_back(block);
        } else {
            // The limit was lowered while the block was in use.
            drop(state);
            self.free(vec![block]).ok();
        }
    }

    /// Gives every cached block back to the driver, once the work that uses it has run.
    pub fn trim(&self) -> Result<()> {
        let evicted = self.state.lock().evict(|_| true);
        self.free(evicted)
    }

    fn free(&self, blocks: Vec<Arc<Block>>) -> Result<()> {
        let mut result = Ok(());
        for block in blocks {
            match (block.settle(&block.whole(), Mode::Overwrite), block.host) {
                // It may still be in use, so it is leaked.
                (Err(error), _) => result = Err(error),
                // SAFETY: the block is ours, is in no one's hands, and all work that used it has run.
                (Ok(()), Some(host)) => unsafe { self.device.free_host(host) },
                // SAFETY: as above.
                (Ok(()), None) => unsafe { self.device.free(block.address, block.bytes) },
            }
        }
        result
    }

    pub fn usage(&self) -> MemoryUsage {
        self.state.lock().usage
    }

    pub fn set_limit(&self, limit: Option<usize>) -> Result<()> {
        let mut state = self.state.lock();
        state.usage.limit = limit;
        let fits = state.has_room(0);
        drop(state);
        if fits { Ok(()) } else { self.trim() }
    }

    /// The size of each block in use, and where it was allocated.
    pub fn live(&self) -> Vec<(usize, &'static Location<'static>)> {
        self.state.lock().live.iter().map(|(_, &entry)| entry).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::size_class;

    #[test]
    fn rounding_wastes_little() {
        for bytes in (0..44).flat_map(|power| [1usize << power, (1 << power) + 1, 3 << power]) {
            let size = size_class(bytes).unwrap();
            assert!(size >= bytes && size.is_multiple_of(256));
            assert!(size - bytes <= (bytes / 8).clamp(256, 2 << 20), "{bytes} became {size}");
        }
        assert_eq!(size_class(usize::MAX), None);
    }
}
