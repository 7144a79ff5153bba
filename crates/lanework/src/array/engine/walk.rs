//! How a kernel finds the elements of strided arrays: on the host a [`Walk`], and in the kernel a [`Walker`].

use lanework_ir::{Atomic, Binary, MemoryId, Space, Type};
use lanework_record::Slot;
use lanework_stage::trace::{Compute, Node, record};
use lanework_stage::value::Layout;

use super::Operand;
use super::program::declare;
use crate::runtime::{Argument, Mode};
use crate::{Device, DeviceKind, Val};

/// Bytes in the widest access of a GPU.
const VECTOR_BYTES: usize = 16;

/// One or several axes that are walked as one.
#[derive(Clone)]
struct Run {
    length: usize,
    /// For each operand.
    steps: Vec<isize>,
}

/// The operands of a launch, and two groups of axes, each with its fastest run first.
pub(super) struct Walk<'a> {
    operands: Vec<(Operand<'a>, Mode)>,
    inputs: usize,
    groups: [Vec<Run>; 2],
    /// Neighbours along the fastest run of one group that a thread accesses at once.
    width: usize,
    is_wide: Vec<bool>,
    /// Numbers of the template's own.
    pub extras: Vec<usize>,
}

/// What a kernel's code assumes of a [`Walk`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Pattern {
    /// For each operand: its layout and whether it is written, unless it is a position.
    memories: Vec<Option<(Layout, bool)>>,
    inputs: usize,
    /// For each run, each operand's step if it is 0 or 1.
    groups: [Vec<Vec<Option<bool>>>; 2],
    width: usize,
    is_wide: Vec<bool>,
    extras: usize,
}

