//! The kernel that reduces some axes.
//!
//! The terms of each result are dealt out to some lanes of one or several blocks. No lane is left without a term,
//! so no neutral element is needed. Where several blocks share a result, the same kernel reduces their parts.

use std::rc::Rc;

use lanework_stage::stage::flow::when;
use lanework_stage::trace::Node;
use lanework_stage::value::{Compares, Layout};

use super::program::{ChainCode, KernelTemplate, TracedChain};
use super::shared::{Board, block_threads, change_if, stride_loop};
use super::walk::{OperandWalk, Walker};
use super::{Combine, ErasedChain, WalkedArray};
use crate::array::Array;
use crate::runtime::{Mode, Span};
use crate::{DeviceKind, DeviceValue, Result, Val, block};

/// The group of the axes that stay.
const KEPT: usize = 0;
const REDUCED: usize = 1;

/// Loads that a thread has in flight.
const UNROLL: usize = 4;

/// Terms that a thread combines in a row. It bounds the rounding error of a sum.
const MAX_TERMS: usize = 64;

/// A lane gets through this many terms sooner than a second launch starts.
const FEW_TERMS: usize = 16;

/// Blocks that keep a large GPU busy. It is the same for every device, so that the order of a sum is too.
const ENOUGH_BLOCKS: usize = 1024;

/// Threads side by side where neighbouring results lie side by side in memory.
const COALESCED_THREADS: usize = 32;

/// On the CPU device, so many lanes run in step, and each block of them reads one stretch of a line of [`LONG_LINE`]
/// terms or more from its start to its end.
const CPU_LANES: usize = 32;
const LONG_LINE: usize = 1024;

struct Reduce {
    threads: usize,
    /// Threads of a block that share a result.
    lanes: usize,
    /// Whether neighbours in memory belong to one result.
    is_along_memory: bool,
    /// Whether each block that shares a result has a stretch of its terms; otherwise they take turns.
    is_in_stretches: bool,
    output: usize,
}

/// Combines neighbours first.
fn tree(code: &ChainCode, mut terms: Vec<Vec<Node>>, results: usize) -> Vec<Node> {
    while terms.len() > results {
        let later = terms.split_off(terms.len() / 2);
        terms = terms.iter().zip(&later).map(|(a, b)| code.combine(a, b)).collect();
    }
    terms.concat()
}

impl KernelTemplate for Reduce {
    fn key(&self) -> (&'static str, [usize; 3]) {
        let order = usize::from(self.is_along_memory) + usize::from(self.is_in_stretches);
        ("array_reduce", [self.threads, self.lanes, order])
    }

    fn block_threads(&self) -> Option<usize> {
        Some(self.threads)
    }

    fn trace(&self, code: &ChainCode, walker: &Walker) {
        let (thread, side_by_side) = (block::thread::__staged(), self.threads / self.lanes);
        let (lane, slot, lane_spacing) = match self.is_along_memory {
            true => (thread % self.lanes, thread / self.lanes, 1),
            false => (thread / side_by_side, thread % side_by_side, side_by_side),
        };
        let [blocks_across, parts, part_size] = walker.extras()[..] else {
            unreachable!("`reduce_operand` gives three")
        };
        let part = (block::index::__staged().cast::<u32>() / blocks_across.cast::<u32>()).cast::<usize>();
        let result = (block::index::__staged() - part * blocks_across) * side_by_side + slot;
        // A surplus thread repeats the last result, so that it reaches the barriers with valid values.
        let start = walker.advance(walker.origin(), KEPT, result.min(walker.count(KEPT) - 1));

        let (results, leaves) = (if self.is_along_memory { 1 } else { walker.width() }, code.types().len());
        let merge = |a: &[Node], b: &[Node]| -> Vec<Node> {
            (0..results)
                .flat_map(|result| {
                    code.combine(&a[result * leaves..][..leaves], &b[result * leaves..][..leaves])
                })
                .collect()
        };
        let terms = |first: Val<usize>, spacing: Val<usize>, count: usize| {
            let load =
                |round: usize| walker.load_inputs(&walker.advance(&start, REDUCED, first + spacing * round));
            let inputs: Vec<_> = (0..count).flat_map(load).collect();
            tree(code, inputs.iter().map(|inputs| code.element(inputs)).collect(), results)
        };
        let mut total = if self.is_in_stretches {
            // All lanes count the same rounds. The last part also has the terms that fill no round.
            let (count, spacing) = (walker.count(REDUCED), Val::from(self.lanes));
            let (each, more) = (count / self.lanes / parts, count / self.lanes % parts);
            let [start, end] =
                [part, part + 1].map(|part: Val<usize>| (part * each + part.min(more)) * self.lanes);
            let and_round = |at: Val<usize>, total: &[Node]| merge(total, &terms(at + lane, spacing, 1));
            let total =
                stride_loop(start + spacing..end, spacing, terms(start + lane, spacing, 1), and_round);
            change_if(parts.equals(part + 1) & lane.below(count - end), total, |total| and_round(end, total))
        } else {
            let (first, spacing, end) = (part * self.lanes + lane, parts * self.lanes, walker.count(REDUCED));
            // The state ends with the next term that is due.
            let state = [terms(first, spacing, 1), vec![(first + spacing).0]].concat();
            let unrolled = first + spacing..end.saturating_sub(spacing * (UNROLL - 1));
            let mut total = stride_loop(unrolled, spacing * UNROLL, state, |at, state| {
                [merge(state, &terms(at, spacing, UNROLL)), vec![(at + spacing * UNROLL).0]].concat()
            });
            let due = Val::new(total.remove(results * leaves));
            stride_loop(due..end, spacing, total, |at, total| merge(total, &terms(at, spacing, 1)))
        };

        if self.lanes > 1 {
            let board = Board::new(code.types().repeat(results), self.threads);
            board.write(thread, &total);
            for half in (0..self.lanes.ilog2()).rev().map(|bit| 1usize << bit) {
                block::barrier::__staged();
                total = change_if(lane.below(half.into()), total, |own| {
                    let merged = merge(own, &board.read(thread + half * lane_spacing));
                    board.write(thread, &merged);
                    merged
                });
            }
        }
        when(lane.equals(0.into()) & result.below(walker.count(KEPT)), &mut [], |_| {
            for index in 0..results {
                walker.store(
                    self.output,
                    start[self.output] + part * part_size,
                    index,
                    &total[index * leaves..][..leaves],
                );
            }
        });
    }
}

