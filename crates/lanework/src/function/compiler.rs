//! The options of a function of one point, and the way from its closure to its kernels.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lanework_plan::{
    Plan, PlanError, PlanOptions, PlannedFunction, PointFunction, Progress, Target, WaveSettings,
};

use super::executable::Executable;
use super::signature::sealed::SealToken;
use super::stored::CacheEntry;
use super::summing::Summing;
use super::{Function, Inputs, Outputs, PointFn, search};
use crate::runtime::profile;
use crate::{Device, Error, ErrorKind, Result};

/// What the compiler may do to a function's float arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FloatMode {
    /// What the source gives, up to rounding. Zero terms are dropped, signs moved and sums regrouped only where
    /// that cannot be seen; but a zero result from which a zero term was dropped may have either sign.
    #[default]
    Faithful,
    /// Floats are taken for real numbers. `x * 0`, `0 / x` and `x - x` are 0 even where they would be NaN, a zero may
    /// have either sign, sums are regrouped across parentheses, and fusing may break a tie. A two-sum stays exact.
    Algebra,
    /// Each operation gives what it gives in Rust, NaN, infinities and signed zero included, unless it is fused.
    Strict,
}

impl FloatMode {
    /// Every mode.
    pub const ALL: &[Self] = &[Self::Faithful, Self::Algebra, Self::Strict];
}

impl fmt::Display for FloatMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Faithful => "faithful",
            Self::Algebra => "algebra",
            Self::Strict => "strict",
        })
    }
}

/// Options for compiling a function of one point, from [`Device::compiler`].
///
/// ```
/// use lanework::{FloatMode, Plan, prelude::*};
///
/// let device = Device::best()?;
/// let f = device.compiler().plan(Plan::Thread).float_mode(FloatMode::Strict).compile(|x: &Val<f64>| *x * 0.0)?;
/// assert!(f.map(&device.upload(&[f64::INFINITY])?)?.to_vec()?[0].is_nan());
/// # Ok::<(), lanework::Error>(())
/// ```
#[derive(Clone)]
#[must_use = "options do nothing until `compile` is called"]
pub struct Compiler {
    pub(crate) device: Device,
    name: String,
    float_mode: FloatMode,
    fuse: bool,
    pub(super) cache: bool,
    pub(super) options: PlanOptions,
}

