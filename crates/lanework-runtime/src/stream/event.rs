//! Points in a stream, to wait for, await and time.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use lanework_backend as backend;

use super::Stream;
use super::notifier::Watch;
use crate::device::Device;
use crate::order::Timeline;
use crate::process::{self, ParentOwned};
use crate::{Error, Result};

/// The end of the work that a stream had when [`Stream::event`] was called.
///
/// It is a [`Future`] that works with any executor, and gives what [`Event::wait`] gives.
///
/// ```
/// # use lanework::Device;
/// let stream = Device::best()?.stream()?;
/// let start = stream.event()?;
/// let zeros = stream.zeros::<f64>(1 << 20)?;
/// println!("{:?}", stream.event()?.elapsed_since(&start)?);
/// # Ok::<(), lanework::Error>(())
/// ```
pub struct Event {
    watch: Option<Watch>,
    event: ParentOwned<Arc<dyn backend::Event>>,
    timeline: Arc<Timeline>,
    device: Device,
    positions: std::ops::RangeInclusive<u64>,
    thread: u64,
}

impl Stream {
    /// An event for the work queued so far: to wait for, to await, or to time.
    pub fn event(&self) -> Result<Event> {
        let Self { device, timeline, start } = self;
        device.usable()?;
        let event = device.backend().create_event(true).map_err(|error| device.explain(error))?;
        let end = timeline.record(&*event).map_err(|error| device.explain(error))?;
        Ok(Event {
            watch: None,
            event: ParentOwned::new(event.into()),
            timeline: timeline.clone(),
            device: device.clone(),
            positions: *start..=end,
            thread: process::thread(),
        })
    }

    /// Makes later work wait for `event`. If that is another device's, this call waits for it.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        if self.device != event.device {
            return event.reach();
        }
        self.device.usable()?;
        self.timeline.wait(&**event.event).map_err(|error| self.device.explain(error))
    }
}

impl Event {
    /// Waits, and leaves faults to be found where they belong.
    pub(crate) fn reach(&self) -> Result<()> {
        self.device.usable()?;
        self.event.synchronize().map_err(|error| self.device.explain(error))?;
        self.timeline.retire(*self.positions.end());
        Ok(())
    }

    /// Says whether [`Event::reach`] would return at once, and if not, has the task woken when it would.
    pub(crate) fn poll_reached(&mut self, context: &Context<'_>) -> Poll<()> {
        if !matches!(self.is_complete(), Ok(false)) {
            return Poll::Ready(());
        }
        if !self.watch.as_ref().is_some_and(|watch| watch.renew(context.waker())) {
            self.watch = Some(Watch::new(&self.event, context.waker()));
        }
        Poll::Pending
    }

    /// Whether the work has run.
    pub fn is_complete(&self) -> Result<bool> {
        self.device.usable()?;
        self.event.is_complete().map_err(|error| self.device.explain(error))
    }

    /// Waits for the work.
    ///
    /// # Errors
    /// The first fault before the event in a launch by the thread that made the event, unless it has been told.
    pub fn wait(&self) -> Result<()> {
        self.reach()?;
        let incident = self.timeline.take_unreported(self.thread, self.positions.clone());
        incident.map_or(Ok(()), |incident| Err(incident.report()))
    }

    /// Waits for both events, and gives the device's time from `earlier` to this one; zero if that is later.
    pub fn elapsed_since(&self, earlier: &Event) -> Result<Duration> {
        if self.device != earlier.device {
            let (ours, theirs) = (&self.device, &earlier.device);
            return Err(Error::invalid(format!(
                "an event of {ours} cannot be timed against one of {theirs}"
            )));
        }
        earlier.reach()?;
        self.reach()?;
        self.event.since(&**earlier.event).map_err(|error| self.device.explain(error))
    }
}

impl Future for Event {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        self.poll_reached(context).map(|()| self.wait())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event").field("device", &self.device).finish_non_exhaustive()
    }
}
