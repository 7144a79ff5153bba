//! Arithmetic between arrays, and with numbers. Each result is [`Lazy`].

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use lanework_stage::value::convert;
use num_complex::Complex;

use super::expression::sealed::Sealed;
use super::lazy::at_caller;
use super::{ArrayBase, ArrayView, Expression, Lazy, Memory};
use crate::{DeviceValue, Staged};

/// Calls `$implement` with the generics, type and element of each kind of [`Expression`].
macro_rules! for_expressions {
    ($implement:ident!($($rest:tt)*)) => {
        $implement!([M: Memory<Element = T>,] &'a ArrayBase<M, N>; $($rest)*);
        $implement!([] ArrayView<'a, T, N>; $($rest)*);
        $implement!([] Lazy<'a, T, N>; $($rest)*);
    };
}

/// The right side of an operator whose left side is an array of `T`: another such array, or one `T`.
pub trait RightSide<'a, T: DeviceValue, const N: usize>: Sealed {
    /// `operator` of each element of `left` and the matching value of this.
    #[doc(hidden)]
    fn apply(
        self,
        left: Lazy<'a, T, N>,
        operator: impl Fn(Staged<T>, Staged<T>) -> Staged<T> + 'a,
    ) -> Lazy<'a, T, N>;
}

macro_rules! array_operand {
    ([$($generics:tt)*] $array:ty;) => {
        impl<'a, T: DeviceValue, $($generics)* const N: usize> RightSide<'a, T, N> for $array {
            fn apply(self, left: Lazy<'a, T, N>, operator: impl Fn(Staged<T>, Staged<T>) -> Staged<T> + 'a) -> Lazy<'a, T, N> {
                left.zip_as(self.lazy(), operator)
            }
        }

        impl<'a, T: DeviceValue, $($generics)* const N: usize> Neg for $array
        where
            Staged<T>: Neg<Output = Staged<T>>,
        {
            type Output = Lazy<'a, T, N>;

            fn neg(self) -> Self::Output {
                self.lazy().map_as(Neg::neg)
            }
        }
    };
}

for_expressions!(array_operand!());

macro_rules! array_operators {
    ([$($generics:tt)*] $array:ty; $trait:ident $method:ident) => {
        impl<'a, T: DeviceValue, $($generics)* Right: RightSide<'a, T, N>, const N: usize> $trait<Right> for $array
        where
            Staged<T>: $trait<Output = Staged<T>>,
        {
            type Output = Lazy<'a, T, N>;

            #[track_caller]
            fn $method(self, right: Right) -> Self::Output {
                right.apply(self.lazy(), at_caller(|left: Staged<T>, right| left.$method(right)))
            }
        }
    };
}

for_expressions!(array_operators!(Add add));
for_expressions!(array_operators!(Sub sub));
for_expressions!(array_operators!(Mul mul));
for_expressions!(array_operators!(Div div));
for_expressions!(array_operators!(Rem rem));

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Sealed for $number {}

        impl<'a, const N: usize> RightSide<'a, $number, N> for $number {
            fn apply(
                self,
                left: Lazy<'a, Self, N>,
                operator: impl Fn(Staged<Self>, Staged<Self>) -> Staged<Self> + 'a,
            ) -> Lazy<'a, Self, N> {
                left.map_as(move |element| operator(element, convert(self)))
            }
        }

        numbers!(@left $number: Add add Sub sub Mul mul Div div Rem rem);
    )*};
    (@left $number:ty: $($trait:ident $method:ident)*) => {$(
        numbers!(@one $number, $trait $method [M: Memory<Element = $number>,] &'a ArrayBase<M, N>);
        numbers!(@one $number, $trait $method [] ArrayView<'a, $number, N>);
        numbers!(@one $number, $trait $method [] Lazy<'a, $number, N>);
    )*};
    (@one $number:ty, $trait:ident $method:ident [$($generics:tt)*] $array:ty) => {
        impl<'a, $($generics)* const N: usize> $trait<$array> for $number {
            type Output = Lazy<'a, Self, N>;

            #[track_caller]
            fn $method(self, right: $array) -> Self::Output {
                RightSide::apply(self, right.lazy(), at_caller(|element, number: Staged<Self>| number.$method(element)))
            }
        }
    };
}

numbers!(f32, f64, Complex<f32>, Complex<f64>, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

/// A fault names the line of the user's that made a step of the chain, and none of this file.
pub(super) const FILE: &str = file!();
