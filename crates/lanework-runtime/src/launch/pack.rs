//! Launches that run outside a stream's own fault records: raw ones, and those of graphs.

use std::panic::Location;
use std::sync::Arc;

use super::CompiledKernel;
use crate::Result;
use crate::allocation::{Allocation, Span};
use crate::device::Device;
use crate::memory::Buffer;
use crate::order::{FaultSlots, LoggedWork, Mode, Touch};
use crate::process;
use crate::shape::{Geometry, Prepared};

/// Fault records from a device's pools.
pub(crate) struct PooledSlots {
    pub slots: FaultSlots,
    claim: Buffer<u64>,
    records: Arc<Allocation>,
}

impl PooledSlots {
    /// Records for the tags from 1 to `count`.
    #[track_caller]
    pub fn new(device: &Device, count: usize) -> Result<Self> {
        let bytes = count.next_power_of_two() * FaultSlots::RECORD_BYTES;
        let (claim, records) = (device.allocate(1)?, Allocation::pinned(device, bytes, Location::caller())?);
        let host = records.block.host.expect("pinned memory has a host address");
        let slots = FaultSlots {
            claim: claim.span().address(),
            records: lanework_backend::HostMemory { bytes, ..host },
        };
        let new = Self { slots, claim, records };
        new.clear().map(|()| new)
    }

    pub fn spans(&self) -> [Span<'_>; 2] {
        [self.claim.span(), self.records.whole()]
    }

    /// Waits for the launches that use them, and makes them as new.
    pub fn clear(&self) -> Result<()> {
        let claim = self.claim.span();
        self.records.whole().settle(Mode::Overwrite)?;
        // SAFETY: the records are ours, and the work that used them has run.
        unsafe { self.slots.clear() };
        // On a stream with nothing else to do.
        claim.device().stream()?.stream_ref().zero_at_once(claim)?;
        claim.settle(Mode::Overwrite)
    }
}

/// A parameter block that owns all that it refers to.
pub(crate) struct Pack {
    entry: LoggedWork,
    touches: Vec<Touch>,
    pub geometry: Geometry,
    pub parameters: Vec<u8>,
    pub kernel: CompiledKernel,
    slots: PooledSlots,
    _buffers: Vec<Arc<Allocation>>,
}

impl Pack {
    const TAG: u64 = 1;

    #[track_caller]
    pub(super) fn new(
        kernel: CompiledKernel,
        geometry: Geometry,
        parameters: &[u8],
        buffers: &[(Span<'_>, Mode)],
    ) -> Result<Self> {
        buffers.iter().try_for_each(|(span, mode)| span.settle(*mode))?;
        let (slots, mut parameters) = (PooledSlots::new(kernel.device(), 1)?, parameters.to_vec());
        let mut launch = Prepared {
            kernel: &kernel.loaded,
            geometry,
            parameters: &mut parameters,
            site: Location::caller(),
        };
        launch.set_context(&slots.slots, Self::TAG, 0);
        Ok(Self {
            entry: launch.entry(),
            touches: buffers.iter().map(|(span, mode)| span.touch(*mode).to_owned()).collect(),
            _buffers: buffers.iter().map(|(span, _)| span.allocation.clone()).collect(),
            geometry,
            parameters,
            kernel,
            slots,
        })
    }

    /// Takes note that the launches made with it have run: poison flows through them, and their first fault is
    /// the error. The pack can then be used again.
    pub fn conclude(&self) -> Result<()> {
        self.kernel.device().usable()?;
        // SAFETY: the slots are the pack's own.
        let incident = unsafe {
            self.entry.conclude(self.touches.iter(), (&self.slots.slots, Self::TAG), process::thread())
        };
        incident.map_or(Ok(()), |incident| self.slots.clear().and(Err(incident.report())))
    }
}
