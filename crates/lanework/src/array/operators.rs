//! Arithmetic between arrays, and with numbers. Each result is [`Lazy`].

use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign, Mul,
    MulAssign, Neg, Not, Rem, RemAssign, Sub, SubAssign,
};
use std::panic::Location;

use lanework_stage::value::{convert, leaves};
use num_complex::Complex;

use super::axes::{AnyAxes, Axes, Broadcast};
use super::engine::ErasedChain;
use super::expression::sealed::Sealed;
use super::lazy::at_caller;
use super::{Array, ArrayBase, ArrayView, Expression, Lazy, Memory};
use crate::{Device, DeviceValue, Error, Staged, Writable};

/// Calls `$implement` for each kind of array of `$element`s with `$axes` axes: with its generics, its type, the lifetime
/// of what it borrows, and the method that makes a chain of it.
macro_rules! for_arrays {
    ($element:ident $axes:ident, $implement:ident!($($rest:tt)*)) => {
        $implement!([H: Memory<Element = $element>,] &'a ArrayBase<H, $axes>, 'a lazy; $($rest)*);
        $implement!([] ArrayView<'a, $element, $axes>, 'a lazy; $($rest)*);
        $implement!([] Lazy<'a, $element, $axes>, 'a lazy; $($rest)*);
        $implement!([] Array<$element, $axes>, 'static into_lazy; $($rest)*);
    };
}

/// Elements whose type stays when they meet an `Other`: one of their own type, or a real number for complex ones.
#[diagnostic::on_unimplemented(
    message = "an array of `{Self}` cannot be combined with `{Other}`",
    note = "convert one side with `cast` or `to_complex`"
)]
pub trait Absorbs<Other>: DeviceValue {}

impl<T: DeviceValue> Absorbs<T> for T {}
impl Absorbs<f32> for Complex<f32> {}
impl Absorbs<f64> for Complex<f64> {}

/// The right side of an operator whose left side has `N` axes and elements of `T`: an [`Expression`], one value, or an
/// [`Array`], which the result then keeps.
///
/// ```
/// use lanework::prelude::*;
///
/// let device = Device::best()?;
/// let mut matrix = Array::full(&device, [2, 2], 1.0f32)?;
/// let row = Array::upload(&device, [2], &[10.0, 20.0])?;
/// matrix += &row * 2.0;
/// assert_eq!((&matrix - 1.0).eval()?.to_vec()?, [20.0, 40.0, 20.0, 40.0]);
/// # Ok::<(), lanework::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be combined with an array of `{T}`",
    note = "pass a number, an array, a view or a chain"
)]
pub trait RightSide<'a, T: DeviceValue, const N: usize>: Sealed {
    /// The type of its own elements.
    type Item: DeviceValue;

    /// The [`Axes`] of the result.
    type Joint;

    /// It as a chain, whatever its axes.
    #[doc(hidden)]
    fn erased(self, device: &Device) -> Lazy<'a, Self::Item, 0>;
}

impl<V: DeviceValue> Sealed for V {
    type Loan = &'static ();
}

impl<T, const N: usize> Sealed for Array<T, N> {
    type Loan = &'static ();
}

impl<'a, T: Absorbs<V>, V: DeviceValue, const N: usize> RightSide<'a, T, N> for V {
    type Item = V;
    type Joint = <Axes<N> as Broadcast<AnyAxes>>::Joint;

    fn erased(self, device: &Device) -> Lazy<'a, V, 0> {
        Lazy::new(Ok(ErasedChain::constant(device.into(), leaves(self))))
    }
}

macro_rules! array_operand {
    ([$($generics:tt)*] $array:ty, $life:tt $lazy:ident;) => {
        impl<'a, T: Absorbs<V>, V: DeviceValue, $($generics)* const N: usize, const K: usize> RightSide<'a, T, N> for $array
        where
            Axes<N>: Broadcast<Axes<K>>,
        {
            type Item = V;
            type Joint = <Axes<N> as Broadcast<Axes<K>>>::Joint;

            fn erased(self, _: &Device) -> Lazy<'a, V, 0> {
                self.$lazy().erased()
            }
        }
    };
}

for_arrays!(V K, array_operand!());

macro_rules! unary_operator {
    ([$($generics:tt)*] $array:ty, $life:tt $lazy:ident; $trait:ident $method:ident) => {
        impl<'a, T: DeviceValue, $($generics)* const N: usize> $trait for $array
        where
            Staged<T>: $trait<Output = Staged<T>>,
        {
            type Output = Lazy<$life, T, N>;

            fn $method(self) -> Self::Output {
                self.$lazy().map_as($trait::$method)
            }
        }
    };
}

