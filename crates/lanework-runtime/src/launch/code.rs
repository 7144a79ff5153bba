//! The forms of a kernel's IR.

use std::sync::Arc;

use lanework_ir::{Assembly, Builder, Function, Module, Op};
use lanework_opt::{LaunchFact, Narrowing, Premises};

/// Lanes in a warp of NVIDIA's.
const CUDA_WARP_SIZE: u32 = 32;

/// A kernel's optimised IR.
pub(crate) struct KernelCode {
    /// For every launch.
    pub general: Arc<Module>,
    /// With its rounding settled, but not its indices, loops and math functions. A planner's kernel has none.
    pub unlowered: Option<Arc<Module>>,
}

impl KernelCode {
    pub fn of_traced(mut module: Module) -> Self {
        lanework_opt::optimise_kernel_arithmetic(&mut module);
        Self::of_unlowered(module)
    }

    pub fn of_unlowered(unlowered: Module) -> Self {
        let mut general = unlowered.clone();
        lanework_opt::lower_kernel(&mut general);
        Self { general: general.into(), unlowered: Some(unlowered.into()) }
    }

    pub fn of_lowered(general: Module) -> Self {
        Self { general: general.into(), unlowered: None }
    }

    /// Its arithmetic is the same with checks and without.
    pub fn without_checks(&self) -> Self {
        let is_check = |op| matches!(op, Op::Check { .. } | Op::StopIfFaulted);
        let unchecked =
            |function: &Function| Builder::edited(function, |_, op| (!is_check(op)).then_some(op));
        let mut module = Module::clone(self.unlowered.as_ref().unwrap_or(&self.general));
        module.functions = module.functions.iter().map(unchecked).collect();
        lanework_opt::remove_dead_code(&mut module);
        if self.unlowered.is_some() { Self::of_unlowered(module) } else { Self::of_lowered(module) }
    }

    /// The same with its portable code in the place of the inline PTX that a target lacks; `None` if it lacks none.
    /// The target is an architecture such as `sm_90`, or anything else.
    pub fn portable_for(&self, target: &str) -> Option<Self> {
        let digits = target.strip_prefix("sm_").map(|rest| rest.trim_end_matches(char::is_alphabetic));
        let architecture: Option<u32> = digits.and_then(|digits| digits.parse().ok());
        let runs =
            |function: &Function| Assembly::of(function).map(|it| Some(it.architecture) <= architecture);
        let lacks_some =
            |module: &&Module| module.functions.iter().any(|function| runs(function) == Some(false));
        let mut module = self.unlowered.as_deref().filter(lacks_some)?.clone();
        lanework_opt::inline_calls_except(&mut module, |_, function| runs(function) == Some(true));
        Some(Self::of_unlowered(module))
    }

    /// The code for a CUDA device's ordinary launches, and what it assumes of them.
    pub fn narrow(&self) -> Option<(Module, Premises)> {
        self.unlowered.as_ref().map(|unlowered| narrowed(unlowered, &LaunchFact::in_usual_launch, true))
    }
}

/// Narrow code whose premises admit the example.
pub(crate) fn narrowed(
    unlowered: &Module,
    example: &dyn Fn(LaunchFact) -> i128,
    replaces_checks: bool,
) -> (Module, Premises) {
    let mut module = unlowered.clone();
    let premises = lanework_opt::lower_narrow(
        &mut module,
        &Narrowing { warp_size: CUDA_WARP_SIZE, example, replaces_checks },
    );
    (module, premises)
}
