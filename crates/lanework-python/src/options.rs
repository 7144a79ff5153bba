//! The options of a compile, and its report.

use lanework::{Compiler, FloatMode, Plan, Report};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

/// What `lanework.compile` was told.
#[pyclass(frozen, module = "lanework._native")]
pub struct Options {
    pub name: String,
    pub device: Option<String>,
    plan: Option<Plan>,
    float_mode: FloatMode,
    fuse: bool,
}

/// The value of an option that is chosen by name.
pub fn choice<T: Copy>(option: &str, given: &str, choices: &[(impl AsRef<str>, T)]) -> PyResult<T> {
    choices.iter().find(|(name, _)| name.as_ref() == given).map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| format!("{:?}", name.as_ref())).collect();
        PyValueError::new_err(format!("`{option}` is one of {}, not {given:?}", names.join(", ")))
    })
}

fn named<T: Copy + ToString>(values: &[T]) -> Vec<(String, T)> {
    values.iter().map(|&value| (value.to_string(), value)).collect()
}

#[pymethods]
impl Options {
    #[new]
    fn new(
        name: String,
        device: Option<String>,
        plan: Option<&str>,
        float_mode: &str,
        fuse: bool,
    ) -> PyResult<Self> {
        let plan = plan.map(|plan| choice("plan", plan, &named(Plan::NAMED))).transpose()?;
        let float_mode = choice("float_mode", float_mode, &named(FloatMode::ALL))?;
        Ok(Self { name, device, plan, float_mode, fuse })
    }
}

impl Options {
    pub fn apply(&self, compiler: Compiler) -> Compiler {
        let compiler = compiler.name(&self.name).float_mode(self.float_mode).fuse(self.fuse);
        self.plan.into_iter().fold(compiler, Compiler::plan)
    }
}

/// A dict of the named fields.
macro_rules! fields {
    ($py:expr, $source:expr; $($field:ident)*; $($name:ident = $value:expr),*) => {{
        let fields = pyo3::types::PyDict::new($py);
        $(fields.set_item(stringify!($field), &$source.$field)?;)*
        $(fields.set_item(stringify!($name), $value)?;)*
        fields
    }};
}
pub(crate) use fields;

/// The fields of a `lanework.Report`.
pub fn report<'py>(py: Python<'py>, report: &Report) -> PyResult<Bound<'py, PyDict>> {
    Ok(fields!(py, report;
        name device reason operations optimised_operations peak_live_values kernels
        registers local_bytes shared_bytes scratch_bytes cached estimate;
        plan = report.plan.to_string(),
        arithmetic_floor = report.floors.arithmetic,
        bytes_floor = report.floors.bytes,
        bottleneck = report.bottleneck.to_string(),
        _description = serde_json::to_string(&report.description).expect("it is plain data"),
        compile_time = report.compile_time().as_secs_f64(),
        _text = report.to_string()
    ))
}
