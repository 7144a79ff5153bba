//! From a traced function to a launch.

mod arguments;
mod call;
mod cell;
mod compiled;
mod effects;
mod kernel;
mod pack;
mod saved;
mod shape;
mod submit;

pub use arguments::{Argument, Arguments, by_value, read, write};
pub use call::Call;
pub use cell::KernelCell;
pub use compiled::CompiledKernel;
pub use kernel::Kernel;
pub use shape::Shape;

pub(crate) use compiled::{Explain, Loaded, Region};
pub(crate) use kernel::compile_all;
pub(crate) use pack::Pack;
pub(super) use pack::PooledSlots;
pub(crate) use shape::Geometry;
pub(super) use submit::Prepared;
