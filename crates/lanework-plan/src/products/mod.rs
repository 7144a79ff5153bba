//! Products of a point's vector with a matrix that all points share.
//!
//! Written out, each of their terms is an instruction with a constant of its own. Here they run as loops over a table,
//! and a block multiplies the vectors of many points at once. A *layer* is one product, and the code that finishes each
//! of its sums alike, such as a bias and a `tanh`. Layers that feed each other and nothing else are a *chain*, whose
//! values stay in shared memory.
//!
//! `sums` finds the products in a function, and `columns` the code after them. `outline` takes the chains out of the
//! function. `kernel` writes one as a kernel, with `table` for its numbers and `tensor` for the tensor cores.

mod columns;
mod kernel;
mod outline;
mod sums;
mod table;
mod tensor;

pub(crate) use kernel::{ChainRows, Surroundings};
pub(crate) use outline::optimise_around;

use lanework_ir::{Constant, Function, MemoryId, Module, Op, Space, Type, Unary, Value, eval};

use crate::cost::{CostModel, EvenWork, MOST_REGISTERS, Traffic, WorkCount, moves_for};
use crate::frame::{BLOCK_THREADS, PIECE_INSTRUCTIONS};
use crate::target::Target;

/// A number that is the same for all points.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Coefficient {
    Known(Constant),
    /// A part of an argument that is passed by value.
    Parameter {
        memory: MemoryId,
        offset: u32,
        is_negated: bool,
    },
}

impl Coefficient {
    fn of(module: &Module, value: Value) -> Option<Self> {
        let function = module.entry();
        match function.op(value) {
            _ if !function.ty(value).is_float() => None,
            Op::Load(at) if module[at.memory].space == Space::Argument => {
                let is_fixed =
                    function.op(at.index) == Op::Const(0) && at.offset < module[at.memory].element_size;
                is_fixed.then_some(Self::Parameter {
                    memory: at.memory,
                    offset: at.offset,
                    is_negated: false,
                })
            }
            _ => function.constant(value).map(Self::Known),
        }
    }

    fn negated_if(self, negate: bool) -> Self {
        match self {
            Self::Known(constant) if negate => Self::Known(eval::unary(Unary::Neg, constant)),
            Self::Known(_) => self,
            Self::Parameter { memory, offset, is_negated } => {
                Self::Parameter { memory, offset, is_negated: is_negated != negate }
            }
        }
    }
}

/// One sum of a layer.
#[derive(Clone)]
struct WeightedSum {
    /// What the sum starts from, and the factor of each input, in the order in which the terms are added.
    start: Coefficient,
    weights: Vec<Coefficient>,
    /// The arguments of [`Layer::finish`], after the sum.
    arguments: Vec<Coefficient>,
}

#[derive(Clone)]
struct Layer {
    columns: Vec<WeightedSum>,
    /// Gives a column's value from its sum. It has only pure instructions.
    finish: Function,
    /// Whether the source leaves the order of its sums open, as for a library's product. A library fuses such a product,
    /// so no tie within it is the source's.
    is_open: bool,
    /// Whether each term is added with one rounding.
    is_fused: bool,
}

#[derive(Clone)]
pub(crate) struct Chain {
    ty: Type,
    /// The inputs of each are the columns of the one before.
    layers: Vec<Layer>,
}

impl Layer {
    fn depth(&self) -> usize {
        self.columns[0].weights.len()
    }

    fn terms(&self) -> usize {
        self.depth() * self.columns.len()
    }

    /// The instructions on floats that `terms` of its terms take, one at a time.
    fn instructions(&self, terms: usize) -> f64 {
        terms as f64 * if self.is_fused { 1.0 } else { 2.0 }
    }

    /// Of finishing all columns.
    fn finishing(&self) -> WorkCount {
        let mut work = WorkCount::default();
        work.add(WorkCount::after_fusing(&self.finish).0, self.columns.len() as f64);
        work
    }
}

