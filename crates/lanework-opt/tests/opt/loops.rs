//! Counted loops over a buffer, with every mix of awkward limits, steps and indices.

use fastrand::Rng;
use lanework_cpu::Run;
use lanework_ir::{Module, Op};

use crate::{count, optimised, parse};

const STEPS: [&str; 3] = [
    "next: T = add i, step",
    "next: T = add i, three",
    "left: T = sub limit, i \n short: T = min left, three \n next: T = add i, short",
];
const INDICES: [&str; 4] = [
    "j: T = sub i, first",
    "since: T = sub i, first \n row: T = mul since, step \n j: T = add row, three",
    "j: T = sub limit, i",
    "j: T = shr i, two",
];

/// Hashes `a[j]` for `i` from `first` to `limit`, which `b` holds with the step.
fn kernel(ty: &str, order: &str, step: &str, index: &str) -> Module {
    let text = format!(
        r#"function fn0 "f" () -> () {{
          zero: u32 = const 0
          two: u32 = const 2
          prime: u32 = const 31
          three: T = const 3
          n: u64 = length m0
          first_word: i32 = load m1[zero * 4 + 0]
          limit_word: i32 = load m1[zero * 4 + 4]
          step_word: i32 = load m1[zero * 4 + 8]
          first: T = cast first_word
          limit: T = cast limit_word
          step: T = cast step_word
          round = loop (first, zero)
            i: T = result round, 0
            hash: u32 = result round, 1
            more: bool = {order} i, limit
            test = if more
              {index}
              at: u64 = cast j
              inside: bool = lt at, n
              check c0 inside, at, n
              word: u32 = load m0[at * 4 + 0]
              scaled: u32 = mul hash, prime
              mixed: u32 = add scaled, word
              {step}
              continue round (next, mixed)
            else test
              break round (hash, i)
            end test
            unreachable
          done = end round
          total: u32 = result done, 0
          last: T = result done, 1
          low: u32 = cast last
          store m2[zero * 4 + 0], total
          store m2[zero * 4 + 4], low
          return ()
        }}"#
    );
    parse(&text.replace(": T ", &format!(": {ty} ")))
}

#[test]
fn counted_loops_keep_their_results_and_faults() {
    let mut rng = Rng::with_seed(3);
    let data: Vec<_> = (0..400).map(|_| rng.u8(..)).collect();
    let mut faults = [0, 0];
    for (ty, order) in ["u64", "i64", "u32", "i32"].into_iter().flat_map(|ty| [(ty, "lt"), (ty, "le")]) {
        for (step, index) in STEPS.into_iter().flat_map(|step| INDICES.map(|index| (step, index))) {
            let written = kernel(ty, order, step, index);
            let module = optimised(written.clone());
            // A clamped step never passes its limit.
            for _ in (0..30).filter(|_| order == "lt" || step != STEPS[2]) {
                let base = [0, 0, 0, -100, i32::MAX - 100, i32::MIN][rng.usize(..6)];
                let words = [
                    base + rng.i32(0..60),
                    base.wrapping_add(rng.i32(0..130)),
                    [1, 1, 2, 7, -1, (1 << 30) + 1][rng.usize(..6)],
                ];
                let run = |module| {
                    let mut arguments = [data.clone(), words.map(i32::to_le_bytes).concat(), vec![0; 8]];
                    let fault = Run::threads(1).launch(module, &mut arguments).unwrap().fault;
                    fault.map_or(Ok(arguments[2].clone()), |fault| Err(format!("{fault:?}")))
                };
                let expected = run(&written);
                faults[usize::from(expected.is_err())] += 1;
                assert_eq!(run(&module), expected, "{words:?}\n{module}");
            }
        }
    }
    assert!(faults.iter().all(|&runs| runs > 200), "{faults:?}");
}

#[test]
fn a_strided_sum_is_unrolled_and_its_index_is_stepped() {
    for step in STEPS {
        let module = optimised(kernel("u64", "lt", step, INDICES[1]));
        let entry = module.entry();
        assert!(count(&module, |op| matches!(op, Op::Load(at) if at.memory.index() == 0)) > 4, "{module}");
        let mut accesses = entry.values().filter_map(|value| entry.op(value).address());
        let last = accesses.rfind(|at| at.memory.index() == 0).unwrap();
        assert!(matches!(entry.op(last.index), Op::Result { .. }), "{module}");
    }
}
