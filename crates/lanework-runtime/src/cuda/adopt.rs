//! Working in a host program's context, on its streams and its memory. Nothing adopted is ever freed.

use std::any::type_name;
use std::ffi::c_void;
use std::sync::Arc;

use lanework_cuda::CudaDevice;

use super::backend;
use crate::process::watch_for_fork;
use crate::{Buffer, Device, DeviceKind, DeviceValue, Error, Result, Stream};

/// A device that works in a `CUcontext` of someone else's, primary or not.
///
/// Each call gives a separate device, with its own pool and kernels, so keep one for as long as the context
/// lives. When it and all that was made on it have been dropped, its work has run and the context is as before.
///
/// # Safety
/// `context` is null, which is an error, or a context that outlives the device and all that is made on it.
pub unsafe fn adopt_context(context: *mut c_void) -> Result<Device> {
    watch_for_fork()?;
    // SAFETY: the caller's promise.
    Device::from_backend(Arc::new(unsafe { CudaDevice::borrow(context) }.map_err(Error::backend)?))
}

/// [`adopt_context`] of the calling thread's current context.
///
/// ```no_run
/// # use lanework::{Buffer, cuda};
/// # let pointer = std::ptr::null_mut::<f32>();
/// // SAFETY: the host keeps its context, and the three floats at `pointer`, until this code has returned.
/// let values = unsafe { Buffer::adopt(&cuda::adopt_current_context()?, pointer, 3)? };
/// println!("{:?}", values.to_vec()?);
/// # Ok::<(), lanework::Error>(())
/// ```
///
/// # Safety
/// That context outlives the device and all that is made on it.
pub unsafe fn adopt_current_context() -> Result<Device> {
    watch_for_fork()?;
    let context = lanework_cuda::current_context().map_err(Error::backend)?;
    if context.is_null() {
        return Err(Error::invalid(
            "this thread has no current CUDA context; a new thread starts with none, so pass the host's to \
             `adopt_context`",
        ));
    }
    // SAFETY: the caller's promise.
    unsafe { adopt_context(context) }
}

/// A stream that queues on a `CUstream` of someone else's, in order with their own work. Null is the legacy
/// default stream. Dropping the result waits for the work that was queued through it.
///
/// # Errors
/// A stream of another context, or the per-thread default stream.
///
/// # Safety
/// `stream` outlives the result, and is not being captured into a graph.
pub unsafe fn adopt_stream(device: &Device, stream: *mut c_void) -> Result<Stream> {
    // SAFETY: the caller's promise.
    let borrowed = unsafe { backend(device)?.borrow_stream(stream) };
    device.adopt_stream(borrowed.map_err(|error| device.explain(error))?)
}

impl<T: DeviceValue> Buffer<T> {
    /// Wraps `len` elements of someone else's memory: a `CUdeviceptr`, or on the CPU device a host pointer.
    /// Dropping the buffer waits for the work that uses it, and frees nothing.
    ///
    /// On a CUDA device this waits for the legacy default stream, so an earlier `cudaMemcpy` has arrived. Work on
    /// a non-blocking stream of the host's is ordered only with launches on that same [`adopt_stream`].
    ///
    /// # Errors
    /// A null or misaligned pointer. As far as the driver can tell: host memory, memory of another device or
    /// context, or a length that passes the end of the allocation. With a length of 0 any pointer will do.
    ///
    /// # Safety
    /// The memory outlives the buffer and every graph that holds it. Meanwhile no other buffer covers it, and
    /// nothing else writes it while Lanework's work uses it, or uses it while that work writes it.
    pub unsafe fn adopt(device: &Device, pointer: *mut T, len: usize) -> Result<Self> {
        let name = type_name::<T>();
        let bytes = len.checked_mul(T::SIZE).filter(|&bytes| isize::try_from(bytes).is_ok());
        let bytes =
            bytes.ok_or_else(|| Error::invalid(format!("no memory holds {len} elements of `{name}`")))?;
        let address = if bytes == 0 { 0 } else { pointer.expose_provenance() as u64 };
        if bytes > 0 {
            if pointer.is_null() {
                return Err(Error::invalid(format!("the pointer to {len} elements of `{name}` is null")));
            }
            if !pointer.is_aligned() {
                let align = align_of::<T>();
                let message =
                    format!("the pointer {address:#x} is not aligned to {align} bytes, as `{name}` needs");
                return Err(Error::invalid(message));
            }
            if device.kind() != DeviceKind::Cpu {
                let gpu = backend(device)?;
                let ready = gpu.check_range(address, bytes).and_then(|()| gpu.synchronize_default_stream());
                ready.map_err(|error| device.explain(error))?;
            }
        }
        // SAFETY: the caller's promise. Every copy to the host checks that the bytes are valid values.
        unsafe { device.adopt_buffer(address, len) }
    }
}
