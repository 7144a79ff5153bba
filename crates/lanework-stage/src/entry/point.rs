//! Traces a function of one point.

use lanework_ir::{Op, Space, Value};
use lanework_plan::{PointFunction, Port};

use super::kernel;
use crate::trace::{self, Node, Trace, with};
use crate::value::{assemble, leaves};
use crate::{DeviceValue, Error, Staged, Symbolic, Table};

/// An array of `T` that a function reads or writes, one element a point.
pub fn port<T: DeviceValue>(name: impl Into<String>) -> Port {
    let layout = T::layout();
    Port { name: name.into(), size: layout.size as u32, align: layout.align as u32, fields: layout.fields }
}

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
        assemble(with(|trace| params.map(|index| trace.node(Value::new(index))).collect::<Vec<_>>()))
    }

    /// Adds an argument that each call passes by value.
    pub fn parameter<T: DeviceValue>(&mut self, name: &str) -> Staged<T> {
        kernel::value_argument::<T>(name)
    }

    /// Adds an argument that each call passes as a read-only buffer.
    pub fn table<T: DeviceValue>(&mut self, name: &str) -> Table<T> {
        let space = Space::Buffer { writable: false };
        Table::argument(name, with(|trace| (trace.serial(), trace.add_memory(name, space, &T::layout()))))
    }

    /// Adds an output whose elements are `T`.
    pub fn output<T: DeviceValue>(&mut self, name: impl Into<String>, value: Staged<T>) {
        self.outputs.push(port::<T>(name));
        self.results.extend(leaves(value));
    }
}

/// What a function of one point takes by reference.
pub trait Borrowed {
    /// The plain type of an element.
    type Element: DeviceValue;
    /// What stands for it in the function's type, where `Points` stands for an input.
    type Marker<Points>;

    /// Its array, if it has an element for each point.
    fn port(name: &str) -> Option<Port>;

    /// Its symbolic form.
    fn declare(tracer: &mut PointTracer, name: &str) -> Self;
}

impl<S: Symbolic> Borrowed for S {
    type Element = S::Plain;
    type Marker<Points> = Points;

    fn port(name: &str) -> Option<Port> {
        Some(port::<S::Plain>(name))
    }

    fn declare(tracer: &mut PointTracer, _name: &str) -> Self {
        tracer.input::<S::Plain>()
    }
}

impl<T: DeviceValue> Borrowed for Table<T> {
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
    let (trace, ()) = trace::run(Trace::new(name, &params, false), || {
        body(&mut tracer);
        with(|trace| trace.push_listed(&tracer.results, Op::Return));
    })?;
    let module = trace.finish(tracer.results.iter().map(|result| result.ty()).collect());
    Ok(PointFunction { module, inputs, outputs: tracer.outputs })
}
