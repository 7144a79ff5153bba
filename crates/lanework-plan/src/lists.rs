//! Lists of lists.

use std::hash::Hash;
use std::ops::{Index, IndexMut, Range};

use lanework_ir::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

/// A list for each key, in one allocation.
pub(crate) struct KeyedLists<K: EntityRef, T> {
    ends: PrimaryMap<K, usize>,
    items: Vec<T>,
}

impl<K: EntityRef, T: Copy> KeyedLists<K, T> {
    pub fn new() -> Self {
        Self { ends: PrimaryMap::new(), items: Vec::new() }
    }

    /// Lists for the first `count` keys, where each pair (key, item) keeps its order.
    pub fn gather<I: Iterator<Item = (K, T)>>(count: usize, pairs: impl Fn() -> I) -> Self {
        let mut ends = PrimaryMap::from(vec![0; count]);
        pairs().for_each(|(key, _)| ends[key] += 1);
        // Each list starts empty, where the one before it is going to end.
        let total = ends.values_mut().fold(0, |start, length| start + std::mem::replace(length, start));
        let mut items = pairs().next().map_or_else(Vec::new, |(_, any)| vec![any; total]);
        pairs().for_each(|(key, item)| {
            items[ends[key]] = item;
            ends[key] += 1;
        });
        Self { ends, items }
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = T>) -> K {
        self.items.extend(list);
        self.ends.push(self.items.len())
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, T> {
        self.ends.keys()
    }
}

impl<K: EntityRef, T> KeyedLists<K, T> {
    fn range(&self, key: K) -> Range<usize> {
        key.index().checked_sub(1).map_or(0, |before| self.ends[K::new(before)])..self.ends[key]
    }
}

impl<K: EntityRef, T> Index<K> for KeyedLists<K, T> {
    type Output = [T];

    fn index(&self, key: K) -> &[T] {
        &self.items[self.range(key)]
    }
}

impl<K: EntityRef, T> IndexMut<K> for KeyedLists<K, T> {
    fn index_mut(&mut self, key: K) -> &mut [T] {
        let range = self.range(key);
        &mut self.items[range]
    }
}

/// Parts items by a key, keeping their order.
pub(crate) fn partition<T: Copy, K: Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(T) -> K,
) -> Vec<Vec<T>> {
    let (mut parts, mut numbers) = (Vec::<Vec<T>>::new(), FxHashMap::default());
    for item in items {
        let number = *numbers.entry(key(item)).or_insert(parts.len());
        if number == parts.len() {
            parts.push(Vec::new());
        }
        parts[number].push(item);
    }
    parts
}
