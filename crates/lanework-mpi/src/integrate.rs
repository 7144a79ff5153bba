//! Integration over all ranks.

use lanework::__private::{Combine, Ranks};
use lanework::integrate::{Integral, Integrands, Integrator};
use lanework::{Error, Result, Val};

use crate::Cluster;
use crate::link::WaitReason;

impl Cluster {
    /// As [`lanework::Device::integrate`], over all ranks. Collective; [`integrator`](Self::integrator) takes options.
    pub fn integrate<R: Integrands>(
        &self,
        function: impl FnOnce(&[Val<f64>]) -> R,
        bounds: &[(f64, f64)],
    ) -> Result<Integral> {
        self.integrator().integrate(function, bounds)
    }

    /// As [`lanework::Device::integrator`], with the points shared among the ranks by their speed. Its `integrate`
    /// is collective, and gives every rank the same result.
    ///
    /// On devices of one kind that result has the same bits for any number of ranks. Rank 0 draws the progress bar
    /// and keeps the checkpoint, from which any number of ranks can resume.
    ///
    /// ```
    /// # use lanework::prelude::*;
    /// # fn main() -> std::process::ExitCode {
    /// lanework_mpi::run(|cluster| {
    ///     let integrator = cluster.integrator().tolerance(1e-2);
    ///     let integral = integrator.integrate(|x: &[Val<f64>]| x[0] * x[1], &[(0.0, 1.0), (0.0, 2.0)])?;
    ///     assert!((integral.value - 1.0).abs() < 0.05);
    ///     Ok(())
    /// })
    /// # }
    /// ```
    pub fn integrator(&self) -> Integrator<'_> {
        self.device().integrator().ranks(self)
    }
}

impl Ranks for Cluster {
    fn rank(&self) -> usize {
        self.rank()
    }

    fn size(&self) -> usize {
        self.size()
    }

    fn all_reduce(&self, values: &mut [i64], how: Combine) -> Result<()> {
        let purpose = format_args!("an integration or a solve, at a {how:?} of {} numbers", values.len());
        self.meet_at(None, purpose, Ok(()))?;
        self.meetings.link.all_reduce(values, how, WaitReason::Data);
        Ok(())
    }

    fn fail(&self, error: &Error) {
        // The cluster keeps the outcome for every later call.
        self.meet_at::<()>(None, format_args!("an integration or a solve"), Err(error.clone())).ok();
    }
}
