//! The kernel that scans on any device.
//!
//! A first launch finds the total of each tile, those totals are scanned, and a second launch scans each tile from
//! the total before it. No block waits for another, so the order of a sum is fixed and any device can run it.

use std::rc::Rc;

use lanework_stage::stage::flow::when;
use lanework_stage::trace::Node;
use lanework_stage::value::{Compares, Layout};

use super::program::{ChainCode, KernelTemplate, TracedChain};
use super::scan_once::ScanOnce;
use super::shared::{Board, block_threads, change_if};
use super::walk::{OperandWalk, Walker};
use super::{Combine, ErasedChain, WalkedArray};
use crate::runtime::Mode;
use crate::{Buffer, Result, Val, block};

/// Neighbouring elements that one thread scans, unless one access holds more.
const RUN: usize = 8;

struct Scan {
    threads: usize,
    /// The operand that gets the elements; without one, only the tiles' totals are wanted.
    output: Option<usize>,
    /// The operand with a total for each tile: to write, or to read once they are scanned.
    totals: Option<usize>,
}

impl Scan {
    fn places_of_thread(width: usize) -> usize {
        RUN.div_ceil(width)
    }

    /// Gives each thread the combination of `own` over the threads up to it, in `board` from the slot returned.
    fn scan_block(&self, code: &ChainCode, board: &Board, mut own: Vec<Node>) -> (Vec<Node>, Val<usize>) {
        let (thread, mut half) = (block::thread::__staged(), 0);
        for distance in (0..self.threads.ilog2()).map(|bit| 1usize << bit) {
            board.write(thread + half, &own);
            block::barrier::__staged();
            let has_partner = Val::from(distance).at_most(thread);
            own = change_if(has_partner, own, |own| code.combine(&board.read(thread + half - distance), own));
            half = self.threads - half;
        }
        board.write(thread + half, &own);
        block::barrier::__staged();
        (own, thread + half)
    }
}

impl KernelTemplate for Scan {
    fn key(&self) -> (&'static str, [usize; 3]) {
        ("array_scan", [self.threads, self.output.unwrap_or(usize::MAX), self.totals.unwrap_or(usize::MAX)])
    }

    fn block_threads(&self) -> Option<usize> {
        Some(self.threads)
    }

    fn trace(&self, code: &ChainCode, walker: &Walker) {
        let (thread, count, places) =
            (block::thread::__staged(), walker.count(0), Self::places_of_thread(walker.width()));
        // The second launch starts with the tiles that the first left in the cache.
        let tile = match self.output {
            Some(_) => block::count::__staged() - 1 - block::index::__staged(),
            None => block::index::__staged(),
        };
        let first = (tile * self.threads + thread) * places;
        // A place past the end repeats the last, which changes only what is not stored.
        let offsets: Vec<_> = (0..places)
            .map(|place| walker.advance(walker.origin(), 0, (first + place).min(count - 1)))
            .collect();
        let inputs: Vec<_> = offsets.iter().flat_map(|at| walker.load_inputs(at)).collect();
        let mut elements = vec![code.element(&inputs[0])];
        let mut scanned = elements.clone();
        for (before, inputs) in inputs[1..].iter().enumerate() {
            elements.push(code.element(inputs));
            scanned.push(code.combine(&scanned[before], &elements[before + 1]));
        }
        let board = Board::new(code.types().to_vec(), 2 * self.threads);
        let (through_thread, slot) = self.scan_block(code, &board, scanned[scanned.len() - 1].clone());
        let Some(output) = self.output else {
            let totals = self.totals.expect("a launch writes elements or totals");
            return when(thread.equals((self.threads - 1).into()), &mut [], |_| {
                walker.store(totals, tile, 0, &through_thread)
            });
        };

        let leaves = code.types().len();
        let prefixed = |prefix: Vec<Node>, all: &[Node]| -> Vec<Node> {
            (0..scanned.len())
                .flat_map(|index| code.combine(&prefix, &all[index * leaves..][..leaves]))
                .collect()
        };
        let mut all =
            change_if(thread.differs(0.into()), scanned.concat(), |all| prefixed(board.read(slot - 1), all));
        if let Some(totals) = self.totals {
            all =
                change_if(tile.differs(0.into()), all, |all| prefixed(walker.load(totals, tile - 1, 0), all));
        }
        for (place, at) in offsets.iter().enumerate() {
            when((first + place).below(count), &mut [], |_| {
                for lane in 0..walker.width() {
                    walker.store(
                        output,
                        at[output],
                        lane,
                        &all[(place * walker.width() + lane) * leaves..][..leaves],
                    );
                }
            });
        }
        if let Some(check) = code.check() {
            let next = walker.advance(walker.origin(), 0, (first + places).min(count - 1));
            elements.push(code.element(&walker.load_inputs(&next)[0]));
            for (index, element) in elements.iter().enumerate().skip(1) {
                let exists = (first + index / walker.width()).below(count);
                when(exists, &mut [], |_| check(&all[(index - 1) * leaves..][..leaves], element));
            }
        }
    }
}

