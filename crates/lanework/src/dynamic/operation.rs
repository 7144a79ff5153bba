//! The pure operations that a builder takes.

use lanework_ir::{self as ir, Binary, Compare, Math1, Math2, Module, Op, Type, Unary};

use crate::{Error, Result};

/// An operation, with the meaning that it has in Rust. Operands are never converted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// Of one value.
    Unary(Unary),
    /// Of two values. Integer division faults where Rust's panics.
    Binary(Binary),
    /// Gives a `Bool`.
    Compare(Compare),
    /// Of one float.
    Math1(Math1),
    /// Of two floats.
    Math2(Math2),
    /// `a * b + c`, rounded once.
    Fma,
    /// `if a { b } else { c }`. Both are computed.
    Select,
}

impl Operation {
    /// Every operation.
    pub fn all() -> impl Iterator<Item = Self> {
        (Unary::ALL.iter().copied().map(Self::Unary))
            .chain(Binary::ALL.iter().copied().map(Self::Binary))
            .chain(Compare::ALL.iter().copied().map(Self::Compare))
            .chain(Math1::ALL.iter().copied().map(Self::Math1))
            .chain(Math2::ALL.iter().copied().map(Self::Math2))
            .chain([Self::Fma, Self::Select])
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
            Self::Math1(function) => function.name(),
            Self::Math2(function) => function.name(),
            Self::Fma => "fma",
            Self::Select => "select",
        }
    }

    /// The number of its operands.
    pub fn arity(self) -> usize {
        match self {
            Self::Unary(_) | Self::Math1(_) => 1,
            Self::Binary(_) | Self::Compare(_) | Self::Math2(_) => 2,
            Self::Fma | Self::Select => 3,
        }
    }

    /// The instruction, which takes as many of the operands as it needs.
    pub(super) fn op(self, [a, b, c]: [ir::Value; 3]) -> Op {
        match self {
            Self::Unary(operator) => Op::Unary(operator, a),
            Self::Binary(operator) => Op::Binary(operator, a, b),
            Self::Compare(operator) => Op::Compare(operator, a, b),
            Self::Math1(function) => Op::Math1(function, a),
            Self::Math2(function) => Op::Math2(function, a, b),
            Self::Fma => Op::Fma(a, b, c),
            Self::Select => Op::Select(a, b, c),
        }
    }

    /// The type of the result. The verifier judges a function of this one instruction, so its rules are the only ones.
    pub(super) fn result(self, operands: &[Type]) -> Result<Type> {
        let ty = match self {
            Self::Unary(Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros) => Type::U32,
            Self::Compare(_) => Type::Bool,
            Self::Select => operands[1],
            _ => operands[0],
        };
        let mut trial = ir::Builder::new(self.name(), operands);
        let result = trial.push(self.op(std::array::from_fn(ir::Value::new)), Some(ty));
        let module = Module { functions: vec![trial.finish(&[result])], ..Module::default() };
        ir::verify(&module).map(|()| ty).map_err(|_| {
            Error::invalid(format!("`{}` is not defined for ({})", self.name(), listed(operands)))
        })
    }
}

pub(super) fn listed(types: &[Type]) -> String {
    types.iter().map(|ty| ty.name()).collect::<Vec<_>>().join(", ")
}
