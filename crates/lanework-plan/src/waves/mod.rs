//! The waves plan: a block shares a few points, and its threads run many like tasks at once.
//!
//! 1. [`import`] makes a graph of the function's calls and loose instructions, [`unshare`] keeps like parts
//!    alike, and [`hoist`] drops repeated work.
//! 2. [`sums`] frees the terms of long sums from each other, and [`cluster`] groups the nodes into tasks.
//! 3. [`tasks`] sorts those into kinds, and their results into records.
//! 4. [`levels`] orders the tasks. Those of one kind in one level are a [`wave`], whose rows [`pairing`] merges
//!    where they read the same records. [`search`] picks the settings for all this, by [`cost`].
//! 5. [`memory`] places the records, [`table`] lists each warp's steps, and [`kernel`] and [`body`] write the IR.
//!
//! So the code grows with the kinds, and only the table with the operations.

mod body;
mod cluster;
mod cost;
mod graph;
mod hoist;
mod import;
mod kernel;
mod levels;
mod lists;
mod memory;
mod pairing;
mod registers;
mod search;
mod shapes;
mod sums;
mod table;
mod tasks;
mod unshare;
mod wave;
mod work;

use lanework_ir::{FloatMode, Module};

use self::graph::Library;
use self::memory::Placement;
use self::search::{Candidate, Search};
use self::table::Table;
use self::tasks::{Tasks, UNIT};
use self::wave::Wave;
use crate::frame::{Frame, MAX_BATCH_POINTS};
use crate::{
    Figures, Plan, PlanError, PlanOptions, PlannedFunction, PlannedKernel, PointFunction, Processor, Target,
    WaveFigures, WaveSettings,
};

/// The most levels: each costs a barrier, and a step in the table for every warp.
const MAX_LEVELS: usize = 4096;
/// The most instructions in the kernel, for a GPU's compiler and for the CPU.
const MAX_CODE: [f64; 2] = [60_000.0, 2_000_000.0];
/// The most scratch memory that 32-bit indices reach, in steps of 4 bytes.
const MAX_SCRATCH_BYTES: u64 = 4 << 32;
/// With this much scratch memory, spilling never leaves a multiprocessor short of blocks.
const AMPLE_SCRATCH_BYTES: u64 = 64 << 20;

/// How a block's threads are shared out.
#[derive(Clone, Copy, Debug)]
struct Layout {
    points: u32,
    warps: u32,
    warp_size: u32,
}

impl Layout {
    fn threads(self) -> u32 {
        self.warps * self.warp_size
    }

    /// Rows of a wave that a warp does at once.
    fn rows_per_step(self) -> usize {
        (self.warp_size / self.points) as usize
    }

    fn stripes(self) -> u32 {
        memory::stripes(self.points, self.warp_size)
    }
}

/// A waves plan that is settled, but has no code yet.
pub(crate) struct Draft {
    frame: Frame,
    module: Module,
    library: Library,
    tasks: Tasks,
    choice: Candidate,
    /// The order in which threads take the rows of each wave.
    orders: Vec<Vec<u32>>,
    placement: Placement,
    processors: u32,
}

fn unsuitable(reason: String) -> PlanError {
    PlanError::Unsuitable { plan: Plan::Waves, reason }
}

fn check_settings(settings: WaveSettings, target: &Target) -> Result<(), PlanError> {
    let (lanes, warps) = (target.warp_size, target.max_block_threads / target.warp_size);
    let reason = match settings {
        WaveSettings { points: Some(points), .. } if !points.is_power_of_two() || points > lanes => {
            format!("the points of a block must be a power of two up to {lanes}, not {points}")
        }
        WaveSettings { warps: Some(given), .. } if given == 0 || given > warps => {
            format!("a block has 1 to {warps} warps, not {given}")
        }
        WaveSettings { groups: Some(0), .. } => "there must be at least one group".into(),
        WaveSettings { blocks: Some(0), .. } => "a multiprocessor must hold at least one block".into(),
        _ => return Ok(()),
    };
    Err(unsuitable(reason))
}

