//! The kernel that computes each element by itself.

use super::program::{ChainCode, KernelTemplate, TracedChain};
use super::steps::StepAction;
use super::walk::{OperandWalk, Walker};
use super::{ErasedChain, WalkedArray};
use crate::array::{ArrayView, Order};
use crate::runtime::{Mode, Span};
use crate::{DeviceValue, Error, Result, grid};

struct Elementwise {
    output: Option<usize>,
}

impl KernelTemplate for Elementwise {
    fn key(&self) -> (&'static str, [usize; 3]) {
        ("array_map", [self.output.unwrap_or(usize::MAX), 0, 0])
    }

    fn block_threads(&self) -> Option<usize> {
        None
    }

    fn trace(&self, code: &ChainCode, walker: &Walker) {
        let at = walker.advance(walker.origin(), 0, grid::index::__staged());
        let elements: Vec<_> = walker.load_inputs(&at).iter().map(|inputs| code.element(inputs)).collect();
        if let Some(output) = self.output {
            elements
                .iter()
                .enumerate()
                .for_each(|(lane, element)| walker.store(output, at[output], lane, element));
        }
    }
}

impl ErasedChain<'_> {
    /// Writes the elements to `target`, which the caller may write.
    #[track_caller]
    pub fn store_into<T: DeviceValue, const N: usize>(mut self, target: &ArrayView<T, N>) -> Result<()> {
        if !self.stretch(&target.shape()) {
            let (from, to) = (&self.shape, target.shape());
            return Err(Error::invalid(format!(
                "values of shape {from:?} cannot be written to an array of shape {to:?}"
            )));
        }
        let is_dense =
            [Order::RowMajor, Order::ColumnMajor].into_iter().any(|order| target.strides.is_dense(order));
        let fills = is_dense && target.len() == target.memory.len();
        let operand = WalkedArray::of(target).ready_to_repeat(&self.shape);
        self.run(Some((operand, if fills { Mode::Overwrite } else { Mode::Write })))
    }

    /// As [`store_into`](Self::store_into), of a chain that may read the target. It sees only the old elements.
    #[track_caller]
    pub fn store_over<T: DeviceValue, const N: usize>(self, target: &ArrayView<T, N>) -> Result<()> {
        let written = WalkedArray::of(target).ready_to_repeat(&target.shape());
        let is_target = |span: &Span| span.is_same(&target.memory.into_span());
        let conflicts = self.last.in_order().into_iter().any(|(action, _)| match action {
            StepAction::Read(read @ WalkedArray { memory: Some((span, _)), .. }) => {
                is_target(span) && !read.with_axes(N).is_same(&written)
            }
            StepAction::LookUp(lookup, _) => is_target(&lookup.span),
            _ => false,
        });
        if !conflicts {
            return self.store_into(target);
        }
        let copy = self.pack_by_rows::<T>()?;
        copy.chain().store_into(target)
    }

    /// Computes the elements, for what that writes through look-ups.
    #[track_caller]
    pub fn run_for_effect(&self) -> Result<()> {
        self.run(None)
    }

    #[track_caller]
    pub(super) fn run(&self, target: Option<(WalkedArray, Mode)>) -> Result<()> {
        let program = TracedChain::trace(self, None, None)?;
        if self.shape.contains(&0) {
            return Ok(());
        }
        let mut walk = OperandWalk::new(&program.inputs);
        let output = target.map(|(operand, mode)| walk.add(operand, mode));
        walk.set_group(0, &self.shape, 0..self.shape.len(), output);
        walk.widen(0, self.stream.device());
        program.launch(&Elementwise { output }, &walk, walk.map.count(0))
    }
}
