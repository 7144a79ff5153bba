//! The thread plan: one thread a point, with everything inlined.

use lanework_ir::{Builder, Function, Op};

use crate::cost::describe_thread_kernel;
use crate::error::PlanError;
use crate::frame::{BLOCK_THREADS, KernelFrame, PortField};
use crate::options::Plan;
use crate::planned::PlannedKernel;
use crate::proposal::{PlanRequest, Proposal};
use crate::size;
use crate::target::{Processor, Target};

/// The most operations that a GPU's compiler is given in one kernel: it takes minutes for these.
const MAX_OPERATIONS: u64 = 40_000;
/// Optimisation is not expected to shrink a function more than this many times.
const MAX_SHRINKING: u64 = 25;
/// With more inputs, holding them all from the start costs too many registers.
const MAX_EARLY_INPUTS: usize = 32;

fn check_size(operations: u64, limit: u64, target: &Target) -> Result<(), PlanError> {
    if target.processor == Processor::Cpu || operations <= limit {
        return Ok(());
    }
    let reason = format!(
        "it has {operations} operations, and a GPU's compiler takes too long for more than {MAX_OPERATIONS} in one \
         kernel; leave the choice of plan open"
    );
    Err(PlanError::Unsuitable { plan: Plan::Thread, reason })
}

/// Loads every input where the first is loaded, so that the waits overlap; the later loads then merge with these. A
/// GPU's compiler does not do it, as it moves no load past a division or a branch.
fn with_inputs_first(kernel: &Function, inputs: &[PortField]) -> Function {
    let mut unloaded = inputs;
    Builder::edited(kernel, |builder, op| {
        if let Op::Load(at) = op
            && unloaded.iter().any(|field| field.memory == at.memory)
        {
            for field in std::mem::take(&mut unloaded) {
                builder.load(field.at(at.index), field.ty);
            }
        }
        Some(op)
    })
}

pub(crate) fn propose<'a>(request: &PlanRequest) -> Result<Proposal<'a>, PlanError> {
    let (function, target) = (request.function, &request.model.target);
    check_size(request.operations, MAX_SHRINKING * MAX_OPERATIONS, target)?;
    let (frame, mut module) = KernelFrame::new(function);
    module.functions.clone_from(&function.module.functions);
    lanework_opt::optimise_arithmetic(&mut module);
    let (operations, live) = (size::operations(&module), lanework_opt::peak_live(module.entry()) as u64);
    check_size(operations, MAX_OPERATIONS, target)?;

    let is_gpu = target.processor == Processor::Gpu;
    let block_threads = target.max_block_threads.min(if is_gpu { BLOCK_THREADS } else { 2 * BLOCK_THREADS });
    let mut builder = Builder::new(module.entry().name.clone(), &[]);
    let (_, point) = frame.begin_thread_per_point(&mut builder, block_threads);
    let inputs: Vec<_> = frame.inputs.iter().map(|field| builder.load(field.at(point), field.ty)).collect();
    let results = builder.inline(module.entry(), &inputs);
    for (field, result) in frame.outputs.iter().zip(results) {
        builder.store(field.at(point), result);
    }
    module.functions = vec![builder.finish(&[])];
    module.block_size = Some([block_threads, 1, 1]);
    lanework_opt::remove_dead_code(&mut module);
    lanework_opt::order_for_registers(&mut module);
    if is_gpu && frame.inputs.len() <= MAX_EARLY_INPUTS {
        module.functions = vec![with_inputs_first(module.entry(), &frame.inputs)];
    }
    let is_streamed = |memory| frame.is_streamed(memory);
    let description = describe_thread_kernel(module.entry(), block_threads, is_streamed, &request.model);
    let write =
        move |figures| frame.into_planned(vec![PlannedKernel::lowered(module, block_threads)], 0, 0, figures);
    Ok(Proposal {
        figures: request.figures(Plan::Thread, operations, live, vec![description]),
        write: Box::new(write),
    })
}
