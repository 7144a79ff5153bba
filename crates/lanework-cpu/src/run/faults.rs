//! What a block tells the checker, and how it reports a fault.

use std::sync::MutexGuard;

use lanework_backend::{Cause, FaultRecord};
use lanework_ir::SiteId;

use super::gang::Gang;
use super::job::GridFailure;
use super::step::RunningBlock;
use crate::check::{AccessKind, Checker, Finding, ThreadAccess};
use crate::memory::LaneTransfer;
use crate::program::{CodeIndex, Instruction};

impl<'a> RunningBlock<'a> {
    pub(super) fn fault(&self, thread: usize, cause: Cause, subject: usize, details: [u64; 3]) {
        let record = FaultRecord {
            tag: 0,
            cause: cause as u32,
            subject: subject as u32,
            block: self.position,
            thread: self.threads.each_ref().map(|axis| axis[thread]),
            details,
        };
        self.job.fail(GridFailure::Fault { block: self.number, record });
    }

    #[cold]
    pub(super) fn check_transfer(
        &mut self,
        gang: &mut Gang,
        transfer: &LaneTransfer,
        usage: AccessKind,
    ) -> Option<MutexGuard<'a, Checker>> {
        let (access, mut checker) = (transfer.access, self.job.checker()?);
        let found = transfer.active.try_for_each(|lane| {
            let thread = gang.first_thread + lane;
            let byte = access.byte(gang.registers.get(access.index.register, access.index.ty, lane).bits());
            let touch = ThreadAccess { access, byte, usage, block: self.number, thread };
            let inside = byte < transfer.region.bytes() as u64;
            let outcome = if inside { checker.touch(&touch, &mut self.clock) } else { Ok(()) };
            outcome.map_err(|finding| (thread, byte, finding))
        });
        if let Err((thread, byte, finding)) = found {
            let element = byte / u64::from(self.job.module[access.memory].element_size.max(1));
            let report = |cause, other: SiteId| {
                let details = [access.site.index() as u64, other.index() as u64, element];
                self.fault(thread, cause, access.memory.index(), details);
            };
            match finding {
                Finding::Race(other) => report(Cause::Race, other),
                Finding::Unwritten => report(Cause::UnwrittenRead, SiteId::UNKNOWN),
                Finding::TooLarge => self.job.fail(GridFailure::TooLargeToCheck),
            }
        }
        Some(checker)
    }

    /// All the block's gangs are at a barrier. A thread that returned before it is excused, and one that
    /// went past it, or waits at another, is not.
    pub(super) fn check_barrier(&mut self, gangs: &[Gang]) {
        let Some(mut checker) = self.job.checker() else { return };
        checker.barrier(&mut self.clock);
        let (first, barrier) = (&gangs[0], gangs[0].next - 1);
        let elsewhere = gangs.iter().map(|gang| gang.next - 1).find(|&label| label != barrier);
        if let Some(other) = elsewhere.or(self.furthest_exit.filter(|&exit| exit > barrier)) {
            let thread = first.first_thread + first.active.first().unwrap_or(0);
            self.fault(thread, Cause::DivergentBarrier, 0, [self.site(barrier), self.site(other), 0]);
        }
    }

    fn site(&self, label: CodeIndex) -> u64 {
        match self.job.program().code[label as usize] {
            Instruction::Barrier(site) | Instruction::Exit(site) => site.index() as u64,
            _ => SiteId::UNKNOWN.index() as u64,
        }
    }
}
