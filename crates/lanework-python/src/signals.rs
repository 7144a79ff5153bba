//! Ctrl-C, and every other signal whose handler raises, during work that runs without the GIL.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Instant;

use lanework::__private::dynamic::{INTERVAL, watch};
use pyo3::prelude::*;

use crate::error::OrRaise;

type Tick = Rc<dyn Fn(Python<'_>) -> PyResult<()>>;

thread_local! {
    static TICK: RefCell<Option<Tick>> = const { RefCell::new(None) };
    /// What Python raised during this thread's work.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
    static LAST_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
    static IS_IN_HANDLER: Cell<bool> = const { Cell::new(false) };
}

/// Runs work that may take long, without the GIL. An exception from Python meanwhile stops it, and is the outcome.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    work: impl Send + FnOnce() -> lanework::Result<T>,
) -> PyResult<T> {
    let outcome = py.detach(|| watch(has_raised, work));
    RAISED.take().map_or_else(|| outcome.or_raise(py), Err)
}

/// Has `tick` called whenever `work` looks for signals.
pub fn ticking<T>(tick: impl Fn(Python<'_>) -> PyResult<()> + 'static, work: impl FnOnce() -> T) -> T {
    let outer = TICK.replace(Some(Rc::new(tick)));
    let outcome = work();
    TICK.set(outer);
    outcome
}

/// Ends the calls of the innermost [`ticking`].
pub fn stop_ticking() {
    TICK.take();
}

/// Runs Python code from within [`interruptible`], unless some has raised already.
pub fn call_back(action: impl FnOnce(Python<'_>) -> PyResult<()>) {
    if RAISED.with_borrow(Option::is_none) {
        RAISED.set(Python::try_attach(action).and_then(Result::err));
    }
}

/// Taking the GIL may mean waiting for another thread, so handlers are run at most once an [`INTERVAL`].
pub fn has_raised() -> bool {
    if !is_in_handler() && LAST_LOOK.get().is_none_or(|last| last.elapsed() >= INTERVAL) {
        IS_IN_HANDLER.set(true);
        let tick = TICK.with_borrow(Clone::clone);
        call_back(|py| py.check_signals().and_then(|()| tick.map_or(Ok(()), |tick| tick(py))));
        IS_IN_HANDLER.set(false);
        LAST_LOOK.set(Some(Instant::now()));
    }
    RAISED.with_borrow(Option::is_some)
}

/// Whether this thread runs a handler in the midst of its own work, which holds its stream.
pub fn is_in_handler() -> bool {
    IS_IN_HANDLER.get()
}