/// The function's tasks. Its calls fold their zero arguments where that makes hardly more kinds of task.
fn best_tasks(module: Module, frame: &Frame) -> (Module, Library, Tasks) {
    let folded = lanework_opt::fold_zeros_into_calls(&module);
    let plain = form_tasks(module, frame);
    let most_kinds = plain.2.kinds.len() + plain.2.kinds.len() / 4;
    folded
        .map(|folded| form_tasks(folded, frame))
        .filter(|(.., tasks)| tasks.kinds.len() <= most_kinds)
        .unwrap_or(plain)
}

/// The module is left with the callees alone.
fn form_tasks(mut module: Module, frame: &Frame) -> (Module, Library, Tasks) {
    lanework_opt::judge_floats(&mut module, lanework_opt::Entry::Regular);
    let (mut library, mut graph) = import::import(&module, frame);
    graph = unshare::trivial_products(graph, &mut library);
    graph = hoist::hoist(graph, &mut library, &module);
    graph = sums::gather(graph, &mut library, module.float_mode == FloatMode::Algebra);
    let cluster::Clusters { mut task_of, mut is_term } = cluster::cluster(&graph, &library);
    graph = sums::expand(graph, &mut library, &mut task_of, &mut is_term);
    let tasks = Tasks::new(graph, &mut library, task_of, &is_term);
    module.functions.pop();
    (module, library, tasks)
}

/// The best candidate whose records really fit, with its orders and its placement.
fn settle(
    tasks: &Tasks,
    library: &Library,
    module: &Module,
    target: &Target,
    options: &PlanOptions,
) -> Result<(Candidate, Vec<Vec<u32>>, Placement), PlanError> {
    let max_code = MAX_CODE[usize::from(target.processor == Processor::Cpu)];
    let too_long = |code: f64| {
        unsuitable(format!(
            "it repeats too little: its distinct tasks have {code:.0} operations, and the limit is {max_code}"
        ))
    };
    let code: f64 = tasks.kinds.iter().map(|kind| kind.work.length).sum();
    if code > max_code {
        return Err(too_long(code));
    }
    let search = Search::new(tasks, library, module, target, options.waves);
    let spare_scratch = options.scratch_budget >= AMPLE_SCRATCH_BYTES;
    let limit = u64::from(target.max_shared_bytes.min(table::MAX_SHARED_BYTES) / UNIT);
    let mut room = limit;
    loop {
        let candidates = search.candidates(&search.groupings(MAX_LEVELS, room), room, spare_scratch);
        let shortest = candidates.iter().map(|candidate| candidate.code).reduce(f64::min);
        let Some(choice) = candidates.into_iter().find(|candidate| candidate.code <= max_code) else {
            let too_deep =
                || unsuitable(format!("its tasks depend on each other more than {MAX_LEVELS} deep"));
            return Err(shortest.map_or_else(too_deep, too_long));
        };
        let (arrangement, layout) = (&choice.arrangement, choice.layout);
        let ordered = |wave| (wave, pairing::bundled(wave, layout.stripes()));
        let waves: Vec<(&Wave, _)> =
            arrangement.waves(layout, choice.merges).into_iter().map(ordered).collect();
        let (levels, spilled) = (&arrangement.levels, &arrangement.spilled);
        let placement = memory::place(tasks, levels, &waves, spilled, layout.points, layout.stripes());
        if placement.units[0] <= limit {
            let orders = waves.into_iter().map(|(_, order)| order).collect();
            return Ok((choice, orders, placement));
        }
        // Gaps between records took the room that the search counted on.
        let counted = arrangement.shared_units * u64::from(layout.points);
        room = counted * limit / placement.units[0];
    }
}

impl Draft {
    pub fn new(function: &PointFunction, target: &Target, options: &PlanOptions) -> Result<Self, PlanError> {
        check_settings(options.waves, target)?;
        let (frame, mut module) = Frame::new(function);
        import::prepare(&function.module.functions, &mut module);
        let (module, library, tasks) = best_tasks(module, &frame);
        let (choice, orders, placement) = settle(&tasks, &library, &module, target, options)?;
        let (needed, budget) =
            (placement.units[1] * u64::from(UNIT), options.scratch_budget.min(MAX_SCRATCH_BYTES));
        if needed > budget {
            return Err(PlanError::ScratchBudget { needed, budget });
        }
        Ok(Self { frame, module, library, tasks, choice, orders, placement, processors: target.processors })
    }

