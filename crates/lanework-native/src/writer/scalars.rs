//! Arithmetic on scalars, with constants folded.

use lanework_ir::{Binary, Type, Unary};

use crate::code::{Locator, MachineOp, Relation, ScalarOp, ScalarTest, Temp};
use crate::writer::StepWriter;

/// The largest offset that an address holds itself. It leaves room for those of a gang's other lanes.
const NEAR: i64 = 1 << 28;

fn folded(op: ScalarOp, a: i64, b: i64) -> Option<i64> {
    Some(match op {
        ScalarOp::Add => a.wrapping_add(b),
        ScalarOp::Sub => a.wrapping_sub(b),
        ScalarOp::Mul => a.wrapping_mul(b),
        ScalarOp::And => a & b,
        ScalarOp::Without => a & !b,
        ScalarOp::Or => a | b,
        ScalarOp::Xor => a ^ b,
        ScalarOp::Shl => a << b,
        ScalarOp::Shr { is_signed: true } => a >> b,
        ScalarOp::Shr { is_signed: false } => (a as u64 >> b) as i64,
        ScalarOp::MulHigh { .. } | ScalarOp::Div { .. } => return None,
    })
}

impl StepWriter {
    pub fn scalar(&mut self, op: ScalarOp, a: Temp, b: Temp) -> Temp {
        use ScalarOp::*;
        match (op, self.as_number(a), self.as_number(b)) {
            (_, Some(a), Some(b)) if let Some(number) = folded(op, a, b) => self.number(number),
            (_, Some(_), None) if op.commutes() => self.scalar(op, b, a),
            (Without, _, Some(b)) => self.scalar_with(And, a, !b),
            (Mul | And, _, Some(0)) => b,
            (Mul, _, Some(b)) if b.count_ones() == 1 => self.scalar_with(Shl, a, b.trailing_zeros().into()),
            (Add | Sub | Or | Xor | Shl | Shr { .. }, _, Some(0)) | (And, _, Some(-1))
                if !self.is_variable(a) =>
            {
                a
            }
            _ => self.pure(MachineOp::Scalar(op), &[a, b]),
        }
    }

    pub fn scalar_with(&mut self, op: ScalarOp, a: Temp, b: i64) -> Temp {
        let b = self.number(b);
        self.scalar(op, a, b)
    }

    /// The integer of type `ty` that has the low bits of `a`.
    pub fn extend(&mut self, ty: Type, a: Temp) -> Temp {
        match self.as_number(a) {
            _ if ty.size() == 8 => a,
            Some(bits) => self.number(lanework_ir::Constant::from_bits(ty, bits as u64).integer() as i64),
            None => self.pure(MachineOp::Extend(ty), &[a]),
        }
    }

    pub fn against(&mut self, relation: Relation, a: Temp, b: i64) -> ScalarTest {
        ScalarTest(relation, a, self.number(b))
    }

    /// Its outcome if that is known, or else the same test with any constant second.
    pub(crate) fn settled(&self, test @ ScalarTest(relation, a, b): ScalarTest) -> Result<bool, ScalarTest> {
        match (self.as_number(a), self.as_number(b)) {
            (Some(a), Some(b)) => Ok(relation.holds(a, b)),
            (Some(_), None) => Err(ScalarTest(relation.mirrored(), b, a)),
            _ => Err(test),
        }
    }

    /// -1 if it holds, or else 0.
    pub fn test(&mut self, test: ScalarTest) -> Temp {
        match self.settled(test) {
            Ok(holds) => self.number(-i64::from(holds)),
            Err(ScalarTest(relation, a, b)) => self.pure(MachineOp::Test(relation), &[a, b]),
        }
    }

    pub fn test_with(&mut self, relation: Relation, a: Temp, b: i64) -> Temp {
        let test = self.against(relation, a, b);
        self.test(test)
    }

    /// `a` if a test holds, or else `b`. Neither is a variable.
    pub fn choose(&mut self, test: ScalarTest, a: Temp, b: Temp) -> Temp {
        match self.settled(test) {
            Ok(true) => a,
            Ok(false) => b,
            Err(ScalarTest(relation, x, y)) => self.pure(MachineOp::Choose(relation), &[x, y, a, b]),
        }
    }

    /// The bits of `a` where `choice` has ones, and of `b` elsewhere.
    pub fn choose_bits(&mut self, choice: Temp, a: Temp, b: Temp) -> Temp {
        let differences = self.scalar(ScalarOp::Xor, a, b);
        let changes = self.scalar(ScalarOp::And, differences, choice);
        self.scalar(ScalarOp::Xor, b, changes)
    }

