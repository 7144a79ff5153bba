//! What staged code does to whole slices and arrays.

use std::cmp::Ordering;

use lanework_ir::{NumberStyle, Space};

use super::flow::if_else;
use super::format::Message;
use super::lift::{Lift, compared, holds};
use super::option::{StagedOption, some};
use super::ordering::StagedOrdering;
use super::place::TypedPlace;
use super::range::{Ending, StagedRange, range};
use super::result::StagedResult;
use super::sequence::{For, Iter, Sequence, places};
use super::sorting;
use super::storage::{PlaceAccess, ScalarStorage, Slice, StoredValue};
use crate::trace::{decide, keep, keep_owned};
use crate::value::{Compares, Held, Val, convert, leaves};

/// An array of up to this many scalars stays in registers, even if its index is known only at run time.
const MAX_SELECTED_SCALARS: usize = 16;

/// An array of up to this many scalars stays in registers if unrolling is likely to fix its indices.
const MAX_UNROLLED_SCALARS: usize = 256;

impl<T: Held + 'static, const N: usize> StoredValue<[T; N]> {
    /// `let mut name = [element; N]`; `unrolls` if only constants and counters with constant bounds index it.
    #[track_caller]
    pub fn repeat(name: &str, element: T, unrolls: bool) -> Self {
        if N * T::LEAVES <= if unrolls { MAX_UNROLLED_SCALARS } else { MAX_SELECTED_SCALARS } {
            return Self { place: TypedPlace::in_variable(name), nodes: leaves(element).repeat(N) };
        }
        let mut array = Self::allocate(name, |length| Space::Local { length });
        array.fill(element);
        array
    }
}

/// A slice that staged code has made of another.
type Part<T> = &'static dyn Slice<T>;

/// An element, between those before it and those after.
type Selected<T> = (Part<T>, &'static T, Part<T>);

/// What `get` takes: a position or a range.
#[diagnostic::on_unimplemented(message = "device code indexes a slice by a `usize` or a range of them")]
pub trait Get<T: 'static> {
    /// A reference to an element or a slice.
    type Output;

    /// That part of `slice`, if it fits.
    #[track_caller]
    fn get(self, slice: Part<T>) -> StagedOption<Self::Output>;
}

impl<T: Held + 'static> Get<T> for Val<usize> {
    type Output = &'static T;

    fn get(self, slice: Part<T>) -> StagedOption<&'static T> {
        self.below(slice.len()).then(|| element(slice, self))
    }
}

impl<T: Held + 'static, End: Ending> Get<T> for StagedRange<Val<usize>, End> {
    type Output = Part<T>;

    fn get(self, slice: Part<T>) -> StagedOption<Part<T>> {
        let end = self.end_within(slice.len());
        (self.start.at_most(end) & end.at_most(slice.len())).then_some(part(
            slice,
            self.start,
            end - self.start,
        ))
    }
}

/// An element that the caller knows to be inside.
#[track_caller]
pub(super) fn element<T: Held + 'static>(
    slice: &(impl Slice<T> + ?Sized),
    position: Val<usize>,
) -> &'static T {
    keep(slice.load_from(&slice.elements().at_unchecked(position)))
}

/// So many elements that the caller knows to be inside.
fn part<T: Held + 'static>(
    slice: &(impl Slice<T> + ?Sized),
    start: Val<usize>,
    length: Val<usize>,
) -> Part<T> {
    slice.elements().part(start, length).share(slice.storage())
}

impl<T: Held + 'static> TypedPlace<[T]> {
    /// The places of the pieces that `chunks` gives, or `chunks_exact`.
    #[track_caller]
    pub fn chunks(&self, size: Val<usize>, is_exact: bool) -> Iter<'static, Self> {
        size.differs(0.into()).or_panic("chunk size must be non-zero");
        let (slice, length) = (keep_owned(self.clone()), self.length());
        let count = if is_exact { length / size } else { length.div_ceil(size) };
        Iter::listed(count, move |position| {
            let start = position * size;
            slice.part(start, if is_exact { size } else { size.min(length - start) })
        })
    }
}

