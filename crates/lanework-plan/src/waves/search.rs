//! Tries settings against the cost model, and keeps the best.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::block::WaveBlock;
use super::levels::{Levels, depth_first};
use super::shapes::Task;
use super::tasks::{Homes, Tasks, UNIT};
use super::timeline::WarpTimeline;
use super::wave::{self, Wave, WaveCase};
use super::{memory, overlap, pairing, registers};
use crate::cost::{CostModel, KernelDescription, Traffic};
use crate::options::WaveSettings;
use crate::target::Processor;

/// The most levels: each costs a barrier, and a step in the table for every warp.
pub(super) const MAX_LEVELS: usize = 4096;
/// The most rounds of merging, unless the user asks for more.
const MERGES: u32 = 2;
/// No merged task has more instructions.
const LONGEST_MERGED: f64 = 2400.0;
/// The registers of this many of the longest cases are measured.
const MEASURED: usize = 3;
/// What the shorter ones are given: division and the math functions need about as many.
const LEAST_REGISTERS: u32 = 56;
/// More groups are tried only while they save this share of the memory, or the records do not fit.
const SAVING: f64 = 0.1;
/// Records that wait long may go to scratch memory, until so many quarters of the shared memory are needed.
const KEPT_QUARTERS: [u64; 2] = [3, 2];

/// A number of groups, its levels, and the peak of units for one point.
#[derive(Clone)]
pub(super) struct Grouping {
    pub groups: u32,
    pub levels: Arc<Levels>,
    units: u64,
}

/// Levels, and their waves with every useful degree of merging.
pub(super) struct Arrangement {
    pub grouping: Grouping,
    pub homes: Homes,
    /// The peak of units in shared memory, for one point.
    pub shared_units: u64,
    /// For each wave, by level: the wave, then the wave merged once, and so on.
    waves: Vec<Vec<Wave>>,
}

/// Settings, and what the model makes of them.
pub(super) struct PricedSettings {
    pub arrangement: Arc<Arrangement>,
    pub block: WaveBlock,
    pub merges: u32,
    pub description: KernelDescription,
    cycles: f64,
}

impl Arrangement {
    /// The waves, by level, each merged only as far as leaves work for half of the warps.
    pub fn waves(&self, block: WaveBlock, merges: u32) -> Vec<&Wave> {
        let enough = block.rows_per_step() * (block.warps as usize).div_ceil(2);
        let degree = |degrees: &[Wave]| degrees[1..].iter().take_while(|wave| wave.rows >= enough).count();
        self.waves.iter().map(|degrees| &degrees[degree(degrees).min(merges as usize)]).collect()
    }
}

/// The cases of some waves, each once.
pub(super) fn distinct_cases<'a>(waves: &[&'a Wave]) -> Vec<&'a WaveCase> {
    let mut seen = FxHashSet::default();
    waves.iter().map(|wave| &wave.case).filter(|&case| seen.insert(case)).collect()
}

pub(super) struct SettingsSearch<'a> {
    tasks: &'a Tasks,
    /// The one that ranks now, and the one with every price.
    model: CostModel,
    whole_model: &'a CostModel,
    given: WaveSettings,
    traffic: Traffic,
    /// The most instructions in the kernel.
    max_code: f64,
    order: Vec<Task>,
    registers: Mutex<FxHashMap<WaveCase, u32>>,
    best: Option<PricedSettings>,
    /// The instructions in the shortest kernel so far, however long.
    pub shortest: Option<f64>,
}

fn powers_of_two(up_to: u32) -> impl Iterator<Item = u32> {
    (0..=up_to.max(1).ilog2()).map(|exponent| 1 << exponent)
}

fn given_or(given: Option<u32>, all: impl Iterator<Item = u32>) -> Vec<u32> {
    given.map_or_else(|| all.collect(), |given| vec![given])
}

impl<'a> SettingsSearch<'a> {
    pub fn new(
        tasks: &'a Tasks,
        model: &'a CostModel,
        given: WaveSettings,
        traffic: Traffic,
        max_code: f64,
    ) -> Self {
        let (order, registers) = (depth_first(tasks), Mutex::default());
        Self {
            tasks,
            model: *model,
            whole_model: model,
            given,
            traffic,
            max_code,
            order,
            registers,
            best: None,
            shortest: None,
        }
    }

