//! The kernel language, with rustc as the oracle. Each check runs on the CPU device, on CUDA, and through `ptxas`.

#[macro_use]
mod harness;

mod atomics;
mod casts;
mod control_flow;
mod edges;
mod enums;
mod faults;
mod floats;
mod functions;
mod idioms;
mod integers;
mod iterators;
mod launches;
mod locals;
mod portable;
mod random;
mod shared_memory;
mod special;
mod tuning;
mod values;
mod warps;
