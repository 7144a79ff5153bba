//! The two float modes, fusion and regrouping.

use fastrand::Rng;
use lanework_ir::{Binary, Builder, Constant, FloatMode, Module, Op, Type, Unary, Value, eval};

use crate::{count, optimised};

pub fn function(
    mode: FloatMode,
    parameters: usize,
    body: impl FnOnce(&mut Builder, Vec<Value>) -> Vec<Value>,
) -> Module {
    let mut builder = Builder::new("f", &vec![Type::F64; parameters]);
    let results = body(&mut builder, (0..parameters).map(Value::new).collect());
    Module { functions: vec![builder.finish(&results)], float_mode: mode, ..Module::default() }
}

/// Runs a function that has no regions.
pub fn evaluate(module: &Module, arguments: &[Constant]) -> Vec<Constant> {
    let function = module.entry();
    let mut values = arguments.to_vec();
    for value in function.values().skip(arguments.len()) {
        match function.op(value) {
            Op::Return(list) => {
                return function.list(list).iter().map(|result| values[result.index()]).collect();
            }
            op => values
                .push(eval::fold(op, function.ty(value), |operand| Some(values[operand.index()])).unwrap()),
        }
    }
    unreachable!("a function returns")
}

pub fn floats(module: &Module, arguments: &[f64]) -> Vec<f64> {
    let arguments: Vec<_> = arguments.iter().map(|&argument| argument.into()).collect();
    evaluate(module, &arguments).into_iter().map(Constant::to_f64).collect()
}

fn arithmetic(module: &Module) -> usize {
    count(module, |op| matches!(op, Op::Binary(..) | Op::Fma(..)))
}

fn with_zero(mode: FloatMode) -> Module {
    optimised(function(mode, 1, |out, x| {
        let zero = out.constant(0.0);
        vec![
            out.binary(Binary::Mul, x[0], zero),
            out.binary(Binary::Add, x[0], zero),
            out.binary(Binary::Sub, x[0], x[0]),
        ]
    }))
}

#[test]
fn the_strict_mode_keeps_nan_and_signed_zero() {
    let module = with_zero(FloatMode::Strict);
    let of_infinity = floats(&module, &[f64::INFINITY]);
    assert!(of_infinity[0].is_nan() && of_infinity[2].is_nan());
    assert_eq!(evaluate(&module, &[(-0.0).into()]), [-0.0, 0.0, 0.0].map(Constant::from));
}

#[test]
fn algebra_folds_zeros() {
    assert_eq!(arithmetic(&with_zero(FloatMode::Algebra)), 0);
}

#[test]
fn algebra_computes_mirror_images_once() {
    let module = optimised(function(FloatMode::Algebra, 3, |out, x| {
        let differences = [out.binary(Binary::Sub, x[0], x[1]), out.binary(Binary::Sub, x[1], x[0])];
        vec![out.binary(Binary::Mul, differences[0], x[2]), out.binary(Binary::Mul, x[2], differences[1])]
    }));
    assert_eq!((arithmetic(&module), floats(&module, &[5.0, 3.0, 7.0])), (2, vec![14.0, -14.0]));
}

fn two_sum(out: &mut Builder, a: Value, b: Value) -> (Value, Value) {
    let sum = out.binary(Binary::Add, a, b);
    let b_part = out.binary(Binary::Sub, sum, a);
    let a_part = out.binary(Binary::Sub, sum, b_part);
    let errors = [out.binary(Binary::Sub, a, a_part), out.binary(Binary::Sub, b, b_part)];
    (sum, out.binary(Binary::Add, errors[0], errors[1]))
}

#[test]
fn a_two_sum_of_products_stays_exact() {
    let mut rng = Rng::with_seed(1);
    for mode in [FloatMode::Strict, FloatMode::Algebra] {
        let written = function(mode, 5, |out, x| {
            let products = [out.binary(Binary::Mul, x[0], x[1]), out.binary(Binary::Mul, x[2], x[3])];
            let negated = out.unary(Unary::Neg, products[1]);
            let (sum, error) = two_sum(out, products[0], negated);
            vec![sum, out.binary(Binary::Add, x[4], error)]
        });
        let module = optimised(written.clone());
        for _ in 0..200 {
            let x = [1.0, 1.0, 1.0, 10f64.powi(rng.i32(-9..9)), 1e-17].map(|scale| scale * rng.f64());
            assert_eq!(floats(&module, &x), floats(&written, &x));
        }
    }
}

#[test]
fn a_long_compensated_sum_stays_compensated() {
    let module = optimised(function(FloatMode::Algebra, 600, |out, x| {
        let (mut sum, mut errors) = (x[0], out.constant(0.0));
        for &term in &x[1..] {
            let (next, error) = two_sum(out, sum, term);
            (sum, errors) = (next, out.binary(Binary::Add, errors, error));
        }
        vec![out.binary(Binary::Add, sum, errors)]
    }));
    assert_eq!(floats(&module, &[1e30, 1.0, -1e30].repeat(200)), [200.0]);
}

