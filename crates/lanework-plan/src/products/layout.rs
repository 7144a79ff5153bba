//! Places a chain's vectors in shared memory, and shares its columns among threads.
//!
//! Shared memory holds a row for each number of the vectors in use, with an entry for each of the block's points. A
//! *team* of 32 threads multiplies 32 points by up to four tiles of 8 columns. Each thread has 4 points, and 2 columns
//! of each tile. The last row holds zeros, which fill up the tiles.

use std::ops::Range;

use super::{Chain, ChainCell, ChainVector, VectorSource};
use crate::cost::{CostModel, EvenWork, OVERHEAD_REGISTERS};
use crate::target::Target;

/// The inputs in one step of a product, and the columns in a tile.
pub(super) const TILE: u32 = 8;
pub(super) const TEAM: u32 = 32;
const TEAM_TILES: u32 = 4;
/// In a multiprocessor. With more, a thread would have too few registers.
pub(super) const MAX_THREADS: u32 = 512;
/// With fewer there, passing vectors through memory is the smaller loss.
const FEWEST_THREADS: u32 = 256;
/// Between two rows of shared memory, so that neighbouring rows fall on different banks.
const PADDING_BYTES: u32 = 32;

/// The most inputs, and the most columns, of a layer.
pub(super) fn widest(target: &Target) -> usize {
    let by_threads = target.max_block_threads.min(MAX_THREADS) / TEAM * TEAM_TILES * TILE;
    let rows = (target.max_shared_bytes / (TEAM * 8 + PADDING_BYTES)).saturating_sub(1);
    by_threads.min(rows / (TEAM_TILES * TILE) * (TEAM_TILES * TILE)) as usize
}

pub(super) struct ChainBlock {
    /// Teams side by side along the columns.
    pub teams: u32,
    pub points: u32,
    /// The first row of each vector.
    pub first_rows: Vec<u32>,
    pub zero_row: u32,
    /// Bytes in a row.
    pub pitch: u32,
}

impl ChainBlock {
    pub fn threads(&self) -> u32 {
        self.teams * self.points
    }

    pub fn bytes(&self) -> u32 {
        (self.zero_row + 1) * self.pitch
    }

    pub fn row(&self, cell: ChainCell) -> u32 {
        self.first_rows[cell.vector] + cell.column
    }
}

impl ChainVector {
    /// How many of `teams` have columns of it, and the tiles of each.
    pub fn shares(&self, teams: u32) -> [u32; 2] {
        let all_tiles = self.width.div_ceil(TILE);
        let tiles = all_tiles.div_ceil(teams);
        [all_tiles.div_ceil(tiles), tiles]
    }

    /// The rows that making it writes.
    fn height(&self, teams: u32) -> u32 {
        match self.source {
            VectorSource::Loaded => self.width,
            VectorSource::Layer(_) => TILE * self.shares(teams).iter().product::<u32>(),
            VectorSource::Map(_) => self.width.next_multiple_of(TILE),
        }
    }

    /// Whether each of its columns reads no other of the vector `number` than its like.
    pub fn reads_straight(&self, number: usize) -> bool {
        let mut cells = self.reads().iter().flat_map(|cells| (0..).zip(cells));
        cells.all(|(column, cell)| cell.vector != number || cell.column == column)
    }
}

impl Chain {
    /// What a block of its kernel takes of a multiprocessor.
    pub(super) fn occupancy(&self, target: &Target) -> EvenWork {
        let block = self.block(target);
        let registers = target.multiprocessor_registers / MAX_THREADS - OVERHEAD_REGISTERS;
        let (threads, points, shared_bytes) = (block.threads(), block.points, block.bytes());
        EvenWork { threads, points, shared_bytes, registers, ..EvenWork::default() }
    }

    /// Whether its vectors leave room for enough threads, or take hardly more than the largest of them.
    pub(super) fn has_room(&self, model: &CostModel) -> bool {
        let (target, block) = (&model.target, self.block(&model.target));
        let blocks =
            model.resident_blocks(block.threads().div_ceil(target.warp_size), block.bytes().into(), 1);
        let is_least = self.vectors.iter().any(|it| block.zero_row <= it.height(block.teams) + TILE);
        block.bytes() <= target.max_shared_bytes && (is_least || blocks * block.threads() >= FEWEST_THREADS)
    }

    pub(super) fn block(&self, target: &Target) -> ChainBlock {
        let widest = self.layers().map(|layer| layer.columns.len() as u32).max().unwrap_or(0);
        let teams = widest.div_ceil(TEAM_TILES * TILE);
        let (rows, pitch) = (self.rows(teams), |points| points * self.ty.size() + PADDING_BYTES);
        let zero_row = rows.iter().map(|rows| rows.end).max().unwrap_or(0);
        // Teams with the same columns share their weights in the cache, and several blocks hide each other's barriers.
        let suits = |&points: &u32| {
            teams * points <= target.max_block_threads.min(MAX_THREADS / 4)
                && (zero_row + 1) * pitch(points)
                    <= target.max_shared_bytes.min(target.multiprocessor_shared_bytes / 3)
        };
        let points = [4 * TEAM, 2 * TEAM].into_iter().find(suits).unwrap_or(TEAM);
        let first_rows = rows.into_iter().map(|rows| rows.start).collect();
        ChainBlock { teams, points, first_rows, zero_row, pitch: pitch(points) }
    }

    /// Those of each vector. A layer's sums wait in registers, and so may take the place of its inputs. A map may take
    /// that of a vector which it reads straight.
    fn rows(&self, teams: u32) -> Vec<Range<u32>> {
        let mut last_readers = Vec::from_iter(0..self.vectors.len());
        for (number, vector) in self.vectors.iter().enumerate() {
            vector.reads().iter().flatten().for_each(|cell| last_readers[cell.vector] = number);
        }
        let (mut rows, mut alive) = (Vec::<Range<u32>>::new(), Vec::<usize>::new());
        for (number, vector) in self.vectors.iter().enumerate() {
            let (height, is_map) = (vector.height(teams), matches!(vector.source, VectorSource::Map(_)));
            alive.retain(|&it| last_readers[it] > number || is_map && last_readers[it] == number);
            let can_replace = |&it: &usize| {
                last_readers[it] == number && rows[it].len() >= height as usize && vector.reads_straight(it)
            };
            let replaced = alive.iter().copied().filter(can_replace).max().map(|it| rows[it].start);
            alive.sort_unstable_by_key(|&it| rows[it].start);
            let in_first_gap = |start: u32, &it: &usize| {
                if start + height > rows[it].start { start.max(rows[it].end) } else { start }
            };
            let start = replaced.unwrap_or_else(|| alive.iter().fold(0, in_first_gap));
            rows.push(start..start + height);
            alive.push(number);
        }
        rows
    }
}
