//! A gang keeps the copies of each local value side by side, so that they load as a vector. For that, each byte must
//! always be part of the same value.

use std::collections::BTreeSet;

use lanework_ir::{Module, Op, Space};

fn common_divisor(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// Whether two accesses of a local memory may overlap, other than by being the same.
pub(super) fn are_mixed(module: &Module) -> bool {
    let mut accesses = Vec::new();
    // For each memory, what divides every distance that an index can move an access by.
    let mut periods = vec![0u64; module.memories.len()];
    for function in &module.functions {
        for value in function.values() {
            let (at, ty) = match function.op(value) {
                Op::Load(at) => (at, function.ty(value)),
                Op::Store(at, stored) => (at, function.ty(stored)),
                _ => continue,
            };
            if let Space::Local { .. } = module[at.memory].space {
                let (period, stride) = (&mut periods[at.memory.index()], u64::from(at.stride));
                let index = function.constant(at.index).map(|index| index.bits());
                *period = if index.is_some() { *period } else { common_divisor(*period, stride) };
                let byte = index.unwrap_or(0).saturating_mul(stride).saturating_add(at.offset.into());
                accesses.push((at.memory, byte, u64::from(ty.size())));
            }
        }
    }
    for &(memory, _, size) in &accesses {
        let period = &mut periods[memory.index()];
        *period = if period.is_multiple_of(size) { *period } else { common_divisor(*period, size) };
    }
    // Values are aligned, so one that is inside another starts where that would, if its start is rounded down.
    let reduced =
        |memory: lanework_ir::MemoryId, byte: u64| byte.checked_rem(periods[memory.index()]).unwrap_or(byte);
    let places: BTreeSet<_> =
        accesses.iter().map(|&(memory, byte, size)| (memory, reduced(memory, byte), size)).collect();
    places.iter().any(|&(memory, byte, size)| {
        let mut larger = [2, 4, 8].into_iter().filter(|&other| other > size);
        larger.any(|other| places.contains(&(memory, byte / other * other, other)))
    })
}
