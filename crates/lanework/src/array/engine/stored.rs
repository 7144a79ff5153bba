//! A chain's elements in memory, for code that takes an address and strides.

use super::steps::StepAction;
use super::{ChainStream, ErasedChain, WalkedArray};
use crate::array::Order;
use crate::array::strides::{count, dense_steps};
use crate::runtime::{Mode, Span};
use crate::{Buffer, DeviceValue, Result};

enum ElementOwner<'a, T> {
    Lent(Span<'a>),
    Own(Buffer<T>),
}

/// Strided elements, whose number of axes is known only at run time. An axis of length 1 has the step 0.
pub(crate) struct Stored<'a, T> {
    stream: ChainStream<'a>,
    holder: ElementOwner<'a, T>,
    pub offset: usize,
    pub shape: Vec<usize>,
    pub steps: Vec<isize>,
}

impl<'a, T: DeviceValue> Stored<'a, T> {
    /// The memory that holds them.
    pub fn span(&self) -> Span<'_> {
        match &self.holder {
            ElementOwner::Lent(span) => *span,
            ElementOwner::Own(buffer) => buffer.span(),
        }
    }

    pub(in crate::array) fn chain(&self) -> ErasedChain<'_> {
        let operand = WalkedArray::in_span::<T>(self.span(), self.offset, self.steps.clone());
        ErasedChain::of(self.stream.clone(), self.shape.clone(), operand)
    }

    /// Just their memory, if they follow each other in row-major order.
    pub fn by_rows(&self) -> Option<Span<'_>> {
        let (dense, len) = (dense_steps(&self.shape, Order::RowMajor), self.shape.iter().product());
        let follows = |axis: usize| self.shape[axis] == 1 || self.steps[axis] == dense[axis];
        (len > 0 && (0..dense.len()).all(follows)).then(|| self.span().part(self.offset, len))
    }

    /// A row-major copy.
    #[track_caller]
    pub fn repack(&self) -> Result<Self> {
        let Stored { holder, steps, .. } = self.chain().pack_by_rows::<T>()?;
        let ElementOwner::Own(buffer) = holder else { unreachable!("a copy is new") };
        let (stream, shape) = (self.stream.clone(), self.shape.clone());
        Ok(Self { stream, holder: ElementOwner::Own(buffer), offset: 0, shape, steps })
    }
}

impl<'a> ErasedChain<'a> {
    /// Its elements where they are, if it only reads an array.
    pub fn in_place<T>(&self) -> Option<Stored<'a, T>> {
        let StepAction::Read(read @ WalkedArray { memory: Some((span, _)), .. }) = self.last.action() else {
            return None;
        };
        let WalkedArray { offset, steps, .. } = read.with_axes(self.shape.len());
        let (stream, shape) = (self.stream.clone(), self.shape.clone());
        Some(Stored { stream, holder: ElementOwner::Lent(*span), offset, shape, steps })
    }

    /// Computes the elements into a new buffer, in which `axes` come slowest first. It gives the steps too.
    #[track_caller]
    pub fn pack<T: DeviceValue>(&self, axes: &[usize]) -> Result<(Buffer<T>, Vec<isize>)> {
        let buffer = self.stream.unfilled::<T>(count(&self.shape)?)?;
        let sides: Vec<_> = axes.iter().map(|&axis| self.shape[axis]).collect();
        let mut steps = vec![0; axes.len()];
        axes.iter().zip(dense_steps(&sides, Order::RowMajor)).for_each(|(&axis, step)| steps[axis] = step);
        let target = WalkedArray::in_span::<T>(buffer.span(), 0, steps).ready_to_repeat(&self.shape);
        let steps = target.steps.clone();
        self.run(Some((target, Mode::Overwrite)))?;
        Ok((buffer, steps))
    }

    #[track_caller]
    pub fn pack_by_rows<T: DeviceValue>(&self) -> Result<Stored<'a, T>> {
        let (buffer, steps) = self.pack(&Vec::from_iter(0..self.shape.len()))?;
        let (stream, shape) = (self.stream.clone(), self.shape.clone());
        Ok(Stored { stream, holder: ElementOwner::Own(buffer), offset: 0, shape, steps })
    }
}
