//! Makes the checks that remain cheap. A thread still reports the fault that it would have met first.

mod guard;
mod hoist;
mod merge;
mod rehearsal;

pub use hoist::hoist_checks;
pub use merge::merge_checks;

use lanework_ir::{Function, Op, Value};

use crate::dead_code::has_effect;
use crate::structure::Structure;
use crate::walk::{after, between};

/// A rehearsal, or a run of checks, is no longer than this.
const MAX_FAULT_PATH: usize = 4096;

/// Whether it is an `If` as these passes write them: it does nothing if its condition holds, and otherwise only checks.
pub(crate) fn is_only_for_faults(function: &Function, structure: &Structure, start: Value) -> bool {
    let is_empty_first = matches!(function.op(start), Op::If(_))
        && matches!(function.op(after(start)), Op::Break(it, _) if it == start);
    let arm = || between(start, structure[start].end).map(|value| function.op(value));
    is_empty_first
        && structure[start].end.index() - start.index() <= MAX_FAULT_PATH
        && function.results_of(structure[start].end).next().is_none()
        && arm().all(|op| match op {
            Op::Break(target, _) | Op::Continue(target, _) => target >= start,
            _ => {
                matches!(op, Op::Check { .. })
                    || !has_effect(op) && !matches!(op, Op::Call(..) | Op::Return(_))
            }
        })
}
