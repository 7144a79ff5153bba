//! Vector copies to and from memory that other threads may be writing.
//!
//! They are assembly because the compiler assumes nothing about races there, and the processor treats these moves
//! as it does relaxed atomics.

use super::stored::InMemory;

/// Bytes in a step: a cache line.
const STEP: usize = 64;

/// Copies as many of `count` values as vector instructions can, and gives their number. Meanwhile it fetches what
/// follows the range at `stream`, which the next gang is likely to want.
///
/// # Safety
/// Both ranges are valid, and do not overlap.
#[inline(always)]
pub(super) unsafe fn copy<S: InMemory>(
    from: *const u8,
    to: *mut u8,
    count: usize,
    stream: *const u8,
) -> usize {
    let bytes = count * size_of::<S>() / STEP * STEP;
    if size_of::<S>() != size_of::<S::Lane>() || !is_available() {
        return 0;
    }
    // SAFETY: the bytes are in both ranges, and the processor has the instructions.
    unsafe { copy_lines(from, to, bytes, stream.wrapping_add(bytes)) };
    bytes / size_of::<S>()
}

#[cfg(all(target_arch = "x86_64", not(miri)))]
fn is_available() -> bool {
    is_x86_feature_detected!("avx")
}

/// # Safety
/// As for [`copy`]; the processor has AVX.
#[cfg(all(target_arch = "x86_64", not(miri)))]
#[target_feature(enable = "avx")]
unsafe fn copy_lines(from: *const u8, to: *mut u8, bytes: usize, ahead: *const u8) {
    for at in (0..bytes).step_by(STEP) {
        // SAFETY: the line is in both ranges, and a prefetch cannot fault.
        unsafe {
            std::arch::asm!(
                "vmovups {low}, [{from} + {at}]",
                "vmovups {high}, [{from} + {at} + 32]",
                "vmovups [{to} + {at}], {low}",
                "vmovups [{to} + {at} + 32], {high}",
                "prefetcht1 [{ahead} + {at}]",
                from = in(reg) from, to = in(reg) to, ahead = in(reg) ahead, at = in(reg) at,
                low = out(ymm_reg) _, high = out(ymm_reg) _,
                options(nostack, preserves_flags),
            );
        }
    }
    std::arch::x86_64::_mm256_zeroupper();
}

#[cfg(not(all(target_arch = "x86_64", not(miri))))]
fn is_available() -> bool {
    false
}

#[cfg(not(all(target_arch = "x86_64", not(miri))))]
unsafe fn copy_lines(_from: *const u8, _to: *mut u8, _bytes: usize, _ahead: *const u8) {
    unreachable!("this processor copies value by value")
}
