//! Checks the types of one instruction, whose operands are known to be values.

use super::{Problem, require};
use crate::{
    Address, Atomic, Binary, Constant, Function, Memory, MemoryId, Module, Op, Space, Type, Unary, Value,
    Vote,
};

pub fn verify(module: &Module, function: &Function, value: Value) -> Result<(), Problem> {
    let name = |ty: Option<Type>| ty.map_or("nothing", Type::name);
    let stated = function.try_ty(value);
    let given = type_of(module, function, function.op(value), stated)?;
    require!(given == stated, "it gives {}, not {}", name(given), name(stated));
    Ok(())
}

/// The type that an instruction would have in `function`, or what is wrong with its types. Where the type is free,
/// it is the `stated` one. The operands must be values of the function.
#[inline]
pub fn type_of(
    module: &Module,
    function: &Function,
    op: Op,
    stated: Option<Type>,
) -> Result<Option<Type>, String> {
    TypeRules { module, function }.result(op, stated)
}

struct TypeRules<'a> {
    module: &'a Module,
    function: &'a Function,
}

impl TypeRules<'_> {
    fn result(&self, op: Op, stated: Option<Type>) -> Result<Option<Type>, Problem> {
        let stated = || stated.ok_or_else(|| Problem::from("it needs a type"));
        let ty = |value| self.function.ty(value);
        Ok(Some(match op {
            Op::Const(bits) => {
                require!(
                    Constant::from_bits(stated()?, bits).bits() == bits,
                    "{bits:#x} does not fit its type"
                );
                stated()?
            }
            Op::Param(index) => self.function.params[index as usize],
            Op::Special(special) => special.ty(),
            Op::Length(memory) => self.memory(memory).map(|_| Type::U64)?,
            Op::Unary(operator, a) => unary(operator, ty(a))?,
            Op::Binary(operator, a, b) => {
                let shifts = matches!(operator, Binary::Shl | Binary::Shr);
                self.is(b, if shifts { Type::U32 } else { ty(a) })?;
                binary(operator, ty(a))?
            }
            Op::Compare(_, a, b) => self.is(b, ty(a)).map(|_| Type::Bool)?,
            Op::Math(function, operands @ [a, ..]) => float(
                operands[..function.arity()].iter().try_fold(ty(a), |ty, &operand| self.is(operand, ty))?,
            )?,
            Op::Fma(a, b, c) => float(self.is(c, self.is(b, ty(a))?)?)?,
            Op::Select(condition, a, b) => self.is(condition, Type::Bool).and(self.is(b, ty(a)))?,
            Op::Cast(_) => taken(stated()?, stated()? != Type::Bool)?,
            Op::Bitcast(a) => {
                let (from, to) = (ty(a), stated()?);
                require!(from.bits() == to.bits() && to != Type::Bool, "a {from} cannot be read as a {to}");
                to
            }
            Op::Load(at) => self.access(at, stated()?).and(stated())?,
            Op::Atomic(operator, at, a) => {
                let bitwise = matches!(operator, Atomic::And | Atomic::Or | Atomic::Xor);
                self.atomic(at, taken(ty(a), !bitwise || ty(a).is_integer())?)?
            }
            Op::CompareExchange(at, a, b) => self.atomic(at, self.is(b, ty(a))?)?,
            Op::Shuffle(_, a, lane) => self.is(lane, Type::U32).map(|_| ty(a))?,
            Op::Vote(Vote::Ballot, a) => self.is(a, Type::Bool).map(|_| Type::U64)?,
            Op::Vote(_, a) => self.is(a, Type::Bool)?,
            Op::Result { .. } => stated()?,
            _ => return self.statement(op).map(|()| None),
        }))
    }

    fn statement(&self, op: Op) -> Result<(), Problem> {
        match op {
            Op::Store(at, a) => {
                require!(!self.access(at, self.function.ty(a))?.is_read_only(), "{} is read-only", at.memory)
            }
            Op::Check { ok, check, details: [a, b], point } => {
                require!(check.index() < self.module.checks.len(), "there is no check {check}");
                self.is(ok, Type::Bool)?;
                [a, b].into_iter().chain(point).try_for_each(|word| self.is(word, Type::U64).map(drop))?;
            }
            Op::If(condition) => _ = self.is(condition, Type::Bool)?,
            _ => {}
        }
        Ok(())
    }

    fn is(&self, value: Value, expected: Type) -> Result<Type, Problem> {
        let ty = self.function.ty(value);
        require!(ty == expected, "{value} is {ty}, not {expected}");
        Ok(ty)
    }

    fn memory(&self, id: MemoryId) -> Result<&Memory, Problem> {
        self.module.memories.get(id.index()).ok_or_else(|| format!("there is no memory {id}"))
    }

    fn access(&self, at: Address, ty: Type) -> Result<&Memory, Problem> {
        let memory = self.memory(at.memory)?;
        let index = self.function.ty(at.index);
        require!(matches!(index, Type::U32 | Type::U64), "the index is {index}, not u32 or u64");
        for (part, bytes) in
            [("stride", at.stride), ("offset", at.offset), ("memory's alignment", memory.align)]
        {
            require!(
                bytes.is_multiple_of(ty.size()),
                "the {part}, {bytes}, is no multiple of the size of {ty}"
            );
        }
        Ok(memory)
    }

    fn atomic(&self, at: Address, ty: Type) -> Result<Type, Problem> {
        let space = &self.access(at, ty)?.space;
        require!(
            matches!(space, Space::Buffer { writable: true } | Space::Shared { .. } | Space::DynamicShared),
            "{} is neither a writable buffer nor shared memory",
            at.memory
        );
        taken(ty, ty.size() >= 4)
    }
}

fn taken(ty: Type, allowed: bool) -> Result<Type, Problem> {
    require!(allowed, "it is not defined for {ty}");
    Ok(ty)
}

fn float(ty: Type) -> Result<Type, Problem> {
    taken(ty, ty.is_float())
}

fn unary(operator: Unary, ty: Type) -> Result<Type, Problem> {
    use Unary::*;
    match operator {
        Neg => taken(ty, ty != Type::Bool),
        Not => taken(ty, !ty.is_float()),
        Abs => taken(ty, ty.is_signed() || ty.is_float()),
        Sqrt | Floor | Ceil | Trunc | RoundTiesEven | Watched | Unwatched => float(ty),
        CountOnes | LeadingZeros | TrailingZeros => taken(ty, ty.is_integer()).map(|_| Type::U32),
        ReverseBits => taken(ty, ty.is_integer()),
    }
}

fn binary(operator: Binary, ty: Type) -> Result<Type, Problem> {
    use Binary::*;
    match operator {
        Add | Sub | Mul | Div | Min | Max => taken(ty, ty != Type::Bool),
        Rem | MulHigh | Shl | Shr => taken(ty, ty.is_integer()),
        And | Or | Xor => taken(ty, !ty.is_float()),
        CopySign | AddAnyOrder | MulRounded => float(ty),
    }
}
