//! A method that sees its arguments where Python has put them. To gather them for PyO3 takes a fifth of a launch's own time.

use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

use pyo3::exceptions::PySystemError;
use pyo3::prelude::*;
use pyo3::pyclass::boolean_struct::True;
use pyo3::types::{PyDict, PyString, PyTuple};
use pyo3::{PyClass, ffi, intern};

/// The attribute of the class that keeps its own method.
const GENERAL: &str = "_in_general";

type Objects<'a, 'py> = &'a [Bound<'py, PyAny>];

/// The arguments of a call.
pub struct CallArguments<'a, 'py> {
    pub positional: Objects<'a, 'py>,
    names: Option<Borrowed<'a, 'py, PyTuple>>,
    named: Objects<'a, 'py>,
}

impl<'a, 'py> CallArguments<'a, 'py> {
    /// The keywords that have these interned names, unless there is any other.
    #[inline]
    pub fn keywords<const N: usize>(
        &self,
        wanted: [&Bound<'py, PyString>; N],
    ) -> Option<[Option<&'a Bound<'py, PyAny>>; N]> {
        let mut found = [None; N];
        for (index, value) in self.named.iter().enumerate() {
            let name = self.names?.get_borrowed_item(index).ok()?.as_ptr();
            found[wanted.iter().position(|it| it.as_ptr() == name)?] = Some(value);
        }
        Some(found)
    }
}

/// A class with a method that loops repeat.
pub trait Repeated: PyClass<Frozen = True> + Sync {
    const METHOD: &str;

    /// `None` leaves the call to the class's own method, which takes every call.
    fn repeat<'py>(
        &self,
        py: Python<'py>,
        given: &CallArguments<'_, 'py>,
    ) -> PyResult<Option<Bound<'py, PyAny>>>;
}

/// Puts [`Repeated::repeat`] in front of the class's method.
pub fn install<T: Repeated>(py: Python<'_>) -> PyResult<()> {
    let class = py.get_type::<T>();
    let general = class.getattr(T::METHOD)?;
    class.setattr(GENERAL, &general)?;
    let text = format!(
        "{}{}\n--\n\n{}",
        T::METHOD,
        general.getattr("__text_signature__")?,
        general.getattr("__doc__")?
    );
    let definition = Box::leak(Box::new(ffi::PyMethodDef {
        ml_name: CString::new(T::METHOD)?.into_raw(),
        ml_meth: ffi::PyMethodDefPointer { PyCFunctionFastWithKeywords: called::<T> },
        ml_flags: ffi::METH_FASTCALL | ffi::METH_KEYWORDS,
        ml_doc: CString::new(text)?.into_raw(),
    }));
    // SAFETY: the definition is never freed, and its function has the convention that its flags name.
    let method =
        unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyDescr_NewMethod(class.as_type_ptr(), definition)) };
    class.setattr(T::METHOD, method?)
}

unsafe extern "C" fn called<T: Repeated>(
    this: *mut ffi::PyObject,
    arguments: *const *mut ffi::PyObject,
    count: ffi::Py_ssize_t,
    names: *mut ffi::PyObject,
) -> *mut ffi::PyObject {
    // SAFETY: Python calls a method with the GIL held, on an object of its class. `names` is null or a tuple, and
    // `arguments` has the positional ones and then one for each name. All outlive the call, and a `Bound` is a pointer.
    let (py, this, given) = unsafe {
        let py = Python::assume_attached();
        let names = Borrowed::from_ptr_or_opt(py, names).map(|names| names.cast_unchecked::<PyTuple>());
        let total = count as usize + names.map_or(0, |names| names.len());
        let all: Objects<'_, '_> =
            if total == 0 { &[] } else { slice::from_raw_parts(arguments.cast(), total) };
        let (positional, named) = all.split_at(count as usize);
        (py, Borrowed::from_ptr(py, this).cast_unchecked::<T>(), CallArguments { positional, names, named })
    };
    let call = || this.get().repeat(py, &given)?.map_or_else(|| in_general(&this, &given), Ok);
    let outcome = catch_unwind(AssertUnwindSafe(call))
        .unwrap_or_else(|_| Err(PySystemError::new_err(format!("`{}` has panicked", T::METHOD))));
    outcome.map(Bound::into_ptr).unwrap_or_else(|error| {
        error.restore(py);
        ptr::null_mut()
    })
}

#[inline(never)]
fn in_general<'py, T: Repeated>(
    this: &Bound<'py, T>,
    given: &CallArguments<'_, 'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, count) = (this.py(), given.positional.len());
    let all = (0..count + 1).map(|at| at.checked_sub(1).map_or(this.as_any(), |at| &given.positional[at]));
    let keywords = given.names.map(|_| PyDict::new(py));
    if let Some((names, keywords)) = given.names.zip(keywords.as_ref()) {
        names.iter().zip(given.named).try_for_each(|(name, value)| keywords.set_item(name, value))?;
    }
    py.get_type::<T>().getattr(intern!(py, GENERAL))?.call(PyTuple::new(py, all)?, keywords.as_ref())
}
