//! A launch in progress: its blocks, its first failure, and whether the caller wants it stopped.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use lanework_backend::{Error, FaultRecord, LaunchContext, Result, interruption};
use lanework_ir::{MemoryId, Module};

use crate::check::{Checker, MAX_SHADOW_BYTES};
use crate::kernel::CpuKernel;
use crate::native::LoadedCode;
use crate::program::Bytecode;

/// Instructions that a worker runs between two looks.
const STEPS: usize = 4096;

/// The caller is asked with its stream locked, so a launch that ends this soon leaves the question to the next.
const GRACE: Duration = Duration::from_millis(250);

pub(super) enum GridFailure {
    Fault { block: u64, record: FaultRecord },
    Outside(MemoryId),
    TooLargeToCheck,
    OutOfMemory,
    Interrupted,
}

/// A launch, shared by its workers.
pub(super) struct GridRun<'a> {
    pub kernel: &'a CpuKernel,
    pub module: &'a Module,
    /// Unless it is interpreted.
    pub code: Option<&'a LoadedCode>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub block_threads: usize,
    /// Lanes in a gang of the interpreter.
    pub lanes: usize,
    pub shared_bytes: u32,
    pub parameters: &'a [u8],
    pub context: LaunchContext,
    pub blocks: u64,
    pub workers: u64,
    /// The most blocks that a worker takes at a time.
    pub share: u64,
    pub checker: Option<Mutex<Checker>>,
    pub progress: Headway,
}

/// What the workers tell each other.
#[derive(Default)]
pub(super) struct Headway {
    next_block: AtomicU64,
    failed: AtomicBool,
    failure: Mutex<Option<GridFailure>>,
    /// When a worker first looked whether the caller wants the launch stopped.
    first_look: OnceLock<Instant>,
    is_interrupted: AtomicBool,
}

impl<'a> GridRun<'a> {
    #[inline(always)]
    pub fn program(&self) -> &'a Bytecode {
        self.kernel.bytecode()
    }

    /// The position of a block in the grid.
    pub fn position(&self, number: u64) -> [u32; 3] {
        let [x, y, _] = self.grid.map(u64::from);
        let position = if number < x { [number, 0, 0] } else { [number % x, number / x % y, number / x / y] };
        position.map(|axis| axis as u32)
    }

    /// The next blocks that no worker has taken. The last shares are smaller, so that the workers finish together.
    pub fn take_blocks(&self) -> Option<std::ops::Range<u64>> {
        let left = self.blocks.saturating_sub(self.progress.next_block.load(Ordering::Relaxed));
        let share = (left / (2 * self.workers)).clamp(1, self.share);
        let first = self.progress.next_block.fetch_add(share, Ordering::Relaxed);
        (first < self.blocks).then(|| first..self.blocks.min(first + share))
    }

    pub fn has_failed(&self) -> bool {
        self.progress.failed.load(Ordering::Relaxed)
    }

    /// Tells the threads that wait for others to stop.
    pub fn note_failure(&self) {
        self.progress.failed.store(true, Ordering::Relaxed);
    }

    /// Keeps the first fault of the lowest block, so that the report does not depend on timing.
    #[cold]
    pub fn fail(&self, new: GridFailure) {
        self.note_failure();
        let rank = |failure: &GridFailure| match failure {
            GridFailure::Fault { block, .. } => Some(*block),
            _ => None,
        };
        let mut kept = self.progress.failure.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.as_ref().is_none_or(|old| rank(&new) < rank(old)) {
            *kept = Some(new);
        }
    }

    /// Adds to a worker's count of steps, and says whether it must stop. Once it must, every later call says so.
    #[inline(always)]
    pub fn must_stop_after(&self, steps: usize, count: &mut usize) -> bool {
        *count += steps;
        if *count >= STEPS && !self.is_interrupted() {
            *count = 0;
        }
        *count >= STEPS
    }

    /// Only the caller's own thread gets an answer from the host, and the others hear it from there.
    #[cold]
    pub fn is_interrupted(&self) -> bool {
        let Headway { first_look, is_interrupted, .. } = &self.progress;
        if interruption::is_watched()
            && first_look.get_or_init(Instant::now).elapsed() > GRACE
            && interruption::is_asked()
        {
            self.fail(GridFailure::Interrupted);
            is_interrupted.store(true, Ordering::Relaxed);
        }
        is_interrupted.load(Ordering::Relaxed)
    }

    /// The checker, while there is no failure: what follows one means nothing.
    pub fn checker(&self) -> Option<MutexGuard<'_, Checker>> {
        let checker = self.checker.as_ref().filter(|_| !self.has_failed())?;
        Some(checker.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// # Safety
    /// The context's addresses are valid.
    pub unsafe fn finish(self) -> Result<()> {
        let name = &self.module.entry().name;
        match self.progress.failure.into_inner().unwrap_or_else(PoisonError::into_inner) {
            None => Ok(()),
            Some(GridFailure::Fault { record, .. }) if self.context.claim == 0 => {
                Err(Error::Invalid(record.explain(self.module).to_string()))
            }
            Some(GridFailure::Fault { record, .. }) => {
                // SAFETY: the launch has not returned yet, and it has a claim.
                unsafe { record.report(&self.context) };
                Ok(())
            }
            Some(GridFailure::Outside(memory)) => Err(Error::Invalid(format!(
                "kernel `{name}` made an unchecked access outside `{}`",
                self.module[memory].name
            ))),
            Some(GridFailure::Interrupted) => Err(Error::Interrupted),
            Some(GridFailure::TooLargeToCheck) => Err(Error::Limit(format!(
                "checking kernel `{name}` for races takes more than {} GiB; check it on less data",
                MAX_SHADOW_BYTES >> 30
            ))),
            Some(GridFailure::OutOfMemory) => Err(Error::Limit(format!(
                "the host has no memory left for the shared and local variables of kernel `{name}`"
            ))),
        }
    }
}