impl<'a> WalkedArray<'a> {
    /// The results of a reduction, which lie in `span` as the elements of `like` do in its buffer.
    pub(super) fn of_results<T: DeviceValue, const N: usize>(
        span: Span<'a>,
        layout: Rc<Layout>,
        like: &Array<T, N>,
    ) -> Self {
        Self { memory: Some((span, layout)), offset: 0, steps: like.strides().into() }
            .ready_to_repeat(&like.shape())
    }
}

impl ErasedChain<'_> {
    /// Reduces the axes whose length in `target` is 1. None of them may be empty.
    #[track_caller]
    pub fn reduce_into<T: DeviceValue, const N: usize>(
        &self,
        target: &Array<T, N>,
        combine: Combine,
    ) -> Result<()> {
        if target.is_empty() {
            return Ok(());
        }
        let operand = WalkedArray::of_results(target.memory.span(), T::layout().into(), target);
        self.reduce_operand(operand, target.len(), combine)
    }

    /// `target` is dense, has `length` elements, and has the step 0 along each reduced axis.
    #[track_caller]
    pub(super) fn reduce_operand(&self, target: WalkedArray, length: usize, combine: Combine) -> Result<()> {
        let program = TracedChain::trace(self, Some(combine), None)?;
        let (_, _, parts) = self.plan(&program, &target);
        let (_, layout) = target.memory.clone().expect("results lie in memory");
        let partial =
            (parts > 1).then(|| self.stream.unfilled::<u8>(parts * length * layout.size)).transpose()?;
        let launch = |output| {
            let (mut walk, template, _) = self.plan(&program, &output);
            let across = walk.map.count(KEPT).div_ceil(template.threads / template.lanes);
            walk.map.extras =
                vec![across, parts, if template.is_along_memory { length } else { length / walk.width() }];
            (walk, across * parts * template.threads, template)
        };
        let Some(partial) = &partial else {
            let (walk, threads, template) = launch(target.clone());
            return program.launch(&template, &walk, threads);
        };
        let mut operand =
            WalkedArray { memory: Some((partial.span(), layout)), offset: 0, steps: target.steps.clone() };
        let (walk, threads, template) = launch(operand.clone());
        program.launch(&template, &walk, threads)?;

        let kept =
            self.shape.iter().zip(&target.steps).map(|(&side, &step)| if step == 0 { 1 } else { side });
        operand.steps.push(length as isize);
        let target = WalkedArray { steps: [&target.steps[..], &[0]].concat(), ..target.clone() };
        ErasedChain::of(self.stream.clone(), kept.chain([parts]).collect(), operand)
            .reduce_operand(target, length, combine)
    }

    /// The walk, the kernel, and the number of blocks that share each result.
    fn plan<'a>(
        &self,
        program: &TracedChain<'a>,
        target: &WalkedArray<'a>,
    ) -> (OperandWalk<'a>, Reduce, usize) {
        let mut walk = OperandWalk::new(&program.inputs);
        let (output, leader, axes) =
            (walk.add(target.clone(), Mode::Overwrite), walk.largest_input(&self.shape), 0..self.shape.len());
        walk.set_group(KEPT, &self.shape, axes.clone().filter(|&axis| target.steps[axis] != 0), leader);
        walk.set_group(REDUCED, &self.shape, axes.filter(|&axis| target.steps[axis] == 0), leader);
        let is_along_memory = walk.map.spacing(REDUCED, leader) <= walk.map.spacing(KEPT, leader);
        walk.widen(if is_along_memory { REDUCED } else { KEPT }, self.stream.device());

        let (results, terms) = (walk.map.count(KEPT), walk.map.count(REDUCED));
        let threads = block_threads(program.code.types(), if is_along_memory { 1 } else { walk.width() });
        let is_in_stretches =
            self.stream.device().kind() == DeviceKind::Cpu && is_along_memory && terms >= LONG_LINE;
        let threads = if is_in_stretches { threads.min(CPU_LANES) } else { threads };
        let side_by_side =
            if is_along_memory { 1 } else { results.next_power_of_two().min(COALESCED_THREADS) };
        let lanes = (threads / side_by_side).clamp(1, 1 << (terms / UNROLL).max(1).ilog2());
        let (across, per_lane) = (results.div_ceil(threads / lanes), terms / lanes);
        let worthwhile = if per_lane <= FEW_TERMS { 1 } else { per_lane / (2 * UNROLL) };
        let enough = if is_in_stretches { 1 } else { ENOUGH_BLOCKS / across };
        let parts = enough.min(worthwhile).max(per_lane.div_ceil(MAX_TERMS));
        (walk, Reduce { threads, lanes, is_along_memory, is_in_stretches, output }, parts)
    }
}
