//! What a device writes when a thread faults.

use std::sync::atomic::{AtomicU64, Ordering};

use lanework_ir::{CheckKind, MemoryId, Module, Op, SiteId};

use crate::{Fault, FaultKind, Frame, LaunchContext, render};

/// The first fault of a launch: 64 bytes, written as [`LaunchContext`] says. Take offsets from `offset_of!`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct FaultRecord {
    /// [`LaunchContext::tag`], written last.
    pub tag: u64,
    /// A [`Cause`]. It must be written, even as 0.
    pub cause: u32,
    /// The check or the memory, as `cause` says.
    pub subject: u32,
    /// The block's position in the grid.
    pub block: [u32; 3],
    /// The thread's position in the block.
    pub thread: [u32; 3],
    /// As `cause` says; those that it does not name need not be written.
    pub details: [u64; 3],
}

/// The values of [`FaultRecord::cause`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Cause {
    /// A check failed. The subject is its `CheckId`, and the details are its own two and any point.
    Check = 0,
    /// The subject is a `MemoryId`; the details are this access's `SiteId`, the other's, and the element.
    Race = 1,
    /// The subject is a `MemoryId`; the details are the read's `SiteId`, nothing, and the element.
    UnwrittenRead = 2,
    /// The details are the `SiteId` of the barrier, and that of the place where another thread is.
    DivergentBarrier = 3,
    /// A guard in foreign code failed. Whoever wrote the guard knows the rest.
    Guard = 4,
}

impl FaultRecord {
    /// Reports this fault as a kernel would, for a device whose addresses are the host's. The tag is taken
    /// from `context`.
    ///
    /// # Safety
    /// `context` is that of a running launch, and its `claim` is not 0.
    pub unsafe fn report(&self, context: &LaunchContext) {
        // SAFETY: the claim is an aligned word that lives as long as the launch, and is only used atomically.
        let claim = unsafe { AtomicU64::from_ptr(context.claim as *mut u64) };
        if claim.swap(context.tag, Ordering::AcqRel) == context.tag {
            return;
        }
        let record = context.record as *mut Self;
        // SAFETY: the claim makes this thread the only writer, and readers look at the tag first.
        unsafe {
            (*record).cause = self.cause;
            (*record).subject = self.subject;
            (*record).block = self.block;
            (*record).thread = self.thread;
            (*record).details = self.details;
            AtomicU64::from_ptr(&raw mut (*record).tag).store(context.tag, Ordering::Release);
        }
    }

    /// What the record means for a kernel made from `module`. The run time adds the launch and the device.
    pub fn explain(&self, module: &Module) -> Fault {
        let site = |detail: usize| call_chain(module, SiteId::new(self.details[detail] as u32 as usize));
        let memory = || {
            let known = (self.subject as usize) < module.memories.len();
            if known { module[MemoryId::new(self.subject as usize)].name.clone() } else { String::new() }
        };
        let [first, second, index] = self.details;
        let (kind, frames) = match (self.cause, module.checks.get(self.subject as usize)) {
            (cause, Some(check)) if cause == Cause::Check as u32 => {
                (failed_check(&check.kind, first, second), call_chain(module, check.site))
            }
            (cause, _) if cause == Cause::Race as u32 => {
                (FaultKind::Race { name: memory(), index, other: site(1) }, site(0))
            }
            (cause, _) if cause == Cause::UnwrittenRead as u32 => {
                (FaultKind::UnwrittenRead { name: memory(), index }, site(0))
            }
            (cause, _) if cause == Cause::DivergentBarrier as u32 => {
                (FaultKind::DivergentBarrier { other: site(1) }, site(0))
            }
            _ => {
                (FaultKind::Panic { message: format!("the fault's record is damaged: {self:?}") }, Vec::new())
            }
        };
        let has_point = self.cause == Cause::Check as u32
            && module.entry().ops().any(|op| matches!(op, Op::Check { point: Some(_), .. }));
        Fault { point: has_point.then_some(index), ..self.fault(&module.entry().name, kind, frames) }
    }

    /// A fault in this record's block and thread.
    pub fn fault(&self, kernel: &str, kind: FaultKind, frames: Vec<Frame>) -> Fault {
        Fault {
            kind,
            kernel: kernel.to_owned(),
            frames,
            block: self.block,
            thread: self.thread,
            point: None,
            launch: None,
            device: String::new(),
            host: String::new(),
        }
    }
}

fn failed_check(kind: &CheckKind, first: u64, second: u64) -> FaultKind {
    match kind {
        CheckKind::Index { name } => FaultKind::Index { name: name.clone(), index: first, length: second },
        CheckKind::Range { name } => FaultKind::Range { name: name.clone(), bound: first, limit: second },
        CheckKind::DivisionByZero => FaultKind::DivisionByZero,
        CheckKind::DivisionOverflow => FaultKind::DivisionOverflow,
        CheckKind::Panic(format) => FaultKind::Panic { message: render(format, &[first, second]) },
    }
}

fn call_chain(module: &Module, innermost: SiteId) -> Vec<Frame> {
    let site = |id: SiteId| module.sites.get(id.index());
    std::iter::successors(site(innermost), |inner| site(inner.caller?))
        .take(module.sites.len())
        .filter(|site| site.line != 0)
        .map(|site| Frame::new(&site.function, &site.file, site.line, site.column))
        .collect()
}

const _: () = assert!(size_of::<FaultRecord>() == 64);
