//! A stable radix sort, eight bits a pass. No block waits for another.
//!
//! Each block has a stretch of whole tiles. A pass counts the digits of each stretch, scans the counts, and then sorts
//! each tile in shared memory, so that the keys of one digit are written side by side. The first pass turns the elements
//! into unsigned keys as it reads them, and the last turns those back.

use super::radix_on_cpu::CpuSort;
use super::{Array, Expression, Order};
use crate::runtime::{Argument, Mode, Span, by_value, read, write};
use crate::{
    Atomic, Buffer, Call, DeviceKind, DeviceValue, Result, Shape, Stream, Val, block, device, kernel, warp,
};

pub(super) const DIGIT_BITS: u32 = 8;
pub(super) const DIGITS: usize = 1 << DIGIT_BITS;
/// One for each digit.
const THREADS: usize = DIGITS;
/// Keys for each thread.
const ITEMS: usize = 16;
const TILE: usize = THREADS * ITEMS;
/// Enough to fill a GPU several times over, and few enough that their counts cost little beside the keys.
const MOST_BLOCKS: usize = 4096;

/// The threads of a *team* rank a run of the tile together, a key each at a time. A team of this size needs only
/// barriers and atomics.
const PORTABLE_TEAM: usize = 16;
/// A team of this size is a warp of an NVIDIA GPU, and ranks by votes.
const WARP: usize = 32;
const MOST_TEAMS: usize = THREADS / PORTABLE_TEAM;
/// A team has a tally for each digit. The gap puts neighbouring teams' on different banks.
const ROW: usize = DIGITS + PORTABLE_TEAM;
const CELLS: usize = MOST_TEAMS * ROW;
/// A portable team's tally counts keys from this bit up. Below, it adds up a bit for the member that had each, which
/// cannot carry.
const COUNT_SHIFT: u32 = PORTABLE_TEAM as u32 + ITEMS.ilog2();

/// How the bits of an element become a key.
#[derive(Clone, Copy, DeviceValue)]
pub(super) struct KeyCoding {
    /// How many of a key's bits matter.
    pub bits: u32,
    /// The bit to flip in an element that lacks it, or 0.
    pub sign: u64,
    /// The bits to flip in an element that has it.
    pub if_negative: u64,
    /// An element that is greater than this without its sign is a NaN.
    pub infinity: u64,
    /// What each NaN becomes, so that they are equal and come last.
    pub nan: u64,
}

impl KeyCoding {
    pub fn of_integers(bits: u32, is_signed: bool) -> Self {
        let sign = u64::from(is_signed) << (bits - 1);
        Self { bits, sign, if_negative: sign, infinity: u64::MAX, nan: 0 }
    }

    pub fn of_floats(bits: u32, infinity: u64) -> Self {
        let if_negative = u64::MAX >> (u64::BITS - bits);
        Self { if_negative, infinity, nan: infinity | infinity >> 1, ..Self::of_integers(bits, true) }
    }
}

/// One pass over the keys.
#[derive(Clone, Copy, DeviceValue)]
pub(super) struct DigitPass {
    pub shift: u32,
    /// The keys of each block.
    pub stretch: usize,
    pub coding: KeyCoding,
}

/// The place in its tile that one of this thread's keys comes from.
#[device]
fn origin<const TEAM: usize>(item: usize) -> usize {
    (block::thread() / TEAM * ITEMS + item) * TEAM + block::thread() % TEAM
}

/// The sum of `own` over the earlier threads of the block.
#[device]
fn sum_before(own: u32) -> u32 {
    let mut sums = block::shared::<[[u32; THREADS]; 2]>();
    let thread = block::thread();
    let mut sum = own;
    for level in 0..DIGIT_BITS as usize {
        sums[level % 2][thread] = sum;
        block::barrier();
        if thread >= 1 << level {
            sum += sums[level % 2][thread - (1 << level)];
        }
    }
    sum - own
}

/// As [`sum_before`], for warps of 32 lanes.
#[device]
fn sum_before_by_warps(own: u32) -> u32 {
    let mut of_warps = block::shared::<[u32; THREADS / WARP]>();
    let (thread, mut sum) = (block::thread(), own);
    for level in 0..5u32 {
        let partner = warp::shuffle_up(sum, 1 << level);
        sum += if (thread % WARP) as u32 >= 1 << level { partner } else { 0 };
    }
    if thread % WARP == WARP - 1 {
        of_warps[thread / WARP] = sum;
    }
    block::barrier();
    for (earlier, &total) in of_warps.iter().enumerate().take(THREADS / WARP - 1) {
        sum += if earlier < thread / WARP { total } else { 0 };
    }
    sum - own
}

