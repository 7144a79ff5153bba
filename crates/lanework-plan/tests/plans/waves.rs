//! What the waves plan makes of particular shapes of function.

use lanework_backend::FaultKind;
use lanework_ir::{Binary, FloatMode, Op, Type, Unary, Value};
use lanework_plan::{
    Plan, PlanError, PlanOptions, PlannedFunction, PointFunction, Target, WaveFigures, WaveSettings,
};

use crate::harness::{Sample, Sketch, forced, small_target, waves_with};

const F64: Type = Type::F64;

fn check(function: &PointFunction) -> PlannedFunction {
    Sample::new(function, 21).check(&Target::H100, &forced(Plan::Waves), 1e-11)
}

fn figures(plan: &PlannedFunction) -> WaveFigures {
    plan.figures.waves.unwrap()
}

/// How finely [`subsets`] is cut into calls.
#[derive(Clone, Copy, Debug)]
pub enum Units {
    None,
    Products,
    States,
}

fn complex_product(b: &mut lanework_ir::Builder, v: &[Value]) -> Vec<Value> {
    let [rr, ii, ri, ir] = [(0, 2), (1, 3), (0, 3), (1, 2)].map(|(x, y)| b.binary(Binary::Mul, v[x], v[y]));
    vec![b.binary(Binary::Sub, rr, ii), b.binary(Binary::Add, ri, ir)]
}

/// The sum of `v[0..2] * v[2..4]`, `v[4..6] * v[6..8]` and so on.
fn inner_product(b: &mut lanework_ir::Builder, v: &[Value]) -> Vec<Value> {
    let products: Vec<_> = v.chunks(4).map(|pair| complex_product(b, pair)).collect();
    let add =
        |x: Vec<Value>, y: Vec<Value>| [0, 1].map(|part| b.binary(Binary::Add, x[part], y[part])).to_vec();
    products.into_iter().reduce(add).unwrap()
}

/// The permanent of a complex matrix, by recursion over the subsets of its columns. With `conjugate` the
/// function also computes that of the conjugate matrix.
pub fn subsets(size: usize, units: Units, conjugate: bool) -> PointFunction {
    let (mut sketch, inputs) = Sketch::new(&vec![F64; 2 * size * size]);
    let product = sketch.unit(&[F64; 4], complex_product);
    let whole: Vec<_> = (1..=size).map(|terms| sketch.unit(&vec![F64; 4 * terms], inner_product)).collect();
    let mut outputs = Vec::new();
    for negate in [false, true].into_iter().take(1 + usize::from(conjugate)) {
        let signed = |(index, &input)| {
            if negate && index % 2 == 1 { sketch.entry.unary(Unary::Neg, input) } else { input }
        };
        let matrix: Vec<_> = inputs.iter().enumerate().map(signed).collect();
        let mut states: Vec<Vec<Value>> = vec![vec![sketch.entry.constant(1.0), sketch.entry.constant(0.0)]];
        for set in 1..1usize << size {
            let row = set.count_ones() as usize - 1;
            let term = |column: usize| {
                [&matrix[2 * (row * size + column)..][..2], &states[set & !(1 << column)]].concat()
            };
            let terms: Vec<_> = (0..size).filter(|column| set >> column & 1 == 1).map(term).collect();
            states.push(match units {
                Units::None => inner_product(&mut sketch.entry, &terms.concat()),
                Units::States => sketch.call(whole[row], &terms.concat()),
                Units::Products => {
                    let products: Vec<_> = terms.iter().map(|term| sketch.call(product, term)).collect();
                    [0, 1].map(|part| sketch.sum(products.iter().map(|product| product[part]))).to_vec()
                }
            });
        }
        outputs.extend(states.pop().unwrap());
    }
    let squares: Vec<_> = outputs.iter().map(|&part| sketch.entry.binary(Binary::Mul, part, part)).collect();
    let norm = sketch.sum(squares);
    sketch.finish(&[norm])
}

#[test]
fn the_size_of_the_units_does_not_matter() {
    for units in [Units::None, Units::Products, Units::States] {
        let WaveFigures { tasks, kinds, .. } = figures(&check(&subsets(8, units, false)));
        // There are 255 states and 64 entries of the matrix.
        assert!(tasks <= 330 && kinds <= 24, "{units:?}: {tasks} tasks, {kinds} kinds");
    }
}

#[test]
fn calls_that_mirror_others_are_dropped() {
    for units in [Units::None, Units::Products, Units::States] {
        let [single, double] =
            [false, true].map(|twice| check(&subsets(7, units, twice)).figures.optimised_operations);
        assert!(double < single + single / 8, "{units:?}: {double} operations against {single}");
    }
}

