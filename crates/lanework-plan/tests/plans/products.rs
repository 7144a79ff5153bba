//! Products with a matrix that all points share.

use fastrand::Rng;
use lanework_backend::Rates;
use lanework_ir::{
    Address, Binary, Builder, Compare, Constant, FloatMode, Math, Memory, Space, Type, Unary, Value,
};
use lanework_plan::{Plan, PlanOptions, PlannedFunction, PointFunction, Target};

use crate::harness::{Sample, Sketch, forced, small_target};

const NO_TENSOR_CORES: Target =
    Target { rates: Rates { has_f64_tensor_cores: false, ..Rates::H100 }, ..Target::H100 };

fn number(b: &mut Builder, ty: Type, rng: &mut Rng) -> Value {
    let value = match rng.u32(..20) {
        0 => [0.0, -0.0, 1.0, -1.0][rng.usize(..4)],
        _ => (rng.f64() - 0.5) / 4.0,
    };
    b.constant(Constant::float(ty, value))
}

/// `columns` sums of multiples of `x`, each added in order by `add`.
fn product(b: &mut Builder, x: &[Value], columns: usize, add: Binary, rng: &mut Rng) -> Vec<Value> {
    let ty = b.function().ty(x[0]);
    let mut column = |_| {
        let terms: Vec<_> = x.iter().map(|&x| (x, number(b, ty, rng))).collect();
        let terms: Vec<_> = terms.into_iter().map(|(x, weight)| b.binary(Binary::Mul, x, weight)).collect();
        terms.into_iter().reduce(|sum, term| b.binary(add, sum, term)).unwrap()
    };
    (0..columns).map(&mut column).collect()
}

/// Each layer is a product, a scale and a bias of either sign, and `activation`.
fn network(
    ty: Type,
    widths: &[usize],
    add: Binary,
    activation: fn(&mut Builder, Value) -> Value,
) -> PointFunction {
    let ((mut sketch, mut x), mut rng) = (Sketch::new(&vec![ty; widths[0]]), Rng::with_seed(1));
    let b = &mut sketch.entry;
    for &width in &widths[1..] {
        x = product(b, &x, width, add, &mut rng);
        for x in &mut x {
            for operator in [Binary::Mul, Binary::Add] {
                let coefficient = b.constant(Constant::float(ty, 0.6 * rng.f64() - 0.3));
                *x = b.binary(operator, *x, coefficient);
            }
            *x = activation(b, *x);
        }
    }
    sketch.finish(&x)
}

fn tanh(b: &mut Builder, x: Value) -> Value {
    b.push(Math::Tanh.of(&[x]), b.function().try_ty(x))
}

fn rectified(b: &mut Builder, x: Value) -> Value {
    let zero = b.constant(Constant::float(b.function().ty(x), 0.0));
    let is_positive = b.compare(Compare::Lt, zero, x);
    b.select(is_positive, x, zero)
}

fn chains(plan: &PlannedFunction) -> usize {
    plan.kernels
        .iter()
        .filter(|kernel| kernel.module.memories.iter().any(|memory| memory.name == "layer"))
        .count()
}

fn is_on_tensor_cores(plan: &PlannedFunction) -> bool {
    plan.kernels.iter().flat_map(|kernel| &kernel.module.functions).any(|function| function.is_matrix_step())
}

#[test]
fn a_network_is_one_short_kernel_on_every_card() {
    let function = network(Type::F64, &[6, 70, 45, 3], Binary::AddAnyOrder, tanh);
    for target in [Target::H100, NO_TENSOR_CORES, small_target(32 << 10)] {
        let plan = Sample::new(&function, 67).check(&target, &PlanOptions::default(), 1e-12);
        assert_eq!((plan.kernels.len(), chains(&plan), plan.scratch_bytes(67)), (1, 1, 0));
        assert_eq!(is_on_tensor_cores(&plan), target.rates.has_f64_tensor_cores);
    }
}

