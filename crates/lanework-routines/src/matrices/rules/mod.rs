//! The derivatives of the routines. To differentiate their code would be slow, and wrong where an iteration has nothing
//! to do, as on a diagonal matrix.
//!
//! Products and solves have a rule in each direction. The other forward rules are made of those, so they can be
//! transposed, and differentiated again.

mod algebra;
mod factors;

use lanework_ir::{FunctionId, Unary};
use lanework_math::Expr;
use lanework_record::{OwnRule, Recorder, Result};

use self::algebra::Algebra;
use super::lists::{Lists, Reading};
use crate::code::Code;
use crate::entry::{Entry, epsilon};
use crate::matrix::{Matrix, positions};
use crate::routine::{Algorithm, Routine};

/// A pivot of no more roundings of the first than this counts as zero.
const LEAST_PIVOT: f64 = 1000.0;

/// What a rule is given.
struct RuleInputs<'a, 'c> {
    routine: Routine,
    algebra: Algebra<'a>,
    operands: Lists<'a, 'c>,
    results: Lists<'a, 'c>,
    /// The tangents of the operands, or else the cotangents of the results.
    linear: Lists<'a, 'c>,
}

/// Notes how to write the rule of a routine's unit, if it has one.
pub fn give_rule(routine: Routine, recorder: &mut Recorder, unit: FunctionId) {
    use Algorithm::*;
    let has_reverse = match routine.algorithm {
        Adjugate if routine.rows <= 4 => return,
        Lu | LuSolve | DiagonalForm | CofactorInverse | CofactorDeterminant | Exp => return,
        Sort | Argsort | Argmin | Argmax => return,
        algorithm => matches!(algorithm, Product | Solve | SolveLower | SolveUpper),
    };
    recorder.give_rule(unit, move |recorder| {
        let forward = Some(write(routine, recorder, unit, false)?);
        Ok(OwnRule {
            forward,
            reverse: has_reverse.then(|| write(routine, recorder, unit, true)).transpose()?,
        })
    });
}

fn write(
    routine: Routine,
    recorder: &mut Recorder,
    unit: FunctionId,
    is_reverse: bool,
) -> Result<FunctionId> {
    let own = recorder.unit(unit)?;
    let (name, operands, results) =
        (format!("the rule of {}", own.name), own.params.len(), own.results.len());
    let code = Code::new(&name, &recorder.rule_parameters(unit, is_reverse)?, true);
    let parameters = code.parameters();
    let Routine { by_columns, is_complex, .. } = routine;
    let [operands, results, linear] = [0, operands, operands + results].map(|start| Lists {
        code: &code,
        by_columns,
        is_complex,
        rest: &parameters[start..],
    });
    let given = RuleInputs { routine, algebra: Algebra((&mut *recorder).into()), operands, results, linear };
    let found = if is_reverse { given.reverse() } else { given.forward() };
    let values: Vec<_> = found.into_iter().flatten().map(|each| each.value).collect();
    Ok(recorder.add_own_unit(code.finish(&values).functions.remove(0)))
}

/// The part of a matrix that a solve reads.
fn read_by<'c>(algorithm: Algorithm, a: &Matrix<'c>) -> Matrix<'c> {
    a.map(|i, j, own| match algorithm {
        Algorithm::SolveLower if i < j => a.zero,
        Algorithm::SolveUpper if i > j => a.zero,
        _ => own,
    })
}

/// That of the diagonal form's adjugate has no quotient, so it holds for a singular matrix too.
fn adjugate_tangent<'c>(algebra: &Algebra<'_>, a: &Matrix<'c>, da: &Matrix<'c>) -> Matrix<'c> {
    let (n, one) = (a.rows, a.zero.literal(1.0));
    let [x, y, diagonal] = algebra.call(Algorithm::DiagonalForm, (a, None, None), |results| {
        [n, n, 1].map(|columns| results.read(n, columns, Reading::Whole))
    });
    // The form itself has no derivative past a zero pivot. This factor of 1 has none there either, and so shows it.
    let (first, pivot) = (diagonal.get(0, 0).size(), diagonal.get(n - 2, 0).size());
    let cusp = (pivot - algebra.stopped(a.code, pivot)).abs().unary(Unary::Sqrt) + 1.0;
    let factor = cusp.unless(pivot.above(first * (LEAST_PIVOT * epsilon(first))), 1.0);
    let change = algebra.times(&algebra.times(&x, da), &y).map(|_, _, own| own * factor);
    let tangent = a.sibling(n, n);
    for i in 0..n {
        let others = (0..n).filter(|&j| j != i);
        // For each `j`, the product of the diagonal's entries but `i` and `j`: those before `j`, and those after.
        let running =
            |product: &mut Entry<'c>, j| Some(std::mem::replace(product, *product * diagonal.get(j, 0)));
        let after: Vec<_> = others.clone().rev().scan(one, running).collect();
        let rests = others.clone().scan(one, running).zip(after.into_iter().rev());
        let on_diagonal = others.zip(rests).map(|(j, (before, after))| {
            tangent.set(i, j, -(before * after * change.get(i, j)));
            before * after * change.get(j, j)
        });
        tangent.set(i, i, on_diagonal.reduce(|sum, term| sum + term).unwrap_or(a.zero));
    }
    algebra.times(&algebra.times(&y, &tangent), &x)
}

