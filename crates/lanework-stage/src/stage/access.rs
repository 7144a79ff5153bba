//! Reading and writing a place, in memory or among the scalars of a variable.

use std::ops::Range;
use std::sync::Arc;

use lanework_ir::{Address, Op};

use super::place::{Path, Term};
use crate::Val;
use crate::trace::{Node, record};
use crate::value::{Compares, Layout};

/// Constants are read from a table, and not by a chain of selects, from this many on.
const MIN_TABLE_ENTRIES: usize = 5;

impl Path {
    /// Loads the first `count` scalars of a place in memory.
    #[track_caller]
    pub(super) fn load(&self, count: usize) -> Vec<Node> {
        let index = self.index();
        record(|trace| {
            let load = |leaf| {
                let (address, ty) = self.address(trace, index, leaf);
                trace.push(Op::Load(address), ty)
            };
            (0..count).map(load).collect()
        })
    }

    /// Stores some scalars, each given with its position, to a place in memory.
    #[track_caller]
    pub(super) fn store(&self, scalars: &[(usize, Node)]) {
        let index = self.index();
        record(|trace| {
            for &(leaf, node) in scalars {
                let (address, _) = self.address(trace, index, leaf);
                let value = trace.value(node);
                trace.push_effect(Op::Store(address, value));
            }
        });
    }

    /// The scalars of a variable that a place of `count` scalars may cover.
    pub(super) fn reach(&self, count: usize) -> Range<usize> {
        let spread: usize = self.terms.iter().map(|term| (term.array.count - 1) * term.array.leaves).sum();
        self.first..self.first + spread + count
    }

    /// Where in its [`reach`](Self::reach) the place may start, and which of those it is, counted from 0.
    #[track_caller]
    fn candidates(&self) -> (Vec<usize>, Val<usize>) {
        let (mut starts, mut chosen) = (vec![0], None);
        for &Term { index, array } in &self.terms {
            starts = starts
                .iter()
                .flat_map(|start| (0..array.count).map(move |k| start + k * array.leaves))
                .collect();
            chosen = Some(chosen.map_or(index, |outer: Val<usize>| outer * array.count + index));
        }
        (starts, chosen.unwrap_or_default())
    }

    /// Picks `count` scalars out of those in the place's reach.
    #[track_caller]
    pub(super) fn pick(&self, reach: &[Node], count: usize) -> Vec<Node> {
        let (starts, chosen) = self.candidates();
        let mut picked = Vec::with_capacity(count);
        for leaf in 0..count {
            let options: Vec<_> = starts.iter().map(|start| reach[start + leaf]).collect();
            picked.push(self.choose(&options, chosen));
        }
        picked
    }

    #[track_caller]
    fn choose(&self, options: &[Node], chosen: Val<usize>) -> Node {
        let ty = options[0].ty();
        let bytes = |option: &Node| {
            Some(option.constant()?.bits().to_le_bytes().into_iter().take(ty.size() as usize))
        };
        if options.len() >= MIN_TABLE_ENTRIES
            && options.iter().any(|option| *option != options[0])
            && let Some(entries) = options.iter().map(bytes).collect::<Option<Vec<_>>>()
        {
            let bytes: Arc<[u8]> = entries.into_iter().flatten().collect();
            let element = Layout { size: 0, align: 0, fields: vec![(0, ty)] }.packed();
            return record(|trace| {
                let (memory, index) = (trace.table(&self.name, &bytes, &element), trace.value(chosen.0));
                trace.push(Op::Load(Address { memory, index, stride: ty.size(), offset: 0 }), ty)
            });
        }
        let mut value = options[0];
        for (position, &option) in options.iter().enumerate().skip(1) {
            value = chosen.equals(position.into()).0.select(option, value);
        }
        value
    }

    /// Puts some scalars, each given with its position, among those in the place's reach.
    #[track_caller]
    pub(super) fn put(&self, reach: &mut [Node], scalars: &[(usize, Node)]) {
        let (starts, chosen) = self.candidates();
        for (position, start) in starts.into_iter().enumerate() {
            let is_chosen = chosen.equals(position.into());
            for &(leaf, node) in scalars {
                reach[start + leaf] = is_chosen.0.select(node, reach[start + leaf]);
            }
        }
    }
}
