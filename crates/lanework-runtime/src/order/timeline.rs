//! One stream's work, in order.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, MutexGuard};

use lanework_backend::{Command, Device, Event, Result, Stream};

use super::log::Log;
use super::marks::Marks;
use super::{Block, FaultSlots, Incident, LoggedWork, Touch, Work};
use crate::lock::Lock;
use crate::process;
use crate::profile::{Range, Track};

/// The most work that may be queued and not retired; each has a fault record. Drivers queue less than this
/// themselves, so waiting for the oldest costs nothing.
const WINDOW: u64 = 2048;

/// An event is recorded at every multiple of this, so that there is one to wait for when the window is full.
const PACE: u64 = 256;

/// A stream of the back end, and what the host knows of its progress. Positions count from 1.
pub(crate) struct Timeline {
    pub(super) id: u64,
    device: Arc<dyn Device>,
    /// `None` if the stream is someone else's, who may destroy it once its work is retired.
    pub priority: Option<i32>,
    synchronous: bool,
    pub slots: FaultSlots,
    retired: AtomicU64,
    state: Lock<TimelineState>,
}

struct TimelineState {
    stream: Arc<dyn Stream>,
    queued: u64,
    log: Log,
    marks: Marks,
    /// For each other timeline, the last of its positions that this one has waited for.
    waited: Vec<(u64, u64)>,
    /// The waits, in order. Whatever a wait is for must be retired before the work behind it.
    waits: VecDeque<StreamWait>,
    track: Option<Box<Track>>,
}

struct StreamWait {
    before: u64,
    timeline: Arc<Timeline>,
    position: u64,
}

impl Timeline {
    pub fn new(
        device: &Arc<dyn Device>,
        stream: Arc<dyn Stream>,
        priority: Option<i32>,
    ) -> Result<Arc<Self>> {
        let synchronous = device.info().synchronous;
        let window = if synchronous { 1 } else { WINDOW };
        let state = TimelineState {
            queued: 0,
            log: Log::with_capacity(window as usize),
            marks: Marks::new(&**device, (window / PACE + 1) as usize)?,
            waited: Vec::new(),
            waits: VecDeque::new(),
            track: Track::start(device, &*stream)?,
            stream: stream.clone(),
        };
        let claim = device.allocate(size_of::<u64>())?;
        let records = device.allocate_host(window as usize * FaultSlots::RECORD_BYTES);
        // SAFETY: the claim was allocated just now, and nothing uses it.
        let records = records.inspect_err(|_| unsafe { device.free(claim, size_of::<u64>()) })?;
        let timeline = Arc::new(Self {
            id: process::unique(),
            device: device.clone(),
            priority,
            synchronous,
            slots: FaultSlots { claim, records },
            retired: AtomicU64::new(0),
            state: Lock::new(state),
        });
        // On a stream of our own: a borrowed one may be held up by its owner, or change before it gets here.
        let clearing = if priority.is_some() { stream } else { device.create_stream(0)? };
        // SAFETY: nothing uses the slots yet, and the wait ends before they can be freed.
        unsafe {
            timeline.slots.clear();
            clearing.submit(&Command::Zero { to: claim, bytes: size_of::<u64>() })?;
        }
        clearing.synchronize()?;
        Ok(timeline)
    }

    pub fn stream(&self) -> Arc<dyn Stream> {
        self.state.lock().stream.clone()
    }

    /// Carries on with another borrowed stream. All earlier work is retired.
    pub fn rebind(&self, stream: Arc<dyn Stream>) {
        self.state.lock().stream = stream;
    }

    /// The position of the last work queued.
    pub fn end(&self) -> u64 {
        self.state.lock().queued
    }

    #[inline]
    pub fn has_retired(&self, position: u64) -> bool {
        self.retired.load(Ordering::Acquire) >= position
    }

