//! The complete elliptic integrals, of the parameter `m = k²`.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2};

use super::{INFINITY, constants::integrals as constants};
use crate::{expr::Expr, float::Series, flow::either, logarithm::ln};

/// `head + t A(t) - (singular + t B(t)) ln t`, for `t = 1 - m ≤ 1`.
fn fitted<'b>(t: Expr<'b>, [head, singular]: [f64; 2], [a, b]: [&Series; 2]) -> Expr<'b> {
    t.mul_add(t.polynomial(b), singular).mul_add(-ln(t), t.mul_add(t.polynomial(a), head))
}

/// `t`, or its inverse where `m` is negative (19.7.2).
fn reduced(t: Expr<'_>) -> Expr<'_> {
    either(t.above(1.0), || t.recip(), || t)
}

fn reduced_k(t: Expr<'_>) -> Expr<'_> {
    fitted(reduced(t), [2.0 * LN_2, 0.5], [&constants::K_A, &constants::K_B])
}

pub fn k_of_complement(t: Expr<'_>) -> Expr<'_> {
    let value = reduced_k(t);
    either(
        t.at_least(1.0),
        || (value / t.sqrt()).unless(t.equals(1.0), FRAC_PI_2).unless(t.equals(INFINITY), 0.0),
        || value,
    )
}

pub fn k(m: Expr<'_>) -> Expr<'_> {
    k_of_complement(1.0 - m)
}

pub fn e(m: Expr<'_>) -> Expr<'_> {
    let t = 1.0 - m;
    let value = fitted(reduced(t), [1.0, 0.0], [&constants::E_A, &constants::E_B]);
    let of_negative = || (value * t.sqrt()).unless(t.equals(1.0), FRAC_PI_2).unless(t.equals(INFINITY), t);
    either(t.at_least(1.0), of_negative, || value.unless(t.equals(0.0), 1.0))
}

pub fn d(m: Expr<'_>) -> Expr<'_> {
    let t = 1.0 - m;
    let value = fitted(reduced(t), [2.0 * LN_2 - 1.0, 0.5], [&constants::D_A, &constants::D_B]);
    let of_negative = || {
        // This is K - D of the inverse, written so that nothing cancels.
        let inverse = t.recip();
        let e = fitted(inverse, [1.0, 0.0], [&constants::E_A, &constants::E_B]);
        let difference = (e - inverse * value) / t.sqrt();
        difference.unless(t.equals(1.0), FRAC_PI_4).unless(t.equals(INFINITY), 0.0)
    };
    either(t.at_least(1.0), of_negative, || value)
}
