//! Symbolic numbers: their operators and methods.

mod bytes;
mod choice;
mod float;
mod integer;
mod num_traits_impls;
mod numeric;
mod operators;
pub mod tag;

pub use choice::{Condition, branches, select};

use crate::value::Val;

/// Methods that are one expression, each documented by its namesake on one of Rust's numbers.
macro_rules! namesakes {
    ($($like:ident::$method:ident($x:ident $(, $arg:ident: $ty:ty)*) -> $result:ty $body:block)*) => {$(
        #[doc = concat!("As [`", stringify!($like), "::", stringify!($method), "`].")]
        #[track_caller]
        pub fn $method(self $(, $arg: $ty)*) -> $result {
            let $x = self;
            $body
        }
    )*};
}

/// Lets staged code call a function that works on symbolic values as it stands.
macro_rules! same_in_staged_code {
    ($name:ident $(<$($param:ident: $bound:path),*>)? ($($arg:ident: $ty:ty),*) -> $result:ty, <$($tied:ident),*> $both:path) => {
        $crate::symbolic::staged_twin!(
            fn $name $(<$($param: $bound),*>)? ($($arg: $ty),*) -> $result { $name($($arg),*) },
            <$($tied),*> $both => $both
        );
    };
}

/// Says what a call of the function of this name means in staged code.
///
/// A generic one ends with the signatures of the twin and of the plain function, from which a call infers the latter.
macro_rules! staged_twin {
    (
        fn $name:ident $(<$($param:ident: $bound:path),*>)? ($($arg:ident: $ty:ty),*) -> $result:ty $body:block
        $(, <$($tied:ident $(: $needs:path)?),*> $twin:path => $written:path)?
    ) => {
        #[doc(hidden)]
        #[allow(non_camel_case_types, reason = "it must have the function's name, so that `use` brings both")]
        pub enum $name {}

        impl $name {
            #[doc(hidden)]
            #[track_caller]
            pub fn __staged $(<$($param: $bound),*>)? ($($arg: $ty),*) -> $result $body

            #[doc(hidden)]
            #[track_caller]
            pub fn __twin<$($($tied $(: $needs)?,)*)? Twin $(: $twin)?, Written $(: $written)?>(twin: Twin, _: &Written) -> Twin {
                $crate::handover::expect_unhidden::<Self, Written>();
                twin
            }
        }
    };
}

pub(crate) use {namesakes, same_in_staged_code, staged_twin};
