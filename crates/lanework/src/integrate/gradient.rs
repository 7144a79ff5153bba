//! An integral's derivatives by its parameters.

use lanework_routines::refuse_moving_edges;
use lanework_stage::derivative::closure;
use lanework_stage::trace::record;
use lanework_stage::value::leaves;

use super::{Integral, Integrator};
use crate::{Result, Val, value_and_grad};

impl Integrator<'_> {
    /// Integrates a function of the coordinates and of some parameters, and at the same points its derivative by each
    /// parameter. Those follow the integral itself in [`Integral::estimates`].
    ///
    /// # Errors
    /// Those of [`integrate`](Self::integrate), and a fault if the integrand jumps at an edge that a parameter moves.
    pub fn integrate_with_gradient<const N: usize>(
        self,
        function: impl Fn(&[Val<f64>], [Val<f64>; N]) -> Val<f64>,
        parameters: [f64; N],
        bounds: &[(f64, f64)],
    ) -> Result<Integral> {
        let integrands = |x: &[Val<f64>]| {
            let (integrand, at) = (|parameters| function(x, parameters), parameters.map(Val::from));
            let traced = closure("integrand", integrand);
            record(|recorder| refuse_moving_edges(recorder, &traced, &leaves(at)));
            let (value, slopes) = value_and_grad(integrand, at);
            [&[value][..], &slopes].concat()
        };
        self.integrate(integrands, bounds)
    }
}
