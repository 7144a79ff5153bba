//! The progress of a compile, which its threads note and the waiting thread shows.

use std::sync::{Arc, Mutex, PoisonError};

use lanework::Compiler;
use pyo3::prelude::*;

use crate::from_package;
use crate::signals::{self, interruptible};

/// Runs `work`, which compiles with what it is given, under a bar of `_progress.py`.
pub fn shown<T: Send>(
    py: Python<'_>,
    (compiler, name): (Compiler, &str),
    work: impl Send + FnOnce(Compiler) -> lanework::Result<T>,
) -> PyResult<T> {
    let bar = from_package!(py, "_progress", "Bar")?.call1((format!("compiling {name}"),))?;
    let latest = Arc::new(Mutex::new(("plan", 0.0)));
    let (noted, drawn) = (latest.clone(), bar.clone().unbind());
    let compiler = compiler.progress(move |step| {
        *noted.lock().unwrap_or_else(PoisonError::into_inner) =
            (step.stage, step.done as f64 / step.total.max(1) as f64);
    });
    let draw = move |py: Python<'_>| {
        let state = *latest.lock().unwrap_or_else(PoisonError::into_inner);
        drawn.call_method1(py, "update", state).map(drop)
    };
    let outcome = signals::ticking(draw, || interruptible(py, || work(compiler)));
    bar.call_method0("close").and(outcome)
}