#[test]
fn every_float_mode_finds_the_layers() {
    for (ty, tolerance) in [(Type::F64, 1e-12), (Type::F32, 1e-5)] {
        for mode in [FloatMode::Strict, FloatMode::Faithful, FloatMode::Algebra] {
            let mut function = network(ty, &[120, 130, 120], Binary::Add, tanh);
            function.module.float_mode = mode;
            let plan = Sample::new(&function, 3).check(&Target::H100, &forced(Plan::Pieces), tolerance);
            assert_eq!(chains(&plan), 1, "{ty} {mode:?}");
        }
    }
}

#[test]
fn with_no_fusing_a_product_keeps_every_bit_and_every_special_value() {
    let plain = network(Type::F64, &[37, 53, 50], Binary::Add, |b, x| b.unary(Unary::Abs, x));
    [plain, gated_cell(Type::F64, 37, 2)].into_iter().for_each(keeps_every_bit);
}

fn keeps_every_bit(mut function: PointFunction) {
    (function.module.float_mode, function.module.fuse) = (FloatMode::Strict, false);
    let draw = |rng: &mut Rng| match rng.u32(..150) {
        0 => [f64::INFINITY, f64::NEG_INFINITY, f64::NAN][rng.usize(..3)],
        1..40 => [0.0, -0.0][rng.usize(..2)],
        _ => rng.f64() - 0.5,
    };
    let sample = Sample::drawn(&function, 40, draw);
    let plan = lanework_plan::plan(&function, &Target::H100, &forced(Plan::Pieces)).unwrap();
    let shown =
        |values: Vec<Constant>| values.iter().map(|it| format!("{:?}", it.to_f64())).collect::<Vec<_>>();
    assert_eq!(chains(&plan), 1);
    for (got, expected) in shown(sample.run(&plan).unwrap()).iter().zip(&shown(sample.expected())) {
        assert_eq!(got, expected);
    }
}

#[test]
fn before_a_comparison_only_a_product_whose_order_is_open_is_fused() {
    for (add, fuses) in [(Binary::AddAnyOrder, true), (Binary::Add, false)] {
        let function = network(Type::F64, &[50, 60, 50], add, rectified);
        let plan = Sample::new(&function, 5).check(
            &Target::H100,
            &forced(Plan::Pieces),
            if fuses { 1e-12 } else { 0.0 },
        );
        assert_eq!((chains(&plan), is_on_tensor_cores(&plan)), (1, fuses));
    }
}

fn zipped(b: &mut Builder, operator: Binary, x: &[Value], y: &[Value]) -> Vec<Value> {
    x.iter().zip(y).map(|(&x, &y)| b.binary(operator, x, y)).collect()
}

/// It has the same bits in every plan, as a math function has not.
fn squashed(b: &mut Builder, x: Value) -> Value {
    let (size, one) = (b.unary(Unary::Abs, x), b.constant(Constant::float(b.function().ty(x), 1.0)));
    let divisor = b.binary(Binary::Add, size, one);
    b.binary(Binary::Div, x, divisor)
}

fn dense(b: &mut Builder, x: &[Value], columns: usize, rng: &mut Rng) -> Vec<Value> {
    product(b, x, columns, Binary::Add, rng).into_iter().map(|sum| squashed(b, sum)).collect()
}

/// Steps of a recurrent cell. Each takes one more input, has two gates from one product, and changes its state.
fn gated_cell(ty: Type, width: usize, steps: usize) -> PointFunction {
    let ((mut sketch, x), mut rng) = (Sketch::new(&vec![ty; width + steps]), Rng::with_seed(4));
    let (b, mut state) = (&mut sketch.entry, x[..width].to_vec());
    for &input in &x[width..] {
        let gates = dense(b, &[&state[..], &[input]].concat(), 2 * width, &mut rng);
        let gated = zipped(b, Binary::Mul, &gates[..width], &state);
        let change = dense(b, &gated, width, &mut rng);
        let change = zipped(b, Binary::Mul, &gates[width..], &change);
        state = zipped(b, Binary::Sub, &state, &change).into_iter().map(|it| squashed(b, it)).collect();
    }
    sketch.finish(&state)
}

