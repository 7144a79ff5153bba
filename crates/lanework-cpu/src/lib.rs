//! Lanework's CPU device. It runs machine code from `lanework-native` where it can (`native`), and else interprets.
//!
//! `run` spreads a launch's blocks over a `team` of threads. The interpreter runs each instruction for up to 1,024
//! threads at once:
//!
//! 1. `lower` turns a module into a `program`: one list of instructions on registers.
//! 2. A block is one or more *gangs*, whose lanes run in step under a mask. Gangs take turns at barriers, and in loops
//!    that wait.
//! 3. `lanes` does the arithmetic, with vector instructions chosen at run time, and `memory` the accesses.
//! 4. `check` watches those for races, when asked to.
//!
//! [`open`] gives the device to the run time, and [`Run`] runs a module without it.

mod check;
mod device;
mod direct;
mod engine;
mod host;
mod kernel;
mod lanes;
mod limits;
mod lower;
mod memory;
mod native;
mod program;
mod run;
mod team;

pub use device::open;
pub use direct::{Run, RunReport};
pub use lanes::WARP_SIZE;
