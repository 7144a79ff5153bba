//! What a launch needs of a row-major array that is ours, CuPy's or PyTorch's, read as quickly as each allows.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::{mem, slice};

use dlpark::ffi::{DLDeviceType, DLTensor};
use dlpark::python::consumer::exchange::ExchangeApi;
use lanework::Buffer;
use pyo3::prelude::*;
use pyo3::types::{PyTuple, PyType, PyWeakrefReference};
use pyo3::{ffi, intern};

use crate::array::{Array, ArrayKind, cupy, owner};
use crate::cell::GilCell;
use crate::dtype::Dtype;
use crate::place::{OpenDevice, OwnerStream, Owners};
use crate::view::{Dense, RawArray};

/// An array with more takes the general path.
const MOST_AXES: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Lengths {
    axes: usize,
    each: [usize; MOST_AXES],
}

impl Lengths {
    #[inline]
    pub fn set(&mut self, lengths: impl ExactSizeIterator<Item = usize>) -> Option<()> {
        self.axes = lengths.len();
        self.each.get_mut(..self.axes)?.iter_mut().zip(lengths).for_each(|(own, length)| *own = length);
        Some(())
    }

    #[inline]
    pub fn get(&self) -> &[usize] {
        &self.each[..self.axes]
    }
}

pub struct Glance<'a> {
    pub address: u64,
    pub elements: usize,
    /// If the array is ours. The run time does not track another's.
    pub buffer: Option<&'a Buffer<u8>>,
}

/// An attribute of a class's objects, which is looked up once.
struct Attribute {
    descriptor: Py<PyAny>,
    get: ffi::descrgetfunc,
}

impl Attribute {
    fn of(class: &Bound<'_, PyType>, name: &str) -> Option<Self> {
        let descriptor = class.getattr(name).ok()?;
        // SAFETY: any class may be asked for a slot, and this one is null or has that type.
        let get: Option<ffi::descrgetfunc> =
            unsafe { mem::transmute(ffi::PyType_GetSlot(descriptor.get_type_ptr(), ffi::Py_tp_descr_get)) };
        Some(Self { get: get?, descriptor: descriptor.unbind() })
    }

    #[inline]
    fn read<'py>(&self, object: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
        // SAFETY: this is how Python calls a descriptor, which gives a new reference or raises.
        unsafe {
            let found = (self.get)(self.descriptor.as_ptr(), object.as_ptr(), object.get_type_ptr().cast());
            Bound::from_owned_ptr_or_err(object.py(), found).ok()
        }
    }
}

/// How the objects of a class are read.
enum ClassReader {
    Cupy { ndim: Attribute },
    Torch(TensorReader),
    None,
}

struct TensorReader {
    api: ExchangeApi,
    requires_grad: Attribute,
    is_neg: Py<PyAny>,
}

// SAFETY: the API is a table of functions that lasts as long as the process, and they are called with the GIL held.
unsafe impl Send for TensorReader {}
// SAFETY: likewise.
unsafe impl Sync for TensorReader {}

impl ClassReader {
    /// `None` once too many classes have been seen.
    #[inline]
    fn of(object: &Bound<'_, PyAny>) -> Option<&'static Self> {
        // It holds each class, so that no other gets its address.
        static KNOWN: [OnceLock<(Py<PyType>, ClassReader)>; 64] = [const { OnceLock::new() }; _];
        for slot in &KNOWN {
            if slot.get().is_none() {
                slot.set((object.get_type().unbind(), Self::new(object).unwrap_or(Self::None))).ok();
            }
            if let Some((class, reader)) = slot.get()
                && class.as_ptr() == object.get_type_ptr().cast()
            {
                return Some(reader);
            }
        }
        None
    }

    #[cold]
    fn new(object: &Bound<'_, PyAny>) -> Option<Self> {
        let class = object.get_type();
        match ArrayKind::of(object).ok()? {
            ArrayKind::Cupy => Some(Self::Cupy { ndim: Attribute::of(&class, "ndim")? }),
            ArrayKind::Torch => Some(Self::Torch(TensorReader {
                api: ExchangeApi::from_object(object.as_borrowed()).ok()??,
                requires_grad: Attribute::of(&class, "requires_grad")?,
                is_neg: class.getattr("is_neg").ok()?.unbind(),
            })),
            _ => None,
        }
    }
}

/// Of one of CuPy's arrays, if it is row-major. Only its shape can be assigned, so the rest is remembered.
#[inline]
fn dense_of_cupys(array: &Bound<'_, PyAny>) -> Option<Dense> {
    /// A prime, since objects are aligned.
    const SLOTS: usize = 251;
    type Remembered = Option<(Py<PyWeakrefReference>, Dense)>;
    /// Arrays that were passed lately, each at a slot that its identity decides.
    static RECENT: GilCell<[Remembered; SLOTS]> = GilCell::new([const { None }; _]);
    let (py, slot) = (array.py(), array.as_ptr().addr() % SLOTS);
    let known = RECENT.with(py, |recent| {
        let (weak, dense) = recent[slot].as_ref()?;
        weak.bind(py).upgrade()?.is(array).then_some(*dense)
    });
    known.or_else(|| {
        let dense = cupy::view(array).ok().as_ref().and_then(RawArray::dense)?;
        let weak = PyWeakrefReference::new(array).ok()?.unbind();
        if let Some((replaced, _)) = RECENT.with(py, |recent| recent[slot].replace((weak, dense))) {
            replaced.drop_ref(py);
        }
        Some(dense)
    })
}

/// The arrays of one call.
pub struct Glances {
    place: &'static OpenDevice,
    pub owners: Owners,
    /// Of the array that was added last.
    pub shape: Lengths,
}

impl Glances {
    #[inline]
    pub fn new(place: &'static OpenDevice) -> Self {
        Self { place, owners: Owners::default(), shape: Lengths::default() }
    }

