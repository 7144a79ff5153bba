//! Initial value problems: one path of a system of ordinary differential equations, as code within one point.
//!
//! `system` makes units of the user's functions. `march` is the loop over steps, which a method takes (`explicit`,
//! `stiff` with `sparse`) and `control` sizes. Within a step, `events` finds roots and `samples` writes the output. For
//! derivatives, `jumps` follows the jumps of the right-hand side.

mod control;
mod events;
mod explicit;
mod jumps;
mod march;
mod samples;
mod sparse;
mod step;
mod stiff;
mod system;

use lanework_ir::{MemoryId, Type};
use lanework_record::{Closure, Error, Node, Recorder, Result};

use self::system::System;

/// The most equations in a system.
pub const MAX_EQUATIONS: usize = 10_000;
/// The most values at all times together that a solve inside a traced function may give.
pub const MAX_RETURNED_SAMPLES: usize = 1 << 14;
/// The steps that a path may try, unless the user says otherwise.
pub const DEFAULT_MAX_STEPS: u32 = 1_000_000;

/// The largest share of a span that may be lost in the rounding of its times.
const COARSEST_TIME: f64 = 1e-3;

/// How a step is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OdeMethod {
    /// Dormand and Prince's Runge-Kutta pair, of order 5.
    #[default]
    Explicit,
    /// Hairer and Wanner's Rosenbrock method RODAS, which is L-stable and of order 4.
    Stiff,
}

/// How a path has ended. The numbers of the first three are SciPy's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(i32)]
#[non_exhaustive]
pub enum PathStatus {
    /// It reached the end of its span.
    Finished = 0,
    /// An event stopped it.
    Event = 1,
    /// No step that its time can resolve was accurate enough, as near a pole.
    Stalled = -1,
    /// Its values or their slopes were infinite or NaN.
    BlewUp = -2,
    /// It tried as many steps as were allowed.
    OutOfSteps = -3,
}

impl PathStatus {
    /// Every status.
    pub const ALL: &[Self] = &[Self::Finished, Self::Event, Self::Stalled, Self::BlewUp, Self::OutOfSteps];

    /// Whether the path has ended as it was meant to.
    pub fn is_success(self) -> bool {
        self as i32 >= 0
    }
}

impl std::fmt::Display for PathStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Finished => "reached the end",
            Self::Event => "stopped at an event",
            Self::Stalled => "stalled: the step became too small",
            Self::BlewUp => "blew up: a value was infinite or NaN",
            Self::OutOfSteps => "ran out of steps",
        })
    }
}

/// A function of the time and the state, at whose root a path stops.
#[derive(Clone, Debug)]
pub struct PathEvent {
    /// It gives one number.
    pub function: Closure,
    /// Whether it stops a path when it rises through zero, and when it falls.
    pub crossings: [bool; 2],
}

/// The times at which the state is wanted, in the order in which they are passed.
#[derive(Clone, Copy, Debug)]
pub enum Sampling<'a> {
    /// None but the last.
    EndOnly,
    /// These, as [`PathEnd::samples`].
    Returned(&'a [f64]),
    /// Those in a memory. The values go to another, by path, then by equation, then by time.
    Written {
        /// Floats of the state's type.
        times: MemoryId,
        /// Likewise.
        values: MemoryId,
        /// This path's number, a `U64`.
        path: Node,
    },
}

/// One path to solve. All its floats have one type.
#[derive(Clone, Copy, Debug)]
pub struct PathProblem<'a> {
    /// From the time and the state to the state's rate of change.
    pub slope: &'a Closure,
    /// The first that happens stops the path.
    pub events: &'a [PathEvent],
    /// How a step is taken.
    pub method: OdeMethod,
    /// The first and the last time. The last may be the earlier.
    pub span: [Node; 2],
    /// The state at the first.
    pub start: &'a [Node],
    /// A step's error may be this share of each value,
    pub relative_tolerance: Node,
    /// and so much more: a number for each equation.
    pub absolute_tolerances: &'a [Node],
    /// The length of the first step, or 0 to have it estimated.
    pub first_step: Node,
    /// No step is longer.
    pub max_step: Node,
    /// Whether every step is as long as the first, whatever its error.
    pub has_fixed_steps: bool,
    /// The most steps to try, a `U32`.
    pub max_steps: Node,
    /// What is wanted on the way.
    pub sampling: Sampling<'a>,
}

/// Where and how a path has ended.
#[derive(Clone, Debug)]
pub struct PathEnd {
    /// The time that it reached.
    pub time: Node,
    /// The state there, or NaN if it has failed.
    pub state: Vec<Node>,
    /// A [`PathStatus`], as an `I32`.
    pub status: Node,
    /// The position of the event that stopped it, or -1, as an `I32`.
    pub event: Node,
    /// The steps that it took, a `U32`.
    pub steps: Node,
    /// Those that it tried besides.
    pub rejected: Node,
    /// By equation, and then by time. They are NaN at times that it did not reach.
    pub samples: Vec<Node>,
}

