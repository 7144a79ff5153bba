//! Determinants and inverses by Laplace's expansion: for the smallest matrices, quick, and exact on whole numbers.

use lanework_math::Expr;

use crate::entry::Entry;
use crate::matrix::{Matrix, positions};

fn without(list: &[i32], left_out: i32) -> Vec<i32> {
    list.iter().copied().filter(|&each| each != left_out).collect()
}

/// The determinant of some rows and columns. Minors that repeat are merged as they are built.
fn minor<'c>(a: &Matrix<'c>, rows: &[i32], columns: &[i32]) -> Entry<'c> {
    match (rows, columns) {
        ([], _) => a.zero.literal(1.0),
        (&[i], &[j]) => a.get(i, j),
        ([i, below @ ..], _) => {
            let term = |&j: &i32| a.get(*i, j) * minor(a, below, &without(columns, j));
            let add = |sum, (place, j)| if place % 2 == 1 { sum - term(j) } else { sum + term(j) };
            columns.iter().enumerate().skip(1).fold(term(&columns[0]), add)
        }
    }
}

pub fn determinant<'c>(a: &Matrix<'c>) -> Entry<'c> {
    let all = Vec::from_iter(0..a.rows);
    minor(a, &all, &all)
}

pub fn adjugate<'c>(a: &Matrix<'c>) -> Matrix<'c> {
    let (all, adjugate) = (Vec::from_iter(0..a.rows), a.sibling(a.rows, a.rows));
    for (i, j) in positions(a.rows, a.rows, false) {
        let cofactor = minor(a, &without(&all, j), &without(&all, i));
        adjugate.set(i, j, if (i + j) % 2 == 1 { -cofactor } else { cofactor });
    }
    adjugate
}

/// The inverse, and whether there is one.
pub fn inverse<'c>(a: &Matrix<'c>) -> (Matrix<'c>, Expr<'c>) {
    let (inverse, determinant) = (adjugate(a), determinant(a));
    inverse.fill(|i, j| inverse.get(i, j) / determinant);
    (inverse, !determinant.is_zero())
}
