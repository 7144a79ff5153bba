//! Inline PTX, with a unit that does the same on other targets.

use lanework_ir::{Assembly, FunctionId};

use crate::error::{Error, Result};
use crate::recorder::Recorder;

impl Recorder {
    /// Whether inline PTX is used here. The planner inlines all that a function of one point calls.
    pub fn takes_assembly(&self) -> bool {
        self.is_kernel
    }

    /// A unit that runs `assembly` on the GPUs that have its instructions, and otherwise does what `portable` does.
    pub fn with_assembly(&mut self, portable: FunctionId, assembly: Assembly<'_>) -> Result<FunctionId> {
        let mut unit = self.unit(portable)?.clone();
        assembly.check(unit.results.len() + unit.params.len()).map_err(Error::Invalid)?;
        unit.name = assembly.name(&unit.params, &unit.results);
        Ok(self.add_unit(unit))
    }
}
