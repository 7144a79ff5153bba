//! Numbers that stand for a recorder's values and units, for languages that hold no Rust types.

use lanework_ir::FunctionId;

use crate::error::{Error, Result, within_size};
use crate::node::Node;
use crate::recorder::Recorder;

/// The handles of one recorder. None is 0, and any number that it did not give is refused.
pub struct Handles {
    /// The upper half of each.
    tag: u64,
    nodes: Vec<Node>,
}

impl Handles {
    /// None so far.
    pub fn new(recorder: &Recorder) -> Self {
        Self { tag: u64::from(recorder.serial()) << 32, nodes: Vec::new() }
    }

    /// A handle for a node.
    pub fn of_node(&mut self, node: Node) -> Result<u64> {
        within_size(self.nodes.len())?;
        self.nodes.push(node);
        Ok(self.tag | (self.nodes.len() - 1) as u64)
    }

    /// A handle for each node.
    pub fn of_nodes(&mut self, nodes: Vec<Node>) -> Result<Vec<u64>> {
        nodes.into_iter().map(|node| self.of_node(node)).collect()
    }

    /// The node behind a handle.
    pub fn node(&self, handle: u64) -> Result<Node> {
        self.nodes.get((handle ^ self.tag) as usize).copied().ok_or(Error::Foreign("symbolic value"))
    }

    /// The node behind each handle.
    pub fn nodes<Nodes: FromIterator<Node>>(&self, handles: &[u64]) -> Result<Nodes> {
        handles.iter().map(|&handle| self.node(handle)).collect()
    }

    /// The handle of a unit.
    pub fn of_unit(&self, unit: FunctionId) -> u64 {
        self.tag | unit.index() as u64
    }

    /// The unit behind a handle.
    pub fn unit(&self, handle: u64) -> Result<FunctionId> {
        u32::try_from(handle ^ self.tag)
            .map(|index| FunctionId::new(index as usize))
            .or(Err(Error::Foreign("unit")))
    }
}
