//! The conversions of floats of 16 bits, in the current trace. Constants fold without one.

use lanework_record::{Checking, HalfFormat, Node, Primitive};

use super::compute::Compute;

fn unchecked(operation: Primitive, operands: &[Node]) -> lanework_record::Result<Node> {
    Ok(Node::apply(operation, operands, Checking::Never))
}

/// See [`HalfFormat::widen`].
pub fn widen(format: HalfFormat, bits: Node) -> Node {
    format.widen(bits, &mut unchecked).expect("a trace that fails unwinds")
}

/// See [`HalfFormat::narrow`].
pub fn narrow(format: HalfFormat, number: Node) -> Node {
    format.narrow(number, &mut unchecked).expect("a trace that fails unwinds")
}
