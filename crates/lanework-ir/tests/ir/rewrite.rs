use lanework_ir::{
    Builder, Function, FunctionId, Links, MemoryId, Module, Op, Rewriter, SiteId, Type, Value, verify,
};

use crate::EVERYTHING;

/// One entry in every table, so that a reference that is not relocated names the wrong thing.
const OCCUPIED: &str = r#"lanework-ir 1
site @1 "other.rs" 1:1 in "other"
memory m0 "other" size 8 align 8 buffer
arguments (m0)
check c0 @1 index "other"
format p0 "other"
function fn0 "other" () -> () {
  return ()
}"#;

const CALLS: &str = r#"lanework-ir 1
site @1 "main.rs" 1:1 in "magnitude"
site @2 "main.rs" 2:1 in "main"
function fn0 "magnitude" (i32, bool) -> (i32) {
  x: i32 = param 0
  is_negative: bool = param 1
  test = if is_negative @1
    minus: i32 = neg x
    return (minus) @1
  else test @1
    return (x) @1
  done = end test @1
  unreachable @1
}
function fn1 "main" (i32, bool) -> (i32) {
  x: i32 = param 0
  is_negative: bool = param 1
  called = call fn0 (x, is_negative) @2
  size: i32 = result called, 0 @2
  square: i32 = mul size, size @2
  return (square) @2
}"#;

/// Each instruction, with what it refers to in the place of the numbers.
fn meaning(module: &Module, function: &Function) -> Vec<String> {
    let chain = |site| {
        let sites = std::iter::successors(Some(site), |&site: &SiteId| module[site].caller);
        sites.map(|site| (&module[site].file, module[site].line)).collect::<Vec<_>>()
    };
    let referent = |op: Op| match op {
        Op::Length(memory) => format!("{:?}", module[memory]),
        Op::Check { check, .. } => format!("{:?} {:?}", module[check].kind, chain(module[check].site)),
        Op::Print(format, _) => format!("{:?}", module[format]),
        Op::Call(callee, _) => format!("{:?}", meaning(module, &module[callee])),
        _ => op.address().map_or_else(|| format!("{op:?}"), |at| format!("{:?}", module[at.memory])),
    };
    function.values().map(|v| format!("{} {:?}", referent(function.op(v)), chain(function.site(v)))).collect()
}

fn ops(function: &Function) -> Vec<Op> {
    function.values().map(|value| function.op(value)).collect()
}

#[test]
fn linking_relocates_every_reference_and_brings_only_what_is_reached() {
    let (source, mut module): (Module, Module) = (EVERYTHING.parse().unwrap(), OCCUPIED.parse().unwrap());
    let mut links = Links::default();
    let linked = module.link(&source, source.entry(), &mut links);
    assert_eq!(meaning(&module, &linked), meaning(&source, source.entry()));
    let arguments: Vec<_> = module.arguments.iter().map(|&memory| &module[memory].name).collect();
    assert_eq!(arguments, ["other", "scale", "input", "output"]);
    assert_eq!((module.memories.len(), module.checks.len()), (7, 2));

    let before = module.clone();
    assert!(module.link(&source, source.entry(), &mut links) == linked && module == before);
    module.add_function(linked);
    verify(&module).unwrap();
}

#[test]
fn a_bound_memory_is_not_brought() {
    let (source, mut module): (Module, Module) = (EVERYTHING.parse().unwrap(), OCCUPIED.parse().unwrap());
    let mut links = Links::default();
    links.bind(MemoryId::new(1), MemoryId::new(0));
    let linked = module.link(&source, source.entry(), &mut links);
    assert!(ops(&linked).contains(&Op::Length(MemoryId::new(0))));
    assert!(module.memories.iter().all(|memory| memory.name != "input"));
}

#[test]
fn a_plain_copy_changes_nothing() {
    let module: Module = EVERYTHING.parse().unwrap();
    assert!(Builder::edited(module.entry(), |_, op| Some(op)) == *module.entry());
}

#[test]
fn a_part_becomes_a_function() {
    let module: Module = CALLS.parse().unwrap();
    let (size, square) = (Value::new(3), Value::new(4));
    let mut rewriter = Rewriter::extracting(module.entry(), &[size]);
    assert_eq!(rewriter.try_get(square), None);
    rewriter.copy(square);
    let part = Module { functions: vec![rewriter.finish_with(&[square])], ..module };
    let expected = "(i32) -> (i32) {\n  v0: i32 = param 0\n  v1: i32 = mul v0, v0 @2\n  return (v1) @2\n}\n";
    assert!(part.to_string().ends_with(expected), "{part}");
}

#[test]
fn inlining_turns_early_returns_into_breaks_and_keeps_calls_unless_asked() {
    let module: Module = CALLS.parse().unwrap();
    let inlined = |deeply: bool| {
        let mut builder = Builder::new("main", &[Type::I32, Type::Bool]);
        let callee = |id: FunctionId| deeply.then(|| &module[id]);
        let results = builder.inline_with(module.entry(), &[0, 1].map(Value::new), callee);
        builder.finish(&results)
    };
    assert_eq!(ops(&inlined(false)), ops(module.entry()));
    let flat = Module { functions: vec![inlined(true)], ..module.clone() };
    let expected = "
  v2 = block @2
    v3 = if v1 @1
      v4: i32 = neg v0 @2
      break v2 (v4) @1
    else v3 @1
      break v2 (v0) @1
    v8 = end v3 @1
    unreachable @1
  v10 = end v2 @1
  v11: i32 = result v10, 0 @1
  v12: i32 = mul v11, v11 @2
  return (v12)
}
";
    assert!(flat.to_string().ends_with(expected), "{flat}");
}
