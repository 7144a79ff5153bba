//! Ensembles of differential equations over all ranks.

use lanework::ode::Solution;
use lanework::{Ode, Real, Result, Symbolic};

use crate::Cluster;

impl Cluster {
    /// As [`Ode::solve`], with the paths shared among the ranks. Collective: each rank passes all paths, and gets all.
    #[track_caller]
    pub fn solve<R: Symbolic<Plain: Real> + Real, const N: usize, P: Symbolic>(
        &self,
        ode: &Ode<'_, R, N, P>,
        span: (f64, f64),
        starts: &[[R::Plain; N]],
        parameters: &[P::Plain],
    ) -> Result<Solution<R::Plain, N>> {
        ode.solve_over(self, self.device(), span, starts, parameters)
    }
}
