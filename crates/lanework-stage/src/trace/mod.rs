//! Tracing: running a function once with symbolic values, which record IR.

mod fork;
mod node;
mod recorder;
pub(crate) mod region;

use std::cell::RefCell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe, Location};

use lanework_ir::Module;

pub use fork::speculate;
pub(crate) use fork::{Fork, decide, each_path};
pub use node::Node;
pub(crate) use recorder::Body;
pub use recorder::{MAX_INSTRUCTIONS, Trace};

/// Why a function could not be recorded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// An argument is wrong.
    #[error("{0}")]
    Invalid(String),
    /// The function is too large or too deep.
    #[error("{0}")]
    Limit(String),
    /// The traced code does what device code cannot.
    #[error("{0}")]
    Trace(String),
}

/// A place in the user's source.
pub(crate) type Source = &'static Location<'static>;

thread_local! {
    /// A stack, since a traced function may compile another, or steal such work from a thread pool.
    static TRACES: RefCell<Vec<Trace>> = const { RefCell::new(Vec::new()) };
}

/// Why a trace stopped. It unwinds to [`run`], as operators have no way to return an error.
struct Failure(String);

/// Makes `trace` the thread's current one while `body` runs.
pub(crate) fn run<T>(trace: Trace, body: impl FnOnce() -> T) -> Result<(Trace, T), Error> {
    TRACES.with_borrow_mut(|traces| traces.push(trace));
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    let trace = TRACES.with_borrow_mut(Vec::pop).expect("the trace was pushed above");
    match outcome.map_err(|payload| payload.downcast::<Failure>()) {
        Ok(value) => Ok((trace, value)),
        Err(Ok(failure)) => Err(Error::Trace(failure.0)),
        Err(Err(users_panic)) => panic::resume_unwind(users_panic),
    }
}

/// Records the functions that `body` defines, in a module that has no entry yet. Faults name no line of the
/// files `machinery`.
pub fn library<T>(
    machinery: &'static [&'static str],
    body: impl FnOnce() -> T,
) -> Result<(Module, T), Error> {
    run(Trace::new("", &[], false).without_lines_of(machinery), body)
        .map(|(trace, value)| (trace.module, value))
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
        panic::resume_unwind(Box::new(Failure(message.into())))
    })
}

/// Gives `action` the current trace, with new instructions placed at the caller's line.
#[inline]
#[track_caller]
pub fn record<T>(action: impl FnOnce(&mut Trace) -> T) -> T {
    let source = Location::caller();
    with(|trace| {
        trace.move_to(source);
        action(trace)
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

fn unwind(message: String) -> ! {
    if cfg!(panic = "abort") {
        panic!("{message}");
    }
    panic::resume_unwind(Box::new(Failure(message)))
}
