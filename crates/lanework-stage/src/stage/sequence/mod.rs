//! Iterators. One is a recipe for a loop, and never computes a `next` item that a condition would have to test.
//!
//! While it can, an [`Iter`] is a length and a way to make the item at any position. After `filter`, `chain` and
//! their like it is a *walk*, whose loop jumps as a hand-written one would.

mod methods;
mod source;
mod totals;
mod walk;

use std::marker::PhantomData;
use std::ops::Range;

pub use methods::Sequence;
pub use totals::{are_staged_terms, of_terms};

use self::source::{Item, ItemSource};
use self::walk::ItemLoop;
use super::flow::jump_if;
use super::lift::holds;
use super::option::StagedOption;
use super::place::TypedPlace;
use super::rounds::Cursor;
use super::route::{Direct, LibraryType, Route};
use super::slices::{SliceMethods, clone_unless};
use super::storage::{PlaceAccess, ScalarStorage, SizedSlice, Slice, State};
use crate::handover;
use crate::trace::{Node, fail, keep, keep_owned};
use crate::value::{Compares, Held, Owned, Val};

/// The staged form of every iterator.
pub struct Iter<'a, T> {
    source: ItemSource<'a>,
    /// The items that `next`, `find` and their like have used up.
    taken: Val<usize>,
    item: PhantomData<fn() -> T>,
}

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Iter<'_, T> {}

fn erased<T: 'static>(item: T) -> Item {
    Box::new(item)
}

fn typed<T: 'static>(item: Item) -> T {
    *item.downcast().expect("an iterator knows the type of its items")
}

impl<'a, T: 'static> Iter<'a, T> {
    fn of(source: ItemSource<'a>) -> Self {
        Self { source, taken: 0.into(), item: PhantomData }
    }

    /// So many items, each made from its position.
    pub fn listed(length: Val<usize>, at: impl Fn(Val<usize>) -> T + 'a) -> Self {
        Self::of(ItemSource::listed(length, keep(move |position| erased(at(position)))))
    }

    /// The same items, in a loop with another counter.
    pub(super) fn counted(self, cursor: impl Fn(usize) -> Cursor + 'a, at: fn(Node) -> T) -> Self {
        Self::of(self.source.counted(keep(cursor), keep(move |position| erased(at(position)))))
    }
}

/// A `for` loop.
pub struct For<'a, T>(Box<dyn ItemLoop + 'a>, PhantomData<T>);

impl<'a, T: 'static> For<'a, T> {
    /// Starts a loop whose body has a `break` or `continue` if `has_jumps`.
    pub fn begin(sequence: impl Sequence<'a, Item = T>, has_jumps: bool) -> Self {
        Self(sequence.items().source.walk(has_jumps), PhantomData)
    }

    /// The item to trace the body with, while there is one.
    #[track_caller]
    pub fn next(&mut self, state: State) -> Option<T> {
        self.0.next(state).map(typed)
    }

    /// `continue`, or the end of the body.
    #[track_caller]
    pub fn proceed(&mut self, state: State) {
        self.0.proceed(state);
    }

    /// `break`.
    #[track_caller]
    pub fn leave(&mut self, (): (), state: State) {
        self.0.leave(state);
    }

    /// Closes it.
    #[track_caller]
    pub fn end(self, state: State) -> Option<()> {
        self.0.end(state)
    }
}

impl<T> ScalarStorage for Iter<'_, T> {
    fn held(&self) -> usize {
        1
    }

    fn read_held(&self, leaves: Range<usize>) -> Vec<Node> {
        self.taken.read_held(leaves)
    }

    fn write_held(&mut self, first: usize, nodes: &[Node]) {
        self.taken.write_held(first, nodes);
    }
}

impl<T> LibraryType for Iter<'_, T> {
    type Route<Marker: Route> = Direct;
}

impl<'a, 'own: 'a, T: 'static> Sequence<'a> for Iter<'own, T> {
    type Item = T;

