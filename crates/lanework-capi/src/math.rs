//! The list of the math library's functions.

use std::ffi::c_char;

use lanework::__private::dynamic::{HostLanguage, MathRow};

use crate::{Status, pointer::write_text, status::guard};

/// Writes a line for each function of the math library, as `lanework_device_describe` writes its text. A line has
/// the name, "real" or "complex", the count of the numbers that it takes, and its name in Julia or "-", with spaces
/// between: "ln real 1 log". Later versions may add words to a line.
///
/// # Safety
/// `text` has room for `size` bytes, and `needed` is null or may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_math_functions(
    text: *mut c_char,
    size: usize,
    needed: *mut usize,
) -> Status {
    let line = |row: &MathRow| {
        let kind = if row.is_complex { "complex" } else { "real" };
        format!("{} {kind} {} {}\n", row.name, row.arity, row.spelling(HostLanguage::Julia).unwrap_or("-"))
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { write_text(&MathRow::all().map(line).collect::<String>(), text, size, needed) })
}
