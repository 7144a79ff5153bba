//! What generated code and its host agree on.
//!
//! Each worker thread has a *workspace* of 64-bit words: control words, the facts of the launch, room for the registers,
//! and a ring of *frames*. A frame is a coroutine. The first hands out blocks; each of the others runs gangs, and gives
//! way to the next at a barrier, or after each *piece* of a long kernel. The code uses no stack and calls nothing: when it needs the host it returns, and goes
//! on from there when it is entered again.

use lanework_ir::{Axis, CheckId, MemoryId};

/// The positions of the control words.
pub(crate) mod control {
    /// The address of the running frame.
    pub const FRAME: usize = 0;
    pub const CONSTANTS: usize = 1;
    /// The instructions that may still run before the host is given a turn.
    pub const FUEL: usize = 2;
    pub const HAS_FAILED: usize = 3;
    pub const BLOCKS_LEFT: usize = 4;
    pub const BLOCK: usize = 5;
    /// Three words.
    pub const POSITION: usize = 6;
    /// The frames that have not finished this block.
    pub const RUNNING: usize = 9;
    /// The position of what the code asks for, in [`Needs::requests`](super::Needs::requests).
    pub const REQUEST: usize = 10;
    pub const THREAD: usize = 11;
    /// Three words.
    pub const DETAILS: usize = 12;
    /// The rounds of the loops around a failed check, outermost first.
    pub const ROUNDS: usize = 15;
    pub const FACTS: usize = 23;
}

/// The positions of the words with which a frame starts.
pub(crate) mod header {
    /// The address of the code with which it goes on.
    pub const RESUME: usize = 0;
    pub const NEXT: usize = 1;
    /// The threads of a block that it runs.
    pub const FIRST_THREAD: usize = 2;
    pub const END_THREAD: usize = 3;
    /// The thread in lane 0.
    pub const GANG: usize = 4;
    /// The address of the gang's local memories.
    pub const LOCALS: usize = 5;
}

/// Bytes in a cache line, to which every part of a workspace is aligned.
pub(crate) const LINE: usize = 64;

/// The frames that take turns at the pieces of a kernel.
const TURNS: usize = 8;

/// About a millisecond's worth.
const FUEL: u64 = 1 << 22;

/// A word that stays the same throughout a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LaunchConstant {
    BlockSize(Axis),
    BlockCount(Axis),
    Extent(Axis),
    /// The address of each thread's position.
    Positions(Axis),
    Frames,
    Start(MemoryId),
    Length(MemoryId),
    Limit(MemoryId, IndexLimit),
}

/// The number of indices, up to `most`, for which the bytes before `index * stride + end` are inside a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct IndexLimit {
    pub stride: u64,
    pub end: u64,
    pub most: u64,
}

impl IndexLimit {
    pub fn within(self, bytes: u64) -> u64 {
        let count = |spare: u64| spare.checked_div(self.stride).map_or(u64::MAX, |last| last + 1);
        bytes.checked_sub(self.end).map_or(0, count).min(self.most)
    }
}

/// A reason for which the code returns.
#[derive(Debug)]
pub(crate) enum Reason {
    Blocks,
    Pause,
    Outside(MemoryId),
    /// With the positions in its function of the loops around the check, and then its own.
    Check(CheckId, Vec<u64>),
}

/// What some code needs of its workspace and its host.
#[derive(Debug, Default)]
pub(crate) struct Needs {
    pub facts: Vec<LaunchConstant>,
    pub requests: Vec<Reason>,
    /// Of a frame, before the places of spilled values.
    pub fixed_bytes: usize,
    /// Of a gang.
    pub local_bytes: usize,
    pub has_barriers: bool,
    /// Whether gangs take turns, so that each piece of the code is fetched once for several.
    pub has_pieces: bool,
}

impl Needs {
    /// Where the registers are kept while the host runs.
    pub fn saved_registers(&self) -> usize {
        (8 * (control::FACTS + self.facts.len())).next_multiple_of(LINE)
    }
}

