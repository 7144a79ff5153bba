//! How a kernel finds the elements of strided arrays: on the host a [`OperandWalk`], and in the kernel a [`Walker`].

use lanework_ir::{Atomic, Binary, MemoryId, Space, Type};
use lanework_record::Slot;
use lanework_stage::trace::{Compute, Node, record};
use lanework_stage::value::Layout;

use super::WalkedArray;
use super::program::declare;
use crate::runtime::{Argument, Mode};
use crate::strided::{IndexCode, Pattern, Stretch, StridedMap};
use crate::{Device, DeviceKind, Val};

/// Bytes in the widest access of a GPU.
const VECTOR_BYTES: usize = 16;

/// The operands of a launch, and where their elements are.
pub(super) struct OperandWalk<'a> {
    operands: Vec<(WalkedArray<'a>, Mode)>,
    inputs: usize,
    pub map: StridedMap,
    /// Neighbours along the fastest stretch of one group that a thread accesses at once.
    width: usize,
    is_wide: Vec<bool>,
}

/// What a kernel's code assumes of a [`OperandWalk`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct WalkForm {
    /// For each operand: its layout and whether it is written, unless it is a position.
    memories: Vec<Option<(Layout, bool)>>,
    inputs: usize,
    pattern: Pattern,
    width: usize,
    is_wide: Vec<bool>,
}

impl<'a> OperandWalk<'a> {
    pub fn new(inputs: &[WalkedArray<'a>]) -> Self {
        let operands = inputs.iter().map(|input| (input.clone(), Mode::Read)).collect();
        let mut map = StridedMap::default();
        map.starts.extend(inputs.iter().map(|input| input.offset));
        Self { operands, inputs: inputs.len(), map, width: 1, is_wide: Vec::new() }
    }

    /// Adds an operand that is not an input of the chain, or makes one writable, and gives its number.
    pub fn add(&mut self, operand: WalkedArray<'a>, mode: Mode) -> usize {
        if let Some(input) = self.operands.iter().position(|(input, _)| input.is_same(&operand)) {
            self.operands[input].1 = Mode::Update;
            return input;
        }
        self.map.starts.push(operand.offset);
        self.operands.push((operand, mode));
        self.operands.len() - 1
    }

    /// The operand with the most memory to read, whose order the threads should follow.
    pub fn largest_input(&self, shape: &[usize]) -> Option<usize> {
        let bytes = |operand: &WalkedArray| {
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
        let stretch = |axis: usize| Stretch {
            length: shape[axis],
            steps: self.operands.iter().map(|(operand, _)| operand.steps[axis]).collect(),
        };
        self.map.set_group(group, axes.map(stretch), leader);
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Lets a thread take several neighbours of a group at once, if every operand is aligned for that.
    pub fn widen(&mut self, group: usize, device: &Device) {
        // The CPU device makes its own vectors, out of neighbouring threads.
        let Some(fastest) = self.map.fastest(group).filter(|_| device.kind() != DeviceKind::Cpu) else {
            return;
        };
        let is_wide: Vec<_> = fastest.steps.iter().map(|&step| step == 1).collect();
        let wide = self.operands.iter().zip(&is_wide).filter(|(_, is_wide)| **is_wide);
        let mut wide = wide.filter_map(|((operand, _), _)| operand.memory.as_ref());
        let largest = wide.clone().map(|(_, layout)| layout.size).max().unwrap_or(0);
        let width = VECTOR_BYTES / largest.max(2).next_power_of_two();
        if width > 1
            && wide.all(|(span, layout)| span.address().is_multiple_of(alignment(layout, width) as u64))
            && self.map.widen(group, width)
        {
            (self.width, self.is_wide) = (width, is_wide);
        }
    }

    pub fn form(&self) -> WalkForm {
        let memory = |(operand, mode): &(WalkedArray, Mode)| {
            operand.memory.as_ref().map(|(_, layout)| ((**layout).clone(), *mode != Mode::Read))
        };
        WalkForm {
            memories: self.operands.iter().map(memory).collect(),
            inputs: self.inputs,
            pattern: Pattern::of(&self.map),
            width: self.width,
            is_wide: self.is_wide.clone(),
        }
    }

    pub fn buffers(&self) -> impl Iterator<Item = Argument<'a>> {
        self.operands
            .iter()
            .filter_map(|(operand, mode)| Some(Argument::span(operand.memory.as_ref()?.0, *mode)))
    }
}

fn alignment(layout: &Layout, width: usize) -> usize {
    layout.align.max(1 << (layout.size * width).trailing_zeros().min(VECTOR_BYTES.ilog2()))
}

/// Where each operand's element is.
pub(super) type Offsets = Vec<Val<usize>>;

/// A [`OperandWalk`] inside its kernel.
pub(super) struct Walker<'a> {
    form: &'a WalkForm,
    memories: Vec<Option<MemoryId>>,
    words: Vec<Val<usize>>,
}

impl IndexCode for &Walker<'_> {
    type Index = Val<usize>;

