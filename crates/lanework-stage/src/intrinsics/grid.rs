//! The thread's place in the whole launch.

use lanework_ir::{Axis, Special};

use super::{per_axis, special};
use crate::Val;
use crate::symbolic::staged_twin;
use crate::trace::record;

per_axis! {
    /// The thread's position in the launch.
    index index_xy index_xyz = 0, |axis| Val::new(record(|recorder| recorder.global_index(axis)));
    /// The number of threads that the launch asked for.
    size size_xy size_xyz = 1, |axis| special(Special::Extent(axis));
}

/// Makes this thread's earlier writes visible to the whole launch before its later ones.
pub fn fence() {}

staged_twin!(
    fn fence() -> () {
        record(|recorder| recorder.fence())
    }
);
