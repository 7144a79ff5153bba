//! The arguments that every planned kernel has, and the code that reads them.

use lanework_ir::{Address, Axis, Binary, Builder, Memory, MemoryId, Module, Space, Special, Type, Value};

use crate::cost::Traffic;
use crate::planned::{Figures, PlannedArgument, PlannedFunction, PlannedKernel};
use crate::point::{PointFunction, Port};

/// A batch is never longer, so that its blocks fit a grid and its points a `u32`.
const MAX_BATCH_POINTS: u64 = 1 << 30;

/// Bytes that a GPU's thread can read at once.
pub(crate) const WIDEST_ACCESS: u32 = 16;

/// Threads in a block, where each has a point of its own.
pub(crate) const BLOCK_THREADS: u32 = 128;

/// The memories that a plan adds to those of the function.
pub(crate) struct KernelFrame {
    /// Where each parameter of the function's entry is read from.
    pub inputs: Vec<PortField>,
    /// Where each of its results is written.
    pub outputs: Vec<PortField>,
    pub scratch: MemoryId,
    batch: MemoryId,
    /// The first of the memories that are added.
    first: MemoryId,
    arguments: Vec<PlannedArgument>,
}

/// One scalar of each struct in an array.
#[derive(Clone, Copy)]
pub(crate) struct PortField {
    pub memory: MemoryId,
    pub stride: u32,
    pub offset: u32,
    pub ty: Type,
}

impl PortField {
    /// Its address for the point with this index in the whole array.
    pub fn at(self, point: Value) -> Address {
        Address { memory: self.memory, index: point, stride: self.stride, offset: self.offset }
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
        let first = MemoryId::new(module.memories.len());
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
        (Self { inputs, outputs, scratch, batch, first, arguments }, module)
    }

    /// Whether a memory has other bytes for each point.
    pub fn is_streamed(&self, memory: MemoryId) -> bool {
        (self.first..=self.scratch).contains(&memory)
    }

    /// Of reading each input once, and writing each output.
    pub fn traffic(&self) -> Traffic {
        let bytes = |fields: &[PortField]| fields.iter().map(|field| f64::from(field.ty.size())).sum();
        Traffic { read: bytes(&self.inputs), written: bytes(&self.outputs), spilled: 0.0 }
    }

    /// Kernels that have these arguments, and need `block_bytes` of scratch memory for the points of each block.
    pub fn into_planned(
        self,
        kernels: Vec<PlannedKernel>,
        block_bytes: u64,
        budget: u64,
        figures: Figures,
    ) -> PlannedFunction {
        let points = kernels.first().map_or(1, |kernel| kernel.block_points.into());
        let blocks = budget.checked_div(block_bytes).unwrap_or(u64::MAX);
        PlannedFunction {
            kernels,
            arguments: self.arguments,
            batch_points: blocks.saturating_mul(points).min(MAX_BATCH_POINTS),
            scratch_group_points: points,
            scratch_group_bytes: block_bytes,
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

    /// Starts a kernel with one thread a point: surplus threads return. Gives the thread's position in the
    /// batch (`U32`) and its point's index in the whole arrays (`U64`).
    pub fn begin_thread_per_point(&self, builder: &mut Builder, block_threads: u32) -> (Value, Value) {
        let block = builder.special(Special::BlockIndex(Axis::X));
        let thread = builder.special(Special::ThreadIndex(Axis::X));
        let size = builder.constant(block_threads);
        let start = builder.binary(Binary::Mul, block, size);
        let position = builder.binary(Binary::Add, start, thread);
        let wide = builder.cast(position, Type::U64);
        let (first, count) = self.batch(builder);
        let surplus = builder.compare(lanework_ir::Compare::Le, count, wide);
        builder.jump_if(surplus, |builder| {
            builder.push_listed(&[], lanework_ir::Op::Return);
        });
        (position, builder.binary(Binary::Add, first, wide))
    }
}

fn add_argument(module: &mut Module, name: &str, space: Space, element_size: u32, align: u32) -> MemoryId {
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
        fields.extend(port.fields.iter().map(|&(offset, ty)| PortField {
            memory,
            stride: port.size,
            offset,
            ty,
        }));
    }
    fields
}
