//! Seeded random programs, which the build script writes as Rust source. Each is a `#[device]` function, so
//! the tests can run it as a kernel and as plain Rust. The workspace builds this crate without overflow checks.

use lanework::prelude::*;

/// The elements of a buffer that belong to each thread.
pub const ROW: usize = 8;

/// An enum with every kind of variant.
#[derive(Clone, Copy, Debug, DeviceValue)]
#[expect(missing_docs, reason = "they mean nothing")]
pub enum Token {
    Empty,
    Small(i8),
    Pair { count: u32, size: f32 },
}

/// What a program reads and changes, beside its row.
#[derive(Clone, Copy, Debug, DeviceValue)]
#[expect(missing_docs, reason = "each field is named after its type")]
pub struct State {
    pub bool: bool,
    pub i8: i8,
    pub u8: u8,
    pub i16: i16,
    pub u16: u16,
    pub i32: i32,
    pub u32: u32,
    pub i64: i64,
    pub u64: u64,
    pub usize: usize,
    pub f32: f32,
    pub f64: f64,
    pub array: [i32; 4],
    pub option: Option<u32>,
    pub token: Token,
}

#[device]
impl State {
    /// The greater of the two bytes. The tests call it to reach a method of another crate.
    pub fn greater_byte(&self) -> i16 {
        if self.i8 as i16 > self.u8 as i16 { self.i8 as i16 } else { self.u8 as i16 }
    }
}

/// One module for each seed.
#[allow(missing_docs, unused, unused_comparisons, arithmetic_overflow, clippy::all, reason = "random code")]
pub mod programs {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}
