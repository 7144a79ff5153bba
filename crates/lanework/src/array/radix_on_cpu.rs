//! The radix sort for the CPU device. A block is one thread, which takes its stretch key by key.
//!
//! The leading digits of many wide keys nearly always settle their order. So those are sorted by a few such digits and
//! then by insertion. If that proves too long, the passes over all digits follow; otherwise they find nothing to do.
//! The host never looks, so a sort can be recorded in a graph.

use super::radix::{DIGIT_BITS, DIGITS, DigitPass, KeyCoding, RadixSort, Sorted, ends_of};
use super::{Array, Order};
use crate::runtime::{Argument, Mode, Span, by_value, read, write};
use crate::{Buffer, Call, DeviceValue, Result, Shape, Stream, block, device, kernel};

const STRETCHES_A_CORE: usize = 4;
const SHORTEST_STRETCH: usize = 4096;
/// With fewer keys for each core, leading digits save less than their further launches cost.
const MANY_KEYS: usize = 1 << 16;
/// The leading digits have so many bits more than the number of keys has. An exponent takes up to 12.
const SPARE_BITS: u32 = 14;
/// Insertion gives up after so many moves for each key.
const MOST_MOVES: usize = 4;
/// A stretch is moved by up to so many keys, to start with new leading digits.
const LONGEST_RUN: usize = 256;

/// The part of a key that passes sort by: what is left of it above `least`, without its last `shift` bits.
#[derive(Clone, Copy, DeviceValue)]
struct KeyWindow {
    least: u64,
    shift: u32,
    /// Whether the keys are in order already, so that the passes do nothing.
    is_idle: bool,
}

macro_rules! passes {
    ($($encoded:ident, $decoded:ident, $count:ident, $scatter:ident: $key:ident;)*) => {$(
        #[device]
        fn $encoded(element: $key, coding: KeyCoding) -> $key {
            let sign = coding.sign as $key;
            let bits = if element & !sign > coding.infinity as $key { coding.nan as $key } else { element };
            bits ^ if bits & sign == 0 { sign } else { coding.if_negative as $key }
        }

        #[device]
        fn $decoded(key: $key, coding: KeyCoding) -> $key {
            let sign = coding.sign as $key;
            key ^ if key & sign == 0 { coding.if_negative as $key } else { sign }
        }

        /// Counts each digit in each stretch. The counts of one digit are together.
        #[kernel(block = 1)]
        fn $count<const FIRST: bool>(keys: &[$key], pass: DigitPass, window: &[KeyWindow], counts: &mut [u32]) {
            let mut own = block::shared::<[u32; DIGITS]>();
            let (least, shift) = (window[0].least as $key, window[0].shift + pass.shift);
            let first = block::index() * pass.stretch;
            let end = if window[0].is_idle { first } else { keys.len().min(first + pass.stretch) };
            for digit in 0..DIGITS {
                own[digit] = 0;
            }
            for at in first..end {
                let key = if FIRST { $encoded(keys[at], pass.coding) } else { keys[at] };
                own[(key.wrapping_sub(least) >> shift) as usize % DIGITS] += 1;
            }
            for digit in 0..DIGITS {
                counts[digit * block::count() + block::index()] = own[digit];
            }
        }

        /// Writes each key where `ends`, the running sums of the counts, puts it. If `MOVES`, its position goes with it.
        #[kernel(block = 1)]
        fn $scatter<const FIRST: bool, const LAST: bool, const MOVES: bool>(
            keys: &[$key],
            positions: &[usize],
            pass: DigitPass,
            window: &[KeyWindow],
            ends: &[usize],
            sorted: &mut [$key],
            moved: &mut [usize],
        ) {
            let mut next = block::shared::<[usize; DIGITS]>();
            for digit in 0..DIGITS {
                let run = digit * block::count() + block::index();
                next[digit] = if run > 0 { ends[run - 1] } else { 0 };
            }
            let (least, shift) = (window[0].least as $key, window[0].shift + pass.shift);
            let first = block::index() * pass.stretch;
            let end = if window[0].is_idle { first } else { keys.len().min(first + pass.stretch) };
            for at in first..end {
                let key = if FIRST { $encoded(keys[at], pass.coding) } else { keys[at] };
                let digit = (key.wrapping_sub(least) >> shift) as usize % DIGITS;
                let to = next[digit];
                next[digit] = to + 1;
                sorted[to] = if LAST { $decoded(key, pass.coding) } else { key };
                if MOVES {
                    moved[to] = positions[at];
                }
            }
        }
    )*};
}

passes! {
    encoded_narrow, decoded_narrow, count_narrow, scatter_narrow: u32;
    encoded_wide, decoded_wide, count_wide, scatter_wide: u64;
}

