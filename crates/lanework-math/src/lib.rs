//! Lanework's math library, written on its IR.
//!
//! [`expand`] replaces every `Math1` and `Math2` instruction by exact arithmetic, so every device gives the
//! same bits. Each function is written once for `f32` and `f64`, and its `f32` form uses no 64-bit type.
//! `docs/math.md` has the error bounds.

mod constants;
mod expand;
mod exponential;
mod expr;
mod float;
mod inverse_trig;
mod logarithm;
mod pair;
mod power;
mod reduction;
mod rounding;
mod routine;
mod trig;

pub use expand::expand;
