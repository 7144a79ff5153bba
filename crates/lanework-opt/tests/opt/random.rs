//! Random programs do the same before and after each pass.

use fastrand::Rng;
use lanework_cpu::Run;
use lanework_ir::{Module, verify_kernel};
use lanework_opt as opt;

use crate::programs::{arguments, program};

/// Raise it with `LANEWORK_TEST_PROGRAMS` to search further.
pub fn programs() -> u64 {
    std::env::var("LANEWORK_TEST_PROGRAMS").map_or(600, |count| count.parse().unwrap())
}

/// The fault of one thread, or else what it wrote.
fn outcome(module: &Module, mut arguments: [Vec<u8>; 3]) -> Result<[Vec<u8>; 3], String> {
    let outcome =
        Run::new([1; 3], [1; 3]).launch(module, &mut arguments).unwrap_or_else(|e| panic!("{e}\n{module}"));
    outcome.fault.map_or(Ok(arguments), |fault| Err(format!("{fault:?}")))
}

/// Gives the number of runs that ended with a fault.
fn assert_same(seed: u64, before: &Module, after: &Module) -> usize {
    verify_kernel(after).unwrap_or_else(|error| panic!("seed {seed}: {error}\n{before}\n{after}"));
    let mut rng = Rng::with_seed(seed);
    let faults = (0..6).filter(|_| {
        let arguments = arguments(&mut rng);
        let (expected, found) = (outcome(before, arguments.clone()), outcome(after, arguments));
        assert!(
            expected == found,
            "seed {seed}: {:?} became {:?}\n{before}\n{after}",
            expected.err(),
            found.err()
        );
        expected.is_err()
    });
    faults.count()
}

#[test]
fn optimising_keeps_results_and_faults() {
    let mut faults = 0;
    for seed in 0..programs() {
        let before = program(seed);
        verify_kernel(&before).unwrap();
        faults += assert_same(seed, &before, &crate::optimised(before.clone())) as u64;
    }
    assert!((programs()..5 * programs()).contains(&faults), "{faults} faults: one outcome is hardly tested");
}

#[test]
fn passes_work_in_any_order() {
    let passes: [fn(&mut Module); 17] = [
        |module| _ = opt::delay_blocks(module),
        |module| _ = opt::unroll_kernel_loops(module),
        |module| _ = opt::thread_jumps(module),
        |module| _ = opt::join_continues(module),
        |module| _ = opt::step_indices(module),
        |module| _ = opt::unroll_loops(module),
        opt::inline_calls,
        opt::simplify,
        opt::remove_dead_code,
        opt::order_for_registers,
        opt::divide_by_constants,
        |module| _ = opt::branches_to_selects(module),
        |module| _ = opt::hoist_invariants(module),
        |module| _ = opt::remove_proved_checks(module),
        |module| _ = opt::hoist_checks(module),
        |module| _ = opt::merge_checks(module),
        |module| _ = opt::narrow_integers(module),
    ];
    for seed in (0..programs()).map(|seed| !seed) {
        let (before, mut rng) = (program(seed), Rng::with_seed(seed));
        let mut after = before.clone();
        for _ in 0..8 {
            let pass = rng.usize(..passes.len());
            passes[pass](&mut after);
            verify_kernel(&after)
                .unwrap_or_else(|error| panic!("seed {seed}, pass {pass}: {error}\n{after}"));
        }
        assert_same(seed, &before, &after);
    }
}

#[test]
fn the_output_depends_on_the_input_alone() {
    (0..20).for_each(|seed| assert_eq!(crate::optimised(program(seed)), crate::optimised(program(seed))));
}
