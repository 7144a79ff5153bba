//! Picks a strategy.

use std::time::Instant;

use crate::{MAX_OPERATIONS, Options, Plan, PlanError, PointFunction, Strategy, Target, size, thread, waves};

/// Plans a function for a device.
pub fn plan(function: &PointFunction, target: &Target, options: &Options) -> Result<Plan, PlanError> {
    let operations = size::operations(&function.module);
    if operations > MAX_OPERATIONS {
        return Err(PlanError::TooLarge { operations, limit: MAX_OPERATIONS });
    }
    let start = Instant::now();
    options.report("planning", 0, 1);
    let mut plan = match options.strategy.unwrap_or(Strategy::Thread) {
        Strategy::Thread => thread::plan(function, target),
        Strategy::Waves => {
            waves::Draft::new(function, target, options)?.finish(&function.module.entry().name, options)?
        }
        Strategy::Pieces => crate::pieces::plan(function, target, options)?,
    };
    plan.figures.operations = operations;
    plan.figures.reason = "it is the only plan".into();
    plan.figures.stages.push(("plan", start.elapsed()));
    Ok(plan)
}
