//! The cost model, which serves every plan.
//!
//! A plan says what its kernels do in a [`PlanDescription`]: counts, and no judgement of them. A [`CostModel`] turns that
//! into a time, from the target's rates and the fitted constants of a [`Calibration`]. [`WorkCount`] has the one price of
//! each instruction.

mod calibration;
mod description;
mod model;
mod one_thread;
mod work;

pub use calibration::Calibration;
pub use description::{Effort, KernelDescription, Phase, PlanDescription, Traffic};
pub(crate) use model::CostModel;
pub(crate) use one_thread::{describe_thread_kernel, registers};
pub(crate) use work::WorkCount;
