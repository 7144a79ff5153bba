//! Derivatives of random programs, against dual numbers and the complex step, on every plan.

mod economy;
mod oracle;
mod programs;
mod rows;

use lanework_derivative::{Differentiator, Mode, Request, Wanted};
use lanework_ir::{Builder, FloatMode, Module, Type, Value};
use lanework_plan::{Plan, PointFunction, Target};
use num_complex::Complex64;

use crate::harness::{Sample, Sketch, forced};
use oracle::{Dual, column};
use programs::{WIDTH, program};

/// The module whose entry gives only the derivative: the whole Jacobian, row by row, or its product with `vector`.
fn derivative(source: &Module, wanted: Wanted, vector: &[f64]) -> Module {
    let (mut module, entry) = (source.clone(), source.entry());
    module.functions.pop();
    let (of, by) = (Vec::from_iter(0..entry.results.len()), Vec::from_iter(0..entry.params.len()));
    let found = Differentiator::default()
        .differentiate(&mut module, entry, Request { of: &of, by: &by, wanted })
        .unwrap();
    let mut out = Builder::new("derivative", &entry.params);
    let arguments: Vec<Value> = entry.parameters().chain(vector.iter().map(|&it| out.constant(it))).collect();
    let entries = out.inline(&found.function, &arguments).split_off(of.len());
    let (rows, columns) = match wanted {
        Wanted::Jacobian(_) | Wanted::Symmetric => (of.len(), by.len()),
        Wanted::TimesVector => (of.len(), 1),
        Wanted::VectorTimes => (1, by.len()),
    };
    let mut dense = vec![out.constant(0.0); rows * columns];
    found
        .pattern
        .iter()
        .zip(entries)
        .for_each(|(&(row, column), entry)| dense[row * columns + column] = entry);
    module.add_function(out.finish(&dense));
    lanework_ir::verify(&module).unwrap();
    module
}

fn jacobian<C: oracle::Carrier>(module: &Module, point: &[f64]) -> Vec<f64> {
    let columns: Vec<_> = (0..point.len()).map(|by| column::<C>(module, point, by)).collect();
    (0..columns[0].len()).flat_map(|row| columns.iter().map(move |column| column[row].1)).collect()
}

fn values(module: &Module, point: &[f64]) -> Vec<f64> {
    column::<Dual>(module, point, usize::MAX).into_iter().map(|(value, _)| value).collect()
}

/// Gives how many of the expected numbers were finite, and so could be compared.
#[track_caller]
fn agree(found: &[f64], expected: &[f64], what: impl std::fmt::Debug) -> usize {
    assert_eq!(found.len(), expected.len());
    let scale = expected.iter().filter(|it| it.is_finite()).fold(1f64, |most, it| most.max(it.abs()));
    for (found_one, expected_one) in found.iter().zip(expected).filter(|(_, it)| it.is_finite()) {
        assert!((found_one - expected_one).abs() <= 1e-9 * scale, "{what:?}: {found:?}, not {expected:?}");
    }
    expected.iter().filter(|it| it.is_finite() && **it != 0.0).count()
}

fn points(seed: u64, count: usize) -> Vec<[f64; WIDTH]> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| [(); WIDTH].map(|()| 2.0 * rng.f64() - 1.0)).collect()
}

