//! The waves plan: a block shares a few points, and its threads run many like tasks at once.
//!
//! 1. [`prepare`] runs the optimiser's passes over calls, and [`accesses`] makes calls of the inputs and outputs.
//! 2. [`dataflow`] is a view of that function, whose instructions [`cluster`] groups into tasks. Some
//!    of those [`repeat`] a call, and spare its results the wait.
//! 3. [`shapes`] and [`tasks`] sort those into kinds, and their results into records.
//! 4. [`levels`] orders the tasks. Those of one kind in one level are a [`wave`], whose rows [`pairing`] merges
//!    where they read the same records, and which [`timeline`] shares among warps. [`search`] picks the settings,
//!    and among them how far a block's rounds [`overlap`].
//! 5. [`memory`] places the records, [`table`] lists each warp's steps, and [`kernel`] and [`body`] write the IR.
//!
//! So the code grows with the kinds, and only the table with the operations.

mod accesses;
mod block;
mod body;
mod cluster;
mod dataflow;
mod kernel;
mod levels;
mod memory;
mod overlap;
mod pairing;
mod prepare;
mod registers;
mod repeat;
mod search;
mod shapes;
mod table;
mod tasks;
mod thread_place;
mod timeline;
mod wave;

use lanework_ir::Module;

use self::memory::RecordPlaces;
use self::search::{MAX_LEVELS, PricedSettings, SettingsSearch, distinct_cases};
use self::table::StepTable;
use self::tasks::{Tasks, UNIT};
use crate::cost::WorkCount;
use crate::error::PlanError;
use crate::frame::KernelFrame;
use crate::options::{Plan, WaveSettings};
use crate::planned::{Figures, PlannedKernel, WaveFigures};
use crate::proposal::{PlanRequest, Proposal, in_pool};
use crate::scratch::ScratchLayout;
use crate::target::{Processor, Target};

/// The most instructions in the kernel, for a GPU's compiler and for the CPU.
const MAX_CODE: [f64; 2] = [60_000.0, 2_000_000.0];
/// The most scratch memory that 32-bit indices reach, in steps of 4 bytes.
const MAX_SCRATCH_BYTES: u64 = 4 << 32;
/// With this much scratch memory, spilling never leaves a multiprocessor short of blocks.
const AMPLE_SCRATCH_BYTES: u64 = 64 << 20;
/// Where scratch memory only makes room for more points, a batch fills the device so many times, and takes no more.
const KEEPING_FILLS: u64 = 64;
/// Rounds that make up for a block's start, and again for each round of lag. Longer blocks share the work less evenly.
const BLOCK_ROUNDS: u32 = 4;

/// Settings whose records really fit.
struct Settled {
    choice: PricedSettings,
    /// The order in which threads take the rows of each wave.
    orders: Vec<Vec<usize>>,
    places: RecordPlaces,
}

pub(crate) fn propose<'a>(request: &'a PlanRequest) -> Result<Proposal<'a>, PlanError> {
    check_settings(request.options.waves, &request.model.target)?;
    let (frame, shell) = KernelFrame::new(request.function);
    let (tasks, settled) = in_pool(Plan::Waves, || {
        let tasks = best_tasks(request, &frame, shell);
        settle(request, &frame, &tasks).map(|settled| (tasks, settled))
    })??;
    let needed = settled.places.units[1] * u64::from(UNIT);
    let budget = request.options.scratch_budget.min(MAX_SCRATCH_BYTES);
    if needed > budget {
        return Err(PlanError::ScratchBudget { needed, budget });
    }
    let figures = figures(request, &tasks, &settled.choice)?;
    let keeps_values = tasks.keeps;
    let write = move |figures| {
        let kernel = write(request, &frame, &tasks, settled);
        let scratch =
            ScratchLayout { fixed_bytes: 0, group_points: kernel.block_points, group_bytes: needed };
        let fill = kernel.full_grid.filter(|_| keeps_values && needed > 0).map(|it| it * kernel.block_points);
        let most = fill.map_or(u64::MAX, |fill| KEEPING_FILLS * u64::from(fill));
        frame.into_planned(vec![kernel], scratch, scratch.points_within(budget).min(most), figures)
    };
    Ok(Proposal { figures, keeps_values, write: Box::new(write) })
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
fn best_tasks(request: &PlanRequest, frame: &KernelFrame, shell: Module) -> Tasks {
    let source = prepare::merged(&request.function.module.functions, shell);
    let form = |mut module| {
        prepare::loosen(&mut module, frame);
        Tasks::new(module)
    };
    let mut plain = source.clone();
    let plain = move || {
        lanework_opt::judge_floats(&mut plain, lanework_opt::Entry::Regular);
        form(plain)
    };
    let folded = move || {
        let folded = lanework_opt::judged_with_zero_arguments(&source);
        drop(source);
        folded.map(form)
    };
    let (plain, folded) = rayon::join(plain, folded);
    let most_kinds = plain.kinds.len() + plain.kinds.len() / 4;
    folded.filter(|tasks| tasks.kinds.len() <= most_kinds).unwrap_or(plain)
}

