//! Where the elements of an array lie in its buffer.

use std::ops::RangeBounds;

use crate::runtime::range_within;
use crate::{Error, Result};

/// Which axis of an array runs along its memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Order {
    /// The last axis, as in C and NumPy.
    #[default]
    RowMajor,
    /// The first axis, as in Fortran and Julia.
    ColumnMajor,
}

/// Element `index` is at `offset + index · steps`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Strides<const N: usize> {
    pub shape: [usize; N],
    pub steps: [isize; N],
    pub offset: usize,
}

/// The number of elements of a shape. Its sides that are not 0 must multiply to an `isize`, as strides do.
pub(crate) fn count(shape: &[usize]) -> Result<usize> {
    let product =
        shape.iter().try_fold(1isize, |product, &side| product.checked_mul(side.max(1).try_into().ok()?));
    product
        .map(|_| shape.iter().product())
        .ok_or_else(|| Error::invalid(format!("the shape {shape:?} has too many elements")))
}

/// The steps of an array with no gaps, whose shape has passed [`count`].
pub(crate) fn dense_steps(shape: &[usize], order: Order) -> Vec<isize> {
    let step = |axis: usize| {
        let faster = if order == Order::RowMajor { &shape[axis + 1..] } else { &shape[..axis] };
        faster.iter().map(|&side| side.max(1) as isize).product()
    };
    (0..shape.len()).map(step).collect()
}

/// The shape that two fill together. By NumPy's rule, their last axes are matched.
pub(crate) fn broadcast_shapes(left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    let (longer, shorter) = if left.len() < right.len() { (right, left) } else { (left, right) };
    let mut shape = longer.to_vec();
    for (joint, &side) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        if *joint == 1 {
            *joint = side;
        } else if side != 1 && side != *joint {
            return Err(Error::invalid(format!(
                "the shapes {left:?} and {right:?} do not match: each axis must have one length, or the length 1"
            )));
        }
    }
    count(&shape).map(|_| shape)
}

pub(crate) fn check_axis(shape: &[usize], axis: usize) -> Result<()> {
    if axis < shape.len() {
        Ok(())
    } else {
        Err(Error::invalid(format!("an array of shape {shape:?} has no axis {axis}")))
    }
}

/// All axes, with `last` after the others. Those must be distinct, and below `N`.
pub(crate) fn last_of<const N: usize>(last: &[usize]) -> [usize; N] {
    let mut axes = (0..N).filter(|axis| !last.contains(axis)).chain(last.iter().copied());
    std::array::from_fn(|_| axes.next().expect("each axis comes once"))
}

impl Strides<2> {
    pub fn diagonal(self) -> Strides<1> {
        let (side, step) = (self.shape[0].min(self.shape[1]), self.steps[0].wrapping_add(self.steps[1]));
        Strides { shape: [side], steps: [if side > 1 { step } else { 0 }], offset: self.offset }
    }
}

