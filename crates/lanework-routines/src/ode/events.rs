//! Finds where within a step an event's function is zero.

use lanework_math::Expr;

use super::control::resolution;
use super::system::System;
use crate::code::Code;

/// The search halves its bracket at least every third time, so this is enough for an `f64`.
const MOST_TRIES: i32 = 180;

/// Whether a function that was not zero has reached or passed zero, in a direction that counts.
pub(super) fn has_crossed<'c>([before, after]: [Expr<'c>; 2], [rising, falling]: [bool; 2]) -> Expr<'c> {
    let rose = before.below(0.0) & (-after).at_most(0.0) & before.constant(rising);
    rose | (before.above(0.0) & after.at_most(0.0) & before.constant(falling))
}

/// The share of the step at which `function` has just reached zero, given its values at both ends.
pub(super) fn root<'c>(
    code: &'c Code,
    system: &System,
    ends: [Expr<'c>; 2],
    function: impl Fn(Expr<'c>) -> Expr<'c>,
) -> Expr<'c> {
    let ty = ends[0].ty();
    let (epsilon, _) = resolution(ty);
    let rising = |value: Expr<'c>| system.stopped(value.negated_if(ends[0].above(0.0)));
    let [zero, one] = [0u32, 1].map(|end| code.constant(end).cast(ty));

    // False position. The value at an end that stays is halved, which draws the next try to its side.
    let first = (code.constant(0u32), vec![zero, one, rising(ends[0]), rising(ends[1])]);
    let is_open = |(tries, bracket): &(Expr<'c>, Vec<Expr<'c>>)| {
        tries.below(MOST_TRIES)
            & (bracket[1] - bracket[0]).above(bracket[1] * (2.0 * epsilon))
            & bracket[3].differs(0.0)
    };
    let (_, bracket) = code.repeat(first, is_open, |(tries, bracket)| {
        let [low, high, below, above] = bracket[..] else { unreachable!("a bracket has two ends") };
        let secant = (high - low).mul_add(below / (below - above), low);
        let is_due = (tries - tries / 3 * 3).equals(2);
        let share = secant.unless(is_due | !(low.below(secant) & secant.below(high)), (low + high) * 0.5);
        let value = rising(function(share));
        let is_before = value.below(0.0);
        let kept = [low, share, below * 0.5, value].into_iter().zip([share, high, value, above * 0.5]);
        (tries + 1, kept.map(|(after, before)| after.unless(is_before, before)).collect())
    });
    let share = system.stopped(bracket[1]);
    if system.stop.is_none() {
        return share;
    }
    // A step of Newton's method that is zero long moves nothing, and has the root's derivative.
    let (width, value) = (epsilon.cbrt(), function(share));
    let slope = system.stopped((function(share + width) - function(share - width)) * (0.5 / width));
    share - (value - system.stopped(value)) / slope.unless(slope.equals(0.0), 1.0)
}
