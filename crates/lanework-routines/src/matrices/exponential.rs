//! The exponential, by scaling, Padé's approximant and squaring.
//!
//! The scale comes from the norms of powers, as Al-Mohy and Higham advise, so a large entry off the diagonal of a
//! triangular matrix costs no accuracy.

use lanework_ir::Type;
use lanework_math::Expr;

use super::elimination::{Triangle, eliminate, substitute};
use crate::entry::Scale;
use crate::matrix::Matrix;

/// Of the numerator, from the constant one on.
fn coefficients(degree: i32) -> Vec<f64> {
    let next = |last: &mut f64, k: i32| {
        *last *= f64::from(degree - k + 1) / f64::from((2 * degree - k + 1) * k);
        Some(*last)
    };
    [1.0].into_iter().chain((1..=degree).scan(1.0, next)).collect()
}

/// The exponent of a power of two that the greatest sum of a row is below.
fn norm_exponent<'c>(a: &Matrix<'c>) -> Expr<'c> {
    let (code, zero) = (a.code, a.zero.re);
    let row = |i| code.fold(0, a.columns, zero, |sum, j| sum + a.get(i, j).size());
    Scale::of(code.fold(0, a.rows, zero, |most, i| most.max(row(i)))).exponent + 1
}

/// It overwrites the matrix.
pub fn exponential<'c>(a: &Matrix<'c>) -> Matrix<'c> {
    let (code, n, real) = (a.code, a.rows, a.zero.re);
    // Each is exact to rounding up to a norm of `2^reach`.
    let (degree, reach) = real.by_format((7, 1), (13, 2));
    let halved = |times: Expr<'c>| real.literal(1.0).scaled(-times);

    // The sixth power must not overflow.
    let early = (norm_exponent(a) - (real.bias() / 6 - 1)).max(0);
    a.multiply_by(halved(early));
    let [second, fourth, sixth] = [(); 3].map(|()| a.sibling(n, n));
    second.set_to_product(a, a);
    fourth.set_to_product(&second, &second);
    sixth.set_to_product(&second, &fourth);
    let root = |power: &Matrix<'c>, order: i32| (norm_exponent(power).max(0) + (order - 1)) / order;
    let late = (root(&fourth, 4).max(root(&sixth, 6)) - reach).max(0);
    for (power, order) in [(a, 1), (&second, 2), (&fourth, 4), (&sixth, 6)] {
        power.multiply_by(halved(late * order));
    }

    // The even part takes the place of the fourth power, and the odd part over `a` that of the second.
    let (terms, high) = (coefficients(degree), a.sibling(n, 2));
    let combined = |i: Expr<'c>, j: Expr<'c>, lowest: usize| {
        let term = |power: &Matrix<'c>, order: usize| power.get(i, j) * real.literal(terms[lowest + order]);
        term(&sixth, 6) + term(&fourth, 4) + term(&second, 2)
    };
    let [even, odd] = [&fourth, &second];
    let column = a.sibling(n, 2);
    code.each(0, n, |j| {
        if degree > 7 {
            code.each(0, n, |i| high.set_run(i, code.index(0), &[combined(i, j, 6), combined(i, j, 7)]));
            column.set_to_product(&sixth, &high);
        }
        code.each(0, n, |i| {
            let parts = [0, 1].map(|parity| {
                let low = combined(i, j, parity) + a.zero.unless(i.equals(j), a.zero.literal(terms[parity]));
                if degree > 7 { column.get(i, parity as i32) + low } else { low }
            });
            even.set(i, j, parts[0]);
            odd.set(i, j, parts[1]);
        });
    });
    sixth.set_to_product(a, odd);
    a.fill(|i, j| even.get(i, j) - sixth.get(i, j));
    sixth.fill(|i, j| even.get(i, j) + sixth.get(i, j));
    eliminate(a, Some(&sixth));
    substitute(a, Triangle::Upper, &sixth);

    let square = |(left, result): (Expr<'c>, _)| {
        a.set_to_product(&sixth, &sixth);
        sixth.fill(|i, j| a.get(i, j));
        (left - 1, result)
    };
    code.repeat(((early + late).cast(Type::U32), &sixth), |(left, _)| left.above(0), square);
    sixth
}
