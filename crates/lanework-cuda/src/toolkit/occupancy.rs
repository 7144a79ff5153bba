//! How many blocks a multiprocessor holds at a time, and why no more.

use std::fmt;

use lanework_backend::{Error, Result};

const WARP_SIZE: u32 = 32;
const BLOCK_THREADS: u32 = 1024;
/// A multiprocessor has four schedulers, each with its own registers.
const SCHEDULERS: u32 = 4;
const SCHEDULER_REGISTERS: u32 = 16 * 1024;
/// A warp's registers come in multiples of this.
const REGISTER_UNIT: u32 = 256;

/// How full a kernel keeps a multiprocessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Blocks at a time; 0 if the kernel cannot be launched so.
    pub blocks: u32,
    /// Their warps.
    pub warps: u32,
    /// The warps that the multiprocessor has room for.
    pub most_warps: u32,
    /// What there is not enough of for another block.
    pub limit: OccupancyLimit,
}

/// What limits an [`Occupancy`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OccupancyLimit {
    /// The multiprocessor has no room for another block's threads.
    Threads,
    /// It holds only so many blocks, so larger ones would fill it better.
    Blocks,
    /// Its registers are used up.
    Registers,
    /// Its shared memory is used up.
    SharedMemory,
}

impl fmt::Display for OccupancyLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["threads", "blocks", "registers", "shared memory"][*self as usize])
    }
}

impl fmt::Display for Occupancy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { blocks, warps, most_warps, limit } = self;
        write!(
            f,
            "{}% ({warps} of {most_warps} warps, in {blocks} blocks), limited by {limit}",
            100 * warps / most_warps
        )
    }
}

/// The warps, blocks and KiB of shared memory that one multiprocessor of an architecture holds.
fn capacity(capability: u32) -> Option<[u32; 3]> {
    Some(match capability {
        75 => [32, 16, 64],
        80 => [64, 32, 164],
        86 => [48, 16, 100],
        87 => [48, 16, 164],
        89 => [48, 24, 100],
        90 | 100 | 103 => [64, 32, 228],
        110 => [48, 24, 228],
        120 | 121 => [48, 24, 100],
        _ => return None,
    })
}

/// The occupancy of blocks of `threads` threads, each with `registers`, that have `shared_bytes` in all.
pub fn occupancy(target: &str, registers: u32, threads: u32, shared_bytes: u64) -> Result<Occupancy> {
    let capability = super::capability(target)?;
    let unknown = || Error::Unsupported(format!("the size of a multiprocessor of {target} is not known"));
    let [most_warps, most_blocks, shared_kib] = capacity(capability).ok_or_else(unknown)?;
    if !(1..=BLOCK_THREADS).contains(&threads) {
        return Err(Error::Invalid(format!("a block has 1 to {BLOCK_THREADS} threads, not {threads}")));
    }
    let warps = threads.div_ceil(WARP_SIZE);
    let warp_registers = registers.max(1).saturating_mul(WARP_SIZE).div_ceil(REGISTER_UNIT);
    let (system_bytes, unit) = if capability >= 80 { (1024, 128) } else { (0, 256) };
    let shared_units = shared_bytes.saturating_add(system_bytes).div_ceil(unit).max(1);
    let allowances = [
        (most_warps / warps, OccupancyLimit::Threads),
        (most_blocks, OccupancyLimit::Blocks),
        (
            SCHEDULER_REGISTERS / REGISTER_UNIT / warp_registers * SCHEDULERS / warps,
            OccupancyLimit::Registers,
        ),
        ((u64::from(shared_kib) * 1024 / unit / shared_units) as u32, OccupancyLimit::SharedMemory),
    ];
    let (blocks, limit) = allowances.into_iter().min_by_key(|&(blocks, _)| blocks).unwrap_or(allowances[0]);
    Ok(Occupancy { blocks, warps: blocks * warps, most_warps, limit })
}

#[cfg(test)]
mod tests {
    use super::OccupancyLimit::*;
    use super::*;

    #[test]
    fn the_scarcest_resource_is_named() {
        let of = |target, registers, threads, shared| {
            occupancy(target, registers, threads, shared).map(|found| (found.blocks, found.limit))
        };
        assert_eq!(of("sm_90", 32, 256, 0), Ok((8, Threads)));
        assert_eq!(of("sm_90", 16, 32, 0), Ok((32, Blocks)));
        assert_eq!(of("sm_90a", 33, 256, 0), Ok((6, Registers)));
        assert_eq!(of("sm_90", 255, 512, 0), Ok((0, Registers)));
        assert_eq!(of("sm_90", 32, 128, 114 << 10), Ok((1, SharedMemory)));
        assert_eq!(of("sm_75", 32, 128, 32 << 10), Ok((2, SharedMemory)));
        assert_eq!(of("sm_86", 32, 128, u64::MAX), Ok((0, SharedMemory)));
        assert!(
            of("sm_90", 32, 0, 0).is_err()
                && of("sm_90 -o x", 32, 32, 0).is_err()
                && of("sm_70", 32, 32, 0).is_err()
        );
    }
}