    /// Queues work behind all that conflicts with `touches`. `queue` is given the work's position.
    #[inline]
    pub fn submit(
        self: &Arc<Self>,
        entry: LoggedWork,
        touches: &[Touch<&Arc<Block>>],
        queue: impl FnOnce(&dyn Stream, u64) -> Result<()>,
    ) -> Result<()> {
        // Both may run others' code, so no lock is held.
        let _range = Range::open(|| entry.work.name().to_owned());
        tracing::trace!(target: "lanework", stream = self.id, "{entry}");
        let state = &mut *self.lock_when_ordered(touches)?;
        let position = state.queued + 1;
        match state.track.as_mut().and_then(|track| Some((track, entry.for_profile()?))) {
            None => queue(&*state.stream, position)?,
            Some((track, what)) => {
                track.time(&*state.stream, position, what, || queue(&*state.stream, position))?
            }
        }
        state.queued = position;
        // A graph has its own list of what each step touches.
        let logged = if matches!(entry.work, Work::Replay(_)) { &[] } else { touches };
        state.log.push(entry, logged.iter().map(Touch::<&_>::to_owned), process::thread());
        if self.synchronous {
            // Nothing is ever pending on such a device, so blocks need not know of it.
            self.retire_unblocked(state, position);
            return Ok(());
        }
        let mut wants_mark = position.is_multiple_of(PACE);
        for touch in touches {
            let ordered = |other: &Timeline, at| self.follows(&state.waited, other, at);
            wants_mark |= touch.block.note((self, position), &touch.range, touch.mode, ordered);
        }
        if wants_mark {
            // The work is queued, so this call has succeeded. Whoever needs the mark will try again.
            state.marks.record(&*self.device, &*state.stream, position).ok();
        }
        Ok(())
    }

    #[inline]
    fn follows(&self, waited: &[(u64, u64)], other: &Timeline, position: u64) -> bool {
        other.id == self.id || waited.iter().any(|&(id, reached)| id == other.id && reached >= position)
    }

