//! A `&mut` that a method gives, a condition chooses, or an iterator lends.

use lanework::prelude::*;

use crate::{agrees, numbers};

#[derive(DeviceValue)]
struct Ring<T, const N: usize> {
    slots: [T; N],
    spare: T,
    turns: usize,
}

#[device]
impl<T: Copy + Default + PartialOrd, const N: usize> Ring<T, N> {
    fn new() -> Self {
        Self { slots: [T::default(); N], spare: T::default(), turns: 0 }
    }

    fn next_slot(&mut self) -> &mut T {
        self.turns += 1;
        if self.turns > 2 * N {
            return &mut self.spare;
        }
        &mut self.slots[self.turns % N]
    }

    fn least_mut(&mut self) -> &mut T {
        let least = (1..N).fold(0, |best, k| if self.slots[k] < self.slots[best] { k } else { best });
        &mut self.slots[least]
    }
}

#[test]
fn a_method_chooses_its_place_once() {
    agrees!(|n| -> ([u32; 3], u32, usize) {
        let mut ring = Ring::<u32, 3>::new();
        for k in numbers(n) {
            *ring.next_slot() += k;
        }
        let least = ring.least_mut();
        *least += 100;
        *least *= 2;
        ring.spare += std::mem::replace(ring.next_slot(), 5);
        (ring.slots, ring.spare, ring.turns)
    });
}

#[test]
fn a_method_gives_an_element_of_a_buffer() {
    #[derive(DeviceValue)]
    struct Sheet<'a> {
        width: usize,
        cells: &'a mut [(u32, f32)],
    }

    #[device]
    impl Sheet<'_> {
        fn cell_mut(&mut self, x: usize, y: usize) -> &mut (u32, f32) {
            &mut self.cells[y * self.width + x]
        }
    }

    #[kernel]
    fn mark(mut sheet: Sheet) {
        let i = grid::index();
        sheet.cell_mut(i % 2, i / 2).0 += i as u32;
    }

    let device = Device::cpu().unwrap();
    let mut cells = device.upload(&[(10, 0.5); 4]).unwrap();
    mark::launch(&device, 4, SheetBuffers { width: 2, cells: &mut cells }).unwrap();
    assert_eq!(cells.to_vec().unwrap(), [10, 11, 12, 13].map(|count| (count, 0.5)));
}

#[test]
fn a_condition_chooses_its_place_once() {
    #[device]
    fn double(x: &mut u32) {
        *x *= 2;
    }
    agrees!(|n| -> (u32, [u32; 8], [u32; 3]) {
        let (mut single, mut many, mut k) = (n, numbers(n), n as usize % 8);
        let mut large = [1; 40];
        for round in 0..n % 4 {
            let chosen = match (n + round) % 3 {
                0 => &mut single,
                1 if round > 1 => continue,
                1 => &mut many[k],
                _ => &mut large[k % 3],
            };
            k = (k + 1) % 8;
            *chosen += 1;
            double(chosen);
        }
        (single, many, [large[0], large[1], large[2]])
    });
}

#[test]
fn an_iterator_lends_its_elements() {
    agrees!(|n| -> ([u32; 8], [Option<u32>; 8], u32, bool) {
        let mut all = numbers(n);
        let mut odd = all.map(|k| (k % 2 == 1).then_some(k));
        let raised = all.iter_mut().rev().take(3).map(|k| std::mem::replace(k, n)).sum();
        *all.iter_mut().max_by_key(|k| **k % 5).unwrap() = 50;
        for k in odd.iter_mut().flatten() {
            *k += 1;
        }
        let stopped = all.iter_mut().zip(1..).any(|(k, step)| {
            *k += step;
            *k > 20
        });
        (all, odd, raised, stopped)
    });
}

#[test]
fn a_pattern_counts_from_the_end_of_a_tuple() {
    agrees!(|n| -> [(u32, u32, u8); 2] {
        let (mut one, mut two) = ((n, 1, 2), [(n, n, 0); 2]);
        let (first, .., last) = &mut one;
        *last += *first as u8;
        if let (.., middle @ 3.., _) = &mut two[n as usize % 2] {
            *middle = 0;
        }
        [one, two[1]]
    });
}

#[test]
fn a_method_gives_self_back_and_an_option_is_filled_in_place() {
    #[derive(Clone, Copy, DeviceValue)]
    struct Digest(u32);

    #[device]
    impl Digest {
        fn absorb(&mut self, word: impl FnOnce() -> u32) -> &mut Self {
            let mut words = [self.0 * 3];
            words[LAST] += word();
            self.0 = words[0];
            self
        }
    }
    const LAST: usize = 0;

    agrees!(|n| -> (u32, [Option<u32>; 2]) {
        let (mut digest, mut counts) = (Digest(1), [None; 2]);
        for k in 0..n % 4 {
            digest.absorb(|| k).absorb(|| n);
            *counts[k as usize % 2].get_or_insert(n) += 1;
        }
        let count = counts[1].get_or_insert_with(|| n.pow(2));
        *count *= 2;
        (digest.absorb(|| 3).0, counts)
    });
}
