//! Replaces integer division by a constant with a multiplication (Granlund and Montgomery, 1994).

use lanework_ir::{Binary, Builder, Constant, Function, Module, Op, Rewriter, Type, Unary, Value};

use crate::walk::each_function;

/// Replaces each 32- and 64-bit `div` and `rem` by a constant other than 0. It leaves dead code behind.
pub fn divide_by_constants(module: &mut Module) {
    each_function(module, |_, function| {
        function.values().find_map(|value| division(function, value))?;
        let mut rewriter = Rewriter::new(function);
        for value in rewriter.body() {
            let op = rewriter.import(value);
            match (op, division(function, value)) {
                (Op::Binary(operator, a, b), Some(divisor)) => {
                    let out = &mut rewriter.out;
                    let mut result = if divisor.ty().is_signed() {
                        signed(out, a, divisor)
                    } else {
                        unsigned(out, a, divisor)
                    };
                    if operator == Binary::Rem {
                        let whole = out.binary(Binary::Mul, result, b);
                        result = out.binary(Binary::Sub, a, whole);
                    }
                    rewriter.set(value, result);
                }
                _ => rewriter.replace(value, op),
            }
        }
        Some(rewriter.finish())
    });
}

/// The divisor, if this pass replaces the instruction.
fn division(function: &Function, value: Value) -> Option<Constant> {
    let Op::Binary(Binary::Div | Binary::Rem, _, divisor) = function.op(value) else { return None };
    function.constant(divisor).filter(|divisor| {
        divisor.ty().is_integer() && divisor.ty().size() >= 4 && divisor.integer().abs() > 1
    })
}

fn with(out: &mut Builder, operator: Binary, a: Value, bits: u128) -> Value {
    let ty = if operator == Binary::Shr { Type::U32 } else { out.function().ty(a) };
    let b = out.constant(Constant::from_bits(ty, bits as u64));
    out.binary(operator, a, b)
}

/// The least `l` with `divisor <= 2^l`.
fn ceil_log2(divisor: u128) -> u32 {
    divisor.next_power_of_two().trailing_zeros()
}

fn unsigned(out: &mut Builder, a: Value, divisor: Constant) -> Value {
    let (width, divisor) = (divisor.ty().bits(), u128::from(divisor.bits()));
    let log = ceil_log2(divisor);
    let scale = 1u128 << (width + log - 1);
    let multiplier = scale.div_ceil(divisor);
    if multiplier * divisor - scale <= 1 << (log - 1) {
        let high = with(out, Binary::MulHigh, a, multiplier);
        return with(out, Binary::Shr, high, (log - 1).into());
    }
    // The multiplier needs one bit more than the type has, and adding `a` stands for that bit.
    let high = with(out, Binary::MulHigh, a, (((1 << log) - divisor) << width) / divisor + 1);
    let rest = out.binary(Binary::Sub, a, high);
    let half = with(out, Binary::Shr, rest, 1);
    let sum = out.binary(Binary::Add, high, half);
    with(out, Binary::Shr, sum, (log - 1).into())
}

fn signed(out: &mut Builder, a: Value, divisor: Constant) -> Value {
    let (width, magnitude) = (divisor.ty().bits(), divisor.integer().unsigned_abs());
    let log = ceil_log2(magnitude);
    let high = with(out, Binary::MulHigh, a, (1 << (width + log - 1)) / magnitude + 1);
    let sum = out.binary(Binary::Add, high, a);
    let floor = with(out, Binary::Shr, sum, (log - 1).into());
    let sign = with(out, Binary::Shr, a, (width - 1).into());
    let quotient = out.binary(Binary::Sub, floor, sign);
    if divisor.integer() < 0 { out.unary(Unary::Neg, quotient) } else { quotient }
}
