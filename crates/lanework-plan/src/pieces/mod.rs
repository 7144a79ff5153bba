//! The plans with one thread a point: all in one kernel, or in pieces that each fit the instruction cache.
//!
//! 1. The function is inlined and optimised, and becomes a graph of steps (`body`).
//! 2. The steps are put in an order (`order`, `bisect`), which is cut into pieces. Memory is so much slower than
//!    arithmetic that some steps are run again where they are needed (`cuts`, `recompute`, `flow`).
//! 3. Each value of a piece gets its places in registers and in memory (`place`).
//! 4. The cost model chooses among several outcomes of steps 2 and 3 (`search`).
//! 5. What passes between pieces gets a row of scratch memory (`scratch`), and each becomes a kernel (`write`, `emit`,
//!    `constants`).

mod bisect;
mod body;
mod constants;
mod cuts;
mod emit;
mod flow;
mod order;
mod place;
mod recompute;
mod scratch;
mod search;
mod solve;
#[cfg(test)]
mod tests;
mod write;

use lanework_ir::{Builder, Module};

use self::body::{Action, StepGraph};
use self::scratch::ScratchRows;
use self::search::{PieceSearch, PlacedPiece};
use self::solve::SolveCall;
use self::write::KernelWriter;
use crate::cost::{CostModel, WorkCount};
use crate::error::PlanError;
use crate::frame::{BLOCK_THREADS, KernelFrame, PIECE_INSTRUCTIONS, Surplus};
use crate::options::Plan;
use crate::planned::{Figures, StoredModule};
use crate::products::{self, Chain};
use crate::proposal::{PlanRequest, Proposal, in_pool};
use crate::scratch::ScratchLayout;
use crate::target::Processor;
use crate::{rows, size, solves};

/// The most operations that a GPU's compiler is given in one kernel: it takes minutes for these.
const MAX_KERNEL_OPERATIONS: u64 = 40_000;
/// Optimisation is not expected to shrink a function more than this many times.
const MAX_SHRINKING: u64 = 25;
/// A branch or loop cannot be cut, and a GPU's compiler takes minutes for a longer one.
const MAX_REGION_INSTRUCTIONS: usize = 50_000;
/// With so many bytes of inputs and outputs, a block spends much of its time on them.
const LONG_ROWS_BYTES: u64 = 512;
/// A batch that fills the device so many times loses little to the starts and ends of its kernels.
const ENOUGH_FILLS: u64 = 32;
/// A batch takes more points than that only while its scratch memory is no more than this.
const MODEST_SCRATCH_BYTES: u64 = 256 << 20;

/// A function that is inlined and optimised for one thread a point.
pub(crate) struct FlatFunction<'a> {
    request: &'a PlanRequest<'a>,
    /// `None` leaves it to the number of kernels.
    plan: Option<Plan>,
    body: StepGraph,
    threads: u32,
    longest: Option<u32>,
    /// The one piece, if its values all stay in registers.
    plain: Option<Vec<PlacedPiece>>,
}

impl<'a> FlatFunction<'a> {
    /// `plan` is [`Plan::Thread`], [`Plan::Pieces`], or either.
    pub fn new(request: &'a PlanRequest<'a>, plan: Option<Plan>) -> Result<Self, PlanError> {
        Self::with_longest(request, plan, (plan != Some(Plan::Thread)).then_some(PIECE_INSTRUCTIONS))
    }

