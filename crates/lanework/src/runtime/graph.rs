//! A sequence of work that is recorded once and replayed many times.
//!
//! Recording only makes a list, so nothing that another thread does can disturb it.

use std::any::{TypeId, type_name};
use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lanework_backend::{self as backend, Command};

use super::launch::{Geometry, Loaded, PooledSlots, Prepared};
use super::lock::Lock;
use super::order::{Entry, Mode, Replayed, Touch, Work};
use super::process::ParentOwned;
use super::stream::{Destination, Lane};
use super::{Allocation, Device, Queue, Readable, Span, Writable, same_length, zero_is_valid};
use crate::{DeviceValue, Error, Result};

/// Launches, copies and fills that run in order, and are queued at the cost of one call. It keeps its buffers
/// alive. [`Device::record`] makes one.
pub struct Graph {
    native: Option<Native>,
    steps: Vec<Step>,
    /// The steps that are launches.
    launches: Vec<usize>,
    _buffers: Vec<Arc<Allocation>>,
    device: Device,
}

/// The back end's own form of a graph.
struct Native {
    replayed: ParentOwned<Arc<Replayed>>,
    /// All that a replay touches, with no range twice.
    touches: Vec<Touch>,
    slots: PooledSlots,
    /// Held throughout a replay, so that the slots are not cleared under another thread's.
    replaying: Lock<()>,
}

/// A [`Queue`] that runs nothing, and lists its work for a [`Graph`].
pub struct Recorder {
    recorded: Lock<(Vec<Step>, Vec<Arc<Allocation>>)>,
    pub(super) device: Device,
}

struct Step {
    action: Action,
    entry: Entry,
    touches: Vec<Touch>,
}

enum Action {
    Launch { kernel: Arc<Loaded>, geometry: Geometry, parameters: Vec<u8>, types: Vec<Option<TypeId>> },
    Copy { to: u64, from: u64, bytes: usize },
    Zero { to: u64, bytes: usize },
}

impl Step {
    /// `None` if there is nothing to run.
    fn command(&self) -> Option<Command<'_>> {
        match self.action {
            Action::Launch { ref kernel, geometry, ref parameters, .. } => {
                (!geometry.is_empty()).then(|| Command::Launch(geometry.launch(kernel, parameters)))
            }
            Action::Copy { to, from, bytes } => (bytes > 0).then_some(Command::Copy { to, from, bytes }),
            Action::Zero { to, bytes } => (bytes > 0).then_some(Command::Zero { to, bytes }),
        }
    }

    fn queue(&self, lane: Lane<'_>) -> Result<()> {
        let touches: Vec<_> = self.touches.iter().map(Touch::borrowed).collect();
        let site = self.entry.site;
        match (&self.action, &self.entry.work, self.command()) {
            (Action::Launch { kernel, geometry, parameters, .. }, ..) => lane.launch(
                Prepared { kernel, geometry: *geometry, parameters: &mut parameters.clone(), site },
                &touches,
            ),
            (_, &Work::Memory { verb, bytes }, Some(command)) => {
                // SAFETY: the command uses only the touched blocks, which the log keeps until it has run.
                lane.submit_memory((verb, bytes), site, &touches, |stream| unsafe { stream.submit(&command) })
            }
            _ => Ok(()),
        }
    }
}

