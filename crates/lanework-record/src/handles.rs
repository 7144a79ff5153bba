//! Numbers that stand for a recorder's values, regions, arrays and units, for languages that hold no Rust types.

use lanework_ir::FunctionId;

use crate::axes::NdPlace;
use crate::error::{Error, Result, within_size};
use crate::node::Node;
use crate::recorder::Recorder;
use crate::region::RegionHandle;

/// The handles of one recorder. None is 0, and any number that it did not give is refused.
pub struct Handles {
    /// The upper half of each.
    tag: u64,
    nodes: Vec<Node>,
    regions: Vec<RegionHandle>,
    arrays: Vec<NdPlace>,
}

impl Handles {
    /// None so far.
    pub fn new(recorder: &Recorder) -> Self {
        Self {
            tag: u64::from(recorder.serial()) << 32,
            nodes: Vec::new(),
            regions: Vec::new(),
            arrays: Vec::new(),
        }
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

    /// A handle for a region.
    pub fn of_region(&mut self, region: RegionHandle) -> u64 {
        self.regions.push(region);
        self.tag | (self.regions.len() - 1) as u64
    }

    /// The region behind a handle.
    pub fn region(&self, handle: u64) -> Result<RegionHandle> {
        self.regions.get((handle ^ self.tag) as usize).copied().ok_or(Error::Foreign("branch or loop"))
    }

    /// A handle for an array.
    pub fn of_array(&mut self, array: NdPlace) -> u64 {
        self.arrays.push(array);
        self.tag | (self.arrays.len() - 1) as u64
    }

    /// The array behind a handle.
    pub fn array(&self, handle: u64) -> Result<&NdPlace> {
        self.arrays.get((handle ^ self.tag) as usize).ok_or(Error::Foreign("array"))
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
