//! Closures that change what they capture.

use lanework::prelude::*;

use crate::same_as_host;

#[derive(Clone, DeviceValue)]
struct Generator(u32);

#[device]
impl Generator {
    fn draw(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        self.0 >> 28
    }

    fn total(&mut self, count: u32) -> u32 {
        (0..count).map(|_| self.draw()).skip(1).step_by(2).sum()
    }
}

#[device]
fn repeat_while(limit: u32, mut step: impl FnMut(u32) -> bool) {
    let mut round = 0;
    while round < limit && step(round) {
        round += 1;
    }
}

#[test]
fn a_change_outlasts_any_loop_that_calls_the_closure() {
    #[device]
    fn run(n: u32) -> [u32; 6] {
        let (mut generator, mut seen, mut is_called) = (Generator(n), [0; 4], false);
        repeat_while(n % 7, |round| {
            is_called = true;
            seen[generator.draw() as usize % 4] += round;
            generator.draw() > 2
        });
        let total = generator.total(n % 6) + (0..n).filter(|_| generator.draw() > 7).count() as u32;
        [seen[0], seen[1], seen[2] + 9 * seen[3], total, generator.draw(), is_called.into()]
    }
    same_as_host!(run(u32) -> [u32; 6], 0..40);
}

#[test]
fn a_move_closure_changes_its_own_copy() {
    #[device]
    fn run(n: u32) -> [u32; 3] {
        let mut count = n;
        let mut next = move || {
            count += 2;
            count
        };
        let mut total = 0;
        for _ in 0..n {
            total += next();
        }
        [count, total, next()]
    }
    same_as_host!(run(u32) -> [u32; 3], 0..5);
}

#[test]
fn a_closure_writes_a_buffer() {
    #[kernel]
    fn divisors(n: u32, out: &mut [u32]) {
        let mut length = 0;
        let mut push = |x| {
            out[length] = x;
            length += 1;
        };
        (1..=n).filter(|d| n.is_multiple_of(*d)).for_each(&mut push);
        push(99);
        out[7] = length as u32;
    }
    let device = Device::cpu().unwrap();
    let mut out = device.zeros(8).unwrap();
    divisors::launch(&device, 1, 12, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [1, 2, 3, 4, 6, 12, 99, 7]);
}
