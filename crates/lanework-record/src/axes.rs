//! Arrays of several axes, in any memory: tables, the arrays of kernels, shared and local ones.

use std::sync::Arc;

use lanework_ir::{Binary, CheckKind, Compare, MemoryId, Op, Space, Type};

use crate::error::{Error, Result, require};
use crate::function::InputGroup;
use crate::layout::Layout;
use crate::memory::Slot;
use crate::node::Node;
use crate::operation::Checking;
use crate::recorder::Recorder;

/// More than any array library allows.
const MAX_AXES: usize = 64;

/// What code assumes of an array that a launch supplies. Its *geometry* is the argument after its buffer: `u64`s that
/// count elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayForm {
    /// One axis, which is the whole buffer. It has no geometry.
    Flat,
    /// So many axes, in row-major order with no gaps. The geometry has their lengths.
    Rows(usize),
    /// So many axes. The geometry has their lengths, their steps and the first element, as for Rust's `NdSlice`.
    Strided(usize),
}

impl ArrayForm {
    /// The number of axes.
    pub fn axes(self) -> usize {
        match self {
            Self::Flat => 1,
            Self::Rows(axes) | Self::Strided(axes) => axes,
        }
    }

    /// The numbers in its geometry.
    pub fn words(self) -> usize {
        match self {
            Self::Flat => 0,
            Self::Rows(axes) => axes,
            Self::Strided(axes) => 2 * axes + 1,
        }
    }

    /// The geometry of an array of this form.
    pub fn geometry(
        self,
        lengths: &[usize],
        steps: impl Iterator<Item = isize>,
        start: usize,
    ) -> impl Iterator<Item = u64> {
        let lengths = lengths.iter().map(|&length| length as u64);
        lengths.chain(steps.map(|step| step as u64)).chain([start as u64]).take(self.words())
    }
}

/// An array. Its numbers are `U64`s that count elements, and wrap.
#[derive(Clone, Debug)]
pub struct NdPlace {
    /// What faults call it.
    pub name: Arc<str>,
    /// An element.
    pub element: Layout,
    /// The position of the first element in the memory.
    pub start: Node,
    /// The length and the step of each axis.
    pub axes: Vec<(Node, Node)>,
    /// Whether the geometry is known to stay inside the memory. If not, each access is checked against that too.
    pub is_inside: bool,
    recorder: u32,
    pub(crate) memory: MemoryId,
}

impl Recorder {
    /// Declares the next argument of a kernel, and gives its scalars.
    pub fn add_value(&mut self, name: &str, layout: Layout) -> Result<Vec<Node>> {
        require!(self.is_kernel, "a function of one point takes parameters");
        self.expect_top_level()?;
        let memory = self.declare(name, Space::Argument, &layout)?;
        self.load(&self.contents(name, memory, layout)?)
    }

    /// Declares an array that each launch supplies, and then its geometry if its form has one. In a function of one
    /// point it is a table, which is only read; [`InputGroup::of_table`] stands for it.
    pub fn add_array(
        &mut self,
        name: &str,
        element: Layout,
        form: ArrayForm,
        writable: bool,
    ) -> Result<NdPlace> {
        require!(self.is_kernel || !writable, "a function of one point cannot write a table");
        require!(form.axes() <= MAX_AXES, "`{name}` has {} axes; the limit is {MAX_AXES}", form.axes());
        self.expect_top_level().and(self.expect_room())?;
        let memory = self.declare(name, Space::Buffer { writable }, &element)?;
        let words = match form.words() {
            0 => Vec::new(),
            words if self.is_kernel => {
                self.add_value(&format!("{name}.geometry"), Layout::of(vec![Type::U64; words]))?
            }
            words => (0..words).map(|_| self.add_parameter(Type::U64)).collect::<Result<_>>()?,
        };
        match form {
            ArrayForm::Flat => self.whole(name, memory, element),
            ArrayForm::Rows(_) => {
                Ok(NdPlace { is_inside: false, ..self.in_rows(name, memory, element, &words)? })
            }
            ArrayForm::Strided(axes) => Ok(NdPlace {
                start: words[2 * axes],
                axes: (0..axes).map(|axis| (words[axis], words[axes + axis])).collect(),
                is_inside: false,
                ..self.in_rows(name, memory, element, &[])?
            }),
        }
    }

    /// A new array of each thread, or else of each block. Its contents are unspecified until they are written.
    pub fn allocate(
        &mut self,
        name: &str,
        element: Layout,
        shape: &[usize],
        is_shared: bool,
    ) -> Result<NdPlace> {
        let length = shape.iter().try_fold(1u32, |length, &side| length.checked_mul(side.try_into().ok()?));
        let length = length.ok_or_else(|| Error::Limit(format!("`{name}` has over 2^32 elements")))?;
        let space = if is_shared { Space::Shared { length } } else { Space::Local { length } };
        let memory = self.declare(name, space, &element)?;
        self.in_rows(name, memory, element, &Vec::from_iter(shape.iter().copied().map(Node::of)))
    }

    /// The shared memory whose size each launch gives, as one axis.
    pub fn dynamic_shared(&mut self, name: &str, element: Layout) -> Result<NdPlace> {
        let memory = self.declare(name, Space::DynamicShared, &element)?;
        self.whole(name, memory, element)
    }

