//! Patterns that drivers' compilers have recognised, and got wrong. NVIDIA's for Vulkan needs more in the kernel
//! than the pattern alone, so each has a 64-bit division too.

use lanework::prelude::*;

use crate::harness::Target;

conformance!(
    saturating_differences,
    saturating_sums,
    saturation_that_the_high_half_decides,
    products_with_one_bit,
    swapped_bytes,
    the_sign_of_a_wrapped_result,
    casts_in_two_steps,
    sums_with_nan
);

const NUMBERS: [u64; 9] =
    [0, 6, 15, 1000, 1 << 31, 0xffff_fffe, 0x0172_c092_b11b_ba69, 0x9360_d7bb_1cba_9065, u64::MAX];

fn pairs() -> impl Iterator<Item = (u64, u64)> {
    NUMBERS.into_iter().flat_map(|a| NUMBERS.map(|b| (a, b)))
}

fn saturating_differences(on: &Target) {
    same_as_rust!(on, pairs(), |a: u64, b: u64| -> [u64; 5] {
        let short = b as u32 as u64;
        [a.saturating_sub(6), a.max(b) - b, short.max(15) - 15, a.min(11).wrapping_sub(a), a / (b | 1)]
    });
}

fn saturating_sums(on: &Target) {
    same_as_rust!(on, pairs(), |a: u64, b: u64| -> [u64; 4] {
        [a.saturating_add(2), a.saturating_add(b), (u64::MAX - 2).saturating_sub(b), a / (b | 1)]
    });
}

fn saturation_that_the_high_half_decides(on: &Target) {
    same_as_rust!(on, pairs(), |a: u64, b: u64| -> [u64; 3] {
        [a.saturating_sub(1 << 32), b.max(0xfaff_ffff_ffff_ffff) - b, a / (b | 1)]
    });
}

fn products_with_one_bit(on: &Target) {
    same_as_rust!(on, pairs(), |a: u64, b: u64| -> [u64; 4] {
        let swapped = (a & 0xff) << 8 | a >> 8 & 0xff;
        [a * (swapped & 1), a * (b & 1), (a as u32 * (b as u32 % 2)) as u64, a / (b | 1)]
    });
}

fn swapped_bytes(on: &Target) {
    same_as_rust!(on, pairs(), |a: u64, b: u64| -> [u64; 4] {
        let word = b as u32;
        let by_hand = (word << 8 | word >> 8 & 0xff) & 0xffff;
        [(a as u16).rotate_left(8) as u64, (a as i16).rotate_left(8) as u64, by_hand as u64, a / (b | 1)]
    });
}

fn the_sign_of_a_wrapped_result(on: &Target) {
    same_as_rust!(on, pairs(), |a: u64, b: u64| -> (bool, bool, u64) {
        let (square, word) = (a.wrapping_mul(a) as i64, b as i32);
        let size = if word < 0 { word.wrapping_neg() } else { word };
        (2 < square.wrapping_add(square), size < 0, a / (b | 1))
    });
}

fn casts_in_two_steps(on: &Target) {
    same_as_rust!(on, pairs(), |a: u64, b: u64| -> ([u32; 3], f64, u64) {
        let narrowed = [a as u32 as f32 as u64 as u32, b as f32 as i64 as u32, b as f64 as u64 as u32];
        (narrowed, a as f64 + b as i64 as f32 as f64, a / (b | 1))
    });
}

fn sums_with_nan(on: &Target) {
    same_as_rust!(on, pairs(), |a: u64, b: u64| -> (u32, bool, u64) {
        let sum = a as f64 * f64::NAN + f64::NAN;
        (sum as u32, (b as f32 + f32::NAN).is_nan(), a / (b | 1))
    });
}
