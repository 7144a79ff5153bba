//! The faithful mode, in every plan, on random programs that are full of equal operands, zeros and mirror images.

use fastrand::Rng;
use lanework_ir::{Binary, Builder, Compare, FunctionId, Math, Type, Unary, Value};
use lanework_plan::{Plan, PointFunction, Target};

use crate::harness::{Sample, Sketch, forced};

const INPUTS: usize = 6;
/// Whole numbers up to this are never rounded, in any order.
const EXACT: f64 = 1e15;

/// A float, and a bound on it where the inputs are finite.
type Bounded = (Value, f64);

#[derive(Clone, Copy)]
enum Step {
    Constant(f64),
    Negate(usize),
    Binary(Binary, usize, usize),
    /// The lesser, by a branch.
    Lesser(usize, usize),
}

impl Step {
    fn any(rng: &mut Rng, pool: usize, has_zeros: bool) -> Self {
        let a = pool - 1 - rng.usize(..pool.min(6));
        let b = if has_zeros && rng.u8(..12) == 0 { a } else { (a + rng.usize(1..pool)) % pool };
        match rng.u8(..40) {
            0..5 if has_zeros => Self::Constant([0.0, -0.0][rng.usize(..2)]),
            5..7 => Self::Constant([1.0, -1.0, 2.0][rng.usize(..3)]),
            7..10 => Self::Negate(a),
            10 => Self::Lesser(a, b),
            11..13 => Self::Binary(Binary::Mul, a, a),
            13..25 => Self::Binary(Binary::Mul, a, b),
            25..29 => Self::Binary(Binary::Add, a, b),
            29..32 => Self::Binary(Binary::AddAnyOrder, a, b),
            _ => Self::Binary(Binary::Sub, a, b),
        }
    }

    fn bound(self, of: impl Fn(usize) -> f64) -> f64 {
        match self {
            Self::Constant(_) => 2.0,
            Self::Negate(a) => of(a),
            Self::Binary(Binary::Mul, a, b) => of(a) * of(b),
            Self::Binary(_, a, b) | Self::Lesser(a, b) => of(a) + of(b),
        }
    }

    fn write(self, out: &mut Builder, of: impl Fn(usize) -> Value) -> Value {
        match self {
            Self::Constant(x) => out.constant(x),
            Self::Negate(a) => out.unary(Unary::Neg, of(a)),
            Self::Binary(operator, a, b) => out.binary(operator, of(a), of(b)),
            Self::Lesser(a, b) => {
                let is_less = out.compare(Compare::Lt, of(a), of(b));
                out.if_else(is_less, |_| vec![of(a)], |_| vec![of(b)])[0]
            }
        }
    }
}

/// It takes three floats, and gives its last two.
struct Unit {
    id: FunctionId,
    steps: Vec<Step>,
}

impl Unit {
    fn any(rng: &mut Rng, sketch: &mut Sketch, has_zeros: bool) -> Self {
        let steps: Vec<_> = (3..rng.usize(6..16)).map(|pool| Step::any(rng, pool, has_zeros)).collect();
        let id = sketch.unit(&[Type::F64; 3], |out, params| {
            let mut pool = params.to_vec();
            steps.iter().for_each(|step| pool.push(step.write(out, |index| pool[index])));
            pool.split_off(pool.len() - 2)
        });
        Self { id, steps }
    }

    fn call(&self, sketch: &mut Sketch, arguments: [Bounded; 3]) -> Vec<Bounded> {
        let mut bounds = arguments.map(|(_, bound)| bound).to_vec();
        self.steps.iter().for_each(|step| bounds.push(step.bound(|index| bounds[index])));
        let bound = bounds.into_iter().fold(0.0, f64::max);
        sketch
            .call(self.id, &arguments.map(|(value, _)| value))
            .into_iter()
            .map(|value| (value, bound))
            .collect()
    }
}