    /// The model's cycles of a multiprocessor for one point.
    pub fn cycles(&self) -> f64 {
        self.choice.cycles
    }

    /// Whether more than `values` values are alive at once, and an operation takes at most `cycles`.
    pub fn leaves_threads_behind(&self, values: u64, cycles: f64) -> bool {
        self.peak_live_values() > values && self.cycles() <= cycles * self.operations()
    }

    fn operations(&self) -> f64 {
        (0..self.tasks.len()).map(|task| self.tasks.kind(task).work.total()).sum()
    }

    fn peak_live_values(&self) -> u64 {
        self.choice.arrangement.levels.peak(|record| self.tasks.records[record].values)
    }

    fn figures(&self, waves: &[(&Wave, Vec<u32>)], table: &Table<'_>) -> Figures {
        let Self { tasks, choice: Candidate { arrangement, layout, merges, .. }, .. } = self;
        let settings = WaveSettings {
            points: Some(layout.points),
            warps: Some(layout.warps),
            groups: Some(arrangement.groups),
            merges: Some(*merges),
            blocks: Some(self.choice.blocks),
        };
        let waves = WaveFigures {
            tasks: tasks.len() as u64,
            kinds: table.cases.len() as u64,
            waves: waves.len() as u64,
            levels: table.levels.into(),
            settings,
        };
        Figures {
            waves: Some(waves),
            ..Figures::new(Plan::Waves, self.operations() as u64, self.peak_live_values())
        }
    }

    /// Writes the kernel.
    pub fn finish(mut self, name: &str, options: &PlanOptions) -> Result<PlannedFunction, PlanError> {
        let (choice, orders, mut module) =
            (&self.choice, std::mem::take(&mut self.orders), std::mem::take(&mut self.module));
        let (layout, [shared_bytes, scratch_bytes]) =
            (choice.layout, self.placement.units.map(|units| units * u64::from(UNIT)));
        let budget = options.scratch_budget.min(MAX_SCRATCH_BYTES);
        let waves: Vec<_> = choice.arrangement.waves(layout, choice.merges).into_iter().zip(orders).collect();
        if waves.iter().any(|(wave, _)| table::row_units(&wave.case) > table::LONGEST_ROW) {
            return Err(unsuitable("one of its calls has too many arguments".into()));
        }
        let table = Table::new(&self.tasks, &waves, &self.placement, layout);
        if table.cases.len() > table::IDLE as usize {
            return Err(unsuitable(format!("it has more than {} kinds of task", table::IDLE)));
        }
        let kind_of = |case: &wave::Case| &self.tasks.kinds[case.kind as usize];
        let functions =
            body::add_actions(&mut module, &self.library, table.cases.iter().map(|case| kind_of(case)));
        let body =
            |&case| body::Body { case, kind: kind_of(case), library: &self.library, functions: &functions };
        let bodies: Vec<_> = table.cases.iter().map(body).collect();
        let mut entry = kernel::build(&mut module, &self.frame, layout, &self.placement, &table, &bodies);
        entry.name = name.into();
        module.add_function(entry);
        module.block_size = Some([layout.threads(), 1, 1]);
        module.resident_blocks = Some(choice.blocks);
        lanework_opt::optimise_judged_arithmetic(&mut module);
        lanework_opt::lower(&mut module);

        let points = u64::from(layout.points);
        let full_grid = Some(self.processors.max(1) * choice.blocks);
        let (block_threads, shared_bytes) = (layout.threads(), shared_bytes as u32);
        Ok(PlannedFunction {
            figures: self.figures(&waves, &table),
            kernels: vec![PlannedKernel {
                module,
                block_threads,
                block_points: layout.points,
                shared_bytes,
                full_grid,
            }],
            arguments: self.frame.arguments,
            batch_points: budget
                .checked_div(scratch_bytes)
                .map_or(u64::MAX, |blocks| blocks * points)
                .min(MAX_BATCH_POINTS),
            scratch_group_points: points,
            scratch_group_bytes: scratch_bytes,
        })
    }
}
