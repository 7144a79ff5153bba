//! `Option`, as a flag beside a value.

use std::cmp::Ordering;

use super::flow::{either, if_else};
use super::format::Message;
use super::result::{StagedResult, err, ok};
use super::route::{Direct, LibraryType, Route};
use super::sequence::{IntoSequence, Iter};
use super::views::assigned;
use crate::trace::{Node, decide, keep};
use crate::value::{Concrete, Counterpart, Flatten, HasTwin, Held, Impure, Stageable, Symbolic, Val};

/// The staged form of `Option<T>`, with its methods. Like every staged enum, it has a field for each variant.
#[derive(Clone, Copy, Debug)]
#[allow(non_snake_case, reason = "generated code names a variant's fields by the variant")]
pub struct StagedOption<T> {
    is_some: Val<bool>,
    /// Some value of its type even in a `None`.
    pub Some: (T,),
}

/// `Some(value)`.
pub fn some<T>(value: T) -> StagedOption<T> {
    StagedOption::new(true.into(), value)
}

/// `None`.
pub fn none<T: Stageable>() -> StagedOption<T> {
    StagedOption::new(false.into(), T::blank())
}

/// What `?` applies to.
#[diagnostic::on_unimplemented(message = "in device code `?` needs an `Option` or a `Result`")]
pub trait Fallible: Copy {
    /// What it gives.
    type Output;

    /// Whether it returns.
    fn has_failed(self) -> Val<bool>;

    /// What it gives otherwise.
    fn output(self) -> Self::Output;

    /// One that gives `output`.
    fn of_output(output: Self::Output) -> Self
    where
        Self: Held;
}

/// What `?` returns for a `Failed`.
#[diagnostic::on_unimplemented(
    message = "`?` cannot convert this error in device code",
    note = "mark the `impl From` for the error with `#[device]`"
)]
pub trait FromFailure<Failed> {
    /// That value.
    fn from_failure(failed: Failed) -> Self;
}

impl<T: Copy> Fallible for StagedOption<T> {
    type Output = T;

    fn has_failed(self) -> Val<bool> {
        !self.is_some
    }

    fn output(self) -> T {
        self.Some.0
    }

    fn of_output(output: T) -> Self {
        some(output)
    }
}

impl<T: Stageable, U> FromFailure<StagedOption<U>> for StagedOption<T> {
    fn from_failure(_: StagedOption<U>) -> Self {
        none()
    }
}

#[allow(non_snake_case, missing_docs, reason = "patterns call these")]
impl<T> StagedOption<T> {
    /// `value`, if `is_some` holds.
    pub fn new(is_some: Val<bool>, value: T) -> Self {
        Self { is_some, Some: (value,) }
    }

    pub fn __is_Some(&self) -> Val<bool> {
        self.is_some
    }

    pub fn __is_None(&self) -> Val<bool> {
        !self.is_some
    }
}

/// Methods that are documented by their namesakes on one of Rust's types.
macro_rules! methods_of {
    ($like:ident; $(fn $name:ident $(<$($param:ident $(: $bound:path)?),*>)? ($($input:tt)*) $(-> $result:ty)?
        $(where [$($predicates:tt)*])? $body:block)*) => {$(
        #[doc = concat!("As [`", stringify!($like), "::", stringify!($name), "`].")]
        #[track_caller]
        #[allow(clippy::should_implement_trait, clippy::wrong_self_convention, reason = "the names are Rust's")]
        pub fn $name $(<$($param $(: $bound)?),*>)? ($($input)*) $(-> $result)? $(where $($predicates)*)? $body
    )*};
}
pub(super) use methods_of;

