//! What every plan is asked, and what it answers.

use crate::cost::{CostModel, KernelDescription};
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
    pub write: Box<dyn FnOnce(Figures) -> PlannedFunction + 'a>,
}

impl PlanRequest<'_> {
    /// The figures that a plan knows; the planner adds the reason and the times.
    pub fn figures(
        &self,
        plan: Plan,
        optimised_operations: u64,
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
            description: self.model.describe(kernels),
            stages: Vec::new(),
        }
    }
}

/// So many threads, or with 0 one for each core. The global pool may be busy with the caller's work, or lost in a fork.
pub(crate) fn thread_pool(plan: Plan, threads: usize) -> Result<rayon::ThreadPool, PlanError> {
    let refusal = |error| PlanError::Unsuitable {
        plan,
        reason: format!("no thread could be started to plan it: {error}"),
    };
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(refusal)
}
