//! The code of the thread plan.

use lanework_ir::{Binary, Op, Type};
use lanework_plan::{Plan, Target};

use crate::harness::{Sample, Sketch, forced};

/// The loads of inputs that stand after the first division, in a function that could read its inputs one by one.
fn late_loads(inputs: usize) -> usize {
    let (mut sketch, x) = Sketch::new(&vec![Type::F64; inputs]);
    let result = x.into_iter().reduce(|quotient, x| sketch.entry.binary(Binary::Div, x, quotient));
    let function = sketch.finish(result.as_slice());
    let plan = Sample::new(&function, 5).check(&Target::H100, &forced(Plan::Thread), 0.0);
    let kernel = plan.kernels[0].module.entry();
    let ops = kernel.values().map(|value| kernel.op(value));
    ops.skip_while(|op| !matches!(op, Op::Binary(Binary::Div, ..)))
        .filter(|op| matches!(op, Op::Load(_)))
        .count()
}

#[test]
fn a_few_inputs_are_loaded_first_and_many_as_they_are_needed() {
    assert_eq!(late_loads(32), 0);
    assert_eq!(late_loads(200), 198);
}
