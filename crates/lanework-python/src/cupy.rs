//! CuPy's arrays, read from their attributes: that is quicker than its capsules, and has negative strides right.

use std::sync::{Mutex, PoisonError};

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyWeakrefReference;

use crate::Few;
use crate::dtype::Dtype;
use crate::import::numbers;
use crate::place::OpenDevice;
use crate::view::{Description, RawArray};

/// What stays the same for the life of a row-major array. Only its shape can be assigned.
#[derive(Clone, Copy)]
pub struct Dense {
    pub place: &'static OpenDevice,
    pub dtype: Dtype,
    pub address: u64,
    elements: usize,
}

/// A prime, since objects are aligned.
const SLOTS: usize = 251;

type Remembered = Option<(Py<PyWeakrefReference>, Dense)>;

/// Arrays that were passed lately, each at a slot that its identity decides. Locked only with the GIL held.
static RECENT: Mutex<[Remembered; SLOTS]> = Mutex::new([const { None }; _]);

/// Its memory. The work on it must be ordered with CuPy's current stream.
pub fn view(array: &Bound<'_, PyAny>) -> PyResult<RawArray> {
    let py = array.py();
    let memory = array.getattr(intern!(py, "data"))?;
    let place = OpenDevice::cuda(py, memory.getattr(intern!(py, "device_id"))?.extract()?)?;
    let description = Description {
        address: memory.getattr(intern!(py, "ptr"))?.extract()?,
        dtype: array.getattr(intern!(py, "dtype"))?.extract()?,
        shape: numbers(&array.getattr(intern!(py, "shape"))?)?,
        strides: Some(numbers(&array.getattr(intern!(py, "strides"))?)?),
        is_writable: true,
    };
    // SAFETY: CuPy frees in the order of its current stream, which every launch makes wait.
    unsafe { RawArray::lent(place, description) }
}

impl Dense {
    /// Of one of CuPy's arrays, if it is row-major.
    pub fn of(object: &Bound<'_, PyAny>) -> Option<Self> {
        let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = object.as_ptr().addr() % SLOTS;
        if let Some((weak, dense)) = &recent()[slot]
            && weak.bind(object.py()).upgrade().is_some_and(|alive| alive.is(object))
        {
            return Some(*dense);
        }
        let view = view(object).ok().filter(RawArray::is_row_major)?;
        let (address, elements) = (view.address(), view.shape.iter().product());
        let dense = Self { place: view.place, dtype: view.dtype, address, elements };
        let weak = PyWeakrefReference::new(object).ok()?.unbind();
        recent()[slot] = Some((weak, dense));
        Some(dense)
    }

    /// The shape that `array`, which this describes, has now.
    pub fn shape(&self, array: &Bound<'_, PyAny>) -> PyResult<Few<usize>> {
        match array.getattr(intern!(array.py(), "ndim"))?.extract()? {
            1usize => Ok(Few::from_elem(self.elements, 1)),
            _ => numbers(&array.getattr(intern!(array.py(), "shape"))?),
        }
    }
}
