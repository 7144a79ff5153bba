//! Monte Carlo integration of a function of one point. Start at [`Device::integrate`].
//!
//! A run is a series of iterations, each cut into chunks of points. What a chunk adds up to depends only on the
//! seed, the grid and its number, and chunks are added exactly. So the answer does not depend on batches, on
//! threads, on ranks, or on where a run was interrupted.

mod checkpoint;
mod estimate;
mod gradient;
mod grid;
mod integrand;
mod kernels;
mod layout;
mod quality;
pub(crate) mod ranks;
mod run;
mod sampler;
mod schedule;
mod settings;
mod shares;
mod strata;

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

pub use estimate::{Estimate, Histogram, Integral};
pub use integrand::Integrands;
pub use settings::Method;

use self::integrand::{Auxiliary, Traced};
use self::ranks::Ranks;
use self::settings::{Axis, SamplingSettings, StoppingRule};
use crate::runtime::above::{HasIntegrator, Integrates};
use crate::{Compiler, Condition, Device, Result, Val, select};

impl<R: Integrands> Integrates<R> for Integrator<'_> {
    type Integral = Integral;

    fn integrate(self, function: impl FnOnce(&[Val<f64>]) -> R, bounds: &[(f64, f64)]) -> Result<Integral> {
        Integrator::integrate(self, function, bounds)
    }
}

impl<'a> HasIntegrator<Integrator<'a>> for Device {
    fn new_integrator(&self) -> Integrator<'a> {
        Integrator {
            compiler: Compiler::new(self).name("integrand"),
            settings: SamplingSettings::default(),
            goal: StoppingRule::default(),
            cuts: Vec::new(),
            observables: Vec::new(),
            checkpoint: None,
            progress_bar: false,
            progress: None,
            interruption: None,
            ranks: &ranks::Alone,
        }
    }
}

/// Options for an integration, from [`Device::integrator`].
///
/// ```
/// use lanework::prelude::*;
///
/// let radius = |x: &[Val<f64>]| x[0].hypot(x[1]);
/// let disc = Device::best()?
///     .integrator()
///     .budget(100_000)
///     .cut(|x| radius(x) < Val::of(1.0))
///     .histogram(radius, 0.0..1.0, 2)
///     .integrate(|x| [Val::<f64>::of(1.0), x[0] * x[0]], &[(-1.0, 1.0); 2])?;
/// assert!((disc.value - std::f64::consts::PI).abs() < 0.01);
/// assert!((disc.estimates[0].histograms[0].values[0] - disc.value / 4.0).abs() < 0.01);
/// # Ok::<(), lanework::Error>(())
/// ```
#[must_use = "options do nothing until `integrate` is called"]
pub struct Integrator<'a> {
    compiler: Compiler,
    settings: SamplingSettings,
    goal: StoppingRule,
    cuts: Vec<Auxiliary<'a>>,
    observables: Vec<Auxiliary<'a>>,
    checkpoint: Option<PathBuf>,
    progress_bar: bool,
    progress: Option<Listener<'a>>,
    interruption: Option<Interruption<'a>>,
    ranks: &'a dyn Ranks,
}

type Listener<'a> = Box<dyn FnMut(&Integral) + 'a>;
type Interruption<'a> = Box<dyn Fn() -> bool + 'a>;

impl<'a> Integrator<'a> {
    /// Sets how points are drawn.
    pub fn method(mut self, method: Method) -> Self {
        self.settings.method = method;
        self
    }

    /// Stops once each integrand's error is at most this share of its value. It is 10⁻³ if no tolerance and no
    /// budget is set.
    pub fn tolerance(mut self, relative: f64) -> Self {
        self.goal.relative = Some(relative);
        self
    }

    /// Also accepts an error of at most this size, as an integral near zero needs.
    pub fn absolute_tolerance(mut self, error: f64) -> Self {
        self.goal.absolute = Some(error);
        self
    }

