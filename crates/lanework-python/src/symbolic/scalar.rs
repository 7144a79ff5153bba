//! The base of the symbolic number. Its operators are the [`Operation`]s of `_value.OPERATORS`.

#![expect(unsafe_op_in_unsafe_fn, reason = "PyO3's own code, which counts as ours inside a macro of ours")]

use pyo3::basic::CompareOp;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{ffi, intern};

use super::Parts;
use super::limits::Limits;
use super::operation::Operation;
use crate::dtype::Dtype;
use crate::recorder::PyRecorder;
use crate::{Few, from_package};

type Object = Option<Py<PyAny>>;
type Outcome<'py> = PyResult<Bound<'py, PyAny>>;

#[pyclass(subclass, module = "lanework._native")]
#[derive(Default)]
pub struct Scalar {
    #[pyo3(get)]
    pub trace: Object,
    #[pyo3(get)]
    dtype: Object,
    /// The same, if devices have it.
    pub own_type: Option<Dtype>,
    pub handles: Parts,
    #[pyo3(get, set)]
    pub weak: bool,
    #[pyo3(get, set)]
    pub exact: bool,
    #[pyo3(get, set)]
    pub limits: Option<Limits>,
    #[pyo3(get, set)]
    stands_for: Object,
    #[pyo3(get, set)]
    wide: Object,
    #[pyo3(get, set)]
    exposure: Object,
    #[pyo3(get, set)]
    unsure: Object,
}

fn parts_of(handles: &[u64]) -> PyResult<Parts> {
    match *handles {
        [] => Ok([0, 0]),
        [real] => Ok([real, 0]),
        [real, imaginary] => Ok([real, imaginary]),
        _ => Err(PyValueError::new_err("a number has at most two handles")),
    }
}

impl Scalar {
    pub fn parts(&self) -> impl Iterator<Item = u64> {
        self.handles.into_iter().filter(|&handle| handle != 0)
    }

    pub fn is_usual(&self) -> bool {
        self.wide.is_none() && self.exposure.is_none() && self.unsure.is_none()
    }

    /// With no trace and no handles yet.
    #[inline]
    pub fn of_same_sort(&self, py: Python<'_>) -> Self {
        let Self { own_type, weak, exact, limits, .. } = *self;
        let dtype = self.dtype.as_ref().map(|dtype| dtype.clone_ref(py));
        let stands_for = self.stands_for.as_ref().map(|classes| classes.clone_ref(py));
        Self { dtype, own_type, weak, exact, limits, stands_for, ..Self::default() }
    }

    /// Its trace and the recorder of that, unless the trace has ended or is a rehearsal.
    pub fn home<'py>(&self, py: Python<'py>) -> Option<(Bound<'py, PyAny>, Bound<'py, PyRecorder>)> {
        let trace = self.trace.as_ref()?.bind(py);
        Some((trace.clone(), trace.getattr(intern!(py, "_recorder")).ok()?.cast_into_exact().ok()?))
    }
}

/// Whether the running code may be NumPy's, pandas' or xarray's, which `_plain.py` must judge.
fn is_called_by_library(py: Python<'_>) -> bool {
    // SAFETY: the thread is attached, and the result is null or a borrowed reference to the running frame's globals.
    let globals = unsafe { Borrowed::from_ptr_or_opt(py, ffi::PyEval_GetGlobals()) };
    let name =
        globals.and_then(|globals| globals.cast::<PyDict>().ok()?.get_item(intern!(py, "__name__")).ok()?);
    let name = name.as_ref().and_then(|name| name.cast::<PyString>().ok()?.to_str().ok());
    name.is_some_and(|name| ["numpy.", "pandas.", "xarray."].iter().any(|library| name.starts_with(library)))
}

fn operate<'py>(
    found: &PyOnceLock<Py<Operation>>,
    ufunc: &str,
    operands: &[Borrowed<'_, 'py, PyAny>],
) -> Outcome<'py> {
    let py = operands[0].py();
    let find =
        || PyResult::Ok(from_package!(py, "_value", "OPERATORS")?.get_item(ufunc)?.cast_into()?.unbind());
    let operation = found.get_or_try_init(py, find)?.get();
    if !is_called_by_library(py)
        && let Some(result) = operation.replayed(operands)?
    {
        return Ok(result);
    }
    operation.rule.bind(py).call1(PyTuple::new(py, operands)?)
}

