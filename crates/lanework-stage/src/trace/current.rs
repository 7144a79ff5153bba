//! The thread's current trace: a recorder, the staged functions that are running, and the source position.

use std::cell::RefCell;
use std::fmt::{Display, Write};
use std::panic::{self, AssertUnwindSafe, Location};
use std::path::Path;

use lanework_ir::{Module, Site, SiteId};
use lanework_record::{CallStart, Error, Recorder, Result};
use rustc_hash::FxHashMap;

use super::kept::Kept;
use super::state::{CapturedCells, Fork, Handover, LoopNotes, SourceLine, Units};

/// `#[device]` calls inside one another.
const MAX_CALL_DEPTH: usize = 64;

thread_local! {
    /// A stack, since a traced function may compile another, or steal such work from a thread pool.
    static TRACES: RefCell<Vec<Trace>> = const { RefCell::new(Vec::new()) };
}

/// A staged function that is running.
struct Running {
    function: &'static str,
    caller: Option<SiteId>,
    /// Where its code starts, if that is to be a call.
    start: Option<CallStart>,
}

/// A recorder, with what Rust's staging adds to it.
pub struct Trace {
    pub(crate) recorder: Recorder,
    pub(crate) units: Units,
    pub(crate) loops: LoopNotes,
    pub(crate) forks: Vec<Fork>,
    pub(crate) handovers: Vec<Handover>,
    pub(crate) cells: CapturedCells,
    pub(super) kept: Kept,
    /// The stores and atomic operations so far.
    pub(crate) stores: usize,
    /// Copies of device memory that are lent out as `&mut`.
    pub(crate) loans: usize,
    /// Whether generated code makes the next call, so that its line is not the user's.
    pub(crate) is_bridging: bool,
    /// Whether what the outermost staged function calls stays a call: in a kernel, and in a unit.
    pub(crate) keeps_calls: bool,
    /// Files of other crates whose lines would tell a user nothing, like all of this crate's.
    machinery: &'static [&'static str],
    running: Vec<Running>,
    sites: FxHashMap<(usize, Option<SiteId>), Option<SiteId>>,
}

impl Trace {
    pub(crate) fn new(recorder: Recorder) -> Self {
        Self {
            recorder,
            units: Units::default(),
            loops: LoopNotes::default(),
            forks: Vec::new(),
            handovers: Vec::new(),
            cells: CapturedCells::default(),
            kept: Kept::default(),
            stores: 0,
            loans: 0,
            is_bridging: false,
            keeps_calls: false,
            machinery: &[],
            running: Vec::new(),
            sites: FxHashMap::default(),
        }
    }

    /// Places the next instructions at `source`, or leaves them at the user's last line if that is one of ours.
    pub fn move_to(&mut self, source: SourceLine) {
        let (function, caller) = self.running.last().map_or(("", None), |last| (last.function, last.caller));
        let site = *self.sites.entry((std::ptr::from_ref(source).addr(), caller)).or_insert_with(|| {
            let (file, line, column) = (source.file(), source.line(), source.column());
            let is_ours =
                Path::new(file!()).ancestors().nth(2).is_some_and(|root| Path::new(file).starts_with(root));
            let unroll = self.loops.site_hints.get(&(file, line, column)).copied();
            let site = Site { file: file.into(), line, column, function: function.into(), caller, unroll };
            (!is_ours && !self.machinery.contains(&file)).then(|| self.recorder.add_site(site).ok())?
        });
        if let Some(site) = site {
            self.step(|recorder| recorder.move_to(site));
        }
    }

    /// Places the next instructions at no line.
    pub(crate) fn forget_site(&mut self) {
        self.step(|recorder| recorder.move_to(SiteId::UNKNOWN));
    }

    fn site(&self) -> Option<SiteId> {
        Some(self.recorder.site()).filter(|&site| site != SiteId::UNKNOWN)
    }

    /// The staged functions that are running. With none, plain code runs alone.
    pub(crate) fn depth(&self) -> usize {
        self.running.len()
    }

    /// Enters a staged function, called from the current site if that is known.
    pub(crate) fn enter(&mut self, function: &'static str) {
        if self.depth() == MAX_CALL_DEPTH {
            self.forget_site();
            self.fail(format_args!(
                "`{function}` is called more than {MAX_CALL_DEPTH} calls deep; \
                 recursion must end by constants, so write a loop"
            ));
        }
        let start = (self.keeps_calls && self.depth() > 0).then(|| self.recorder.mark());
        self.running.push(Running { function, caller: self.site(), start });
    }

    pub(crate) fn leave(&mut self) {
        let Running { function, caller, start } = self.running.pop().expect("a staged function is running");
        self.step(|recorder| {
            recorder.move_to(caller.unwrap_or(SiteId::UNKNOWN))?;
            start.map_or(Ok(()), |start| recorder.keep_as_call(start, function))
        });
    }

