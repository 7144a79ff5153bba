//! What a method makes of one step.

use lanework_math::Expr;

/// A number for each equation.
pub(super) type Vector<'c> = Vec<Expr<'c>>;

/// A step that has been tried.
pub(super) struct TriedStep<'c> {
    pub end: Vector<'c>,
    /// Estimates of its error, each of which must be within the tolerances.
    pub errors: Vec<Vector<'c>>,
    /// What the next step starts from besides the state.
    pub carried: Vector<'c>,
    /// The state at a share of the step. It writes its code where it is called.
    pub interpolate: Box<dyn Fn(Expr<'c>) -> Vector<'c> + 'c>,
}

/// `start` and so much of each vector. With no start, the first weight is not zero.
pub(super) fn weighted<'c>(
    start: Option<&[Expr<'c>]>,
    weights: &[f64],
    vectors: &[Vector<'c>],
) -> Vector<'c> {
    let sum = |at: usize| {
        let terms = weights.iter().zip(vectors).filter(|&(&weight, _)| weight != 0.0);
        let add = |sum: Option<Expr<'c>>, (&weight, vector): (&f64, &Vector<'c>)| {
            Some(sum.map_or_else(|| vector[at] * weight, |sum| vector[at].mul_add(weight, sum)))
        };
        terms.fold(start.map(|start| start[at]), add).expect("there is a term")
    };
    (0..vectors[0].len()).map(sum).collect()
}

/// `start + factor * vector`.
pub(super) fn advanced<'c>(start: &[Expr<'c>], factor: Expr<'c>, vector: &[Expr<'c>]) -> Vector<'c> {
    start.iter().zip(vector).map(|(&start, &each)| each.mul_add(factor, start)).collect()
}

/// The polynomial `start + s (a + r (b + s (c + r d)))` in a share `s` and its rest `r`, for as many terms as there are.
pub(super) fn nested<'c>(start: &[Expr<'c>], terms: &[Vector<'c>], share: Expr<'c>) -> Vector<'c> {
    let factors = [share, -share + 1.0];
    let inner = terms.iter().enumerate().rev().map(|(depth, term)| (depth, term.clone()));
    let (_, inner) = inner
        .reduce(|(depth, sum), (outer, term)| (outer, advanced(&term, factors[depth % 2], &sum)))
        .expect("there is a term");
    advanced(start, share, &inner)
}

pub(super) fn is_finite<'c>(numbers: &[Expr<'c>]) -> Expr<'c> {
    numbers
        .iter()
        .map(|number| number.abs().below(f64::INFINITY))
        .reduce(|a, b| a & b)
        .expect("there is a number")
}