/// The least and the greatest key of each stretch.
#[kernel(block = 1)]
fn find_bounds(elements: &[u64], pass: DigitPass, bounds: &mut [[u64; 2]]) {
    let (first, mut least, mut greatest) = (block::index() * pass.stretch, u64::MAX, 0u64);
    for &element in &elements[first..elements.len().min(first + pass.stretch)] {
        let key = encoded_wide(element, pass.coding);
        (least, greatest) = (least.min(key), greatest.max(key));
    }
    bounds[block::index()] = [least, greatest];
}

/// The window in which all keys have so many `bits`.
#[kernel(block = 1)]
fn fit_window(bounds: &[[u64; 2]], bits: u32, window: &mut [KeyWindow]) {
    let (mut least, mut greatest) = (u64::MAX, 0u64);
    for pair in bounds {
        (least, greatest) = (least.min(pair[0]), greatest.max(pair[1]));
    }
    let shift = (u64::BITS - (greatest - least).leading_zeros()).saturating_sub(bits);
    window[0] = KeyWindow { least, shift, is_idle: false };
}

/// Where a stretch starts for insertion.
#[device]
fn stretch_start(keys: &[u64], pass: DigitPass, window: KeyWindow, stretch: usize) -> usize {
    let mut at = keys.len().min(stretch * pass.stretch);
    let end = keys.len().min(at + LONGEST_RUN);
    while at > 0
        && at < end
        && (keys[at] - window.least) >> window.shift == (keys[at - 1] - window.least) >> window.shift
    {
        at += 1;
    }
    at
}

/// Sorts each stretch by insertion, as far as that is quick, and turns its keys back into elements.
#[kernel(block = 1)]
fn insert<const MOVES: bool>(
    keys: &[u64],
    positions: &[usize],
    pass: DigitPass,
    window: &[KeyWindow],
    moves_left: &mut [usize],
    sorted: &mut [u64],
    moved: &mut [usize],
) {
    let first = stretch_start(keys, pass, window[0], block::index());
    let end = stretch_start(keys, pass, window[0], block::index() + 1);
    let (mut left, mut greatest) = (MOST_MOVES * pass.stretch, 0u64);
    for at in first..end {
        let (key, mut to) = (keys[at], at);
        if key < greatest {
            while left > 0 && to > first && key < encoded_wide(sorted[to - 1], pass.coding) {
                sorted[to] = sorted[to - 1];
                if MOVES {
                    moved[to] = moved[to - 1];
                }
                (to, left) = (to - 1, left - 1);
            }
        }
        greatest = greatest.max(key);
        sorted[to] = decoded_wide(key, pass.coding);
        if MOVES {
            moved[to] = positions[at];
        }
    }
    moves_left[block::index()] = left;
}

/// Widens the window to whole keys. It is idle if insertion has finished, and each stretch follows the one before.
#[kernel(block = 1)]
fn judge_insertion(
    keys: &[u64],
    sorted: &[u64],
    pass: DigitPass,
    moves_left: &[usize],
    window: &mut [KeyWindow],
) {
    let (leading, mut is_idle) = (window[0], true);
    for (stretch, &left) in moves_left.iter().enumerate() {
        let at = stretch_start(keys, pass, leading, stretch);
        let is_seam = at > 0 && at < keys.len();
        if left == 0
            || is_seam && encoded_wide(sorted[at], pass.coding) < encoded_wide(sorted[at - 1], pass.coding)
        {
            is_idle = false;
        }
    }
    window[0] = KeyWindow { least: 0, shift: 0, is_idle };
}

/// A sort that has made its first pass, and so needs its elements no longer.
pub(super) struct CpuSort<'a, T: DeviceValue> {
    stream: &'a Stream,
    first: DigitPass,
    shape: Shape,
    blocks: usize,
    window: Buffer<KeyWindow>,
    /// The bits of the leading digits, if those come first.
    leading_bits: Option<u32>,
    current: Sorted<T>,
}

impl<'a, T: DeviceValue> CpuSort<'a, T> {
    #[track_caller]
    pub fn begin(
        &RadixSort { stream, coding }: &RadixSort<'a>,
        elements: Span,
        positions: Buffer<usize>,
    ) -> Result<Self> {
        let (len, cores) = (elements.len, stream.device().info().limits.multiprocessors as usize);
        let stretch = len.div_ceil(STRETCHES_A_CORE * cores).max(1).next_multiple_of(SHORTEST_STRETCH);
        let (first, blocks) = (DigitPass { shift: 0, stretch, coding }, len.div_ceil(stretch));
        let leading_bits = Some((len.max(1).ilog2() + SPARE_BITS).next_multiple_of(DIGIT_BITS))
            .filter(|bits| len >= MANY_KEYS * cores && bits + 2 * DIGIT_BITS <= coding.bits);
        let (shape, mut window) = (Shape::blocks(blocks, 1), stream.zeros::<KeyWindow>(1)?);
        if let Some(bits) = leading_bits {
            let (from, mut bounds) =
                (Argument::span(elements, Mode::Read), stream.unfilled::<[u64; 2]>(blocks)?);
            Call::new(find_bounds::kernel(), (from, (by_value(first), (write(&mut bounds), ()))))
                .launch(stream, shape)?;
            fit_window::launch(stream, Shape::blocks(1, 1), &bounds, bits, &mut window)?;
        }
        let current = (stream.unfilled(len)?, stream.unfilled(positions.len())?);
        let sort = Self { stream, first, shape, blocks, window, leading_bits, current };
        sort.pass(0, (elements, &positions), &sort.current, coding.bits <= DIGIT_BITS)?;
        Ok(sort)
    }