    fn items(self) -> Iter<'a, T> {
        Iter::of(self.source.without_taken(self.taken))
    }

    fn pass_over(&mut self, count: Val<usize>) {
        self.taken = self.taken.saturating_add(count);
    }
}

/// A parameter that is written `impl Iterator<Item = T>`.
pub trait AnySequence<T> {
    /// Its items.
    fn any_items<'a>(self) -> Iter<'a, T>
    where
        Self: 'a;
}

impl<T: 'static> AnySequence<T> for Iter<'_, T> {
    fn any_items<'a>(self) -> Iter<'a, T>
    where
        Self: 'a,
    {
        self.items()
    }
}

macro_rules! any_sequences {
    ($([$($generics:tt)*] $ty:ty => $item:ty;)*) => {$(
        impl<T: Held + 'static, $($generics)*> AnySequence<$item> for $ty {
            fn any_items<'a>(self) -> Iter<'a, $item>
            where
                Self: 'a,
            {
                self.into_sequence()
            }
        }
    )*};
}

any_sequences! {
    [const N: usize] [T; N] => T;
    [const N: usize] &[T; N] => &'static T;
    [] &(dyn Slice<T> + '_) => &'static T;
    [const N: usize] &(dyn SizedSlice<T, N> + '_) => &'static T;
}

/// The twin of a user's `Iterator`.
#[diagnostic::on_unimplemented(
    message = "device code cannot iterate over this type: it has no twin",
    label = "no `#[device]` twin",
    note = "mark the `impl Iterator` with `#[device]`"
)]
pub trait IteratorTwin: Owned {
    /// What it yields.
    type Yield: Held + 'static;

    /// The twin of `next`.
    #[track_caller]
    fn next_item(&mut self) -> StagedOption<Self::Yield>;

    /// Whether the plain type has such a method of its own, with no twin.
    fn hides(method: &str) -> bool;
}

impl<'a, S: IteratorTwin> Sequence<'a> for S {
    type Item = S::Yield;

    fn items(self) -> Iter<'a, S::Yield> {
        handover::claim_any::<S>(S::hides);
        repeat(()).scan(self, |own, ()| own.next_item())
    }

    fn pass_over(&mut self, count: Val<usize>) {
        let mut rounds = For::begin(super::range::range(0.into(), count), true);
        while rounds.next(&mut [self]).is_some() {
            if jump_if(self.next_item().is_none(), || rounds.leave((), &mut [self])) {
                rounds.proceed(&mut [self]);
            }
        }
        rounds.end(&mut [self]);
    }

    fn next(&mut self) -> StagedOption<S::Yield> {
        handover::claim_any::<S>(S::hides);
        self.next_item()
    }
}

macro_rules! without_twins {
    (@one $method:ident ($($parameter:ty),*)) => {
        fn $method<Unknown>(&self $(, _: $parameter)*) -> Unknown
        where
            Self: IteratorTwin,
        {
            unreachable!("it does not compile")
        }
    };
    ($([$($method:ident)*] $parameters:tt;)*) => {
        /// The methods of a user's `Iterator` that lacks the attribute, so that rustc has Lanework's words for them.
        #[allow(missing_docs, reason = "see above")]
        pub trait WithoutIteratorTwin: Sized {
            $($(without_twins!(@one $method $parameters);)*)*
        }
    };
}

without_twins! {
    [cloned copied count cycle enumerate flatten last max min next peekable product rev sum] ();
    [all any chain filter filter_map find find_map flat_map for_each inspect map map_while max_by max_by_key min_by
        min_by_key nth position reduce skip skip_while step_by take take_while zip] (impl Sized);
    [fold scan try_fold] (impl Sized, impl Sized);
}

impl<S: IteratorTwin> AnySequence<S::Yield> for S {
    fn any_items<'a>(self) -> Iter<'a, S::Yield> {
        self.items()
    }
}

