//! What a condition tells about bounds, and which conditions the bounds decide.

use lanework_ir::{Binary, Compare, Op, Type, Unary, Value};

use super::bounds::{Bound, BoundSearch};
use super::premises::{Step, StepId};

/// The most parts of a condition that are looked at, and the most steps back from a sum to its terms.
const MAX_DEPTH: u32 = 8;
const MAX_TERM_DEPTH: u32 = 3;

/// A comparison that holds: `low + gap <= high`.
#[derive(Clone, Copy)]
struct Order {
    low: Value,
    gap: u8,
    high: Value,
}

impl Order {
    /// Of `<` or `<=`.
    fn of(operator: Compare, a: Value, b: Value, truth: bool) -> Self {
        let gap = u8::from((operator == Compare::Lt) == truth);
        if truth { Self { low: a, gap, high: b } } else { Self { low: b, gap, high: a } }
    }
}

impl BoundSearch<'_, '_> {
    /// Tightens the bounds of what a condition compares, from here on.
    pub fn assume(&mut self, condition: Value, truth: bool) {
        self.assume_within(condition, truth, MAX_DEPTH);
    }

    fn assume_within(&mut self, condition: Value, truth: bool, depth: u32) {
        let (function, Some(depth)) = (self.function, depth.checked_sub(1)) else { return };
        match (function.op(condition), truth) {
            (Op::Unary(Unary::Not, a), _) => self.assume_within(a, !truth, depth),
            (Op::Binary(Binary::And, a, b), true) | (Op::Binary(Binary::Or, a, b), false) => {
                [a, b].into_iter().for_each(|part| self.assume_within(part, truth, depth));
            }
            (Op::Compare(_, a, _), _) if !function.ty(a).is_integer() => {}
            (Op::Compare(Compare::Eq, a, b), false) | (Op::Compare(Compare::Ne, a, b), true) => {
                self.exclude(a, b);
                self.exclude(b, a);
            }
            (Op::Compare(operator @ (Compare::Lt | Compare::Le), a, b), _) => {
                _ = self.order(Order::of(operator, a, b, truth));
            }
            _ => {}
        }
    }

    fn exclude(&mut self, value: Value, other: Value) {
        let tighter = self.operand(value).zip(self.operand(other));
        let tighter =
            tighter.and_then(|(own, other)| self.bound(Step::Except(own.step, other.step), own.is_natural));
        tighter.into_iter().for_each(|bound| self.tighten(value, bound, MAX_TERM_DEPTH));
    }

    fn order(&mut self, Order { low, gap, high }: Order) -> Option<()> {
        let is_signed = self.function.ty(low).is_signed();
        let limit = self.operand(high).filter(|limit| is_signed || limit.is_natural)?;
        // Below a natural number, an unsigned one is natural too, whatever else is known of it.
        let own = match self.operand(low) {
            Some(own) if is_signed => own,
            Some(own) => self.natural(own)?,
            None => self.up_to(limit).filter(|_| !is_signed)?,
        };
        let mut below = self.bound(Step::Below(own.step, gap, limit.step), own.is_natural)?;
        if let Some(&[first, step]) = self.counters.get(&(low, gap, high)) {
            below = self.bound(Step::OnGrid(below.step, first, step), below.is_natural)?;
        }
        self.tighten(low, below, MAX_TERM_DEPTH);
        let above = self.bound(Step::Above(limit.step, gap, own.step), limit.is_natural || own.is_natural)?;
        self.tighten(high, above, MAX_TERM_DEPTH);
        Some(())
    }

    /// Gives a value a tighter bound, and so too what it was computed from: `x + r < n` bounds `x`.
    fn tighten(&mut self, value: Value, bound: Bound, depth: u32) {
        // With no bound of its own, it may have wrapped.
        let is_exact = self.is_derived(value);
        if self.operand(value).is_some_and(|own| self.premises.is_uniform(own.step)) {
            return;
        }
        self.replace_bound(value, bound);
        let (op, Some(depth)) = (self.function.op(value), depth.checked_sub(1).filter(|_| is_exact)) else {
            return;
        };
        let mut implies = |term: Value, implied: &dyn Fn(&mut Self) -> Option<Bound>| {
            let (own, implied) = (self.operand(term)?, implied(self)?);
            let both = self.bound(Step::Within(own.step, implied.step), own.is_natural)?;
            self.tighten(term, both, depth);
            Some(())
        };
        match op {
            Op::Cast(a) => _ = implies(a, &|_| Some(bound)),
            Op::Binary(Binary::Add, a, b) => {
                for (term, other) in [(a, b), (b, a)] {
                    implies(term, &|this| {
                        this.operand(other).and_then(|other| this.apply(Binary::Sub, bound, other))
                    });
                }
            }
            Op::Binary(Binary::Sub, a, b) => {
                implies(a, &|this| this.operand(b).and_then(|b| this.apply(Binary::Add, bound, b)));
            }
            _ => {}
        }
    }

    /// Steps that, if they do not fail, show a condition to have this truth here.
    pub fn proof(&mut self, condition: Value, truth: bool) -> Option<Vec<StepId>> {
        self.proof_within(condition, truth, MAX_DEPTH)
    }

    fn proof_within(&mut self, condition: Value, truth: bool, depth: u32) -> Option<Vec<StepId>> {
        let (function, depth) = (self.function, depth.checked_sub(1)?);
        let mut part = |part, truth| self.proof_within(part, truth, depth);
        match (function.op(condition), truth) {
            (Op::Unary(Unary::Not, a), _) => part(a, !truth),
            (Op::Binary(Binary::And, a, b), true) | (Op::Binary(Binary::Or, a, b), false) => {
                Some([part(a, truth)?, part(b, truth)?].concat())
            }
            (Op::Binary(Binary::And | Binary::Or, a, b), _) => part(b, truth).or_else(|| part(a, truth)),
            (Op::Compare(_, a, _), _) if matches!(function.ty(a), Type::Bool | Type::F32 | Type::F64) => None,
            (Op::Compare(Compare::Eq, a, b), false) | (Op::Compare(Compare::Ne, a, b), true) => {
                let mut less = |low, high| self.proof_of_order(Order { low, gap: 1, high });
                Some(vec![less(b, a).or_else(|| less(a, b))?])
            }
            (Op::Compare(Compare::Eq | Compare::Ne, a, b), _) => [(a, b), (b, a)]
                .into_iter()
                .map(|(low, high)| self.proof_of_order(Order { low, gap: 0, high }))
                .collect(),
            (Op::Compare(operator, a, b), _) => {
                Some(vec![self.proof_of_order(Order::of(operator, a, b, truth))?])
            }
            _ => None,
        }
    }

    fn proof_of_order(&mut self, Order { low, gap, high }: Order) -> Option<StepId> {
        let is_signed = self.function.ty(low).is_signed();
        let (low, high) =
            (if is_signed { self.operand(low) } else { self.natural_operand(low) }?, self.operand(high)?);
        self.premises.step(Step::IfBelow(low.step, gap, high.step))
    }
}
