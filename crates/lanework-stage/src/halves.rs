//! `f16` and `bf16` of the crate `half`. As there, each operation is computed in `f32` and rounded.

use std::cmp::Ordering;
use std::fmt;
use std::iter::Sum;
use std::marker::PhantomData;
use std::ops::{Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign};

use half::{bf16, f16};
use lanework_ir::Type;
use lanework_record::HalfFormat;

use crate::elements::{RealElement, SingleNumber, sealed};
use crate::stage::lift::SeparateTwin;
use crate::trace::Node;
use crate::value::{ByValue, Concrete, HasTwin, Impure, Pure, Stageable, convert};
use crate::{DeviceValue, Symbolic, Val};

/// The staged form of an `f16` or a `bf16`, with the operators and conversions of that.
#[derive(Clone, Copy, Default)]
pub struct HalfVal<H>(Val<u16>, PhantomData<H>);

/// Methods that have the meaning of their namesakes on `f16`.
macro_rules! methods {
    ($($name:ident($($receiver:ident)? $(,)? $([$argument:ident: $ty:ty])?) -> $result:ty $body:block)*) => {$(
        #[doc = concat!("As [`half::f16::", stringify!($name), "`].")]
        pub fn $name($($receiver,)? $($argument: $ty)?) -> $result $body
    )*};
}

impl<H: SingleNumber> HalfVal<H> {
    methods! {
        from_bits([bits: Val<u16>]) -> Self { Self(bits, PhantomData) }
        from_f32([number: Val<f32>]) -> Self { Self::from_bits(Val::new(H::of_number(number.0))) }
        from_f64([number: Val<f64>]) -> Self { Self::from_bits(Val::new(H::of_number(number.0))) }
        to_bits(self) -> Val<u16> { self.0 }
        to_f32(self) -> Val<f32> { Val::new(H::to_number(self.0.0)) }
        to_f64(self) -> Val<f64> { self.to_f32().cast() }
        is_nan(self) -> Val<bool> { self.to_f32().is_nan() }
        is_finite(self) -> Val<bool> { self.to_f32().is_finite() }
        is_infinite(self) -> Val<bool> { self.to_f32().is_infinite() }
        is_sign_negative(self) -> Val<bool> { self.to_f32().is_sign_negative() }
        is_sign_positive(self) -> Val<bool> { self.to_f32().is_sign_positive() }
        signum(self) -> Self { Self::from_f32(self.to_f32().signum()) }
        copysign(self, [sign: Self]) -> Self { Self::from_bits(self.0 & 0x7fff | sign.0 & 0x8000) }
        min(self, [other: Self]) -> Self { Self::from_f32(self.to_f32().min(other.to_f32())) }
        max(self, [other: Self]) -> Self { Self::from_f32(self.to_f32().max(other.to_f32())) }
    }

    /// As [`half::f16::clamp`].
    #[track_caller]
    pub fn clamp(self, min: Self, max: Self) -> Self {
        Self::from_f32(self.to_f32().clamp(min.to_f32(), max.to_f32()))
    }
}

impl<H: SingleNumber> From<H> for HalfVal<H> {
    fn from(constant: H) -> Self {
        Self::from_bits(convert(constant))
    }
}

impl<H: SingleNumber> From<HalfVal<H>> for Val<f32> {
    fn from(half: HalfVal<H>) -> Self {
        half.to_f32()
    }
}

impl<H: SingleNumber> From<HalfVal<H>> for Val<f64> {
    fn from(half: HalfVal<H>) -> Self {
        half.to_f64()
    }
}

impl<H: SingleNumber> Neg for HalfVal<H> {
    type Output = Self;

    fn neg(self) -> Self {
        Self::from_bits(self.0 ^ 0x8000)
    }
}

impl<'a, H: SingleNumber> Sum<&'a Self> for HalfVal<H> {
    fn sum<I: Iterator<Item = &'a Self>>(terms: I) -> Self {
        terms.copied().sum()
    }
}

impl<H: SingleNumber> Sum for HalfVal<H> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        Self::from_f32(terms.map(Self::to_f32).sum())
    }
}

