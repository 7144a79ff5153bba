//! Arrays, tuples, markers and complex numbers.

use std::marker::PhantomData;
use std::ops::Range;

use lanework_ir::Type;
use num_complex::Complex;

use super::{Concrete, DeviceValue, HasTwin, Layout, Pure, Symbolic};
use crate::trace::Node;

// SAFETY: an array is its elements, end to end.
unsafe impl<T: DeviceValue, const N: usize> DeviceValue for [T; N] {
    type Staged = [T::Staged; N];
    const SYMBOLIC: bool = T::SYMBOLIC;
    const PLAIN: bool = T::PLAIN;
    const LEAVES: usize = N * T::LEAVES;

    #[inline]
    fn write_bytes(&self, out: &mut [u8]) {
        for (index, element) in self.iter().enumerate() {
            element.write_bytes(&mut out[index * size_of::<T>()..][..size_of::<T>()]);
        }
    }

    fn is_valid(bytes: &[u8]) -> bool {
        T::PLAIN || (0..N).all(|index| T::is_valid(&bytes[index * size_of::<T>()..][..size_of::<T>()]))
    }

    fn fields(base: usize, out: &mut Vec<(u32, Type)>) {
        (0..N).for_each(|index| T::fields(base + index * size_of::<T>(), out));
    }

    fn blank() -> Self {
        [T::blank(); N]
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Node)) {
        self.iter_mut().for_each(|element| element.visit(visit));
    }

    fn visit_range(&mut self, leaves: Range<usize>, visit: &mut dyn FnMut(&mut Node)) {
        if leaves.is_empty() {
            return;
        }
        let touched = self.iter_mut().enumerate().take(leaves.end.div_ceil(T::LEAVES));
        for (index, element) in touched.skip(leaves.start / T::LEAVES) {
            let first = index * T::LEAVES;
            element.visit_range(leaves.start.saturating_sub(first)..T::LEAVES.min(leaves.end - first), visit);
        }
    }

    fn cell_layout() -> Layout {
        T::cell_layout()
    }
}

impl<T: Symbolic, const N: usize> Symbolic for [T; N] {
    type Plain = [T::Plain; N];
}

impl<T: Concrete, const N: usize> Concrete for [T; N] {}

impl<T, const N: usize> HasTwin for [T; N] {
    type Purity = Pure;
    type Twin = Self;
}

/// The items of [`DeviceValue`] for a struct or tuple: a blank value, then each field with its type.
#[doc(hidden)]
#[macro_export]
macro_rules! __device_value_items {
    ($blank:expr; $($field:tt: $ty:ty),*) => {
        const SYMBOLIC: bool = false $(|| <$ty as $crate::DeviceValue>::SYMBOLIC)*;
        const PLAIN: bool = ::core::mem::size_of::<Self>() == 0 $(+ ::core::mem::size_of::<$ty>())*
            $(&& <$ty as $crate::DeviceValue>::PLAIN)*;
        const LEAVES: usize = 0 $(+ <$ty as $crate::DeviceValue>::LEAVES)*;

        #[inline]
        fn write_bytes(&self, _out: &mut [u8]) {
            $($crate::DeviceValue::write_bytes(
                &self.$field,
                &mut _out[::core::mem::offset_of!(Self, $field)..][..::core::mem::size_of::<$ty>()],
            );)*
        }

        #[inline]
        fn is_valid(_bytes: &[u8]) -> bool {
            true $(&& <$ty as $crate::DeviceValue>::is_valid(
                &_bytes[::core::mem::offset_of!(Self, $field)..][..::core::mem::size_of::<$ty>()],
            ))*
        }

        #[inline]
        fn fields(_base: usize, _out: &mut ::std::vec::Vec<(u32, $crate::Type)>) {
            $(<$ty as $crate::DeviceValue>::fields(_base + ::core::mem::offset_of!(Self, $field), _out);)*
        }

        #[inline]
        fn blank() -> Self {
            $blank
        }

        #[inline]
        fn visit(&mut self, _visit: &mut dyn FnMut(&mut $crate::trace::Node)) {
            $($crate::DeviceValue::visit(&mut self.$field, _visit);)*
        }
    };
}

macro_rules! tuples {
    ($(($($field:tt $ty:ident)*))*) => {$(
        // SAFETY: the offsets are rustc's, and each field vouches for its own bytes.
        unsafe impl<$($ty: DeviceValue),*> DeviceValue for ($($ty,)*) {
            type Staged = ($($ty::Staged,)*);
            __device_value_items!(($($ty::blank(),)*); $($field: $ty),*);
        }

        impl<$($ty: Symbolic),*> Symbolic for ($($ty,)*) {
            type Plain = ($($ty::Plain,)*);
        }

        impl<$($ty: Concrete),*> Concrete for ($($ty,)*) {}

        impl<$($ty),*> HasTwin for ($($ty,)*) {
            type Purity = Pure;
            type Twin = Self;
        }
    )*};
}

tuples! {
    ()
    (0 A)
    (0 A 1 B)
    (0 A 1 B 2 C)
    (0 A 1 B 2 C 3 D)
    (0 A 1 B 2 C 3 D 4 E)
    (0 A 1 B 2 C 3 D 4 E 5 F)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K)
    (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J 10 K 11 L)
}

// SAFETY: it has no bytes.
unsafe impl<T: ?Sized + Send + Sync + 'static> DeviceValue for PhantomData<T> {
    type Staged = Self;
    __device_value_items!(PhantomData;);
}

impl<T: ?Sized + Send + Sync + 'static> Symbolic for PhantomData<T> {
    type Plain = Self;
}

impl<T: ?Sized> HasTwin for PhantomData<T> {
    type Purity = Pure;
    type Twin = Self;
}

// SAFETY: the offsets are rustc's, and each part vouches for its own bytes.
unsafe impl<T: DeviceValue> DeviceValue for Complex<T> {
    type Staged = Complex<T::Staged>;
    __device_value_items!(Complex::new(T::blank(), T::blank()); re: T, im: T);
}

impl<T: Symbolic> Symbolic for Complex<T> {
    type Plain = Complex<T::Plain>;
}

impl<T: Concrete> Concrete for Complex<T> {}

impl<T> HasTwin for Complex<T> {
    type Purity = Pure;
    type Twin = Self;
}
