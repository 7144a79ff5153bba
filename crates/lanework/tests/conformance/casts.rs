//! `as` between all types, and the conversions that keep bits or values.

use lanework::prelude::*;

use crate::{edges::Edges, harness::Target};

type Integers = (i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

macro_rules! casts_from {
    ($($check:ident: $from:ident $(as $via:ident)?,)*) => {
        conformance!($($check),*);

        $(fn $check(on: &Target) {
            same_as_rust!(on, $from::operands_on(on), |x: $from| -> (Integers, f32, f64) {
                let integers = (
                    x as i8, x as i16, x as i32, x as i64, x as isize, x as u8, x as u16, x as u32, x as u64, x as usize,
                );
                (integers, x $(as $via)? as f32, x $(as $via)? as f64)
            });
        })*
    };
}

casts_from! {
    from_bool: bool as u8,
    from_i8: i8,
    from_i16: i16,
    from_i32: i32,
    from_i64: i64,
    from_isize: isize,
    from_u8: u8,
    from_u16: u16,
    from_u32: u32,
    from_u64: u64,
    from_usize: usize,
    from_f32: f32,
    from_f64: f64,
}

conformance!(saturation, chains, bits_of_floats, lossless_conversions);

/// GPUs turn NaN into the top bit where either side has 64 bits.
fn saturation(on: &Target) {
    same_as_rust!(
        on,
        [(f64::NAN, f32::NAN, 300.0, 3e9)],
        |nan: f64, short_nan: f32, over_byte: f64, over_int: f32| -> (i32, u64, i64, u8, i32) {
            (nan as i32, nan as u64, short_nan as i64, over_byte as u8, over_int as i32)
        },
        (0, 0, 0, 255, 2_147_483_647)
    );
}

fn chains(on: &Target) {
    same_as_rust!(on, i64::edges(), |x: i64| -> [i64; 6] {
        [
            x as i8 as u32 as i64,
            x as u8 as i16 as i64,
            x as i32 as u64 as i64,
            x as u16 as i8 as i64,
            x as f32 as i64,
            x as f64 as f32 as f64 as i64,
        ]
    });
}

fn bits_of_floats(on: &Target) {
    same_as_rust!(on, u64::edges(), |bits: u64| -> (f32, f64, u32, u64) {
        let (short, long) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        (short, long, short.to_bits(), long.to_bits())
    });
}

fn lossless_conversions(on: &Target) {
    same_as_rust!(on, i16::edges(), |x: i16| -> (i32, f32, f64, u32, i64) {
        (i32::from(x), f32::from(x), f64::from(x as f32 / 3.0), u32::from(x > 0), x.into())
    });
}
