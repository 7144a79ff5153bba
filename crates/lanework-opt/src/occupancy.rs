//! Asks for many resident blocks where that costs no spills.

use std::ops::RangeInclusive;

use lanework_ir::{Module, Op, Type};

use crate::peak_live;

const BLOCK_THREADS: RangeInclusive<u64> = 128..=512;
/// With this many on a multiprocessor, each has 40 registers.
const RESIDENT_THREADS: u64 = 1536;
const MAX_LIVE_VALUES: usize = 24;

/// Sets [`Module::resident_blocks`] of a kernel with barriers if it is open, the block size is known, and the live
/// values fit the registers that are then left. A warp that waits needs others to hide the wait, and a GPU's compiler,
/// left to itself, spends the registers for them on starting loads early.
pub(crate) fn request_resident_blocks(module: &mut Module) {
    let Some(sides) = module.block_size.filter(|_| module.resident_blocks.is_none()) else { return };
    let (threads, entry) =
        (sides.into_iter().fold(1u64, |all, side| all.saturating_mul(side.into())), module.entry());
    let has_barrier = entry.ops().any(|op| op == Op::Barrier);
    let has_doubles = || entry.values().any(|value| entry.try_ty(value) == Some(Type::F64));
    if BLOCK_THREADS.contains(&threads)
        && has_barrier
        && !has_doubles()
        && peak_live(entry) <= MAX_LIVE_VALUES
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
    fn a_light_kernel_asks_only_if_it_has_a_barrier() {
        assert_eq!(requested([16, 16, 1], Op::Barrier), Some(6));
        assert_eq!(requested([16, 16, 1], Op::Fence), None);
        assert_eq!(requested([1024, 1, 1], Op::Barrier), None);
    }
}