    /// The best settings that are likely to fit in `room` units of shared memory. With `spare_scratch`, they may spill
    /// records though all would fit, to make room for more blocks. It runs on the current pool of threads.
    pub fn best(&mut self, room: u64, spare_scratch: bool) -> Option<PricedSettings> {
        self.model = self.whole_model.for_settings();
        let groupings = self.groupings(room);
        let all_points = given_or(self.given.points, powers_of_two(self.model.target.warp_size));
        let fits = |grouping: &Grouping, points: u32, room: u64| grouping.units * u64::from(points) <= room;
        if groupings.iter().any(|grouping| fits(grouping, all_points[0], room)) {
            for grouping in groupings.iter().filter(|grouping| fits(grouping, all_points[0], room)) {
                let arrangement = self.arrange(grouping, Homes::new());
                let fitting = all_points.iter().filter(|&&points| fits(grouping, points, room));
                fitting.for_each(|&points| self.try_points(&arrangement, points));
            }
            let shares = KEPT_QUARTERS.iter().filter(|_| spare_scratch && self.tasks.keeps);
            for limit in Vec::from_iter(shares.map(|quarters| groupings[0].units * quarters / 4)) {
                let spilled = memory::spill(self.tasks, &groupings[0].levels, limit);
                let arrangement = self.arrange(&groupings[0], spilled);
                let fitting =
                    all_points.iter().filter(|&&it| arrangement.shared_units * u64::from(it) <= room);
                fitting.for_each(|&points| self.try_points(&arrangement, points));
            }
            if spare_scratch
                && let Some(half) = self.model.room_for_two_blocks().map(|bytes| bytes / u64::from(UNIT))
                && let Some(&points) = all_points.iter().find(|&&points| !fits(&groupings[0], points, half))
            {
                self.try_spilling(&groupings[0], points, half.min(room));
            }
        } else {
            for grouping in groupings.iter().take(2).chain(groupings.iter().skip(2).last()) {
                all_points.iter().take(4).for_each(|&points| self.try_spilling(grouping, points, room));
            }
        }
        self.try_overlaps(&all_points, room);
        self.best.take()
    }

    /// Each number of groups that is worth trying.
    fn groupings(&self, room: u64) -> Vec<Grouping> {
        let finals = self.tasks.is_final.values().filter(|&&is_final| is_final).count();
        let (mut found, mut least, mut misses) = (Vec::new(), u64::MAX, 0);
        for groups in given_or(self.given.groups, powers_of_two(finals as u32)) {
            let levels = Levels::new(self.tasks, &self.order, groups as usize);
            let units = levels.peak(|record| self.tasks.records[record].units);
            let now_fits = least > room && units <= room;
            if levels.count > MAX_LEVELS || misses == 2 {
                break;
            } else if now_fits || (units as f64) < (1.0 - SAVING) * least as f64 {
                found.push(Grouping { groups, levels: Arc::new(levels), units });
                (least, misses) = (units, 0);
            } else {
                misses += 1;
            }
        }
        found
    }

    fn arrange(&self, grouping: &Grouping, homes: Homes) -> Arc<Arrangement> {
        let (tasks, levels, merges) =
            (self.tasks, &grouping.levels, self.given.merges.unwrap_or(MERGES) as usize);
        let with_merges = |rows: Vec<Task>| {
            let length = tasks.kind(rows[0]).work.length;
            let can_grow = |wave: &Wave| 2.0 * length * wave.case.members.len() as f64 <= LONGEST_MERGED;
            let mut degrees = vec![Wave::new(tasks, &rows, levels, &homes)];
            while let Some(last) = degrees.last().filter(|&last| degrees.len() <= merges && can_grow(last))
                && let Some(merged) = pairing::merge(last, tasks)
            {
                degrees.push(merged);
            }
            degrees
        };
        let whole = levels.waves(tasks, &self.order).into_par_iter();
        let waves = whole.flat_map_iter(|rows| wave::split(tasks, rows, &homes)).map(with_merges).collect();
        let shared_units = levels.shared_units(tasks, &homes);
        Arc::new(Arrangement { grouping: grouping.clone(), homes, shared_units, waves })
    }

