//! `Result`, as a flag beside a value and an error.

use std::hash::BuildHasher;

use super::flow::{either, if_else};
use super::format::Message;
use super::option::{Fallible, FromFailure, StagedOption, methods_of};
use super::route::{Direct, LibraryType, Route};
use crate::trace::{Node, decide, keep};
use crate::value::{Concrete, Counterpart, Flatten, HasTwin, Held, Impure, Stageable, Symbolic, Val, all};

/// The staged form of `Result<T, E>`, with its methods.
#[derive(Clone, Copy, Debug)]
#[allow(non_snake_case, reason = "generated code names a variant's fields by the variant")]
pub struct StagedResult<T, E> {
    is_err: Val<bool>,
    /// Some value of its type even in an `Err`.
    pub Ok: (T,),
    /// Some value of its type even in an `Ok`.
    pub Err: (E,),
}

/// `Ok(value)`.
pub fn ok<T, E: Stageable>(value: T) -> StagedResult<T, E> {
    StagedResult::new(false.into(), value, E::blank())
}

/// `Err(error)`.
pub fn err<T: Stageable, E>(error: E) -> StagedResult<T, E> {
    StagedResult::new(true.into(), T::blank(), error)
}

#[allow(non_snake_case, missing_docs, reason = "patterns call these")]
impl<T, E> StagedResult<T, E> {
    /// `error` if `is_err` holds, and else `value`.
    pub fn new(is_err: Val<bool>, value: T, error: E) -> Self {
        Self { is_err, Ok: (value,), Err: (error,) }
    }

    pub fn __is_Ok(&self) -> Val<bool> {
        !self.is_err
    }

    pub fn __is_Err(&self) -> Val<bool> {
        self.is_err
    }
}

impl<T: Held, E: Held> StagedResult<T, E> {
    methods_of! { Result;
        fn is_ok(self) -> Val<bool> { !self.is_err }
        fn is_err(self) -> Val<bool> { self.is_err }
        fn is_ok_and(self, holds: impl FnOnce(T) -> Val<bool>) -> Val<bool> { self.ok().is_some_and(holds) }
        fn is_err_and(self, holds: impl FnOnce(E) -> Val<bool>) -> Val<bool> { self.err().is_some_and(holds) }
        fn ok(self) -> StagedOption<T> { StagedOption::new(!self.is_err, self.Ok.0) }
        fn err(self) -> StagedOption<E> { StagedOption::new(self.is_err, self.Err.0) }
        fn as_ref(self) -> StagedResult<&'static T, &'static E> {
            StagedResult::new(self.is_err, &*keep(self.Ok.0), &*keep(self.Err.0))
        }

        fn expect(self, message: &str) -> T {
            Message::default().text(message).assert(!self.is_err);
            self.Ok.0
        }
        fn expect_err(self, message: &str) -> E { self.err().expect(message) }
        fn unwrap(self) -> T { self.expect("called `Result::unwrap()` on an `Err` value") }
        fn unwrap_err(self) -> E { self.expect_err("called `Result::unwrap_err()` on an `Ok` value") }
        fn unwrap_or(self, default: T) -> T { self.ok().unwrap_or(default) }
        fn unwrap_or_else(self, default: impl FnOnce(E) -> T) -> T { self.map_or_else(default, |value| value) }
        fn unwrap_or_default(self) -> T where [T: Default] { self.unwrap_or(T::default()) }

        fn map<U: Held>(self, function: impl FnOnce(T) -> U) -> StagedResult<U, E> {
            StagedResult::new(self.is_err, self.ok().map(function).output(), self.Err.0)
        }
        fn map_err<F: Held>(self, function: impl FnOnce(E) -> F) -> StagedResult<T, F> {
            StagedResult::new(self.is_err, self.Ok.0, self.err().map(function).output())
        }
        fn map_or<U: Held>(self, default: U, function: impl FnOnce(T) -> U) -> U { self.ok().map_or(default, function) }
        fn map_or_else<U: Held>(self, default: impl FnOnce(E) -> U, function: impl FnOnce(T) -> U) -> U {
            if_else(self.is_err, || default(self.Err.0), || function(self.Ok.0))
        }

        fn and<U: Held>(self, other: StagedResult<U, E>) -> StagedResult<U, E> {
            StagedResult::new(self.is_err | other.is_err, other.Ok.0, either(self.is_err, self.Err.0, other.Err.0))
        }
        fn and_then<U: Held>(self, function: impl FnOnce(T) -> StagedResult<U, E>) -> StagedResult<U, E> {
            self.map_or_else(err, function)
        }
        fn or<F: Held>(self, other: StagedResult<T, F>) -> StagedResult<T, F> {
            StagedResult::new(self.is_err & other.is_err, self.unwrap_or(other.Ok.0), other.Err.0)
        }
        fn or_else<F: Held>(self, other: impl FnOnce(E) -> StagedResult<T, F>) -> StagedResult<T, F> {
            self.map_or_else(other, ok)
        }
    }
}

