//! Pure instructions that give numbers.

use lanework_ir::{Binary, Compare, Op, Type, Unary, Value};

use super::Vectoriser;
use super::forms::ValueForm;
use crate::code::Width::{Wide, Word};
use crate::code::{MachineOp, Relation, ScalarOp, Temp, Temps, VectorOp, Width};
use crate::program::LaunchConstant;
use crate::study::Variation;

impl Vectoriser<'_> {
    pub(super) fn pure(&mut self, value: Value, op: Op) -> ValueForm {
        let ty = self.function.ty(value);
        match (op, self.variations.get(value)) {
            (Op::Special(special), _) => self.special(special),
            (Op::Length(memory), _) => ValueForm::Scalar(match self.module[memory].fixed_length() {
                Some(length) => self.out.number(length as i64),
                None => self.fact(LaunchConstant::Length(memory)),
            }),
            _ if ty == Type::Bool => self.logic(op),
            (_, Variation::Uniform) => ValueForm::Scalar(self.first_lane(op, ty)),
            (_, Variation::Line(known)) => {
                let step = known.map(|step| self.out.number(step)).unwrap_or_else(|| self.step(op, ty));
                ValueForm::Line { first: self.first_lane(op, ty), step }
            }
            _ => ValueForm::Lanes(self.idiom(op, ty).unwrap_or_else(|| self.every_lane(op, ty))),
        }
    }

    /// Of an operation on lines and uniform values.
    fn first_lane(&mut self, op: Op, ty: Type) -> Temp {
        let mut operands = Temps::new();
        { op }.for_each_fixed_operand(|operand| operands.push(self.line(*operand).0));
        match op {
            Op::Unary(operator, _) => self.out.scalar_unary(operator, ty, operands[0]),
            Op::Binary(operator, ..) => self.out.scalar_binary(operator, ty, operands[0], operands[1]),
            Op::Select(choice, ..) => {
                let test = self.uniform_test(choice);
                self.out.choose(test, operands[1], operands[2])
            }
            Op::Cast(a) if self.function.ty(a) == Type::Bool => {
                self.out.scalar_with(ScalarOp::And, operands[0], 1)
            }
            _ => self.out.extend(ty, operands[0]),
        }
    }

    fn step(&mut self, op: Op, ty: Type) -> Temp {
        match op {
            Op::Binary(operator, a, b) => {
                let is_line = matches!(self.variations.get(a), Variation::Line(_));
                let (a, b) = if operator.commutes() && !is_line { (b, a) } else { (a, b) };
                let ((_, step), (other, other_step)) = (self.line(a), self.line(b));
                let other = if matches!(operator, Binary::Add | Binary::Sub) { other_step } else { other };
                self.out.scalar_binary(operator, ty, step, other)
            }
            Op::Cast(a) | Op::Bitcast(a) => {
                let (_, step) = self.line(a);
                self.out.extend(ty, step)
            }
            _ => unreachable!("{op:?} gives no line"),
        }
    }

    fn every_lane(&mut self, op: Op, ty: Type) -> Temps {
        let width = Width::of(ty);
        match op {
            Op::Unary(operator, a) => {
                let (from, a) = (self.function.ty(a), self.lanes(a));
                let results = self.map(&a, |out, a| out.vector_unary(operator, from, a));
                self.resize(results, from, width)
            }
            Op::Binary(operator @ (Binary::Div | Binary::Rem), a, b) if ty.is_integer() => {
                self.divide(operator, ty, a, b)
            }
            Op::Binary(operator, a, b) => {
                let (a, b) =
                    (self.lanes(a), if ty.is_float() { self.lanes(b) } else { self.lanes_in(b, width) });
                self.zip(&a, &b, |out, a, b| out.vector_binary(operator, ty, a, b))
            }
            Op::Fma(a, b, c) => {
                let [(a, a_sign), (b, b_sign), (c, negates_addend)] =
                    [a, b, c].map(|operand| match self.function.op(operand) {
                        Op::Unary(Unary::Neg, inner) => (self.lanes(inner), true),
                        _ => (self.lanes(operand), false),
                    });
                let op = MachineOp::Fma { width, negates_product: a_sign != b_sign, negates_addend };
                (0..a.len()).map(|vector| self.out.pure(op, &[a[vector], b[vector], c[vector]])).collect()
            }
            Op::Select(choice, a, b) => {
                let (choice, a, b) = (self.form(choice), self.lanes(a), self.lanes(b));
                self.select(choice, width, &a, &b)
            }
            Op::Cast(a) => self.cast(a, ty),
            Op::Bitcast(a) => {
                let a = self.lanes(a);
                self.map(&a, |out, a| out.wrap(ty, a))
            }
            _ => unreachable!("{op:?} gives no vector"),
        }
    }

    fn cast(&mut self, a: Value, to: Type) -> Temps {
        let (from, width) = (self.function.ty(a), Width::of(to));
        match (from.is_float(), to.is_float()) {
            _ if from == Type::Bool => {
                let flags = self.form(a);
                self.flags_to_lanes(flags, to)
            }
            (false, false) => {
                let resized = self.lanes_in(a, width);
                self.map(&resized, |out, a| out.wrap(to, a))
            }
            (false, true) if Width::of(from) == width => {
                let a = self.lanes(a);
                self.map(&a, |out, a| out.integer_to_float(from, a))
            }
            (false, true) if width == Wide => {
                let wide = self.lanes_in(a, Wide);
                self.map(&wide, |out, a| out.small_to_f64(a))
            }
            (false, true) => {
                let a = self.lanes(a);
                let sticky = self.map(&a, |out, a| out.wide_to_sticky_f64(from, a));
                self.resize_floats(sticky, Wide, Word)
            }
            (true, true) => {
                let a = self.lanes(a);
                self.resize_floats(a, Width::of(from), width)
            }
            (true, false) => {
                let (a, wider) = (self.lanes(a), if width == Wide { Wide } else { Width::of(from) });
                let floats = self.resize_floats(a, Width::of(from), wider);
                let integers = self.map(&floats, |out, a| out.float_to_integer(wider, to, a));
                self.resize(integers, wider.integer(false), width)
            }
        }
    }

    fn resize_floats(&mut self, floats: Temps, from: Width, to: Width) -> Temps {
        match (from, to) {
            (Word, Wide) => self.widen(&floats, MachineOp::WidenFloat),
            (Wide, Word) => {
                let halves = self.map(&floats, |out, a| out.pure(MachineOp::NarrowFloat, &[a]));
                self.join_halves(&halves)
            }
            _ => floats,
        }
    }

    /// No machine divides integers in vectors, but an `f64` does it exactly for those of up to 50 bits.
    fn divide(&mut self, operator: Binary, ty: Type, a: Value, b: Value) -> Temps {
        let (width, a, b) = (Width::of(ty), self.lanes(a), self.lanes(b));
        let [zero, one] = [0, 1].map(|number| self.out.repeated(width, number));
        let b = self.map(&b, |out, b| {
            let is_zero = out.equal(ty, b, zero);
            out.select(width, is_zero, one, b)
        });
        let by_floats = |this: &mut Self| {
            let [a, b] = [&a, &b].map(|operand| this.resize(operand.clone(), ty, Wide));
            let quotients = this.zip(&a, &b, |out, a, b| {
                let [a, b] = [a, b].map(|operand| out.small_to_f64(operand));
                let quotient = out.lanes(VectorOp::FloatDiv, Wide, a, b);
                out.f64_to_small(quotient)
            });
            this.resize(quotients, Type::I64, width)
        };
        let quotients = if width == Word {
            by_floats(self)
        } else {
            let if_small = |this: &mut Self, otherwise| {
                let (bias, limit) = (u64::from(ty.is_signed()) << 49, this.out.repeated(Wide, 1 << 50));
                let bits = this.zip(&a, &b, |out, a, b| {
                    let [a, b] = [a, b].map(|operand| out.lanes_with(VectorOp::Add, Wide, operand, bias));
                    out.lanes(VectorOp::Or, Wide, a, b)
                });
                let is_small =
                    this.compare_lanes(Compare::Lt, Type::U64, &bits, &this.everywhere(Wide, limit));
                let large = this.active_without(is_small);
                this.branch_with(Relation::Unequal, large, 0, otherwise);
                by_floats(this)
            };
            self.either(if_small, |this| {
                let [a, b] =
                    [(0, &a), (1, &b)].map(|(area, it)| this.operand(area, ValueForm::Lanes(it.clone()), ty));
                this.each_active_lane(|this, lane| {
                    let [a, b] = [a, b].map(|operand| this.in_lane(operand, lane));
                    let quotient = this.out.scalar_binary(Binary::Div, ty, a, b);
                    this.set_result(0, Wide, lane, quotient);
                });
                this.results(0, Wide)
            })
        };
        if operator == Binary::Div {
            return self.map(&quotients, |out, quotient| out.wrap(ty, quotient));
        }
        let multiples =
            self.zip(&quotients, &b, |out, quotient, b| out.lanes(VectorOp::Mul, width, quotient, b));
        self.zip(&a, &multiples, |out, a, multiple| out.lanes(VectorOp::Sub, width, a, multiple))
    }
}