impl<'a> Walk<'a> {
    pub fn new(inputs: &[Operand<'a>]) -> Self {
        let operands = inputs.iter().map(|input| (input.clone(), Mode::Read)).collect();
        Self {
            operands,
            inputs: inputs.len(),
            groups: Default::default(),
            width: 1,
            is_wide: Vec::new(),
            extras: Vec::new(),
        }
    }

    /// Adds an operand that is not an input of the chain, or makes one writable, and gives its number.
    pub fn add(&mut self, operand: Operand<'a>, mode: Mode) -> usize {
        if let Some(input) = self.operands.iter().position(|(input, _)| input.is_same(&operand)) {
            self.operands[input].1 = Mode::Update;
            return input;
        }
        self.operands.push((operand, mode));
        self.operands.len() - 1
    }

    /// The operand with the most memory to read, whose order the threads should follow.
    pub fn largest_input(&self, shape: &[usize]) -> Option<usize> {
        let bytes = |operand: &Operand| {
            let distinct =
                shape.iter().zip(&operand.steps).filter(|(_, step)| **step != 0).map(|(side, _)| side);
            distinct
                .product::<usize>()
                .saturating_mul(operand.memory.as_ref().map_or(0, |(_, layout)| layout.size))
        };
        (0..self.inputs).rev().max_by_key(|&input| bytes(&self.operands[input].0))
    }

    /// Puts `axes` in a group: in the order of `leader`'s memory, or else row-major.
    pub fn set_group(
        &mut self,
        group: usize,
        shape: &[usize],
        axes: impl Iterator<Item = usize>,
        leader: Option<usize>,
    ) {
        let run = |axis: usize| Run {
            length: shape[axis],
            steps: self.operands.iter().map(|(operand, _)| operand.steps[axis]).collect(),
        };
        let mut runs: Vec<_> = axes.filter(|&axis| shape[axis] != 1).map(run).collect();
        runs.reverse();
        if let Some(leader) = leader {
            runs.sort_by_key(|run| distance(run.steps[leader]));
        }
        runs.dedup_by(|slower, faster| {
            let follows =
                |(slow, fast): (&isize, &isize)| fast.checked_mul(faster.length as isize) == Some(*slow);
            let merges = slower.steps.iter().zip(&faster.steps).all(follows);
            faster.length *= if merges { slower.length } else { 1 };
            merges
        });
        self.groups[group] = runs;
    }

    /// How far apart `operand`'s elements lie along the fastest run of a group.
    pub fn spacing(&self, group: usize, operand: Option<usize>) -> usize {
        self.groups[group]
            .first()
            .map_or(usize::MAX, |run| operand.map_or(1, |operand| distance(run.steps[operand])))
    }

    /// The places in a group, each of which is [`width`](Self::width) elements if the group is the widened one.
    pub fn count(&self, group: usize) -> usize {
        self.groups[group].iter().map(|run| run.length).product()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Lets a thread take several neighbours of a group at once, if every operand is aligned for that.
    pub fn widen(&mut self, group: usize, device: &Device) {
        let Some(fastest) = self.groups[group].first().cloned() else { return };
        let sizes = self.operands.iter().zip(&fastest.steps).filter(|(_, step)| **step != 0);
        let largest =
            sizes.filter_map(|((operand, _), _)| Some(operand.memory.as_ref()?.1.size)).max().unwrap_or(0);
        let width = (VECTOR_BYTES / largest.max(2).next_power_of_two()).max(1);
        let is_aligned = |(index, (operand, _)): (usize, &(Operand, Mode))| {
            let others = self.groups.iter().flatten().filter(|run| run.steps[index] % width as isize != 0);
            let starts_aligned = operand
                .memory
                .as_ref()
                .is_none_or(|(span, layout)| span.address().is_multiple_of(alignment(layout, width) as u64));
            fastest.steps[index] == 0
                || fastest.steps[index] == 1
                    && others.count() == 1
                    && operand.offset.is_multiple_of(width)
                    && starts_aligned
        };
        // The CPU device makes its own vectors, out of neighbouring threads.
        if width == 1
            || device.kind() == DeviceKind::Cpu
            || !fastest.length.is_multiple_of(width)
            || !self.operands.iter().enumerate().all(is_aligned)
        {
            return;
        }
        (self.width, self.is_wide) = (width, fastest.steps.iter().map(|&step| step == 1).collect());
        for index in (0..self.operands.len()).filter(|&index| self.is_wide[index]) {
            self.operands[index].0.offset /= width;
            self.groups.iter_mut().flatten().for_each(|run| run.steps[index] /= width as isize);
        }
        self.groups[group][0] = Run { length: fastest.length / width, ..fastest };
    }

    pub fn pattern(&self) -> Pattern {
        let memory = |(operand, mode): &(Operand, Mode)| {
            operand.memory.as_ref().map(|(_, layout)| ((**layout).clone(), *mode != Mode::Read))
        };
        let known =
            |run: &Run| run.steps.iter().map(|&step| (step == 0 || step == 1).then_some(step == 1)).collect();
        Pattern {
            memories: self.operands.iter().map(memory).collect(),
            inputs: self.inputs,
            groups: self.groups.each_ref().map(|runs| runs.iter().map(known).collect()),
            width: self.width,
            is_wide: self.is_wide.clone(),
            extras: self.extras.len(),
        }
    }

    /// The numbers that [`Walker::declare`] reads.
    pub fn words(&self) -> Vec<u8> {
        let offsets = self.operands.iter().map(|(operand, _)| operand.offset);
        let runs = self
            .groups
            .iter()
            .flatten()
            .flat_map(|run| [run.length].into_iter().chain(run.steps.iter().map(|&step| step as usize)));
        offsets.chain(runs).chain(self.extras.iter().copied()).flat_map(usize::to_le_bytes).collect()
    }

    pub fn buffers(&self) -> impl Iterator<Item = Argument<'a>> {
        self.operands
            .iter()
            .filter_map(|(operand, mode)| Some(Argument::span(operand.memory.as_ref()?.0, *mode)))
    }
}

/// A repeated element is no reason to walk an axis first.
fn distance(step: isize) -> usize {
    if step == 0 { usize::MAX - 1 } else { step.unsigned_abs() }
}

fn alignment(layout: &Layout, width: usize) -> usize {
    layout.align.max(1 << (layout.size * width).trailing_zeros().min(VECTOR_BYTES.ilog2()))
}

/// Where each operand's element is.
pub(super) type Offsets = Vec<Val<usize>>;

/// A run's length, and each operand's step.
type StagedRun = (Val<usize>, Vec<Val<usize>>);

/// A [`Walk`] inside its kernel.
pub(super) struct Walker<'a> {
    pattern: &'a Pattern,
    memories: Vec<Option<MemoryId>>,
    groups: [Vec<StagedRun>; 2],
    pub origin: Offsets,
    pub extras: Vec<Val<usize>>,
}

