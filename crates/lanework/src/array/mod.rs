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

mod base;
mod engine;
mod expression;
pub(crate) mod in_kernel;
mod lazy;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "npy")]
mod npy;
mod operators;
mod radix;
mod reductions;
mod sort;
mod strides;

pub use base::{Array, ArrayBase, ArrayView, ArrayViewMut, Memory};
pub use expression::Expression;
pub use in_kernel::NdSlice;
pub use lazy::{Lazy, Made};
#[cfg(feature = "npy")]
pub use npy::NpyElement;
pub use operators::RightSide;
pub use strides::Order;
