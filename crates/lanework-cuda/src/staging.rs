//! Large copies between ordinary host memory and the device.
//!
//! The GPU reads only page-locked memory, so such a copy passes through some. The driver fills it from one
//! thread, far slower than the bus. Here several threads do, each with two slots, so that one is in transit
//! while the other is being filled or emptied.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use lanework_backend::{Address, Event, HostMemory, Result};

use crate::context::{Context, call_in};
use crate::driver::sys::Handle;
use crate::event::CudaEvent;
use crate::memory;

const SLOT_BYTES: usize = 2 << 20;
/// Less than this for each thread does not repay starting it.
const BYTES_A_THREAD: usize = 16 << 20;
const MOST_THREADS: usize = 8;

/// The slots that are not in use.
pub(crate) struct Staging {
    context: Arc<Context>,
    idle: Mutex<Vec<Slot>>,
}

struct Slot {
    context: Arc<Context>,
    memory: HostMemory,
    /// The end of the last transfer through this slot.
    transferred: CudaEvent,
}

/// The pieces of one copy, which its threads take in turn.
struct Pieces {
    next: AtomicUsize,
    bytes: usize,
}

impl Pieces {
    fn take(&self) -> Option<Range<usize>> {
        let start = self.next.fetch_add(SLOT_BYTES, Ordering::Relaxed);
        (start < self.bytes).then(|| start..self.bytes.min(start + SLOT_BYTES))
    }
}

impl Staging {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, idle: Mutex::default() }
    }

    /// Whether a copy is better made here than by the driver.
    pub fn pays_for(&self, host: *const u8, bytes: usize) -> Result<bool> {
        Ok(bytes >= 2 * BYTES_A_THREAD && memory::is_pageable(&self.context, host)?)
    }

    /// # Safety
    /// As for [`lanework_backend::Stream::upload`].
    pub unsafe fn upload(&self, stream: Handle, to: Address, from: *const u8, bytes: usize) -> Result<()> {
        let from = from.expose_provenance();
        self.spread(bytes, |slots, pieces| {
            for (slot, piece) in slots.iter().cycle().zip(std::iter::from_fn(|| pieces.take())) {
                let (staged, to) = (slot.memory.pointer.as_ptr(), to + piece.start as u64);
                slot.transferred.synchronize()?;
                // SAFETY: the piece lies in both of the caller's ranges, and the slot is idle and ours.
                unsafe {
                    staged.copy_from_nonoverlapping(
                        std::ptr::with_exposed_provenance(from + piece.start),
                        piece.len(),
                    );
                    call_in!(self.context, cuMemcpyHtoDAsync_v2(to, staged.cast(), piece.len(), stream))?;
                    call_in!(self.context, cuEventRecord(slot.transferred.handle, stream))?;
                }
            }
            Ok(())
        })
    }

    /// # Safety
    /// As for [`lanework_backend::Stream::download`].
    pub unsafe fn download(&self, stream: Handle, to: *mut u8, from: Address, bytes: usize) -> Result<()> {
        let to = to.expose_provenance();
        let request = |slot: &Slot, piece: Range<usize>| {
            let (staged, from) = (slot.memory.pointer.as_ptr(), from + piece.start as u64);
            // An upload on another stream may still be reading the slot.
            slot.transferred.synchronize()?;
            // SAFETY: the piece lies in the caller's range, and the slot is idle and ours.
            unsafe {
                call_in!(self.context, cuMemcpyDtoHAsync_v2(staged.cast(), from, piece.len(), stream))?;
                call_in!(self.context, cuEventRecord(slot.transferred.handle, stream)).map(|()| piece)
            }
        };
        self.spread(bytes, |[first, second], pieces| {
            let (mut arriving, mut spare) = (first, second);
            let mut expected = pieces.take().map(|piece| request(arriving, piece)).transpose()?;
            while let Some(piece) = expected {
                expected = pieces.take().map(|piece| request(spare, piece)).transpose()?;
                arriving.transferred.synchronize()?;
                let to = std::ptr::with_exposed_provenance_mut::<u8>(to + piece.start);
                // SAFETY: the piece has arrived in the slot, and no other thread writes this part of the range.
                unsafe { to.copy_from_nonoverlapping(arriving.memory.pointer.as_ptr(), piece.len()) };
                std::mem::swap(&mut arriving, &mut spare);
            }
            Ok(())
        })
    }

    /// Runs `work` on this thread and on as many more as help and can be had.
    fn spread(&self, bytes: usize, work: impl Fn(&[Slot; 2], &Pieces) -> Result<()> + Sync) -> Result<()> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let threads = (bytes / BYTES_A_THREAD).min(cores).min(MOST_THREADS);
        let pieces = Pieces { next: AtomicUsize::new(0), bytes };
        let run = |slots: [Slot; 2]| {
            work(&slots, &pieces)?;
            let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
            if idle.len() < 2 * MOST_THREADS {
                idle.extend(slots);
            }
            Ok(())
        };
        let mine = self.take_slots()?;
        thread::scope(|scope| {
            let start =
                || thread::Builder::new().spawn_scoped(scope, || self.take_slots().map_or(Ok(()), run));
            let helpers: Vec<_> = (1..threads).map_while(|_| start().ok()).collect();
            let outcome = run(mine);
            let joined =
                helpers.into_iter().map(|helper| helper.join().expect("a copying thread does not panic"));
            joined.fold(outcome, Result::and)
        })
    }

    fn take_slots(&self) -> Result<[Slot; 2]> {
        let take = || {
            let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).pop();
            idle.map_or_else(|| Slot::new(&self.context), Ok)
        };
        Ok([take()?, take()?])
    }
}

impl Slot {
    fn new(context: &Arc<Context>) -> Result<Self> {
        let transferred = CudaEvent::create(context, false)?;
        Ok(Self {
            context: context.clone(),
            memory: memory::allocate_host(context, SLOT_BYTES)?,
            transferred,
        })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // If this fails the context is lost, and no transfer is running.
        _ = self.transferred.synchronize();
        // SAFETY: the last transfer has ended.
        unsafe { memory::free_host(&self.context, self.memory) }
    }
}
