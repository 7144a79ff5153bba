//! The normal form: straight code, whose calls go to other *parts*.

mod facts;
mod flatten;
mod loops;
mod part;

pub use part::{PartForm, PartId, PartTable, RuleParts};

use lanework_ir::{Function, MemoryId, Module};

use crate::library::Differentiator;
use crate::refusal::Refusal;

/// What a function may write, beside its local arrays.
#[derive(Clone, Copy)]
pub enum AllowedWrites<'a> {
    None,
    /// Any buffer. Derivatives pass through these memories.
    Buffers(&'a [MemoryId]),
}

impl PartTable {
    /// The parts of a function and of all that it calls. It is the last.
    pub fn of(
        module: &Module,
        library: &Differentiator,
        function: &Function,
        outputs: AllowedWrites,
    ) -> Result<Self, Refusal> {
        let (may_write, traced) = match outputs {
            AllowedWrites::None => (false, &[][..]),
            AllowedWrites::Buffers(traced) => (true, traced),
        };
        let mut parts = flatten::flatten(module, library, function, may_write)?;
        facts::find(&mut parts, module, traced);
        Ok(parts)
    }
}
