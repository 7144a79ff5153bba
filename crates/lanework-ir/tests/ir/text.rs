use lanework_ir::{Builder, Constant, Function, Math, Module, Op, SiteId, Type, Value, verify};

use crate::{EVERYTHING, edited};

fn module_of(function: Function) -> Module {
    Module { functions: vec![function], ..Module::default() }
}

#[track_caller]
fn assert_round_trip(module: &Module) {
    assert!(module.to_string().parse::<Module>().unwrap() == *module, "{module}");
}

#[test]
fn text_is_printed_as_it_was_read() {
    assert_eq!(EVERYTHING.parse::<Module>().unwrap().to_string(), EVERYTHING);
}

#[test]
fn an_editors_habits_change_nothing() {
    let saved = format!("\u{feff}; a title\n\n{}", EVERYTHING.replace('\n', " ; note\r\n\t"));
    assert_eq!(saved.parse::<Module>(), EVERYTHING.parse());
}

#[test]
fn constants_keep_every_bit() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut builder = Builder::new("constants", &[]);
    let edges = [0, 1, 1 << 31, 1 << 63, 0x7f80_0000, 0xff80_0001, 0x7ff << 52, (0xfff << 52) + 1, u64::MAX];
    for bits in edges.into_iter().chain((0..2000).map(|_| random.u64(..))) {
        for ty in Type::ALL {
            builder.constant(Constant::from_bits(ty, bits));
        }
    }
    assert_round_trip(&module_of(builder.finish(&[])));
}

#[test]
fn each_math_function_has_a_name_of_its_own() {
    let mut builder = Builder::new("functions", &[Type::F32; Math::MAX_ARITY]);
    for function in Math::ALL {
        builder.push(function.of(&[0, 1, 2, 3].map(Value::new)), Some(Type::F32));
    }
    assert_round_trip(&module_of(builder.finish(&[])));
}

#[test]
fn names_stay_text() {
    for name in ["", "\" () -> () {\n}\n", "a\\", "\\u{41}", "; x", "\r\0\t\u{85}\u{2028}\u{feff}", "振幅 🦀"]
    {
        let module = module_of(Builder::new(name, &[]).finish(&[]));
        assert_round_trip(&module);
        assert_eq!(module.to_string().lines().count(), 8);
    }
}

#[test]
fn a_list_that_is_no_longer_used_does_not_spoil_equality() {
    let mut function = Function::new("f", &[Type::U8]);
    function.push_list([Value::new(0)]);
    let results = function.push_list([]);
    function.push(Op::Return(results), None, SiteId::UNKNOWN);
    assert_round_trip(&module_of(function));
}

#[test]
fn deep_nesting_needs_no_stack_and_little_text() {
    let check = || {
        let mut builder = Builder::new("deep", &[]);
        let blocks: Vec<_> = (0..50_000).map(|_| builder.begin_block()).collect();
        for &block in blocks.iter().rev() {
            builder.break_to(block, &[]);
            builder.end(&[]);
        }
        let module = module_of(builder.finish(&[]));
        verify(&module).unwrap();
        assert!(module.to_string().len() < 60 * module.entry().len());
        assert_round_trip(&module);
    };
    std::thread::Builder::new().stack_size(128 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn errors_give_the_line_and_the_cause() {
    for (from, to, expected) in [
        ("lanework-ir 1", "lanework-ir 2", "line 1: this is version 2 of the IR; this build reads version 1"),
        ("lanework-ir 1", "\u{7f}ELF", "line 1: expected `lanework-ir`, found `\\u{7f}`"),
        ("memory m1", "memory m7", "line 8: expected `m1`, found `m7`"),
        ("ff7f", "ff7", "line 10: a table is pairs of hexadecimal digits"),
        ("shared 32", "shared 4294967296", "line 11: expected a whole number below 2^32, found `4294967296`"),
        ("index \"input\"", "index \"input", "line 15: the text has no closing quote"),
        ("\"\\n\"", "\"\\u{d800}\"", r#"line 20: an escape is one of \", \\, \n and \u{HEX}"#),
        ("f64 = const 0.5", "u8 = const 256", "line 24: expected a constant that fits u8, found `256`"),
        ("mul v0, v1", "mul v0, v3", "line 25: expected the label of an earlier instruction, found `v3`"),
        ("mul v0", "times v0", "line 25: `times` is not an operation"),
        ("v3: bool", "v1: bool", "line 26: `v1` is defined twice"),
        ("(v2, v3)", "(v2 v3)", "line 27: expected `,` or `)`, found `v3`"),
        ("barrier", "barrier now", "line 68: expected the end of the line, found `now`"),
        ("unreachable\n}", "unreachable", "line 77: the text ends inside a function"),
    ] {
        assert_eq!(edited(from, to).parse::<Module>().unwrap_err().to_string(), expected);
    }
    assert_eq!(
        "".parse::<Module>().unwrap_err().to_string(),
        "line 1: expected `lanework-ir`, found no text"
    );
}
