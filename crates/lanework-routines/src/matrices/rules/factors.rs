//! The forward rules of the decompositions. Where a basis is free to turn, its tangent does not turn it.

use lanework_math::Expr;

use super::RuleInputs;
use super::algebra::Algebra;
use crate::entry::Entry;
use crate::matrices::lists::{Lists, Reading};
use crate::matrix::Matrix;
use crate::routine::Algorithm;

/// `i` times the imaginary part.
fn imaginary(entry: Entry<'_>) -> Entry<'_> {
    Entry { re: entry.re.literal(0.0), ..entry }
}

/// `U`, the singular values and `V`, with so many columns each.
fn read_svd<'c>(lists: &mut Lists<'_, 'c>, [m, n]: [i32; 2], [left, right]: [i32; 2]) -> [Matrix<'c>; 3] {
    [lists.read(m, left, Reading::Whole), lists.read_reals(m.min(n)), lists.read(right, n, Reading::Adjoint)]
}

impl<'c> RuleInputs<'_, 'c> {
    pub(super) fn of_factors(&mut self, a: &Matrix<'c>, da: &Matrix<'c>) -> Vec<Vec<Expr<'c>>> {
        use Algorithm::*;
        let ([m, n, sides], algorithm) = (self.shape(), self.routine.algorithm);
        let (Self { algebra, operands, results, linear, .. }, k) = (self, m.min(n));
        let read_eigen = |it: &mut Lists<'_, 'c>| (it.read_reals(n), it.read(n, n, Reading::Whole));
        match algorithm {
            Cholesky => {
                let l = results.read(n, n, Reading::Whole);
                let half_way = algebra.solve(SolveLower, &l, &da.hermitian());
                let inner = algebra.solve(SolveLower, &l, &half_way.adjoint());
                let lower = inner.map(|i, j, own| match i.cmp(&j) {
                    std::cmp::Ordering::Less => a.zero,
                    std::cmp::Ordering::Equal => own.like(own.re * 0.5),
                    std::cmp::Ordering::Greater => own,
                });
                vec![linear.whole(&algebra.times(&l, &lower))]
            }
            Eigenvalues | UnsortedEigenvalues => {
                let whole = if algorithm == Eigenvalues { Eigen } else { UnsortedEigen };
                let (_, v) = algebra.call(whole, (a, None, None), read_eigen);
                vec![algebra.between(&v, &da.hermitian(), &v).diagonal()]
            }
            Eigen | UnsortedEigen => {
                let (values, v) = read_eigen(results);
                let inner = algebra.between(&v, &da.hermitian(), &v);
                let turn =
                    inner.map(|i, j, own| if i == j { a.zero } else { own / (values.at(j) - values.at(i)) });
                vec![inner.diagonal(), linear.whole(&algebra.times(&v, &turn))]
            }
            Qr | CompleteQr => {
                let inner = if algorithm == Qr { k } else { m };
                let (q, r) = (results.read(m, inner, Reading::Whole), results.read(inner, n, Reading::Whole));
                let (dq, dr) = algebra.qr(&q.leading(m, k), &r.leading(k, n), da);
                let dr = r.map(|i, j, _| if i <= j && i < k { dr.get(i, j) } else { a.zero });
                vec![linear.whole(&algebra.completed(&q, dq)), linear.whole(&dr)]
            }
            Svd | CompleteSvd => {
                let [u, s, v] = read_svd(results, [m, n], if algorithm == Svd { [k, k] } else { [m, n] });
                let (thin_u, thin_v) = (u.leading(m, k), v.leading(n, k));
                let inner = algebra.between(&thin_u, da, &thin_v);
                let du = algebra.singular_vectors([&thin_u, &s, &thin_v], da, &inner, true);
                let dv =
                    algebra.singular_vectors([&thin_v, &s, &thin_u], &da.adjoint(), &inner.adjoint(), false);
                let (du, dv) = (algebra.completed(&u, du), algebra.completed(&v, dv));
                vec![linear.whole(&du), inner.diagonal(), linear.adjoint(&dv)]
            }
            PseudoInverse => {
                vec![linear.whole(&algebra.pseudo_inverse(a, &results.read(n, m, Reading::Whole), da))]
            }
            LeastSquares => {
                let (b, db) =
                    (operands.read(m, sides, Reading::Whole), linear.read(m, sides, Reading::Whole));
                let p = algebra.call(PseudoInverse, (a, None, Some(operands.rest[0])), |it| {
                    it.read(n, m, Reading::Whole)
                });
                let dx = algebra.times(&algebra.pseudo_inverse(a, &p, da), &b).plus(&algebra.times(&p, &db));
                vec![linear.whole(&dx), algebra.singular_values(a, da)]
            }
            SingularValues => vec![algebra.singular_values(a, da)],
            _ => unreachable!("`{}` is no decomposition with a rule", algorithm.name()),
        }
    }
}

