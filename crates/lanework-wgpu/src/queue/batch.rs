//! Commands that go to the device together. A batch is used again, so a launch allocates nothing.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use wgpu::{Buffer, ComputePipeline};

use crate::memory::BufferOffset;
use crate::shader::{Header, RECORD_BYTES};

/// A batch is full at this many commands. It has at most one fault record, or one time, for each.
pub const COMMANDS: usize = 128;

/// The most that one command puts in the inbox. A batch is full once it has this much there.
pub const SMALL_UPLOAD: usize = 64 << 10;

/// A batch is full once it copies this much, which bounds the memory that it holds for transfers.
const COPIED_BYTES: u64 = 16 << 20;

/// When the device passed a point, counted from any moment.
pub type Timestamp = Arc<OnceLock<Duration>>;

/// Host memory that a batch fills once it has run.
#[derive(Clone, Copy)]
pub struct HostPointer(*mut u8);

// SAFETY: whoever makes one gives its bytes up to the queue, on any thread.
unsafe impl Send for HostPointer {}

impl HostPointer {
    /// # Safety
    /// If it is given to a batch, it stays valid, and nothing else uses it, until that batch has run.
    pub unsafe fn new(pointer: *mut u8) -> Self {
        Self(pointer)
    }

    pub(super) fn pointer(self) -> *mut u8 {
        self.0
    }
}

#[derive(Clone)]
pub struct Dispatch {
    pub pipeline: ComputePipeline,
    /// In [`Batch::buffers`].
    pub buffers: Range<usize>,
}

pub(super) enum Queued {
    Dispatch { dispatch: Dispatch, immediates: Range<usize>, groups: [u32; 3] },
    Copy { to: BufferOffset, from: BufferOffset, bytes: u32 },
    Zero { to: BufferOffset, bytes: u32 },
    Download { to: HostPointer, from: BufferOffset, bytes: u32 },
    Stamp(Timestamp),
}

#[derive(Default)]
pub struct Batch {
    pub(super) commands: Vec<Queued>,
    pub(super) buffers: Vec<Buffer>,
    pub(super) immediates: Vec<u8>,
    /// What the device's inbox holds while this batch runs.
    pub(super) inbox: Vec<u8>,
    /// For each fault record after the first, where it goes and its tag. The first is for launches with nowhere.
    pub(super) reports: Vec<(HostPointer, u64)>,
    copied: u64,
}

impl Batch {
    pub(super) fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    pub(super) fn is_full(&self) -> bool {
        self.commands.len() >= COMMANDS || self.inbox.len() >= SMALL_UPLOAD || self.copied >= COPIED_BYTES
    }

    pub(super) fn clear(&mut self) {
        self.commands.clear();
        self.buffers.clear();
        self.immediates.clear();
        self.inbox.clear();
        self.reports.clear();
        self.copied = 0;
    }

    /// Puts whole words in the inbox, and gives their first byte.
    pub fn store(&mut self, bytes: &[u8]) -> u32 {
        self.inbox.extend_from_slice(bytes);
        (self.inbox.len() - bytes.len()) as u32
    }

    /// As [`Batch::store`], but gives the first word.
    pub fn store_words(&mut self, words: &[u32]) -> u32 {
        self.store(bytemuck::cast_slice(words)) / 4
    }

    /// Gives a launch a record, and says at which word it starts.
    pub fn fault_record(&mut self, report: Option<(HostPointer, u64)>) -> u32 {
        self.reports.extend(report);
        report.map_or(0, |_| (self.reports.len() * RECORD_BYTES / 4) as u32)
    }

    pub fn bind(&mut self, buffers: impl IntoIterator<Item = Buffer>) -> Range<usize> {
        let start = self.buffers.len();
        self.buffers.extend(buffers);
        start..self.buffers.len()
    }

    pub fn dispatch(&mut self, dispatch: Dispatch, header: Header, words: &[u32], groups: [u32; 3]) {
        let start = self.immediates.len();
        self.immediates.extend_from_slice(bytemuck::cast_slice(&header.words()));
        self.immediates.extend_from_slice(bytemuck::cast_slice(words));
        self.commands.push(Queued::Dispatch { dispatch, immediates: start..self.immediates.len(), groups });
    }

    /// Whole words, between two buffers.
    pub fn copy(&mut self, to: BufferOffset, from: BufferOffset, bytes: u32) {
        self.copied += u64::from(bytes);
        self.commands.push(Queued::Copy { to, from, bytes });
    }

    /// Whole words.
    pub fn zero(&mut self, to: BufferOffset, bytes: u32) {
        self.commands.push(Queued::Zero { to, bytes });
    }

    pub fn download(&mut self, to: HostPointer, from: BufferOffset, bytes: u32) {
        self.copied += u64::from(bytes);
        self.commands.push(Queued::Download { to, from, bytes });
    }

    pub fn stamp(&mut self) -> Timestamp {
        let stamp = Timestamp::default();
        self.commands.push(Queued::Stamp(stamp.clone()));
        stamp
    }
}
