//! The list of the math library's functions.

use lanework::__private::dynamic::{HostLanguage, MathRow};
use pyo3::prelude::*;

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
