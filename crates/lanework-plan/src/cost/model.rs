//! Turns a description into a time.

use super::calibration::Calibration;
use super::description::{Effort, KernelDescription, Phase, PlanDescription, Traffic};
use super::work::WorkCount;
use crate::target::{Target, WIDEST_ACCESS};

/// Each has a quarter of a multiprocessor's registers and arithmetic units, and its own warps.
const SCHEDULERS: u32 = 4;
/// Shared memory that the system takes from each block.
pub(crate) const RESERVED_BYTES: u64 = 1024;
/// The cache beside shared memory has this much, and grows in such steps by what the blocks leave.
const LEAST_CACHE_BYTES: u64 = 28 << 10;
const CACHE_STEP_BYTES: u64 = 32 << 10;
/// With fewer registers to spare, the vendor's compiler cannot start loads early.
const SPARE_REGISTERS: u32 = 10;

/// The prices on one device. Cycles are those of one multiprocessor.
#[derive(Clone, Copy)]
pub(crate) struct CostModel {
    pub target: Target,
    fitted: Calibration,
}

impl PlanDescription {
    /// The estimated time of a point, when there are enough to fill the device.
    pub fn seconds(&self, calibration: &Calibration) -> f64 {
        let model = CostModel { target: self.target, fitted: *calibration };
        calibration.throttling
            * model.seconds_of(self.kernels.iter().map(|kernel| model.cycles(kernel)).sum())
    }
}

/// The cycles of things that go on side by side: a little more than the greatest, since they do not overlap fully.
fn overlapped<const N: usize>(cycles: [f64; N]) -> f64 {
    cycles.iter().map(|cycles| cycles.powi(3)).sum::<f64>().cbrt()
}

impl CostModel {
    pub fn new(target: &Target) -> Self {
        Self { target: *target, fitted: Calibration::FITTED }
    }

    /// The model that first ranks the settings of a waves plan. The prices of its table and of scattered rows are too rough for
    /// that: they favour blocks of many points, which can be three times slower.
    pub fn for_settings(&self) -> Self {
        Self {
            fitted: Calibration { table_latency: 0.0, scattered_byte_cycles: 0.0, ..self.fitted },
            ..*self
        }
    }

    pub fn describe(&self, kernels: Vec<KernelDescription>) -> PlanDescription {
        PlanDescription { target: self.target, kernels }
    }

    /// Cycles for one point.
    pub fn cycles(&self, kernel: &KernelDescription) -> f64 {
        let Traffic { read, written, spilled } = kernel.traffic;
        let on_chip = self.cycles_on_chip(kernel);
        let moving = self.memory_cycles(read + written) + self.fitted.byte_cycles * spilled;
        self.fitted.launch_cycles + on_chip.max(moving) + self.fitted.memory_exposed * on_chip.min(moving)
    }

    /// The device's time, when all its multiprocessors share work that would take one of them `cycles`.
    pub fn seconds_of(&self, cycles: f64) -> f64 {
        cycles / (1e6 * f64::from(self.target.rates.megahertz) * f64::from(self.target.processors))
    }

    /// Those of them that neither its launch nor its traffic takes.
    pub fn cycles_on_chip(&self, kernel: &KernelDescription) -> f64 {
        let fitted = &self.fitted;
        let is_shared = kernel.phases.iter().any(|phase| phase.has_barrier);
        let (start, doubling_code) = match (is_shared, kernel.overlaps) {
            (false, _) => (fitted.start_latency, fitted.doubling_code),
            (true, false) => (fitted.shared_start_latency, fitted.doubling_code),
            (true, true) => (fitted.overlapped_start_latency, fitted.mixed_doubling_code),
        };
        let (mut all, mut alone) = (Effort::default(), start);
        kernel.phases.iter().for_each(|phase| all += &phase.all);
        let barrier = fitted.barrier_latency + fitted.barrier_warp_latency * f64::from(kernel.warps);
        let table_wait = fitted.table_latency * self.table_misses(kernel, all.table_reads);
        for Phase { all, longest, has_barrier } in &kernel.phases {
            let waits = table_wait * longest.steps + if *has_barrier { barrier } else { 0.0 };
            let [double, issue, path] = self.units(all, kernel.stripes);
            alone += overlapped([double, issue, path, self.latency(longest) + waits]);
        }
        // The scheduler with the most warps sets the pace. Few blocks do not even each other out, as each waits at its
        // own barriers.
        let blocks = f64::from(kernel.blocks);
        let excess = |warps: u32| f64::from(warps.next_multiple_of(SCHEDULERS)) / f64::from(warps) - 1.0;
        let of_one = if is_shared { excess(kernel.warps) / blocks } else { 0.0 };
        let uneven = 1.0 + excess(kernel.blocks * kernel.warps).max(of_one);
        let [double, issue, path] = self.units(&all, kernel.stripes);
        let scattered =
            f64::from(kernel.points * u32::from(is_shared)) * (kernel.traffic.read + kernel.traffic.written);
        let busy =
            overlapped([uneven * double, uneven * issue, path + fitted.scattered_byte_cycles * scattered]);
        let block = (busy * (1.0 - blocks.powi(-2)).sqrt()).hypot(alone / blocks);

        let fit =
            |registers| kernel.blocks <= self.resident_blocks(kernel.warps, kernel.shared_bytes, registers);
        let slowdown = match (fit(kernel.registers), fit(kernel.registers + SPARE_REGISTERS)) {
            (false, _) => fitted.squeezed_slowdown,
            (true, false) => fitted.tight_slowdown,
            (true, true) => 1.0,
        };
        let misses = (3.0 * (kernel.code / fitted.cached_code - 1.0)).clamp(0.0, 1.0);
        let fetching = kernel.code / doubling_code + misses * fitted.uncached_share;
        slowdown * block * (1.0 + fetching) / f64::from(kernel.points)
    }

