//! Iterators and the methods of slices, over lengths that are known only at run time, and over constant ones.

use lanework::prelude::*;

use crate::harness::Target;

conformance!(adapters, searches, parts_of_slices, sorting, mutable_items, iterators_as_values);

#[device]
fn numbers<const N: usize>(seed: u32) -> [u32; N] {
    std::array::from_fn(|k| (seed + 3).wrapping_mul(2_654_435_761).rotate_left(5 * k as u32) % 13)
}

#[device]
fn digest(items: impl Iterator<Item = u32>) -> u32 {
    items.fold(1, |hash: u32, item| hash.wrapping_mul(31).wrapping_add(item))
}

fn adapters(on: &Target) {
    same_as_rust!(on, 0..30, |n: u32| -> [u32; 9] {
        let all = numbers::<7>(n);
        let some = &all[..n as usize % 8];
        let mut nested = 0;
        for (k, x) in (0..n % 5).flat_map(|i| (i..4).map(move |j| i * j)).chain(all).enumerate() {
            if x == 3 {
                continue;
            }
            if x == 12 {
                break;
            }
            nested = nested * 3 + x + k as u32;
        }
        [
            nested,
            digest(some.iter().filter(|&&x| x > 3).rev().copied()),
            digest(all.into_iter().filter_map(|x| x.checked_sub(4)).skip(1).step_by(2)),
            digest((1..).filter(|x| x % (n + 1) == 0).take(n as usize % 3)),
            digest(some.iter().copied().skip_while(|&x| x < 6).take_while(|&x| x != 2)),
            digest(some.iter().filter(|x| **x % 2 == 0).zip(2..5).map(|(x, k)| x * k)),
            digest(some.iter().zip(some.iter().cycle().skip(1)).map(|(a, b)| a ^ b)),
            digest(some.iter().scan(0, |sum, x| {
                *sum += x;
                (*sum < 25).then_some(*sum)
            })),
            digest(std::iter::successors(Some(n), |x| (*x > 0).then(|| x / 3)).chain(std::iter::once(9))),
        ]
    });
}

#[expect(clippy::double_ended_iterator_last, clippy::iter_nth, reason = "these are under test")]
fn searches(on: &Target) {
    same_as_rust!(on, 0..40, |n: u32| -> ([Option<u32>; 7], [Option<usize>; 4], usize) {
        let all = numbers::<6>(n);
        let some = &all[..n as usize % 7];
        (
            [
                some.iter().find(|&&x| x > 6).copied(),
                some.iter().copied().max(),
                all.into_iter().filter(|x| x % 2 == 1).min(),
                some.iter().copied().reduce(|a, b| a * 2 + b),
                some.iter().filter(|x| **x < 5).last().copied(),
                some.iter().nth(2).copied(),
                some.iter().find_map(|x| x.checked_sub(8)),
            ],
            [
                some.iter().position(|&x| x < 3),
                all.iter().rposition(|&x| x < 3),
                some.iter().enumerate().max_by_key(|(_, x)| **x / 4).map(|(k, _)| k),
                (0..some.len())
                    .min_by(|&a, &b| (some[a] as f32 - 6.0).abs().total_cmp(&(some[b] as f32 - 6.0).abs())),
            ],
            some.iter().filter(|&x| *x > 4).count(),
        )
    });
}

fn parts_of_slices(on: &Target) {
    same_as_rust!(on, 0..40, |n: u32| -> ([u32; 6], [bool; 2]) {
        let all = numbers::<7>(n);
        let some = &all[..n as usize % 8];
        let ends = match some {
            [] => 0,
            [only] => *only,
            [first, 0..5, ..] => first + 100,
            [first, middle @ .., last] => first * last + middle.len() as u32,
        };
        let (front, back) = some.split_at(some.len() / 2);
        (
            [
                ends,
                digest(some.windows(2).filter(|pair| pair[0] < pair[1]).map(|pair| pair[1] - pair[0])),
                digest(some.chunks(3).map(|chunk| chunk.iter().sum())),
                digest(all.chunks_exact(n as usize % 3 + 1).map(|chunk| chunk[chunk.len() - 1])),
                front.last().unwrap_or(&50)
                    + back.first().map_or(0, |x| x * 2)
                    + all.get(n as usize).unwrap_or(&9),
                if let Some(tail) = some.get(3..) { digest(tail.iter().copied()) } else { 0 },
            ],
            [some.contains(&5), front.is_sorted()],
        )
    });
}

fn sorting(on: &Target) {
    same_as_rust!(on, 0..30, |n: u32| -> ([u32; 5], [u32; 18], Result<usize, usize>, usize) {
        let (mut few, mut many) = (numbers::<5>(n), numbers::<18>(n));
        few.sort_by_key(|x| x / 5);
        few.rotate_left(n as usize % 6);
        many.sort_unstable();
        let (found, below) =
            (many[..n as usize % 19].binary_search(&(n % 14)), many.partition_point(|&x| x < n));
        many[2..n as usize % 9 + 2].sort_by(|a, b| (a % 2).cmp(&(b % 2)).then(b.cmp(a)));
        many[10..].reverse();
        (few, many, found, below)
    });
}

fn mutable_items(on: &Target) {
    same_as_rust!(on, 0..20, |n: u32| -> [u32; 7] {
        let mut all = numbers::<7>(n);
        all.iter_mut().zip(1..).for_each(|(x, k)| *x *= k);
        for (k, x) in all.iter_mut().enumerate().filter(|(_, x)| **x % 2 == 0) {
            *x += k as u32;
        }
        for chunk in all.chunks_mut(n as usize % 3 + 2) {
            chunk.reverse();
        }
        let (front, back) = all.split_at_mut(n as usize % 6 + 1);
        *back.last_mut().unwrap() += front[0];
        front.fill(n);
        all
    });
}

fn iterators_as_values(on: &Target) {
    #[device]
    fn neighbours(cell: u32, within: std::ops::Range<u32>) -> impl Iterator<Item = u32> {
        (cell.saturating_sub(1)..=cell + 1).filter(move |other| *other != cell && within.contains(other))
    }
    same_as_rust!(on, 0..20, |n: u32| -> [u32; 5] {
        let (all, span) = (numbers::<7>(n), n as usize % 4..n as usize % 7);
        let mut items = all.iter();
        let (first, large) = (items.next().unwrap(), items.find(|x| **x > 8));
        let mut pairs = 0;
        while let Some(x) = items.next() {
            pairs = pairs * 2 + x * items.next().unwrap_or(&1);
        }
        let inside =
            if span.is_empty() { 0 } else { all[span.clone()].iter().sum::<u32>() + span.len() as u32 };
        [*first, *large.unwrap_or(&0), pairs, inside, digest(neighbours(n, 2..15))]
    });
}
