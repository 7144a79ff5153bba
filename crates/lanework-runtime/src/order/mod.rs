//! Ordering between streams, and the path of a fault to whoever reads its result.
//!
//! Each piece of work has a *position* on its stream's [`Timeline`]. Each [`Block`] of memory remembers the
//! positions that still use it, so that work on another stream can wait for them first.
//!
//! Work stays in its timeline's log until the host knows that it has run. It is then *retired*: its fault
//! record is read, and poison flows from what it read to what it wrote. Work is retired after all that it
//! waited for, so poison follows the data exactly, and a fault costs nothing until it happens.
//!
//! A thread holds at most one timeline's lock, and takes a block's lock last.

mod block;
mod incident;
mod log;
mod marks;
mod timeline;

pub use block::Mode;
pub(crate) use block::{Block, Touch};
pub(crate) use incident::{FaultSlots, Incident};
pub(crate) use log::{LoggedWork, ReplayedGraph, Work};
pub(crate) use timeline::Timeline;
