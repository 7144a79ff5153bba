//! Products of a point's vector with a matrix that all points share.
//!
//! Written out, each of their terms is an instruction with a constant of its own. Here they run as loops over a table,
//! and a block multiplies the vectors of many points at once. A *layer* is one product. A *map* is code that many columns
//! run alike on earlier vectors, such as a bias and a `tanh`, a gate or a skip. Layers and the maps between them are a
//! *chain*, whose vectors stay in shared memory.
//!
//! `sums` finds the products in a function, `template` the code between them, and `link` joins both into chains, which
//! `work` prices. `outline` takes the chains out of the function. `layout` places a chain's vectors, and `kernel` and `copy`
//! write it as a kernel, with `table` for its numbers and `tensor` for the tensor cores.

mod copy;
mod kernel;
mod layout;
mod link;
mod outline;
mod sums;
mod table;
mod template;
mod tensor;
mod work;

pub(crate) use copy::ChainRows;
pub(crate) use kernel::Surroundings;
pub(crate) use outline::optimise_around;

use lanework_ir::{Constant, Function, MemoryId, Module, Op, Space, Type, Unary, Value, eval};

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

/// One sum of a layer: what it starts from, and the factor of each input, in the order in which the terms are added.
#[derive(Clone)]
struct WeightedSum {
    start: Coefficient,
    weights: Vec<Coefficient>,
}

/// One number of a chain.
#[derive(Clone, Copy, PartialEq)]
struct ChainCell {
    vector: usize,
    column: u32,
}

#[derive(Clone)]
struct Layer {
    inputs: Vec<ChainCell>,
    columns: Vec<WeightedSum>,
    /// Whether the source leaves the order of its sums open, as for a library's product. A library fuses such a product,
    /// so no tie within it is the source's.
    is_open: bool,
    /// Whether each term is added with one rounding.
    is_fused: bool,
}

#[derive(Clone)]
struct ColumnMap {
    /// Gives a column's value from its operands and then its arguments. It has only pure instructions.
    code: Function,
    /// Each of these has an entry for each column.
    operands: Vec<Vec<ChainCell>>,
    arguments: Vec<Vec<Coefficient>>,
}

#[derive(Clone)]
enum VectorSource {
    /// The next inputs of the chain.
    Loaded,
    Layer(Layer),
    Map(ColumnMap),
}

#[derive(Clone)]
struct ChainVector {
    width: u32,
    source: VectorSource,
    /// The columns that are the next outputs of the chain.
    stored: Vec<u32>,
}

#[derive(Clone)]
pub(crate) struct Chain {
    ty: Type,
    /// In the order in which they are made.
    vectors: Vec<ChainVector>,
}

impl ChainVector {
    /// The lists of cells that it is made from.
    fn reads(&self) -> &[Vec<ChainCell>] {
        match &self.source {
            VectorSource::Loaded => &[],
            VectorSource::Layer(layer) => std::slice::from_ref(&layer.inputs),
            VectorSource::Map(map) => &map.operands,
        }
    }
}

impl Chain {
    fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.vectors
            .iter()
            .filter_map(|it| if let VectorSource::Layer(layer) = &it.source { Some(layer) } else { None })
    }

    /// How many of its inputs each load takes.
    pub fn loads(&self) -> impl Iterator<Item = usize> {
        let loaded = self.vectors.iter().filter(|vector| matches!(vector.source, VectorSource::Loaded));
        loaded.map(|vector| vector.width as usize)
    }

    /// How many of its outputs each store gives.
    pub fn stores(&self) -> impl Iterator<Item = usize> {
        self.vectors.iter().map(|vector| vector.stored.len()).filter(|&count| count > 0)
    }
}