/// The places of the elements of a slice, for `iter_mut`.
pub(super) fn places<T: Held + 'static>(slice: TypedPlace<[T]>) -> Iter<'static, TypedPlace<T>> {
    let slice = keep_owned(slice);
    Iter::listed(slice.length(), |position| slice.at_unchecked(position))
}

/// What `iter_mut` applies to, in a place that starts at some variable.
#[diagnostic::on_unimplemented(
    message = "device code cannot iterate over this by reference",
    note = "it lends the elements of an array, a slice, a matrix or an `Option`; for an iterator, write `.by_ref()`"
)]
pub trait HasElements {
    /// The type of one.
    type Element;

    /// Their places.
    fn element_places(&self, variable: &dyn ScalarStorage) -> Iter<'static, TypedPlace<Self::Element>>;
}

impl<P: HasElements> HasElements for &P {
    type Element = P::Element;

    fn element_places(&self, variable: &dyn ScalarStorage) -> Iter<'static, TypedPlace<P::Element>> {
        (**self).element_places(variable)
    }
}

impl<T: Held + 'static> HasElements for TypedPlace<[T]> {
    type Element = T;

    fn element_places(&self, _: &dyn ScalarStorage) -> Iter<'static, TypedPlace<T>> {
        places(self.slice())
    }
}

impl<T: Held + 'static, const N: usize> HasElements for TypedPlace<[T; N]> {
    type Element = T;

    fn element_places(&self, _: &dyn ScalarStorage) -> Iter<'static, TypedPlace<T>> {
        places(self.slice())
    }
}

impl<T: Held + 'static> HasElements for TypedPlace<StagedOption<T>> {
    type Element = T;

    fn element_places(&self, variable: &dyn ScalarStorage) -> Iter<'static, TypedPlace<T>> {
        let value = keep_owned(self.field(|option| &option.Some.0));
        Iter::listed(variable.load_from(self).is_some().cast(), |_| value.clone())
    }
}

/// What the closure of a `filter` says of one item.
pub fn test_item<T: 'static>(item: T, holds: impl FnOnce(&'static T) -> Val<bool>) -> Val<bool> {
    holds(keep(item))
}

/// As [`Iterator::eq`].
#[track_caller]
pub fn have_same_items<'a, A, B>(first: A, second: B) -> Val<bool>
where
    A: IntoSequence<'a, Item: PartialEq<B::Item>>,
    B: IntoSequence<'a>,
{
    let (first, second) = (first.into_sequence(), second.into_sequence());
    if first.source.may_have_effects() || second.source.may_have_effects() {
        fail(
            "device code cannot compare these iterators, whose closures may change something; write a `for` loop",
        );
    }
    first.count().equals(second.count()) & first.zip(second).all(|(own, other)| holds(|| own == other))
}

/// The position of the element that `iter_mut` and the method of the same name would find, or else one past all.
#[allow(missing_docs, reason = "see above")]
impl<T: Held + 'static> Iter<'_, &'static T> {
    #[track_caller]
    pub fn position_of_find(mut self, holds: impl Fn(&'static &'static T) -> Val<bool>) -> Val<usize> {
        self.position(|element| holds(keep(element))).unwrap_or(usize::MAX.into())
    }

    #[track_caller]
    pub fn position_of_min_by_key<K: Held + Ord + 'static>(
        self,
        key: impl Fn(&'static &'static T) -> K,
    ) -> Val<usize> {
        self.enumerate().min_by_key(|item| key(&item.1)).unzip().0.unwrap_or(usize::MAX.into())
    }

    #[track_caller]
    pub fn position_of_max_by_key<K: Held + Ord + 'static>(
        self,
        key: impl Fn(&'static &'static T) -> K,
    ) -> Val<usize> {
        self.enumerate().max_by_key(|item| key(&item.1)).unzip().0.unwrap_or(usize::MAX.into())
    }
}

