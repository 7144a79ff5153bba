//! Estimates how long a block takes, from the work of each warp between barriers.
//!
//! The constants describe one multiprocessor of an H100. Other cards differ in scale more than in balance.

use super::tasks::Tasks;
use super::wave::{Column, Wave};
use super::{Layout, table};
use crate::Target;

const REGISTERS: u32 = 65_536;
const MAX_RESIDENT_WARPS: u32 = 64;
const MAX_RESIDENT_BLOCKS: u32 = 32;
/// Shared memory that the system takes from each block.
const RESERVED_BYTES: u64 = 1024;
/// Instructions and cycles to fetch a step and jump to its code.
const STEP_INSTRUCTIONS: f64 = 25.0;
const STEP_LATENCY: f64 = 150.0;
const BARRIER_LATENCY: f64 = 40.0;
/// Cycles from the end of one block to the first step of the next.
const START_LATENCY: f64 = 1200.0;
const SCRATCH_LATENCY: f64 = 500.0;

/// What one warp needs for some steps, in cycles.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    /// Of the multiprocessor's `f64` units.
    double: f64,
    /// Of its schedulers.
    issue: f64,
    /// Of its path to shared memory and the cache.
    memory: f64,
    /// From start to end, with the multiprocessor to itself.
    pub latency: f64,
}

/// The demand of a step that does `rows` rows of a wave.
pub(super) fn step(tasks: &Tasks, wave: &Wave, rows: usize, layout: Layout) -> Demand {
    let kind = &tasks.kinds[wave.case.kind as usize];
    let members = wave.case.members.len() as f64;
    let quarters = (rows as f64 * f64::from(layout.points) / 8.0).ceil();
    let conflicts = 1.0 + 0.06 * f64::from(layout.stripes().ilog2().pow(2));
    let (mut memory, mut accesses, mut waits) = (0.0, 0.0, 0.0);
    for (column, &units) in wave.case.columns.iter().zip(&wave.units) {
        let slowdown = if column.is_spilled() { 4.0 * f64::from(layout.stripes()).sqrt() } else { conflicts };
        memory += f64::from(units) * quarters * slowdown;
        accesses += f64::from(units) + 2.0;
        if column.is_spilled() && !matches!(column, Column::Written { .. }) {
            waits = SCRATCH_LATENCY;
        }
    }
    memory += 4.0 * table::row_units(&wave.case) as f64;
    let signs = wave.case.members.iter().map(|member| member.varying_signs()).sum::<usize>() as f64;
    let double = members * kind.work.double();
    let instructions = members * kind.work.total() + accesses + signs + STEP_INSTRUCTIONS;
    let busy = instructions + 1.5 * double + memory / 2.0;
    Demand {
        double: double / 2.0,
        issue: instructions / 4.0,
        memory,
        latency: STEP_LATENCY + waits + busy.hypot(kind.latency),
    }
}

/// The registers that a thread needs for a wave.
pub(super) fn registers(tasks: &Tasks, wave: &Wave) -> u32 {
    let kind = &tasks.kinds[wave.case.kind as usize];
    let each = (2.0 * kind.work.total().sqrt()).min(80.0) as u32;
    (36 + each * wave.case.members.len() as u32).min(255)
}

/// How many blocks a multiprocessor holds.
pub(super) fn resident_blocks(target: &Target, layout: Layout, shared_bytes: u64, registers: u32) -> u32 {
    let by_memory = (u64::from(target.max_shared_bytes) + RESERVED_BYTES) / (shared_bytes + RESERVED_BYTES);
    let by_registers = REGISTERS / (registers.next_multiple_of(8) * layout.threads());
    (by_memory as u32).min(by_registers).min(MAX_RESIDENT_WARPS / layout.warps).min(MAX_RESIDENT_BLOCKS)
}

/// A run of rows of a wave, which one warp does at once.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub wave: usize,
    pub first_row: usize,
    pub warp: usize,
}

/// Shares out the work of a block among its warps.
pub(super) struct Timeline {
    layout: Layout,
    /// The work of all warps, and the time of the slowest in each level.
    total: Demand,
    /// Each warp's work so far, which breaks ties so that all schedulers get their share.
    history: Vec<f64>,
}

impl Timeline {
    pub fn new(layout: Layout) -> Self {
        let total = Demand { latency: START_LATENCY, ..Demand::default() };
        Self { layout, total, history: vec![0.0; layout.warps as usize] }
    }

    /// Gives each step of a level, longest first, to the warp that has the least to do.
    pub fn add_level(&mut self, tasks: &Tasks, waves: &[&Wave], mut assign: impl FnMut(Step)) {
        let (layout, height) = (self.layout, self.layout.rows_per_step());
        let mut order: Vec<_> =
            waves.iter().map(|wave| step(tasks, wave, height, layout)).enumerate().collect();
        order.sort_by(|a, b| b.1.latency.total_cmp(&a.1.latency));
        let mut loads = vec![0.0f64; self.history.len()];
        for (wave, full) in order {
            for first_row in (0..waves[wave].rows).step_by(height) {
                let rows = waves[wave].rows - first_row;
                let demand = if rows < height { step(tasks, waves[wave], rows, layout) } else { full };
                let key = |&warp: &usize| (loads[warp].to_bits(), self.history[warp].to_bits());
                let warp = (0..loads.len()).min_by_key(key).expect("a block has a warp");
                loads[warp] += demand.latency;
                self.history[warp] += demand.issue;
                self.total.double += demand.double;
                self.total.issue += demand.issue;
                self.total.memory += demand.memory;
                assign(Step { wave, first_row, warp });
            }
        }
        self.total.issue += f64::from(layout.warps) * STEP_INSTRUCTIONS / 4.0;
        self.total.latency += loads.into_iter().fold(0.0, f64::max) + BARRIER_LATENCY;
    }

    /// Cycles of a multiprocessor for one point, when it holds `resident` blocks.
    pub fn cycles(&self, resident: u32) -> f64 {
        let Demand { double, issue, memory, latency } = self.total;
        let cube = |cycles: f64| cycles * cycles * cycles;
        let busy = cube(double) + cube(issue) + cube(memory);
        (busy + cube(latency / f64::from(resident))).cbrt() / f64::from(self.layout.points)
    }
}
