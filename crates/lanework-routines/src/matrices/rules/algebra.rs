//! Formulas on whole matrices. Each product and each solve in them is a call of a routine, and so has its own rule.

use std::cell::RefCell;

use lanework_math::Expr;
use lanework_record::Recorder;

use crate::code::Code;
use crate::entry::Entry;
use crate::matrices::lists::{Lists, Reading};
use crate::matrix::{Matrix, positions};
use crate::routine::{Algorithm, Routine};

/// The recorder that gets the routines.
pub struct Algebra<'r>(pub RefCell<&'r mut Recorder>);

impl Algebra<'_> {
    /// Calls a routine, and lets `read` take its results.
    pub fn call<'c, T>(
        &self,
        algorithm: Algorithm,
        (a, b, cutoff): (&Matrix<'c>, Option<&Matrix<'c>>, Option<Expr<'c>>),
        read: impl FnOnce(&mut Lists<'_, 'c>) -> T,
    ) -> T {
        let (code, is_complex, by_columns) = (a.code, a.zero.im.is_some(), false);
        let [rows, columns, right_sides] =
            [a.rows, a.columns, b.map_or(0, |b| b.columns)].map(|side| side as usize);
        let routine = Routine { algorithm, rows, columns, right_sides, is_complex, by_columns };
        let lists = Lists { code, by_columns, is_complex, rest: &[] };
        let operands: Vec<_> =
            [a].into_iter().chain(b).flat_map(|each| lists.whole(each)).chain(cutoff).collect();
        let mut recorder = self.0.borrow_mut();
        let (unit, _) = routine.unit(&mut recorder, &Vec::from_iter(operands.iter().map(|each| each.ty())));
        let results = code.call(unit, &operands, &recorder.module()[unit].results);
        drop(recorder);
        read(&mut Lists { rest: &results, ..lists })
    }

    /// The same number, as a constant to every derivative.
    pub fn stopped<'c>(&self, code: &'c Code, number: Expr<'c>) -> Expr<'c> {
        let unit =
            self.0.borrow_mut().stopping_unit(number.ty()).expect("a rule with no function suits any unit");
        code.call(unit, &[number], &[number.ty()])[0]
    }

    pub fn times<'c>(&self, a: &Matrix<'c>, b: &Matrix<'c>) -> Matrix<'c> {
        self.call(Algorithm::Product, (a, Some(b), None), |it| it.read(a.rows, b.columns, Reading::Whole))
    }

    pub fn solve<'c>(&self, algorithm: Algorithm, a: &Matrix<'c>, b: &Matrix<'c>) -> Matrix<'c> {
        self.call(algorithm, (a, Some(b), None), |it| it.read(b.rows, b.columns, Reading::Whole))
    }
}

/// These are for matrices in registers.
impl<'c> Matrix<'c> {
    /// Another with entries of the same type.
    pub(super) fn made(&self, rows: i32, columns: i32, entry: impl Fn(i32, i32) -> Entry<'c>) -> Self {
        let made = self.sibling(rows, columns);
        positions(rows, columns, false).for_each(|(i, j)| made.set(i, j, entry(i, j)));
        made
    }

    pub(super) fn map(&self, entry: impl Fn(i32, i32, Entry<'c>) -> Entry<'c>) -> Self {
        self.made(self.rows, self.columns, |i, j| entry(i, j, self.get(i, j)))
    }

    pub(super) fn plus(&self, other: &Self) -> Self {
        self.map(|i, j, own| own + other.get(i, j))
    }

    pub(super) fn minus(&self, other: &Self) -> Self {
        self.map(|i, j, own| own - other.get(i, j))
    }

    pub(super) fn negated(&self) -> Self {
        self.map(|_, _, own| -own)
    }

    pub(super) fn adjoint(&self) -> Self {
        self.made(self.columns, self.rows, |i, j| self.get(j, i).conj())
    }

    pub(super) fn leading(&self, rows: i32, columns: i32) -> Self {
        self.made(rows, columns, |i, j| self.get(i, j))
    }

    /// The Hermitian matrix that has its lower triangle.
    pub(super) fn hermitian(&self) -> Self {
        self.map(|i, j, own| {
            if i == j {
                own.like(own.re)
            } else if i > j {
                own
            } else {
                self.get(j, i).conj()
            }
        })
    }

    /// The real parts of the diagonal.
    pub(super) fn diagonal(&self) -> Vec<Expr<'c>> {
        (0..self.rows.min(self.columns)).map(|i| self.get(i, i).re).collect()
    }
}
