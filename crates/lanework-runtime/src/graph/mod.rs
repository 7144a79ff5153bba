//! A sequence of work that is recorded once and replayed many times.

mod capture;
mod record;

use std::any::{TypeId, type_name};
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lanework_backend::{self as backend, Command};

use crate::allocation::Allocation;
use crate::device::Device;
use crate::launch::PooledSlots;
use crate::lock::Lock;
use crate::order::{Incident, LoggedWork, Mode, ReplayedGraph, Touch, Work};
use crate::process::{self, ParentOwned};
use crate::recording::{GraphAction, GraphRecorder, GraphStep};
use crate::shape::Prepared;
use crate::stream::{Queue, QueueRef, StreamRef};
use crate::{DeviceValue, Error, Result};
pub use capture::Captured;

/// Launches, copies and fills that run in order, and are queued at the cost of one call. It keeps its buffers
/// alive. [`Device::record`] makes one.
pub struct Graph {
    native: Option<Native>,
    steps: Vec<GraphStep>,
    /// The steps that are launches given to the recorder itself.
    launches: Vec<usize>,
    /// Until the first replay.
    uncomputed: Lock<Option<Uncomputed>>,
    _buffers: Vec<Arc<Allocation>>,
    device: Device,
}

/// The new buffers that a graph writes, and the poison that keeps them from being read too early.
type Uncomputed = (Vec<Arc<Allocation>>, Arc<Incident>);

/// The back end's own form of a graph.
struct Native {
    replayed: ParentOwned<Arc<ReplayedGraph>>,
    /// All that a replay touches, with no range twice.
    touches: Vec<Touch>,
    slots: PooledSlots,
    /// Held throughout a replay, so that the slots are not cleared under another thread's.
    replaying: Lock<()>,
}

impl GraphStep {
    /// `None` if there is nothing for the back end to run.
    fn command(&self) -> Option<Command<'_>> {
        match self.action {
            GraphAction::Launch { ref kernel, geometry, ref parameters, .. } => {
                (!geometry.is_empty()).then(|| Command::Launch(geometry.launch(kernel, parameters)))
            }
            GraphAction::Memory(_) if matches!(self.entry.work, Work::Memory { bytes: 0, .. }) => None,
            GraphAction::Memory(command) => Some(command),
            GraphAction::Library(_) => None,
        }
    }

    fn queue(&self, stream: StreamRef<'_>) -> Result<()> {
        let touches: Vec<_> = self.touches.iter().map(Touch::borrowed).collect();
        let site = self.entry.site;
        match (&self.action, &self.entry.work, self.command()) {
            (GraphAction::Launch { kernel, geometry, parameters, .. }, ..) => stream.launch(
                Prepared { kernel, geometry: *geometry, parameters: &mut parameters.clone(), site },
                &touches,
            ),
            (GraphAction::Library(call), &Work::Memory { verb, bytes }, _) => {
                stream.submit_memory((verb, bytes), site, &touches, &***call)
            }
            (_, &Work::Memory { verb, bytes }, Some(command)) => {
                // SAFETY: the command uses only the touched blocks, which the log keeps until it has run.
                stream
                    .submit_memory((verb, bytes), site, &touches, |stream| unsafe { stream.submit(&command) })
            }
            _ => Ok(()),
        }
    }
}

impl Native {
    #[track_caller]
    fn new(device: &Device, steps: &mut [GraphStep]) -> Result<Option<Self>> {
        let needs_host = |step: &GraphStep| match &step.action {
            GraphAction::Launch { kernel, .. } => kernel.prints,
            action => matches!(action, GraphAction::Library(_)),
        };
        if device.info().synchronous
            || steps.iter().any(needs_host)
            || steps.iter().all(|step| step.command().is_none())
        {
            return Ok(None);
        }
        let slots = PooledSlots::new(device, steps.len())?;
        for (tag, step) in (1..).zip(steps.iter_mut().filter(|step| step.command().is_some())) {
            if let GraphAction::Launch { kernel, geometry, parameters, .. } = &mut step.action {
                Prepared { kernel, geometry: *geometry, parameters, site: step.entry.site }.set_context(
                    &slots.slots,
                    tag,
                    0,
                );
            }
        }
        let commands: Vec<_> = steps.iter().filter_map(GraphStep::command).collect();
        let graph = device.with_room(|| device.backend().create_graph(&commands));
        let Some(graph) = graph.map_err(|error| device.explain(error))? else { return Ok(None) };

        let running = steps.iter().filter(|step| step.command().is_some());
        let steps: Vec<_> = running.map(|step| (step.entry.clone(), step.touches.clone())).collect();
        let mut touches: Vec<_> = steps.iter().flat_map(|(_, touches)| touches).cloned().collect();
        touches.extend(slots.spans().map(|span| span.touch(Mode::Update).to_owned()));
        let place = |touch: &Touch| (Arc::as_ptr(&touch.block), touch.range.start, touch.range.end);
        touches.sort_by_key(|touch| (place(touch), touch.mode == Mode::Read));
        touches.dedup_by_key(|touch| place(touch));
        let replayed = ReplayedGraph {
            graph: Lock::new(graph),
            steps,
            slots: slots.slots,
            faulted: AtomicBool::new(false),
        };
        Ok(Some(Self {
            replayed: ParentOwned::new(Arc::new(replayed)),
            touches,
            slots,
            replaying: Lock::default(),
        }))
    }

