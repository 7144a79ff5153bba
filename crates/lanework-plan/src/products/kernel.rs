//! Writes a chain as a kernel.
//!
//! Shared memory holds a row for each input of the current layer, with an entry for each of the block's points. A
//! *team* of 32 threads multiplies 32 points by up to four tiles of 8 columns. Each thread has the sums of 4 points,
//! and of 2 columns in each tile, in registers; they then take the inputs' place.

use lanework_ir::{
    Address, Axis, Binary, Builder, Compare, Constant, FunctionId, Memory, MemoryId, Module, Op, Space,
    Special, Type, Value,
};

use super::table::{CoefficientTable, GATHERING_THREADS};
use super::{Chain, Coefficient, Layer, WeightedSum, tensor};
use crate::code::{add_words, count_up, divide, is_below, only_if, scale_and_add, with};
use crate::cost::{EvenWork, OVERHEAD_REGISTERS, RESERVED_BYTES};
use crate::frame::{KernelFrame, PortField};
use crate::planned::PlannedKernel;
use crate::scratch::ScratchLayout;
use crate::target::{Target, WIDEST_ACCESS};

/// The inputs in one step of a product, and the columns in a tile.
pub(super) const TILE: u32 = 8;
/// About how many instructions a layer has, but for those that finish eight sums.
pub(super) const LAYER_INSTRUCTIONS: f64 = 300.0;
const TEAM: u32 = 32;
const TEAM_TILES: u32 = 4;
/// In a multiprocessor. With more, a thread would have too few registers.
const MAX_THREADS: u32 = 512;
/// Between two rows of shared memory, so that neighbouring rows fall on different banks.
const PADDING_BYTES: u32 = 32;
/// The loads that a thread has under way when it copies the chain's inputs.
const LOADS_AT_ONCE: usize = 16;

/// Where a chain's inputs or outputs are.
pub(crate) enum ChainRows {
    /// Side by side in a row of an array, from this field on.
    Array(PortField),
    /// At these offsets in scratch memory.
    Scratch(Vec<u32>),
}

pub(crate) struct Surroundings<'a> {
    pub name: &'a str,
    pub frame: &'a KernelFrame,
    pub shell: &'a Module,
    pub layout: ScratchLayout,
    /// Where the chain's [own scratch memory](Chain::scratch_bytes) starts.
    pub table_offset: u32,
    pub inputs: ChainRows,
    pub outputs: ChainRows,
}

/// The most inputs, and the most columns, of a layer.
pub(super) fn widest(target: &Target) -> usize {
    let by_threads = target.max_block_threads.min(MAX_THREADS) / TEAM * TEAM_TILES * TILE;
    let by_memory =
        target.max_shared_bytes / (TEAM * 8 + PADDING_BYTES) / (TEAM_TILES * TILE) * (TEAM_TILES * TILE);
    by_threads.min(by_memory) as usize
}

/// How the threads of a block are arranged.
#[derive(Clone, Copy)]
struct Teams {
    /// Teams side by side along the columns.
    teams: u32,
    points: u32,
    rows: u32,
    /// Bytes in a row.
    pitch: u32,
}

/// How a layer's work is shared out, and where the table has its coefficients.
struct LayerLayout<'a> {
    layer: &'a Layer,
    on_tensor_cores: bool,
    steps: u32,
    /// The teams that have columns, and the tiles of each.
    teams: u32,
    tiles: u32,
    weights: u32,
    starts: u32,
    arguments: Vec<u32>,
}

impl Teams {
    fn threads(self) -> u32 {
        self.teams * self.points
    }

    fn bytes(self) -> u32 {
        self.rows * self.pitch
    }
}

