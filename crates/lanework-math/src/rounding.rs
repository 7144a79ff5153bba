//! The exact functions: rounding and the remainder.

use crate::{
    expr::{Expr, repeat_until},
    float::two_to,
};

pub fn round(x: Expr<'_>) -> Expr<'_> {
    // With a whole half, the float just below 0.5 would round up.
    let almost_half = 0.5 - two_to(-x.fraction_bits() - 2);
    (x + x.literal(almost_half).copysign(x)).trunc()
}

/// Long division. A round takes nearly a significand of quotient bits, so one is usually enough.
pub fn remainder<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    let divisor = y.abs();
    let defined = x.abs().below(f64::INFINITY) & divisor.above(0.0);
    let (significand, _) = divisor.split(1.0);
    let step = |rest: Expr<'b>| {
        let octave = (rest.bits() & x.literal(f64::INFINITY).bits()).bitcast(x.ty());
        let multiple = (significand * octave * two_to(1 - x.fraction_bits())).max(divisor);
        // The rounded quotient is right or one too great, and either way the difference is exact.
        let rest = (rest / multiple).trunc().mul_add(-multiple, rest);
        rest.unless(rest.below(0.0), rest + multiple)
    };
    repeat_until(x.abs().unless(!defined, f64::NAN), |rest| !divisor.at_most(rest), step).copysign(x)
}