for_arrays!(T N, unary_operator!(Neg neg));
for_arrays!(T N, unary_operator!(Not not));

/// The side that tells how long an operator's result may live: the left, unless that borrows nothing.
macro_rules! borrower {
    ('static, $left:ty, $right:ty) => {
        $right
    };
    ($life:lifetime, $left:ty, $right:ty) => {
        $left
    };
}

macro_rules! binary_operator {
    ([$($generics:tt)*] $array:ty, $life:tt $lazy:ident; $trait:ident $method:ident) => {
        impl<'a, T: DeviceValue, $($generics)* Right, const N: usize, const M: usize> $trait<Right> for $array
        where
            Right: RightSide<'a, T, N, Joint = Axes<M>>,
            borrower!($life, Self, Right): Sealed<Loan = &'a ()>,
            Staged<T>: $trait<Staged<Right::Item>, Output = Staged<T>>,
        {
            type Output = Lazy<'a, T, M>;

            #[track_caller]
            fn $method(self, right: Right) -> Self::Output {
                let operator = at_caller(|left: Staged<T>, right: Staged<Right::Item>| left.$method(right));
                self.$lazy().with_operand(|device| right.erased(device), operator)
            }
        }
    };
}

impl<H: Memory + Writable<H::Element>, const N: usize> ArrayBase<H, N> {
    /// Stores the result of such an operator as `+=`. That returns nothing, so an error goes where a fault would.
    #[track_caller]
    fn store_or_spoil(&self, updated: Lazy<H::Element, N>, operator: &str) {
        let stored = match updated.source {
            Ok(chain) => chain.store_into(&self.view()),
            Err(error) => Err(error),
        };
        if let Err(error) = stored {
            let message = format!("`{operator}` at {} failed: {error}", Location::caller());
            self.memory.span().spoil(Error::new(error.kind(), message));
        }
    }
}

macro_rules! binary_operators {
    ($($trait:ident $method:ident $assign_trait:ident $assign:ident $symbol:literal;)*) => {$(
        for_arrays!(T N, binary_operator!($trait $method));

        /// An error, such as shapes that do not match, spoils the array as a fault does, and so reaches its reader.
        impl<'a, T: DeviceValue, H, Right, const N: usize> $assign_trait<Right> for ArrayBase<H, N>
        where
            H: Memory<Element = T> + Writable<T>,
            Right: RightSide<'a, T, N, Joint = Axes<N>>,
            Staged<T>: $trait<Staged<Right::Item>, Output = Staged<T>>,
        {
            #[track_caller]
            fn $assign(&mut self, right: Right) {
                let operator = at_caller(|left: Staged<T>, right: Staged<Right::Item>| left.$method(right));
                self.store_or_spoil(self.view().lazy().with_operand(|device| right.erased(device), operator), $symbol);
            }
        }
    )*};
}

binary_operators! {
    Add add AddAssign add_assign "+=";
    Sub sub SubAssign sub_assign "-=";
    Mul mul MulAssign mul_assign "*=";
    Div div DivAssign div_assign "/=";
    Rem rem RemAssign rem_assign "%=";
    BitAnd bitand BitAndAssign bitand_assign "&=";
    BitOr bitor BitOrAssign bitor_assign "|=";
    BitXor bitxor BitXorAssign bitxor_assign "^=";
}

macro_rules! number_on_the_left {
    ([$($generics:tt)*] $array:ty, $life:tt $lazy:ident; $number:ty, $trait:ident $method:ident) => {
        impl<'a, T: Absorbs<$number>, $($generics)* const N: usize> $trait<$array> for $number
        where
            Staged<$number>: $trait<Staged<T>, Output = Staged<T>>,
        {
            type Output = Lazy<$life, T, N>;

            #[track_caller]
            fn $method(self, right: $array) -> Self::Output {
                let operator = at_caller(|number: Staged<$number>, element: Staged<T>| {
                    <Staged<$number> as $trait<Staged<T>>>::$method(number, element)
                });
                right.$lazy().map_as(move |element| operator(convert(self), element))
            }
        }
    };
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        for_arrays!(T N, number_on_the_left!($number, Add add));
        for_arrays!(T N, number_on_the_left!($number, Sub sub));
        for_arrays!(T N, number_on_the_left!($number, Mul mul));
        for_arrays!(T N, number_on_the_left!($number, Div div));
        for_arrays!(T N, number_on_the_left!($number, Rem rem));
    )*};
}

numbers!(f32, f64, Complex<f32>, Complex<f64>, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
#[cfg(feature = "half")]
numbers!(half::f16, half::bf16);

/// See [`MACHINERY`](super::MACHINERY).
pub(super) const FILE: &str = file!();