    pub fn scalar_unary(&mut self, operator: Unary, ty: Type, a: Temp) -> Temp {
        let zero = self.number(0);
        let result = match operator {
            Unary::Not => self.scalar_with(ScalarOp::Xor, a, -1),
            Unary::Neg => self.scalar(ScalarOp::Sub, zero, a),
            Unary::Abs => {
                let sign = self.scalar_with(ScalarOp::Shr { is_signed: true }, a, 63);
                let flipped = self.scalar(ScalarOp::Xor, a, sign);
                self.scalar(ScalarOp::Sub, flipped, sign)
            }
            _ => unreachable!("`{}` is computed in vectors", operator.name()),
        };
        self.extend(ty, result)
    }

    /// Where the IR leaves a division open, it is by one.
    pub fn scalar_binary(&mut self, operator: Binary, ty: Type, a: Temp, b: Temp) -> Temp {
        let is_signed = ty.is_signed();
        let result = match operator {
            Binary::Add => self.scalar(ScalarOp::Add, a, b),
            Binary::Sub => self.scalar(ScalarOp::Sub, a, b),
            Binary::Mul => self.scalar(ScalarOp::Mul, a, b),
            Binary::And => return self.scalar(ScalarOp::And, a, b),
            Binary::Or => return self.scalar(ScalarOp::Or, a, b),
            Binary::Xor => return self.scalar(ScalarOp::Xor, a, b),
            Binary::Min | Binary::Max => {
                let is_less = ScalarTest(Relation::of(lanework_ir::Compare::Lt, ty), a, b);
                let (chosen, other) = if operator == Binary::Min { (a, b) } else { (b, a) };
                return self.choose(is_less, chosen, other);
            }
            Binary::Shl | Binary::Shr => {
                let count = self.scalar_with(ScalarOp::And, b, (ty.bits() - 1).into());
                if operator == Binary::Shr {
                    return self.scalar(ScalarOp::Shr { is_signed }, a, count);
                }
                self.scalar(ScalarOp::Shl, a, count)
            }
            Binary::MulHigh if ty.size() == 8 => self.scalar(ScalarOp::MulHigh { is_signed }, a, b),
            Binary::MulHigh => {
                let product = self.scalar(ScalarOp::Mul, a, b);
                return self.scalar_with(ScalarOp::Shr { is_signed }, product, ty.bits().into());
            }
            Binary::Div | Binary::Rem => {
                let mut would_trap = self.test_with(Relation::Equal, b, 0);
                if ty == Type::I64 {
                    let [least, minus_one] =
                        [(a, i64::MIN), (b, -1)].map(|(x, y)| self.test_with(Relation::Equal, x, y));
                    let overflows = self.scalar(ScalarOp::And, least, minus_one);
                    would_trap = self.scalar(ScalarOp::Or, would_trap, overflows);
                }
                let one = self.number(1);
                let divisor = self.choose_bits(would_trap, one, b);
                let quotient = self.scalar(ScalarOp::Div { is_signed }, a, divisor);
                if operator == Binary::Rem {
                    let multiple = self.scalar(ScalarOp::Mul, quotient, divisor);
                    return self.scalar(ScalarOp::Sub, a, multiple);
                }
                quotient
            }
            Binary::CopySign | Binary::AddAnyOrder | Binary::MulRounded => unreachable!("these take floats"),
        };
        self.extend(ty, result)
    }

    /// The address `base + offset`.
    pub fn offset_from(&mut self, base: Temp, offset: i64) -> Locator {
        match (0..NEAR).contains(&offset) {
            true => Locator::at(base, offset as usize),
            false => Locator::at(self.scalar_with(ScalarOp::Add, base, offset), 0),
        }
    }

    /// `start`, which has no index, plus `index * stride`.
    pub fn indexed(&mut self, start: Locator, index: Temp, stride: u64) -> Locator {
        if let Some(index) = self.as_number(index) {
            return self.offset_from(
                start.base,
                index.wrapping_mul(stride as i64).wrapping_add(start.offset.into()),
            );
        }
        let shift = stride.trailing_zeros().min(3);
        let index = self.scalar_with(ScalarOp::Mul, index, (stride >> shift) as i64);
        Locator { index: Some(index), shift: shift as u8, ..start }
    }

    /// The same address, with no index.
    pub fn unindexed(&mut self, at: Locator) -> Locator {
        let Some(index) = at.index else { return at };
        let bytes = self.scalar_with(ScalarOp::Shl, index, at.shift.into());
        Locator { base: self.scalar(ScalarOp::Add, at.base, bytes), index: None, shift: 0, offset: at.offset }
    }
}