    fn with_longest(
        request: &'a PlanRequest<'a>,
        plan: Option<Plan>,
        longest: Option<u32>,
    ) -> Result<Self, PlanError> {
        let PlanRequest { function, model, options, .. } = request;
        let (target, is_gpu) = (&model.target, model.target.processor == Processor::Gpu);
        let is_one_kernel = is_gpu && longest.is_none();
        check_size(request.operations, MAX_SHRINKING * MAX_KERNEL_OPERATIONS, is_one_kernel)?;
        options.report("optimising", 0, 1);
        let (mut module, chains) =
            optimised(&function.module, (is_gpu && longest.is_some()).then_some(model));
        check_size(size::operations(&module), MAX_KERNEL_OPERATIONS, is_one_kernel)?;
        if is_gpu && lanework_opt::share_divisors(&mut module) {
            lanework_opt::remove_dead_code(&mut module);
        }

        let has_tiles = |threads: u32| target.max_shared_bytes >= threads * rows::MAX_TILE_BYTES;
        let threads = match target.processor {
            Processor::Gpu if target.uses_shaders || has_tiles(BLOCK_THREADS) => BLOCK_THREADS,
            Processor::Gpu => BLOCK_THREADS / 2,
            Processor::Cpu => 2 * BLOCK_THREADS,
        };
        let threads = threads.min(target.max_block_threads);
        let may_stage = target.takes_shaped_code() && has_tiles(threads);
        let (frame, shell) = KernelFrame::new(function);
        let solves = SolveCall::all(&module, &frame.inputs, target);
        let entry = module.functions.pop().expect("a module has an entry");
        let body = StepGraph::new(entry, (chains, solves), (frame, shell), may_stage);
        if is_gpu && !is_one_kernel {
            check_regions(&body)?;
        }
        let plain = PieceSearch { body: &body, model, threads, longest }.plain();
        // Few threads then fit a multiprocessor. As two blocks, they would often all wait for their rows at once.
        let is_crowded = plain.is_none() && may_stage && function.point_bytes() >= LONG_ROWS_BYTES;
        let threads = if is_crowded { threads.min(BLOCK_THREADS / 2) } else { threads };
        Ok(Self { request, plan, body, threads, longest, plain })
    }

    pub fn fits_registers(&self) -> bool {
        self.plain.is_some()
    }

    pub fn has_products(&self) -> bool {
        self.body.chains().next().is_some()
    }

    pub fn has_solves(&self) -> bool {
        self.body.solves().next().is_some()
    }

    pub fn propose(self) -> Result<Proposal<'a>, PlanError> {
        let Self { request, plan, body, threads, longest, plain } = self;
        let (model, target) = (&request.model, &request.model.target);
        let is_plain = plain.is_some();
        let pieces = match plain {
            Some(pieces) => pieces,
            None => {
                request.options.report("cutting", 0, 1);
                let search = PieceSearch { body: &body, model, threads, longest };
                in_pool(plan.unwrap_or(Plan::Pieces), || search.best())?
            }
        };
        let scratch = ScratchRows::new(&body, &pieces.iter().map(|placed| &placed.piece).collect::<Vec<_>>());
        let layout = ScratchLayout {
            fixed_bytes: body.chains().map(|chain| chain.scratch_bytes(target)).sum(),
            group_points: threads,
            group_bytes: scratch.point_bytes() * u64::from(threads),
        };
        let (needed, budget) = (layout.fixed_bytes + layout.group_bytes, request.options.scratch_budget);
        if needed > budget.min(u32::MAX.into()) {
            return Err(PlanError::ScratchBudget { needed, budget: budget.min(u32::MAX.into()) });
        }

        let mut work = WorkCount::default();
        body.steps
            .values()
            .filter(|step| matches!(step.action, Action::Code(_)))
            .for_each(|step| work += step.work);
        body.chains().for_each(|chain| work += chain.arithmetic(target));
        body.solves().for_each(|solve| work += solve.arithmetic());
        let operations = size::of_function(&body.function)
            + body.chains().map(Chain::operations).sum::<u64>()
            + body.solves().map(|solve| solve.arithmetic().total() as u64).sum::<u64>();
        let is_one_thread = pieces.len() <= 1 && !body.has_own_kernels();
        let figures = request.figures(
            plan.unwrap_or(if is_one_thread { Plan::Thread } else { Plan::Pieces }),
            (operations, &work),
            lanework_opt::peak_live(&body.function) as u64,
            pieces.iter().map(|placed| placed.description.clone()).collect(),
        );
        let may_refill =
            plan != Some(Plan::Pieces) && !body.has_own_kernels() && operations <= MAX_KERNEL_OPERATIONS;
        let write = move |figures: Figures| {
            let writer = KernelWriter { body: &body, scratch: &scratch, layout, target };
            if may_refill && let Some(kernel) = writer.refilling(work.length) {
                let reason =
                    format!("{}, and a thread whose loop has ended takes another point", figures.reason);
                let layout = ScratchLayout { group_bytes: 0, ..layout };
                let figures = Figures { plan: Plan::Thread, reason, ..figures };
                return body.frame.into_planned(
                    vec![kernel],
                    layout,
                    batch_points(model, layout, budget),
                    figures,
                );
            }
            let mut kernels = writer.kernels(&pieces, request.options);
            if is_plain && body.surplus == Surplus::Repeats {
                kernels[0].for_strides = unstaged(&writer, request).map(StoredModule);
            }
            body.frame.into_planned(kernels, layout, batch_points(model, layout, budget), figures)
        };
        Ok(Proposal { figures, keeps_values: false, write: Box::new(write) })
    }
}

