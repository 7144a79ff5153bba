//! What a chain costs, and whether it pays.

use lanework_ir::Type;

use super::layout::TILE;
use super::{Chain, Coefficient, ColumnMap, Layer, VectorSource, tensor};
use crate::cost::{CostModel, EvenWork, MOST_REGISTERS, Traffic, WorkCount, moves_for};
use crate::frame::{BLOCK_THREADS, PIECE_INSTRUCTIONS};
use crate::size;
use crate::target::Target;

/// About how many instructions a layer has, and a load or a store.
const LAYER_INSTRUCTIONS: f64 = 250.0;
const COPY_INSTRUCTIONS: f64 = 50.0;

fn padded(count: usize) -> usize {
    count.next_multiple_of(TILE as usize)
}

impl Layer {
    /// With each side rounded by `round`.
    fn terms(&self, round: fn(usize) -> usize) -> f64 {
        (round(self.inputs.len()) * round(self.columns.len())) as f64
    }

    /// The instructions on floats that a term takes, if it is not on the tensor cores.
    fn term_instructions(&self) -> f64 {
        if self.is_fused { 1.0 } else { 2.0 }
    }
}

impl Chain {
    /// Each with its columns.
    fn maps(&self) -> impl Iterator<Item = (&ColumnMap, usize)> {
        self.vectors.iter().filter_map(|vector| match &vector.source {
            VectorSource::Map(map) => Some((map, vector.width as usize)),
            _ => None,
        })
    }

    pub fn operations(&self) -> u64 {
        let terms: f64 = self.layers().map(|layer| layer.terms(|it| it) * layer.term_instructions()).sum();
        terms as u64
            + self.maps().map(|(map, columns)| size::of_function(&map.code) * columns as u64).sum::<u64>()
    }

    /// The least work for a point. A term on the tensor cores counts as half an instruction.
    pub fn arithmetic(&self, target: &Target) -> WorkCount {
        self.work_for(target, |it| it)
    }

    fn work_of_maps(&self, round: fn(usize) -> usize) -> WorkCount {
        let mut work = WorkCount::default();
        self.maps()
            .for_each(|(map, columns)| work.add(WorkCount::after_fusing(&map.code).0, round(columns) as f64));
        work
    }

    fn work_for(&self, target: &Target, round: fn(usize) -> usize) -> WorkCount {
        let mut work = self.work_of_maps(round);
        for layer in self.layers() {
            let share = if tensor::serves(target, self.ty, layer) { 0.5 } else { 1.0 };
            work +=
                WorkCount::of_counts(self.ty, share * layer.terms(round) * layer.term_instructions(), 0.0);
        }
        work
    }

    fn traffic(&self) -> Traffic {
        let bytes = |values: usize| values as f64 * f64::from(self.ty.size());
        Traffic { read: bytes(self.loads().sum()), written: bytes(self.stores().sum()), spilled: 0.0 }
    }

    /// The instructions in its kernel. A thread maps eight numbers at a time.
    pub(super) fn code(&self) -> f64 {
        let maps: f64 = self.maps().map(|(map, _)| WorkCount::after_fusing(&map.code).0.length).sum();
        let copies = self.loads().count() + self.stores().count();
        LAYER_INSTRUCTIONS * self.layers().count() as f64 + COPY_INSTRUCTIONS * copies as f64 + 8.0 * maps
    }

    /// What its kernel does.
    pub fn work(&self, target: &Target) -> EvenWork {
        let work = self.work_for(target, padded);
        // A thread loads 12 numbers for 32 terms, and the tensor cores share each load among more.
        let of_layer = |layer: &Layer| {
            let for_each_term = if tensor::serves(target, self.ty, layer) { 1.0 / 16.0 } else { 12.0 / 32.0 };
            for_each_term * layer.terms(padded) + layer.columns.len() as f64
        };
        let of_map = |(map, columns): (&ColumnMap, usize)| ((map.operands.len() + 1) * columns) as f64;
        let accessed = self.layers().map(of_layer).sum::<f64>() + self.maps().map(of_map).sum::<f64>();
        EvenWork {
            instructions: work.issued(),
            doubles: work.double(),
            code: self.code(),
            shared_traffic: accessed * f64::from(self.ty.size()),
            traffic: self.traffic(),
            ..self.occupancy(target)
        }
    }

    /// Whether it is faster than its terms written out, fused or not. Its inputs and its outputs go through memory,
    /// which costs nothing more for those `own` that are the function's.
    pub(super) fn pays(&self, model: &CostModel, written_fuses: bool, own: usize) -> bool {
        let weights = self.layers().flat_map(|layer| &layer.columns).flat_map(|column| &column.weights);
        let known = weights.map(|it| if let Coefficient::Known(it) = it { Some(*it) } else { None });
        let (mut filled, mut moves) = (0.0, 0.0);
        for weight in known.filter(|weight| weight.is_none_or(|it| it.to_f64() != 0.0)) {
            filled += 1.0;
            moves += weight.map_or(1.0, moves_for);
        }
        let mut written = self.work_of_maps(|it| it);
        written += WorkCount::of_counts(self.ty, filled * if written_fuses { 1.0 } else { 2.0 }, moves);
        // Written out in several pieces, it would pass whole layers through memory, and take seconds to compile. An
        // `f32` weight is free within its instruction, which makes up for that for longer.
        let most_pieces = if self.ty == Type::F64 { 1.0 } else { 3.0 };
        if written.issued() > most_pieces * f64::from(PIECE_INSTRUCTIONS)
            && 2.0 * filled >= self.layers().map(|layer| layer.terms(padded)).sum::<f64>()
        {
            return true;
        }
        let (traffic, own_bytes) = (self.traffic(), own as f64 * f64::from(self.ty.size()));
        let written = EvenWork {
            threads: BLOCK_THREADS,
            points: BLOCK_THREADS,
            registers: MOST_REGISTERS / 2,
            code: written.issued().min(PIECE_INSTRUCTIONS.into()),
            instructions: written.issued(),
            doubles: written.double(),
            traffic: Traffic { read: own_bytes, ..Traffic::default() },
            ..EvenWork::default()
        };
        let passing = model.memory_cycles(traffic.read + traffic.written - own_bytes) / 2.0;
        model.cycles(&self.work(&model.target).describe(model)) + passing
            < model.cycles(&written.describe(model))
    }
}