/// As [`std::iter::once`].
pub fn once<'a, T: Copy + 'static>(item: T) -> Iter<'a, T> {
    Iter::listed(1.into(), move |_| item)
}

/// As [`std::iter::empty`].
pub fn empty<'a, T: Held + 'static>() -> Iter<'a, T> {
    Iter::listed(0.into(), |_| T::blank())
}

/// As [`std::iter::repeat`].
pub fn repeat<'a, T: Copy + 'static>(item: T) -> Iter<'a, T> {
    Iter::listed(usize::MAX.into(), move |_| Clone::clone(&item))
}

/// As [`std::iter::repeat_n`].
pub fn repeat_n<'a, T: Held + 'static>(item: T, count: Val<usize>) -> Iter<'a, T> {
    Iter::listed(count, move |position| clone_unless(position, count - 1, item, Clone::clone(&item)))
}

/// As [`std::iter::repeat_with`].
pub fn repeat_with<'a, T: 'static>(item: impl Fn() -> T + 'a) -> Iter<'a, T> {
    repeat(()).map(move |()| item())
}

/// As [`std::iter::from_fn`].
pub fn from_fn<'a, T: Held + 'static>(next: impl Fn() -> StagedOption<T> + 'a) -> Iter<'a, T> {
    repeat(()).map_while(move |()| next())
}

/// As [`std::iter::successors`].
pub fn successors<'a, T: Held + 'static>(
    first: StagedOption<T>,
    next: impl Fn(&'static T) -> StagedOption<T> + 'a,
) -> Iter<'a, T> {
    repeat(()).scan(first, move |state, ()| std::mem::replace(state, state.as_ref().and_then(&next)))
}

/// As [`std::iter::zip`].
pub fn zip<'a, A: IntoSequence<'a>, B: IntoSequence<'a>>(
    first: A,
    second: B,
) -> Iter<'a, (A::Item, B::Item)> {
    first.into_sequence().zip(second)
}

/// What a `for` loop, `zip` or `chain` accepts.
#[diagnostic::on_unimplemented(
    message = "device code cannot iterate over `{Self}`",
    note = "iterate over a range, an array, a slice or an `Option`, or return `impl Iterator` from a `#[device]` function"
)]
pub trait IntoSequence<'a> {
    /// What it yields.
    type Item: 'static;

    /// The iterator.
    fn into_sequence(self) -> Iter<'a, Self::Item>;
}

impl<'a, S: Sequence<'a>> IntoSequence<'a> for S {
    type Item = S::Item;

    fn into_sequence(self) -> Iter<'a, S::Item> {
        self.items()
    }
}

impl<'a, T: Held + 'static, const N: usize> IntoSequence<'a> for [T; N] {
    type Item = T;

    fn into_sequence(self) -> Iter<'a, T> {
        let array = keep_owned(self.snapshot(self.elements()));
        Iter::listed(N.into(), |position| array.load_from(&array.place.at_unchecked(position)))
    }
}

impl<'a, T: Held + 'static> IntoSequence<'a> for StagedOption<T> {
    type Item = T;

    fn into_sequence(self) -> Iter<'a, T> {
        once(self).filter_map(|option| option)
    }
}

impl<'a, T: Held + 'static> IntoSequence<'a> for &StagedOption<T> {
    type Item = &'static T;

    fn into_sequence(self) -> Iter<'a, &'static T> {
        self.as_ref().into_sequence()
    }
}

macro_rules! by_reference {
    ($([$($generics:tt)*] $slice:ty;)*) => {$(
        impl<'a, T: Held + 'static, $($generics)*> IntoSequence<'a> for &$slice {
            type Item = &'static T;

            fn into_sequence(self) -> Iter<'a, &'static T> {
                SliceMethods::iter(self)
            }
        }
    )*};
}

by_reference! {
    [const N: usize] [T; N];
    [] (dyn Slice<T> + '_);
    [const N: usize] (dyn SizedSlice<T, N> + '_);
}
