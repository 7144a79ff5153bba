//! The methods of floats.

use std::f64::consts::PI;

use lanework_ir::{Binary, Math, Unary, math_table};
use lanework_record::{Checking, Operation};

use super::Val;
use crate::handover::Callee;
use crate::trace::{Compute, Node};
use crate::value::{Compares, Floating, Scalar};

macro_rules! exact_methods {
    ($($method:ident $variant:ident)*) => {$(
        #[doc = concat!("As [`f64::", stringify!($method), "`].")]
        #[track_caller]
        pub fn $method(self) -> Self {
            self.unary(Unary::$variant)
        }
    )*};
}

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
    (std $(#[$doc:meta])* $variant:ident $name:ident $($rest:ident)*) => {
        library_methods!(own #[doc = concat!("As [`f64::", stringify!($name), "`].")] $variant $name $($rest)*);
    };
    (own $(#[$doc:meta])* $variant:ident $name:ident $($rest:ident)*) => {
        $(#[$doc])*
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

    exact_methods!(sqrt Sqrt floor Floor ceil Ceil trunc Trunc round_ties_even RoundTiesEven);
    math_table!(library_methods);

    /// As [`f64::powi`]: products for a constant exponent, and otherwise as accurate as `powf`.
    #[track_caller]
    pub fn powi(self, exponent: i32) -> Self {
        let exponent: Val<i32> = Callee::claim::<Self>("powi").argument(1, exponent);
        let Some(known) = exponent.constant() else {
            // An `f32` cannot hold the parity of a large exponent.
            let magnitude = self.abs().powf(exponent.cast());
            return (exponent & 1).differs(0.into()).choose(magnitude.copysign(self), magnitude);
        };
        let power = self.power_by_squaring(known.unsigned_abs());
        if known < 0 { power.recip() } else { power }
    }

    /// As [`f64::log`].
    #[track_caller]
    pub fn log(self, base: Self) -> Self {
        self.ln() / base.ln()
    }

    /// As [`f64::sin_cos`].
    #[track_caller]
    pub fn sin_cos(self) -> (Self, Self) {
        (self.sin(), self.cos())
    }

    /// As [`f64::mul_add`].
    #[track_caller]
    pub fn mul_add(self, factor: Self, term: Self) -> Self {
        Self::new(Node::apply(Operation::Fma, &[self.0, factor.0, term.0], Checking::Never))
    }

    /// As [`f64::recip`].
    #[track_caller]
    pub fn recip(self) -> Self {
        Self::whole(1) / self
    }

    /// As [`f64::fract`].
    #[track_caller]
    pub fn fract(self) -> Self {
        self - self.trunc()
    }

    /// As [`f64::copysign`].
    #[track_caller]
    pub fn copysign(self, sign: Self) -> Self {
        self.binary(Binary::CopySign, sign)
    }

    /// As [`f64::to_degrees`].
    #[track_caller]
    pub fn to_degrees(self) -> Self {
        self * Self::rounded(180.0 / PI)
    }

    /// As [`f64::to_radians`].
    #[track_caller]
    pub fn to_radians(self) -> Self {
        self * (Self::rounded(PI) / Self::whole(180))
    }

    /// As [`f64::to_bits`].
    #[track_caller]
    pub fn to_bits(self) -> Val<T::Bits> {
        Val::new(self.0.bitcast(<T::Bits as Scalar>::TYPE))
    }

    /// As [`f64::from_bits`].
    #[track_caller]
    pub fn from_bits(bits: Val<T::Bits>) -> Self {
        Self::new(bits.0.bitcast(T::TYPE))
    }

    /// As [`f64::is_nan`].
    #[track_caller]
    pub fn is_nan(self) -> Val<bool> {
        self.differs(self)
    }

    /// As [`f64::is_infinite`].
    #[track_caller]
    pub fn is_infinite(self) -> Val<bool> {
        self.abs().equals(T::infinity().into())
    }

    /// As [`f64::is_finite`].
    #[track_caller]
    pub fn is_finite(self) -> Val<bool> {
        self.abs().below(T::infinity().into())
    }

    /// As [`f64::is_normal`].
    #[track_caller]
    pub fn is_normal(self) -> Val<bool> {
        self.is_finite() & Self::from(T::min_positive_value()).at_most(self.abs())
    }

    /// As [`f64::is_subnormal`].
    #[track_caller]
    pub fn is_subnormal(self) -> Val<bool> {
        self.differs(Self::whole(0)) & self.abs().below(T::min_positive_value().into())
    }

    /// As [`f64::is_sign_negative`].
    #[track_caller]
    pub fn is_sign_negative(self) -> Val<bool> {
        Val::with_bits(1 << (T::TYPE.bits() - 1)).at_most(self.to_bits())
    }

    /// As [`f64::is_sign_positive`].
    #[track_caller]
    pub fn is_sign_positive(self) -> Val<bool> {
        !self.is_sign_negative()
    }
}
