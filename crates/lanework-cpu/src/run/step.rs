//! Runs a gang until it ends or must wait.

use std::sync::atomic::{Ordering, fence};

use lanework_backend::{Cause, prints};
use lanework_ir::{Axis, CheckId, FormatId, MemoryId, PrimaryMap, Special, Type, eval};

use super::gang::{Gang, GangStatus};
use super::job::{GridFailure, GridRun};
use super::warp::WarpExchange;
use crate::check::{AccessKind, Clock};
use crate::lanes::isa::OperandRegisters;
use crate::lanes::{LaneWidth, Mask, Register, WARP_SIZE};
use crate::memory::{LaneTransfer, MemorySpan, Outside};
use crate::program::{CodeIndex, Evaluation, Instruction, LaneAccess, SPARE, Typed};

/// Rounds of a loop with no lane leaving it, after which other threads get a turn. A kernel with no atomics is
/// far likelier to be busy than waiting.
const PATIENCE_WITH_ATOMICS: u32 = 8;
const PATIENCE: u32 = 4096;

/// A block that is running.
pub(super) struct RunningBlock<'a> {
    pub job: &'a GridRun<'a>,
    pub regions: &'a PrimaryMap<MemoryId, MemorySpan>,
    /// Each thread's position, by axis.
    pub threads: &'a [Vec<u32>; 3],
    pub number: u64,
    pub position: [u32; 3],
    /// The last `Exit` that any of its threads has reached.
    pub furthest_exit: Option<CodeIndex>,
    pub clock: Clock,
    /// About how many instructions its worker has run since it looked for an interruption.
    pub steps: &'a mut usize,
}

