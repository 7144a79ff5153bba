//! The Lambert W function: the `w` of `w exp(w) = x`.

use std::f64::consts::{E, FRAC_1_SQRT_2, TAU};

use super::{INFINITY, NAN, constants::lambert as constants};
use crate::{
    complex::{self, Complex},
    expr::Expr,
    float::two_to,
    flow::{branch, either, repeat_while},
    logarithm::{ln, ln_1p, ln_plus},
    pair::Pair,
};

/// `x + 1/e`: the distance from the branch point.
fn from_branch_point(x: Expr<'_>) -> Expr<'_> {
    let inverse_e = Pair::constant(x, &constants::INVERSE_E);
    x + inverse_e.high + inverse_e.low
}

/// The float nearest `-1/e`, which lies just outside the domain in both types. It counts as the branch point.
fn least(like: Expr<'_>) -> Expr<'_> {
    -Pair::constant(like, &constants::INVERSE_E).high
}

/// The principal branch if `side` is 1, and the lower one if it is -1.
fn near_branch_point(x: Expr<'_>, side: f64) -> Expr<'_> {
    let p = (from_branch_point(x).unless(x.equals(least(x)), 0.0) * (2.0 * E)).sqrt();
    (p * side).piecewise(&constants::NEAR_BRANCH_POINT)
}

/// Two steps of Fritsch, Shafer and Crowley's iteration (1973), each of fourth order. `miss` is `ln(x / w) - w`.
fn refined<'b>(guess: Expr<'b>, miss: impl Fn(Expr<'b>) -> Expr<'b>) -> Expr<'b> {
    (0..2).fold(guess, |w, _| {
        let (z, more) = (miss(w), w + 1.0);
        let q = z.mul_add(2.0 / 3.0, more) * more * 2.0;
        w.mul_add(z * (q - z) / (more * z.mul_add(-2.0, q)), w)
    })
}

pub fn w0(x: Expr<'_>) -> Expr<'_> {
    let general = || {
        let log = ln_1p(x);
        let guess = log.mul_add(-ln_1p(log) / (log + 2.0), log);
        x.unless(x.abs().above(two_to(-60)) & x.is_finite(), refined(guess, |w| ln_plus(x / w, -w)))
    };
    either(x.below(-0.25), || near_branch_point(x, 1.0), general)
}

pub fn wm1(x: Expr<'_>) -> Expr<'_> {
    let general = || {
        let log = ln(-x);
        let second = ln_plus(-log, 0.0);
        let value = refined(log - second + second / log, |w| -ln_plus(-w, w - log));
        log.unless(x.below(0.0), value)
    };
    either(x.below(-0.25), || near_branch_point(x, -1.0), general)
}

/// Halley's iteration on `w = factor exp(shift - w)`.
fn halley<'b>(guess: Complex<'b>, factor: Complex<'b>, shift: Complex<'b>) -> [Expr<'b>; 2] {
    let like = guess.re;
    let [re, im, _] = repeat_while(
        like.literal(12.0),
        [guess.re, guess.im, like.literal(INFINITY)],
        // The error after a step is about its cube.
        |[re, im, step]| step.above(re.abs().max(im.abs()).min(1.0) * like.by_format(1e-3, 1e-6)),
        |_, [re, im, _]| {
            let w = Complex { re, im };
            let miss = w - factor.times(complex::exp(shift - w));
            let more = w + w.literal(1.0, 0.0);
            let bend = (w + w.literal(2.0, 0.0)).times(miss).times(more.recip()).map(|part| part * 0.5);
            let step = miss.times((more - bend).recip());
            [re - step.re, im - step.im, step.extent()]
        },
    );
    [re, im]
}

/// Off the real branches.
fn complex_value<'b>(z: Complex<'b>, k: Expr<'b>) -> [Expr<'b>; 2] {
    let (is_principal, one) = (k.equals(0.0), z.literal(1.0, 0.0));
    let square = Complex { re: from_branch_point(z.re), im: z.im }.map(|part| part * (2.0 * E));
    let p = complex::sqrt(square);
    let meets_branch_point = is_principal | k.equals(k.literal(-1.0).negated_if(z.im.bits().below(0)));
    let by_series = p.map(|part| part.negated_if(!is_principal)).polynomial(&constants::BRANCH_POINT);
    let is_near = |reach: f64| meets_branch_point & square.norm().below(reach.powi(4));

    let iterated = || {
        let log = complex::ln(z);
        let turned = Complex { im: k.mul_add(TAU, log.im), ..log };
        let is_small = is_principal & z.extent().below(3.0);
        let moderate = || {
            // Iacono and Boyd's approximation (2017).
            let y = p.map(|part| part * FRAC_1_SQRT_2);
            let above = complex::ln(one + y.map(|part| part * 1.14956));
            let below = complex::ln(one + complex::ln(one + y).map(|part| part * 0.45496));
            ((above - below).map(|part| part * 2.036) - one).unless(z.extent().below(0.1), z).parts()
        };
        let asymptotic = || {
            let second = complex::ln(turned);
            (turned - second + second.times(turned.recip())).parts()
        };
        let [re, im] = branch(is_small, moderate, asymptotic);
        let guess = Complex { re, im }.unless(is_near(1.2), by_series);
        let found = halley(guess, one.unless(is_small, z), log.unless(is_small, z.literal(0.0, 0.0)));
        let is_limit = z.is_zero() | z.is_infinite() | k.abs().above(two_to(60));
        Complex { re: found[0], im: found[1] }
            .unless(is_limit, guess.unless(!log.re.is_finite(), turned))
            .parts()
    };
    branch(is_near(0.4), || by_series.parts(), iterated)
}

/// Branch `k` is the real part of the second number.
pub fn lambert_w<'b>(z: Complex<'b>, k: Complex<'b>) -> Complex<'b> {
    let (x, k) = (z.re, k.re);
    let is_lower = k.equals(k.literal(-1.0).negated_if(z.im.bits().below(0))) & x.below(0.0);
    let is_real = z.im.equals(0.0) & x.at_least(least(x)) & (k.equals(0.0) | is_lower);
    let real = || [either(is_lower, || wm1(x), || w0(x)), z.im.negated_if(is_lower)];
    let [re, im] = branch(is_real, real, || complex_value(z, k));
    Complex { re, im }.unless(!(k.is_whole() & k.is_finite()), z.literal(NAN, NAN))
}
