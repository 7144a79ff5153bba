//! Divides by a shared or constant divisor through its reciprocal.
//!
//! With `r` the rounded reciprocal of `d` and `q` the rounded `a * r`, `q + (a - q * d) * r` is the correctly rounded
//! quotient (Markstein, 1990), unless the remainder underflows; it is then within one unit in the last place. That takes
//! half the arithmetic of a GPU's division, and has no branch, so that neighbouring quotients overlap.

use lanework_ir::{
    Binary, Builder, Compare, Constant, FloatFormat, FloatMode, Module, Op, Rewriter, Unary, Value,
};

use crate::walk::each_function;

/// The divisions that make up for the reciprocal.
const MIN_DIVISIONS: u32 = 4;

/// Replaces the float divisions whose divisor is a constant or has several, unless the mode is strict. It must follow
/// the passes that fuse and regroup. It says whether there were any, and leaves dead code behind.
pub fn share_divisors(module: &mut Module) -> bool {
    if module.float_mode == FloatMode::Strict {
        return false;
    }
    each_function(module, |_, function| {
        let divisor = |value| match function.op(value) {
            Op::Binary(Binary::Div, _, divisor) if function.ty(value).is_float() => Some(divisor),
            _ => None,
        };
        let mut divisions = function.table(0);
        function.values().filter_map(divisor).for_each(|divisor| divisions[divisor] += 1);
        let is_shared = |divisor| divisions[divisor] >= MIN_DIVISIONS || function.constant(divisor).is_some();
        function.values().filter_map(divisor).find(|&divisor| is_shared(divisor))?;
        let mut rewriter = Rewriter::new(function);
        for value in rewriter.body() {
            match rewriter.import(value) {
                Op::Binary(_, a, b) if divisor(value).is_some_and(is_shared) => {
                    let quotient = divide(&mut rewriter.out, a, b);
                    rewriter.set(value, quotient);
                }
                op => rewriter.replace(value, op),
            }
        }
        Some(rewriter.finish())
    })
}

/// What depends on the divisor alone merges with that of its other divisions.
fn divide(out: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let ty = out.function().ty(divisor);
    let format = FloatFormat::of(ty);
    let mut power = |exponent: i32| out.constant(Constant::float(ty, 2f64.powi(exponent)));
    let (edge, digits) = (format.bias() - 2, format.fraction_bits() as i32 + 2);
    let [least, greatest, up, down, one] = [-edge, edge, digits, -digits, 0].map(&mut power);

    // Both are scaled if the reciprocal would not be a normal number. If the dividend then leaves the range, so does
    // the quotient.
    let size = out.unary(Unary::Abs, divisor);
    let (is_tiny, is_huge) =
        (out.compare(Compare::Lt, size, least), out.compare(Compare::Lt, greatest, size));
    let scale = out.select(is_huge, down, one);
    let scale = out.select(is_tiny, up, scale);
    let [a, d] =
        [dividend, divisor].map(|x| if scale == one { x } else { out.binary(Binary::Mul, x, scale) });

    let reciprocal = out.binary(Binary::Div, one, d);
    let (estimate, minus_d) = (out.binary(Binary::Mul, a, reciprocal), out.unary(Unary::Neg, d));
    let remainder = out.fma(estimate, minus_d, a);
    let corrected = out.fma(remainder, reciprocal, estimate);
    // The estimate is right where it is a zero, an infinity or NaN, and the correction would spoil it.
    let (size, zero) = (out.unary(Unary::Abs, corrected), out.constant(Constant::float(ty, 0.0)));
    let is_number = out.compare(Compare::Lt, zero, size);
    out.select(is_number, corrected, estimate)
}
