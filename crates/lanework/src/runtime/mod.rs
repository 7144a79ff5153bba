//! Devices, streams, buffers and launches, written once above the back ends.

mod allocation;
pub(crate) mod cache;
mod device;
mod graph;
mod launch;
mod library;
mod loaded;
mod lock;
mod memory;
mod order;
mod pool;
pub(crate) mod process;
pub(crate) mod profile;
mod recording;
mod shape;
mod stream;
#[cfg(test)]
mod tests;

pub use cache::DiskCache;
pub use device::{Device, cuda_count};
pub use graph::Graph;
pub use lanework_backend::{DeviceKind, Fault, FaultKind, Frame};
pub use launch::*;
pub use memory::*;
pub use pool::MemoryUsage;
pub use process::{host_name, refuse_if_forked};
pub use recording::GraphRecorder;
pub use shape::Shape;
pub use stream::{Event, Queue, Stream};

pub(crate) use crate::text::Bytes;
pub(crate) use allocation::Span;
pub(crate) use device::Resident;
pub(crate) use library::LibraryQueue;
pub(crate) use loaded::{Explain, Loaded, Region};
pub(crate) use lock::Lock;
pub(crate) use order::Mode;
pub(crate) use recording::{pause_recording, refuse_while_recording};
