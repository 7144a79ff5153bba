//! The coefficients of a chain, in the order in which its threads read them.

use std::collections::BTreeMap;

use lanework_ir::{
    Address, Axis, Binary, Builder, Compare, Constant, MemoryId, Module, Special, Type, Unary,
};

use super::layout::TILE;
use super::{Chain, Coefficient, Layer, VectorSource, tensor};
use crate::code::{add_table, add_words, count_up, with};
use crate::target::{Target, WIDEST_ACCESS};

/// The threads of the one block that gathers parameters.
pub(super) const GATHERING_THREADS: u32 = 128;

pub(super) struct CoefficientTable {
    ty: Type,
    entries: Vec<Coefficient>,
}

impl CoefficientTable {
    /// The table, and for each vector the bytes at which its lists start: a layer's weights and the starts of its sums, or a
    /// map's arguments.
    pub fn of(chain: &Chain, teams: u32, target: &Target) -> (Self, Vec<Vec<u32>>) {
        let (mut table, mut starts) = (Self { ty: chain.ty, entries: Vec::new() }, Vec::new());
        for vector in &chain.vectors {
            let tiles = vector.shares(teams).iter().product();
            starts.push(match &vector.source {
                VectorSource::Loaded => Vec::new(),
                VectorSource::Layer(layer) => {
                    let weights = table.add_weights(layer, tiles, tensor::serves(target, chain.ty, layer));
                    vec![
                        weights,
                        table.add_row(&Vec::from_iter(layer.columns.iter().map(|it| it.start)), tiles),
                    ]
                }
                VectorSource::Map(map) => map.arguments.iter().map(|row| table.add_row(row, tiles)).collect(),
            });
        }
        (table, starts)
    }

    /// A row past the inputs holds zeros, and their products with this change no sum.
    fn nothing(&self) -> Coefficient {
        Coefficient::Known(Constant::float(self.ty, -0.0))
    }

    fn add_weights(&mut self, layer: &Layer, tiles: u32, on_tensor_cores: bool) -> u32 {
        let (nothing, vector) = (self.nothing(), WIDEST_ACCESS / self.ty.size());
        let weight = |step: u32, tile: u32, index: u32| {
            let (input, within) = if on_tensor_cores {
                (index / 2 % 4 + index % 2 * 4, index / 16 + index / 8 % 2 * 4)
            } else {
                // The four threads that differ read neighbouring vectors.
                (index / (4 * vector) * (vector / 2) + index % vector / 2, index / vector % 4 + index % 2 * 4)
            };
            let weights =
                layer.columns.get((tile * TILE + within) as usize).map_or(&[][..], |column| &column.weights);
            weights.get((step * TILE + input) as usize).copied().unwrap_or(nothing)
        };
        let steps = (layer.inputs.len() as u32).div_ceil(TILE);
        let each_tile = (0..steps).flat_map(|step| (0..tiles).map(move |tile| (step, tile)));
        self.extend(
            each_tile.flat_map(|(step, tile)| (0..TILE * TILE).map(move |index| weight(step, tile, index))),
        )
    }

    /// One for each column. A thread's two columns of a tile stand side by side.
    fn add_row(&mut self, row: &[Coefficient], tiles: u32) -> u32 {
        let (columns, nothing) =
            ((0..tiles * TILE).map(|it| it / 8 * 8 + it % 8 / 2 + it % 2 * 4), self.nothing());
        self.extend(columns.map(|column| row.get(column as usize).copied().unwrap_or(nothing)))
    }

    /// Appends entries, whose count is a multiple of 4, and gives the byte at which they start.
    fn extend(&mut self, entries: impl Iterator<Item = Coefficient>) -> u32 {
        let start = self.bytes();
        self.entries.extend(entries);
        start
    }

    pub fn bytes(&self) -> u32 {
        self.entries.len() as u32 * self.ty.size()
    }

    /// Whether it is known only at a launch, and so is made in scratch memory.
    pub fn has_parameters(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Coefficient::Parameter { .. }))
    }

    /// Adds a memory with the known entries in their places.
    pub fn add_known(&self, module: &mut Module) -> MemoryId {
        let bits =
            |entry: &Coefficient| if let Coefficient::Known(it) = entry { Constant::bits(*it) } else { 0 };
        let size = self.ty.size() as usize;
        let bytes = self.entries.iter().flat_map(|entry| bits(entry).to_le_bytes().into_iter().take(size));
        add_table(module, "coefficients", bytes.collect())
    }

    /// Gives `module` the code of one block that writes the table to `destination`, from byte `start` on.
    pub fn add_gathering(&self, module: &mut Module, name: &str, destination: MemoryId, start: u32) {
        let (known, size) = (self.add_known(module), self.ty.size());
        // For each memory, pairs of an entry and its source. The lowest bit of the second says to negate it.
        let mut copies = BTreeMap::<MemoryId, Vec<u32>>::new();
        for (entry, coefficient) in (0..).zip(&self.entries) {
            let (memory, source, is_negated) = match *coefficient {
                Coefficient::Known(_) => (known, entry, false),
                Coefficient::Parameter { memory, offset, is_negated } => (memory, offset / size, is_negated),
            };
            copies.entry(memory).or_default().extend([entry, 2 * source + u32::from(is_negated)]);
        }
        let mut out = Builder::new(name, &[]);
        let thread = out.special(Special::ThreadIndex(Axis::X));
        for (memory, pairs) in copies {
            let count = out.constant(pairs.len() as u32 / 2);
            let pairs = add_words(module, "places", pairs.into_iter());
            count_up(&mut out, (thread, count, GATHERING_THREADS), &[], |out, index, _| {
                let [entry, source] = [0, 4]
                    .map(|offset| out.load(Address { memory: pairs, index, stride: 8, offset }, Type::U32));
                let (index, sign, zero) = (
                    with(out, Binary::Shr, source, 1),
                    with(out, Binary::And, source, 1),
                    out.constant(0u32),
                );
                let value = out.load(Address { memory, index, stride: size, offset: 0 }, self.ty);
                let (negated, is_negated) =
                    (out.unary(Unary::Neg, value), out.compare(Compare::Ne, sign, zero));
                let value = out.select(is_negated, negated, value);
                out.store(Address { memory: destination, index: entry, stride: size, offset: start }, value);
                Vec::new()
            });
        }
        module.add_function(out.finish(&[]));
    }
}
