//! Page-locked host memory, and the copies that run while the host does other things.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::new::{size_of_many, zero_is_valid};
use super::transfer::{Host, validate};
use super::{Readable, Writable};
use crate::allocation::{Allocation, same_length};
use crate::device::Device;
use crate::order::Mode;
use crate::recording::refuse_while_recording;
use crate::stream::{Event, Stream};
use crate::{DeviceValue, Error, Result};

/// A slice of host memory that a device copies at the full speed of its bus, while kernels and the host run.
///
/// A copy takes it away, and its [`Transfer`] gives it back, so the host cannot touch it meanwhile.
///
/// ```
/// # use lanework::Device;
/// let device = Device::best()?;
/// let stream = device.stream()?;
/// let mut host = device.pinned::<f32>(3)?;
/// host.copy_from_slice(&[1.0, 2.0, 3.0]);
/// let mut buffer = stream.allocate(3)?;
/// let host = stream.upload_async(host, &mut buffer)?.wait()?;
/// let host = stream.download_async(&buffer, host)?.wait()?;
/// assert_eq!(*host, [1.0, 2.0, 3.0]);
/// # Ok::<(), lanework::Error>(())
/// ```
pub struct Pinned<T> {
    allocation: Arc<Allocation>,
    len: usize,
    element: PhantomData<Box<T>>,
}

/// A copy that is queued, and owns its host memory. It is a [`Future`] that gives what [`Transfer::wait`] gives.
///
/// Dropping it neither waits for the copy nor cancels it.
pub struct Transfer<T> {
    event: Event,
    memory: Option<Pinned<T>>,
    download: bool,
}

impl Device {
    /// Allocates page-locked host memory for `len` elements whose bytes are all zero.
    #[track_caller]
    pub fn pinned<T: DeviceValue>(&self, len: usize) -> Result<Pinned<T>> {
        if T::CONVERTED {
            return Err(Error::invalid(format!(
                "`{}` holds an enum with fields, which a device lays out in its own way; copy it with `upload`",
                std::any::type_name::<T>()
            )));
        }
        zero_is_valid::<T>()?;
        let bytes = size_of_many::<T>(len)?;
        // Never empty, so that there is an aligned address.
        let allocation = Allocation::pinned(self, bytes.max(1), Location::caller())?;
        // SAFETY: the block is idle, is ours alone, and is at least this long.
        unsafe { Host::of(&allocation).0.write_bytes(0, bytes) };
        Ok(Pinned { allocation, len, element: PhantomData })
    }
}

impl Stream {
    /// Queues a copy of `from`, which this device allocated, to a buffer of the same length.
    #[track_caller]
    pub fn upload_async<T: DeviceValue>(
        &self,
        mut from: Pinned<T>,
        to: &mut impl Writable<T>,
    ) -> Result<Transfer<T>> {
        refuse_while_recording("`upload_async`")?;
        same_length(from.len, to.span().len)?;
        self.device().owns(to.span(), || "the destination".into())?;
        from.belongs_to(self.device())?;
        from.zero_padding();
        self.stream_ref().upload_pinned(&from.allocation, to.span(), Location::caller())?;
        Ok(Transfer { event: self.event()?, memory: Some(from), download: false })
    }

    /// Queues a copy of a buffer to `to`, which this device allocated and which has the same length.
    #[track_caller]
    pub fn download_async<T: DeviceValue>(
        &self,
        from: &impl Readable<T>,
        to: Pinned<T>,
    ) -> Result<Transfer<T>> {
        refuse_while_recording("`download_async`")?;
        same_length(from.span().len, to.len)?;
        self.device().owns(from.span(), || "the source".into())?;
        to.belongs_to(self.device())?;
        self.stream_ref().download_pinned(from.span(), &to.allocation, Location::caller())?;
        Ok(Transfer { event: self.event()?, memory: Some(to), download: true })
    }
}

impl<T: DeviceValue> Pinned<T> {
    fn belongs_to(&self, device: &Device) -> Result<()> {
        let owner = self.allocation.whole().device();
        if owner == device {
            return device.usable();
        }
        Err(Error::invalid(format!(
            "the pinned memory was allocated by {owner}, but the stream is on {device}"
        )))
    }

    fn zero_padding(&mut self) {
        if T::PLAIN {
            return;
        }
        let mut bytes = vec![0; size_of::<T>()];
        for element in self.iter_mut() {
            element.write_bytes(&mut bytes);
            // SAFETY: these are the element's own bytes.
            unsafe {
                std::ptr::from_mut(element).cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
            };
            bytes.fill(0);
        }
    }
}

impl<T: DeviceValue> Transfer<T> {
    /// Whether the copy has run.
    pub fn is_complete(&self) -> Result<bool> {
        self.event.is_complete()
    }

    /// Waits for the copy, and gives the memory back.
    ///
    /// # Errors
    /// For a download, the fault of a launch that wrote the source, or that wrote what it was computed from.
    pub fn wait(mut self) -> Result<Pinned<T>> {
        self.finish()
    }

    fn finish(&mut self) -> Result<Pinned<T>> {
        let memory = self
            .memory
            .take()
            .ok_or_else(|| Error::invalid("the transfer has given its memory back already"))?;
        self.event.reach()?;
        let span = memory.allocation.whole();
        span.settle(Mode::Overwrite)?;
        if self.download {
            span.unspoiled()?;
            let bytes = memory.len * size_of::<T>();
            // SAFETY: the copy has written these bytes, and is over.
            validate::<T>(unsafe {
                std::slice::from_raw_parts(Host::of(&memory.allocation).0.as_ptr(), bytes)
            })?;
        }
        Ok(memory)
    }
}

impl<T: DeviceValue> Future for Transfer<T> {
    type Output = Result<Pinned<T>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(self.event.poll_reached(context));
        Poll::Ready(self.finish())
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: in the user's hands the memory holds `len` valid elements, and no queued work uses it.
        unsafe { std::slice::from_raw_parts(Host::of(&self.allocation).0.as_ptr().cast(), self.len) }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and this is the only handle.
        unsafe { std::slice::from_raw_parts_mut(Host::of(&self.allocation).0.as_ptr().cast(), self.len) }
    }
}

impl<T: fmt::Debug> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T> fmt::Debug for Transfer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transfer").field("download", &self.download).finish_non_exhaustive()
    }
}
