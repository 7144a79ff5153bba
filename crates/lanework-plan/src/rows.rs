//! Moves the rows of inputs and outputs between their arrays and the threads that own the points.
//!
//! The threads of a warp are a whole row apart, so their own accesses use a small part of each sector of memory. Long
//! rows therefore go through a tile of shared memory, some columns at a time, and the block copies the tile
//! together, with neighbouring threads on neighbouring bytes.

use std::ops::Range;

use lanework_ir::{Address, Binary, Builder, Compare, MemoryId, Op, Type, Value};

use crate::code::{count_up, divide, is_below, only_if, scale_and_add, with};
use crate::frame::{BlockOfPoints, PortField};
use crate::target::WIDEST_ACCESS;

/// The unit in which a GPU's memory is read and written. A row no longer than this needs no tile.
pub(crate) const SECTOR_BYTES: u32 = 32;
/// A row is cut into tiles of this length. If it is only one, a block's rows are one run of bytes.
const TILE_BYTES: u32 = 256;
/// The most shared memory that a tile takes for each thread.
pub(crate) const MAX_TILE_BYTES: u32 = TILE_BYTES + 2 * SECTOR_BYTES;
/// The tiles of inputs whose loads are all under way at once.
const TILES_AT_ONCE: usize = 2;
/// With longer rows, those of a block are too many bytes for an offset.
const LONGEST_ROW_BYTES: u32 = 1 << 22;

/// Fields of one port that are read or written together.
#[derive(Clone, Debug)]
pub(crate) struct Chunk {
    /// Their positions among all inputs, or all outputs.
    pub fields: Range<usize>,
    /// None if each thread makes its own accesses. A chunk of outputs has at most one.
    tiles: Vec<Tile>,
}

/// Some columns of an array, on their way through shared memory. Lengths are in cells, each of one scalar.
#[derive(Clone, Copy, Debug)]
struct Tile {
    array: MemoryId,
    cell: Type,
    row: u32,
    /// The columns. They may run past the row.
    start: u32,
    width: u32,
    /// Each point's columns move back to the start of a sector, so that no sector is written twice. That is by this
    /// many at most, which the tile holds too.
    lead: u32,
}

/// Cuts the fields of all inputs, or all outputs, into chunks. Only with `may_stage` do any have tiles.
pub(crate) fn chunks(fields: &[PortField], are_written: bool, may_stage: bool) -> Vec<Chunk> {
    let (mut chunks, mut first) = (Vec::new(), 0);
    for port in fields.chunk_by(|a, b| a.memory == b.memory) {
        let is_long = (SECTOR_BYTES + 1..=LONGEST_ROW_BYTES).contains(&port[0].stride);
        if may_stage && is_long && is_array_of_cells(port) {
            let at_once = if are_written { 1 } else { TILES_AT_ONCE };
            chunks.extend(tiles(port, are_written).chunks(at_once).map(|tiles| {
                let (start, end) = (tiles[0].columns().start, tiles[tiles.len() - 1].columns().end);
                Chunk { fields: first + start..first + end, tiles: tiles.to_vec() }
            }));
            first += port.len();
            continue;
        }
        let unit = if are_written { SECTOR_BYTES } else { WIDEST_ACCESS };
        for run in port.chunk_by(|a, b| a.offset / unit == b.offset / unit) {
            chunks.push(Chunk { fields: first..first + run.len(), tiles: Vec::new() });
            first += run.len();
        }
    }
    chunks
}

/// Whether scalars of one size fill the row, in order.
pub(crate) fn is_array_of_cells(port: &[PortField]) -> bool {
    let size = port[0].ty.size();
    let is_in_place =
        |(field, index): (&PortField, u32)| field.ty.size() == size && field.offset == index * size;
    size >= 4
        && port[0].stride as usize == port.len() * size as usize
        && port.iter().zip(0..).all(is_in_place)
}

fn tiles(port: &[PortField], are_written: bool) -> Vec<Tile> {
    let PortField { memory: array, ty, stride, .. } = port[0];
    // A device may change the bits of a float on its way.
    let cell = ty.unsigned();
    let (row, sector) = (port.len() as u32, SECTOR_BYTES / cell.size());
    let is_whole = stride <= TILE_BYTES;
    let width = if is_whole { row } else { TILE_BYTES / cell.size() };
    let lead = if are_written && !is_whole { sector - common_power_of_two(row, sector) } else { 0 };
    let tile = |start: u32| {
        let width = width.min((row + lead - start).next_power_of_two());
        Tile { array, cell, row, start, width, lead }
    };
    (0..row + lead).step_by(width as usize).map(tile).collect()
}