/// A memory of a launch.
#[derive(Clone, Copy, Debug)]
pub struct MemoryRange {
    /// Its first byte.
    pub address: u64,
    /// The code touches no more than these.
    pub bytes: u64,
    /// Its elements.
    pub length: u64,
}

/// A launch, as one worker sees it. Addresses are those that the code will use.
#[derive(Clone, Copy, Debug)]
pub struct NativeLaunch<'a> {
    /// Blocks in the grid.
    pub grid: [u32; 3],
    /// Threads in a block.
    pub block: [u32; 3],
    /// See [`lanework_ir::Special::Extent`].
    pub extent: [u64; 3],
    /// The address of [`NativeProgram::image`], a multiple of 64.
    pub image: u64,
    /// The address of the workspace, a multiple of 64.
    pub workspace: u64,
    /// For each axis, the address of a `u32` for each thread of a block, padded to whole warps: its position.
    pub positions: [u64; 3],
    /// Every memory of the module. Local ones are in the workspace, and their entries are not read.
    pub memories: &'a [MemoryRange],
}

/// Why the code has returned.
#[derive(Clone, Debug)]
pub enum HostRequest {
    /// It has run all its blocks.
    Blocks,
    /// It has run for a while.
    Pause,
    /// No check stopped an access outside this memory. The code must not be entered again.
    Outside(MemoryId),
    /// Some threads of a gang failed a check, and will stop.
    Fault(FailedCheck),
}

/// The lowest thread of a gang that failed a check.
#[derive(Clone, Debug)]
pub struct FailedCheck {
    /// The number of the block.
    pub block: u64,
    /// Its position in the grid.
    pub position: [u32; 3],
    /// The number of the thread in its block.
    pub thread: usize,
    /// What failed.
    pub check: CheckId,
    /// The check's two details, and its point.
    pub details: [u64; 3],
    /// Of two faults of a block, the lesser would come first if all its threads ran in step.
    pub order: Vec<u64>,
}

pub(crate) struct Assembled {
    pub bytes: Vec<u8>,
    /// The offsets of the two routines that the host enters.
    pub routines: [usize; 2],
    pub control_bytes: usize,
    pub frame_bytes: usize,
}

/// Machine code for a kernel.
#[derive(Debug)]
pub struct NativeProgram {
    /// The code, and then its constants. It may stand at any address. Its first byte is the entry of a function with the
    /// C convention of Unix, which takes the address of a workspace.
    pub image: Vec<u8>,
    constants: usize,
    /// Where the first frame starts, and where the others do.
    routines: [usize; 2],
    control_bytes: usize,
    frame_bytes: usize,
    needs: Needs,
    lanes: usize,
}

impl NativeProgram {
    pub(crate) fn new(assembled: Assembled, constants: Vec<u8>, needs: Needs, lanes: usize) -> Self {
        let Assembled { bytes: mut image, routines, control_bytes, frame_bytes } = assembled;
        let start = image.len().next_multiple_of(LINE);
        image.resize(start, 0);
        image.extend(constants);
        // An odd number of lines spreads the frames over all sets of the cache.
        let frame_bytes = frame_bytes.next_multiple_of(LINE) | LINE;
        let control_bytes = control_bytes.next_multiple_of(LINE);
        Self { image, constants: start, routines, control_bytes, frame_bytes, needs, lanes }
    }

    /// The frames that run gangs.
    fn frames(&self, threads: usize) -> usize {
        threads.div_ceil(self.frame_threads(threads))
    }

    /// The threads that each of them runs, but for the last.
    fn frame_threads(&self, threads: usize) -> usize {
        if self.needs.has_barriers {
            return self.lanes;
        }
        threads.div_ceil(if self.needs.has_pieces { TURNS } else { 1 }).next_multiple_of(self.lanes)
    }

