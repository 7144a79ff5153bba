//! Between lists of numbers and matrices.

use lanework_math::Expr;

use super::elimination::Triangle;
use crate::code::Code;
use crate::entry::Entry;
use crate::matrix::{Matrix, positions};

/// How a routine lists its matrices.
pub struct Lists<'a, 'c> {
    pub code: &'c Code,
    pub by_columns: bool,
    pub is_complex: bool,
    /// The operands that are not read yet.
    pub rest: &'a [Expr<'c>],
}

/// How an operand is put into a matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Whole,
    Adjoint,
    /// The rest is unspecified.
    Part(Triangle),
    /// The lower triangle with a real diagonal, and zeros above.
    Hermitian,
}

impl<'c> Lists<'_, 'c> {
    pub fn read(&mut self, rows: i32, columns: i32, reading: Reading) -> Matrix<'c> {
        let parts = 1 + usize::from(self.is_complex);
        let numbers =
            self.rest.split_off(..(rows * columns) as usize * parts).expect("the operands are counted");
        let mut entries =
            numbers.chunks(parts).map(|parts| Entry { re: parts[0], im: parts.get(1).copied() }).peekable();
        let (down, across) = if reading == Reading::Adjoint { (columns, rows) } else { (rows, columns) };
        let matrix = Matrix::new(self.code, down, across, *entries.peek().expect("a matrix has an entry"));
        if reading == Reading::Hermitian {
            matrix.fill(|_, _| matrix.zero);
        }
        for ((i, j), entry) in positions(rows, columns, self.by_columns).zip(entries) {
            match reading {
                Reading::Adjoint => matrix.set(j, i, entry.conj()),
                Reading::Part(Triangle::Upper) if i > j => {}
                Reading::Part(Triangle::Lower) | Reading::Hermitian if i < j => {}
                Reading::Hermitian if i == j => matrix.set(i, j, entry.like(entry.re)),
                _ => matrix.set(i, j, entry),
            }
        }
        matrix
    }

    /// A column of real numbers.
    pub fn read_reals(&mut self, length: i32) -> Matrix<'c> {
        let is_complex = std::mem::replace(&mut self.is_complex, false);
        let column = self.read(length, 1, Reading::Whole);
        self.is_complex = is_complex;
        column
    }

    pub fn listed(&self, rows: i32, columns: i32, entry: impl Fn(i32, i32) -> Entry<'c>) -> Vec<Expr<'c>> {
        positions(rows, columns, self.by_columns).flat_map(|(i, j)| entry(i, j).parts()).collect()
    }

    pub fn whole(&self, matrix: &Matrix<'c>) -> Vec<Expr<'c>> {
        self.listed(matrix.rows, matrix.columns, |i, j| matrix.get(i, j))
    }

    pub fn adjoint(&self, matrix: &Matrix<'c>) -> Vec<Expr<'c>> {
        self.listed(matrix.columns, matrix.rows, |i, j| matrix.get(j, i).conj())
    }
}
