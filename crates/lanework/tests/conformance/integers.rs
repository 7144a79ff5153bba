//! Operators and methods of the integers and `bool`.

use lanework::prelude::*;

use crate::{
    edges::{Edges, pairs},
    harness::Target,
};

macro_rules! integer_checks {
    ($($module:ident: $int:ident $(, $extra:ident)?;)*) => {$(
        mod $module {
            use super::*;

            conformance!(operators, division, shifts, bit_methods, overflow_methods, constant_operands $(, $extra)?);

            fn operators(on: &Target) {
                // On the host this build checks for overflow, so the oracle says what a release build does.
                same_as_rust!(
                    on,
                    pairs(),
                    |a: $int, b: $int| -> [$int; 3] { [a + b, a - b, a * b] },
                    [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b)]
                );
                same_as_rust!(on, pairs(), |a: $int, b: $int| -> ([$int; 7], [bool; 6]) {
                    let bits = [a & b, a | b, a ^ b, !a, a.min(b), a.max(b), a.clamp(b.min(5), b.max(5))];
                    (bits, [a == b, a != b, a < b, a <= b, a > b, a >= b])
                });
            }

            fn division(on: &Target) {
                let defined = pairs::<$int, $int>().filter(|&(a, b)| a.checked_div(b).is_some());
                same_as_rust!(on, defined, |a: $int, b: $int| -> [$int; 4] {
                    [a / b, a % b, a.div_euclid(b), a.rem_euclid(b)]
                });
            }

            fn shifts(on: &Target) {
                same_as_rust!(
                    on,
                    pairs(),
                    |a: $int, by: i64| -> [$int; 4] { [a << by, a >> by, a << by as u8, a >> by as u32] },
                    [a.wrapping_shl(by as u32), a.wrapping_shr(by as u32), a.wrapping_shl(by as u32), a.wrapping_shr(by as u32)]
                );
                same_as_rust!(on, pairs(), |a: $int, by: u32| -> [$int; 5] {
                    [a.rotate_left(by), a.rotate_right(by), a.wrapping_shl(by), a.wrapping_shr(by), a.wrapping_pow(by % 70)]
                });
            }

            fn bit_methods(on: &Target) {
                same_as_rust!(on, $int::edges(), |a: $int| -> ([u32; 7], [$int; 2]) {
                    let counts = [
                        a.count_ones(),
                        a.count_zeros(),
                        a.leading_zeros(),
                        a.trailing_zeros(),
                        a.leading_ones(),
                        a.trailing_ones(),
                        a.max(1).ilog2(),
                    ];
                    (counts, [a.reverse_bits(), a.swap_bytes()])
                });
            }

            fn overflow_methods(on: &Target) {
                same_as_rust!(on, pairs(), |a: $int, b: $int| -> ([$int; 7], [($int, bool); 3], u64) {
                    let results = [
                        a.wrapping_add(b),
                        a.wrapping_sub(b),
                        a.wrapping_mul(b),
                        a.wrapping_neg(),
                        a.saturating_add(b),
                        a.saturating_sub(b),
                        a.saturating_mul(b),
                    ];
                    (results, [a.overflowing_add(b), a.overflowing_sub(b), a.overflowing_mul(b)], a.abs_diff(b) as u64)
                });
            }

            /// The compiler treats these differently from operands that it does not know.
            fn constant_operands(on: &Target) {
                same_as_rust!(on, $int::edges(), |a: $int| -> ([$int; 14], [bool; 3]) {
                    let quotients = [
                        a / 2,
                        a % 2,
                        a / 3,
                        a % 3,
                        a / 7,
                        a % 10,
                        a / 64,
                        a % 64,
                        a / $int::MAX,
                        a.wrapping_mul(8),
                        a >> 3,
                        a << 7,
                        (a % 5).pow(3),
                        100 / (a & 7 | 1),
                    ];
                    (quotients, [a.wrapping_add(1) > a, a == $int::MIN, (a & 15) < 15])
                });
            }

            $($extra!($int);)?
        }
    )*};
}

macro_rules! signed {
    ($int:ident) => {
        fn signed(on: &Target) {
            same_as_rust!(
                on,
                $int::edges(),
                |a: $int| -> [$int; 2] { [-a, a.abs()] },
                [a.wrapping_neg(), a.wrapping_abs()]
            );
            same_as_rust!(on, $int::edges(), |a: $int| -> ([$int; 5], u64, [bool; 2]) {
                let results = [a.signum(), a.wrapping_abs(), a / -4, a % -4, a / $int::MIN];
                (results, a.unsigned_abs() as u64, [a.is_positive(), a.is_negative()])
            });
        }
    };
}

macro_rules! unsigned {
    ($int:ident) => {
        fn unsigned(on: &Target) {
            same_as_rust!(on, pairs(), |a: $int, b: $int| -> ([$int; 2], [bool; 2]) {
                (
                    [a.div_ceil(b.max(1)), (a / 2).next_power_of_two()],
                    [a.is_power_of_two(), a.is_multiple_of(b)],
                )
            });
        }
    };
}

integer_checks! {
    of_i8: i8, signed;
    of_i16: i16, signed;
    of_i32: i32, signed;
    of_i64: i64, signed;
    of_isize: isize, signed;
    of_u8: u8, unsigned;
    of_u16: u16, unsigned;
    of_u32: u32, unsigned;
    of_u64: u64, unsigned;
    of_usize: usize, unsigned;
}

conformance!(booleans, compound_assignment, literals);

fn booleans(on: &Target) {
    same_as_rust!(on, pairs(), |a: bool, b: bool| -> [bool; 9] {
        let mut c = a;
        c ^= b;
        c |= a & b;
        [a & b, a | b, a ^ b, !a, a && b, a || b, a == b, a != b, c]
    });
}

fn compound_assignment(on: &Target) {
    same_as_rust!(on, pairs(), |a: i16, b: u8| -> i64 {
        let (mut x, y) = (i64::from(a), i64::from(b) + 1);
        x += y;
        x *= y;
        x -= 7;
        x <<= 5;
        x /= y;
        x ^= 0x5555;
        x >>= b % 4;
        x |= y;
        x &= !2;
        x %= 1001;
        x
    });
}

fn literals(on: &Target) {
    same_as_rust!(on, 0..31, |k: u32| -> (u64, i8, i64, u8, u32, u64) {
        let inferred = 1 << k;
        (0xFFFF_FFFF + u64::from(k), -128, i64::MIN + 1_000, b'a' + 0b11 + 0o7, u16::BITS, inferred << 32)
    });
}
