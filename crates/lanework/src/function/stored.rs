//! Plans, and the results of searches, in the compile cache.
//!
//! The key holds the compiler's own identity, so the form needs no version: it is numbers and texts in a fixed order.

use std::hash::{Hash, Hasher};

use lanework_backend::Cache;
use lanework_plan::{
    Argument, Figures, MAX_OPERATIONS, Options, Plan, PlannedKernel, PointFunction, Strategy, WaveFigures,
    WaveSettings,
};
use sha2::{Digest, Sha256};

use super::Compiler;
use super::search::Choice;
use crate::runtime::DiskCache;

const COMPILER: [&str; 5] = [
    env!("CARGO_PKG_VERSION"),
    lanework_ir::FINGERPRINT,
    lanework_math::FINGERPRINT,
    lanework_opt::FINGERPRINT,
    lanework_plan::FINGERPRINT,
];

/// A smaller function is planned about as fast as a file is written.
const FEWEST_OPERATIONS: u64 = 500;

/// One place in the cache.
pub(super) struct Entry {
    cache: DiskCache,
    key: [u8; 32],
}

impl Entry {
    pub fn for_plan(compiler: &Compiler, function: &PointFunction) -> Option<Self> {
        Self::new(compiler, function, FEWEST_OPERATIONS, "plan")
    }

    pub fn for_search(compiler: &Compiler, function: &PointFunction, points: usize) -> Option<Self> {
        Self::new(compiler, function, 0, ("search", compiler.device.name(), points.ilog2()))
    }

    fn new(compiler: &Compiler, function: &PointFunction, fewest: u64, purpose: impl Hash) -> Option<Self> {
        let cache = DiskCache::from_environment();
        let operations = lanework_plan::operations(&function.module);
        if !compiler.cache || cache.limit() == 0 || !(fewest..=MAX_OPERATIONS).contains(&operations) {
            return None;
        }
        let Options { strategy, waves, scratch_budget, progress: _ } = compiler.options;
        let mut hasher = KeyHasher::default();
        (COMPILER, purpose, compiler.target(), strategy, waves, scratch_budget, function).hash(&mut hasher);
        Some(Self { cache, key: hasher.key() })
    }

    pub fn read<T: Stored>(&self) -> Option<T> {
        T::read(&mut self.cache.get(&[&self.key])?.as_slice())
    }

    pub fn write(&self, value: &impl Stored) {
        let mut bytes = Vec::new();
        value.write(&mut bytes);
        self.cache.put(&[&self.key], &bytes);
    }
}

/// SHA-256 for [`Hash`], which writes a few bytes at a time.
#[derive(Default)]
struct KeyHasher {
    digest: Sha256,
    pending: Vec<u8>,
}

impl KeyHasher {
    fn key(&self) -> [u8; 32] {
        self.digest.clone().chain_update(&self.pending).finalize().into()
    }
}

impl Hasher for KeyHasher {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= 1 << 14 {
            self.digest.update(&self.pending);
            self.pending.clear();
        }
    }

    fn finish(&self) -> u64 {
        u64::read(&mut self.key().as_slice()).unwrap_or(0)
    }
}

pub(super) trait Stored: Sized {
    fn write(&self, out: &mut Vec<u8>);
    fn read(bytes: &mut &[u8]) -> Option<Self>;
}

impl Stored for u64 {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend(self.to_le_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?))
    }
}

impl Stored for String {
    fn write(&self, out: &mut Vec<u8>) {
        self.len().write(out);
        out.extend(self.as_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        let length = usize::read(bytes)?;
        Some(str::from_utf8(bytes.split_off(..length)?).ok()?.to_owned())
    }
}

fn write_all<T: Stored>(items: &[T], out: &mut Vec<u8>) {
    items.len().write(out);
    items.iter().for_each(|item| item.write(out));
}

impl<T: Stored> Stored for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        write_all(self, out);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        (0..u64::read(bytes)?).map(|_| T::read(bytes)).collect()
    }
}

impl<T: Stored> Stored for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        write_all(self.as_slice(), out);
    }

    fn read(bytes: &mut &[u8]) -> Option<Self> {
        Some(Vec::read(bytes)?.pop())
    }
}

/// Stores a type as another.
macro_rules! through {
    ($($ty:ty as $other:ty, |$this:ident| $write:expr, |$that:ident| $read:expr;)*) => {$(
        impl Stored for $ty {
            fn write(&self, out: &mut Vec<u8>) {
                let $this = self;
                <$other>::write(&$write, out);
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                let $that = <$other>::read(bytes)?;
                $read
            }
        }
    )*};
}

through! {
    u32 as u64, |number| u64::from(*number), |wide| wide.try_into().ok();
    usize as u64, |number| *number as u64, |wide| wide.try_into().ok();
    lanework_ir::Module as String, |module| module.to_string(), |text| text.parse().ok();
    Strategy as String, |strategy| strategy.to_string(), |name| {
        super::Plan::ALL.iter().map(|plan| plan.strategy()).find(|strategy| strategy.to_string() == name)
    };
    Argument as Vec<usize>, |argument| match *argument {
        Argument::Own(index) => vec![0, index],
        Argument::Input(index) => vec![1, index],
        Argument::Output(index) => vec![2, index],
        Argument::Scratch => vec![3],
        Argument::Batch => vec![4],
    }, |numbers| match numbers[..] {
        [0, index] => Some(Argument::Own(index)),
        [1, index] => Some(Argument::Input(index)),
        [2, index] => Some(Argument::Output(index)),
        [3] => Some(Argument::Scratch),
        [4] => Some(Argument::Batch),
        _ => None,
    };
}

/// Stores a struct as its fields. Those after a `;` are left out, and read back empty.
macro_rules! structs {
    ($($ty:ident { $($field:ident),* $(; $skipped:ident)? })*) => {$(
        impl Stored for $ty {
            fn write(&self, out: &mut Vec<u8>) {
                $(self.$field.write(out);)*
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Stored::read(bytes)?,)* $($skipped: Default::default())? })
            }
        }
    )*};
}

structs! {
    Plan { kernels, arguments, batch_points, scratch_group_points, scratch_group_bytes, figures }
    PlannedKernel { module, block_threads, block_points, shared_bytes, full_grid }
    Figures { strategy, reason, operations, optimised_operations, peak_live_values, waves; stages }
    WaveFigures { tasks, kinds, waves, levels, settings }
    WaveSettings { points, warps, groups, merges, blocks }
    Choice { strategy, waves }
}
