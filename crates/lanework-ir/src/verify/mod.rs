//! Checks that a module is well formed, so that passes and back ends may index and match without looking.
//!
//! - [`tables`]: every index names an entry, a site's caller is earlier, each buffer and by-value argument is
//!   listed once, and sizes and formats are within the limits.
//! - [`structure`]: regions nest, each arm ends in its one terminator, operands are in scope, jumps go to
//!   enclosing regions, and the lists that meet at a region, loop, call or return agree in their types.
//! - [`types`]: each instruction's operands and result have types that it takes, and each access is aligned
//!   and allowed by its memory.
//!
//! It does not prove that an index is in bounds, or that a loop ends.

mod structure;
mod tables;
mod types;

pub use types::type_of;

use crate::{Assembly, FunctionId, Module};

/// The longest chain of calls.
pub const MAX_CALL_DEPTH: usize = 64;

/// Why a module is not well formed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR: {place}: {problem}")]
pub struct VerifyError {
    place: String,
    problem: String,
}

/// What is wrong, without where.
type Problem = String;

macro_rules! require {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)*));
        }
    }};
}
use require;

/// Checks a kernel or a function of one point, in linear time, and gives the first fault.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    tables::verify(module)?;
    let mut call_depths: Vec<usize> = Vec::new();
    for (index, function) in module.functions.iter().enumerate() {
        let id = FunctionId::new(index);
        let place = || format!("{id} {:?}", function.name);
        structure::verify(module, id).map_err(|(value, problem)| VerifyError {
            place: match value {
                Some(value) => format!("{}, at {value} `{}`", place(), function.display(value)),
                None => place(),
            },
            problem,
        })?;
        if let Some(assembly) = Assembly::of(function) {
            let checked = assembly.check(function.results.len() + function.params.len());
            checked.map_err(|problem| VerifyError { place: id.to_string(), problem })?;
        }
        let depth = function.callees().map(|callee| call_depths[callee.index()] + 1).max().unwrap_or(0);
        if depth > MAX_CALL_DEPTH {
            let problem = format!("calls are nested more than {MAX_CALL_DEPTH} deep");
            return Err(VerifyError { place: place(), problem });
        }
        call_depths.push(depth);
    }
    Ok(())
}

/// As [`verify`], and checks that the module can be launched: its entry takes and returns nothing.
pub fn verify_kernel(module: &Module) -> Result<(), VerifyError> {
    verify(module)?;
    let entry = module.entry();
    if entry.params.is_empty() && entry.results.is_empty() {
        return Ok(());
    }
    let problem = "the entry of a kernel has no parameters and no results".into();
    Err(VerifyError { place: format!("{:?}", entry.name), problem })
}
