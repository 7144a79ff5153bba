//! What a function needs from its launch: where memories lie, how long buffers are, and the launch's context.

use std::collections::BTreeSet;
use std::fmt;
use std::mem::offset_of;

use lanework_backend::LaunchContext;
use lanework_ir::{Axis, FunctionId, MemoryId, Module, Op, PrimaryMap, Space, Special, Value};
use lanework_opt::access::has_short_addresses;

use super::emitter::{Emitter, emit};
use super::operand::{Class, PtxValue};
use super::warp::WARP_SIZE;

/// The last parameter of a kernel.
pub(super) const CONTEXT: &str = "$context";

/// One word from the launch. It displays as the symbol that a kernel finds it by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum LaunchWord {
    Address(MemoryId),
    Length(MemoryId),
    /// The field of [`LaunchContext`] at this offset.
    Context(usize),
}

impl LaunchWord {
    pub const CLAIM: Self = Self::Context(offset_of!(LaunchContext, claim));
    pub const RECORD: Self = Self::Context(offset_of!(LaunchContext, record));
    pub const TAG: Self = Self::Context(offset_of!(LaunchContext, tag));
    pub const PRINTS: Self = Self::Context(offset_of!(LaunchContext, prints));

    fn extent(axis: Axis) -> Self {
        Self::Context(offset_of!(LaunchContext, extent) + size_of::<u64>() * axis as usize)
    }

    pub fn class(self, module: &Module) -> Class {
        match self {
            Self::Address(memory) if has_short_addresses(&module[memory]) => Class::B32,
            _ => Class::B64,
        }
    }
}

impl fmt::Display for LaunchWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(memory) => write!(f, "$memory{}", memory.index()),
            Self::Length(memory) => write!(f, "$length{}", memory.index()),
            Self::Context(offset) => write!(f, "{CONTEXT}+{offset}"),
        }
    }
}

/// For each function, the inputs that it and its callees use.
pub(super) fn of_each_function(module: &Module) -> PrimaryMap<FunctionId, BTreeSet<LaunchWord>> {
    let mut all: PrimaryMap<FunctionId, BTreeSet<LaunchWord>> = PrimaryMap::new();
    for function in &module.functions {
        let mut inputs = BTreeSet::new();
        for op in function.ops() {
            match op {
                Op::Special(Special::Extent(axis)) => inputs.extend([LaunchWord::extent(axis)]),
                Op::Length(memory) if matches!(module[memory].space, Space::Buffer { .. }) => {
                    inputs.insert(LaunchWord::Length(memory));
                }
                Op::Check { .. } => inputs.extend([LaunchWord::CLAIM, LaunchWord::RECORD, LaunchWord::TAG]),
                Op::StopIfFaulted => inputs.extend([LaunchWord::CLAIM, LaunchWord::TAG]),
                Op::Print(..) => inputs.extend([LaunchWord::PRINTS]),
                Op::Call(callee, _) => inputs.extend(&all[callee]),
                _ => inputs.extend(op.address().map(|address| LaunchWord::Address(address.memory))),
            }
        }
        all.push(inputs);
    }
    all
}

impl Emitter<'_> {
    /// A field of the launch's context. A kernel reads it where it is needed, so that it holds no register.
    pub fn context(&mut self, field: LaunchWord) -> PtxValue {
        if self.is_entry {
            self.compute(Class::B64, "ld.param.u64", format_args!("[{field}]"))
        } else {
            self.inputs[&field]
        }
    }

    pub fn input_for_callee(&mut self, input: LaunchWord) -> PtxValue {
        match input {
            LaunchWord::Context(_) => self.context(input),
            LaunchWord::Address(memory) if self.space(memory) == ".param" => {
                let parameter = self.inputs[&input];
                self.compute(Class::B64, "cvta.param.u64", format_args!("{parameter}"))
            }
            _ => self.inputs[&input],
        }
    }

    pub fn special(&mut self, value: Value, special: Special) {
        let d = self.get(value);
        match special {
            Special::ThreadIndex(axis) => emit!(self, "mov.u32 {d}, %tid.{}", axis.name()),
            Special::BlockIndex(axis) => emit!(self, "mov.u32 {d}, %ctaid.{}", axis.name()),
            Special::BlockSize(axis) => emit!(self, "mov.u32 {d}, %ntid.{}", axis.name()),
            Special::BlockCount(axis) => emit!(self, "mov.u32 {d}, %nctaid.{}", axis.name()),
            Special::Lane => emit!(self, "mov.u32 {d}, %laneid"),
            Special::WarpSize => emit!(self, "mov.u32 {d}, {WARP_SIZE}"),
            Special::Extent(axis) => {
                let extent = self.context(LaunchWord::extent(axis));
                self.copy(d, extent);
            }
        }
    }
}
