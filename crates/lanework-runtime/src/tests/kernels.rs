//! The kernels that the tests launch.

use crate::prelude::*;

#[kernel]
pub fn fill(value: u32, out: &mut [u32]) {
    out[grid::index()] = value;
}

#[kernel]
pub fn add(amount: u32, data: &mut [u32]) {
    data[grid::index()] += amount;
}

#[kernel]
pub fn twice(from: &[u32], to: &mut [u32]) {
    let i = grid::index();
    to[i] = 2 * from[i];
}

#[kernel]
pub fn pick(index: usize, from: &[u32], to: &mut [u32]) {
    to[grid::index()] = from[index];
}

/// One thread sums `from`, `rounds` times over, and writes the sum of one round.
#[kernel]
pub fn slow_sum(rounds: u32, from: &[u32], to: &mut [u32]) {
    let mut sum = 0u32;
    for round in 0..rounds {
        for i in 0..from.len() {
            sum += from[(i + round as usize) % from.len()];
        }
    }
    to[0] = sum / rounds;
}

#[kernel]
pub fn require(condition: bool) {
    assert!(condition);
}
