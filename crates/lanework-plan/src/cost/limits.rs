//! How fast a function could be, and what holds its plan back.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::description::{Effort, PlanDescription, Traffic};
use super::model::CostModel;
use super::work::WorkCount;

/// The least seconds for a point, at the device's stated rates.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Floors {
    /// For its arithmetic, after optimisation.
    pub arithmetic: f64,
    /// For reading its inputs and writing its outputs.
    pub bytes: f64,
}

/// What the cost model expects to take most of a plan's time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Bottleneck {
    /// The arithmetic units, or starting the instructions.
    Arithmetic,
    /// Reading the inputs and writing the outputs.
    InputsAndOutputs,
    /// Values that do not fit the chip, on their way to memory and back.
    Scratch,
    /// Values on their way through shared memory.
    SharedMemory,
    /// Threads that wait for a result or at a barrier, with too few others to fill the time.
    Waiting,
}

impl fmt::Display for Bottleneck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Arithmetic => "arithmetic",
            Self::InputsAndOutputs => "inputs and outputs",
            Self::Scratch => "scratch memory",
            Self::SharedMemory => "shared memory",
            Self::Waiting => "waiting",
        })
    }
}

impl CostModel {
    pub fn floors(&self, work: &WorkCount, bytes: u64) -> Floors {
        let instructions = work.total().max(work.double() * self.f64_slowdown());
        Floors {
            arithmetic: self.seconds_of(instructions * self.lane_cycles()),
            bytes: self.seconds_of(bytes as f64 * self.stated_byte_cycles()),
        }
    }
}

impl PlanDescription {
    /// `floors` are those of the same function.
    pub fn bottleneck(&self, floors: Floors) -> Bottleneck {
        let model = CostModel::new(&self.target);
        let [mut arithmetic, mut memory, mut shared, mut waiting] = [0.0; 4];
        for kernel in &self.kernels {
            let (mut all, points) = (Effort::default(), f64::from(kernel.points));
            kernel.phases.iter().for_each(|phase| all += &phase.all);
            let [double, issue, path] = model.units(&all, kernel.stripes).map(|cycles| cycles / points);
            let Traffic { read, written, spilled } = kernel.traffic;
            arithmetic += double.max(issue);
            shared += path;
            memory += (read + written + spilled) * model.stated_byte_cycles();
            waiting += model.cycles_on_chip(kernel) - double.max(issue).max(path);
        }
        let is_scratch = model.seconds_of(memory) > 2.0 * floors.bytes;
        let shares = [
            (waiting, Bottleneck::Waiting),
            (shared, Bottleneck::SharedMemory),
            (arithmetic, Bottleneck::Arithmetic),
            (memory, if is_scratch { Bottleneck::Scratch } else { Bottleneck::InputsAndOutputs }),
        ];
        shares.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are four").1
    }
}
