//! The work of one stream that has not been retired.

use std::collections::VecDeque;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lanework_backend as backend;

use super::{FaultSlots, Incident, Mode, Touch};
use crate::loaded::LoadedKernel;
use crate::lock::Lock;

/// Faults kept for threads that have not waited yet. Past this the oldest is left to its poison alone.
const UNREPORTED: usize = 4096;

/// A piece of work.
#[derive(Clone)]
pub(crate) enum Work {
    /// A launch. The log keeps its code loaded.
    Launch { kernel: Arc<LoadedKernel>, grid: [u32; 3], block: [u32; 3] },
    /// A copy or a fill.
    Memory { verb: &'static str, bytes: usize },
    /// A graph.
    Replay(Arc<ReplayedGraph>),
    /// Nothing but the start of a block's next life.
    Renewal,
}

/// Work, and where it came from.
#[derive(Clone)]
pub(crate) struct LoggedWork {
    pub work: Work,
    pub site: &'static Location<'static>,
}

/// A graph that the back end replays as one.
pub(crate) struct ReplayedGraph {
    pub graph: Lock<Box<dyn backend::NativeGraph>>,
    /// Step `i` has the tag `i + 1`.
    pub steps: Vec<(LoggedWork, Vec<Touch>)>,
    /// Each replay writes these, so the pool holds them back until it has been retired.
    pub slots: FaultSlots,
    /// Whether a record has been seen to be used, so that the slots must be cleared.
    pub faulted: AtomicBool,
}

struct PendingWork {
    entry: LoggedWork,
    touches: usize,
    thread: u64,
}

pub(super) struct Log {
    pending: VecDeque<PendingWork>,
    touches: VecDeque<Touch>,
    unreported: VecDeque<(u64, Arc<Incident>)>,
}

impl Log {
    pub fn with_capacity(entries: usize) -> Self {
        let (pending, touches) = (VecDeque::with_capacity(entries), VecDeque::with_capacity(8 * entries));
        Self { pending, touches, unreported: VecDeque::new() }
    }

    #[inline]
    pub fn push(&mut self, entry: LoggedWork, touches: impl ExactSizeIterator<Item = Touch>, thread: u64) {
        self.pending.push_back(PendingWork { entry, touches: touches.len(), thread });
        self.touches.extend(touches);
    }

    pub fn entries(&self) -> impl Iterator<Item = &LoggedWork> {
        self.pending.iter().map(|pending| &pending.entry)
    }

    /// Retires the oldest entry, which has run at `position`.
    ///
    /// # Safety
    /// `slots` are the stream's own, and are still allocated.
    #[inline]
    pub unsafe fn retire_oldest(&mut self, position: u64, slots: &FaultSlots) {
        let Some(PendingWork { entry, touches, thread }) = self.pending.pop_front() else { return };
        let mut keep = |incident| {
            if self.unreported.len() == UNREPORTED {
                self.unreported.pop_front();
            }
            self.unreported.push_back((position, incident));
        };
        if let Work::Replay(replayed) = &entry.work {
            for (tag, (step, touches)) in (1..).zip(&replayed.steps) {
                // SAFETY: the replay is not retired yet, so the pool has not let its slots go.
                let fault = unsafe { step.conclude(touches.iter(), (&replayed.slots, tag), thread) };
                if let Some(incident) = fault {
                    replayed.faulted.store(true, Ordering::Release);
                    keep(incident);
                }
            }
        } else {
            // SAFETY: the caller's promise.
            let fault = unsafe { entry.conclude(self.touches.range(..touches), (slots, position), thread) };
            fault.into_iter().for_each(keep);
        }
        self.touches.drain(..touches);
    }

    /// Takes the faults of `thread`'s launches at `positions`, and gives the first that it has not been told of.
    #[inline]
    pub fn take_unreported(
        &mut self,
        thread: u64,
        positions: std::ops::RangeInclusive<u64>,
    ) -> Option<Arc<Incident>> {
        let mut first = None;
        self.unreported.retain(|(position, incident)| {
            let taken = incident.thread == thread && positions.contains(position);
            if taken && first.is_none() && !incident.is_reported_to_launcher() {
                first = Some(incident.clone());
            }
            !taken && !incident.is_reported_to_launcher()
        });
        first
    }
}

impl LoggedWork {
    /// Its category, name and details, unless it takes no time.
    pub fn for_profile(&self) -> Option<(&'static str, String, String)> {
        let category = match self.work {
            Work::Launch { .. } | Work::Replay(_) => "launch",
            Work::Memory { .. } => "copy",
            Work::Renewal => return None,
        };
        Some((category, self.work.name().to_owned(), self.to_string()))
    }

    /// Passes poison through work that has run, and gives the work's own fault.
    ///
    /// # Safety
    /// The slots are still allocated.
    #[inline]
    pub unsafe fn conclude<'a>(
        &self,
        touches: impl Iterator<Item = &'a Touch> + Clone,
        (slots, tag): (&FaultSlots, u64),
        thread: u64,
    ) -> Option<Arc<Incident>> {
        let mut own = None;
        if let Work::Launch { kernel, .. } = &self.work
            // SAFETY: the caller's promise.
            && let Some(record) = unsafe { slots.read(tag) }
        {
            own = Some(Incident::new(
                kernel.explain(&record, touches.clone().map(Touch::region), self.site),
                thread,
            ));
        }
        if own.is_none() && !touches.clone().any(|touch| touch.block.is_poisoned()) {
            return None;
        }
        // An earlier fault comes first: a launch that read garbage may well fault because of it.
        let read = touches.clone().filter(|touch| matches!(touch.mode, Mode::Read | Mode::Update));
        let mut all = read.flat_map(|touch| touch.block.poison(&touch.range)).chain(own.clone());
        // The latest that nobody has heard of goes along too, since a partial write may lift the first.
        let mut causes = Vec::from_iter(all.next());
        causes.extend(all.filter(|cause| !cause.is_reported()).last());
        touches.for_each(|touch| touch.block.written(&touch.range, touch.mode, &causes));
        own
    }
}

impl Work {
    /// A name for profiles.
    pub fn name(&self) -> &str {
        match self {
            Self::Launch { kernel, .. } => &kernel.name,
            Self::Memory { verb, .. } => verb,
            Self::Replay(_) => "graph",
            Self::Renewal => "allocate",
        }
    }
}

impl fmt::Display for LoggedWork {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.work {
            Work::Launch { kernel, grid, block } => {
                write!(f, "kernel `{}`, grid {grid:?}, block {block:?}, launched", kernel.name)
            }
            Work::Memory { verb, bytes } => write!(f, "{verb} of {bytes} bytes, queued"),
            Work::Replay(replayed) => {
                let mut names: Vec<_> = replayed.steps.iter().map(|(step, _)| step.work.name()).collect();
                names.sort_unstable();
                names.dedup();
                write!(f, "a graph of {} steps ({}), replayed", replayed.steps.len(), names.join(", "))
            }
            Work::Renewal => f.write_str("an allocation, made"),
        }?;
        write!(f, " at {}", self.site)
    }
}
