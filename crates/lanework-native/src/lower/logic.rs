//! Pure instructions that give `Bool`s.

use lanework_ir::{Binary, Compare, Op, Type, Value};

use super::Vectoriser;
use super::forms::{LaneMasks, ValueForm, greatest};
use crate::code::{Relation, ScalarOp, ScalarTest, Temp, Temps, VectorOp, Width};
use crate::study::Variation;

/// The steepest line that is compared as a whole.
const STEEPEST: i64 = 1 << 16;

impl Vectoriser<'_> {
    pub(super) fn logic(&mut self, op: Op) -> ValueForm {
        match op {
            Op::Compare(operator, a, b) if self.function.ty(a) != Type::Bool => self.compare(operator, a, b),
            Op::Unary(_, a) => {
                let a = self.form(a);
                self.not(a)
            }
            Op::Binary(operator, a, b) => {
                let (a, b) = (self.form(a), self.form(b));
                self.combine(operator, a, b)
            }
            Op::Compare(operator, a, b) => {
                let (a, b) = (self.form(a), self.form(b));
                let a = if operator == Compare::Ne { a } else { self.not(a) };
                let operator = match operator {
                    Compare::Eq | Compare::Ne => Binary::Xor,
                    Compare::Lt => Binary::And,
                    Compare::Le => Binary::Or,
                };
                self.combine(operator, a, b)
            }
            Op::Select(choice, a, b) => {
                let [choice, a, b] = [choice, a, b].map(|operand| self.form(operand));
                let differences = self.combine(Binary::Xor, a, b.clone());
                let changes = self.combine(Binary::And, differences, choice);
                self.combine(Binary::Xor, b, changes)
            }
            _ => unreachable!("{op:?} gives no `Bool`"),
        }
    }

    fn not(&mut self, a: ValueForm) -> ValueForm {
        if let ValueForm::Masks(masks) = a {
            return ValueForm::Masks(LaneMasks { is_opposite: !masks.is_opposite, ..masks });
        }
        let bits = self.bits_of(a);
        ValueForm::Scalar(self.out.scalar_with(ScalarOp::Xor, bits, -1))
    }

    fn combine(&mut self, operator: Binary, a: ValueForm, b: ValueForm) -> ValueForm {
        let (a, b) = match (a, b) {
            (ValueForm::Masks(a), ValueForm::Masks(b)) if a.width == b.width => (a, b),
            (a, b) => {
                let (a, b) = (self.bits_of(a), self.bits_of(b));
                return ValueForm::Scalar(self.out.scalar_binary(operator, Type::U64, a, b));
            }
        };
        // `a | b` is `!(!a & !b)`.
        let is_or = operator == Binary::Or;
        let (op, first, second, is_opposite) = match (a.is_opposite != is_or, b.is_opposite != is_or) {
            (one, other) if operator == Binary::Xor => (VectorOp::Xor, &a, &b, one != other),
            (false, false) => (VectorOp::And, &a, &b, is_or),
            (true, false) => (VectorOp::NotAnd, &a, &b, is_or),
            (false, true) => (VectorOp::NotAnd, &b, &a, is_or),
            (true, true) => (VectorOp::Or, &a, &b, !is_or),
        };
        let masks = self.zip(&first.masks, &second.masks, |out, a, b| out.masks(op, a, b));
        ValueForm::Masks(LaneMasks { masks, width: a.width, is_opposite })
    }

    /// The running lanes in which a `Bool` is false.
    pub(super) fn active_without(&mut self, flags: ValueForm) -> Temp {
        self.active_where(flags, false)
    }

    pub(super) fn active_where(&mut self, flags: ValueForm, mut wanted: bool) -> Temp {
        let bits = match flags {
            ValueForm::Masks(masks) => {
                wanted ^= masks.is_opposite;
                self.bits_of(ValueForm::Masks(LaneMasks { is_opposite: false, ..masks }))
            }
            bits => self.bits_of(bits),
        };
        self.out.scalar(if wanted { ScalarOp::And } else { ScalarOp::Without }, self.active, bits)
    }

    /// Whether a uniform `Bool` holds.
    pub(super) fn uniform_test(&mut self, flag: Value) -> ScalarTest {
        let is_uniform = |value| self.variations.get(value) == Variation::Uniform;
        match self.function.op(flag) {
            Op::Compare(operator, a, b)
                if self.function.ty(a).is_integer() && is_uniform(a) && is_uniform(b) =>
            {
                ScalarTest(Relation::of(operator, self.function.ty(a)), self.scalar(a), self.scalar(b))
            }
            _ => {
                let bits = self.bits(flag);
                self.out.against(Relation::Unequal, bits, 0)
            }
        }
    }

    pub(super) fn compare_lanes(&mut self, operator: Compare, ty: Type, a: &[Temp], b: &[Temp]) -> ValueForm {
        let mut is_opposite = false;
        let masks = self.zip(a, b, |out, a, b| {
            let mask;
            (mask, is_opposite) = out.compare(operator, ty, a, b);
            mask
        });
        ValueForm::Masks(LaneMasks { masks, width: Width::of(ty), is_opposite })
    }

    fn compare(&mut self, operator: Compare, a: Value, b: Value) -> ValueForm {
        let ty = self.function.ty(a);
        let relation = Relation::of(operator, ty);
        let (varying, uniform, relation) =
            match [a, b].map(|value| self.variations.get(value) == Variation::Uniform) {
                [true, true] => {
                    let test = ScalarTest(relation, self.scalar(a), self.scalar(b));
                    return ValueForm::Scalar(self.out.test(test));
                }
                [false, true] => (a, self.scalar(b), relation),
                [true, false] => (b, self.scalar(a), relation.mirrored()),
                [false, false] => return self.compare_vectors(operator, a, b),
            };
        let in_vectors = |this: &mut Self| match relation {
            Relation::Below => this.is_below(varying, uniform),
            _ => this.compare_vectors(operator, a, b),
        };
        let Some((line, Some(step @ 1..=STEEPEST))) = self.line_within(varying) else {
            return in_vectors(self);
        };

        // A line that neither wraps nor meets the other operand compares alike in all lanes.
        let (first, rise) = (self.line(line).0, step * (self.gang.lanes as i64 - 1));
        let as_a_whole = |this: &mut Self, otherwise| {
            if line != varying || !this.variations.is_whole_run(line) {
                let highest = greatest(this.function.ty(line)) as i64;
                let above = if ty.is_signed() { Relation::Greater } else { Relation::Above };
                this.branch_with(above, first, highest - rise, otherwise);
            }
            let distance = this.out.scalar(ScalarOp::Sub, uniform, first);
            this.branch_with(Relation::NotAbove, distance, rise, otherwise);
            Temps::from_elem(this.out.test(ScalarTest(relation, first, uniform)), 1)
        };
        let bits = self.either(as_a_whole, |this| {
            let flags = in_vectors(this);
            Temps::from_elem(this.bits_of(flags), 1)
        });
        ValueForm::Scalar(bits[0])
    }

    fn compare_vectors(&mut self, operator: Compare, a: Value, b: Value) -> ValueForm {
        let (ty, a, b) = (self.function.ty(a), self.lanes(a), self.lanes(b));
        self.compare_lanes(operator, ty, &a, &b)
    }

    /// Whether an unsigned integer is below a scalar, which may be wider.
    pub(super) fn is_below(&mut self, value: Value, limit: Temp) -> ValueForm {
        let value = self.unwidened(value);
        let (ty, lanes) = (self.function.ty(value), self.lanes(value));
        let limits = self.lanes_of(ValueForm::Scalar(limit), Width::of(ty));
        let flags = self.compare_lanes(Compare::Lt, ty, &lanes, &limits);
        if ty.size() == 8 {
            return flags;
        }
        let is_beyond_all = self.out.test_with(Relation::Above, limit, u32::MAX.into());
        match self.out.as_number(is_beyond_all) {
            Some(0) => flags,
            _ => self.combine(Binary::Or, flags, ValueForm::Scalar(is_beyond_all)),
        }
    }
}
