//! The methods of floats.

use std::f64::consts::PI;

use lanework_ir::{Binary, Math, Unary, math_table};
use lanework_record::{Checking, Primitive};

use super::{Val, namesakes};
use crate::handover::CalleeSide;
use crate::trace::{Compute, Node};
use crate::value::{Compares, Floating, Scalar};

macro_rules! library_methods {
    (
        real {$(
            $(#[$doc:meta])* $method:ident $variant:ident $name:ident($first:ident $(, $rest:ident)*)
            => $routine:path { $($fields:tt)* }
        )*}
        complex $complex:tt
    ) => {
        $(library_methods!($method $(#[$doc])* $variant $name $($rest)*);)*
    };
    (operator $($row:tt)*) => {};
    (free $($row:tt)*) => {};
    // `Real` has these. A method of `Val` would come before a user's trait, which on the host it does not.
    (own $($row:tt)*) => {};
    (std $(#[$doc:meta])* $variant:ident $name:ident $($rest:ident)*) => {
        #[doc = concat!("As [`f64::", stringify!($name), "`].")]
        #[track_caller]
        pub fn $name(self $(, $rest: Self)*) -> Self {
            Self::math(Math::$variant, [self $(, $rest)*])
        }
    };
}

impl<T: Floating> Val<T> {
    /// `number`, rounded to `T`.
    pub(crate) fn rounded(number: f64) -> Self {
        Val::from(number).cast()
    }

    math_table!(library_methods);

    /// As [`f64::powi`]: products for a constant exponent, and otherwise as accurate as `powf`.
    #[track_caller]
    pub fn powi(self, exponent: i32) -> Self {
        let exponent: Val<i32> = CalleeSide::claim::<Self>("powi").argument(1, exponent);
        let Some(known) = exponent.constant() else {
            // An `f32` cannot hold the parity of a large exponent.
            let magnitude = self.abs().powf(exponent.cast());
            return (exponent & 1).differs(0.into()).choose(magnitude.copysign(self), magnitude);
        };
        let power = self.power_by_squaring(known.unsigned_abs());
        if known < 0 { power.recip() } else { power }
    }

    /// As [`f64::from_bits`].
    #[track_caller]
    pub fn from_bits(bits: Val<T::Bits>) -> Self {
        Self::new(bits.0.bitcast(T::TYPE))
    }

    namesakes! {
        f64::sqrt(x) -> Self { x.unary(Unary::Sqrt) }
        f64::floor(x) -> Self { x.unary(Unary::Floor) }
        f64::ceil(x) -> Self { x.unary(Unary::Ceil) }
        f64::trunc(x) -> Self { x.unary(Unary::Trunc) }
        f64::round_ties_even(x) -> Self { x.unary(Unary::RoundTiesEven) }
        f64::fract(x) -> Self { x - x.trunc() }

        f64::log(x, base: Self) -> Self { x.ln() / base.ln() }
        f64::sin_cos(x) -> (Self, Self) { (x.sin(), x.cos()) }
        f64::mul_add(x, factor: Self, term: Self) -> Self {
            Self::new(Node::apply(Primitive::Fma, &[x.0, factor.0, term.0], Checking::Never))
        }
        f64::recip(x) -> Self { Self::whole(1) / x }
        f64::copysign(x, sign: Self) -> Self { x.binary(Binary::CopySign, sign) }
        f64::to_degrees(x) -> Self { x * Self::rounded(180.0 / PI) }
        f64::to_radians(x) -> Self { x * (Self::rounded(PI) / Self::whole(180)) }
        f64::to_bits(x) -> Val<T::Bits> { Val::new(x.0.bitcast(<T::Bits as Scalar>::TYPE)) }
        f64::next_up(x) -> Self {
            let (bits, one) = (x.abs().to_bits(), Val::with_bits(1));
            let next = x.is_below_zero().choose(-Self::from_bits(bits - one), Self::from_bits(bits + one));
            x.below(T::infinity().into()).choose(next, x)
        }
        f64::next_down(x) -> Self { -(-x).next_up() }

        f64::is_nan(x) -> Val<bool> { x.differs(x) }
        f64::is_infinite(x) -> Val<bool> { x.abs().equals(T::infinity().into()) }
        f64::is_finite(x) -> Val<bool> { x.abs().below(T::infinity().into()) }
        f64::is_normal(x) -> Val<bool> { x.is_finite() & Self::from(T::min_positive_value()).at_most(x.abs()) }
        f64::is_subnormal(x) -> Val<bool> {
            x.differs(Self::whole(0)) & x.abs().below(T::min_positive_value().into())
        }
        f64::is_sign_negative(x) -> Val<bool> { Val::with_bits(1 << (T::TYPE.bits() - 1)).at_most(x.to_bits()) }
        f64::is_sign_positive(x) -> Val<bool> { !x.is_sign_negative() }
    }
}