    fn word(&mut self, position: usize) -> Val<usize> {
        self.words[position]
    }

    fn binary(&mut self, operator: Binary, a: Val<usize>, b: Val<usize>) -> Val<usize> {
        Val::new(a.0.binary(operator, b.0))
    }
}

impl<'a> Walker<'a> {
    /// Declares the walk's arguments.
    pub fn declare(form: &'a WalkForm) -> Self {
        let count = form.pattern.words();
        let memory =
            declare("geometry", Space::Argument, &Layout { size: 8 * count, align: 8, fields: Vec::new() });
        let words =
            (0..count).map(|word| Val::new(access(memory, 0.into(), 0, 8 * word, Type::U64))).collect();
        let buffer = |(index, memory): (usize, &Option<(Layout, bool)>)| {
            let (layout, writable) = memory.clone()?;
            let align = if form.is_wide.get(index) == Some(&true) {
                alignment(&layout, form.width)
            } else {
                layout.align
            };
            Some(declare(&format!("array {index}"), Space::Buffer { writable }, &Layout { align, ..layout }))
        };
        Self { form, memories: form.memories.iter().enumerate().map(buffer).collect(), words }
    }

    pub fn width(&self) -> usize {
        self.form.width
    }

    /// Where each operand starts.
    pub fn origin(&self) -> &[Val<usize>] {
        &self.words[..self.memories.len()]
    }

    /// The template's own numbers.
    pub fn extras(&self) -> &[Val<usize>] {
        &self.words[self.form.pattern.first_extra()..]
    }

    /// The places in a group, each of which is [`width`](Self::width) elements if the group is the widened one.
    pub fn count(&self, group: usize) -> Val<usize> {
        self.form.pattern.lengths(group).map(|word| self.words[word]).product()
    }

    /// The offsets of place `index` of a group, counted from `from`.
    pub fn advance(&self, from: &[Val<usize>], group: usize, index: Val<usize>) -> Offsets {
        let mut offsets = from.to_vec();
        self.form.pattern.advance(&mut &*self, (0, &mut offsets), group, index);
        offsets
    }

    /// The elements between two places of an operand, and which of them `lane` is.
    fn lanes(&self, operand: usize, lane: usize) -> (usize, usize) {
        if self.form.is_wide.get(operand) == Some(&true) { (self.form.width, lane) } else { (1, 0) }
    }

    /// The memory, stride, offset and type of each scalar of an element.
    fn fields(&self, operand: usize, lane: usize) -> impl Iterator<Item = (MemoryId, usize, usize, Type)> {
        let (width, lane) = self.lanes(operand, lane);
        let stored = self.memories[operand].zip(self.form.memories[operand].as_ref());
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
        for (input, &offset) in at.iter().enumerate().take(self.form.inputs) {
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

    /// Updates a `u64` indivisibly, and gives what it was.
    pub fn update(&self, operand: usize, at: Val<usize>, operator: Atomic, word: Val<u64>) -> Val<u64> {
        Val::new(self.update_part(operand, (at, 0), operator, word.0))
    }

    /// Adds to the 32 bits at byte `offset` of a `u64`, and gives what they were.
    pub fn add_to_half(&self, operand: usize, at: Val<usize>, offset: u32, amount: Val<u32>) -> Val<u32> {
        Val::new(self.update_part(operand, (at, offset), Atomic::Add, amount.0))
    }

    fn update_part(
        &self,
        operand: usize,
        (at, offset): (Val<usize>, u32),
        operator: Atomic,
        value: Node,
    ) -> Node {
        let memory = self.memories[operand].expect("what is updated lies in memory");
        let slot = Slot { memory, index: at.0, stride: 8, offset };
        record(|recorder| recorder.update_slot(slot, operator, value))
    }
}

/// A load that the host has shown to be within its memory.
pub(super) fn access(memory: MemoryId, index: Val<usize>, stride: usize, offset: usize, ty: Type) -> Node {
    let slot = Slot { memory, index: index.0, stride: stride as u32, offset: offset as u32 };
    record(|recorder| recorder.load_slot(slot, ty))
}
