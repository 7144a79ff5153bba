//! Functions of one point whose types are known only at run time, for the C and Python layers.
//!
//! A [`Builder`] records a [`Graph`], which compiles to a [`Function`] through the same planner and cache as a Rust
//! closure. Every step checks what it is given, so a mistake in the host language is an error and never a panic.

mod builder;
mod direct;
mod function;
mod graph;
mod guards;
mod interruption;
mod operation;
mod strided;

pub use builder::{Builder, Site, Unit, Value};
pub use direct::Direct;
pub use function::{Function, Operand};
pub use graph::{Graph, Input};
pub use interruption::apart;
pub use lanework_backend::interruption::{INTERVAL, watch};
pub use lanework_ir::{Binary, Compare, Constant, Language, Math, MathRow, Type, Unary};
pub use lanework_runtime::interop::{
    Formal, address, check_range, cuda_ordinal_at, formals, order_streams, synchronize_context, unspoiled,
};
pub use operation::Operation;
pub use strided::{Layout, Strides};
