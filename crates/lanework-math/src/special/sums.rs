//! Series and continued fractions, taken until they settle.

use super::INFINITY;
use crate::{expr::Expr, flow::repeat_while};

/// Far more than any needs where it is used.
const MOST_TERMS: f64 = 2000.0;

/// Whether `term` still changes `sum`.
pub fn matters<'b>(term: Expr<'b>, sum: Expr<'b>) -> Expr<'b> {
    term.abs().above(sum.abs() * (term.epsilon() / 16.0))
}

/// `1 + r(1) + r(1) r(2) + …`.
pub fn series<'b>(like: Expr<'b>, ratio: impl FnOnce(Expr<'b>) -> Expr<'b>) -> Expr<'b> {
    let [_, sum] = repeat_while(
        like.literal(MOST_TERMS),
        [like.literal(1.0); 2],
        |[term, sum]| matters(term, sum),
        |round, [term, sum]| {
            let term = term * ratio(round + 1.0);
            [term, sum + term]
        },
    );
    sum
}

/// `first + a(1) / (b(1) + a(2) / (b(2) + …))`, by Steed's method, which adds up the changes.
pub fn continued_fraction<'b>(first: Expr<'b>, terms: impl FnOnce(Expr<'b>) -> [Expr<'b>; 2]) -> Expr<'b> {
    let [.., sum] = repeat_while(
        first.literal(MOST_TERMS),
        [0.0, 1.0, INFINITY, 0.0].map(|start| first.literal(start)),
        |[_, _, change, sum]| matters(change, first + sum),
        |round, [inverse, carried, _, sum]| {
            let [a, b] = terms(round + 1.0);
            let inverse = a.mul_add(inverse, b).recip();
            let change = a * inverse * carried;
            [inverse, -inverse * change, change, sum + change]
        },
    );
    first + sum
}

/// `xᵃ e⁻ˣ / Γ(a, x)`, by Legendre's fraction.
pub fn legendres_fraction<'b>(a: Expr<'b>, x: Expr<'b>) -> Expr<'b> {
    let first = x - a + 1.0;
    continued_fraction(first, |k| [k * (a - k), k.mul_add(2.0, first)])
}
