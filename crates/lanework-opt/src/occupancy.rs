//! Asks for many resident blocks where that costs no spills.

use std::ops::RangeInclusive;

use lanework_ir::{Module, Op, Type};

use crate::peak_live;

/// Threads on one multiprocessor, which leaves each 40 registers.
const RESIDENT_THREADS: u64 = 1536;

/// Live values that fit those registers, when none is an `f64`.
const FEW_VALUES: usize = 24;

const BLOCK_THREADS: RangeInclusive<u64> = 128..=512;

/// A block that waits at a barrier needs other blocks to hide the wait. Left to itself, a GPU's compiler spends
/// the registers for them on starting loads early.
pub(crate) fn request_resident_blocks(module: &mut Module) {
    let Some(sides) = module.block_size.filter(|_| module.resident_blocks.is_none()) else { return };
    let (threads, entry) =
        (sides.into_iter().fold(1u64, |all, side| all.saturating_mul(side.into())), module.entry());
    if BLOCK_THREADS.contains(&threads)
        && entry.values().any(|value| entry.op(value) == Op::Barrier)
        && entry.values().all(|value| entry.try_ty(value) != Some(Type::F64))
        && peak_live(entry) <= FEW_VALUES
    {
        module.resident_blocks = Some((RESIDENT_THREADS / threads) as u32);
    }
}

#[cfg(test)]
mod tests {
    use lanework_ir::Builder;

    use super::*;

    fn requested(block_size: [u32; 3], op: Op) -> Option<u32> {
        let (mut builder, mut module) = (Builder::new("k", &[]), Module::default());
        builder.push(op, None);
        module.add_function(builder.finish(&[]));
        module.block_size = Some(block_size);
        request_resident_blocks(&mut module);
        module.resident_blocks
    }

    #[test]
    fn only_a_light_kernel_with_a_barrier_asks() {
        assert_eq!(requested([16, 16, 1], Op::Barrier), Some(6));
        assert_eq!(requested([16, 16, 1], Op::Fence), None);
        assert_eq!(requested([1024, 1, 1], Op::Barrier), None);
    }
}
