//! Integers in memory, which are only ever accessed as relaxed atomics.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI8, AtomicI16, AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use crate::lanes::LaneBits;

/// An integer in memory.
pub(super) trait InMemory: Copy {
    type Lane: LaneBits;

    fn widen(self) -> Self::Lane;

    /// # Safety
    /// `at` is aligned and valid, and every concurrent access is atomic. So for the next two.
    unsafe fn load(at: *mut Self) -> Self;
    /// # Safety
    /// See `load`.
    unsafe fn store(at: *mut Self, value: Self::Lane);
    /// # Safety
    /// See `load`.
    unsafe fn update(at: *mut Self, change: impl Fn(u64) -> Option<u64>) -> u64;
}

macro_rules! stored {
    ($($ty:ty, $atomic:ty, $lane:ty;)*) => {$(
        impl InMemory for $ty {
            type Lane = $lane;

            #[inline(always)]
            fn widen(self) -> $lane {
                self as $lane
            }

            #[inline(always)]
            unsafe fn load(at: *mut Self) -> Self {
                // SAFETY: the caller's promise is what `from_ptr` asks.
                unsafe { <$atomic>::from_ptr(at) }.load(Relaxed)
            }

            #[inline(always)]
            unsafe fn store(at: *mut Self, value: $lane) {
                // SAFETY: as above.
                unsafe { <$atomic>::from_ptr(at) }.store(value as Self, Relaxed)
            }

            #[inline(always)]
            unsafe fn update(at: *mut Self, change: impl Fn(u64) -> Option<u64>) -> u64 {
                // SAFETY: as above.
                let cell = unsafe { <$atomic>::from_ptr(at) };
                let (Ok(old) | Err(old)) =
                    cell.fetch_update(Relaxed, Relaxed, |old| change(old as u64).map(|new| new as Self));
                old as u64
            }
        }
    )*};
}

stored! {
    i8, AtomicI8, u32;
    u8, AtomicU8, u32;
    i16, AtomicI16, u32;
    u16, AtomicU16, u32;
    u32, AtomicU32, u32;
    u64, AtomicU64, u64;
}