#[test]
fn gates_and_skips_stay_in_one_kernel() {
    for (ty, width, tolerance) in [(Type::F64, 32, 1e-12), (Type::F64, 37, 1e-12), (Type::F32, 50, 1e-5)] {
        for target in [Target::H100, NO_TENSOR_CORES] {
            let plan =
                Sample::new(&gated_cell(ty, width, 3), 67).check(&target, &forced(Plan::Pieces), tolerance);
            assert_eq!(
                (plan.kernels.len(), chains(&plan), plan.scratch_bytes(67)),
                (1, 1, 0),
                "{ty} {width}"
            );
        }
    }
}

/// No product reads the running total itself, but only its quotients by the sum of its squares.
#[test]
fn blocks_that_normalise_a_total_and_add_to_it_are_one_kernel() {
    let ((mut sketch, mut total), mut rng) = (Sketch::new(&[Type::F64; 64]), Rng::with_seed(6));
    for _ in 0..4 {
        let squares = zipped(&mut sketch.entry, Binary::Mul, &total, &total);
        let (norm, b) = (sketch.sum(squares), &mut sketch.entry);
        let scaled = zipped(b, Binary::Div, &total, &[norm; 64]);
        let change = dense(b, &scaled, 64, &mut rng);
        total = zipped(b, Binary::Add, &total, &change);
    }
    let plan = Sample::new(&sketch.finish(&total), 35).check(&Target::H100, &forced(Plan::Pieces), 1e-12);
    assert_eq!((plan.kernels.len(), chains(&plan)), (2, 1));
}

/// The way back uses each layer's values again, as a gradient does.
#[test]
fn vectors_that_shared_memory_cannot_hold_pass_between_chains() {
    let ((mut sketch, x), mut rng) = (Sketch::new(&[Type::F64; 64]), Rng::with_seed(5));
    let (b, mut layers) = (&mut sketch.entry, vec![x]);
    (0..4).for_each(|last| layers.push(dense(b, &layers[last], 64, &mut rng)));
    let last = layers.pop().unwrap();
    let back = layers.iter().rev().fold(last, |later, layer| {
        let sums = product(b, &later, 64, Binary::Add, &mut rng);
        zipped(b, Binary::Mul, &sums, layer)
    });
    let function = sketch.finish(&back);
    let sample = Sample::new(&function, 33);
    let plan = sample.check(&Target::H100, &forced(Plan::Pieces), 1e-12);
    assert_eq!((plan.kernels.len(), chains(&plan)), (2, 2));
    assert!(chains(&sample.check(&small_target(32 << 10), &forced(Plan::Pieces), 1e-12)) > 2);
}

/// The outputs of the first product are used twice, and no two columns of the code between the products are alike.
#[test]
fn other_code_runs_before_and_between_products() {
    let ((mut sketch, x), mut rng) = (Sketch::new(&[Type::F64; 90]), Rng::with_seed(2));
    let b = &mut sketch.entry;
    let sizes: Vec<_> = x.iter().map(|&x| b.unary(Unary::Abs, x)).collect();
    let first = product(b, &sizes, 90, Binary::Add, &mut rng);
    let scaled =
        |column: usize| x[..=column].iter().fold(first[column], |it, &x| b.binary(Binary::Mul, it, x));
    let mixed: Vec<_> = (0..90).map(scaled).collect();
    let second = product(b, &mixed, 90, Binary::Add, &mut rng);
    let results = zipped(b, Binary::Sub, &first, &second);
    let plan = Sample::new(&sketch.finish(&results), 131).check(&Target::H100, &forced(Plan::Pieces), 1e-12);
    assert_eq!((chains(&plan), plan.kernels.len()), (2, 4));
}

