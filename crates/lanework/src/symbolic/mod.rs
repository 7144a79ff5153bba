//! Symbolic numbers, and the traits that let one function run on them and on plain numbers.

mod choice;
mod float;
mod integer;
mod num_traits_impls;
mod numeric;
mod operators;
mod real;

mod table;
pub mod tag;
mod val;

pub use choice::{Condition, select};
pub use real::{Number, Real};
pub use table::Table;
pub use val::Val;
