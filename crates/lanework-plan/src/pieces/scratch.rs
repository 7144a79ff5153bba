//! Lays out the scratch memory of one block. A value has a row with one entry for each thread, so a warp reads
//! it in one access; a row is used again once its last reader has run.

use lanework_ir::{MemoryId, Op, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::body::{Action, StepGraph};
use super::cuts::Piece;
use crate::scratch::{RowCount, ScratchArray};

/// The type of [`ScratchRows::progress`].
pub(super) const PROGRESS: Type = Type::U32;

/// Rows are given by their offsets, in bytes for each thread.
#[derive(Default)]
pub(super) struct ScratchRows {
    pub rows: FxHashMap<Value, u64>,
    /// The local arrays that several pieces use.
    pub arrays: FxHashMap<MemoryId, ScratchArray>,
    /// A thread that faults stores nothing more, and later pieces must not compute with what they find. So each
    /// piece that can fault writes its number to this row when it ends, and later ones look for it.
    pub progress: u64,
    /// The pieces that can fault, but for the last.
    pub fallible: Vec<usize>,
    count: RowCount,
}

impl ScratchRows {
    pub fn new(body: &StepGraph, pieces: &[&Piece]) -> Self {
        let mut scratch = Self::default();
        scratch.place_effects(body, pieces);
        let last_readers: FxHashMap<_, _> = pieces
            .iter()
            .enumerate()
            .flat_map(|(number, piece)| piece.loads.iter().map(move |&value| (value, number)))
            .collect();
        let mut free: FxHashMap<u32, Vec<u64>> = FxHashMap::default();
        for (number, piece) in pieces.iter().enumerate() {
            for &value in &piece.stores {
                let size = body.size(value);
                let used_before = free.entry(size).or_default().pop();
                let row = used_before.unwrap_or_else(|| scratch.count.add(body.function.ty(value)));
                scratch.rows.insert(value, row);
            }
            // Not before the piece's stores, so that its loads and stores may be in any order.
            for &value in piece.loads.iter().filter(|value| last_readers[value] == number) {
                free.entry(body.size(value)).or_default().push(scratch.rows[&value]);
            }
        }
        scratch
    }

    fn place_effects(&mut self, body: &StepGraph, pieces: &[&Piece]) {
        let mut first_users = FxHashMap::default();
        for (number, piece) in pieces.iter().enumerate() {
            let code = piece.steps.iter().flat_map(|&step| match &body.steps[step].action {
                Action::Code(range) => range.clone(),
                _ => 0..0,
            });
            for op in code.map(|index| body.function.op(Value::new(index))) {
                if matches!(op, Op::Check { .. })
                    && number + 1 < pieces.len()
                    && self.fallible.last() != Some(&number)
                {
                    self.fallible.push(number);
                }
                if let Some(id) = op.address().map(|at| at.memory)
                    && matches!(body.shell[id].space, Space::Local { .. })
                    && *first_users.entry(id).or_insert(number) != number
                    && !self.arrays.contains_key(&id)
                {
                    self.arrays.insert(id, self.count.add_array(body.shell[id].fixed_bytes()));
                }
            }
        }
        if !self.fallible.is_empty() {
            self.progress = self.count.add(PROGRESS);
        }
    }

    pub fn point_bytes(&self) -> u64 {
        self.count.point_bytes()
    }
}
