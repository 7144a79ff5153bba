//! Singular values, by Jacobi's rotations of columns, and least squares.

use lanework_math::Expr;

use super::householder::Reflections;
use crate::entry::{Entry, epsilon, hypot};
use crate::matrix::Matrix;
use crate::network::sort_with_columns;

/// About ten are usual.
const MAX_SWEEPS: i32 = 60;

/// `A V = W` for a matrix that is not wide, where `V` is unitary and the columns of `W` are orthogonal.
pub struct Singular<'c> {
    /// `W`, up to a factor.
    columns: Matrix<'c>,
    /// Their lengths, which fall.
    lengths: Matrix<'c>,
    /// That factor, or NaN if there is no answer.
    scale: Expr<'c>,
    rotations: Option<Matrix<'c>>,
}

impl<'c> Singular<'c> {
    pub fn of(a: Matrix<'c>, wants_vectors: bool) -> Self {
        let (code, n, scale) = (a.code, a.columns, a.normalise());
        let rotations = wants_vectors.then(|| a.identity(n, n));
        let changed = Vec::from_iter([&a].into_iter().chain(&rotations));
        let ((_, has_turned), _) = code.repeat(
            ((code.index(0), code.constant(true)), changed.clone()),
            |&((sweeps, has_turned), _)| has_turned & sweeps.below(MAX_SWEEPS),
            |((sweeps, _), state)| {
                let has_turned = code.fold(0, n - 1, code.constant(false), |any, p| {
                    code.fold(p + 1, n, any, |any, q| any | turn(&changed, p, q))
                });
                ((sweeps + 1, has_turned), state)
            },
        );
        let lengths = a.reals(n);
        lengths.fill(|j, _| {
            let (scale, squares) = a.scaled_squares(j, code.index(0), code.index(0));
            (squares.sqrt() * scale.up).into()
        });
        sort_with_columns(&lengths, true, if wants_vectors { &changed } else { &[] });
        Self { columns: a, lengths, scale: scale.unless(has_turned, f64::NAN), rotations }
    }

    pub fn values(&self) -> Vec<Expr<'c>> {
        (0..self.lengths.rows).map(|k| self.lengths.at(k) * self.scale).collect()
    }

    /// `U`, with so many columns, and `V`. Reflections make `U` orthonormal even where singular values are zero.
    pub fn vectors(self, columns: i32) -> (Matrix<'c>, Matrix<'c>) {
        let one = self.scale.literal(1.0).unless(self.scale.is_nan(), f64::NAN);
        let reflections = Reflections::triangular(&self.columns);
        let (u, v) = (reflections.product(columns), self.rotations.expect("vectors were asked for"));
        u.multiply_by(one);
        v.fill(|i, j| v.get(i, j) * one.negated_if(reflections.heads.at(j).below(0.0)));
        (u, v)
    }

    /// The shortest `x` that brings `A x` nearest to `b`, or to the identity, and the rank. Singular values up to
    /// `cutoff` times the largest count as zero. With `is_adjoint`, it is the adjoint of `A` that was decomposed.
    pub fn solve(
        &self,
        is_adjoint: bool,
        b: Option<&Matrix<'c>>,
        cutoff: Expr<'c>,
    ) -> (Matrix<'c>, Expr<'c>) {
        let (w, v) = (&self.columns, self.rotations.as_ref().expect("vectors were asked for"));
        let (code, count, least) = (w.code, w.columns, self.lengths.at(0) * cutoff);
        let divisor = |k: Expr<'c>| {
            let length = self.lengths.at(k);
            length.unless(length.at_most(least), f64::INFINITY)
        };
        w.fill(|i, k| w.get(i, k) / divisor(k));
        let (left, right) = if is_adjoint { (v, w) } else { (w, v) };
        let (x, shares) = (w.sibling(right.rows, b.map_or(left.rows, |b| b.columns)), w.sibling(count, 1));
        code.each(0, x.columns, |j| {
            shares.fill(|k, _| {
                let overlap = match b {
                    Some(b) => {
                        code.fold(0, b.rows, w.zero, |sum, i| sum + left.get(i, k).conj() * b.get(i, j))
                    }
                    None => left.get(j, k).conj(),
                };
                overlap / self.scale / divisor(k)
            });
            code.each(0, x.rows, |i| {
                x.set(i, j, code.fold(0, count, w.zero, |sum, k| sum + right.get(i, k) * shares.get(k, 0)));
            });
        });
        let counted = |rank: Expr<'c>, k| rank.unless(self.lengths.at(k).above(least), rank + 1);
        (x, code.fold(0, count, code.index(0), counted))
    }
}

/// Makes two columns of the first matrix orthogonal, turns those of the others alike, and says whether they were not.
fn turn<'c>(matrices: &[&Matrix<'c>], p: Expr<'c>, q: Expr<'c>) -> Expr<'c> {
    let (a, zero) = (matrices[0], matrices[0].zero);
    let sum = |((first, second), overlap): ((Expr<'c>, Expr<'c>), Entry<'c>), i| {
        let (x, y) = (a.get(i, p), a.get(i, q));
        ((first + x.square(), second + y.square()), overlap + x.conj() * y)
    };
    let ((first, second), overlap) = a.code.fold(0, a.rows, ((zero.re, zero.re), zero), sum);
    let (size, unit) = (overlap.modulus(), epsilon(zero.re));
    // A column that is only rounding error would shrink for ever, and never be orthogonal.
    let is_skew = size.above(first.sqrt() * second.sqrt() * (unit * f64::from(a.rows).sqrt()));
    let turns = is_skew & first.min(second).above(unit.powi(4));
    let half_gap = (second - first) * 0.5;
    let reach = (half_gap.abs() + hypot(half_gap, size)).negated_if(half_gap.below(0.0));
    let tangent = overlap / reach.unless(!turns, f64::INFINITY);
    let cosine = (tangent.square() + 1.0).sqrt().recip();
    let sine = tangent * cosine;
    for matrix in matrices {
        matrix.mix_columns(p, q, |x, y| [x * cosine - sine.conj() * y, y * cosine + sine * x]);
    }
    turns
}
