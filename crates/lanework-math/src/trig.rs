//! Sine, cosine and tangent.

use crate::{constants, expr::Expr, flow::unless_rarely, pair::Pair, reduction::reduce};

/// Both at once, since either may need either polynomial.
pub fn sin_cos(x: Expr<'_>) -> [Expr<'_>; 2] {
    let (quadrant, r) = reduce(x.abs());
    let square = r.high * r.high;
    let sine = r.high + (square * r.high).mul_add(square.polynomial(&constants::SIN), r.low);
    let cosine = square.mul_add(square.polynomial(&constants::COS), 1.0);
    let odd = (quadrant & 1).differs(0);
    [
        sine.unless(odd, cosine).negated_if((quadrant & 2).differs(0) ^ x.bits().below(0)),
        cosine.unless(odd, sine).negated_if(((quadrant + 1) & 2).differs(0)),
    ]
}

/// As [`sin_cos`], of an angle whose low part may be many turns.
pub fn sin_cos_of_pair(x: Pair<'_>) -> [Expr<'_>; 2] {
    let ([sin, cos], is_large) = (sin_cos(x.high), x.low.abs().above(x.low.epsilon().sqrt() / 4.0));
    let [low_sin, low_cos] = unless_rarely([x.low, x.low.literal(1.0)], is_large, || sin_cos(x.low));
    [cos.mul_add(low_sin, sin * low_cos), sin.mul_add(-low_sin, cos * low_cos)]
}

pub fn tan(x: Expr<'_>) -> Expr<'_> {
    let (quadrant, r) = reduce(x.abs());
    let square = Pair::product(r.high, r.high);
    let cube = square.times_float(r.high);
    let small = cube.low.mul_add(1.0 / 3.0, r.low.mul_add(square.high, r.low));
    let tangent =
        Pair::ordered_sum(r.high, cube.high.mul_add(square.high.polynomial(&constants::TAN), small));
    // In odd quadrants the result is -1 / tangent, corrected for the low part by a step of Newton's method.
    let inverse = -tangent.high.recip();
    let miss = inverse.mul_add(tangent.low, inverse.mul_add(tangent.high, 1.0));
    tangent
        .high
        .unless((quadrant & 1).differs(0), inverse.mul_add(miss, inverse))
        .negated_if(x.bits().below(0))
}
