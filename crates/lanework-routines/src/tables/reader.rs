//! A table inside a unit.

use lanework_ir::{Address, MemoryId, Op, Type};
use lanework_math::Expr;
use lanework_record::{Node, Recorder, Result};

use super::{TableSource, TableView};
use crate::code::Code;

/// Its positions and indices are `U64`s.
pub struct TableReader<'c> {
    code: &'c Code,
    cells: TableCells<'c>,
    start: Expr<'c>,
    axes: Vec<(Expr<'c>, Expr<'c>)>,
}

enum TableCells<'c> {
    /// `positions` is how many the memory has, unless the axes are known to stay among them.
    Stored {
        address: Address,
        ty: Type,
        positions: Option<Expr<'c>>,
    },
    Held(Vec<Expr<'c>>),
}

impl<'c> TableReader<'c> {
    pub fn length(&self, axis: usize) -> Expr<'c> {
        match self.cells {
            TableCells::Stored { positions: Some(positions), .. } => {
                self.axes[axis].0.unless(positions.equals(0), 0)
            }
            _ => self.axes[axis].0,
        }
    }

    /// Each index is below its axis's length.
    pub fn at(&self, indices: &[Expr<'c>]) -> Expr<'c> {
        let position =
            indices.iter().zip(&self.axes).fold(self.start, |sum, (&index, &(_, step))| sum + index * step);
        match &self.cells {
            &TableCells::Stored { address, ty, positions } => {
                let index = positions.map_or(position, |positions| position.min(positions - 1)).value;
                position.build(|builder| builder.load(Address { index, ..address }, ty))
            }
            TableCells::Held(entries) => {
                let pick = |found: Expr<'c>, (&entry, at)| found.unless(position.equals(at), entry);
                entries[1..].iter().zip(1i32..).fold(entries[0], pick)
            }
        }
    }

    /// How many entries of the only axis pass a test, which none passes unless all before it do.
    pub fn count(&self, passes: impl Fn(Expr<'c>) -> Expr<'c>) -> Expr<'c> {
        let (none, length) = (self.code.constant(0u64), self.length(0));
        if let TableCells::Held(entries) = &self.cells {
            return entries.iter().fold(none, |count, &entry| count + passes(entry).cast(Type::U64));
        }
        let halve = |(first, length): (Expr<'c>, Expr<'c>)| {
            let half = length >> 1;
            (first.unless(passes(self.at(&[first + half])), first + (length - half)), half)
        };
        match length.known() {
            Some(known) => {
                (0..64 - known.bits().leading_zeros()).fold((none, length), |left, _| halve(left)).0
            }
            None => self.code.repeat((none, length), |(_, length)| length.above(0), halve).0,
        }
    }
}

impl TableView {
    /// What a unit needs to read it.
    fn numbers(&self) -> impl Iterator<Item = Node> {
        let held = if let TableSource::Held(entries) = &self.source { &entries[..] } else { &[] };
        let geometry = self.axes.iter().flat_map(|&(length, step)| [length, step]);
        [self.start].into_iter().chain(geometry).chain(held.iter().copied())
    }

    /// `next` gives each of its [`numbers`](Self::numbers) inside the unit, and `own` a memory there.
    fn reader<'c>(
        &self,
        code: &'c Code,
        next: impl FnMut(Node) -> Expr<'c>,
        own: impl FnOnce(MemoryId) -> (MemoryId, u32),
    ) -> TableReader<'c> {
        let mut numbers: Vec<_> = self.numbers().map(next).collect();
        let (held, start) = (numbers.split_off(1 + 2 * self.axes.len()), numbers[0]);
        let cells = match self.source {
            TableSource::Held(_) => TableCells::Held(held),
            TableSource::Stored { memory, stride, offset, is_inside } => {
                let (memory, element_size) = own(memory);
                let elements = || start.build(|builder| builder.push(Op::Length(memory), Some(Type::U64)));
                let positions =
                    (!is_inside).then(|| elements() * code.constant(u64::from(element_size / stride)));
                TableCells::Stored {
                    address: Address { memory, index: start.value, stride, offset },
                    ty: self.ty,
                    positions,
                }
            }
        };
        TableReader {
            code,
            cells,
            start,
            axes: numbers[1..].chunks(2).map(|axis| (axis[0], axis[1])).collect(),
        }
    }
}

/// Records a call of a unit that reads some tables, and takes `operands` too. It is built for the tables' constants.
pub fn call(
    recorder: &mut Recorder,
    name: &str,
    tables: &[&TableView],
    operands: &[Node],
    body: impl for<'c> FnOnce(&'c Code, &[TableReader<'c>], &[Expr<'c>]) -> Vec<Expr<'c>>,
) -> Result<Vec<Node>> {
    let unknown =
        tables.iter().flat_map(|table| table.numbers()).filter(|number| number.constant().is_none());
    let arguments: Vec<_> = operands.iter().copied().chain(unknown).collect();
    let code = Code::new(name, &Vec::from_iter(arguments.iter().map(|each| each.ty())), true);
    let (parameters, mut bound) = (code.parameters(), Vec::new());
    let mut rest = parameters[operands.len()..].iter();
    let mut next = |number: Node| match number.constant() {
        Some(constant) => code.constant(constant),
        None => *rest.next().expect("each number that is not known is a parameter"),
    };
    let mut own = |memory: MemoryId| {
        let described = &recorder.module()[memory];
        let own = code.declare(|_| described.clone());
        bound.push((own, memory));
        (own, described.element_size)
    };
    let readers: Vec<_> = tables.iter().map(|table| table.reader(&code, &mut next, &mut own)).collect();
    let results = body(&code, &readers, &parameters[..operands.len()]);
    let results: Vec<_> = results.iter().map(|result| result.value).collect();
    let unit = recorder.adopt_unit(&code.finish(&results), &bound);
    recorder.call(unit, &arguments)
}
