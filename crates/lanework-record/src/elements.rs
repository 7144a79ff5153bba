//! In a kernel, a run-time index into a variable is an [`ElementAccess`], so that the optimiser, which sees all of them,
//! chooses between registers and memory.

use lanework_ir::{Binary, ElementAccess, SiteId};

use crate::error::Result;
use crate::node::Node;
use crate::place::{RawPlace, RunTimeIndex};
use crate::recorder::Recorder;

/// Among fewer elements than this, selects are always the faster.
const MIN_ELEMENTS: usize = 4;

impl Recorder {
    /// Where variables have been indexed at run time so far, in order.
    pub fn indexed_sites(&self) -> &[SiteId] {
        &self.indexed_sites
    }

    /// The element at a place that may start at any of `starts` in its `reach`; `None` leaves it to the caller.
    pub(crate) fn read_element(
        &mut self,
        place: &RawPlace,
        reach: &[Node],
        starts: &[usize],
    ) -> Result<Option<Vec<Node>>> {
        if starts.len() == 1 {
            return Ok(None);
        }
        let elements =
            Vec::from_iter(starts.iter().flat_map(|&start| &reach[start..][..place.scalars]).copied());
        // Constants become a table.
        if elements.iter().all(|scalar| scalar.constant().is_some()) || !self.is_worth_a_call(starts) {
            return Ok(None);
        }
        self.access_element(place, starts, 0, &[], &elements).map(Some)
    }

    /// As [`put`](Self::put), or else gives `false`.
    pub(crate) fn write_element(
        &mut self,
        place: &RawPlace,
        reach: &mut [Node],
        starts: &[usize],
        scalars: &[(usize, Node)],
    ) -> Result<bool> {
        if !self.is_worth_a_call(starts) {
            return Ok(false);
        }
        for run in scalars.chunk_by(|a, b| a.0 + 1 == b.0) {
            let (offset, new) = (run[0].0, Vec::from_iter(run.iter().map(|&(_, node)| node)));
            let positions = || starts.iter().flat_map(|start| start + offset..start + offset + run.len());
            let old = Vec::from_iter(positions().map(|position| reach[position]));
            let written = self.access_element(place, starts, offset, &new, &old)?;
            positions().zip(written).for_each(|(position, node)| reach[position] = node);
        }
        Ok(true)
    }

    /// Also notes the site.
    fn is_worth_a_call(&mut self, starts: &[usize]) -> bool {
        self.indexed_sites.push(self.site());
        self.is_kernel && starts.len() >= MIN_ELEMENTS
    }

    fn access_element(
        &mut self,
        place: &RawPlace,
        starts: &[usize],
        offset: usize,
        new: &[Node],
        old: &[Node],
    ) -> Result<Vec<Node>> {
        let step = place.terms.iter().map(|term| term.array.scalars).fold(0, num_integer::gcd);
        let mut total = None;
        for &RunTimeIndex { index, array } in &place.terms {
            let steps = array.scalars / step;
            let scaled = if steps == 1 { index } else { self.binary(Binary::Mul, index, Node::of(steps))? };
            total = Some(total.map_or(Ok(scaled), |total| self.binary(Binary::Add, total, scaled))?);
        }
        let access = ElementAccess {
            writes: !new.is_empty(),
            element: old[..old.len() / starts.len()].iter().map(|scalar| scalar.ty()).collect(),
            indices: starts.iter().map(|start| (start / step) as u64).collect(),
        };
        let header = [total.unwrap_or(Node::of(0u64)), Node::of(place.first + offset), Node::of(step)];
        let unit = self.add_unit(access.function());
        self.call(unit, &[&header[..], new, old].concat())
    }
}
