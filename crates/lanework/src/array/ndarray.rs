//! Conversion to and from `ndarray`.

use ndarray::{ArrayD, Data, Dimension, ShapeBuilder};

use super::{Array, ArrayBase, Memory, Order};
use crate::{Device, DeviceValue, Error, Result};

impl<T: DeviceValue, const N: usize> Array<T, N> {
    /// Copies an `ndarray` array or view to a device. A column-major one stays so.
    #[track_caller]
    pub fn from_ndarray<S: Data<Elem = T>, D: Dimension>(
        device: &Device,
        array: &ndarray::ArrayBase<S, D>,
    ) -> Result<Self> {
        let shape = super::strides::with_rank(array.shape())?;
        match array.t().as_slice() {
            Some(columns) => Self::from_buffer(device.upload(columns)?, shape, Order::ColumnMajor),
            None => Self::upload(
                device,
                shape,
                array.as_standard_layout().as_slice().expect("a standard layout has no gaps"),
            ),
        }
    }
}

impl<M: Memory, const N: usize> ArrayBase<M, N> {
    /// Copies it to the host as an `ndarray` array, such as an `Array2<f32>`. A column-major one stays so.
    #[track_caller]
    pub fn to_ndarray<D: Dimension>(&self) -> Result<ndarray::Array<M::Element, D>> {
        let (order, elements) = self.to_vec_in_own_order()?;
        let array =
            ArrayD::from_shape_vec(self.shape().to_vec().set_f(order == Order::ColumnMajor), elements);
        array.and_then(ArrayD::into_dimensionality).map_err(|_| {
            Error::invalid(format!(
                "an array of shape {:?} does not have {} axes",
                self.shape(),
                D::NDIM.unwrap_or(N)
            ))
        })
    }
}
