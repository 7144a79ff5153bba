//! A region of the IR, and the values that meet at its end.

use lanework_ir::{Op, Type, Value};

use crate::trace::{Node, Trace};

pub(crate) struct Region {
    opener: Value,
    /// For each result: its type, and its value if every exit so far agrees. `None` before the first exit.
    results: Option<Vec<(Type, Option<Node>)>>,
}

impl Region {
    pub fn opened_by(opener: Value) -> Self {
        Self { opener, results: None }
    }

    pub fn block(trace: &mut Trace) -> Self {
        Self::opened_by(trace.push_effect(Op::Block))
    }

    /// Ends the current arm by leaving the region.
    pub fn exit(&mut self, trace: &mut Trace, values: &[Node]) {
        trace.push_listed(values, |list| Op::Break(self.opener, list));
        let outlives_region = |node: &Node| match *node {
            Node::Constant(_) => true,
            Node::Computed { value, .. } => value < self.opener,
        };
        let first = || values.iter().map(|&node| (node.ty(), Some(node).filter(outlives_region))).collect();
        for ((_, agreed), node) in self.results.get_or_insert_with(first).iter_mut().zip(values) {
            *agreed = agreed.filter(|agreed| agreed == node);
        }
    }

    /// Closes the region, and gives its results if anything leaves it.
    pub fn end(self, trace: &mut Trace) -> Option<Vec<Node>> {
        let of = trace.close_arm(Op::End);
        let result = |(index, (ty, agreed)): (u32, (Type, Option<Node>))| {
            agreed.unwrap_or_else(|| trace.push(Op::Result { of, index }, ty))
        };
        Some((0..).zip(self.results?).map(result).collect())
    }
}
