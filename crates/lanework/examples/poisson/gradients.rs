//! Conjugate gradients, with every number kept on the device, so that the iterations fit one graph.

use lanework::prelude::*;
use lanework::sparse::CsrMatrix;
use lanework::{Graph, Result};

/// The state of an iteration towards the `x` for which `a x = b`, where `a` is symmetric and positive definite.
pub struct ConjugateGradients {
    pub x: Array<f64, 1>,
    residual: Array<f64, 1>,
    direction: Array<f64, 1>,
    residual_squared: Array<f64, 0>,
}

/// Once the residual is exactly 0, further iterations must leave `x` alone.
fn ratio<'a>(above: &'a Array<f64, 0>, below: &'a Array<f64, 0>) -> Lazy<'a, f64, 0> {
    above.zip(below, |above, below| if below == 0.0 { below } else { above / below })
}

impl ConjugateGradients {
    /// It starts from `x = 0`.
    pub fn new(b: &Array<f64, 1>) -> Result<Self> {
        let (vector, residual_squared) =
            (|| Array::zeros(b.device(), b.shape()), Array::zeros(b.device(), [])?);
        let mut state = Self { x: vector()?, residual: vector()?, direction: vector()?, residual_squared };
        state.restart(b).map(|()| state)
    }

    /// Starts again, for another `b`. The arrays are overwritten, so a graph that has them stays of use.
    pub fn restart(&mut self, b: &Array<f64, 1>) -> Result<()> {
        self.x.fill(0.0)?;
        self.residual.assign(b)?;
        self.direction.assign(b)?;
        self.residual_squared.assign(&b.dot_on_device(b)?)
    }

    fn iterate(&mut self, a: &CsrMatrix<f64>) -> Result<()> {
        let image = a.matmul(a.device(), &self.direction)?;
        let curvature = self.direction.dot_on_device(&image)?;
        let step = ratio(&self.residual_squared, &curvature);
        self.x += step.clone() * &self.direction;
        self.residual -= step * &image;
        let next = self.residual.dot_on_device(&self.residual)?;
        let kept = ratio(&next, &self.residual_squared);
        self.direction.assign_within(lanework::s![..], |direction| Ok(&self.residual + kept * direction))?;
        self.residual_squared.assign(&next)
    }

    /// A graph that takes this state so many iterations further each time that it is replayed.
    pub fn record(&mut self, a: &CsrMatrix<f64>, iterations: usize) -> Result<Graph> {
        a.device().record(|_| (0..iterations).try_for_each(|_| self.iterate(a)))
    }

    /// The length of `b - a x`, as the iteration has tracked it. It waits for the device.
    pub fn residual(&self) -> Result<f64> {
        Ok(self.residual_squared.item()?.sqrt())
    }
}
