//! Arithmetic on one vector. What a machine has no instruction for is made from what it has.

use lanework_ir::{Binary, Compare, Constant, Type, Unary};

use crate::code::VectorOp::{self, *};
use crate::code::{MachineOp, Temp, Width};
use crate::writer::StepWriter;

const LOGICAL: VectorOp = Shr { is_signed: false };
const ARITHMETIC: VectorOp = Shr { is_signed: true };

fn sign_bit(width: Width) -> u64 {
    1 << (width.bits() - 1)
}

impl StepWriter {
    pub fn has(&self, op: MachineOp) -> bool {
        (self.machine.has)(op)
    }

    pub fn splat(&mut self, width: Width, scalar: Temp) -> Temp {
        match self.as_number(scalar) {
            Some(number) => self.repeated(width, number as u64),
            None => self.pure(MachineOp::Splat(width), &[scalar]),
        }
    }

    pub fn float(&mut self, width: Width, number: f64) -> Temp {
        self.repeated(width, Constant::float(width.float(), number).bits())
    }

    pub fn lanes(&mut self, op: VectorOp, width: Width, a: Temp, b: Temp) -> Temp {
        match (op, self.as_repeated(width, a), self.as_repeated(width, b)) {
            (_, Some(_), None) if op.commutes() => self.lanes(op, width, b, a),
            (Shl | Shr { .. }, _, Some(count)) => self.shift(op, width, a, count as u32),
            (Add | Sub | Or | Xor, _, Some(0)) => a,
            (Mul | MulHalves | And, _, Some(0)) => b,
            (Mul, _, Some(factor)) if factor.count_ones() <= 2 => {
                let low = self.shift(Shl, width, a, factor.trailing_zeros());
                let high = self.shift(Shl, width, a, factor.ilog2());
                if factor.is_power_of_two() { low } else { self.lanes(Add, width, low, high) }
            }
            _ if self.has(MachineOp::Lanes(op, width)) => self.pure(MachineOp::Lanes(op, width), &[a, b]),
            (Lesser | Greater | Min { .. } | Max { .. }, ..) => {
                let ty = if let Min { is_signed } | Max { is_signed } = op {
                    width.integer(is_signed)
                } else {
                    width.float()
                };
                let is_first =
                    if matches!(op, Lesser | Min { .. }) { self.less(ty, a, b) } else { self.less(ty, b, a) };
                self.select(width, is_first, a, b)
            }
            (Mul, ..) => {
                let [a_high, b_high] = [a, b].map(|factor| self.shift(LOGICAL, width, factor, 32));
                let [low, one, other] =
                    [(a, b), (a_high, b), (a, b_high)].map(|(a, b)| self.lanes(MulHalves, width, a, b));
                let cross = self.lanes(Add, width, one, other);
                let cross = self.shift(Shl, width, cross, 32);
                self.lanes(Add, width, low, cross)
            }
            (ARITHMETIC, ..) => {
                let sign = self.signs(width, a);
                let positive = self.lanes(Xor, width, a, sign);
                let shifted = self.lanes(LOGICAL, width, positive, b);
                self.lanes(Xor, width, shifted, sign)
            }
            _ => unreachable!("every machine has {op:?}"),
        }
    }

    pub fn lanes_with(&mut self, op: VectorOp, width: Width, a: Temp, b: u64) -> Temp {
        let b = self.repeated(width, b);
        self.lanes(op, width, a, b)
    }

    pub fn shift(&mut self, op: VectorOp, width: Width, a: Temp, count: u32) -> Temp {
        match self.as_repeated(width, a) {
            _ if count == 0 => a,
            Some(bits) if op == LOGICAL => self.repeated(width, bits >> count),
            _ if self.has(MachineOp::ShiftBy(op, width, 1)) => {
                self.pure(MachineOp::ShiftBy(op, width, count as u8), &[a])
            }
            _ => {
                let (shifted, sign) = (self.shift(LOGICAL, width, a, count), sign_bit(width) >> count);
                let biased = self.lanes_with(Xor, width, shifted, sign);
                self.lanes_with(Sub, width, biased, sign)
            }
        }
    }

    /// -1 in the lanes that are negative, and 0 in the others.
    fn signs(&mut self, width: Width, a: Temp) -> Temp {
        self.shift(ARITHMETIC, width, a, width.bits() - 1)
    }

    /// A mask, and whether the result is its opposite.
    pub fn compare(&mut self, operator: Compare, ty: Type, a: Temp, b: Temp) -> (Temp, bool) {
        match operator {
            Compare::Eq | Compare::Ne => (self.equal(ty, a, b), operator == Compare::Ne),
            Compare::Lt => (self.less(ty, a, b), false),
            Compare::Le if ty.is_float() => {
                (self.pure(MachineOp::CompareLanes(operator, ty), &[a, b]), false)
            }
            Compare::Le => (self.less(ty, b, a), true),
        }
    }

