//! Complex functions. Where C's Annex G leaves a sign open, or has no such function, they follow NumPy.

mod arithmetic;
pub mod exponential;
pub mod inverse;
pub mod logarithm;
mod number;
mod power;
mod quotient;
pub mod root;

pub use arithmetic::ComplexArithmetic;
pub use {
    exponential::exp,
    logarithm::{ln, ln_1p},
    number::Complex,
    root::sqrt,
};
