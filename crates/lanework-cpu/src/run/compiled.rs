//! A worker's part in a launch of machine code: it hands the code its blocks, and answers what the code asks.

use lanework_backend::{Cause, FaultRecord};
use lanework_ir::{MemoryId, PrimaryMap};
use lanework_native::{FailedCheck, HostRequest, NativeLaunch};

use super::job::{GridFailure, GridRun};
use crate::memory::MemorySpan;
use crate::native::LoadedCode;

/// Runs blocks until none is left. `threads` has each thread's position by axis, and `words` start a cache line.
pub(super) fn run_blocks(
    job: &GridRun,
    code: &LoadedCode,
    regions: &PrimaryMap<MemoryId, MemorySpan>,
    threads: &[Vec<u32>; 3],
    words: &mut [u64],
) {
    let (program, memories) = (&code.program, regions.values().map(MemorySpan::range).collect::<Vec<_>>());
    let launch = NativeLaunch {
        grid: job.grid,
        block: job.block,
        extent: job.context.extent,
        image: code.address(),
        workspace: words.as_mut_ptr() as u64,
        positions: threads.each_ref().map(|axis| axis.as_ptr() as u64),
        memories: &memories,
    };
    program.prepare(words, &launch);

    // Gangs run one after another, so a later one may have the fault that a block reports.
    let mut first: Option<FailedCheck> = None;
    let mut request = HostRequest::Blocks;
    loop {
        match request {
            HostRequest::Blocks => {
                let Some(blocks) = job.take_blocks() else { break };
                program.give_blocks(words, blocks.clone(), job.position(blocks.start));
            }
            HostRequest::Pause => {}
            HostRequest::Outside(memory) => break job.fail(GridFailure::Outside(memory)),
            HostRequest::Fault(new) => {
                job.note_failure();
                first = first.filter(|old| (old.block, &old.order) <= (new.block, &new.order)).or(Some(new));
            }
        }
        program.refuel(words, job.has_failed());
        // SAFETY: the workspace was prepared above, and the regions are valid for as long as the launch runs.
        unsafe { code.enter(words) };
        request = program.request(words);
        if job.is_interrupted() {
            break;
        }
    }
    if let Some(FailedCheck { block, position, thread, check, details, .. }) = first {
        let thread = threads.each_ref().map(|axis| axis[thread]);
        let record = FaultRecord {
            tag: 0,
            cause: Cause::Check as u32,
            subject: check.index() as u32,
            block: position,
            thread,
            details,
        };
        job.fail(GridFailure::Fault { block, record });
    }
}
