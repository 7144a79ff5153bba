//! Gives each record a place in shared memory or in scratch memory.
//!
//! Shared memory is rows of 128 bytes, one unit for each of eight threads. A row holds one unit of a record for
//! all of the block's points, and the record's next unit is in the next row. With fewer than eight points a row
//! has several *stripes*, and threads that access memory together are slowed unless their records are in
//! different stripes, or are the same.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::levels::Levels;
use super::lists::{Lists, partition};
use super::tasks::Tasks;
use super::wave::{Column, Wave};

/// Threads whose accesses of one unit shared memory serves at once.
const ROW_UNITS: u32 = 8;

/// Stripes in a row.
pub(super) fn stripes(points: u32, warp_size: u32) -> u32 {
    (ROW_UNITS.min(warp_size) / points).max(1)
}

/// Where the records are.
pub(super) struct Placement {
    /// For each record, its first unit for the block's first point.
    pub first_unit: Vec<u32>,
    /// Units from one unit of a record to the next, in shared memory and in scratch memory.
    pub pitch: [u32; 2],
    /// Units that a block needs, likewise.
    pub units: [u64; 2],
}

/// Chooses records for scratch memory, the least used first, until `limit` units a point hold the others.
/// Like records of one wave go together, so that the waves that read them stay whole.
pub(super) fn spill(tasks: &Tasks, levels: &Levels, limit: u64) -> Vec<bool> {
    let mut spilled = vec![false; tasks.records.len()];
    let mut usage = levels.usage(|record| tasks.records[record].units);
    if usage.iter().all(|&units| units <= limit) {
        return spilled;
    }
    let mut accesses = vec![1.0; tasks.records.len()];
    (0..tasks.len()).flat_map(|task| &tasks.reads[task]).for_each(|&record| accesses[record as usize] += 1.0);
    let mut families = partition(&(0..tasks.records.len() as u32).collect::<Vec<_>>(), |record| {
        let writer = tasks.records[record as usize].writer as usize;
        (tasks.kind_of[writer], levels.level_of[writer], record - tasks.first_record[writer])
    });
    let life =
        |record: u32| levels.lives[record as usize].0 as usize..=levels.lives[record as usize].1 as usize;
    let heat = |family: &Vec<u32>| {
        let accesses: f64 = family.iter().map(|&record| accesses[record as usize]).sum();
        (accesses
            / family
                .iter()
                .map(|&record| (life(record).end() - life(record).start() + 1) as f64)
                .sum::<f64>())
        .to_bits()
    };
    families.sort_by_cached_key(heat);
    for family in families {
        let (first, last) =
            (*life(family[0]).start(), family.iter().map(|&record| *life(record).end()).max());
        if usage[first..=last.unwrap_or(first)].iter().any(|&units| units > limit) {
            for record in family {
                spilled[record as usize] = true;
                let units = u64::from(tasks.records[record as usize].units);
                usage[life(record)].iter_mut().for_each(|usage| *usage -= units);
            }
        }
    }
    spilled
}

/// The sets of records that neighbouring threads access at once, and the units that they access.
fn clashes(tasks: &Tasks, waves: &[(&Wave, Vec<u32>)], stripes: usize) -> (Lists<u32>, Vec<u32>) {
    let (mut sets, mut weights, mut set) = (Lists::new(), Vec::new(), Vec::new());
    for (wave, order) in waves {
        for ((column, cells), &units) in wave.case.columns.iter().zip(&wave.cells).zip(&wave.units) {
            let record = |&row: &u32| match *column {
                Column::Read { spilled: false } | Column::Written { spilled: false } => {
                    Some(cells[row as usize] as u32)
                }
                Column::Scalar { spilled: false, .. } => {
                    Some(tasks.locations[cells[row as usize] as usize].record)
                }
                _ => None,
            };
            for bundle in order.chunks(stripes) {
                set.extend(bundle.iter().filter_map(record));
                set.sort_unstable();
                set.dedup();
                if set.len() > 1 {
                    sets.push(set.iter().copied());
                    weights.push(units);
                }
                set.clear();
            }
        }
    }
    (sets, weights)
}

