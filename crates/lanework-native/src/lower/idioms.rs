//! Groups of instructions that take fewer steps together, with the same bits. Exponentials are full of them.

use lanework_ir::{Binary, Compare, Op, Type, Unary, Value};

use super::Vectoriser;
use crate::code::Width::{Wide, Word};
use crate::code::{Temps, VectorOp, Width};

/// The most operations from a wide integer to a word that is made of it.
const DEEPEST: usize = 6;

impl Vectoriser<'_> {
    pub(super) fn idiom(&mut self, op: Op, ty: Type) -> Option<Temps> {
        match op {
            Op::Select(choice, limited, x) => self.clamp(choice, limited, x),
            Op::Binary(Binary::Shl, a, count) if ty.size() == 8 => self.raised_word(a, count),
            _ => None,
        }
    }

    /// `if limit < |x| { copysign(limit, x) } else { x }`. A NaN passes both comparisons.
    fn clamp(&mut self, choice: Value, limited: Value, x: Value) -> Option<Temps> {
        let function = self.function;
        let Op::Compare(Compare::Lt, limit, size) = function.op(choice) else { return None };
        if function.op(size) != Op::Unary(Unary::Abs, x)
            || function.op(limited) != Op::Binary(Binary::CopySign, limit, x)
        {
            return None;
        }
        let limit = function.constant(limit).map(|limit| limit.to_f64()).filter(|&limit| limit > 0.0)?;
        let (width, x) = (Width::of(function.ty(x)), self.lanes(x));
        let [high, low] = [limit, -limit].map(|bound| self.out.float(width, bound));
        Some(self.map(&x, |out, x| {
            let capped = out.lanes(VectorOp::Lesser, width, high, x);
            out.lanes(VectorOp::Greater, width, low, capped)
        }))
    }

    /// A word that is widened and shifted into the upper half. If it came from wide lanes, it can stay in them.
    fn raised_word(&mut self, widened: Value, count: Value) -> Option<Temps> {
        let count =
            self.function.constant(count).map(|count| count.bits()).filter(|it| (32..64).contains(it))?;
        let Op::Cast(word) = self.function.op(widened) else { return None };
        let halves = self.is_from_wide_lanes(word, DEEPEST).then(|| self.lower_halves(word))?;
        Some(self.map(&halves, |out, half| out.shift(VectorOp::Shl, Wide, half, count as u32)))
    }

    fn is_from_wide_lanes(&self, word: Value, depth: usize) -> bool {
        use Binary::*;
        let is = |operand| depth > 0 && self.is_from_wide_lanes(operand, depth - 1);
        matches!(self.function.ty(word), Type::I32 | Type::U32)
            && match self.function.op(word) {
                Op::Const(_) => true,
                Op::Cast(a) if matches!(self.function.ty(a), Type::I64 | Type::U64) => true,
                Op::Cast(a) | Op::Bitcast(a) | Op::Unary(Unary::Neg, a) => is(a),
                Op::Binary(Add | Sub | Min | Max | And | Or | Xor | Shl | Shr, a, b) => is(a) && is(b),
                _ => false,
            }
    }

    /// Such a word, in the lower half of each wide lane. The upper half is arbitrary.
    fn lower_halves(&mut self, word: Value) -> Temps {
        let ty = self.function.ty(word);
        match self.function.op(word) {
            Op::Const(bits) => {
                let vector = self.out.repeated(Word, bits);
                self.everywhere(Wide, vector)
            }
            Op::Cast(a) if self.function.ty(a).size() == 8 => self.lanes(a),
            Op::Cast(a) | Op::Bitcast(a) => self.lower_halves(a),
            Op::Unary(operator, a) => {
                let a = self.lower_halves(a);
                self.map(&a, |out, a| out.vector_unary(operator, ty, a))
            }
            Op::Binary(operator, a, b) => {
                let (a, b) = (self.lower_halves(a), self.lower_halves(b));
                self.zip(&a, &b, |out, a, b| out.vector_binary(operator, ty, a, b))
            }
            op => unreachable!("{op:?} is not from wide lanes"),
        }
    }
}