/// How many keys of this thread's team have the digit of each of its own, and come earlier. To save registers,
/// that stands above the digit, in one word. The tallies start as 0.
#[device]
fn rank_by_atomics(cells: &mut [u32], row: usize, digits: [u32; ITEMS]) -> [u32; ITEMS] {
    let (mut ranks, own_bit) = ([0u32; ITEMS], 1u32 << (block::thread() % PORTABLE_TEAM) as u32);
    for item in 0..ITEMS {
        let tally = row + digits[item] as usize;
        let before = if item == 0 { 0 } else { cells[tally] };
        block::barrier();
        cells[tally].atomic_add((1u32 << COUNT_SHIFT) + own_bit);
        block::barrier();
        let members_alike = cells[tally] - before;
        let rank = (before >> COUNT_SHIFT) + (members_alike & (own_bit - 1)).count_ones();
        ranks[item] = (rank << DIGIT_BITS) + digits[item];
    }
    ranks
}

/// As [`rank_by_atomics`], for a warp. Of the lanes that have one digit, the first counts for all.
#[device]
fn rank_by_votes(cells: &mut [u32], row: usize, digits: [u32; ITEMS]) -> [u32; ITEMS] {
    let (mut ranks, lanes_below) = ([0u32; ITEMS], (1u32 << (block::thread() % WARP) as u32) - 1);
    block::barrier();
    for item in 0..ITEMS {
        let mut alike = u32::MAX;
        for bit in 0..DIGIT_BITS {
            let is_set = digits[item] & 1 << bit != 0;
            alike &= warp::ballot(is_set) as u32 ^ if is_set { 0 } else { u32::MAX };
        }
        let (earlier, mut before) = ((alike & lanes_below).count_ones(), 0u32);
        if earlier == 0 {
            before = cells[row + digits[item] as usize].atomic_add(alike.count_ones());
        }
        ranks[item] =
            ((warp::shuffle(before, alike.trailing_zeros()) + earlier) << DIGIT_BITS) + digits[item];
    }
    block::barrier();
    ranks
}

/// The place of each of this thread's digits once the tile is sorted, with ties in the order of their [`origin`]s.
/// Then where the digit that has this thread's number starts, and how often it occurs.
#[device]
fn rank<const TEAM: usize>(cells: &mut [u32], digits: [u32; ITEMS]) -> ([u32; ITEMS], u32, u32) {
    let (thread, row) = (block::thread(), block::thread() / TEAM * ROW);
    for team in 0..THREADS / TEAM {
        cells[team * ROW + thread] = 0;
    }
    let mut ranks =
        if TEAM == WARP { rank_by_votes(cells, row, digits) } else { rank_by_atomics(cells, row, digits) };
    let (mut in_earlier_teams, mut count) = ([0u32; MOST_TEAMS], 0u32);
    for team in 0..THREADS / TEAM {
        in_earlier_teams[team] = count;
        count += cells[team * ROW + thread] >> if TEAM == WARP { 0 } else { COUNT_SHIFT };
    }
    let start = if TEAM == WARP { sum_before_by_warps(count) } else { sum_before(count) };
    for team in 0..THREADS / TEAM {
        cells[team * ROW + thread] = start + in_earlier_teams[team];
    }
    block::barrier();
    for item in 0..ITEMS {
        ranks[item] = (ranks[item] >> DIGIT_BITS) + cells[row + ranks[item] as usize % DIGITS];
    }
    (ranks, start, count)
}

/// Sends each word to its rank, and gives this thread those at every `THREADS`th place from its own number.
#[device]
fn exchange(cells: &mut [u32], ranks: [u32; ITEMS], mut words: [u32; ITEMS]) -> [u32; ITEMS] {
    block::barrier();
    for item in 0..ITEMS {
        cells[ranks[item] as usize % TILE] = words[item];
    }
    block::barrier();
    for item in 0..ITEMS {
        words[item] = cells[item * THREADS + block::thread()];
    }
    words
}