#[test]
fn no_record_spills_for_more_blocks_where_scratch_memory_is_short() {
    let function = subsets(10, Units::States, false);
    let (sample, target) = (Sample::new(&function, 9), small_target(48 << 10));
    sample.check(&target, &forced(Plan::Waves), 1e-11);
    let frugal = sample.check(&target, &PlanOptions { scratch_budget: 0, ..forced(Plan::Waves) }, 1e-11);
    assert_eq!(frugal.scratch_group_bytes, 0);
}

#[test]
fn records_go_to_scratch_memory_when_shared_memory_is_short() {
    let function = subsets(9, Units::States, false);
    let sample = Sample::new(&function, 50);
    let plan = sample.check(&small_target(2048), &forced(Plan::Waves), 1e-11);
    assert!(plan.scratch_group_bytes > 0);

    let within = |scratch_budget| PlanOptions { scratch_budget, ..forced(Plan::Waves) };
    let batched = sample.check(&small_target(2048), &within(2 * plan.scratch_group_bytes), 1e-11);
    assert!(
        batched.batch_points < 50
            && batched.scratch_bytes(batched.batch_points) <= 2 * plan.scratch_group_bytes
    );
    let refused = lanework_plan::plan(&function, &small_target(2048), &within(100));
    assert!(matches!(refused, Err(PlanError::ScratchBudget { budget: 100, .. })));
}

/// The sum of 10,000 monomials with distinct coefficients, as loose additions or by an accumulating call.
fn polynomial(accumulate: bool) -> PointFunction {
    let (mut sketch, x) = Sketch::new(&[F64; 20]);
    let add_term = |b: &mut lanework_ir::Builder, v: &[Value]| {
        let term = v[1..].iter().copied().reduce(|product, factor| b.binary(Binary::Mul, product, factor));
        vec![b.binary(Binary::Add, v[0], term.unwrap())]
    };
    let unit = sketch.unit(&[F64; 5], add_term);
    let (mut sum, mut rng) = (sketch.entry.constant(0.0), fastrand::Rng::with_seed(1));
    for _ in 0..10_000 {
        let arguments = [
            sum,
            sketch.entry.constant(rng.f64() - 0.5),
            x[rng.usize(..20)],
            x[rng.usize(..20)],
            x[rng.usize(..20)],
        ];
        sum =
            if accumulate { sketch.call(unit, &arguments) } else { add_term(&mut sketch.entry, &arguments) }
                [0];
    }
    sketch.finish(&[sum])
}

#[test]
fn a_long_sum_becomes_a_tree_with_few_kinds() {
    for accumulate in [false, true] {
        let mut function = polynomial(accumulate);
        function.module.float_mode = FloatMode::Algebra;
        let WaveFigures { kinds, levels, tasks, .. } = figures(&check(&function));
        assert!(
            kinds <= 24 && levels <= 100 && tasks >= 1000,
            "{kinds} kinds, {levels} levels, {tasks} tasks"
        );
    }
}

#[test]
fn a_long_sum_in_written_order_has_few_kinds_and_its_own_bits() {
    for accumulate in [false, true] {
        let mut function = polynomial(accumulate);
        function.module.fuse = false;
        let plan = Sample::new(&function, 5).check(&Target::H100, &forced(Plan::Waves), 0.0);
        let WaveFigures { kinds, tasks, .. } = figures(&plan);
        assert!(kinds <= 100 && tasks >= 1000, "{kinds} kinds, {tasks} tasks");
    }
}

#[test]
fn a_compensated_sum_stays_exact() {
    let (mut sketch, x) = Sketch::new(&[F64; 60]);
    let b = &mut sketch.entry;
    let big = b.constant(1e20);
    let (mut sum, mut errors) = (big, b.constant(0.0));
    for term in x {
        let next = b.binary(Binary::Add, sum, term);
        let taken = b.binary(Binary::Sub, next, sum);
        let kept = b.binary(Binary::Sub, next, taken);
        let lost = [b.binary(Binary::Sub, sum, kept), b.binary(Binary::Sub, term, taken)];
        let error = b.binary(Binary::Add, lost[0], lost[1]);
        (sum, errors) = (next, b.binary(Binary::Add, errors, error));
    }
    check(&sketch.finish(&[errors]));
}

#[test]
fn many_outputs_share_their_kinds() {
    let (mut sketch, x) = Sketch::new(&[F64; 64]);
    let product = sketch.unit(&[F64; 4], complex_product);
    let pairs = x.chunks(2).flat_map(|a| x.chunks(2).map(move |b| [a, b].concat()));
    let outputs: Vec<_> = pairs.flat_map(|pair| sketch.call(product, &pair)).collect();
    let kinds = figures(&check(&sketch.finish(&outputs))).kinds;
    assert!(kinds <= 12, "{kinds}");
}