impl<'a> Walker<'a> {
    /// Declares the walk's arguments.
    pub fn declare(pattern: &'a Pattern) -> Self {
        let operands = pattern.memories.len();
        let count = operands + pattern.groups.iter().flatten().count() * (1 + operands) + pattern.extras;
        let memory =
            declare("geometry", Space::Argument, &Layout { size: 8 * count, align: 8, fields: Vec::new() });
        let mut offsets = (0..).step_by(8);
        let mut word = || Val::new(access(memory, 0.into(), 0, offsets.next().unwrap_or(0), Type::U64));
        let origin = (0..operands).map(|_| word()).collect();
        let mut run = |known: &Vec<Option<bool>>| {
            let length = word();
            (
                length,
                known
                    .iter()
                    .map(|known| known.map(|is_one| usize::from(is_one).into()).unwrap_or(word()))
                    .collect(),
            )
        };
        let groups = pattern.groups.each_ref().map(|runs| runs.iter().map(&mut run).collect());
        let extras = (0..pattern.extras).map(|_| word()).collect();
        let buffer = |(index, memory): (usize, &Option<(Layout, bool)>)| {
            let (layout, writable) = memory.clone()?;
            let align = if pattern.is_wide.get(index) == Some(&true) {
                alignment(&layout, pattern.width)
            } else {
                layout.align
            };
            Some(declare(&format!("array {index}"), Space::Buffer { writable }, &Layout { align, ..layout }))
        };
        Self {
            pattern,
            memories: pattern.memories.iter().enumerate().map(buffer).collect(),
            groups,
            origin,
            extras,
        }
    }

    pub fn width(&self) -> usize {
        self.pattern.width
    }

    /// See [`Walk::count`].
    pub fn count(&self, group: usize) -> Val<usize> {
        self.groups[group].iter().map(|(length, _)| *length).product()
    }

    /// The offsets of place `index` of a group, counted from `from`.
    pub fn advance(&self, from: &Offsets, group: usize, mut index: Val<usize>) -> Offsets {
        let (mut offsets, runs) = (from.clone(), &self.groups[group]);
        for (position, (length, steps)) in runs.iter().enumerate() {
            // No run is empty, so the division needs no check.
            let rest = if position + 1 < runs.len() {
                Val::new(index.0.binary(Binary::Div, length.0))
            } else {
                0.into()
            };
            let along = index - rest * *length;
            offsets.iter_mut().zip(steps).for_each(|(offset, step)| *offset += along * *step);
            index = rest;
        }
        offsets
    }

    /// The elements between two places of an operand, and which of them `lane` is.
    fn lanes(&self, operand: usize, lane: usize) -> (usize, usize) {
        if self.pattern.is_wide.get(operand) == Some(&true) { (self.pattern.width, lane) } else { (1, 0) }
    }

    /// The memory, stride, offset and type of each scalar of an element.
    fn fields(&self, operand: usize, lane: usize) -> impl Iterator<Item = (MemoryId, usize, usize, Type)> {
        let (width, lane) = self.lanes(operand, lane);
        let stored = self.memories[operand].zip(self.pattern.memories[operand].as_ref());
        stored.into_iter().flat_map(move |(memory, (layout, _))| {
            layout.fields.iter().map(move |&(offset, ty)| {
                (memory, width * layout.size, lane * layout.size + offset as usize, ty)
            })
        })
    }

    pub fn load(&self, operand: usize, at: Val<usize>, lane: usize) -> Vec<Node> {
        if self.memories[operand].is_none() {
            let (width, lane) = self.lanes(operand, lane);
            return vec![(at * width + lane).0];
        }
        self.fields(operand, lane)
            .map(|(memory, stride, offset, ty)| access(memory, at, stride, offset, ty))
            .collect()
    }

    /// The scalars of all inputs, for each lane.
    pub fn load_inputs(&self, at: &Offsets) -> Vec<Vec<Node>> {
        let mut lanes = vec![Vec::new(); self.width()];
        for (input, &offset) in at.iter().enumerate().take(self.pattern.inputs) {
            lanes
                .iter_mut()
                .enumerate()
                .for_each(|(lane, scalars)| scalars.extend(self.load(input, offset, lane)));
        }
        lanes
    }

    pub fn store(&self, operand: usize, at: Val<usize>, lane: usize, scalars: &[Node]) {
        for ((memory, stride, offset, _), &scalar) in self.fields(operand, lane).zip(scalars) {
            let slot = Slot { memory, index: at.0, stride: stride as u32, offset: offset as u32 };
            record(|recorder| recorder.store_slot(slot, scalar));
        }
    }

    /// Adds to the 32 bits at byte `offset` of a `u64`, and gives what they were.
    pub fn add_to_half(&self, operand: usize, at: Val<usize>, offset: u32, amount: Val<u32>) -> Val<u32> {
        let memory = self.memories[operand].expect("counts lie in memory");
        let slot = Slot { memory, index: at.0, stride: 8, offset };
        Val::new(record(|recorder| recorder.update_slot(slot, Atomic::Add, amount.0)))
    }
}

/// A load that the host has shown to be within its memory.
pub(super) fn access(memory: MemoryId, index: Val<usize>, stride: usize, offset: usize, ty: Type) -> Node {
    let slot = Slot { memory, index: index.0, stride: stride as u32, offset: offset as u32 };
    record(|recorder| recorder.load_slot(slot, ty))
}
