//! Atomic updates of buffers and shared memory.

use lanework::prelude::*;

use crate::harness::Target;

const THREADS: usize = 5000;

/// Says whether a kernel with atomics of the type `T` ran, or was rightly refused.
fn launch<T>(on: &Target, call: lanework::Call<impl lanework::Arguments>) -> bool {
    if size_of::<T>() == 8 {
        return on.launch_with_wide_atomics(THREADS, call);
    }
    on.launch(THREADS, call);
    true
}

macro_rules! atomic_checks {
    (integers: $($of_int:ident $int:ident),*; floats: $($of_float:ident $float:ident),*;) => {
        conformance!($($of_int,)* $($of_float),*);

        $(fn $of_int(on: &Target) {
            #[kernel]
            fn combine(input: &[$int], totals: &mut [$int]) {
                let x = input[grid::index()];
                totals[0].atomic_add(x);
                totals[1].atomic_min(x);
                totals[2].atomic_max(x);
                totals[3].atomic_and(x | 0xFF0);
                totals[4].atomic_or(x & !0xFF0);
                totals[5].atomic_xor(x);
            }
            let input: Vec<_> = (1..=THREADS as u64).map(|i| i.wrapping_mul(0x9E37_79B9_7F4A_7C15) as $int).collect();
            let start = [1, $int::MAX, $int::MIN, !0, 0, 0];
            let mut totals = on.upload(&start);
            if !launch::<$int>(on, combine::bind(&on.upload(&input), &mut totals)) {
                return;
            }
            let expected = input.iter().fold(start, |[sum, least, greatest, and, or, xor], &x| {
                [sum.wrapping_add(x), least.min(x), greatest.max(x), and & (x | 0xFF0), or | (x & !0xFF0), xor ^ x]
            });
            assert_eq!(totals.to_vec().unwrap(), expected);
        })*

        $(fn $of_float(on: &Target) {
            #[kernel]
            fn combine(totals: &mut [$float]) {
                let x = grid::index() as $float - 100.0;
                totals[0].atomic_add(x % 4.0);
                totals[1].atomic_min(if x == 7.0 { $float::NAN } else { x });
                totals[2].atomic_max(-x.abs() - 1.0);
                totals[3].atomic_swap(2.5);
            }
            let mut totals = on.upload(&[0.5, 0.0, $float::NAN, 0.0]);
            if !launch::<$float>(on, combine::bind(&mut totals)) {
                return;
            }
            let sum: $float = (0..THREADS).map(|i| (i as $float - 100.0) % 4.0).sum();
            assert_eq!(totals.to_vec().unwrap(), [sum + 0.5, -100.0, -1.0, 2.5]);
        })*
    };
}

atomic_checks! {
    integers: of_i32 i32, of_u32 u32, of_i64 i64, of_u64 u64, of_usize usize;
    floats: of_f32 f32, of_f64 f64;
}

conformance!(old_values, compare_exchange, histogram_in_shared_memory, the_last_block_sees_all_writes);

fn old_values(on: &Target) {
    #[derive(Clone, Copy, DeviceValue)]
    struct Desk {
        next: u32,
        last: u64,
    }
    #[kernel]
    fn queue(desk: &mut [Desk], tickets: &mut [u32], previous: &mut [u64]) {
        tickets[grid::index()] = desk[0].next.atomic_add(1);
        previous[grid::index()] = desk[0].last.atomic_swap(grid::index() as u64 + 1);
    }
    let (mut desk, mut tickets, mut previous) = (on.zeros(1), on.zeros(THREADS), on.zeros(THREADS));
    if !on.launch_with_wide_atomics(THREADS, queue::bind(&mut desk, &mut tickets, &mut previous)) {
        return;
    }
    let (mut tickets, mut previous) = (tickets.to_vec().unwrap(), previous.to_vec().unwrap());
    previous.push(desk.to_vec().unwrap()[0].last);
    tickets.sort_unstable();
    previous.sort_unstable();
    assert!(tickets.into_iter().eq(0..THREADS as u32) && previous.into_iter().eq(0..=THREADS as u64));
}

fn compare_exchange(on: &Target) {
    #[kernel]
    fn triple(product: &mut [u64]) {
        let mut expected = 1u64;
        loop {
            let found = product[0].atomic_compare_exchange(expected, expected.wrapping_mul(3));
            if found == expected {
                break;
            }
            expected = found;
        }
    }
    let mut product = on.upload(&[1]);
    if on.launch_with_wide_atomics(300, triple::bind(&mut product)) {
        assert_eq!(product.to_vec().unwrap(), [3u64.wrapping_pow(300)]);
    }
}

fn histogram_in_shared_memory(on: &Target) {
    #[kernel(block = 100)]
    fn histogram(totals: &mut [(u32, f32)]) {
        let mut bins = block::shared::<[(u32, f32); 7]>();
        let (i, t) = (grid::index(), block::thread());
        if t < 7 {
            bins[t] = (0, 0.0);
        }
        block::barrier();
        bins[i * i % 7].0.atomic_add(1);
        bins[i * i % 7].1.atomic_add(0.5);
        block::barrier();
        if t < 7 {
            totals[t].0.atomic_add(bins[t].0);
            totals[t].1.atomic_add(bins[t].1);
        }
    }
    let mut totals = on.zeros(7);
    on.launch(THREADS, histogram::bind(&mut totals));
    let counts = (0..7).map(|bin| (0..THREADS).filter(|i| i * i % 7 == bin).count());
    assert_eq!(totals.to_vec().unwrap(), counts.map(|n| (n as u32, n as f32 / 2.0)).collect::<Vec<_>>());
}

fn the_last_block_sees_all_writes(on: &Target) {
    #[kernel(block = 1)]
    fn total(parts: &mut [u32], finished: &mut [u32], sum: &mut [u32]) {
        parts[block::index()] = block::index() as u32 + 1;
        grid::fence();
        if finished[0].atomic_add(1) as usize == block::count() - 1 {
            grid::fence();
            for part in parts.iter() {
                sum[0] += part;
            }
        }
    }
    let mut sum = on.zeros(1);
    on.launch(1000, total::bind(&mut on.zeros(1000), &mut on.zeros(1), &mut sum));
    assert_eq!(sum.to_vec().unwrap(), [500_500]);
}