#[test]
fn inputs_and_constants_may_be_outputs_and_there_may_be_none() {
    let (mut sketch, x) = Sketch::new(&[F64, Type::Bool, Type::I16]);
    let (constant, negated) = (sketch.entry.constant(2.5f32), sketch.entry.unary(Unary::Neg, x[0]));
    check(&sketch.finish(&[x[2], constant, x[0], negated, x[1], x[0]]));
    check(&Sketch::new(&[F64]).0.finish(&[]));
}

#[test]
fn an_early_return_from_the_entry_is_kept() {
    let (mut sketch, x) = Sketch::new(&[F64, Type::Bool]);
    sketch.entry.jump_if(x[1], |b| _ = b.push_listed(&x[..1], Op::Return));
    let square = sketch.entry.binary(Binary::Mul, x[0], x[0]);
    assert_eq!(figures(&check(&sketch.finish(&[square]))).tasks, 1);
}

#[test]
fn a_loose_look_up_past_the_end_is_a_fault() {
    let (mut sketch, indices) = Sketch::new(&[Type::U64; 30]);
    let table = sketch.table();
    let terms: Vec<_> = indices.iter().map(|&index| table.look_up(&mut sketch.entry, index)).collect();
    let sum = sketch.sum(terms);
    let function = sketch.finish(&[sum]);

    let mut sample = Sample::new(&function, 9);
    sample.own = vec![1.5f64.to_le_bytes().repeat(8)];
    let plan = sample.check(&Target::H100, &forced(Plan::Waves), 0.0);
    sample.own[0].truncate(7 * 8);
    assert!(matches!(sample.run(&plan).unwrap_err().kind, FaultKind::Index { index: 7, length: 7, .. }));
}

#[test]
fn the_reported_settings_give_the_same_plan() {
    let function = subsets(8, Units::Products, false);
    let plan = check(&function);
    let again = lanework_plan::plan(&function, &Target::H100, &waves_with(figures(&plan).settings)).unwrap();
    assert!(plan.kernels[0].module == again.kernels[0].module);
}

#[test]
fn overlapping_rounds_give_the_same_bits() {
    let (function, target) = (subsets(8, Units::States, false), Target { processors: 1, ..Target::H100 });
    let mut overlaps = Vec::new();
    // One point leaves the block with rounds that only drain, and nine with a last round that is not full.
    for sample in [1, 9].map(|points| Sample::new(&function, points)) {
        let run = |overlap| {
            let shape =
                WaveSettings { points: Some(2), warps: Some(2), blocks: Some(1), ..WaveSettings::default() };
            let options = waves_with(WaveSettings { groups: Some(1), overlap: Some(overlap), ..shape });
            let plan = lanework_plan::plan(&function, &target, &options).unwrap();
            (figures(&plan).settings.overlap.unwrap(), sample.run(&plan).unwrap())
        };
        let (_, expected) = run(0);
        for (overlap, found) in [1, 3, 4].map(run) {
            assert_eq!(found, expected, "with an overlap of {overlap}");
            overlaps.push(overlap);
        }
    }
    assert!(overlaps.iter().max() >= Some(&3), "{overlaps:?}");
}

#[test]
fn impossible_settings_are_refused() {
    let function = subsets(3, Units::States, false);
    let none = WaveSettings::default();
    for (settings, cause) in [
        (WaveSettings { points: Some(3), ..none }, "power of two up to 32, not 3"),
        (WaveSettings { points: Some(64), ..none }, "power of two up to 32, not 64"),
        (WaveSettings { warps: Some(0), ..none }, "1 to 32 warps, not 0"),
        (WaveSettings { warps: Some(33), ..none }, "1 to 32 warps, not 33"),
        (WaveSettings { groups: Some(0), ..none }, "at least one group"),
    ] {
        let error = lanework_plan::plan(&function, &Target::H100, &waves_with(settings)).unwrap_err();
        assert!(error.to_string().ends_with(cause), "{error}");
    }
}

#[test]
fn work_that_calls_have_in_common_is_done_once() {
    let (mut sketch, x) = Sketch::new(&[F64; 64]);
    let unit = sketch.unit(&[F64; 4], |b, v| {
        let power = (0..8).fold(v[..2].to_vec(), |power, _| complex_product(b, &[&power, &v[..2]].concat()));
        complex_product(b, &[&power, &v[2..]].concat())
    });
    let pairs = x.chunks(2).flat_map(|a| x.chunks(2).map(move |b| [a, b].concat()));
    let outputs: Vec<_> = pairs.flat_map(|pair| sketch.call(unit, &pair)).collect();
    let figures = check(&sketch.finish(&outputs)).figures;
    assert!(3 * figures.optimised_operations < figures.operations, "{figures:#?}");
}
