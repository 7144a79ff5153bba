//! The passes over an entry whose calls stay calls: IR in, IR out.

use std::fmt::Write;

use lanework_ir::{Binary, FloatMode, Module, Op, Type, Value};
use lanework_opt::{LongSums, Teams};

use crate::algebra::{floats, function};
use crate::parse;

/// The functions that a pass leaves, once dead code is gone.
fn after(functions: &str, pass: impl FnOnce(&mut Module)) -> String {
    let mut module = parse(functions);
    pass(&mut module);
    lanework_ir::verify(&module).unwrap();
    lanework_opt::remove_dead_code(&mut module);
    code(&module.to_string())
}

/// The lines from the first function on, without their indentation.
fn code(text: &str) -> String {
    let lines = text.lines().map(str::trim).skip_while(|line| !line.starts_with("function"));
    lines.filter(|line| !line.is_empty()).flat_map(|line| [line, "\n"]).collect()
}

#[track_caller]
fn assert_starts(found: &str, expected: &str) {
    assert!(found.starts_with(&code(expected)), "{found}");
}

#[test]
fn like_regions_call_one_function_and_one_that_returns_stays() {
    let source = r#"
        function fn0 "f" (bool, f32, f32) -> (f32) {
          v0: bool = param 0
          v1: f32 = param 1
          v2: f32 = param 2
          v3 = if v0
            v4: f32 = sqrt v1
            break v3 (v4)
          else v3
            break v3 (v1)
          v8 = end v3
          v9: f32 = result v8, 0
          v10 = if v0
            return (v9)
          else v10
            break v10 ()
          v14 = end v10
          v15 = if v0
            v16: f32 = sqrt v2
            break v15 (v16)
          else v15
            break v15 (v2)
          v20 = end v15
          v21: f32 = result v20, 0
          return (v21)
        }"#;
    let expected = r#"
        function fn0 "f" (bool, f32) -> (f32) {
          v0: bool = param 0
          v1: f32 = param 1
          v2 = if v0
            v3: f32 = sqrt v1
            break v2 (v3)
          else v2
            break v2 (v1)
          v7 = end v2
          v8: f32 = result v7, 0
          return (v8)
        }
        function fn1 "f" (bool, f32, f32) -> (f32) {
          v0: bool = param 0
          v1: f32 = param 1
          v2: f32 = param 2
          v3 = call fn0 (v0, v1)
          v4: f32 = result v3, 0
          v5 = if v0
            return (v4)
          else v5
            break v5 ()
          v9 = end v5
          v10 = call fn0 (v0, v2)
          v11: f32 = result v10, 0
          return (v11)
        }"#;
    assert_eq!(after(source, lanework_opt::outline_regions), code(expected));
}

#[test]
fn each_user_gets_its_own_trivial_product_and_its_own_fixed_load() {
    let source = r#"
        function fn0 "f" (f32) -> (f32, f32, f32) {
          v0: f32 = param 0
          v1: f32 = const 0.0
          v2: u32 = const 3
          v3: f32 = mul v0, v1
          v4: f32 = neg v3
          v5: f32 = load m0[v2 * 4 + 0]
          v6: f32 = sqrt v0
          v7: f32 = fma v3, v5, v6
          v8: f32 = fma v4, v5, v6
          return (v6, v7, v8)
        }"#;
    let expected = r#"
        function fn0 "f" (f32) -> (f32, f32, f32) {
          v0: f32 = param 0
          v1: f32 = const 0.0
          v2: u32 = const 3
          v3: f32 = sqrt v0
          v4: f32 = mul v0, v1
          v5: f32 = load m0[v2 * 4 + 0]
          v6: f32 = fma v4, v5, v3
          v7: f32 = mul v0, v1
          v8: f32 = neg v7
          v9: f32 = load m0[v2 * 4 + 0]
          v10: f32 = fma v8, v9, v3
          return (v3, v6, v10)
        }"#;
    assert_eq!(after(source, lanework_opt::unshare), code(expected));
}

