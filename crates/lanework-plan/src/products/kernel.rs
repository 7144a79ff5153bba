//! Writes a chain as a kernel, in which all threads make one vector after another.

use lanework_ir::{
    Address, Axis, Binary, Builder, Constant, FunctionId, Memory, MemoryId, Module, Op, Space, Special, Type,
    Value,
};

use super::copy::ChainRows;
use super::layout::{ChainBlock, MAX_THREADS, TEAM, TILE};
use super::table::{CoefficientTable, GATHERING_THREADS};
use super::{Chain, ChainCell, ChainVector, ColumnMap, Layer, VectorSource, tensor};
use crate::code::{add_words, count_up, divide, is_below, only_if, scale_and_add, with};
use crate::cost::RESERVED_BYTES;
use crate::frame::KernelFrame;
use crate::planned::PlannedKernel;
use crate::scratch::ScratchLayout;
use crate::target::{Target, WIDEST_ACCESS};

pub(crate) struct Surroundings<'a> {
    pub name: &'a str,
    pub frame: &'a KernelFrame,
    pub shell: &'a Module,
    pub layout: ScratchLayout,
    /// Where the chain's [own scratch memory](Chain::scratch_bytes) starts.
    pub table_offset: u32,
    /// One for each of its [loads](Chain::loads), and of its stores.
    pub inputs: Vec<ChainRows>,
    pub outputs: Vec<ChainRows>,
}

impl Chain {
    /// What it needs of the fixed part of scratch memory.
    pub fn scratch_bytes(&self, target: &Target) -> u64 {
        let (table, _) = CoefficientTable::of(self, self.block(target).teams, target);
        if table.has_parameters() { u64::from(table.bytes()).next_multiple_of(256) } else { 0 }
    }

    /// Its kernel, after one that gathers its parameters if it has any.
    pub fn kernels(&self, around: &Surroundings<'_>, target: &Target) -> Vec<PlannedKernel> {
        let (block, mut kernels) = (self.block(target), Vec::new());
        let (table, starts) = CoefficientTable::of(self, block.teams, target);
        let mut module = around.shell.clone();
        let coefficients = if table.has_parameters() {
            let mut module = module.clone();
            table.add_gathering(&mut module, around.name, around.frame.scratch, around.table_offset);
            kernels.push(planned(module, GATHERING_THREADS, u32::MAX));
            (around.frame.scratch, around.table_offset)
        } else {
            (table.add_known(&mut module), 0)
        };
        let space = Space::Shared { length: block.bytes() / WIDEST_ACCESS };
        let (element_size, align) = (WIDEST_ACCESS, WIDEST_ACCESS);
        let shared = module.add_memory(Memory { name: "layer".into(), space, element_size, align });
        let step = module.add_function(tensor::step());

        let by_memory = target.multiprocessor_shared_bytes / (block.bytes() + RESERVED_BYTES as u32);
        module.resident_blocks = Some((MAX_THREADS / block.threads()).min(by_memory).max(1));

        let (mut out, lists) = (Builder::new(around.name, &[]), MemoryId::new(module.memories.len()));
        let mut writer =
            ChainWriter::new(&mut out, self.ty, block, (shared, lists, coefficients, step), around);
        writer.chain(&mut out, self, &starts, target);
        // A table may not be empty.
        add_words(&mut module, "lists", writer.listed.into_iter().chain([0]));
        module.add_function(out.finish(&[]));
        kernels.push(planned(module, writer.block.threads(), writer.block.points));
        kernels
    }
}

fn planned(mut module: Module, block_threads: u32, block_points: u32) -> PlannedKernel {
    module.block_size = Some([block_threads, 1, 1]);
    lanework_opt::remove_dead_code(&mut module);
    lanework_opt::lower_inlining(&mut module, true);
    PlannedKernel::new(module, block_threads, block_points)
}

/// Numbers that the kernel looks up by their position.
#[derive(Clone, Copy)]
pub(super) enum NumberList {
    /// They count up.
    From(u32),
    /// They stand in the table of lists, from this position on.
    At(u32),
}

/// A layer, as its threads see it.
struct LayerWork<'a> {
    layer: &'a Layer,
    inputs: NumberList,
    /// The teams that have columns, and the tiles of each.
    teams: u32,
    tiles: u32,
    /// The byte of the table at which its weights start.
    weights: u32,
}

