//! What each kind of queue does with buffers.

use super::new::zero_is_valid;
use super::{Buffer, Readable, Writable};
use crate::device::Device;
use crate::recording::GraphRecorder;
use crate::stream::Stream;
use crate::{DeviceValue, Result};

macro_rules! with_a_stream {
    ($($queue:ty),*) => {$(
        impl $queue {
            /// Copies `data` to a new buffer.
            #[track_caller]
            pub fn upload<T: DeviceValue>(&self, data: &[T]) -> Result<Buffer<T>> {
                self.stream_ref().upload(data)
            }

            /// Makes a buffer of `len` elements whose bytes are all zero.
            #[track_caller]
            pub fn zeros<T: DeviceValue>(&self, len: usize) -> Result<Buffer<T>> {
                self.stream_ref().zeros(len)
            }

            /// Makes a buffer of `len` unspecified values, for a kernel to fill. It is quicker than [`Self::zeros`].
            #[track_caller]
            pub fn allocate<T: DeviceValue>(&self, len: usize) -> Result<Buffer<T>> {
                self.stream_ref().allocate(len)
            }

            /// Queues a copy between buffers of one length. `to` is on this device. `from` may be on another, and the
            /// call then waits for the copy.
            #[track_caller]
            pub fn copy<T: DeviceValue>(&self, from: &impl Readable<T>, to: &mut impl Writable<T>) -> Result<()> {
                self.stream_ref().copy(from.span(), to.span())
            }

            /// Queues the setting of every byte to zero.
            #[track_caller]
            pub fn zero<T: DeviceValue>(&self, buffer: &mut impl Writable<T>) -> Result<()> {
                zero_is_valid::<T>()?;
                self.stream_ref().zero(buffer.span())
            }
        }
    )*};
}

with_a_stream!(Device, Stream);

impl Stream {
    /// A buffer of any bytes, of which the caller writes every element.
    #[doc(hidden)]
    #[track_caller]
    pub fn unfilled<T: DeviceValue>(&self, len: usize) -> Result<Buffer<T>> {
        self.stream_ref().unfilled(len)
    }
}

impl GraphRecorder {
    /// Records a copy between buffers of this device that have one length.
    #[track_caller]
    pub fn copy<T: DeviceValue>(&self, from: &impl Readable<T>, to: &mut impl Writable<T>) -> Result<()> {
        self.add_copy(from.span(), Readable::span(&*to))
    }

    /// Records the setting of every byte to zero.
    #[track_caller]
    pub fn zero<T: DeviceValue>(&self, buffer: &mut impl Writable<T>) -> Result<()> {
        zero_is_valid::<T>()?;
        self.add_zero(Readable::span(&*buffer))
    }
}
