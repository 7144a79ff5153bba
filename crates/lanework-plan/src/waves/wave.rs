//! A wave as a table: a row for each thread's work, and a column for each thing that differs between rows.

use lanework_ir::{Constant, Type};
use rustc_hash::FxHashMap;

use super::graph::{Library, Operand};
use super::lists::partition;
use super::tasks::{Tasks, UNIT, stored_type};

/// A wave whose tasks read their records in no more ways than this is split, so that each part reads whole units.
const FIELD_PATTERNS: usize = 3;

/// What the cells of a column hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Column {
    /// A record that is read.
    Read { spilled: bool },
    /// A record that is written.
    Written { spilled: bool },
    /// A value that is read alone, because its place in its record varies.
    Scalar { ty: Type, spilled: bool },
    /// The bits of a constant.
    Constant(Type),
    /// 1 to negate.
    Sign,
}

/// Where an outside operand comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Fixed(Constant),
    /// A `Scalar` or `Constant` column.
    Cell(u32),
    Field {
        column: u32,
        offset: u32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sign {
    Keep,
    Flip,
    Cell(u32),
}

/// One of the tasks of a row.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Member {
    pub reads: Vec<(Source, Sign)>,
    /// The column of each record that it writes.
    pub writes: Vec<u32>,
}

/// All that the code of a wave depends on. Waves with equal cases share their code.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Case {
    pub kind: u32,
    pub columns: Vec<Column>,
    pub members: Vec<Member>,
}

#[derive(Clone)]
pub(super) struct Wave {
    pub case: Case,
    pub level: u32,
    pub rows: usize,
    /// By column, then by row.
    pub cells: Vec<Vec<u64>>,
    /// The units that a thread reads or writes through each column.
    pub units: Vec<u32>,
}

/// Columns, with equal ones kept once.
#[derive(Default)]
struct Columns(FxHashMap<(Column, Vec<u64>), u32>);

impl Columns {
    fn add(&mut self, column: Column, cells: impl Iterator<Item = u64>) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry((column, cells.collect())).or_insert(next)
    }

    fn into_wave(self, tasks: &Tasks, kind: u32, level: u32, rows: usize, members: Vec<Member>) -> Wave {
        let mut entries: Vec<_> = self.0.into_iter().collect();
        entries.sort_unstable_by_key(|&(_, number)| number);
        let (columns, cells): (Vec<_>, _) = entries.into_iter().map(|(entry, _)| entry).unzip();

        let mut units: Vec<_> =
            columns.iter().map(|column| matches!(column, Column::Scalar { .. }).into()).collect();
        let mut seen = rustc_hash::FxHashSet::default();
        for member in &members {
            for &(source, _) in &member.reads {
                if let Source::Field { column, offset } = source {
                    units[column as usize] += u32::from(seen.insert((column, offset / UNIT)));
                }
            }
            for (&column, (_, size)) in member.writes.iter().zip(&tasks.kinds[kind as usize].records) {
                units[column as usize] = *size;
            }
        }
        Wave { case: Case { kind, columns, members }, level, rows, cells, units }
    }
}

/// Splits tasks of one kind and level into those that can share code.
pub(super) fn split(tasks: &Tasks, wave: &[u32], spilled: &[bool]) -> Vec<Vec<u32>> {
    let locations = |task: u32| {
        tasks.outside[task as usize]
            .iter()
            .filter_map(|operand| operand.value())
            .map(|value| tasks.locations[value])
    };
    let spaces = |task: u32| -> Vec<_> {
        let records = locations(task).map(|location| location.record).chain(tasks.writes(task as usize));
        records.map(|record| spilled[record as usize]).collect()
    };
    let by_fields = |wave: Vec<u32>| {
        let parts =
            partition(&wave, |task| locations(task).map(|location| location.offset).collect::<Vec<_>>());
        if parts.len() <= FIELD_PATTERNS && wave.len() >= 8 * parts.len() { parts } else { vec![wave] }
    };
    partition(wave, spaces).into_iter().flat_map(by_fields).collect()
}