    /// Takes a step of the recorder, and stops the trace if that refuses it.
    #[inline]
    pub(crate) fn step<T>(&mut self, step: impl FnOnce(&mut Recorder) -> Result<T>) -> T {
        step(&mut self.recorder).unwrap_or_else(|error| self.refuse(&error))
    }

    #[cold]
    fn refuse(&self, error: &Error) -> ! {
        match error {
            Error::Foreign(_) | Error::OutsideUnit => {
                self.fail("a symbolic value was used outside the call of `compile` that made it")
            }
            Error::OutsideRegion => {
                self.fail(format_args!("{error} through a cell or a captured variable; return it instead"))
            }
            Error::NeedsKernel => self.fail(format_args!("{error}; write a `#[kernel]`")),
            _ => self.fail(error),
        }
    }

    /// Stops the trace with an error at the current site.
    pub(crate) fn fail(&self, message: impl Display) -> ! {
        let (mut text, mut next, mut relation) = (message.to_string(), self.site(), "at");
        while let Some(site) = next.map(|site| &self.recorder.module()[site]) {
            let _ = write!(text, "\n  {relation} {}:{}:{}", site.file, site.line, site.column);
            (next, relation) = (site.caller, "called from");
        }
        if cfg!(panic = "abort") {
            panic!("{text}");
        }
        panic::resume_unwind(Box::new(Stopped(text)))
    }
}

/// Why a trace stopped. It unwinds to [`run`], as operators have no way to return an error.
struct Stopped(String);

/// Makes `trace` the thread's current one while `body` runs.
pub(crate) fn run<T>(trace: Trace, body: impl FnOnce() -> T) -> Result<(Recorder, T)> {
    TRACES.with_borrow_mut(|traces| traces.push(trace));
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    let trace = TRACES.with_borrow_mut(Vec::pop).expect("the trace was pushed above");
    match outcome.map_err(|payload| payload.downcast::<Stopped>()) {
        Ok(value) => Ok((trace.recorder, value)),
        Err(Ok(stopped)) => Err(Error::Trace(stopped.0)),
        Err(Err(users_panic)) => panic::resume_unwind(users_panic),
    }
}

/// Records the units that `body` defines, in a module that has no entry yet. Faults name no line of the files
/// `machinery`.
pub fn library<T>(machinery: &'static [&'static str], body: impl FnOnce() -> T) -> Result<(Module, T)> {
    let (recorder, value) = run(Trace { machinery, ..Trace::new(Recorder::function("", &[])) }, body)?;
    Ok((recorder.into_library()?, value))
}

/// Runs staged code of Rust's on another language's recorder. Its instructions have that recorder's current line.
pub fn within<T>(
    recorder: &mut Recorder,
    machinery: &'static [&'static str],
    body: impl FnOnce() -> T,
) -> Result<T> {
    let (site, mut lent) = (recorder.site(), Recorder::function("", &[]));
    std::mem::swap(recorder, &mut lent);
    // The recorder must come back after an error too.
    let caught = || panic::catch_unwind(AssertUnwindSafe(body));
    let (returned, outcome) = run(Trace { machinery, ..Trace::new(lent) }, caught)?;
    *recorder = returned;
    recorder.move_to(site)?;
    outcome.map_err(|payload| match payload.downcast::<Stopped>() {
        Ok(stopped) => Error::Trace(stopped.0),
        Err(other) => panic::resume_unwind(other),
    })
}

/// Gives `action` the current trace, if there is one.
#[inline]
pub(crate) fn try_with<T>(action: impl FnOnce(&mut Trace) -> T) -> Option<T> {
    TRACES.with_borrow_mut(|traces| traces.last_mut().map(action))
}

/// Gives `action` the current trace.
#[inline]
pub fn with<T>(action: impl FnOnce(&mut Trace) -> T) -> T {
    try_with(action).unwrap_or_else(|| {
        // A thread of the user's own passes this on to the trace that waits for it.
        let message = "a symbolic value was used outside the thread and the call of `compile` that made it";
        panic::resume_unwind(Box::new(Stopped(message.into())))
    })
}

/// Takes a step of the current recorder, at the caller's line. An error stops the trace.
#[inline]
#[track_caller]
pub fn record<T>(step: impl FnOnce(&mut Recorder) -> Result<T>) -> T {
    let source = Location::caller();
    with(|trace| {
        trace.move_to(source);
        trace.step(step)
    })
}

/// Stops the current trace with an error at the caller's line.
#[track_caller]
pub fn fail(message: impl Display) -> ! {
    let source = Location::caller();
    try_with(|trace| {
        trace.move_to(source);
        trace.fail(&message)
    });
    panic!("{message}")
}