const MODES: [Mode; 2] = [Mode::Forward, Mode::Reverse];

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("LANEWORK_FUZZ_ROUNDS").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn both_modes_agree_with_dual_numbers_and_the_complex_step() {
    let (vector, mut compared) = ([0.5, -2.0, 1.25], 0);
    for seed in seeds(80) {
        let source = program(seed);
        let whole = MODES.map(|mode| derivative(&source, Wanted::Jacobian(Some(mode)), &[]));
        let products = [Wanted::TimesVector, Wanted::VectorTimes].map(|it| derivative(&source, it, &vector));
        for point in points(seed, 3) {
            let expected = jacobian::<Dual>(&source, &point);
            for (mode, module) in MODES.iter().zip(&whole) {
                let found = values(module, &point);
                assert!(found.iter().all(|it| it.is_finite()), "{seed} {mode:?}: {found:?}");
                compared += agree(&found, &expected, (seed, mode));
                agree(&found, &jacobian::<Complex64>(&source, &point), (seed, mode, "complex"));
            }
            for ([outer, inner], module) in [[WIDTH, 1], [1, WIDTH]].into_iter().zip(&products) {
                let entry = |i: usize| (0..WIDTH).map(|k| expected[i * outer + k * inner] * vector[k]).sum();
                agree(
                    &values(module, &point),
                    &Vec::from_iter((0..WIDTH).map(entry)),
                    (seed, "product", outer),
                );
            }
        }
    }
    assert!(compared > 1000, "{compared}");
}

#[test]
fn derivatives_nest_in_every_order() {
    let mut compared = 0;
    for seed in seeds(8) {
        let first = derivative(&program(seed), Wanted::Jacobian(Some(MODES[seed as usize % 2])), &[]);
        let outer = MODES[seed as usize / 2 % 2];
        let second = derivative(&first, Wanted::Jacobian(Some(outer)), &[]);
        for point in points(seed, 2) {
            compared += agree(&values(&second, &point), &jacobian::<Dual>(&first, &point), (seed, outer));
        }
    }
    assert!(compared > 60, "{compared}");
}

/// The entry of a module, as a function of one point.
fn of_one_point(module: &Module, float_mode: FloatMode) -> PointFunction {
    let (mut sketch, inputs) = Sketch::new(&module.entry().params);
    sketch.module = Module { float_mode, ..module.clone() };
    let entry = sketch.module.functions.pop().unwrap();
    let results = sketch.entry.inline(&entry, &inputs);
    sketch.finish(&results)
}

#[test]
fn every_plan_gives_them() {
    for seed in seeds(9) {
        let source = program(1000 + seed);
        let mode = [None, Some(Mode::Forward), Some(Mode::Reverse)][seed as usize % 3];
        let float_mode = [FloatMode::Faithful, FloatMode::Strict][seed as usize % 2];
        let function = of_one_point(&derivative(&source, Wanted::Jacobian(mode), &[]), float_mode);
        let sample = Sample::new(&function, 5);
        let inputs: Vec<_> = sample.inputs().iter().map(|it| it.to_f64()).collect();
        let expected: Vec<_> =
            inputs.chunks(WIDTH).flat_map(|point| jacobian::<Dual>(&source, point)).collect();
        for plan in [Plan::Thread, Plan::Waves, Plan::Pieces] {
            let planned = lanework_plan::plan(&function, &Target::H100, &forced(plan)).unwrap();
            let found: Vec<_> = sample.run(&planned).unwrap().iter().map(|it| it.to_f64()).collect();
            agree(&found, &expected, (seed, plan));
        }
    }
}

#[test]
fn deep_branches_give_code_of_their_own_size() {
    let (mut out, depth) = (Builder::new("ladder", &[Type::F64]), 5000);
    let (whole, mut x) = (out.begin_block(), Value::new(0));
    for step in 0..depth {
        let limit = out.constant(f64::from(step));
        let is_below = out.compare(lanework_ir::Compare::Lt, Value::new(0), limit);
        out.begin_if(is_below);
        out.break_to(whole, &[x]);
        out.begin_else();
        x = out.binary(lanework_ir::Binary::Add, x, Value::new(0));
    }
    out.break_to(whole, &[x]);
    for _ in 0..depth {
        out.end(&[]);
        out.push(lanework_ir::Op::Unreachable, None);
    }
    let results = out.end(&[Type::F64]);
    let source = Module { functions: vec![out.finish(&results)], ..Module::default() };
    for mode in MODES {
        let found = derivative(&source, Wanted::Jacobian(Some(mode)), &[]);
        assert!(found.entry().len() < 4 * source.entry().len());
        assert_eq!(values(&found, &[776.5]), [778.0]);
    }
}
