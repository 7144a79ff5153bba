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
use crate::switches::{self, SwitchMark};

/// The two sides of a jump are so many roundings of the time away from it.
const MARGIN: f64 = 16.0;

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

    /// The end of an accepted step, with the derivatives that a jump within it gives. One at an end of the span has none.
    pub fn corrected<'c>(
        &self,
        (code, system, captured): (&'c Code, &System, &[Expr<'c>]),
        (span, [start, length, end]): ([Expr<'c>; 2], [Expr<'c>; 3]),
        first: &[Expr<'c>],
        trial: &TriedStep<'c>,
    ) -> Vector<'c> {
        let (count, ty) = (self.slope.results.len(), start.ty());
        let [zero, one] = [0.0, 1.0].map(|it| code.constant(Constant::float(ty, it)));
        let moment = |share: Expr<'c>| -> Moment<'c> {
            let within = (trial.interpolate)(share).into_iter().zip(&trial.end).take(count);
            let exact = |(within, &last): (Expr<'c>, &Expr<'c>)| within.unless(share.equals(1.0), last);
            (exact((length.mul_add(share, start), &end)), within.map(exact).collect())
        };
        let tally = |(time, state): &Moment<'c>, switch: Expr<'c>| {
            self.stopped_tally.call(*time, &state[..count], &[captured, &[switch]].concat())
        };
        let mark = |share, at: &Moment<'c>| SwitchMark::of(share, &tally(at, code.constant(u32::MAX)));
        let ends = (mark(zero, &(start, first.to_vec())), mark(one, &(end, trial.end.clone())));
        let unchanged = vec![zero; count];
        let correction = code.only_if(ends.0.hash.differs(ends.1.hash), unchanged.clone(), || {
            let scale = start.abs().max(end.abs()).max(span[0].abs());
            let margin = system.stopped(scale / length.abs() * (MARGIN * resolution(ty).0));
            let (low, high) = SwitchMark::narrowed(code, ends, margin, |share| mark(share, &moment(share)));
            let shares = [(low.share - margin).max(0.0), (high.share + margin).min(1.0)];
            let is_at_end = (shares[0].equals(0.0) & start.equals(span[0]))
                | (shares[1].equals(1.0) & end.equals(span[1]));
            let sides = shares.map(moment);
            let switch = first_to_differ(code, |switch| sides.each_ref().map(|side| tally(side, switch)));

            let slopes = sides.each_ref().map(|(time, state)| self.slope.call(*time, state, captured));
            let ((time, before), captured_and_switch) = (&sides[0], [captured, &[switch]].concat());
            let rate =
                self.gap_rate.call(*time, &[&before[..], &slopes[0]].concat(), &captured_and_switch)[0];
            let is_sound = rate.abs().above(0.0) & is_finite(&slopes.concat());
            code.only_if(is_sound & !is_at_end, unchanged, || {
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
        });
        let (own, probe) = trial.end.split_at(count);
        [&advanced(own, one, &correction), probe].concat()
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
