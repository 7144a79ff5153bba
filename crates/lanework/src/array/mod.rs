//! Arrays of any number of dimensions, and operations on them that need no kernel.
//!
//! ```
//! use lanework::prelude::*;
//!
//! let device = Device::best()?;
//! let matrix = Array::upload(&device, [2, 2], &[3.0f32, 4.0, 5.0, 12.0])?;
//! let squared_norms = matrix.map(|x| x * x).sum_axis(1)?;
//! assert_eq!(squared_norms.to_vec()?, [25.0, 169.0]);
//! # Ok::<(), lanework::Error>(())
//! ```

mod access;
mod axes;
mod base;
mod create;
mod display;
mod engine;
mod expression;
pub(crate) mod in_kernel;
mod lazy;
mod lookups;
mod math;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "npy")]
mod npy;
mod operators;
mod precision;
mod radix;
mod radix_on_cpu;
mod reductions;
mod selection;
mod sequences;
mod sort;
pub(crate) mod strides;
mod totals;

pub use axes::{AnyAxes, Axes, Broadcast, Multiplies, OneFewer, OneMore};
pub use base::{Array, ArrayBase, ArrayView, ArrayViewMut, Memory};
pub use create::{concatenate, stack};
pub(crate) use engine::Stored;
pub use expression::Expression;
pub use in_kernel::NdSlice;
pub use lanework_stage::elements::{FloatElement, RealElement, SingleNumber};
pub use lazy::{Lazy, Made};
pub use math::{ArrayMath, r#where};
#[cfg(feature = "npy")]
pub use npy::NpyElement;
pub use operators::{Absorbs, RightSide};
pub use selection::{NewAxis, Selection};
pub use sequences::ArraySequences;
pub use strides::Order;
pub use totals::{ArrayTotals, Ring};

/// A fault names the line of the user's that made a step of a chain, and none in these files.
const MACHINERY: &[&str] = &[lazy::FILE, lookups::FILE, operators::FILE, engine::FILE];
