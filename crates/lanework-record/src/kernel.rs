//! The entry of a kernel, and what only a kernel can do.

use lanework_ir::{
    Axis, Binary, Builder, Compare, Function, List, Module, Op, Rewriter, Shuffle, Space, Special, Type,
    Value, Vote,
};

use crate::body::OpenFunction;
use crate::error::{Error, Result, require};
use crate::node::Node;
use crate::outline::Outliner;
use crate::recorder::Recorder;

/// No device has more threads in a block.
const MAX_BLOCK_SIDE: u64 = 1024;

impl Recorder {
    /// Starts a kernel, whose arguments are then [declared](Self::declare). `block` is the block size of every
    /// launch, if there is one. It may call the units of `library`, whose arguments come first.
    pub fn kernel(name: &str, block: Option<[u64; 3]>, library: Module) -> Result<Self> {
        let is_possible = |sizes: &[u64; 3]| sizes.iter().all(|size| (1..=MAX_BLOCK_SIDE).contains(size));
        if let Some(sizes) = block.filter(|sizes| !is_possible(sizes)) {
            return Err(Error::Trace(format!(
                "the block of `{name}` is {sizes:?}; each side must be from 1 to {MAX_BLOCK_SIDE}"
            )));
        }
        let block_size = block.map(|sizes| sizes.map(|size| size as u32));
        Ok(Self::new(Module { block_size, ..library }, name, &[], true))
    }

    fn expect_kernel(&self) -> Result<()> {
        if self.is_kernel { self.expect_room() } else { Err(Error::NeedsKernel) }
    }

    /// Starts a step that lets one thread wait for another.
    pub(crate) fn cooperate(&mut self) -> Result<()> {
        self.expect_kernel().map(|()| self.synchronises = true)
    }

    /// A fact about the thread or its launch.
    pub fn special(&mut self, special: Special) -> Result<Node> {
        self.expect_kernel().and_then(|()| self.define(Op::Special(special), None))
    }

    /// The position of the thread in the whole launch, as a `U64`.
    pub fn global_index(&mut self, axis: Axis) -> Result<Node> {
        self.expect_kernel()?;
        let index = global_index(&mut self.body.code, axis);
        Ok(self.body.node(index))
    }

    /// See [`Op::Barrier`].
    pub fn barrier(&mut self) -> Result<()> {
        self.cooperate().and_then(|()| self.push(Op::Barrier, None)).map(drop)
    }

    /// See [`Op::Fence`].
    pub fn fence(&mut self) -> Result<()> {
        self.expect_kernel().and_then(|()| self.push(Op::Fence, None)).map(drop)
    }

    /// See [`Op::Shuffle`].
    pub fn shuffle(&mut self, kind: Shuffle, value: Node, lane: Node) -> Result<Node> {
        self.cooperate().and(lane.expect(Type::U32, "a lane"))?;
        let op = Op::Shuffle(kind, self.value(value)?, self.value(lane)?);
        self.define(op, None)
    }

    /// See [`Op::Vote`].
    pub fn vote(&mut self, kind: Vote, condition: Node) -> Result<Node> {
        self.cooperate().and(condition.expect(Type::Bool, "a condition"))?;
        let op = Op::Vote(kind, self.value(condition)?);
        self.define(op, None)
    }

    /// Ends the arm by ending the thread.
    pub fn exit(&mut self) -> Result<()> {
        self.expect_kernel()?;
        require!(self.callers.is_empty(), "the unit `{}` cannot end the thread", self.code().name);
        self.push(Op::Return(List::default()), None).map(drop)
    }

