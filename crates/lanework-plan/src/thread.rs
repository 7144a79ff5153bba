//! The thread plan: one thread a point, with everything inlined.

use lanework_ir::{Builder, Function, FunctionId, Op};

use crate::frame::{Field, Frame, MAX_BATCH_POINTS};
use crate::{
    Figures, Plan, PlanError, PlannedFunction, PlannedKernel, PointFunction, Processor, Target, size,
};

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
fn with_inputs_first(kernel: &Function, inputs: &[Field]) -> Function {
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

pub(crate) fn plan(function: &PointFunction, target: &Target) -> Result<PlannedFunction, PlanError> {
    check_size(size::operations(&function.module), MAX_SHRINKING * MAX_OPERATIONS, target)?;
    let (frame, mut module) = Frame::new(function);
    module.functions.clone_from(&function.module.functions);
    lanework_opt::optimise_arithmetic(&mut module);
    let operations = size::operations(&module);
    check_size(operations, MAX_OPERATIONS, target)?;
    let figures = Figures::new(Plan::Thread, operations, lanework_opt::peak_live(module.entry()) as u64);

    let block_threads =
        target.max_block_threads.min(if target.processor == Processor::Cpu { 256 } else { 128 });

    let mut builder = Builder::new(module.entry().name.clone(), &[]);
    let (_, point) = frame.begin_thread_per_point(&mut builder, block_threads);
    let inputs: Vec<_> = frame.inputs.iter().map(|field| builder.load(field.at(point), field.ty)).collect();
    let results =
        lanework_opt::inline(&mut builder, &module, FunctionId::new(module.functions.len() - 1), &inputs);
    for (field, result) in frame.outputs.iter().zip(results) {
        builder.store(field.at(point), result);
    }
    module.functions = vec![builder.finish(&[])];
    module.block_size = Some([block_threads, 1, 1]);
    lanework_opt::remove_dead_code(&mut module);
    lanework_opt::order_for_registers(&mut module);
    if target.processor == Processor::Gpu && frame.inputs.len() <= MAX_EARLY_INPUTS {
        module.functions = vec![with_inputs_first(module.entry(), &frame.inputs)];
    }
    lanework_opt::lower(&mut module);
    Ok(PlannedFunction {
        kernels: vec![PlannedKernel {
            module,
            block_threads,
            block_points: block_threads,
            shared_bytes: 0,
            full_grid: None,
        }],
        arguments: frame.arguments,
        batch_points: MAX_BATCH_POINTS,
        scratch_group_points: 1,
        scratch_group_bytes: 0,
        figures,
    })
}
