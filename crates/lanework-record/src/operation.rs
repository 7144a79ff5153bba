//! The pure operations that a recorder takes.

use std::sync::LazyLock;

use lanework_ir::{Binary, Compare, Constant, Math, Op, Part, Type, Unary, Value, eval};
use lanework_math::ComplexArithmetic;
use rustc_hash::FxHashMap;

use crate::node::Node;

/// When an operation that Rust would panic at faults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checking {
    /// Where it stands.
    Now,
    /// Only if a result depends on it, and so not in the arm that a `select` does not pick. See [`guard`](crate::Recorder::guard).
    WhenUsed,
    /// Never: the caller knows that it cannot fail, or does not use what it then gives.
    Never,
}

/// An operation, with the meaning that it has in Rust, or a complex one with NumPy's. Operands are never converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// Of one value.
    Unary(Unary),
    /// Of two values. Integer division faults where Rust's panics.
    Binary(Binary),
    /// Gives a `Bool`.
    Compare(Compare),
    /// Of floats.
    Math(Math),
    /// `a * b + c`, rounded once.
    Fma,
    /// `if a { b } else { c }`. Both are computed.
    Select,
    /// One part of the result. The operands are the parts of complex numbers.
    Complex(ComplexArithmetic, Part),
    /// Rust's `as`. A number becomes a `Bool` by being compared with zero.
    Cast(Type),
    /// The same bits as another type of the same size.
    Bitcast(Type),
}

impl Primitive {
    /// The greatest [`arity`](Self::arity).
    pub(crate) const MAX_ARITY: usize = 4;

    /// Every operation that its name alone describes.
    pub fn all() -> impl Iterator<Item = Self> {
        (Unary::ALL.iter().copied().filter(|it| !it.is_mark()).map(Self::Unary))
            .chain(Binary::ALL.iter().copied().filter(|&it| it != Binary::MulRounded).map(Self::Binary))
            .chain(Compare::ALL.iter().copied().map(Self::Compare))
            .chain([Self::Fma, Self::Select])
            .chain(Math::ALL.iter().copied().map(Self::Math))
            .chain(
                ComplexArithmetic::ALL
                    .iter()
                    .flat_map(|&each| Part::BOTH.map(|part| Self::Complex(each, part))),
            )
    }

    /// The operation that has this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<FxHashMap<&str, Primitive>> = LazyLock::new(|| {
            let all: Vec<_> = Primitive::all().collect();
            all.into_iter().rev().map(|operation| (operation.name(), operation)).collect()
        });
        BY_NAME.get(name).copied()
    }

    /// Its name, such as `add` or `exp_m1`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unary(operator) => operator.name(),
            Self::Binary(operator) => operator.name(),
            Self::Compare(operator) => operator.name(),
            Self::Math(function) => function.name(),
            Self::Fma => "fma",
            Self::Select => "select",
            Self::Complex(operation, part) => operation.name(part),
            Self::Cast(_) => "cast",
            Self::Bitcast(_) => "bitcast",
        }
    }

    /// The number of its operands.
    #[inline]
    pub fn arity(self) -> usize {
        match self {
            Self::Unary(_) | Self::Cast(_) | Self::Bitcast(_) => 1,
            Self::Binary(_) | Self::Compare(_) => 2,
            Self::Math(function) => function.arity(),
            Self::Fma | Self::Select => 3,
            Self::Complex(operation, _) => operation.arity(),
        }
    }

    /// Its instruction, if it is just one, with the type of that where the operands leave it open.
    #[inline]
    pub(crate) fn instruction(self, operands: [Value; Self::MAX_ARITY]) -> Option<(Op, Option<Type>)> {
        let [a, b, c, _] = operands;
        let op = match self {
            Self::Unary(operator) => Op::Unary(operator, a),
            Self::Binary(operator) => Op::Binary(operator, a, b),
            Self::Compare(operator) => Op::Compare(operator, a, b),
            Self::Math(function) => function.of(&operands),
            Self::Fma => Op::Fma(a, b, c),
            Self::Select => Op::Select(a, b, c),
            Self::Cast(to) => return Some((Op::Cast(a), Some(to))),
            Self::Bitcast(to) => return Some((Op::Bitcast(a), Some(to))),
            Self::Complex(..) => return None,
        };
        Some((op, None))
    }

    /// The result for constants that pass its checks. It needs no recorder, and so checks no types: it is for a
    /// language whose compiler has done that.
    pub fn fold(self, operands: &[Node], checking: Checking) -> Option<Node> {
        if operands.iter().any(|operand| operand.constant().is_none()) {
            return None;
        }
        let known = |operand: Value| operands.get(operand.index())?.constant();
        let numbered = std::array::from_fn(Value::new);
        let is_checked =
            checking != Checking::Never && matches!(self, Self::Binary(Binary::Div | Binary::Rem));
        if is_checked && division_faults(known(numbered[0])?, known(numbered[1])?) {
            return None;
        }
        let (op, stated) = self.instruction(numbered)?;
        eval::fold(op, stated.unwrap_or(operands.first()?.ty()), known).map(Node::Constant)
    }
}

fn division_faults(dividend: Constant, divisor: Constant) -> bool {
    let overflows = divisor.integer() == -1 && dividend.bits() == 1 << (dividend.ty().bits() - 1);
    divisor.ty().is_integer() && (divisor.bits() == 0 || overflows)
}