/// The time that each stage has taken.
pub(crate) type Stages = Vec<(&'static str, Duration)>;

impl Compiler {
    pub(crate) fn new(device: &Device) -> Self {
        let (float_mode, mut options): (_, PlanOptions) = Default::default();
        if device.kind() == crate::DeviceKind::Cuda {
            options.scratch_budget = options.scratch_budget.max(device.info().memory_bytes / 16);
        }
        Self {
            device: device.clone(),
            name: DEFAULT_NAME.into(),
            float_mode,
            fuse: true,
            cache: true,
            options,
        }
    }

    /// Names the function in reports, faults and profiles.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Overrules the automatic choice of plan.
    pub fn plan(mut self, plan: Plan) -> Self {
        self.options.plan = Some(plan);
        self
    }

    /// Overrules the cost model within the waves plan.
    #[doc(hidden)]
    pub fn wave_settings(mut self, settings: WaveSettings) -> Self {
        self.options.waves = settings;
        self
    }

    /// Sets the liberties that the compiler has with floats.
    pub fn float_mode(self, float_mode: FloatMode) -> Self {
        Self { float_mode, ..self }
    }

    /// Sets whether a multiplication and an addition may be rounded once where that breaks no tie, as by default.
    pub fn fuse(self, fuse: bool) -> Self {
        Self { fuse, ..self }
    }

    /// Sets the most scratch memory that one call uses; by default 1 GiB, or a sixteenth of a CUDA card if that is
    /// more. Points go through in batches that fit.
    pub fn scratch_budget(mut self, bytes: usize) -> Self {
        self.options.scratch_budget = bytes as u64;
        self
    }

    /// Sets whether plans and the results of searches are kept on disk and used again, as they are by default.
    pub fn cache(self, cache: bool) -> Self {
        Self { cache, ..self }
    }

    /// Has `callback` called as the compile goes on, perhaps from several threads at once.
    pub fn progress(mut self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.options.progress = Some(Arc::new(callback));
        self
    }

    /// As [`Device::compile`], with these options.
    pub fn compile<Form, F: PointFn<Form>>(&self, function: F) -> Result<Function<F::Input, F::Output>> {
        let (traced, stages) = self.trace(function)?;
        self.build(&traced, stages).map(Function::new)
    }

    /// As [`compile`](Self::compile), but times several plans on `sample` and takes the fastest.
    ///
    /// The sample should be as large as a usual call. The winner is kept in the cache, so a later search for the
    /// same function, on the same device and a sample of about that size, gives the same plan at once.
    #[track_caller]
    pub fn search<Form, F: PointFn<Form>>(
        &self,
        function: F,
        sample: impl Inputs<F::Input>,
    ) -> Result<Function<F::Input, F::Output>> {
        let (traced, stages) = self.trace(function)?;
        let inputs = sample.operands();
        let results = F::Output::allocate(&self.device, super::executable::points(&self.name, &inputs)?)?;
        search::fastest(self, &traced, stages, &inputs, &F::Output::spans(&results)).map(Function::new)
    }

    fn trace<Form>(&self, function: impl PointFn<Form>) -> Result<(PointFunction, Stages)> {
        self.trace_with(|name| function.trace(name, SealToken))
    }

    /// Runs `trace`, which is given the function's name, and applies the options to what it records.
    pub(crate) fn trace_with(
        &self,
        trace: impl FnOnce(&str) -> Result<PointFunction>,
    ) -> Result<(PointFunction, Stages)> {
        self.device.usable()?;
        let mut stages = Stages::new();
        let traced = self.stage("trace", &mut stages, || trace(&self.name))?;
        Ok((with_floats(traced, self.float_mode, self.fuse), stages))
    }

    pub(crate) fn tell(&self, stage: &'static str, done: usize, total: usize) {
        self.options.report(stage, done, total);
    }

    fn stage<R>(&self, stage: &'static str, stages: &mut Stages, run: impl FnOnce() -> R) -> R {
        self.tell(stage, 0, 1);
        let start = Instant::now();
        let result = profile::stage(stage, &self.name, run);
        stages.push((stage, start.elapsed()));
        self.tell(stage, 1, 1);
        result
    }

    pub(super) fn target(&self) -> Target {
        Target::of(self.device.info())
    }

    /// Plans a traced function, or finds its plan in the cache, and compiles the kernels.
    pub(crate) fn build(&self, function: &PointFunction, mut stages: Stages) -> Result<Executable> {
        if lanework_backend::interruption::is_watched() {
            return self.build_apart(function, stages);
        }
        let entry = CacheEntry::for_plan(self, function);
        let stored = entry
            .as_ref()
            .and_then(|entry| self.stage("read cache", &mut stages, || entry.read::<PlannedFunction>()));
        let cached = stored.is_some();
        let plan = match stored {
            Some(plan) => plan,
            None => {
                let planning = || lanework_plan::plan(function, &self.target(), &self.options);
                let plan =
                    profile::stage("plan", &self.name, planning).map_err(|error| self.refusal(&error))?;
                stages.extend(&plan.figures.stages);
                if let Some(entry) = entry {
                    self.stage("write cache", &mut stages, || entry.write(&plan));
                }
                plan
            }
        };
        let summing = (plan.figures.plan == Plan::Thread).then(|| Summing::new(function));
        let mut executable = Executable::compile(self, &self.name, plan, stages, cached)?;
        executable.summing = summing;
        Ok(executable)
    }

    fn refusal(&self, error: &PlanError) -> Error {
        let unsuitable = matches!(error, PlanError::Unsuitable { .. });
        let kind = if unsuitable { ErrorKind::Unsupported } else { ErrorKind::Limit };
        Error::new(kind, format!("cannot compile `{}` for {}: {error}", self.name, self.device))
    }
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Compiler")
            .field("name", &self.name)
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}

const DEFAULT_NAME: &str = "function";

fn with_floats(mut function: PointFunction, mode: FloatMode, fuse: bool) -> PointFunction {
    function.module.fuse = fuse;
    function.module.float_mode = match mode {
        FloatMode::Faithful => lanework_ir::FloatMode::Faithful,
        FloatMode::Algebra => lanework_ir::FloatMode::Algebra,
        FloatMode::Strict => lanework_ir::FloatMode::Strict,
    };
    function
}

/// What [`Device::compile`] would hand to the planner.
pub fn trace<Form>(function: impl PointFn<Form>) -> Result<PointFunction> {
    Ok(with_floats(function.trace(DEFAULT_NAME, SealToken)?, FloatMode::default(), true))
}
