//! Tries settings against the cost model, and keeps the best.

use std::cell::RefCell;
use std::rc::Rc;

use lanework_ir::Module;
use rustc_hash::FxHashSet;

use super::cost::{self, Timeline};
use super::graph::Library;
use super::levels::{Levels, depth_first};
use super::registers::Registers;
use super::tasks::{Tasks, UNIT};
use super::wave::{self, Wave};
use super::{Layout, memory, pairing};
use crate::{Target, WaveSettings};

/// The most rounds of merging, unless the user asks for more.
const MERGES: u32 = 2;
/// No merged task has more instructions.
const LONGEST_MERGED: f64 = 2400.0;
/// The registers of this many of the longest cases are measured.
const MEASURED: usize = 3;
/// What the shorter ones are given: division and the math functions need about as many.
const LEAST_REGISTERS: u32 = 56;
/// With fewer to spare, the vendor's compiler cannot start loads early.
const SPARE_REGISTERS: u32 = 10;
/// More groups are tried only while they save this share of the memory, or the records do not fit.
const SAVING: f64 = 0.1;

/// Levels, and their waves with every useful degree of merging.
pub(super) struct Arrangement {
    pub groups: u32,
    pub levels: Rc<Levels>,
    pub spilled: Vec<bool>,
    /// The peak of units in shared memory, for one point.
    pub shared_units: u64,
    /// For each wave, by level: the wave, then the wave merged once, and so on.
    waves: Vec<Vec<Wave>>,
}

/// Settings, and what the model makes of them.
#[derive(Clone)]
pub(super) struct Candidate {
    pub arrangement: Rc<Arrangement>,
    pub layout: Layout,
    pub merges: u32,
    /// Blocks that a multiprocessor holds at once.
    pub blocks: u32,
    /// Cycles of a multiprocessor for one point.
    pub cycles: f64,
    /// Instructions in the kernel.
    pub code: f64,
}

impl Arrangement {
    fn new(search: &Search<'_>, groups: u32, levels: Rc<Levels>, spilled: Vec<bool>) -> Self {
        let Search { tasks, library, .. } = *search;
        let merges = search.settings.merges.unwrap_or(MERGES) as usize;
        let with_merges = |rows: Vec<u32>| {
            let length = tasks.kind(rows[0] as usize).work.length;
            let wave = Wave::new(tasks, library, &rows, levels.level_of[rows[0] as usize], &spilled);
            let can_grow = |wave: &Wave| 2.0 * length * wave.case.members.len() as f64 <= LONGEST_MERGED;
            let mut degrees = vec![wave];
            while let Some(last) = degrees.last().filter(|&last| degrees.len() <= merges && can_grow(last))
                && let Some(merged) = pairing::merge(last, tasks)
            {
                degrees.push(merged);
            }
            degrees
        };
        let whole = levels.waves(tasks, &search.order);
        let waves =
            whole.iter().flat_map(|rows| wave::split(tasks, rows, &spilled)).map(with_merges).collect();
        let shared_units =
            levels.peak(|record| if spilled[record] { 0 } else { tasks.records[record].units });
        Self { groups, levels, spilled, shared_units, waves }
    }

    /// The waves, by level, each merged only as far as leaves work for half of the warps.
    pub fn waves(&self, layout: Layout, merges: u32) -> Vec<&Wave> {
        let enough = layout.rows_per_step() * (layout.warps as usize).div_ceil(2);
        let degree = |degrees: &[Wave]| degrees[1..].iter().take_while(|wave| wave.rows >= enough).count();
        self.waves.iter().map(|degrees| &degrees[degree(degrees).min(merges as usize)]).collect()
    }
}

pub(super) struct Search<'a> {
    tasks: &'a Tasks,
    library: &'a Library,
    target: &'a Target,
    settings: WaveSettings,
    order: Vec<u32>,
    registers: RefCell<Registers<'a>>,
}

fn powers_of_two(up_to: u32) -> impl Iterator<Item = u32> {
    (0..=up_to.max(1).ilog2()).map(|exponent| 1 << exponent)
}

fn given_or(given: Option<u32>, all: impl Iterator<Item = u32>) -> Vec<u32> {
    given.map_or_else(|| all.collect(), |given| vec![given])
}

impl<'a> Search<'a> {
    pub fn new(
        tasks: &'a Tasks,
        library: &'a Library,
        module: &Module,
        target: &'a Target,
        settings: WaveSettings,
    ) -> Self {
        let registers = Registers::new(library, module).into();
        Self { tasks, library, target, settings, order: depth_first(tasks), registers }
    }

