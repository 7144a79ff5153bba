//! Functions of one point: plain Rust that the compiler spreads over a device. Start at [`Device::compile`].
//!
//! The traits here only describe which closures can be compiled and what their calls take. They are sealed.

mod batches;
mod compiler;
mod executable;
pub(crate) mod interruption;
mod lanes;
mod parts;
pub(crate) mod reduce;
mod report;
mod rounds;
mod search;
mod signature;
mod stored;
mod summing;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

#[doc(hidden)]
pub use compiler::trace;
pub use compiler::{Compiler, FloatMode};
#[doc(hidden)]
pub use lanework_plan::WaveSettings;
pub use lanework_plan::{Bottleneck, Floors, Plan, Progress};
pub use report::{Report, Trial, Waves};
pub use signature::{Destinations, Inputs, Outputs, PointFn, Separate};

pub(crate) use self::compiler::Stages;
pub(crate) use self::executable::Executable;
pub(crate) use self::parts::CallParts;
pub(crate) use self::search::PlanChoice;
pub(crate) use self::signature::sealed::CallInput;
pub(crate) use self::summing::Summing;
use crate::runtime::above::{Compiles, HasCompiler};
use crate::{Device, Queue, Result};

/// A compiled function of one point, from [`Device::compile`]. Clones are the same function.
///
/// With one argument, `I` is the type of a point, as in `Function<Point<f64>, f64>`. With several it is a tuple
/// that has `Buffer<T>` for an input, `Table<T>` for a table and `T` for a parameter. `O` is the type of a result.
pub struct Function<I, O> {
    executable: Arc<Executable>,
    signature: PhantomData<fn(I) -> O>,
}

impl HasCompiler<Compiler> for Device {
    fn new_compiler(&self) -> Compiler {
        Compiler::new(self)
    }
}

impl<Form, F: PointFn<Form>> Compiles<Form, F> for Compiler {
    type Function = Function<F::Input, F::Output>;

    fn compile(&self, function: F) -> Result<Self::Function> {
        Compiler::compile(self, function)
    }
}

impl<I, O> Function<I, O> {
    fn new(executable: Executable) -> Self {
        Self { executable: Arc::new(executable), signature: PhantomData }
    }

    /// How it was compiled, and what it needs.
    pub fn report(&self) -> &Report {
        &self.executable.report
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.executable.device
    }

    /// Its kernels, in the order that they run, for [inspection](crate::Kernel::inspect).
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = &crate::Kernel> {
        self.executable.kernels()
    }
}

impl<I, O: Outputs> Function<I, O> {
    /// Queues the function for every point, on the device's default stream, and gives the results' buffer.
    ///
    /// # Errors
    /// Inputs of different lengths or on another device, or too little memory. A fault goes to whoever reads the
    /// results.
    #[track_caller]
    pub fn map(&self, inputs: impl Inputs<I>) -> Result<O::Buffers> {
        let inputs = inputs.operands();
        let results = O::allocate(self.device(), self.executable.points(&inputs)?)?;
        self.executable.launch(self.device(), &inputs, &O::spans(&results))?;
        Ok(results)
    }

    /// As [`map`](Self::map), into memory that has one element for each point.
    #[track_caller]
    pub fn map_into(&self, inputs: impl Inputs<I>, results: impl Destinations<O>) -> Result<()> {
        self.launch(self.device(), inputs, results)
    }

    /// As [`map_into`](Self::map_into), on any stream of the device, or in a graph.
    #[track_caller]
    pub fn launch(
        &self,
        queue: &impl Queue,
        inputs: impl Inputs<I>,
        results: impl Destinations<O>,
    ) -> Result<()> {
        self.executable.launch(queue, &inputs.operands(), &results.spans())
    }
}

impl<I, O> Clone for Function<I, O> {
    fn clone(&self) -> Self {
        Self { executable: Arc::clone(&self.executable), signature: PhantomData }
    }
}

impl<I, O> fmt::Debug for Function<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` on {}", self.report().name, self.device())
    }
}