    pub fn equal(&mut self, ty: Type, a: Temp, b: Temp) -> Temp {
        let ty = if ty.is_float() { ty } else { Width::of(ty).integer(true) };
        self.pure(MachineOp::CompareLanes(Compare::Eq, ty), &[a, b])
    }

    pub fn less(&mut self, ty: Type, a: Temp, b: Temp) -> Temp {
        let width = Width::of(ty);
        let op = MachineOp::CompareLanes(Compare::Lt, if ty.size() < 4 { Type::I32 } else { ty });
        if self.has(op) {
            return self.pure(op, &[a, b]);
        }
        let [a, b] = [a, b].map(|operand| match self.as_repeated(width, operand) {
            Some(bits) => self.repeated(width, bits ^ sign_bit(width)),
            None => self.lanes_with(Xor, width, operand, sign_bit(width)),
        });
        self.less(width.integer(true), a, b)
    }

    /// A bitwise operation on masks.
    pub fn masks(&mut self, op: VectorOp, a: Temp, b: Temp) -> Temp {
        let op = if self.machine.has_mask_registers() {
            MachineOp::Masks(op)
        } else {
            MachineOp::Lanes(op, Width::Wide)
        };
        self.pure(op, &[a, b])
    }

    pub fn select(&mut self, width: Width, mask: Temp, a: Temp, b: Temp) -> Temp {
        match (self.as_repeated(width, a), self.as_repeated(width, b), self.machine.has_mask_registers()) {
            (_, Some(0), false) => self.lanes(And, width, mask, a),
            (Some(0), _, false) => self.lanes(NotAnd, width, mask, b),
            _ => self.pure(MachineOp::Select(width), &[mask, a, b]),
        }
    }

    /// Brings words back into the range of a narrower integer.
    pub fn wrap(&mut self, ty: Type, a: Temp) -> Temp {
        let unused = 32u32.saturating_sub(ty.bits());
        if unused > 0 && !ty.is_signed() {
            return self.lanes_with(And, Width::Word, a, (u32::MAX >> unused).into());
        }
        let raised = self.shift(Shl, Width::Word, a, unused);
        self.shift(ARITHMETIC, Width::Word, raised, unused)
    }

    /// `ty` is the operand's. A count of bits has its width.
    pub fn vector_unary(&mut self, operator: Unary, ty: Type, a: Temp) -> Temp {
        let (width, all) = (Width::of(ty), u64::MAX >> (64 - ty.bits()));
        let result = match operator {
            Unary::Neg if ty.is_float() => self.lanes_with(Xor, width, a, sign_bit(width)),
            Unary::Abs if ty.is_float() => self.lanes_with(And, width, a, !sign_bit(width)),
            Unary::Watched | Unary::Unwatched => a,
            Unary::Sqrt => self.pure(MachineOp::Sqrt(width), &[a]),
            Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundTiesEven => {
                self.pure(MachineOp::Round(operator, width), &[a])
            }
            Unary::Not => self.lanes_with(Xor, width, a, u64::MAX),
            Unary::Neg => {
                let zero = self.repeated(width, 0);
                self.lanes(Sub, width, zero, a)
            }
            Unary::Abs => {
                let sign = self.signs(width, a);
                let flipped = self.lanes(Xor, width, a, sign);
                self.lanes(Sub, width, flipped, sign)
            }
            Unary::CountOnes => return self.count_ones(ty, a),
            Unary::LeadingZeros => {
                let smeared = (0..ty.bits().ilog2()).fold(a, |bits, level| {
                    let lower = self.shift(LOGICAL, width, bits, 1 << level);
                    self.lanes(Or, width, bits, lower)
                });
                let zeros = self.lanes_with(Xor, width, smeared, all);
                return self.count_ones(ty, zeros);
            }
            Unary::TrailingZeros => {
                let before = self.lanes_with(Sub, width, a, 1);
                let zeros = self.lanes(NotAnd, width, a, before);
                return self.count_ones(ty, zeros);
            }
            Unary::ReverseBits => (0..ty.bits().ilog2()).fold(a, |bits, level| {
                let (lower, upper) = self.fields(ty, bits, level);
                let raised = self.shift(Shl, width, lower, 1 << level);
                self.lanes(Or, width, raised, upper)
            }),
        };
        self.wrap(ty, result)
    }

    /// Cuts the bits of `ty` into fields of `1 << level`, and gives the even ones, and the odd ones in their places.
    fn fields(&mut self, ty: Type, a: Temp, level: u32) -> (Temp, Temp) {
        let (width, length) = (Width::of(ty), 1 << level);
        let even = (u64::MAX / ((1 << length) + 1)) & (u64::MAX >> (64 - ty.bits()));
        let lowered = self.shift(LOGICAL, width, a, length);
        (self.lanes_with(And, width, a, even), self.lanes_with(And, width, lowered, even))
    }

