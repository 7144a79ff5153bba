//! The bounds for generic numeric code.

use std::fmt::Debug;
use std::iter::{Product, Sum};

use lanework_ir::{Math, math_table};
use num_traits::{Float, FloatConst, NumAssign, NumCast};

use crate::handover::CalleeSide;
use crate::value::{DeviceValue, Floating, Scalar, convert};
use crate::{Table, Val};

/// The library's functions that `Float` lacks.
macro_rules! own_methods {
    (
        real {$(
            $(#[$doc:meta])* $method:ident $variant:ident $name:ident($($x:ident),+) => $routine:path { $($fields:tt)* }
        )*}
        complex $complex:tt
    ) => {
        $(own_methods!($method $(#[$doc])* $variant $name $($x)+);)*
    };
    (own $(#[$doc:meta])* $variant:ident $name:ident $first:ident $($rest:ident)*) => {
        $(#[$doc])*
        #[track_caller]
        fn $name(self $(, $rest: Self)*) -> Self {
            Self::apply_math(Math::$variant, [self $(, $rest)*])
        }
    };
    (free $(#[$doc:meta])* $variant:ident $name:ident $($x:ident)+) => {
        $(#[$doc])*
        #[track_caller]
        fn $name($($x: Self),+) -> Self {
            Self::apply_math(Math::$variant, [$($x),+])
        }
    };
    ($method:ident $($row:tt)*) => {};
}

/// A real number: `f32`, `f64`, or their symbolic forms `Val<f32>` and `Val<f64>`.
///
/// A function that is generic over `Real` runs on the host as it stands, and compiles for a device with no
/// attribute. Implement the trait for a number of your own, such as a dual number made of another `Real`.
///
/// ```
/// use lanework::prelude::*;
///
/// fn kinetic_energy<R: Real>(mass: R, speed: R) -> R {
///     R::of(0.5) * mass * speed.powi(2)
/// }
/// assert_eq!(kinetic_energy(2.0, 3.0), 9.0);
/// ```
pub trait Real:
    Float + FloatConst + NumAssign + Sum + Product + Debug + DeviceValue<Staged = <Self as Real>::Traced>
{
    /// The symbolic form: `Dual<R::Traced>` for a `Dual<R>`.
    type Traced: Real<Traced = Self::Traced>;

    /// The nearest number to `x`.
    fn of(x: f64) -> Self;

    /// The bytes of the number: 4 for `f32`, and for `Val<f32>` too, of which `size_of` measures the symbol.
    fn bytes() -> usize {
        Self::layout().fields.iter().map(|(_, ty)| ty.size() as usize).sum()
    }

    /// The nearest number of another precision.
    #[track_caller]
    fn to_real<S: Real>(self) -> S {
        S::of(self.to_f64().unwrap_or(f64::NAN))
    }

    /// The number `as usize`. In a `#[device]` function it may be known only at run time.
    #[track_caller]
    fn to_index(self) -> usize {
        self.to_real::<f64>() as usize
    }

    /// The entry of `table` at `position as usize`.
    #[track_caller]
    fn lookup(table: &Table<f64>, position: Self) -> Self {
        Self::of(table[position.to_index()])
    }

    /// As [`of`](Self::of), of a number that may be known only at run time.
    #[doc(hidden)]
    fn of_symbolic(x: Val<f64>) -> Self {
        Self::of(convert(x))
    }

    math_table!(own_methods);

    /// A function of the library. To compute it on a user's number as a float would lose what else that holds,
    /// such as a derivative, so such a call does not compile.
    #[doc(hidden)]
    fn apply_math<const N: usize>(_: Math, _: [Self; N]) -> Self {
        const { panic!("this number's `impl Real` lacks a math function that is called on it") }
    }
}

macro_rules! plain_reals {
    ($($float:ty)*) => {$(
        impl Real for $float {
            type Traced = Val<$float>;

            #[inline]
            fn of(x: f64) -> Self {
                x as $float
            }

            fn apply_math<const N: usize>(function: Math, operands: [Self; N]) -> Self {
                lanework_math::evaluate(function, &operands.map(Scalar::to_constant)).to_f64() as $float
            }
        }
    )*};
}

plain_reals!(f32 f64);

impl<T: Floating> Real for Val<T> {
    type Traced = Self;

    #[track_caller]
    fn of(x: f64) -> Self {
        Self::of_symbolic(CalleeSide::claim::<Self>("of").argument(0, x))
    }

    #[track_caller]
    fn to_real<S: Real>(self) -> S {
        S::of_symbolic(self.cast())
    }

    #[track_caller]
    fn to_index(self) -> usize {
        CalleeSide::claim::<Self>("to_index").answer(self.cast::<usize>())
    }

    #[track_caller]
    fn lookup(table: &Table<f64>, position: Self) -> Self {
        table.get(position.cast()).cast()
    }

    #[track_caller]
    fn of_symbolic(x: Val<f64>) -> Self {
        x.cast()
    }

    #[track_caller]
    fn apply_math<const N: usize>(function: Math, operands: [Self; N]) -> Self {
        Self::math(function, operands)
    }
}

/// An integer or a [`Real`]: the bound for a kernel that serves both. It is sealed.
pub trait Number:
    sealed::SealedNumber
    + NumAssign
    + NumCast
    + PartialOrd
    + Sum
    + Product
    + Debug
    + DeviceValue<Staged = <Self as Number>::TracedNumber>
{
    /// The symbolic form.
    #[doc(hidden)]
    type TracedNumber: Number<TracedNumber = Self::TracedNumber>;
}

mod sealed {
    pub trait SealedNumber {}
}

impl<R: Real> sealed::SealedNumber for R {}

impl<R: Real> Number for R {
    type TracedNumber = R::Traced;
}

macro_rules! integer_numbers {
    ($($integer:ty)*) => {$(
        impl sealed::SealedNumber for $integer {}

        impl sealed::SealedNumber for Val<$integer> {}

        impl Number for $integer {
            type TracedNumber = Val<$integer>;
        }

        impl Number for Val<$integer> {
            type TracedNumber = Self;
        }
    )*};
}

integer_numbers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
