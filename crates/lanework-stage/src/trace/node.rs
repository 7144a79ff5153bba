//! A scalar while tracing, and the operations on it that need no Rust type.

use lanework_ir::{Binary, Compare, Constant, Op, Type, Unary, Value, eval};

use super::record;

/// A constant, valid anywhere, or an instruction of one function under construction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// Known while tracing.
    Constant(Constant),
    /// Known at run time.
    Computed {
        /// The serial number of the function.
        function: u32,
        /// The instruction.
        value: Value,
        /// Its type.
        ty: Type,
    },
}

#[allow(missing_docs)]
impl Node {
    pub fn of(constant: impl Into<Constant>) -> Self {
        Self::Constant(constant.into())
    }

    pub fn ty(self) -> Type {
        match self {
            Self::Constant(constant) => constant.ty(),
            Self::Computed { ty, .. } => ty,
        }
    }

    #[inline]
    pub fn constant(self) -> Option<Constant> {
        match self {
            Self::Constant(constant) => Some(constant),
            Self::Computed { .. } => None,
        }
    }

    /// The value of a constant `Bool`.
    pub fn truth(self) -> Option<bool> {
        self.constant().map(|constant| constant.bits() != 0)
    }

    /// The constant that a plain Rust value of the named type needs.
    pub fn demand_constant(self, type_name: &str) -> Constant {
        match self.constant() {
            Some(constant) => constant,
            None if self.ty() == Type::Bool => super::fork::decide_at_current_site(self).into(),
            None => super::with(|trace| {
                trace.fail(format_args!(
                    "a value known only at run time was needed as a plain `{type_name}`; \
                     mark the function that takes it with `#[device]`"
                ))
            }),
        }
    }

    /// A pure operation. Constants fold without a trace.
    #[inline]
    #[track_caller]
    pub fn apply<const N: usize>(ty: Type, operands: [Self; N], op: impl Fn([Value; N]) -> Op) -> Self {
        if operands.iter().all(|operand| operand.constant().is_some()) {
            let numbered = op(std::array::from_fn(Value::new));
            if let Some(folded) = eval::fold(numbered, ty, |operand| operands[operand.index()].constant()) {
                return Self::Constant(folded);
            }
        }
        record(|trace| {
            let op = op(operands.map(|operand| trace.value(operand)));
            trace.push(op, ty)
        })
    }

    #[track_caller]
    pub fn unary(self, operator: Unary) -> Self {
        let counts = matches!(operator, Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros);
        Self::apply(if counts { Type::U32 } else { self.ty() }, [self], |[a]| Op::Unary(operator, a))
    }

    #[inline]
    #[track_caller]
    pub fn binary(self, operator: Binary, other: Self) -> Self {
        Self::apply(self.ty(), [self, other], |[a, b]| Op::Binary(operator, a, b))
    }

    #[track_caller]
    pub fn compare(self, operator: Compare, other: Self) -> Self {
        Self::apply(Type::Bool, [self, other], |[a, b]| Op::Compare(operator, a, b))
    }

    #[track_caller]
    pub fn cast(self, to: Type) -> Self {
        if self.ty() == to { self } else { Self::apply(to, [self], |[a]| Op::Cast(a)) }
    }

    #[track_caller]
    pub fn bitcast(self, to: Type) -> Self {
        if self.ty() == to { self } else { Self::apply(to, [self], |[a]| Op::Bitcast(a)) }
    }

    /// `if self { then } else { otherwise }`.
    #[track_caller]
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        if let Some(holds) = self.truth() {
            return if holds { then } else { otherwise };
        }
        if then == otherwise {
            return then;
        }
        match (then.ty(), then.truth(), otherwise.truth()) {
            (Type::Bool, Some(true), Some(false)) => self,
            (Type::Bool, Some(false), Some(true)) => self.unary(Unary::Not),
            (Type::Bool, Some(true), _) => self.binary(Binary::Or, otherwise),
            (Type::Bool, _, Some(false)) => self.binary(Binary::And, then),
            (ty, ..) => Self::apply(ty, [self, then, otherwise], |[c, a, b]| Op::Select(c, a, b)),
        }
    }
}
