//! Branches and loops. Neighbouring threads take different paths.

use lanework::prelude::*;

use crate::{edges::pairs, harness::Target};

conformance!(
    conditions,
    short_circuits,
    matches_on_numbers,
    matches_on_tuples,
    range_loops,
    ranges_at_the_ends_of_their_types,
    while_and_loop,
    labels,
    early_returns,
    loop_values_move_together,
    loops_over_arrays,
    loops_over_slices,
);

fn conditions(on: &Target) {
    same_as_rust!(on, -20..20, |x: i32| -> (i32, f32, i32) {
        let sign = if x < 0 {
            -1
        } else if x > 0 {
            1
        } else {
            0
        };
        let (mut scale, late);
        if x % 3 == 0 {
            scale = 0.5;
            late = x;
            if x % 2 == 0 {
                scale *= 3.0;
            }
        } else {
            scale = x as f32;
            late = 7;
        }
        (sign, scale, late + select(x > 5, 100, 200))
    });
}

fn short_circuits(on: &Target) {
    #[device]
    fn counted(calls: &mut u32, answer: bool) -> bool {
        *calls += 1;
        answer
    }
    same_as_rust!(on, 0..40, |x: u32| -> (bool, bool, u32) {
        let table = [3, 0, 9];
        let guarded = x != 0 && 100 / x > 4 || (x as usize) < table.len() && table[x as usize] > 2;
        let mut calls = 0;
        let chained =
            counted(&mut calls, x & 1 == 0) && counted(&mut calls, x > 9) || counted(&mut calls, x > 30);
        (guarded, chained, calls)
    });
}

fn matches_on_numbers(on: &Target) {
    const SPECIAL: i32 = 42;
    same_as_rust!(on, -60..130, |x: i32| -> (i32, bool) {
        let class = match x {
            0 => 10,
            1 | 2 | -7 => 20,
            SPECIAL => 30,
            small @ 3..=9 => small * 2,
            10..20 if x % 2 == 0 => 40,
            ..-50 => return (-1, false),
            100.. => 50,
            other if other < 0 => -other,
            _ => 60,
        };
        (class, matches!(x, 5..=8 | 77))
    });
}

fn matches_on_tuples(on: &Target) {
    same_as_rust!(on, pairs(), |flag: bool, x: u8| -> u8 {
        if let (true, 7) = (flag, x) {
            return 99;
        }
        match (flag, x % 4, [x & 1, x >> 7]) {
            (true, 0, _) => 1,
            (false, rest, [1, high]) => rest + high,
            (_, 2, [.., 0]) | (true, 3, _) => 8,
            (..) => 9,
        }
    });
}

fn range_loops(on: &Target) {
    same_as_rust!(on, -3..40, |n: i32| -> [i32; 7] {
        let mut sums = [0; 7];
        for k in 0..n {
            sums[0] += k;
        }
        for k in -2..=n {
            sums[1] += k * k;
        }
        for k in (1..n).rev() {
            sums[2] = sums[2] / 2 + k;
        }
        for k in (0..n).step_by(3) {
            sums[3] += k;
        }
        for k in (0..=n).rev().step_by(n.max(1) as usize / 4 + 1) {
            sums[4] = sums[4] * 2 + k;
        }
        // The bound is read once, though the loop changes it.
        sums[5] = n;
        for _ in 0..sums[5] {
            sums[5] -= 2;
        }
        for k in 0..1000 {
            sums[6] += k % (n + 4);
        }
        sums
    });
}

fn ranges_at_the_ends_of_their_types(on: &Target) {
    same_as_rust!(on, pairs(), |start: u8, end: u8| -> [u32; 3] {
        let mut sums = [0; 3];
        for k in start..=end {
            sums[0] += u32::from(k) + 1;
        }
        for k in (start..end).step_by(100) {
            sums[1] += u32::from(k) + 1;
        }
        for k in (start as i8..=end as i8).rev() {
            sums[2] += u32::from(k as u8) + 1;
        }
        sums
    });
}

fn while_and_loop(on: &Target) {
    same_as_rust!(on, 1..200, |start: u64| -> (u32, u64) {
        let (mut n, mut steps) = (start, 0);
        while n != 1 {
            steps += 1;
            if n & 1 == 0 {
                n /= 2;
                continue;
            }
            n = 3 * n + 1;
        }
        let root = loop {
            if n * n >= start {
                break n;
            }
            n += 1;
        };
        (steps, root)
    });
}

fn labels(on: &Target) {
    same_as_rust!(on, 0..70, |n: u32| -> (u32, u32) {
        let mut total = 0;
        'rows: for row in 0..n {
            for column in 0..n {
                if column > row {
                    continue 'rows;
                }
                if row * column == 36 {
                    break;
                }
                if total > 5000 {
                    break 'rows;
                }
                total += row ^ column;
            }
            total += 1000;
        }
        let kind = 'kind: {
            if n < 10 {
                break 'kind 1;
            }
            total += 1;
            n % 5
        };
        (total, kind)
    });
}

fn early_returns(on: &Target) {
    #[device]
    fn least_factor(n: u32, tries: &mut u32) -> u32 {
        for factor in 2.. {
            *tries += 1;
            if factor * factor > n {
                break;
            } else if n.is_multiple_of(factor) {
                return factor;
            }
        }
        n
    }
    same_as_rust!(on, 0..300, |n: u32| -> (u32, u32) {
        if n < 2 {
            return (0, 0);
        }
        let mut tries = 0;
        (least_factor(n, &mut tries) + least_factor(n + 2, &mut tries), tries)
    });
}

fn loop_values_move_together(on: &Target) {
    same_as_rust!(on, 0..50, |n: u32| -> [u64; 4] {
        let (mut a, mut b, mut c, mut d) = (0, 1, 2, 3);
        for _ in 0..n {
            (a, b) = (b, a + b);
            std::mem::swap(&mut c, &mut d);
        }
        [a, b, c, d]
    });
}

fn loops_over_arrays(on: &Target) {
    same_as_rust!(on, 0..20, |n: i32| -> ([i32; 4], i32) {
        let (mut values, mut total) = ([n, 2, n * n, -4], 0);
        for value in values {
            total += value;
        }
        for value in &mut values {
            *value += total;
        }
        for (index, &value) in values.iter().enumerate() {
            if value > 100 {
                break;
            }
            total += index as i32 * value;
        }
        for (value, factor) in values.iter_mut().zip([1, 2, 3, 4]) {
            *value *= factor;
        }
        (values, total)
    });
}

fn loops_over_slices(on: &Target) {
    #[device]
    fn weighted(values: &[u32], weights: &[u32]) -> u32 {
        let mut total = 0;
        for value in values {
            total += value;
        }
        for (index, (value, weight)) in values.iter().zip(weights).enumerate() {
            total += index as u32 * value * weight;
        }
        total
    }
    #[kernel]
    fn windows(data: &[u32], output: &mut [u32]) {
        let i = grid::index();
        output[i] = weighted(&data[i..], &data[..i]) + weighted(&data[i / 2..=i], data);
    }
    let data: Vec<u32> = (0..40).map(|x| x * x % 17).collect();
    let mut output = on.zeros(40);
    on.launch(40, windows::bind(&on.upload(&data), &mut output));
    let expected = (0..40).map(|i| weighted(&data[i..], &data[..i]) + weighted(&data[i / 2..=i], &data));
    assert_eq!(output.to_vec().unwrap(), expected.collect::<Vec<_>>());
}
