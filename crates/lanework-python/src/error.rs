//! From Lanework's errors to Python's exceptions.

use lanework::{ErrorKind, Fault, FaultKind};
use pyo3::exceptions::{PyMemoryError, PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::from_package;
use crate::options::fields;

pub trait OrRaise<T> {
    fn or_raise(self, py: Python<'_>) -> PyResult<T>;
}

impl<T, E: Into<lanework::Error>> OrRaise<T> for Result<T, E> {
    #[inline]
    fn or_raise(self, py: Python<'_>) -> PyResult<T> {
        self.map_err(|error| exception(py, &error.into()).unwrap_or_else(|failure| failure))
    }
}

#[cold]
fn exception(py: Python<'_>, error: &lanework::Error) -> PyResult<PyErr> {
    let message = error.to_string();
    Ok(match (error.kind(), error.fault()) {
        (_, Some(found)) => PyErr::from_value(fault(py, found.clone())?),
        (ErrorKind::InvalidArgument, _) => PyValueError::new_err(message),
        (ErrorKind::Trace, _) => PyTypeError::new_err(message),
        (ErrorKind::OutOfMemory, _) => PyMemoryError::new_err(message),
        (kind, _) => {
            PyErr::from_value(from_package!(py, "_errors", "error")?.call1((message, format!("{kind:?}")))?)
        }
    })
}

fn fault(py: Python<'_>, mut fault: Fault) -> PyResult<Bound<'_, PyAny>> {
    // That is a line of this crate. The traceback has the user's.
    fault.launch = None;
    let frames: Vec<_> =
        fault.frames.iter().map(|frame| (&frame.file, frame.line, &frame.function)).collect();
    let position = <(u32, u32, u32)>::from;
    let details = fields!(py, fault; kernel device host point; block = position(fault.block), thread = position(fault.thread));
    if let FaultKind::Index { name, index, length } = &fault.kind {
        details.set_item("name", name)?;
        details.set_item("index", index)?;
        details.set_item("length", length)?;
    }
    let arguments = (fault.to_string(), format!("{:?}", fault.kind), frames, details);
    from_package!(py, "_errors", "fault")?.call1(arguments)
}

/// Runs something that may wait, without the GIL.
pub fn released<T: Send>(py: Python<'_>, work: impl Send + FnOnce() -> lanework::Result<T>) -> PyResult<T> {
    py.detach(work).or_raise(py)
}

/// The same exception, with a note of which argument it is about.
#[cold]
pub fn about(py: Python<'_>, error: PyErr, what: impl std::fmt::Display) -> PyErr {
    let message = format!("{what}: {}", error.value(py));
    if error.get_type(py).is(py.get_type::<PyTypeError>()) {
        PyTypeError::new_err(message)
    } else if error.get_type(py).is(py.get_type::<PyValueError>()) {
        PyValueError::new_err(message)
    } else {
        error
    }
}
