//! Errors in units of the last place, measured against a wider type: `f64` for `f32`, and 128 bits for `f64`.

use astro_float_num::{BigFloat, Consts, RoundingMode};
use lanework_ir::{Math, Type};

use crate::{identical, on_host, rounded};

const BITS: usize = 128;
const NEAREST: RoundingMode = RoundingMode::ToEven;

pub struct Reference(Consts);

impl Reference {
    pub fn new() -> Self {
        Self(Consts::new().unwrap())
    }

    /// How far `found` is from the true value. Infinities, NaN, the sign and exact functions must be right.
    pub fn error(&mut self, function: Math, ty: Type, arguments: [f64; 2], found: f64) -> f64 {
        let host = on_host(function, arguments);
        let exact = matches!(function, Math::Round | Math::Rem);
        let extreme =
            host == 0.0 || !rounded(ty, host).is_finite() || !arguments.iter().all(|x| x.is_finite());
        if exact || extreme || !found.is_finite() || found.is_sign_negative() != host.is_sign_negative() {
            return if identical(found, rounded(ty, host)) { 0.0 } else { f64::INFINITY };
        }
        if ty == Type::F32 {
            return (found - host).abs() / (host.abs().log2().floor().max(-126.0) - 23.0).exp2();
        }
        let Some(truth) = self.wide(function, arguments) else {
            return if found == host { 0.0 } else { f64::INFINITY };
        };
        let last_place = (truth.exponent().unwrap() - 53).max(-1074);
        let miss = big(found).sub(&truth, BITS, NEAREST);
        let leading = miss.mantissa_digits().unwrap().last().copied().unwrap_or(0);
        if leading == 0 {
            0.0
        } else {
            leading as f64 * 2f64.powi(miss.exponent().unwrap() - 64 - last_place)
        }
    }

    /// The true value, or `None` where it is a limit that the host has exactly.
    fn wide(&mut self, function: Math, [a, b]: [f64; 2]) -> Option<BigFloat> {
        let (x, y, constants) = (big(a), big(b), &mut self.0);
        // Enough bits that adding 1 loses nothing.
        let wider = BITS + x.exponent().unwrap().min(0).unsigned_abs() as usize;
        let of_one = match function {
            Math::Tanh if a.abs() > 100.0 => return None,
            Math::ExpM1 if a < -100.0 => return None,
            _ if function.arity() == 2 && (a == 0.0 || b == 0.0) => return None,
            Math::Sin => BigFloat::sin,
            Math::Cos => BigFloat::cos,
            Math::Tan => BigFloat::tan,
            Math::Asin => BigFloat::asin,
            Math::Acos => BigFloat::acos,
            Math::Atan => BigFloat::atan,
            Math::Sinh => BigFloat::sinh,
            Math::Cosh => BigFloat::cosh,
            Math::Tanh => BigFloat::tanh,
            Math::Asinh => BigFloat::asinh,
            Math::Acosh => BigFloat::acosh,
            Math::Atanh => BigFloat::atanh,
            Math::Exp => BigFloat::exp,
            Math::Ln => BigFloat::ln,
            Math::Log2 => return Some(log(&x, 2.0, constants)),
            Math::Log10 => return Some(log(&x, 10.0, constants)),
            Math::Exp2 => return Some(pow(&big(2.0), &x, constants)),
            Math::Cbrt => {
                return Some(signed(a, pow(&x, &big(3.0).reciprocal(BITS, NEAREST), constants)));
            }
            Math::ExpM1 => {
                return Some(x.exp(wider, NEAREST, constants).sub(&big(1.0), BITS, NEAREST));
            }
            Math::Ln1p => {
                return Some(x.add(&big(1.0), wider, NEAREST).ln(BITS, NEAREST, constants));
            }
            Math::Pow => return Some(signed(a.powf(b), pow(&x, &y, constants))),
            Math::Hypot => {
                let squares = x.mul(&x, BITS, NEAREST).add(&y.mul(&y, BITS, NEAREST), BITS, NEAREST);
                return Some(squares.sqrt(BITS, NEAREST));
            }
            Math::Atan2 => {
                let acute = x.div(&y, BITS, NEAREST).abs().atan(BITS, NEAREST, constants);
                let obtuse = constants.pi(BITS, NEAREST).sub(&acute, BITS, NEAREST);
                return Some(signed(a, if b < 0.0 { obtuse } else { acute }));
            }
            Math::Round | Math::Rem => return None,
            _ => unreachable!("{function:?} is not elementary"),
        };
        Some(of_one(&x, BITS, NEAREST, constants))
    }
}

/// `BigFloat::from_f64` misplaces subnormal numbers, so those go through a normal one.
fn big(x: f64) -> BigFloat {
    if x.is_subnormal() {
        return big(x * 2f64.powi(64)).mul(&big(2f64.powi(-64)), BITS, NEAREST);
    }
    BigFloat::from_f64(x, BITS)
}

fn signed(sign: f64, size: BigFloat) -> BigFloat {
    if sign < 0.0 { size.neg() } else { size }
}

// The crate's own `pow` and `log` never finish rounding some exact results.
fn pow(x: &BigFloat, y: &BigFloat, constants: &mut Consts) -> BigFloat {
    x.abs().ln(BITS, NEAREST, constants).mul(y, BITS, NEAREST).exp(BITS, NEAREST, constants)
}

fn log(x: &BigFloat, base: f64, constants: &mut Consts) -> BigFloat {
    x.ln(BITS, NEAREST, constants).div(&big(base).ln(BITS, NEAREST, constants), BITS, NEAREST)
}
