//! Finds the most likely parameters by Newton's method, with Levenberg's damping.

use std::array::from_fn;

use anyhow::{Result, bail};
use lanework::Array;

use crate::model::{Parameters, cost_and_gradient, curvature};

const MOST_STEPS: usize = 100;
/// It stops once it expects the cost to fall by less. One standard deviation is a rise of 0.5.
const TOLERANCE: f64 = 1e-6;

pub struct Fit {
    pub parameters: Parameters,
    /// The standard deviations, from the inverse of the Hessian.
    pub errors: Parameters,
    pub steps: usize,
}

pub fn fit(masses: &Array<f64, 1>, mut parameters: Parameters) -> Result<Fit> {
    let ((mut cost, mut gradient), mut damping) = (cost_and_gradient(masses, parameters)?, 0.0);
    let mut hessian = curvature(masses, parameters)?;
    for steps in 0..MOST_STEPS {
        let step = |inverse: [Parameters; 4]| inverse.map(|row| dot(row, gradient));
        if let Some(covariance) = inverse(hessian).filter(|&it| dot(step(it), gradient) < 2.0 * TOLERANCE) {
            return Ok(Fit { parameters, errors: from_fn(|i| covariance[i][i].sqrt()), steps });
        }
        let damped =
            from_fn(|i| from_fn(|j| hessian[i][j] + f64::from(i == j) * damping * hessian[i][i].abs()));
        let tried = inverse(damped).map(step).map(|step| from_fn(|i| parameters[i] - step[i]));
        match tried.map(|tried| cost_and_gradient(masses, tried)).transpose()?.zip(tried) {
            Some((found, tried)) if found.0 <= cost => {
                ((cost, gradient), parameters, damping) = (found, tried, damping / 10.0);
                hessian = curvature(masses, parameters)?;
            }
            _ => damping = f64::max(10.0 * damping, 0.01),
        }
    }
    bail!("the fit did not converge in {MOST_STEPS} steps; it needs more events")
}

fn dot(a: Parameters, b: Parameters) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// By Gauss and Jordan, in place. `None` unless the matrix is positive definite.
fn inverse(mut matrix: [Parameters; 4]) -> Option<[Parameters; 4]> {
    for k in 0..4 {
        let pivot = Some(std::mem::replace(&mut matrix[k][k], 1.0)).filter(|&pivot| pivot > 0.0)?;
        matrix[k] = matrix[k].map(|entry| entry / pivot);
        for row in (0..4).filter(|&row| row != k) {
            let factor = std::mem::take(&mut matrix[row][k]);
            matrix[row] = from_fn(|column| matrix[row][column] - factor * matrix[k][column]);
        }
    }
    Some(matrix)
}
