//! Traces a function of one point.

use lanework_ir::{Space, Type};
use lanework_plan::{PointFunction, Port};
use lanework_record::{Error, Recorder, Recording};

use super::kernel;
use crate::stage::table::Table;
use crate::trace::{self, Node, Trace, fail, record, with};
use crate::value::{DeviceValue, Stageable, Staged, Symbolic, Val, assemble, leaves};

/// Hands a function its symbolic arguments, and takes its results.
pub struct PointTracer {
    params_taken: usize,
    outputs: Vec<Port>,
    results: Vec<Node>,
}

impl PointTracer {
    /// The next of the inputs given to [`trace()`], whose elements are `T`.
    pub fn input<T: DeviceValue>(&mut self) -> Staged<T> {
        let params = self.params_taken..self.params_taken + T::LEAVES;
        self.params_taken = params.end;
        assemble(with(|trace| trace.recorder.parameters()[params].to_vec()))
    }

    /// Adds an argument that each call passes by value.
    pub fn parameter<T: DeviceValue>(&mut self, name: &str) -> Staged<T> {
        kernel::value_argument::<T>(name)
    }

    /// Adds an argument that each call passes as a read-only buffer.
    pub fn table<T: DeviceValue>(&mut self, name: &str) -> Table<T> {
        let space = Space::Buffer { writable: false };
        let declare =
            |recorder: &mut Recorder| Ok((recorder.serial(), recorder.declare(name, space, &T::layout())?));
        Table::argument(name, record(declare))
    }

    /// Adds an output whose elements are `T`.
    pub fn output<T: DeviceValue>(&mut self, name: impl Into<String>, value: Staged<T>) {
        self.outputs.push(T::layout().port(name.into()));
        self.results.extend(leaves(value));
    }
}

/// What a function of one point takes by reference.
pub trait ByReference {
    /// The plain type of an element.
    type Element: DeviceValue;
    /// What stands for it in the function's type, where `Points` stands for an input.
    type Marker<Points>;

    /// Its array, if it has an element for each point.
    fn port(name: &str) -> Option<Port>;

    /// Its symbolic form.
    fn declare(tracer: &mut PointTracer, name: &str) -> Self;
}

impl<S: Symbolic> ByReference for S {
    type Element = S::Plain;
    type Marker<Points> = Points;

    fn port(name: &str) -> Option<Port> {
        Some(S::Plain::layout().port(name.into()))
    }

    fn declare(tracer: &mut PointTracer, _name: &str) -> Self {
        tracer.input::<S::Plain>()
    }
}

impl<T: DeviceValue> ByReference for Table<T> {
    type Element = T;
    type Marker<Points> = Self;

    fn port(_name: &str) -> Option<Port> {
        None
    }

    fn declare(tracer: &mut PointTracer, name: &str) -> Self {
        tracer.table(name)
    }
}

/// Runs `body` on this thread and records it. The module is in strict float mode, with fusing on.
pub fn trace(
    name: &str,
    inputs: Vec<Port>,
    body: impl FnOnce(&mut PointTracer),
) -> Result<PointFunction, Error> {
    let params: Vec<_> = inputs.iter().flat_map(|input| &input.fields).map(|&(_, ty)| ty).collect();
    let mut tracer = PointTracer { params_taken: 0, outputs: Vec::new(), results: Vec::new() };
    let (recorder, ()) = trace::run(Trace::new(Recorder::function(name, &params)), || {
        body(&mut tracer);
        // Here an error still gets Rust's words and the user's line.
        record(|recorder| tracer.results.iter().try_for_each(|&result| recorder.check_scope(result)));
    })?;
    let module = recorder.finish(&tracer.results)?.into_module();
    Ok(PointFunction { module, inputs, outputs: tracer.outputs })
}

/// Applies a function of `f64`s that another language recorded, inside a closure that is being traced.
pub fn include(function: &Recording, arguments: &[Val<f64>]) -> Vec<Val<f64>> {
    if let Some(other) = function.results().iter().find(|&&ty| ty != Type::F64) {
        fail(format_args!("a function that gives f64 was expected, and this one gives {other}"));
    }
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.0).collect();
    record(|recorder| recorder.include(function, &arguments)).into_iter().map(Val::new).collect()
}
