//! Lanework's optimisation passes.

mod copy;
mod dead_code;
mod structure;

pub use dead_code::{functions_with_effects, remove_dead_code};

use lanework_ir::Module;

/// Runs every pass.
pub fn optimise(module: &mut Module) {
    remove_dead_code(module);
}
