//! Ranges as values.

use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};

use super::lift::holds;
use super::place::{SliceIndex, TypedPlace};
use super::rounds::Cursor;
use super::route::{Direct, LibraryType, Route};
use super::sequence::{AnySequence, Iter, Sequence};
use crate::trace::Node;
use crate::value::{Compares, Concrete, Flatten, HasTwin, Held, Impure, Integer, Stageable, Val};

/// How a range ends.
pub trait Ending: Copy + 'static {
    /// Whether the bound belongs to the range.
    const IS_INCLUSIVE: bool = false;
    /// Whether it was written without one.
    const IS_OPEN: bool = false;
}

/// `start..end`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Before {}

/// `start..=end`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Through {}

/// `start..`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unending {}

impl Ending for Before {}

impl Ending for Through {
    const IS_INCLUSIVE: bool = true;
}

impl Ending for Unending {
    const IS_OPEN: bool = true;
}

/// The staged form of a range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StagedRange<T, End = Before> {
    /// The first value.
    pub start: T,
    /// The bound.
    pub end: T,
    ending: PhantomData<fn() -> End>,
}

/// `start..end`.
pub fn range<T>(start: T, end: T) -> StagedRange<T> {
    StagedRange { start, end, ending: PhantomData }
}

/// `start..=end`.
pub fn range_through<T>(start: T, end: T) -> StagedRange<T, Through> {
    StagedRange { start, end, ending: PhantomData }
}

/// `start..`.
pub fn range_from<T: Integer>(start: Val<T>) -> StagedRange<Val<T>, Unending> {
    StagedRange { start, end: !Val::least(), ending: PhantomData }
}

/// The start of `..end`.
pub fn least<T: Integer>() -> Val<T> {
    Val::least()
}

impl<T: PartialOrd, End: Ending> StagedRange<T, End> {
    fn reaches(&self, value: &T) -> bool {
        if End::IS_INCLUSIVE || End::IS_OPEN { *value <= self.end } else { *value < self.end }
    }

    /// As [`Range::contains`].
    #[track_caller]
    pub fn contains(&self, value: &T) -> Val<bool> {
        holds(|| self.start <= *value && self.reaches(value))
    }

    /// As [`Range::is_empty`].
    #[track_caller]
    pub fn is_empty(&self) -> Val<bool> {
        holds(|| !self.reaches(&self.start))
    }

    /// As [`RangeInclusive::start`].
    pub fn start(&self) -> &'static T
    where
        T: Copy,
    {
        crate::trace::keep(self.start)
    }

    /// As [`RangeInclusive::end`].
    pub fn end(&self) -> &'static T
    where
        T: Copy,
    {
        crate::trace::keep(self.end)
    }
}

impl<T: Integer, End: Ending> StagedRange<Val<T>, End> {
    fn length(self) -> Val<usize> {
        let distance = (self.end - self.start).cast_unsigned().cast::<usize>();
        self.start
            .at_most(self.end)
            .choose(distance.saturating_add(usize::from(End::IS_INCLUSIVE).into()), 0.into())
    }
}

impl<'a, T: Integer, End: Ending> Sequence<'a> for StagedRange<Val<T>, End> {
    type Item = Val<T>;

    fn items(self) -> Iter<'a, Val<T>> {
        let at = move |position: Val<usize>| self.start + position.cast::<T>();
        // A release build wraps around. No loop is likely to get that far with a wider counter.
        if End::IS_OPEN && T::TYPE.bits() <= 16 {
            return Iter::listed(usize::MAX.into(), at);
        }
        let items = Iter::listed(self.length(), at);
        if End::IS_INCLUSIVE {
            return items;
        }
        let cursor =
            move |first: usize| Cursor { position: at(first.into()).0, end: self.end.0, step: 1.into() };
        items.counted(cursor, |position: Node| Val::new(position))
    }

    fn pass_over(&mut self, count: Val<usize>) {
        let (has_more, next) = (count.below(self.length()), self.start + count.cast::<T>());
        if End::IS_OPEN && T::TYPE.bits() <= 16 {
            self.start = next;
        } else if End::IS_INCLUSIVE {
            (self.start, self.end) =
                (has_more.choose(next, Val::whole(1)), has_more.choose(self.end, Val::whole(0)));
        } else {
            self.start = has_more.choose(next, self.start.max(self.end));
        }
    }
}

impl<T: Integer, End: Ending> AnySequence<Val<T>> for StagedRange<Val<T>, End> {
    fn any_items<'a>(self) -> Iter<'a, Val<T>> {
        self.items()
    }
}

impl<End: Ending> StagedRange<Val<usize>, End> {
    /// The position after its last, in a slice of so many elements.
    pub(super) fn end_within(self, length: Val<usize>) -> Val<usize> {
        match (End::IS_OPEN, End::IS_INCLUSIVE) {
            (true, _) => length,
            (_, true) => self.end.saturating_add(1.into()),
            _ => self.end,
        }
    }
}

impl<T: Held, End: Ending> SliceIndex<T> for StagedRange<Val<usize>, End> {
    type Output = [T];

    fn place(self, slice: &TypedPlace<[T]>) -> TypedPlace<[T]> {
        slice.range(Some(self.start), Some(self.end_within(slice.length())))
    }
}

impl<T, End> LibraryType for StagedRange<T, End> {
    type Route<Marker: Route> = Direct;
}

// SAFETY: each field vouches for its own bytes.
unsafe impl<T: Stageable, End: Ending> Stageable for StagedRange<T, End> {
    type Staged = StagedRange<T::Staged, End>;
    crate::__device_value_items!(Self { start: T::blank(), end: T::blank(), ending: PhantomData }; start: T, end: T);
}

macro_rules! plain_ranges {
    ($($range:ident: $ending:ident, |$own:ident| $ends:expr, |$start:ident, $end:ident| $made:expr;)*) => {$(
        impl<T: Stageable> Flatten for $range<T> {
            type Flat = (T, T);

            fn flatten(self) -> (T, T) {
                let $own = self;
                $ends
            }

            fn unflatten(($start, $end): (T, T)) -> Self {
                $made
            }
        }

        // SAFETY: its bytes are those of the flat form, and it is never `PLAIN`.
        unsafe impl<T: Stageable> Stageable for $range<T> {
            type Staged = StagedRange<T::Staged, $ending>;
            crate::__flattened_items!();
        }

        impl<T: Concrete> Concrete for $range<T> {}

        crate::value::counterparts!([T: crate::value::Counterpart<Local>] $range<T> => StagedRange<T::Type, $ending>;);

        impl<T> HasTwin for $range<T> {
            type Purity = Impure;
            type Twin = StagedRange<T, $ending>;
        }
    )*};
}

plain_ranges! {
    Range: Before, |range| (range.start, range.end), |start, end| start..end;
    RangeInclusive: Through, |range| range.into_inner(), |start, end| start..=end;
}
