//! Zeros, infinities, NaN, the ends of the range, and results that users expect to be exact.

use std::f64::consts::LN_2;

use lanework_ir::{Constant, FloatFormat, Math, Type};

use crate::{
    FLOATS, accuracy::violation, elementary_functions, on_host, real_functions, rounded, run::evaluate,
};

pub fn edges(ty: Type) -> Vec<f64> {
    let of_type = if ty == Type::F32 {
        let (least, half) = (f32::from_bits(1), 0.5f32.next_down());
        [
            least,
            f32::MIN_POSITIVE,
            f32::MAX,
            half,
            1f32.next_down(),
            1f32.next_up(),
            88.72283,
            89.41598,
            8_388_609.0,
        ]
        .map(f64::from)
    } else {
        let (least, half, odd) = (f64::from_bits(1), 0.5f64.next_down(), 2f64.powi(52) + 1.0);
        [
            least,
            f64::MIN_POSITIVE,
            f64::MAX,
            half,
            1f64.next_down(),
            1f64.next_up(),
            709.782712,
            710.47586,
            odd,
        ]
    };
    let common = [0.0, 0.5, 1.0, 2.0, 2.5, 3.0, 128.0, 1024.0, f64::INFINITY, f64::NAN];
    of_type.into_iter().chain(common).flat_map(|x| [x, -x]).collect()
}

#[test]
fn edge_values_follow_ieee_754() {
    let mut wrong = Vec::new();
    for ty in FLOATS {
        let edges = edges(ty);
        for function in elementary_functions() {
            let seconds = if function.arity() == 1 { &[0.0] } else { &edges[..] };
            let arguments: Vec<_> =
                edges.iter().flat_map(|&a| seconds.iter().map(move |&b| [a, b])).collect();
            wrong.extend(violation(function, ty, &arguments));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn a_nan_stays_one_whatever_its_bits() {
    for ty in FLOATS {
        let (infinity, sign) = (Constant::float(ty, f64::INFINITY).bits(), 1 << (ty.bits() - 1));
        let payloads = (0..FloatFormat::of(ty).fraction_bits()).map(|place| infinity | 1 << place);
        for bits in payloads.flat_map(|bits| [bits, bits | sign]) {
            for function in real_functions().filter(|&it| it.arity() == 1 && it != Math::FrexpExponent) {
                let result = lanework_math::interpret(function, &[Constant::from_bits(ty, bits)]);
                assert!(result.to_f64().is_nan(), "{function:?} of {bits:#x}");
            }
        }
    }
}

#[test]
fn bounds_hold_where_results_leave_the_normal_range_or_saturate() {
    for ty in FLOATS {
        let (bias, digits) = (FloatFormat::of(ty).bias(), FloatFormat::of(ty).fraction_bits() as i32);
        let check = |function, octaves: std::ops::Range<i32>, argument: fn(f64) -> f64| {
            let steps = (8 * octaves.start..8 * octaves.end).map(|step| (f64::from(step) + 0.1) / 8.0);
            let arguments: Vec<_> = steps.map(|octave| [rounded(ty, argument(octave)), 0.0]).collect();
            assert_eq!(violation(function, ty, &arguments), None);
        };
        for octaves in [-bias - digits - 6..-bias + 3, bias - 2..bias + digits + 6] {
            check(Math::Exp, octaves.clone(), |octave| octave * LN_2);
            check(Math::Exp2, octaves.clone(), |octave| octave);
            check(Math::Ln, octaves, f64::exp2);
        }
        check(Math::Tanh, 0..64, |octave| octave * LN_2 / 2.0);
        check(Math::Tanh, -digits..0, f64::exp2);
        // Just above a power of two, the result is just below it.
        check(Math::Tanh, -digits..0, |octave| {
            octave.floor().exp2() * (1.0 + octave.rem_euclid(1.0) / 16384.0)
        });
    }
}

#[test]
fn a_constant_outside_the_domain_folds_to_nan() {
    for x in (1..2000).map(|n| -1.01f64.powi(n)) {
        for function in [Math::Acosh, Math::Atanh, Math::Asin, Math::Acos, Math::Ln, Math::Ln1p] {
            assert!(on_host(function, [x, 0.0]).is_nan(), "{} of {x}", function.name());
        }
    }
}

fn assert_exact(function: Math, ty: Type, cases: impl Iterator<Item = ([f64; 2], f64)>) {
    let representable = |x: f64| x.is_finite() && x != 0.0 && rounded(ty, x) == x;
    let (arguments, expected): (Vec<_>, Vec<_>) =
        cases.filter(|&([a, _], result)| representable(a) && representable(result)).unzip();
    assert!(!expected.is_empty());
    for ((found, expected), at) in evaluate(function, ty, &arguments).into_iter().zip(expected).zip(arguments)
    {
        assert_eq!(found, expected, "{ty} {} at {at:?}", function.name());
    }
}

#[test]
fn whole_powers_roots_and_logarithms_are_exact() {
    let octaves = || (-1074..1024).map(|n| (f64::from(n), f64::from(n).exp2()));
    let powers = |base: u32| {
        (1..53).map_while(move |n| Some((n, u64::from(base).checked_pow(n).filter(|&p| p < 1 << 53)?)))
    };
    for ty in FLOATS {
        assert_exact(Math::Exp2, ty, octaves().map(|(n, power)| ([n, 0.0], power)));
        assert_exact(Math::Log2, ty, octaves().map(|(n, power)| ([power, 0.0], n)));
        assert_exact(Math::Log10, ty, powers(10).map(|(n, power)| ([power as f64, 0.0], n.into())));
        assert_exact(Math::Cbrt, ty, (-999..999).map(f64::from).map(|x| ([x * x * x, 0.0], x)));
        assert_exact(Math::Hypot, ty, (1..99).map(f64::from).map(|x| ([3.0 * x, 4.0 * x], 5.0 * x)));
        assert_exact(Math::Pow, ty, octaves().map(|(n, power)| ([2.0, n], power)));
        let whole = (2..300)
            .flat_map(|base| powers(base).map(move |(n, power)| ([base.into(), n.into()], power as f64)));
        assert_exact(Math::Pow, ty, whole);
    }
}

#[test]
fn the_usual_ways_to_pi_give_pi() {
    let ways =
        [(Math::Atan, 1.0, 4.0), (Math::Asin, 1.0, 2.0), (Math::Acos, 0.0, 2.0), (Math::Acos, -1.0, 1.0)];
    for ty in FLOATS {
        for (function, x, factor) in ways {
            assert_eq!(evaluate(function, ty, &[[x, 0.0]])[0] * factor, rounded(ty, std::f64::consts::PI));
        }
    }
}