impl<T: Held> StagedOption<T> {
    methods_of! { Option;
        fn is_some(self) -> Val<bool> { self.is_some }
        fn is_none(self) -> Val<bool> { !self.is_some }
        fn is_some_and(self, holds: impl FnOnce(T) -> Val<bool>) -> Val<bool> { self.map_or(false.into(), holds) }
        fn is_none_or(self, holds: impl FnOnce(T) -> Val<bool>) -> Val<bool> { self.map_or(true.into(), holds) }
        fn as_ref(self) -> StagedOption<&'static T> { StagedOption::new(self.is_some, &*keep(self.Some.0)) }

        fn iter(self) -> Iter<'static, &'static T> where [T: 'static] { self.as_ref().into_sequence() }

        fn expect(self, message: &str) -> T {
            Message::default().text(message).assert(self.is_some);
            self.Some.0
        }
        fn unwrap(self) -> T { self.expect("called `Option::unwrap()` on a `None` value") }
        fn unwrap_or(self, default: T) -> T { either(self.is_some, self.Some.0, default) }
        fn unwrap_or_else(self, default: impl FnOnce() -> T) -> T { self.map_or_else(default, |value| value) }
        fn unwrap_or_default(self) -> T where [T: Default] { self.unwrap_or(T::default()) }

        fn map<U: Held>(self, function: impl FnOnce(T) -> U) -> StagedOption<U> {
            StagedOption::new(self.is_some, self.map_or_else(U::blank, function))
        }
        fn map_or<U: Held>(self, default: U, function: impl FnOnce(T) -> U) -> U {
            self.map_or_else(|| default, function)
        }
        fn map_or_else<U: Held>(self, default: impl FnOnce() -> U, function: impl FnOnce(T) -> U) -> U {
            if_else(self.is_some, || function(self.Some.0), default)
        }
        fn inspect(self, look: impl FnOnce(&T)) -> Self {
            self.map_or((), |value| look(&value));
            self
        }
        fn ok_or<E: Held>(self, error: E) -> StagedResult<T, E> { StagedResult::new(!self.is_some, self.Some.0, error) }
        fn ok_or_else<E: Held>(self, error: impl FnOnce() -> E) -> StagedResult<T, E> {
            self.map_or_else(|| err(error()), ok)
        }

        fn and<U: Held>(self, other: StagedOption<U>) -> StagedOption<U> {
            StagedOption::new(self.is_some & other.is_some, other.Some.0)
        }
        fn and_then<U: Held>(self, function: impl FnOnce(T) -> StagedOption<U>) -> StagedOption<U> {
            self.map_or_else(none, function)
        }
        fn filter(self, holds: impl FnOnce(&'static T) -> Val<bool>) -> Self where [T: 'static] {
            Self::new(self.is_some_and(|value| holds(keep(value))), self.Some.0)
        }
        fn or(self, other: Self) -> Self { either(self.is_some, self, other) }
        fn or_else(self, other: impl FnOnce() -> Self) -> Self { self.map_or_else(other, some) }
        fn min(self, other: Self) -> Self where [T: Ord] { super::standard::min(self, other) }
        fn max(self, other: Self) -> Self where [T: Ord] { super::standard::max(self, other) }
        fn xor(self, other: Self) -> Self { Self::new(self.is_some ^ other.is_some, self.or(other).Some.0) }
        fn zip<U: Held>(self, other: StagedOption<U>) -> StagedOption<(T, U)> {
            self.and(StagedOption::new(other.is_some, (self.Some.0, other.Some.0)))
        }

        fn take(&mut self) -> Self { std::mem::replace(self, Self::new(false.into(), self.Some.0)) }
        fn replace(&mut self, value: T) -> Self { std::mem::replace(self, assigned(*self, some(value))) }
        fn insert(&mut self, value: T) -> &'static T {
            self.replace(value);
            keep(value)
        }
        fn get_or_insert(&mut self, value: T) -> &'static T { self.insert(self.unwrap_or(value)) }
        fn get_or_insert_with(&mut self, value: impl FnOnce() -> T) -> &'static T {
            self.insert(self.unwrap_or_else(value))
        }
    }
}

