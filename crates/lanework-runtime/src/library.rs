//! Work that a library outside Lanework does on a stream's behalf.

use std::panic::Location;

use lanework_backend as backend;

use crate::allocation::Span;
use crate::device::Device;
use crate::memory::Buffer;
use crate::order::Mode;
use crate::process::ParentOwned;
use crate::recording::{GraphAction, GraphRecorder};
use crate::stream::{Queue, QueueRef, StreamRef, sealed};
use crate::{DeviceValue, Error, ErrorKind, Result};

/// A device's or a stream's own queue.
#[derive(Clone, Copy)]
pub struct LibraryQueue<'a> {
    stream: StreamRef<'a>,
    operation: &'static str,
}

impl Queue for LibraryQueue<'_> {}

impl sealed::Queue for LibraryQueue<'_> {
    fn target(&self) -> sealed::QueueOf<'_> {
        sealed::QueueOf(QueueRef::Stream(self.stream))
    }
}

impl<'a> LibraryQueue<'a> {
    /// The queue for an operation whose inputs must be on its device.
    pub fn new(queue: &'a impl Queue, operation: &'static str, inputs: &[Span<'_>]) -> Result<Self> {
        let stream = match queue.target().0 {
            QueueRef::Stream(stream) => stream,
            // The thread's work goes to its open recorder, whichever queue it names.
            QueueRef::Recorder(given)
                if GraphRecorder::open().is_some_and(|open| std::ptr::eq(&*open, given)) =>
            {
                given.device.stream_ref()
            }
            QueueRef::Recorder(_) => {
                let message =
                    format!("`{operation}` can be recorded only by the thread that called `record`");
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
        };
        stream.device.usable()?;
        inputs
            .iter()
            .try_for_each(|&input| stream.device.owns(input, || format!("an input of `{operation}`")))?;
        Ok(Self { stream, operation })
    }

    /// Its device.
    pub fn device(self) -> &'a Device {
        self.stream.device
    }

    /// [`Device::allocate`] on this queue.
    #[track_caller]
    pub fn allocate<T: DeviceValue>(self, len: usize) -> Result<Buffer<T>> {
        self.stream.allocate(len)
    }

    /// [`Device::upload`] on this queue.
    #[track_caller]
    pub fn upload<T: DeviceValue>(self, data: &[T]) -> Result<Buffer<T>> {
        self.stream.upload(data)
    }

    /// Has a library make what it keeps on the device outside the pool.
    pub fn prepare<T>(self, make: impl Fn() -> backend::Result<T>) -> Result<T> {
        let (device, operation) = (self.device(), self.operation);
        device.with_room(make).map_err(|error| match error {
            backend::Error::OutOfMemory => Error::new(
                ErrorKind::OutOfMemory,
                format!("out of memory on {device}: no room for the code and tables of `{operation}`"),
            ),
            error => device.explain(error),
        })
    }

    /// Lets `queue` put work on the stream, behind all that conflicts with `accesses`. Their memory is not reused
    /// before that work has run, and a fault that spoiled what it reads spoils what it writes. In a graph, `queue` is
    /// called at each replay.
    #[track_caller]
    pub fn submit(
        self,
        accesses: &[(Span<'_>, Mode)],
        queue: impl Fn(&dyn backend::Stream) -> backend::Result<()> + Send + Sync + 'static,
    ) -> Result<()> {
        let touches: Vec<_> = accesses.iter().map(|(span, mode)| span.touch(*mode)).collect();
        let bytes = accesses.iter().map(|(span, _)| span.bytes).sum();
        if let Some(recorder) = GraphRecorder::open_for(self.device())? {
            let action = GraphAction::Library(ParentOwned::new(Box::new(queue)));
            recorder.add_memory(action, (self.operation, bytes), accesses);
            return Ok(());
        }
        self.stream.submit_memory((self.operation, bytes), Location::caller(), &touches, queue)
    }
}
