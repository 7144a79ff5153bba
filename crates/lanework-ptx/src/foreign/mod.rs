//! PTX that others wrote: reading what a launch needs from it, and guarding its accesses.

pub mod guard;
mod outline;
pub mod read;
mod tokens;
