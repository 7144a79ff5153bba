//! Lanework's CUDA device. It needs only NVIDIA's driver, which it loads at run time.
//!
//! Every call makes its own context current if it is not, and puts the thread's back before it returns.

mod blas;
mod capture;
mod compile;
mod context;
mod device;
pub mod driver;
mod event;
mod fft;
mod graph;
mod info;
mod kernel;
mod memory;
mod module;
mod solver;
mod stream;
pub mod toolkit;
mod turns;

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;

use lanework_backend::{Device, Error, Result};

pub use blas::{Blas, BlasMatrix, BlasProduct};
pub use device::CudaDevice;
pub use fft::{FftKind, FftPlan, FftShape};
pub use info::{describe, device_count};
pub use kernel::CudaKernel;
pub use memory::ordinal_at;
pub use module::CudaModule;
pub use solver::{Solver, SolverProblem, SolverRoutine};
pub use stream::CudaStream;

/// Opens a GPU in its primary context.
pub fn open(ordinal: usize) -> Result<Arc<dyn Device>> {
    Ok(Arc::new(CudaDevice::open(ordinal)?))
}

/// The calling thread's `CUcontext`, which is null if it has none.
pub fn current_context() -> Result<*mut c_void> {
    Ok(context::current(driver::Driver::get()?)?.0)
}

/// This crate's type behind one of the contract's traits.
#[inline]
fn own<T: Any>(object: &dyn Any) -> Result<&T> {
    object.downcast_ref().ok_or_else(|| Error::Invalid("the object belongs to another kind of device".into()))
}
