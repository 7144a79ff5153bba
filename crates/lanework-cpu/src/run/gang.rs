//! Threads that run in step, and where each of them is.

use crate::lanes::{Mask, RegisterFile};
use crate::program::CodeIndex;

/// What a gang is waiting for. At a barrier or a collective, `next` is the instruction after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum GangStatus {
    Ready,
    AtBarrier,
    AtCollective,
    #[default]
    Done,
}

/// Some of a run of neighbouring threads of one block.
#[derive(Default)]
pub(super) struct Gang {
    pub registers: RegisterFile,
    /// The thread in lane 0.
    pub first_thread: usize,
    /// The lanes at `next`; never empty unless the gang is done.
    pub active: Mask,
    pub next: CodeIndex,
    /// The other lanes, by falling label; all are after `next`.
    parked: Vec<(CodeIndex, Mask)>,
    pub status: GangStatus,
    /// Whether another gang has threads of this run.
    pub is_split: bool,
    /// The lanes that were last seen in a loop that may wait, and how many times in a row.
    pub waiting: (Mask, u32),
}

impl Gang {
    pub fn start(&mut self, entry: CodeIndex, first_thread: usize, threads: usize) {
        self.first_thread = first_thread;
        self.active = Mask::below(threads);
        self.next = entry;
        self.parked.clear();
        self.status = GangStatus::Ready;
        self.is_split = false;
        self.waiting = (Mask::NONE, 0);
    }

    pub fn lanes(&self) -> Mask {
        self.parked.iter().fold(self.active, |all, &(_, lanes)| all | lanes)
    }

    #[inline(always)]
    pub fn has_parked_up_to(&self, label: CodeIndex) -> bool {
        self.parked.last().is_some_and(|&(lowest, _)| lowest <= label)
    }

    fn park(&mut self, label: CodeIndex, lanes: Mask) {
        let position = self.parked.partition_point(|&(other, _)| other > label);
        match self.parked.get_mut(position) {
            Some((other, there)) if *other == label => *there = *there | lanes,
            _ => self.parked.insert(position, (label, lanes)),
        }
    }

    #[inline(always)]
    pub fn goto(&mut self, label: CodeIndex) {
        if self.has_parked_up_to(label) {
            self.park(label, self.active);
            self.exit();
        } else {
            self.next = label;
        }
    }

    /// Sends the lanes outside `condition` to `otherwise`.
    #[inline(always)]
    pub fn branch(&mut self, condition: Mask, otherwise: CodeIndex) {
        let (staying, leaving) = (self.active & condition, self.active & !condition);
        if staying.is_empty() {
            self.goto(otherwise);
        } else if !leaving.is_empty() {
            self.park(otherwise, leaving);
            self.active = staying;
        }
    }

    /// Drops the running lanes, and resumes the lowest parked ones.
    #[inline]
    pub fn exit(&mut self) {
        match self.parked.pop() {
            Some(resumed) => (self.next, self.active) = resumed,
            None => self.status = GangStatus::Done,
        }
    }

    /// Whether some lanes are held up only because the running ones wait.
    pub fn holds_others_up(&self) -> bool {
        !self.parked.is_empty()
    }

    /// Hands the parked lanes to `other`, with a copy of the registers, so that they can go on alone.
    pub fn split_into(&mut self, other: &mut Self) {
        other.start(self.next, self.first_thread, 0);
        other.registers.copy_from(&self.registers);
        std::mem::swap(&mut self.parked, &mut other.parked);
        other.exit();
        (self.is_split, other.is_split) = (true, true);
    }
}
