//! GPU programming for stable Rust: a kernel is an ordinary function.

mod device_value;
mod error;
mod runtime;

pub use device_value::DeviceValue;
pub use error::{Error, ErrorKind, Result};
pub use runtime::{
    Arguments, Buffer, Call, CompiledKernel, Device, DeviceKind, Event, Fault, FaultKind, Frame, Graph,
    Kernel, MemoryUsage, Pinned, Queue, Readable, Recorder, Shape, Stream, Transfer, View, ViewMut, Writable,
};

#[doc(hidden)]
pub mod __private {
    pub use crate::runtime::{Argument, DiskCache, KernelCell, by_value, read, write};
}