/// Loose instructions, calls and long sums. Equal seeds give the same code on any `pool`.
fn write(
    seed: u64,
    sketch: &mut Sketch,
    units: &[Unit],
    mut pool: Vec<Bounded>,
    has_zeros: bool,
) -> Vec<Value> {
    let mut rng = Rng::with_seed(seed);
    for _ in 0..rng.usize(10..120) {
        let new = match rng.u8(..24) {
            0..2 if has_zeros => vec![(sketch.entry.constant(0.0), 1.0); 2],
            0..8 => {
                units[rng.usize(..units.len())].call(sketch, [(); 3].map(|()| pool[rng.usize(..pool.len())]))
            }
            8 => {
                let operator = [Binary::Add, Binary::Sub, Binary::AddAnyOrder][rng.usize(..3)];
                let terms: Vec<_> = (0..rng.usize(8..80)).map(|_| pool[rng.usize(..pool.len())]).collect();
                let add = |a: Bounded, b: Bounded| (sketch.entry.binary(operator, a.0, b.0), a.1 + b.1);
                terms.into_iter().reduce(add).into_iter().collect()
            }
            _ => {
                let step = Step::any(&mut rng, pool.len(), has_zeros);
                vec![(
                    step.write(&mut sketch.entry, |index| pool[index].0),
                    step.bound(|index| pool[index].1),
                )]
            }
        };
        pool.extend(new.into_iter().filter(|&(_, bound)| bound < EXACT));
    }
    pool.into_iter().rev().step_by(5).take(8).map(|(value, _)| value).collect()
}

/// Some code, and the same again on inputs that are negated or swapped. `show` makes an output of two values.
fn function(
    seed: u64,
    has_zeros: bool,
    show: fn(&mut Rng, &mut Builder, Value, Value) -> Value,
) -> PointFunction {
    let (mut rng, (mut sketch, inputs)) = (Rng::with_seed(seed), Sketch::new(&[Type::F64; INPUTS]));
    let units: Vec<_> = (0..3).map(|_| Unit::any(&mut rng, &mut sketch, has_zeros)).collect();
    let mut mirrored = inputs.clone();
    match seed % 3 {
        0 => mirrored.swap(0, 1),
        1 => mirrored[0] = sketch.entry.unary(Unary::Neg, inputs[0]),
        _ => mirrored.iter_mut().for_each(|input| *input = sketch.entry.unary(Unary::Neg, *input)),
    }
    let [first, second] = [inputs, mirrored].map(|inputs| {
        write(seed, &mut sketch, &units, inputs.into_iter().map(|input| (input, 2.0)).collect(), has_zeros)
    });
    let pairs = first.iter().zip(&second).chain(second.iter().zip(first.iter().rev()));
    let outputs: Vec<_> = pairs.map(|(&a, &b)| show(&mut rng, &mut sketch.entry, a, b)).collect();
    sketch.finish(&outputs)
}

fn special(rng: &mut Rng) -> f64 {
    let finite = [0.0, 0.0, 1.0, 1.0, 2.0][rng.usize(..5)];
    let magnitude = [f64::INFINITY, f64::NAN].get(rng.usize(..24)).copied().unwrap_or(finite);
    if rng.bool() { magnitude } else { -magnitude }
}

fn check(seed: u64, function: &PointFunction, draw: fn(&mut Rng) -> f64, agree: fn(f64, f64) -> bool) {
    let sample = Sample::drawn(function, 96, draw);
    let expected = sample.expected();
    for choice in [Plan::Thread, Plan::Waves, Plan::Pieces] {
        let plan = lanework_plan::plan(function, &Target::H100, &forced(choice)).unwrap();
        for (index, (found, expected)) in sample.run(&plan).unwrap().into_iter().zip(&expected).enumerate() {
            let (found, expected) = (found.to_f64(), expected.to_f64());
            assert!(
                agree(found, expected),
                "seed {seed}, {choice}: value {index} is {found:?}, not {expected:?}"
            );
        }
    }
}

/// The reference has its own math functions, whose last bits differ.
fn same(found: f64, expected: f64) -> bool {
    found.to_bits().abs_diff(expected.to_bits()) <= 4 || expected.is_nan() && !found.is_finite()
}

/// Uses that see the sign of a zero, or tell NaN from a number, and some that do not.
fn observe(rng: &mut Rng, out: &mut Builder, a: Value, b: Value) -> Value {
    let (one, half) = (out.constant(1.0), out.constant(0.5));
    match rng.u8(..12) {
        0 => out.binary(Binary::Div, one, a),
        1 => out.push(Math::Atan2.of(&[a, b]), Some(Type::F64)),
        2 => out.compare(Compare::Lt, a, b),
        3 => out.compare(Compare::Eq, a, a),
        4 => {
            let size = out.unary(Unary::Abs, a);
            out.binary(Binary::Min, size, half)
        }
        5 => out.push(Math::Cosh.of(&[a]), Some(Type::F64)),
        6 => {
            let angle = out.push(Math::Atan.of(&[a]), Some(Type::F64));
            out.unary(Unary::Abs, angle)
        }
        7 => {
            let quotient = out.binary(Binary::Div, a, b);
            out.binary(Binary::Add, quotient, one)
        }
        _ => out.binary(Binary::Mul, a, a),
    }
}

