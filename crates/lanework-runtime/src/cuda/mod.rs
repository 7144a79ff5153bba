//! Working with CUDA itself. `lanework::cuda` has the part that users see.

mod adopt;
mod foreign;
mod inspect;
mod raw;

use std::any::Any;

use lanework_cuda::CudaDevice;
pub use lanework_cuda::toolkit::{LocalAccesses, Occupancy, OccupancyLimit};

pub use self::adopt::{adopt_context, adopt_current_context, adopt_stream};
pub use self::foreign::{Argument, Module};
pub use self::inspect::{Inspection, Target};
pub use self::raw::{Parameters, context, function, pointer, pointer_mut, stream};
use crate::{Device, Error, ErrorKind, Result};

/// The back end of a device that is usable, and is a CUDA device.
pub fn backend(device: &Device) -> Result<&CudaDevice> {
    device.usable()?;
    concrete(&**device.backend(), device)
}

/// Runs `call` with the context of `device` current, for a library that looks for one.
pub fn in_context<R>(device: &Device, call: impl FnOnce() -> R) -> Result<R> {
    backend(device)?.in_context(call).map_err(|error| device.explain(error))
}

/// The CUDA type behind an object of `device`.
pub fn concrete<'a, T: Any>(object: &'a dyn Any, device: &Device) -> Result<&'a T> {
    let other =
        || Error::new(ErrorKind::Unsupported, format!("this needs a CUDA device, and was given {device}"));
    object.downcast_ref().ok_or_else(other)
}
