//! Tracing: running a function once with symbolic values, which record IR in the thread's current recorder.

mod compute;
mod current;
mod fork;
mod half;
mod kept;
pub(crate) mod state;

pub use compute::Compute;
pub use current::{Trace, fail, library, record, with, within};
pub(crate) use current::{run, try_with};
pub use fork::speculate;
pub(crate) use fork::{decide, each_path, speculate_all};
pub use half::{narrow, widen};
pub use kept::{keep, keep_owned};
pub use lanework_record::Node;