/// The operator for the ufunc of this name.
macro_rules! operate {
    ($ufunc:literal, $($operand:expr),*) => {{
        static FOUND: PyOnceLock<Py<Operation>> = PyOnceLock::new();
        operate(&FOUND, $ufunc, &[$($operand.as_any().as_borrowed()),*])
    }};
}

macro_rules! methods {
    (unary: $($unary:ident $of_one:literal),*; binary: $($binary:ident $reflected:ident $of_two:literal),*; $($rest:tt)*) => {
        #[pymethods]
        impl Scalar {
            $(fn $unary<'py>(this: &Bound<'py, Self>) -> Outcome<'py> {
                operate!($of_one, this)
            })*

            $(fn $binary<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Outcome<'py> {
                operate!($of_two, this, other)
            }

            fn $reflected<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>) -> Outcome<'py> {
                operate!($of_two, other, this)
            })*

            $($rest)*
        }
    };
}

methods! {
    unary: __neg__ "negative", __pos__ "positive", __abs__ "absolute", __invert__ "invert";
    binary: __add__ __radd__ "add", __sub__ __rsub__ "subtract", __mul__ __rmul__ "multiply",
        __truediv__ __rtruediv__ "divide", __floordiv__ __rfloordiv__ "floor_divide", __mod__ __rmod__ "remainder",
        __and__ __rand__ "bitwise_and", __or__ __ror__ "bitwise_or", __xor__ __rxor__ "bitwise_xor",
        __lshift__ __rlshift__ "left_shift", __rshift__ __rrshift__ "right_shift";

    #[new]
    #[pyo3(signature = (trace=None, dtype=None, handles=Few::new(), weak=false))]
    fn new(
        trace: Option<Bound<'_, PyAny>>,
        dtype: Option<Bound<'_, PyAny>>,
        handles: Few<u64>,
        weak: bool,
    ) -> PyResult<Self> {
        let own_type = dtype.as_ref().and_then(|dtype| dtype.extract::<Dtype>().ok());
        if let Some(trace) = trace.as_ref().filter(|_| handles.len() == 2) {
            trace.setattr(intern!(trace.py(), "has_complex"), true)?;
        }
        let (trace, dtype) = (trace.map(Bound::unbind), dtype.map(Bound::unbind));
        Ok(Self { trace, dtype, own_type, handles: parts_of(&handles)?, weak, exact: weak, ..Self::default() })
    }

    #[getter]
    fn handles<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.handles[..self.parts().count()])
    }

    #[setter]
    fn set_handles(&mut self, handles: Few<u64>) -> PyResult<()> {
        parts_of(&handles).map(|parts| self.handles = parts)
    }

    fn conjugate<'py>(this: &Bound<'py, Self>) -> Outcome<'py> {
        operate!("conjugate", this)
    }

    fn __richcmp__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>, operator: CompareOp) -> Outcome<'py> {
        match operator {
            CompareOp::Lt => operate!("less", this, other),
            CompareOp::Le => operate!("less_equal", this, other),
            CompareOp::Eq => operate!("equal", this, other),
            CompareOp::Ne => operate!("not_equal", this, other),
            CompareOp::Gt => operate!("greater", this, other),
            CompareOp::Ge => operate!("greater_equal", this, other),
        }
    }

    fn __pow__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>, modulus: Option<&Bound<'py, PyAny>>) -> Outcome<'py> {
        match modulus {
            Some(_) => Ok(this.py().NotImplemented().into_bound(this.py())),
            None => operate!("power", this, other),
        }
    }

    fn __rpow__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, PyAny>, modulus: Option<&Bound<'py, PyAny>>) -> Outcome<'py> {
        match modulus {
            Some(_) => Ok(this.py().NotImplemented().into_bound(this.py())),
            None => operate!("power", other, this),
        }
    }
}
