//! Long calls that a host language can stop. On a thread that is not watched, none of this applies.

use std::ops::Range;
use std::time::{Duration, Instant};

use lanework_backend::interruption;

use super::Executable;
use super::interruption::interrupted;
use crate::runtime::{Mode, Span};
use crate::{DeviceKind, Kernel, Result};

/// The most operations that a processor is given in one launch of unknown duration: milliseconds for a core, and a
/// fifth of a second for a fast GPU, whose caller would rather not wait.
const CPU_OPERATIONS: u64 = 1 << 24;
const GPU_OPERATIONS: u64 = 1 << 34;

/// How long a part of a long call should take.
const PART_TIME: Duration = Duration::from_millis(100);

/// A short part's time says little, so the next is at most this many times larger.
const MOST_GROWTH: usize = 16;

/// How the points of a long call are cut into parts, between which it can stop. The results are the same.
pub(crate) struct CallParts {
    /// With more points than this, a call is long.
    short_points: usize,
    /// The points that keep the whole device busy.
    grain: usize,
}

impl CallParts {
    pub fn of(executable: &Executable) -> Self {
        let Executable { device, report, .. } = executable;
        // The report counts a sine as one operation, and the kernels' code counts a loop once.
        let in_kernels =
            executable.kernels().flat_map(Kernel::module).map(|module| lanework_plan::operations(module));
        let operations = report.optimised_operations.max(in_kernels.sum()).max(1);
        let limits = &device.info().limits;
        let each = if device.kind() == DeviceKind::Cpu { CPU_OPERATIONS } else { GPU_OPERATIONS };
        let points = each * u64::from(limits.multiprocessors) / operations;
        let threads = limits.multiprocessors as usize * limits.multiprocessor_threads as usize;
        let grain = threads.min(report.batch_points).max(1);
        Self { short_points: usize::try_from(points).unwrap_or(usize::MAX).max(grain), grain }
    }

    /// The same, where each part but the last has a multiple of so many points.
    pub fn in_multiples_of(&self, grain: usize) -> Self {
        Self { grain, ..*self }
    }

    #[inline]
    pub fn are_needed_for(&self, points: usize) -> bool {
        points > self.short_points && interruption::is_watched()
    }

    /// Has each part queued, and waits for all but the last. An interruption spoils the results.
    pub fn run(
        &self,
        points: usize,
        results: &[Span<'_>],
        queue: impl Fn(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let (mut first, mut size) = (0, self.short_points / MOST_GROWTH);
        loop {
            size = size.max(1).next_multiple_of(self.grain);
            let (start, end) = (Instant::now(), points.min(first + size));
            queue(first..end)?;
            if end == points {
                return Ok(());
            }
            results.iter().try_for_each(|result| result.settle(Mode::Read))?;
            let growth = PART_TIME.div_duration_f64(start.elapsed()).min(MOST_GROWTH as f64);
            if interruption::is_asked() {
                results.iter().for_each(Span::interrupt);
                return Err(interrupted());
            }
            (first, size) = (end, (size as f64 * growth) as usize);
        }
    }
}
