//! Plans, and the results of searches, in the compile cache.
//!
//! The key holds the compiler's own identity, so the form needs no version.

use std::hash::{Hash, Hasher};

use lanework_backend::Cache;
use lanework_plan::{MAX_OPERATIONS, PlanOptions, PointFunction};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::Compiler;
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
pub(super) struct CacheEntry {
    cache: DiskCache,
    key: [u8; 32],
}

impl CacheEntry {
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
        let PlanOptions { plan, waves, scratch_budget, progress: _ } = compiler.options;
        let mut hasher = KeyHasher::default();
        (COMPILER, purpose, compiler.target(), plan, waves, scratch_budget, function).hash(&mut hasher);
        Some(Self { cache, key: hasher.key() })
    }

    /// An entry that cannot be read is a miss.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        postcard::from_bytes(&self.cache.get(&[&self.key])?).ok()
    }

    pub fn write(&self, value: &impl Serialize) {
        if let Ok(bytes) = postcard::to_allocvec(value) {
            self.cache.put(&[&self.key], &bytes);
        }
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
        u64::from_le_bytes(self.key().as_chunks().0[0])
    }
}
