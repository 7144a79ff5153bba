//! An integral's derivatives by its parameters.

use super::{Integral, Integrator};
use crate::{Result, Val, value_and_grad};

impl Integrator<'_> {
    /// Integrates a function of the coordinates and of some parameters, and at the same points its derivative by each
    /// parameter. Those follow the integral itself in [`Integral::estimates`].
    ///
    /// The integrand must not jump where a parameter moves: the shift of such an edge is no part of a derivative.
    ///
    /// # Errors
    /// Those of [`integrate`](Self::integrate).
    pub fn integrate_with_gradient<const N: usize>(
        self,
        function: impl Fn(&[Val<f64>], [Val<f64>; N]) -> Val<f64>,
        parameters: [f64; N],
        bounds: &[(f64, f64)],
    ) -> Result<Integral> {
        let integrands = |x: &[Val<f64>]| {
            let (value, slopes) =
                value_and_grad(|parameters| function(x, parameters), parameters.map(Val::from));
            [&[value][..], &slopes].concat()
        };
        self.integrate(integrands, bounds)
    }
}
