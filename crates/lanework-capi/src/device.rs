//! Devices and streams.

use std::ffi::c_char;

use lanework::Device;

use crate::{
    DeviceHandle, Status, StreamHandle,
    pointer::{produce, string, write_text},
    status::guard,
};

/// Opens the device called "cpu", "cuda", "metal", "vulkan" or "dx12"; ":N" after a GPU's name picks one of
/// several. With a null `name`, it opens the one that `LANEWORK_DEVICE` names, else the first GPU, else the CPU.
///
/// # Safety
/// `name` is null or a C string, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_device_open(name: *const c_char, out: *mut DeviceHandle) -> Status {
    // SAFETY: the caller's promise.
    let name = unsafe { string(name, "name") }.ok();
    let open = || Ok(DeviceHandle::new(name.map_or_else(Device::best, |name| Device::named(&name))?));
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, open) })
}

/// Writes a description such as "cuda:0 (NVIDIA H100)" as a C string, cut short if it does not fit. `needed` gets
/// the size that would hold all of it.
///
/// # Safety
/// `text` has room for `size` bytes, and `needed` is null or may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_device_describe(
    device: DeviceHandle,
    text: *mut c_char,
    size: usize,
    needed: *mut usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { write_text(&device.get()?.to_string(), text, size, needed) })
}

/// Releases the handle. The device lives on while any of its streams, buffers or kernels does.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_device_release(device: DeviceHandle) -> Status {
    device.release()
}

/// Makes a stream. Work in different streams may overlap; uses of one buffer are put in order automatically.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_stream_create(device: DeviceHandle, out: *mut StreamHandle) -> Status {
    let create = || Ok(StreamHandle::new(device.get()?.stream()?));
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, create) })
}

/// Waits for the work in the stream, and reports a fault of a kernel that this thread launched there.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_stream_synchronize(stream: StreamHandle) -> Status {
    guard(|| Ok(stream.get()?.synchronize()?))
}

/// Releases the handle. Work that is queued still runs.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_stream_release(stream: StreamHandle) -> Status {
    stream.release()
}
