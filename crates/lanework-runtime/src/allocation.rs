//! Untyped ownership of memory.

use std::panic::Location;
use std::sync::Arc;

use lanework_backend::{self as backend, Address};

use crate::device::Device;
use crate::order::{Block, Mode, Timeline, Touch};
use crate::pool::{Lease, Pool};
use crate::process;
use crate::text::Bytes;
use crate::{Error, Result};

/// Memory that stays valid while this lives, and then for as long as queued work uses it.
pub(crate) struct Allocation {
    pub(crate) block: Arc<Block>,
    owner: Owner,
    device: Device,
}

pub(crate) enum Owner {
    Pool {
        key: usize,
    },
    /// Someone else, or no one if it is empty.
    Other,
    /// Someone who keeps it until the work on it has run, so that dropping it need not wait.
    Lender,
}

/// Some elements of an allocation.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub(crate) allocation: &'a Arc<Allocation>,
    pub(crate) offset: usize,
    /// Its size.
    pub bytes: usize,
    /// The number of its elements.
    pub len: usize,
}

impl<'a> Span<'a> {
    /// The device that holds it.
    #[inline]
    pub fn device(&self) -> &'a Device {
        &self.allocation.device
    }

    /// Whether the two are the same memory of the same allocation.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(self.allocation, other.allocation)
            && (self.offset, self.bytes) == (other.offset, other.bytes)
    }

    /// The same memory, taken as `len` elements.
    #[inline]
    pub fn with_len(self, len: usize) -> Self {
        Self { len, ..self }
    }

    /// Where it starts on its device.
    #[inline]
    pub fn address(&self) -> Address {
        self.allocation.block.address + self.offset as u64
    }

    /// `len` of its elements from `start`, which are in bounds.
    pub fn part(self, start: usize, len: usize) -> Self {
        assert!(start <= self.len && len <= self.len - start);
        let size = self.bytes.checked_div(self.len).unwrap_or(0);
        Self { offset: self.offset + start * size, bytes: len * size, len, ..self }
    }

    /// The same memory, as bytes.
    pub(crate) fn untyped(self) -> Self {
        Self { len: self.bytes, ..self }
    }

    #[inline]
    pub(crate) fn touch(&self, mode: Mode) -> Touch<&'a Arc<Block>> {
        let block = &self.allocation.block;
        let range = if block.bytes == 0 { block.whole() } else { self.offset..self.offset + self.bytes };
        Touch { block, range, mode }
    }

    /// Blocks until the host, or foreign code, could make this access.
    pub fn settle(&self, mode: Mode) -> Result<()> {
        let (device, touch) = (self.device(), self.touch(mode));
        device.usable()?;
        touch.block.settle(&touch.range, mode).map_err(|error| device.explain(error))
    }

    /// Spoils it, after work that wrote only part of it was stopped.
    pub fn interrupt(&self) {
        self.touch(Mode::Write).interrupt();
    }

    /// Whether it is spoiled, as far as the work retired so far shows.
    #[inline]
    pub(crate) fn is_spoiled(&self) -> bool {
        let touch = self.touch(Mode::Read);
        !touch.block.poison(&touch.range).is_empty()
    }

    /// Fails if a fault has spoiled it, as far as the work retired so far shows.
    pub(crate) fn unspoiled(&self) -> Result<()> {
        let touch = self.touch(Mode::Read);
        touch.block.poison(&touch.range).first().map_or(Ok(()), |incident| Err(incident.report()))
    }
}

impl Allocation {
    #[inline]
    pub(crate) fn foreign(device: &Device, address: Address, bytes: usize, owner: Owner) -> Arc<Self> {
        Arc::new(Self { block: Block::new(address, bytes, None), owner, device: device.clone() })
    }

    #[inline]
    pub(crate) fn lease(
        (device, pool): (&Device, &Pool),
        bytes: usize,
        timeline: Option<&Timeline>,
        site: &'static Location<'static>,
    ) -> Result<Arc<Self>> {
        device.usable()?;
        if bytes == 0 {
            return Ok(Self::foreign(device, 0, 0, Owner::Other));
        }
        match pool.lease(bytes, timeline, site) {
            Ok(Lease { block, key }) => {
                Ok(Arc::new(Self { block, owner: Owner::Pool { key }, device: device.clone() }))
            }
            Err(backend::Error::OutOfMemory) => {
                let kind =
                    if std::ptr::eq(pool, &device.0.pool) { "" } else { " of page-locked host memory" };
                let size = Bytes(bytes as u64);
                Err(device.out_of_memory(
                    pool,
                    format_args!("cannot allocate {size} ({bytes} bytes){kind} at {site}"),
                ))
            }
            Err(error) => Err(device.explain(error)),
        }
    }

    /// Page-locked host memory that no work uses.
    pub(crate) fn pinned(
        device: &Device,
        bytes: usize,
        site: &'static Location<'static>,
    ) -> Result<Arc<Self>> {
        let allocation = Self::lease((device, &device.0.pinned_pool), bytes, None, site)?;
        allocation.whole().settle(Mode::Overwrite)?;
        allocation.block.renew();
        Ok(allocation)
    }

    /// All of its block, as bytes.
    pub(crate) fn whole(self: &Arc<Self>) -> Span<'_> {
        Span { allocation: self, offset: 0, bytes: self.block.bytes, len: self.block.bytes }
    }
}

impl Drop for Allocation {
    #[inline]
    fn drop(&mut self) {
        let state = &self.device.0;
        match self.owner {
            _ if process::is_forked() => std::mem::forget(self.block.clone()),
            Owner::Pool { key } => {
                let pool = if self.block.host.is_some() { &state.pinned_pool } else { &state.pool };
                pool.give_back(Lease { block: self.block.clone(), key });
            }
            // Its owner may free it next.
            Owner::Other if self.block.bytes > 0 => {
                if let Err(error) = self.block.settle(&self.block.whole(), Mode::Overwrite) {
                    self.device.explain(error);
                }
            }
            Owner::Other | Owner::Lender => {}
        }
    }
}

impl Device {
    /// Fails unless `span`, which the user knows as `what`, is this device's.
    #[inline]
    #[doc(hidden)]
    pub fn owns(&self, span: Span<'_>, what: impl FnOnce() -> String) -> Result<()> {
        if span.device() == self {
            return Ok(());
        }
        let (theirs, ours) = (span.device().to_string(), self.to_string());
        let context = if theirs == ours { ", in another context" } else { "" };
        let what = what();
        Err(Error::invalid(format!(
            "{what} is on {theirs}{context}, but the work is for {ours}; bring it over with `copy` first"
        )))
    }
}

pub(crate) fn same_length(source: usize, destination: usize) -> Result<()> {
    if source == destination {
        return Ok(());
    }
    Err(Error::invalid(format!("cannot copy {source} elements to a place for {destination}")))
}
