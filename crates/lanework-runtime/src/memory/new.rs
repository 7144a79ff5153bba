//! Making buffers.

use std::any::type_name;
use std::panic::Location;

use lanework_backend::{self as backend, Address, Command};

use super::Buffer;
use crate::allocation::{Allocation, Owner, Span};
use crate::device::Device;
use crate::order::{LoggedWork, Mode, Work};
use crate::recording::{GraphRecorder, InitialContents};
use crate::stream::{Queue, QueueRef, StreamRef};
use crate::{DeviceValue, Error, ErrorKind, Result};

/// What every block is aligned to.
const ALIGNMENT: usize = 256;

/// The bytes in `len` elements.
#[inline]
pub(super) fn size_of_many<T: DeviceValue>(len: usize) -> Result<usize> {
    if align_of::<T>() > ALIGNMENT {
        let (name, align) = (type_name::<T>(), align_of::<T>());
        return Err(Error::invalid(format!(
            "`{name}` is aligned to {align} bytes, and the most is {ALIGNMENT}"
        )));
    }
    len.checked_mul(T::SIZE).ok_or_else(|| {
        let name = type_name::<T>();
        Error::new(
            ErrorKind::OutOfMemory,
            format!("{len} elements of `{name}` are more than an address can reach"),
        )
    })
}

pub(super) fn zero_is_valid<T: DeviceValue>() -> Result<()> {
    if T::PLAIN || T::is_valid(&vec![0; T::SIZE]) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "zero bytes are no value of `{}`; upload its values instead",
        type_name::<T>()
    )))
}

impl StreamRef<'_> {
    /// A buffer that the caller overwrites at once, which also lifts any poison from the block's last life.
    /// With it comes whether the block is idle, and so free of such poison already.
    #[inline]
    #[track_caller]
    pub fn reserve<T: DeviceValue>(self, len: usize, contents: InitialContents) -> Result<(Buffer<T>, bool)> {
        let pool = (self.device, &self.device.0.pool);
        let allocation =
            Allocation::lease(pool, size_of_many::<T>(len)?, Some(self.timeline), Location::caller())?;
        let idle = allocation.block.renew();
        let buffer = Buffer::new(allocation, len);
        GraphRecorder::note_new(buffer.span(), contents);
        Ok((buffer, idle))
    }

    #[inline]
    #[track_caller]
    pub fn allocate<T: DeviceValue>(self, len: usize) -> Result<Buffer<T>> {
        if T::PLAIN { self.unfilled(len) } else { self.zeros(len) }
    }

    #[inline]
    #[track_caller]
    pub fn unfilled<T: DeviceValue>(self, len: usize) -> Result<Buffer<T>> {
        let (buffer, idle) = self.reserve(len, InitialContents::Unspecified)?;
        if !idle {
            let entry = LoggedWork { work: Work::Renewal, site: Location::caller() };
            let renewed = self.timeline.submit(entry, &[buffer.span().touch(Mode::Overwrite)], |_, _| Ok(()));
            renewed.map_err(|error| self.device.explain(error))?;
        }
        Ok(buffer)
    }

    #[track_caller]
    pub fn zeros<T: DeviceValue>(self, len: usize) -> Result<Buffer<T>> {
        zero_is_valid::<T>()?;
        let (buffer, _) = self.reserve(len, InitialContents::Zeros)?;
        self.zero_at_once(buffer.span())?;
        Ok(buffer)
    }

    #[track_caller]
    pub fn zero(self, span: Span<'_>) -> Result<()> {
        match GraphRecorder::open_for(self.device)? {
            Some(recorder) => recorder.add_zero(span),
            None => self.zero_at_once(span),
        }
    }

    /// Queues it even while the thread is recording.
    #[track_caller]
    pub fn zero_at_once(self, span: Span<'_>) -> Result<()> {
        self.device.owns(span, || "the buffer".into())?;
        let command = Command::Zero { to: span.address(), bytes: span.bytes };
        // SAFETY: the range is this device's, and its block is not reused or freed before the work has run.
        let queue = |stream: &dyn backend::Stream| unsafe { stream.submit(&command) };
        self.submit_memory(("zero", span.bytes), Location::caller(), &[span.touch(Mode::Overwrite)], queue)
    }
}

impl Device {
    /// Wraps someone else's memory. The last handle waits, as it is dropped, for the work that uses it.
    ///
    /// # Safety
    /// `address` is that of `len` valid elements on this device, which outlive the buffer and every graph that
    /// holds it, and which no other buffer covers.
    pub(crate) unsafe fn adopt_buffer<T: DeviceValue>(
        &self,
        address: Address,
        len: usize,
    ) -> Result<Buffer<T>> {
        self.usable()?;
        Ok(Buffer::new(Allocation::foreign(self, address, size_of_many::<T>(len)?, Owner::Other), len))
    }
}

/// Wraps someone else's bytes with no call of the driver. Dropping the buffer does not wait.
///
/// # Safety
/// They are memory of this device, and stay so until the work that is queued on them has run.
#[inline]
pub unsafe fn lend(device: &Device, address: Address, bytes: usize) -> Buffer<u8> {
    Buffer::new(Allocation::foreign(device, address, bytes, Owner::Lender), bytes)
}

/// Bytes of unspecified value, for work on `queue`.
#[track_caller]
pub fn scratch(queue: &impl Queue, bytes: usize) -> Result<Buffer<u8>> {
    match queue.target().0 {
        QueueRef::Stream(stream) => stream.allocate(bytes),
        QueueRef::Recorder(recorder) => recorder.device.allocate(bytes),
    }
}