/// Each but the first gives tangents.
impl Algebra<'_> {
    /// `U* A V`.
    fn between<'c>(&self, u: &Matrix<'c>, a: &Matrix<'c>, v: &Matrix<'c>) -> Matrix<'c> {
        self.times(&u.adjoint(), &self.times(a, v))
    }

    /// Of an orthonormal basis, given that of its first columns.
    fn completed<'c>(&self, q: &Matrix<'c>, first: Matrix<'c>) -> Matrix<'c> {
        let count = first.columns;
        if count == q.columns {
            return first;
        }
        let rest = q.made(q.rows, q.columns - count, |i, j| q.get(i, count + j));
        let rest = self.times(&q.leading(q.rows, count), &self.times(&first.adjoint(), &rest));
        q.map(|i, j, _| if j < count { first.get(i, j) } else { -rest.get(i, j - count) })
    }

    fn qr<'c>(&self, q: &Matrix<'c>, r: &Matrix<'c>, da: &Matrix<'c>) -> (Matrix<'c>, Matrix<'c>) {
        let (k, square) = (q.columns, r.leading(q.columns, q.columns));
        let x =
            self.solve(Algorithm::SolveLower, &square.adjoint(), &da.leading(q.rows, k).adjoint()).adjoint();
        let inner = self.times(&q.adjoint(), &x);
        let turn = inner.map(|i, j, own| {
            if i == j {
                imaginary(own)
            } else if i > j {
                own
            } else {
                -inner.get(j, i).conj()
            }
        });
        let dq = x.minus(&self.times(q, &inner.minus(&turn)));
        (dq, self.times(&q.adjoint(), da).minus(&self.times(&turn, r)))
    }

    fn singular_values<'c>(&self, a: &Matrix<'c>, da: &Matrix<'c>) -> Vec<Expr<'c>> {
        let (shape, k) = ([a.rows, a.columns], a.rows.min(a.columns));
        let [u, _, v] = self.call(Algorithm::Svd, (a, None, None), |it| read_svd(it, shape, [k, k]));
        self.between(&u, da, &v).diagonal()
    }

    /// Of `U`. `inner` is `U* dA V`. One of the two sides takes the change of phase.
    fn singular_vectors<'c>(
        &self,
        [u, s, v]: [&Matrix<'c>; 3],
        da: &Matrix<'c>,
        inner: &Matrix<'c>,
        takes_phase: bool,
    ) -> Matrix<'c> {
        let turn = inner.map(|i, j, own| match (s.at(i), s.at(j)) {
            (s_i, _) if i == j && takes_phase && own.im.is_some() => imaginary(own) / s_i,
            _ if i == j => u.zero,
            (s_i, s_j) => (own * s_j + inner.get(j, i).conj() * s_i) / (s_j - s_i) / (s_j + s_i),
        });
        let within = self.times(u, &turn);
        if u.rows == u.columns {
            return within;
        }
        within.plus(&self.times(da, v).minus(&self.times(u, inner)).map(|_, j, own| own / s.at(j)))
    }

    /// At a constant rank.
    fn pseudo_inverse<'c>(&self, a: &Matrix<'c>, p: &Matrix<'c>, da: &Matrix<'c>) -> Matrix<'c> {
        // No product is a square of the longer side.
        if a.rows < a.columns {
            return self.pseudo_inverse(&a.adjoint(), &p.adjoint(), &da.adjoint()).adjoint();
        }
        let (moved, back) = (self.times(p, da), da.adjoint());
        let outside_range = back.minus(&self.times(&self.times(&back, a), p));
        let lifted = self.times(&moved.adjoint(), p);
        let in_kernel = lifted.minus(&self.times(&self.times(p, a), &lifted));
        self.times(&self.times(p, &p.adjoint()), &outside_range)
            .plus(&in_kernel)
            .minus(&self.times(&moved, p))
    }
}
