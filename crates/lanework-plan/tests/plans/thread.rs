//! The code of the thread plan.

use fastrand::Rng;
use lanework_ir::{Binary, Constant, FloatMode, Op, Type};
use lanework_plan::{Plan, PlanOptions, Target};

use crate::harness::{Sample, Sketch, forced};

/// The loads of inputs that stand after the first division, in a function that could read its inputs one by one.
fn late_loads(inputs: usize) -> usize {
    let (mut sketch, x) = Sketch::new(&vec![Type::F64; inputs]);
    let result = x.into_iter().reduce(|quotient, x| sketch.entry.binary(Binary::Div, x, quotient));
    let function = sketch.finish(result.as_slice());
    let plan = Sample::new(&function, 5).check(&Target::H100, &forced(Plan::Thread), 0.0);
    let module = &plan.kernels[0].module;
    let late = module.entry().ops().skip_while(|op| !matches!(op, Op::Binary(Binary::Div, ..)));
    late.filter(|op| matches!(op, Op::Load(at) if module[at.memory].name == "in")).count()
}

#[test]
fn a_few_inputs_are_loaded_first_and_many_as_they_are_needed() {
    assert_eq!(late_loads(32), 0);
    assert_eq!(late_loads(200), 200 - 64);
}

/// Any bits, or a value that division treats apart.
fn awkward(rng: &mut Rng, ty: Type) -> f64 {
    let any = Constant::from_bits(ty, rng.u64(..) >> (64 - ty.bits())).to_f64();
    let tiny = Constant::from_bits(ty, rng.u64(..1 << 20)).to_f64();
    let largest = if ty == Type::F64 { f64::MAX } else { f32::MAX.into() };
    let special = [0.0, f64::INFINITY, f64::NAN, tiny, largest * rng.f64(), 3.0 * f64::from(rng.u8(..))];
    match rng.u32(..4) {
        0 => any,
        1 => special[rng.usize(..special.len())].copysign(any),
        _ => 200.0 * rng.f64() - 100.0,
    }
}

#[test]
fn a_shared_or_constant_divisor_gives_the_rounded_quotients() {
    for (ty, tiny) in [(Type::F64, 1e-290), (Type::F32, 1e-30)] {
        let (mut sketch, x) = Sketch::new(&[ty; 4]);
        let b = &mut sketch.entry;
        let constants =
            [3.0, -0.1, 0.0, f64::INFINITY].map(|divisor| (x[0], b.constant(Constant::float(ty, divisor))));
        let pairs = x.iter().map(|&dividend| (dividend, x[3])).chain(constants);
        let quotients: Vec<_> = pairs.map(|(a, d)| b.binary(Binary::Div, a, d)).collect();
        let mut function = sketch.finish(&quotients);
        let sample = Sample::drawn(&function, 1000, |rng| awkward(rng, ty));
        let divisions = |function| {
            let plan = lanework_plan::plan(function, &Target::H100, &forced(Plan::Thread)).unwrap();
            (
                plan.kernels[0]
                    .module
                    .entry()
                    .ops()
                    .filter(|op| matches!(op, Op::Binary(Binary::Div, ..)))
                    .count(),
                plan,
            )
        };
        let (count, plan) = divisions(&function);
        assert_eq!(count, 1);
        let inputs = sample.inputs();
        for (index, (found, expected)) in
            sample.run(&plan).unwrap().into_iter().zip(sample.expected()).enumerate()
        {
            let dividend = inputs[index / 8 * 4 + if index % 8 < 4 { index % 8 } else { 0 }].to_f64();
            let may_slip = dividend != 0.0 && dividend.abs().min(expected.to_f64().abs()) < tiny;
            let is_close = found.bits().abs_diff(expected.bits()) <= may_slip.into();
            assert!(
                is_close || (found.to_f64().is_nan() && expected.to_f64().is_nan()),
                "{found}, not {expected}"
            );
        }
        function.module.float_mode = FloatMode::Strict;
        let strict = lanework_plan::plan(&function, &Target::H100, &forced(Plan::Thread)).unwrap();
        assert!(!strict.kernels[0].module.entry().ops().any(|op| matches!(op, Op::Fma(..))));
    }
}

#[test]
fn many_constants_come_from_a_table_where_f64_is_fast() {
    let (mut sketch, x) = Sketch::new(&[Type::F64]);
    let horner = |sum, power: u32| {
        let coefficient = sketch.entry.constant(1.0 / (f64::from(power) + 0.3));
        sketch.entry.fma(sum, x[0], coefficient)
    };
    let polynomial = (0..101).fold(x[0], horner);
    let function = sketch.finish(&[polynomial]);
    let slow =
        Target { rates: lanework_backend::Rates { f64_slowdown: 64, ..Target::H100.rates }, ..Target::H100 };
    for (target, has_table) in [(Target::H100, true), (slow, false)] {
        let plan = Sample::new(&function, 5).check(&target, &PlanOptions::default(), 0.0);
        assert_eq!(
            plan.kernels[0].module.memories.iter().any(|memory| memory.name == "constants"),
            has_table
        );
    }
}
