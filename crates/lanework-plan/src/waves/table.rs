//! The table that tells each thread what to do.
//!
//! Each warp has a list of steps. A step has a row for each of the warp's tasks: a header word, then a cell for each
//! column of its case. The rows of a step are interleaved by unit, so that the warp reads neighbouring addresses.

use rustc_hash::FxHashMap;

use super::Layout;
use super::cost::Timeline;
use super::memory::Placement;
use super::tasks::{Tasks, UNIT, stored_type};
use super::wave::{Case, Column, Wave};

/// A header has the number of the case in its low 16 bits, then the row's length in units.
pub(super) const LENGTH_SHIFT: u32 = 16;
/// The highest bit of a header: a barrier follows this step.
pub(super) const ENDS_LEVEL: u32 = 1 << 31;
/// The case of a thread that has nothing to do.
pub(super) const IDLE: u32 = 0xffff;
/// The most units in a row.
pub(super) const LONGEST_ROW: usize = 0x7fff;
/// The most shared memory that cells of 16 bits reach, in steps of 4 bytes.
pub(super) const MAX_SHARED_BYTES: u32 = 4 << 16;
const HEADER_BYTES: u32 = 4;

/// Bytes in a cell of a column.
pub(super) fn cell_size(column: Column) -> u32 {
    match column {
        Column::Constant(ty) => stored_type(ty).size(),
        _ if column.is_spilled() => 4,
        _ => 2,
    }
}

/// The offset of each column's cell in a row, and the row's bytes.
pub(super) fn cell_offsets(case: &Case) -> (Vec<u32>, u32) {
    let mut end = HEADER_BYTES;
    let offset = |&column: &Column| {
        end = end.next_multiple_of(cell_size(column)) + cell_size(column);
        end - cell_size(column)
    };
    (case.columns.iter().map(offset).collect(), end)
}

pub(super) fn row_units(case: &Case) -> usize {
    cell_offsets(case).1.div_ceil(UNIT) as usize
}

pub(super) struct Table<'a> {
    pub cases: Vec<&'a Case>,
    pub bytes: Vec<u8>,
    /// Units from one warp's first step to the next warp's.
    pub warp_units: u32,
    pub levels: u32,
}

/// What a cell holds for the kernel: an address in steps of what it accesses, or the cell as it is.
fn encode(column: Column, cell: u64, tasks: &Tasks, placement: &Placement) -> u64 {
    match column {
        Column::Read { .. } | Column::Written { .. } => placement.first_unit[cell as usize].into(),
        Column::Scalar { ty, spilled } => {
            let location = tasks.locations[cell as usize];
            let first = placement.first_unit[location.record as usize];
            let unit = first + location.offset / UNIT * placement.pitch[usize::from(spilled)];
            (u64::from(unit) * u64::from(UNIT) + u64::from(location.offset % UNIT)) / u64::from(ty.size())
        }
        Column::Constant(_) | Column::Sign => cell,
    }
}

/// One warp's steps.
#[derive(Clone)]
struct Steps {
    bytes: Vec<u8>,
    height: usize,
    /// The start of the last step, if it is in the current level.
    last: Option<usize>,
}

impl Steps {
    /// Appends a step whose first `rows` rows run `case`.
    fn begin(&mut self, case: u32, rows: usize, units: usize) {
        self.last = Some(self.bytes.len());
        self.bytes.resize(self.bytes.len() + units * self.height * UNIT as usize, 0);
        for row in 0..self.height {
            let header = if row < rows { case } else { IDLE } | (units as u32) << LENGTH_SHIFT;
            self.cell(row, 0, HEADER_BYTES).copy_from_slice(&header.to_le_bytes());
        }
    }

    fn cell(&mut self, row: usize, offset: u32, size: u32) -> &mut [u8] {
        let unit = (offset / UNIT) as usize * self.height + row;
        let start = self.last.expect("a step was begun") + unit * UNIT as usize + (offset % UNIT) as usize;
        &mut self.bytes[start..][..size as usize]
    }

    fn end_level(&mut self) {
        if self.last.is_none() {
            self.begin(IDLE, 0, 1);
        }
        (0..self.height).for_each(|row| self.cell(row, 0, HEADER_BYTES)[3] |= ENDS_LEVEL.to_le_bytes()[3]);
        self.last = None;
    }
}

impl<'a> Table<'a> {
    /// Each wave comes with the order in which threads take its rows.
    pub fn new(tasks: &Tasks, waves: &[(&'a Wave, Vec<u32>)], placement: &Placement, layout: Layout) -> Self {
        let height = layout.rows_per_step();
        let mut warps = vec![Steps { bytes: Vec::new(), height, last: None }; layout.warps as usize];
        let (mut cases, mut numbers) = (Vec::new(), FxHashMap::default());
        let (mut timeline, mut levels) = (Timeline::new(layout), 0);
        for level in waves.chunk_by(|a, b| a.0.level == b.0.level) {
            let describe = |&(wave, _): &(&'a Wave, _)| {
                let number = *numbers.entry(&wave.case).or_insert_with(|| {
                    cases.push(&wave.case);
                    cases.len() as u32 - 1
                });
                (number, cell_offsets(&wave.case).0, row_units(&wave.case))
            };
            let formats: Vec<_> = level.iter().map(describe).collect();
            timeline.add_level(tasks, &level.iter().map(|&(wave, _)| wave).collect::<Vec<_>>(), |step| {
                let ((wave, order), (number, offsets, units)) = (&level[step.wave], &formats[step.wave]);
                let (rows, steps) = (&order[step.first_row..], &mut warps[step.warp]);
                steps.begin(*number, rows.len(), *units);
                for ((&column, cells), &offset) in wave.case.columns.iter().zip(&wave.cells).zip(offsets) {
                    for (position, &row) in rows.iter().take(height).enumerate() {
                        let (cell, size) =
                            (encode(column, cells[row as usize], tasks, placement), cell_size(column));
                        steps
                            .cell(position, offset, size)
                            .copy_from_slice(&cell.to_le_bytes()[..size as usize]);
                    }
                }
            });
            warps.iter_mut().for_each(Steps::end_level);
            levels += 1;
        }
        // A thread fetches the start of its next row early, so there is one after the last.
        let warp_bytes =
            warps.iter().map(|steps| steps.bytes.len()).max().unwrap_or(0) + height * UNIT as usize;
        warps.iter_mut().for_each(|steps| steps.bytes.resize(warp_bytes, 0));
        let bytes = warps.into_iter().flat_map(|steps| steps.bytes).collect();
        Self { cases, bytes, warp_units: warp_bytes as u32 / UNIT, levels }
    }
}
