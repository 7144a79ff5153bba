//! What a compile did, for people and for programs.

use std::fmt;
use std::time::Duration;

use lanework_backend::KernelFacts;
use lanework_plan::{Bottleneck, Calibration, Floors, Plan, PlanDescription, PlannedFunction};

use super::compiler::Stages;
use crate::runtime::Bytes;
use crate::{CompiledKernel, Device};

/// How a function was compiled, and what it needs. `Display` gives all of it.
///
/// Where a plan has several kernels, each figure of a thread or a block is the largest among them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The function's name.
    pub name: String,
    /// The device, such as `cuda:0 (NVIDIA H100)`.
    pub device: String,
    /// The plan.
    pub plan: Plan,
    /// Why it was chosen.
    pub reason: String,
    /// Operations for one point as traced, counting every call in full.
    pub operations: u64,
    /// Operations for one point after optimisation.
    pub optimised_operations: u64,
    /// The most values of one point that are alive at once.
    pub peak_live_values: u64,
    /// The least times for a point that any plan could reach on this device.
    pub floors: Floors,
    /// The cost model's estimate of this plan's time for a point, in seconds.
    pub estimate: f64,
    /// What it expects to take most of that time.
    pub bottleneck: Bottleneck,
    /// The shape of a waves plan.
    pub waves: Option<Waves>,
    /// Kernels that each batch of points goes through.
    pub kernels: usize,
    /// 32-bit registers of a thread; 0 on the CPU.
    pub registers: u32,
    /// Local memory of a thread: spilled registers, and arrays with a run-time index.
    pub local_bytes: u32,
    /// Shared memory of a block.
    pub shared_bytes: u32,
    /// Scratch memory for a full batch; a smaller call takes less.
    pub scratch_bytes: usize,
    /// The most points in a batch.
    pub batch_points: usize,
    /// The name and the time of each stage of the compile. The names may change between versions.
    pub stages: Vec<(&'static str, Duration)>,
    /// Whether the plan came from the cache.
    pub cached: bool,
    /// What a search timed; empty if there was none, or if its result came from the cache.
    pub trials: Vec<Trial>,
    /// What the cost model was told.
    #[doc(hidden)]
    pub description: PlanDescription,
}

/// The shape of a waves plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Waves {
    /// Tasks for one point.
    pub tasks: u64,
    /// Distinct shapes of task, each compiled once.
    pub kinds: u64,
    /// Sets of tasks of one kind that run together.
    pub waves: u64,
    /// Sets of waves with a barrier after them.
    pub levels: u64,
    /// Threads in a block.
    pub block_threads: u32,
    /// Points that they share.
    pub block_points: u32,
}

/// One candidate of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// Its plan.
    pub plan: Plan,
    /// Its shape, if it is a waves plan.
    pub waves: Option<Waves>,
    /// Its best time over the sample.
    pub time: Duration,
}

impl Report {
    pub(super) fn new(
        name: &str,
        device: &Device,
        plan: &PlannedFunction,
        compiled: &[CompiledKernel],
        stages: Stages,
        cached: bool,
    ) -> Self {
        let figures = &plan.figures;
        let most =
            |figure: fn(&KernelFacts) -> u32| compiled.iter().map(|kernel| figure(kernel.facts())).max();
        let both = plan.kernels.iter().zip(compiled);
        let shared = both.map(|(planned, kernel)| planned.shared_bytes + kernel.facts().shared_bytes);
        Self {
            name: name.to_owned(),
            device: device.to_string(),
            plan: figures.plan,
            reason: figures.reason.clone(),
            operations: figures.operations,
            optimised_operations: figures.optimised_operations,
            peak_live_values: figures.peak_live_values,
            floors: figures.floors,
            estimate: figures.description.seconds(&Calibration::FITTED),
            bottleneck: figures.description.bottleneck(figures.floors),
            waves: figures.waves.zip(plan.kernels.first()).map(|(waves, kernel)| Waves {
                tasks: waves.tasks,
                kinds: waves.kinds,
                waves: waves.waves,
                levels: waves.levels,
                block_threads: kernel.block_threads,
                block_points: kernel.block_points,
            }),
            kernels: compiled.len(),
            registers: most(|facts| facts.registers).unwrap_or(0),
            local_bytes: most(|facts| facts.local_bytes).unwrap_or(0),
            shared_bytes: shared.max().unwrap_or(0),
            scratch_bytes: plan.scratch_bytes(plan.batch_points) as usize,
            batch_points: plan.batch_points as usize,
            stages,
            cached,
            trials: Vec::new(),
            description: figures.description.clone(),
        }
    }

    /// The time of all stages together.
    pub fn compile_time(&self) -> Duration {
        self.stages.iter().map(|&(_, time)| time).sum()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` on {}", self.name, self.device)?;
        let mut row = |label: &str, text: fmt::Arguments<'_>| write!(f, "\n  {label:<17}{text}");
        let (traced, optimised) = (self.operations, self.optimised_operations);
        row("operations", format_args!("{traced} as traced, {optimised} optimised"))?;
        row("peak live values", format_args!("{}", self.peak_live_values))?;
        row("plan", format_args!("{}: {}", self.plan, self.reason))?;
        let Floors { arithmetic, bytes, .. } = self.floors;
        let [arithmetic, bytes, estimate] = [arithmetic, bytes, self.estimate].map(|seconds| 1e9 * seconds);
        row("floors", format_args!("{arithmetic:.3} ns a point for arithmetic, {bytes:.3} ns for bytes"))?;
        row("estimate", format_args!("{estimate:.3} ns a point, limited by {}", self.bottleneck))?;
        if let Some(waves) = &self.waves {
            row("waves", format_args!("{waves}"))?;
        }
        row("kernels", format_args!("{}", self.kernels))?;
        if self.registers > 0 {
            row("registers", format_args!("{} a thread", self.registers))?;
        }
        row("local memory", format_args!("{} a thread, spills included", Bytes(self.local_bytes.into())))?;
        row("shared memory", format_args!("{} a block", Bytes(self.shared_bytes.into())))?;
        match self.scratch_bytes as u64 {
            0 => row("scratch memory", format_args!("none"))?,
            bytes => {
                row("scratch memory", format_args!("{} for each {} points", Bytes(bytes), self.batch_points))?
            }
        }
        for Trial { plan, waves, time } in &self.trials {
            let shape = waves.map(|waves| format!(" ({waves})")).unwrap_or_default();
            row("timed", format_args!("{time:.2?} for {plan}{shape}"))?;
        }
        let stages: Vec<_> = self.stages.iter().map(|(stage, time)| format!("{stage} {time:.1?}")).collect();
        let source = if self.cached { ", with the plan from the cache" } else { "" };
        row("compile time", format_args!("{:.1?} ({}){source}", self.compile_time(), stages.join(", ")))
    }
}

impl fmt::Display for Waves {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tasks, kinds, waves, levels, block_threads, block_points } = self;
        write!(f, "{tasks} tasks of {kinds} kinds, in {waves} waves and {levels} levels; ")?;
        write!(f, "{block_threads} threads share {block_points} points")
    }
}
