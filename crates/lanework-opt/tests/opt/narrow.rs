//! Narrow code does what the program does in every launch that meets its premises.

use fastrand::Rng;
use lanework_cpu::Run;
use lanework_ir::{Constant, Module, Op, Type, verify_kernel};
use lanework_opt::{LaunchFact, Narrowing, Premises};

use crate::programs::{launch_arguments, program_of_launch};
use crate::{count, parse};

struct Launch {
    run: Run,
    arguments: Vec<Vec<u8>>,
}

impl Launch {
    fn random(rng: &mut Rng) -> Self {
        let run = Run::new([rng.u32(1..3), 1, 1], [rng.u32(1..4), 1, 1]);
        Self { arguments: launch_arguments(rng, run.extent[0] as usize), run }
    }

    fn fact(&self, module: &Module, fact: LaunchFact) -> i128 {
        match fact {
            LaunchFact::Length(at) => {
                (self.arguments[at].len() / module[module.arguments[at]].element_size as usize) as i128
            }
            LaunchFact::Address(_) => 0,
            LaunchFact::Value(at, offset, ty) => {
                let bytes = &self.arguments[at][offset as usize..][..ty.size() as usize];
                Constant::from_bits(ty, bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
                    .integer()
            }
            LaunchFact::BlockSize(axis) => self.run.block[axis as usize].into(),
            LaunchFact::BlockCount(axis) => self.run.grid[axis as usize].into(),
            LaunchFact::Extent(axis) => self.run.extent[axis as usize].into(),
        }
    }

    /// What it wrote, or else its fault. Which of several threads faults first is open.
    fn outcome(&self, module: &Module) -> Result<Vec<Vec<u8>>, String> {
        let mut arguments = self.arguments.clone();
        let report =
            self.run.launch(module, &mut arguments).unwrap_or_else(|error| panic!("{error}\n{module}"));
        let told = |fault| if self.run.extent[0] == 1 { format!("{fault:?}") } else { String::new() };
        report.fault.map_or(Ok(arguments), |fault| Err(told(fault)))
    }
}

fn narrowed(
    module: &Module,
    example: &dyn Fn(LaunchFact) -> i128,
    replaces_checks: bool,
) -> (Module, Premises) {
    let mut narrow = module.clone();
    lanework_opt::optimise_kernel_arithmetic(&mut narrow);
    let premises =
        lanework_opt::lower_narrow(&mut narrow, &Narrowing { warp_size: 32, example, replaces_checks });
    verify_kernel(&narrow).unwrap_or_else(|error| panic!("{error}\n{module}"));
    (narrow, premises)
}

#[test]
fn narrow_code_keeps_results_and_faults() {
    let mut admitted = [0, 0];
    for seed in 0..crate::random::programs() / 2 {
        let (module, mut rng) = (program_of_launch(seed), Rng::with_seed(seed));
        let (example, general) = (Launch::random(&mut rng), crate::optimised(module.clone()));
        assert!(example.outcome(&general) == example.outcome(&module), "seed {seed}\n{module}\n{general}");
        let (narrow, premises) = narrowed(&module, &|fact| example.fact(&module, fact), seed % 4 > 0);
        assert!(premises.hold(|fact| example.fact(&module, fact)), "seed {seed}");
        for launch in std::iter::once(example).chain((0..6).map(|_| Launch::random(&mut rng))) {
            let holds = premises.hold(|fact| launch.fact(&module, fact));
            admitted[usize::from(holds)] += 1;
            assert!(
                !holds || launch.outcome(&narrow) == launch.outcome(&module),
                "seed {seed}\n{module}\n{narrow}"
            );
        }
    }
    assert!(admitted.iter().all(|&launches| launches > 100), "{admitted:?}: one outcome is hardly tested");
}

/// `if i != 0 && i + 1 < c.len() { c[i] = a[i - 1] + a[i + 1] }`.
const STENCIL: &str = r#"function fn0 "f" () -> () {
    zero: u64 = const 0
    one: u64 = const 1
    thread: u32 = thread_index x
    i: u64 = cast thread
    n: u64 = length m0
    m: u64 = length m2
    left: u64 = add i, one
    is_first: bool = eq i, zero
    is_last: bool = le m, left
    is_edge: bool = or is_first, is_last
    edge = if is_edge
      return ()
    else edge
      break edge ()
    end edge
    right: u64 = sub i, one
    has_left: bool = lt left, n
    check c0 has_left, left, n
    x: f32 = load m0[left * 4 + 0]
    has_right: bool = lt right, n
    check c0 has_right, right, n
    y: f32 = load m0[right * 4 + 0]
    sum: f32 = add x, y
    store m2[i * 4 + 0], sum
    return ()
    }"#;

#[test]
fn a_stencil_has_no_check_left_and_its_premises_are_exact() {
    let (narrow, premises) = narrowed(&parse(STENCIL), &LaunchFact::in_usual_launch, true);
    let entry = narrow.entry();
    assert_eq!(count(&narrow, |op| matches!(op, Op::Check { .. })), 0);
    assert_eq!(count(&narrow, |op| matches!(op, Op::Compare(_, a, _) if entry.ty(a) != Type::U32)), 0);
    for (threads, a, c, holds) in [
        (10, 10, 10, true),
        (10, 9, 10, false),
        (64, 10, 10, true),
        (5, 6, 99, true),
        (10, 1 << 31, 10, false),
    ] {
        let fact = |fact| match fact {
            LaunchFact::Length(0) => a,
            LaunchFact::Length(_) => c,
            _ => threads,
        };
        assert_eq!(premises.hold(fact), holds, "{threads} threads, lengths {a} and {c}");
    }
}