/// For a function that needed no search, and so is quick: its kernel with no tiles.
fn unstaged(writer: &KernelWriter, request: &PlanRequest) -> Option<Module> {
    let body = &StepGraph::new(
        writer.body.function.clone(),
        Default::default(),
        KernelFrame::new(request.function),
        false,
    );
    let search =
        PieceSearch { body, model: &request.model, threads: writer.layout.group_points, longest: None };
    Some(KernelWriter { body, ..*writer }.kernels(&search.plain()?, request.options).pop()?.module)
}

/// A whole number of the times that fill the device, if the budget allows one.
fn batch_points(model: &CostModel, layout: ScratchLayout, budget: u64) -> u64 {
    let threads = (model.target.multiprocessor_registers / 256).next_multiple_of(layout.group_points);
    let (fill, most) =
        (u64::from(model.target.processors) * u64::from(threads), layout.points_within(budget));
    if most < fill || layout.group_bytes == 0 {
        return most;
    }
    (most / fill).min(ENOUGH_FILLS.max(layout.points_within(MODEST_SCRATCH_BYTES) / fill)) * fill
}

fn check_size(operations: u64, limit: u64, is_one_kernel: bool) -> Result<(), PlanError> {
    if !is_one_kernel || operations <= limit {
        return Ok(());
    }
    let reason = format!(
        "it has {operations} operations, and a GPU's compiler takes too long for more than {MAX_KERNEL_OPERATIONS} in \
         one kernel; leave the choice of plan open"
    );
    Err(PlanError::Unsuitable { plan: Plan::Thread, reason })
}

fn check_regions(body: &StepGraph) -> Result<(), PlanError> {
    let lengths =
        body.steps.values().map(|it| if let Action::Code(range) = &it.action { range.len() } else { 0 });
    let Some(longest) = lengths.max().filter(|&longest| longest > MAX_REGION_INSTRUCTIONS) else {
        return Ok(());
    };
    let reason = format!(
        "one of its branches or loops holds {longest} instructions, which cannot be cut, and the limit is \
         {MAX_REGION_INSTRUCTIONS}; leave the choice of plan open, or compute the large part outside it"
    );
    Err(PlanError::Unsuitable { plan: Plan::Pieces, reason })
}

/// The function with one `Return`, at its end. Its only calls are those of solves and of chains of products, which
/// are looked for if there is a model to price them.
fn optimised(source: &Module, model: Option<&CostModel>) -> (Module, Vec<Chain>) {
    if let Some(model) = model
        && let Some(mut module) = solves::with_solves_as_calls(source, &model.target)
    {
        let found = products::optimise_around(&module, model).unwrap_or_else(|| {
            solves::flatten(&mut module);
            lanework_opt::judge_floats(&mut module, lanework_opt::Entry::Free);
            lanework_opt::settle_rounding(&mut module);
            (module, Vec::new())
        });
        if solves::are_outside_regions(&found.0) {
            return found;
        }
    }
    let entry = source.entry();
    let mut builder = Builder::new(entry.name.clone(), &entry.params);
    let parameters: Vec<_> = entry.parameters().collect();
    let results = lanework_opt::inline(&mut builder, source, source.entry_id(), &parameters);
    let mut module = Module {
        functions: vec![builder.finish(&results)],
        memories: source.memories.clone(),
        float_mode: source.float_mode,
        fuse: source.fuse,
        ..Module::default()
    };
    if let Some(found) = model.and_then(|model| products::optimise_around(&module, model)) {
        return found;
    }
    lanework_opt::optimise_arithmetic(&mut module);
    (module, Vec::new())
}
