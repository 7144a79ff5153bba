//! The math library's functions: their list, and their values for constants.

use lanework::__private::dynamic::{HostLanguage, Math, MathRow};
use lanework::Real;
use pyo3::{exceptions::PyTypeError, prelude::*};

type Spelling = Option<&'static str>;

/// For each: its name, whether it is complex, and the names of its ufunc and of SymPy's class.
#[pyfunction]
pub fn math_functions() -> Vec<(&'static str, bool, Spelling, Spelling)> {
    MathRow::all()
        .map(|row| {
            (row.name, row.is_complex, row.spelling(HostLanguage::Python), row.spelling(HostLanguage::SymPy))
        })
        .collect()
}

/// The value of the instruction with this name.
#[pyfunction]
pub fn math_value(name: &str, operands: Vec<f64>) -> PyResult<f64> {
    let function =
        Math::ALL.iter().find(|function| function.name() == name && function.arity() == operands.len());
    let missing = || PyTypeError::new_err(format!("no function `{name}` takes {} floats", operands.len()));
    let padded: [f64; Math::MAX_ARITY] = std::array::from_fn(|at| operands.get(at).copied().unwrap_or(0.0));
    Ok(f64::apply_math(*function.ok_or_else(missing)?, padded))
}
