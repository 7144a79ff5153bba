//! The automatic choice of plan, and the limits of size.

use lanework_ir::{Binary, Type};
use lanework_plan::{MAX_OPERATIONS, Plan, PlanError, PlanOptions, PointFunction, Processor, Target};

use crate::harness::{Sample, Sketch, forced};
use crate::waves::{Units, subsets};

const CPU: Target = Target { processor: Processor::Cpu, processors: 2, ..Target::H100 };

fn choice(function: &PointFunction, target: &Target) -> Plan {
    Sample::new(function, 5).check(target, &PlanOptions::default(), 1e-9).figures.plan
}

/// `steps` operations, each on two of the last `reach` values.
fn tangle(steps: usize, reach: usize) -> PointFunction {
    let (mut sketch, mut values) = Sketch::new(&[Type::U64; 8]);
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..steps {
        let recent = &values[values.len().saturating_sub(reach)..];
        let operator = [Binary::Add, Binary::Sub, Binary::MulHigh, Binary::Xor][rng.usize(..4)];
        let (a, b) = (recent[recent.len() - 1], recent[rng.usize(..recent.len() - 1)]);
        values.push(sketch.entry.binary(operator, a, b));
    }
    sketch.finish(&values[values.len() - 1..])
}

#[test]
fn a_small_function_gets_one_thread() {
    assert_eq!(choice(&subsets(4, Units::States, false), &Target::H100), Plan::Thread);
}

#[test]
fn a_large_regular_function_gets_waves_on_a_gpu_only() {
    let function = subsets(11, Units::States, false);
    assert_eq!(choice(&function, &Target::H100), Plan::Waves);
    assert_eq!(choice(&function, &CPU), Plan::Thread);
}

#[test]
fn a_large_function_with_no_pattern_gets_pieces() {
    assert_eq!(choice(&tangle(30_000, 40), &Target::H100), Plan::Pieces);
}

#[test]
fn plans_that_would_compile_for_ever_are_refused() {
    let function = tangle(80_000, 40);
    for (plan, cause) in
        [(Plan::Thread, "more than 40000 in one kernel"), (Plan::Waves, "more than 4096 deep")]
    {
        let error = lanework_plan::plan(&function, &Target::H100, &forced(plan)).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_function_past_the_limit_is_refused_without_being_inlined() {
    let (mut sketch, x) = Sketch::new(&[Type::F64]);
    let mut unit = sketch.unit(&[Type::F64], |b, x| vec![b.binary(Binary::Mul, x[0], x[0])]);
    for _ in 0..80 {
        unit = sketch.unit(&[Type::F64], |b, x| {
            let once = b.call(unit, x, &[Type::F64]);
            b.call(unit, &once, &[Type::F64])
        });
    }
    let result = sketch.call(unit, &x);
    let error =
        lanework_plan::plan(&sketch.finish(&result), &Target::H100, &PlanOptions::default()).unwrap_err();
    assert_eq!(error, PlanError::TooLarge { operations: u64::MAX, limit: MAX_OPERATIONS });
}

#[test]
fn a_chain_of_a_million_additions_is_planned_on_a_small_stack() {
    let plan_chain = || {
        let (mut sketch, x) = Sketch::new(&[Type::Bool]);
        let [one, two] = [1.0, 2.0].map(|value: f64| sketch.entry.constant(value));
        let step = sketch.entry.select(x[0], one, two);
        let sum = sketch.sum(std::iter::repeat_n(step, 1_000_000));
        let function = sketch.finish(&[sum]);
        let plan = lanework_plan::plan(&function, &Target::H100, &forced(Plan::Waves)).unwrap();
        for sum in Sample::new(&function, 2).run(&plan).unwrap() {
            assert!([1e6, 2e6].contains(&sum.to_f64()), "{sum}");
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(plan_chain).unwrap().join().unwrap();
}

#[test]
fn planning_runs_no_job_of_the_callers_pool() {
    let (function, pool) =
        (subsets(5, Units::States, false), rayon::ThreadPoolBuilder::new().num_threads(1).build());
    pool.unwrap().install(|| {
        let (sender, receiver) = std::sync::mpsc::channel();
        rayon::spawn(move || _ = sender.send(()));
        for &plan in Plan::ALL {
            lanework_plan::plan(&function, &Target::H100, &forced(plan)).unwrap();
            assert!(receiver.try_recv().is_err(), "{plan}");
        }
    });
}
