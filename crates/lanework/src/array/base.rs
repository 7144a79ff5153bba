//! Arrays and their views.

use std::fmt;
use std::ops::RangeBounds;

use super::strides::{Strides, count};
use super::{Expression, Lazy, Order};
use crate::{Buffer, Device, DeviceValue, Error, Readable, Result, Staged, View, ViewMut, Writable};

/// What holds the elements of an array: a [`Buffer`], a [`View`] or a [`ViewMut`].
///
/// ```
/// use lanework::array::{ArrayBase, Memory};
/// use lanework::prelude::*;
///
/// fn trace<M: Memory<Element = f32>>(matrix: &ArrayBase<M, 2>) -> lanework::Result<f32> {
///     matrix.diagonal().sum()
/// }
///
/// let identity = Array::eye(&Device::best()?, 3)?;
/// assert_eq!((trace(&identity)?, trace(&identity.view().slice(0, 1..)?)?), (3.0, 0.0));
/// # Ok::<(), lanework::Error>(())
/// ```
pub trait Memory: Readable<Self::Element> {
    /// The type of an element.
    type Element: DeviceValue;

    /// All of it.
    #[doc(hidden)]
    fn whole(&self) -> View<'_, Self::Element>;
}

macro_rules! memories {
    ($($memory:ty),*) => {$(
        impl<T: DeviceValue> Memory for $memory {
            type Element = T;

            fn whole(&self) -> View<'_, T> {
                self.slice(..).expect("the full range fits any buffer")
            }
        }
    )*};
}

memories!(Buffer<T>, View<'_, T>, ViewMut<'_, T>);

/// An array of `N` dimensions in a device's memory; see [`Array`], [`ArrayView`] and [`ArrayViewMut`].
///
/// [`Expression`] has the operations, with [`ArrayMath`](super::ArrayMath), [`ArrayTotals`](super::ArrayTotals) and
/// [`ArraySequences`](super::ArraySequences).
pub struct ArrayBase<M, const N: usize> {
    pub(super) memory: M,
    pub(super) strides: Strides<N>,
}

/// An array that owns its elements, which follow each other in row- or column-major [`Order`].
pub type Array<T, const N: usize> = ArrayBase<Buffer<T>, N>;

/// Some elements of an array, to read.
pub type ArrayView<'a, T, const N: usize> = ArrayBase<View<'a, T>, N>;

/// Some elements of an array, to read and write.
pub type ArrayViewMut<'a, T, const N: usize> = ArrayBase<ViewMut<'a, T>, N>;

impl<T: Copy, const N: usize> Clone for ArrayView<'_, T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Copy, const N: usize> Copy for ArrayView<'_, T, N> {}

pub(super) fn check_fills(shape: &[usize], given: usize) -> Result<()> {
    match count(shape)? {
        needed if needed == given => Ok(()),
        needed => {
            Err(Error::invalid(format!("the shape {shape:?} has {needed} elements, but {given} were given")))
        }
    }
}

impl<M: Memory, const N: usize> ArrayBase<M, N> {
    /// Gives a shape to a buffer, or to a view of one.
    pub fn from_buffer(buffer: M, shape: [usize; N], order: Order) -> Result<Self> {
        check_fills(&shape, buffer.whole().len())?;
        Ok(Self { memory: buffer, strides: Strides::dense(shape, order)? })
    }

    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.strides.shape
    }

    /// The elements from one index of each axis to the next.
    pub fn strides(&self) -> [isize; N] {
        self.strides.steps
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.strides.len()
    }

    /// Whether there is no element.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        self.memory.span().device()
    }

    /// All of it, to slice, transpose or broadcast without a copy.
    pub fn view(&self) -> ArrayView<'_, M::Element, N> {
        ArrayBase { memory: self.memory.whole(), strides: self.strides }
    }

    /// Copies the elements to the host, in row-major order.
    #[track_caller]
    pub fn to_vec(&self) -> Result<Vec<M::Element>> {
        if self.strides.is_dense(Order::RowMajor) && !self.is_empty() {
            return self
                .memory
                .whole()
                .slice(self.strides.offset..self.strides.offset + self.len())?
                .to_vec();
        }
        self.eval_as(Order::RowMajor)?.memory.to_vec()
    }

    /// Copies the elements to the host, in column-major order if they lie so.
    #[cfg(any(feature = "ndarray", feature = "npy"))]
    #[track_caller]
    pub(super) fn to_vec_in_own_order(&self) -> Result<(Order, Vec<M::Element>)> {
        if self.strides.is_dense(Order::ColumnMajor) && !self.strides.is_dense(Order::RowMajor) {
            return Ok((Order::ColumnMajor, self.view().transpose().to_vec()?));
        }
        Ok((Order::RowMajor, self.to_vec()?))
    }

    /// The same elements with the axes in reverse order.
    #[must_use]
    pub fn transpose(self) -> Self {
        Self { strides: self.strides.transpose(), ..self }
    }

    /// The same elements in another shape. Unless that only adds or drops axes of length 1, they must follow
    /// each other in row-major order.
    pub fn reshape<const K: usize>(self, shape: [usize; K]) -> Result<ArrayBase<M, K>> {
        Ok(ArrayBase { strides: self.strides.reshape(shape)?, memory: self.memory })
    }
}

