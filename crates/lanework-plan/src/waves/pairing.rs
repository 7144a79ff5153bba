//! Finds rows of a wave that read the same records, to give them to one thread or to neighbouring ones.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::tasks::Tasks;
use super::wave::Wave;

/// Patterns of shared columns that are tried on a whole wave.
const TRIED: usize = 4;

struct Pairing {
    pairs: Vec<[usize; 2]>,
    /// Rows that found no partner.
    singles: Vec<usize>,
}

/// Pairs nearly all of `rows` so that each pair agrees in the same columns, the largest that can be found.
fn pair(wave: &Wave, rows: &[usize]) -> Option<Pairing> {
    let (&first, others) = rows.split_first()?;
    let shared_with = |&row: &usize| -> Vec<usize> {
        let agrees = |&column: &usize| wave.cells[column][row] == wave.cells[column][first];
        (0..wave.cells.len()).filter(|&column| wave.units[column] > 0).filter(agrees).collect()
    };
    let mut patterns: Vec<_> = others.iter().map(shared_with).filter(|pattern| !pattern.is_empty()).collect();
    patterns.sort_unstable();
    patterns.dedup();
    patterns
        .sort_by_cached_key(|pattern| std::cmp::Reverse(pattern.iter().map(|&c| wave.units[c]).sum::<u32>()));
    let tried = patterns.iter().take(TRIED).chain(patterns.iter().skip(TRIED).last());
    tried.map(|pattern| pair_by(wave, rows, pattern)).find(|pairing| 8 * pairing.singles.len() <= rows.len())
}

fn pair_by(wave: &Wave, rows: &[usize], pattern: &[usize]) -> Pairing {
    let (mut waiting, mut pairs) = (FxHashMap::default(), Vec::new());
    for &row in rows {
        // A collision only costs the sharing: columns merge by their cells, not by this key.
        let key = (pattern.iter())
            .fold(0, |key: u64, &column| FxBuildHasher.hash_one((key, wave.cells[column][row])));
        match waiting.remove(&key) {
            Some(partner) => pairs.push([partner, row]),
            None => _ = waiting.insert(key, row),
        }
    }
    let mut singles: Vec<_> = waiting.into_values().collect();
    singles.sort_unstable();
    pairs.sort_unstable();
    Pairing { pairs, singles }
}

/// The wave with two rows to a thread, if they have anything to share. A row with no partner is done twice.
pub(super) fn merge(wave: &Wave, tasks: &Tasks) -> Option<Wave> {
    let Pairing { mut pairs, singles } = pair(wave, &(0..wave.rows).collect::<Vec<_>>())?;
    pairs.extend(singles.into_iter().map(|row| [row, row]));
    Some(wave.merged(tasks, &pairs))
}

/// The rows, ordered so that each run of `bundle` (a power of two) reads as few distinct records as may be.
pub(super) fn bundled(wave: &Wave, bundle: u32) -> Vec<usize> {
    let mut groups: Vec<Vec<usize>> = (0..wave.rows).map(|row| vec![row]).collect();
    let mut leaders: Vec<usize> = (0..wave.rows).collect();
    let mut left_over = Vec::new();
    for _ in 0..bundle.ilog2() {
        let Pairing { pairs, singles } = pair(wave, &leaders).unwrap_or_else(|| pair_by(wave, &leaders, &[]));
        left_over.splice(0..0, singles);
        leaders.clear();
        for [leader, follower] in pairs {
            let followers = std::mem::take(&mut groups[follower]);
            groups[leader].extend(followers);
            leaders.push(leader);
        }
    }
    leaders.iter().chain(&left_over).flat_map(|&leader| &groups[leader]).copied().collect()
}
