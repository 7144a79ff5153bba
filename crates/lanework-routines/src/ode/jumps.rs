//! The derivatives of a path where its slope jumps, at a time that moves with the inputs.
//!
//! The steps do not move, so their derivatives miss that. After a step in which a switch has turned, the state gets a
//! correction: the path goes on with the earlier slope for as long as the jump comes later, and back with the later
//! slope. That time is zero, so the correction is too, but their derivatives are not.

use lanework_ir::Constant;
use lanework_math::Expr;
use lanework_record::{Node, OwnRule, Recorder, Result, Wanted};

use super::control::resolution;
use super::explicit;
use super::step::{TriedStep, Vector, advanced, is_finite};
use super::system::{BoundUnit, System};
use crate::code::Code;
use crate::switches::{self, SwitchMark, unlike_factor};

/// The two sides of a jump are so many roundings of the time away from it.
const MARGIN: f64 = 16.0;
/// A step is searched on only after a jump of this share of the slope's change, so that kinks and noise cost one search.
const LEAST_JUMP: f64 = 1e-3;

pub(super) struct SlopeJumps {
    /// The user's own.
    slope: BoundUnit,
    /// See [`switches::tallied`]. Its last capture is the number of a switch.
    tally: BoundUnit,
    /// The same, as a constant to every derivative.
    stopped_tally: BoundUnit,
    /// How fast that switch's gap changes, given the state and then its slope. It is a constant too.
    gap_rate: BoundUnit,
}

/// A time and a state.
type Moment<'c> = (Expr<'c>, Vector<'c>);

impl SlopeJumps {
    /// `None` if the slope has no switch.
    pub fn record(recorder: &mut Recorder, slope: &BoundUnit) -> Result<Option<Self>> {
        let Some(function) = switches::tallied(recorder, slope.unit, slope.results[0])? else {
            return Ok(None);
        };
        let (ty, count, results) = (slope.results[0], slope.results.len(), function.results.clone());
        let captured = [&slope.captured[..], &[Node::of(0u32)]].concat();
        let tally = BoundUnit { unit: recorder.adopt_function(function), results, captured };
        let gap_rate =
            tally.derived(recorder, ("gap rate", &vec![ty; 2 * count + 1]), |recorder, own, rest| {
                let (point, velocity) = own.split_at(count + 1);
                let along = [&[Node::Constant(Constant::float(ty, 1.0))], velocity].concat();
                let closure = recorder.unit_as_closure(tally.unit, rest)?;
                let found = recorder.differentiate(&closure, point, 3, Wanted::TimesVector, &along)?;
                Ok(found.dense(3, 1, |_, _| ty).split_off(2))
            })?;
        let mut stopped = |it: &BoundUnit| {
            recorder.with_rule(it.unit, OwnRule::default()).map(|unit| BoundUnit { unit, ..it.clone() })
        };
        Ok(Some(Self {
            slope: slope.clone(),
            stopped_tally: stopped(&tally)?,
            gap_rate: stopped(&gap_rate)?,
            tally,
        }))
    }

