//! Tasks, their kinds, and the records through which they pass values.
//!
//! A kind is the code of a task, and says nothing about where its operands are. A record is the values of one
//! task that the same tasks read; it is stored in units of 16 bytes.

use std::hash::BuildHasher;

use lanework_ir::{Constant, Type};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::graph::{Graph, Library, Operand, Role};
use super::lists::{Lists, partition};
use super::shapes::{Link, Shape, Sorted};
use super::work::Work;

/// Bytes that a thread reads at once.
pub(super) const UNIT: u32 = 16;
/// Cycles for a load that goes to the device's memory.
const INPUT_LATENCY: f64 = 700.0;

/// One value of a record.
#[derive(Clone, Copy)]
pub(super) struct Field {
    /// As in [`Link::Inside`].
    pub value: u32,
    pub offset: u32,
}

pub(super) struct Kind {
    pub shape: Shape,
    /// For each outside operand, its type, and the constant that it is in every task.
    pub outside: Vec<(Type, Option<Constant>)>,
    /// The fields of each record that it writes, and its units.
    pub records: Vec<(Vec<Field>, u32)>,
    pub work: Work,
    pub latency: f64,
    pub has_effect: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Record {
    pub writer: u32,
    pub units: u32,
    pub values: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Location {
    pub record: u32,
    pub offset: u32,
}

pub(super) struct Tasks {
    pub kinds: Vec<Kind>,
    pub kind_of: Vec<u32>,
    /// Each task's outside operands.
    pub outside: Lists<Operand>,
    /// The distinct records that each task reads.
    pub reads: Lists<u32>,
    /// Each task's first record; the others follow.
    pub first_record: Vec<u32>,
    /// Whether a task gives a term to a long sum, or is read by none.
    pub is_final: Vec<bool>,
    pub records: Vec<Record>,
    /// Where each value of the graph is kept, if another task reads it.
    pub locations: Vec<Location>,
}

/// The type in which a value is kept between tasks.
pub(super) fn stored_type(ty: Type) -> Type {
    if ty.size() < 4 { Type::U32 } else { ty }
}

impl Tasks {
    pub fn new(mut graph: Graph, library: &mut Library, mut task_of: Vec<u32>, is_term: &[bool]) -> Self {
        let mut numbers = vec![None; is_term.len()];
        let mut is_final = Vec::new();
        for task in &mut task_of {
            let is_term = is_term[*task as usize];
            *task = *numbers[*task as usize].get_or_insert_with(|| {
                is_final.push(is_term);
                is_final.len() as u32 - 1
            });
        }
        let sorted = Sorted::new(&mut graph, library, task_of, is_final.len());
        is_final.resize(sorted.members.len(), false);

        let mut tasks = Self {
            kinds: Vec::new(),
            kind_of: vec![0; is_final.len()],
            outside: Lists::new(),
            reads: Lists::new(),
            first_record: vec![0; is_final.len()],
            is_final,
            records: Vec::new(),
            locations: vec![Location::default(); graph.value_count()],
        };
        let readers = reader_hashes(&sorted, graph.value_count());
        for shape in 0..sorted.shapes.len() {
            for alike in sorted.by_constants(shape) {
                let values = |task: u32| {
                    sorted.members[task as usize].iter().flat_map(|&node| graph.results(node as usize))
                };
                let mut kind = Kind::new(&sorted, shape, &alike, library);
                let types: Vec<_> = values(alike[0]).map(|value| graph.ty(value, library)).collect();
                kind.records =
                    lay_out(&types, alike.iter().map(|&task| values(task).map(|value| readers[value])));
                alike.iter().for_each(|&task| tasks.place(task, &kind, &values(task).collect::<Vec<_>>()));
                tasks.kinds.push(kind);
            }
        }
        tasks.outside = sorted.outside;
        let mut seen = FxHashSet::default();
        for task in 0..tasks.outside.len() {
            seen.clear();
            let values = tasks.outside[task].iter().filter_map(|operand| operand.value());
            tasks.reads.push(
                values.map(|value| tasks.locations[value].record).filter(|&record| seen.insert(record)),
            );
        }
        tasks
    }

    /// Makes the records of a task whose kind is about to be added.
    fn place(&mut self, task: u32, kind: &Kind, values: &[usize]) {
        self.kind_of[task as usize] = self.kinds.len() as u32;
        self.first_record[task as usize] = self.records.len() as u32;
        self.is_final[task as usize] |= kind.records.is_empty();
        for (fields, units) in &kind.records {
            let record = self.records.len() as u32;
            for field in fields {
                self.locations[values[field.value as usize]] = Location { record, offset: field.offset };
            }
            self.records.push(Record { writer: task, units: *units, values: fields.len() as u32 });
        }
    }

    pub fn len(&self) -> usize {
        self.kind_of.len()
    }

    pub fn kind(&self, task: usize) -> &Kind {
        &self.kinds[self.kind_of[task] as usize]
    }

    /// The records that a task writes.
    pub fn writes(&self, task: usize) -> std::ops::Range<u32> {
        self.first_record[task]..self.first_record[task] + self.kind(task).records.len() as u32
    }

    /// The task behind each record that a task reads.
    pub fn sources(&self, task: usize) -> impl DoubleEndedIterator<Item = usize> + '_ {
        self.reads[task].iter().map(|&record| self.records[record as usize].writer as usize)
    }
}

/// For each value, a hash of the set of other tasks that read it; 0 for none.
fn reader_hashes(sorted: &Sorted, values: usize) -> Vec<u64> {
    let (mut hashes, mut last) = (vec![0; values], vec![u32::MAX; values]);
    for task in 0..sorted.outside.len() {
        for value in sorted.outside[task].iter().filter_map(|operand| operand.value()) {
            if std::mem::replace(&mut last[value], task as u32) != task as u32 {
                hashes[value] = FxBuildHasher.hash_one((hashes[value], task)) | 1;
            }
        }
    }
    hashes
}

/// The records of a kind: two values share one if they have the same readers in every task.
fn lay_out(types: &[Type], tasks: impl Iterator<Item = impl Iterator<Item = u64>>) -> Vec<(Vec<Field>, u32)> {
    let (mut labels, mut is_read) = (vec![0u64; types.len()], vec![false; types.len()]);
    for readers in tasks {
        for (value, readers) in readers.enumerate().filter(|&(_, readers)| readers != 0) {
            labels[value] = FxBuildHasher.hash_one((labels[value], readers));
            is_read[value] = true;
        }
    }
    let read: Vec<_> = (0..types.len() as u32).filter(|&value| is_read[value as usize]).collect();
    let size = |value: u32| stored_type(types[value as usize]).size();
    let record = |mut values: Vec<u32>| {
        values.sort_by_key(|&value| std::cmp::Reverse(size(value)));
        let mut end = 0;
        let field = |value| {
            end += size(value);
            Field { value, offset: end - size(value) }
        };
        let fields = values.into_iter().map(field).collect();
        (fields, end.div_ceil(UNIT))
    };
    partition(&read, |value| labels[value as usize]).into_iter().map(record).collect()
}

impl Kind {
    fn new(sorted: &Sorted, shape: usize, alike: &[u32], library: &Library) -> Self {
        let shape = &sorted.shapes[shape];
        let mut kind = Self {
            shape: shape.clone(),
            outside: Vec::new(),
            records: Vec::new(),
            work: Work::default(),
            latency: 0.0,
            has_effect: false,
        };
        let (mut links, mut ready) = (shape.links.iter(), Vec::<f64>::new());
        for action in shape.actions.iter().map(|&action| &library.actions[action as usize]) {
            let mut start = 0.0f64;
            for (&ty, link) in action.operand_types().iter().zip(&mut links) {
                if let Link::Inside { value, .. } = link {
                    start = start.max(ready[*value as usize]);
                    continue;
                }
                let operand = |task: &u32| sorted.outside[*task as usize][kind.outside.len()];
                let first = operand(&alike[0]);
                let fixed =
                    library.constant(first).filter(|_| alike.iter().all(|task| operand(task) == first));
                kind.outside.push((ty, fixed));
            }
            let is_input = action.role == Role::Port && !action.has_effect;
            let end = start + if is_input { INPUT_LATENCY } else { action.latency };
            ready.extend(action.function.results.iter().map(|_| end));
            kind.latency = kind.latency.max(end);
            kind.work += action.work;
            kind.has_effect |= action.has_effect;
        }
        kind
    }
}
