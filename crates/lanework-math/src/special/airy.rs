//! The Airy functions and their derivatives (9.7). Far from zero they depend on `ζ = ⅔ |x|^(3/2)`.

use std::f64::consts::TAU;

use super::{
    bessel::{hankel_factor, lagging_wave},
    constants::airy as constants,
};
use crate::{
    constants::TWO_THIRDS, exponential::exp_times, expr::Expr, flow::branch, pair::Pair, pieces::Pieces,
    trig::sin_cos_of_pair,
};

/// `ζ`, and the fourth root of `size`.
fn zeta(size: Expr<'_>) -> (Pair<'_>, Expr<'_>) {
    let root = Pair::from(size).sqrt();
    (root.times_float(size).times(Pair::constant(size, &TWO_THIRDS)), root.high.sqrt())
}

/// Ai, Ai′, Bi and Bi′ below -4.
fn waves(x: Expr<'_>) -> [Expr<'_>; 4] {
    let (zeta, root) = zeta(-x);
    let (wave, inverse) = (lagging_wave(sin_cos_of_pair(zeta)), zeta.high.recip());
    let amplitude = TAU.sqrt().recip();
    let value = wave.times(hankel_factor(inverse, [&constants::WAVE_P, &constants::WAVE_Q]));
    let slope = wave.times(hankel_factor(inverse, [&constants::WAVE_PRIME_P, &constants::WAVE_PRIME_Q]));
    // Where the phase overflows, the values are next to nothing.
    let value =
        value.map(|part| (part * amplitude / root).unless(zeta.high.is_infinite() | x.is_infinite(), 0.0));
    let slope = slope.map(|part| part * amplitude * root);
    [value.re, slope.im, -value.im, slope.re]
}

/// A function and its derivative, from the pieces of each: left of zero, right of it, and far right.
fn airy<'b>(x: Expr<'b>, [left, right, far]: [[&Pieces; 2]; 3], grows: bool) -> [Expr<'b>; 2] {
    let near = |pieces: [&Pieces; 2]| pieces.map(|pieces| x.piecewise(pieces));
    let far_left = || {
        let [ai, ai_prime, bi, bi_prime] = waves(x);
        if grows { [bi, bi_prime] } else { [ai, ai_prime] }
    };
    let far_right = || {
        let (zeta, root) = zeta(x.capped(200.0));
        let [value, slope] = far.map(|pieces| zeta.high.recip().piecewise(pieces));
        [value / root, slope * root].map(|factor| exp_times(if grows { zeta } else { -zeta }, factor))
    };
    branch(
        x.below(0.0),
        || branch(x.below(-4.0), far_left, || near(left)),
        || branch(x.is_within(right[0]), || near(right), far_right),
    )
}

pub fn ai(x: Expr<'_>) -> [Expr<'_>; 2] {
    use constants::{AI, AI_FAR, AI_LEFT, AI_PRIME, AI_PRIME_FAR, AI_PRIME_LEFT};
    airy(x, [[&AI_LEFT, &AI_PRIME_LEFT], [&AI, &AI_PRIME], [&AI_FAR, &AI_PRIME_FAR]], false)
}

pub fn bi(x: Expr<'_>) -> [Expr<'_>; 2] {
    use constants::{BI, BI_FAR, BI_LEFT, BI_PRIME, BI_PRIME_FAR, BI_PRIME_LEFT};
    airy(x, [[&BI_LEFT, &BI_PRIME_LEFT], [&BI, &BI_PRIME], [&BI_FAR, &BI_PRIME_FAR]], true)
}