impl ErasedChain<'_> {
    /// Scans all elements as one sequence, whose `axes` come slowest first. `target` is new, and gets as many of each
    /// result's scalars as it has room for. `check` sees each result with the element after it.
    #[track_caller]
    pub(super) fn scan_sequence(
        &self,
        target: &WalkedArray,
        axes: &[usize],
        combine: Combine,
        check: Option<Combine>,
    ) -> Result<()> {
        let program = TracedChain::trace(self, Some(combine), check)?;
        if self.shape.contains(&0) {
            return Ok(());
        }
        let threads = block_threads(program.code.types(), 2);
        let (sums, scanned, notes): (Buffer<u8>, Buffer<u8>, Buffer<u64>);
        // Both launches walk the target, so that they agree on the width, and so on the tiles.
        let plan = |totals: Option<(_, Mode)>| {
            let mut walk = OperandWalk::new(&program.inputs);
            let output = walk.add(target.clone(), Mode::Overwrite);
            let totals = totals.map(|(operand, mode)| walk.add(operand, mode));
            walk.set_group(0, &self.shape, axes.iter().copied(), None);
            walk.widen(0, self.stream.device());
            (walk, output, totals)
        };
        let (walk, output, _) = plan(None);
        let tiles = walk.map.count(0).div_ceil(threads * Scan::places_of_thread(walk.width()));
        if tiles == 1 {
            return program.launch(&Scan { threads, output: Some(output), totals: None }, &walk, threads);
        }
        if let Some(once) = ScanOnce::plan(self.stream.device(), program.code.types(), &walk, output) {
            notes = self.stream.zeros(once.words())?;
            let operand = WalkedArray::in_span::<u64>(notes.span(), 0, vec![0; axes.len()]);
            return program.launch(&once, &plan(Some((operand, Mode::Update))).0, once.threads());
        }
        let layout = Rc::new(Layout::of(program.code.types().iter().copied()));
        let bytes = tiles * layout.size;
        (sums, scanned) = (self.stream.unfilled(bytes)?, self.stream.unfilled(bytes)?);
        let of = |totals, steps| WalkedArray {
            memory: Some((Buffer::span(totals), layout.clone())),
            offset: 0,
            steps,
        };
        let (walk, _, totals) = plan(Some((of(&sums, vec![0; axes.len()]), Mode::Overwrite)));
        program.launch(&Scan { threads, output: None, totals }, &walk, tiles * threads)?;
        ErasedChain::of(self.stream.clone(), vec![tiles], of(&sums, vec![1])).scan_sequence(
            &of(&scanned, vec![1]),
            &[0],
            combine,
            None,
        )?;
        let (walk, _, totals) = plan(Some((of(&scanned, vec![0; axes.len()]), Mode::Read)));
        program.launch(&Scan { threads, output: Some(output), totals }, &walk, tiles * threads)
    }
}
