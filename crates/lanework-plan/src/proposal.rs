//! What every plan is asked, and what it answers.

use crate::cost::{CostModel, KernelDescription, WorkCount};
use crate::error::PlanError;
use crate::options::{Plan, PlanOptions};
use crate::planned::{Figures, PlannedFunction};
use crate::point::PointFunction;

/// A function to plan, and for what.
pub(crate) struct PlanRequest<'a> {
    pub function: &'a PointFunction,
    pub model: CostModel,
    pub options: &'a PlanOptions,
    /// As traced, counting every call in full.
    pub operations: u64,
}

/// A plan that is settled and can be priced. Its code may not be written yet.
pub(crate) struct Proposal<'a> {
    pub figures: Figures,
    /// Whether the function was found to keep most of its values for a late use, as a gradient does.
    pub keeps_values: bool,
    pub write: Box<dyn FnOnce(Figures) -> PlannedFunction + 'a>,
}

impl PlanRequest<'_> {
    /// The figures that a plan knows; the planner adds the reason and the times.
    pub fn figures(
        &self,
        plan: Plan,
        (optimised_operations, work): (u64, &WorkCount),
        peak_live_values: u64,
        kernels: Vec<KernelDescription>,
    ) -> Figures {
        Figures {
            plan,
            reason: String::new(),
            operations: self.operations,
            optimised_operations,
            peak_live_values,
            waves: None,
            floors: self.model.floors(work, self.function.point_bytes()),
            description: self.model.describe(kernels),
            stages: Vec::new(),
        }
    }
}

/// Runs `work` in a pool with a thread for each core. The global pool may be busy with the caller's work, or lost in a fork.
pub(crate) fn in_pool<T: Send>(plan: Plan, work: impl FnOnce() -> T + Send) -> Result<T, PlanError> {
    let refusal = |error: &dyn std::error::Error| PlanError::Unsuitable {
        plan,
        reason: format!("no thread could be started to plan it: {error}"),
    };
    let pool = rayon::ThreadPoolBuilder::new().build().map_err(|error| refusal(&error))?;
    // A caller that is in a pool itself would run that pool's jobs while it waits for this one, perhaps with a lock held.
    std::thread::scope(|scope| {
        let waiter = std::thread::Builder::new().spawn_scoped(scope, || pool.install(work));
        Ok(waiter
            .map_err(|error| refusal(&error))?
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
