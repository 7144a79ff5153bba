//! What the code that the attributes generate calls while it is traced.

pub mod flow;
pub mod format;
pub mod lift;
pub mod loan;
pub mod place;
mod rounds;
pub mod sequence;
pub mod slices;
pub mod storage;
pub(crate) mod table;
pub mod unit;
