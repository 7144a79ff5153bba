//! What a launch needs of a row-major array that is ours, CuPy's or PyTorch's, read as quickly as each allows.

use dlpark::ffi::{DLDeviceType, DLTensor};
use dlpark::python::consumer::exchange::ExchangeApi;
use lanework::Buffer;
use pyo3::intern;
use pyo3::prelude::*;

use crate::array::Array;
use crate::cupy::Dense;
use crate::dtype::Dtype;
use crate::import::ArrayKind;
use crate::place::{OpenDevice, OwnerStream};
use crate::{Few, owner};

pub struct Glance<'a> {
    pub address: u64,
    pub shape: Few<usize>,
    /// If the array is ours. The run time does not track another's.
    pub buffer: Option<&'a Buffer<u8>>,
}

/// The arrays of one call.
pub struct Glances {
    place: &'static OpenDevice,
    /// Each but [`OwnerStream::Shared`], once.
    pub owners: Few<OwnerStream>,
}

impl Glances {
    pub fn new(place: &'static OpenDevice) -> Self {
        Self { place, owners: Few::new() }
    }

    /// `None` for any other array, and for any that the general path would refuse.
    pub fn add<'a>(
        &mut self,
        object: &'a Bound<'_, PyAny>,
        dtype: Dtype,
        is_written: bool,
    ) -> Option<Glance<'a>> {
        let (glance, order) = if let Ok(array) = object.cast_exact::<Array>() {
            let view = &array.get().view;
            let suits = view.place == self.place && view.dtype == dtype && (view.is_writable || !is_written);
            let glance = (suits && view.is_row_major()).then(|| Glance {
                address: view.address(),
                shape: view.shape.clone(),
                buffer: Some(&view.buffer),
            });
            (glance?, array.get().order(object.py()).ok()?)
        } else {
            match ArrayKind::of(object).ok()? {
                ArrayKind::Cupy => {
                    let dense = Dense::of(object).filter(|it| it.place == self.place && it.dtype == dtype)?;
                    let glance =
                        Glance { address: dense.address, shape: dense.shape(object).ok()?, buffer: None };
                    (glance, OwnerStream::Cupy)
                }
                ArrayKind::Torch if self.place.is_cuda() => self.of_tensor(object, dtype)?,
                _ => return None,
            }
        };
        if is_written && order != OwnerStream::Cupy {
            owner::announce_write(object).ok()?;
        }
        if order != OwnerStream::Shared && !self.owners.contains(&order) {
            self.owners.push(order);
        }
        Some(glance)
    }

    fn of_tensor<'a>(&self, tensor: &Bound<'_, PyAny>, dtype: Dtype) -> Option<(Glance<'a>, OwnerStream)> {
        let py = tensor.py();
        let is_refused = tensor.getattr(intern!(py, "requires_grad")).ok()?.is_truthy().ok()?
            || tensor.call_method0(intern!(py, "is_neg")).ok()?.is_truthy().ok()?
            || dtype.is_complex && tensor.call_method0(intern!(py, "is_conj")).ok()?.is_truthy().ok()?;
        let api = ExchangeApi::from_object(tensor.as_borrowed()).ok()?.filter(|_| !is_refused)?;
        let read = |view: &DLTensor, stream: *mut std::ffi::c_void| {
            let is_here = view.device.device_type == DLDeviceType::CUDA
                && view.device.device_id as usize == self.place.device.ordinal();
            let axes = usize::try_from(view.ndim).ok().filter(|&axes| axes > 0 && !view.strides.is_null())?;
            // SAFETY: a tensor has a length and a stride for each axis, which last for this call.
            let [lengths, strides] =
                [view.shape, view.strides].map(|it| unsafe { std::slice::from_raw_parts(it, axes) });
            let follows = |next, (&length, &stride): (&i64, &i64)| {
                (length == 1 || stride == next).then_some(next * length)
            };
            lengths.iter().zip(strides).rev().try_fold(1, follows)?;
            let address = view.data.expose_provenance() as u64 + view.byte_offset;
            let glance = Glance {
                address,
                shape: lengths.iter().map(|&length| length as usize).collect(),
                buffer: None,
            };
            let suits = is_here && address != 0 && Dtype::from_dlpack(view.dtype).ok()? == dtype;
            suits.then(|| (glance, OwnerStream::of_stream(stream.expose_provenance())))
        };
        api.with_tensor_view_no_sync(tensor.as_borrowed(), read).ok()?
    }
}
