//! Why a function has no plan.

use crate::options::Plan;

/// A refusal to plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PlanError {
    /// The function is past [`MAX_OPERATIONS`](crate::MAX_OPERATIONS).
    #[error(
        "the function has {operations} operations, counting every call in full, and the limit is {limit}; \
         split it into several functions, or turn repeated work into a loop inside a `#[device]` function"
    )]
    TooLarge {
        /// Its size.
        operations: u64,
        /// The limit.
        limit: u64,
    },
    /// The plan that was asked for cannot run this function on this device.
    #[error("the {plan} plan cannot run this function: {reason}")]
    Unsuitable {
        /// The plan.
        plan: Plan,
        /// Why not.
        reason: String,
    },
    /// Even the smallest batch needs more scratch memory than is allowed.
    #[error(
        "the smallest batch of points needs {needed} bytes of scratch memory, and the budget is {budget}"
    )]
    ScratchBudget {
        /// Bytes for the smallest batch.
        needed: u64,
        /// Bytes allowed.
        budget: u64,
    },
}