    #[track_caller]
    fn replay(&self, StreamRef { device, timeline }: StreamRef<'_>) -> Result<()> {
        let _replaying = self.replaying.lock();
        if self.replayed.faulted.load(Ordering::Acquire) {
            self.slots.clear()?;
            self.replayed.faulted.store(false, Ordering::Release);
        }
        let mut touches = smallvec::SmallVec::<[_; 32]>::new();
        touches.extend(self.touches.iter().map(Touch::borrowed));
        let entry = LoggedWork { work: Work::Replay(Arc::clone(&self.replayed)), site: Location::caller() };
        // SAFETY: the log keeps the graph, its kernels and the blocks that it touches until it has run.
        let queue = |stream: &dyn backend::Stream, _| unsafe { stream.replay(&**self.replayed.graph.lock()) };
        device
            .with_room(|| timeline.submit(entry.clone(), &touches, queue))
            .map_err(|error| device.explain(error))
    }
}

impl Graph {
    /// `results` are those of its `buffers` that hold nothing of use until it has been replayed.
    #[track_caller]
    fn new(
        device: &Device,
        mut steps: Vec<GraphStep>,
        mut buffers: Vec<Arc<Allocation>>,
        results: Vec<Arc<Allocation>>,
    ) -> Result<Self> {
        buffers.sort_unstable_by_key(Arc::as_ptr);
        buffers.dedup_by_key(|buffer| Arc::as_ptr(buffer));
        let is_counted =
            |&step: &usize| matches!(steps[step].action, GraphAction::Launch { types: Some(_), .. });
        let launches = (0..steps.len()).filter(is_counted).collect();
        let native = Native::new(device, &mut steps)?;
        let early =
            format!("this comes from the graph recorded at {}; replay that first", Location::caller());
        let early = Incident::of_error(Error::invalid(early), process::thread());
        for result in &results {
            result.whole().settle(Mode::Overwrite)?;
            result.block.written(&result.block.whole(), Mode::Overwrite, std::slice::from_ref(&early));
        }
        let uncomputed = Lock::new(Some((results, early)));
        Ok(Self { native, steps, launches, uncomputed, _buffers: buffers, device: device.clone() })
    }

    /// Queues the recorded work on a device or a stream.
    #[track_caller]
    pub fn replay(&self, queue: &impl Queue) -> Result<()> {
        let (QueueRef::Stream(stream), None) = (queue.target().0, GraphRecorder::open()) else {
            return Err(Error::invalid(
                "a graph cannot be replayed while recording another; record its work again",
            ));
        };
        if *stream.device != self.device {
            return Err(Error::invalid(format!(
                "a graph of {} cannot be replayed on {}",
                self.device, stream.device
            )));
        }
        self.device.usable()?;
        if let Some((results, early)) = self.uncomputed.lock().take() {
            for result in results {
                // Work that has read it too early must still get the poison.
                result.whole().settle(Mode::Overwrite)?;
                result.block.forget(&early);
            }
        }
        match &self.native {
            Some(native) => native.replay(stream),
            None => self.steps.iter().try_for_each(|step| step.queue(stream)),
        }
    }

    /// Changes the by-value argument called `name` of one launch, for later replays. The launches that were given
    /// to the [`GraphRecorder`] itself count, from 0 and in their order.
    pub fn set_argument<T: DeviceValue>(&mut self, launch: usize, name: &str, value: T) -> Result<()> {
        self.device.usable()?;
        let index = self.launches.get(launch).copied().unwrap_or(usize::MAX);
        let Some(GraphStep {
            action: GraphAction::Launch { kernel, geometry, parameters, types: Some(types) },
            entry,
            ..
        }) = self.steps.get_mut(index)
        else {
            return Err(Error::invalid(format!(
                "the graph has {} launches, and none is number {launch}",
                self.launches.len()
            )));
        };
        let values = || kernel.formals.iter().zip(&*types).filter_map(|(formal, ty)| Some((formal, (*ty)?)));
        let Some((formal, ty)) = values().find(|(formal, _)| formal.name == name) else {
            let known: Vec<_> = values().map(|(formal, _)| &formal.name).collect();
            return Err(Error::invalid(format!(
                "kernel `{}` has no by-value argument `{name}`, only {known:?}",
                kernel.name
            )));
        };
        if ty != TypeId::of::<T>() {
            let given = type_name::<T>();
            return Err(Error::invalid(format!(
                "argument `{name}` of kernel `{}` is not a `{given}`",
                kernel.name
            )));
        }
        let mut changed = parameters.clone();
        let bytes = &mut changed[formal.place.offset..][..formal.place.size];
        bytes.fill(0);
        value.write_bytes(bytes);
        let general = geometry.fallback(geometry.shape(), kernel, &changed, &self.device)?;
        *parameters = changed;
        if let Some((general, _)) = general {
            *kernel = general;
            *entry = Prepared { kernel, geometry: *geometry, parameters, site: entry.site }.entry();
            // The back end can change a launch's parameters, but not its kernel. If this fails, the steps are queued.
            self.native = None;
            self.native = Native::new(&self.device, &mut self.steps)?;
            return Ok(());
        }
        if let (Some(native), Some(Command::Launch(launch))) = (&self.native, self.steps[index].command()) {
            let node = self.steps[..index].iter().filter(|step| step.command().is_some()).count();
            let updated = native.replayed.graph.lock().update(node, &launch);
            updated.map_err(|error| self.device.explain(error))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a graph of {} steps on {}", self.steps.len(), self.device)
    }
}
