//! The arguments that every planned kernel has, and the code that reads them.

use lanework_ir::{
    Address, Axis, Binary, Builder, Compare, Memory, MemoryId, Module, Op, Space, Special, Type, Unary, Value,
};

use crate::code::{divide, scale_and_add, with};
use crate::cost::Traffic;
use crate::planned::{Figures, PlannedArgument, PlannedFunction, PlannedKernel};
use crate::point::{COLUMN_POINTS, PointFunction, Port};
use crate::scratch::ScratchLayout;
use crate::target::WIDEST_ACCESS;

/// Threads in a block, where each has a point of its own.
pub(crate) const BLOCK_THREADS: u32 = 128;

/// The most instructions in a kernel of straight code. With more, it leaves the instruction cache.
pub(crate) const PIECE_INSTRUCTIONS: u32 = 6500;

/// The memories that a plan adds to those of the function.
pub(crate) struct KernelFrame {
    /// Where each parameter of the function's entry is read from.
    pub inputs: Vec<PortField>,
    /// Where each of its results is written.
    pub outputs: Vec<PortField>,
    pub scratch: MemoryId,
    /// Whether the function has buffers of its own.
    pub has_tables: bool,
    batch: MemoryId,
    arguments: Vec<PlannedArgument>,
}

/// One scalar of each struct in an array.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct PortField {
    pub memory: MemoryId,
    pub stride: u32,
    pub offset: u32,
    pub ty: Type,
    /// See [`Port::in_columns`].
    pub is_in_columns: bool,
}

impl PortField {
    /// Those of a port whose array is `memory`.
    pub fn all(port: &Port, memory: MemoryId) -> impl Iterator<Item = Self> {
        let (stride, is_in_columns) = (port.size, port.is_in_columns());
        port.fields.iter().map(move |&(offset, ty)| Self { memory, stride, offset, ty, is_in_columns })
    }

    /// Its address for the point with this index in the whole array.
    pub fn at(self, out: &mut Builder, point: Value) -> Address {
        let Self { memory, stride, offset, ty, is_in_columns } = self;
        if !is_in_columns {
            return Address { memory, index: point, stride, offset };
        }
        let (group, within) = divide(out, point, COLUMN_POINTS);
        let index = scale_and_add(out, group, stride / ty.size() * COLUMN_POINTS, within);
        Address { memory, index, stride: ty.size(), offset }
    }

    pub fn load(self, out: &mut Builder, point: Value) -> Value {
        let at = self.at(out, point);
        out.load(at, self.ty)
    }

    pub fn store(self, out: &mut Builder, point: Value, value: Value) {
        let at = self.at(out, point);
        out.store(at, value);
    }
}

impl KernelFrame {
    /// The frame, and a module that has the function's memories, sites and checks but no code yet.
    pub fn new(function: &PointFunction) -> (Self, Module) {
        let source = &function.module;
        let mut module = Module {
            functions: Vec::new(),
            memories: source.memories.clone(),
            arguments: source.arguments.clone(),
            sites: source.sites.clone(),
            checks: source.checks.clone(),
            formats: source.formats.clone(),
            ..*source
        };
        let inputs = add_ports(&mut module, &function.inputs, false);
        let outputs = add_ports(&mut module, &function.outputs, true);
        let scratch = add_argument(&mut module, "scratch", Space::Buffer { writable: true }, 1, 16);
        let batch = add_argument(&mut module, "batch", Space::Argument, 16, 8);
        let arguments = (0..source.arguments.len())
            .map(PlannedArgument::Own)
            .chain((0..function.inputs.len()).map(PlannedArgument::Input))
            .chain((0..function.outputs.len()).map(PlannedArgument::Output))
            .chain([PlannedArgument::Scratch, PlannedArgument::Batch])
            .collect();
        let has_tables = source.memories.iter().any(|memory| matches!(memory.space, Space::Buffer { .. }));
        (Self { inputs, outputs, scratch, has_tables, batch, arguments }, module)
    }

    /// Of reading each input once, and writing each output.
    pub fn traffic(&self) -> Traffic {
        let bytes = |fields: &[PortField]| fields.iter().map(|field| f64::from(field.ty.size())).sum();
        Traffic { read: bytes(&self.inputs), written: bytes(&self.outputs), spilled: 0.0 }
    }

