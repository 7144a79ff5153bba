//! Functions with far more values alive than a thread has registers.

use lanework_ir::{Binary, Builder, Type, Value};
use lanework_plan::{Bottleneck, Plan, PlanOptions, PlannedFunction, PointFunction, Target};

use crate::harness::{Sample, Sketch, forced};

/// The values that go to memory and back for one point.
fn traffic(plan: &PlannedFunction) -> f64 {
    let each = plan.figures.description.kernels.iter().map(|kernel| kernel.traffic);
    each.map(|traffic| traffic.read + traffic.written + traffic.spilled).sum::<f64>() / 8.0
}

/// Values that cost more to compute again than to load.
fn costly(b: &mut Builder, x: &[Value], count: usize) -> Vec<Value> {
    let mut last = x[0];
    let mut next = |_| {
        last = b.fma(last, x[1], x[2]);
        last
    };
    (0..count).map(&mut next).collect()
}

/// A stencil in time, written one whole step after another, so that the trace keeps a whole row alive.
fn stencil(width: usize, steps: usize) -> PointFunction {
    let (mut sketch, x) = Sketch::new(&[Type::F64; 3]);
    let b = &mut sketch.entry;
    let mut row = costly(b, &x, width);
    for _ in 0..steps {
        row = row.windows(2).map(|pair| b.fma(pair[0], x[1], pair[1])).collect();
    }
    let total = sketch.sum(row);
    sketch.finish(&[total])
}

#[test]
fn a_stencil_is_reordered_until_it_hardly_leaves_the_chip() {
    let function = stencil(500, 30);
    let plan = Sample::new(&function, 3).check(&Target::H100, &forced(Plan::Pieces), 1e-9);
    assert!(plan.kernels.len() > 1 && traffic(&plan) < 600.0, "{}", traffic(&plan));
}

#[test]
fn slices_of_the_outputs_compute_again_what_they_need() {
    let (mut sketch, x) = Sketch::new(&[Type::F64; 4]);
    let b = &mut sketch.entry;
    let factors = costly(b, &x, 40);
    let pairs: Vec<_> = (0..1600).map(|i| b.fma(factors[i / 40], factors[i % 40], x[3])).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut output =
        |_| (0..30).fold(x[0], |sum, _| b.binary(Binary::Max, sum, pairs[rng.usize(..pairs.len())]));
    let outputs: Vec<_> = (0..200).map(&mut output).collect();
    let function = sketch.finish(&outputs);
    let plan = Sample::new(&function, 3).check(&Target::H100, &forced(Plan::Pieces), 0.0);
    // Keeping the pairs would move each of them at least twice.
    assert!(traffic(&plan) < 1000.0, "{}", traffic(&plan));
}

#[test]
fn the_same_function_gets_the_same_kernels() {
    let function = stencil(160, 140);
    let [first, second] =
        [(); 2].map(|()| lanework_plan::plan(&function, &Target::H100, &forced(Plan::Pieces)).unwrap());
    assert!(first.kernels.iter().map(|it| &it.module).eq(second.kernels.iter().map(|it| &it.module)));
}

#[test]
fn the_floors_come_from_the_arithmetic_and_the_bytes() {
    for (depth, bottleneck) in [(2000, Bottleneck::Arithmetic), (1, Bottleneck::InputsAndOutputs)] {
        let (mut sketch, x) = Sketch::new(&[Type::F64; 3]);
        let last = costly(&mut sketch.entry, &x, depth).pop().unwrap();
        let function = sketch.finish(&[last]);
        let figures = Sample::new(&function, 3).check(&Target::H100, &PlanOptions::default(), 0.0).figures;
        let expected = [depth as f64 / (132.0 * 64.0 * 1.98e9), 32.0 / 3352e9];
        for (floor, expected) in [figures.floors.arithmetic, figures.floors.bytes].into_iter().zip(expected) {
            assert!((floor / expected - 1.0).abs() < 1e-9, "{floor} {expected}");
        }
        assert_eq!(figures.description.bottleneck(figures.floors), bottleneck);
    }
}