fn sum_of_sums(mode: FloatMode) -> Module {
    function(mode, 9, |out, x| {
        let products: Vec<_> =
            x.chunks_exact(2).map(|pair| out.binary(Binary::Mul, pair[0], pair[1])).collect();
        let halves = [
            out.binary(Binary::Add, products[0], products[1]),
            out.binary(Binary::Sub, products[2], products[3]),
        ];
        let whole = out.binary(Binary::Sub, halves[0], halves[1]);
        vec![out.binary(Binary::Add, whole, x[8])]
    })
}

#[test]
fn only_algebra_makes_one_chain_of_sums_of_products() {
    let module = optimised(sum_of_sums(FloatMode::Algebra));
    assert_eq!((arithmetic(&module), count(&module, |op| matches!(op, Op::Fma(..)))), (4, 4));
    assert_eq!(arithmetic(&optimised(sum_of_sums(FloatMode::Strict))), 6);
}

#[test]
fn fusing_can_be_turned_off() {
    let module = optimised(Module { fuse: false, ..sum_of_sums(FloatMode::Strict) });
    assert_eq!((arithmetic(&module), count(&module, |op| matches!(op, Op::Fma(..)))), (8, 0));
}

/// Small whole numbers are never rounded, so every liberty must leave them the same.
#[test]
fn random_polynomials_keep_their_values() {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let mode = if seed % 4 == 0 { FloatMode::Strict } else { FloatMode::Algebra };
        let written = function(mode, 40, |out, mut pool| {
            pool.extend([0.0, 1.0, -1.0, -2.0].map(|constant| out.constant(constant)));
            let mut bounds = vec![3f64; pool.len()];
            for _ in 0..rng.usize(..900) {
                let [a, b, c] = [1, 4, 40]
                    .map(|reach| pool.len() - 1 - rng.usize(..if seed % 2 == 0 { reach } else { 40 }));
                let (a, b, c) = if rng.bool() { (a, b, c) } else { (c, rng.usize(..44), a) };
                let (value, bound) = match rng.u32(..7) {
                    0 => (out.unary(Unary::Neg, pool[a]), bounds[a]),
                    1 => (out.fma(pool[a], pool[b], pool[c]), bounds[a] * bounds[b] + bounds[c]),
                    2 | 3 => (out.binary(Binary::Mul, pool[a], pool[b]), bounds[a] * bounds[b]),
                    4 => (out.binary(Binary::Sub, pool[b], pool[c]), bounds[b] + bounds[c]),
                    _ => (out.binary(Binary::Add, pool[b], pool[c]), bounds[b] + bounds[c]),
                };
                if bound < 1e15 {
                    pool.push(value);
                    bounds.push(bound);
                }
            }
            pool.into_iter().rev().step_by(17).collect()
        });
        let x: Vec<_> = (0..40).map(|_| f64::from(rng.i32(-3..=3))).collect();
        assert_eq!(floats(&optimised(written.clone()), &x), floats(&written, &x), "seed {seed}");
    }
}

#[test]
fn division_by_a_constant_is_exact() {
    let mut rng = Rng::with_seed(2);
    let mut awkward = || {
        (rng.u64(..) >> rng.u32(..64) & [!0, 1 << rng.u32(..64)][rng.usize(..2)])
            .wrapping_add_signed(rng.i64(-9..9))
    };
    for ty in [Type::U32, Type::I32, Type::U64, Type::I64].repeat(500) {
        let divisor = Constant::from_bits(ty, awkward());
        if matches!(divisor.integer(), -1 | 0) {
            continue;
        }
        let mut out = Builder::new("f", &[ty]);
        let b = out.constant(divisor);
        let results = [Binary::Div, Binary::Rem].map(|operator| out.binary(operator, Value::new(0), b));
        let module = optimised(Module { functions: vec![out.finish(&results)], ..Module::default() });
        assert_eq!(count(&module, |op| matches!(op, Op::Binary(Binary::Div | Binary::Rem, ..))), 0);
        let top = 1u64 << (ty.bits() - 1);
        for bits in [
            0,
            !0,
            top,
            top - 1,
            divisor.bits(),
            awkward(),
            awkward(),
            divisor.bits().wrapping_mul(awkward()).wrapping_sub(1),
        ] {
            let a = Constant::from_bits(ty, bits);
            let expected = [Binary::Div, Binary::Rem].map(|operator| eval::binary(operator, a, divisor));
            assert_eq!(evaluate(&module, &[a]), expected, "{a} / {divisor}");
        }
    }
}