impl Layer {
    /// The steps of its product, how many of `teams` have columns, and the tiles of each.
    fn shape(&self, teams: u32) -> [u32; 3] {
        let all_tiles = (self.columns.len() as u32).div_ceil(TILE);
        let tiles = all_tiles.div_ceil(teams);
        [(self.depth() as u32).div_ceil(TILE), all_tiles.div_ceil(tiles), tiles]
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

    fn teams(&self) -> u32 {
        let widest = self.layers.iter().map(|layer| layer.columns.len()).max().unwrap_or(0);
        (widest as u32).div_ceil(TEAM_TILES * TILE)
    }

    fn stages(&self, target: &Target) -> (Vec<LayerLayout<'_>>, CoefficientTable) {
        let mut table = CoefficientTable { ty: self.ty, entries: Vec::new() };
        let stage =
            |layer| LayerLayout::new(layer, self.teams(), tensor::serves(target, self.ty, layer), &mut table);
        (self.layers.iter().map(stage).collect(), table)
    }

    fn block(&self, target: &Target) -> Teams {
        let rows = self.layers.iter().map(|layer| layer.shape(self.teams()));
        let rows = rows.map(|[steps, teams, tiles]| TILE * steps.max(teams * tiles)).max().unwrap_or(0);
        let with_points = |points| Teams {
            teams: self.teams(),
            points,
            rows,
            pitch: points * self.ty.size() + PADDING_BYTES,
        };
        // Teams with the same columns share their weights in the cache, and several blocks hide each other's barriers.
        let suits = |block: &Teams| {
            block.threads() <= target.max_block_threads.min(MAX_THREADS / 4)
                && block.bytes() <= target.max_shared_bytes.min(target.multiprocessor_shared_bytes / 3)
        };
        [4, 2].map(|teams| with_points(teams * TEAM)).into_iter().find(suits).unwrap_or(with_points(TEAM))
    }

    /// What it needs of the fixed part of scratch memory.
    pub fn scratch_bytes(&self, target: &Target) -> u64 {
        let (_, table) = self.stages(target);
        if table.has_parameters() { u64::from(table.bytes()).next_multiple_of(256) } else { 0 }
    }

    /// Its kernel, after one that gathers its parameters if it has any.
    pub fn kernels(&self, around: &Surroundings<'_>, target: &Target) -> Vec<PlannedKernel> {
        let (stages, table) = self.stages(target);
        let (block, mut kernels) = (self.block(target), Vec::new());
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

        let mut builder = Builder::new(around.name, &[]);
        let out = &mut builder;
        let writer = ChainWriter::new(out, self.ty, block, (shared, coefficients, step), around);
        writer.copy(out, &mut module, &around.inputs, self.layers[0].depth() as u32, true);
        stages.iter().for_each(|stage| writer.layer(out, stage));
        out.push(Op::Barrier, None);
        let last = self.layers.last().expect("a chain has a layer");
        writer.copy(out, &mut module, &around.outputs, last.columns.len() as u32, false);
        module.add_function(builder.finish(&[]));

        let by_memory = target.multiprocessor_shared_bytes / (block.bytes() + RESERVED_BYTES as u32);
        module.resident_blocks = Some((MAX_THREADS / block.threads()).min(by_memory).max(1));
        kernels.push(planned(module, block.threads(), block.points));
        kernels
    }
}

fn planned(mut module: Module, block_threads: u32, block_points: u32) -> PlannedKernel {
    module.block_size = Some([block_threads, 1, 1]);
    lanework_opt::remove_dead_code(&mut module);
    lanework_opt::lower_inlining(&mut module, true);
    PlannedKernel::new(module, block_threads, block_points)
}

impl<'a> LayerLayout<'a> {
    fn new(layer: &'a Layer, teams: u32, on_tensor_cores: bool, table: &mut CoefficientTable) -> Self {
        let [steps, teams, tiles] = layer.shape(teams);
        // A row past the inputs holds zeros, and their products with this change no sum.
        let nothing = Coefficient::Known(Constant::float(table.ty, -0.0));
        let vector = WIDEST_ACCESS / table.ty.size();
        let column = |index: u32| layer.columns.get(index as usize);
        let weight = |step: u32, tile: u32, index: u32| {
            let (input, within) = if on_tensor_cores {
                (index / 2 % 4 + index % 2 * 4, index / 16 + index / 8 % 2 * 4)
            } else {
                // The four threads that differ read neighbouring vectors.
                (index / (4 * vector) * (vector / 2) + index % vector / 2, index / vector % 4 + index % 2 * 4)
            };
            let weights = column(tile * TILE + within).map_or(&[][..], |column| &column.weights);
            weights.get((step * TILE + input) as usize).copied().unwrap_or(nothing)
        };
        let each_tile = (0..steps).flat_map(|step| (0..teams * tiles).map(move |tile| (step, tile)));
        let weights =
            each_tile.flat_map(|(step, tile)| (0..TILE * TILE).map(move |index| weight(step, tile, index)));
        let weights = table.extend(weights);
        // A thread's two columns of a tile stand side by side.
        let mut add_row = |pick: &dyn Fn(&WeightedSum) -> Coefficient| {
            let columns =
                (0..teams * tiles * TILE).map(|index| index / 8 * 8 + index % 8 / 2 + index % 2 * 4);
            table.extend(columns.map(|index| column(index).map_or(nothing, pick)))
        };
        let starts = add_row(&|column| column.start);
        let arguments = (0..layer.columns[0].arguments.len()).map(|index| add_row(&|it| it.arguments[index]));
        Self { layer, on_tensor_cores, steps, teams, tiles, weights, starts, arguments: arguments.collect() }
    }
}

struct ChainWriter<'a> {
    ty: Type,
    block: Teams,
    shared: MemoryId,
    /// The memory of the table, and its first byte there.
    coefficients: (MemoryId, u32),
    step: FunctionId,
    around: &'a Surroundings<'a>,
    thread: Value,
    /// The thread's team among the columns, its lane in the team, and its first column in each tile.
    team: Value,
    lane: Value,
    column: Value,
    /// Its first point in a row of shared memory.
    point: Value,
}