    /// `None` for any other array, and for any that the general path would refuse.
    #[inline]
    pub fn add<'a>(
        &mut self,
        object: &'a Bound<'_, PyAny>,
        dtype: Dtype,
        is_written: bool,
    ) -> Option<Glance<'a>> {
        let (py, place) = (object.py(), self.place);
        let suits = |dense: &Dense| dense.place == place && dense.dtype == dtype;
        if let Ok(array) = object.cast_exact::<Array>() {
            let Array { view, dense, .. } = array.get();
            let dense = dense.as_ref().filter(|dense| suits(dense) && (view.is_writable || !is_written))?;
            self.shape.set(view.shape.iter().copied())?;
            self.owners.add(array.get().order(py).ok()?);
            if is_written {
                owner::announce_write(object).ok()?;
            }
            return Some(Glance {
                address: dense.address,
                elements: dense.elements,
                buffer: Some(&view.buffer),
            });
        }
        match ClassReader::of(object)? {
            ClassReader::Cupy { ndim } => {
                let Dense { address, elements, .. } = dense_of_cupys(object).filter(suits)?;
                if ndim.read(object)?.extract::<isize>().ok()? == 1 {
                    self.shape.set([elements].into_iter())?;
                } else {
                    let shape = object.getattr(intern!(py, "shape")).ok()?.cast_into::<PyTuple>().ok()?;
                    self.shape.set(shape.iter_borrowed().map(|length| length.extract().unwrap_or(0)))?;
                }
                self.owners.add(OwnerStream::Cupy);
                Some(Glance { address, elements, buffer: None })
            }
            ClassReader::Torch(reader) if place.is_cuda() => {
                let glance = self.add_tensor(reader, object, dtype)?;
                if is_written {
                    owner::count_write(object).ok()?;
                }
                Some(glance)
            }
            _ => None,
        }
    }

    fn add_tensor<'a>(
        &mut self,
        reader: &TensorReader,
        tensor: &Bound<'_, PyAny>,
        dtype: Dtype,
    ) -> Option<Glance<'a>> {
        let py = tensor.py();
        let is_refused = reader.requires_grad.read(tensor)?.is_truthy().ok()?
            || reader.is_neg.bind(py).call1((tensor,)).ok()?.is_truthy().ok()?
            || dtype.is_complex && tensor.call_method0(intern!(py, "is_conj")).ok()?.is_truthy().ok()?;
        let read = |view: &DLTensor, stream: *mut c_void| {
            let is_here = view.device.device_type == DLDeviceType::CUDA
                && view.device.device_id as usize == self.place.device.ordinal();
            let axes = usize::try_from(view.ndim).ok().filter(|&axes| axes > 0 && !view.strides.is_null())?;
            // SAFETY: a tensor has a length and a stride for each axis, which last for this call.
            let [lengths, strides] =
                [view.shape, view.strides].map(|it| unsafe { slice::from_raw_parts(it, axes) });
            let follows = |next, (&length, &stride): (&i64, &i64)| {
                (length == 1 || stride == next).then_some(next * length)
            };
            let elements = lengths.iter().zip(strides).rev().try_fold(1, follows)? as usize;
            self.shape.set(lengths.iter().map(|&length| length as usize))?;
            self.owners.add(OwnerStream::of_stream(stream.expose_provenance()));
            let address = view.data.expose_provenance() as u64 + view.byte_offset;
            (is_here && address != 0 && dtype.is_dlpacks(view.dtype)).then_some(Glance {
                address,
                elements,
                buffer: None,
            })
        };
        if is_refused {
            None
        } else {
            reader.api.with_tensor_view_no_sync(tensor.as_borrowed(), read).ok()?
        }
    }
}
