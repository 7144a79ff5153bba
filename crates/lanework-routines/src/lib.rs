//! Lanework's routines within one point: small matrices, sorting, and searching and interpolating in tables.
//!
//! Each is written once, as IR, and is recorded as a call of a unit of its own. Rust, Python and C only arrange the
//! operands.
//!
//! | for | start at |
//! |---|---|
//! | a matrix, or a list to sort | [`Routine`] |
//! | a table | [`TableView`] |

mod edges;
mod matrices;
mod matrix;
mod network;
pub mod ode;
mod routine;
mod switches;
mod tables;

use lanework_math::{code, entry};
use lanework_record::{Error, Result};

pub use edges::refuse_moving_edges;
pub use routine::{Algorithm, MAX_ENTRIES, Routine};
pub use tables::{Interpolation, TableView, interpolate, weights};

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Invalid(problem())) }
}