    /// Draws at most this many points, those of a resumed run included; by default 2³⁰.
    pub fn budget(mut self, points: u64) -> Self {
        self.goal.budget = Some(points);
        self
    }

    /// Sets the seed of the random numbers; by default 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Sets the most points in an iteration; by default 2²⁴. Tolerances are tested, and checkpoints written,
    /// between iterations.
    pub fn iteration_points(mut self, points: u64) -> Self {
        self.settings.iteration_points = points;
        self
    }

    /// Takes NaN and infinite values as 0, and counts their points in [`Integral::non_finite`]. By default the
    /// first is an error that names its point.
    pub fn count_non_finite(mut self, count: bool) -> Self {
        self.settings.count_non_finite = count;
        self
    }

    /// Keeps only the points at which `keep` holds. The integrand is not computed at the others, and counts as 0.
    /// `keep` may compare symbolic numbers.
    pub fn cut<C: Condition>(mut self, keep: impl Fn(&[Val<f64>]) -> C + 'a) -> Self {
        self.cuts.push(Box::new(move |x| select(|| keep(x), 1.0.into(), 0.0.into())));
        self
    }

    /// Also gives the part of each integral in each of `bins` equal bins of `observable`.
    pub fn histogram(
        mut self,
        observable: impl Fn(&[Val<f64>]) -> Val<f64> + 'a,
        range: Range<f64>,
        bins: usize,
    ) -> Self {
        self.observables.push(Box::new(observable));
        self.settings.axes.push(Axis { range, bins });
        self
    }

    /// Saves the run in this file as it goes, and resumes from the file if it exists. The file is locked meanwhile.
    pub fn checkpoint(self, path: impl Into<PathBuf>) -> Self {
        Self { checkpoint: Some(path.into()), ..self }
    }

    /// Sets whether to draw a progress bar on standard error, where that is a terminal.
    pub fn progress_bar(self, progress_bar: bool) -> Self {
        Self { progress_bar, ..self }
    }

    /// Has `callback` called, on this thread, with the result so far after each iteration that counts towards it.
    pub fn progress(self, callback: impl FnMut(&Integral) + 'a) -> Self {
        Self { progress: Some(Box::new(callback)), ..self }
    }

    /// Changes the options with which the integrand is compiled, as in `.compiler(|c| c.plan(Plan::Waves))`.
    pub fn compiler(self, change: impl FnOnce(Compiler) -> Compiler) -> Self {
        Self { compiler: change(self.compiler), ..self }
    }

    /// Ends the run with an error once `is_asked`, which this thread calls after each batch of points, says so.
    #[doc(hidden)]
    pub fn interruption(self, is_asked: impl Fn() -> bool + 'a) -> Self {
        Self { interruption: Some(Box::new(is_asked)), ..self }
    }

    /// Shares the work with other processes, which make the same call.
    #[doc(hidden)]
    pub fn ranks(self, ranks: &'a dyn Ranks) -> Self {
        Self { ranks, ..self }
    }

    /// As [`Device::integrate`], with these options.
    ///
    /// # Errors
    /// Bounds or options that make no sense, a value that is not finite, a fault, or a checkpoint that is damaged,
    /// in use, or belongs to another integral. Running out of budget is none: see [`Integral::converged`].
    pub fn integrate<R: Integrands>(
        mut self,
        function: impl FnOnce(&[Val<f64>]) -> R,
        bounds: &[(f64, f64)],
    ) -> Result<Integral> {
        crate::runtime::refuse_while_recording("an integration, which reports to the host,")?;
        let ranks = self.ranks;
        self.settings.bounds = bounds.to_vec();
        let attempt = || {
            self.settings.validate()?;
            self.goal.validate()?;
            let traced = Traced::new(&self, Box::new(|x| function(x).into_values()))?;
            run::integrate(self, traced)
        };
        attempt().inspect_err(|error| ranks.fail(error))
    }
}

impl fmt::Debug for Integrator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Integrator")
            .field("settings", &self.settings)
            .field("goal", &self.goal)
            .finish_non_exhaustive()
    }
}
