//! `Ordering`, as two flags, so that a test of one is just a comparison.

use std::cmp::{Ordering, Reverse};

use super::flow::{either, if_else};
use super::lift::{Castable, Lift, compared};
use super::option::methods_of;
use super::route::{Direct, LibraryType, OrderedCompound, Route};
use crate::trace::{Node, decide};
use crate::value::{Compares, Concrete, Flatten, Floating, HasTwin, Impure, Pure, Stageable, Symbolic, Val};

/// The staged form of [`Ordering`], with its methods.
#[derive(Clone, Copy, Debug)]
pub struct StagedOrdering {
    is_less: Val<bool>,
    is_greater: Val<bool>,
}

impl StagedOrdering {
    methods_of! { Ordering;
        fn is_lt(self) -> Val<bool> { self.is_less }
        fn is_gt(self) -> Val<bool> { self.is_greater }
        fn is_le(self) -> Val<bool> { !self.is_greater }
        fn is_ge(self) -> Val<bool> { !self.is_less }
        fn is_ne(self) -> Val<bool> { self.is_less | self.is_greater }
        fn is_eq(self) -> Val<bool> { !self.is_ne() }
        fn reverse(self) -> Self { Self { is_less: self.is_greater, is_greater: self.is_less } }
        fn then(self, next: Self) -> Self { either(self.is_ne(), self, next) }
        fn then_with(self, next: impl FnOnce() -> Self) -> Self { if_else(self.is_ne(), || self, next) }
    }

    /// `a.cmp(b)`.
    #[track_caller]
    pub fn of<T: Ord>(a: &T, b: &T) -> Self {
        compared(|| Lift(a.cmp(b)).lift())
    }

    /// `Less` if `is_less` holds, and else `Greater`.
    pub(super) fn less_if(is_less: Val<bool>) -> Self {
        Self { is_less, is_greater: !is_less }
    }
}

impl<T: Floating> Val<T> {
    /// As [`f64::total_cmp`].
    #[track_caller]
    pub fn total_cmp(&self, other: &Self) -> StagedOrdering {
        let key = |x: &Self| {
            let bits = x.to_bits().cast_signed();
            let flipped = (bits >> Val::from(T::TYPE.bits() - 1)).cast_unsigned() >> Val::from(1u32);
            bits ^ flipped.cast()
        };
        let (own, other) = (key(self), key(other));
        StagedOrdering { is_less: own.below(other), is_greater: other.below(own) }
    }
}

impl PartialEq for StagedOrdering {
    #[track_caller]
    fn eq(&self, other: &Self) -> bool {
        decide(self.matches_pattern(other))
    }
}

impl Eq for StagedOrdering {}

impl PartialOrd for StagedOrdering {
    #[track_caller]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for StagedOrdering {
    #[track_caller]
    fn cmp(&self, other: &Self) -> Ordering {
        Val::<i8>::new(self.number()).cmp(&Val::new(other.number()))
    }
}

impl OrderedCompound for StagedOrdering {}

impl Castable for StagedOrdering {
    fn number(self) -> Node {
        (self.is_greater.cast::<i8>() - self.is_less.cast::<i8>()).0
    }
}

impl LibraryType for StagedOrdering {
    type Route<Marker: Route> = Direct;
}

// SAFETY: each field vouches for its own bytes.
unsafe impl Stageable for StagedOrdering {
    type Staged = Self;
    crate::__device_value_items!(
        @but_for_patterns Self { is_less: false.into(), is_greater: false.into() };
        is_less: Val<bool>, is_greater: Val<bool>
    );

    fn matches_pattern(&self, pattern: &Self) -> Node {
        match (pattern.is_less.constant(), pattern.is_greater.constant()) {
            (Some(true), _) => self.is_less.0,
            (_, Some(true)) => self.is_greater.0,
            _ => (!(self.is_less ^ pattern.is_less | self.is_greater ^ pattern.is_greater)).0,
        }
    }
}

impl Flatten for Ordering {
    type Flat = (bool, bool);

    fn flatten(self) -> (bool, bool) {
        (self.is_lt(), self.is_gt())
    }

    fn unflatten((is_less, is_greater): (bool, bool)) -> Self {
        is_greater.cmp(&is_less)
    }
}

// SAFETY: its bytes are those of the flat form, and it is never `PLAIN`.
unsafe impl Stageable for Ordering {
    type Staged = StagedOrdering;
    crate::__flattened_items!();
}

impl Symbolic for StagedOrdering {
    type Plain = Ordering;
}

impl Concrete for Ordering {}

impl HasTwin for Ordering {
    type Purity = Impure;
    type Twin = StagedOrdering;
}

crate::value::counterparts!([] Ordering => StagedOrdering;);

// SAFETY: it is its one field.
unsafe impl<T: Stageable> Stageable for Reverse<T> {
    type Staged = Reverse<T::Staged>;
    crate::__device_value_items!(Self(T::blank()); 0: T);
}

impl<T> HasTwin for Reverse<T> {
    type Purity = Pure;
    type Twin = Self;
}
