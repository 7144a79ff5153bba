//! The pieces plan: one thread a point, in several kernels that each fit the registers and compile quickly.
//!
//! 1. The function is inlined, optimised and put in a good order (`body`).
//! 2. That order is cut where few values cross, at the places that the cost model likes best (`cuts`).
//! 3. A piece either loads each earlier value that it needs, or computes it again. Memory is so much slower
//!    than arithmetic that the second often wins; a minimum cut decides (`recompute`, `flow`).
//! 4. What is loaded gets a row of scratch memory (`scratch`), and each piece becomes a kernel (`emit`).

mod body;
mod cuts;
mod emit;
mod flow;
mod recompute;
mod scratch;
#[cfg(test)]
mod tests;

use std::sync::atomic::{AtomicUsize, Ordering};

use lanework_ir::{Builder, Module};
use rayon::prelude::*;

use self::body::FlatBody;
use self::recompute::Piece;
use self::scratch::ScratchRows;
use crate::cost::KernelDescription;
use crate::error::PlanError;
use crate::frame::{BLOCK_THREADS, KernelFrame};
use crate::options::Plan;
use crate::planned::PlannedKernel;
use crate::proposal::{PlanRequest, Proposal, in_pool};
use crate::size;
use crate::target::Processor;

/// A branch or loop cannot be cut, and a GPU's compiler takes minutes for a longer one.
const MAX_REGION_INSTRUCTIONS: usize = 50_000;

pub(crate) fn propose<'a>(request: &PlanRequest) -> Result<Proposal<'a>, PlanError> {
    propose_with(request, cuts::MAX_PIECE_SIZE)
}

fn unsuitable(reason: String) -> PlanError {
    PlanError::Unsuitable { plan: Plan::Pieces, reason }
}

fn propose_with<'a>(request: &PlanRequest, max_size: u64) -> Result<Proposal<'a>, PlanError> {
    let PlanRequest { function, model, options, .. } = request;
    options.report("optimising", 0, 1);
    let optimised = optimised(&function.module);
    let (frame, shell) = KernelFrame::new(function);
    let block_threads = BLOCK_THREADS.min(model.target.max_block_threads);
    let body = FlatBody::new(
        optimised.entry(),
        frame,
        Module { block_size: Some([block_threads, 1, 1]), ..shell },
        model,
    );
    let longest = body.longest_step();
    if model.target.processor == Processor::Gpu && longest > MAX_REGION_INSTRUCTIONS {
        return Err(unsuitable(format!(
            "one of its branches or loops holds {longest} instructions, which cannot be cut, and the limit is \
             {MAX_REGION_INSTRUCTIONS}; compute the large part outside the branch, or use `select`"
        )));
    }

    options.report("cutting", 0, 1);
    let mut pieces = in_pool(Plan::Pieces, 0, || cuts::cut(&body, max_size))?;
    recompute::keep_what_is_needed(&body, &mut pieces);
    let scratch = ScratchRows::new(&body, &pieces);
    let (needed, budget) = (scratch.block_bytes(), options.scratch_budget);
    if needed > budget.min(u32::MAX.into()) {
        return Err(PlanError::ScratchBudget { needed, budget: budget.min(u32::MAX.into()) });
    }

    let (kernels, descriptions): (Vec<_>, _) =
        in_pool(Plan::Pieces, 0, || kernels(request, &body, &pieces, &scratch))?.into_iter().unzip();
    let operations = kernels.iter().map(|kernel| size::operations(&kernel.module)).sum();
    let (live, frame) = (lanework_opt::peak_live(body.function) as u64, body.frame);
    Ok(Proposal {
        figures: request.figures(Plan::Pieces, operations, live, descriptions),
        write: Box::new(move |figures| frame.into_planned(kernels, needed, budget, figures)),
    })
}

/// The function with no calls, and with one `Return`, at its end.
fn optimised(source: &Module) -> Module {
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
    lanework_opt::optimise_arithmetic(&mut module);
    module
}

fn kernels(
    request: &PlanRequest,
    body: &FlatBody,
    pieces: &[Piece],
    scratch: &ScratchRows,
) -> Vec<(PlannedKernel, KernelDescription)> {
    let done = AtomicUsize::new(0);
    let kernel = |(number, piece)| {
        let mut module = emit::kernel(body, piece, Some((scratch, number)));
        if pieces.len() > 1 {
            module.functions[0].name += &format!(" {} of {}", number + 1, pieces.len());
        }
        let description = body.describe(&module);
        let kernel = PlannedKernel::lowered(module, body.block_threads());
        request.options.report("optimising pieces", done.fetch_add(1, Ordering::Relaxed) + 1, pieces.len());
        (kernel, description)
    };
    pieces.par_iter().enumerate().map(kernel).collect()
}
