//! Which checks go, which move, and what is left of index arithmetic.

use lanework_cpu::Run;
use lanework_ir::{Module, Op, Type};

use crate::{count, optimised, parse};

fn checks(module: &Module) -> usize {
    count(module, |op| matches!(op, Op::Check { .. }))
}

/// A kernel that runs `body` for `i` from `first` while `i < limit`. It has `n`, the length of `a`, and `m`, of `c`.
fn counted(first: &str, limit: &str, body: &str) -> Module {
    parse(&format!(
        r#"function fn0 "f" () -> () {{
          zero: u64 = const 0
          one: u64 = const 1
          hundred: u64 = const 100
          n: u64 = length m0
          m: u64 = length m2
          shorter: u64 = min n, m
          round = loop ({first})
            i: u64 = result round, 0
            more: bool = lt i, {limit}
            test = if more
              break test ()
            else test
              break round ()
            end test
            {body}
            next: u64 = add i, one
            continue round (next)
          end round
          return ()
        }}"#
    ))
}

/// `c[i] = a[j]`.
fn copy_from(j: &str) -> String {
    format!(
        "j: u64 = {j}
        readable: bool = lt j, n
        check c0 readable, j, n
        x: f32 = load m0[j * 4 + 0]
        writable: bool = lt i, m
        check c2 writable, i, m
        store m2[i * 4 + 0], x"
    )
}

#[test]
fn checks_that_the_loop_implies_go() {
    for (first, j) in
        [("zero", "add i, zero"), ("one", "sub i, one"), ("zero", "div i, hundred"), ("zero", "rem i, n")]
    {
        assert_eq!(checks(&optimised(counted(first, "shorter", &copy_from(j)))), 0, "{j}");
    }
}

#[test]
fn checks_that_can_fail_stay() {
    for j in ["add i, one", "sub i, one", "mul i, hundred"] {
        assert_eq!(checks(&optimised(counted("zero", "shorter", &copy_from(j)))), 1, "{j}");
    }
}

#[test]
fn a_loop_with_a_stride_loses_its_checks_and_reports_the_same_fault() {
    let written = counted("zero", "hundred", &copy_from("mul i, hundred"));
    let module = optimised(written.clone());
    let entry = module.entry();
    let last_loop = entry.values().rfind(|&value| matches!(entry.op(value), Op::Loop(_))).unwrap();
    assert!(
        entry.values().all(|value| value < last_loop || !matches!(entry.op(value), Op::Check { .. })),
        "{module}"
    );

    for (a, c, faults) in
        [(9901, 100, false), (9900, 100, true), (9901, 99, true), (250, 7, true), (950, 7, true)]
    {
        let fault = |module| {
            Run::threads(1).launch(module, &mut [vec![0; 4 * a], vec![], vec![0; 4 * c]]).unwrap().fault
        };
        assert_eq!((fault(&module), fault(&module).is_some()), (fault(&written), faults));
    }
}

#[test]
fn a_run_of_checks_is_one_branch_before_the_loads() {
    let read = |k| {
        format!(
            "k{k}: u64 = const {k}\n j{k}: u64 = add i, k{k}\n ok{k}: bool = lt j{k}, n\n check c0 ok{k}, j{k}, n\n x{k}: f32 = load m0[j{k} * 4 + 0]\n"
        )
    };
    let module = optimised(parse(&format!(
        "function fn0 \"f\" (u32) -> (f32, f32, f32) {{\n t: u32 = param 0\n i: u64 = cast t\n n: u64 = length m0\n {} return (x0, x1, x2)\n }}",
        [0, 1, 2].map(read).concat()
    )));
    let entry = module.entry();
    let ops: Vec<_> = entry.values().map(|value| entry.op(value)).collect();
    let branches: Vec<_> =
        ops.iter().filter_map(|op| if let Op::If(all) = op { Some(entry.op(*all)) } else { None }).collect();
    assert!(matches!(branches[..], [Op::Compare(..)]), "{module}");
    let offsets: Vec<_> = ops
        .iter()
        .skip_while(|op| !matches!(op, Op::End(_)))
        .filter_map(Op::address)
        .map(|at| at.offset)
        .collect();
    assert_eq!(offsets, [0, 4, 8]);
}

#[test]
fn a_short_loop_counts_in_32_bits() {
    let module = optimised(counted(
        "zero",
        "hundred",
        "j: u64 = mul i, hundred\n x: f32 = cast j\n store m2[j * 4 + 0], x",
    ));
    assert!(module.entry().values().all(|value| module.entry().try_ty(value) != Some(Type::U64)), "{module}");
}