    /// Takes the lock, with room in the window and with every wait that `touches` need already queued.
    #[inline]
    fn lock_when_ordered(&self, touches: &[Touch<&Arc<Block>>]) -> Result<MutexGuard<'_, TimelineState>> {
        let mut touches = touches;
        loop {
            let state = self.state.lock();
            let oldest = self.retired.load(Ordering::Relaxed) + 1;
            if state.queued + 1 - oldest >= WINDOW {
                drop(state);
                self.reach(oldest)?;
                continue;
            }
            let obstacle = loop {
                let Some((touch, rest)) = touches.split_first() else { return Ok(state) };
                let ordered = |other: &Timeline, at| self.follows(&state.waited, other, at);
                let shared = !touch.block.is_used_only_by(self);
                match shared.then(|| touch.block.obstacle(&touch.range, touch.mode, ordered)).flatten() {
                    Some(obstacle) => break obstacle,
                    None => touches = rest,
                }
            };
            drop(state);
            self.wait_for(obstacle)?;
        }
    }

    #[cold]
    fn wait_for(&self, (timeline, position): (Arc<Timeline>, u64)) -> Result<()> {
        let Some((position, event)) = timeline.mark(position)? else { return Ok(()) };
        let mut state = self.state.lock();
        state.stream.wait(&*event)?;
        match state.waited.iter_mut().find(|(id, _)| *id == timeline.id) {
            Some((_, reached)) => *reached = position.max(*reached),
            None => state.waited.push((timeline.id, position)),
        }
        let before = state.queued + 1;
        state.waits.push_back(StreamWait { before, timeline, position });
        Ok(())
    }

    /// An event at or after `position`, and where it is; or `None` if that position is retired.
    fn mark(&self, position: u64) -> Result<Option<(u64, Arc<dyn Event>)>> {
        let state = &mut *self.state.lock();
        if self.has_retired(position) {
            return Ok(None);
        }
        match state.marks.covering(position) {
            Some(mark) => Ok(Some(mark)),
            None => state.marks.record(&*self.device, &*state.stream, state.queued).map(Some),
        }
    }

    /// Records a user's event, and gives its position.
    pub fn record(&self, event: &dyn Event) -> Result<u64> {
        let state = self.state.lock();
        state.stream.record(event).map(|()| state.queued)
    }

    /// Makes later work wait for a user's event.
    pub fn wait(&self, event: &dyn Event) -> Result<()> {
        self.state.lock().stream.wait(event)
    }

    /// Blocks until `position` has run, and retires it.
    pub fn reach(&self, position: u64) -> Result<()> {
        if let Some((position, event)) = self.mark(position)? {
            event.synchronize()?;
            self.retire(position);
        }
        Ok(())
    }

    /// Retires all that is queued, if it has run, and says whether it has.
    pub fn poll(&self) -> Result<bool> {
        let Some((position, event)) = self.mark(self.end())? else { return Ok(true) };
        let complete = event.is_complete()?;
        if complete {
            self.retire(position);
        }
        Ok(complete)
    }

    /// Blocks until the stream is empty, retires its work, and gives the position reached. The caller keeps a
    /// borrowed stream alive.
    #[inline]
    pub fn synchronize(&self) -> Result<u64> {
        let (stream, position) = {
            let state = self.state.lock();
            (state.stream.clone(), state.queued)
        };
        stream.synchronize()?;
        self.retire(position);
        Ok(position)
    }

    /// As [`Timeline::synchronize`], for a caller who does not hold the stream.
    pub fn drain(&self) -> Result<u64> {
        let end = self.end();
        match self.priority {
            Some(_) if !self.has_retired(end) => self.synchronize(),
            _ => self.reach(end).map(|()| end),
        }
    }

    /// Retires all up to `position`, which has run, and so has all that it waited for.
    #[inline]
    pub fn retire(&self, position: u64) {
        let mut first: Vec<(Arc<Timeline>, u64)> = Vec::new();
        loop {
            let (timeline, position) =
                first.last().map_or((self, position), |(timeline, at)| (timeline, *at));
            let blocker = timeline.retire_unblocked(&mut timeline.state.lock(), position);
            match blocker {
                Some(blocker) => first.push(blocker),
                None if first.pop().is_none() => return,
                None => {}
            }
        }
    }

    /// Retires up to `position`, or gives another timeline's position that must be retired first.
    #[inline]
    fn retire_unblocked(&self, state: &mut TimelineState, position: u64) -> Option<(Arc<Timeline>, u64)> {
        for next in self.retired.load(Ordering::Relaxed) + 1..=position {
            while let Some(wait) = state.waits.front().filter(|wait| wait.before <= next) {
                if !wait.timeline.has_retired(wait.position) {
                    return Some((wait.timeline.clone(), wait.position));
                }
                state.waits.pop_front();
            }
            // SAFETY: the slots are freed only when the timeline is dropped.
            unsafe { state.log.retire_oldest(next, &self.slots) };
            self.retired.store(next, Ordering::Release);
        }
        state.marks.retire(position);
        if let Some(track) = &mut state.track {
            track.collect(position);
        }
        None
    }

    /// The first fault at `positions` that the calling thread, acting for `thread`, should hear of.
    #[inline]
    pub fn take_unreported(
        &self,
        thread: u64,
        positions: std::ops::RangeInclusive<u64>,
    ) -> Option<Arc<Incident>> {
        self.state.lock().log.take_unreported(thread, positions)
    }

    /// The work that is not known to have run, oldest first.
    pub fn in_flight(&self) -> Vec<LoggedWork> {
        self.state.lock().log.entries().cloned().collect()
    }

    /// Lets go of work that will never be retired, which refers back to this timeline.
    pub fn abandon(&self) {
        let mut state = self.state.lock();
        state.log = Log::with_capacity(0);
        state.waits.clear();
        self.retired.store(state.queued, Ordering::Release);
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        if !process::is_forked() {
            // SAFETY: a device keeps its timelines until their work has run, or its context is dead.
            unsafe {
                self.device.free(self.slots.claim, size_of::<u64>());
                self.device.free_host(self.slots.records);
            }
        }
    }
}
