//! Picks a strategy, by the estimated cycles of one multiprocessor for one point.

use std::time::{Duration, Instant};

use crate::waves::Draft;
use crate::{
    MAX_OPERATIONS, Plan, PlanError, PlanOptions, PlannedFunction, PointFunction, Processor, Target, pieces,
    size, thread,
};

/// Arithmetic instructions that a multiprocessor does in a cycle.
const INSTRUCTIONS_A_CYCLE: f64 = 64.0;
/// The thread plan is a candidate up to this many operations, as traced and optimised; a GPU's compiler takes
/// several seconds for the second.
const THREAD_OPERATIONS: [u64; 2] = [60_000, 12_000];
/// Values that surely fit a thread's registers.
const FEW_VALUES: u64 = 96;
/// With more values alive, one thread a point spends most of its time on memory, and compiles slowly.
const MANY_VALUES: u64 = 400;
/// Then it takes at least this many times as long as its arithmetic.
const CROWDED_SLOWDOWN: f64 = 4.0;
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
    let mut planner = Planner { function, target, options, operations, stages: Vec::new() };
    let (mut plan, reason) = match (options.plan, target.processor) {
        (Some(strategy), _) => (planner.forced(strategy)?, "it was asked for".into()),
        (None, Processor::Cpu) => planner.best_on_cpu()?,
        (None, Processor::Gpu) => planner.best_on_gpu()?,
    };
    plan.figures.operations = operations;
    plan.figures.reason = reason;
    plan.figures.stages = planner.stages;
    Ok(plan)
}

struct Planner<'a> {
    function: &'a PointFunction,
    target: &'a Target,
    options: &'a PlanOptions,
    operations: u64,
    stages: Vec<(&'static str, Duration)>,
}

/// A plan, or for waves all of it but the code.
enum Candidate {
    Whole(Box<PlannedFunction>),
    Waves(Box<Draft>),
}

impl Candidate {
    fn strategy(&self) -> Plan {
        match self {
            Self::Whole(plan) => plan.figures.plan,
            Self::Waves(_) => Plan::Waves,
        }
    }

    fn cycles(&self) -> f64 {
        match self {
            Self::Whole(plan) => {
                let kernels =
                    plan.kernels.iter().map(|kernel| pieces::cost::of_kernel(kernel.module.entry()));
                kernels.sum::<u64>() as f64 / INSTRUCTIONS_A_CYCLE
            }
            Self::Waves(draft) => draft.cycles(),
        }
    }
}

impl Planner<'_> {
    fn timed<T>(&mut self, stage: &'static str, run: impl FnOnce() -> T) -> T {
        self.options.report(stage, 0, 1);
        let start = Instant::now();
        let result = run();
        self.stages.push((stage, start.elapsed()));
        self.options.report(stage, 1, 1);
        result
    }

    fn candidate(&mut self, strategy: Plan) -> Result<Candidate, PlanError> {
        let Self { function, target, options, .. } = *self;
        Ok(match strategy {
            Plan::Thread => {
                Candidate::Whole(self.timed("plan thread", || thread::plan(function, target))?.into())
            }
            Plan::Waves => {
                Candidate::Waves(self.timed("plan waves", || Draft::new(function, target, options))?.into())
            }
            Plan::Pieces => Candidate::Whole(
                self.timed("plan pieces", || pieces::plan(function, target, options))?.into(),
            ),
        })
    }

    fn finish(&mut self, candidate: Candidate) -> Result<PlannedFunction, PlanError> {
        let Self { function, options, .. } = *self;
        match candidate {
            Candidate::Whole(plan) => Ok(*plan),
            Candidate::Waves(draft) => {
                self.timed("write waves", || draft.finish(&function.module.entry().name, options))
            }
        }
    }

    fn forced(&mut self, strategy: Plan) -> Result<PlannedFunction, PlanError> {
        let candidate = self.candidate(strategy)?;
        self.finish(candidate)
    }

    fn best_on_cpu(&mut self) -> Result<(PlannedFunction, String), PlanError> {
        if self.operations > SLOW_TO_INLINE
            && let Ok(Candidate::Waves(draft)) = self.candidate(Plan::Waves)
            && draft.leaves_threads_behind(MANY_VALUES, CROWDED_SLOWDOWN / INSTRUCTIONS_A_CYCLE)
        {
            let reason = "it repeats a few kinds of task, and is too large to inline quickly";
            return Ok((self.finish(Candidate::Waves(draft))?, reason.into()));
        }
        Ok((self.forced(Plan::Thread)?, "the CPU keeps a thread's values in its cache".into()))
    }

    fn best_on_gpu(&mut self) -> Result<(PlannedFunction, String), PlanError> {
        let mut candidates = Vec::new();
        if self.operations <= THREAD_OPERATIONS[0]
            && let Ok(Candidate::Whole(plan)) = self.candidate(Plan::Thread)
            && plan.figures.optimised_operations <= THREAD_OPERATIONS[1]
            && plan.figures.peak_live_values <= MANY_VALUES
        {
            if plan.figures.peak_live_values <= FEW_VALUES {
                return Ok((*plan, "its values fit the registers of one thread".into()));
            }
            candidates.push(Candidate::Whole(plan));
        }

        let slowdown =
            if self.operations > SLOW_TO_COMPILE { 3.0 * CROWDED_SLOWDOWN } else { CROWDED_SLOWDOWN };
        match self.candidate(Plan::Waves) {
            Ok(Candidate::Waves(draft))
                if draft.leaves_threads_behind(MANY_VALUES, slowdown / INSTRUCTIONS_A_CYCLE) =>
            {
                let reason = "it repeats a few kinds of task, and has far too many values for one thread";
                return Ok((self.finish(Candidate::Waves(draft))?, reason.into()));
            }
            waves => candidates.extend(waves),
        }
        match self.candidate(Plan::Pieces) {
            Err(error) if candidates.is_empty() => return Err(error),
            pieces => candidates.extend(pieces),
        }

        let mut priced: Vec<_> =
            candidates.into_iter().map(|candidate| (candidate.cycles(), candidate)).collect();
        priced.sort_by(|a, b| a.0.total_cmp(&b.0));
        let prices: Vec<_> = priced
            .iter()
            .map(|(cycles, candidate)| format!("{} {cycles:.0}", candidate.strategy()))
            .collect();
        let reason = match priced.len() {
            1 => "no other plan suits it".into(),
            _ => format!("it has the fewest estimated cycles a point ({})", prices.join(", ")),
        };
        Ok((self.finish(priced.swap_remove(0).1)?, reason))
    }
}
