//! Lanework's C interface. `include/lanework.h` is generated from this crate, and `docs/c-interface.md` is its manual.

mod buffer;
mod cuda;
mod device;
mod handle;
mod kernel;
mod pointer;
mod status;

pub use buffer::*;
pub use cuda::*;
pub use device::*;
pub use handle::{BufferHandle, DeviceHandle, KernelHandle, StreamHandle};
pub use kernel::*;
pub use status::{Status, lanework_error_message};

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn lanework_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