impl<'a> ChainWriter<'a> {
    fn new(
        out: &mut Builder,
        ty: Type,
        block: Teams,
        (shared, coefficients, step): (MemoryId, (MemoryId, u32), FunctionId),
        around: &'a Surroundings<'a>,
    ) -> Self {
        let thread = out.special(Special::ThreadIndex(Axis::X));
        let (team, in_block) = divide(out, thread, block.points);
        let (along, lane) = divide(out, in_block, TEAM);
        let (group, column) = divide(out, lane, 4);
        let within = with(out, Binary::Mul, group, WIDEST_ACCESS / ty.size());
        let point = scale_and_add(out, along, TEAM, within);
        Self { ty, block, shared, coefficients, step, around, thread, team, lane, column, point }
    }

    /// An index for [`Self::cells`]: the thread's first point in a row.
    fn in_row(&self, out: &mut Builder, row: Value) -> Value {
        scale_and_add(out, row, self.block.pitch / self.ty.size(), self.point)
    }

    /// The thread's four points, `rows` further on than `index`.
    fn cells(&self, index: Value, rows: u32) -> [Address; 4] {
        let size = self.ty.size();
        let vector = WIDEST_ACCESS / size;
        [0, 1, 2, 3].map(|point| {
            let offset = rows * self.block.pitch + (point / vector * 8 * vector + point % vector) * size;
            Address { memory: self.shared, index, stride: size, offset }
        })
    }

    /// Two neighbouring entries of the table, `2 * pair + entry` after those that start at byte `start`.
    fn pair(&self, out: &mut Builder, start: u32, pair: Value, entry: u32) -> [Value; 2] {
        let ((memory, first), size) = (self.coefficients, self.ty.size());
        [0, 1].map(|next| {
            let offset = first + start + (entry + next) * size;
            out.load(Address { memory, index: pair, stride: 2 * size, offset }, self.ty)
        })
    }

    fn layer(&self, out: &mut Builder, stage: &LayerLayout<'_>) {
        out.push(Op::Barrier, None);
        let is_busy = (stage.teams < self.block.teams).then(|| is_below(out, self.team, stage.teams));
        let first_tile = with(out, Binary::Mul, self.team, stage.tiles);
        let sums = match is_busy {
            None => self.sums(out, stage, first_tile),
            Some(is_busy) => {
                let idle = vec![out.constant(Constant::float(self.ty, 0.0)); 8 * stage.tiles as usize];
                out.if_else(is_busy, |out| self.sums(out, stage, first_tile), |_| idle)
            }
        };
        out.push(Op::Barrier, None);
        only_if(out, is_busy, |out| {
            let first_row = scale_and_add(out, first_tile, TILE, self.column);
            let index = self.in_row(out, first_row);
            for (column, sums) in (0..).zip(sums.chunks(4)) {
                self.cells(index, 4 * column).into_iter().zip(sums).for_each(|(at, &sum)| out.store(at, sum));
            }
            let end = with(out, Binary::Add, first_tile, stage.tiles);
            count_up(out, (first_tile, end, 1), &[], |out, tile, _| {
                self.finish(out, stage, tile);
                Vec::new()
            });
        });
    }

