//! The recorder's steps that take derivatives.

use lanework_record::{Closure, Node, OwnRule, Result, Wanted};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::dtype::Dtype;
use crate::error::OrRaise;
use crate::recorder::PyRecorder;

#[pyclass(frozen, module = "lanework._native", name = "Closure")]
pub struct PyClosure(pub Closure);

/// The results, and the row, the column and the value of each entry.
type Found = (Vec<u64>, Vec<(usize, usize, u64)>);

#[pymethods]
impl PyClosure {
    #[staticmethod]
    fn begin(py: Python<'_>, of: &mut PyRecorder, name: &str, parameters: Vec<Dtype>) -> PyResult<Vec<u64>> {
        let types: Vec<_> = parameters.iter().map(|dtype| dtype.scalar).collect();
        of.0.begin_closure(name, &types).and_then(|nodes| of.1.of_nodes(nodes)).or_raise(py)
    }

    #[staticmethod]
    fn end(py: Python<'_>, of: &mut PyRecorder, results: Vec<u64>) -> PyResult<Self> {
        of.1.nodes::<Vec<_>>(&results).and_then(|results| of.0.end_closure(&results)).map(Self).or_raise(py)
    }

    fn apply(&self, py: Python<'_>, of: &mut PyRecorder, arguments: Vec<u64>) -> PyResult<Vec<u64>> {
        let results = of.1.nodes::<Vec<_>>(&arguments).and_then(|nodes| of.0.apply_closure(&self.0, &nodes));
        results.and_then(|nodes| of.1.of_nodes(nodes)).or_raise(py)
    }

    fn refuse_moving_edges(&self, py: Python<'_>, of: &mut PyRecorder, arguments: Vec<u64>) -> PyResult<()> {
        let nodes = of.1.nodes::<Vec<_>>(&arguments).or_raise(py)?;
        lanework_routines::refuse_moving_edges(&mut of.0, &self.0, &nodes).or_raise(py)
    }

    /// `operands` are the arguments, and then the vector of a product.
    fn differentiate(
        &self,
        py: Python<'_>,
        of: &mut PyRecorder,
        operands: Vec<u64>,
        rows: usize,
        kind: &str,
    ) -> PyResult<Found> {
        let wanted: Wanted = kind.parse().map_err(PyValueError::new_err)?;
        let (PyRecorder(recorder, handles), parameters) = (of, self.0.parameters());
        let mut find = || -> Result<Found> {
            let operands: Vec<Node> = handles.nodes(&operands)?;
            let (arguments, vector) = operands.split_at(parameters.len().min(operands.len()));
            let found = recorder.differentiate(&self.0, arguments, rows, wanted, vector)?;
            let entries =
                found.entries.into_iter().map(|(row, column, it)| Ok((row, column, handles.of_node(it)?)));
            let entries = entries.collect::<Result<_>>()?;
            Ok((handles.of_nodes(found.values)?, entries))
        };
        find().or_raise(py)
    }

    #[staticmethod]
    fn stop_gradient(py: Python<'_>, of: &mut PyRecorder, value: u64) -> PyResult<u64> {
        of.1.node(value)
            .and_then(|node| of.0.stop_gradient(node))
            .and_then(|node| of.1.of_node(node))
            .or_raise(py)
    }

    #[staticmethod]
    fn with_rule(
        py: Python<'_>,
        of: &mut PyRecorder,
        unit: u64,
        rule: u64,
        is_reverse: bool,
    ) -> PyResult<u64> {
        let (unit, rule) = (of.1.unit(unit).or_raise(py)?, of.1.unit(rule).or_raise(py)?);
        of.0.with_rule(unit, OwnRule::one(rule, is_reverse)).map(|unit| of.1.of_unit(unit)).or_raise(py)
    }

    #[staticmethod]
    fn give_cotangents(py: Python<'_>, of: &mut PyRecorder, array: u64, cotangents: u64) -> PyResult<()> {
        let (array, cotangents) = (of.1.array(array).or_raise(py)?, of.1.array(cotangents).or_raise(py)?);
        of.0.give_cotangents(array, cotangents).or_raise(py)
    }
}
