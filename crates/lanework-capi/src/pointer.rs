//! Pointers from C. Each function refuses a null one by its name.

use std::{
    borrow::Cow,
    ffi::{CStr, c_char},
    ptr::NonNull,
};

use crate::status::{CallError, Result, Status};

pub fn non_null<T>(pointer: *const T, name: &str) -> Result<NonNull<T>> {
    NonNull::new(pointer.cast_mut()).ok_or_else(|| CallError::invalid(format!("`{name}` is null")))
}

/// An array, which may be null if it is empty.
pub fn array<T>(pointer: *const T, length: usize, name: &str) -> Result<NonNull<[T]>> {
    if std::alloc::Layout::array::<T>(length).is_err() {
        return Err(CallError::invalid(format!("`{name}` cannot have {length} elements")));
    }
    let start = if length == 0 { NonNull::dangling() } else { non_null(pointer, name)? };
    Ok(NonNull::slice_from_raw_parts(start, length))
}

/// A C string. What is not UTF-8 in it is replaced.
///
/// # Safety
/// `pointer` is null or a C string, which outlives the result.
pub unsafe fn string<'a>(pointer: *const c_char, name: &str) -> Result<Cow<'a, str>> {
    // SAFETY: the caller's promise.
    Ok(unsafe { CStr::from_ptr(non_null(pointer, name)?.as_ptr()) }.to_string_lossy())
}

/// A struct whose first field is its size, so that later versions can add others.
///
/// # Safety
/// `pointer` is null, or may be read for as many bytes as its first field, a `usize`, says.
pub unsafe fn read_sized<T>(pointer: *const T, name: &str, remedy: &str) -> Result<T> {
    const MOST_BYTES: usize = 4096;
    let (pointer, known) = (non_null(pointer, name)?, size_of::<T>());
    // SAFETY: the caller's promise.
    let size = unsafe { pointer.cast::<usize>().read() };
    if !(known..=MOST_BYTES).contains(&size) {
        return Err(CallError::invalid(format!(
            "the {name}'s `struct_size` is {size}, not {known}; {remedy}"
        )));
    }
    // SAFETY: the caller's promise, and the size covers the fields that this version knows.
    let (fields, newer) = unsafe {
        (pointer.read(), std::slice::from_raw_parts(pointer.add(1).cast::<u8>().as_ptr(), size - known))
    };
    if newer.iter().any(|&byte| byte != 0) {
        let message = format!("the {name} sets fields that this version of the library does not have");
        return Err(CallError { status: Status::Unsupported, message });
    }
    Ok(fields)
}

/// Sets `*out` to what `make` gives, or to a null handle if that fails. `out` may be among what `make` reads.
///
/// # Safety
/// `out` is null or may be written.
pub unsafe fn produce<T: Default>(out: *mut T, make: impl FnOnce() -> Result<T>) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { produce_all(out, 1, || make().map(|made| [made])) }
}

/// As [`produce`], for an array.
///
/// # Safety
/// `out` is null or has room for `count` elements.
pub unsafe fn produce_all<T: Default, Made: IntoIterator<Item = T>>(
    out: *mut T,
    count: usize,
    make: impl FnOnce() -> Result<Made>,
) -> Result<()> {
    let out = array(out, count, "out")?.cast::<T>();
    let (made, outcome) = make().map_or_else(|failure| (None, Err(failure)), |made| (Some(made), Ok(())));
    let mut made = made.into_iter().flatten();
    for index in 0..count {
        // SAFETY: the caller's promise.
        unsafe { out.add(index).write(made.next().unwrap_or_default()) };
    }
    outcome
}

/// Writes as much of `whole` as fits as a C string, and the size that all of it needs.
///
/// # Safety
/// `text` is null or has room for `size` bytes, and `needed` is null or may be written.
pub unsafe fn write_text(whole: &str, text: *mut c_char, size: usize, needed: *mut usize) -> Result<()> {
    let text = array(text, size, "text")?.cast::<u8>().as_ptr();
    // SAFETY: the caller's promise; the part and its zero take at most `size` bytes.
    unsafe {
        if let Some(room) = size.checked_sub(1) {
            let length = whole.floor_char_boundary(room);
            text.copy_from(whole.as_ptr(), length);
            text.add(length).write(0);
        }
        if !needed.is_null() {
            needed.write(whole.len() + 1);
        }
    }
    Ok(())
}
