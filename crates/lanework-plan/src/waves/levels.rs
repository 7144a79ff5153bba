//! Puts tasks in levels, with a barrier after each, and finds how long each record lives.

use std::collections::BTreeMap;

use super::lists::partition;
use super::tasks::Tasks;

/// When each task runs.
pub(super) struct Levels {
    pub level_of: Vec<u32>,
    pub count: usize,
    /// The first and the last level in which each record is in use.
    pub lives: Vec<(u32, u32)>,
}

/// The tasks, each after those that it reads and as close before its first reader as may be.
pub(super) fn depth_first(tasks: &Tasks) -> Vec<u32> {
    let mut order = Vec::with_capacity(tasks.len());
    let mut entered = vec![false; tasks.len()];
    let roots = (0..tasks.len()).rev().filter(|&task| tasks.writes(task).is_empty());
    // A task that is there for its checks may be of a kind that writes, and yet have no reader.
    let others = (0..tasks.len()).rev().filter(|&task| tasks.kind(task).has_effect);
    let mut pending: Vec<_> = others.chain(roots).map(|task| (task, false)).collect();
    while let Some((task, is_exit)) = pending.pop() {
        if is_exit {
            order.push(task as u32);
        } else if !std::mem::replace(&mut entered[task], true) {
            pending.push((task, true));
            pending.extend(
                tasks.sources(task).rev().filter(|&source| !entered[source]).map(|source| (source, false)),
            );
        }
    }
    order
}

impl Levels {
    /// Finishes the final tasks in `groups` groups, which keeps fewer records alive but makes more levels.
    pub fn new(tasks: &Tasks, order: &[u32], groups: usize) -> Self {
        let finals = order.iter().filter(|&&task| tasks.is_final[task as usize]).count();
        let group_size = (finals / groups).max(1);
        let mut level_of = vec![0u32; tasks.len()];
        let (mut floor, mut count, mut finished) = (0, 0, 0);
        for task in order.iter().map(|&task| task as usize) {
            level_of[task] = tasks.sources(task).map(|source| level_of[source] + 1).fold(floor, u32::max);
            count = count.max(level_of[task] + 1);
            if tasks.is_final[task] {
                finished += 1;
                if finished % group_size == 0 && finals - finished >= group_size {
                    floor = count;
                }
            }
        }
        join_larger_waves(tasks, order, &mut level_of, count);

        let mut lives: Vec<_> =
            tasks.records.iter().map(|record| level_of[record.writer as usize]).map(|l| (l, l)).collect();
        for task in order.iter().map(|&task| task as usize) {
            for &record in &tasks.reads[task] {
                lives[record as usize].1 = lives[record as usize].1.max(level_of[task]);
            }
        }
        Self { level_of, count: count as usize, lives }
    }

    /// The sum of `size` over the records in use, for each level.
    pub fn usage(&self, size: impl Fn(usize) -> u32) -> Vec<u64> {
        let mut changes = vec![0i64; self.count + 1];
        for (record, &(first, last)) in self.lives.iter().enumerate() {
            changes[first as usize] += i64::from(size(record));
            changes[last as usize + 1] -= i64::from(size(record));
        }
        let running = |sum: &mut i64, change: &i64| {
            *sum += change;
            Some(*sum as u64)
        };
        changes[..self.count].iter().scan(0, running).collect()
    }

    /// The greatest of [`Self::usage`].
    pub fn peak(&self, size: impl Fn(usize) -> u32) -> u64 {
        self.usage(size).into_iter().max().unwrap_or(0)
    }

    /// The tasks of each kind in each level, by level.
    pub fn waves(&self, tasks: &Tasks, order: &[u32]) -> Vec<Vec<u32>> {
        let mut waves = partition(order, |task| (self.level_of[task as usize], tasks.kind_of[task as usize]));
        waves.iter_mut().for_each(|wave| wave.sort_unstable());
        waves.sort_by_key(|wave| self.level_of[wave[0] as usize]);
        waves
    }
}

/// Delays a task that has time to spare until more of its kind run, so that fewer warps are part empty.
fn join_larger_waves(tasks: &Tasks, order: &[u32], level_of: &mut [u32], count: u32) {
    /// Waves looked at for one task.
    const REACH: usize = 8;
    let mut sizes: BTreeMap<(u32, u32), u32> = BTreeMap::new();
    for &task in order {
        *sizes.entry((tasks.kind_of[task as usize], level_of[task as usize])).or_default() += 1;
    }
    let mut latest = vec![count.saturating_sub(1); tasks.len()];
    for task in order.iter().rev().map(|&task| task as usize) {
        let (kind, level) = (tasks.kind_of[task], level_of[task]);
        if latest[task] > level && !tasks.is_final[task] {
            let waves = sizes.range((kind, level)..=(kind, latest[task])).take(REACH);
            level_of[task] = waves.max_by_key(|&(_, size)| size).map_or(level, |(&(_, level), _)| level);
        }
        for source in tasks.sources(task) {
            latest[source] = latest[source].min(level_of[task] - 1);
        }
    }
}
