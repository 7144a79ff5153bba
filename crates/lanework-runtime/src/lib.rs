//! Lanework's run time: devices, streams, buffers and launches, written once above the back ends.
//!
//! The modules are layers, and each imports only from those before it:
//!
//! | layers | what they hold |
//! |---|---|
//! | `error`, [`process`], `lock`, `text`, `cache`, [`files`], [`profile`] | what needs no device |
//! | `loaded` | code on a device |
//! | `order` | the order of work between streams, and the way of a fault to the results that it spoils |
//! | `pool`, `device`, `allocation` | a device, and who owns its memory |
//! | `shape`, `recording`, `stream` | the places where work can go |
//! | `memory` | buffers and copies |
//! | `launch`, `graph`, `library` | kernels, graphs, and the work of others' libraries |
//! | [`cuda`], [`interop`] | working beside other CUDA code, and other languages |
//!
//! Users reach all this through the crate `lanework`. Hidden methods serve that crate's libraries.

// The tests' kernels name `lanework`, and must find this very build of the run time under that name.
#[cfg(test)]
extern crate lanework as whole;
#[cfg(test)]
extern crate self as lanework;

mod allocation;
mod cache;
pub mod cuda;
mod device;
mod error;
pub mod files;
mod graph;
pub mod interop;
mod launch;
mod library;
mod loaded;
mod lock;
mod memory;
mod order;
mod pool;
pub mod process;
pub mod profile;
mod recording;
mod shape;
mod stream;
#[cfg(test)]
mod tests;
mod text;

pub use allocation::Span;
pub use cache::DiskCache;
pub use device::{Device, above, cuda_count};
pub use error::{Error, ErrorKind, Result};
pub use graph::Graph;
pub use lanework_backend::{DeviceKind, Fault, FaultKind, Frame};
pub use launch::{
    Argument, Arguments, Call, CompiledKernel, Kernel, KernelCell, Reverse, by_value, compile_all, read,
    write,
};
pub use library::LibraryQueue;
pub use lock::Lock;
pub use memory::{
    Buffer, Pinned, Readable, Transfer, View, ViewMut, Writable, alias, as_bytes, as_bytes_mut, lend,
    range_within, scratch, sealed,
};
pub use order::Mode;
pub use pool::MemoryUsage;
pub use process::{host_name, refuse_if_forked};
pub use recording::{GraphRecorder, pause_recording, refuse_while_recording};
pub use shape::Shape;
pub use stream::{Event, Queue, Stream};
pub use text::Bytes;

use lanework_stage::DeviceValue;
#[cfg(test)]
use {tests::__private, whole::*};
