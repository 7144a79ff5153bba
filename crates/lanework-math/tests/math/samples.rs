//! Seeded arguments: spread over all floats, and dense where functions change their method or cancel.

use std::f64::consts::{FRAC_PI_2, LN_2};

use fastrand::Rng;
use lanework_ir::{Constant, Math, Type};

use crate::rounded;

pub fn samples(function: Math, ty: Type, count: usize) -> Vec<[f64; 2]> {
    let mut sampler = Sampler { rng: Rng::with_seed(0x5EED), ty };
    (0..count).map(|_| sampler.arguments(function).map(|x| rounded(ty, x))).collect()
}

struct Sampler {
    rng: Rng,
    ty: Type,
}

impl Sampler {
    fn arguments(&mut self, function: Math) -> [f64; 2] {
        let limit = if self.ty == Type::F32 { 105.0 } else { 746.0 };
        match (function, self.rng.u8(..4)) {
            // A high order takes many steps.
            (_, whole) if function > Math::Rem && !function.row().is_complex && function.arity() > 1 => {
                let order = self.within(12.0);
                [if whole > 0 { order.round() } else { order }, self.general()]
            }
            (_, 0) if function.arity() == 2 => [self.any(), self.any()],
            (Math::Pow, 1) => [self.within(20.0), self.within(12.0).round()],
            // The error is greatest where the result is nearly out of range.
            (Math::Pow, _) => {
                let base = rounded(self.ty, self.general().abs());
                [base, self.within(limit) / base.ln()]
            }
            _ if function.arity() == 2 => {
                let a = self.general();
                [a, a * self.within(2.0)]
            }
            (Math::Sin | Math::Cos | Math::Tan, 0) => [self.octaves(0.0, 45.0).round() * FRAC_PI_2, 0.0],
            (Math::Exp2, 0) => [self.within(limit / LN_2), 0.0],
            (Math::Exp | Math::ExpM1 | Math::Sinh | Math::Cosh, 0) => [self.within(limit), 0.0],
            (Math::Round, 0) => [self.octaves(0.0, 54.0).round() + 0.5, 0.0],
            _ => [self.general(), 0.0],
        }
    }

    fn general(&mut self) -> f64 {
        match self.rng.u8(..8) {
            0 => self.any(),
            1 => self.octaves(-60.0, 60.0),
            2 => (1.0 + self.octaves(-30.0, -1.0)).copysign(self.within(1.0)),
            3 => self.within(40.0),
            4 | 5 => self.within(3.0),
            _ => self.within(1.0),
        }
    }

    fn any(&mut self) -> f64 {
        Constant::from_bits(self.ty, self.rng.u64(..)).to_f64()
    }

    /// The quotient fills the low bits of small values.
    fn within(&mut self, size: f64) -> f64 {
        self.rng.i64(..) as f64 / i64::MAX as f64 * size
    }

    fn octaves(&mut self, least: f64, greatest: f64) -> f64 {
        (least + self.rng.f64() * (greatest - least)).exp2().copysign(self.within(1.0))
    }
}
