//! The loop that takes a path through its span.

use lanework_ir::Constant;
use lanework_math::Expr;
use lanework_record::{Node, Recorder, Result};

use super::control::{Tolerances, most_growth, resolution, shortest_step};
use super::samples::{Cursor, SampleMemories, SampleWriter};
use super::step::{TriedStep, Vector, is_finite};
use super::stiff::StiffStep;
use super::system::System;
use super::{COARSEST_TIME, OdeMethod, PathEnd, PathProblem, PathStatus, events, explicit, stiff};
use crate::code::{Carried, Code};

/// Where a path is.
#[derive(Clone)]
struct PathPosition<'c> {
    time: Expr<'c>,
    state: Vector<'c>,
    /// The method's own numbers, and the value of each event's function.
    carried: Vector<'c>,
    levels: Vector<'c>,
    cursor: Cursor<'c>,
    /// The one that has stopped it, or -1.
    event: Expr<'c>,
    steps: Expr<'c>,
}

/// What a rejected step changes too.
struct StepPace<'c> {
    /// Of the next step, with no sign.
    length: Expr<'c>,
    /// What the last accepted step should have been, for the stiff method.
    ideal: Expr<'c>,
    tries: Expr<'c>,
    goes_on: Expr<'c>,
    /// How many times longer the step after the next may be, an `F32`.
    most_growth: Expr<'c>,
    /// That of the last try, which is NaN if a value was not finite.
    excess: Expr<'c>,
    /// Whether one of the latest steps, which were all the shortest, has passed in spite of its error.
    has_jumped: Expr<'c>,
}

impl<'c> Carried<'c> for PathPosition<'c> {
    fn visit(&mut self, visit: &mut dyn FnMut(&mut Expr<'c>)) {
        let Self { time, state, carried, levels, cursor, event, steps } = self;
        let single = [time, &mut cursor.0, &mut cursor.1, event, steps];
        single.into_iter().chain(state).chain(carried).chain(levels).for_each(visit);
    }
}

impl<'c> Carried<'c> for StepPace<'c> {
    fn visit(&mut self, visit: &mut dyn FnMut(&mut Expr<'c>)) {
        let Self { length, ideal, tries, goes_on, most_growth, excess, has_jumped } = self;
        [length, ideal, tries, goes_on, most_growth, excess, has_jumped].into_iter().for_each(visit);
    }
}

