//! Runs plans on the CPU device, and compares them with the function as it was traced.

mod choice;
mod cost;
mod faithful;
mod harness;
mod random;
mod stored;
mod thread;
mod waves;