impl Recorder {
    fn add(&self, action: Action, entry: Entry, buffers: &[(Span<'_>, Mode)]) {
        let touches = buffers.iter().map(|(span, mode)| span.touch(*mode).to_owned()).collect();
        let (steps, kept) = &mut *self.recorded.lock();
        steps.push(Step { action, entry, touches });
        kept.extend(buffers.iter().map(|(span, _)| span.allocation.clone()));
    }

    pub(super) fn add_launch(
        &self,
        launch: Prepared<'_>,
        buffers: &[(Span<'_>, Mode)],
        list_types: &dyn Fn(&mut Vec<Option<TypeId>>),
    ) {
        let (kernel, parameters, mut types) = (launch.kernel.clone(), launch.parameters.to_vec(), Vec::new());
        list_types(&mut types);
        self.add(
            Action::Launch { kernel, geometry: launch.geometry, parameters, types },
            launch.entry(),
            buffers,
        );
    }

    /// Records a copy between buffers of this device that have one length.
    #[track_caller]
    pub fn copy<T: DeviceValue>(&self, from: &impl Readable<T>, to: &mut impl Writable<T>) -> Result<()> {
        let (from, to) = (from.span(), Readable::span(&*to));
        same_length(from.len, to.len)?;
        self.device.owns(from, || "the source".into())?;
        self.device.owns(to, || "the destination".into())?;
        let action = Action::Copy { to: to.address(), from: from.address(), bytes: to.bytes };
        let entry = Entry { work: Work::Memory { verb: "copy", bytes: to.bytes }, site: Location::caller() };
        self.add(action, entry, &[(from, Mode::Read), (to, Mode::Overwrite)]);
        Ok(())
    }

    /// Records the setting of every byte to zero.
    #[track_caller]
    pub fn zero<T: DeviceValue>(&self, buffer: &mut impl Writable<T>) -> Result<()> {
        let span = Readable::span(&*buffer);
        zero_is_valid::<T>()?;
        self.device.owns(span, || "the buffer".into())?;
        let entry =
            Entry { work: Work::Memory { verb: "zero", bytes: span.bytes }, site: Location::caller() };
        self.add(Action::Zero { to: span.address(), bytes: span.bytes }, entry, &[(span, Mode::Overwrite)]);
        Ok(())
    }
}

impl Device {
    /// Records the work that `record` gives to its [`Recorder`]. Kernels are compiled, and nothing runs.
    ///
    /// ```
    /// # use lanework::Device;
    /// let device = Device::best()?;
    /// let (mut a, mut b) = (device.upload(&[1u8, 2])?, device.zeros(2)?);
    /// let graph = device.record(|recorder| recorder.copy(&a, &mut b))?;
    /// a.write(&[3, 4])?;
    /// graph.replay(&device)?;
    /// assert_eq!(b.to_vec()?, [3, 4]);
    /// # Ok::<(), lanework::Error>(())
    /// ```
    #[track_caller]
    pub fn record(&self, record: impl FnOnce(&Recorder) -> Result<()>) -> Result<Graph> {
        self.usable()?;
        let recorder = Recorder { recorded: Lock::default(), device: self.clone() };
        record(&recorder)?;
        let (mut steps, mut buffers) = std::mem::take(&mut *recorder.recorded.lock());
        buffers.sort_unstable_by_key(Arc::as_ptr);
        buffers.dedup_by_key(|buffer| Arc::as_ptr(buffer));
        let launches =
            (0..steps.len()).filter(|&step| matches!(steps[step].action, Action::Launch { .. })).collect();
        let native = Native::new(self, &mut steps)?;
        Ok(Graph { native, steps, launches, _buffers: buffers, device: self.clone() })
    }
}

impl Native {
    #[track_caller]
    fn new(device: &Device, steps: &mut [Step]) -> Result<Option<Self>> {
        let prints = |step: &Step| matches!(&step.action, Action::Launch { kernel, .. } if kernel.prints);
        if device.info().synchronous
            || steps.iter().any(prints)
            || steps.iter().all(|step| step.command().is_none())
        {
            return Ok(None);
        }
        let slots = PooledSlots::new(device, steps.len())?;
        for (tag, step) in (1..).zip(steps.iter_mut().filter(|step| step.command().is_some())) {
            if let Action::Launch { kernel, geometry, parameters, .. } = &mut step.action {
                Prepared { kernel, geometry: *geometry, parameters, site: step.entry.site }.set_context(
                    &slots.slots,
                    tag,
                    0,
                );
            }
        }
        let commands: Vec<_> = steps.iter().filter_map(Step::command).collect();
        let graph = device.with_room(|| device.backend().create_graph(&commands));
        let Some(graph) = graph.map_err(|error| device.explain(error))? else { return Ok(None) };

        let running = steps.iter().filter(|step| step.command().is_some());
        let steps: Vec<_> = running.map(|step| (step.entry.clone(), step.touches.clone())).collect();
        let mut touches: Vec<_> = steps.iter().flat_map(|(_, touches)| touches).cloned().collect();
        touches.extend(slots.spans().map(|span| span.touch(Mode::Update).to_owned()));
        let place = |touch: &Touch| (Arc::as_ptr(&touch.block), touch.range.start, touch.range.end);
        touches.sort_by_key(|touch| (place(touch), touch.mode == Mode::Read));
        touches.dedup_by_key(|touch| place(touch));
        let replayed =
            Replayed { graph: Lock::new(graph), steps, slots: slots.slots, faulted: AtomicBool::new(false) };
        Ok(Some(Self {
            replayed: ParentOwned::new(Arc::new(replayed)),
            touches,
            slots,
            replaying: Lock::default(),
        }))
    }

    #[track_caller]
    fn replay(&self, Lane { device, timeline }: Lane<'_>) -> Result<()> {
        let _replaying = self.replaying.lock();
        if self.replayed.faulted.load(Ordering::Acquire) {
            self.slots.clear()?;
            self.replayed.faulted.store(false, Ordering::Release);
        }
        let mut touches = smallvec::SmallVec::<[_; 32]>::new();
        touches.extend(self.touches.iter().map(Touch::borrowed));
        let entry = Entry { work: Work::Replay(Arc::clone(&self.replayed)), site: Location::caller() };
        // SAFETY: the log keeps the graph, its kernels and the blocks that it touches until it has run.
        let queue = |stream: &dyn backend::Stream, _| unsafe { stream.replay(&**self.replayed.graph.lock()) };
        device
            .with_room(|| timeline.submit(entry.clone(), &touches, queue))
            .map_err(|error| device.explain(error))
    }
}

impl Graph {
    /// Queues the recorded work on a device or a stream.
    #[track_caller]
    pub fn replay(&self, queue: &impl Queue) -> Result<()> {
        let Destination::Lane(lane) = queue.target().0 else {
            return Err(Error::invalid(
                "a graph cannot be replayed while recording another; record its work again",
            ));
        };
        if *lane.device != self.device {
            return Err(Error::invalid(format!(
                "a graph of {} cannot be replayed on {}",
                self.device, lane.device
            )));
        }
        self.device.usable()?;
        match &self.native {
            Some(native) => native.replay(lane),
            None => self.steps.iter().try_for_each(|step| step.queue(lane)),
        }
    }

    /// Changes the by-value argument called `name` of one launch, for later replays. Launches count from 0, in
    /// the order that they were recorded.
    pub fn set_argument<T: DeviceValue>(&mut self, launch: usize, name: &str, value: T) -> Result<()> {
        self.device.usable()?;
        let index = self.launches.get(launch).copied().unwrap_or(usize::MAX);
        let Some(Step { action: Action::Launch { kernel, parameters, types, .. }, .. }) =
            self.steps.get_mut(index)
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
        let bytes = &mut parameters[formal.place.offset..][..formal.place.size];
        bytes.fill(0);
        value.write_bytes(bytes);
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
