//! Floats of 16 bits. They are stored as a `U16` and computed with as an `F32`, so no back end knows of them.
//!
//! The conversions never meet a subnormal `f32`, which some GPUs flush to zero, unless they start from an `f64`.

use lanework_ir::{Binary, Compare, Constant, Type, Unary};

use crate::{Node, Primitive, Result};

/// A format of 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HalfFormat {
    /// IEEE 754's binary16.
    F16,
    /// The upper half of an `f32`.
    Bf16,
}

/// Records an operation, or folds it.
type Apply<'a> = &'a mut dyn FnMut(Primitive, &[Node]) -> Result<Node>;

/// The bits by which an `f32`'s fraction is longer than an `f16`'s.
const DROPPED: u32 = 13;
/// The difference of their biases, in the place of an `f32`'s exponent.
const REBIAS: u32 = (127 - 15) << 23;
/// The least `f16` above 0 is the inverse of this.
const SUBNORMAL_SCALE: f32 = (1 << 24) as f32;
const F16_INFINITY: u32 = 0x7c00;
const F32_INFINITY: u32 = f32::INFINITY.to_bits();

struct Steps<'a>(Apply<'a>);

impl Steps<'_> {
    fn of(&mut self, operation: Primitive, operand: Node) -> Result<Node> {
        (self.0)(operation, &[operand])
    }

    fn binary(&mut self, operator: Binary, a: Node, b: Node) -> Result<Node> {
        (self.0)(Primitive::Binary(operator), &[a, b])
    }

    /// `start`, after each operation with its constant in turn.
    fn then(&mut self, start: Node, steps: &[(Binary, u32)]) -> Result<Node> {
        steps
            .iter()
            .try_fold(start, |bits, &(operator, constant)| self.binary(operator, bits, Node::of(constant)))
    }

    fn compare(&mut self, operator: Compare, a: Node, b: Node) -> Result<Node> {
        (self.0)(Primitive::Compare(operator), &[a, b])
    }

    fn select(&mut self, condition: Node, then: Node, otherwise: Node) -> Result<Node> {
        (self.0)(Primitive::Select, &[condition, then, otherwise])
    }

    fn if_below(&mut self, (bits, limit): (Node, u32), then: Node, otherwise: Node) -> Result<Node> {
        let is_below = self.compare(Compare::Lt, bits, Node::of(limit))?;
        self.select(is_below, then, otherwise)
    }

    /// Drops the low `count` bits, rounding to the nearest and a tie to even.
    fn round_off(&mut self, bits: Node, count: u32) -> Result<Node> {
        let bias = self
            .then(bits, &[(Binary::Shr, count), (Binary::And, 1), (Binary::Add, (1 << (count - 1)) - 1)])?;
        let raised = self.binary(Binary::Add, bits, bias)?;
        self.then(raised, &[(Binary::Shr, count)])
    }

    /// The bits of an `f32` beside `number`: the odd one, unless it is exact. Rounding that is as rounding `number`.
    fn round_to_odd(&mut self, number: Node) -> Result<Node> {
        let ty = number.ty();
        let nearest = if ty == Type::F32 { number } else { self.of(Primitive::Cast(Type::F32), number)? };
        let bits = self.of(Primitive::Bitcast(Type::U32), nearest)?;
        if ty == Type::F32 || ty.size() <= 2 {
            return Ok(bits);
        }
        let back = self.of(Primitive::Cast(ty), nearest)?;
        let is_negative = self.compare(Compare::Lt, number, Node::of(Constant::from_bits(ty, 0)))?;
        let (fell, rose) =
            (self.compare(Compare::Lt, back, number)?, self.compare(Compare::Lt, number, back)?);
        let (grew, is_inexact) =
            (self.select(is_negative, fell, rose)?, self.binary(Binary::Or, fell, rose)?);
        let (step, sticky) =
            (self.of(Primitive::Cast(Type::U32), grew)?, self.of(Primitive::Cast(Type::U32), is_inexact)?);
        let truncated = self.binary(Binary::Sub, bits, step)?;
        self.binary(Binary::Or, truncated, sticky)
    }

    fn widen_f16(&mut self, bits: Node) -> Result<Node> {
        let size = self.then(bits, &[(Binary::And, 0x7fff)])?;
        let normal = self.then(size, &[(Binary::Shl, DROPPED), (Binary::Add, REBIAS)])?;
        let unbounded = self.then(normal, &[(Binary::Or, F32_INFINITY)])?;
        let count = self.of(Primitive::Cast(Type::F32), size)?;
        let subnormal = self.binary(Binary::Mul, count, Node::of(SUBNORMAL_SCALE.recip()))?;
        let subnormal = self.of(Primitive::Bitcast(Type::U32), subnormal)?;
        let finite = self.if_below((size, 0x400), subnormal, normal)?;
        let unsigned = self.if_below((size, F16_INFINITY), finite, unbounded)?;
        let sign = self.then(bits, &[(Binary::And, 0x8000), (Binary::Shl, 16)])?;
        self.binary(Binary::Or, unsigned, sign)
    }

    /// The `f16` nearest to an `f32` that has no sign and is no NaN.
    fn narrow_f16(&mut self, size: Node) -> Result<Node> {
        let rebiased = self.then(size, &[(Binary::Sub, REBIAS)])?;
        let normal = self.round_off(rebiased, DROPPED)?;
        let normal = self.then(normal, &[(Binary::Min, F16_INFINITY)])?;
        let number = self.of(Primitive::Bitcast(Type::F32), size)?;
        let count = self.binary(Binary::Mul, number, Node::of(SUBNORMAL_SCALE))?;
        let count = self.of(Primitive::Unary(Unary::RoundTiesEven), count)?;
        let subnormal = self.of(Primitive::Cast(Type::U32), count)?;
        self.if_below((size, REBIAS + (1 << 23)), subnormal, normal)
    }
}

impl HalfFormat {
    /// The `F32` that these bits stand for, exactly.
    pub fn widen(self, bits: Node, apply: Apply) -> Result<Node> {
        let mut steps = Steps(apply);
        let bits = steps.of(Primitive::Cast(Type::U32), bits)?;
        let wide = match self {
            Self::F16 => steps.widen_f16(bits),
            Self::Bf16 => steps.then(bits, &[(Binary::Shl, 16)]),
        }?;
        steps.of(Primitive::Bitcast(Type::F32), wide)
    }

    /// The bits of the value nearest to a number of any type, which is rounded once. A NaN becomes a quiet one.
    pub fn narrow(self, number: Node, apply: Apply) -> Result<Node> {
        let mut steps = Steps(apply);
        let bits = steps.round_to_odd(number)?;
        let size = steps.then(bits, &[(Binary::And, u32::MAX >> 1)])?;
        let (rounded, nan) = match self {
            Self::F16 => (steps.narrow_f16(size)?, 0x7e00u32),
            Self::Bf16 => (steps.round_off(size, 16)?, 0x7fc0),
        };
        let unsigned = steps.if_below((size, F32_INFINITY + 1), rounded, Node::of(nan))?;
        let sign = steps.then(bits, &[(Binary::Shr, 16), (Binary::And, 0x8000)])?;
        let signed = steps.binary(Binary::Or, unsigned, sign)?;
        steps.of(Primitive::Cast(Type::U16), signed)
    }
}
