//! The recorder, with handles as integers.

use lanework_record::ir::{CheckKind, Format, FormatPiece, Site, SiteId};
use lanework_record::{Checking, Handles, Node, Primitive, Recorder, Recording, Result};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::Few;
use crate::dtype::Dtype;
use crate::error::{OrRaise, released};
use crate::number::constant;

#[pyclass(module = "lanework._native", name = "Recorder")]
pub struct PyRecorder(Recorder, Handles);

#[pyclass(frozen, module = "lanework._native", name = "Recording")]
pub struct PyRecording(pub Recording);

impl PyRecorder {
    /// Takes a step on the nodes behind `operands`.
    fn step<T>(
        &mut self,
        operands: &[u64],
        step: impl FnOnce(&mut Recorder, &[Node]) -> Result<T>,
    ) -> Result<T> {
        step(&mut self.0, &self.1.nodes::<Few<_>>(operands)?)
    }

    /// As [`step`](Self::step), for one that gives a value.
    fn value(
        &mut self,
        py: Python<'_>,
        operands: &[u64],
        step: impl FnOnce(&mut Recorder, &[Node]) -> Result<Node>,
    ) -> PyResult<u64> {
        self.step(operands, step).and_then(|node| self.1.of_node(node)).or_raise(py)
    }
}

/// Where a method takes a dtype, a complex one stands for its parts.
#[pymethods]
impl PyRecorder {
    #[new]
    fn new() -> Self {
        let recorder = Recorder::function("", &[]);
        let handles = Handles::new(&recorder);
        Self(recorder, handles)
    }

    fn parameter(&mut self, py: Python<'_>, dtype: Dtype) -> PyResult<u64> {
        self.value(py, &[], |recorder, _| recorder.add_parameter(dtype.scalar))
    }

    fn constant(&mut self, number: &Bound<'_, PyAny>, dtype: Dtype) -> PyResult<u64> {
        self.1.of_node(Node::of(constant(number, dtype.scalar)?)).or_raise(number.py())
    }

    /// The number, if it is a constant.
    fn known<'py>(&self, py: Python<'py>, value: u64) -> PyResult<Option<Bound<'py, PyAny>>> {
        Ok(match self.1.node(value).or_raise(py)?.constant() {
            Some(known) if known.ty().is_float() => Some(known.to_f64().into_pyobject(py)?.into_any()),
            Some(known) => Some(known.integer().into_pyobject(py)?.into_any()),
            None => None,
        })
    }

    fn apply(&mut self, py: Python<'_>, name: &str, operands: Few<u64>) -> PyResult<u64> {
        let unknown = || PyValueError::new_err(format!("there is no operation {name:?}"));
        let operation = Primitive::named(name).ok_or_else(unknown)?;
        self.value(py, &operands, |recorder, nodes| recorder.apply(operation, nodes, Checking::WhenUsed))
    }

    fn cast(&mut self, py: Python<'_>, value: u64, dtype: Dtype) -> PyResult<u64> {
        let cast = Primitive::Cast(dtype.scalar);
        self.value(py, &[value], |recorder, nodes| recorder.apply(cast, nodes, Checking::WhenUsed))
    }

    fn guard(&mut self, py: Python<'_>, value: u64, ok: u64, message: &str) -> PyResult<u64> {
        let kind = CheckKind::Panic(Format { pieces: vec![FormatPiece::Text(message.into())] });
        self.value(py, &[value, ok], |recorder, nodes| recorder.guard(nodes[0], nodes[1], kind))
    }

    fn lookup(&mut self, py: Python<'_>, table: &[u8], dtype: Dtype, index: u64) -> PyResult<u64> {
        self.value(py, &[index], |recorder, nodes| recorder.lookup("table", dtype.scalar, table, nodes[0]))
    }

    /// Places the next operations at the last of these frames, each a file, a line and a function.
    fn move_to(&mut self, py: Python<'_>, frames: Vec<(String, u32, String)>) -> PyResult<()> {
        let mut caller = None;
        for (file, line, function) in frames {
            let site =
                Site { file: file.into(), line, column: 0, function: function.into(), caller, unroll: None };
            caller = Some(self.0.add_site(site).or_raise(py)?);
        }
        self.0.move_to(caller.unwrap_or(SiteId::UNKNOWN)).or_raise(py)
    }

    fn begin_unit(&mut self, py: Python<'_>, name: &str, parameters: Vec<Dtype>) -> PyResult<Vec<u64>> {
        let types: Vec<_> = parameters.iter().map(|dtype| dtype.scalar).collect();
        self.0.begin_unit(name, &types).and_then(|nodes| self.1.of_nodes(nodes)).or_raise(py)
    }

    fn end_unit(&mut self, py: Python<'_>, results: Vec<u64>) -> PyResult<u64> {
        self.step(&results, Recorder::end_unit).map(|unit| self.1.of_unit(unit)).or_raise(py)
    }

    fn abandon_unit(&mut self, py: Python<'_>) -> PyResult<()> {
        self.0.abandon_unit().or_raise(py)
    }

    fn call(&mut self, py: Python<'_>, unit: u64, arguments: Vec<u64>) -> PyResult<Vec<u64>> {
        let unit = self.1.unit(unit).or_raise(py)?;
        let results = self.step(&arguments, |recorder, nodes| recorder.call(unit, nodes));
        results.and_then(|nodes| self.1.of_nodes(nodes)).or_raise(py)
    }

    fn finish(&mut self, py: Python<'_>, results: Vec<u64>) -> PyResult<PyRecording> {
        released(py, || Ok(self.step(&results, Recorder::snapshot)?)).map(PyRecording)
    }
}
