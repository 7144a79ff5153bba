//! Symbolic numbers: their operators and methods.

mod choice;
mod float;
mod integer;
mod num_traits_impls;
mod numeric;
mod operators;
pub mod tag;

pub use choice::{Condition, branches, select};

use crate::value::Val;

/// Lets staged code call a function that works on symbolic values as it stands.
macro_rules! same_in_staged_code {
    ($name:ident $(<$($param:ident: $bound:path),*>)? ($($arg:ident: $ty:ty),*) -> $result:ty) => {
        $crate::symbolic::staged_twin!(fn $name $(<$($param: $bound),*>)? ($($arg: $ty),*) -> $result { $name($($arg),*) });
    };
}

/// Says what a call of the function of this name means in staged code.
macro_rules! staged_twin {
    (fn $name:ident $(<$($param:ident: $bound:path),*>)? ($($arg:ident: $ty:ty),*) -> $result:ty $body:block) => {
        #[doc(hidden)]
        #[allow(non_camel_case_types, reason = "it must have the function's name, so that `use` brings both")]
        pub enum $name {}

        impl $name {
            #[doc(hidden)]
            #[track_caller]
            pub fn __staged $(<$($param: $bound),*>)? ($($arg: $ty),*) -> $result $body
        }
    };
}

pub(crate) use {same_in_staged_code, staged_twin};
