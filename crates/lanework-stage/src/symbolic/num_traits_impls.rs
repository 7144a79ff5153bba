//! The `num-traits` traits, through which generic numeric code computes with symbolic numbers.

use std::num::FpCategory;

use num_traits::{Float, FloatConst, FromPrimitive, Inv, MulAdd, Num, NumCast, One, ToPrimitive, Zero};

use super::Val;
use crate::trace::{decide, fail};
use crate::value::{Compares, Floating, Numeric};

impl<T: Numeric> Zero for Val<T> {
    fn zero() -> Self {
        Self::whole(0)
    }

    #[track_caller]
    fn is_zero(&self) -> bool {
        *self == Self::zero()
    }
}

impl<T: Numeric> One for Val<T> {
    fn one() -> Self {
        Self::whole(1)
    }
}

impl<T: Numeric> Num for Val<T> {
    type FromStrRadixErr = T::FromStrRadixErr;

    fn from_str_radix(text: &str, radix: u32) -> Result<Self, Self::FromStrRadixErr> {
        T::from_str_radix(text, radix).map(Into::into)
    }
}

impl<T: Numeric> Val<T> {
    #[track_caller]
    fn plain(self) -> T {
        let Some(constant) = self.constant() else {
            fail(
                "a value known only at run time cannot become a plain number; convert it with `to_real`, \
                 or read a `Table` with `Real::lookup`",
            )
        };
        constant
    }
}

macro_rules! primitives {
    ($($to:ident $from:ident $plain:ty;)*) => {
        impl<T: Numeric> ToPrimitive for Val<T> {$(
            #[track_caller]
            fn $to(&self) -> Option<$plain> {
                self.plain().$to()
            }
        )*}

        impl<T: Numeric> FromPrimitive for Val<T> {$(
            fn $from(number: $plain) -> Option<Self> {
                <Self as NumCast>::from(number)
            }
        )*}
    };
}

primitives! {
    to_i64 from_i64 i64;
    to_u64 from_u64 u64;
    to_f32 from_f32 f32;
    to_f64 from_f64 f64;
}

impl<T: Numeric> NumCast for Val<T> {
    fn from<N: ToPrimitive>(number: N) -> Option<Self> {
        <T as NumCast>::from(number).map(Into::into)
    }
}

impl<T: Floating> Inv for Val<T> {
    type Output = Self;

    #[track_caller]
    fn inv(self) -> Self {
        self.recip()
    }
}

impl<T: Floating> MulAdd for Val<T> {
    type Output = Self;

    #[track_caller]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }
}

macro_rules! constants {
    ($($name:ident)*) => {$(
        fn $name() -> Self {
            T::$name().into()
        }
    )*};
}

macro_rules! inherent {
    ($($name:ident($($arg:ident),*))*) => {$(
        #[track_caller]
        fn $name(self $(, $arg: Self)*) -> Self {
            self.$name($($arg),*)
        }
    )*};
}

macro_rules! predicates {
    ($($name:ident)*) => {$(
        #[track_caller]
        fn $name(self) -> bool {
            decide(self.$name().0)
        }
    )*};
}

impl<T: Floating> FloatConst for Val<T> {
    constants! {
        E FRAC_1_PI FRAC_1_SQRT_2 FRAC_2_PI FRAC_2_SQRT_PI FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8
        LN_10 LN_2 LOG10_E LOG2_E PI SQRT_2 TAU LOG10_2 LOG2_10
    }
}

impl<T: Floating> Float for Val<T> {
    constants!(nan infinity neg_infinity neg_zero min_value min_positive_value epsilon max_value);
    predicates!(is_nan is_infinite is_finite is_normal is_subnormal is_sign_positive is_sign_negative);
    inherent! {
        floor() ceil() round() trunc() fract() abs() signum() recip() sqrt() cbrt() exp() exp2() exp_m1()
        ln() log2() log10() ln_1p() to_degrees() to_radians() sin() cos() tan() asin() acos() atan()
        sinh() cosh() tanh() asinh() acosh() atanh() powf(exponent) log(base) max(other) min(other)
        hypot(other) atan2(x) copysign(sign) mul_add(factor, term) clamp(min, max)
    }

    #[track_caller]
    fn classify(self) -> FpCategory {
        match () {
            () if Float::is_nan(self) => FpCategory::Nan,
            () if Float::is_infinite(self) => FpCategory::Infinite,
            () if Float::is_normal(self) => FpCategory::Normal,
            () if self.is_zero() => FpCategory::Zero,
            () => FpCategory::Subnormal,
        }
    }

    #[track_caller]
    fn powi(self, exponent: i32) -> Self {
        self.powi(exponent)
    }

    #[track_caller]
    fn abs_sub(self, other: Self) -> Self {
        self.at_most(other).choose(Self::zero(), self - other)
    }

    #[track_caller]
    fn sin_cos(self) -> (Self, Self) {
        self.sin_cos()
    }

    #[track_caller]
    fn integer_decode(self) -> (u64, i16, i8) {
        self.plain().integer_decode()
    }
}
