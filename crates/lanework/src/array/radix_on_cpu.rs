//! A pass of the radix sort for the CPU device. A block is one thread, which takes its stretch key by key.

use super::radix::{DIGIT_BITS, DIGITS, DigitPass, KeyCoding};
use crate::{block, device, kernel};

macro_rules! passes {
    ($($encoded:ident, $count:ident, $scatter:ident: $key:ident;)*) => {$(
        #[device]
        fn $encoded(element: $key, coding: KeyCoding) -> $key {
            let sign = coding.sign as $key;
            let bits = if element & !sign > coding.infinity as $key { coding.nan as $key } else { element };
            bits ^ if bits & sign == 0 { sign } else { coding.if_negative as $key }
        }

        /// Counts each digit in each stretch. The counts of one digit are together.
        #[kernel(block = 1)]
        pub(super) fn $count(keys: &[$key], pass: DigitPass, counts: &mut [u32]) {
            let mut own = block::shared::<[u32; DIGITS]>();
            let first = block::index() * pass.stretch;
            let end = keys.len().min(first + pass.stretch);
            for digit in 0..DIGITS {
                own[digit] = 0;
            }
            if pass.shift == 0 {
                for at in first..end {
                    own[$encoded(keys[at], pass.coding) as usize % DIGITS] += 1;
                }
            } else {
                for at in first..end {
                    own[(keys[at] >> pass.shift) as usize % DIGITS] += 1;
                }
            }
            for digit in 0..DIGITS {
                counts[digit * block::count() + block::index()] = own[digit];
            }
        }

        /// Writes each key where `ends`, the running sums of the counts, puts it. If `MOVES`, its position goes with it.
        #[kernel(block = 1)]
        pub(super) fn $scatter<const FIRST: bool, const LAST: bool, const MOVES: bool>(
            keys: &[$key],
            positions: &[usize],
            pass: DigitPass,
            ends: &[usize],
            sorted: &mut [$key],
            moved: &mut [usize],
        ) {
            let mut next = block::shared::<[usize; DIGITS]>();
            for digit in 0..DIGITS {
                let run = digit * block::count() + block::index();
                next[digit] = if run > 0 { ends[run - 1] } else { 0 };
            }
            let (sign, if_negative) = (pass.coding.sign as $key, pass.coding.if_negative as $key);
            let first = block::index() * pass.stretch;
            for at in first..keys.len().min(first + pass.stretch) {
                let key = if FIRST { $encoded(keys[at], pass.coding) } else { keys[at] };
                let digit = (key >> pass.shift) as usize % DIGITS;
                let to = next[digit];
                next[digit] = to + 1;
                sorted[to] = if !LAST { key } else if key & sign == 0 { key ^ if_negative } else { key ^ sign };
                if MOVES {
                    moved[to] = positions[at];
                }
            }
        }
    )*};
}

passes! {
    encoded_narrow, count_narrow, scatter_narrow: u32;
    encoded_wide, count_wide, scatter_wide: u64;
}

/// The kernels that count and scatter in a pass.
pub(super) fn kernels(
    pass: DigitPass,
    is_wide: bool,
    moves: bool,
) -> (&'static crate::Kernel, &'static crate::Kernel) {
    macro_rules! choose {
        ($scatter:ident, $($first:literal $last:literal $moves:literal),*) => {
            match (pass.shift == 0, pass.shift + DIGIT_BITS >= pass.coding.bits, moves) {
                $(($first, $last, $moves) => $scatter::kernel::<$first, $last, $moves>(),)*
            }
        };
        ($scatter:ident) => {
            choose!($scatter, false false false, false false true, false true false, false true true,
                true false false, true false true, true true false, true true true)
        };
    }
    if is_wide {
        (count_wide::kernel(), choose!(scatter_wide))
    } else {
        (count_narrow::kernel(), choose!(scatter_narrow))
    }
}
