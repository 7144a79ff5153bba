//! The driver's handles behind Lanework's objects.

use std::ffi::c_void;
use std::fmt;

use lanework_backend::{LaunchContext, ParameterKind};
use lanework_cuda::{CudaKernel, CudaStream};

use super::{backend, concrete};
use crate::launch::Pack;
use crate::{Argument, Mode, Span};
use crate::{Arguments, Call, CompiledKernel, Device, Error, Readable, Result, Shape, Stream, Writable};

/// A device's `CUcontext`. Lanework never leaves it current, so push it around your own calls.
pub fn context(device: &Device) -> Result<*mut c_void> {
    Ok(backend(device)?.raw_context())
}

/// A stream's `CUstream`, valid while the stream lives.
pub fn stream(stream: &Stream) -> Result<*mut c_void> {
    Ok(concrete::<CudaStream>(&*stream.backend()?, stream.device())?.raw())
}

/// A kernel's `CUfunction`, valid while `kernel` lives.
pub fn function(kernel: &CompiledKernel) -> Result<*mut c_void> {
    code(kernel)?;
    Ok(code(&kernel.general()?)?.raw())
}

fn code(kernel: &CompiledKernel) -> Result<&CudaKernel> {
    kernel.device().usable()?;
    concrete(&**kernel.backend(), kernel.device())
}

/// The address of a buffer's first element, to read: a `CUdeviceptr`, or on the CPU device a host pointer.
///
/// It waits for the queued work that writes the buffer. Lanework cannot see your own work on it, which must end
/// before the buffer is written or dropped.
///
/// # Errors
/// The fault of a launch that wrote the buffer.
pub fn pointer<T>(buffer: &impl Readable<T>) -> Result<*const T> {
    settled(buffer.span(), Mode::Read).map(<*mut T>::cast_const)
}

/// As [`pointer()`], to write. It waits for all queued work on the buffer.
pub fn pointer_mut<T>(buffer: &mut impl Writable<T>) -> Result<*mut T> {
    settled(Readable::span(&*buffer), Mode::Update)
}

fn settled<T>(span: Span<'_>, mode: Mode) -> Result<*mut T> {
    span.settle(mode)?;
    span.unspoiled()?;
    Ok(std::ptr::with_exposed_provenance_mut(span.address() as usize))
}

/// Everything that `cuLaunchKernel` takes for one call of a kernel, but the stream.
///
/// It owns the argument values, and keeps the kernel and the buffers alive, so keep it until its launches have
/// run. Launches with one pack must not overlap. `examples/raw_launch.rs` is a whole program.
pub struct Parameters {
    pack: Pack,
    /// One for each parameter of the entry, into the pack's block.
    pointers: Box<[*mut c_void]>,
    function: *mut c_void,
    shared_bytes: u32,
}

// SAFETY: the pointers lead to the pack's own block, which never changes, and to a handle of the driver's.
unsafe impl Send for Parameters {}
// SAFETY: as above.
unsafe impl Sync for Parameters {}

impl Parameters {
    /// Compiles the kernel if need be, checks the call as a launch would, and waits for the queued work that
    /// conflicts with its buffers.
    #[track_caller]
    pub fn new(device: &Device, shape: impl Into<Shape>, call: Call<impl Arguments>) -> Result<Self> {
        backend(device)?;
        Self::of(call.pack(device, shape.into())?)
    }

    /// As [`new`](Self::new), with arguments that are known only at run time.
    #[doc(hidden)]
    #[track_caller]
    pub fn with(kernel: &CompiledKernel, shape: Shape, arguments: &[Argument<'_>]) -> Result<Self> {
        backend(kernel.device())?;
        Self::of(kernel.pack(shape, arguments)?)
    }

    fn of(pack: Pack) -> Result<Self> {
        if pack.geometry.is_empty() {
            return Err(Error::invalid("the shape has no threads, and the driver takes no empty launch"));
        }
        let code = code(&pack.kernel)?;
        let (function, shared_bytes) =
            (code.raw(), pack.geometry.shared_bytes + code.reserved_shared_bytes());
        let mut offsets = Vec::new();
        for place in pack.kernel.loaded.formals.iter().map(|formal| formal.place) {
            match place.kind {
                ParameterKind::Value if place.size == 0 => {}
                ParameterKind::Value => offsets.push(place.offset),
                ParameterKind::Buffer { .. } => {
                    offsets.extend([place.offset, place.offset + size_of::<u64>()])
                }
            }
        }
        offsets.push(pack.parameters.len() - LaunchContext::SIZE);
        let pointers =
            offsets.into_iter().map(|offset| pack.parameters[offset..].as_ptr().cast_mut().cast()).collect();
        Ok(Self { pack, pointers, function, shared_bytes })
    }

    /// The `CUfunction`.
    pub fn function(&self) -> *mut c_void {
        self.function
    }

    /// Blocks in the grid.
    pub fn grid(&self) -> [u32; 3] {
        self.pack.geometry.grid
    }

    /// Threads in a block.
    pub fn block(&self) -> [u32; 3] {
        self.pack.geometry.block
    }

    /// The value for `sharedMemBytes`. It includes fixed shared arrays too large to be static.
    pub fn shared_bytes(&self) -> u32 {
        self.shared_bytes
    }

    /// The value for `kernelParams`, which the driver only reads. It stays valid when the pack is moved.
    pub fn kernel_params(&self) -> *mut *mut c_void {
        self.pointers.as_ptr().cast_mut()
    }

    /// The same parameters as one block, for `CU_LAUNCH_PARAM_BUFFER_POINTER`.
    pub fn bytes(&self) -> &[u8] {
        &self.pack.parameters
    }

    /// Call this once you have waited for the launches made with the pack. It may then be used again.
    ///
    /// # Errors
    /// Their first fault, which from now on also goes to whoever reads the buffers that they wrote.
    pub fn check(&self) -> Result<()> {
        self.pack.conclude()
    }
}

impl fmt::Debug for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Parameters({:?}, grid {:?}, block {:?})", self.pack.kernel, self.grid(), self.block())
    }
}
