//! Recording a [`Primitive`], with its checks.

use std::collections::BTreeMap;

use lanework_ir::{Binary, CheckKind, Compare, Constant, Op, Type, Unary, Value};
use lanework_math::ComplexArithmetic;

use crate::error::{Error, Result, listed, require};
use crate::node::{Node, types};
use crate::operation::{Checking, Primitive};
use crate::recorder::Recorder;

impl Recorder {
    /// Records an operation. Constants fold, and equal operations are one.
    pub fn apply(&mut self, operation: Primitive, operands: &[Node], checking: Checking) -> Result<Node> {
        let (arity, given) = (operation.arity(), operands.len());
        require!(given == arity, "`{}` takes {arity} operands, not {given}", operation.name());
        match (operation, operands) {
            (Primitive::Binary(Binary::Div | Binary::Rem), &[a, b])
                if checking != Checking::Never && a.ty().is_integer() && a.ty() == b.ty() =>
            {
                let divisor = self.check_division(a, b, checking)?;
                self.append(operation, &[a, divisor])
            }
            (Primitive::Cast(to) | Primitive::Bitcast(to), &[a]) if a.ty() == to => {
                self.check_scope(a).map(|()| a)
            }
            (Primitive::Complex(ComplexArithmetic::Pow, part), _)
                if let Some(parts) = self.power_with_rule(operands)? =>
            {
                Ok(parts[part as usize])
            }
            (Primitive::Cast(Type::Bool), &[a]) => {
                self.compare(Compare::Ne, a, Node::of(Constant::from_bits(a.ty(), 0)))
            }
            _ => self.append(operation, operands),
        }
    }

    #[inline]
    fn append(&mut self, operation: Primitive, operands: &[Node]) -> Result<Node> {
        let mut values = [Value::new(0); Primitive::MAX_ARITY];
        for (value, &operand) in values.iter_mut().zip(operands) {
            *value = self.value(operand)?;
        }
        let undefined = || {
            Error::Invalid(format!("`{}` is not defined for ({})", operation.name(), listed(types(operands))))
        };
        self.expect_room()?;
        let code = &mut self.body.code;
        let result = if let Primitive::Complex(arithmetic, part) = operation {
            if !types(operands).all(|ty| ty.is_float() && ty == operands[0].ty()) {
                return Err(undefined());
            }
            arithmetic.record(code, &values)[part as usize]
        } else {
            let (op, stated) = operation.instruction(values).ok_or_else(undefined)?;
            let ty = lanework_ir::type_of(&self.module, code.function(), op, stated);
            code.push(op, ty.map_err(|_| undefined())?)
        };
        Ok(self.body.node(result))
    }

    /// The checks of Rust's integer division. Gives the divisor to use.
    fn check_division(&mut self, dividend: Node, divisor: Node, checking: Checking) -> Result<Node> {
        self.check_scope(dividend)?;
        let number = |bits| Node::of(Constant::from_bits(divisor.ty(), bits));
        let demand = |recorder: &mut Self, divisor, ok, kind| match checking {
            Checking::WhenUsed => recorder.guard(divisor, ok, kind),
            _ => recorder.check(ok, [Node::of(0u64); 2], || kind).map(|()| divisor),
        };
        let is_not_zero = self.compare(Compare::Ne, divisor, number(0))?;
        let checked = demand(self, divisor, is_not_zero, CheckKind::DivisionByZero)?;
        if !divisor.ty().is_signed() {
            return Ok(checked);
        }
        let may_overflow = self.compare(Compare::Eq, divisor, number(u64::MAX))?;
        let is_not_least = self.compare(Compare::Ne, dividend, number(1 << (divisor.ty().bits() - 1)))?;
        let fits = self.choose(may_overflow, is_not_least, Node::of(true))?;
        demand(self, checked, fits, CheckKind::DivisionOverflow)
    }

    /// As [`Primitive::Select`], but a choice between `Bool`s may become logic, which uses both.
    pub fn choose(&mut self, condition: Node, then: Node, otherwise: Node) -> Result<Node> {
        let all = [condition, then, otherwise];
        all.iter().try_for_each(|&node| self.check_scope(node))?;
        condition.expect(Type::Bool, "a condition")?;
        otherwise.expect(then.ty(), "the second arm")?;
        match (condition.truth(), then.ty(), then.truth(), otherwise.truth()) {
            (Some(holds), ..) => Ok(if holds { then } else { otherwise }),
            _ if then == otherwise => Ok(then),
            (_, Type::Bool, Some(true), Some(false)) => Ok(condition),
            (_, Type::Bool, Some(false), Some(true)) => {
                self.append(Primitive::Unary(Unary::Not), &[condition])
            }
            (_, Type::Bool, Some(true), _) => self.binary(Binary::Or, condition, otherwise),
            (_, Type::Bool, _, Some(false)) => self.binary(Binary::And, condition, then),
            _ => self.append(Primitive::Select, &all),
        }
    }

    /// `a - b` of two integers of 64 bits, if the way that they are computed shows it to be a constant.
    pub fn difference(&self, a: Node, b: Node) -> Option<i64> {
        /// Instructions that are looked into.
        const MOST_STEPS: usize = 64;
        let (code, mut total, mut factors) = (self.code(), 0i64, BTreeMap::new());
        let mut add = |factors: &mut BTreeMap<Value, i64>, node: Node, factor: i64| match node {
            Node::Constant(known) => total = total.wrapping_add((known.bits() as i64).wrapping_mul(factor)),
            Node::Computed { value, .. } => *factors.entry(value).or_default() += factor,
        };
        for (node, factor) in [(a, 1), (b, -1)] {
            let is_own = !matches!(node, Node::Computed { function, .. } if function != self.body.serial);
            (is_own && node.ty().size() == 8 && node.ty().is_integer()).then_some(())?;
            add(&mut factors, node, factor);
        }
        for _ in 0..MOST_STEPS {
            let Some((value, factor)) = factors.pop_last() else { return Some(total) };
            let times =
                |known: Value| i32::try_from(code.constant(known)?.integer() * i128::from(factor)).ok();
            let terms = match code.op(value) {
                _ if factor == 0 => Vec::new(),
                Op::Binary(Binary::Add, x, y) => vec![(x, factor), (y, factor)],
                Op::Binary(Binary::Sub, x, y) => vec![(x, factor), (y, -factor)],
                Op::Binary(Binary::Mul, x, y) if let Some(factor) = times(y) => vec![(x, factor.into())],
                Op::Binary(Binary::Mul, x, y) => vec![(y, times(x)?.into())],
                Op::Check { details: [guarded, _], .. } => vec![(guarded, factor)],
                _ => return None,
            };
            for (term, factor) in terms {
                i32::try_from(factor).ok()?;
                add(&mut factors, self.body.node(term), factor);
            }
        }
        None
    }

    /// For the recorder's own arithmetic, whose types are right: constants leave no instruction behind.
    fn compute(&mut self, operation: Primitive, operands: &[Node]) -> Result<Node> {
        operation.fold(operands, Checking::Never).map_or_else(|| self.append(operation, operands), Ok)
    }

    pub(crate) fn binary(&mut self, operator: Binary, a: Node, b: Node) -> Result<Node> {
        self.compute(Primitive::Binary(operator), &[a, b])
    }

    pub(crate) fn compare(&mut self, operator: Compare, a: Node, b: Node) -> Result<Node> {
        self.compute(Primitive::Compare(operator), &[a, b])
    }
}
