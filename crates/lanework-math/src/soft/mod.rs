//! Correctly rounded float arithmetic made of integer instructions, with no branch.

mod arithmetic;
mod bits;
mod conversion;
mod quotient;

use lanework_ir::{Binary, Compare, Op, Type, Unary};

use crate::expr::Expr;
use bits::Soft;

/// An instruction that computes with floats, without its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SoftOperation {
    Unary(Unary),
    Binary(Binary),
    Compare(Compare),
    Fma,
    Cast,
}

impl SoftOperation {
    pub fn of(op: Op) -> Option<Self> {
        Some(match op {
            Op::Unary(operator, _) => Self::Unary(operator),
            Op::Binary(operator, ..) => Self::Binary(operator.plain()),
            Op::Compare(operator, ..) => Self::Compare(operator),
            Op::Fma(..) => Self::Fma,
            Op::Cast(_) => Self::Cast,
            _ => return None,
        })
    }

    pub fn arity(self) -> usize {
        match self {
            Self::Unary(_) | Self::Cast => 1,
            Self::Binary(_) | Self::Compare(_) => 2,
            Self::Fma => 3,
        }
    }

    /// The result for operands of type `from`. Floats may come as their bits, and always leave as them.
    pub fn apply<'b>(self, operands: &[Expr<'b>], from: Type, to: Type) -> Expr<'b> {
        if !from.is_float() {
            return conversion::from_integer(operands[0], to);
        }
        let operand = |index: usize| Soft(operands[index].bitcast(from.unsigned()));
        let a = operand(0);
        match self {
            Self::Unary(Unary::Neg) => a.negated().0,
            Self::Unary(Unary::Abs) => a.size(),
            Self::Unary(Unary::Sqrt) => quotient::sqrt(a),
            Self::Unary(rounding) => conversion::to_whole(a, rounding),
            Self::Binary(operator) => binary(operator, a, operand(1)),
            Self::Compare(operator) => arithmetic::compare(operator, a, operand(1)),
            Self::Fma => arithmetic::mul_add(a, operand(1), operand(2)),
            Self::Cast if to.is_float() => conversion::resize(a, to),
            Self::Cast => conversion::to_integer(a, to),
        }
    }
}

fn binary<'b>(operator: Binary, a: Soft<'b>, b: Soft<'b>) -> Expr<'b> {
    match operator {
        Binary::Add => arithmetic::add(a, b),
        Binary::Sub => arithmetic::add(a, b.negated()),
        Binary::Mul => arithmetic::multiply(a, b),
        Binary::Div => quotient::divide(a, b),
        Binary::Min => a.0.unless(a.is_nan() | arithmetic::compare(Compare::Lt, b, a), b.0),
        Binary::Max => a.0.unless(a.is_nan() | arithmetic::compare(Compare::Lt, a, b), b.0),
        Binary::CopySign => a.size() | b.sign(),
        _ => unreachable!("`{}` takes no floats", operator.name()),
    }
}
