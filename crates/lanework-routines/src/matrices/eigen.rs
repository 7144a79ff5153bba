//! The Hermitian eigenproblem, by implicit QR steps with Wilkinson's shift on the tridiagonal form.
//!
//! It deflates from the bottom, keeps each cosine positive, and ends a block with its greater eigenvalue first. So the
//! eigenvalues come in nalgebra's order, and their vectors with its signs.

use lanework_math::Expr;

use super::householder::Reflections;
use crate::entry::{Scale, epsilon, least_normal};
use crate::matrix::Matrix;

/// For one eigenvalue, which usually takes two or three.
const MAX_STEPS: i32 = 60;

/// A real symmetric matrix, and the vectors that it is written in.
struct Tridiagonal<'c> {
    diagonal: Matrix<'c>,
    /// Entry `i` joins rows `i - 1` and `i`. The first and the last are spare.
    couplings: Matrix<'c>,
    basis: Option<Matrix<'c>>,
}

/// The eigenvalues and perhaps the vectors, of a matrix that is zero above its diagonal and is overwritten. They are
/// NaN if an entry is not finite.
pub fn decompose<'c>(a: &Matrix<'c>, wants_vectors: bool) -> (Matrix<'c>, Option<Matrix<'c>>) {
    let (code, n, scale) = (a.code, a.rows, a.normalise());
    let form = Tridiagonal::of(a, wants_vectors);
    let is_solved = code.fold_back(1, n, code.constant(true), |is_solved, last| {
        let changed = Vec::from_iter([&form.diagonal, &form.couplings].into_iter().chain(&form.basis));
        let step = |(steps, changed): (Expr<'c>, _)| {
            form.step(last);
            (steps + 1, changed)
        };
        code.repeat(
            (code.index(0), changed),
            |(steps, _)| !form.splits_at(last) & steps.below(MAX_STEPS),
            step,
        );
        is_solved & form.splits_at(last)
    });
    let scale = scale.unless(!is_solved, f64::NAN);
    form.diagonal.multiply_by(scale);
    if let Some(basis) = &form.basis {
        basis.multiply_by(scale.literal(1.0).unless(scale.is_nan(), f64::NAN));
    }
    (form.diagonal, form.basis)
}

impl<'c> Tridiagonal<'c> {
    fn of(a: &Matrix<'c>, wants_vectors: bool) -> Self {
        let (code, n, reflections) = (a.code, a.rows, Reflections::tridiagonal(a));
        let (diagonal, couplings) = (a.reals(n), a.reals(n + 1));
        let basis = wants_vectors.then(|| reflections.product(n));
        diagonal.fill(|i, _| a.get(i, i).re.into());
        [0, n].into_iter().for_each(|spare| couplings.set(spare, 0, a.zero.re));
        code.fold(1, n, a.zero.re.literal(1.0), |sign, j| {
            let coupling = reflections.heads.at(j - 1);
            let is_negative = coupling.below(0.0);
            let sign = sign.negated_if(is_negative);
            couplings.set(j, 0, coupling.negated_if(is_negative));
            if let Some(basis) = &basis {
                code.each(0, n, |i| basis.set(i, j, basis.get(i, j) * sign));
            }
            sign
        });
        Self { diagonal, couplings, basis }
    }

    /// Whether the coupling above row `i` is negligible, or no number. The square of any other is a normal number.
    fn splits_at(&self, i: Expr<'c>) -> Expr<'c> {
        let (coupling, beside) =
            (self.couplings.at(i), self.diagonal.at(i - 1).abs() + self.diagonal.at(i).abs());
        !coupling.abs().above(beside * epsilon(beside) + least_normal(beside).sqrt())
    }

    /// One step on the block that ends with row `last`. Rows before that block get the identity, so that all threads
    /// run the same code on the same addresses.
    fn step(&self, last: Expr<'c>) {
        let Self { diagonal, couplings, basis } = self;
        let (code, zero) = (diagonal.code, diagonal.zero.re);
        let first = code.fold(1, last, code.index(0), |first, i| first.unless(self.splits_at(i), i));
        // The eigenvalues of the last two rows are these far from the last entry.
        let (half_gap, coupling) = ((diagonal.at(last - 1) - diagonal.at(last)) * 0.5, couplings.at(last));
        let far = half_gap.abs() + (half_gap * half_gap + coupling * coupling).sqrt();
        let (near, rises) = (coupling * coupling / far, half_gap.below(0.0));
        let (shift, is_pair) = (diagonal.at(last) - near.negated_if(rises), (first + 1).equals(last));
        code.fold(0, last, (zero, zero), |(x, y), i| {
            let (upper, lower, coupling) = (diagonal.at(i), diagonal.at(i + 1), couplings.at(i + 1));
            let (begins, has_begun) = (i.equals(first), first.below(i));
            let lead = (upper - shift).unless(is_pair, far.unless(rises, near));
            let (x, y) = (
                zero.unless(has_begun, x).unless(begins, lead),
                zero.unless(has_begun, y).unless(begins, coupling),
            );
            let (cosine, sine, length) = rotation(x, y);
            couplings.set(i, 0, couplings.at(i).unless(has_begun, length));
            let mixed = sine * (lower - upper) + cosine * coupling * 2.0;
            let (coupling, next) =
                ((cosine * mixed - coupling).unless(is_pair & begins, 0.0), couplings.at(i + 2));
            diagonal.set(i, 0, upper + sine * mixed);
            diagonal.set(i + 1, 0, lower - sine * mixed);
            couplings.set(i + 1, 0, coupling);
            couplings.set(i + 2, 0, next * cosine);
            if let Some(basis) = basis {
                basis.mix_columns(i, i + 1, |p, q| [p * cosine + q * sine, q * cosine - p * sine]);
            }
            (coupling, next * sine)
        });
    }
}

/// The cosine and sine that turn `(x, y)` onto the first axis, and where it lands.
fn rotation<'c>(x: Expr<'c>, y: Expr<'c>) -> (Expr<'c>, Expr<'c>, Expr<'c>) {
    let (scale, is_there) = (Scale::of(x.abs().max(y.abs())), y.equals(0.0));
    let (along, across) = ((x * scale.down).unless(is_there, 1.0), y * scale.down);
    let length = (along * along + across * across).sqrt().negated_if(along.below(0.0));
    (along / length, across / length, (length * scale.up).unless(is_there, x))
}