pub(super) struct ChainWriter<'a> {
    pub ty: Type,
    pub block: ChainBlock,
    pub around: &'a Surroundings<'a>,
    pub shared: MemoryId,
    /// The table of lists, and what it is to hold.
    lists: MemoryId,
    listed: Vec<u32>,
    /// The memory of the coefficients, and their first byte there.
    coefficients: (MemoryId, u32),
    step: FunctionId,
    /// The batch's first point in the arrays, and its last counted from there.
    pub batch: (Value, Value),
    pub thread: Value,
    /// The thread's team among the columns, its lane in the team, and its first column in each tile.
    team: Value,
    lane: Value,
    column: Value,
    /// Its first point in a row of shared memory.
    point: Value,
}

impl<'a> ChainWriter<'a> {
    /// It also fills the row of zeros.
    fn new(
        out: &mut Builder,
        ty: Type,
        block: ChainBlock,
        (shared, lists, coefficients, step): (MemoryId, MemoryId, (MemoryId, u32), FunctionId),
        around: &'a Surroundings<'a>,
    ) -> Self {
        let thread = out.special(Special::ThreadIndex(Axis::X));
        let (team, in_block) = divide(out, thread, block.points);
        let (along, lane) = divide(out, in_block, TEAM);
        let (group, column) = divide(out, lane, 4);
        let within = with(out, Binary::Mul, group, WIDEST_ACCESS / ty.size());
        let point = scale_and_add(out, along, TEAM, within);
        let (first, count) = around.frame.batch(out);
        let count = out.cast(count, Type::U32);
        let batch = (first, with(out, Binary::Sub, count, 1));

        let at = Address {
            memory: shared,
            index: thread,
            stride: ty.size(),
            offset: block.zero_row * block.pitch,
        };
        let (zero, is_in_row) = (out.constant(Constant::float(ty, 0.0)), is_below(out, thread, block.points));
        only_if(out, Some(is_in_row), |out| out.store(at, zero));
        let listed = Vec::new();
        Self {
            ty,
            block,
            around,
            shared,
            lists,
            listed,
            coefficients,
            step,
            batch,
            thread,
            team,
            lane,
            column,
            point,
        }
    }

    /// `starts` has the bytes at which each vector's lists of coefficients start.
    fn chain(&mut self, out: &mut Builder, chain: &Chain, starts: &[Vec<u32>], target: &Target) {
        let (mut inputs, mut outputs) = (self.around.inputs.iter(), self.around.outputs.iter());
        for (number, (vector, starts)) in chain.vectors.iter().zip(starts).enumerate() {
            if number > 0 && !self.goes_straight_on(chain, number) {
                out.push(Op::Barrier, None);
            }
            let first_row = self.block.first_rows[number];
            match &vector.source {
                VectorSource::Loaded => {
                    let rows = (first_row..first_row + vector.width).collect();
                    self.load(out, inputs.next().expect("each load has its place"), rows);
                }
                VectorSource::Layer(layer) => {
                    let ([teams, tiles], inputs) =
                        (vector.shares(self.block.teams), self.tiles_of(&layer.inputs));
                    let work = LayerWork { layer, inputs, teams, tiles, weights: starts[0] };
                    self.layer(out, &work, (starts[1], first_row), tensor::serves(target, self.ty, layer));
                }
                VectorSource::Map(map) => self.map(out, (vector, map), starts, first_row),
            }
            if !vector.stored.is_empty() {
                out.push(Op::Barrier, None);
                let rows = vector.stored.iter().map(|column| first_row + column).collect();
                self.store(out, rows, outputs.next().expect("each store has its place"));
            }
        }
    }

    /// Whether a vector is a map in which each thread finishes its own sums of the layer before, where they lie.
    fn goes_straight_on(&self, chain: &Chain, number: usize) -> bool {
        let (before, own) = (&chain.vectors[number - 1], &chain.vectors[number]);
        matches!((&before.source, &own.source), (VectorSource::Layer(_), VectorSource::Map(_)))
            && (before.width, self.block.first_rows[number - 1]) == (own.width, self.block.first_rows[number])
            && before.stored.is_empty()
            && own.reads_straight(number - 1)
    }

