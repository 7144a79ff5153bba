//! A scalar while recording.

use lanework_ir::{Constant, Type, Value};

use crate::error::{Result, listed, require};

/// A constant, valid anywhere, or an instruction of one function under construction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// Known while recording.
    Constant(Constant),
    /// Known at run time.
    #[non_exhaustive]
    Computed {
        /// The serial number of the function. None has 0.
        function: u32,
        /// The instruction.
        value: Value,
        /// Its type.
        ty: Type,
    },
}

impl Node {
    /// A constant.
    #[inline]
    pub fn of(constant: impl Into<Constant>) -> Self {
        Self::Constant(constant.into())
    }

    /// One that no recorder takes, with `number` for its instruction.
    pub const fn placeholder(number: usize) -> Self {
        Self::Computed { function: 0, value: Value::new(number), ty: Type::U64 }
    }

    /// Its type.
    #[inline]
    pub fn ty(self) -> Type {
        match self {
            Self::Constant(constant) => constant.ty(),
            Self::Computed { ty, .. } => ty,
        }
    }

    /// Its value, if that is known already.
    #[inline]
    pub fn constant(self) -> Option<Constant> {
        match self {
            Self::Constant(constant) => Some(constant),
            Self::Computed { .. } => None,
        }
    }

    /// The value of a constant `Bool`.
    #[inline]
    pub fn truth(self) -> Option<bool> {
        self.constant().map(|constant| constant.bits() != 0)
    }

    pub(crate) fn expect(self, ty: Type, role: &str) -> Result<()> {
        require!(self.ty() == ty, "{role} is a {ty}, not a {}", self.ty());
        Ok(())
    }
}

pub(crate) fn types(nodes: &[Node]) -> impl Iterator<Item = Type> + Clone {
    nodes.iter().map(|node| node.ty())
}

/// Fails unless the nodes have the types that `taker` takes.
pub(crate) fn expect_types(
    nodes: &[Node],
    expected: impl Iterator<Item = Type> + Clone,
    taker: impl std::fmt::Display,
) -> Result<()> {
    let (agree, given) = (types(nodes).eq(expected.clone()), types(nodes));
    require!(agree, "{taker} takes ({}), but was given ({})", listed(expected), listed(given));
    Ok(())
}
