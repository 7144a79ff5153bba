//! From a traced function to a launch.

mod arguments;
mod call;
mod cell;
mod code;
mod compiled;
mod forms;
mod kernel;
mod pack;
mod reverse;
mod saved;
mod submit;

pub use arguments::{Argument, Arguments, by_value, read, write};
pub use call::Call;
pub use cell::KernelCell;
pub use compiled::CompiledKernel;
pub use kernel::{Kernel, compile_all};
pub use reverse::Reverse;

pub(crate) use code::KernelCode;
pub(crate) use pack::{Pack, PooledSlots};
