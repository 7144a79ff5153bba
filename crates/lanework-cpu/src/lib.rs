//! Lanework's CPU device.
