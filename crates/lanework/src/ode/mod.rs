//! Ensembles of ordinary differential equations. Start at [`Ode`].

mod ensemble;
mod solution;

use std::fmt;

use lanework_ir::{Constant, Type};
use lanework_record::{Closure, Node};
use lanework_routines::ode::{self, PathEnd, PathEvent, PathProblem, Sampling};
pub use lanework_routines::ode::{OdeMethod, PathStatus};
use lanework_stage::derivative::closure;
use lanework_stage::trace::{fail, record};
use lanework_stage::value::{assemble, leaves};
pub use solution::{Outcome, Solution};

use crate::{Compiler, DeviceValue, Real, Symbolic, Val};

type Equations<'a, R, const N: usize, P, Y> = Box<dyn Fn(R, [R; N], P) -> Y + 'a>;

/// The way in which an event's function must pass through zero to stop a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Crossing {
    /// From below.
    Rising,
    /// From above.
    Falling,
    /// From either side.
    Either,
}

/// A system of `N` equations `dy/dt = f(t, y, p)`, and how to solve it. `R` is `Val<f64>` or `Val<f32>`.
///
/// ```
/// use lanework::{Ode, prelude::*};
///
/// let decay = Ode::new(|_t: Val<f64>, [y]: [Val<f64>; 1], rate: Val<f64>| [-rate * y]);
/// let solution = decay.solve(&Device::best()?, (0.0, 1.0), &[[1.0]], &[1.0, 2.0])?;
/// assert!((solution.paths[1].state[0] - f64::exp(-2.0)).abs() < 1e-6);
/// # Ok::<(), lanework::Error>(())
/// ```
#[must_use = "a system does nothing until it is solved"]
pub struct Ode<'a, R, const N: usize, P> {
    slope: Equations<'a, R, N, P, [R; N]>,
    events: Vec<(Equations<'a, R, N, P, R>, Crossing)>,
    method: OdeMethod,
    relative_tolerance: f64,
    absolute_tolerances: [f64; N],
    fixed_step: Option<f64>,
    max_step: f64,
    max_steps: u32,
    times: Option<Vec<f64>>,
    progress_bar: bool,
    options: Box<dyn Fn(Compiler) -> Compiler + 'a>,
}

/// A path that is solved inside a traced function, from [`Ode::path`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Path<R, const N: usize> {
    /// The time that it reached.
    pub time: R,
    /// The state there, or NaN if it has failed.
    pub state: [R; N],
    /// The number of its [`PathStatus`], which is negative if it has failed.
    pub status: Val<i32>,
    /// The steps that it took.
    pub steps: Val<u32>,
    /// The state at each of the [times](Ode::times); NaN at those that it did not reach.
    pub samples: Vec<[R; N]>,
}

impl<'a, R: Real + Symbolic, const N: usize, P: Symbolic> Ode<'a, R, N, P> {
    /// `slope` takes the time, the state and a path's parameters, which are any value: a number, a struct or `()`.
    pub fn new(slope: impl Fn(R, [R; N], P) -> [R; N] + 'a) -> Self {
        Self {
            slope: Box::new(slope),
            events: Vec::new(),
            method: OdeMethod::default(),
            relative_tolerance: 1e-6,
            absolute_tolerances: [1e-9; N],
            fixed_step: None,
            max_step: f64::INFINITY,
            max_steps: ode::DEFAULT_MAX_STEPS,
            times: None,
            progress_bar: false,
            options: Box::new(|compiler| compiler),
        }
    }

    /// Sets how a step is taken.
    pub fn method(self, method: OdeMethod) -> Self {
        Self { method, ..self }
    }

    /// Lets a step's error be `relative` of each value, and `absolute` more; by default 10⁻⁶ and 10⁻⁹.
    pub fn tolerances(self, relative: f64, absolute: f64) -> Self {
        Self { relative_tolerance: relative, absolute_tolerances: [absolute; N], ..self }
    }

    /// Gives each equation an absolute tolerance of its own.
    pub fn absolute_tolerances(self, absolute_tolerances: [f64; N]) -> Self {
        Self { absolute_tolerances, ..self }
    }

    /// Takes steps of this length, whatever their error. The last is shorter, if it must be.
    pub fn fixed_step(self, length: f64) -> Self {
        Self { fixed_step: Some(length), ..self }
    }

    /// Sets the longest step, so that none can pass over a short pulse.
    pub fn max_step(self, max_step: f64) -> Self {
        Self { max_step, ..self }
    }