macro_rules! radix_sorts {
    ($($load:ident, $count:ident, $scatter:ident: $key:ident;)*) => {$(
        /// This thread's keys of the tile at `start`, which has `length` of them. Those that it lacks sort last.
        #[device]
        fn $load<const TEAM: usize>(keys: &[$key], start: usize, length: u32, pass: DigitPass) -> [$key; ITEMS] {
            let (from, mut mine) = (start + origin::<TEAM>(0), [0 as $key; ITEMS]);
            if length == TILE as u32 {
                let own = &keys[from..from + (ITEMS - 1) * TEAM + 1];
                for item in 0..ITEMS {
                    mine[item] = own[item * TEAM];
                }
            } else {
                for item in 0..ITEMS {
                    mine[item] = keys[(from + item * TEAM).min(keys.len() - 1)];
                }
            }
            if pass.shift == 0 {
                let sign = pass.coding.sign as $key;
                for item in 0..ITEMS {
                    let is_nan = mine[item] & !sign > pass.coding.infinity as $key;
                    let bits = if is_nan { pass.coding.nan as $key } else { mine[item] };
                    mine[item] = bits ^ if bits & sign == 0 { sign } else { pass.coding.if_negative as $key };
                }
            }
            if length < TILE as u32 {
                // Guards compare with constants, or each item's place would take a register for the whole loop.
                let to_read = length as i32 - origin::<TEAM>(0) as i32;
                for item in 0..ITEMS {
                    mine[item] = if ((item * TEAM) as i32) < to_read { mine[item] } else { $key::MAX };
                }
            }
            mine
        }

        /// Counts each digit in each stretch. The counts of one digit are together. The keys that fill up
        /// the last tile are counted, and taken off again.
        #[kernel(block = 256)]
        fn $count(keys: &[$key], pass: DigitPass, counts: &mut [u32]) {
            let (shift, stretch) = (pass.shift, pass.stretch);
            let mut own = block::shared::<[u32; DIGITS]>();
            let (thread, first) = (block::thread(), block::index() * stretch);
            own[thread] = 0;
            block::barrier();
            for start in (first..keys.len().min(first + stretch)).step_by(TILE) {
                let length = (keys.len() - start).min(TILE) as u32;
                let mine = $load::<THREADS>(keys, start, length, pass);
                for item in 0..ITEMS {
                    own[(mine[item] >> shift) as usize % DIGITS].atomic_add(1);
                }
                if thread == 0 && length < TILE as u32 {
                    own[DIGITS - 1].atomic_add(length.wrapping_sub(TILE as u32));
                }
            }
            block::barrier();
            counts[thread * block::count() + block::index()] = own[thread];
        }

        /// Writes each digit's keys where `ends`, the running sums of the counts, puts them. The last tile is filled
        /// up with keys that sort last. If `MOVES`, the positions go with the keys.
        #[kernel(block = 256)]
        fn $scatter<const TEAM: usize, const MOVES: bool>(
            keys: &[$key],
            positions: &[usize],
            pass: DigitPass,
            ends: &[usize],
            sorted: &mut [$key],
            moved: &mut [usize],
        ) {
            let (shift, stretch) = (pass.shift, pass.stretch);
            let mut cells = block::shared::<[u32; CELLS]>();
            // For each digit, what takes a place in the sorted tile to one in the result.
            let mut offsets = block::shared::<[usize; DIGITS]>();
            let (thread, first) = (block::thread(), block::index() * stretch);
            let is_last = shift + DIGIT_BITS >= pass.coding.bits;
            let (sign, if_negative) = if is_last { (pass.coding.sign as $key, pass.coding.if_negative as $key) } else { (0, 0) };
            let run = thread * block::count() + block::index();
            let mut next = if run > 0 { ends[run - 1] } else { 0 };
            for start in (first..keys.len().min(first + stretch)).step_by(TILE) {
                let length = (keys.len() - start).min(TILE) as u32;
                let (mine, to_write) = ($load::<TEAM>(keys, start, length, pass), length as i32 - thread as i32);
                let (ranks, digit_start, count) = rank::<TEAM>(&mut cells, mine.map(|key| (key >> shift) as u32 % DIGITS as u32));
                offsets[thread] = next.wrapping_sub(digit_start as usize);
                next += count as usize;

                let mut in_order = exchange(&mut cells, ranks, mine.map(|key| key as u32)).map(|low| low as $key);
                if $key::BITS > 32 {
                    let high = exchange(&mut cells, ranks, mine.map(|key| (key as u64 >> 32) as u32));
                    for item in 0..ITEMS {
                        in_order[item] |= ((high[item] as u64) << 32) as $key;
                    }
                }
                let origins = if MOVES { exchange(&mut cells, ranks, std::array::from_fn(|item| origin::<TEAM>(item) as u32)) } else { [0; ITEMS] };
                for item in 0..ITEMS {
                    let offset = offsets[(in_order[item] >> shift) as usize % DIGITS];
                    let to = offset.wrapping_add(thread).wrapping_add(item * THREADS);
                    if ((item * THREADS) as i32) < to_write {
                        sorted[to] = in_order[item] ^ if in_order[item] & sign == 0 { if_negative } else { sign };
                        if MOVES {
                            moved[to] = positions[start + origins[item] as usize];
                        }
                    }
                }
                block::barrier();
            }
        }
    )*};
}

