//! Conversions between integers and floats of one width, as Rust's `as`.

use lanework_ir::{Compare, Type, Unary};

use crate::code::VectorOp::*;
use crate::code::Width::{self, Wide, Word};
use crate::code::{MachineOp, Temp};
use crate::writer::StepWriter;

/// Added to an integer of less than 52 bits, this `f64` leaves it in the low bits of the sum.
const SHIFTER: f64 = (3u64 << 51) as f64;

fn two_to(power: u32) -> f64 {
    (1u128 << power) as f64
}

impl StepWriter {
    /// From wide integers that are less than 2^51 in size.
    pub fn small_to_f64(&mut self, a: Temp) -> Temp {
        if self.has(MachineOp::ToFloat(Type::I64)) {
            return self.pure(MachineOp::ToFloat(Type::I64), &[a]);
        }
        let shifted = self.lanes_with(Add, Wide, a, SHIFTER.to_bits());
        self.lanes_with(FloatSub, Wide, shifted, SHIFTER.to_bits())
    }

    /// The reverse, towards zero.
    pub fn f64_to_small(&mut self, a: Temp) -> Temp {
        if self.has(MachineOp::ToInteger(Type::I64)) {
            return self.pure(MachineOp::ToInteger(Type::I64), &[a]);
        }
        let whole = self.pure(MachineOp::Round(Unary::Trunc, Wide), &[a]);
        let shifted = self.lanes_with(FloatAdd, Wide, whole, SHIFTER.to_bits());
        self.lanes_with(Sub, Wide, shifted, SHIFTER.to_bits())
    }

    /// To the floats of their lanes' width.
    pub fn integer_to_float(&mut self, from: Type, a: Temp) -> Temp {
        let (width, from) = (Width::of(from), if from.size() < 4 { Type::I32 } else { from });
        if self.has(MachineOp::ToFloat(from)) {
            return self.pure(MachineOp::ToFloat(from), &[a]);
        }
        // Each half is exact, and their sum is rounded once.
        let half = width.bits() / 2;
        let high = self.shift(Shr { is_signed: from.is_signed() }, width, a, half);
        let low = self.lanes_with(And, width, a, (1 << half) - 1);
        let [high, low] = [high, low].map(|it| {
            if width == Wide { self.small_to_f64(it) } else { self.integer_to_float(Type::I32, it) }
        });
        self.scale_and_add(width, high, two_to(half), low)
    }

    fn scale_and_add(&mut self, width: Width, a: Temp, scale: f64, addend: Temp) -> Temp {
        let scale = self.float(width, scale);
        self.pure(
            MachineOp::Fma { width, negates_product: false, negates_addend: false },
            &[a, scale, addend],
        )
    }

    /// From 64-bit integers to `f64`s that round to the same `f32`s as they do.
    pub fn wide_to_sticky_f64(&mut self, from: Type, a: Temp) -> Temp {
        const LOST: u64 = (1 << 11) - 1;
        let low = self.lanes_with(And, Wide, a, LOST);
        let carried = self.lanes_with(Add, Wide, low, LOST);
        let marked = self.lanes(Or, Wide, a, carried);
        let sticky = self.lanes_with(And, Wide, marked, !LOST);
        let bias = u64::from(from.is_signed()) << 53;
        let (biased, limit) = (self.lanes_with(Add, Wide, a, bias), self.repeated(Wide, bias + (1 << 53)));
        let is_exact = self.less(Type::U64, biased, limit);
        let chosen = self.select(Wide, is_exact, a, sticky);
        self.integer_to_float(from, chosen)
    }

    /// From floats to integers of type `to`, which is no wider, in lanes of the floats' width.
    pub fn float_to_integer(&mut self, width: Width, to: Type, a: Temp) -> Temp {
        let bits = to.bits() - u32::from(to.is_signed());
        let least = self.float(width, if to.is_signed() { -two_to(bits) } else { 0.0 });
        let raised = self.lanes(Greater, width, a, least);
        let converted = match width {
            Wide if bits <= 32 => self.f64_to_small(raised),
            Word if bits < 32 => self.pure(MachineOp::ToInteger(Type::I32), &[raised]),
            _ => self.large_to_integer(to, raised),
        };
        let (beyond, greatest) =
            (self.float(width, two_to(bits)), self.repeated(width, u64::MAX >> (64 - bits)));
        let (is_beyond, _) = self.compare(Compare::Le, width.float(), beyond, a);
        let saturated = self.select(width, is_beyond, greatest, converted);
        if !to.is_signed() {
            return saturated;
        }
        let (is_number, zero) = (self.equal(width.float(), a, a), self.repeated(width, 0));
        self.select(width, is_number, saturated, zero)
    }

    /// From floats in the range of `to`, which has their width.
    fn large_to_integer(&mut self, to: Type, a: Temp) -> Temp {
        if self.has(MachineOp::ToInteger(to)) {
            return self.pure(MachineOp::ToInteger(to), &[a]);
        }
        let (width, half) = (Width::of(to), to.bits() / 2);
        let (whole, scale) =
            (self.pure(MachineOp::Round(Unary::Trunc, width), &[a]), self.float(width, 1.0 / two_to(half)));
        let scaled = self.lanes(FloatMul, width, whole, scale);
        let high = self.pure(MachineOp::Round(Unary::Floor, width), &[scaled]);
        let low = self.scale_and_add(width, high, -two_to(half), whole);
        let [high, low] = [high, low].map(|it| match width {
            Wide => self.f64_to_small(it),
            Word => self.pure(MachineOp::ToInteger(Type::I32), &[it]),
        });
        let high = self.shift(Shl, width, high, half);
        self.lanes(Add, width, high, low)
    }
}
