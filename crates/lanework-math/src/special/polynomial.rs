//! Orthogonal polynomials and spherical harmonics, by their recurrences (18.9, 14.10). What depends only on the degree
//! stands apart from `x`, so that it folds away when the degree is a constant.

use std::f64::consts::PI;

use super::{MOST_ORDER, NAN};
use crate::{expr::Expr, float::two_to, flow::repeat, trig::sin_cos};

fn is_in_reach(n: Expr<'_>) -> Expr<'_> {
    n.is_whole() & n.abs().at_most(MOST_ORDER)
}

/// The polynomial of degree `n`, or zero for a negative one. That of degree 0 is 1, and that of degree 1 is `linear`;
/// `next(k, previous, current)` gives degree `k + 1`.
fn recur<'b>(
    n: Expr<'b>,
    linear: Expr<'b>,
    next: impl Fn(Expr<'b>, Expr<'b>, Expr<'b>) -> Expr<'b>,
) -> Expr<'b> {
    let rounds = (n - 1.0).unless(!is_in_reach(n), 0.0);
    let [_, last] = repeat(rounds, [n.literal(1.0), linear], |round, [previous, current]| {
        [current, next(round + 1.0, previous, current)]
    });
    last.unless(n.equals(0.0), 1.0).unless(n.below(0.0), 0.0).unless(!is_in_reach(n), NAN)
}

pub fn legendre_p<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    // This form is exact at 1 and -1.
    recur(n.unless(n.below(0.0), -1.0 - n), x, |k, previous, current| {
        x.mul_add(current, -previous).mul_add(k / (k + 1.0), x * current)
    })
}

fn chebyshev<'b>(n: Expr<'b>, x: Expr<'b>, linear: Expr<'b>) -> Expr<'b> {
    recur(n, linear, |_, previous, current| (x + x).mul_add(current, -previous))
}

pub fn chebyshev_t<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    chebyshev(n.abs(), x, x)
}

pub fn chebyshev_u<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let is_mirrored = n.below(-1.0);
    chebyshev(n.unless(is_mirrored, -2.0 - n), x, x + x).negated_if(is_mirrored)
}

pub fn hermite_h<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    recur(n, x + x, |k, previous, current| (x + x).mul_add(current, k * -2.0 * previous))
}

pub fn hermite_he<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    recur(n, x, |k, previous, current| x.mul_add(current, -k * previous))
}

pub fn assoc_laguerre<'b>(n: Expr<'b>, alpha: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    // It carries the difference of neighbours, in which a small `x` is not lost.
    let rounds = n.unless(!is_in_reach(n), 0.0);
    let [value, _] = repeat(rounds, [n.literal(1.0); 2], |k, [value, change]| {
        let change = (k + alpha).mul_add(change, -x * value) * (k + 1.0).recip();
        [value + change, change]
    });
    value.unless(n.below(0.0), 0.0).unless(!is_in_reach(n), NAN)
}

pub fn laguerre<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    assoc_laguerre(n, x.literal(0.0), x)
}

pub fn gegenbauer<'b>(n: Expr<'b>, alpha: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    recur(n, alpha * 2.0 * x, |k, previous, current| {
        let inverse = (k + 1.0).recip();
        let (rising, falling) = ((k + alpha) * 2.0 * inverse, alpha.mul_add(2.0, k - 1.0) * inverse);
        (rising * x).mul_add(current, -falling * previous)
    })
}

pub fn jacobi<'b>(n: Expr<'b>, alpha: Expr<'b>, beta: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    // `α + β + 2`, without the loss where both are near -1.
    let (sum, difference) = ((alpha + 1.0) + (beta + 1.0), alpha - beta);
    recur(n, sum.mul_add(x, difference) * 0.5, |k, previous, current| {
        let [low, middle, high] = [-2.0, -1.0, 0.0].map(|offset| k.mul_add(2.0, offset) + sum);
        let inverse = ((k + 1.0) * ((k - 1.0) + sum) * low * 2.0).recip();
        let rising = (low * high).mul_add(x, difference * (alpha + beta)) * middle;
        rising.mul_add(current, (k + alpha) * (k + beta) * high * -2.0 * previous) * inverse
    })
}