#[test]
fn what_sees_a_zero_or_a_nan_sees_the_written_one() {
    for seed in 0..90 {
        let agree = |found, expected| same(found, expected) || found == 0.0 && expected == 0.0;
        check(seed, &function(seed, true, observe), special, agree);
    }
}

#[test]
fn a_result_is_finite_only_if_it_is_as_written() {
    for seed in 100..130 {
        let agree = |found, expected| found == expected || same(found, expected);
        check(seed, &function(seed, true, |_, _, a, _| a), special, agree);
    }
}

#[test]
fn the_caller_gets_the_written_zero_where_no_term_is_zero() {
    for seed in 200..230 {
        let shown =
            |rng: &mut Rng, out: &mut Builder, a, _| if rng.bool() { a } else { out.unary(Unary::Abs, a) };
        check(seed, &function(seed, false, shown), special, same);
    }
}

#[test]
fn watched_differences_keep_their_ties() {
    let watch = |rng: &mut Rng, out: &mut Builder, a, b| {
        // With a term of unknown sign, the sum may cancel even if both `a` and `b` are squares.
        let first = out.binary(Binary::Mul, a, Value::new(2));
        let second = out.binary(Binary::Mul, b, Value::new(2));
        let (difference, one) = (out.binary(Binary::Sub, first, second), out.constant(1.0));
        match rng.u8(..4) {
            0 => out.unary(Unary::Sqrt, difference),
            1 => out.push(Math::Ln.of(&[difference]), Some(Type::F64)),
            2 => out.binary(Binary::Div, one, difference),
            _ => out.compare(Compare::Le, a, b),
        }
    };
    for seed in 300..330 {
        let draw = |rng: &mut Rng| [0.1, 0.7, -0.7][rng.usize(..3)];
        check(seed, &function(seed, false, watch), draw, same);
    }
}

/// A chain of products of a matrix and a vector of three, in a unit. Half of the entries are constant zeros.
fn sparse_chain(seed: u64, outputs: usize) -> PointFunction {
    let (mut rng, (mut sketch, inputs)) = (Rng::with_seed(seed), Sketch::new(&[Type::F64; INPUTS]));
    let product = sketch.unit(&[Type::F64; 12], |out, params| {
        let (vector, matrix) = params.split_at(3);
        let row = |row: &[Value]| {
            let terms: Vec<_> =
                row.iter().zip(vector).map(|(&a, &b)| out.binary(Binary::Mul, a, b)).collect();
            terms.into_iter().reduce(|sum, term| out.binary(Binary::Sub, sum, term)).unwrap()
        };
        matrix.chunks(3).map(row).collect()
    });
    let zero = sketch.entry.constant(0.0);
    let pattern = [(); 9].map(|()| rng.bool());
    let mut results = Vec::new();
    for _ in 0..outputs {
        let mut vector: Vec<_> = (0..3).map(|_| inputs[rng.usize(..INPUTS)]).collect();
        for _ in 0..rng.usize(1..12) {
            vector.extend(pattern.map(|is_zero| if is_zero { zero } else { inputs[rng.usize(..INPUTS)] }));
            vector = sketch.call(product, &vector);
        }
        let used = vector[..rng.usize(1..=3)].to_vec();
        results.push(sketch.sum(used));
    }
    sketch.finish(&results)
}

#[test]
fn zeros_that_are_folded_into_calls_hide_no_nan() {
    let mut folded = 0;
    for seed in 400..440 {
        let function = sparse_chain(seed, [1, 1, 3, 70][seed as usize % 4]);
        folded += usize::from(lanework_opt::judged_with_zero_arguments(&function.module).is_some());
        check(seed, &function, special, |found, expected| found == expected || same(found, expected));
    }
    assert!(folded >= 5, "only {folded} programs lost their zeros");
}

#[test]
fn many_results_of_shared_zero_terms_keep_their_nan() {
    for seed in 500..510 {
        let (mut rng, (mut sketch, inputs)) = (Rng::with_seed(seed), Sketch::new(&[Type::F64; INPUTS]));
        let out = &mut sketch.entry;
        let zero = out.constant(0.0);
        let zeros: Vec<_> = inputs.iter().map(|&input| out.binary(Binary::Mul, input, zero)).collect();
        let result = |index: u32| {
            let offset = out.constant(f64::from(index));
            let start = out.binary(Binary::Add, inputs[0], offset);
            let terms = zeros.iter().filter(|_| rng.bool());
            terms.fold(start, |sum, &term| out.binary(Binary::Add, sum, term))
        };
        let results: Vec<_> = (1..150).map(result).collect();
        check(seed, &sketch.finish(&results), special, same);
    }
}
