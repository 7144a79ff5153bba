//! A stable radix sort of unsigned keys, four bits a pass. No block waits for another, and warps play no part.

use super::{Array, Expression, Order};
use crate::{Atomic, Buffer, Result, Shape, Stream, Val, block, device, kernel};

const THREADS: usize = 128;
/// Keys for each thread. It is odd, so that neighbouring threads use different banks of shared memory.
const ITEMS: usize = 15;
const TILE: usize = THREADS * ITEMS;
const DIGIT_BITS: u32 = 4;
const DIGITS: usize = 1 << DIGIT_BITS;
const COUNTERS: usize = DIGITS * THREADS + DIGITS * THREADS / 32;

/// The keys in order, and the positions that travelled with them, if any were given.
pub(super) type Sorted<Key> = (Buffer<Key>, Buffer<usize>);

/// Where counter `index` lies. The gaps spread threads that each read a run of counters over the banks.
#[device]
fn padded(index: usize) -> usize {
    index + index / 32
}

/// The sum of `own` over the earlier threads of the block.
#[device]
fn sum_before(own: u32) -> u32 {
    let mut sums = block::shared::<[[u32; THREADS]; 2]>();
    let thread = block::thread();
    let mut sum = own;
    for level in 0..7 {
        sums[level % 2][thread] = sum;
        block::barrier();
        if thread >= 1 << level {
            sum += sums[level % 2][thread - (1 << level)];
        }
    }
    sum - own
}

macro_rules! radix_sorts {
    ($($sort:ident, $count:ident, $scatter:ident: $key:ident;)*) => {$(
        /// Counts each digit in each tile. The counts of one digit are together.
        #[kernel(block = 128)]
        fn $count(keys: &[$key], shift: u32, counts: &mut [u32]) {
            let mut own = block::shared::<[u32; DIGITS]>();
            let (thread, start) = (block::thread(), block::index() * TILE);
            if thread < DIGITS {
                own[thread] = 0;
            }
            block::barrier();
            let mut mine = [0 as $key; ITEMS];
            for item in 0..ITEMS {
                mine[item] = keys[(start + item * THREADS + thread).min(keys.len() - 1)];
            }
            for item in 0..ITEMS {
                if start + item * THREADS + thread < keys.len() {
                    own[(mine[item] >> shift) as usize % DIGITS].atomic_add(1);
                }
            }
            block::barrier();
            if thread < DIGITS {
                counts[thread * block::count() + block::index()] = own[thread];
            }
        }

        /// Sorts a tile by one digit, keeping ties in order, and writes each digit's keys where `ends`, the running
        /// sums of the counts, puts them. The last tile is filled up with keys that sort last.
        #[kernel(block = 128)]
        fn $scatter(
            keys: &[$key],
            positions: &[usize],
            shift: u32,
            ends: &[usize],
            sorted: &mut [$key],
            moved: &mut [usize],
        ) {
            let mut tile = block::shared::<[$key; TILE]>();
            let mut counters = block::shared::<[u32; COUNTERS]>();
            let mut targets = block::shared::<[usize; DIGITS]>();
            let (thread, start) = (block::thread(), block::index() * TILE);
            let (mut mine, mut ranks) = ([0 as $key; ITEMS], [0u32; ITEMS]);
            for item in 0..ITEMS {
                mine[item] = keys[(start + item * THREADS + thread).min(keys.len() - 1)];
            }
            for item in 0..ITEMS {
                let is_real = start + item * THREADS + thread < keys.len();
                tile[item * THREADS + thread] = if is_real { mine[item] } else { $key::MAX };
            }
            for digit in 0..DIGITS {
                counters[padded(digit * THREADS + thread)] = 0;
            }
            block::barrier();
            for item in 0..ITEMS {
                mine[item] = tile[thread * ITEMS + item];
                let counter = padded((mine[item] >> shift) as usize % DIGITS * THREADS + thread);
                ranks[item] = counters[counter];
                counters[counter] = ranks[item] + 1;
            }
            block::barrier();
            let (mut before, mut total) = ([0u32; DIGITS], 0u32);
            for step in 0..DIGITS {
                before[step] = total;
                total += counters[padded(thread * DIGITS) + step];
            }
            let earlier = sum_before(total);
            for step in 0..DIGITS {
                counters[padded(thread * DIGITS) + step] = earlier + before[step];
            }
            block::barrier();
            for item in 0..ITEMS {
                let counter = padded((mine[item] >> shift) as usize % DIGITS * THREADS + thread);
                ranks[item] += counters[counter];
                tile[ranks[item] as usize] = mine[item];
            }
            if thread < DIGITS {
                let run = thread * block::count() + block::index();
                let target = if run > 0 { ends[run - 1] } else { 0 };
                targets[thread] = target.wrapping_sub(counters[padded(thread * THREADS)] as usize);
            }
            block::barrier();
            for item in 0..ITEMS {
                let at = item * THREADS + thread;
                if start + at < keys.len() {
                    let key = tile[at];
                    sorted[targets[(key >> shift) as usize % DIGITS].wrapping_add(at)] = key;
                }
            }
            if positions.len() > start {
                for item in 0..ITEMS {
                    let from = start + thread * ITEMS + item;
                    if from < positions.len() {
                        let target = targets[(mine[item] >> shift) as usize % DIGITS];
                        moved[target.wrapping_add(ranks[item] as usize)] = positions[from];
                    }
                }
            }
        }

        /// Sorts by the low `bits` of the keys.
        pub(super) fn $sort(
            stream: &Stream,
            mut keys: Buffer<$key>,
            mut positions: Buffer<usize>,
            bits: u32,
        ) -> Result<Sorted<$key>> {
            let tiles = keys.len().div_ceil(TILE);
            let shape = Shape::blocks(tiles, THREADS);
            let (mut sorted, mut moved) = (stream.allocate(keys.len())?, stream.allocate(positions.len())?);
            for shift in (0..bits).step_by(DIGIT_BITS as usize) {
                let mut counts = stream.allocate::<u32>(DIGITS * tiles)?;
                $count::launch(stream, shape, &keys, shift, &mut counts)?;
                let counts = Array::from_buffer(counts, [DIGITS * tiles], Order::RowMajor)?;
                let ends = counts.lazy().on(stream).map(Val::cast::<usize>).cumulative_sum()?;
                $scatter::launch(stream, shape, &keys, &positions, shift, ends.buffer(), &mut sorted, &mut moved)?;
                std::mem::swap(&mut keys, &mut sorted);
                std::mem::swap(&mut positions, &mut moved);
            }
            Ok((keys, positions))
        }
    )*};
}

radix_sorts! {
    sort_narrow, count_narrow, scatter_narrow: u32;
    sort_wide, count_wide, scatter_wide: u64;
}
