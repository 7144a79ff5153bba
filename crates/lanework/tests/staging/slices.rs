//! Slices and references that a condition chooses, that are reassigned, or that are lent two at once.

use lanework::prelude::*;

use crate::{agrees, numbers, refusal};

#[test]
fn any_part_of_one_array_may_be_chosen() {
    #[derive(DeviceValue)]
    struct Reader<'a>(&'a [u32]);

    #[device]
    impl Reader<'_> {
        fn read(&mut self) -> Option<u32> {
            let (&first, rest) = self.0.split_first()?;
            self.0 = rest;
            Some(first)
        }
    }

    #[device]
    fn descend(mut part: &[u32]) -> &[u32] {
        while part.len() > 2 {
            let (left, right) = part.split_at(part.len() / 2);
            part = if right[0] > 4 { left } else { right };
        }
        if part[0] == 7 { &[] } else { part }
    }

    agrees!(|n| -> [u32; 3] {
        let all = numbers(n);
        let (mut reader, mut digits, mut best) = (Reader(descend(&all)), 0, &all[0]);
        while let Some(digit) = reader.read() {
            digits = digits * 11 + digit;
        }
        for x in &all {
            if x > best {
                best = x;
            }
        }
        [digits, *best, all.chunks(3).max_by_key(|part| part[0]).unwrap()[1]]
    });
}

#[test]
fn a_slice_never_changes_its_array_in_silence() {
    #[device]
    fn chosen(x: f64) -> f64 {
        let (a, b) = ([x, 1.0], [2.0, x]);
        (if x > 0.0 { &a[..] } else { &b[..] })[0]
    }
    #[device]
    fn assigned(x: f64) -> f64 {
        let (a, mut found) = ([x, 1.0], None);
        if x > 0.0 {
            found = Some(&a[1..]);
        }
        found.map_or(0.0, |part| part[0])
    }
    #[device]
    fn folded(x: f64) -> f64 {
        let (a, b) = ([x, 1.0], [2.0, x]);
        (0..x as u32).fold(&a[..], |_, _| &b[..])[0]
    }
    assert!(refusal!(chosen).contains("slices of two arrays"));
    assert!(
        [refusal!(assigned), refusal!(folded)]
            .iter()
            .all(|error| error.contains("another part of its array"))
    );
}

#[test]
fn references_are_compared_and_slices_are_matched() {
    agrees!(|n| -> u32 {
        let all = numbers(n);
        let greater: u32 = all.iter().zip(all.iter().rev()).map(|(a, b)| a.max(b)).sum();
        match all[..n as usize % 4] {
            [] => greater,
            [x] => x,
            [x, .., y] => x * y,
        }
    });
}

#[test]
fn two_parts_are_lent_at_once() {
    #[device]
    fn butterfly(left: &mut [u32], right: &mut [u32]) {
        for (x, y) in left.iter_mut().zip(right) {
            if *x > *y {
                (*x, *y) = (*x + *y, *x - *y);
            }
        }
    }
    agrees!(|n| -> [u32; 8] {
        let (mut all, step) = (numbers(n), [1, 2, 3]);
        let (left, right) = all.split_at_mut(4);
        butterfly(left, right);
        if let (Some(step), Some(x)) = (step.get(n as usize % 4), all.get_mut(n as usize % 9)) {
            *x += step;
        }
        all
    });
}

#[test]
#[allow(clippy::op_ref, reason = "each form has its own `impl`")]
fn slices_are_ordered_and_compare_with_arrays() {
    crate::agrees!(|n| -> [bool; 6] {
        let all = [n % 3, 1, n % 2, 1];
        let (front, order) = (&all[..n as usize % 5], n.cmp(&4));
        [
            all[..2] < all[2..],
            front >= &all[1..],
            front == [2, 1],
            [2, 1] == front,
            &[0] != front,
            order.max(std::cmp::Ordering::Equal) > order,
        ]
    });
}
