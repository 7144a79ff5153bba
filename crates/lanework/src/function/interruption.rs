//! Long compiles that a host language can stop. On a thread that is not watched, none of this applies.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};

use lanework_backend::{self as backend, interruption};
use lanework_plan::PointFunction;

use super::{Compiler, Executable, Stages};
use crate::{Error, ErrorKind, Result};

pub(crate) fn interrupted() -> Error {
    Error::backend(backend::Error::Interrupted)
}

/// Runs `job` on a thread of its own, which an interruption leaves behind: a driver's compiler cannot be stopped.
pub fn apart<T: Send + 'static>(job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    if !interruption::is_watched() {
        return job();
    }
    let (sender, outcome) = mpsc::channel();
    let builder = std::thread::Builder::new().name("lanework-compiler".into());
    let thread = builder.spawn(move || _ = sender.send(job()));
    let thread =
        thread.map_err(|error| Error::new(ErrorKind::Driver, format!("cannot start a thread: {error}")))?;
    loop {
        match outcome.recv_timeout(interruption::INTERVAL) {
            Err(RecvTimeoutError::Timeout) if interruption::is_asked() => return Err(interrupted()),
            Err(RecvTimeoutError::Timeout) => {}
            ended => {
                thread.join().unwrap_or_else(|panic| resume_unwind(panic));
                return ended.expect("a job that does not panic sends its outcome");
            }
        }
    }
}

impl Compiler {
    /// [`Compiler::build`] for a watched thread. A compile that was left behind ends at its next step.
    pub(super) fn build_apart(&self, function: &PointFunction, stages: Stages) -> Result<Executable> {
        let is_left = Arc::new(AtomicBool::new(false));
        let (asked, is_unwanted) = (self.clone(), is_left.clone());
        let compiler = self.clone().progress(move |step| {
            if is_unwanted.load(Ordering::Relaxed) {
                // Unlike `panic!`, this prints nothing.
                resume_unwind(Box::new(()));
            }
            asked.tell(step.stage, step.done, step.total);
        });
        let function = function.clone();
        apart(move || compiler.build(&function, stages))
            .inspect_err(|_| is_left.store(true, Ordering::Relaxed))
    }
}
