//! Buffers of bytes.

use std::{
    ffi::c_void,
    ops::Range,
    sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

use lanework::Buffer;

use crate::{
    BufferHandle, DeviceHandle, Status,
    pointer::{array, produce},
    status::guard,
};

pub(crate) fn shared(buffer: &RwLock<Buffer<u8>>) -> RwLockReadGuard<'_, Buffer<u8>> {
    buffer.read().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn exclusive(buffer: &RwLock<Buffer<u8>>) -> RwLockWriteGuard<'_, Buffer<u8>> {
    buffer.write().unwrap_or_else(PoisonError::into_inner)
}

fn range(offset: usize, size: usize) -> Range<usize> {
    offset..offset.saturating_add(size)
}

/// Makes a buffer of `size` bytes, all zero.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_buffer_create(
    device: DeviceHandle,
    size: usize,
    out: *mut BufferHandle,
) -> Status {
    let create = || Ok(BufferHandle::new(device.get()?.zeros::<u8>(size)?));
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, create) })
}

/// Wraps `size` bytes of the host program's memory: a device pointer, or on the CPU device a host pointer. Memory that
/// the driver knows to be of the wrong kind, device or size is an error. Releasing the handle waits for the work
/// that uses it.
///
/// # Safety
/// The memory outlives the handle, no other buffer covers it, and the program's own use of it does not race with
/// Lanework's. `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_buffer_adopt(
    device: DeviceHandle,
    pointer: *mut c_void,
    size: usize,
    out: *mut BufferHandle,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe {
        produce(out, || Ok(BufferHandle::new(Buffer::<u8>::adopt(&*device.get()?, pointer.cast(), size)?)))
    })
}

/// Copies `size` bytes from the host into the buffer at `offset`, after the work that is queued on it. `data` may
/// be reused as soon as this returns.
///
/// # Safety
/// `data` holds `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_buffer_write(
    buffer: BufferHandle,
    offset: usize,
    data: *const c_void,
    size: usize,
) -> Status {
    guard(|| {
        let (buffer, data) = (buffer.get()?, array(data.cast(), size, "data")?);
        // SAFETY: the caller's promise.
        Ok(exclusive(&buffer).slice_mut(range(offset, size))?.write(unsafe { data.as_ref() })?)
    })
}

/// Waits for the work that writes the buffer, and copies `size` bytes at `offset` to the host. It reports a fault
/// that spoiled them.
///
/// # Safety
/// `data` has room for `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_buffer_read(
    buffer: BufferHandle,
    offset: usize,
    data: *mut c_void,
    size: usize,
) -> Status {
    guard(|| {
        let (buffer, mut data) = (buffer.get()?, array(data.cast(), size, "data")?);
        // SAFETY: the caller's promise; the bytes are only written.
        Ok(shared(&buffer).slice(range(offset, size))?.read_into(unsafe { data.as_mut() })?)
    })
}

/// Waits for all work on the buffer, and gives its address: a `CUdeviceptr`, or on the CPU device a host pointer. The
/// program's own work on it must end before Lanework uses the buffer again, or it is released.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_buffer_pointer(buffer: BufferHandle, out: *mut *mut c_void) -> Status {
    let pointer = || Ok(lanework::cuda::pointer_mut(&mut *exclusive(&*buffer.get()?))?.cast());
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, pointer) })
}

/// Releases the handle. The memory is reused only after the work that is queued on it. Adopted memory is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_buffer_release(buffer: BufferHandle) -> Status {
    buffer.release()
}
