//! Emulated floats have the bits of real ones.

use fastrand::Rng;
use lanework_ir::{Atomic, Binary, Compare, Constant, Math, Module, Op, Type, Unary, Value, eval};

use crate::{
    FLOATS, identical,
    run::{expanded, kernel, launch, run},
    samples::samples,
};

/// Floats with extreme and nearby exponents, and with long runs of ones and zeros, which make ties and carries.
fn float(rng: &mut Rng, ty: Type) -> Constant {
    let (fraction_bits, bias) = if ty == Type::F32 { (23, 127) } else { (52, 1023) };
    let exponent = match rng.u8(..8) {
        0 => rng.u64(..3),
        1 => 2 * bias + 1 - rng.u64(..3),
        2 => rng.u64(..=2 * bias),
        3 => (bias + rng.u64(..330)).saturating_sub(165).min(2 * bias),
        4 => bias - 66 + rng.u64(..132),
        _ => bias - 2 + rng.u64(..5),
    };
    let fraction = integer(rng) & ((1 << fraction_bits) - 1);
    Constant::from_bits(ty, u64::from(rng.bool()) << (ty.bits() - 1) | exponent << fraction_bits | fraction)
}

fn integer(rng: &mut Rng) -> u64 {
    match rng.u8(..6) {
        0 => 0,
        1 => (!0u64 << rng.u32(..64)) ^ (!0 << rng.u32(..64)) ^ rng.u64(..2),
        2 => rng.u64(..) << rng.u32(..64),
        3 => rng.u64(..) >> rng.u32(..64),
        _ => rng.u64(..),
    }
}

fn operands(ty: Type) -> Vec<[Constant; 3]> {
    let rng = &mut Rng::with_seed(7);
    let row = |index: usize| {
        if !ty.is_float() {
            return [Constant::from_bits(ty, integer(rng)); 3];
        }
        let [a, b, c] = [(); 3].map(|()| float(rng, ty));
        let near =
            |x: Constant| Constant::from_bits(ty, eval::unary(Unary::Neg, x).bits() ^ (index as u64 / 8 % 4));
        match index % 8 {
            0 => [a, near(a), c],
            1 | 2 => [a, b, near(eval::binary(Binary::Mul, a, b))],
            3 => [eval::binary(Binary::Mul, b, b), b, c],
            _ => [a, b, c],
        }
    };
    (0..40_000 * crate::scale()).map(row).collect()
}

fn has_f64(module: &Module) -> bool {
    module.functions.iter().any(|body| body.values().any(|value| body.try_ty(value) == Some(Type::F64)))
}

fn check(rows: &[[Constant; 3]], to: Type, op: impl Fn([Value; 3]) -> Op) {
    let from = rows[0][0].ty();
    let original = kernel(from, to, |_, builder, operands| builder.push(op(operands), Some(to)));
    let mut module = original.clone();
    if [from, to].contains(&Type::F64) {
        lanework_math::emulate_f64(&mut module);
        assert!(!has_f64(&module));
    } else {
        lanework_math::emulate(&mut module, |_, _| true);
        assert_ne!(module, original);
    }
    let op = op([0, 1, 2].map(Value::new));
    for (row, found) in rows.iter().zip(launch(&module, rows, to)) {
        let expected = eval::fold(op, to, |operand| Some(row[operand.index()])).unwrap();
        let either_zero =
            matches!(op, Op::Binary(Binary::Min | Binary::Max, ..)) && found.to_f64() == expected.to_f64();
        let both_nan = found.to_f64().is_nan() && expected.to_f64().is_nan();
        assert!(
            found == expected || either_zero || both_nan,
            "{op:?} of {row:x?} is {found:x?}, not {expected:x?}"
        );
    }
}

#[test]
fn arithmetic_is_correctly_rounded() {
    use {Binary::*, Unary::*};
    for ty in FLOATS {
        let rows = operands(ty);
        for operator in [Neg, Abs, Sqrt, Floor, Ceil, Trunc, RoundTiesEven] {
            check(&rows, ty, |[a, ..]| Op::Unary(operator, a));
        }
        for operator in [Add, Sub, Mul, Div, Min, Max, CopySign] {
            check(&rows, ty, |[a, b, _]| Op::Binary(operator, a, b));
        }
        for &operator in Compare::ALL {
            check(&rows, Type::Bool, |[a, b, _]| Op::Compare(operator, a, b));
        }
        check(&rows, ty, |[a, b, c]| Op::Fma(a, b, c));
    }
}

#[test]
fn casts_are_rusts() {
    for from in Type::ALL {
        let rows = operands(from);
        for to in Type::ALL.into_iter().filter(|&to| to != from && to != Type::Bool) {
            if from.is_float() || to.is_float() {
                check(&rows, to, |[a, ..]| Op::Cast(a));
            }
        }
    }
}

#[test]
fn the_library_gives_the_same_bits() {
    for &function in Math::ALL {
        let count = if function <= Math::Rem {
            500
        } else if function.row().is_complex {
            60
        } else {
            16
        };
        let arguments = samples(function, Type::F64, count);
        let mut module = expanded(Type::F64, |_, builder, a, b| {
            builder.push(function.of(&crate::spread(function, [a, b])), Some(Type::F64))
        });
        let expected = run(&module, Type::F64, &arguments);
        lanework_math::emulate_f64(&mut module);
        assert!(!has_f64(&module));
        let found = run(&module, Type::F64, &arguments);
        assert!(found.into_iter().zip(expected).all(|(a, b)| identical(a, b)), "{function:?}");
    }
}

#[test]
fn atomic_updates_lose_nothing() {
    for (update, expected) in [(Atomic::Add, 400_500.0), (Atomic::Min, -99.0), (Atomic::Max, 900.0)] {
        let mut module = kernel(Type::F64, Type::F64, |module, builder, [a, ..]| {
            let at = lanework_ir::Address {
                memory: module.arguments[3],
                index: builder.constant(0u32),
                stride: 8,
                offset: 0,
            };
            builder.push(Op::Atomic(update, at, a), Some(Type::F64));
            let leave = builder.constant(true);
            builder.jump_if(leave, |builder| _ = builder.push_listed(&[], Op::Return));
            a
        });
        lanework_math::emulate_f64(&mut module);
        let arguments: Vec<_> = (-99..=900).map(|x| [x.into(), 0.0]).collect();
        assert!(!has_f64(&module));
        assert_eq!(run(&module, Type::F64, &arguments)[0], expected);
    }
}