    /// The share of a block's reads of its table that the cache does not serve.
    fn table_misses(&self, kernel: &KernelDescription, reads: f64) -> f64 {
        let read_bytes = WIDEST_ACCESS * self.target.warp_size / kernel.points;
        let taken = u64::from(kernel.blocks) * (kernel.shared_bytes + RESERVED_BYTES);
        let left = u64::from(self.target.multiprocessor_shared_bytes).saturating_sub(taken);
        let cache = LEAST_CACHE_BYTES + left / CACHE_STEP_BYTES * CACHE_STEP_BYTES;
        let crowding = (reads * f64::from(read_bytes) / cache as f64).powi(2);
        crowding / (1.0 + crowding)
    }

    /// Cycles of the `f64` units, of the schedulers, and of the path to shared memory and the cache.
    pub(super) fn units(&self, effort: &Effort, stripes: u32) -> [f64; 3] {
        let fitted = &self.fitted;
        let rows = |space: usize| {
            fitted.row_read * effort.rows_read[space] + fitted.row_write * effort.rows_written[space]
        };
        let path = fitted.table_read * effort.table_reads
            + rows(0) * (1.0 + fitted.stripe_clashes * f64::from(stripes.ilog2()))
            + rows(1) * fitted.scratch_slowdown * f64::from(stripes).sqrt();
        let double = fitted.kept * effort.doubles * self.f64_slowdown() * self.warp_cycles();
        [double, self.issue(effort), path]
    }

    /// Cycles of the schedulers.
    pub fn issue(&self, effort: &Effort) -> f64 {
        let instructions =
            self.fitted.kept * effort.instructions + self.fitted.step_instructions * effort.steps;
        instructions * self.warp_cycles()
    }

    /// Cycles from start to end, for a warp that has the multiprocessor to itself.
    pub fn latency(&self, effort: &Effort) -> f64 {
        let (fitted, each) = (&self.fitted, f64::from(SCHEDULERS) * self.warp_cycles());
        fitted.step_latency * effort.steps
            + fitted.scratch_latency * effort.scratch_waits
            + fitted.kept * effort.doubles * (self.f64_slowdown() - 1.0) * each
            + fitted.kept * effort.instructions * each
            + fitted.access_latency * effort.accesses
            + fitted.exposed * effort.chain
    }

    /// The cycles that it takes to move bytes to or from the device's memory.
    pub fn memory_cycles(&self, bytes: f64) -> f64 {
        bytes * self.fitted.byte_cycles.max(self.fitted.memory_slowdown * self.stated_byte_cycles())
    }

    pub(super) fn stated_byte_cycles(&self) -> f64 {
        let Target { processors, rates, .. } = self.target;
        f64::from(processors) * f64::from(rates.megahertz) / (1e3 * f64::from(rates.memory_gigabytes))
    }

    /// Cycles for one thread's work, when every lane has as much.
    pub fn arithmetic_cycles(&self, work: &WorkCount) -> f64 {
        overlapped([work.issued(), work.double() * self.f64_slowdown()]) * self.lane_cycles()
    }

    /// Cycles for an `f32` instruction of one thread.
    pub fn lane_cycles(&self) -> f64 {
        f64::from(self.target.rates.f32_lanes).recip()
    }

    fn warp_cycles(&self) -> f64 {
        f64::from(self.target.warp_size) * self.lane_cycles()
    }

    pub(super) fn f64_slowdown(&self) -> f64 {
        self.target.rates.f64_slowdown.into()
    }

    /// How many blocks of so many warps a multiprocessor holds.
    pub fn resident_blocks(&self, warps: u32, shared_bytes: u64, registers: u32) -> u32 {
        let target = &self.target;
        let whole = u64::from(target.multiprocessor_shared_bytes)
            .max(u64::from(target.max_shared_bytes) + RESERVED_BYTES);
        let by_memory = (whole / (shared_bytes + RESERVED_BYTES)) as u32;
        let warp_registers = registers.next_multiple_of(8) * target.warp_size;
        let by_registers = target.multiprocessor_registers / SCHEDULERS / warp_registers * SCHEDULERS;
        let most_warps = by_registers.min(target.multiprocessor_threads / target.warp_size);
        by_memory.min(most_warps / warps).min(target.multiprocessor_blocks)
    }

    /// The shared bytes with which two blocks fit a multiprocessor, if one block may have more but not all, as through
    /// Vulkan. Much cache is then left for scratch memory.
    pub fn room_for_two_blocks(&self) -> Option<u64> {
        let whole = u64::from(self.target.multiprocessor_shared_bytes);
        let between = whole / 2 + 1..whole.saturating_sub(RESERVED_BYTES);
        between.contains(&self.target.max_shared_bytes.into()).then(|| whole / 2 - RESERVED_BYTES)
    }
}
