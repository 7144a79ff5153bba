//! The length of a range such as `4 * i..4 * (i + 1)`, which is a constant though its ends are not.

use lanework_ir::{Binary, Function, Op, Value};

use crate::error::Result;
use crate::node::Node;
use crate::recorder::Recorder;

/// How many steps of an end's arithmetic are followed.
const MAX_DEPTH: u32 = 4;

/// `factor * base + constant`, wrapping.
#[derive(Clone, Copy)]
struct Affine {
    base: Value,
    factor: u64,
    constant: u64,
}

impl Recorder {
    /// `end - start`, of two `U64`s.
    pub(crate) fn distance(&mut self, start: Node, end: Node) -> Result<Node> {
        if let (Node::Computed { .. }, Node::Computed { .. }) = (start, end) {
            let [a, b] =
                [self.value(start)?, self.value(end)?].map(|value| affine(self.code(), value, MAX_DEPTH));
            if (a.base, a.factor) == (b.base, b.factor) {
                return Ok(Node::of(b.constant.wrapping_sub(a.constant)));
            }
        }
        self.binary(Binary::Sub, end, start)
    }
}

fn affine(function: &Function, value: Value, depth: u32) -> Affine {
    let whole = Affine { base: value, factor: 1, constant: 0 };
    let (Op::Binary(operator, a, b), 1..) = (function.op(value), depth) else { return whole };
    let (a, b) = if operator.commutes() && function.constant(a).is_some() { (b, a) } else { (a, b) };
    let Op::Const(known) = function.op(b) else { return whole };
    let Affine { base, factor, constant } = affine(function, a, depth - 1);
    match operator {
        Binary::Add => Affine { base, factor, constant: constant.wrapping_add(known) },
        Binary::Sub => Affine { base, factor, constant: constant.wrapping_sub(known) },
        Binary::Mul => {
            Affine { base, factor: factor.wrapping_mul(known), constant: constant.wrapping_mul(known) }
        }
        _ => whole,
    }
}
