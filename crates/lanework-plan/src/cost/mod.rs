//! The cost model, which serves every plan.
//!
//! A plan says what its kernels do in a [`PlanDescription`]: counts, and no judgement of them. A [`CostModel`] turns that
//! into a time, from the target's rates and the fitted constants of a [`Calibration`]. [`WorkCount`] has the one price of
//! each instruction.

mod calibration;
mod description;
mod even;
mod limits;
mod model;
mod work;

pub use calibration::Calibration;
pub use description::{Effort, KernelDescription, Phase, PlanDescription, Traffic};
pub(crate) use even::{EvenWork, MOST_REGISTERS, OVERHEAD_REGISTERS, registers};
pub use limits::{Bottleneck, Floors};
pub(crate) use model::{CostModel, RESERVED_BYTES};
pub(crate) use work::{WorkCount, moves_for};