/// The rounds to degree `|m|`, and from there to degree `n`; and a closure that settles the values outside that range.
fn triangle<'b>(n: Expr<'b>, m: Expr<'b>) -> ([Expr<'b>; 2], impl Fn(Expr<'b>) -> Expr<'b>) {
    let (is_defined, vanishes) = (is_in_reach(n) & m.is_whole(), m.abs().above(n));
    let rounds = [m.abs(), n - m.abs()].map(|rounds| rounds.unless(!is_defined | vanishes, 0.0));
    (rounds, move |value| value.unless(vanishes, 0.0).unless(!is_defined, NAN))
}

pub fn assoc_legendre_p<'b>(n: Expr<'b>, m: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let ([along, up], settled) = triangle(n.unless(n.below(0.0), -1.0 - n), m);
    // An even order gives a polynomial, which has values beyond 1 too.
    let square = x.mul_add(-x, 1.0);
    let (root, is_outside) = (square.abs().sqrt(), square.below(0.0));
    let [diagonal] = repeat(along, [x.literal(1.0)], |k, [value]| {
        [value * (k.mul_add(-2.0, -1.0).unless(m.below(0.0), k.mul_add(2.0, 2.0).recip()) * root)]
    });
    let outside = diagonal.negated_if((m * 0.5).is_odd()).unless(m.is_odd(), NAN);
    let [_, value] =
        repeat(up, [x.literal(0.0), diagonal.unless(is_outside, outside)], |round, [previous, current]| {
            let k = along + round;
            [current, x.mul_add(current, -previous).mul_add((k + m) / (k - m + 1.0), x * current)]
        });
    settled(value)
}

pub fn spherical_legendre<'b>(n: Expr<'b>, m: Expr<'b>, theta: Expr<'b>) -> Expr<'b> {
    let ([along, up], settled) = triangle(n, m);
    let [sin, cos] = sin_cos(theta);

    // At a high order the power of the sine underflows, though the recurrence would bring it back. So `debt` counts
    // the factors that have kept it in range.
    let (step, is_short) = (two_to(40), along.known().is_some() && up.known().is_some());
    let needs = |condition: Expr<'b>| if is_short { n.constant(false) } else { condition };
    let [diagonal, debt] =
        repeat(along, [n.literal((4.0 * PI).sqrt().recip()), n.literal(0.0)], |k, [value, debt]| {
            let value = value * -((k + 1.5) / (k + 1.0)).sqrt() * sin.abs();
            let borrows = needs(value.abs().below(step.recip()));
            [value.unless(borrows, value * step), debt.unless(borrows, debt + 1.0)]
        });
    let zero = n.literal(0.0);
    let [_, value, _, debt] =
        repeat(up, [zero, diagonal, zero, debt], |round, [previous, current, inverse, debt]| {
            let k = along + round + 1.0;
            let factor = ((k * 2.0).mul_add(k * 2.0, -1.0) / ((k - along) * (k + along))).sqrt();
            let next = (factor * cos).mul_add(current, -(factor * inverse) * previous);
            let repays = needs(next.abs().above(1.0) & debt.above(0.0));
            let [current, next] = [current, next].map(|value| value.unless(repays, value * step.recip()));
            [current, next, factor.recip(), debt.unless(repays, debt - 1.0)]
        });
    let [value] = repeat(debt.min(32.0), [value], |_, [value]| [value * step.recip()]);
    settled(value.negated_if(m.below(0.0) & m.is_odd()))
}

pub fn spherical_harmonic<'b>(n: Expr<'b>, m: Expr<'b>, theta: Expr<'b>, phi: Expr<'b>) -> [Expr<'b>; 2] {
    let (size, [sin, cos]) = (spherical_legendre(n, m, theta), sin_cos(m * phi));
    [size * cos, size * sin]
}
