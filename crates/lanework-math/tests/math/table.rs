//! What each row of the table claims is true of its routine.

use lanework_ir::{Carries, Constant, HostFunction, Math, Near, Op, ResultSign, Symmetry, Type};

use crate::{
    FLOATS, identical, real_functions,
    run::{evaluate, expanded, run},
    samples::samples,
    special::edges,
    spread,
};

/// Every pair of edge values, and some samples.
fn arguments(function: Math, ty: Type) -> Vec<[f64; 2]> {
    let edges = edges(ty);
    let seconds = if function.arity() == 1 { &[0.0] } else { &edges[..] };
    let pairs = edges.iter().flat_map(|&a| seconds.iter().map(move |&b| [a, b]));
    pairs.chain(samples(function, ty, 200)).collect()
}

#[test]
fn rows_are_whole() {
    let manual = include_str!("../../../../docs/math.md");
    let (real, rest) = manual.split_once("## Complex functions").unwrap();
    let (complex, special) = rest.split_once("## Special functions").unwrap();
    for function in Math::ALL {
        let row = function.row();
        assert!(function.arity() <= Math::MAX_ARITY && row.near.len() >= row.arity, "{function:?}");
        assert!(row.symmetry.is_none() || function.arity() == 1, "{function:?}");
        assert!(
            matches!(
                (row.host, function.arity()),
                (HostFunction::ByRoutine, _) | (HostFunction::One(_), 1) | (HostFunction::Two(_), 2)
            ),
            "{function:?}"
        );
        let states = |part: &str, prefix: &str| {
            part.lines()
                .any(|line| line.starts_with('|') && line.contains(&format!("`{prefix}{}`", row.name)))
        };
        let (part, prefix) = if row.is_complex { (complex, "complex_") } else { (real, "") };
        assert!(states(part, "") || states(special, prefix), "{function:?} has no bound");
    }
}

#[test]
fn the_interpreter_gives_the_bits_of_a_device() {
    for ty in FLOATS {
        for &function in Math::ALL {
            let arguments: Vec<_> = arguments(function, ty).into_iter().rev().step_by(7).collect();
            for (at, expected) in arguments.iter().zip(evaluate(function, ty, &arguments)) {
                let found = lanework_math::interpret(
                    function,
                    &spread(function, *at).map(|x| Constant::float(ty, x)),
                );
                assert!(
                    found.ty() == ty && identical(found.to_f64(), expected),
                    "{ty} {function:?} at {at:?}"
                );
            }
        }
    }
}

#[test]
fn a_constant_degree_leaves_no_loop_and_the_same_bits() {
    for (ty, function) in FLOATS.into_iter().flat_map(|ty| real_functions().map(move |it| (ty, it))) {
        let degrees = function.row().degrees;
        for whole in [[0.0, 0.0], [5.0, -3.0], [-2.0, 1.0], [32.0, 2.0]].into_iter().filter(|_| degrees > 0) {
            let operands = |x| std::array::from_fn::<_, 4, _>(|at| if at < degrees { whole[at] } else { x });
            let module = expanded(ty, |_, builder, x, _| {
                let mut operands = [x; 4];
                (0..degrees).for_each(|at| operands[at] = builder.constant(Constant::float(ty, whole[at])));
                builder.push(function.of(&operands), Some(ty))
            });
            assert!(!module.ops().any(|op| matches!(op, Op::Loop(_))), "{function:?} of {whole:?}");
            let expected =
                lanework_math::interpret(function, &operands(0.375).map(|x| Constant::float(ty, x)));
            let found = run(&module, ty, &[[0.375, 0.0]])[0];
            assert!(identical(found, expected.to_f64()), "{ty} {function:?} of {whole:?}");
        }
    }
}

#[test]
fn routines_keep_the_facts_that_passes_rely_on() {
    for (ty, function) in FLOATS.into_iter().flat_map(|ty| real_functions().map(move |it| (ty, it))) {
        let (row, arguments) = (function.row(), arguments(function, ty));
        let results = evaluate(function, ty, &arguments);
        for position in 0..row.arity.min(2) {
            let mut mirrored = arguments.clone();
            mirrored.iter_mut().for_each(|at| at[position] = -at[position]);
            for ((at, &result), other) in
                arguments.iter().zip(&results).zip(evaluate(function, ty, &mirrored))
            {
                let x = at[position];
                let carries = match row.carries {
                    Carries::Nothing => true,
                    Carries::Nan => !x.is_nan() || result.is_nan(),
                    Carries::NonFinite => {
                        x.is_nan() <= result.is_nan() && result.is_finite() <= x.is_finite()
                    }
                };
                let sign = match row.sign {
                    ResultSign::Any => true,
                    ResultSign::Plus => result.is_sign_positive(),
                    ResultSign::OfOperand => result.is_sign_negative() == at[0].is_sign_negative(),
                    ResultSign::PlusUnlessNegative => at[0] < 0.0 || result >= 0.0,
                };
                let symmetry = row.symmetry.is_none_or(|symmetry| {
                    identical(other, if symmetry == Symmetry::Odd { -result } else { result })
                });
                let zero = match function.near(position) {
                    Near::Unknown | Near::Cut => true,
                    Near::Smooth | Near::Steep | Near::Edge => result == other || identical(result, other),
                    Near::Level | Near::LevelWithEdge | Near::Pole | Near::Size => identical(result, other),
                };
                // The signs that passes follow are those of finite numbers.
                let facts = [carries, sign || !result.is_finite(), symmetry, zero || x != 0.0];
                assert_eq!(facts, [true; 4], "{ty} {function:?} at {at:?}");
            }
        }
    }
}
