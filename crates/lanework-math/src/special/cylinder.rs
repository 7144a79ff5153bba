//! The Bessel functions J and Y of any real order, and the spherical ones, by the recurrence 10.6.1.

use lanework_ir::Unary;

use super::{
    INFINITY, MOST_ORDER, NAN,
    bessel::{first_two_j, first_two_y},
    fractional::y_and_j,
    turns::sin_cos_pi,
};
use crate::{
    expr::Expr,
    float::two_to,
    flow::{either, repeat, repeat_while},
    pair::Pair,
    trig::sin_cos,
};

/// The orders from `least` in `steps` of one, at a positive finite `x`.
#[derive(Clone, Copy)]
pub struct Ladder<'b> {
    pub least: Expr<'b>,
    steps: Expr<'b>,
    x: Expr<'b>,
}

impl<'b> Ladder<'b> {
    /// From within a half of zero.
    pub fn to(order: Expr<'b>, x: Expr<'b>) -> Self {
        let steps = order.unary(Unary::RoundTiesEven);
        Self { least: order - steps, steps, x }
    }

    /// The top value from the two lowest, where `next = (2 order / x) current + sign previous`. That is stable for Y and
    /// K, and for J below the turning point.
    pub fn climb(self, [first, second]: [Expr<'b>; 2], sign: f64) -> Expr<'b> {
        // The rounding of `2 / x` would add up over the steps.
        let factor = Pair::from(self.x.literal(2.0)).over(self.x.into());
        let factor = factor.unless(factor.low.is_nan(), self.x.literal(INFINITY).into());
        let [_, top] = repeat_while(
            self.steps - 1.0,
            [first, second],
            |[_, current]| current.is_finite(),
            |round, [previous, current]| {
                let order = self.least + (round + 1.0);
                [current, order.mul_add(factor.high, order * factor.low).mul_add(current, previous * sign)]
            },
        );
        top.unless(self.steps.equals(0.0), first)
    }

    /// J at the top. Past the turning point, the ratios of neighbours are found downward from far enough above it.
    fn first_kind(self, lowest @ [first, second]: [Expr<'b>; 2]) -> Expr<'b> {
        let Self { least, steps, x } = self;
        let descend = || {
            let rounds =
                steps + x.sqrt().mul_add(x.by_format(2.0, 3.0), x.by_format(7.0, 14.0)).unary(Unary::Ceil);
            // The product starts high, so that it underflows no sooner than the result.
            let headroom = two_to(x.bias() / 2);
            let [ratio, product] =
                repeat(rounds, [x.literal(0.0), x.literal(headroom)], |round, [ratio, product]| {
                    let step = rounds - round;
                    let divisor = x.mul_add(-ratio, (least + step) * 2.0);
                    let ratio = x / divisor.unless(divisor.equals(0.0), x * x.epsilon());
                    [ratio, product.unless(step.at_most(steps), product * ratio)]
                });
            // One of the two lowest may be near a zero, so both have a say.
            product * (second.mul_add(ratio, first) / ratio.mul_add(ratio, 1.0)) * headroom.recip()
        };
        either(steps.equals(0.0) | (least + steps).at_most(x), || self.climb(lowest, -1.0), descend)
    }
}

/// `ordinary()` where a recurrence can reach, for an order and an `x` that are not negative. `at_zero` is also the value
/// far below the turning point.
fn or_limit<'b>(
    order: Expr<'b>,
    x: Expr<'b>,
    at_zero: Expr<'b>,
    ordinary: impl FnOnce() -> Expr<'b>,
) -> Expr<'b> {
    let limit = || {
        let is_early = x.at_least(0.0) & x.at_most(order * 0.9);
        x.literal(NAN)
            .unless(is_early, at_zero)
            .unless(x.equals(INFINITY), 0.0)
            .unless(!order.is_finite(), NAN)
    };
    either(x.is_positive_and_finite() & order.at_most(MOST_ORDER), ordinary, limit)
}

/// `weights[0] J + weights[1] Y`, of a positive order that is not whole. A term of no weight may be infinite.
fn mixture<'b>(order: Expr<'b>, x: Expr<'b>, [of_j, of_y]: [Expr<'b>; 2]) -> Expr<'b> {
    let weighted = |weight: Expr<'b>, value: &dyn Fn() -> Expr<'b>| {
        either(weight.equals(0.0), || x.literal(0.0), || weight * value())
    };
    or_limit(order, x, weighted(of_y, &|| x.literal(-INFINITY)), || {
        let ladder = Ladder::to(order, x);
        let [y, next_y, j, next_j] = y_and_j(ladder.least, x);
        weighted(of_j, &|| ladder.first_kind([j, next_j]))
            + weighted(of_y, &|| ladder.climb([y, next_y], -1.0))
    })
}

/// The cosine and sine by which a negative order mixes the two kinds (10.4.7).
fn turn(order: Expr<'_>) -> [Expr<'_>; 2] {
    let [sin, cos] = sin_cos_pi((-order).max(0.0));
    [cos, sin]
}

pub fn bessel_j<'b>(order: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let (n, size) = (order.abs(), x.abs());
    let whole = || {
        let at_zero = x.literal(0.0).unless(n.equals(0.0), 1.0);
        or_limit(n, size, at_zero, || Ladder::to(n, size).first_kind(first_two_j(size)))
            .negated_if(n.is_odd() & (order.below(0.0) ^ x.bits().below(0)))
    };
    let [cos, sin] = turn(order);
    either(order.is_whole(), whole, || mixture(n, x, [cos, -sin]))
}

pub fn bessel_y<'b>(order: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let n = order.abs();
    let whole = || {
        or_limit(n, x, x.literal(-INFINITY), || Ladder::to(n, x).climb(first_two_y(x), -1.0))
            .negated_if(n.is_odd() & order.below(0.0))
    };
    let [cos, sin] = turn(order);
    either(order.is_whole(), whole, || mixture(n, x, [sin, cos]))
}

/// A spherical function of `|x|`, from the ladder and the sine and cosine.
fn spherical<'b>(
    n: Expr<'b>,
    x: Expr<'b>,
    at_zero: Expr<'b>,
    top: impl FnOnce(Ladder<'b>, [Expr<'b>; 2]) -> Expr<'b>,
) -> Expr<'b> {
    let ladder = Ladder { least: x.literal(0.5), steps: n, x: x.abs() };
    or_limit(n, x.abs(), at_zero, || top(ladder, sin_cos(x.abs()))).unless(!n.is_natural(), NAN)
}

pub fn spherical_j<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let at_zero = x.literal(0.0).unless(n.equals(0.0), 1.0);
    spherical(n, x, at_zero, |ladder, [sin, cos]| {
        let first = sin / ladder.x;
        ladder.first_kind([first, (first - cos) / ladder.x])
    })
    .negated_if(n.is_odd() & x.below(0.0))
}

pub fn spherical_y<'b>(n: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    spherical(n, x, x.literal(-INFINITY), |ladder, [sin, cos]| {
        let first = -cos / ladder.x;
        ladder.climb([first, (first - sin) / ladder.x], -1.0)
    })
    .negated_if(!n.is_odd() & x.below(0.0))
}