radix_sorts! {
    load_narrow, count_narrow, scatter_narrow: u32;
    load_wide, count_wide, scatter_wide: u64;
}

/// A sort of elements of 4 or 8 bytes. Positions travel with them, unless none are given.
pub(super) struct RadixSort<'a> {
    pub stream: &'a Stream,
    pub coding: KeyCoding,
}

pub(super) type Sorted<T> = (Buffer<T>, Buffer<usize>);

/// Where the keys of each count end.
#[track_caller]
pub(super) fn ends_of(counts: &Array<u32, 1>, stream: &Stream) -> Result<Array<usize, 1>> {
    counts.lazy().on(stream).map(Val::cast::<usize>).scan(|a, b| a + b)
}

impl RadixSort<'_> {
    #[track_caller]
    pub fn of_borrowed<T: DeviceValue>(&self, elements: Span, positions: Buffer<usize>) -> Result<Sorted<T>> {
        if self.stream.device().kind() == DeviceKind::Cpu {
            return CpuSort::begin(self, elements, positions)?.finish();
        }
        self.finish(self.pass(0, elements, positions)?)
    }

    #[track_caller]
    pub fn of_owned<T: DeviceValue>(
        &self,
        elements: Buffer<T>,
        positions: Buffer<usize>,
    ) -> Result<Sorted<T>> {
        if self.stream.device().kind() == DeviceKind::Cpu {
            let begun = CpuSort::begin(self, elements.span(), positions)?;
            drop(elements);
            return begun.finish();
        }
        let by_first_digit = self.pass(0, elements.span(), positions)?;
        drop(elements);
        self.finish(by_first_digit)
    }

    #[track_caller]
    fn finish<T: DeviceValue>(&self, mut sorted: Sorted<T>) -> Result<Sorted<T>> {
        for shift in (DIGIT_BITS..self.coding.bits).step_by(DIGIT_BITS as usize) {
            sorted = self.pass(shift, sorted.0.span(), sorted.1)?;
        }
        Ok(sorted)
    }

    #[track_caller]
    fn pass<T: DeviceValue>(&self, shift: u32, keys: Span, positions: Buffer<usize>) -> Result<Sorted<T>> {
        let (stream, info) = (self.stream, self.stream.device().info());
        let stretch = keys.len.div_ceil(MOST_BLOCKS).max(1).next_multiple_of(TILE);
        let (pass, blocks) = (DigitPass { shift, stretch, coding: self.coding }, keys.len.div_ceil(stretch));
        let by_warps = info.kind == DeviceKind::Cuda;
        macro_rules! kernels {
            ($count:ident, $scatter:ident) => {
                match (by_warps, !positions.is_empty()) {
                    (true, true) => ($count::kernel(), $scatter::kernel::<WARP, true>()),
                    (true, false) => ($count::kernel(), $scatter::kernel::<WARP, false>()),
                    (false, true) => ($count::kernel(), $scatter::kernel::<PORTABLE_TEAM, true>()),
                    (false, false) => ($count::kernel(), $scatter::kernel::<PORTABLE_TEAM, false>()),
                }
            };
        }
        let (count, scatter) = if size_of::<T>() == 8 {
            kernels!(count_wide, scatter_wide)
        } else {
            kernels!(count_narrow, scatter_narrow)
        };

        let (shape, from) = (Shape::blocks(blocks, THREADS), Argument::span(keys, Mode::Read));
        let mut counts =
            Array::from_buffer(stream.allocate::<u32>(DIGITS * blocks)?, [DIGITS * blocks], Order::RowMajor)?;
        Call::new(count, (from, (by_value(pass), (write(&mut counts.memory), ())))).launch(stream, shape)?;
        let ends = ends_of(&counts, stream)?;
        let (sorted, moved) = (stream.unfilled::<T>(keys.len)?, stream.unfilled::<usize>(positions.len())?);
        let [to, to_positions] =
            [sorted.span(), moved.span()].map(|span| Argument::span(span, Mode::Overwrite));
        let arguments =
            (from, (read(&positions), (by_value(pass), (read(ends.buffer()), (to, (to_positions, ()))))));
        Call::new(scatter, arguments).launch(stream, shape)?;
        Ok((sorted, moved))
    }
}