impl<T: DeviceValue, const N: usize> Array<T, N> {
    /// Copies elements in row-major order to a device.
    #[track_caller]
    pub fn upload(device: &Device, shape: [usize; N], elements: &[T]) -> Result<Self> {
        check_fills(&shape, elements.len())?;
        Self::from_buffer(device.upload(elements)?, shape, Order::RowMajor)
    }

    /// A row-major array of zeros.
    #[track_caller]
    pub fn zeros(device: &Device, shape: [usize; N]) -> Result<Self> {
        Self::from_buffer(device.zeros(count(&shape)?)?, shape, Order::RowMajor)
    }

    /// The order of the elements. An array that has both is row-major.
    pub fn order(&self) -> Order {
        if self.strides.is_dense(Order::RowMajor) { Order::RowMajor } else { Order::ColumnMajor }
    }

    /// The elements, in [`order`](Self::order).
    pub fn buffer(&self) -> &Buffer<T> {
        &self.memory
    }

    /// The elements, to write.
    pub fn buffer_mut(&mut self) -> ViewMut<'_, T> {
        self.view_mut().memory
    }

    /// Gives up the shape.
    pub fn into_buffer(self) -> Buffer<T> {
        self.memory
    }
}

macro_rules! views {
    ($($view:ty),*) => {$(
        impl<T: DeviceValue, const N: usize> $view {
            /// The part in which the index of `axis` lies in `range`.
            pub fn slice(self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
                Ok(Self { strides: self.strides.slice(axis, range)?, ..self })
            }

            /// Every `step`th index of `axis`; from the last one backwards if `step` is negative.
            pub fn step_by(self, axis: usize, step: isize) -> Result<Self> {
                Ok(Self { strides: self.strides.step_by(axis, step)?, ..self })
            }

            /// The view whose axis `k` is `axes[k]` of this one.
            pub fn permute(self, axes: [usize; N]) -> Result<Self> {
                Ok(Self { strides: self.strides.permute(axes)?, ..self })
            }
        }
    )*};
}

views!(ArrayView<'_, T, N>, ArrayViewMut<'_, T, N>);

impl<'a, T: DeviceValue, const N: usize> ArrayView<'a, T, N> {
    /// The elements of a buffer in which `axes` come slowest first.
    pub(crate) fn of_packed(buffer: &'a Buffer<T>, shape: [usize; N], axes: [usize; N]) -> Result<Self> {
        let mut places = [0; N];
        (0..N).for_each(|place| places[axes[place]] = place);
        Self::from_buffer(buffer.slice(..)?, axes.map(|axis| shape[axis]), Order::RowMajor)?.permute(places)
    }

    /// Repeats it to fill `shape`. As in NumPy, the last axes are matched, and each must be equal or 1.
    pub fn broadcast<const K: usize>(self, shape: [usize; K]) -> Result<ArrayView<'a, T, K>> {
        Ok(ArrayBase { strides: self.strides.broadcast(shape)?, memory: self.memory })
    }
}

macro_rules! writable {
    ($($array:ty),*) => {$(
        impl<T: DeviceValue, const N: usize> $array {
            /// All of it, to slice and then to write.
            pub fn view_mut(&mut self) -> ArrayViewMut<'_, T, N> {
                ArrayBase { memory: self.memory.slice_mut(..).expect("the full range fits any buffer"), strides: self.strides }
            }
        }
    )*};
}

writable!(Array<T, N>, ArrayViewMut<'_, T, N>);

impl<M: Memory + Writable<M::Element>, const N: usize> ArrayBase<M, N> {
    /// Overwrites it with `values`, broadcast to its shape.
    #[track_caller]
    pub fn assign<'a, const K: usize>(
        &mut self,
        values: impl Expression<'a, K, Item = M::Element>,
    ) -> Result<()> {
        values.lazy().source?.store_into(&self.view())
    }

    /// Replaces each element by `function` of it and of the matching one of `other`.
    #[track_caller]
    pub fn update<'a, E: Expression<'a, K>, const K: usize>(
        &mut self,
        other: E,
        function: impl Fn(Staged<M::Element>, Staged<E::Item>) -> Staged<M::Element>,
    ) -> Result<()> {
        let updated: Lazy<M::Element, N> = self.view().lazy().zip_as(other.lazy(), function);
        updated.source?.store_into(&self.view())
    }
}

impl<M: Memory, const N: usize> fmt::Debug for ArrayBase<M, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} array of shape {:?} on {}",
            std::any::type_name::<M::Element>(),
            self.shape(),
            self.device()
        )
    }
}
