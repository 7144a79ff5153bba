//! How a block's threads are shared out among points and tasks.

/// Threads whose accesses of one unit shared memory serves at once.
pub(super) const ROW_UNITS: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct WaveBlock {
    pub points: u32,
    pub warps: u32,
    pub warp_size: u32,
}

impl WaveBlock {
    pub fn threads(self) -> u32 {
        self.warps * self.warp_size
    }

    /// Rows of a wave that a warp does at once.
    pub fn rows_per_step(self) -> usize {
        (self.warp_size / self.points) as usize
    }

    /// Stripes in a row of shared memory.
    pub fn stripes(self) -> u32 {
        (ROW_UNITS.min(self.warp_size) / self.points).max(1)
    }
}
