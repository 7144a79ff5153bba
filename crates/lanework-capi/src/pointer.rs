//! Pointers from C. Each function refuses a null one by its name.

use std::ptr::NonNull;

use crate::status::{Failure, Result};

pub fn non_null<T>(pointer: *const T, name: &str) -> Result<NonNull<T>> {
    NonNull::new(pointer.cast_mut()).ok_or_else(|| Failure::invalid(format!("`{name}` is null")))
}

/// An array, which may be null if it is empty.
pub fn array<T>(pointer: *const T, length: usize, name: &str) -> Result<NonNull<[T]>> {
    if std::alloc::Layout::array::<T>(length).is_err() {
        return Err(Failure::invalid(format!("`{name}` cannot have {length} elements")));
    }
    let start = if length == 0 { NonNull::dangling() } else { non_null(pointer, name)? };
    Ok(NonNull::slice_from_raw_parts(start, length))
}

/// Sets `*out` to what `make` gives, or to zeros if that fails.
///
/// # Safety
/// `out` is null or may be written.
pub unsafe fn produce<T>(out: *mut T, make: impl FnOnce() -> Result<T>) -> Result<()> {
    let out = non_null(out, "out")?;
    // SAFETY: the caller's promise.
    unsafe {
        out.write_bytes(0, 1);
        out.write(make()?);
    }
    Ok(())
}
