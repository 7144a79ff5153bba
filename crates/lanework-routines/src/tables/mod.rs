//! Searching and interpolating in tables of any length.

mod grid;
mod reader;
pub mod weights;

use lanework_ir::{Constant, MemoryId, Type};
use lanework_math::Expr;
use lanework_record::{Checking, Error, NdPlace, Node, Recorder, Result};

pub use self::grid::{Interpolation, interpolate};
use self::reader::call;
use crate::network::precedes;
use crate::require;

/// Numbers of one type along some axes. No routine reads outside its memory, whatever its lengths and steps are.
#[derive(Clone, Debug)]
pub struct TableView {
    source: TableSource,
    ty: Type,
    /// `U64`s, as in an [`NdPlace`].
    start: Node,
    axes: Vec<(Node, Node)>,
}

#[derive(Clone, Debug)]
enum TableSource {
    Stored { memory: MemoryId, stride: u32, offset: u32, is_inside: bool },
    Held(Vec<Node>),
}

impl TableView {
    /// The number at the byte `position * stride + offset`, for each position of an array.
    pub fn stored(
        recorder: &mut Recorder,
        array: &NdPlace,
        (stride, offset): (u32, u32),
        ty: Type,
    ) -> Result<Self> {
        let memory = recorder.slot_in(array, array.start, (stride, offset), Checking::Never)?.memory;
        let is_aligned = stride.is_multiple_of(ty.size()) && offset.is_multiple_of(ty.size());
        require(is_aligned, || format!("`{}` has no {ty} at byte {offset}", array.name))?;
        let source = TableSource::Stored { memory, stride, offset, is_inside: array.is_inside };
        Ok(Self { source, ty, start: array.start, axes: array.axes.clone() })
    }

    /// A point's own numbers, with the last axis fastest. To read one takes as long as they are many.
    pub fn held(entries: Vec<Node>, shape: &[usize]) -> Result<Self> {
        let ty = entries.first().ok_or_else(|| Error::Invalid("the table has no entries".into()))?.ty();
        let fills =
            shape.iter().try_fold(1usize, |count, &side| count.checked_mul(side)) == Some(entries.len());
        require(fills && entries.iter().all(|entry| entry.ty() == ty), || {
            format!("a table of the shape {shape:?} needs a {ty} for each entry")
        })?;
        let axis = |at: usize| (Node::of(shape[at]), Node::of(shape[at + 1..].iter().product::<usize>()));
        Ok(Self {
            source: TableSource::Held(entries),
            ty,
            start: Node::of(0u64),
            axes: (0..shape.len()).map(axis).collect(),
        })
    }

    fn expect_axes(&self, count: usize) -> Result<()> {
        require(self.axes.len() == count, || {
            format!("the table has {} axes, and must have {count}", self.axes.len())
        })
    }

    /// Where `x` would go on one axis that is sorted with NaN last: before the entries that equal it, or after them.
    /// The entries are cast to the type of `x`, and the position is a `U64`.
    pub fn search_sorted(&self, recorder: &mut Recorder, x: Node, after_equals: bool) -> Result<Node> {
        self.expect_axes(1)?;
        let results = call(recorder, "search_sorted", &[self], &[x], |_, tables, operands| {
            let x = operands[0];
            let passes = |entry| {
                let entry = cast(entry, x.ty());
                if after_equals { !precedes(x, entry) } else { precedes(entry, x) }
            };
            vec![tables[0].count(passes)]
        });
        Ok(results?[0])
    }

    /// The entry at a `U64` for each axis. One that is past the end stands for the last, and an empty table gives zero.
    pub fn entry(&self, recorder: &mut Recorder, indices: &[Node]) -> Result<Node> {
        self.expect_axes(indices.len())?;
        require(indices.iter().all(|index| index.ty() == Type::U64), || "an index is a u64".into())?;
        let results = call(recorder, "entry", &[self], indices, |code, tables, indices| {
            let (table, zero) = (&tables[0], code.constant(Constant::from_bits(self.ty, 0)));
            let lengths = || (0..indices.len()).map(|axis| table.length(axis));
            let has_entries = lengths().fold(code.constant(true), |all, length| all & length.above(0));
            let inside: Vec<_> =
                indices.iter().zip(lengths()).map(|(index, length)| index.min(length - 1)).collect();
            vec![code.only_if(has_entries, zero, || table.at(&inside))]
        });
        Ok(results?[0])
    }
}

fn cast(entry: Expr<'_>, to: Type) -> Expr<'_> {
    if to == Type::Bool && entry.ty() != to {
        entry.differs(entry.constant(Constant::from_bits(entry.ty(), 0)))
    } else {
        entry.cast(to)
    }
}
