//! Writes the expressions.

use fastrand::Rng;
use lanework_ir::{Binary, Builder, Compare, Constant, Type, Unary, Value};

pub fn awkward_bits(rng: &mut Rng) -> u64 {
    match rng.u32(..6) {
        0 => (1u64 << [7, 8, 15, 16, 31, 32, 63][rng.usize(..7)]).wrapping_add_signed(rng.i64(-2..2)),
        1 => rng.i64(-20..0) as u64,
        2 | 3 => rng.u64(..) >> rng.u32(..64),
        4 => rng.u64(..3),
        _ => rng.u64(..70),
    }
}

/// A value, and how it reads.
pub type Term = (Value, String);

pub struct Writer {
    pub rng: Rng,
    pub b: Builder,
    pub types: Vec<Type>,
}

impl Writer {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn any_type(&mut self) -> Type {
        self.types[self.rng.usize(..self.types.len())]
    }

    fn cast(&mut self, (value, text): Term, ty: Type) -> Term {
        let cast = self.b.cast(value, ty);
        (cast, if cast == value { text } else { format!("({text} as {ty})") })
    }

    fn constant(&mut self, ty: Type) -> Term {
        let constant = match ty.is_float() {
            true => Constant::float(
                ty,
                self.pick(&[0.0, -0.0, 1.0, -1.0, 2.0, 0.1, 3e9, f64::INFINITY, f64::NAN]),
            ),
            false => Constant::from_bits(ty, awkward_bits(&mut self.rng)),
        };
        (self.b.constant(constant), format!("{constant}{ty}"))
    }

    fn unary(&mut self, (a, text): Term, ty: Type) -> Term {
        use Unary::*;
        let operator = match ty {
            _ if ty.is_float() => self.pick(&[Neg, Abs, Floor, Ceil, Trunc, RoundTiesEven]),
            _ if ty.is_signed() && self.rng.bool() => self.pick(&[Neg, Abs]),
            _ => self.pick(&[Not, Not, CountOnes, LeadingZeros, TrailingZeros, ReverseBits]),
        };
        (self.b.unary(operator, a), format!("{operator:?}({text})"))
    }

    /// The least of two zeros is left open, so floats have no `Min` and `Max` here.
    fn binary(&mut self, a: Term, mut b: Term, ty: Type) -> Term {
        use Binary::*;
        let operator = match ty.is_float() {
            true => self.pick(&[Add, Sub, Mul]),
            false => self
                .pick(&[Add, Add, Sub, Sub, Sub, Mul, Div, Rem, MulHigh, Min, Max, And, Or, Xor, Shl, Shr]),
        };
        if matches!(operator, Shl | Shr) {
            b = self.cast(b, Type::U32);
        } else if matches!(operator, Div | Rem) {
            let one = self.b.constant(Constant::from_bits(ty, 1));
            b = (self.b.binary(Max, b.0, one), format!("Max({}, 1)", b.1));
        }
        (self.b.binary(operator, a.0, b.0), format!("{operator:?}({}, {})", a.1, b.1))
    }

    /// What compilers know by heart, and turn into one instruction of their own.
    fn idiom(&mut self, (a, a_text): Term, (c, c_text): Term, ty: Type) -> Term {
        use Binary::*;
        let (kind, count, b) = (self.rng.usize(..8), self.pick(&[1, 4, 8, 8, 8, 16, 24]), &mut self.b);
        let mut constant = |bits: u64| b.constant(Constant::from_bits(ty, bits));
        let [zero, ones, byte, greatest] = [0, !0, 0xff, (1 << (ty.bits() - 1)) - 1].map(&mut constant);
        let (sum, difference, unsigned) =
            (b.binary(Add, a, c), b.binary(Sub, a, c), b.cast(a, ty.unsigned()));
        let (name, value) = match kind {
            0 | 1 => {
                let count = if kind == 0 { b.constant(count as u32) } else { b.cast(c, Type::U32) };
                let back = b.unary(Unary::Neg, count);
                let (up, down) = (b.binary(Shl, unsigned, count), b.binary(Shr, unsigned, back));
                ("Rotate", b.binary(Or, up, down))
            }
            2 => {
                let bytes = (2u32 << (count % 3)).min(ty.size());
                let moved = |swapped, index: u32| {
                    let (from, to) = (b.constant(8 * index), b.constant(8 * (bytes - 1 - index)));
                    let down = b.binary(Shr, a, from);
                    let alone = b.binary(And, down, byte);
                    let up = b.binary(Shl, alone, to);
                    b.binary(Or, swapped, up)
                };
                ("SwapBytes", (0..bytes).fold(zero, moved))
            }
            3 => {
                let overflows = b.compare(Compare::Lt, sum, a);
                ("SumOrOnes", b.select(overflows, ones, sum))
            }
            4 => {
                let overflows = b.compare(Compare::Lt, a, if count < 8 { c } else { difference });
                ("DifferenceOrZero", b.select(overflows, zero, difference))
            }
            5 => {
                let (is_less, other) = (b.compare(Compare::Lt, a, c), b.binary(Sub, c, a));
                ("Distance", b.select(is_less, other, difference))
            }
            6 => {
                let least = b.unary(Unary::Not, greatest);
                let [a, c, low, high] = [a, c, least, greatest].map(|value| b.cast(value, Type::I64));
                let exact = b.binary(if count < 8 { Add } else { Sub }, a, c);
                let raised = b.binary(Max, exact, low);
                let clamped = b.binary(Min, raised, high);
                ("Clamped", b.cast(clamped, ty))
            }
            _ => {
                let negated = b.binary(Sub, zero, a);
                ("GreaterSign", b.binary(Max, a, negated))
            }
        };
        (self.b.cast(value, ty), format!("{name}<{ty}, {count}>({a_text}, {c_text})"))
    }

    fn step(&mut self, pool: &[Term]) -> Term {
        let last = pool[pool.len() - 1].clone();
        let ty = self.b.function().ty(last.0);
        let [other, then, otherwise] = [(); 3].map(|()| self.pick(pool)).map(|term| self.cast(term, ty));
        let (a, b) = if self.rng.u32(..3) == 0 { (other, last.clone()) } else { (last.clone(), other) };
        match self.rng.u32(..20) {
            16.. if ty.is_integer() => self.idiom(a, b, ty),
            0 | 1 => self.unary(last, ty),
            2 | 3 => {
                let to = self.any_type();
                self.cast(last, to)
            }
            kind @ 4..8 => {
                let operator = self.pick(Compare::ALL);
                let (test, text) =
                    (self.b.compare(operator, a.0, b.0), format!("{operator:?}({}, {})", a.1, b.1));
                if kind == 4 {
                    return self.cast((test, text), ty);
                }
                (
                    self.b.select(test, then.0, otherwise.0),
                    format!("Select({text}, {}, {})", then.1, otherwise.1),
                )
            }
            _ => self.binary(a, b, ty),
        }
    }

    pub fn expression(&mut self, operands: &[Term]) -> Term {
        let ty = self.any_type();
        let mut pool: Vec<_> = (0..self.rng.usize(1..3)).map(|_| self.constant(ty)).collect();
        for operand in &operands[..self.rng.usize(1..=operands.len())] {
            let first = if self.rng.u32(..3) == 0 { self.any_type() } else { ty };
            let operand = self.cast(operand.clone(), first);
            pool.push(self.cast(operand, ty));
        }
        for _ in 0..self.rng.usize(1..6) {
            pool.push(self.step(&pool));
        }
        pool.swap_remove(pool.len() - 1)
    }
}
