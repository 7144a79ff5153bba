//! The recorder on its own, with no language above it.

mod calls;
mod kernels;
mod misuse;

use lanework_ir::Type;
use lanework_record::{Checking, Node, Primitive, Recorder, Result};

fn apply(recorder: &mut Recorder, name: &str, operands: &[Node]) -> Result<Node> {
    recorder.apply(Primitive::named(name).unwrap(), operands, Checking::Now)
}

/// A function of these scalars, with its parameters.
fn function<const N: usize>(types: [Type; N]) -> (Recorder, [Node; N]) {
    let recorder = Recorder::function("f", &types);
    let parameters = recorder.parameters().try_into().unwrap();
    (recorder, parameters)
}
