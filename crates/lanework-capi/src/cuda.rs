//! A host program's own CUDA context and streams.

use std::ffi::c_void;

use lanework::cuda;

use crate::{DeviceHandle, Status, StreamHandle, pointer::produce, status::guard};

/// Makes a device that works in the host's `CUcontext`; null means the calling thread's current one. Each such
/// device has its own memory pool and kernels, so keep one for as long as the context lives.
///
/// # Safety
/// The context outlives the device and all that is made on it, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_cuda_adopt_context(context: *mut c_void, out: *mut DeviceHandle) -> Status {
    let adopt = || {
        // SAFETY: the caller's promise.
        let device = unsafe {
            if context.is_null() { cuda::adopt_current_context() } else { cuda::adopt_context(context) }
        };
        Ok(DeviceHandle::new(device?))
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, adopt) })
}

/// Wraps the host's `CUstream` or `cudaStream_t`; null is the legacy default stream. Releasing the handle waits for
/// the work that was queued through it, and does not destroy the stream.
///
/// # Safety
/// The stream outlives the handle and is not being captured into a graph, and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_cuda_adopt_stream(
    device: DeviceHandle,
    stream: *mut c_void,
    out: *mut StreamHandle,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, || Ok(StreamHandle::new(cuda::adopt_stream(&*device.get()?, stream)?))) })
}
