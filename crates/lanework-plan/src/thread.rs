//! The thread plan: one thread a point, with everything inlined.

use lanework_ir::{Builder, FunctionId};

use crate::frame::{Frame, MAX_BATCH_POINTS};
use crate::{Figures, Plan, PlannedKernel, PointFunction, Strategy, Target, size};

const BLOCK_THREADS: u32 = 128;

pub(crate) fn plan(function: &PointFunction, target: &Target) -> Plan {
    let (frame, mut module) = Frame::new(function);
    module.functions.clone_from(&function.module.functions);
    let body = function.module.entry();
    let block_threads = BLOCK_THREADS.min(target.max_block_threads);

    let mut builder = Builder::new(body.name.clone(), &[]);
    let (_, point) = frame.begin_thread_per_point(&mut builder, block_threads);
    let inputs: Vec<_> = frame.inputs.iter().map(|field| builder.load(field.at(point), field.ty)).collect();
    let results = builder.call(FunctionId::new(module.functions.len() - 1), &inputs, &body.results);
    for (field, result) in frame.outputs.iter().zip(results) {
        builder.store(field.at(point), result);
    }
    module.add_function(builder.finish(&[]));
    module.block_size = Some([block_threads, 1, 1]);

    let figures =
        Figures::new(Strategy::Thread, size::operations(&module), size::peak_live(module.entry()).0);
    Plan {
        kernels: vec![PlannedKernel { module, block_threads, block_points: block_threads, shared_bytes: 0 }],
        arguments: frame.arguments,
        batch_points: MAX_BATCH_POINTS,
        scratch_group_points: 1,
        scratch_group_bytes: 0,
        figures,
    }
}
