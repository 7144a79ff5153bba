//! What the templates share: elements as lists of scalars, in registers and in shared memory.

use std::ops::Range;

use lanework_ir::{MemoryId, Space, Type};
use lanework_record::Slot;
use lanework_stage::stage::flow::when;
use lanework_stage::stage::sequence::{For, Sequence};
use lanework_stage::stage::storage::ScalarStorage;
use lanework_stage::trace::{Node, record};
use lanework_stage::value::Layout;

use super::program::declare;
use super::walk::access;
use crate::Val;

/// Threads in a block, unless their elements would not fit its shared memory.
const BLOCK_THREADS: usize = 256;

/// Shared memory that every device has.
pub(super) const SHARED_BYTES: usize = 16 << 10;

/// The threads of a block in which each keeps `copies` elements in shared memory.
pub(super) fn block_threads(types: &[Type], copies: usize) -> usize {
    let bytes = copies * types.iter().map(|ty| ty.size().max(4) as usize).sum::<usize>();
    1 << (SHARED_BYTES / bytes.max(1)).clamp(2, BLOCK_THREADS).ilog2()
}

/// Scalars that a branch or a loop may change.
struct Scalars(Vec<Node>);

impl ScalarStorage for Scalars {
    fn held(&self) -> usize {
        self.0.len()
    }

    fn read_held(&self, leaves: Range<usize>) -> Vec<Node> {
        self.0[leaves].to_vec()
    }

    fn write_held(&mut self, first: usize, nodes: &[Node]) {
        self.0[first..][..nodes.len()].copy_from_slice(nodes);
    }
}

/// `if condition { change(scalars) } else { scalars }`.
pub(super) fn change_if(
    condition: Val<bool>,
    scalars: Vec<Node>,
    change: impl FnOnce(&[Node]) -> Vec<Node>,
) -> Vec<Node> {
    let mut held = Scalars(scalars.clone());
    when(condition, &mut [&mut held], |state| state[0].write_held(0, &change(&scalars)));
    held.0
}

/// Folds over `(start..end).step_by(step)`.
pub(super) fn stride_loop(
    range: Range<Val<usize>>,
    step: Val<usize>,
    scalars: Vec<Node>,
    round: impl Fn(Val<usize>, &[Node]) -> Vec<Node>,
) -> Vec<Node> {
    let (span, mut held) = (lanework_stage::stage::range::range(range.start, range.end), Scalars(scalars));
    let mut rounds = For::begin(span.step_by(step), false);
    while let Some(index) = rounds.next(&mut [&mut held]) {
        held.0 = round(index, &held.0);
        rounds.proceed(&mut [&mut held]);
    }
    rounds.end(&mut [&mut held]);
    held.0
}

/// Elements in shared memory, each scalar in an array of its own so that neighbours use different banks.
pub(super) struct Board(Vec<(MemoryId, Type)>);

impl Board {
    pub fn new(types: impl IntoIterator<Item = Type>, length: usize) -> Self {
        let array = |ty| {
            let element = Layout::of([ty]);
            (declare("partial results", Space::Shared { length: length as u32 }, &element), ty)
        };
        Self(types.into_iter().map(array).collect())
    }

    pub fn read(&self, slot: Val<usize>) -> Vec<Node> {
        self.0.iter().map(|&(memory, ty)| access(memory, slot, ty.size() as usize, 0, ty)).collect()
    }

    pub fn write(&self, slot: Val<usize>, scalars: &[Node]) {
        for (&(memory, ty), &scalar) in self.0.iter().zip(scalars) {
            let slot = Slot { memory, index: slot.0, stride: ty.size(), offset: 0 };
            record(|recorder| recorder.store_slot(slot, scalar));
        }
    }
}
