//! Takes the gangs of one block in turn.

use super::gang::{Gang, GangStatus};
use super::step::RunningBlock;
use super::warp::WarpExchange;
use crate::lanes::Mask;
use crate::program::{CodeIndex, Instruction};

/// The gangs of a block, and those kept for their registers.
#[derive(Default)]
pub(super) struct Gangs {
    all: Vec<Gang>,
    /// How many of the first have threads.
    live: usize,
}

impl Gangs {
    pub fn bytes(&self) -> usize {
        self.all.iter().map(|gang| gang.registers.bytes()).sum()
    }

    pub fn run(&mut self, block: &mut RunningBlock) {
        let job = block.job;
        self.live = 0;
        for first in (0..job.block_threads).step_by(job.lanes) {
            let index = self.add();
            let gang = &mut self.all[index];
            gang.registers.resize(job.program().registers, job.lanes);
            gang.start(job.program().entry, first, job.lanes.min(job.block_threads - first));
            self.give_turn(block, index);
        }
        while self.live > 0 {
            self.settle_collectives(block);
            self.release_barrier(block);
            let mut index = 0;
            while index < self.live {
                index += usize::from(self.give_turn(block, index));
            }
        }
    }

    fn add(&mut self) -> usize {
        if self.live == self.all.len() {
            self.all.push(Gang::default());
        }
        self.live += 1;
        self.live - 1
    }

    /// Runs a gang if it is ready, and says whether it is still at `index`.
    fn give_turn(&mut self, block: &mut RunningBlock, index: usize) -> bool {
        let gang = &mut self.all[index];
        block.advance(gang);
        if gang.status == GangStatus::Done {
            self.live -= 1;
            self.all[index..=self.live].rotate_left(1);
            return false;
        }
        if gang.status != GangStatus::AtCollective && gang.holds_others_up() {
            let other = self.add();
            let (before, after) = self.all.split_at_mut(other);
            before[index].split_into(&mut after[0]);
        }
        true
    }

    fn release_barrier(&mut self, block: &mut RunningBlock) {
        let gangs = &mut self.all[..self.live];
        if gangs.iter().all(|gang| gang.status == GangStatus::AtBarrier) {
            block.check_barrier(gangs);
            gangs.iter_mut().for_each(|gang| gang.status = GangStatus::Ready);
        }
    }

    /// Runs each collective that no other lane of its warps can still reach.
    fn settle_collectives(&mut self, block: &RunningBlock) {
        let gangs = &mut self.all[..self.live];
        for index in 0..gangs.len() {
            let Gang { status: GangStatus::AtCollective, first_thread, next, .. } = gangs[index] else {
                continue;
            };
            let together = gangs.iter().filter(|other| place(other) == place(&gangs[index]));
            let warps = together.fold(Mask::NONE, |lanes, gang| lanes | gang.active).whole_warps();
            let may_come = |other: &Gang| {
                let behind = other.status == GangStatus::AtCollective && other.next < next;
                (other.status == GangStatus::Ready || behind)
                    && other.first_thread == first_thread
                    && !(other.lanes() & warps).is_empty()
            };
            if !gangs.iter().any(may_come) {
                settle(block, gangs, index);
            }
        }
    }
}

fn place(gang: &Gang) -> (GangStatus, usize, CodeIndex) {
    (gang.status, gang.first_thread, gang.next)
}

/// Runs the collective at which one gang waits, with every other part of that gang that waits there.
fn settle(block: &RunningBlock, gangs: &mut [Gang], index: usize) {
    let here = place(&gangs[index]);
    let Instruction::Collective(collective) = &block.job.program().code[gangs[index].next as usize - 1]
    else {
        unreachable!("a gang waits just after its collective");
    };
    let mut exchange = WarpExchange::new();
    for gang in gangs.iter_mut().filter(|gang| place(gang) == here) {
        exchange.offer(gang, collective);
    }
    for gang in gangs.iter_mut().filter(|gang| place(gang) == here) {
        exchange.answer(gang, collective);
        gang.status = GangStatus::Ready;
    }
}
