//! The solver of one path, with handles as integers. `_paths.py` arranges its operands.

use lanework_record::Result;
use lanework_routines::ode::{self, OdeMethod, PathEvent, PathProblem, PathStatus, Sampling};
use pyo3::prelude::*;

use crate::derivative::PyClosure;
use crate::error::OrRaise;
use crate::options::choice;
use crate::recorder::PyRecorder;

/// A [`PathProblem`].
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct PyPathProblem {
    slope: Py<PyClosure>,
    events: Vec<(Py<PyClosure>, [bool; 2])>,
    method: String,
    span: [u64; 2],
    start: Vec<u64>,
    relative_tolerance: u64,
    absolute_tolerances: Vec<u64>,
    first_step: u64,
    max_step: u64,
    has_fixed_steps: bool,
    max_steps: u64,
    /// The times whose samples are returned.
    times: Vec<f64>,
    /// Or else the tables of the times and of the samples, and the number of the path.
    written: Option<[u64; 3]>,
}

/// Gives the time, the status, the event and the two counts of steps; the state; and the samples.
#[pyfunction]
fn solve_path(py: Python<'_>, recorder: &mut PyRecorder, given: PyPathProblem) -> PyResult<[Vec<u64>; 3]> {
    let methods = [("explicit", OdeMethod::Explicit), ("stiff", OdeMethod::Stiff)];
    let (PyRecorder(code, handles), method) = (recorder, choice("method", &given.method, &methods)?);
    let event = |(function, crossings): &(Py<PyClosure>, _)| PathEvent {
        function: function.get().0.clone(),
        crossings: *crossings,
    };
    let mut record = || -> Result<_> {
        let sampling = match given.written {
            Some([times, values, path]) => Sampling::Written {
                times: code.table_memory(handles.array(times)?, false)?,
                values: code.table_memory(handles.array(values)?, true)?,
                path: handles.node(path)?,
            },
            None => Sampling::Returned(&given.times),
        };
        let problem = PathProblem {
            slope: &given.slope.get().0,
            events: &Vec::from_iter(given.events.iter().map(event)),
            method,
            span: [handles.node(given.span[0])?, handles.node(given.span[1])?],
            start: &handles.nodes::<Vec<_>>(&given.start)?,
            relative_tolerance: handles.node(given.relative_tolerance)?,
            absolute_tolerances: &handles.nodes::<Vec<_>>(&given.absolute_tolerances)?,
            first_step: handles.node(given.first_step)?,
            max_step: handles.node(given.max_step)?,
            has_fixed_steps: given.has_fixed_steps,
            max_steps: handles.node(given.max_steps)?,
            sampling,
        };
        let end = ode::solve_path(code, &problem)?;
        let single = vec![end.time, end.status, end.event, end.steps, end.rejected];
        Ok([handles.of_nodes(single)?, handles.of_nodes(end.state)?, handles.of_nodes(end.samples)?])
    };
    record().or_raise(py)
}

/// An end of the span is `None` unless it is one plain number.
#[pyfunction]
fn validate_times(py: Python<'_>, times: Vec<f64>, span: [Option<f64>; 2]) -> PyResult<()> {
    ode::validate_times(&times, span).or_raise(py)
}

#[pyfunction]
fn validate_single_span(py: Python<'_>, span: [f64; 2]) -> PyResult<()> {
    ode::validate_single_span(span).or_raise(py)
}

/// The number of each status, and its meaning.
#[pyfunction]
fn path_statuses() -> Vec<(i32, String)> {
    PathStatus::ALL.iter().map(|&status| (status as i32, status.to_string())).collect()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("DEFAULT_MAX_STEPS", ode::DEFAULT_MAX_STEPS)?;
    module.add_function(wrap_pyfunction!(solve_path, module)?)?;
    module.add_function(wrap_pyfunction!(validate_times, module)?)?;
    module.add_function(wrap_pyfunction!(validate_single_span, module)?)?;
    module.add_function(wrap_pyfunction!(path_statuses, module)?)
}
