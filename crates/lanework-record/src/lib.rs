//! Lanework's recorder, through which Rust, Python and C all write IR.
//!
//! A [`Recorder`] holds one kernel or one function under construction. It belongs to no thread. Each step checks
//! what it is given, so a mistake in the host language is an [`Error`], after which the recorder is still usable.
//!
//! | to | start at |
//! |---|---|
//! | begin and end | [`Recorder::kernel`], [`Recorder::function`] |
//! | compute | [`Recorder::apply`], on [`Node`]s |
//! | branch and loop | [`Recorder::begin_if`], [`Recorder::begin_loop`], [`Recorder::leave`], [`Recorder::meet`] |
//! | read and write | [`Recorder::declare`], [`RawPlace`], [`NdPlace`] |
//! | fault | [`Recorder::check`], [`Recorder::guard`], [`Recorder::move_to`] |
//! | call | [`Recorder::begin_unit`], [`Recorder::keep_as_call`] |
//! | differentiate | [`Recorder::begin_closure`], [`Recorder::differentiate`], [`Recorder::give_rule`] |
//!
//! A *unit* is a function that the recorded code calls. The planner or the inliner decides what becomes of a call.

mod access;
mod adopt;
mod amendments;
mod arithmetic;
mod assembly;
mod axes;
mod body;
mod checks;
mod closure;
mod complex_power;
mod derivative;
mod distance;
mod elements;
mod error;
mod function;
mod guards;
mod half;
mod handles;
mod kernel;
mod layout;
mod meeting;
mod memory;
mod node;
mod operation;
mod outline;
mod place;
mod recorder;
mod region;
mod template;
mod unit;

pub use axes::{ArrayForm, NdPlace};
pub use closure::Closure;
pub use derivative::Differentiated;
pub use error::{Error, Result};
pub use function::{InputGroup, Ports, Recording};
pub use half::HalfFormat;
pub use handles::Handles;
pub use lanework_derivative::{Mode, OwnRule, Wanted};
pub use lanework_ir as ir;
pub use layout::Layout;
pub use memory::Slot;
pub use node::Node;
pub use operation::{Checking, Primitive};
pub use outline::CallStart;
pub use place::RawPlace;
pub use recorder::Recorder;
pub use region::RegionHandle;
pub use template::format_of;
