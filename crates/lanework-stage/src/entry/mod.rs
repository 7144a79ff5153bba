//! Tracing a whole kernel, or a function of one point.

pub mod kernel;
pub mod point;
