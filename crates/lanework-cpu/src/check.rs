//! Finds data races and reads of unwritten shared memory.
//!
//! Each value in writable memory has a shadow that remembers its last users. Two uses are in order if one
//! thread made both, if a barrier of their block lies between them, or if since the first its block has passed a
//! fence and the second's block has used an atomic. That last rule is generous: it accepts every correct lock
//! or flag, and so misses some races in kernels that have both fences and atomics.

use lanework_ir::{MemoryId, Module, PrimaryMap, SiteId, Space};
use rustc_hash::FxHashMap;

use crate::limits::MAX_BLOCK_THREADS;
use crate::program::{Bytecode, Instruction, LaneAccess};

/// The most memory that the shadows of one launch take.
pub(crate) const MAX_SHADOW_BYTES: usize = 2 << 30;

/// Shadows that are allocated together.
const PAGE: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AccessKind {
    Read,
    Write,
    Atomic,
}

/// One thread's access.
pub(crate) struct ThreadAccess<'a> {
    pub access: &'a LaneAccess,
    pub byte: u64,
    pub usage: AccessKind,
    pub block: u64,
    pub thread: usize,
}

pub(crate) enum Finding {
    /// With the access at this site.
    Race(SiteId),
    Unwritten,
    TooLarge,
}

/// When a block last passed a barrier, and last used an atomic.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock {
    barrier: u64,
    atomic: u64,
}

/// A past access; `time` is 0 for none.
#[derive(Clone, Copy, Default)]
struct PastAccess {
    time: u64,
    /// Counted over the whole launch.
    thread: u64,
    site: u32,
}

impl PastAccess {
    fn block(self) -> u64 {
        self.thread / u64::from(MAX_BLOCK_THREADS)
    }
}

/// The latest of some accesses, and one by another thread: of another block, if there has been any.
#[derive(Clone, Copy, Default)]
struct Users([PastAccess; 2]);

impl Users {
    fn add(&mut self, new: PastAccess) {
        let [latest, other] = self.0;
        let other_is_further =
            other.time != 0 && other.block() != new.block() && latest.block() == new.block();
        self.0 = [new, if latest.thread == new.thread || other_is_further { other } else { latest }];
    }
}

#[derive(Clone, Copy, Default)]
struct Shadow {
    write: PastAccess,
    reads: Users,
    atomics: Users,
}

#[derive(Clone, Copy)]
struct Watched {
    /// Bytes for each shadow: those of the memory's narrowest access.
    grain: u64,
    is_shared: bool,
}

/// Pages of shadows, by memory and number.
type Pages = FxHashMap<(MemoryId, u64), Box<[Shadow]>>;

/// The shadows of one launch.
pub(crate) struct Checker {
    watched: PrimaryMap<MemoryId, Option<Watched>>,
    /// The pages of the buffers, under `None`, and of each running block's shared memory.
    pages: FxHashMap<Option<u64>, Pages>,
    page_count: usize,
    /// When each block last passed a fence.
    fences: FxHashMap<u64, u64>,
    now: u64,
}

impl Checker {
    pub fn new(module: &Module, program: &Bytecode) -> Self {
        let mut watched: PrimaryMap<MemoryId, _> =
            (module.memories.iter().map(|memory| match memory.space {
                Space::Buffer { writable: true } => Some(Watched { grain: 8, is_shared: false }),
                Space::Shared { .. } | Space::DynamicShared => Some(Watched { grain: 8, is_shared: true }),
                _ => None,
            }))
            .collect();
        for instruction in &program.code {
            let access = match instruction {
                Instruction::Load(_, access) | Instruction::Store(access, _) => access,
                Instruction::Atomic { access, .. } => access,
                _ => continue,
            };
            if let Some(Watched { grain, .. }) = &mut watched[access.memory] {
                *grain = (*grain).min(access.ty.size().into());
            }
        }
        Self { watched, pages: FxHashMap::default(), page_count: 0, fences: FxHashMap::default(), now: 1 }
    }

    pub fn barrier(&mut self, clock: &mut Clock) {
        self.now += 1;
        clock.barrier = self.now;
    }

    pub fn fence(&mut self, block: u64) {
        self.now += 1;
        self.fences.insert(block, self.now);
    }

    pub fn end_block(&mut self, block: u64) {
        self.page_count -= self.pages.remove(&Some(block)).map_or(0, |pages| pages.len());
    }

    pub fn touch(&mut self, touch: &ThreadAccess, clock: &mut Clock) -> Result<(), Finding> {
        let Some(watched) = self.watched[touch.access.memory] else { return Ok(()) };
        if touch.usage == AccessKind::Atomic {
            clock.atomic = self.now;
        }
        let first = touch.byte / watched.grain;
        (first..first + u64::from(touch.access.ty.size()) / watched.grain)
            .try_for_each(|index| self.touch_shadow(touch, *clock, watched.is_shared, index))
    }

    fn touch_shadow(
        &mut self,
        touch: &ThreadAccess,
        clock: Clock,
        is_shared: bool,
        index: u64,
    ) -> Result<(), Finding> {
        if self.page_count * PAGE * size_of::<Shadow>() > MAX_SHADOW_BYTES {
            return Err(Finding::TooLarge);
        }
        let pages = self.pages.entry(is_shared.then_some(touch.block)).or_default();
        let page = pages.entry((touch.access.memory, index / PAGE as u64)).or_insert_with(|| {
            self.page_count += 1;
            vec![Shadow::default(); PAGE].into()
        });
        let shadow = &mut page[index as usize % PAGE];

        let thread = touch.block.wrapping_mul(MAX_BLOCK_THREADS.into()) + touch.thread as u64;
        let new = PastAccess { time: self.now, thread, site: touch.access.site.index() as u32 };
        let races = |old: &&PastAccess| {
            let parted = old.block() == new.block() && old.time < clock.barrier;
            let published = || self.fences.get(&old.block()).is_some_and(|&fence| old.time < fence);
            old.time != 0 && old.thread != thread && !parted && !(old.time < clock.atomic && published())
        };
        let reads = shadow.reads.0.iter().filter(|_| touch.usage != AccessKind::Read);
        let atomics = shadow.atomics.0.iter().filter(|_| touch.usage != AccessKind::Atomic);
        if let Some(old) = std::iter::once(&shadow.write).chain(reads).chain(atomics).find(races) {
            return Err(Finding::Race(SiteId::new(old.site as usize)));
        }
        match touch.usage {
            AccessKind::Write => shadow.write = new,
            _ if is_shared && shadow.write.time == 0 => {
                return Err(Finding::Unwritten);
            }
            AccessKind::Read => shadow.reads.add(new),
            AccessKind::Atomic => shadow.atomics.add(new),
        }
        Ok(())
    }
}
