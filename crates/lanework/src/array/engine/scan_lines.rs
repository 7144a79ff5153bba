//! Scans along one axis. A *line* is one choice of the other axes' indices.
//!
//! Where there are many lines, and neighbouring ones lie side by side, each has a thread. Otherwise they are scanned as
//! one sequence, in which a flag stops each line from taking in what is before it.

use lanework_ir::Binary;
use lanework_stage::stage::flow::when;
use lanework_stage::trace::{Compute, Node};
use lanework_stage::value::Compares;

use super::program::{ChainCode, KernelTemplate, TracedChain};
use super::shared::{change_if, stride_loop};
use super::walk::{OperandWalk, Walker};
use super::{Combine, ErasedChain, WalkedArray};
use crate::array::Array;
use crate::array::strides::check_axis;
use crate::runtime::Mode;
use crate::{DeviceValue, Result, Val, grid};

const ACROSS: usize = 0;
const ALONG: usize = 1;

/// Lines that keep a GPU busy with a thread each.
const MANY_LINES: usize = 4096;

/// Neighbouring lines of this length share their cache lines.
const SHORT_LINE: usize = 16;

struct ThreadPerLine {
    output: usize,
}

impl KernelTemplate for ThreadPerLine {
    fn key(&self) -> (&'static str, [usize; 3]) {
        ("array_scan_lines", [self.output, 0, 0])
    }

    fn block_threads(&self) -> Option<usize> {
        None
    }

    fn trace(&self, code: &ChainCode, walker: &Walker) {
        let start = walker.advance(walker.origin(), ACROSS, grid::index::__staged());
        let first = code.element(&walker.load_inputs(&start)[0]);
        walker.store(self.output, start[self.output], 0, &first);
        stride_loop(1.into()..walker.count(ALONG), 1.into(), first, |index, before| {
            let at = walker.advance(&start, ALONG, index);
            let element = code.element(&walker.load_inputs(&at)[0]);
            code.check().inspect(|check| check(before, &element));
            let through = code.combine(before, &element);
            walker.store(self.output, at[self.output], 0, &through);
            through
        });
    }
}

/// The scalars of two flagged elements without their flags, and those flags.
fn unflag(pair: &[Node]) -> (Vec<Node>, [Val<bool>; 2]) {
    let (a, b) = pair.split_at(pair.len() / 2);
    let leaves = a.len() - 1;
    ([&a[..leaves], &b[..leaves]].concat(), [a, b].map(|element| Val::new(element[leaves])))
}

impl ErasedChain<'_> {
    /// Scans along `axis`, or else all elements in row-major order, into a new array of the chain's shape. `check` sees
    /// each result with the element after it.
    #[track_caller]
    pub fn scan_into<T: DeviceValue, const N: usize>(
        self,
        target: &Array<T, N>,
        axis: Option<usize>,
        combine: Combine,
        check: Option<Combine>,
    ) -> Result<()> {
        axis.map_or(Ok(()), |axis| check_axis(&self.shape, axis))?;
        let operand = WalkedArray::of(&target.view());
        let Some(axis) = axis.filter(|&axis| target.len() > self.shape[axis]) else {
            return self.scan_sequence(&operand, &Vec::from_iter(0..N), combine, check);
        };
        let (others, length) = ((0..N).filter(|&other| other != axis), self.shape[axis]);
        if length <= SHORT_LINE || target.len() / length >= MANY_LINES && operand.steps[axis] != 1 {
            let program = TracedChain::trace(&self, Some(combine), check)?;
            let mut walk = OperandWalk::new(&program.inputs);
            let output = walk.add(operand, Mode::Overwrite);
            walk.set_group(ACROSS, &self.shape, others, Some(output));
            walk.set_group(ALONG, &self.shape, axis..axis + 1, None);
            return program.launch(&ThreadPerLine { output }, &walk, walk.map.count(ACROSS));
        }
        let along = WalkedArray::position((0..N).map(|other| isize::from(other == axis)).collect());
        let indices = ErasedChain::of(self.stream.clone(), self.shape.clone(), along);
        let flagged = self.join(indices.map(|index| vec![Val::<usize>::new(index[0]).equals(0.into()).0]))?;
        let combine_flagged = |pair: &[Node]| {
            let (both, [earlier_starts, starts]) = unflag(pair);
            let mut combined = change_if(!starts, both[both.len() / 2..].to_vec(), |_| combine(&both));
            combined.push(earlier_starts.0.binary(Binary::Or, starts.0));
            combined
        };
        let check_flagged = |pair: &[Node]| {
            let (both, [_, starts]) = unflag(pair);
            when(!starts, &mut [], |_| _ = check.map(|check| check(&both)));
            Vec::new()
        };
        let axes: Vec<_> = others.chain([axis]).collect();
        flagged.scan_sequence(&operand, &axes, &combine_flagged, check.is_some().then_some(&check_flagged))
    }
}
