//! Ranges, slices and their adapters as staged code iterates over them: by position, never by `next`.

use std::borrow::Borrow;
use std::iter::{Product, Sum};

use bumpalo::Bump;

use super::place::TypedPlace;
use super::rounds::{Cursor, Round, Rounds};
use super::storage::{PlaceAccess, Slice, State, StoredValue};
use crate::trace::Node;
use crate::value::{Compares, Integer};
use crate::{DeviceValue, Val};

/// The staged form of an iterator. The adapters mean what they mean on [`Iterator`].
#[diagnostic::on_unimplemented(
    message = "device code cannot iterate over `{Self}`",
    note = "iterate over a range, an array or a slice"
)]
pub trait Sequence: Sized {
    /// What it yields.
    type Item;

    /// The number of items.
    #[track_caller]
    fn length(&self) -> Val<usize>;

    /// The item at a position below the length.
    #[track_caller]
    fn at(&self, position: Val<usize>) -> Self::Item;

    /// The counter of a loop that starts at position `first`.
    #[track_caller]
    fn cursor(&self, first: usize) -> Cursor {
        Cursor { position: Node::of(first), end: self.length().0, step: 1.into() }
    }

    /// The item where a [`cursor`](Self::cursor) stands.
    #[track_caller]
    fn at_cursor(&self, position: Node) -> Self::Item {
        self.at(Val::new(position))
    }

    /// See [`Iterator::rev`].
    fn rev(self) -> impl Sequence<Item = Self::Item> {
        let length = self.length();
        Listed(length, move |position| self.at(length - 1 - position))
    }

    /// See [`Iterator::step_by`].
    #[track_caller]
    fn step_by(self, step: Val<usize>) -> impl Sequence<Item = Self::Item> {
        step.differs(0.into()).or_panic("`step_by` needs a step above 0");
        StepBy(self, step)
    }

    /// See [`Iterator::take`].
    fn take(self, count: Val<usize>) -> impl Sequence<Item = Self::Item> {
        Listed(self.length().min(count), move |position| self.at(position))
    }

    /// See [`Iterator::skip`].
    fn skip(self, count: Val<usize>) -> impl Sequence<Item = Self::Item> {
        Listed(self.length().saturating_sub(count), move |position| self.at(position + count))
    }

    /// See [`Iterator::enumerate`].
    fn enumerate(self) -> impl Sequence<Item = (Val<usize>, Self::Item)> {
        Listed(self.length(), move |position| (position, self.at(position)))
    }

    /// See [`Iterator::zip`].
    fn zip<S: Sequence>(self, other: S) -> impl Sequence<Item = (Self::Item, S::Item)> {
        Listed(self.length().min(other.length()), move |position| (self.at(position), other.at(position)))
    }

    /// See [`Iterator::map`].
    fn map<T>(self, function: impl Fn(Self::Item) -> T) -> impl Sequence<Item = T> {
        Listed(self.length(), move |position| function(self.at(position)))
    }

    /// See [`Iterator::copied`].
    fn copied<'a, T: Copy + 'a>(self) -> impl Sequence<Item = T>
    where
        Self: Sequence<Item = &'a T>,
    {
        self.map(|item| *item)
    }

    /// See [`Iterator::fold`].
    #[track_caller]
    fn fold<T: DeviceValue>(self, mut total: T, combine: impl Fn(T, Self::Item) -> T) -> T {
        let mut rounds = For::begin(self, false);
        while let Some(item) = rounds.next(&mut [&mut total]) {
            total = combine(total, item);
            rounds.proceed(&mut [&mut total]);
        }
        rounds.end(&mut [&mut total]);
        total
    }

    /// See [`Iterator::sum`].
    #[track_caller]
    fn sum<T: DeviceValue + Sum>(self) -> T
    where
        Self::Item: Borrow<T>,
    {
        self.fold(T::sum([].into_iter()), |total, item| T::sum([total, *item.borrow()].into_iter()))
    }

    /// See [`Iterator::product`].
    #[track_caller]
    fn product<T: DeviceValue + Product>(self) -> T
    where
        Self::Item: Borrow<T>,
    {
        self.fold(T::product([].into_iter()), |total, item| T::product([total, *item.borrow()].into_iter()))
    }

    /// See [`Iterator::any`].
    #[track_caller]
    fn any(self, holds: impl Fn(Self::Item) -> Val<bool>) -> Val<bool> {
        let mut found = Val::from(false);
        let mut rounds = For::begin(self, true);
        while let Some(item) = rounds.next(&mut [&mut found]) {
            let mut branch = super::flow::Branch::begin(holds(item), &mut []);
            if branch.needs_first() {
                rounds.leave((), &mut [&mut Val::from(true)]);
            }
            if branch.needs_second(&mut []) {
                branch.leave((), &mut []);
            }
            if branch.end(&mut []).is_some() {
                rounds.proceed(&mut [&mut found]);
            }
        }
        rounds.end(&mut [&mut found]);
        found
    }

    /// See [`Iterator::all`].
    #[track_caller]
    fn all(self, holds: impl Fn(Self::Item) -> Val<bool>) -> Val<bool> {
        !self.any(|item| !holds(item))
    }
}

/// A `for` loop.
pub struct For<S>(S, Rounds);

impl<S: Sequence> For<S> {
    /// Starts a loop whose body has a `break` or `continue` if `has_jumps`.
    pub fn begin(sequence: S, has_jumps: bool) -> Self {
        Self(sequence, Rounds::begin(has_jumps))
    }

