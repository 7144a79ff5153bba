//! The operations that are recorded in the caller's own code.

use std::cell::RefCell;

use lanework_ir::{Builder, Part, Value};

use super::{number::Complex, power, quotient};
use crate::expr::Expr;

/// A complex operation that is recorded as plain instructions, so that constant operands fold, and many quotients
/// share the work on one divisor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ComplexArithmetic {
    /// `z / w`.
    Div,
    /// `1 / z`.
    Recip,
    /// `z` to the power `w`.
    Pow,
}

impl ComplexArithmetic {
    /// Every variant.
    pub const ALL: &[Self] = &[Self::Div, Self::Recip, Self::Pow];

    /// The name of one part of the result.
    pub const fn name(self, part: Part) -> &'static str {
        let names = match self {
            Self::Div => ["complex_div_re", "complex_div_im"],
            Self::Recip => ["complex_recip_re", "complex_recip_im"],
            Self::Pow => ["complex_pow_re", "complex_pow_im"],
        };
        names[part as usize]
    }

    /// The number of floats that it takes: two for each operand.
    pub const fn arity(self) -> usize {
        if matches!(self, Self::Recip) { 2 } else { 4 }
    }

    /// Appends pure instructions, and gives both parts of the result. The operands are floats of one type.
    pub fn record(self, builder: &mut Builder, operands: &[Value]) -> [Value; 2] {
        let lent = RefCell::new(std::mem::replace(builder, Builder::new("", &[])));
        let part = |index: usize| Expr { builder: &lent, value: operands[index], far_reduction: None };
        let operand = |index: usize| Complex { re: part(2 * index), im: part(2 * index + 1) };
        let result = match self {
            Self::Div => quotient::divide(operand(0), operand(1)),
            Self::Recip => quotient::recip(operand(0)),
            Self::Pow => power::pow(operand(0), operand(1)),
        };
        let parts = [result.re.value, result.im.value];
        *builder = lent.into_inner();
        parts
    }
}