impl<T: Copy, E: Copy> Fallible for StagedResult<T, E> {
    type Output = T;

    fn has_failed(self) -> Val<bool> {
        self.is_err
    }

    fn output(self) -> T {
        self.Ok.0
    }

    fn of_output(output: T) -> Self
    where
        Self: Held,
    {
        Self { is_err: false.into(), Ok: (output,), ..Self::blank() }
    }
}

impl<T: Stageable, U, E: From<F>, F> FromFailure<StagedResult<U, F>> for StagedResult<T, E> {
    fn from_failure(failed: StagedResult<U, F>) -> Self {
        err(E::from(failed.Err.0))
    }
}

impl<T: PartialEq, E: PartialEq> PartialEq for StagedResult<T, E> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.is_err == other.is_err
            && if decide(self.is_err.0) { self.Err == other.Err } else { self.Ok == other.Ok }
    }
}

impl<T, E> LibraryType for StagedResult<T, E> {
    type Route<Marker: Route> = Direct;
}

// SAFETY: each field vouches for its own bytes.
unsafe impl<T: Stageable, E: Stageable> Stageable for StagedResult<T, E> {
    type Staged = StagedResult<T::Staged, E::Staged>;
    crate::__device_value_items!(@but_for_patterns ok(T::blank()); is_err: Val<bool>, Ok: (T,), Err: (E,));

    fn matches_pattern(&self, pattern: &Self) -> Node {
        all(if pattern.is_err.constant() == Some(true) {
            [self.is_err.0, self.Err.matches_pattern(&pattern.Err)]
        } else {
            [(!self.is_err).0, self.Ok.matches_pattern(&pattern.Ok)]
        })
    }
}

impl<T: Stageable, E: Stageable> Flatten for Result<T, E> {
    type Flat = (bool, T, E);

    fn flatten(self) -> Self::Flat {
        self.map_or_else(|error| (true, T::blank(), error), |value| (false, value, E::blank()))
    }

    fn unflatten((is_err, value, error): Self::Flat) -> Self {
        if is_err { Err(error) } else { Ok(value) }
    }
}

// SAFETY: its bytes are those of the flat form, and it is never `PLAIN`.
unsafe impl<T: Stageable, E: Stageable> Stageable for Result<T, E> {
    type Staged = StagedResult<T::Staged, E::Staged>;
    crate::__flattened_items!();
}

impl<T: Symbolic, E: Symbolic> Symbolic for StagedResult<T, E> {
    type Plain = Result<T::Plain, E::Plain>;
}

impl<T: Concrete, E: Concrete> Concrete for Result<T, E> {}

crate::value::counterparts!([T: Counterpart<Local>, E: Counterpart<Local>] Result<T, E> => StagedResult<T::Type, E::Type>;);

impl<T, E> HasTwin for Result<T, E> {
    type Purity = Impure;
    type Twin = StagedResult<T, E>;
}

/// The staged form of a `&str` that is an error: a hash of the text, which tells one from another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorText(Val<u64>);

impl ErrorText {
    /// That of a literal.
    pub fn new(text: &str) -> Self {
        Self(std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(text).into())
    }
}

// SAFETY: it is its one field.
unsafe impl Stageable for ErrorText {
    type Staged = Self;
    crate::__device_value_items!(Self(Val::default()); 0: Val<u64>);
}
