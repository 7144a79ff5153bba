//! Sharing memory and streams with the libraries of a host language, and what a kernel takes.

use std::ffi::c_void;

use lanework_backend::Device as _;
use lanework_ir::{Op, Space, Type};

use crate::Mode;
use crate::cuda::backend;
pub use crate::graph::Captured;
use crate::process::watch_for_fork;
use crate::{Buffer, Device, Error, Kernel, Result};

/// The address of a buffer, with no wait: a `CUdeviceptr`, or on the CPU device a host pointer.
pub fn address(buffer: &Buffer<u8>) -> u64 {
    buffer.span().address()
}

/// Fails if a buffer is known to be spoiled, as before its values go where no poison follows them. Only then does it
/// wait, since queued work may write it anew.
#[inline]
pub fn unspoiled(buffer: &Buffer<u8>) -> Result<()> {
    let span = buffer.span();
    if span.is_spoiled() { span.settle(Mode::Read).and_then(|()| span.unspoiled()) } else { Ok(()) }
}

/// Whether no fault is known to have spoiled a buffer. It never waits.
#[inline]
pub fn is_unspoiled(buffer: &Buffer<u8>) -> bool {
    !buffer.span().is_spoiled()
}

/// Fails if the driver can tell that kernels of a CUDA device cannot use these bytes.
pub fn check_range(device: &Device, address: u64, bytes: usize) -> Result<()> {
    backend(device)?.check_reachable(address, bytes).map_err(|error| device.explain(error))
}

/// The CUDA device that has the memory at an address, or else the calling thread's. None is opened for this.
pub fn cuda_ordinal_at(address: u64) -> Result<usize> {
    watch_for_fork()?;
    lanework_cuda::ordinal_at(address).map_err(Error::backend)
}

/// Makes later work on the `CUstream` `later` wait for what is queued on `earlier`. The host does not wait.
///
/// # Safety
/// Both are null or live streams.
pub unsafe fn order_streams(device: &Device, earlier: *mut c_void, later: *mut c_void) -> Result<()> {
    let gpu = backend(device)?;
    let order = || {
        // SAFETY: the caller's promise.
        let (earlier, later) = unsafe { (gpu.borrow_stream(earlier)?, gpu.borrow_stream(later)?) };
        let event = gpu.create_event(false)?;
        earlier.record(&*event).and_then(|()| later.wait(&*event))
    };
    order().map_err(|error| device.explain(error))
}

/// Whether a `CUstream` is being captured into a graph.
///
/// # Safety
/// It is a live stream.
pub unsafe fn is_capturing(device: &Device, stream: *mut c_void) -> Result<bool> {
    // SAFETY: the caller's promise.
    unsafe { backend(device)?.is_capturing(stream) }.map_err(|error| device.explain(error))
}

/// Puts all that `work` queues, on whichever stream, into the graph that the `CUstream` is being captured into.
///
/// # Safety
/// The stream is live, and the result outlives that graph.
pub unsafe fn capture(
    device: &Device,
    stream: *mut c_void,
    work: impl FnOnce() -> Result<()>,
) -> Result<Captured> {
    let gpu = backend(device)?;
    let captured = gpu.beside_capture(|| {
        // SAFETY: the caller's promise.
        let stream = unsafe { gpu.borrow_stream(stream) }.map_err(|error| device.explain(error))?;
        // SAFETY: the caller's promise.
        unsafe { Captured::new(device, &*stream, work) }
    });
    captured.map_err(|error| device.explain(error))?
}

/// Waits for every stream in the context of a CUDA device, whoever owns it.
pub fn synchronize_context(device: &Device) -> Result<()> {
    backend(device)?.synchronize_context().map_err(|error| device.explain(error))
}

/// An argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Formal {
    /// Its name in the source.
    pub name: String,
    /// Whether it is a buffer, and not a value.
    pub is_buffer: bool,
    /// Whether it is a buffer that the kernel may write.
    pub is_written: bool,
    /// Bytes in the value, or in an element of the buffer.
    pub size: usize,
    /// The types of the scalars in it that the kernel uses, each once.
    pub scalars: Vec<Type>,
}

/// What a kernel takes.
pub fn formals(kernel: &Kernel) -> Result<Vec<Formal>> {
    let module = kernel.module()?;
    let mut scalars = vec![Vec::new(); module.memories.len()];
    for function in &module.functions {
        for value in function.values() {
            let Some(at) = function.op(value).address() else { continue };
            let ty = function.ty(if let Op::Store(_, stored) = function.op(value) { stored } else { value });
            if !scalars[at.memory.index()].contains(&ty) {
                scalars[at.memory.index()].push(ty);
            }
        }
    }
    let formals = module.arguments.iter().map(|&memory| Formal {
        name: module[memory].name.clone(),
        is_buffer: module[memory].space != Space::Argument,
        is_written: !module[memory].is_read_only(),
        size: module[memory].element_size as usize,
        scalars: std::mem::take(&mut scalars[memory.index()]),
    });
    Ok(formals.collect())
}
