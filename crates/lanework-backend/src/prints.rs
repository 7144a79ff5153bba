//! How `print!` in a kernel reaches the host.
//!
//! [`LaunchContext::prints`] is the address of a `u64` cursor, which starts at 0, and [`CAPACITY`] `u64` words
//! after it. For `Print(format, values)` a thread does this:
//!
//! ```text
//! if prints == 0 { skip }
//! at = atomic_add(cursor, 1 + values.len())
//! if at + 1 + values.len() <= CAPACITY {
//!     words[at] = format + 1
//!     words[at + 1..] = the bits of each value       // bits above the value's own are ignored
//! }
//! ```
//!
//! The area starts as zeros. The run time reads it when the launch has ended.

use std::sync::atomic::{AtomicU64, Ordering};

use lanework_ir::{FormatId, FormatPiece, Module};

use crate::LaunchContext;

/// The words that one launch can print.
pub const CAPACITY: usize = 1 << 19;

/// Bytes in the area, its cursor included.
pub const AREA_BYTES: usize = 8 * (1 + CAPACITY);

/// Prints as a kernel would, for a device whose addresses are the host's.
///
/// # Safety
/// `context` is that of a running launch.
pub unsafe fn push(context: &LaunchContext, format: FormatId, values: &[u64]) {
    if context.prints == 0 {
        return;
    }
    // SAFETY: the area is aligned, lives as long as the launch, and is only used atomically meanwhile.
    let area = unsafe { std::slice::from_raw_parts(context.prints as *const AtomicU64, 1 + CAPACITY) };
    let at = area[0].fetch_add(1 + values.len() as u64, Ordering::Relaxed) as usize;
    if let Some(words) = area[1..].get(at..at + 1 + values.len()) {
        words[0].store(format.index() as u64 + 1, Ordering::Relaxed);
        words[1..].iter().zip(values).for_each(|(word, &value)| word.store(value, Ordering::Relaxed));
    }
}

/// The text that the words after the cursor stand for.
pub fn text(module: &Module, mut words: &[u64]) -> String {
    let mut text = String::new();
    while let Some((&id, rest)) = words.split_first()
        && let Some(format) = module.formats.get((id as usize).wrapping_sub(1))
        && let count = format.pieces.iter().filter(|piece| matches!(piece, FormatPiece::Value { .. })).count()
        && let Some((values, rest)) = rest.split_at_checked(count)
    {
        text += &crate::render(format, values);
        words = rest;
    }
    text
}
