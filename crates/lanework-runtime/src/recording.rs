//! Listing work for a [`Graph`](crate::Graph).
//!
//! While a thread is inside [`Device::record`], its work goes to the recorder whichever queue it names, since
//! arrays and functions name none. Work that cannot be listed is refused, so nothing runs only once.

use std::any::TypeId;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::panic::Location;
use std::sync::{Arc, Weak};

use lanework_backend::{self as backend, Command};

use crate::allocation::{Allocation, Span, same_length};
use crate::device::Device;
use crate::loaded::LoadedKernel;
use crate::lock::Lock;
use crate::order::{LoggedWork, Mode, Touch, Work};
use crate::process::ParentOwned;
use crate::shape::{Geometry, Prepared};
use crate::{Error, ErrorKind, Result};

/// A [`Queue`](crate::Queue) that runs nothing, and lists its work for a [`Graph`](crate::Graph).
pub struct GraphRecorder {
    pub(crate) list: Lock<RecordedWork>,
    pub(crate) device: Device,
}

#[derive(Default)]
pub(crate) struct RecordedWork {
    pub steps: Vec<GraphStep>,
    pub buffers: Vec<Arc<Allocation>>,
    /// The buffers made while recording, each with its bytes.
    pub made: Vec<(Weak<Allocation>, usize, InitialContents)>,
    /// The first error of an operation that could not return it.
    pub failure: Option<Error>,
}

pub(crate) struct GraphStep {
    pub action: GraphAction,
    pub entry: LoggedWork,
    pub touches: Vec<Touch>,
}

pub(crate) enum GraphAction {
    Launch {
        kernel: Arc<LoadedKernel>,
        geometry: Geometry,
        parameters: Vec<u8>,
        types: Option<Vec<Option<TypeId>>>,
    },
    /// A copy or a fill.
    Memory(Command<'static>),
    Library(ParentOwned<Box<LibraryCall>>),
}

/// Has a library outside Lanework put its work on a stream.
pub(crate) type LibraryCall = dyn Fn(&dyn backend::Stream) -> backend::Result<()> + Send + Sync;

/// What a new buffer holds.
#[derive(Clone, Copy)]
pub(crate) enum InitialContents {
    Unspecified,
    Zeros,
    Uploaded,
}

thread_local! {
    /// With no destructor, it takes no heap and works while a thread exits. A [`RecordingScope`] empties it.
    static OPEN: RefCell<ManuallyDrop<Option<Arc<GraphRecorder>>>> = const { RefCell::new(ManuallyDrop::new(None)) };
}

/// Gives the thread its earlier recorder back when it is dropped.
pub struct RecordingScope(Option<Arc<GraphRecorder>>);

impl RecordingScope {
    pub(crate) fn enter(recorder: Option<Arc<GraphRecorder>>) -> Self {
        Self(OPEN.with_borrow_mut(|open| std::mem::replace(&mut **open, recorder)))
    }
}

impl Drop for RecordingScope {
    fn drop(&mut self) {
        OPEN.with_borrow_mut(|open| std::mem::swap(&mut **open, &mut self.0));
    }
}

/// Lets work run that belongs to a compile, or to the making of a graph.
pub fn pause_recording() -> RecordingScope {
    RecordingScope::enter(None)
}

/// Fails if this thread is recording. `what` is work that no graph can hold.
#[inline]
pub fn refuse_while_recording(what: &str) -> Result<()> {
    GraphRecorder::open().map_or(Ok(()), |_| Err(unrecordable(what)))
}

#[cold]
fn unrecordable(what: &str) -> Error {
    let message =
        format!("{what} cannot be recorded in a graph; do it outside `record`, between the replays");
    Error::new(ErrorKind::Unsupported, message)
}

impl GraphRecorder {
    /// The one that this thread is inside.
    #[inline]
    pub(crate) fn open() -> Option<Arc<Self>> {
        OPEN.with_borrow(|open| Option::clone(open))
    }

    /// The one that takes this thread's work for `device`.
    #[inline]
    pub(crate) fn open_for(device: &Device) -> Result<Option<Arc<Self>>> {
        match Self::open() {
            Some(recorder) if recorder.device != *device => {
                Err(unrecordable(&format!("work for {device}, which is not the recorder's device,")))
            }
            open => Ok(open),
        }
    }

    /// Tells the open recorder, if there is one, of a new buffer.
    #[inline]
    pub(crate) fn note_new(span: Span<'_>, contents: InitialContents) {
        if let Some(recorder) = Self::open().filter(|_| span.bytes > 0) {
            recorder.list.lock().made.push((Arc::downgrade(span.allocation), span.bytes, contents));
        }
    }

    fn add(&self, action: GraphAction, entry: LoggedWork, buffers: &[(Span<'_>, Mode)]) {
        let touches = buffers.iter().map(|(span, mode)| span.touch(*mode).to_owned()).collect();
        let mut list = self.list.lock();
        list.steps.push(GraphStep { action, entry, touches });
        list.buffers.extend(buffers.iter().map(|(span, _)| span.allocation.clone()));
    }

    /// A launch has `types` if `Graph::set_argument` counts it.
    pub(crate) fn add_launch(
        &self,
        launch: Prepared<'_>,
        buffers: &[(Span<'_>, Mode)],
        types: Option<Vec<Option<TypeId>>>,
    ) {
        let (kernel, parameters) = (launch.kernel.clone(), launch.parameters.to_vec());
        let action = GraphAction::Launch { kernel, geometry: launch.geometry, parameters, types };
        self.add(action, launch.entry(), buffers);
    }

    #[track_caller]
    pub(crate) fn add_memory(
        &self,
        action: GraphAction,
        (verb, bytes): (&'static str, usize),
        buffers: &[(Span<'_>, Mode)],
    ) {
        self.add(
            action,
            LoggedWork { work: Work::Memory { verb, bytes }, site: Location::caller() },
            buffers,
        );
    }

    #[track_caller]
    pub(crate) fn add_copy(&self, from: Span<'_>, to: Span<'_>) -> Result<()> {
        same_length(from.len, to.len)?;
        self.device.owns(from, || "the source".into())?;
        self.device.owns(to, || "the destination".into())?;
        let action =
            GraphAction::Memory(Command::Copy { to: to.address(), from: from.address(), bytes: to.bytes });
        self.add_memory(action, ("copy", to.bytes), &[(from, Mode::Read), (to, Mode::Overwrite)]);
        Ok(())
    }

    #[track_caller]
    pub(crate) fn add_zero(&self, span: Span<'_>) -> Result<()> {
        self.device.owns(span, || "the buffer".into())?;
        let action = GraphAction::Memory(Command::Zero { to: span.address(), bytes: span.bytes });
        self.add_memory(action, ("zero", span.bytes), &[(span, Mode::Overwrite)]);
        Ok(())
    }
}