    /// An array that is compiled into the code, from its elements in row-major order.
    pub fn constants(
        &mut self,
        name: &str,
        element: Layout,
        shape: &[usize],
        bytes: &[u8],
    ) -> Result<NdPlace> {
        let size = shape.iter().try_fold(element.size, |size, &side| size.checked_mul(side));
        require!(
            size == Some(bytes.len()),
            "{} bytes do not fill a table of the shape {shape:?}",
            bytes.len()
        );
        crate::memory::expect_table_size(bytes.len())?;
        let memory = self.table(name, &bytes.into(), &element)?;
        self.in_rows(name, memory, element, &Vec::from_iter(shape.iter().copied().map(Node::of)))
    }

    fn whole(&mut self, name: &str, memory: MemoryId, element: Layout) -> Result<NdPlace> {
        let length = self.define(Op::Length(memory), None)?;
        self.in_rows(name, memory, element, &[length])
    }

    fn in_rows(
        &mut self,
        name: &str,
        memory: MemoryId,
        element: Layout,
        lengths: &[Node],
    ) -> Result<NdPlace> {
        let mut axes: Vec<(Node, Node)> = Vec::new();
        for &length in lengths.iter().rev() {
            let step = match axes.last() {
                None => Node::of(1u64),
                Some(&(inner, step)) => self.scaled(inner, step)?,
            };
            axes.push((length, step));
        }
        axes.reverse();
        let (name, start) = (name.into(), Node::of(0u64));
        Ok(NdPlace { name, element, start, axes, is_inside: true, recorder: self.serial(), memory })
    }

    fn scaled(&mut self, index: Node, step: Node) -> Result<Node> {
        if step == Node::of(1u64) { Ok(index) } else { self.binary(Binary::Mul, index, step) }
    }

    /// The same `U64`, after a check that it is below `length`. The fault has `name`.
    pub fn index_within(
        &mut self,
        index: Node,
        length: Node,
        name: &str,
        checking: Checking,
    ) -> Result<Node> {
        index.expect(Type::U64, "an index").and(length.expect(Type::U64, "a length"))?;
        match checking {
            Checking::Never => Ok(index),
            Checking::Now => self.check_index(index, length, || name.into()).map(|()| index),
            Checking::WhenUsed => {
                let fits = self.compare(Compare::Lt, index, length)?;
                self.guard_with(index, fits, length, CheckKind::Index { name: name.into() })
            }
        }
    }

    /// The position that lies `index` steps after `start`.
    pub fn advance(&mut self, start: Node, index: Node, step: Node) -> Result<Node> {
        let distance = self.scaled(index, step)?;
        if start == Node::of(0u64) { Ok(distance) } else { self.binary(Binary::Add, start, distance) }
    }

    /// The position of an element in the array's memory. The index of each axis is checked.
    pub fn locate(&mut self, array: &NdPlace, indices: &[Node], checking: Checking) -> Result<Node> {
        let (name, count) = (&array.name, array.axes.len());
        require!(indices.len() == count, "`{name}` has {count} axes, not {}", indices.len());
        let mut position = array.start;
        for (axis, (&index, &(length, step))) in indices.iter().zip(&array.axes).enumerate() {
            let name = if count == 1 { name.to_string() } else { format!("{name}, axis {axis}") };
            let index = self.index_within(index, length, &name, checking)?;
            position = self.advance(position, index, step)?;
        }
        Ok(position)
    }

    /// The byte `position * stride + offset` of an array's memory. `stride` divides the size of an element.
    pub fn slot_in(
        &mut self,
        array: &NdPlace,
        mut position: Node,
        (stride, offset): (u32, u32),
        checking: Checking,
    ) -> Result<Slot> {
        let NdPlace { ref name, memory, .. } = *array;
        if array.recorder != self.serial() {
            return Err(Error::Foreign("array"));
        }
        let size = self.module[memory].element_size;
        require!(offset < stride && size.is_multiple_of(stride), "`{name}` has no such scalar");
        if !array.is_inside {
            let length = self.define(Op::Length(memory), None)?;
            let limit = self.scaled(length, Node::of(u64::from(size / stride)))?;
            position = self.index_within(position, limit, name, checking)?;
        }
        Ok(Slot { memory, index: position, stride, offset })
    }

    /// The slot and the type of each scalar of an element.
    pub fn element(
        &mut self,
        array: &NdPlace,
        indices: &[Node],
        checking: Checking,
    ) -> Result<Vec<(Slot, Type)>> {
        let position = self.locate(array, indices, checking)?;
        let first = self.slot_in(array, position, (array.element.size as u32, 0), checking)?;
        Ok(array.element.fields.iter().map(|&(offset, ty)| (Slot { offset, ..first }, ty)).collect())
    }

    /// The memory of a table of one axis, for a library's routine that addresses it by itself. If it `is_written`, each
    /// point must keep to a part of its own.
    pub fn table_memory(&mut self, array: &NdPlace, is_written: bool) -> Result<MemoryId> {
        let is_ours = array.recorder == self.serial() && array.is_inside && array.axes.len() == 1;
        match is_ours.then(|| &mut self.module[array.memory].space) {
            Some(Space::Buffer { writable }) => *writable |= is_written,
            _ => require!(false, "`{}` must be an argument that has one axis and no gaps", array.name),
        }
        Ok(array.memory)
    }

    /// Makes an argument of a kernel writable, for a language that does not declare which ones it writes.
    pub fn allow_writes(&mut self, array: &NdPlace) {
        if self.is_kernel
            && array.recorder == self.serial()
            && let Space::Buffer { writable } = &mut self.module[array.memory].space
        {
            *writable = true;
        }
    }
}

impl InputGroup {
    /// What a call passes for a table of this form.
    pub fn of_table(form: ArrayForm) -> impl Iterator<Item = Self> {
        [Self::Table].into_iter().chain((form.words() > 0).then(|| Self::Parameter(form.words())))
    }
}
