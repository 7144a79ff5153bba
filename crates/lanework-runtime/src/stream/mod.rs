//! Streams, and the places where work can be sent.

mod event;
mod notifier;

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use lanework_backend as backend;

pub use self::event::Event;
use crate::Result;
use crate::device::Device;
use crate::order::{Block, LoggedWork, Timeline, Touch, Work};
use crate::process;
use crate::recording::GraphRecorder;

/// A queue of work on one device. Its work runs in order, and may overlap with that of other streams.
///
/// A buffer may go from one stream or thread to another freely: the later work waits for the earlier by itself.
/// Dropping a stream neither waits for its work nor cancels it.
///
/// ```
/// # use lanework::Device;
/// let device = Device::best()?;
/// let (first, second) = (device.stream()?, device.stream()?);
/// let a = first.upload(&[1u32, 2, 3])?;
/// let mut b = second.zeros(3)?;
/// second.copy(&a, &mut b)?; // waits for the upload
/// assert_eq!(b.to_vec()?, [1, 2, 3]);
/// # Ok::<(), lanework::Error>(())
/// ```
pub struct Stream {
    // The timeline is dropped first, so that the device is the last to hold it.
    timeline: Arc<Timeline>,
    device: Device,
    /// The first position that is this stream's, since timelines are used again.
    start: u64,
}

/// Where a launch can go: a [`Device`] (its default stream), a [`Stream`], or the [`GraphRecorder`] of a graph.
pub trait Queue: sealed::Queue {
    /// The device that does the work.
    fn device(&self) -> &Device {
        match self.target().0 {
            QueueRef::Stream(stream) => stream.device,
            QueueRef::Recorder(recorder) => &recorder.device,
        }
    }
}

pub(crate) mod sealed {
    pub trait Queue {
        fn target(&self) -> QueueOf<'_>;
    }

    pub struct QueueOf<'a>(pub(crate) super::QueueRef<'a>);
}

#[derive(Clone, Copy)]
pub(crate) enum QueueRef<'a> {
    Stream(StreamRef<'a>),
    Recorder(&'a GraphRecorder),
}

/// A stream, whoever owns it.
#[derive(Clone, Copy)]
pub(crate) struct StreamRef<'a> {
    pub device: &'a Device,
    pub timeline: &'a Arc<Timeline>,
}

macro_rules! queues {
    ($(impl$(<$inner:ident>)? for $queue:ty, |$this:ident| $destination:expr;)*) => {$(
        impl$(<$inner: Queue>)? Queue for $queue {}

        impl$(<$inner: Queue>)? sealed::Queue for $queue {
            #[inline]
            fn target(&self) -> sealed::QueueOf<'_> {
                let $this = self;
                sealed::QueueOf($destination)
            }
        }
    )*};
}

queues! {
    impl for Device, |device| QueueRef::Stream(device.stream_ref());
    impl for Stream, |stream| QueueRef::Stream(stream.stream_ref());
    impl for GraphRecorder, |recorder| QueueRef::Recorder(recorder);
    impl<Q> for &Q, |queue| (**queue).target().0;
    impl<Q> for Arc<Q>, |queue| (**queue).target().0;
}

impl StreamRef<'_> {
    /// Queues a copy or a fill.
    pub fn submit_memory(
        self,
        (verb, bytes): (&'static str, usize),
        site: &'static Location<'static>,
        touches: &[Touch<&Arc<Block>>],
        queue: impl FnOnce(&dyn backend::Stream) -> backend::Result<()>,
    ) -> Result<()> {
        self.device.usable()?;
        let entry = LoggedWork { work: Work::Memory { verb, bytes }, site };
        let queued =
            self.timeline.submit(entry, touches, |stream, _| if bytes == 0 { Ok(()) } else { queue(stream) });
        queued.map_err(|error| self.device.explain(error))
    }

    /// Waits, and leaves faults to be found where they belong.
    pub fn finish(self) -> Result<u64> {
        self.device.usable()?;
        self.timeline.synchronize().map_err(|error| self.device.explain(error))
    }
}

impl Device {
    #[inline]
    pub(crate) fn stream_ref(&self) -> StreamRef<'_> {
        StreamRef { device: self, timeline: &self.0.default }
    }

    /// Makes a stream, whose work may overlap with that of others.
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(0)
    }

    /// Makes a stream whose work goes ahead of that of lower priorities. [`Device::stream`] gives 0, and a
    /// priority that the device lacks becomes the nearest that it has.
    pub fn stream_with_priority(&self, priority: i32) -> Result<Stream> {
        self.usable()?;
        let timeline = match self.idle_timeline(Some(priority)) {
            Some(timeline) => Ok(timeline),
            None => {
                self.backend().create_stream(priority).and_then(|new| self.add_timeline(&new, Some(priority)))
            }
        };
        Ok(Stream::new(self, timeline.map_err(|error| self.explain(error))?))
    }

    /// Wraps someone else's stream. Dropping the result waits for the work that was queued through it.
    pub(crate) fn adopt_stream(&self, stream: Arc<dyn backend::Stream>) -> Result<Stream> {
        self.usable()?;
        let timeline = match self.idle_timeline(None) {
            Some(timeline) => timeline,
            None => self.add_timeline(&stream, None).map_err(|error| self.explain(error))?,
        };
        timeline.rebind(stream);
        Ok(Stream::new(self, timeline))
    }

    /// The stream that takes the work given to the device itself.
    pub fn default_stream(&self) -> Stream {
        Stream { device: self.clone(), timeline: self.0.default.clone(), start: 0 }
    }

    /// A timeline that no stream owns and that has no work. A new one costs a page-locked allocation.
    fn idle_timeline(&self, priority: Option<i32>) -> Option<Arc<Timeline>> {
        let mut unowned = self.0.unowned.lock();
        let idle = unowned.iter().position(|old| old.priority == priority && old.poll() == Ok(true))?;
        Some(unowned.remove(idle))
    }
}

impl Stream {
    fn new(device: &Device, timeline: Arc<Timeline>) -> Self {
        Self { device: device.clone(), start: timeline.end() + 1, timeline }
    }

    #[inline]
    pub(crate) fn stream_ref(&self) -> StreamRef<'_> {
        StreamRef { device: &self.device, timeline: &self.timeline }
    }

    pub(crate) fn backend(&self) -> Result<Arc<dyn backend::Stream>> {
        self.device.usable().map(|()| self.timeline.stream())
    }

    /// Its device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Waits for the work queued so far.
    ///
    /// # Errors
    /// The first fault in a launch that this thread made here and has not been told of.
    #[inline]
    pub fn synchronize(&self) -> Result<()> {
        let end = self.stream_ref().finish()?;
        let incident = self.timeline.take_unreported(process::thread(), self.start..=end);
        incident.map_or(Ok(()), |incident| Err(incident.report()))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if process::is_forked() || Arc::ptr_eq(&self.timeline, &self.device.0.default) {
            return;
        }
        // The owner of a borrowed stream may destroy it next.
        if self.timeline.priority.is_none()
            && let Err(error) = self.timeline.drain()
        {
            self.device.explain(error);
            self.timeline.abandon();
        }
        self.device.0.unowned.lock().push(self.timeline.clone());
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream").field("device", &self.device).finish_non_exhaustive()
    }
}