    /// Sets the most steps that a path may try; by default a million.
    pub fn max_steps(self, max_steps: u32) -> Self {
        Self { max_steps, ..self }
    }

    /// Also gives the state at these times, which are in the order in which a path passes them.
    pub fn times(self, times: &[f64]) -> Self {
        Self { times: Some(times.to_vec()), ..self }
    }

    /// Stops a path where `function` passes through zero. A zero at the start does not count.
    pub fn event(mut self, function: impl Fn(R, [R; N], P) -> R + 'a, crossing: Crossing) -> Self {
        self.events.push((Box::new(function), crossing));
        self
    }

    /// Sets whether to draw a progress bar on standard error, where that is a terminal.
    pub fn progress_bar(self, progress_bar: bool) -> Self {
        Self { progress_bar, ..self }
    }

    /// Changes the options with which [`solve`](Self::solve) compiles, as in `.compiler(|c| c.fuse(false))`.
    pub fn compiler(self, change: impl Fn(Compiler) -> Compiler + 'a) -> Self {
        Self { options: Box::new(change), ..self }
    }

    /// Solves one path inside a function that is being compiled. Its data stay on the device, and it can be differentiated.
    ///
    /// ```
    /// use lanework::{Ode, prelude::*};
    ///
    /// let decay = Ode::new(|_t: Val<f64>, [y]: [Val<f64>; 1], rate: Val<f64>| [-rate * y]);
    /// let left = |rate| decay.path((Val::of(0.0), Val::of(1.0)), [Val::of(1.0)], rate).state[0];
    /// let device = Device::best()?;
    /// let slopes = device.compile(|rate: &Val<f64>| lanework::grad(left, *rate))?.map(&device.upload(&[2.0])?)?;
    /// assert!((slopes.to_vec()?[0] + f64::exp(-2.0)).abs() < 1e-6);
    /// # Ok::<(), lanework::Error>(())
    /// ```
    #[track_caller]
    pub fn path(&self, span: (R, R), start: [R; N], parameters: P) -> Path<R, N> {
        let times = self.times.as_deref().unwrap_or_default();
        let known = [span.0, span.1].map(|time| leaves(time)[0].constant().map(Constant::to_f64));
        ode::validate_times(times, known).unwrap_or_else(|error| fail(error));
        let PathEnd { time, state, status, steps, samples, .. } =
            self.record(span, start, parameters, Sampling::Returned(times));
        let sample = |position: usize| assemble(samples.iter().copied().skip(position).step_by(times.len()));
        let samples = (0..times.len()).map(sample).collect();
        Path {
            time: assemble([time]),
            state: assemble(state),
            status: assemble([status]),
            steps: assemble([steps]),
            samples,
        }
    }

    /// The type of the state's numbers.
    fn ty() -> Type {
        R::layout().fields[0].1
    }

    #[track_caller]
    fn record(&self, span: (R, R), start: [R; N], parameters: P, sampling: Sampling) -> PathEnd {
        fn traced<R: DeviceValue, const N: usize, Y: DeviceValue>(
            name: &str,
            f: impl Fn(R, [R; N]) -> Y,
        ) -> Closure {
            closure(name, |(time, state)| f(time, state))
        }
        let slope = traced("right-hand side", |time, state| (self.slope)(time, state, parameters));
        let event = |(function, crossing): &(Equations<R, N, P, R>, Crossing)| PathEvent {
            function: traced("event", |time, state| function(time, state, parameters)),
            crossings: [*crossing != Crossing::Falling, *crossing != Crossing::Rising],
        };
        let number = |value: f64| Node::Constant(Constant::float(Self::ty(), value));
        let problem = PathProblem {
            slope: &slope,
            events: &Vec::from_iter(self.events.iter().map(event)),
            method: self.method,
            span: [span.0, span.1].map(|time| leaves(time)[0]),
            start: &leaves(start),
            relative_tolerance: number(self.relative_tolerance),
            absolute_tolerances: &self.absolute_tolerances.map(number),
            first_step: number(self.fixed_step.unwrap_or(0.0)),
            max_step: number(self.max_step),
            has_fixed_steps: self.fixed_step.is_some(),
            max_steps: Node::of(self.max_steps),
            sampling,
        };
        record(|recorder| ode::solve_path(recorder, &problem))
    }
}

impl<R, const N: usize, P> fmt::Debug for Ode<'_, R, N, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ode").field("equations", &N).field("method", &self.method).finish_non_exhaustive()
    }
}
