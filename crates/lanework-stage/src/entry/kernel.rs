//! Traces a `#[kernel]`.

use lanework_ir::{Axis, Binary, Builder, Compare, Function, Module, Op, SiteId, Space, Special, Value};

use crate::intrinsics::global_index;
use crate::stage::place::Place;
use crate::stage::storage::{Access, Stored};
use crate::trace::{self, Trace, with};
use crate::{DeviceValue, Error, Staged};

/// No device has more threads in a block.
const MAX_BLOCK_SIDE: u64 = 1024;

/// What the `#[kernel]` attribute says.
pub struct Attributes {
    /// The function's name.
    pub name: &'static str,
    /// The block size of every launch.
    pub block: Option<[u64; 3]>,
    /// Whether multiplications may fuse with additions.
    pub fuse: bool,
}

/// Records `body`, which declares the kernel's arguments and calls its staged twin.
pub fn trace(attributes: Attributes, body: fn()) -> Result<Module, Error> {
    trace_onto(Module::default(), attributes, body)
}

/// As [`trace`], for a kernel that calls the functions of `library`.
pub fn trace_onto(library: Module, attributes: Attributes, body: impl FnOnce()) -> Result<Module, Error> {
    let Attributes { name, block, fuse } = attributes;
    let is_possible = |sizes: &[u64; 3]| sizes.iter().all(|size| (1..=MAX_BLOCK_SIDE).contains(size));
    if let Some(sizes) = block.filter(|sizes| !is_possible(sizes)) {
        return Err(Error::Trace(format!(
            "the block of `{name}` is {sizes:?}; each side must be from 1 to {MAX_BLOCK_SIDE}"
        )));
    }
    let block = block.map(|sizes| sizes.map(|size| size as u32));
    let (trace, _) = trace::run(Trace::new(name, &[], true), || {
        with(|trace| (trace.module, trace.is_bridging) = (library, true));
        body();
        with(|trace| trace.push_listed(&[], Op::Return))
    })?;
    let mut module = Module { block_size: block, fuse, ..trace.finish(Vec::new()) };
    let entry = finish_entry(&module);
    module.functions.pop();
    module.add_function(entry);
    Ok(module)
}

/// Declares the next argument, passed by value.
#[track_caller]
pub fn value_argument<T: DeviceValue>(name: &str) -> Staged<T> {
    let layout = T::layout();
    let memory = with(|trace| trace.add_memory(name, Space::Argument, &layout));
    let value = ().load_from(&Place::<Staged<T>>::in_memory(name, memory, layout));
    // Or this line would pass for the caller of the kernel.
    with(|trace| trace.body.builder.site = SiteId::UNKNOWN);
    value
}

/// Declares the next argument, a buffer.
pub fn slice_argument<T: DeviceValue>(name: &str, writable: bool) -> Stored<[Staged<T>]> {
    let layout = T::layout();
    let memory = with(|trace| trace.add_memory(name, Space::Buffer { writable }, &layout));
    Stored::in_memory(Place::whole_memory(name, memory, layout))
}

/// Whether the threads of a block rely on each other, so that all of them must run.
fn is_cooperative(module: &Module) -> bool {
    let entry = module.entry();
    module.memories.iter().any(|memory| matches!(memory.space, Space::Shared { .. } | Space::DynamicShared))
        || entry.values().any(|value| matches!(entry.op(value), Op::Barrier | Op::Shuffle(..) | Op::Vote(..)))
}

/// Makes the threads that only fill up the last block return at once.
fn stop_surplus_threads(builder: &mut Builder) {
    let stop_along = |builder: &mut Builder, axis| {
        let (index, extent) = (global_index(builder, axis), builder.special(Special::Extent(axis)));
        let is_surplus = builder.compare(Compare::Le, extent, index);
        builder.jump_if(is_surplus, |builder| _ = builder.push_listed(&[], Op::Return));
    };
    // Most blocks are one row, which has no surplus along y or z.
    let [height, depth] = [Axis::Y, Axis::Z].map(|axis| builder.special(Special::BlockSize(axis)));
    let (sides, one) = (builder.binary(Binary::Or, height, depth), builder.constant(1u32));
    let has_rows = builder.compare(Compare::Ne, sides, one);
    let stop_beyond_row = |builder: &mut Builder| {
        stop_along(builder, Axis::Y);
        stop_along(builder, Axis::Z);
        Vec::new()
    };
    builder.if_else(has_rows, stop_beyond_row, |_| Vec::new());
    stop_along(builder, Axis::X);
}

/// The traced entry, with its guard, and with a `Return` for each `return` that left the body's block.
fn finish_entry(module: &Module) -> Function {
    let traced = module.entry();
    let mut builder = Builder::new(traced.name.clone(), &[]);
    if !is_cooperative(module) {
        stop_surplus_threads(&mut builder);
    }
    let body = match traced.values().nth_back(1).map(|last| traced.op(last)) {
        Some(Op::End(opener)) if traced.op(opener) == Op::Block => Some(opener),
        _ => None,
    };
    let mut copies: Vec<Value> = Vec::with_capacity(traced.len());
    for value in traced.values() {
        if traced.site(value) != SiteId::UNKNOWN {
            builder.site = traced.site(value);
        }
        copies.push(match traced.op(value) {
            Op::Block if Some(value) == body => value,
            Op::Break(region, _) if Some(region) == body => builder.push_listed(&[], Op::Return),
            Op::End(region) if Some(region) == body => break,
            _ => {
                let op = builder.import(traced, value, |operand| copies[operand.index()]);
                builder.push(op, traced.try_ty(value))
            }
        });
    }
    builder.into_function(Vec::new())
}
