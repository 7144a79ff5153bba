//! Rows that go through shared memory.

use lanework_ir::{Binary, Op, Space, Type, Value};
use lanework_plan::{Plan, PlanOptions, PlannedFunction, PointFunction, Target};

use crate::harness::{Sample, Sketch, forced, small_target};

/// Output `i` of `outputs` is the sum of two inputs that lie far apart.
fn shuffled(ty: Type, inputs: usize, outputs: usize) -> PointFunction {
    let (mut sketch, x) = Sketch::new(&vec![ty; inputs]);
    let sum = |i: usize| sketch.entry.binary(Binary::Add, x[i % inputs], x[(7 * i + 3) % inputs]);
    let results: Vec<_> = (0..outputs).map(sum).collect();
    let mut function = sketch.finish(&results);
    for port in function.inputs.iter_mut().chain(&mut function.outputs) {
        (port.size, port.align) = (port.fields.len() as u32 * ty.size(), ty.size());
    }
    function
}

fn has_tiles(plan: &PlannedFunction) -> bool {
    plan.kernels.iter().any(|kernel| kernel.module.entry().ops().any(|op| op == Op::Barrier))
}

#[test]
fn rows_of_any_length_arrive_whole_in_full_and_partial_blocks() {
    for (ty, inputs, outputs) in [Type::F64, Type::F32].into_iter().flat_map(|ty| {
        [(9, 10), (12, 31), (32, 33), (35, 66), (67, 64), (130, 81), (3, 100)].map(|(a, b)| (ty, a, b))
    }) {
        let function = shuffled(ty, inputs, outputs);
        for (points, target) in [(1, Target::H100), (259, Target::H100), (70, small_target(32 << 10))] {
            let plan = Sample::new(&function, points).check(&target, &PlanOptions::default(), 0.0);
            assert!(has_tiles(&plan) || plan.figures.plan == Plan::Waves, "{ty} {inputs} {outputs}");
        }
    }
}

#[test]
fn a_batch_may_start_anywhere() {
    let function = shuffled(Type::F64, 35, 45);
    let sample = Sample::new(&function, 300);
    let mut plan = sample.check(&Target::H100, &forced(Plan::Thread), 0.0);
    plan.batch_points = 131;
    assert_eq!(sample.run(&plan).unwrap(), sample.expected());
}

#[test]
fn short_rows_and_mixed_structs_need_no_tile() {
    let (sketch, x) = Sketch::new(&[Type::U8, Type::F64, Type::F32, Type::F64, Type::F64, Type::F64]);
    for function in [shuffled(Type::F64, 4, 3), sketch.finish(&x)] {
        let plan = Sample::new(&function, 130).check(&Target::H100, &forced(Plan::Thread), 0.0);
        assert!(!has_tiles(&plan) && plan.kernels[0].for_strides.is_none());
    }
}

#[test]
fn arrays_with_gaps_get_the_same_kernel_without_tiles() {
    let function = shuffled(Type::F64, 20, 20);
    let sample = Sample::new(&function, 130);
    let mut plan = sample.check(&Target::H100, &forced(Plan::Thread), 0.0);
    plan.kernels[0].module = plan.kernels[0].for_strides.take().unwrap().0;
    assert!(!has_tiles(&plan));
    assert_eq!(sample.run(&plan).unwrap(), sample.expected());
}

/// Every input is alive until their sum is known.
#[test]
fn values_that_fit_no_register_wait_in_shared_and_local_memory() {
    for (ty, inputs) in [(Type::F64, 300), (Type::F32, 600)] {
        let (mut sketch, x) = Sketch::new(&vec![ty; inputs]);
        let total = sketch.sum(x.clone());
        let results: Vec<Value> = x.iter().map(|&x| sketch.entry.binary(Binary::Sub, total, x)).collect();
        let function = sketch.finish(&results);
        let plan = Sample::new(&function, 129).check(&Target::H100, &forced(Plan::Thread), 0.0);
        let lengths = plan.kernels[0].module.memories.iter().filter(|memory| memory.name == "values");
        let is_used =
            |space: &Space| matches!(space, Space::Shared { length: 1.. } | Space::Local { length: 1.. });
        assert_eq!(lengths.filter(|memory| is_used(&memory.space)).count(), 2, "{ty}");
    }
}