impl RunningBlock<'_> {
    /// Returns with the gang done or waiting, or ready if it gives way to others.
    pub fn advance(&mut self, gang: &mut Gang) {
        let code = self.job.program().code.as_slice();
        while gang.status == GangStatus::Ready {
            let mut next = gang.next as usize;
            while let Instruction::Compute(routine, operands) = &code[next] {
                routine.run(&mut gang.registers, operands);
                next += 1;
            }
            gang.next = next as CodeIndex + 1;
            let registers = &mut gang.registers;
            match code[next] {
                Instruction::Compute(..) => unreachable!("the loop above runs these"),
                Instruction::Evaluate(ref evaluation) => evaluate(gang, evaluation),
                Instruction::Constant(out, value) => registers.set_constant(out, value),
                Instruction::Special(out, special) => self.special(gang, out, special),
                Instruction::Length(out, memory) => registers.set_uniform(out, self.regions[memory].length),
                Instruction::Load(out, ref access) => {
                    self.transfer(gang, access, AccessKind::Read, |at, gang| {
                        at.load(&mut gang.registers, out)
                    });
                }
                Instruction::Store(ref access, value) => {
                    self.transfer(gang, access, AccessKind::Write, |at, gang| {
                        at.store(&mut gang.registers, value)
                    });
                }
                Instruction::Atomic { out, ref access, value, update } => {
                    self.transfer(gang, access, AccessKind::Atomic, |at, gang| {
                        at.update(&mut gang.registers, out, value, update)
                    });
                }
                Instruction::Barrier(_) => gang.status = GangStatus::AtBarrier,
                Instruction::Fence => self.fence(),
                Instruction::Collective(_) if gang.is_split => gang.status = GangStatus::AtCollective,
                Instruction::Collective(ref collective) => WarpExchange::within(gang, collective),
                Instruction::Check { ok, check, details } => {
                    let failed = gang.active & !registers.mask(ok);
                    if !failed.is_empty() {
                        self.fail_check(gang, failed, check, details);
                    }
                }
                Instruction::StopIfFaulted if self.job.has_failed() => gang.exit(),
                Instruction::StopIfFaulted => {
                    if self.has_waited_long(gang) {
                        return;
                    }
                }
                Instruction::Print(format, ref values) => self.print(gang, format, values),
                Instruction::Assign { out, from, until } => self.assign(gang, out, from, until),
                Instruction::Branch { condition, otherwise } => {
                    let condition = registers.mask(condition);
                    gang.branch(condition, otherwise);
                }
                Instruction::Goto(label) => gang.goto(label),
                Instruction::Repeat(label)
                    if self.job.must_stop_after(next + 1 - label as usize, self.steps) =>
                {
                    gang.exit()
                }
                Instruction::Repeat(label) => gang.next = label,
                Instruction::Call { .. } if self.job.must_stop_after(1, self.steps) => gang.exit(),
                Instruction::Call { target, link } => {
                    registers.set_uniform(link, std::mem::replace(&mut gang.next, target));
                }
                Instruction::Return { link } => {
                    gang.next = registers.uniform(link).expect("a call has set the link");
                }
                Instruction::Exit(_) => {
                    self.furthest_exit = self.furthest_exit.max(Some(next as CodeIndex));
                    gang.exit();
                }
            }
        }
    }

    #[inline(always)]
    fn assign(&self, gang: &mut Gang, out: Register, from: Typed, until: CodeIndex) {
        let class = LaneWidth::of(from.ty);
        let (copy, blend) = self.job.program().moves[class as usize];
        if gang.has_parked_up_to(until) {
            gang.registers.set_mask(SPARE, gang.active);
            let inputs = [SPARE, from.register, out];
            blend.run(&mut gang.registers, &OperandRegisters { out, inputs });
        } else {
            copy.run(&mut gang.registers, &OperandRegisters { out, inputs: [from.register; 3] });
        }
    }

    fn special(&self, gang: &mut Gang, out: Register, special: Special) {
        let (job, registers) = (self.job, &mut gang.registers);
        let value = match special {
            Special::BlockIndex(axis) => self.position[axis as usize],
            Special::BlockSize(axis) => job.block[axis as usize],
            Special::BlockCount(axis) => job.grid[axis as usize],
            Special::WarpSize => WARP_SIZE,
            Special::Extent(axis) => return registers.set_uniform(out, job.context.extent[axis as usize]),
            Special::Lane => {
                let lanes = registers.write::<u32>(out).iter_mut();
                return lanes.zip(0..).for_each(|(value, lane)| *value = lane % WARP_SIZE);
            }
            Special::ThreadIndex(axis) => {
                let last = job.block_threads.min(gang.first_thread + job.lanes) - 1;
                let [x, y, z] = self.threads.each_ref().map(|axis| &axis[gang.first_thread..=last]);
                let one_row = y.first() == y.last() && z.first() == z.last();
                let positions = [x, y, z][axis as usize];
                match axis {
                    Axis::X if one_row => return registers.set_ramp::<u32>(out, positions[0].into()),
                    _ if one_row || job.block[axis as usize] == 1 => positions[0],
                    _ => return registers.write(out)[..positions.len()].copy_from_slice(positions),
                }
            }
        };
        registers.set_uniform(out, value);
    }

    #[inline(always)]
    fn transfer(
        &mut self,
        gang: &mut Gang,
        access: &LaneAccess,
        usage: AccessKind,
        action: impl FnOnce(&LaneTransfer, &mut Gang) -> Result<(), Outside>,
    ) {
        let region = self.regions[access.memory].starting_at(gang.first_thread);
        let transfer = LaneTransfer { region, access, active: gang.active };
        // The checker is held throughout, so that it sees accesses in the order that they happen.
        let _checker = self.job.checker.is_some().then(|| self.check_transfer(gang, &transfer, usage));
        if action(&transfer, gang).is_err() {
            self.job.fail(GridFailure::Outside(access.memory));
            gang.exit();
        }
    }

    fn fence(&mut self) {
        if let Some(mut checker) = self.job.checker() {
            checker.fence(self.number);
        }
        fence(Ordering::SeqCst);
    }

    fn has_waited_long(&self, gang: &mut Gang) -> bool {
        let (lanes, rounds) = gang.waiting;
        let rounds = if lanes == gang.active { rounds + 1 } else { 0 };
        let patience = if self.job.program().has_atomics { PATIENCE_WITH_ATOMICS } else { PATIENCE };
        gang.waiting = (gang.active, rounds % patience);
        rounds == patience
    }

    #[cold]
    fn fail_check(&self, gang: &mut Gang, failed: Mask, check: CheckId, details: [Register; 3]) {
        let lane = failed.first().unwrap_or(0);
        let details = details.map(|detail| gang.registers.get(detail, Type::U64, lane).bits());
        self.fault(gang.first_thread + lane, Cause::Check, check.index(), details);
        gang.active = gang.active & !failed;
        if gang.active.is_empty() {
            gang.exit();
        }
    }

    #[cold]
    fn print(&self, gang: &mut Gang, format: FormatId, values: &[Typed]) {
        let mut bits = Vec::with_capacity(values.len());
        gang.active.for_each(|lane| {
            bits.clear();
            bits.extend(values.iter().map(|value| gang.registers.get(value.register, value.ty, lane).bits()));
            // SAFETY: the context is that of this launch, which is running.
            unsafe { prints::push(&self.job.context, format, &bits) };
        });
    }
}

fn evaluate(gang: &mut Gang, Evaluation { op, out, operands }: &Evaluation) {
    gang.active.for_each(|lane| {
        let mut known = [None; 3];
        for (slot, &(value, operand)) in known.iter_mut().zip(operands) {
            *slot = Some((value, gang.registers.get(operand.register, operand.ty, lane)));
        }
        let lookup = |wanted| known.iter().flatten().find(|(value, _)| *value == wanted).map(|found| found.1);
        let result = eval::fold(*op, out.ty, lookup).expect("a pure instruction folds");
        gang.registers.set(out.register, lane, result);
    });
}