    /// Lets the rounds of the best arrangement overlap, if all its records are in shared memory.
    fn try_overlaps(&mut self, all_points: &[u32], room: u64) {
        let is_on_chip =
            |best: &&mut PricedSettings| best.arrangement.shared_units == best.arrangement.grouping.units;
        let Some(best) = self.best.as_mut().filter(is_on_chip) else { return };
        self.model = *self.whole_model;
        best.cycles = self.model.cycles(&best.description);
        let waves = best.arrangement.waves.len();
        let (grouping, points) = (best.arrangement.grouping.clone(), best.block.points);
        let overlaps: Vec<_> = match self.given.overlap {
            Some(given) => vec![given as usize],
            None if self.model.target.processor == Processor::Cpu => return,
            None => overlap::candidates(&best.description.phases).collect(),
        };
        for overlap in overlaps.into_iter().filter(|&overlap| overlap > 0) {
            let Some((levels, homes)) = grouping.levels.overlapped(self.tasks, overlap) else { continue };
            let arrangement = self.arrange(&Grouping { levels: Arc::new(levels), ..grouping }, homes);
            // A wave that its records' homes split makes more code, which costs more than the overlap gains.
            if arrangement.waves.len() > waves && self.given.overlap.is_none() {
                continue;
            }
            let suits = |&&it: &&u32| {
                (points / 2..=points).contains(&it) && arrangement.shared_units * u64::from(it) <= room
            };
            let beaten = self.best.take_if(|_| self.given.overlap.is_some());
            all_points.iter().filter(suits).for_each(|&points| self.try_points(&arrangement, points));
            self.best = self.best.take().or(beaten);
        }
    }

    fn try_spilling(&mut self, grouping: &Grouping, points: u32, room: u64) {
        let spilled = memory::spill(self.tasks, &grouping.levels, room / u64::from(points));
        self.try_points(&self.arrange(grouping, spilled), points);
    }

    fn try_points(&mut self, arrangement: &Arc<Arrangement>, points: u32) {
        let (warp_size, threads) = (self.model.target.warp_size, self.model.target.max_block_threads);
        let all_warps = [1, 2, 3, 4, 5, 6, 8, 12, 16].into_iter();
        let all_warps = all_warps.filter(|&warps| warps == 1 || warps * warp_size <= threads);
        let all_merges = given_or(self.given.merges, 0..=MERGES);
        let priced = |warps, merges| {
            let block = WaveBlock { points, warps, warp_size };
            let description = self.describe(arrangement, block, merges);
            let cycles = self.model.cycles(&description);
            PricedSettings { arrangement: arrangement.clone(), block, merges, description, cycles }
        };
        let each = |warps| all_merges.par_iter().map(move |&merges| priced(warps, merges));
        let all: Vec<_> = given_or(self.given.warps, all_warps).into_par_iter().flat_map(each).collect();
        for settings in all {
            let code = settings.description.code;
            self.shortest = Some(self.shortest.map_or(code, |shortest| shortest.min(code)));
            if code <= self.max_code && self.best.as_ref().is_none_or(|best| settings.cycles < best.cycles) {
                self.best = Some(settings);
            }
        }
    }

    fn registers(&self, case: &WaveCase) -> u32 {
        let mut known = self.registers.lock().unwrap_or_else(PoisonError::into_inner);
        match known.get(case) {
            Some(&known) => known,
            None => *known.entry(case.clone()).or_insert(registers::measure(self.tasks, case)),
        }
    }

    fn describe(&self, arrangement: &Arrangement, block: WaveBlock, merges: u32) -> KernelDescription {
        let (tasks, waves) = (self.tasks, arrangement.waves(block, merges));
        let length = |case: &&WaveCase| tasks.kinds[case.kind].work.length * case.members.len() as f64;
        let mut cases = distinct_cases(&waves);
        cases.sort_by(|a, b| length(b).total_cmp(&length(a)));
        let measured = cases.iter().take(MEASURED).map(|&case| self.registers(case));
        let registers = measured.fold(LEAST_REGISTERS, u32::max);

        let shared_bytes = arrangement.shared_units * u64::from(block.points * UNIT);
        let fitting = |registers| self.model.resident_blocks(block.warps, shared_bytes, registers);
        let mut timeline = WarpTimeline::new(&self.model, tasks, block);
        KernelDescription {
            points: block.points,
            warps: block.warps,
            blocks: self.given.blocks.map_or(fitting(registers), |given| given.min(fitting(32))).max(1),
            registers,
            shared_bytes,
            stripes: block.stripes(),
            overlaps: arrangement.grouping.levels.period < arrangement.grouping.levels.count,
            code: cases.iter().map(length).sum(),
            traffic: self.traffic,
            phases: waves
                .chunk_by(|a, b| a.turn.barrier == b.turn.barrier)
                .map(|level| timeline.add_level(level, |_| {}))
                .collect(),
        }
    }
}
