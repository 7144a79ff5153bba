//! Arrays as the arguments of kernels.

use std::ops::{Index, IndexMut};

use lanework_stage::entry::kernel::{slice_argument, value_argument};
use lanework_stage::stage::loan::Lender;
use lanework_stage::stage::place::TypedPlace;
use lanework_stage::stage::storage::{Root, ScalarStorage, Slice};
use lanework_stage::trace::{keep_owned, record};
use lanework_stage::value::Held;

use super::base::check_fills;
use super::strides::Strides;
use super::{Array, ArrayBase, Memory, Order};
use crate::runtime::{Arguments, Span, by_value, read, sealed, write};
use crate::{DeviceValue, Readable, Result, Staged, Val, Writable};

/// How a kernel sees an array: `&NdSlice<T, N>` is to an array or a view what `&[T]` is to a buffer.
///
/// ```
/// use lanework::prelude::*;
///
/// #[kernel]
/// fn differences(field: &NdSlice<f32, 2>, out: &mut NdSlice<f32, 2>) {
///     let (column, row) = grid::index_xy();
///     let [_, width] = field.shape();
///     out[[row, column]] = field[[row, (column + 1) % width]] - field[[row, column]];
/// }
///
/// let device = Device::best()?;
/// let field = Array::upload(&device, [1, 3], &[1.0, 4.0, 9.0])?;
/// let mut out = Array::zeros(&device, [1, 3])?;
/// differences::launch(&device, (3, 1), &field, &mut out)?;
/// assert_eq!(out.to_vec()?, [3.0, 5.0, -8.0]);
/// # Ok::<(), lanework::Error>(())
/// ```
///
/// The index of each axis is checked. [`NdSlice::new`] makes one on the host, to test such a function there.
#[derive(Clone, Debug, PartialEq)]
pub struct NdSlice<T, const N: usize> {
    elements: Vec<T>,
    strides: Strides<N>,
}

impl<T, const N: usize> NdSlice<T, N> {
    /// One in the host's memory, from elements in row-major order.
    pub fn new(shape: [usize; N], elements: Vec<T>) -> Result<Self> {
        check_fills(&shape, elements.len())?;
        Ok(Self { elements, strides: Strides::dense(shape, Order::RowMajor)? })
    }

    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.strides.shape
    }

    #[track_caller]
    fn position(&self, index: [usize; N]) -> usize {
        match self.strides.position(index) {
            Ok(position) => position,
            Err(outside) => panic!("{outside}"),
        }
    }
}

impl<T, const N: usize> Index<[usize; N]> for NdSlice<T, N> {
    type Output = T;

    #[track_caller]
    fn index(&self, index: [usize; N]) -> &T {
        &self.elements[self.position(index)]
    }
}

impl<T, const N: usize> IndexMut<[usize; N]> for NdSlice<T, N> {
    #[track_caller]
    fn index_mut(&mut self, index: [usize; N]) -> &mut T {
        let position = self.position(index);
        &mut self.elements[position]
    }
}

/// The shape, the steps and the offset, which a launch passes after the buffer.
type ArrayGeometry<const N: usize> = ([usize; N], [isize; N], usize);

/// The staged form of an [`NdSlice`].
#[derive(Clone)]
pub struct StagedArray<T, const N: usize> {
    buffer: TypedPlace<[T]>,
    geometry: Staged<ArrayGeometry<N>>,
}

impl<T, const N: usize> ScalarStorage for StagedArray<T, N> {}

impl<T, const N: usize> Root for StagedArray<T, N> {}

impl<T: Held + 'static, const N: usize> StagedArray<T, N> {
    pub(super) fn new(buffer: TypedPlace<[T]>, geometry: Staged<ArrayGeometry<N>>) -> Self {
        Self { buffer, geometry }
    }

    /// See [`NdSlice::shape`].
    pub fn shape(&self) -> [Val<usize>; N] {
        self.geometry.0
    }

    /// What an index expression starts at.
    pub fn place_named(&self, _: &str) -> Self {
        self.clone()
    }

    /// What a reference points to in a closure that writes the array.
    pub fn lend(&self, _: Lender) -> Box<Self> {
        Box::new(self.clone())
    }

    /// A shared reference in such a closure.
    pub fn share(&self, _: &dyn ScalarStorage) -> &'static Self {
        keep_owned(self.clone())
    }

    /// The same.
    pub fn share_value(&self, storage: &dyn ScalarStorage) -> &'static Self {
        self.share(storage)
    }

    /// The place of an element.
    #[track_caller]
    pub fn at(&self, index: [Val<usize>; N]) -> TypedPlace<T> {
        let (shape, steps, mut position) = self.geometry;
        for axis in 0..N {
            let name = self.buffer.name();
            let name = || if N == 1 { name.into() } else { format!("{name}, axis {axis}") };
            record(|recorder| recorder.check_index(index[axis].0, shape[axis].0, name));
            position += index[axis] * steps[axis].cast::<usize>();
        }
        // A raw launch may pass any geometry, so the buffer's own length is checked too.
        self.buffer.at(position)
    }
}

/// Declares the next two arguments of a kernel, which are one array.
pub fn array_argument<T: DeviceValue, const N: usize>(
    name: &str,
    writable: bool,
) -> StagedArray<Staged<T>, N> {
    let buffer = slice_argument::<T>(name, writable).elements();
    StagedArray::new(buffer, value_argument::<ArrayGeometry<N>>(&format!("{name}.geometry")))
}

/// Passes an array to be read.
pub fn read_array<M: Memory, const N: usize>(array: &ArrayBase<M, N>) -> impl Arguments {
    let Strides { shape, steps, offset } = array.strides;
    (read(&array.memory), by_value((shape, steps, offset)))
}

/// Passes an array to be written.
pub fn write_array<M: Memory + Writable<M::Element>, const N: usize>(
    array: &mut ArrayBase<M, N>,
) -> impl Arguments {
    let Strides { shape, steps, offset } = array.strides;
    (write(&mut array.memory), by_value((shape, steps, offset)))
}

// The elements of an array that owns them are its whole buffer.
impl<T> sealed::Sealed for Array<T, 1> {}

impl<T> Readable<T> for Array<T, 1> {
    #[inline]
    fn span(&self) -> Span<'_> {
        self.memory.span()
    }
}

impl<T> Writable<T> for Array<T, 1> {}
