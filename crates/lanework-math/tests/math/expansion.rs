//! The shape of the expanded module.

use lanework_ir::{Binary, Builder, Compare, ComplexFunction, Math, Module, Op, Part, Type, Unary, Value};

use crate::{
    FLOATS,
    run::{expanded, run},
};

fn math1(builder: &mut Builder, function: Math, x: Value) -> Value {
    builder.push(function.of(&[x]), builder.function().try_ty(x))
}

fn size(module: &Module) -> usize {
    module.functions.iter().map(|function| function.len()).sum()
}

fn count(module: &Module, counted: impl Fn(Op, Option<Type>) -> bool) -> usize {
    let instructions = module.functions.iter().flat_map(|body| body.values().map(move |value| (body, value)));
    instructions.filter(|&(body, value)| counted(body.op(value), body.try_ty(value))).count()
}

#[test]
fn nothing_is_left_to_expand_and_f32_needs_no_wide_type() {
    for ty in FLOATS {
        let wider =
            |module: &Module| count(module, |_, used| used.is_some_and(|used| used.size() > ty.size()));
        let for_indexing = wider(&expanded(ty, |_, _, a, _| a));
        for &function in Math::ALL {
            let module = expanded(ty, |_, builder, a, b| {
                builder.push(function.of(&crate::spread(function, [a, b])), Some(ty))
            });
            assert_eq!(count(&module, |op, _| matches!(op, Op::Math(..))), 0);
            assert_eq!(wider(&module), for_indexing, "{function:?}");
        }
    }
}

#[test]
fn exponentials_logarithms_and_tanh_only_multiply_and_add() {
    // A division or a root hides a branch on a GPU.
    let is_slow = |op: Op, _| {
        op.opens_region()
            || matches!(op, Op::Load(_) | Op::Binary(Binary::Div, ..) | Op::Unary(Unary::Sqrt, _))
    };
    for ty in FLOATS {
        let in_any_kernel = count(&expanded(ty, |_, _, a, _| a), is_slow);
        for function in [Math::Exp, Math::Exp2, Math::Ln, Math::Log2, Math::Log10, Math::Ln1p, Math::Tanh] {
            let module = expanded(ty, |_, builder, x, _| math1(builder, function, x));
            assert_eq!(count(&module, is_slow), in_any_kernel, "{ty} {function:?}");
        }
    }
}

#[test]
fn thousands_of_sines_become_calls() {
    let module =
        expanded(Type::F64, |_, builder, x, _| (0..5000).fold(x, |x, _| math1(builder, Math::Sin, x)));
    assert!(size(&module) < 4 * 5000);
    let expected = (0..5000).fold(1.0f64, |x, _| x.sin());
    assert!((run(&module, Type::F64, &[[1.0, 0.0]])[0] / expected - 1.0).abs() < 1e-13);
}

#[test]
fn a_sine_and_a_cosine_share_their_work() {
    let one = expanded(Type::F32, |_, builder, x, _| math1(builder, Math::Sin, x));
    let both = expanded(Type::F32, |_, builder, x, _| {
        let (sine, cosine) = (math1(builder, Math::Sin, x), math1(builder, Math::Cos, x));
        builder.binary(Binary::Add, sine, cosine)
    });
    assert_eq!(size(&both), size(&one) + 1);
}

#[test]
fn the_parts_of_a_complex_function_share_their_work() {
    let root = |part, builder: &mut Builder, x, y| {
        builder.push(Math::Complex(ComplexFunction::Sqrt, part).of(&[x, y]), Some(Type::F32))
    };
    let one = expanded(Type::F32, |_, builder, x, y| root(Part::Real, builder, x, y));
    let both = expanded(Type::F32, |_, builder, x, y| {
        let [re, im] = Part::BOTH.map(|part| root(part, builder, x, y));
        builder.binary(Binary::Div, re, im)
    });
    assert_eq!(size(&both), size(&one) + 1);
    assert_eq!(run(&both, Type::F32, &[[3.0, 4.0], [-3.0, -4.0]]), [2.0, -0.5]);
}

#[test]
fn work_is_not_shared_between_arms() {
    let module = expanded(Type::F64, |_, builder, x, y| {
        let less = builder.compare(Compare::Lt, x, y);
        let arm = |function| move |builder: &mut Builder| vec![math1(builder, function, x)];
        let chosen = builder.if_else(less, arm(Math::Sin), arm(Math::Cos))[0];
        let sine = math1(builder, Math::Sin, x);
        builder.binary(Binary::Add, chosen, sine)
    });
    assert_eq!(run(&module, Type::F64, &[[0.0, 1.0], [0.0, -1.0]]), [0.0, 1.0]);
}

#[test]
fn calls_still_reach_their_functions() {
    let module = expanded(Type::F64, |module, builder, x, _| {
        let mut callee = Builder::new("callee", &[Type::F64]);
        let cosine = math1(&mut callee, Math::Cos, Value::new(0));
        builder.call(module.add_function(callee.finish(&[cosine])), &[x], &[Type::F64])[0]
    });
    assert_eq!(run(&module, Type::F64, &[[0.0, 0.0], [std::f64::consts::PI, 0.0]]), [1.0, -1.0]);
}
