//! Lanework's C interface. `include/lanework.h` is generated from this crate, and `docs/c-interface.md` is its manual.

mod argument;
mod array;
mod buffer;
mod builder;
mod cuda;
mod derivative;
mod device;
mod draft;
mod effects;
mod function;
mod handle;
mod integrate;
mod kernel;
mod math;
mod ode;
mod pointer;
mod region;
mod routines;
mod status;
mod value;

pub use argument::*;
pub use array::*;
pub use buffer::*;
pub use builder::*;
pub use cuda::*;
pub use derivative::*;
pub use device::*;
pub use effects::*;
pub use function::*;
pub use handle::{
    BufferHandle, BuilderHandle, DeviceHandle, FunctionHandle, KernelHandle, PackHandle, StreamHandle,
};
pub use integrate::*;
pub use kernel::*;
pub use math::*;
pub use ode::*;
pub use region::*;
pub use routines::*;
pub use status::{Status, lanework_error_message};
pub use value::{Type, TypeCode, Unit, Value};

/// The library's version, such as "0.1.0". The header's is `LANEWORK_VERSION`.
#[unsafe(no_mangle)]
pub extern "C" fn lanework_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
