//! Lanework's math library, written on its IR.
//!
//! [`expand`] replaces every `Math` instruction by exact arithmetic, so every device gives the
//! same bits. Each function is written once for `f32` and `f64`, and its `f32` form uses no 64-bit type.
//! `docs/math.md` has the error bounds, and [`lanework_ir::math_table`] names each function's routine.
//!
//! [`ComplexArithmetic`] records the complex operations that are not single instructions.
//!
//! [`emulate_f64`] and [`emulate`] compute floats with integers, for devices that lack them or round them loosely.

#[doc(hidden)]
pub mod code;
mod complex;
mod constants;
mod dispatch;
mod emulate;
#[doc(hidden)]
pub mod entry;
mod evaluate;
mod exponential;
mod expr;
mod float;
mod flow;
mod inverse_trig;
mod link;
mod logarithm;
mod pair;
mod pieces;
mod power;
mod reduction;
mod representation;
mod rounding;
mod routine;
mod soft;
mod special;
mod trig;

pub use complex::ComplexArithmetic;
pub use emulate::{emulate, emulate_f64};
pub use evaluate::{evaluate, interpret};
#[doc(hidden)]
pub use {
    expr::{Expr, Operand},
    flow::unless_rarely,
};

/// A hash of this crate's sources, for the keys of caches.
pub const FINGERPRINT: &str = env!("LANEWORK_FINGERPRINT");

/// Replaces every `Math` by plain instructions, or by calls of functions that it puts at the front of
/// the module.
///
/// The new arithmetic relies on each rounding, so no later pass may fuse or regroup it. It leaves some unused
/// instructions for a clean-up to remove.
pub fn expand(module: &mut lanework_ir::Module) {
    link::replace(module, link::INLINE_BUDGET, |ty| ty, routine::MathRoutine::of);
}

/// As [`expand`], with no calls but those of rare paths.
pub fn expand_inline(module: &mut lanework_ir::Module) {
    link::replace(module, usize::MAX, |ty| ty, routine::MathRoutine::of);
}
