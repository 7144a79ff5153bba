//! Lanework's planner, which turns a function of one point into kernels.
//!
//! [`plan`] takes a [`PointFunction`] and gives a [`Plan`]: optimised kernels, and how to launch them over a
//! batch of points. There are three ways to do so, the [`Strategy`]s. The choice depends on the function, the
//! [`Target`] and the [`Options`] alone, so one program on one device always gives the same bits.

mod choose;
mod error;
mod frame;
mod options;
mod pieces;
mod plan;
mod point;
mod size;
mod target;
mod thread;
mod waves;

pub use choose::plan;
pub use error::PlanError;
pub use options::{Options, Progress, Strategy, WaveSettings};
pub use plan::{Argument, Figures, Plan, PlannedKernel, WaveFigures};
pub use point::{PointFunction, Port};
pub use size::{MAX_OPERATIONS, operations};
pub use target::{Processor, Target};

/// A hash of this crate's sources, for the keys of caches.
pub const FINGERPRINT: &str = env!("LANEWORK_FINGERPRINT");
