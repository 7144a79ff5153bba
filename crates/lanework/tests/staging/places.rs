//! References, slices, local arrays, patterns and iterators.

use lanework::prelude::*;

use crate::same_as_host;

#[device]
fn bump(counter: &mut u32, by: u32) -> bool {
    if by == 3 {
        return false;
    }
    *counter += by;
    *counter > 10
}

#[device]
fn total(values: &[u32]) -> u32 {
    values.iter().sum()
}

#[device]
fn reverse<const N: usize>(values: &mut [u32; N]) {
    for i in 0..N / 2 {
        values.swap(i, N - 1 - i);
    }
}

#[test]
fn references_reach_the_place_that_they_name() {
    #[device]
    fn run(n: u32) -> [u32; 6] {
        const BONUS: &[u32] = &[10, 20, 30];
        let (mut cells, k) = ([1, 2, 3, 4, 5, 6], n as usize % 6);
        cells.swap(k, 2);
        cells[4] += total(BONUS) + BONUS[k / 2];
        let chosen = &mut cells[k];
        if n.is_multiple_of(2) {
            *chosen += 100;
        }
        if bump(&mut cells[5 - k], n) || bump(&mut cells[0], 1) {
            reverse(&mut cells);
        }
        let tail = &cells[k..];
        cells[1] = total(tail) + total(&cells[..=k]) + tail.len() as u32;
        cells[2..4].fill(n);
        let mut spare = 7;
        std::mem::swap(&mut spare, &mut cells[k]);
        cells[0] += spare;
        cells
    }
    same_as_host!(run(u32) -> [u32; 6], 0..40);
}

#[test]
fn a_closure_changes_what_an_untyped_parameter_points_to() {
    #[device]
    fn twice(cell: &mut u32, change: impl Fn(&mut u32, u32)) {
        change(cell, 1);
        change(cell, 2);
    }

    #[device]
    fn run(n: u32) -> u32 {
        let mut cell = 5;
        twice(&mut cell, |target, round| {
            if n % 3 == round {
                bump(target, round);
            }
        });
        cell
    }
    same_as_host!(run(u32) -> u32, 0..6);
}

#[test]
fn a_large_local_array_lives_in_memory() {
    #[device]
    fn run(n: u32) -> u32 {
        let mut grid = [[0u32; 40]; 10];
        for i in 0..n {
            grid[i as usize % 10][(i * 7) as usize % 40] += i;
        }
        reverse(&mut grid[3]);
        let mut copy = grid[3];
        copy[..20].copy_from_slice(&grid[1][5..25]);
        grid.iter().enumerate().map(|(k, row)| total(row) * k as u32).sum::<u32>() ^ total(&copy)
    }
    same_as_host!(run(u32) -> u32, [0, 1, 17, 400]);
}

#[test]
fn iterators_visit_what_rusts_visit() {
    #[device]
    fn run(n: i32) -> (i64, [i32; 5], bool) {
        let mut hash = 0i64;
        for i in (-3..n).step_by(4) {
            hash = hash * 3 + i as i64;
        }
        for (k, i) in (0..=n).rev().step_by(2).skip(1).take(5).enumerate() {
            hash = hash * 5 + k as i64 * i64::from(i);
        }
        for i in 2.. {
            if i * i > n {
                break;
            }
            hash += 1;
        }
        for small in 250..=255u8 {
            hash += small as i64;
        }
        let mut values: [i32; 5] = std::array::from_fn(|k| k as i32 * n);
        let weights = values.map(|value| value % 7);
        for (value, &weight) in values.iter_mut().zip(&weights) {
            *value -= weight;
        }
        hash += values.iter().zip(weights).fold(0, |sum, (a, b)| sum + a * b) as i64;
        (hash, values, weights.iter().any(|&weight| weight > 3) && (2..9).contains(&n))
    }
    same_as_host!(run(i32) -> (i64, [i32; 5], bool), -5..20);
}

#[test]
fn jumps_leave_unrolled_and_rolled_loops() {
    #[device]
    fn run(n: u32) -> u32 {
        let mut x = n;
        'outer: for i in 0..6 {
            for j in 0..n {
                if (i + j) % 5 == 4 {
                    continue 'outer;
                }
                if x > 900 {
                    break 'outer;
                }
                let x = x + 1;
                if x == 77 {
                    return 0;
                }
            }
            x = x * 3 + i;
        }
        let steps = 'search: {
            let mut steps = 0;
            while x > 1 {
                x = if x.is_multiple_of(2) { x / 2 } else { 3 * x + 1 };
                steps += 1;
                if steps > 30 {
                    break 'search 99;
                }
            }
            steps
        };
        loop {
            x += 7;
            match x % 5 {
                0 => return x + steps,
                1 | 2 if steps > 20 => break x,
                _ => {}
            }
        }
    }
    same_as_host!(run(u32) -> u32, 0..100);
}

#[test]
fn patterns_test_and_bind() {
    const SPECIAL: u8 = 9;
    const PRIMES: [u16; 8] = [2, 3, 5, 7, 11, 13, 17, 19];

    #[device]
    fn run(n: u8) -> u16 {
        let pair = (n % 4, [n, n / 2]);
        let (mut a, mut b);
        (a, b) = (1, 2);
        if let (1, [.., half @ 3..=9]) = pair {
            (a, b) = (b, a + half as u16);
        }
        let (0..=2, [whole, _]) = pair else { return PRIMES[n as usize % PRIMES.len()] };
        let kind = match whole {
            SPECIAL => 100,
            ..5 => 200,
            other if matches!(other % 10, 2 | 4) => other as u16,
            _ => 0,
        };
        kind + a * 1000 + b
    }
    same_as_host!(run(u8) -> u16, 0..40);
}

#[test]
fn a_fault_has_only_the_users_lines() {
    #[kernel]
    fn pick(index: usize, cells: &mut [u32]) {
        cells.swap(0, index);
    }
    let (device, line) = (Device::cpu().unwrap(), line!() - 2);
    let mut cells = device.zeros(2).unwrap();
    let report =
        pick::launch(&device, 1, 2, &mut cells).and_then(|()| cells.to_vec()).unwrap_err().to_string();
    assert!(report.contains(&format!("places.rs:{line}:")) && !report.contains("called from"), "{report}");
}
