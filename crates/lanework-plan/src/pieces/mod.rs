//! The pieces plan: one thread a point, in several kernels that each fit the registers and compile quickly.
//!
//! 1. The function is inlined, optimised and put in a good order (`body`).
//! 2. That order is cut where few values cross, at the places that the cost model likes best (`cuts`, `cost`).
//! 3. A piece either loads each earlier value that it needs, or computes it again. Memory is so much slower
//!    than arithmetic that the second often wins; a minimum cut decides (`recompute`, `flow`).
//! 4. What is loaded gets a row of scratch memory (`scratch`), and each piece becomes a kernel (`emit`).

mod body;
pub(crate) mod cost;
mod cuts;
mod emit;
mod flow;
mod recompute;
mod scratch;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicUsize, Ordering};

use lanework_ir::{Builder, FunctionId, Module};
use rayon::prelude::*;

use crate::frame::{Frame, MAX_BATCH_POINTS};
use crate::{
    Figures, Plan, PlanError, PlanOptions, PlannedFunction, PlannedKernel, PointFunction, Processor, Target,
    size,
};
use body::Body;
use recompute::Piece;
use scratch::Scratch;

const BLOCK_THREADS: u32 = 128;
/// A branch or loop cannot be cut, and a GPU's compiler takes minutes for a longer one.
const MAX_REGION_INSTRUCTIONS: usize = 50_000;

pub(crate) fn plan(
    function: &PointFunction,
    target: &Target,
    options: &PlanOptions,
) -> Result<PlannedFunction, PlanError> {
    let planning = || plan_with(function, target, options, cuts::MAX_PIECE_WORK);
    // A pool of its own, since the global one may be busy with the caller's work, or lost in a fork.
    match rayon::ThreadPoolBuilder::new().build() {
        Ok(pool) => pool.install(planning),
        Err(error) => Err(unsuitable(format!("no thread could be started to plan it: {error}"))),
    }
}

fn unsuitable(reason: String) -> PlanError {
    PlanError::Unsuitable { plan: Plan::Pieces, reason }
}

fn plan_with(
    function: &PointFunction,
    target: &Target,
    options: &PlanOptions,
    max_work: u64,
) -> Result<PlannedFunction, PlanError> {
    options.report("optimising", 0, 1);
    let optimised = optimised(&function.module);
    let (frame, shell) = Frame::new(function);
    let block_threads = BLOCK_THREADS.min(target.max_block_threads);
    let body =
        Body::new(optimised.entry(), frame, Module { block_size: Some([block_threads, 1, 1]), ..shell });
    let longest = body.longest_step();
    if target.processor == Processor::Gpu && longest > MAX_REGION_INSTRUCTIONS {
        return Err(unsuitable(format!(
            "one of its branches or loops holds {longest} instructions, which cannot be cut, and the limit is \
             {MAX_REGION_INSTRUCTIONS}; compute the large part outside the branch, or use `select`"
        )));
    }

    options.report("cutting", 0, 1);
    let mut pieces = cuts::cut(&body, max_work);
    recompute::keep_what_is_needed(&body, &mut pieces);
    let scratch = Scratch::new(&body, &pieces);
    let (needed, budget) = (scratch.block_bytes(), options.scratch_budget);
    if needed > budget.min(u32::MAX.into()) {
        return Err(PlanError::ScratchBudget { needed, budget: budget.min(u32::MAX.into()) });
    }

    let kernels = kernels(&body, &pieces, &scratch, options);
    let operations = kernels.iter().map(|kernel| size::operations(&kernel.module)).sum();
    let blocks = budget.checked_div(needed).unwrap_or(u64::MAX);
    Ok(PlannedFunction {
        kernels,
        batch_points: blocks.saturating_mul(block_threads.into()).min(MAX_BATCH_POINTS),
        scratch_group_points: block_threads.into(),
        scratch_group_bytes: needed,
        figures: Figures::new(Plan::Pieces, operations, lanework_opt::peak_live(body.function) as u64),
        arguments: body.frame.arguments,
    })
}

/// The function with no calls, and with one `Return`, at its end.
fn optimised(source: &Module) -> Module {
    let entry = source.entry();
    let mut builder = Builder::new(entry.name.clone(), &entry.params);
    let parameters: Vec<_> = builder.function().values().collect();
    let results =
        lanework_opt::inline(&mut builder, source, FunctionId::new(source.functions.len() - 1), &parameters);
    let mut module = Module {
        functions: vec![builder.finish(&results)],
        memories: source.memories.clone(),
        float_mode: source.float_mode,
        fuse: source.fuse,
        ..Module::default()
    };
    lanework_opt::optimise_arithmetic(&mut module);
    module
}

fn kernels(body: &Body, pieces: &[Piece], scratch: &Scratch, options: &PlanOptions) -> Vec<PlannedKernel> {
    let done = AtomicUsize::new(0);
    let kernel = |(number, piece)| {
        let mut module = emit::kernel(body, piece, Some((scratch, number)));
        if pieces.len() > 1 {
            module.functions[0].name += &format!(" {} of {}", number + 1, pieces.len());
        }
        lanework_opt::lower(&mut module);
        options.report("optimising pieces", done.fetch_add(1, Ordering::Relaxed) + 1, pieces.len());
        let block_threads = body.block_threads();
        PlannedKernel { module, block_threads, block_points: block_threads, shared_bytes: 0, full_grid: None }
    };
    pieces.par_iter().enumerate().map(kernel).collect()
}