/// An entry of `x` and `total` in which `total = fn0(x, total)` so many times.
fn chain_of_calls(callee: &str, calls: usize) -> String {
    let mut text = format!(
        r#"function fn0 "step" (f32, f32) -> (f32) {{
          v0: f32 = param 0
          v1: f32 = param 1
          {callee}
        }}
        function fn1 "f" (f32, f32) -> (f32) {{
          v0: f32 = param 0
          v1: f32 = param 1"#
    );
    for call in (1..=calls).map(|number| 2 * number) {
        write!(text, "\nv{call} = call fn0 (v0, v{})\nv{}: f32 = result v{call}, 0", call - 1, call + 1)
            .unwrap();
    }
    text + &format!("\nreturn (v{})\n}}", 2 * calls + 1)
}

const ADD_ROOT: &str = "v2: f32 = sqrt v0\nv3: f32 = add v1, v2\nreturn (v3)";

#[test]
fn work_on_shared_arguments_is_hoisted_where_it_pays() {
    let hoist =
        |weight: f64| move |module: &mut Module| lanework_opt::hoist_from_calls(module, |_, _| weight);
    let expected = r#"
        function fn0 "step" (f32) -> (f32) {
          v0: f32 = param 0
          v1: f32 = sqrt v0
          return (v1)
        }
        function fn1 "step" (f32, f32) -> (f32) {
          v0: f32 = param 0
          v1: f32 = param 1
          v2: f32 = add v0, v1
          return (v2)
        }
        function fn2 "f" (f32, f32) -> (f32) {
          v0: f32 = param 0
          v1: f32 = param 1
          v2 = call fn0 (v0)
          v3: f32 = result v2, 0
          v4 = call fn1 (v1, v3)
          v5: f32 = result v4, 0
          v6 = call fn1 (v5, v3)"#;
    assert_starts(&after(&chain_of_calls(ADD_ROOT, 8), hoist(10.0)), expected);
    for (calls, weight) in [(7, 10.0), (8, 1.0)] {
        let source = chain_of_calls(ADD_ROOT, calls);
        assert_eq!(after(&source, hoist(weight)), code(&source));
    }
}

#[test]
fn a_running_total_leaves_the_calls_where_that_keeps_its_bits() {
    let found = after(&chain_of_calls(ADD_ROOT, 16), lanework_opt::expose_accumulators);
    let expected = r#"
        function fn1 "f" (f32, f32) -> (f32) {
          v0: f32 = param 0
          v1: f32 = param 1
          v2: f32 = const -0.0
          v3 = call fn0 (v0, v2)
          v4: f32 = result v3, 0
          v5: f32 = add v1, v4
          v6 = call fn0 (v0, v2)
          v7: f32 = result v6, 0
          v8: f32 = add v5, v7"#;
    assert_starts(&found[found.find("function fn1").unwrap()..], expected);

    let added_first = "v2: f32 = add v1, v0\nv3: f32 = add v2, v0\nreturn (v3)";
    for source in [chain_of_calls(ADD_ROOT, 15), chain_of_calls(added_first, 16)] {
        assert_eq!(after(&source, lanework_opt::expose_accumulators), code(&source));
    }
}

/// Spreads the entry's sums, where `team` numbers the teams that give terms. All else is in one more.
fn spread(module: &mut Module, team: impl Fn(Value) -> Option<usize>) -> Teams {
    let (entry, mut teams) = (module.functions.pop().unwrap(), Teams::default());
    let givers: Vec<_> = entry.values().map(|_| teams.gives_terms.push(true)).collect();
    let rest = teams.gives_terms.push(false);
    teams.of = entry.values().map(|value| Some(team(value).map_or(rest, |number| givers[number]))).collect();
    let (entry, teams) = LongSums::of(&entry, module.float_mode).spread(&entry, teams, false);
    module.add_function(entry);
    teams
}

/// The sum of the parameters, from the first.
fn sum(mode: FloatMode, operator: Binary, terms: usize) -> Module {
    function(mode, terms, |out, x| {
        Vec::from_iter(x.into_iter().reduce(|sum, x| out.binary(operator, sum, x)))
    })
}

#[test]
fn a_sum_is_added_where_its_terms_are_only_if_its_order_is_open() {
    let additions = |mode, operator| {
        let mut module = sum(mode, operator, 8);
        spread(&mut module, |value| (value.index() < 8).then_some(value.index() % 2));
        code(&module.to_string()).lines().filter(|line| line.contains("add")).collect::<Vec<_>>().join("; ")
    };
    let by_teams = "v8: f64 = add v0, v2; v9: f64 = add v1, v3; v10: f64 = add v8, v4; v11: f64 = add v9, v5; \
        v12: f64 = add v10, v6; v13: f64 = add v11, v7; v14: f64 = add v12, v13";
    let as_written = "v8: f64 = add v0, v1; v9: f64 = add v8, v2; v10: f64 = add v9, v3; v11: f64 = add v10, v4; \
        v12: f64 = add v11, v5; v13: f64 = add v12, v6; v14: f64 = add v13, v7";
    assert_eq!(additions(FloatMode::Faithful, Binary::AddAnyOrder), by_teams);
    assert_eq!(additions(FloatMode::Algebra, Binary::Add), by_teams);
    assert_eq!(additions(FloatMode::Faithful, Binary::Add), as_written);
}

#[test]
fn a_very_long_sum_goes_to_new_teams_and_keeps_its_bits_if_in_order() {
    let numbers: Vec<_> = (1..=1000).map(|number| f64::from(number).recip()).collect();
    for (mode, operator, tolerance) in
        [(FloatMode::Strict, Binary::Sub, 0.0), (FloatMode::Algebra, Binary::Add, 1e-13)]
    {
        let mut module = sum(mode, operator, 1000);
        let expected = floats(&module, &numbers)[0];
        let teams = spread(&mut module, |value| (value.index() < 1000).then_some(value.index()));
        assert!((floats(&module, &numbers)[0] - expected).abs() <= tolerance);

        let entry = module.entry();
        let additions = entry.values().filter(|&value| matches!(entry.op(value), Op::Binary(..)));
        let of_additions: Vec<_> = additions.map(|value| teams.of[value]).collect();
        assert_eq!((of_additions.len(), entry.results.clone()), (999, vec![Type::F64]));
        assert!(of_additions.chunk_by(|a, b| a == b).all(|team| team.len() <= 32));
    }
}

#[test]
fn a_two_sum_within_a_long_sum_stays_exact_in_the_algebra_mode() {
    let mut module = function(FloatMode::Algebra, 12, |out, x| {
        let sum = out.binary(Binary::Add, x[0], x[1]);
        let taken = out.binary(Binary::Sub, sum, x[0]);
        let lost = out.binary(Binary::Sub, x[1], taken);
        vec![x[2..].iter().fold(lost, |total, &x| out.binary(Binary::Add, total, x))]
    });
    spread(&mut module, |value| (value.index() < 12).then_some(value.index() % 2));
    assert_eq!(floats(&module, &[&[1e20, 3.0][..], &[1.0; 10]].concat()), [13.0]);
}

#[test]
fn callees_are_copied_only_for_zero_arguments() {
    let variant = |argument: &str| {
        let mut module = parse(&format!(
            r#"function fn0 "step" (f32, f32) -> (f32) {{
              v0: f32 = param 0
              v1: f32 = param 1
              v2: f32 = const 0.0
              v3: f32 = mul v0, v1
              v4: f32 = mul v0, v2
              v5: f32 = add v0, v3
              v6: f32 = add v5, v4
              v7: f32 = mul v6, v6
              return (v7)
            }}
            function fn1 "f" (f32) -> (f32) {{
              v0: f32 = param 0
              v1: f32 = const {argument}
              v2 = call fn0 (v0, v1)
              v3: f32 = result v2, 0
              return (v3)
            }}"#
        ));
        module.float_mode = FloatMode::Faithful;
        lanework_opt::judged_with_zero_arguments(&module)
    };
    assert!(variant("0.0").is_some_and(|module| module.functions[0].len() == 4));
    assert!(variant("2.0").is_none());
}
