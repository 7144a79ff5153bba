//! Lanework's staging: Rust code runs once on symbolic values, and so records itself as IR.
//!
//! The modules are layers, and each imports only from those before it:
//!
//! | layer | what it holds |
//! |---|---|
//! | [`trace`] | the thread's current recorder, and operations on its untyped scalars |
//! | [`value`] | the types that can cross to a device, and [`Val`] |
//! | [`handover`] | run-time values that pass through a method's plain parameters |
//! | [`symbolic`] | the operators and methods of [`Val`] |
//! | [`stage`] | what the attributes' code calls: branches, loops, places, slices, tables and calls |
//! | `real`, [`elements`], `halves` | the bounds for generic code, and floats of 16 bits |
//! | `intrinsics` | what only a kernel can do |
//! | [`derivative`] | derivatives of closures |
//! | [`entry`] | tracing a whole kernel, or a function of one point |
//!
//! A call from one staged function to another is traced in place, so constants fold through it. In a kernel or a unit
//! the recorder then [keeps it as a call](lanework_record::Recorder::keep_as_call).
//!
//! Users reach all this through the crate `lanework`.

pub mod derivative;
pub mod elements;
pub mod entry;
#[cfg(feature = "half")]
pub mod halves;
pub mod handover;
mod intrinsics;
mod real;
pub mod stage;
pub mod symbolic;
pub mod trace;
pub mod value;

pub use intrinsics::{Atomic, block, grid, warp};
#[doc(hidden)]
pub use lanework_ir::Type;
pub use lanework_record::Error;
pub use real::{Number, Real};
pub use stage::table::Table;
pub use symbolic::{Condition, branches, select};
pub use value::{DeviceValue, Stageable, Staged, Symbolic, Val};