    /// The size of a workspace for blocks of so many threads.
    pub fn workspace_words(&self, threads: usize) -> usize {
        let frames = self.frames(threads);
        (self.control_bytes + (frames + 1) * self.frame_bytes + frames * self.needs.local_bytes) / 8
    }

    /// Sets up a workspace, whatever it held. The code then needs [blocks](Self::give_blocks).
    pub fn prepare(&self, words: &mut [u64], launch: &NativeLaunch) {
        let threads = launch.block.iter().product::<u32>() as usize;
        let (frames, each) = (self.frames(threads), self.frame_threads(threads));
        let frame = |number: usize| self.control_bytes + number * self.frame_bytes;
        let address = |offset: usize| launch.workspace + offset as u64;
        words[control::FRAME] = address(frame(0));
        words[control::CONSTANTS] = launch.image + self.constants as u64;
        for (word, &fact) in words[control::FACTS..].iter_mut().zip(&self.needs.facts) {
            *word = match fact {
                LaunchConstant::BlockSize(axis) => launch.block[axis as usize].into(),
                LaunchConstant::BlockCount(axis) => launch.grid[axis as usize].into(),
                LaunchConstant::Extent(axis) => launch.extent[axis as usize],
                LaunchConstant::Positions(axis) => launch.positions[axis as usize],
                LaunchConstant::Frames => frames as u64,
                LaunchConstant::Start(memory) => launch.memories[memory.index()].address,
                LaunchConstant::Length(memory) => launch.memories[memory.index()].length,
                LaunchConstant::Limit(memory, limit) => limit.within(launch.memories[memory.index()].bytes),
            };
        }
        for number in 0..=frames {
            let (words, gang) = (&mut words[frame(number) / 8..], number.saturating_sub(1));
            words[header::RESUME] = launch.image + self.routines[number.min(1)] as u64;
            words[header::NEXT] = address(frame((number + 1) % (frames + 1)));
            words[header::FIRST_THREAD] = (gang * each) as u64;
            words[header::END_THREAD] = threads.min(number * each) as u64;
            words[header::LOCALS] = address(frame(frames + 1) + gang * self.needs.local_bytes);
        }
        self.refuel(words, false);
    }

    /// Gives the code some blocks, of which the first has this position. They are later than any that it has had.
    pub fn give_blocks(&self, words: &mut [u64], blocks: std::ops::Range<u64>, position: [u32; 3]) {
        (words[control::BLOCK], words[control::BLOCKS_LEFT]) = (blocks.start, blocks.end - blocks.start);
        words[control::POSITION..][..3].copy_from_slice(&position.map(u64::from));
    }

    /// Lets the code run for another while, and tells it whether any thread of the launch has faulted.
    pub fn refuel(&self, words: &mut [u64], has_failed: bool) {
        (words[control::FUEL], words[control::HAS_FAILED]) = (FUEL, has_failed.into());
    }

    /// Why the code has returned.
    pub fn request(&self, words: &[u64]) -> HostRequest {
        let three = |first: usize| [words[first], words[first + 1], words[first + 2]];
        match self.needs.requests[words[control::REQUEST] as usize] {
            Reason::Blocks => HostRequest::Blocks,
            Reason::Pause => HostRequest::Pause,
            Reason::Outside(memory) => HostRequest::Outside(memory),
            Reason::Check(check, ref path) => {
                let (loops, own) = path.split_at(path.len() - 1);
                let rounds =
                    loops.iter().zip(&words[control::ROUNDS..]).flat_map(|(&at, &round)| [at, round]);
                HostRequest::Fault(FailedCheck {
                    block: words[control::BLOCK],
                    position: three(control::POSITION).map(|axis| axis as u32),
                    thread: words[control::THREAD] as usize,
                    check,
                    details: three(control::DETAILS),
                    order: rounds.chain([own[0], words[control::THREAD]]).collect(),
                })
            }
        }
    }
}
