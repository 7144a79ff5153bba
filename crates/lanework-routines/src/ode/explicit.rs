//! The Runge-Kutta pair of orders 5 and 4 by Dormand and Prince (1980), with Shampine's interpolant of order 4 (1986).

use lanework_math::Expr;

use super::step::{TriedStep, Vector, advanced, nested, weighted};

/// The power of the step with which the estimate of its error shrinks.
pub(super) const ERROR_POWER: u32 = 5;

/// For each stage after the first, its share of the step and the weights of the earlier stages. The last gives the end.
const STAGES: [(f64, &[f64]); 6] = [
    (1.0 / 5.0, &[1.0 / 5.0]),
    (3.0 / 10.0, &[3.0 / 40.0, 9.0 / 40.0]),
    (4.0 / 5.0, &[44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0]),
    (8.0 / 9.0, &[19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0]),
    (1.0, &[9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0]),
    (1.0, &[35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0]),
];

const ERROR: [f64; 7] =
    [71.0 / 57600.0, 0.0, -71.0 / 16695.0, 71.0 / 1920.0, -17253.0 / 339200.0, 22.0 / 525.0, -1.0 / 40.0];

/// The interpolant's term beyond Hermite's cubic.
const QUARTIC: [f64; 7] = [
    -12715105075.0 / 11282082432.0,
    0.0,
    87487479700.0 / 32700410799.0,
    -10690763975.0 / 1880347072.0,
    701980252875.0 / 199316789632.0,
    -1453857185.0 / 822651844.0,
    69997945.0 / 29380423.0,
];

/// `first` is the slope at the start. The trial carries the one at its end.
pub(super) fn trial<'c>(
    slope: impl Fn(Expr<'c>, &[Expr<'c>]) -> Vector<'c>,
    [time, length, end_time]: [Expr<'c>; 3],
    start: &[Expr<'c>],
    first: &[Expr<'c>],
) -> TriedStep<'c> {
    let (mut slopes, mut end, mut sum) = (vec![first.to_vec()], Vec::new(), Vec::new());
    for (share, weights) in STAGES {
        sum = relative_sum(weights, &slopes);
        end = advanced(start, length * weights[0], &sum);
        slopes.push(slope(if share == 1.0 { end_time } else { length.mul_add(share, time) }, &end));
    }
    let scaled =
        |vector: Vector<'c>, factor: Expr<'c>| Vector::from_iter(vector.into_iter().map(|it| it * factor));
    let (error, carried, start) =
        (scaled(relative_sum(&ERROR, &slopes), length * ERROR[0]), slopes[6].clone(), start.to_vec());
    let interpolate = move |share| {
        let (known, mean) = ([sum.clone(), slopes[0].clone(), slopes[6].clone()], STAGES[5].1[0]);
        let hermite = [&[mean][..], &[-mean, 1.0], &[2.0 * mean, -1.0, -1.0]]
            .map(|weights| weighted(None, weights, &known));
        let terms = hermite.into_iter().chain([weighted(None, &QUARTIC, &slopes)]);
        nested(&start, &Vec::from_iter(terms.map(|term| scaled(term, length))), share)
    };
    TriedStep { end, errors: vec![error], carried, interpolate: Box::new(interpolate) }
}

/// A weighted sum over its first weight, which saves each equation a product.
fn relative_sum<'c>(weights: &[f64], slopes: &[Vector<'c>]) -> Vector<'c> {
    let ratios = std::iter::once(0.0).chain(weights[1..].iter().map(|weight| weight / weights[0]));
    weighted(Some(&slopes[0]), &Vec::from_iter(ratios), slopes)
}