    /// For each of the thread's columns, those of its four points.
    fn sums(&self, out: &mut Builder, stage: &LayerLayout<'_>, first_tile: Value) -> Vec<Value> {
        let pair = scale_and_add(out, first_tile, TILE / 2, self.column);
        let starts = (0..stage.tiles).flat_map(|tile| self.pair(out, stage.starts, pair, tile * TILE));
        let starts: Vec<_> = starts.flat_map(|start| [start; 4]).collect();
        let rounds = (out.constant(0u32), out.constant(stage.steps), 1);
        count_up(out, rounds, &starts, |out, step, sums| {
            let (tile, mut sums) =
                (scale_and_add(out, step, stage.teams * stage.tiles, first_tile), sums.to_vec());
            if stage.on_tensor_cores {
                self.step_on_tensor_cores(out, stage, (step, tile), &mut sums);
            } else {
                self.step_by_terms(out, stage, (step, tile), &mut sums);
            }
            sums
        })
    }

    fn step_on_tensor_cores(
        &self,
        out: &mut Builder,
        stage: &LayerLayout<'_>,
        at: (Value, Value),
        sums: &mut [Value],
    ) {
        let row = scale_and_add(out, at.0, TILE, self.column);
        let (index, pair) = (self.in_row(out, row), scale_and_add(out, at.1, TEAM, self.lane));
        let [low, high] = [0, 4].map(|rows| self.cells(index, rows).map(|cell| out.load(cell, self.ty)));
        for (tile, sums) in (0..).zip(sums.chunks_mut(8)) {
            let weights = self.pair(out, stage.weights, pair, tile * TILE * TILE);
            for point in [0, 2] {
                let places = [point, 4 + point, point + 1, 4 + point + 1];
                let inputs = [&low[point..point + 2], &high[point..point + 2]].concat();
                let arguments = [&inputs[..], &weights, &places.map(|place| sums[place])].concat();
                let results = out.call(self.step, &arguments, &[self.ty; 4]);
                places.into_iter().zip(results).for_each(|(place, result)| sums[place] = result);
            }
        }
    }

