//! Rust's own functions and methods, as a program has imported and passed them.

use std::cmp::{Reverse, max, min};
use std::mem::swap;

use lanework::prelude::*;

use crate::{agrees, numbers, same_as_host};

#[test]
fn imported_and_nested_functions() {
    agrees!(|n| -> (u32, (u32, u32), Option<u32>) {
        fn square(x: u32) -> u32 {
            if x > 9 { x } else { x * x }
        }
        let (mut a, mut b) = (square(n), 5);
        if a > b {
            swap(&mut a, &mut b);
        }
        (min(a + b, 20), max((n % 3, n), (1, 7)), n.checked_sub(4).max(Some(3)))
    });
}

#[test]
fn powers_logarithms_and_midpoints() {
    agrees!(|n| -> ([u32; 5], [i32; 2], [f64; 2]) {
        let (signed, large) = (n as i32 - 12, n * n * n * 7919 + 1);
        (
            [
                large.ilog10(),
                large.ilog(n + 2),
                n.checked_pow(8).unwrap_or(0),
                3u32.saturating_pow(n),
                u32::pow(2, n),
            ],
            [signed.midpoint(-3), signed.saturating_pow(9)],
            [f64::from(signed).midpoint(1.5), f64::MAX.midpoint(f64::MAX / f64::from(n + 1))],
        )
    });
}

#[test]
fn iterators_that_stop_or_look_ahead() {
    agrees!(|n| -> (u32, Option<u8>, Option<u32>, bool) {
        let (all, mut rises) = (numbers(n), 0);
        let mut rest = all.iter().peekable();
        while let Some(x) = rest.next() {
            rises += u32::from(rest.peek().is_some_and(|&y| y > x));
            rest.next_if(|&&y| y == 3);
        }
        let sum = all.iter().try_fold(0u8, |sum, &x| sum.checked_add(x as u8 * 6));
        (rises, sum, all.into_iter().rfind(|x| *x > 5), all.iter().take(3).is_sorted())
    });
}

#[test]
fn rearranging_an_array() {
    agrees!(|n| -> ([[u32; 8]; 2], u32) {
        let (mut a, mut b) = (numbers(n), numbers(n + 1));
        a.sort_by_key(|&x| Reverse(x));
        b.copy_within(2..6, n as usize % 5);
        a[..3].swap_with_slice(&mut b[5..]);
        let mut copy = b;
        ([a, b], *copy.select_nth_unstable(4).1 + a.rchunks(3).map(|part| part[0]).sum::<u32>())
    });
}

#[test]
fn functions_as_values() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceValue)]
    struct Count(u32);

    #[device]
    fn times(factor: u32) -> impl Fn(u32) -> u32 {
        move |x| factor * x
    }
    agrees!(|n| -> [Count; 8] {
        let clipped = |x| if x > 3 { x } else { 0 };
        numbers(n).map(times(n)).map(clipped).map(Count)
    });
}

#[test]
fn a_closure_reads_what_the_loop_around_it_changes() {
    agrees!(|n| -> (u32, [u32; 8]) {
        let (mut limit, mut seen) = (n, [0; 8]);
        for x in numbers(n) {
            let is_below = |y: u32| y + seen[y as usize % 8] < limit;
            if x == limit.count_ones() {
                break;
            }
            if is_below(x) {
                limit -= 1;
            }
            seen[x as usize % 8] += 1;
        }
        (limit, seen)
    });
}

#[test]
#[allow(clippy::type_complexity)]
fn more_methods_of_integers() {
    agrees!(|n| -> ([Option<i32>; 2], [Option<u32>; 2], [i32; 2], usize) {
        let (signed, wide) = (n as i32 - 12, n << 27 | n);
        (
            [signed.checked_div_euclid(signed % 5), (-7i32).checked_rem_euclid(signed)],
            [wide.checked_next_power_of_two(), wide.checked_ilog10()],
            [signed.unbounded_shl(2 * n), signed.unbounded_shr(2 * n)],
            usize::from_ne_bytes((wide as u64).to_be_bytes()),
        )
    });
}

