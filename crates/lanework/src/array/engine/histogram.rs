//! The kernel that counts how often each number occurs.

use lanework_ir::Atomic;
use lanework_stage::stage::flow::when;
use lanework_stage::stage::storage::{PlaceAccess, Slice};
use lanework_stage::value::Compares;

use super::program::{ChainCode, KernelTemplate, TracedChain};
use super::shared::{SHARED_BYTES, stride_loop};
use super::walk::{OperandWalk, Walker};
use super::{ErasedChain, WalkedArray};
use crate::array::{Array, Order};
use crate::runtime::Mode;
use crate::{Error, Result, Val, block};

const THREADS: usize = 256;

/// Places that a thread counts. A block's own counts are worth adding up only after many.
const PLACES_OF_THREAD: usize = 32;

/// Bins that a block counts in its shared memory first.
const SHARED_BINS: usize = SHARED_BYTES / size_of::<u32>();

/// A bin's number is found in 32 bits.
const MAX_BINS: usize = u32::MAX as usize;

struct HistogramTemplate {
    counts: usize,
    in_shared_memory: bool,
}

impl KernelTemplate for HistogramTemplate {
    fn key(&self) -> (&'static str, [usize; 3]) {
        ("array_histogram", [self.counts, self.in_shared_memory.into(), 0])
    }

    fn block_threads(&self) -> Option<usize> {
        Some(THREADS)
    }

    fn trace(&self, code: &ChainCode, walker: &Walker) {
        let (thread, bins) = (block::thread::__staged(), walker.extras()[0]);
        let each = |range, step: usize, action: &dyn Fn(Val<usize>)| {
            stride_loop(range, step.into(), Vec::new(), |index, _| {
                action(index);
                Vec::new()
            })
        };
        // Not every device has 64-bit atomics, so the halves are added with a carry.
        let add = |bin, amount: Val<u32>| {
            let carries = (walker.add_to_half(self.counts, bin, 0, amount) + amount).below(amount);
            when(carries, &mut [], |_| _ = walker.add_to_half(self.counts, bin, 4, 1.into()));
        };
        let count_with = |count: &dyn Fn(Val<usize>)| {
            let first = block::index::__staged() * (THREADS * PLACES_OF_THREAD);
            let end = (first + THREADS * PLACES_OF_THREAD).min(walker.count(0));
            each(first + thread..end, THREADS, &|place| {
                for inputs in walker.load_inputs(&walker.advance(walker.origin(), 0, place)) {
                    let bin = Val::new(code.element(&inputs)[0]);
                    when(bin.below(bins), &mut [], |_| count(bin));
                }
            });
        };
        if !self.in_shared_memory {
            return count_with(&|bin| add(bin, 1.into()));
        }
        let own = block::shared::__staged::<[Val<u32>; SHARED_BINS]>("counts").elements();
        each(thread..bins, THREADS, &|bin| ().store_to(&own.at(bin), 0.into()));
        block::barrier::__staged();
        count_with(&|bin| _ = own.at(bin).atomic(Atomic::Add, 1.into()));
        block::barrier::__staged();
        each(thread..bins, THREADS, &|bin| {
            let amount = ().load_from(&own.at(bin));
            when(amount.differs(0.into()), &mut [], |_| add(bin, amount));
        });
    }
}

impl ErasedChain<'_> {
    /// Counts the elements, which are `usize`, that equal each number below `bins`.
    #[track_caller]
    pub fn count_bins(&self, bins: usize) -> Result<Array<u64, 1>> {
        if bins > MAX_BINS {
            return Err(Error::invalid(format!("a histogram has {bins} bins, and the limit is {MAX_BINS}")));
        }
        let (program, counts) = (TracedChain::trace(self, None, None)?, self.stream.zeros::<u64>(bins)?);
        if bins > 0 && !self.shape.contains(&0) {
            let (mut walk, axes) = (OperandWalk::new(&program.inputs), self.shape.len());
            let operand =
                walk.add(WalkedArray::in_span::<u64>(counts.span(), 0, vec![0; axes]), Mode::Update);
            walk.set_group(0, &self.shape, 0..axes, walk.largest_input(&self.shape));
            walk.widen(0, self.stream.device());
            walk.map.extras = vec![bins];
            let threads = walk.map.count(0).div_ceil(THREADS * PLACES_OF_THREAD) * THREADS;
            program.launch(
                &HistogramTemplate { counts: operand, in_shared_memory: bins <= SHARED_BINS },
                &walk,
                threads,
            )?;
        }
        Array::from_buffer(counts, [bins], Order::RowMajor)
    }
}