    pub fn list(&mut self, numbers: Vec<u32>) -> NumberList {
        if numbers.windows(2).all(|pair| pair[0] + 1 == pair[1]) {
            return NumberList::From(numbers[0]);
        }
        self.listed.extend(&numbers);
        NumberList::At((self.listed.len() - numbers.len()) as u32)
    }

    /// The rows of some cells, and zeros to the end of their last tile.
    fn tiles_of(&mut self, cells: &[ChainCell]) -> NumberList {
        let mut rows: Vec<_> = cells.iter().map(|&cell| self.block.row(cell)).collect();
        rows.resize(rows.len().next_multiple_of(TILE as usize), self.block.zero_row);
        self.list(rows)
    }

    /// The number at `position + ahead`.
    pub fn entry(&self, out: &mut Builder, list: NumberList, position: Value, ahead: u32) -> Value {
        match list {
            NumberList::From(first) => with(out, Binary::Add, position, first + ahead),
            NumberList::At(start) => out.load(
                Address { memory: self.lists, index: position, stride: 4, offset: 4 * (start + ahead) },
                Type::U32,
            ),
        }
    }

    /// The thread's four points in the row at `position + ahead` of a list.
    fn cells(&self, out: &mut Builder, rows: NumberList, position: Value, ahead: u32) -> [Address; 4] {
        let (row, further) = match rows {
            NumberList::From(first) => (position, first + ahead),
            NumberList::At(_) => (self.entry(out, rows, position, ahead), 0),
        };
        let (size, vector) = (self.ty.size(), WIDEST_ACCESS / self.ty.size());
        let index = scale_and_add(out, row, self.block.pitch / size, self.point);
        [0, 1, 2, 3].map(|point| {
            let offset = further * self.block.pitch + (point / vector * 8 * vector + point % vector) * size;
            Address { memory: self.shared, index, stride: size, offset }
        })
    }

    fn read(&self, out: &mut Builder, rows: NumberList, position: Value, ahead: u32) -> [Value; 4] {
        self.cells(out, rows, position, ahead).map(|cell| out.load(cell, self.ty))
    }

    /// Four values for each of the thread's columns, from those of `tile` on.
    fn write(&self, out: &mut Builder, first_row: u32, tile: Value, values: &[Value]) {
        let position = scale_and_add(out, tile, TILE, self.column);
        for (column, values) in (0..).zip(values.chunks(4)) {
            let cells = self.cells(out, NumberList::From(first_row), position, 4 * column);
            cells.into_iter().zip(values).for_each(|(at, &value)| out.store(at, value));
        }
    }

    /// Two neighbouring entries of the table, `2 * pair + entry` after those that start at byte `start`.
    fn pair(&self, out: &mut Builder, start: u32, pair: Value, entry: u32) -> [Value; 2] {
        let ((memory, first), size) = (self.coefficients, self.ty.size());
        [0, 1].map(|next| {
            let offset = first + start + (entry + next) * size;
            out.load(Address { memory, index: pair, stride: 2 * size, offset }, self.ty)
        })
    }

    /// `starts` is the byte of the table that has what the sums start from.
    fn layer(
        &self,
        out: &mut Builder,
        work: &LayerWork<'_>,
        (starts, first_row): (u32, u32),
        on_tensor_cores: bool,
    ) {
        let is_busy = (work.teams < self.block.teams).then(|| is_below(out, self.team, work.teams));
        let first_tile = with(out, Binary::Mul, self.team, work.tiles);
        let sums = |out: &mut Builder| {
            let pair = scale_and_add(out, first_tile, TILE / 2, self.column);
            let starts = (0..work.tiles).flat_map(|tile| self.pair(out, starts, pair, tile * TILE));
            let starts: Vec<_> = starts.flat_map(|start| [start; 4]).collect();
            let steps =
                (out.constant(0u32), out.constant((work.layer.inputs.len() as u32).div_ceil(TILE)), 1);
            count_up(out, steps, &starts, |out, step, sums| {
                let (tile, mut sums) =
                    (scale_and_add(out, step, work.teams * work.tiles, first_tile), sums.to_vec());
                let add = if on_tensor_cores { Self::step_on_tensor_cores } else { Self::step_by_terms };
                add(self, out, work, (step, tile), &mut sums);
                sums
            })
        };
        let sums = match is_busy {
            None => sums(out),
            Some(is_busy) => {
                let idle = vec![out.constant(Constant::float(self.ty, 0.0)); 8 * work.tiles as usize];
                out.if_else(is_busy, sums, |_| idle)
            }
        };
        out.push(Op::Barrier, None);
        only_if(out, is_busy, |out| self.write(out, first_row, first_tile, &sums));
    }

