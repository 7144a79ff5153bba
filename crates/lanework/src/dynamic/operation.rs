//! The pure operations that a builder takes.

use lanework_ir::{self as ir, Binary, Compare, Math, Module, Op, Part, Type, Unary};
use lanework_math::ComplexArithmetic;

use crate::{Error, Result};

/// An operation, with the meaning that it has in Rust, or a complex one with NumPy's. Operands are never converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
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
}

impl Operation {
    /// The greatest [`arity`](Self::arity).
    pub(super) const MAX_ARITY: usize = 4;

    /// Every operation.
    pub fn all() -> impl Iterator<Item = Self> {
        (Unary::ALL.iter().copied().map(Self::Unary))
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
        Self::all().find(|operation| operation.name() == name)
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
        }
    }

    /// The number of its operands.
    pub fn arity(self) -> usize {
        match self {
            Self::Unary(_) => 1,
            Self::Binary(_) | Self::Compare(_) => 2,
            Self::Math(function) => function.arity(),
            Self::Fma | Self::Select => 3,
            Self::Complex(operation, _) => operation.arity(),
        }
    }

    /// Appends the code, which takes as many of the operands as it needs and gives a `ty`.
    pub(super) fn record(
        self,
        code: &mut ir::Builder,
        operands: [ir::Value; Self::MAX_ARITY],
        ty: Type,
    ) -> ir::Value {
        let [a, b, c, _] = operands;
        let op = match self {
            Self::Unary(operator) => Op::Unary(operator, a),
            Self::Binary(operator) => Op::Binary(operator, a, b),
            Self::Compare(operator) => Op::Compare(operator, a, b),
            Self::Math(function) => function.of(&operands),
            Self::Fma => Op::Fma(a, b, c),
            Self::Select => Op::Select(a, b, c),
            Self::Complex(operation, part) => return operation.record(code, &operands)[part as usize],
        };
        code.push(op, Some(ty))
    }

    /// The type of the result. Where the operation is one instruction the verifier judges it, so its rules are the only ones.
    pub(super) fn result(self, operands: &[Type]) -> Result<Type> {
        let ty = match self {
            Self::Unary(Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros) => Type::U32,
            Self::Compare(_) => Type::Bool,
            Self::Select => operands[1],
            _ => operands[0],
        };
        let undefined =
            || Error::invalid(format!("`{}` is not defined for ({})", self.name(), listed(operands)));
        if let Self::Complex(..) = self {
            return (ty.is_float() && operands.iter().all(|&each| each == ty))
                .then_some(ty)
                .ok_or_else(undefined);
        }
        let mut trial = ir::Builder::new(self.name(), operands);
        let result = self.record(&mut trial, std::array::from_fn(ir::Value::new), ty);
        let module = Module { functions: vec![trial.finish(&[result])], ..Module::default() };
        ir::verify(&module).map(|()| ty).map_err(|_| undefined())
    }
}

pub(super) fn listed(types: &[Type]) -> String {
    types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ")
}
