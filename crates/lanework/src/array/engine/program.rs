//! A chain's closures as IR, and the cache of the kernels that are built around them.

use lanework_ir::{Address, Binary, FunctionId, MemoryId, Module, Op, Space, Type, Value};
use lanework_stage::entry::kernel::{Attributes, trace_onto};
use lanework_stage::trace::{self, Node, record};
use lanework_stage::value::Layout;

use super::steps::{Reads, trace_steps};
use super::walk::{OperandWalk, WalkForm, Walker};
use super::{Combine, ErasedChain, Lookup, WalkedArray};
use crate::array::MACHINERY;
use crate::runtime::{Argument, Mode};
use crate::strided::KernelCache;
use crate::{Kernel, Result, Shape};

/// Numbers of one chain that become parameters. Any further ones are compiled in.
const MAX_PARAMETERS: usize = 128;

/// See [`MACHINERY`].
pub(in crate::array) const FILE: &str = file!();

/// The code of a chain.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ChainCode {
    module: Module,
    element: FunctionId,
    combine: Option<FunctionId>,
    check: Option<FunctionId>,
}

impl ChainCode {
    /// One element, from the scalars of the operands.
    pub fn element(&self, operands: &[Node]) -> Vec<Node> {
        call(self.element, operands)
    }

    pub fn combine(&self, a: &[Node], b: &[Node]) -> Vec<Node> {
        call(self.combine.expect("the program was traced with a `combine`"), &[a, b].concat())
    }

    /// What a scan asks of each result and the element after it, if anything.
    pub fn check(&self) -> Option<impl Fn(&[Node], &[Node])> {
        self.check.map(|check| move |a: &[Node], b: &[Node]| _ = call(check, &[a, b].concat()))
    }

    /// The types of an element's scalars.
    pub fn types(&self) -> &[Type] {
        &self.module[self.element].results
    }
}

/// What a template is told beside the code and the pattern of the strides. It is part of the key.
pub(super) trait KernelTemplate {
    /// The name of the kernel, and the numbers that decide its code.
    fn key(&self) -> (&'static str, [usize; 3]);

    /// Threads in a block, if the code relies on that.
    fn block_threads(&self) -> Option<usize>;

    /// Records the kernel's body.
    fn trace(&self, code: &ChainCode, walker: &Walker);
}

pub(super) struct TracedChain<'a> {
    source: &'a ErasedChain<'a>,
    pub code: ChainCode,
    /// The chain's operands, each once.
    pub inputs: Vec<WalkedArray<'a>>,
    lookups: Vec<&'a Lookup<'a>>,
    parameters: Vec<u8>,
}

type Key = (ChainCode, WalkForm, (&'static str, [usize; 3]));

impl<'a> TracedChain<'a> {
    pub fn trace(
        source: &'a ErasedChain<'a>,
        combine: Option<Combine>,
        check: Option<Combine>,
    ) -> Result<Self> {
        let steps = source.last.in_order();
        let Reads { inputs, types, ranges, lookups } = Reads::of(&steps, source.shape.len())?;
        let (mut module, (numbers, element, combine, check)) = trace::library(MACHINERY, || {
            let numbers =
                declare("numbers", Space::Argument, &Layout { size: 0, align: 8, fields: Vec::new() });
            let memories = lookups.iter().map(|lookup| {
                declare(lookup.name, Space::Buffer { writable: lookup.mode != Mode::Read }, &lookup.layout)
            });
            let memories = memories.collect();
            let element = define("element", &types, |params| {
                trace_steps(&steps, ranges.into_iter().map(|range| params[range].to_vec()), memories)
            });
            let pair = record(|recorder| Ok(recorder.unit(element)?.results.repeat(2)));
            let combine = combine.map(|combine| define("combine", &pair, combine));
            (numbers, element, combine, check.map(|check| define("check", &pair, check)))
        })?;
        let mut parameters = Vec::new();
        for function in [element].into_iter().chain(combine).chain(check) {
            numbers_to_parameters(&mut module, function, numbers, &mut parameters);
        }
        Ok(Self { source, code: ChainCode { module, element, combine, check }, inputs, lookups, parameters })
    }

    /// Launches `threads` threads of the kernel that `template` builds for `walk`.
    #[track_caller]
    pub fn launch(&self, template: &dyn KernelTemplate, walk: &OperandWalk, threads: usize) -> Result<()> {
        static KERNELS: KernelCache<Key, Kernel> = KernelCache::new();
        let (stream, key) = (&*self.source.stream, (self.code.clone(), walk.form(), template.key()));
        stream.device().usable()?;
        let kernel = KERNELS.get_or_build(key, |key| build(key, template))?;
        let words = walk.map.words();
        let mut arguments = vec![Argument::bytes(&self.parameters)];
        arguments.extend(self.lookups.iter().map(|lookup| Argument::span(lookup.span, lookup.mode)));
        arguments.push(Argument::bytes(&words));
        arguments.extend(walk.buffers());
        kernel.compile(stream.device())?.launch_with(stream, Shape::new(threads), &arguments)
    }
}

fn build((code, form, (name, _)): &Key, template: &dyn KernelTemplate) -> Result<Kernel> {
    let block = template.block_threads().map(|threads| [threads as u64, 1, 1]);
    let attributes = Attributes { name, block, fuse: true };
    let module =
        trace_onto(code.module.clone(), attributes, || template.trace(code, &Walker::declare(form)))?;
    Ok(Kernel::from_module(module, false))
}

pub(super) fn declare(name: &str, space: Space, element: &Layout) -> MemoryId {
    record(|recorder| recorder.declare(name, space, element))
}

/// A function whose first instruction after its parameters is a zero, for the loads of its numbers.
fn define(name: &str, params: &[Type], body: impl FnOnce(&[Node]) -> Vec<Node>) -> FunctionId {
    let params = record(|recorder| recorder.begin_unit(name, params));
    record(|recorder| recorder.value(Node::of(0u32)));
    let results = body(&params);
    record(|recorder| recorder.end_unit(&results))
}

fn call(unit: FunctionId, operands: &[Node]) -> Vec<Node> {
    record(|recorder| recorder.call(unit, operands))
}

/// Makes the constants of a function loads from `numbers`, and appends their values to `bytes`. A closure's
/// captured numbers cannot be told from its literals, and must not cost a compile each time that they change.
fn numbers_to_parameters(module: &mut Module, id: FunctionId, numbers: MemoryId, bytes: &mut Vec<u8>) {
    let function = &mut module.functions[id.index()];
    let zero = Value::new(function.params.len());
    // These are much cheaper as constants.
    let mut is_kept = vec![false; function.len()];
    for value in function.values() {
        match function.op(value) {
            Op::Binary(Binary::Shl | Binary::Shr, _, count) => is_kept[count.index()] = true,
            op if let Some(address) = op.address() => is_kept[address.index.index()] = true,
            _ => {}
        }
    }
    for value in function.values().skip(zero.index() + 1) {
        if let Some(constant) = function.constant(value)
            && constant.ty() != Type::Bool
            && !is_kept[value.index()]
            && bytes.len() < MAX_PARAMETERS * 8
        {
            function.set_op(
                value,
                Op::Load(Address { memory: numbers, index: zero, stride: 0, offset: bytes.len() as u32 }),
            );
            bytes.extend(constant.bits().to_le_bytes());
        }
    }
    module.memories[numbers.index()].element_size = bytes.len() as u32;
}
