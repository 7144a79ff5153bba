//! The kernels for the patterns that a program has met.

use std::hash::Hash;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Result;
use crate::runtime::Lock;

/// Entries that are kept; past this a cache starts again.
const MAX_ENTRIES: usize = 1024;

pub(crate) struct KernelCache<K, V>(Lock<FxHashMap<K, V>>);

impl<K: Eq + Hash, V: Clone> KernelCache<K, V> {
    pub const fn new() -> Self {
        Self(Lock::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    /// `build` runs with no lock held. Of threads that race, the first to finish serves all.
    pub fn get_or_build(&self, key: K, build: impl FnOnce(&K) -> Result<V>) -> Result<V> {
        if let Some(known) = self.0.lock().get(&key) {
            return Ok(known.clone());
        }
        let (built, mut entries) = (build(&key)?, self.0.lock());
        if entries.len() == MAX_ENTRIES {
            entries.clear();
        }
        Ok(entries.entry(key).or_insert(built).clone())
    }
}
