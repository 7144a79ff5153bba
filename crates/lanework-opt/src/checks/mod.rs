//! Makes the checks that remain cheap. A thread still reports the fault that it would have met first.

mod guard;
mod hoist;
mod merge;
mod rehearsal;

pub use hoist::hoist_checks;
pub use merge::merge_checks;
