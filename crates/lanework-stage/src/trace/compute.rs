//! The operations on a scalar that need no Rust type.

use lanework_ir::{Binary, Compare, Constant, Type, Unary};
use lanework_record::{Checking, Node, Primitive};

use super::current::{record, with};
use super::fork::decide_at_current_site;

/// Operations that record in the current trace. Constants fold without one.
pub trait Compute: Into<Node> + Copy {
    /// Any operation. The operands have types that it takes.
    #[inline]
    #[track_caller]
    fn apply(operation: Primitive, operands: &[Node], checking: Checking) -> Node {
        match operation.fold(operands, checking) {
            Some(folded) => folded,
            None => record(|recorder| recorder.apply(operation, operands, checking)),
        }
    }

    /// See [`Primitive::Unary`].
    #[track_caller]
    fn unary(self, operator: Unary) -> Node {
        Self::apply(Primitive::Unary(operator), &[self.into()], Checking::Never)
    }

    /// See [`Primitive::Binary`]. It checks no division.
    #[inline]
    #[track_caller]
    fn binary(self, operator: Binary, other: Node) -> Node {
        Self::apply(Primitive::Binary(operator), &[self.into(), other], Checking::Never)
    }

    /// See [`Primitive::Compare`].
    #[track_caller]
    fn compare(self, operator: Compare, other: Node) -> Node {
        Self::apply(Primitive::Compare(operator), &[self.into(), other], Checking::Never)
    }

    /// See [`Primitive::Cast`].
    #[track_caller]
    fn cast(self, to: Type) -> Node {
        let node = self.into();
        if node.ty() == to { node } else { Self::apply(Primitive::Cast(to), &[node], Checking::Never) }
    }

    /// See [`Primitive::Bitcast`].
    #[track_caller]
    fn bitcast(self, to: Type) -> Node {
        let node = self.into();
        if node.ty() == to { node } else { Self::apply(Primitive::Bitcast(to), &[node], Checking::Never) }
    }

    /// `if self { then } else { otherwise }`.
    #[track_caller]
    fn select(self, then: Node, otherwise: Node) -> Node {
        let condition = self.into();
        match condition.truth() {
            Some(true) => then,
            Some(false) => otherwise,
            None => record(|recorder| recorder.choose(condition, then, otherwise)),
        }
    }

    /// The constant that a plain Rust value of the named type needs.
    fn demand_constant(self, type_name: &str) -> Constant {
        let node = self.into();
        match node.constant() {
            Some(constant) => constant,
            None if node.ty() == Type::Bool => decide_at_current_site(node).into(),
            None => with(|trace| {
                trace.fail(format_args!(
                    "a value known only at run time was needed as a plain `{type_name}`; \
                     mark the function that takes it with `#[device]`"
                ))
            }),
        }
    }
}

impl Compute for Node {}
