//! What a device's pool holds, and what to say when it is not enough.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};

use super::Pool;
use crate::runtime::Device;
use crate::{Error, ErrorKind, Result};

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
    /// The most that `used` and `cached` may come to; see [`Device::set_memory_limit`].
    pub limit: Option<usize>,
}

/// Shows a size as people read it.
pub(crate) struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = self.0.max(1).ilog2() / 10;
        let unit = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize];
        let scale = 1u64 << (10 * power);
        write!(f, "{:.*} {unit}", usize::from(!self.0.is_multiple_of(scale)), self.0 as f64 / scale as f64)
    }
}

impl Device {
    /// What its pool holds.
    pub fn memory(&self) -> Result<MemoryUsage> {
        self.usable().map(|()| self.0.pool.usage())
    }

    /// Gives cached memory, page-locked too, and the tables of FFT plans back to the system. It waits for work that
    /// still uses any of it.
    pub fn trim(&self) -> Result<()> {
        self.usable()?;
        self.backend().trim();
        self.0.pool.trim().and(self.0.pinned_pool.trim()).map_err(|error| self.explain(error))
    }

    /// Caps the bytes that its pool holds, or lifts the cap. Buffers that exist stay valid.
    pub fn set_memory_limit(&self, bytes: Option<usize>) -> Result<()> {
        self.usable()?;
        self.0.pool.set_limit(bytes).map_err(|error| self.explain(error))
    }

    /// The error for a `request` that `pool` could not meet even when trimmed.
    #[cold]
    pub(in crate::runtime) fn out_of_memory(&self, pool: &Pool, request: fmt::Arguments<'_>) -> Error {
        const MOST_SITES: usize = 5;
        let bytes = |count: usize| Bytes(count as u64);
        let usage = pool.usage();
        let mut text =
            format!("out of memory on {self}: {request}\n  Lanework holds {} in use", bytes(usage.used));
        write!(text, " and {} cached", bytes(usage.cached)).ok();
        if let Some(limit) = usage.limit {
            write!(text, ", under a limit of {}", bytes(limit)).ok();
        }
        if let Some(free) = self.backend().free_bytes() {
            write!(text, "\n  the device has {} free of {}", Bytes(free), Bytes(self.info().memory_bytes))
                .ok();
        }
        let mut by_site = BTreeMap::<_, (usize, usize)>::new();
        for (size, site) in pool.live() {
            let (total, count) = by_site.entry(site).or_default();
            (*total, *count) = (*total + size, *count + 1);
        }
        let mut by_site: Vec<_> = by_site.into_iter().collect();
        by_site.sort_by_key(|(_, (total, _))| std::cmp::Reverse(*total));
        for (site, (total, count)) in by_site.into_iter().take(MOST_SITES) {
            let buffers = if count == 1 { "buffer" } else { "buffers" };
            write!(text, "\n  {} in {count} {buffers} allocated at {site}", bytes(total)).ok();
        }
        Error::new(ErrorKind::OutOfMemory, text)
    }
}
