//! Finds where within a step an event's function is zero.

use lanework_ir::Constant;
use lanework_math::Expr;

use super::control::resolution;
use super::system::System;
use crate::code::Code;

/// The search halves its bracket at least every third time, so this is enough for an `f64`.
const MOST_TRIES: i32 = 180;

/// The share of a step in which an event does not happen.
pub(super) const NEVER: f64 = 2.0;
/// Where a function is zero at the far end of the bracket, the next try is this share of the way back: it may have been
/// zero for a while.
const RETREAT: f64 = 1e-3;

/// Whether a function that was not zero has left its side, in a direction that counts. A NaN may lie beyond a root.
fn has_crossed<'c>([before, after]: [Expr<'c>; 2], [rising, falling]: [bool; 2]) -> Expr<'c> {
    let rose = before.below(0.0) & !after.below(0.0) & before.constant(rising);
    rose | (before.above(0.0) & !after.above(0.0) & before.constant(falling))
}

/// The share of the step at which `function` first passes through zero, or [`NEVER`], given its values at both ends.
pub(super) fn first_root<'c>(
    code: &'c Code,
    system: &System,
    ([before, after], crossings): ([Expr<'c>; 2], [bool; 2]),
    function: impl Fn(Expr<'c>) -> Expr<'c>,
) -> Expr<'c> {
    let [zero, half, one, never] =
        [0.0, 0.5, 1.0, NEVER].map(|it| code.constant(Constant::float(before.ty(), it)));
    let [before, middle, after] = [before, function(half), after].map(|level| system.stopped(level));
    // Two roots may hide between the ends. So the step is split: where a parabola through these values turns, if it does.
    let (first_slope, last_slope) =
        (middle * 4.0 - before * 3.0 - after, after * 3.0 + before - middle * 4.0);
    let turns =
        first_slope.above(0.0).differs(last_slope.above(0.0)) & middle.above(0.0).equals(after.above(0.0));
    let (split, level) = code.only_if(turns, (half, middle), || {
        let turn = (first_slope / (first_slope - last_slope)).max(0.0).min(1.0);
        (turn, system.stopped(function(turn)))
    });
    // One that leaves zero slowly may seem to go either way at first.
    let is_early = has_crossed([before, level], crossings);
    let is_late = has_crossed([level, after], crossings) & before.differs(0.0);
    let brackets = [split, one, level, after].into_iter().zip([zero, split, before, level]);
    let bracket = brackets.map(|(late, early)| late.unless(is_early, early)).collect();
    code.only_if(is_early | is_late, never, || root(code, system, bracket, &function))
}

/// `bracket` has two shares, and the function's values there.
fn root<'c>(
    code: &'c Code,
    system: &System,
    bracket: Vec<Expr<'c>>,
    function: impl Fn(Expr<'c>) -> Expr<'c>,
) -> Expr<'c> {
    let (epsilon, _) = resolution(bracket[0].ty());
    let rising = |value: Expr<'c>| system.stopped(value.negated_if(bracket[2].above(0.0)));

    // False position. The value at an end that stays is halved, which draws the next try to its side.
    let first = (code.constant(0u32), vec![bracket[0], bracket[1], rising(bracket[2]), rising(bracket[3])]);
    let is_open = |(tries, bracket): &(Expr<'c>, Vec<Expr<'c>>)| {
        tries.below(MOST_TRIES) & (bracket[1] - bracket[0]).above(bracket[1] * (2.0 * epsilon))
    };
    let (_, bracket) = code.repeat(first, is_open, |(tries, bracket)| {
        let [low, high, below, above] = bracket[..] else { unreachable!("a bracket has two ends") };
        let secant =
            (high - low).mul_add((below / (below - above)).unless(above.equals(0.0), 1.0 - RETREAT), low);
        let is_due = (tries - tries / 3 * 3).equals(2);
        let share = secant.unless(is_due | !(low.below(secant) & secant.below(high)), (low + high) * 0.5);
        let value = rising(function(share));
        let is_before = value.below(0.0);
        let kept = [low, share, below * 0.5, value].into_iter().zip([share, high, value, above * 0.5]);
        (tries + 1, kept.map(|(after, before)| after.unless(is_before, before)).collect())
    });
    let share = system.stopped(bracket[1]);
    // Else it has become NaN, and had no root before.
    code.only_if(bracket[3].at_least(0.0), share.constant(Constant::float(share.ty(), NEVER)), || {
        if system.stop.is_none() {
            return share;
        }
        // Each step of Newton's method is zero long, and makes one more order of the root's derivatives right.
        let width = epsilon.cbrt();
        let slope = system.stopped((function(share + width) - function(share - width)) * (0.5 / width));
        (0..system.order).fold(share, |share, _| {
            let value = function(share);
            share - (value - system.stopped(value)) / slope.unless(!slope.abs().above(0.0), 1.0)
        })
    })
}
