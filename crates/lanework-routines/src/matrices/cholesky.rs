//! Cholesky's factor.

use lanework_math::Expr;

use crate::matrix::Matrix;

/// Replaces the lower triangle by `L`, and says whether no pivot was zero or negative. A NaN goes through.
pub fn factor<'c>(a: &Matrix<'c>) -> Expr<'c> {
    let code = a.code;
    code.fold(0, a.rows, code.constant(true), |is_definite, j| {
        let pivot = code.fold(0, j, a.get(j, j).re, |rest, k| rest - a.get(j, k).square());
        let root = pivot.sqrt();
        a.set(j, j, a.zero.like(root));
        code.each(j + 1, a.rows, |i| {
            let rest = code.fold(0, j, a.get(i, j), |rest, k| rest - a.get(i, k) * a.get(j, k).conj());
            a.set(i, j, rest / root);
        });
        is_definite & !pivot.at_most(0.0)
    })
}