fn common_power_of_two(a: u32, b: u32) -> u32 {
    1 << (a | b).trailing_zeros()
}

impl Chunk {
    /// The shared memory that it takes for each thread.
    pub fn tile_bytes(&self) -> u32 {
        self.tiles.iter().map(|tile| tile.pitch() * tile.cell.size()).max().unwrap_or(0)
    }

    /// About how many instructions move it.
    pub fn instructions(&self) -> u32 {
        /// Barriers, addresses, and the care for a block that is not full.
        const FOR_A_TILE: u32 = 28;
        2 + self.tiles.iter().map(|tile| FOR_A_TILE + 3 * tile.accesses()).sum::<u32>()
    }
}

/// What one thread copies at a time: the first of [`Tile::vector`] cells, as a `U32`.
struct Access {
    /// From the first row of the block, and the first column of the tile.
    in_rows: Value,
    in_tile: Value,
    /// Whether the cells are in their row, unless they surely are.
    is_in_row: Option<Value>,
}

impl Tile {
    /// Those that a thread has in it.
    fn columns(self) -> Range<usize> {
        self.start.saturating_sub(self.lead) as usize..self.row.min(self.start + self.width) as usize
    }

    /// Cells that one instruction can move.
    fn vector(self) -> u32 {
        common_power_of_two(self.row, WIDEST_ACCESS / self.cell.size())
    }

    /// Accesses for each point.
    fn accesses(self) -> u32 {
        self.width / self.vector()
    }

    /// An odd number of vectors, so that the rows of neighbouring threads fall on different banks.
    fn pitch(self) -> u32 {
        ((self.lead + self.width).div_ceil(self.vector()) | 1) * self.vector()
    }

    /// The cells of a vector, `cells` further on than `index`.
    fn vector_at(self, memory: MemoryId, index: Value, cells: u32) -> impl Iterator<Item = Address> {
        let stride = self.cell.size();
        (cells..cells + self.vector()).map(move |cell| Address {
            memory,
            index,
            stride,
            offset: cell * stride,
        })
    }

    /// An index into the whole array, for one from the block's first row.
    fn in_array(self, out: &mut Builder, block: &BlockOfPoints, in_rows: Value) -> Value {
        let in_rows = out.cast(in_rows, Type::U64);
        scale_and_add(out, block.first_point, self.row, in_rows)
    }

    /// The block's access number `number`.
    fn access(self, out: &mut Builder, number: Value) -> Access {
        let (point, within) = divide(out, number, self.accesses());
        let mut column = with(out, Binary::Mul, within, self.vector());
        let row_start = with(out, Binary::Mul, point, self.row);
        if self.lead > 0 {
            let past_sector = with(out, Binary::And, row_start, SECTOR_BYTES / self.cell.size() - 1);
            column = out.binary(Binary::Sub, column, past_sector);
        }
        let is_at_edge = self.start < self.lead || self.start + self.width > self.row;
        let in_tile = with(out, Binary::Add, column, self.lead);
        Access {
            in_rows: out.binary(Binary::Add, row_start, column),
            in_tile: scale_and_add(out, point, self.pitch(), in_tile),
            is_in_row: is_at_edge.then(|| {
                let column = with(out, Binary::Add, column, self.start);
                is_below(out, column, self.row)
            }),
        }
    }

    /// All of a thread's accesses in a full block: a few, each with the points further on for which it is repeated.
    fn own_accesses(self, out: &mut Builder, block: &BlockOfPoints) -> Vec<(Access, Vec<u32>)> {
        let (threads, accesses) = (block.threads, self.accesses());
        // After so many rounds a thread is at the same column again, and its row lies alike among the sectors.
        let is_period = |rounds: &u32| {
            let shift = rounds * threads / accesses * self.row * self.cell.size();
            (rounds * threads).is_multiple_of(accesses)
                && (self.lead == 0 || shift.is_multiple_of(SECTOR_BYTES))
        };
        let period = (1..accesses).find(is_period).unwrap_or(accesses);
        let repeated = |round| {
            let number = with(out, Binary::Add, block.thread, round * threads);
            let later = (0..accesses - round).step_by(period as usize);
            (self.access(out, number), later.map(|ahead| ahead * threads / accesses).collect())
        };
        (0..period).map(repeated).collect()
    }