    fn count_ones(&mut self, ty: Type, a: Temp) -> Temp {
        (0..ty.bits().ilog2()).fold(a, |counts, level| {
            let (even, odd) = self.fields(ty, counts, level);
            self.lanes(Add, Width::of(ty), even, odd)
        })
    }

    /// Any but the division of integers. The count of a shift has the width of `ty`.
    pub fn vector_binary(&mut self, operator: Binary, ty: Type, a: Temp, b: Temp) -> Temp {
        let (width, is_signed) = (Width::of(ty), ty.is_signed());
        if ty.is_float() {
            return self.float_binary(operator.plain(), width, a, b);
        }
        let (op, may_overflow) = match operator {
            Binary::Add => (Add, true),
            Binary::Sub => (Sub, true),
            Binary::Mul => (Mul, true),
            Binary::Min => (Min { is_signed }, false),
            Binary::Max => (Max { is_signed }, false),
            Binary::And => (And, false),
            Binary::Or => (Or, false),
            Binary::Xor => (Xor, false),
            Binary::Shl => (Shl, true),
            Binary::Shr => (Shr { is_signed }, false),
            Binary::MulHigh => return self.mul_high(ty, a, b),
            _ => unreachable!("`{}` is not made of one vector of integers", operator.name()),
        };
        let counts = u64::from(ty.bits() - 1);
        let b = match (op, self.as_repeated(width, b)) {
            (Shl | Shr { .. }, Some(count)) => self.repeated(width, count & counts),
            (Shl | Shr { .. }, None) => self.lanes_with(And, width, b, counts),
            _ => b,
        };
        let result = self.lanes(op, width, a, b);
        if may_overflow { self.wrap(ty, result) } else { result }
    }

    fn float_binary(&mut self, operator: Binary, width: Width, a: Temp, b: Temp) -> Temp {
        let op = match operator {
            Binary::Add => FloatAdd,
            Binary::Sub => FloatSub,
            Binary::Mul => FloatMul,
            Binary::Div => FloatDiv,
            Binary::CopySign => {
                let size = self.lanes_with(And, width, a, !sign_bit(width));
                let sign = self.lanes_with(And, width, b, sign_bit(width));
                return self.lanes(Or, width, size, sign);
            }
            _ => {
                let op = if operator == Binary::Min { Lesser } else { Greater };
                let number = |it| {
                    self.as_repeated(width, it).map(|bits| Constant::from_bits(width.float(), bits).to_f64())
                };
                // Of two zeros it is the first, as in the interpreter.
                if number(b).is_some_and(|b| b.abs() > 0.0) {
                    return self.lanes(op, width, a, b);
                }
                if number(a).is_some_and(|a| !a.is_nan()) {
                    return self.lanes(op, width, b, a);
                }
                let (chosen, is_number) = (self.lanes(op, width, b, a), self.equal(width.float(), a, a));
                return self.select(width, is_number, chosen, b);
            }
        };
        self.lanes(op, width, a, b)
    }

    fn mul_high(&mut self, ty: Type, a: Temp, b: Temp) -> Temp {
        let (width, wide) = (Width::of(ty), Width::Wide);
        if ty.size() < 4 {
            let product = self.lanes(Mul, width, a, b);
            return self.shift(Shr { is_signed: ty.is_signed() }, width, product, ty.bits());
        }
        let [a_high, b_high] = [a, b].map(|factor| self.shift(LOGICAL, wide, factor, 32));
        let (low, high) = (self.lanes(MulHalves, wide, a, b), self.lanes(MulHalves, wide, a_high, b_high));
        let carried = self.shift(LOGICAL, wide, low, 32);
        let unsigned = if width == Width::Word {
            let odd = self.lanes_with(And, wide, high, u64::MAX << 32);
            self.lanes(Or, wide, carried, odd)
        } else {
            let [one, other] = [(a_high, b), (a, b_high)].map(|(a, b)| self.lanes(MulHalves, wide, a, b));
            let one = self.lanes(Add, wide, one, carried);
            let (one_low, one_high) = self.fields(ty, one, 5);
            let other = self.lanes(Add, wide, other, one_low);
            let other_high = self.shift(LOGICAL, wide, other, 32);
            [one_high, other_high].into_iter().fold(high, |sum, term| self.lanes(Add, wide, sum, term))
        };
        [(a, b), (b, a)].into_iter().filter(|_| ty.is_signed()).fold(unsigned, |product, (a, b)| {
            let sign = self.signs(width, a);
            let excess = self.lanes(And, width, sign, b);
            self.lanes(Sub, width, product, excess)
        })
    }
}