/// The operators whose right side is `$other`.
macro_rules! operators {
    ($other:ty) => {
        operators!($other: Add add AddAssign add_assign Sub sub SubAssign sub_assign Mul mul MulAssign mul_assign
            Div div DivAssign div_assign Rem rem RemAssign rem_assign);

        impl<H: SingleNumber> PartialEq<$other> for HalfVal<H> {
            #[track_caller]
            fn eq(&self, other: &$other) -> bool {
                self.to_f32() == Self::from(*other).to_f32()
            }
        }

        impl<H: SingleNumber> PartialOrd<$other> for HalfVal<H> {
            #[track_caller]
            fn partial_cmp(&self, other: &$other) -> Option<Ordering> {
                self.to_f32().partial_cmp(&Self::from(*other).to_f32())
            }

            operators!(@compare $other: lt le gt ge);
        }
    };
    (@compare $other:ty: $($method:ident)*) => {$(
        #[track_caller]
        fn $method(&self, other: &$other) -> bool {
            self.to_f32().$method(&Self::from(*other).to_f32())
        }
    )*};
    ($other:ty: $($trait:ident $method:ident $assign_trait:ident $assign:ident)*) => {$(
        impl<H: SingleNumber> $trait<$other> for HalfVal<H> {
            type Output = Self;

            fn $method(self, other: $other) -> Self {
                Self::from_f32(self.to_f32().$method(Self::from(other).to_f32()))
            }
        }

        impl<H: SingleNumber> $assign_trait<$other> for HalfVal<H> {
            fn $assign(&mut self, other: $other) {
                *self = (*self).$method(other);
            }
        }
    )*};
}

operators!(HalfVal<H>);
operators!(H);

impl<H: SingleNumber> fmt::Debug for HalfVal<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.constant() {
            Some(_) => self.to_f32().fmt(f),
            None => write!(f, "<{} known at run time>", std::any::type_name::<H>()),
        }
    }
}

// SAFETY: its one field vouches for its bytes, of which none are valid.
unsafe impl<H: DeviceValue> Stageable for HalfVal<H> {
    type Staged = Self;
    const HALF: Option<HalfFormat> = H::HALF;
    crate::__device_value_items!(Self(Val::blank(), PhantomData); 0: Val<u16>);
}

impl<H> HasTwin for HalfVal<H> {
    type Purity = Pure;
    type Twin = Self;
}

impl<H> SeparateTwin for HalfVal<H> {}

macro_rules! halves {
    ($($half:ident: $format:ident),*) => {$(
        // SAFETY: it is a `u16`, any of which is a value.
        unsafe impl Stageable for $half {
            type Staged = HalfVal<Self>;
            type Reach = ByValue;
            const HALF: Option<HalfFormat> = Some(HalfFormat::$format);
            const SYMBOLIC: bool = false;
            const PLAIN: bool = true;
            const LEAVES: usize = 1;

            fn write_bytes(&self, out: &mut [u8]) {
                self.to_bits().write_bytes(out);
            }

            fn is_valid(_: &[u8]) -> bool {
                true
            }

            fn fields(base: usize, out: &mut Vec<(u32, Type)>) {
                u16::fields(base, out);
            }

            fn blank() -> Self {
                Self::ZERO
            }

            fn visit(&mut self, visit: &mut dyn FnMut(&mut Node)) {
                let mut bits = self.to_bits();
                bits.visit(visit);
                *self = Self::from_bits(bits);
            }
        }

        impl Symbolic for HalfVal<$half> {
            type Plain = $half;
        }

        impl Concrete for $half {}

        crate::value::counterparts!([] $half => HalfVal<Self>;);

        impl HasTwin for $half {
            type Purity = Impure;
            type Twin = HalfVal<Self>;
        }

        impl sealed::SingleNumber for $half {}

        impl SingleNumber for $half {
            const STORED: Type = Type::U16;
        }

        impl sealed::RealElement for $half {}

        impl RealElement for $half {
            type Wide = f32;

            fn widen(x: HalfVal<Self>) -> Val<f32> {
                x.to_f32()
            }

            fn narrow(x: Val<f32>) -> HalfVal<Self> {
                HalfVal::from_f32(x)
            }
        }
    )*};
}

halves!(f16: F16, bf16: Bf16);
