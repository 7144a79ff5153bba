//! Raw access, foreign kernels and inspection, with NVIDIA's own driver and tools.

mod foreign;
mod inspection;
mod raw;
