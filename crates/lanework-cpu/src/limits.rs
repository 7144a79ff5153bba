//! The limits of the device.

use lanework_backend::Limits;

use crate::lanes::WARP_SIZE;
use crate::team::Team;

// These are at least any GPU's, so that what runs there can be tested here.
pub(crate) const MAX_BLOCK_THREADS: u32 = 1024;
pub(crate) const SHARED_BYTES: u32 = 256 << 10;
pub(crate) const LOCAL_BYTES: u32 = 512 << 10;
const PARAMETER_BYTES: u32 = 32 << 10;

pub(crate) fn limits() -> Limits {
    Limits {
        multiprocessors: Team::shared().size() as u32,
        warp_size: WARP_SIZE,
        block_threads: MAX_BLOCK_THREADS,
        block: [MAX_BLOCK_THREADS; 3],
        grid: [i32::MAX as u32; 3],
        shared_bytes: SHARED_BYTES,
        multiprocessor_shared_bytes: SHARED_BYTES,
        multiprocessor_threads: MAX_BLOCK_THREADS,
        multiprocessor_blocks: MAX_BLOCK_THREADS / WARP_SIZE,
        multiprocessor_registers: 0,
        block_registers: 0,
        local_bytes: LOCAL_BYTES,
        parameter_bytes: PARAMETER_BYTES,
    }
}
