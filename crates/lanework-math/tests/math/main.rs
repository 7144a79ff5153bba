//! The math library, run on the CPU device.

mod accuracy;
mod division;
mod emulation;
mod expansion;
mod reference;
mod run;
mod samples;
mod special;
mod table;

use lanework_ir::{Constant, Math, Type};

const FLOATS: [Type; 2] = [Type::F32, Type::F64];

/// The Python package's tests check the values of the others, against NumPy and mpmath.
fn real_functions() -> impl Iterator<Item = Math> {
    Math::ALL.iter().copied().filter(|function| !function.row().is_complex)
}

/// Those that Rust's floats have too. The Python package's tests check the values of the special ones.
fn elementary_functions() -> impl Iterator<Item = Math> {
    real_functions().filter(|&function| function <= Math::Rem)
}

/// Two arguments, as the operands of any function.
fn spread<T: Copy>(function: Math, [a, b]: [T; 2]) -> [T; 4] {
    if function.arity() <= 2 { [a, b, b, b] } else { [a, a, b, b] }
}

/// What the host gives in `f64`. A function of one argument ignores the second.
fn on_host(function: Math, arguments: [f64; 2]) -> f64 {
    lanework_math::evaluate(function, &arguments.map(Constant::from)).to_f64()
}

/// How many times the usual number of samples to take.
fn scale() -> usize {
    std::env::var("LANEWORK_TEST_SCALE").map_or(1, |text| text.parse().unwrap())
}

fn rounded(ty: Type, x: f64) -> f64 {
    Constant::float(ty, x).to_f64()
}

/// Equality that tells the zeros apart, and takes all NaNs as one.
fn identical(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}
