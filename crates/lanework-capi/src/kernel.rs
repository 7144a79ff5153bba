//! Loading and launching kernels.

use std::ffi::{c_char, c_void};

use lanework::Kernel;

use crate::{
    Argument, BuilderHandle, DeviceHandle, KernelHandle, Status, StreamHandle,
    argument::{LockedArgument, borrow, for_kernel},
    pointer::{array, produce, read_sized, write_text},
    status::{CallError, Result, guard},
};

/// The threads of a launch. Start from `LANEWORK_SHAPE_INIT`: later versions may add fields at the end.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// `sizeof(LaneworkShape)`, as the program was compiled.
    pub struct_size: usize,
    /// How many entries of the two arrays count: 1, 2 or 3.
    pub dimensions: usize,
    /// Threads in the whole launch, not blocks.
    pub threads: [usize; 3],
    /// Threads in a block; all zero to let Lanework choose.
    pub block: [usize; 3],
    /// Dynamic shared memory for each block.
    pub shared_bytes: usize,
}

impl Shape {
    /// # Safety
    /// `shape` is null, or may be read for as many bytes as its first field says.
    pub(crate) unsafe fn read(shape: *const Self) -> Result<lanework::Shape> {
        // SAFETY: the caller's promise.
        unsafe { read_sized(shape, "shape", "start from LANEWORK_SHAPE_INIT") }?.checked()
    }

    fn checked(self) -> Result<lanework::Shape> {
        let Self { dimensions: dimensions @ 1..=3, threads, block, shared_bytes, .. } = self else {
            return Err(CallError::invalid(format!(
                "a shape has 1, 2 or 3 dimensions, not {}",
                self.dimensions
            )));
        };
        if threads[dimensions..].iter().chain(&block[dimensions..]).any(|&size| size > 1) {
            return Err(CallError::invalid(format!("the shape has sizes past its {dimensions} dimensions")));
        }
        let padded =
            |sizes: [usize; 3]| [0, 1, 2].map(|axis| if axis < dimensions { sizes[axis] } else { 1 });
        let shape = lanework::Shape::new(padded(threads)).shared_bytes(shared_bytes);
        Ok(if block[..dimensions].iter().all(|&size| size == 0) { shape } else { shape.block(padded(block)) })
    }
}

/// Compiles for `device` the text that `Kernel::save` wrote in Rust.
///
/// # Safety
/// `saved` holds `size` bytes, and `out` may be written. A kernel is code: damage is detected, but forgery is not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_kernel_load(
    device: DeviceHandle,
    saved: *const c_void,
    size: usize,
    out: *mut KernelHandle,
) -> Status {
    let load = || {
        let (device, saved) = (device.get()?, array(saved.cast(), size, "saved")?);
        // SAFETY: the caller's promise.
        let kernel = unsafe { Kernel::load(saved.as_ref()) }?;
        Ok(KernelHandle::new(kernel.compile(&device)?))
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, load) })
}

/// Ends the kernel that a builder holds, and compiles it for `device`. It may then be compiled again, and saved.
///
/// # Safety
/// `out` may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_kernel_compile(
    device: DeviceHandle,
    builder: BuilderHandle,
    out: *mut KernelHandle,
) -> Status {
    let compile = || {
        let device = device.get()?;
        Ok(KernelHandle::new(builder.edit(|draft| draft.kernel())?.compile(&device)?))
    };
    // SAFETY: the caller's promise.
    guard(|| unsafe { produce(out, compile) })
}

/// Ends the kernel that a builder holds, and writes the text that `lanework_kernel_load` reads, as
/// `lanework_device_describe` writes.
///
/// # Safety
/// `text` has room for `size` bytes, and `needed` is null or may be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_kernel_save(
    builder: BuilderHandle,
    text: *mut c_char,
    size: usize,
    needed: *mut usize,
) -> Status {
    // SAFETY: the caller's promise.
    guard(|| unsafe { write_text(&builder.edit(|draft| draft.kernel())?.save()?, text, size, needed) })
}

/// Releases the handle. Launches that are queued still run.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_kernel_release(kernel: KernelHandle) -> Status {
    kernel.release()
}

/// Queues a kernel. The number of arguments is checked, and each one's kind, size, alignment and device. A buffer's
/// length is its size over that of the kernel's element.
///
/// # Safety
/// `shape` may be read, `arguments` holds `count` of them, and the bytes of each value may be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn lanework_kernel_launch(
    kernel: KernelHandle,
    stream: StreamHandle,
    shape: *const Shape,
    arguments: *const Argument,
    count: usize,
) -> Status {
    guard(|| {
        // SAFETY: the caller's promise.
        let (kernel, stream, shape) = (kernel.get()?, stream.get()?, unsafe { Shape::read(shape) }?);
        let launch = |arguments: Vec<LockedArgument<'_>>| {
            Ok(kernel.launch_with(&*stream, shape, &for_kernel(arguments))?)
        };
        // SAFETY: the caller's promise.
        unsafe { borrow(arguments, count, launch) }
    })
}