impl Wave {
    /// A row for each of the given tasks, which [`split`] has left together.
    pub fn new(tasks: &Tasks, library: &Library, rows: &[u32], level: u32, spilled: &[bool]) -> Self {
        let (first, mut columns) = (rows[0] as usize, Columns::default());
        let read = |(slot, &(ty, fixed)): (usize, &(Type, Option<Constant>))| {
            if let Some(constant) = fixed {
                return (Source::Fixed(constant), Sign::Keep);
            }
            let operands: Vec<Operand> =
                rows.iter().map(|&task| tasks.outside[task as usize][slot]).collect();
            let Some(sample) = operands[0].value().map(|value| tasks.locations[value]) else {
                let bits =
                    operands.iter().filter_map(|&operand| library.constant(operand)).map(Constant::bits);
                return (Source::Cell(columns.add(Column::Constant(ty), bits)), Sign::Keep);
            };
            let values = || operands.iter().filter_map(|operand| operand.value());
            let spilled = spilled[sample.record as usize];
            let source = if values().all(|value| tasks.locations[value].offset == sample.offset) {
                let records = values().map(|value| tasks.locations[value].record.into());
                Source::Field {
                    column: columns.add(Column::Read { spilled }, records),
                    offset: sample.offset,
                }
            } else {
                let column = Column::Scalar { ty: stored_type(ty), spilled };
                Source::Cell(columns.add(column, values().map(|value| value as u64)))
            };
            let sign = match operands.iter().filter(|operand| operand.is_negated()).count() {
                0 => Sign::Keep,
                all if all == rows.len() => Sign::Flip,
                _ => Sign::Cell(columns.add(Column::Sign, operands.iter().map(|o| o.is_negated().into()))),
            };
            (source, sign)
        };
        let reads = tasks.kind(first).outside.iter().enumerate().map(read).collect();
        let write = |(slot, record): (u32, u32)| {
            let records = rows.iter().map(|&task| (tasks.first_record[task as usize] + slot).into());
            columns.add(Column::Written { spilled: spilled[record as usize] }, records)
        };
        let writes = (0..).zip(tasks.writes(first)).map(write).collect();
        columns.into_wave(tasks, tasks.kind_of[first], level, rows.len(), vec![Member { reads, writes }])
    }

    /// The wave in which one thread does both rows of each pair, and reads what they share once.
    pub fn merged(&self, tasks: &Tasks, pairs: &[[u32; 2]]) -> Self {
        let (mut columns, mut members) = (Columns::default(), Vec::new());
        let mut renamed = vec![[0; 2]; self.cells.len()];
        for (number, (&column, cells)) in self.case.columns.iter().zip(&self.cells).enumerate() {
            let cells = |side: usize| pairs.iter().map(move |pair| cells[pair[side] as usize]);
            renamed[number] = [columns.add(column, cells(0)), columns.add(column, cells(1))];
        }
        for side in [0, 1] {
            let rename = |column: u32| renamed[column as usize][side];
            let read = |&(source, sign): &(Source, Sign)| {
                let source = match source {
                    Source::Fixed(_) => source,
                    Source::Cell(column) => Source::Cell(rename(column)),
                    Source::Field { column, offset } => Source::Field { column: rename(column), offset },
                };
                (source, if let Sign::Cell(column) = sign { Sign::Cell(rename(column)) } else { sign })
            };
            members.extend(self.case.members.iter().map(|member| Member {
                reads: member.reads.iter().map(read).collect(),
                writes: member.writes.iter().copied().map(rename).collect(),
            }));
        }
        columns.into_wave(tasks, self.case.kind, self.level, pairs.len(), members)
    }
}

impl Column {
    /// Whether its cells are addresses in scratch memory.
    pub fn is_spilled(self) -> bool {
        use Column::*;
        matches!(self, Read { spilled: true } | Written { spilled: true } | Scalar { spilled: true, .. })
    }
}

impl Member {
    /// Its operands whose sign differs between rows.
    pub fn varying_signs(&self) -> usize {
        self.reads.iter().filter(|(_, sign)| matches!(sign, Sign::Cell(_))).count()
    }
}