/// The methods of slices, each with the meaning that it has there. On an array they take precedence over Rust's
/// own, which need plain indices.
#[allow(missing_docs, reason = "see above")]
pub trait SliceMethods<T: Held + 'static>: Slice<T> {
    fn len(&self) -> Val<usize> {
        self.elements().length()
    }

    fn is_empty(&self) -> Val<bool> {
        self.len().equals(0.into())
    }

    fn as_slice(&self) -> Part<T> {
        self.elements().share(self.storage())
    }

    fn iter(&self) -> Iter<'static, &'static T> {
        let slice = self.as_slice();
        Iter::listed(self.len(), |position| element(slice, position))
    }

    #[track_caller]
    fn get<I: Get<T>>(&self, index: I) -> StagedOption<I::Output> {
        index.get(self.as_slice())
    }

    #[track_caller]
    fn first(&self) -> StagedOption<&'static T> {
        self.get(Val::from(0usize))
    }

    #[track_caller]
    fn last(&self) -> StagedOption<&'static T> {
        self.get(self.len() - 1)
    }

    #[track_caller]
    fn split_at(&self, middle: Val<usize>) -> (Part<T>, Part<T>) {
        self.elements().split_at(middle).map(|half| half.share(self.storage())).into()
    }

    #[track_caller]
    fn split_first(&self) -> StagedOption<(&'static T, Part<T>)> {
        self.first().zip(self.get(range(1.into(), self.len())))
    }

    #[track_caller]
    fn split_last(&self) -> StagedOption<(&'static T, Part<T>)> {
        self.last().zip(self.get(range(0.into(), self.len() - 1)))
    }

    #[track_caller]
    fn split_at_checked(&self, middle: Val<usize>) -> StagedOption<(Part<T>, Part<T>)> {
        self.get(range(0.into(), middle)).zip(self.get(range(middle, self.len())))
    }

    #[track_caller]
    fn first_chunk<const N: usize>(&self) -> StagedOption<&'static [T; N]> {
        let chunk = || &*keep(std::array::from_fn(|position| *element(self, position.into())));
        Val::from(N).at_most(self.len()).then(chunk)
    }

    #[track_caller]
    fn last_chunk<const N: usize>(&self) -> StagedOption<&'static [T; N]> {
        let start = self.len().saturating_sub(N.into());
        part(self, start, self.len() - start).first_chunk()
    }

    #[track_caller]
    fn strip_prefix(&self, prefix: &dyn Slice<T>) -> StagedOption<Part<T>>
    where
        T: PartialEq,
    {
        self.starts_with(prefix).then_some(part(self, prefix.len(), self.len() - prefix.len()))
    }

    #[track_caller]
    fn strip_suffix(&self, suffix: &dyn Slice<T>) -> StagedOption<Part<T>>
    where
        T: PartialEq,
    {
        self.ends_with(suffix).then_some(part(self, 0.into(), self.len() - suffix.len()))
    }

    #[track_caller]
    fn windows(&self, size: Val<usize>) -> Iter<'static, Part<T>> {
        size.differs(0.into()).or_panic("window size must be non-zero");
        let slice = self.as_slice();
        Iter::listed(self.len().saturating_sub(size - 1), move |start| part(slice, start, size))
    }

    #[track_caller]
    fn chunks(&self, size: Val<usize>) -> Iter<'static, Part<T>> {
        shared(self.as_slice(), self.elements().chunks(size, false))
    }

    #[track_caller]
    fn chunks_exact(&self, size: Val<usize>) -> Iter<'static, Part<T>> {
        shared(self.as_slice(), self.elements().chunks(size, true))
    }

    #[track_caller]
    fn rchunks(&self, size: Val<usize>) -> Iter<'static, Part<T>> {
        size.differs(0.into()).or_panic("chunk size must be non-zero");
        let (slice, length) = (self.as_slice(), self.len());
        Iter::listed(length.div_ceil(size), move |position| {
            let end = length - position * size;
            part(slice, end.saturating_sub(size), end.min(size))
        })
    }

    #[track_caller]
    fn contains(&self, sought: &T) -> Val<bool>
    where
        T: PartialEq,
    {
        self.iter().any(|element| holds(|| element == sought))
    }

    #[track_caller]
    fn starts_with(&self, prefix: &dyn Slice<T>) -> Val<bool>
    where
        T: PartialEq,
    {
        prefix.len().at_most(self.len()) & self.iter().zip(prefix).all(|(own, other)| holds(|| own == other))
    }

    #[track_caller]
    fn ends_with(&self, suffix: &dyn Slice<T>) -> Val<bool>
    where
        T: PartialEq,
    {
        let start = self.len().saturating_sub(suffix.len());
        part(self, start, self.len() - start).starts_with(suffix)
    }

    #[track_caller]
    fn is_sorted(&self) -> Val<bool>
    where
        T: PartialOrd,
    {
        self.is_sorted_by(|earlier, later| holds(|| earlier <= later))
    }

    #[track_caller]
    fn is_sorted_by(&self, are_in_order: impl Fn(&'static T, &'static T) -> Val<bool>) -> Val<bool> {
        self.iter().zip(self.iter().skip(1.into())).all(|(earlier, later)| are_in_order(earlier, later))
    }

    #[track_caller]
    fn is_sorted_by_key<K: PartialOrd>(&self, key: impl Fn(&'static T) -> K) -> Val<bool> {
        self.is_sorted_by(|earlier, later| {
            let keys = (key(earlier), key(later));
            holds(|| keys.0 <= keys.1)
        })
    }

    #[track_caller]
    fn binary_search_by(
        &self,
        compare: impl Fn(&'static T) -> StagedOrdering,
    ) -> StagedResult<Val<usize>, Val<usize>> {
        sorting::binary_search(self.as_slice(), &compare)
    }

    #[track_caller]
    fn binary_search(&self, sought: &T) -> StagedResult<Val<usize>, Val<usize>>
    where
        T: Ord,
    {
        self.binary_search_by(|element| StagedOrdering::of(element, sought))
    }

    #[track_caller]
    fn binary_search_by_key<K: Ord>(
        &self,
        sought: &K,
        key: impl Fn(&'static T) -> K,
    ) -> StagedResult<Val<usize>, Val<usize>> {
        self.binary_search_by(|element| StagedOrdering::of(&key(element), sought))
    }

    #[track_caller]
    fn partition_point(&self, holds: impl Fn(&'static T) -> Val<bool>) -> Val<usize> {
        self.binary_search_by(|element| StagedOrdering::less_if(holds(element))).Err.0
    }

    #[track_caller]
    fn swap(&mut self, a: Val<usize>, b: Val<usize>) {
        let (a, b) = (self.elements().at(a), self.elements().at(b));
        let (first, second) = (self.load_from(&a), self.load_from(&b));
        self.store_to(&a, second);
        self.store_to(&b, first);
    }

    #[track_caller]
    fn fill(&mut self, value: T) {
        let (clone, last) = (Clone::clone(&value), self.len() - 1);
        overwrite(self.elements(), self.storage_mut(), &|position| {
            clone_unless(position, last, value, clone)
        });
    }

    #[track_caller]
    fn fill_with(&mut self, value: impl Fn() -> T) {
        overwrite(self.elements(), self.storage_mut(), &|_| value());
    }

    #[track_caller]
    fn copy_from_slice(&mut self, source: &dyn Slice<T>) {
        expect_same_length(source.len(), self.len());
        overwrite(self.elements(), self.storage_mut(), &|position| *element(source, position));
    }

    #[track_caller]
    fn clone_from_slice(&mut self, source: &dyn Slice<T>) {
        expect_same_length(source.len(), self.len());
        overwrite(self.elements(), self.storage_mut(), &|position| {
            // A staged `clone_from` never looks at its target.
            let mut target = T::blank();
            target.clone_from(element(source, position));
            target
        });
    }

    #[track_caller]
    fn swap_with_slice(&mut self, other: &mut dyn Slice<T>) {
        other.len().equals(self.len()).or_panic("destination and source slices have different lengths");
        let mut rounds = For::begin(places(self.elements()).zip(places(other.elements())), false);
        while let Some((own, others)) = rounds.next(&mut [self.storage_mut(), other.storage_mut()]) {
            let (first, second) = (self.load_from(&own), other.load_from(&others));
            self.store_to(&own, second);
            other.store_to(&others, first);
            rounds.proceed(&mut [self.storage_mut(), other.storage_mut()]);
        }
        rounds.end(&mut [self.storage_mut(), other.storage_mut()]);
    }

    #[track_caller]
    fn copy_within<End: Ending>(&mut self, source: StagedRange<Val<usize>, End>, destination: Val<usize>) {
        let from = self.elements().at(source);
        let (length, to) = (from.length(), self.elements().range(Some(destination), None));
        let (to, storage) = (to.range(None, Some(length)), self.storage_mut());
        let mut rounds = For::begin(range(0.into(), length), false);
        while let Some(round) = rounds.next(&mut [storage]) {
            // No element is overwritten before it is read.
            let position = destination.at_most(source.start).choose(round, length - 1 - round);
            let value = (*storage).load_from(&from.at_unchecked(position));
            storage.store_to(&to.at_unchecked(position), value);
            rounds.proceed(&mut [storage]);
        }
        rounds.end(&mut [storage]);
    }

    #[track_caller]
    fn reverse(&mut self) {
        sorting::reverse(self.elements(), self.storage_mut());
    }

    #[track_caller]
    fn rotate_left(&mut self, count: Val<usize>) {
        let slice = self.elements();
        for piece in slice.split_at(count).into_iter().chain([slice]) {
            sorting::reverse(piece, self.storage_mut());
        }
    }

    #[track_caller]
    fn rotate_right(&mut self, count: Val<usize>) {
        self.rotate_left(self.len() - count);
    }

    /// Stable, like every sort here.
    #[track_caller]
    fn sort_by(&mut self, compare: impl Fn(&'static T, &'static T) -> StagedOrdering) {
        sorting::sort(self.elements(), self.storage_mut(), &|a, b| compare(keep(a), keep(b)).is_lt());
    }

    #[track_caller]
    fn sort_by_key<K: Ord>(&mut self, key: impl Fn(&'static T) -> K) {
        self.sort_by(|a, b| StagedOrdering::of(&key(a), &key(b)));
    }

    #[track_caller]
    fn sort(&mut self)
    where
        T: Ord,
    {
        self.sort_by(StagedOrdering::of);
    }

    #[track_caller]
    fn sort_unstable_by(&mut self, compare: impl Fn(&'static T, &'static T) -> StagedOrdering) {
        self.sort_by(compare);
    }

    #[track_caller]
    fn sort_unstable_by_key<K: Ord>(&mut self, key: impl Fn(&'static T) -> K) {
        self.sort_by_key(key);
    }

    #[track_caller]
    fn sort_unstable(&mut self)
    where
        T: Ord,
    {
        self.sort();
    }

    /// It sorts them all.
    #[track_caller]
    fn select_nth_unstable_by(
        &mut self,
        position: Val<usize>,
        compare: impl Fn(&'static T, &'static T) -> StagedOrdering,
    ) -> Selected<T> {
        self.sort_by(compare);
        let chosen = keep(self.load_from(&self.elements().at(position)));
        (part(self, 0.into(), position), chosen, part(self, position + 1, self.len() - position - 1))
    }

    #[track_caller]
    fn select_nth_unstable_by_key<K: Ord>(
        &mut self,
        position: Val<usize>,
        key: impl Fn(&'static T) -> K,
    ) -> Selected<T> {
        self.select_nth_unstable_by(position, |a, b| StagedOrdering::of(&key(a), &key(b)))
    }

    #[track_caller]
    fn select_nth_unstable(&mut self, position: Val<usize>) -> Selected<T>
    where
        T: Ord,
    {
        self.select_nth_unstable_by(position, StagedOrdering::of)
    }
}

impl<T: Held + 'static, S: Slice<T> + ?Sized> SliceMethods<T> for S {}

#[track_caller]
fn expect_same_length(source: Val<usize>, target: Val<usize>) {
    let length = |message: Message, length| message.value(length, NumberStyle::Display, "");
    let message = length(Message::default().text("cannot copy a slice of length "), source);
    length(message.text(" to one of length "), target).assert(source.equals(target));
}

/// Where Rust repeats a value, it moves that to the `last` position, and clones it for the others.
pub(super) fn clone_unless<T: Held>(position: Val<usize>, last: Val<usize>, value: T, clone: T) -> T {
    if leaves(value) == leaves(clone) {
        value
    } else {
        super::flow::either(position.equals(last), value, clone)
    }
}

fn shared<T: Held + 'static>(
    slice: Part<T>,
    pieces: Iter<'static, TypedPlace<[T]>>,
) -> Iter<'static, Part<T>> {
    pieces.map(|piece| piece.share((*slice).storage()))
}

#[track_caller]
fn overwrite<T: Held + 'static>(
    slice: TypedPlace<[T]>,
    storage: &mut dyn ScalarStorage,
    element: &dyn Fn(Val<usize>) -> T,
) {
    let mut rounds = For::begin(places(slice).enumerate(), false);
    while let Some((position, place)) = rounds.next(&mut [storage]) {
        storage.store_to(&place, element(position));
        rounds.proceed(&mut [storage]);
    }
    rounds.end(&mut [storage]);
}

impl<T: PartialEq + Held + 'static, Other: Slice<T> + ?Sized> PartialEq<Other> for dyn Slice<T> + '_ {
    #[track_caller]
    fn eq(&self, other: &Other) -> bool {
        let same_elements = || self.starts_with(other.as_slice());
        decide(if_else(self.len().equals(other.len()), same_elements, || false.into()).0)
    }
}

impl<T: PartialOrd + Held + 'static, Other: Slice<T> + ?Sized> PartialOrd<Other> for dyn Slice<T> + '_ {
    #[track_caller]
    fn partial_cmp(&self, other: &Other) -> Option<Ordering> {
        let order = |(own, other): (&T, &T)| compared(|| Lift(own.partial_cmp(other)).lift());
        let unequal =
            self.iter().zip(other.as_slice()).map(order).find(|it| it.is_none_or(StagedOrdering::is_ne));
        convert(unequal.unwrap_or(some(StagedOrdering::of(&self.len(), &other.len()))))
    }
}

impl<T: PartialEq + Held + 'static, const N: usize> PartialEq<[T; N]> for &(dyn Slice<T> + '_) {
    #[track_caller]
    fn eq(&self, other: &[T; N]) -> bool {
        **self == *other
    }
}

impl<T: PartialEq + Held + 'static, const N: usize> PartialEq<dyn Slice<T> + '_> for [T; N] {
    #[track_caller]
    fn eq(&self, other: &(dyn Slice<T> + '_)) -> bool {
        *SliceMethods::as_slice(self) == *other
    }
}

impl<T: PartialEq + Held + 'static, const N: usize> PartialEq<&(dyn Slice<T> + '_)> for [T; N] {
    #[track_caller]
    fn eq(&self, other: &&(dyn Slice<T> + '_)) -> bool {
        *self == **other
    }
}
