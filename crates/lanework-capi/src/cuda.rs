//! A host program's own CUDA context and streams, and the driver's handles behind Lanework's.

use std::ffi::c_void;

use lanework::cuda;

use crate::{
    Argument, DeviceHandle, KernelHandle, PackHandle, Shape, Status, StreamHandle,
    argument::{LockedArgument, borrow, for_kernel},
    pointer::{non_null, produce},
    status::guard,
};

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

/// Gives a device's `CUcontext`. Lanework never leaves it current, so push it around your own calls.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_cuda_context(device: DeviceHandle, out: *mut *mut c_void) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, || Ok(cuda::context(&*device.get()?)?)) })
}

/// Gives a stream's `CUstream`, which is valid until the handle is released.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_cuda_stream(stream: StreamHandle, out: *mut *mut c_void) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, || Ok(cuda::stream(&*stream.get()?)?)) })
}

/// What `cuLaunchKernel` takes, but the stream. The pointers are valid until their pack is released.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct RawLaunch {
    /// The `CUfunction`.
    pub function: *mut c_void,
    /// Blocks in the grid.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// The value for `sharedMemBytes`.
    pub shared_bytes: u32,
    /// The value for `kernelParams`.
    pub kernel_params: *mut *mut c_void,
}

/// Checks a call as `lanework_kernel_launch` does, waits for the work on its buffers, and fills in `raw` instead of
/// launching. The pack keeps the kernel and the buffers alive. Launches with one pack must not overlap.
///
/// # Safety
/// As for that launch, and `raw` and `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_cuda_pack_create(
    kernel: KernelHandle,
    shape: *const Shape,
    arguments: *const Argument,
    count: usize,
    raw: *mut RawLaunch,
    out: *mut PackHandle,
) -> Status {
    let create = || {
        // SAFETY: the caller's promise.
        let (kernel, raw, shape) = (kernel.get()?, non_null(raw, "raw")?, unsafe { Shape::read(shape) }?);
        let pack = |arguments: Vec<LockedArgument<'_>>| {
            Ok(cuda::Parameters::with(&kernel, shape, &for_kernel(arguments))?)
        };
        // SAFETY: the caller's promise.
        let pack = unsafe { borrow(arguments, count, pack) }?;
        let launch = RawLaunch {
            function: pack.function(),
            grid: pack.grid(),
            block: pack.block(),
            shared_bytes: pack.shared_bytes(),
            kernel_params: pack.kernel_params(),
        };
        // SAFETY: the caller's promise.
        unsafe { raw.write(launch) };
        Ok(PackHandle::new(pack))
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, create) })
}

/// Reports the first fault of the launches with a pack, which the program has waited for. It may then be used again.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_cuda_pack_check(pack: PackHandle) -> Status {
    guard(|| Ok(pack.get()?.check()?))
}

/// Releases the handle. Its launches must have ended.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_cuda_pack_release(pack: PackHandle) -> Status {
    pack.release()
}