    /// Kernels that have these arguments.
    pub fn into_planned(
        self,
        kernels: Vec<PlannedKernel>,
        scratch: ScratchLayout,
        batch_points: u64,
        figures: Figures,
    ) -> PlannedFunction {
        PlannedFunction {
            kernels,
            arguments: self.arguments,
            batch_points,
            scratch_fixed_bytes: scratch.fixed_bytes,
            scratch_group_points: scratch.group_points.into(),
            scratch_group_bytes: scratch.group_bytes,
            rounds: None,
            figures,
        }
    }

    /// The index of the batch's first point, and the number of its points; both `U64`.
    pub fn batch(&self, builder: &mut Builder) -> (Value, Value) {
        let index = builder.constant(0u32);
        let mut word =
            |offset| builder.load(Address { memory: self.batch, index, stride: 16, offset }, Type::U64);
        (word(0), word(8))
    }

    /// Starts a kernel with one thread a point. The threads past the last point return, or else repeat its work.
    pub fn begin_block(&self, out: &mut Builder, threads: u32, surplus: Surplus) -> BlockOfPoints {
        let [block, thread] =
            [Special::BlockIndex(Axis::X), Special::ThreadIndex(Axis::X)].map(|it| out.special(it));
        let (first, count) = self.batch(out);
        let start = with(out, Binary::Mul, block, threads);
        let left = out.cast(count, Type::U32);
        let left = out.binary(Binary::Sub, left, start);
        let has_point = out.compare(Compare::Lt, thread, left);
        let points = with(out, Binary::Min, left, threads);
        let position = if surplus == Surplus::Returns {
            let is_surplus = out.unary(Unary::Not, has_point);
            out.jump_if(is_surplus, |out| _ = out.push_listed(&[], Op::Return));
            thread
        } else {
            let last = with(out, Binary::Sub, points, 1);
            out.binary(Binary::Min, thread, last)
        };
        let in_batch = out.binary(Binary::Add, start, position);
        let [first_point, point] = [start, in_batch].map(|in_batch| {
            let in_batch = out.cast(in_batch, Type::U64);
            out.binary(Binary::Add, first, in_batch)
        });
        let has_point = (surplus == Surplus::Repeats).then_some(has_point);
        BlockOfPoints { threads, thread, position, has_point, points, first_point, point }
    }

    /// A `U32` that is 0, though no compiler can tell.
    pub fn hidden_zero(&self, out: &mut Builder) -> Value {
        let (_, count) = self.batch(out);
        let high = with(out, Binary::Shr, count, 32);
        out.cast(high, Type::U32)
    }
}

/// What becomes of the threads of the last block that have no point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Surplus {
    Returns,
    /// They help to copy rows, and so must run all the code.
    Repeats,
}

/// A thread's place, where each has a point. The indices of points are `U64`s, and the rest `U32`s.
#[derive(Clone, Copy)]
pub(crate) struct BlockOfPoints {
    pub threads: u32,
    pub thread: Value,
    /// The thread whose point this one computes: itself, or for a surplus one the last that has a point.
    pub position: Value,
    /// Unless all that still run have one.
    pub has_point: Option<Value>,
    /// The block's points, and the first of them in the whole arrays.
    pub points: Value,
    pub first_point: Value,
    /// The thread's point in the whole arrays.
    pub point: Value,
}

pub(crate) fn add_argument(
    module: &mut Module,
    name: &str,
    space: Space,
    element_size: u32,
    align: u32,
) -> MemoryId {
    let memory = module.add_memory(Memory { name: name.into(), space, element_size, align });
    module.arguments.push(memory);
    memory
}

fn add_ports(module: &mut Module, ports: &[Port], writable: bool) -> Vec<PortField> {
    let mut fields = Vec::new();
    for port in ports {
        // Wide accesses matter: a warp's threads are a whole struct apart, so each access touches many cache lines.
        let align = port.align.max(1 << (port.size | WIDEST_ACCESS).trailing_zeros());
        let memory = add_argument(module, &port.name, Space::Buffer { writable }, port.size, align);
        fields.extend(PortField::all(port, memory));
    }
    fields
}
