//! What gradients cost: in operations, in values alive, and in levels of the waves plan.

use lanework_derivative::{Mode, Wanted};
use lanework_ir::{Binary, Builder, FloatMode, Module, Op, Type, Value};
use lanework_plan::{Plan, Target};

use super::oracle::Dual;
use super::{agree, derivative, jacobian, of_one_point, values};
use crate::harness::{Sample, forced, small_target};

fn gradient(source: &Module) -> Module {
    derivative(source, Wanted::Jacobian(Some(Mode::Reverse)), &[])
}

fn power(out: &mut Builder, base: Value, exponent: usize) -> Value {
    (1..exponent).fold(base, |product, _| out.binary(Binary::Mul, product, base))
}

#[test]
fn a_power_has_one_slope() {
    let mut out = Builder::new("fifth", &[Type::F64]);
    let fifth = power(&mut out, Value::new(0), 5);
    let found = gradient(&Module { functions: vec![out.finish(&[fifth])], ..Module::default() });
    assert_eq!(values(&found, &[3.0]), [405.0]);
    assert!(!found.entry().ops().any(|op| matches!(op, Op::Binary(operator, ..) if operator != Binary::Mul)));
}

#[test]
fn the_terms_of_a_long_sum_do_not_all_wait() {
    const TERMS: usize = 343;
    let mut out = Builder::new("polynomial", &[Type::F64; 3]);
    let mut sum = out.constant(100.0);
    for term in 0..TERMS {
        let mut product = out.constant(1.0 / (term as f64 + 3.0));
        for (variable, exponent) in [term % 7, term / 7 % 7, term / 49].into_iter().enumerate() {
            let factor = power(&mut out, Value::new(variable), exponent + 1);
            product = out.binary(Binary::Mul, product, factor);
        }
        sum = out.binary(Binary::Add, sum, product);
    }
    let quotient = out.binary(Binary::Div, sum, Value::new(0));
    let source = Module { functions: vec![out.finish(&[quotient])], ..Module::default() };
    let (mut found, point) = (gradient(&source), [0.9, -0.7, 0.8]);
    assert_eq!(agree(&values(&found, &point), &jacobian::<Dual>(&source, &point), "polynomial"), 3);
    lanework_opt::optimise_arithmetic(&mut found);
    assert!(lanework_opt::peak_live(found.entry()) < TERMS / 2);
}

/// The sum over all orders in which some turns can be made, by recursion over their subsets.
fn turns_in_every_order(turns: usize) -> Module {
    let mut module = Module::default();
    let mut unit = |name: &str, combine: Binary| {
        let (mut out, [a, b, x, y]) = (Builder::new(name, &[Type::F64; 4]), [0, 1, 2, 3].map(Value::new));
        let [ax, by, ay, bx] = [(a, x), (b, y), (a, y), (b, x)].map(|(p, q)| out.binary(Binary::Mul, p, q));
        let results = [out.binary(combine, ax, by), out.binary(Binary::Add, ay, bx)];
        module.add_function(out.finish(&results))
    };
    let (turn, boost) = (unit("turn", Binary::Sub), unit("boost", Binary::Add));
    let mut out = Builder::new("orders", &vec![Type::F64; 2 * turns + 4]);
    let pair = |index: usize| [2 * index, 2 * index + 1].map(Value::new);
    let mut states = vec![pair(turns).to_vec()];
    for set in 1..1usize << turns {
        let mut sum: Option<Vec<Value>> = None;
        for last in (0..turns).filter(|last| set >> last & 1 == 1) {
            let term = out.call(turn, &[&pair(last)[..], &states[set ^ 1 << last]].concat(), &[Type::F64; 2]);
            let add = |sum: Vec<Value>| [0, 1].map(|it| out.binary(Binary::Add, sum[it], term[it])).to_vec();
            sum = sum.map(add).or(Some(term));
        }
        states.push(out.call(boost, &[&pair(turns + 1)[..], &sum.unwrap()].concat(), &[Type::F64; 2]));
    }
    let last = states.pop().unwrap();
    let result = out.binary(Binary::Mul, last[0], last[1]);
    module.add_function(out.finish(&[result]));
    module
}

#[test]
fn a_recursions_gradient_has_a_task_for_each_step_and_direction() {
    const TURNS: usize = 7;
    let source = turns_in_every_order(TURNS);
    let function = of_one_point(&gradient(&source), FloatMode::Faithful);
    let sample = Sample::new(&function, 3);
    let inputs: Vec<_> = sample.inputs().iter().map(|it| it.to_f64()).collect();
    let expected: Vec<_> =
        inputs.chunks(2 * TURNS + 4).flat_map(|it| jacobian::<Dual>(&source, it)).collect();
    for target in [Target::H100, small_target(4 << 10)] {
        let planned = lanework_plan::plan(&function, &target, &forced(Plan::Waves)).unwrap();
        let found: Vec<_> = sample.run(&planned).unwrap().iter().map(|it| it.to_f64()).collect();
        agree(&found, &expected, target.max_shared_bytes);
        let waves = planned.figures.waves.unwrap();
        assert!(waves.tasks < 3 << TURNS, "{waves:?}");
    }
}