impl<'c> RuleInputs<'_, 'c> {
    /// The rows and columns of `A`, and the columns of `B`.
    fn shape(&self) -> [i32; 3] {
        [self.routine.rows, self.routine.columns, self.routine.right_sides].map(|side| side as i32)
    }

    /// The cotangents of `A` and `B`.
    fn reverse(mut self) -> Vec<Vec<Expr<'c>>> {
        let ([m, n, sides], algorithm, algebra) = (self.shape(), self.routine.algorithm, &self.algebra);
        let (a, b) = (self.operands.read(m, n, Reading::Whole), self.operands.read(n, sides, Reading::Whole));
        let (x, seed) =
            (self.results.read(m, sides, Reading::Whole), self.linear.read(m, sides, Reading::Whole));
        let (of_a, of_b) = if algorithm == Algorithm::Product {
            (algebra.times(&seed, &b.adjoint()), algebra.times(&a.adjoint(), &seed))
        } else {
            let mirrored = match algorithm {
                Algorithm::SolveLower => Algorithm::SolveUpper,
                Algorithm::SolveUpper => Algorithm::SolveLower,
                same => same,
            };
            let of_b = algebra.solve(mirrored, &a.adjoint(), &seed);
            (read_by(algorithm, &algebra.times(&of_b.negated(), &x.adjoint())), of_b)
        };
        vec![self.linear.whole(&of_a), self.linear.whole(&of_b)]
    }

    /// The tangents of the results that are floats.
    fn forward(mut self) -> Vec<Vec<Expr<'c>>> {
        use Algorithm::*;
        let ([m, n, sides], algorithm) = (self.shape(), self.routine.algorithm);
        let (a, da) = (self.operands.read(m, n, Reading::Whole), self.linear.read(m, n, Reading::Whole));
        let Self { algebra, operands, results, linear, .. } = &mut self;
        let tangent = match algorithm {
            Product => {
                let (b, db) =
                    (operands.read(n, sides, Reading::Whole), linear.read(n, sides, Reading::Whole));
                algebra.times(&da, &b).plus(&algebra.times(&a, &db))
            }
            Solve | SolveLower | SolveUpper => {
                let (x, db) = (results.read(n, sides, Reading::Whole), linear.read(n, sides, Reading::Whole));
                algebra.solve(algorithm, &a, &db.minus(&algebra.times(&read_by(algorithm, &da), &x)))
            }
            Inverse => {
                let x = results.read(n, n, Reading::Whole);
                algebra.times(&algebra.times(&x.negated(), &da), &x)
            }
            Adjugate => adjugate_tangent(algebra, &a, &da),
            Determinant | LogDeterminant => {
                let factor = if algorithm == Determinant { Adjugate } else { Inverse };
                let slopes = algebra.call(factor, (&a, None, None), |it| it.read(n, n, Reading::Whole));
                let terms = positions(n, n, false).map(|(i, j)| slopes.get(j, i) * da.get(i, j));
                let trace = terms.reduce(|sum, term| sum + term).unwrap_or(a.zero);
                if algorithm == Determinant {
                    return vec![trace.parts().collect()];
                }
                let direction = results.read(1, 1, Reading::Whole).get(0, 0);
                let turn = trace.im.map_or(a.zero, |_| direction * Entry { re: a.zero.re, ..trace });
                return vec![turn.parts().collect(), vec![trace.re]];
            }
            _ => return self.of_factors(&a, &da),
        };
        vec![linear.whole(&tangent)]
    }
}