    /// The item to trace the body with, while there is one.
    #[track_caller]
    pub fn next(&mut self, state: State) -> Option<S::Item> {
        Some(match self.1.next(state, &|| self.0.length(), &|first| self.0.cursor(first))? {
            Round::Unrolled(number) => self.0.at(number.into()),
            Round::Rolled(position) => self.0.at_cursor(position),
        })
    }

    /// `continue`, or the end of the body.
    #[track_caller]
    pub fn proceed(&mut self, state: State) {
        self.1.proceed(state);
    }

    /// `break`.
    #[track_caller]
    pub fn leave(&mut self, (): (), state: State) {
        self.1.leave(state);
    }

    /// Closes it.
    #[track_caller]
    pub fn end(self, state: State) -> Option<()> {
        self.1.end(state)
    }
}

/// So many items, each made from its position.
struct Listed<F>(Val<usize>, F);

impl<T, F: Fn(Val<usize>) -> T> Sequence for Listed<F> {
    type Item = T;

    fn length(&self) -> Val<usize> {
        self.0
    }

    fn at(&self, position: Val<usize>) -> T {
        self.1(position)
    }
}

struct StepBy<S>(S, Val<usize>);

impl<S: Sequence> Sequence for StepBy<S> {
    type Item = S::Item;

    fn length(&self) -> Val<usize> {
        // `step_by` has checked the step, and an unchecked division costs nothing when it is not used.
        let (length, step) = (self.0.length(), self.1);
        length.equals(0.into()).choose(0.into(), (length - 1).binary(lanework_ir::Binary::Div, step) + 1)
    }

    fn at(&self, position: Val<usize>) -> S::Item {
        self.0.at(position * self.1)
    }

    fn cursor(&self, first: usize) -> Cursor {
        let inner = self.0.cursor(first * self.1.constant().unwrap_or(0));
        let is_single = inner.step.constant() == Some(1);
        Cursor { step: if is_single { self.1 } else { inner.step.saturating_mul(self.1) }, ..inner }
    }

    fn at_cursor(&self, position: Node) -> S::Item {
        self.0.at_cursor(position)
    }
}

/// `start..end`, or `start..=end`.
#[derive(Clone, Copy)]
pub struct StagedRange<T> {
    /// The first value.
    pub start: T,
    /// The bound.
    pub end: T,
    /// Whether the bound belongs to the range.
    pub inclusive: bool,
}

impl<T: PartialOrd> StagedRange<T> {
    /// See [`Range::contains`](std::ops::Range::contains).
    #[track_caller]
    pub fn contains(&self, value: &T) -> Val<bool> {
        super::lift::holds(|| {
            self.start <= *value && if self.inclusive { *value <= self.end } else { *value < self.end }
        })
    }
}

impl<T: Integer> Sequence for StagedRange<Val<T>> {
    type Item = Val<T>;

    fn length(&self) -> Val<usize> {
        let distance = (self.end - self.start).cast_unsigned().cast::<usize>();
        self.start
            .at_most(self.end)
            .choose(distance.saturating_add(usize::from(self.inclusive).into()), 0.into())
    }

    fn at(&self, position: Val<usize>) -> Val<T> {
        self.start + position.cast::<T>()
    }

    fn cursor(&self, first: usize) -> Cursor {
        let (position, end) = if self.inclusive {
            (Node::of(first), self.length().0)
        } else {
            (self.at(first.into()).0, self.end.0)
        };
        Cursor { position, end, step: 1.into() }
    }

    fn at_cursor(&self, position: Node) -> Val<T> {
        if self.inclusive { self.at(Val::new(position)) } else { Val::new(position) }
    }
}

/// The places of the elements of a slice, for `iter_mut`.
pub fn places<T: DeviceValue>(slice: TypedPlace<[T]>) -> impl Sequence<Item = TypedPlace<T>> {
    Listed(slice.length(), move |position| slice.at_unchecked(position))
}

/// What a `for` loop or `zip` accepts. `arena` holds the elements that references point to.
pub trait IntoSequence<'a> {
    /// What it yields.
    type Item;

    /// The sequence.
    fn into_sequence(self, arena: &'a Bump) -> impl Sequence<Item = Self::Item>;
}

impl<'a, S: Sequence> IntoSequence<'a> for S {
    type Item = S::Item;

    fn into_sequence(self, _: &'a Bump) -> impl Sequence<Item = S::Item> {
        self
    }
}

impl<'a, T: DeviceValue, const N: usize> IntoSequence<'a> for [T; N] {
    type Item = T;

    fn into_sequence(self, _: &'a Bump) -> impl Sequence<Item = T> {
        self.snapshot(self.elements()).values()
    }
}

impl<T: DeviceValue> StoredValue<[T]> {
    fn values(self) -> impl Sequence<Item = T> + use<T> {
        Listed(self.place.length(), move |position| self.load_from(&self.place.at_unchecked(position)))
    }

    /// See [`slice::iter`].
    pub fn references(self, arena: &Bump) -> impl Sequence<Item = &T> {
        self.values().map(|element| &*arena.alloc(element))
    }
}

macro_rules! by_reference {
    ($([$($generics:tt)*] $slice:ty;)*) => {$(
        impl<'a, T: DeviceValue, $($generics)*> IntoSequence<'a> for &$slice {
            type Item = &'a T;

            fn into_sequence(self, arena: &'a Bump) -> impl Sequence<Item = &'a T> {
                self.snapshot(self.elements()).references(arena)
            }
        }
    )*};
}

by_reference! {
    [const N: usize] [T; N];
    [] (dyn Slice<T> + '_);
    [] StoredValue<[T]>;
    [const N: usize] (dyn super::storage::SizedSlice<T, N> + '_);
}