    fn step_by_terms(
        &self,
        out: &mut Builder,
        stage: &LayerLayout<'_>,
        at: (Value, Value),
        sums: &mut [Value],
    ) {
        // The inputs whose weights are in one vector.
        let together = WIDEST_ACCESS / self.ty.size() / 2;
        let (row, own) = (with(out, Binary::Mul, at.0, TILE), with(out, Binary::Mul, self.column, together));
        let (index, pair) = (self.in_row(out, row), scale_and_add(out, at.1, TEAM, own));
        for input in (0..TILE).step_by(2) {
            let rows =
                [input, input + 1].map(|row| self.cells(index, row).map(|cell| out.load(cell, self.ty)));
            for (tile, sums) in (0..).zip(sums.chunks_mut(8)) {
                let weights = [input, input + 1].map(|input| {
                    let entry = input / together * together * TILE + input % together * 2;
                    self.pair(out, stage.weights, pair, tile * TILE * TILE + entry)
                });
                for (values, weights) in rows.into_iter().zip(weights) {
                    for (place, sum) in sums.iter_mut().enumerate() {
                        let (value, weight) = (values[place % 4], weights[place / 4]);
                        *sum = if stage.layer.is_fused {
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

    /// Finishes the thread's sums of one tile where they lie. The columns past the layer's become zeros.
    fn finish(&self, out: &mut Builder, stage: &LayerLayout<'_>, tile: Value) {
        let columns = stage.layer.columns.len() as u32;
        let (row, pair) =
            (scale_and_add(out, tile, TILE, self.column), scale_and_add(out, tile, TILE / 2, self.column));
        let index = self.in_row(out, row);
        let arguments: Vec<_> = stage.arguments.iter().map(|&start| self.pair(out, start, pair, 0)).collect();
        let cells = [self.cells(index, 0), self.cells(index, 4)].concat();
        let mut values: Vec<_> = cells.iter().map(|&cell| out.load(cell, self.ty)).collect();
        for (place, value) in values.iter_mut().enumerate() {
            let own = std::iter::once(*value).chain(arguments.iter().map(|pair| pair[place / 4]));
            *value = out.inline(&stage.layer.finish, &own.collect::<Vec<_>>())[0];
            if !columns.is_multiple_of(TILE) {
                let column = with(out, Binary::Add, row, place as u32 / 4 * 4);
                let (exists, zero) =
                    (is_below(out, column, columns), out.constant(Constant::float(self.ty, 0.0)));
                *value = out.select(exists, *value, zero);
            }
        }
        cells.into_iter().zip(values).for_each(|(cell, value)| out.store(cell, value));
    }

    /// Copies the first `count` rows of shared memory in or out. Points past the last are read as the last.
    fn copy(&self, out: &mut Builder, module: &mut Module, rows: &ChainRows, count: u32, is_inwards: bool) {
        let (block, size) = (self.block, self.ty.size());
        let (first, points) = self.around.frame.batch(out);
        let (points, number) = (out.cast(points, Type::U32), out.special(Special::BlockIndex(Axis::X)));
        let last = with(out, Binary::Sub, points, 1);
        let offsets = match rows {
            ChainRows::Array(_) => None,
            ChainRows::Scratch(offsets) => {
                Some(add_words(module, "rows", offsets.iter().map(|it| it / size)))
            }
        };
        // The two addresses of the block's access `access`, and whether it has a point.
        let ends = |out: &mut Builder, access: Value| {
            let (point, row) = match rows {
                ChainRows::Array(_) => divide(out, access, count),
                ChainRows::Scratch(_) => {
                    let (row, point) = divide(out, access, block.points);
                    (point, row)
                }
            };
            let index = scale_and_add(out, row, block.pitch / size, point);
            let wanted = scale_and_add(out, number, block.points, point);
            let point = out.binary(Binary::Min, wanted, last);
            let outside = match (rows, offsets) {
                (ChainRows::Array(field), _) => {
                    let [point, row] = [point, row].map(|index| out.cast(index, Type::U64));
                    let point = out.binary(Binary::Add, first, point);
                    let index = scale_and_add(out, point, field.stride / size, row);
                    Address { memory: field.memory, index, stride: size, offset: field.offset }
                }
                (_, offsets) => {
                    let (memory, layout) = (offsets.expect("scratch rows have offsets"), self.around.layout);
                    let offset = out.load(Address { memory, index: row, stride: 4, offset: 0 }, Type::U32);
                    let (group, within) = divide(out, point, layout.group_points);
                    let within = out.binary(Binary::Add, offset, within);
                    let index = layout.index(out, group, within, size);
                    Address { memory: self.around.frame.scratch, index, stride: size, offset: 0 }
                }
            };
            (
                Address { memory: self.shared, index, stride: size, offset: 0 },
                outside,
                out.compare(Compare::Le, wanted, last),
            )
        };
        let (accesses, threads) = (count * block.points, block.threads());
        if !is_inwards {
            let all = (self.thread, out.constant(accesses), threads);
            count_up(out, all, &[], |out, access, _| {
                let (inside, outside, has_point) = ends(out, access);
                let value = out.load(inside, self.ty);
                only_if(out, Some(has_point), |out| out.store(outside, value));
                Vec::new()
            });
            return;
        }
        let rounds: Vec<_> = (0..accesses).step_by(threads as usize).collect();
        for rounds in rounds.chunks(LOADS_AT_ONCE) {
            let loaded = rounds.iter().map(|&start| {
                let access = with(out, Binary::Add, self.thread, start);
                let is_needed = (start + threads > accesses).then(|| is_below(out, access, accesses));
                let access =
                    if is_needed.is_some() { with(out, Binary::Min, access, accesses - 1) } else { access };
                let (inside, outside, _) = ends(out, access);
                (inside, out.load(outside, self.ty), is_needed)
            });
            for (inside, value, is_needed) in loaded.collect::<Vec<_>>() {
                only_if(out, is_needed, |out| out.store(inside, value));
            }
        }
        let start = with(out, Binary::Add, self.thread, count * block.pitch / size);
        let end = out.constant(count.next_multiple_of(TILE) * block.pitch / size);
        count_up(out, (start, end, threads), &[], |out, index, _| {
            let zero = out.constant(Constant::float(self.ty, 0.0));
            out.store(Address { memory: self.shared, index, stride: size, offset: 0 }, zero);
            Vec::new()
        });
    }
}