impl Chain {
    pub fn operations(&self) -> u64 {
        let finishing = |layer: &Layer| crate::size::of_function(&layer.finish) * layer.columns.len() as u64;
        self.layers.iter().map(|layer| finishing(layer) + layer.instructions(layer.terms()) as u64).sum()
    }

    /// The least work for a point. A term on the tensor cores counts as half an instruction.
    pub fn arithmetic(&self, target: &Target) -> WorkCount {
        self.work_for(target, Layer::terms)
    }

    fn work_for(&self, target: &Target, terms: impl Fn(&Layer) -> usize) -> WorkCount {
        let mut work = WorkCount::default();
        for layer in &self.layers {
            let share = if tensor::serves(target, self.ty, layer) { 0.5 } else { 1.0 };
            work += layer.finishing();
            work += WorkCount::of_counts(self.ty, share * layer.instructions(terms(layer)), 0.0);
        }
        work
    }

    fn traffic(&self) -> Traffic {
        let bytes = |values: usize| values as f64 * f64::from(self.ty.size());
        let last = self.layers.last().expect("a chain has a layer");
        Traffic { read: bytes(self.layers[0].depth()), written: bytes(last.columns.len()), spilled: 0.0 }
    }

    /// What its kernel does.
    pub fn work(&self, target: &Target) -> EvenWork {
        let padded = |count: usize| count.next_multiple_of(kernel::TILE as usize);
        let terms = |layer: &Layer| padded(layer.depth()) * padded(layer.columns.len());
        let work = self.work_for(target, terms);
        // A thread loads 12 numbers for 32 terms, and the tensor cores share each load among more.
        let loaded = |layer: &Layer| {
            let for_each_term = if tensor::serves(target, self.ty, layer) { 1.0 / 16.0 } else { 12.0 / 32.0 };
            for_each_term * terms(layer) as f64 + 3.0 * layer.columns.len() as f64
        };
        EvenWork {
            instructions: work.issued(),
            doubles: work.double(),
            code: self
                .layers
                .iter()
                .map(|layer| kernel::LAYER_INSTRUCTIONS + 8.0 * layer.finishing().length)
                .sum(),
            shared_traffic: self.layers.iter().map(loaded).sum::<f64>() * f64::from(self.ty.size()),
            traffic: self.traffic(),
            ..self.occupancy(target)
        }
    }

    /// Whether it is faster than its terms written out, fused or not. Its inputs and its outputs go through memory,
    /// which costs nothing more where they are the function's own.
    fn pays(&self, model: &CostModel, written_fuses: bool, are_own: [bool; 2]) -> bool {
        let (mut written, mut filled) = (WorkCount::default(), 0);
        for layer in &self.layers {
            let weights = layer.columns.iter().flat_map(|column| &column.weights);
            let known = weights.map(|it| if let Coefficient::Known(it) = it { Some(*it) } else { None });
            let (mut arithmetic, mut moves) = (0.0, 0.0);
            for weight in known.filter(|weight| weight.is_none_or(|it| it.to_f64() != 0.0)) {
                arithmetic += if written_fuses { 1.0 } else { 2.0 };
                filled += 1;
                moves += weight.map_or(1.0, moves_for);
            }
            written += layer.finishing();
            written += WorkCount::of_counts(self.ty, arithmetic, moves);
        }
        // Written out in several pieces, it would pass whole layers through memory, and take seconds to compile. An
        // `f32` weight is free within its instruction, which makes up for that for longer.
        let most_pieces = if self.ty == Type::F64 { 1.0 } else { 3.0 };
        if written.issued() > most_pieces * f64::from(PIECE_INSTRUCTIONS)
            && 2 * filled >= self.layers.iter().map(Layer::terms).sum::<usize>()
        {
            return true;
        }
        let ends = [self.traffic().read, self.traffic().written];
        let own_bytes = ends.into_iter().zip(are_own).filter(|end| end.1).map(|end| end.0).sum::<f64>();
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
        let passing = model.memory_cycles(ends[0] + ends[1] - own_bytes) / 2.0;
        let own = model.cycles(&self.work(&model.target).describe(model)) + passing;
        own < model.cycles(&written.describe(model))
    }
}
