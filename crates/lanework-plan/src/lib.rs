//! Lanework's planner, which turns a function of one point into kernels.

mod point;

pub use point::{PointFunction, Port};
