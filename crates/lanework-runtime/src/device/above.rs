//! The methods of a [`Device`] that lead to the libraries above the run time.
//!
//! Only this crate can give `Device` a method that needs no import, and it cannot name those libraries' types. So each
//! method asks for a trait of which `lanework` has the only implementation, and rustc infers the types from that.

use lanework_stage::Val;

use super::Device;
use crate::Result;

/// `C` is `lanework::Compiler`.
pub trait HasCompiler<C> {
    /// The default options.
    fn new_compiler(&self) -> C;
}

/// What `lanework::Compiler` does with a closure `F`.
pub trait Compiles<Form, F> {
    /// A `lanework::Function`.
    type Function;

    /// See [`Device::compile`].
    fn compile(&self, function: F) -> Result<Self::Function>;
}

/// `I` is `lanework::Integrator`.
pub trait HasIntegrator<I> {
    /// The default options.
    fn new_integrator(&self) -> I;
}

/// What `lanework::Integrator` does with a closure that gives `R`.
pub trait Integrates<R> {
    /// `lanework::Integral`.
    type Integral;

    /// See [`Device::integrate`].
    fn integrate(
        self,
        function: impl FnOnce(&[Val<f64>]) -> R,
        bounds: &[(f64, f64)],
    ) -> Result<Self::Integral>;
}

impl Device {
    /// Compiles a function of one point, and gives a `lanework::Function`. It runs `function` once, on this thread,
    /// with symbolic numbers.
    ///
    /// Each argument taken by reference stands for a buffer: one element of an input, or a whole
    /// [`Table`](lanework_stage::Table). Those taken by value come last, and are parameters that each call sets.
    ///
    /// ```
    /// use lanework::prelude::*;
    ///
    /// let device = Device::best()?;
    /// let square = device.compile(|x: &Val<f64>| *x * *x)?;
    /// let xs = device.upload(&[1.0, 2.0, 3.0])?;
    /// assert_eq!(square.map(&xs)?.to_vec()?, [1.0, 4.0, 9.0]);
    ///
    /// let axpy = device.compile(|x: &Val<f64>, y: &Val<f64>, a: Val<f64>| a * *x + *y)?;
    /// assert_eq!(axpy.map((&xs, &xs, 10.0))?.to_vec()?, [11.0, 22.0, 33.0]);
    /// # Ok::<(), lanework::Error>(())
    /// ```
    pub fn compile<C: Compiles<Form, F>, Form, F>(&self, function: F) -> Result<C::Function>
    where
        Self: HasCompiler<C>,
    {
        self.compiler().compile(function)
    }

    /// Options for compiling a function of one point: a `lanework::Compiler`.
    pub fn compiler<C>(&self) -> C
    where
        Self: HasCompiler<C>,
    {
        self.new_compiler()
    }

    /// Integrates a function over a box by VEGAS, to a relative error of 10⁻³, and gives a `lanework::Integral`.
    ///
    /// `function` runs once, as for [`Device::compile`], with a coordinate for each pair of `bounds`.
    ///
    /// ```
    /// use lanework::prelude::*;
    ///
    /// let integral = Device::best()?.integrate(|x| x[0] * x[1] * x[1], &[(0.0, 2.0), (0.0, 3.0)])?;
    /// assert!((integral.value - 18.0).abs() < 5.0 * integral.error);
    /// # Ok::<(), lanework::Error>(())
    /// ```
    pub fn integrate<I: Integrates<R>, R>(
        &self,
        function: impl FnOnce(&[Val<f64>]) -> R,
        bounds: &[(f64, f64)],
    ) -> Result<I::Integral>
    where
        Self: HasIntegrator<I>,
    {
        self.integrator().integrate(function, bounds)
    }

    /// Options for an integration: a `lanework::Integrator`.
    pub fn integrator<I>(&self) -> I
    where
        Self: HasIntegrator<I>,
    {
        self.new_integrator()
    }
}
