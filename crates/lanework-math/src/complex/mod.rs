//! Complex functions. Where C's Annex G leaves a sign open, or has no such function, they follow NumPy.

mod arithmetic;
mod exponential;
mod inverse;
mod logarithm;
mod number;
mod power;
mod quotient;
mod root;

pub use arithmetic::ComplexArithmetic;

use lanework_ir::{ComplexFunction, math_table};

use crate::expr::Expr;
use number::Complex;

macro_rules! dispatch {
    (
        real $real:tt
        complex {$($(#[$doc:meta])* $variant:ident $name:ident($($z:ident),+) => $routine:path { $($fields:tt)* })*}
    ) => {
        /// Both parts of a function of the numbers that have these parts.
        pub fn apply<'b>(function: ComplexFunction, parts: &[Expr<'b>]) -> [Expr<'b>; 2] {
            let operands: Vec<_> = parts.chunks(2).map(|z| Complex { re: z[0], im: z[1] }).collect();
            let result = match (function, &operands[..]) {
                $((ComplexFunction::$variant, &[$($z),+]) => $routine($($z),+),)*
                _ => unreachable!("{function:?} does not take {} floats", parts.len()),
            };
            [result.re, result.im]
        }
    };
}

math_table!(dispatch);
