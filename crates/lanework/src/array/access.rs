//! Reaching single elements and parts of an array, and copying a whole one.

use lanework_stage::value::leaves;

use super::axes::{Axes, OneFewer};
use super::engine::ErasedChain;
use super::strides::{Strides, check_axis};
use super::{Array, ArrayBase, ArrayView, ArrayViewMut, Expression, Memory, Order, RightSide, Selection};
use crate::{Device, DeviceValue, Error, Result, Writable};

impl<M: Memory, const N: usize> ArrayBase<M, N> {
    /// Waits for one element, and copies it to the host.
    #[track_caller]
    pub fn get(&self, index: [usize; N]) -> Result<M::Element> {
        let position = self.strides.position(index)?;
        Ok(self.memory.whole().slice(position..=position)?.to_vec()?[0])
    }

    /// As [`get`](Self::get), of an array that has just one element, such as the result of a reduction.
    #[track_caller]
    pub fn item(&self) -> Result<M::Element> {
        if self.len() != 1 {
            return Err(Error::invalid(format!(
                "`item` needs one element, but the shape is {:?}",
                self.shape()
            )));
        }
        self.get([0; N])
    }

    /// A view with the axes in reverse order: NumPy's `.T`.
    pub fn t(&self) -> ArrayView<'_, M::Element, N> {
        self.view().transpose()
    }

    /// The same elements without `axis`, which has the length 1, as after a reduction along it.
    pub fn squeeze<const K: usize>(self, axis: usize) -> Result<ArrayBase<M, K>>
    where
        Axes<N>: OneFewer<Fewer = Axes<K>>,
    {
        let shape = self.shape();
        check_axis(&shape, axis)?;
        if shape[axis] != 1 {
            return Err(Error::invalid(format!(
                "axis {axis} of the shape {shape:?} cannot be dropped: its length is not 1"
            )));
        }
        self.reshape(std::array::from_fn(|kept| shape[kept + usize::from(kept >= axis)]))
    }

    /// A copy on another device, or on its own.
    #[track_caller]
    pub fn to_device(&self, device: &Device) -> Result<Array<M::Element, N>> {
        let (packed, mut there) = (self.eval()?, device.allocate(self.len())?);
        device.copy(packed.buffer(), &mut there)?;
        Array::from_buffer(there, self.shape(), packed.order())
    }

    fn with_strides<const K: usize>(self, strides: Result<Strides<K>>) -> Result<ArrayBase<M, K>> {
        Ok(ArrayBase { strides: strides?, memory: self.memory })
    }
}

impl<'a, T: DeviceValue, const N: usize> ArrayView<'a, T, N> {
    /// The part that [`s!`](crate::s) selects.
    pub fn part<const K: usize>(self, selection: Selection<N, K>) -> Result<ArrayView<'a, T, K>> {
        self.with_strides(selection.apply(self.strides))
    }
}

macro_rules! parts {
    ($($array:ty, $matrix:ty);*) => {$(
        impl<T: DeviceValue, const N: usize> $array {
            /// The part that [`s!`](crate::s) selects, to read.
            pub fn part<const K: usize>(&self, selection: Selection<N, K>) -> Result<ArrayView<'_, T, K>> {
                self.view().part(selection)
            }

            /// The part that [`s!`](crate::s) selects, to write.
            pub fn part_mut<const K: usize>(&mut self, selection: Selection<N, K>) -> Result<ArrayViewMut<'_, T, K>> {
                let strides = selection.apply(self.strides);
                self.view_mut().with_strides(strides)
            }

            /// Overwrites one element.
            #[track_caller]
            pub fn set(&mut self, index: [usize; N], value: T) -> Result<()> {
                let position = self.strides.position(index)?;
                ArrayBase::from_buffer(self.memory.slice_mut(position..=position)?, [], Order::RowMajor)?.fill(value)
            }
        }

        impl<T: DeviceValue> $matrix {
            /// The elements whose two indices are equal, to write.
            pub fn diagonal_mut(&mut self) -> ArrayViewMut<'_, T, 1> {
                ArrayBase { strides: self.strides.diagonal(), memory: self.view_mut().memory }
            }
        }
    )*};
}

parts!(Array<T, N>, Array<T, 2>; ArrayViewMut<'_, T, N>, ArrayViewMut<'_, T, 2>);

impl<M: Memory> ArrayBase<M, 2> {
    /// The elements whose two indices are equal.
    pub fn diagonal(&self) -> ArrayView<'_, M::Element, 1> {
        ArrayBase { strides: self.strides.diagonal(), memory: self.memory.whole() }
    }
}

impl<T: DeviceValue, M: Memory<Element = T> + Writable<T>, const N: usize> ArrayBase<M, N> {
    /// Sets every element to `value`.
    #[track_caller]
    pub fn fill(&mut self, value: T) -> Result<()> {
        ErasedChain::constant(self.device().into(), leaves(value)).store_into(&self.view())
    }

    /// Overwrites the elements at which `mask` holds with the matching `values`, or with one number.
    #[track_caller]
    pub fn assign_where<'a, const K: usize>(
        &'a mut self,
        mask: impl Expression<'a, K, Item = bool>,
        values: impl RightSide<'a, T, N, Item = T>,
    ) -> Result<()> {
        let chosen =
            mask.lazy().choose::<T, N>(|device| values.erased(device), |_| self.view().lazy().erased());
        chosen.source?.store_into(&self.view())
    }

    /// Overwrites a part of it with values that are made from the array itself. They all see its old elements, as in
    /// NumPy, even where they overlap that part.
    ///
    /// ```
    /// use lanework::{prelude::*, s};
    ///
    /// let mut a = Array::upload(&Device::best()?, [4], &[1, 2, 3, 4])?;
    /// a.assign_within(s![1..], |a| Ok(a.part(s![1..])? + a.part(s![..-1])?))?; // a[1:] += a[:-1]
    /// assert_eq!(a.to_vec()?, [1, 3, 5, 7]);
    /// # Ok::<(), lanework::Error>(())
    /// ```
    #[track_caller]
    pub fn assign_within<'a, E: Expression<'a, J, Item = T>, const K: usize, const J: usize>(
        &'a mut self,
        part: Selection<N, K>,
        values: impl FnOnce(ArrayView<'a, T, N>) -> Result<E>,
    ) -> Result<()> {
        let whole = Self::view(self);
        values(whole)?.lazy().source?.store_over(&whole.part(part)?)
    }
}

impl<T: DeviceValue, const N: usize> Clone for Array<T, N> {
    /// A copy on the same device, in the same order.
    ///
    /// # Panics
    /// If the device has no room for it, or is lost. [`Expression::eval`] makes the same copy, and returns that error.
    #[track_caller]
    fn clone(&self) -> Self {
        let copy = || {
            let mut memory = self.device().default_stream().unfilled(self.len())?;
            self.device().copy(&self.memory, &mut memory).map(|()| memory)
        };
        match copy() {
            Ok(memory) => Self { memory, strides: self.strides },
            Err(error) => panic!("cannot clone an array: {error}"),
        }
    }
}