impl PathProblem<'_> {
    fn ty(&self) -> Type {
        self.span[0].ty()
    }

    fn validate(&self) -> Result<()> {
        let (count, ty) = (self.start.len(), self.ty());
        let invalid = |message: String| Err(Error::Invalid(message));
        let are_floats =
            |types: &[Type], count: usize| types.len() == count && types.iter().all(|&it| it == ty);
        let numbers = [&self.span[..], self.start, self.absolute_tolerances];
        let numbers =
            numbers.into_iter().flatten().chain([&self.relative_tolerance, &self.first_step, &self.max_step]);
        let functions = std::iter::once(self.slope).chain(self.events.iter().map(|event| &event.function));
        if !(1..=MAX_EQUATIONS).contains(&count) {
            return Err(Error::Limit(format!("a system has 1 to {MAX_EQUATIONS} equations, not {count}")));
        } else if !ty.is_float() || numbers.into_iter().any(|node| node.ty() != ty) {
            return invalid(
                "the times, the state and the tolerances of a path must be floats of one type".into(),
            );
        } else if self.absolute_tolerances.len() != count {
            return invalid(format!(
                "{count} equations take as many tolerances, not {}",
                self.absolute_tolerances.len()
            ));
        } else if functions.into_iter().any(|function| !are_floats(function.parameters(), count + 1)) {
            return invalid(format!(
                "the right-hand side and each event take the time and {count} values, all {ty}"
            ));
        } else if !are_floats(self.slope.results(), count) {
            let given = self.slope.results().len();
            return invalid(format!(
                "the right-hand side must give {count} values of {ty}, one for each equation, not {given}"
            ));
        } else if self.events.iter().any(|event| !are_floats(event.function.results(), 1)) {
            return invalid(format!("an event must give one {ty}"));
        }
        let is_refused =
            |node: &Node, is_valid: fn(f64) -> bool| node.constant().is_some_and(|it| !is_valid(it.to_f64()));
        let is_length: fn(f64) -> bool = |number| number > 0.0 && number.is_finite();
        let is_size: fn(f64) -> bool = |number| number >= 0.0 && number.is_finite();
        let are_zero = |absolute| {
            [absolute, &self.relative_tolerance].into_iter().all(|it| is_refused(it, |it| it != 0.0))
        };
        if self.absolute_tolerances.iter().chain([&self.relative_tolerance]).any(|it| is_refused(it, is_size))
            || self.absolute_tolerances.iter().any(are_zero)
        {
            return invalid(
                "the tolerances must be finite and not negative, and one of the two above zero".into(),
            );
        } else if is_refused(&self.first_step, if self.has_fixed_steps { is_length } else { is_size })
            || is_refused(&self.max_step, |length| length > 0.0)
        {
            return invalid("the length of a step must be above zero, whichever way the time runs".into());
        }
        match self.sampling {
            Sampling::Returned(times) if times.len().saturating_mul(count) > MAX_RETURNED_SAMPLES => {
                Err(Error::Limit(format!(
                    "{count} equations at {} times are too many values inside a traced function; the limit is {MAX_RETURNED_SAMPLES}",
                    times.len()
                )))
            }
            _ => Ok(()),
        }
    }
}

/// Fails unless the times lie within the span, in the order in which they are passed. An end may not be known yet.
pub fn validate_times(times: &[f64], span: [Option<f64>; 2]) -> Result<()> {
    if span[0].is_some_and(|start| !start.is_finite()) || span[1].is_some_and(f64::is_nan) {
        return Err(Error::Invalid("the span must start at a finite time, and end at a number".into()));
    }
    let all: Vec<_> = span[0].into_iter().chain(times.iter().copied()).chain(span[1]).collect();
    let is_forward = all.first() <= all.last();
    let is_in_order = |pair: &&[f64]| if is_forward { pair[0] <= pair[1] } else { pair[0] >= pair[1] };
    match all.windows(2).find(|pair| !is_in_order(pair)) {
        Some(pair) => Err(Error::Invalid(format!(
            "the times must lie within the span, in the order in which they are passed, but {} follows {}",
            pair[1], pair[0]
        ))),
        None => Ok(()),
    }
}

/// Fails if a span is so short, for its distance from 0, that it has another length in `f32`.
pub fn validate_single_span([start, end]: [f64; 2]) -> Result<()> {
    let (length, rounded) = (end - start, f64::from(end as f32) - f64::from(start as f32));
    if !length.is_finite() || (rounded - length).abs() <= COARSEST_TIME * length.abs() {
        return Ok(());
    }
    Err(Error::Invalid(format!(
        "the times have the type of the state, in which the span from {start} to {end} is {rounded} long; count the time \
         from its start, or use 64-bit floats"
    )))
}

/// Records the solution of one path.
pub fn solve_path(recorder: &mut Recorder, problem: &PathProblem) -> Result<PathEnd> {
    problem.validate()?;
    let system = System::record(recorder, problem)?;
    march::record(recorder, problem, &system)
}