/// A stripe for each record: greedily along the sets that clash, then improved a few times.
fn choose_stripes(tasks: &Tasks, levels: &Levels, waves: &[(&Wave, Vec<u32>)], stripes: usize) -> Vec<u8> {
    const NONE: u8 = ROW_UNITS as u8;
    const ROUNDS: usize = 4;
    let count = tasks.records.len();
    let (sets, weights) = clashes(tasks, waves, stripes);
    let memberships =
        || (0..sets.len()).flat_map(|set| sets[set].iter().map(move |&record| (record as usize, set)));
    let sets_of = Lists::gather(count, memberships);

    let (mut order, mut seen) = (Vec::with_capacity(count), vec![false; count]);
    for start in 0..count {
        let mut queue: VecDeque<_> =
            (!std::mem::replace(&mut seen[start], true)).then_some(start).into_iter().collect();
        while let Some(record) = queue.pop_front() {
            order.push(record);
            let neighbours =
                sets_of[record].iter().flat_map(|&set| &sets[set as usize]).map(|&other| other as usize);
            queue.extend(neighbours.filter(|&other| !std::mem::replace(&mut seen[other], true)));
        }
    }

    let mut stripe_of = vec![NONE; count];
    let mut filled = vec![[0u32; NONE as usize + 1]; levels.count];
    let mut total = [0u32; NONE as usize + 1];
    for record in std::iter::repeat_n(&order, ROUNDS).flatten().copied() {
        let (filled, units) = (&mut filled[levels.lives[record].0 as usize], tasks.records[record].units);
        let old = std::mem::replace(&mut stripe_of[record], NONE) as usize;
        filled[old] = filled[old].saturating_sub(units);
        total[old] = total[old].saturating_sub(units);
        let mut costs = [0u64; NONE as usize + 1];
        for set in sets_of[record].iter().map(|&set| set as usize) {
            sets[set]
                .iter()
                .for_each(|&other| costs[stripe_of[other as usize] as usize] += u64::from(weights[set]));
        }
        // A stripe that is much fuller than another would waste memory.
        let emptiest = filled[..stripes].iter().copied().min().unwrap_or(0);
        let key = |&stripe: &usize| {
            (
                filled[stripe] > emptiest + emptiest / 32 + 8 * units,
                costs[stripe],
                filled[stripe],
                total[stripe],
            )
        };
        let best = (0..stripes).min_by_key(key).unwrap_or(0);
        stripe_of[record] = best as u8;
        filled[best] += units;
        total[best] += units;
    }
    stripe_of
}

/// The rows of one stripe, given out by best fit.
#[derive(Clone, Default)]
struct Rows {
    end: u32,
    free_by_start: BTreeMap<u32, u32>,
    free_by_length: BTreeSet<(u32, u32)>,
}

impl Rows {
    fn take(&mut self, length: u32) -> u32 {
        let fit = self.free_by_length.range((length, 0)..).next().map(|&(found, start)| (start, found));
        let tail =
            || self.free_by_start.last_key_value().map(|(&s, &l)| (s, l)).filter(|(s, l)| s + l == self.end);
        let (start, found) = fit.or_else(tail).unwrap_or((self.end, 0));
        self.forget(start, found);
        if found > length {
            self.remember(start + length, found - length);
        }
        self.end = self.end.max(start + length);
        start
    }

    fn give_back(&mut self, mut start: u32, mut length: u32) {
        if let Some((&before, &size)) = self.free_by_start.range(..start).next_back()
            && before + size == start
        {
            self.forget(before, size);
            (start, length) = (before, length + size);
        }
        if let Some(&size) = self.free_by_start.get(&(start + length)) {
            self.forget(start + length, size);
            length += size;
        }
        self.remember(start, length);
    }

    fn remember(&mut self, start: u32, length: u32) {
        self.free_by_start.insert(start, length);
        self.free_by_length.insert((length, start));
    }

    fn forget(&mut self, start: u32, length: u32) {
        self.free_by_start.remove(&start);
        self.free_by_length.remove(&(length, start));
    }
}

/// Places the records. Each wave comes with the order in which threads take its rows.
pub(super) fn place(
    tasks: &Tasks,
    levels: &Levels,
    waves: &[(&Wave, Vec<u32>)],
    spilled: &[bool],
    points: u32,
    stripes: u32,
) -> Placement {
    let count = tasks.records.len();
    let stripe_of =
        if stripes > 1 { choose_stripes(tasks, levels, waves, stripes as usize) } else { vec![0; count] };
    let scratch = stripes as usize;
    let heap_of = |record: usize| if spilled[record] { scratch } else { stripe_of[record] as usize };
    let mut births: Vec<_> = (0..count).collect();
    births.sort_by_key(|&record| (levels.lives[record].0, std::cmp::Reverse(levels.lives[record].1)));
    let mut deaths = births.clone();
    deaths.sort_by_key(|&record| levels.lives[record].1);
    let mut deaths = deaths.into_iter().peekable();

    let (mut heaps, mut row_of) = (vec![Rows::default(); scratch + 1], vec![0; count]);
    for record in births {
        while let Some(dead) = deaths.next_if(|&dead| levels.lives[dead].1 < levels.lives[record].0) {
            heaps[heap_of(dead)].give_back(row_of[dead], tasks.records[dead].units);
        }
        row_of[record] = heaps[heap_of(record)].take(tasks.records[record].units);
    }
    let pitch = [points * stripes, points];
    let first_unit = |record: usize| {
        let stripe = if spilled[record] { 0 } else { u32::from(stripe_of[record]) };
        row_of[record] * pitch[usize::from(spilled[record])] + stripe * points
    };
    let shared_rows = heaps[..scratch].iter().map(|heap| heap.end).max().unwrap_or(0);
    Placement {
        first_unit: (0..count).map(first_unit).collect(),
        pitch,
        units: [
            u64::from(shared_rows) * u64::from(pitch[0]),
            u64::from(heaps[scratch].end) * u64::from(points),
        ],
    }
}