impl<T: Held> StagedOption<&T> {
    methods_of! { Option;
        fn copied(self) -> StagedOption<T> { StagedOption::new(self.is_some, *self.Some.0) }
        fn cloned(self) -> StagedOption<T> { self.map(T::clone) }
    }
}

impl<T: Held> StagedOption<StagedOption<T>> {
    methods_of! { Option;
        fn flatten(self) -> StagedOption<T> { self.and(self.Some.0) }
    }
}

impl<A: Held, B: Held> StagedOption<(A, B)> {
    methods_of! { Option;
        fn unzip(self) -> (StagedOption<A>, StagedOption<B>) {
            let (first, second) = self.Some.0;
            (StagedOption::new(self.is_some, first), StagedOption::new(self.is_some, second))
        }
    }
}

impl<T: Held, E: Held> StagedOption<StagedResult<T, E>> {
    methods_of! { Option;
        fn transpose(self) -> StagedResult<StagedOption<T>, E> { self.map_or(ok(none()), |result| result.map(some)) }
    }
}

impl Val<bool> {
    methods_of! { bool;
        fn then<T: Held>(self, value: impl FnOnce() -> T) -> StagedOption<T> {
            StagedOption::new(self, if_else(self, value, T::blank))
        }
        fn then_some<T>(self, value: T) -> StagedOption<T> { StagedOption::new(self, value) }
    }
}

impl<T: Stageable> Default for StagedOption<T> {
    fn default() -> Self {
        none()
    }
}

impl<T> From<T> for StagedOption<T> {
    fn from(value: T) -> Self {
        some(value)
    }
}

impl<T> StagedOption<T> {
    /// Branches on the variant, as plain Rust does inside a comparison.
    #[track_caller]
    fn decided(&self) -> Option<&T> {
        decide(self.is_some.0).then_some(&self.Some.0)
    }
}

impl<T: PartialEq> PartialEq for StagedOption<T> {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        self.decided() == other.decided()
    }
}

impl<T: PartialOrd> PartialOrd for StagedOption<T> {
    #[track_caller]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.decided().partial_cmp(&other.decided())
    }
}

impl<T: Eq> Eq for StagedOption<T> {}

impl<T: Ord> Ord for StagedOption<T> {
    #[track_caller]
    fn cmp(&self, other: &Self) -> Ordering {
        self.decided().cmp(&other.decided())
    }
}

impl<T> LibraryType for StagedOption<T> {
    type Route<Marker: Route> = Direct;
}

// SAFETY: each field vouches for its own bytes.
unsafe impl<T: Stageable> Stageable for StagedOption<T> {
    type Staged = StagedOption<T::Staged>;
    crate::__device_value_items!(@but_for_patterns none(); is_some: Val<bool>, Some: (T,));

    fn matches_pattern(&self, pattern: &Self) -> Node {
        let fields = || self.Some.matches_pattern(&pattern.Some);
        if pattern.is_some.constant() == Some(true) {
            crate::value::all([self.is_some.0, fields()])
        } else {
            (!self.is_some).0
        }
    }
}

impl<T: Stageable> Flatten for Option<T> {
    type Flat = (bool, T);

    fn flatten(self) -> (bool, T) {
        (self.is_some(), self.unwrap_or_else(T::blank))
    }

    fn unflatten((is_some, value): (bool, T)) -> Self {
        is_some.then_some(value)
    }
}

// SAFETY: its bytes are those of the flat form, and it is never `PLAIN`.
unsafe impl<T: Stageable> Stageable for Option<T> {
    type Staged = StagedOption<T::Staged>;
    crate::__flattened_items!();
}

impl<T: Symbolic> Symbolic for StagedOption<T> {
    type Plain = Option<T::Plain>;
}

impl<T: Concrete> Concrete for Option<T> {}

crate::value::counterparts!([T: Counterpart<Local>] Option<T> => StagedOption<T::Type>;);

impl<T> HasTwin for Option<T> {
    type Purity = Impure;
    type Twin = StagedOption<T>;
}