#[test]
fn a_matrix_may_be_a_parameter() {
    const SIDE: u32 = 62;
    let (mut sketch, x) = Sketch::new(&[Type::F64; SIDE as usize]);
    let matrix =
        Memory { name: "matrix".into(), space: Space::Argument, element_size: 8 * SIDE * SIDE, align: 8 };
    let memory = sketch.module.add_memory(matrix);
    sketch.module.arguments.push(memory);
    let b = &mut sketch.entry;
    let index = b.constant(0u32);
    let mut column = |column: u32| {
        let start = b.constant(f64::from(column));
        (0..).zip(&x).fold(start, |sum, (row, &x)| {
            let weight =
                b.load(Address { memory, index, stride: 0, offset: 8 * (row * SIDE + column) }, Type::F64);
            let term = b.binary(Binary::Mul, weight, x);
            b.binary(if row % 3 == 0 { Binary::Sub } else { Binary::Add }, sum, term)
        })
    };
    let results: Vec<_> = (0..SIDE).map(&mut column).collect();
    let function = sketch.finish(&results);
    let mut sample = Sample::new(&function, 40);
    sample.own = vec![(0..SIDE * SIDE).flat_map(|entry| f64::from(entry).sin().to_le_bytes()).collect()];
    let plan = sample.check(&NO_TENSOR_CORES, &forced(Plan::Pieces), 1e-12);
    let tensor = sample.check(&Target::H100, &forced(Plan::Pieces), 1e-12);
    assert_eq!((chains(&tensor), tensor.kernels.len()), (1, 2));
    assert!(tensor.scratch_fixed_bytes >= u64::from(8 * SIDE * SIDE) && !is_on_tensor_cores(&plan));
}

#[test]
fn a_small_matrix_is_written_out() {
    let function = network(Type::F64, &[6, 6, 6, 6], Binary::Add, |_, x| x);
    assert_eq!(
        Sample::new(&function, 5).check(&Target::H100, &PlanOptions::default(), 1e-12).figures.plan,
        Plan::Thread
    );
}

/// Products that share inputs, are continued by more terms, and feed each other in part.
#[test]
fn random_arrangements_of_products_keep_their_values() {
    let mut found = 0;
    for seed in 0..16 {
        let mut rng = Rng::with_seed(seed);
        let ((mut sketch, x), add) = (
            Sketch::new(&vec![Type::F64; rng.usize(48..64)]),
            [Binary::Add, Binary::AddAnyOrder][rng.usize(..2)],
        );
        let (b, mut vectors) = (&mut sketch.entry, vec![x]);
        for _ in 0..rng.usize(3..6) {
            let [from, other] = [(); 2].map(|()| vectors[rng.usize(..vectors.len())].clone());
            let (skipped, columns) = (rng.usize(..2), rng.usize(48..64));
            let other = other.into_iter().cycle().skip(rng.usize(..2) * rng.usize(..9));
            let (sums, finish) = (product(b, &from[skipped..], columns, add, &mut rng), rng.u32(..5));
            let finished = sums.into_iter().zip(other).map(|(sum, other)| match finish {
                0 => sum,
                1 => tanh(b, sum),
                2 => b.binary(add, sum, other),
                3 => b.binary(Binary::Sub, other, sum),
                _ => b.binary(Binary::Mul, sum, other),
            });
            let mut finished: Vec<_> = finished.collect();
            if rng.u32(..4) == 0 {
                rng.shuffle(&mut finished);
            }
            vectors.push(finished);
        }
        let function = sketch.finish(&vectors[rng.usize(1..4)..].concat());
        let target = [Target::H100, NO_TENSOR_CORES, small_target(32 << 10)][rng.usize(..3)];
        found += chains(&Sample::new(&function, 3).check(&target, &forced(Plan::Pieces), 1e-12));
    }
    assert!(found >= 16, "{found}");
}
