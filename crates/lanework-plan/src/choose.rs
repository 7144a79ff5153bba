//! Picks a plan, by its estimated time for a point.

use std::time::{Duration, Instant};

use crate::cost::{Calibration, CostModel, Effort};
use crate::error::PlanError;
use crate::options::{Plan, PlanOptions};
use crate::planned::{Figures, PlannedFunction};
use crate::point::PointFunction;
use crate::proposal::{PlanRequest, Proposal};
use crate::size::{self, MAX_OPERATIONS};
use crate::target::{Processor, Target};
use crate::{pieces, thread, waves};

/// The thread plan is a candidate up to this many operations, as traced and optimised; a GPU's compiler takes
/// several seconds for the second.
const THREAD_OPERATIONS: [u64; 2] = [60_000, 12_000];
/// Values that surely fit a thread's registers.
const FEW_VALUES: u64 = 96;
/// With more values alive, one thread a point spends most of its time on memory, and compiles slowly.
const MANY_VALUES: u64 = 400;
/// It then waits for memory at least as long as this many `f32` instructions take, for each of its own.
const CROWDED_WAIT: f64 = 6.0;
/// Past this many operations the pieces plan takes minutes to compile, so waves may be a few times slower.
const SLOW_TO_COMPILE: u64 = 400_000;
/// On the CPU, waves are tried past this many operations, where inlining all of them takes seconds.
const SLOW_TO_INLINE: u64 = 1_000_000;

/// Plans a function for a device.
pub fn plan(
    function: &PointFunction,
    target: &Target,
    options: &PlanOptions,
) -> Result<PlannedFunction, PlanError> {
    let operations = size::operations(&function.module);
    if operations > MAX_OPERATIONS {
        return Err(PlanError::TooLarge { operations, limit: MAX_OPERATIONS });
    }
    let request = PlanRequest { function, model: CostModel::new(target), options, operations };
    let mut planner = Planner { request: &request, stages: Vec::new() };
    let (Proposal { figures, write }, reason) = match (options.plan, target.processor) {
        (Some(plan), _) => (planner.propose(plan)?, "it was asked for".into()),
        (None, Processor::Cpu) => planner.best_on_cpu()?,
        (None, Processor::Gpu) => planner.best_on_gpu()?,
    };
    let mut planned = planner.timed("write kernels", || write(Figures { reason, ..figures }));
    planned.figures.stages = planner.stages;
    Ok(planned)
}

struct Planner<'a> {
    request: &'a PlanRequest<'a>,
    stages: Vec<(&'static str, Duration)>,
}

impl<'a> Planner<'a> {
    fn timed<T>(&mut self, stage: &'static str, run: impl FnOnce() -> T) -> T {
        self.request.options.report(stage, 0, 1);
        let start = Instant::now();
        let result = run();
        self.stages.push((stage, start.elapsed()));
        self.request.options.report(stage, 1, 1);
        result
    }

    fn propose(&mut self, plan: Plan) -> Result<Proposal<'a>, PlanError> {
        let request = self.request;
        match plan {
            Plan::Thread => self.timed("plan thread", || thread::propose(request)),
            Plan::Waves => self.timed("plan waves", || waves::propose(request)),
            Plan::Pieces => self.timed("plan pieces", || pieces::propose(request)),
        }
    }

    /// Whether a proposal is so good that no plan with one thread a point need be tried, if it may take `allowance`
    /// times as long as one.
    fn leaves_threads_behind(&self, Proposal { figures, .. }: &Proposal, allowance: f64) -> bool {
        let (model, kernels) = (&self.request.model, &figures.description.kernels);
        let mut all = Effort::default();
        kernels.iter().flat_map(|kernel| &kernel.phases).for_each(|phase| all += &phase.all);
        let on_doubles = f64::from(model.target.rates.f64_slowdown) * all.doubles / all.instructions;
        let each = (on_doubles.max(2.0) + CROWDED_WAIT) * model.lane_cycles();
        let cycles: f64 = kernels.iter().map(|kernel| model.cycles_on_chip(kernel)).sum();
        figures.peak_live_values > MANY_VALUES
            && cycles <= allowance * each * figures.optimised_operations as f64
    }

    fn best_on_cpu(&mut self) -> Result<(Proposal<'a>, String), PlanError> {
        if self.request.operations > SLOW_TO_INLINE
            && let Ok(waves) = self.propose(Plan::Waves)
            && self.leaves_threads_behind(&waves, 1.0)
        {
            return Ok((waves, "it repeats a few kinds of task, and is too large to inline quickly".into()));
        }
        Ok((self.propose(Plan::Thread)?, "the CPU keeps a thread's values in its cache".into()))
    }

    fn best_on_gpu(&mut self) -> Result<(Proposal<'a>, String), PlanError> {
        let (operations, mut proposals) = (self.request.operations, Vec::new());
        if operations <= THREAD_OPERATIONS[0]
            && let Ok(thread) = self.propose(Plan::Thread)
            && thread.figures.optimised_operations <= THREAD_OPERATIONS[1]
            && thread.figures.peak_live_values <= MANY_VALUES
        {
            if thread.figures.peak_live_values <= FEW_VALUES {
                return Ok((thread, "its values fit the registers of one thread".into()));
            }
            proposals.push(thread);
        }
        let has_thread = !proposals.is_empty();
        match self.propose(Plan::Waves) {
            Ok(waves)
                if self
                    .leaves_threads_behind(&waves, if operations > SLOW_TO_COMPILE { 3.0 } else { 1.0 }) =>
            {
                let reason = "it repeats a few kinds of task, and has far too many values for one thread";
                return Ok((waves, reason.into()));
            }
            waves => proposals.extend(waves),
        }
        match self.propose(Plan::Pieces) {
            Err(error) if proposals.is_empty() => return Err(error),
            // A single piece is the thread plan again.
            Ok(pieces) if has_thread && pieces.figures.description.kernels.len() == 1 => {}
            pieces => proposals.extend(pieces),
        }
        Ok(fastest(proposals))
    }
}

fn fastest(mut proposals: Vec<Proposal>) -> (Proposal, String) {
    let nanoseconds = |proposal: &Proposal| 1e9 * proposal.figures.description.seconds(&Calibration::FITTED);
    proposals.sort_by(|a, b| nanoseconds(a).total_cmp(&nanoseconds(b)));
    let times: Vec<_> = proposals
        .iter()
        .map(|proposal| format!("{} {:.2} ns", proposal.figures.plan, nanoseconds(proposal)))
        .collect();
    let reason = match proposals.len() {
        1 => "no other plan suits it".into(),
        _ => format!("it has the least estimated time a point ({})", times.join(", ")),
    };
    (proposals.swap_remove(0), reason)
}
