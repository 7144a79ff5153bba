//! What a device's pool holds, and what to say when it is not enough.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};

use super::Device;
use crate::pool::{MemoryUsage, Pool};
use crate::text::Bytes;
use crate::{Error, ErrorKind, Result};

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
    pub(crate) fn out_of_memory(&self, pool: &Pool, request: fmt::Arguments<'_>) -> Error {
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