struct March<'a, 'c> {
    code: &'c Code,
    problem: &'a PathProblem<'a>,
    system: &'a System,
    stiff: Option<StiffStep>,
    /// What the slope has captured, and then each event.
    captured: Vec<Vector<'c>>,
    tolerances: Tolerances<'c>,
    samples: Option<SampleWriter<'c>>,
    span: [Expr<'c>; 2],
    /// 1, or -1 where the time runs backwards.
    direction: Expr<'c>,
    /// Whether the shortest step is a small part of the span, so that one poor step does little harm.
    resolves_span: Expr<'c>,
    first_step: Expr<'c>,
    max_step: Expr<'c>,
    max_steps: Expr<'c>,
}

pub(super) fn record(recorder: &mut Recorder, problem: &PathProblem, system: &System) -> Result<PathEnd> {
    let (ty, count, memories) = (problem.ty(), problem.start.len(), SampleMemories::of(recorder, problem)?);
    let interpolates = memories.is_some() || !problem.events.is_empty();
    let (stiff, power) = match problem.method {
        OdeMethod::Explicit => (None, explicit::ERROR_POWER),
        OdeMethod::Stiff => {
            (Some(StiffStep::record(recorder, system, ty, interpolates)?), stiff::ERROR_POWER)
        }
    };
    let PathProblem { span: [from, to], relative_tolerance, first_step, max_step, max_steps, .. } = *problem;
    let single = [
        from,
        to,
        relative_tolerance,
        first_step,
        max_step,
        max_steps,
        memories.map_or(Node::of(0u64), |it| it.path),
    ];
    let captured = std::iter::once(&system.slope).chain(&system.events).map(|unit| &unit.captured[..]);
    let groups: Vec<&[Node]> =
        [&single[..], &system.start, &system.absolute_tolerances].into_iter().chain(captured).collect();
    let arguments = groups.concat();

    let code = Code::new("solve", &Vec::from_iter(arguments.iter().map(|node| node.ty())), true);
    let given =
        |(node, parameter): (&Node, _)| node.constant().map_or(parameter, |known| code.constant(known));
    let mut parameters = arguments.iter().zip(code.parameters()).map(given);
    let mut groups: Vec<Vector> =
        groups.iter().map(|group| parameters.by_ref().take(group.len()).collect()).collect();
    let (captured, absolute, start) = (groups.split_off(3), groups.remove(2), groups.remove(1));
    let [from, to, relative, first_step, max_step, max_steps, path] = groups[0][..] else {
        unreachable!("they are listed above")
    };
    let direction = code.constant(Constant::float(ty, 1.0)).negated_if(to.below(from));
    let march = March {
        code: &code,
        problem,
        system,
        stiff,
        captured,
        tolerances: Tolerances { relative, absolute, power },
        samples: memories.map(|memories| SampleWriter::new(&code, memories, path, ty, count)),
        // An endless one ends while a step can still grow.
        span: [from, to.unless(to.abs().equals(f64::INFINITY), direction * resolution(ty).1.recip())],
        direction,
        resolves_span: shortest_step(from).below((to - from).abs() * COARSEST_TIME),
        first_step,
        max_step,
        max_steps,
    };
    let results: Vec<_> = march.results(start).iter().map(|result| result.value).collect();
    drop((march, parameters));

    let unit = recorder.adopt_function(code.into_function(&results));
    let mut results = recorder.call(unit, &arguments)?;
    let (samples, state) = (results.split_off(5 + count), results.split_off(5));
    let [time, status, event, steps, rejected] = results[..] else { unreachable!("`results` lists them") };
    Ok(PathEnd { time, state, status, event, steps, rejected, samples })
}

impl<'c> March<'_, 'c> {
    fn results(&self, start: Vector<'c>) -> Vector<'c> {
        let (end, pace) =
            self.code.repeat(self.begin(start), |(_, pace)| pace.goes_on, |(at, pace)| self.step(at, &pace));
        let status = self.status(&end, &pace);
        // As a factor, it makes the derivatives of a failed path NaN too.
        let spoiler =
            self.code.constant(Constant::float(end.time.ty(), 1.0)).unless(status.below(0), f64::NAN);
        let state = end.state.iter().take(self.problem.start.len()).map(|&value| value * spoiler);
        let samples = self.samples.iter().flat_map(|samples| samples.finish(end.cursor, &end.state));
        [end.time, status, end.event, end.steps, pace.tries - end.steps]
            .into_iter()
            .chain(state)
            .chain(samples)
            .collect()
    }

    /// Why the loop has ended. A later cause overrules an earlier one.
    fn status(&self, end: &PathPosition<'c>, pace: &StepPace<'c>) -> Expr<'c> {
        let was_sound = pace.excess.equals(pace.excess);
        let causes = [
            (!is_finite(&[pace.excess]), PathStatus::BlewUp),
            (self.max_steps.max(1).at_most(pace.tries), PathStatus::OutOfSteps),
            (end.time.equals(self.span[1]) & was_sound, PathStatus::Finished),
            (end.event.at_least(0), PathStatus::Event),
            (!is_finite(&end.state), PathStatus::BlewUp),
        ];
        let stalled = self.code.constant(PathStatus::Stalled as i32);
        causes.into_iter().fold(stalled, |status, (holds, cause)| status.unless(holds, cause as i32))
    }

