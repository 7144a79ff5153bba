//! Sharing out a product among a GPU's blocks, so that each has about as many entries, however long the rows are.

use super::kernels::{CutRow, EntryTile, FEW_PIECES, GROUP, TILE};
use crate::{Buffer, Device, Result};

/// A row with no more entries is never cut.
const LONGEST_WHOLE: usize = TILE / 4;

pub(super) struct Tiling {
    /// After the last comes one that marks its end.
    pub tiles: Buffer<EntryTile>,
    /// Those with more than [`FEW_PIECES`] come first.
    pub cut_rows: Buffer<CutRow>,
    pub long_rows: usize,
}

impl Tiling {
    #[track_caller]
    pub fn new(device: &Device, row_starts: &[u32]) -> Result<Self> {
        let tiles = tiles_of(row_starts);
        let mut cut_rows: Vec<CutRow> = Vec::new();
        for (pair, number) in tiles.windows(2).zip(0..).filter(|(pair, _)| pair[0].open_rows > 0) {
            match cut_rows.last_mut() {
                Some(last) if last.row == pair[1].row => last.end += 1,
                _ => cut_rows.push(CutRow { row: pair[1].row, start: number, end: number + 1 }),
            }
        }
        let is_long = |cut: &CutRow| cut.end - cut.start > FEW_PIECES;
        cut_rows.sort_by_key(|cut| !is_long(cut));
        let long_rows = cut_rows.partition_point(is_long);
        Ok(Self { tiles: device.upload(&tiles)?, cut_rows: device.upload(&cut_rows)?, long_rows })
    }
}

fn tiles_of(row_starts: &[u32]) -> Vec<EntryTile> {
    let (mut tiles, mut row, mut entry) = (Vec::new(), 0, 0);
    let length = |row: usize| (row_starts[row + 1] - row_starts[row]) as usize;
    while row + 1 < row_starts.len() {
        let ends = &row_starts[row + 1..row_starts.len().min(row + 1 + TILE)];
        let ended = ends.partition_point(|&end| (end - entry) as usize <= TILE);
        let taken = row_starts[row + ended].saturating_sub(entry) as usize;
        let is_open = ended < ends.len() && taken < TILE && length(row + ended) > LONGEST_WHOLE;
        let has_groups = is_open || (row..row + ended).any(|row| length(row) > 2 * GROUP);
        tiles.push(EntryTile {
            row: row as u32,
            entry,
            open_rows: is_open.into(),
            has_groups: has_groups.into(),
        });
        row += ended;
        entry += if is_open { TILE } else { taken } as u32;
    }
    tiles.push(EntryTile { row: row as u32, entry, open_rows: 0, has_groups: 0 });
    tiles
}
