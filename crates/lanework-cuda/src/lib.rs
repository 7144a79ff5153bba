//! Lanework's CUDA device.
