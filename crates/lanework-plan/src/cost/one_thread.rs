//! Describes code that one thread runs from its registers.

use std::collections::BTreeSet;

use lanework_ir::{Function, MemoryId, Op, Unary, Value};

use super::description::{Effort, KernelDescription, Phase, Traffic};
use super::model::CostModel;
use super::work::WorkCount;
use crate::target::Processor;

/// A thread's 32-bit registers.
const MOST_REGISTERS: u32 = 255;
/// Those that hold values before any is spilled.
const SPILLING_REGISTERS: u32 = 210;
/// For indices, and for the slack that the vendor's compiler needs.
const OVERHEAD_REGISTERS: u32 = 16;

/// The registers that an optimised function needs, given its work.
pub(crate) fn registers(function: &Function, work: &WorkCount) -> u32 {
    let words = if 2.0 * work.double() > work.total() { 2 } else { 1 };
    (OVERHEAD_REGISTERS + words * lanework_opt::peak_live(function) as u32).min(MOST_REGISTERS)
}

/// An optimised kernel with one thread a point, before it is lowered. `is_streamed` tells the memories that have other
/// bytes for each point.
pub(crate) fn describe_thread_kernel(
    kernel: &Function,
    threads: u32,
    is_streamed: impl Fn(MemoryId) -> bool,
    model: &CostModel,
) -> KernelDescription {
    let (work, chain) = WorkCount::after_fusing(kernel);
    // The CPU keeps a thread's values in its cache.
    let (words, spilled) = if model.target.processor == Processor::Gpu { allocate(kernel) } else { (0, 0) };
    let registers = (OVERHEAD_REGISTERS + words).min(MOST_REGISTERS);
    let warps = threads.div_ceil(model.target.warp_size);
    let mut traffic = Traffic { spilled: spilled.into(), ..Traffic::default() };
    for value in kernel.values() {
        match kernel.op(value) {
            Op::Load(at) if is_streamed(at.memory) => traffic.read += f64::from(kernel.ty(value).size()),
            Op::Store(at, stored) if is_streamed(at.memory) => {
                traffic.written += f64::from(kernel.ty(stored).size());
            }
            _ => {}
        }
    }
    let longest = Effort { instructions: work.total(), doubles: work.double(), chain, ..Effort::default() };
    let mut phase = Phase { longest, ..Phase::default() };
    (0..warps).for_each(|_| phase.all += &longest);
    KernelDescription {
        points: threads,
        warps,
        blocks: model.resident_blocks(warps, 0, registers).max(1),
        registers,
        shared_bytes: 0,
        stripes: 1,
        code: work.length,
        traffic,
        phases: vec![phase],
    }
}

/// The most registers that hold values, and the bytes that are loaded and stored for spills, if the value that is
/// needed latest always leaves the registers.
fn allocate(kernel: &Function) -> (u32, u32) {
    let words = |value: Value| kernel.ty(value).size().div_ceil(4);
    let mut uses = kernel.table(Vec::new());
    for value in kernel.values().rev() {
        for_each_register(kernel, value, |operand| uses[operand].push(value));
    }
    // The values in registers, each after its next use.
    let mut held = BTreeSet::new();
    let (mut stored, mut touched) = (kernel.table(false), Vec::new());
    let (mut used_words, mut most_words, mut moved_words) = (0, 0, 0);
    for value in kernel.values() {
        touched.push(value);
        for_each_register(kernel, value, |operand| touched.push(operand));
        touched.sort_unstable();
        touched.dedup();
        for touched in touched.drain(..) {
            if held.remove(&(value, touched)) {
                used_words -= words(touched);
            } else if touched != value {
                moved_words += words(touched);
            }
            let uses = &mut uses[touched];
            while uses.pop_if(|next| *next == value).is_some() {}
            if let Some(&next) = uses.last() {
                held.insert((next, touched));
                used_words += words(touched);
            }
        }
        most_words = most_words.max(used_words);
        while used_words > SPILLING_REGISTERS
            && let Some((_, evicted)) = held.pop_last()
        {
            used_words -= words(evicted);
            if !std::mem::replace(&mut stored[evicted], true) {
                moved_words += words(evicted);
            }
        }
    }
    (most_words, 4 * moved_words)
}

/// Visits the values whose registers an instruction reads. Negations and constants are part of an instruction.
fn for_each_register(kernel: &Function, value: Value, mut visit: impl FnMut(Value)) {
    if matches!(kernel.op(value), Op::Unary(Unary::Neg, _)) {
        return;
    }
    kernel.for_each_operand(value, |operand| match kernel.op(operand) {
        Op::Const(_) => {}
        Op::Unary(Unary::Neg, magnitude) => visit(magnitude),
        _ => visit(operand),
    });
}
