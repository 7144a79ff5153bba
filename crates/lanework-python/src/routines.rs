//! The routines for small matrices and tables, with handles as integers.

use lanework_record::{NdPlace, Node, Recorder, Result};
use lanework_routines::{Algorithm, Interpolation, Routine, TableView};
use pyo3::prelude::*;

use crate::dtype::Dtype;
use crate::error::OrRaise;
use crate::recorder::PyRecorder;

/// `shape` has the rows, the columns and the right sides.
#[pyfunction]
pub fn routine(
    py: Python<'_>,
    recorder: &mut PyRecorder,
    name: &str,
    shape: [usize; 3],
    is_complex: bool,
    operands: Vec<u64>,
) -> PyResult<Vec<Vec<u64>>> {
    let (PyRecorder(code, handles), [rows, columns, right_sides]) = (recorder, shape);
    let mut record = || -> Result<_> {
        let algorithm = Algorithm::named(name)?;
        let routine = Routine { algorithm, rows, columns, right_sides, is_complex, by_columns: false };
        let results = routine.record(code, &handles.nodes::<Vec<_>>(&operands)?)?;
        results.into_iter().map(|nodes| handles.of_nodes(nodes)).collect()
    };
    record().or_raise(py)
}

/// Real numbers, or one part of complex ones. It is used only with the recorder that it was made for.
#[pyclass(frozen, module = "lanework._native", name = "TableView")]
pub struct PyTableView(TableView);

/// Takes a step on some values that gives another.
fn step(
    py: Python<'_>,
    PyRecorder(code, handles): &mut PyRecorder,
    operands: &[u64],
    step: impl FnOnce(&mut Recorder, &[Node]) -> Result<Node>,
) -> PyResult<u64> {
    let node = handles.nodes::<Vec<_>>(operands).and_then(|nodes| step(code, &nodes));
    node.and_then(|node| handles.of_node(node)).or_raise(py)
}

#[pymethods]
impl PyTableView {
    /// `geometry` has the start, and then the length and the step of each axis. `bytes` are a stride and an offset.
    #[staticmethod]
    fn stored(
        py: Python<'_>,
        recorder: &mut PyRecorder,
        array: u64,
        geometry: (u64, Vec<u64>),
        bytes: (u32, u32),
        dtype: Dtype,
    ) -> PyResult<Self> {
        let PyRecorder(code, handles) = recorder;
        let mut view = || -> Result<_> {
            let mut view = NdPlace::clone(handles.array(array)?);
            let axes: Vec<_> = handles.nodes(&geometry.1)?;
            view.start = handles.node(geometry.0)?;
            view.axes = axes.as_chunks().0.iter().map(|&[length, step]| (length, step)).collect();
            TableView::stored(code, &view, bytes, dtype.scalar)
        };
        view().map(Self).or_raise(py)
    }

    #[staticmethod]
    fn held(py: Python<'_>, recorder: &PyRecorder, entries: Vec<u64>, shape: Vec<usize>) -> PyResult<Self> {
        recorder.1.nodes(&entries).and_then(|entries| TableView::held(entries, &shape)).map(Self).or_raise(py)
    }

    fn search(&self, py: Python<'_>, recorder: &mut PyRecorder, x: u64, after_equals: bool) -> PyResult<u64> {
        step(py, recorder, &[x], |code, x| self.0.search_sorted(code, x[0], after_equals))
    }

    fn entry(&self, py: Python<'_>, recorder: &mut PyRecorder, indices: Vec<u64>) -> PyResult<u64> {
        step(py, recorder, &indices, |code, indices| self.0.entry(code, indices))
    }

    /// With these as the values.
    fn interpolate(
        &self,
        py: Python<'_>,
        recorder: &mut PyRecorder,
        method: &str,
        axes: Vec<PyRef<'_, Self>>,
        point: Vec<u64>,
    ) -> PyResult<u64> {
        let axes: Vec<_> = axes.iter().map(|axis| axis.0.clone()).collect();
        step(py, recorder, &point, |code, point| {
            lanework_routines::interpolate(code, Interpolation::named(method)?, &axes, &self.0, point)
        })
    }
}
