//! The thread's place in the whole launch.

use lanework_ir::{Axis, Op, Special};

use super::{global_index, in_kernel, per_axis, special};
use crate::Val;
use crate::symbolic::staged_twin;

#[track_caller]
fn index_along(axis: Axis) -> Val<usize> {
    Val::new(in_kernel(|trace| {
        let index = global_index(&mut trace.body.builder, axis);
        trace.node(index)
    }))
}

per_axis! {
    /// The thread's position in the launch.
    index index_xy index_xyz = 0, |axis| index_along(axis);
    /// The number of threads that the launch asked for.
    size size_xy size_xyz = 1, |axis| special(Special::Extent(axis));
}

/// Makes this thread's earlier writes visible to the whole launch before its later ones.
pub fn fence() {}

staged_twin!(
    fn fence() -> () {
        in_kernel(|trace| _ = trace.push_effect(Op::Fence))
    }
);