    /// The levels for each number of groups that is worth trying.
    pub fn groupings(&self, max_levels: usize, room: u64) -> Vec<(u32, Rc<Levels>)> {
        let finals = self.tasks.is_final.iter().filter(|&&is_final| is_final).count();
        let (mut found, mut least, mut misses) = (Vec::new(), f64::INFINITY, 0);
        for groups in given_or(self.settings.groups, powers_of_two(finals as u32)) {
            let levels = Levels::new(self.tasks, &self.order, groups as usize);
            let peak = levels.peak(|record| self.tasks.records[record].units) as f64;
            let now_fits = least > room as f64 && peak <= room as f64;
            if levels.count > max_levels || misses == 2 {
                break;
            } else if now_fits || peak < (1.0 - SAVING) * least {
                found.push((groups, Rc::new(levels)));
                (least, misses) = (peak, 0);
            } else {
                misses += 1;
            }
        }
        found
    }

    /// Candidates that are likely to fit in `room` units of shared memory, best first. With `spare_scratch`, some
    /// spill records though all would fit, to make room for more blocks.
    pub fn candidates(
        &self,
        groupings: &[(u32, Rc<Levels>)],
        room: u64,
        spare_scratch: bool,
    ) -> Vec<Candidate> {
        let all_points = given_or(self.settings.points, powers_of_two(self.target.warp_size));
        let units = |levels: &Levels| levels.peak(|record| self.tasks.records[record].units);
        let any_fits = groupings.iter().any(|(_, levels)| units(levels) * u64::from(all_points[0]) <= room);
        let mut candidates = Vec::new();
        if any_fits {
            for (groups, levels) in groupings {
                let fitting = all_points.iter().filter(|&&points| units(levels) * u64::from(points) <= room);
                let spilled = vec![false; self.tasks.records.len()];
                let arrangement = Rc::new(Arrangement::new(self, *groups, levels.clone(), spilled));
                fitting.for_each(|&points| self.try_points(&arrangement, points, &mut candidates));
            }
            if spare_scratch
                && let Some(half) =
                    cost::room_for_two_blocks(self.target).map(|bytes| bytes / u64::from(UNIT))
                && let Some(&points) =
                    all_points.iter().find(|&&points| units(&groupings[0].1) * u64::from(points) > half)
            {
                self.try_spilling(&groupings[0], points, half.min(room), &mut candidates);
            }
        } else {
            for grouping in groupings.iter().take(2).chain(groupings.iter().skip(2).last()) {
                for &points in all_points.iter().take(4) {
                    self.try_spilling(grouping, points, room, &mut candidates);
                }
            }
        }
        candidates.sort_by(|a, b| a.cycles.total_cmp(&b.cycles));
        candidates
    }

    fn try_spilling(
        &self,
        (groups, levels): &(u32, Rc<Levels>),
        points: u32,
        room: u64,
        candidates: &mut Vec<Candidate>,
    ) {
        let spilled = memory::spill(self.tasks, levels, room / u64::from(points));
        self.try_points(
            &Rc::new(Arrangement::new(self, *groups, levels.clone(), spilled)),
            points,
            candidates,
        );
    }

    fn try_points(&self, arrangement: &Rc<Arrangement>, points: u32, candidates: &mut Vec<Candidate>) {
        let (warp_size, threads) = (self.target.warp_size, self.target.max_block_threads);
        let all_warps = [1, 2, 3, 4, 5, 6, 8, 12, 16]
            .into_iter()
            .filter(|&warps| warps == 1 || warps * warp_size <= threads);
        for warps in given_or(self.settings.warps, all_warps) {
            for merges in given_or(self.settings.merges, 0..=MERGES) {
                candidates.push(self.price(arrangement, Layout { points, warps, warp_size }, merges));
            }
        }
    }

    fn price(&self, arrangement: &Rc<Arrangement>, layout: Layout, merges: u32) -> Candidate {
        let waves = arrangement.waves(layout, merges);
        let mut timeline = Timeline::new(layout);
        waves
            .chunk_by(|a, b| a.level == b.level)
            .for_each(|level| timeline.add_level(self.tasks, level, |_| {}));

        let kind = |case: &wave::Case| &self.tasks.kinds[case.kind as usize];
        let length = |case: &&wave::Case| kind(case).work.length * case.members.len() as f64;
        let mut seen = FxHashSet::default();
        let mut cases: Vec<_> =
            waves.iter().map(|wave| &wave.case).filter(|&case| seen.insert(case)).collect();
        cases.sort_by(|a, b| length(b).total_cmp(&length(a)));
        let code = cases.iter().map(length).sum();
        let measured =
            cases.iter().take(MEASURED).map(|&case| self.registers.borrow_mut().of(case, kind(case)));
        let registers = measured.fold(LEAST_REGISTERS, u32::max);

        let shared_bytes = arrangement.shared_units * u64::from(layout.points * UNIT);
        let fitting = |registers| cost::resident_blocks(self.target, layout, shared_bytes, registers);
        let blocks = self.settings.blocks.map_or(fitting(registers), |given| given.min(fitting(32))).max(1);
        let spilling = match blocks {
            _ if blocks > fitting(registers) => 3.0,
            _ if blocks > fitting(registers + SPARE_REGISTERS) => 1.06,
            _ => 1.0,
        };
        let cycles = spilling * timeline.cycles(blocks, code);
        Candidate { arrangement: arrangement.clone(), layout, merges, blocks, cycles, code }
    }
}
