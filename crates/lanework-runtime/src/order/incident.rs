//! Faults that have happened, and the places where kernels leave them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use lanework_backend::{Address, Fault, FaultRecord, HostMemory, LaunchContext};

use crate::Error;
use crate::process;

/// A fault, and who has been told of it.
pub(crate) struct Incident {
    error: Error,
    /// The thread that made the launch.
    pub thread: u64,
    reported: AtomicBool,
    reported_to_launcher: AtomicBool,
}

impl Incident {
    pub fn new(fault: Fault, thread: u64) -> Arc<Self> {
        tracing::error!(target: "lanework", "{fault}");
        Self::of_error(fault.into(), thread)
    }

    /// Any reason why some memory must not be read.
    pub fn of_error(error: Error, thread: u64) -> Arc<Self> {
        let (reported, reported_to_launcher) = Default::default();
        Arc::new(Self { error, thread, reported, reported_to_launcher })
    }

    /// Work that the calling thread stopped part way, and so knows of.
    pub fn interruption() -> Arc<Self> {
        let (error, thread) = (Error::backend(lanework_backend::Error::Interrupted), process::thread());
        Arc::new(Self { error, thread, reported: true.into(), reported_to_launcher: true.into() })
    }

    /// The error to give to the calling thread.
    pub fn report(&self) -> Error {
        self.reported.store(true, Ordering::Release);
        self.reported_to_launcher.fetch_or(process::thread() == self.thread, Ordering::AcqRel);
        self.error.clone()
    }

    pub fn is_reported(&self) -> bool {
        self.reported.load(Ordering::Acquire)
    }

    pub fn is_reported_to_launcher(&self) -> bool {
        self.reported_to_launcher.load(Ordering::Acquire)
    }
}

/// Fault records for launches that run one after another, with the word by which they claim them.
#[derive(Clone, Copy)]
pub(crate) struct FaultSlots {
    pub claim: Address,
    pub records: HostMemory,
}

impl FaultSlots {
    pub const RECORD_BYTES: usize = size_of::<FaultRecord>();

    /// The record of `tag`. Their number is a power of two.
    #[inline]
    fn offset(&self, tag: u64) -> usize {
        (tag as usize).wrapping_mul(Self::RECORD_BYTES) & (self.records.bytes - 1)
    }

    /// Points a launch at the record of `tag`.
    #[inline]
    pub fn assign(&self, tag: u64, context: LaunchContext) -> LaunchContext {
        LaunchContext {
            claim: self.claim,
            record: self.records.address + self.offset(tag) as u64,
            tag,
            ..context
        }
    }

    /// The fault of the launch that had `tag`.
    ///
    /// # Safety
    /// The records are still allocated.
    #[inline]
    pub unsafe fn read(&self, tag: u64) -> Option<FaultRecord> {
        // SAFETY: the record is aligned and in bounds. Its tag is its first word, and is written after the rest.
        unsafe {
            let record = self.records.pointer.add(self.offset(tag));
            let written = AtomicU64::from_ptr(record.as_ptr().cast()).load(Ordering::Acquire) == tag;
            written.then(|| record.cast::<FaultRecord>().read_volatile())
        }
    }

    /// Empties every record.
    ///
    /// # Safety
    /// The records are still allocated, and no launch that has one is queued.
    pub unsafe fn clear(&self) {
        // SAFETY: the caller's promise makes this the only access.
        unsafe { self.records.pointer.write_bytes(0, self.records.bytes) }
    }
}
