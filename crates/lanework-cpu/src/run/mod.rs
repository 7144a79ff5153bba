//! Runs one launch: workers take blocks in order, and each block runs as gangs of lanes.

mod compiled;
mod faults;
mod gang;
mod job;
mod schedule;
mod step;
mod warp;
mod worker;

use std::sync::Mutex;

use lanework_backend::{Launch, LaunchContext, Result};

use self::job::{GridRun, Headway};
use crate::check::Checker;
use crate::kernel::{CpuKernel, lanes_for};
use crate::lanes::WARP_SIZE;
use crate::team::Team;

/// Lane-instructions that are done sooner than another thread wakes.
const SMALL_LAUNCH: u64 = 1 << 20;

/// Lane-instructions that a worker takes at a time, where there are plenty.
const SHARE: u64 = 1 << 23;

/// Runs a launch of `kernel` to its end.
///
/// # Safety
/// As for [`lanework_backend::Stream::submit`].
pub(crate) unsafe fn launch(kernel: &CpuKernel, launch: &Launch, team: &Team, check: bool) -> Result<()> {
    let (module, native) = (&*kernel.module, kernel.native.as_ref().filter(|_| !check));
    let code = native.and_then(|native| native.code_for(launch.block));
    // Blocks that wait for each other must run at once, even where one thread would be quicker or tidier.
    let (instructions, repeats, waits, lanes) = match native.filter(|_| code.is_some()) {
        Some(native) => (native.source.instructions(), native.source.repeats(), false, 0),
        None => {
            let program = kernel.bytecode();
            (
                program.code.len(),
                program.repeats,
                program.may_wait && program.has_atomics,
                lanes_for(program.registers),
            )
        }
    };
    let blocks = launch.grid.iter().fold(1u64, |blocks, &axis| blocks.saturating_mul(axis.into()));
    let block_threads = launch.block.iter().product::<u32>() as usize;
    let block_work = (block_threads * instructions) as u64;
    let alone = !waits && (check || !repeats && blocks.saturating_mul(block_work) < SMALL_LAUNCH);
    let workers = if alone { 1 } else { blocks.min(team.size() as u64) };
    let job = GridRun {
        kernel,
        module,
        code: code.as_deref(),
        grid: launch.grid,
        block: launch.block,
        block_threads,
        lanes: lanes.min(block_threads.next_multiple_of(WARP_SIZE as usize)),
        shared_bytes: launch.shared_bytes,
        parameters: launch.parameters,
        context: LaunchContext::read(launch.parameters),
        blocks,
        workers,
        share: if waits { 1 } else { (SHARE / block_work).min(blocks / (8 * workers)).max(1) },
        checker: check.then(|| Mutex::new(Checker::new(module, kernel.bytecode()))),
        progress: Headway::default(),
    };
    // SAFETY: the caller answers for the addresses among the parameters.
    team.run(workers as usize, &|| unsafe { worker::work(&job) }, || _ = job.is_interrupted());
    // SAFETY: and for those of the context.
    unsafe { job.finish() }
}
