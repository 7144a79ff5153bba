//! Variables, references to them, and local arrays.

use lanework::prelude::*;

use crate::harness::Target;

conformance!(
    shadowing_and_patterns,
    mutable_references,
    arrays_with_a_run_time_index,
    nested_arrays,
    arrays_are_copied,
    constant_tables,
    order_of_evaluation,
    a_very_large_array,
);

fn shadowing_and_patterns(on: &Target) {
    same_as_rust!(on, 0..10, |x: i32| -> (i32, f32) {
        let mut y = x;
        for _ in 0..x {
            y += 1;
            let mut y = y * 10;
            if x > 4 {
                y += 5;
                if y > 100 {
                    break;
                }
            }
        }
        let ([first, .., last], (_, x)) = ([y, 2, 3, x], (0u8, x as f32));
        let x = x * 0.5;
        (first - last, x)
    });
}

fn mutable_references(on: &Target) {
    #[device]
    fn order(low: &mut i32, high: &mut i32) {
        if *low > *high {
            std::mem::swap(low, high);
        }
    }
    same_as_rust!(on, -10..10, |x: i32| -> (i32, (i32, i32), [i32; 3]) {
        let (mut a, mut pair, mut array) = (x, (3, -x), [1, 2, 3]);
        order(&mut a, &mut pair.1);
        let alias = &mut pair.0;
        while *alias < x {
            *alias *= 2;
        }
        order(&mut array[x.rem_euclid(3) as usize], &mut a);
        let element = &mut array[(x & 1) as usize];
        *element += 100;
        (a, pair, array)
    });
}

fn arrays_with_a_run_time_index(on: &Target) {
    same_as_rust!(on, 0..100, |seed: u32| -> ([u32; 12], [u8; 4]) {
        let mut sorted = [0; 12];
        let mut counts = [0; 4];
        for end in 0..sorted.len() {
            sorted[end] = (seed + end as u32).wrapping_mul(2_654_435_761) >> 20;
            counts[sorted[end] as usize % 4] += 1;
            let mut at = end;
            while at > 0 && sorted[at - 1] > sorted[at] {
                sorted.swap(at - 1, at);
                at -= 1;
            }
        }
        (sorted, counts)
    });
}

fn nested_arrays(on: &Target) {
    type Row = [(u8, f64); 3];
    same_as_rust!(on, 0..30, |n: usize| -> ([Row; 2], Row) {
        let mut grid = [[(1, 0.5); 3]; 2];
        for k in 0..n {
            grid[k % 2][k * k % 3].0 += 2;
            grid[n % 2][k % 3].1 += k as f64;
        }
        (grid, grid[n / 7 % 2])
    });
}

fn arrays_are_copied(on: &Target) {
    same_as_rust!(on, 0..200, |n: usize| -> [usize; 4] {
        let mut original = [n; 100];
        original[n % 100] = 1000;
        let mut copy = original;
        copy[n / 2] += 1;
        if n > 150 {
            original = copy;
        }
        original[7] = 0;
        [original[n / 2], copy[n / 2], copy[7], copy[n % 100]]
    });
}

fn constant_tables(on: &Target) {
    const OFFSETS: [(i32, i32); 4] = [(0, 1), (1, 0), (0, -1), (-1, 0)];
    const SCALE: f64 = 1.0 / 3.0;
    static WEIGHTS: [f64; 3] = [0.25, 0.5, 0.125];
    same_as_rust!(on, 0..24, |n: usize| -> (i32, f64) {
        const STEP: i32 = 10;
        let (dx, dy) = OFFSETS[n % OFFSETS.len()];
        (dx * STEP + dy, WEIGHTS[n % 3] * SCALE + host!(2f64.ln()))
    });
}

fn order_of_evaluation(on: &Target) {
    #[device]
    fn next(counter: &mut usize) -> usize {
        *counter += 1;
        *counter
    }
    same_as_rust!(on, 0..4, |start: usize| -> ([usize; 12], usize) {
        let (mut counter, mut array) = (start, [1; 12]);
        array[next(&mut counter)] = next(&mut counter);
        array[next(&mut counter)] += next(&mut counter) * 10;
        array[start] += array[start + 2];
        let sum = counter + next(&mut counter) * 100;
        (array, sum)
    });
}

/// A driver reserves local memory for every thread that the card can hold, so this may be refused, with its size.
fn a_very_large_array(on: &Target) {
    #[kernel]
    fn large(data: &mut [u32]) {
        let mut array = [5u32; 65536];
        array[data[0] as usize] = 7;
        data[0] = array[data[1] as usize] + array[data[2] as usize];
    }
    let mut data = on.upload(&[65535, 65535, 3]);
    match on.try_launch(1, large::bind(&mut data)) {
        Ok(()) => assert_eq!(data.to_vec().unwrap()[0], 12),
        Err(error) => assert!(error.to_string().contains("256 KiB"), "{error}"),
    }
}
