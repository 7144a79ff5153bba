//! Lists of lists.

use rustc_hash::FxHashMap;

/// Many lists in one allocation.
#[derive(Clone)]
pub(super) struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    pub fn new() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = T>) {
        self.items.extend(list);
        self.starts.push(self.items.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }
}

impl Lists<u32> {
    /// `count` lists, where each pair (list, item) keeps its order.
    pub fn gather<I: Iterator<Item = (usize, usize)>>(count: usize, pairs: impl Fn() -> I) -> Self {
        let mut starts = vec![0u32; count + 1];
        pairs().for_each(|(list, _)| starts[list + 1] += 1);
        (0..count).for_each(|list| starts[list + 1] += starts[list]);
        let (mut next, mut items) = (starts.clone(), vec![0; starts[count] as usize]);
        pairs().for_each(|(list, item)| {
            items[next[list] as usize] = item as u32;
            next[list] += 1;
        });
        Self { starts, items }
    }
}

impl<T> std::ops::Index<usize> for Lists<T> {
    type Output = [T];

    fn index(&self, list: usize) -> &[T] {
        &self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }
}

impl<T> std::ops::IndexMut<usize> for Lists<T> {
    fn index_mut(&mut self, list: usize) -> &mut [T] {
        &mut self.items[self.starts[list] as usize..self.starts[list + 1] as usize]
    }
}

/// Parts items by a key, keeping their order.
pub(super) fn partition<K: Eq + std::hash::Hash>(items: &[u32], key: impl Fn(u32) -> K) -> Vec<Vec<u32>> {
    let (mut parts, mut numbers) = (Vec::<Vec<u32>>::new(), FxHashMap::default());
    for &item in items {
        let number = *numbers.entry(key(item)).or_insert(parts.len());
        if number == parts.len() {
            parts.push(Vec::new());
        }
        parts[number].push(item);
    }
    parts
}