    fn step_on_tensor_cores(
        &self,
        out: &mut Builder,
        work: &LayerWork<'_>,
        at: (Value, Value),
        sums: &mut [Value],
    ) {
        let row = scale_and_add(out, at.0, TILE, self.column);
        let pair = scale_and_add(out, at.1, TEAM, self.lane);
        let [low, high] = [0, 4].map(|ahead| self.read(out, work.inputs, row, ahead));
        for (tile, sums) in (0..).zip(sums.chunks_mut(8)) {
            let weights = self.pair(out, work.weights, pair, tile * TILE * TILE);
            for point in [0, 2] {
                let places = [point, 4 + point, point + 1, 4 + point + 1];
                let inputs = [&low[point..point + 2], &high[point..point + 2]].concat();
                let arguments = [&inputs[..], &weights, &places.map(|place| sums[place])].concat();
                let results = out.call(self.step, &arguments, &[self.ty; 4]);
                places.into_iter().zip(results).for_each(|(place, result)| sums[place] = result);
            }
        }
    }

    fn step_by_terms(&self, out: &mut Builder, work: &LayerWork<'_>, at: (Value, Value), sums: &mut [Value]) {
        // The inputs whose weights are in one vector.
        let together = WIDEST_ACCESS / self.ty.size() / 2;
        let (row, own) = (with(out, Binary::Mul, at.0, TILE), with(out, Binary::Mul, self.column, together));
        let pair = scale_and_add(out, at.1, TEAM, own);
        for input in (0..TILE).step_by(2) {
            let rows = [input, input + 1].map(|ahead| self.read(out, work.inputs, row, ahead));
            for (tile, sums) in (0..).zip(sums.chunks_mut(8)) {
                let weights = [input, input + 1].map(|input| {
                    let entry = input / together * together * TILE + input % together * 2;
                    self.pair(out, work.weights, pair, tile * TILE * TILE + entry)
                });
                for (values, weights) in rows.into_iter().zip(weights) {
                    for (place, sum) in sums.iter_mut().enumerate() {
                        let (value, weight) = (values[place % 4], weights[place / 4]);
                        *sum = if work.layer.is_fused {
                            out.fma(value, weight, *sum)
                        } else {
                            let term = out.binary(Binary::Mul, value, weight);
                            out.binary(Binary::Add, *sum, term)
                        };
                    }
                }
            }
        }
    }

    /// A thread has the same columns as it would have of a layer that is as wide.
    fn map(
        &mut self,
        out: &mut Builder,
        (vector, map): (&ChainVector, &ColumnMap),
        starts: &[u32],
        first_row: u32,
    ) {
        let operands: Vec<_> = map.operands.iter().map(|cells| self.tiles_of(cells)).collect();
        let [_, tiles] = vector.shares(self.block.teams);
        let first_tile = with(out, Binary::Mul, self.team, tiles);
        let end = with(out, Binary::Add, first_tile, tiles);
        let end = with(out, Binary::Min, end, vector.width.div_ceil(TILE));
        count_up(out, (first_tile, end, 1), &[], |out, tile, _| {
            let [position, pair] = [TILE, TILE / 2].map(|each| scale_and_add(out, tile, each, self.column));
            let read = |&rows| [0, 4].map(|ahead| self.read(out, rows, position, ahead));
            let mut given: Vec<_> = operands.iter().map(read).collect();
            given.extend(starts.iter().map(|&start| self.pair(out, start, pair, 0).map(|it| [it; 4])));
            let value = |place: usize| {
                out.inline(&map.code, &Vec::from_iter(given.iter().map(|it| it[place / 4][place % 4])))[0]
            };
            let values: Vec<_> = (0..8).map(value).collect();
            self.write(out, first_row, tile, &values);
            Vec::new()
        });
    }
}