impl<const N: usize> Strides<N> {
    pub fn dense(shape: [usize; N], order: Order) -> Result<Self> {
        count(&shape)?;
        let steps = dense_steps(&shape, order);
        Ok(Self { shape, steps: std::array::from_fn(|axis| steps[axis]), offset: 0 })
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    /// Where an element is.
    pub fn position(&self, index: [usize; N]) -> Result<usize> {
        if (0..N).any(|axis| index[axis] >= self.shape[axis]) {
            return Err(Error::invalid(format!("the index {index:?} is outside the shape {:?}", self.shape)));
        }
        Ok(self.offset.wrapping_add_signed((0..N).map(|axis| index[axis] as isize * self.steps[axis]).sum()))
    }

    /// Whether the elements follow each other in `order`.
    pub fn is_dense(&self, order: Order) -> bool {
        let dense = dense_steps(&self.shape, order);
        self.len() == 0 || (0..N).all(|axis| self.shape[axis] == 1 || self.steps[axis] == dense[axis])
    }

    /// Moves the origin to `index` of `axis`, which must be within the array or just past it.
    pub fn skip(&mut self, axis: usize, index: usize) {
        if index < self.shape[axis] && self.len() > 0 {
            self.offset = self.offset.wrapping_add_signed(index as isize * self.steps[axis]);
        }
    }

    pub fn slice(mut self, axis: usize, range: impl RangeBounds<usize>) -> Result<Self> {
        check_axis(&self.shape, axis)?;
        let shape = self.shape;
        let range = range_within(range, shape[axis], format_args!("axis {axis} of the shape {shape:?}"))?;
        self.skip(axis, range.start);
        self.shape[axis] = range.len();
        Ok(self)
    }

    pub fn step_by(mut self, axis: usize, step: isize) -> Result<Self> {
        check_axis(&self.shape, axis)?;
        if step == 0 {
            return Err(Error::invalid("a step of 0 would never move; use `broadcast` to repeat an element"));
        }
        if step < 0 {
            self.skip(axis, self.shape[axis].saturating_sub(1));
        }
        self.shape[axis] = self.shape[axis].div_ceil(step.unsigned_abs());
        self.steps[axis] = if self.shape[axis] > 1 { self.steps[axis] * step } else { 0 };
        Ok(self)
    }

    pub fn permute(self, axes: [usize; N]) -> Result<Self> {
        if !(0..N).all(|axis| axes.contains(&axis)) {
            return Err(Error::invalid(format!(
                "{axes:?} does not name each axis of the shape {:?} once",
                self.shape
            )));
        }
        Ok(Self {
            shape: axes.map(|axis| self.shape[axis]),
            steps: axes.map(|axis| self.steps[axis]),
            ..self
        })
    }

    pub fn transpose(mut self) -> Self {
        self.shape.reverse();
        self.steps.reverse();
        self
    }

    /// By NumPy's rule: the last axes are matched, and one that is absent or of length 1 is repeated.
    pub fn broadcast<const M: usize>(self, shape: [usize; M]) -> Result<Strides<M>> {
        count(&shape)?;
        let refusal =
            || Error::invalid(format!("an array of shape {:?} cannot be broadcast to {shape:?}", self.shape));
        let (added, mut steps) = (M.checked_sub(N).ok_or_else(refusal)?, [0; M]);
        for axis in 0..N {
            if self.shape[axis] == shape[added + axis] {
                steps[added + axis] = self.steps[axis];
            } else if self.shape[axis] != 1 {
                return Err(refusal());
            }
        }
        Ok(Strides { shape, steps, offset: self.offset })
    }

    /// The same elements, read in row-major order, in another shape.
    pub fn reshape<const M: usize>(self, shape: [usize; M]) -> Result<Strides<M>> {
        let mut reshaped = Strides { offset: self.offset, ..Strides::dense(shape, Order::RowMajor)? };
        let refusal = |why| {
            Error::invalid(format!(
                "an array of shape {:?} cannot be reshaped to {shape:?}: {why}",
                self.shape
            ))
        };
        if reshaped.len() != self.len() {
            return Err(refusal("the numbers of elements differ"));
        }
        let long_axes =
            |shape: &[usize]| (0..shape.len()).filter(|&axis| shape[axis] != 1).collect::<Vec<_>>();
        let (from, to) = (long_axes(&self.shape), long_axes(&shape));
        if from.iter().map(|&axis| self.shape[axis]).eq(to.iter().map(|&axis| shape[axis])) {
            from.into_iter().zip(to).for_each(|(from, to)| reshaped.steps[to] = self.steps[from]);
        } else if !self.is_dense(Order::RowMajor) {
            return Err(refusal(
                "its elements are not in row-major order; copy it first with `eval_as(Order::RowMajor)`",
            ));
        }
        Ok(reshaped)
    }
}

/// A shape from outside, if it has `N` axes.
#[cfg(any(feature = "ndarray", feature = "npy"))]
pub(super) fn with_rank<const N: usize>(shape: &[usize]) -> Result<[usize; N]> {
    shape.try_into().map_err(|_| {
        Error::invalid(format!("the shape {shape:?} has {} axes, but {N} are needed", shape.len()))
    })
}