    /// The end of an accepted step, with the derivatives that the jumps within it give. One at an end of the span has none.
    pub fn corrected<'c>(
        &self,
        (code, system, captured): (&'c Code, &System, &[Expr<'c>]),
        (span, [start, length, end]): ([Expr<'c>; 2], [Expr<'c>; 3]),
        first: &[Expr<'c>],
        trial: &TriedStep<'c>,
    ) -> Vector<'c> {
        let (count, ty) = (self.slope.results.len(), start.ty());
        let [zero, one] = [0.0, 1.0].map(|it| code.constant(Constant::float(ty, it)));
        let scale = start.abs().max(end.abs()).max(span[0].abs());
        let step_share = system.stopped(length.abs() / scale);
        // A skew moves each input by another amount, of about that share of the step. It parts jumps that coincide.
        let skewed = |skew: Expr<'c>| {
            let moved = |(position, &it): (usize, &Expr<'c>)| match it.ty().is_float() {
                true => it - it * (skew * step_share * unlike_factor(count + position)).cast(it.ty()),
                false => it,
            };
            Vector::from_iter(captured.iter().enumerate().map(moved))
        };
        let moment = |share: Expr<'c>, skew: Expr<'c>| -> Moment<'c> {
            let exact = |within: Expr<'c>, last| within.unless(share.equals(1.0), last);
            let within = (trial.interpolate)(share);
            let number = |at: usize| {
                exact(within[at], trial.end[at]) + (trial.end[at] - first[at]) * (skew * unlike_factor(at))
            };
            (exact(length.mul_add(share, start), end), (0..count).map(number).collect())
        };
        let mark = |share, at: &Moment<'c>, captured: &[Expr<'c>]| {
            SwitchMark::of(share, &self.tallies(at, captured, code.constant(u32::MAX)))
        };
        let ends =
            [mark(zero, &(start, first.to_vec()), captured), mark(one, &(end, trial.end.clone()), captured)];
        let unchanged = vec![zero; count];
        let correction = code.only_if(ends[0].hash.differs(ends[1].hash), unchanged.clone(), || {
            let (margin, precision) =
                (one * (MARGIN * resolution(ty).0) / step_share, resolution(ty).0.sqrt());
            let [is_first, is_last] = [start.equals(span[0]), end.equals(span[1])];
            let (change, size) =
                ((ends[1].sum - ends[0].sum).abs(), ends[0].sum.abs().max(ends[1].sum.abs()));
            let least_jump = (change * LEAST_JUMP).max(size * precision);
            let is_jump =
                |(low, high): (SwitchMark<'c>, SwitchMark<'c>)| (high.sum - low.sum).abs().above(least_jump);

            // It must change nothing at the ends, as it would for a parameter that picks a case.
            let skew = margin.sqrt();
            let is_harmless = ends.iter().fold(!(is_first | is_last), |so_far, &own| {
                let moved = mark(own.share, &moment(own.share, skew), &skewed(skew));
                so_far & moved.hash.equals(own.hash) & (moved.sum - own.sum).abs().below(least_jump)
            });
            let skew = zero.unless(is_harmless, skew);
            let captured = skewed(skew);
            let mark = |share| mark(share, &moment(share, skew), &captured);

            let next = |((from, _), so_far): ((SwitchMark<'c>, Expr<'c>), Vector<'c>)| {
                let (low, high) = SwitchMark::earliest(code, (from, ends[1]), margin, is_jump, mark);
                let shares = [(low.share - margin).max(0.0), (high.share + margin).min(1.0)];
                let is_at_end = (shares[0].equals(0.0) & is_first) | (shares[1].equals(1.0) & is_last);
                let sides = shares.map(|share| moment(share, skew));
                let sides = sides.map(|(time, state)| (time, advanced(&state, one, &so_far)));
                let own = self.correction((code, system, &captured), &sides, !is_at_end);
                let from = mark(shares[1]);
                let goes_on = is_jump((low, high)) & from.hash.differs(ends[1].hash) & from.share.below(1.0);
                ((from, goes_on), advanced(&so_far, one, &own))
            };
            code.repeat(((ends[0], code.constant(true)), unchanged), |&((_, goes_on), _)| goes_on, next).1
        });
        let (own, probe) = trial.end.split_at(count);
        [&advanced(own, one, &correction), probe].concat()
    }

    fn tallies<'c>(&self, (time, state): &Moment<'c>, captured: &[Expr<'c>], switch: Expr<'c>) -> Vector<'c> {
        self.stopped_tally.call(*time, &state[..self.slope.results.len()], &[captured, &[switch]].concat())
    }

    /// For the one jump between two moments.
    fn correction<'c>(
        &self,
        (code, system, captured): (&'c Code, &System, &[Expr<'c>]),
        sides: &[Moment<'c>; 2],
        is_wanted: Expr<'c>,
    ) -> Vector<'c> {
        let switch =
            first_to_differ(code, |switch| sides.each_ref().map(|it| self.tallies(it, captured, switch)));
        let slopes = sides.each_ref().map(|(time, state)| self.slope.call(*time, state, captured));
        let ((time, before), captured_and_switch) = (&sides[0], [captured, &[switch]].concat());
        let [zero, one] = [0.0, 1.0].map(|it| code.constant(Constant::float(time.ty(), it)));
        let rate = self.gap_rate.call(*time, &[&before[..], &slopes[0]].concat(), &captured_and_switch)[0];
        let is_sound = rate.abs().above(0.0) & is_finite(&slopes.concat());
        code.only_if(is_sound & is_wanted, vec![zero; before.len()], || {
            let drift = |from: &Moment<'c>, by| self.drifted(system, captured, from, by);
            // Each step of Newton's method is zero long, and makes one more order of the delay's derivatives right.
            let newton = |delay: Option<Expr<'c>>, _| {
                let (time, state) = delay.map_or_else(|| sides[0].clone(), |it| drift(&sides[0], it));
                let gap = self.tally.call(time, &state, &captured_and_switch)[2];
                Some(delay.unwrap_or(zero) - (gap - system.stopped(gap)) / rate)
            };
            let delay = (0..system.order).fold(None, newton).unwrap_or(zero);
            let less =
                |a: &[Expr<'c>], b: &[Expr<'c>]| Vector::from_iter(a.iter().zip(b).map(|(&a, &b)| a - b));
            let (gained, (time, after)) = (less(&drift(&sides[0], delay).1, before), &sides[1]);
            less(&drift(&(*time + delay, advanced(after, one, &gained)), -delay).1, after)
        })
    }

    /// After a step of length zero, which so stays on its side of the jump, by a method of the derivative's order.
    fn drifted<'c>(
        &self,
        system: &System,
        captured: &[Expr<'c>],
        &(time, ref state): &Moment<'c>,
        length: Expr<'c>,
    ) -> Moment<'c> {
        let slope = |time, state: &[Expr<'c>]| self.slope.call(time, state, captured);
        let (first, half) = (slope(time, state), length * 0.5);
        let end = match system.order {
            1 => advanced(state, length, &Vector::from_iter(first.iter().map(|&it| system.stopped(it)))),
            2 => advanced(state, length, &slope(time + half, &advanced(state, half, &first))),
            _ => explicit::trial(slope, [time, length, time + length], state, &first).end,
        };
        (time + length, end)
    }
}

/// The number of the first switch whose outcome is not the same in two tallies, or 0.
fn first_to_differ<'c>(code: &'c Code, tallies: impl Fn(Expr<'c>) -> [Vector<'c>; 2]) -> Expr<'c> {
    let ([a, b], none) = (tallies(code.constant(u32::MAX)), code.constant(0u32));
    let is_wide = |&(low, high): &(Expr<'c>, Expr<'c>)| (low + 1).below(high);
    let halve = |(low, high): (Expr<'c>, Expr<'c>)| {
        let middle = (low + high) / 2;
        let [a, b] = tallies(middle);
        (middle.unless(a[1].differs(b[1]), low), high.unless(a[1].differs(b[1]), middle))
    };
    code.repeat((none, none.unless(a[1].differs(b[1]), a[0])), is_wide, halve).1
}