    #[track_caller]
    pub fn finish(mut self) -> Result<Sorted<T>> {
        let (stream, bits, (keys, positions)) = (self.stream, self.first.coding.bits, &self.current);
        let (mut spare, mut done) =
            ((stream.unfilled(keys.len())?, stream.unfilled(positions.len())?), DIGIT_BITS);
        if let Some(leading) = self.leading_bits {
            self.passes(DIGIT_BITS..leading, &mut spare)?;
            self.insert_into(&spare)?;
            std::mem::swap(&mut self.current, &mut spare);
            done = 0;
        }
        // After passes that may be idle, the elements must be in the buffer that they were in before.
        let end = if done == 0 { bits.next_multiple_of(2 * DIGIT_BITS) } else { bits };
        self.first.coding.bits = end;
        self.passes(done..end, &mut spare)?;
        Ok(self.current)
    }

    #[track_caller]
    fn passes(&mut self, bits: std::ops::Range<u32>, spare: &mut Sorted<T>) -> Result<()> {
        for shift in bits.step_by(DIGIT_BITS as usize) {
            let (keys, positions) = &self.current;
            self.pass(shift, (keys.span(), positions), spare, shift + DIGIT_BITS >= self.first.coding.bits)?;
            std::mem::swap(&mut self.current, spare);
        }
        Ok(())
    }

    #[track_caller]
    fn pass(
        &self,
        shift: u32,
        (keys, positions): (Span, &Buffer<usize>),
        to: &Sorted<T>,
        is_last: bool,
    ) -> Result<()> {
        macro_rules! choose {
            ($count:ident, $scatter:ident, $($first:literal $last:literal $moves:literal),*) => {
                match (shift == 0, is_last, !positions.is_empty()) {
                    $(($first, $last, $moves) => ($count::kernel::<$first>(), $scatter::kernel::<$first, $last, $moves>()),)*
                }
            };
            ($count:ident, $scatter:ident) => {
                choose!($count, $scatter, false false false, false false true, false true false, false true true,
                    true false false, true false true, true true false, true true true)
            };
        }
        let (count, scatter) = if size_of::<T>() == 8 {
            choose!(count_wide, scatter_wide)
        } else {
            choose!(count_narrow, scatter_narrow)
        };
        let (stream, pass, from) =
            (self.stream, DigitPass { shift, ..self.first }, Argument::span(keys, Mode::Read));
        let tallies = DIGITS * self.blocks;
        let mut counts = Array::from_buffer(stream.unfilled::<u32>(tallies)?, [tallies], Order::RowMajor)?;
        let arguments = (from, (by_value(pass), (read(&self.window), (write(&mut counts.memory), ()))));
        Call::new(count, arguments).launch(stream, self.shape)?;
        let (ends, [sorted, moved]) = (ends_of(&counts, stream)?, updated(to));
        let outputs = (read(ends.buffer()), (sorted, (moved, ())));
        let arguments = (from, (read(positions), (by_value(pass), (read(&self.window), outputs))));
        Call::new(scatter, arguments).launch(stream, self.shape)
    }

    #[track_caller]
    fn insert_into(&mut self, to: &Sorted<T>) -> Result<()> {
        let (stream, (keys, positions), [sorted, moved]) = (self.stream, &self.current, updated(to));
        let kernel = if positions.is_empty() { insert::kernel::<false>() } else { insert::kernel::<true>() };
        let [from, result] = [keys.span(), to.0.span()].map(|span| Argument::span(span, Mode::Read));
        let mut moves_left = stream.unfilled::<usize>(self.blocks)?;
        let outputs = (write(&mut moves_left), (sorted, (moved, ())));
        let arguments = (from, (read(positions), (by_value(self.first), (read(&self.window), outputs))));
        Call::new(kernel, arguments).launch(stream, self.shape)?;
        let arguments =
            (from, (result, (by_value(self.first), (read(&moves_left), (write(&mut self.window), ())))));
        Call::new(judge_insertion::kernel(), arguments).launch(stream, Shape::blocks(1, 1))
    }
}

fn updated<T: DeviceValue>((keys, positions): &Sorted<T>) -> [Argument<'_>; 2] {
    [keys.span(), positions.span()].map(|span| Argument::span(span, Mode::Update))
}