#[test]
fn types_that_only_a_body_or_a_constant_knows() {
    struct Settings {
        name: &'static str,
        gain: (u32, u32),
    }
    const SETTINGS: Settings = Settings { name: "ACGT", gain: (2, 3) };

    #[device]
    fn run(n: u32) -> (u32, bool, u8) {
        struct Total(u32);

        enum Step {
            Add(u32),
            Keep,
        }

        enum Parity {
            Even,
            Odd,
        }

        impl Total {
            fn collect(self, step: Step) -> Self {
                if let Step::Add(k) = step { Self(self.0 + k) } else { self }
            }
        }

        let parity = if n.is_multiple_of(2) { Parity::Even } else { Parity::Odd };
        let all = numbers(n + parity as u32);
        let [a, b] = <[u32; 2]>::try_from(&all[..2]).unwrap();
        let (c, d) = [a, b].into();
        let total = Total(c + d * SETTINGS.gain.1).collect(if n > 3 { Step::Add(n) } else { Step::Keep });
        (
            total.0,
            all.iter().take(n as usize).eq(std::iter::empty::<&u32>()),
            SETTINGS.name.as_bytes()[n as usize % 4],
        )
    }
    crate::same_as_host!(run(u32) -> (u32, bool, u8), 0..8);
}

#[test]
fn functions_of_arrays_by_reference_and_results_that_their_use_types() {
    use lanework::num_complex::{Complex, Complex64};

    #[device]
    fn length(row: &[u32; 2]) -> u32 {
        row[0] + row[1]
    }
    agrees!(|n| -> ([u32; 3], Complex64) {
        let rows = [[n, 1], [2, n]];
        let scaled = |row: &[u32; 2]| row[n as usize % 2] * 3;
        let unit: Complex64 = Complex::I;
        let turned = Complex64::new((n as f32).to_real(), 1.0) * unit;
        let largest = rows.iter().fold(0, |best: u32, row: &[u32; 2]| best.max(row[0]));
        ([rows.iter().map(length).sum(), rows.iter().map(scaled).sum(), largest], turned)
    });
}

#[test]
#[allow(clippy::type_complexity, reason = "one kernel tries them all")]
fn the_neighbours_of_a_float_and_integers_of_mixed_signs() {
    #[device]
    fn neighbours(x: f32) -> [u32; 2] {
        [x.next_up().to_bits(), x.next_down().to_bits()]
    }
    let edges = [0.0, 1.0, f32::from_bits(1), f32::MAX, f32::INFINITY];
    same_as_host!(neighbours(f32) -> [u32; 2], edges.into_iter().flat_map(|x| [x, -x]));
    agrees!(|n| -> ([i8; 3], [Option<i8>; 2], [(u8, bool); 2], (u8, u8)) {
        let (x, y, carry) = ((n * 37) as i8, (n * 111) as u8, n % 2 == 1);
        (
            [x.saturating_add_unsigned(y), x.saturating_sub_unsigned(y), x.wrapping_sub_unsigned(y)],
            [x.checked_add_unsigned(y), x.checked_sub_unsigned(y)],
            [y.carrying_add(144, carry), y.borrowing_sub(111, carry)],
            y.carrying_mul(201, x as u8),
        )
    });
}

#[test]
#[allow(clippy::type_complexity, reason = "one kernel tries them all")]
fn the_ends_of_a_slice_and_a_run_of_equal_items() {
    agrees!(|n| -> ([Option<[u32; 2]>; 2], [Option<u32>; 3], u32) {
        let all = numbers(n);
        let slice = &all[..n as usize % 5];
        let total = |rest: &[u32]| rest.iter().sum::<u32>();
        let rests = [
            slice.strip_prefix(&[7]).map(total),
            slice.strip_suffix(&[3]).map(total),
            slice.split_at_checked(2).map(|it| total(it.1)),
        ];
        let (mut thirds, mut run) = ((0..n).map(|k| k / 3).peekable(), 0);
        while thirds.next_if_eq(&0).is_some() {
            run += 1;
        }
        let chunks = [slice.first_chunk().copied(), slice.last_chunk().copied()];
        (chunks, rests, run)
    });
}
