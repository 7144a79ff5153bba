//! A map that forgets what was learnt in an arm, when that arm ends.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub(crate) struct ScopedMap<K, V> {
    map: FxHashMap<K, V>,
    /// The keys of the open scopes, in order.
    added: Vec<K>,
    /// Where each open scope starts among them.
    starts: Vec<usize>,
}

impl<K, V> Default for ScopedMap<K, V> {
    fn default() -> Self {
        Self { map: FxHashMap::default(), added: Vec::new(), starts: Vec::new() }
    }
}

impl<K: Copy + Eq + Hash, V> ScopedMap<K, V> {
    pub fn get(&self, key: &K) -> Option<&V> {
        self.map.get(key)
    }

    pub fn insert(&mut self, key: K, value: V) {
        if self.map.insert(key, value).is_none() && !self.starts.is_empty() {
            self.added.push(key);
        }
    }

    pub fn begin(&mut self) {
        self.starts.push(self.added.len());
    }

    pub fn end(&mut self) {
        let start = self.starts.pop().expect("a scope is open");
        self.added.drain(start..).for_each(|key| _ = self.map.remove(&key));
    }
}