fn settle(request: &PlanRequest, frame: &KernelFrame, tasks: &Tasks) -> Result<Settled, PlanError> {
    let PlanRequest { model, options, .. } = request;
    let max_code = MAX_CODE[usize::from(model.target.processor == Processor::Cpu)];
    let too_long = |code: f64| {
        unsuitable(format!(
            "it repeats too little: its distinct tasks have {code:.0} operations, and the limit is {max_code}"
        ))
    };
    let code: f64 = tasks.kinds.values().map(|kind| kind.work.length).sum();
    if code > max_code {
        return Err(too_long(code));
    }
    let mut search = SettingsSearch::new(tasks, model, options.waves, frame.traffic(), max_code);
    let limit = u64::from(model.target.max_shared_bytes.min(table::MAX_SHARED_BYTES) / UNIT);
    let mut room = limit;
    loop {
        let Some(choice) = search.best(room, options.scratch_budget >= AMPLE_SCRATCH_BYTES) else {
            let too_deep =
                || unsuitable(format!("its tasks depend on each other more than {MAX_LEVELS} deep"));
            return Err(search.shortest.map_or_else(too_deep, too_long));
        };
        let (arrangement, block) = (&choice.arrangement, choice.block);
        let ordered = |wave| (wave, pairing::bundled(wave, block.stripes()));
        let waves: Vec<_> = arrangement.waves(block, choice.merges).into_iter().map(ordered).collect();
        let places = memory::place(tasks, &arrangement.grouping.levels, &waves, &arrangement.homes, block);
        if places.units[0] <= limit {
            let orders = waves.into_iter().map(|(_, order)| order).collect();
            return Ok(Settled { choice, orders, places });
        }
        // Gaps between records took the room that the search counted on.
        let counted = arrangement.shared_units * u64::from(block.points);
        room = counted * limit / places.units[0];
    }
}

/// Refuses what the table cannot hold.
fn figures(request: &PlanRequest, tasks: &Tasks, choice: &PricedSettings) -> Result<Figures, PlanError> {
    let PricedSettings { arrangement, block, merges, description, .. } = choice;
    let waves = arrangement.waves(*block, *merges);
    let cases = distinct_cases(&waves);
    if cases.iter().any(|case| case.row_units() > table::LONGEST_ROW) {
        return Err(unsuitable("one of its calls has too many arguments".into()));
    } else if cases.len() > table::IDLE as usize {
        return Err(unsuitable(format!("it has more than {} kinds of task", table::IDLE)));
    }
    let levels = &arrangement.grouping.levels;
    let waves = WaveFigures {
        tasks: tasks.kind_of.len() as u64,
        kinds: cases.len() as u64,
        waves: waves.len() as u64,
        levels: levels.count as u64,
        settings: WaveSettings {
            points: Some(block.points),
            warps: Some(block.warps),
            groups: Some(arrangement.grouping.groups),
            merges: Some(*merges),
            blocks: Some(description.blocks),
            overlap: Some((levels.count - levels.period) as u32),
        },
    };
    let mut work = WorkCount::default();
    tasks.kind_of.keys().for_each(|task| work += tasks.kind(task).work);
    let operations: f64 = tasks.kind_of.keys().map(|task| tasks.kind(task).work.total()).sum();
    let live = levels.peak(|record| tasks.records[record].values);
    let figures = request.figures(Plan::Waves, (operations as u64, &work), live, vec![description.clone()]);
    Ok(Figures { waves: Some(waves), ..figures })
}

fn write(request: &PlanRequest, frame: &KernelFrame, tasks: &Tasks, settled: Settled) -> PlannedKernel {
    let Settled { choice: PricedSettings { arrangement, block, merges, description, .. }, orders, places } =
        settled;
    let waves: Vec<_> = arrangement.waves(block, merges).into_iter().zip(orders).collect();
    let table = StepTable::new(&request.model, tasks, &waves, &places, block);
    let mut module = tasks.module.clone();
    let mut entry = kernel::build(&mut module, frame, block, &places, &table, tasks);
    entry.name.clone_from(&request.function.module.entry().name);
    module.add_function(entry);
    module.block_size = Some([block.threads(), 1, 1]);
    module.resident_blocks = Some(description.blocks);
    lanework_opt::optimise_judged_arithmetic(&mut module);
    lanework_opt::lower(&mut module);
    PlannedKernel {
        module,
        for_strides: None,
        block_threads: block.threads(),
        block_points: block.points,
        shared_bytes: places.units[0] as u32 * UNIT,
        refills_lanes: false,
        full_grid: Some(request.model.target.processors * description.blocks),
        block_rounds: BLOCK_ROUNDS * (1 + table.greatest_lag),
    }
}
