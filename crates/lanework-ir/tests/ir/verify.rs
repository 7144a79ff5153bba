use lanework_ir::{Builder, Function, MAX_CALL_DEPTH, Module, Op, SiteId, Value, verify, verify_kernel};

use crate::{EVERYTHING, edited};

#[test]
fn a_kernel_is_a_module_whose_entry_takes_nothing() {
    let mut module: Module = EVERYTHING.parse().unwrap();
    verify_kernel(&module).unwrap();
    module.functions.pop();
    verify(&module).unwrap();
    assert!(verify_kernel(&module).unwrap_err().to_string().contains("no parameters and no results"));
}

#[test]
fn an_error_shows_its_instruction() {
    assert_eq!(
        verify(&edited("shr v32, v5", "shr v32, v4").parse().unwrap()).unwrap_err().to_string(),
        "invalid IR: fn1 \"everything\", at v33 `v33: i64 = shr v32, v4`: v4 is u64, not u32"
    );
}

#[test]
fn each_rule_is_enforced() {
    for (from, to, expected) in [
        ("16 2 1", "65536 65536 1", "a block cannot have the size"),
        ("from @1", "from @2", "not an earlier site"),
        ("align 16", "align 12", "not a power of two"),
        ("local 4", "local 4000000000", "the limit is"),
        ("ff7f", "ff", "not whole elements"),
        ("(m0, m1, m2)", "(m0, m1, m2, m9)", "there is no memory m9"),
        ("(m0, m1, m2)", "(m0, m1, m2, m1)", "m1 is among the arguments 2 times"),
        ("(m0, m1, m2)", "(m0, m1)", "m2 is among the arguments 0 times"),
        ("(m0, m1, m2)", "(m0, m1, m2, m4)", "m4 is among the arguments 1 times"),
        ("shared 32", "dynamic_shared", "at most one"),
        ("c1 @0", "c1 @3", "there is no site @3"),
        ("\"got \"", "{u8 Debug \"\"} {u8 Debug \"\"}", "at most two values"),
        ("f64 Display", "f64 Octal", "cannot be shown"),
        ("8.3", "99999.3", "flags, width and precision"),
        ("param 0", "const 1.0", "begins with its parameters"),
        ("const 0.5", "param 0", "only at the start"),
        ("v0: f64 = param", "v0: f32 = param", "it gives f64, not f32"),
        ("v1 @2", "v1 @9", "there is no site @9"),
        ("mul v0", "rem v0", "not defined for f64"),
        ("sin v16", "not v16", "not defined for f64"),
        ("sin v16", "sin v17", "not defined for u32"),
        ("u64 = cast", "bool = cast", "not defined for bool"),
        ("i64 = bitcast", "i32 = bitcast", "cannot be read as"),
        ("length m1", "length m7", "there is no memory m7"),
        ("check c0 v9", "check c5 v9", "there is no check c5"),
        ("v9, v8, v7", "v9, v0, v7", "v0 is u32, not u64"),
        ("m1[v8 * 8 + 0]", "m1[v9 * 8 + 0]", "the index is bool"),
        ("m1[v8 * 8 + 0]", "m1[v8 * 8 + 4]", "the offset, 4,"),
        ("m1[v8 * 8 + 0]", "m2[v8 * 8 + 0]", "alignment, 4,"),
        ("store m6", "store m1", "m1 is read-only"),
        ("add m2", "add m6", "neither a writable buffer nor shared"),
        ("call fn0", "call fn1", "not an earlier function"),
        ("fn0 (v11)", "fn0 (v8)", "it gives (u64), but the function takes (f64)"),
        ("result v12, 1", "result v12, 0", "rising order"),
        ("result v12, 1", "result v12, 2", "v12 has no result 2"),
        ("result v29, 0", "result v15, 0", "run of results"),
        ("f64 = result v29", "f32 = result v29", "result 0 of v29 is a f64"),
        ("if v14", "if v0", "v0 is u32, not bool"),
        ("break v19 ()", "break v15 ()", "first `break` gives (f64)"),
        ("break v19 ()", "continue v19 ()", "v19 is not a loop"),
        ("break v19 ()", "break v15 (v20)", "v20 is not a value in scope"),
        ("select v14, v30", "select v14, v16", "v16 is not a value in scope"),
        ("select v14, v30", "select v14, v12", "v12 is not a value in scope"),
        ("else v19\n      break v19 ()", "", "has no `else`"),
        ("else v19", "else v19\nunreachable\nelse v19", "an `else` already"),
        ("end v19", "end v15", "not the innermost"),
        ("(v26, v27)", "(v26)", "the loop carries (f64, u32)"),
        ("print p0 (v39)", "print p0 ()", "the format takes (f64)"),
        ("print p0", "print p1", "there is no format p1"),
        ("return ()", "break v15 ()", "not an enclosing region"),
        ("return ()", "return (v0)", "the function returns ()"),
        ("return ()", "fence", "does not end in a terminator"),
        ("return ()", "return ()\nfence", "follows a terminator"),
        ("v45 = end v43\n  unreachable", "", "has no `end`"),
        ("unreachable", "", "does not end in a terminator"),
        ("  barrier", "x: u8 = barrier", "it gives nothing, not u8"),
    ] {
        let error = verify(&edited(from, to).parse().unwrap()).expect_err(to).to_string();
        assert!(error.contains(expected), "{to}: {error}");
    }
    assert!(verify(&Module::default()).unwrap_err().to_string().contains("there is no function"));
}

#[test]
fn an_operand_or_list_from_elsewhere_is_an_error() {
    let foreign_list = Function::new("other", &[]).push_list([Value::new(0)]);
    for (op, expected) in
        [(Op::If(Value::new(7)), "v7 is not a value"), (Op::Return(foreign_list), "another")]
    {
        let mut function = Function::new("f", &[]);
        function.push(op, None, SiteId::UNKNOWN);
        let module = Module { functions: vec![function], ..Module::default() };
        assert!(verify(&module).unwrap_err().to_string().contains(expected));
    }
}

#[test]
fn calls_nest_up_to_the_limit() {
    let mut module = Module::default();
    let mut callee = module.add_function(Builder::new("leaf", &[]).finish(&[]));
    for depth in 1..=MAX_CALL_DEPTH + 1 {
        let mut builder = Builder::new("caller", &[]);
        builder.call(callee, &[], &[]);
        callee = module.add_function(builder.finish(&[]));
        assert_eq!(verify(&module).is_ok(), depth <= MAX_CALL_DEPTH);
    }
}
