//! One thread's part in a launch, and the memory that it keeps for the next.

use std::cell::Cell;

use lanework_ir::{Memory, MemoryId, PrimaryMap, Space};

use super::job::{GridFailure, GridRun};
use super::schedule::Gangs;
use super::step::RunningBlock;
use crate::check::Clock;
use crate::lanes::WARP_SIZE;
use crate::memory::MemorySpan;

/// The most that a thread keeps between launches.
const KEPT_BYTES: usize = 16 << 20;

const LINE_WORDS: usize = 8;

#[derive(Default)]
struct BlockWorker {
    gangs: Gangs,
    regions: PrimaryMap<MemoryId, MemorySpan>,
    /// The shared and local memories.
    variables: Vec<u64>,
    /// That of machine code.
    workspace: Vec<u64>,
    block: [u32; 3],
    /// Each thread's position in such a block, by axis. Machine code reads whole warps of these.
    threads: [Vec<u32>; 3],
}

thread_local! {
    static KEPT: Cell<Option<Box<BlockWorker>>> = const { Cell::new(None) };
}

/// Runs blocks until none is left.
///
/// # Safety
/// The buffers among the job's parameters are valid.
pub(super) unsafe fn work(job: &GridRun) {
    let mut worker = KEPT.try_with(Cell::take).ok().flatten().unwrap_or_default();
    worker.number_threads(job.block);
    // SAFETY: the caller answers for the buffers.
    let outcome = unsafe { worker.find_memories(job) }.and_then(|()| {
        let Some(code) = job.code else {
            worker.run_blocks(job);
            return Some(());
        };
        let words = aligned_words(&mut worker.workspace, code.program.workspace_words(job.block_threads))?;
        super::compiled::run_blocks(job, code, &worker.regions, &worker.threads, words);
        Some(())
    });
    if outcome.is_none() {
        job.fail(GridFailure::OutOfMemory);
    }
    if worker.gangs.bytes() + 8 * (worker.variables.len() + worker.workspace.len()) <= KEPT_BYTES {
        // On a thread that is ending there is nowhere to keep it, and no need.
        let _ = KEPT.try_with(|kept| kept.set(Some(worker)));
    }
}

/// The elements of a shared or local memory, and how many copies of it a block has.
fn variable(memory: &Memory, job: &GridRun) -> Option<(usize, usize)> {
    match memory.space {
        Space::Shared { length } => Some((length as usize, 1)),
        Space::DynamicShared => Some(((job.shared_bytes / memory.element_size.max(1)) as usize, 1)),
        // Machine code keeps these in its workspace.
        Space::Local { .. } if job.code.is_some() => None,
        Space::Local { length } => Some((length as usize, job.block_threads)),
        _ => None,
    }
}

fn words(memory: &Memory, length: usize) -> usize {
    (length * memory.element_size as usize).div_ceil(8)
}

/// So many words of a store, which grows if it must. They start a cache line.
fn aligned_words(store: &mut Vec<u64>, count: usize) -> Option<&mut [u64]> {
    let needed = count + LINE_WORDS;
    store.try_reserve(needed.saturating_sub(store.len())).ok()?;
    store.resize(needed.max(store.len()), 0);
    let padding = (store.as_ptr().addr() / 8).wrapping_neg() % LINE_WORDS;
    Some(&mut store[padding..][..count])
}

impl BlockWorker {
    fn number_threads(&mut self, block: [u32; 3]) {
        if std::mem::replace(&mut self.block, block) != block {
            let [x, y, z] = block;
            for (positions, (step, size)) in self.threads.iter_mut().zip([(1, x), (x, y), (x * y, z)]) {
                positions.clear();
                positions
                    .extend((0..(x * y * z).next_multiple_of(WARP_SIZE)).map(|thread| thread / step % size));
            }
        }
    }

    /// # Safety
    /// As for [`work`].
    unsafe fn find_memories(&mut self, job: &GridRun) -> Option<()> {
        let memories = &job.module.memories;
        let needed: usize = (memories.iter())
            .filter_map(|memory| {
                variable(memory, job)
                    .map(|(length, copies)| (words(memory, length) * copies).next_multiple_of(LINE_WORDS))
            })
            .sum();
        let mut unused = aligned_words(&mut self.variables, needed)?.as_mut_ptr();
        self.regions.clear();
        for (memory, parameter) in memories.iter().zip(job.kernel.parameters.values()) {
            let size = memory.element_size as usize;
            let fixed = |bytes: &[u8]| {
                // SAFETY: the job borrows its parameters and its module.
                unsafe {
                    MemorySpan::read_only(bytes.as_ptr(), bytes.len(), memory.fixed_length().unwrap_or(0))
                }
            };
            self.regions.push(match (&memory.space, parameter, variable(memory, job)) {
                (_, _, Some((length, copies))) => {
                    let (start, words) = (unused, words(memory, length));
                    unused = unused.wrapping_add((words * copies).next_multiple_of(LINE_WORDS));
                    let pitch = if copies == 1 { 0 } else { 8 * words };
                    // SAFETY: these aligned words are this memory's alone, until the next launch.
                    unsafe { MemorySpan::writable(start.cast(), length * size, pitch, length as u64) }
                }
                (Space::Table(bytes), ..) => fixed(bytes),
                (Space::Buffer { writable }, Some(parameter), _) => {
                    let (address, length) = parameter.buffer(job.parameters);
                    let (start, bytes) = (address as *mut u8, length as usize * size);
                    // SAFETY: a buffer is valid and aligned for its element, and one that is only read
                    // overlaps none that is written.
                    unsafe {
                        match writable {
                            true => MemorySpan::writable(start, bytes, 0, length),
                            false => MemorySpan::read_only(start, bytes, length),
                        }
                    }
                }
                (_, Some(parameter), _) => fixed(&job.parameters[parameter.offset..][..parameter.size]),
                (_, None, _) => fixed(&[]),
            });
        }
        Some(())
    }

    fn run_blocks(&mut self, job: &GridRun) {
        let Self { gangs, regions, threads, .. } = self;
        let steps = &mut 0;
        for number in std::iter::from_fn(|| job.take_blocks()).flatten() {
            let (position, clock) = (job.position(number), Clock::default());
            gangs.run(&mut RunningBlock {
                job,
                regions,
                threads,
                number,
                position,
                furthest_exit: None,
                clock,
                steps,
            });
            if let Some(mut checker) = job.checker() {
                checker.end_block(number);
            }
            if job.must_stop_after(job.program().code.len(), steps) {
                return;
            }
        }
    }
}