    fn slope(&self, time: Expr<'c>, state: &[Expr<'c>]) -> Vector<'c> {
        self.system.slope.call(time, state, &self.captured[0])
    }

    fn level(&self, event: usize, time: Expr<'c>, state: &[Expr<'c>]) -> Expr<'c> {
        self.system.events[event].call(time, &state[..self.problem.start.len()], &self.captured[event + 1])[0]
    }

    fn levels(&self, time: Expr<'c>, state: &[Expr<'c>]) -> Vector<'c> {
        (0..self.system.events.len()).map(|event| self.level(event, time, state)).collect()
    }

    fn is_past(&self, time: Expr<'c>, mark: Expr<'c>) -> Expr<'c> {
        ((mark - time) * self.direction).at_most(0.0)
    }

    fn begin(&self, state: Vector<'c>) -> (PathPosition<'c>, StepPace<'c>) {
        let (code, [time, end]) = (self.code, self.span);
        let (slope, zero) = (self.slope(time, &state), code.constant(0u32));
        let mut length = self.first_step;
        if !self.problem.has_fixed_steps {
            let slope_at = |length, state: &[_]| self.slope(time + length, state);
            let estimate = || self.tolerances.first_step((&state, &slope), end - time, slope_at);
            length = code.only_if(!length.above(0.0), length, estimate);
        }
        let mut cursor = (code.constant(0u64), time);
        if let Some(samples) = &self.samples {
            let at_start =
                |at: Expr<'c>| state.iter().map(|value| value.unless(at.differs(time), f64::NAN)).collect();
            cursor =
                samples.write_while(samples.cursor(cursor.0), |&(_, at)| self.is_past(time, at), at_start);
        }
        let is_sound = is_finite(&[&state[..], &[time]].concat()) & end.equals(end);
        let goes_on = is_sound & time.differs(end);
        let (levels, carried) =
            (self.levels(time, &state), if self.stiff.is_some() { Vec::new() } else { slope });
        let position =
            PathPosition { time, state, carried, levels, cursor, event: code.constant(-1i32), steps: zero };
        let (length, ideal) = (self.system.stopped(length), zero.cast(time.ty()));
        let no = code.constant(false);
        let (most_growth, excess) = (most_growth(!no), ideal.unless(!is_sound, f64::NAN));
        (position, StepPace { length, ideal, tries: zero, goes_on, most_growth, excess, has_jumped: no })
    }

    /// The time at which the next step ends, its length before rounding, and whether no shorter one is possible.
    fn next_time(&self, at: &PathPosition<'c>, wanted: Expr<'c>) -> [Expr<'c>; 3] {
        let ([start, end], shortest) = (self.span, self.system.stopped(shortest_step(at.time)));
        let (time, length, slack) = if self.problem.has_fixed_steps {
            // Counted from the start, so that no rounding adds up.
            let time = (at.steps + 1).cast(start.ty()).mul_add(wanted * self.direction, start);
            (time, wanted, shortest_step(time.abs().max(start.abs())))
        } else {
            let is_free = self.max_step.known().is_some_and(|most| most.to_f64() == f64::INFINITY);
            let length = if is_free { wanted } else { wanted.min(self.max_step) };
            let length = self.system.stopped(length.max(shortest));
            (length.mul_add(self.direction, at.time), length, shortest)
        };
        let is_last = (-time).mul_add(self.direction, end * self.direction).at_most(slack);
        [time.unless(is_last, end), length, wanted.at_most(shortest)]
    }

    fn step(&self, at: PathPosition<'c>, pace: &StepPace<'c>) -> (PathPosition<'c>, StepPace<'c>) {
        let [time, mut length, is_shortest] = self.next_time(&at, pace.length);
        let times = [at.time, time - at.time, time];
        // A slope that jumps just as the span ends must not give its next value to the derivative by that end.
        let inside = |_| shortest_step(time).mul_add(self.direction * -0.5, time);
        let staged = [times[0], times[1], self.system.jumps.as_ref().map_or(time, inside)];
        let trial = match &self.stiff {
            Some(stiff) => stiff.trial(staged, &at.state, &self.captured[0]),
            None => explicit::trial(|time, state| self.slope(time, state), staged, &at.state, &at.carried),
        };
        let (mut is_accepted, mut is_hopeless) = (is_finite(&trial.end), self.code.constant(true));
        let (mut ideal, mut has_jumped) = (pace.ideal, pace.has_jumped);
        let mut excess = pace.excess.unless(!is_accepted, f64::NAN);
        if !self.problem.has_fixed_steps {
            excess = self.system.stopped(self.tolerances.excess(&at.state, &trial.end, &trial.errors));
            // No step can place a jump of the slope better than the shortest. At a pole, the next fails too.
            let (is_accurate, may_jump) =
                (excess.at_most(1.0), is_shortest & !has_jumped & self.resolves_span);
            (is_accepted, has_jumped) =
                (is_accurate | (excess.equals(excess) & may_jump), is_shortest & (has_jumped | !is_accurate));
            let mut growth = self.tolerances.growth(excess, pace.most_growth);
            let taken = times[1].abs().min(length);
            if self.stiff.is_some() {
                let [predicted, own] = self.tolerances.predicted_growth(growth, taken, ideal);
                growth = growth.unless(is_accepted, predicted);
                ideal = self.system.stopped(ideal.unless(is_accepted, own));
            }
            length = self.system.stopped(taken * growth);
            is_hopeless = is_shortest;
        }

        let next = self.code.only_if(is_accepted, at.clone(), || self.advance(&at, times, &trial));
        let (tries, has_more) = (pace.tries + 1, time.differs(self.span[1]) & next.event.below(0));
        let goes_on = ((is_accepted & has_more) | !(is_accepted | is_hopeless)) & tries.below(self.max_steps);
        (
            next,
            StepPace {
                length,
                ideal,
                tries,
                goes_on,
                most_growth: most_growth(is_accepted),
                excess,
                has_jumped,
            },
        )
    }

    /// Goes to the end of an accepted step, or to the first event within it.
    fn advance(
        &self,
        at: &PathPosition<'c>,
        [start, length, end]: [Expr<'c>; 3],
        trial: &TriedStep<'c>,
    ) -> PathPosition<'c> {
        let (code, levels) = (self.code, self.levels(end, &trial.end));
        let (mut share, mut event) = (code.constant(Constant::float(start.ty(), events::NEVER)), at.event);
        for (number, (&before, &after)) in at.levels.iter().zip(&levels).enumerate() {
            let level = |share| self.level(number, length.mul_add(share, start), &(trial.interpolate)(share));
            let crossings = self.problem.events[number].crossings;
            let own = events::first_root(code, self.system, ([before, after], crossings), level);
            (share, event) =
                (share.unless(own.below(share), own), event.unless(own.below(share), number as i32));
        }
        let (mut time, mut state) = (end, trial.end.clone());
        if let Some(jumps) = &self.system.jumps {
            let context = (code, self.system, &self.captured[0][..]);
            state = jumps.corrected(context, (self.span, [start, length, end]), &at.state, trial);
        }
        if !levels.is_empty() {
            let is_stopped = share.below(events::NEVER);
            (time, state) = code.only_if(is_stopped, (time, state), || {
                (length.mul_add(share, start), (trial.interpolate)(share))
            });
        }

        let state_at = |time: Expr<'c>| {
            // Times that were not known to be out of order may have been passed already.
            let share = (time - start) / length;
            let within = (trial.interpolate)(share.unless(share.below(0.0), f64::NAN));
            within
                .into_iter()
                .zip(&trial.end)
                .map(|(within, &last)| within.unless(time.equals(end), last))
                .collect()
        };
        let cursor = (self.samples.as_ref()).map_or(at.cursor, |samples| {
            samples.write_while(at.cursor, |&(_, due)| self.is_past(time, due), state_at)
        });
        PathPosition {
            time,
            state,
            carried: trial.carried.clone(),
            levels,
            cursor,
            event,
            steps: at.steps + 1,
        }
    }
}
