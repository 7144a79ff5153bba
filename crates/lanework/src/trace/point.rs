//! Traces a function of one point.

use lanework_ir::{Op, Space, Value};
use lanework_plan::{PointFunction, Port};

use super::{Node, Trace, kernel, with};
use crate::value::{assemble, leaves};
use crate::{DeviceValue, Error, Staged, Table};

/// An array of `T` that a function reads or writes, one element a point.
pub(crate) fn port<T: DeviceValue>(name: impl Into<String>) -> Port {
    let layout = T::layout();
    Port { name: name.into(), size: layout.size as u32, align: layout.align as u32, fields: layout.fields }
}

/// Hands a function its symbolic arguments, and takes its results.
pub(crate) struct PointTracer {
    params_taken: usize,
    outputs: Vec<Port>,
    results: Vec<Node>,
}

impl PointTracer {
    /// The next of the inputs given to [`trace`], whose elements are `T`.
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

/// Runs `body` on this thread and records it. The module is in strict float mode, with fusing on.
pub(crate) fn trace(
    name: &str,
    inputs: Vec<Port>,
    body: impl FnOnce(&mut PointTracer),
) -> Result<PointFunction, Error> {
    let params: Vec<_> = inputs.iter().flat_map(|input| &input.fields).map(|&(_, ty)| ty).collect();
    let mut tracer = PointTracer { params_taken: 0, outputs: Vec::new(), results: Vec::new() };
    let (trace, ()) = super::run(Trace::new(name, &params, false), || {
        body(&mut tracer);
        with(|trace| trace.push_listed(&tracer.results, Op::Return));
    })?;
    let module = trace.finish(tracer.results.iter().map(|result| result.ty()).collect());
    Ok(PointFunction { module, inputs, outputs: tracer.outputs })
}
