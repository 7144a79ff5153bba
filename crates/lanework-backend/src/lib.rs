//! The contract that a Lanework device fulfils.
//!
//! A back end does only what it is told, in the order that it is told. Ordering between streams, ownership,
//! pooling, caching, limits and the reporting of faults are written once, in the run time above it.
//!
//! - [`Device`] and the traits beside it are what a back end implements.
//! - [`ParameterLayout`] is how arguments reach a kernel.
//! - [`FaultRecord`] and [`prints`] are how a kernel answers.
//!
//! **Rules for every method.** It may be called from any thread, from many at once, on a stack of 256 KB. It
//! leaves the thread's state, such as its current CUDA context, as it found it. It is called with locks held, so
//! it never runs the user's code, but for [`interruption::is_asked`]: in particular, it does not wait in a way
//! that lets `rayon` run the jobs of the caller's pool. No drop panics or hangs, on a lost device or at exit
//! either. In a child made by `fork`, the run time neither calls nor drops anything of a back end.

mod contract;
mod error;
mod facts;
mod fault;
mod format;
pub mod interruption;
mod parameters;
pub mod prints;
mod record;

pub use contract::{
    Address, Cache, Command, Device, Event, HostMemory, Kernel, Launch, NativeGraph, NoCache, Stream,
};
pub use error::{Error, Result};
pub use facts::{DeviceInfo, DeviceKind, KernelFacts, Limits, Rates};
pub use fault::{Fault, FaultKind, Frame};
pub use format::render;
pub use parameters::{LaunchContext, Parameter, ParameterKind, ParameterLayout};
pub use record::{Cause, FaultRecord};
