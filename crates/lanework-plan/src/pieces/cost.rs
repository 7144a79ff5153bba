//! What a piece costs one point on a GPU, in the time of one arithmetic instruction.

use std::collections::BTreeSet;

use lanework_ir::{Function, Op, Unary, Value};

use super::body::work;

/// Reading a value from main memory.
pub(super) const TRANSFER: u64 = 30;
/// Reading a value of an earlier piece, with a share of writing it: most are read by more than one piece.
pub(super) const PASSING: u64 = TRANSFER * 3 / 2;
/// One load or store of a spilled value.
const SPILL: u64 = 30;
/// The 32-bit registers that are left for values, of a thread's 255.
const REGISTER_WORDS: u32 = 210;
/// The prologue of a kernel, and its share of a launch.
const KERNEL: u64 = 150;

/// The cost of a kernel with one thread a point. Its stores are counted with the loads that read them.
pub(crate) fn of_kernel(kernel: &Function) -> u64 {
    let each = kernel.values().map(|value| match kernel.op(value) {
        Op::Load(_) => PASSING,
        op => work(op),
    });
    KERNEL + each.sum::<u64>() + SPILL * spills(kernel)
}

/// The loads and stores of spilled values, if the one needed latest always leaves the registers.
fn spills(kernel: &Function) -> u64 {
    let words = |value: Value| kernel.ty(value).size().div_ceil(4);
    let mut uses = vec![Vec::new(); kernel.len()];
    for value in kernel.values().rev() {
        for_each_register(kernel, value, |operand| uses[operand.index()].push(value));
    }
    // The values in registers, each after its next use.
    let mut held = BTreeSet::new();
    let mut stored = vec![false; kernel.len()];
    let (mut used_words, mut spills) = (0, 0);
    for value in kernel.values() {
        let mut touched = vec![value];
        for_each_register(kernel, value, |operand| touched.push(operand));
        touched.sort_unstable();
        touched.dedup();
        for touched in touched {
            if held.remove(&(value, touched)) {
                used_words -= words(touched);
            } else if touched != value {
                spills += 1;
            }
            let uses = &mut uses[touched.index()];
            while uses.pop_if(|next| *next == value).is_some() {}
            if let Some(&next) = uses.last() {
                held.insert((next, touched));
                used_words += words(touched);
            }
        }
        while used_words > REGISTER_WORDS
            && let Some((_, evicted)) = held.pop_last()
        {
            used_words -= words(evicted);
            spills += u64::from(!std::mem::replace(&mut stored[evicted.index()], true));
        }
    }
    spills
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