    /// Loads the thread's share, and gives each value after its place in the tile. An access past the block's last
    /// point reads the end of that point instead.
    fn fetch(self, out: &mut Builder, block: &BlockOfPoints, shared: MemoryId) -> Vec<(Address, Value)> {
        let end = with(out, Binary::Mul, block.points, self.row);
        let last = with(out, Binary::Sub, end, self.vector());
        let mut fetched = Vec::new();
        for (access, points) in self.own_accesses(out, block) {
            for point in points {
                let wanted = with(out, Binary::Add, access.in_rows, point * self.row + self.start);
                let in_rows = out.binary(Binary::Min, wanted, last);
                let index = self.in_array(out, block, in_rows);
                let values = self.vector_at(self.array, index, 0).map(|at| out.load(at, self.cell));
                fetched.extend(self.vector_at(shared, access.in_tile, point * self.pitch()).zip(values));
            }
        }
        fetched
    }

    /// Copies the tile to the array, with all the block's threads.
    fn flush(self, out: &mut Builder, block: &BlockOfPoints, shared: MemoryId) {
        let copy = |out: &mut Builder, access: &Access, points: &[u32]| {
            let index = self.in_array(out, block, access.in_rows);
            only_if(out, access.is_in_row, |out| {
                let from = points
                    .iter()
                    .flat_map(|point| self.vector_at(shared, access.in_tile, point * self.pitch()));
                let to = points
                    .iter()
                    .flat_map(|point| self.vector_at(self.array, index, point * self.row + self.start));
                let values: Vec<_> = from.map(|at| out.load(at, self.cell)).collect();
                to.zip(values).for_each(|(at, value)| out.store(at, value));
            });
            Vec::new()
        };
        let (accesses, full) = (self.own_accesses(out, block), out.constant(block.threads));
        // Outside the branch, where all tiles share them.
        accesses.iter().for_each(|(access, _)| _ = self.in_array(out, block, access.in_rows));
        let is_full = out.compare(Compare::Eq, block.points, full);
        let unrolled =
            |out: &mut Builder| accesses.iter().flat_map(|(it, points)| copy(out, it, points)).collect();
        out.if_else(is_full, unrolled, |out| {
            let end = with(out, Binary::Mul, block.points, self.accesses());
            count_up(out, (block.thread, end, block.threads), &[], |out, number, _| {
                let access = self.access(out, number);
                copy(out, &access, &[0])
            })
        });
    }

    /// Where it has each of its [columns](Self::columns), in the row of `thread`.
    fn cells(self, shared: MemoryId, thread: Value) -> impl Iterator<Item = Address> {
        let (first, size) = (self.lead.saturating_sub(self.start), self.cell.size());
        let at = move |cell| Address {
            memory: shared,
            index: thread,
            stride: self.pitch() * size,
            offset: cell * size,
        };
        (first..).take(self.columns().len()).map(at)
    }
}

/// Reads and writes the chunks of one kernel.
pub(crate) struct Rows {
    pub block: BlockOfPoints,
    shared: MemoryId,
    is_in_use: bool,
}

impl Rows {
    /// `shared` has [`Chunk::tile_bytes`] for each thread.
    pub fn new(block: BlockOfPoints, shared: MemoryId) -> Self {
        Self { block, shared, is_in_use: false }
    }

    fn fill_tile(&mut self, out: &mut Builder, values: impl IntoIterator<Item = (Address, Value)>) {
        if std::mem::replace(&mut self.is_in_use, true) {
            out.push(Op::Barrier, None);
        }
        values.into_iter().for_each(|(at, value)| out.store(at, value));
        out.push(Op::Barrier, None);
    }

    /// The values of a chunk of `inputs`.
    pub fn read(&mut self, out: &mut Builder, chunk: &Chunk, inputs: &[PortField]) -> Vec<Value> {
        let (block, mut fields) = (self.block, inputs[chunk.fields.clone()].iter());
        if chunk.tiles.is_empty() {
            return fields.map(|field| field.load(out, block.point)).collect();
        }
        let fetched: Vec<_> = chunk.tiles.iter().map(|tile| tile.fetch(out, &block, self.shared)).collect();
        let mut values = Vec::new();
        for (tile, fetched) in chunk.tiles.iter().zip(fetched) {
            self.fill_tile(out, fetched);
            let cells = tile.cells(self.shared, block.position).zip(&mut fields);
            values.extend(cells.map(|(at, field)| out.load(at, field.ty)));
        }
        values
    }

    /// Writes a chunk of `outputs`.
    pub fn write(&mut self, out: &mut Builder, chunk: &Chunk, outputs: &[PortField], values: &[Value]) {
        let block = self.block;
        let Some(tile) = chunk.tiles.first() else {
            return only_if(out, block.has_point, |out| {
                let fields = outputs[chunk.fields.clone()].iter();
                fields.zip(values).for_each(|(field, &value)| field.store(out, block.point, value));
            });
        };
        self.fill_tile(out, tile.cells(self.shared, block.thread).zip(values.iter().copied()));
        tile.flush(out, &block, self.shared);
    }
}
