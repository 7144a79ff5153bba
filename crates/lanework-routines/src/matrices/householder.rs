//! Householder's reflections, with LAPACK's signs: the QR decomposition, and the tridiagonal form.

use lanework_math::Expr;

use crate::entry::Entry;
use crate::matrix::Matrix;

/// Reflections `1 - tau v v*`. Each `v` lies in a column of a matrix, from `offset` rows below the diagonal down.
pub struct Reflections<'m, 'c> {
    vectors: &'m Matrix<'c>,
    offset: i32,
    taus: Matrix<'c>,
    /// The real number that each column was turned into.
    pub heads: Matrix<'c>,
}

impl<'m, 'c> Reflections<'m, 'c> {
    fn new(a: &'m Matrix<'c>, count: i32, offset: i32) -> Self {
        Self { vectors: a, offset, taus: a.sibling(count, 1), heads: a.reals(count) }
    }

    /// Leaves `R` above the diagonal; its diagonal is [`heads`](Self::heads).
    pub fn triangular(a: &'m Matrix<'c>) -> Self {
        let reflections = Self::new(a, a.rows.min(a.columns), 0);
        a.code.each(0, reflections.taus.rows, |k| {
            let tau = reflections.find(k);
            reflections.apply(k, tau.conj(), a, k + 1);
        });
        reflections
    }

    /// For a Hermitian matrix, of which it reads the lower triangle. It leaves the diagonal in place, and
    /// [`heads`](Self::heads) lie beside that.
    pub fn tridiagonal(a: &'m Matrix<'c>) -> Self {
        let (code, n) = (a.code, a.rows);
        let (reflections, w) = (Self::new(a, n - 1, 1), a.sibling(n, 1));
        code.each(0, n - 1, |k| {
            let (tau, top, v) = (reflections.find(k), k + 1, |i| a.get(i, k));
            let overlap = code.fold(top, n, a.zero, |overlap, i| {
                let sum = code.fold(top, i, v(i) * a.get(i, i).re, |sum, j| sum + a.get(i, j) * v(j));
                let product = tau * code.fold(i + 1, n, sum, |sum, j| sum + a.get(j, i).conj() * v(j));
                w.set(i, 0, product);
                overlap + product.conj() * v(i)
            });
            let half = (tau * overlap).re * 0.5;
            code.each(top, n, |i| {
                let (v_i, w_i) = (v(i), w.get(i, 0) - v(i) * half);
                w.set(i, 0, w_i);
                code.each(top, i + 1, |j| {
                    a.set(i, j, a.get(i, j) - v_i * w.get(j, 0).conj() - w_i * v(j).conj())
                });
            });
        });
        reflections
    }

    /// Replaces column `k` by the vector of the reflection that clears it, and gives its `tau`.
    fn find(&self, k: Expr<'c>) -> Entry<'c> {
        let (a, top) = (self.vectors, k + self.offset);
        let (scale, tail) = a.scaled_squares(k, top, top + 1);
        let (first, one) = (a.get(top, k) * scale.down, a.zero.literal(1.0));
        let is_clear = first.im.map_or(tail.equals(0.0), |im| tail.equals(0.0) & im.equals(0.0));
        let head = -(first.square() + tail).unless(is_clear, 1.0).sqrt().copysign(first.re);
        let gap = first - first.like(head);
        let (tau, inverse) = ((-gap / head).unless(is_clear, a.zero), one / gap);
        a.set(top, k, one);
        a.code.each(top + 1, a.rows, |i| a.set(i, k, a.get(i, k) * scale.down * inverse));
        self.taus.set(k, 0, tau);
        self.heads.set(k, 0, head.unless(is_clear, first.re) * scale.up);
        tau
    }

    /// Reflects the columns of `target` from `first` on.
    fn apply(&self, k: Expr<'c>, tau: Entry<'c>, target: &Matrix<'c>, first: Expr<'c>) {
        let (a, code, top) = (self.vectors, target.code, k + self.offset);
        code.each(first, target.columns, |j| {
            let head = target.get(top, j);
            let share =
                tau * code.fold(top + 1, a.rows, head, |sum, i| sum + a.get(i, k).conj() * target.get(i, j));
            target.set(top, j, head - share);
            code.each(top + 1, a.rows, |i| target.set(i, j, target.get(i, j) - a.get(i, k) * share));
        });
    }

    /// The first columns of their product.
    pub fn product(&self, columns: i32) -> Matrix<'c> {
        let q = self.vectors.identity(self.vectors.rows, columns);
        q.code.each_back(0, self.taus.rows, |k| self.apply(k, self.taus.get(k, 0), &q, k + self.offset));
        q
    }
}
