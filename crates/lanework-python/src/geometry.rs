//! Whole arrays as arguments: those of a traced kernel, and the tables of a function.

use lanework::__private::dynamic::ArrayForm;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use smallvec::SmallVec;

use crate::view::RawArray;

/// The bytes of the argument that follows an array's buffer.
pub type Geometry = SmallVec<[u8; 64]>;

/// The axes whose lengths some code has as constants, with those lengths.
pub type FixedAxes = Vec<(usize, usize)>;

pub fn form(axes: usize, is_strided: bool) -> ArrayForm {
    match axes {
        _ if is_strided => ArrayForm::Strided(axes),
        1 => ArrayForm::Flat,
        _ => ArrayForm::Rows(axes),
    }
}

/// The form for which code is compiled.
pub fn form_of(view: &RawArray) -> ArrayForm {
    form(view.shape.len(), view.shape.is_empty() || !view.is_row_major())
}

pub fn of_view(view: &RawArray, form: ArrayForm) -> PyResult<Geometry> {
    let size = view.dtype.size() as isize;
    if view.shape.iter().zip(&view.strides).any(|(&length, stride)| length > 1 && stride % size != 0) {
        return Err(PyValueError::new_err("the strides of the array are not whole elements; copy it first"));
    }
    let words = form.geometry(
        &view.shape,
        view.strides.iter().map(|stride| stride / size),
        view.start / size as usize,
    );
    Ok(words.flat_map(u64::to_le_bytes).collect())
}

pub fn of_row_major(shape: &[usize], form: ArrayForm) -> impl Iterator<Item = u64> {
    form.geometry(shape, (1..=shape.len()).map(|next| shape[next..].iter().product::<usize>() as isize), 0)
}

pub fn has_lengths(shape: &[usize], fixed: &FixedAxes) -> bool {
    fixed.iter().all(|&(axis, length)| shape[axis] == length)
}

/// An array as a tracer is told of it. To the list it adds each axis whose length it takes for a constant.
pub fn described<'py>(py: Python<'py>, view: &RawArray) -> PyResult<Bound<'py, PyAny>> {
    let is_strided = matches!(form_of(view), ArrayForm::Strided(_));
    let fields = (view.dtype, PyTuple::new(py, view.shape.iter())?, is_strided, PyList::empty(py));
    crate::from_package!(py, "_declaring", "Supplied")?.call1(fields)
}

/// What the tracer has added to an array that was [`described`].
pub fn fixed_axes(described: &Bound<'_, PyAny>, view: &RawArray) -> PyResult<FixedAxes> {
    let axes: Vec<usize> = described.getattr("fixed")?.extract()?;
    Ok(axes.into_iter().filter_map(|axis| Some((axis, *view.shape.get(axis)?))).collect())
}
