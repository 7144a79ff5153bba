//! Devices, streams, buffers and launches, written once above the back ends.
//!
//! - `order` puts work in order between streams, and carries faults to the results that they spoil.
//! - `memory` has the pool, the buffers and the copies.
//! - `launch` compiles kernels and turns calls into launches.

pub(crate) mod cache;
mod device;
mod event;
mod graph;
mod launch;
mod library;
mod lock;
mod memory;
mod notifier;
mod order;
mod portable;
pub(crate) mod process;
pub(crate) mod profile;
mod recorder;
mod select;
mod stream;
#[cfg(test)]
mod tests;

pub use cache::DiskCache;
pub use device::Device;
pub use event::Event;
pub use graph::Graph;
pub use lanework_backend::{DeviceKind, Fault, FaultKind, Frame};
pub use launch::*;
pub use memory::*;
pub use process::host_name;
pub use process::refuse_if_forked;
pub use recorder::Recorder;
pub use select::cuda_count;
pub use stream::{Queue, Stream};

pub(crate) use device::Resident;
pub(crate) use library::LibraryQueue;
pub(crate) use lock::Lock;
pub(crate) use order::Mode;
pub(crate) use recorder::{pause_recording, refuse_while_recording};
