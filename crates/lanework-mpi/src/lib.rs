//! One Lanework program on many machines, over MPI.
//!
//! Start it with `mpirun -n 4 program` or `srun program`; by itself it is a cluster of one.
//!
//! ```
//! use std::process::ExitCode;
//!
//! fn main() -> ExitCode {
//!     lanework_mpi::run(|cluster| {
//!         println!("rank {} of {} has {}", cluster.rank(), cluster.size(), cluster.device());
//!         Ok(cluster.barrier()?)
//!     })
//! }
//! ```
//!
//! A fault, an error or a panic on one rank is the error of every rank's next collective call.

mod cluster;
mod collective;
mod integrate;
mod job;
mod link;
mod meeting;
mod ode;
mod placement;
mod sharded;
mod transport;

pub use cluster::Cluster;
pub use job::{Job, Outcome, run};
pub use mpi;
pub use sharded::Sharded;

#[cfg(doctest)]
#[doc = include_str!("../docs/clusters.md")]
struct Manual;