    /// Ends a kernel. Unless the threads of a block rely on each other, those past the launch's size do nothing.
    pub fn finish_kernel(mut self) -> Result<Module> {
        require!(self.is_kernel, "a function of one point is no kernel");
        self.expect_top_level()?;
        if !self.has_left() {
            self.exit()?;
        }
        let OpenFunction { code, stretches, amendments, .. } =
            std::mem::replace(&mut self.body, OpenFunction::new("", &[]));
        let mut recorded = amendments.applied_to(code.into_function(Vec::new()))?;
        if !self.guards.is_empty() {
            require!(stretches.is_empty(), "calls that are recorded in place cannot have guards");
            (self.module, recorded) = crate::guards::resolve(&self.module, &recorded, &self.adopted);
        }
        let parts = without_last_block(&mut recorded);
        let mut rewriter = Rewriter::new(&recorded);
        if !is_cooperative(&self.module, &recorded) {
            let is_used = |axis| {
                self.module.block_size.is_none()
                    && recorded.ops().any(|op| op == Op::Special(Special::ThreadIndex(axis)))
            };
            stop_surplus_threads(&mut rewriter.out, is_used);
        }
        let mut outliner = Outliner::new(&mut self, &recorded);
        parts.into_iter().for_each(|part| outliner.copy(&mut rewriter, part, &stretches));
        self.module.add_function(rewriter.finish());
        self.into_kernel()
    }
}

/// To leave a block that ends the kernel is to return. Makes it so, and gives the instructions around its brackets.
fn without_last_block(entry: &mut Function) -> [std::ops::Range<usize>; 2] {
    let mut last = entry.values().rev().map(|value| entry.op(value));
    let block = match (last.next(), last.next()) {
        (Some(Op::Return(_)), Some(Op::End(opener))) if entry.op(opener) == Op::Block => opener,
        _ => return [0..entry.len(), 0..0],
    };
    for value in entry.values() {
        if matches!(entry.op(value), Op::Break(region, _) if region == block) {
            entry.set_op(value, Op::Return(List::default()));
        }
    }
    [0..block.index(), block.index() + 1..entry.len() - 2]
}

/// Whether the threads of a block rely on each other, so that all of them must run.
fn is_cooperative(module: &Module, entry: &Function) -> bool {
    let mut ops =
        module.functions.iter().chain([entry]).flat_map(|code| code.values().map(|value| code.op(value)));
    module.memories.iter().any(|memory| matches!(memory.space, Space::Shared { .. } | Space::DynamicShared))
        || ops.any(|op| matches!(op, Op::Barrier | Op::Shuffle(..) | Op::Vote(..)))
}

fn global_index(builder: &mut Builder, axis: Axis) -> Value {
    let [block, size, thread] =
        [Special::BlockIndex, Special::BlockSize, Special::ThreadIndex].map(|special| {
            let narrow = builder.special(special(axis));
            builder.cast(narrow, Type::U64)
        });
    let first = builder.binary(Binary::Mul, block, size);
    builder.binary(Binary::Add, first, thread)
}

/// Makes the threads that only fill up the last block return at once.
fn stop_surplus_threads(builder: &mut Builder, is_used: impl Fn(Axis) -> bool) {
    let stop_along = |builder: &mut Builder, axes: &[Axis]| {
        let mut any = None;
        for &axis in axes {
            let (index, extent) = (global_index(builder, axis), builder.special(Special::Extent(axis)));
            let is_surplus = builder.compare(Compare::Le, extent, index);
            any = Some(any.map_or(is_surplus, |any| builder.binary(Binary::Or, any, is_surplus)));
        }
        any.into_iter()
            .for_each(|any| builder.jump_if(any, |builder| _ = builder.push_listed(&[], Op::Return)));
    };
    // A kernel that does not look along y or z is mostly launched in blocks that have no surplus there.
    let (used, unused): (Vec<_>, Vec<_>) = [Axis::Y, Axis::Z].into_iter().partition(|&axis| is_used(axis));
    let sides = Vec::from_iter(unused.iter().map(|&axis| builder.special(Special::BlockSize(axis))));
    if let Some(sides) = sides.into_iter().reduce(|a, b| builder.binary(Binary::Or, a, b)) {
        let one = builder.constant(1u32);
        let is_thick = builder.compare(Compare::Ne, sides, one);
        let stop_along_unused = |builder: &mut Builder| {
            unused.chunks(1).for_each(|axis| stop_along(builder, axis));
            Vec::new()
        };
        builder.if_else(is_thick, stop_along_unused, |_| Vec::new());
    }
    stop_along(builder, &[&used[..], &[Axis::X]].concat());
}
