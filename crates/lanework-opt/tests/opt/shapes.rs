//! What becomes of regions and calls.

use lanework_ir::{Op, Type};

use crate::{count, optimised, parse};

#[test]
fn a_short_circuit_becomes_an_and() {
    let module = optimised(parse(
        r#"function fn0 "f" (f32, f32, f32) -> (bool) {
          a: f32 = param 0
          b: f32 = param 1
          c: f32 = param 2
          first: bool = lt a, b
          branch = if first
            second: bool = lt b, c
            break branch (second)
          else branch
            no: bool = const false
            break branch (no)
          done = end branch
          both: bool = result done, 0
          return (both)
        }"#,
    ));
    assert_eq!(count(&module, |op| op.opens_region() || matches!(op, Op::Select(..))), 0);
}

#[test]
fn loop_values_that_never_change_or_are_not_used_go() {
    let module = optimised(parse(
        r#"function fn0 "f" (u64, f32) -> (f32) {
          x: u64 = param 0
          y: f32 = param 1
          zero: u64 = const 0
          round = loop (zero, y, y, y)
            i: u64 = result round, 0
            same: f32 = result round, 1
            unused: f32 = result round, 2
            sum: f32 = result round, 3
            more: bool = lt i, x
            test = if more
              break test (same)
            else test
              break round (sum, same)
            tested = end test
            still: f32 = result tested, 0
            one: u64 = const 1
            next: u64 = add i, one
            square: f32 = mul unused, unused
            total: f32 = add sum, still
            continue round (next, still, square, total)
          done = end round
          answer: f32 = result done, 0
          again: f32 = result done, 1
          ratio: f32 = div answer, again
          return (ratio)
        }"#,
    ));
    assert_eq!(count(&module, |op| matches!(op, Op::Result { .. })), 3, "{module}");
}

#[test]
fn unused_functions_and_their_unused_results_go() {
    let mut module = parse(
        r#"function fn0 "unused" () -> () {
          return ()
        }
        function fn1 "pair" (u32) -> (u32, f32) {
          x: u32 = param 0
          y: f32 = cast x
          return (x, y)
        }
        function fn2 "f" (u32) -> (f32) {
          x: u32 = param 0
          call fn0 ()
          pair = call fn1 (x)
          y: f32 = result pair, 1
          return (y)
        }"#,
    );
    lanework_opt::remove_dead_code(&mut module);
    lanework_ir::verify(&module).unwrap();
    assert_eq!((module.functions.len(), &module.functions[0].results[..]), (2, &[Type::F32][..]));
}

#[test]
fn only_loads_of_read_only_memory_merge() {
    let module = optimised(parse(
        r#"function fn0 "f" (u32) -> (f32, f32, f32, f32) {
          i: u32 = param 0
          a: f32 = load m0[i * 4 + 0]
          c: f32 = load m2[i * 4 + 0]
          barrier
          a2: f32 = load m0[i * 4 + 0]
          c2: f32 = load m2[i * 4 + 0]
          return (a, c, a2, c2)
        }"#,
    ));
    assert_eq!(count(&module, |op| matches!(op, Op::Load(_))), 3);
}
