//! NumPy's broadcasting, over the axes that are not those of one point.

use lanework::__private::dynamic::PointStrides;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::Few;
use crate::view::{RawArray, as_tuple};

/// An array, and how many of its last axes belong to one point.
#[derive(Clone, Copy)]
pub struct PointArray<'a> {
    pub view: &'a RawArray,
    pub inner_axes: usize,
}

impl<'a> PointArray<'a> {
    pub fn new(view: &'a RawArray, point_shape: &[usize]) -> PyResult<Self> {
        if view.shape.ends_with(point_shape) {
            return Ok(Self { view, inner_axes: point_shape.len() });
        }
        let (shape, point) = (as_tuple(&view.shape), as_tuple(point_shape));
        Err(PyValueError::new_err(format!("the shape {shape} does not end in that of a point, {point}")))
    }

    fn outer(self) -> &'a [usize] {
        &self.view.shape[..self.view.shape.len() - self.inner_axes]
    }

    /// The step, in scalars, along an axis of a grid that has `axes` of them.
    fn step(self, axis: usize, axes: usize) -> isize {
        let own = (axis + self.outer().len()).checked_sub(axes).filter(|&own| self.view.shape[own] != 1);
        own.map_or(0, |own| self.in_scalars(self.view.strides[own]))
    }

    fn in_scalars(self, bytes: isize) -> isize {
        bytes / self.view.dtype.scalar.size() as isize
    }

    /// Whether it has each point of the grid once, in order, with no gaps.
    fn is_dense(self, grid: &[usize]) -> bool {
        let count =
            |shape: &[usize]| shape.iter().fold(1usize, |count, &length| count.saturating_mul(length));
        self.view.is_row_major() && count(self.outer()) == count(grid)
    }
}

/// The shape of the grid of points.
pub fn grid(arrays: &[PointArray<'_>]) -> PyResult<Few<usize>> {
    let mut grid = Few::from_elem(1, arrays.iter().map(|array| array.outer().len()).max().unwrap_or(0));
    for array in arrays {
        for (shared, &length) in grid.iter_mut().rev().zip(array.outer().iter().rev()) {
            if *shared == 1 {
                *shared = length;
            } else if length != 1 && length != *shared {
                let shapes: Vec<_> = arrays.iter().map(|array| as_tuple(array.outer())).collect();
                return Err(PyValueError::new_err(format!(
                    "the shapes {} do not broadcast",
                    shapes.join(", ")
                )));
            }
        }
    }
    Ok(grid)
}

/// The strides of each array that is not dense; none if all are.
pub fn strides(grid: &[usize], arrays: &[PointArray<'_>]) -> Vec<Option<PointStrides>> {
    if arrays.iter().all(|array| array.is_dense(grid)) {
        return Vec::new();
    }
    let strides = |&array: &PointArray<'_>| {
        let RawArray { shape, strides, dtype, start, .. } = array.view;
        let inner = shape.iter().zip(strides).skip(array.outer().len());
        let inner = inner.map(|(&length, &stride)| (length, array.in_scalars(stride)));
        (!array.is_dense(grid)).then(|| PointStrides {
            start: start / dtype.scalar.size() as usize,
            points: (0..grid.len()).map(|axis| array.step(axis, grid.len())).collect(),
            scalars: inner.chain((dtype.parts() > 1).then_some((dtype.parts(), 1))).collect(),
        })
    };
    arrays.iter().map(strides).collect()
}
