//! Places: what an expression like `grid[i].velocity[k]` names, before it is read or written.

use std::marker::PhantomData;

use lanework_ir::{Atomic, MemoryId};
use lanework_record::RawPlace;

use super::indexing::PlaceOrigin;
use crate::trace::{Node, fail, record, with};
use crate::value::{Compares, Held, Layout, Val, assemble, leaves};

/// A place of the recorder's that holds a `T`. It borrows nothing.
pub struct TypedPlace<T: ?Sized>(pub(super) RawPlace, pub(super) PlaceOrigin, PhantomData<T>);

impl<T: ?Sized> Clone for TypedPlace<T> {
    fn clone(&self) -> Self {
        self.to(self.0.clone())
    }
}

impl<T: ?Sized> TypedPlace<T> {
    fn new(untyped: RawPlace) -> Self {
        Self(untyped, PlaceOrigin::Storage, PhantomData)
    }

    /// Another place that is reached from the same origin.
    fn to<Other: ?Sized>(&self, untyped: RawPlace) -> TypedPlace<Other> {
        TypedPlace(untyped, self.1, PhantomData)
    }

    pub(super) fn starting_at(self, origin: PlaceOrigin) -> Self {
        Self(self.0, origin, PhantomData)
    }

    /// The same scalars as so many elements.
    pub(super) fn as_slice_of<Element: Held>(&self, count: usize) -> TypedPlace<[Element]> {
        self.to(typed(self.0.as_slice(count, Element::LEAVES)))
    }

    /// The same scalars as another type.
    #[cfg(feature = "nalgebra")]
    pub(super) fn retyped<Other>(&self) -> TypedPlace<Other> {
        self.to(self.0.clone())
    }

    /// A `move` closure takes a copy of an array, which one in memory would not be.
    #[track_caller]
    pub fn expect_movable(&self) {
        if self.0.is_in_memory() {
            let name = self.0.name();
            fail(format_args!(
                "device code cannot `move` `{name}` into a closure and change it too; move a copy, `let copy = {name};`"
            ));
        }
    }

    /// Gives a variable that has none the name that faults report.
    pub fn named(self, name: &str) -> Self {
        Self(self.0.named(name), self.1, PhantomData)
    }
}

/// For steps that fail only if the types here are wrong.
fn typed<T>(step: lanework_record::Result<T>) -> T {
    step.unwrap_or_else(|error| fail(error))
}

impl<T: Held> TypedPlace<T> {
    /// All that a variable holds.
    pub(super) fn in_variable(name: &str) -> Self {
        Self::new(RawPlace::variable(name, T::LEAVES))
    }

    /// All that a memory of a fixed length holds.
    pub(crate) fn in_memory(name: &str, memory: MemoryId, element: Layout) -> Self {
        Self::new(record(|recorder| recorder.contents(name, memory, element)))
    }

    /// The part that `project` picks, found by numbering the scalars of a `T`.
    pub fn field<F: Held>(&self, project: impl FnOnce(&T) -> &F) -> TypedPlace<F> {
        let first = match leaves(*project(&assemble((0..).map(Node::placeholder)))).first() {
            Some(Node::Computed { value, .. }) => value.index(),
            Some(Node::Constant(_)) => fail("`index` must return a part of the value that it indexes"),
            None => 0,
        };
        self.to(typed(self.0.part(first..first + F::LEAVES)))
    }

    /// Applies an atomic operation, and gives the old value.
    #[track_caller]
    pub fn atomic(&self, operator: Atomic, operand: T) -> T {
        let operand = first_scalar(operand);
        with(|trace| trace.stores += 1);
        assemble([record(|recorder| recorder.atomic(&self.0, operator, operand))])
    }

    /// Writes `new` if the place has the bits of `expected`, and gives the old value.
    #[track_caller]
    pub fn compare_exchange(&self, expected: T, new: T) -> T {
        let [expected, new] = [expected, new].map(first_scalar);
        with(|trace| trace.stores += 1);
        assemble([record(|recorder| recorder.compare_exchange(&self.0, expected, new))])
    }
}

/// The recorder refuses an atomic operation on a place that has any other number of them.
fn first_scalar<T: Held>(value: T) -> Node {
    leaves(value).first().copied().unwrap_or(Node::of(false))
}

impl<T: Held, const N: usize> TypedPlace<[T; N]> {
    /// The array as a slice.
    pub fn slice(&self) -> TypedPlace<[T]> {
        self.as_slice_of(N)
    }

    /// The place of an element, or of a range of them.
    #[track_caller]
    pub fn at<I: SliceIndex<T>>(&self, index: I) -> TypedPlace<I::Output> {
        self.slice().at(index)
    }
}

/// What picks a part of a slice: a position or a range.
#[diagnostic::on_unimplemented(message = "device code indexes a slice by a `usize` or a range of them")]
pub trait SliceIndex<T>: Copy {
    /// An element or a slice.
    type Output: ?Sized;

    /// The part. One that does not fit is a fault.
    #[track_caller]
    fn place(self, slice: &TypedPlace<[T]>) -> TypedPlace<Self::Output>;
}

impl<T: Held> SliceIndex<T> for Val<usize> {
    type Output = T;

    fn place(self, slice: &TypedPlace<[T]>) -> TypedPlace<T> {
        slice.to(record(|recorder| recorder.at(&slice.0, self.0)))
    }
}

impl<T: Held> TypedPlace<[T]> {
    /// The place of an element that a pattern names.
    pub fn nth_element(&self, position: usize) -> TypedPlace<T> {
        self.at_unchecked(position.into())
    }

    /// As [`nth_element`](Self::nth_element), counted from the end.
    pub fn nth_element_back(&self, position: usize) -> TypedPlace<T> {
        self.at_unchecked(self.length() - (position + 1))
    }

    /// The elements that a pattern leaves between so many at its front and at its back.
    pub fn between(&self, front: usize, back: usize) -> Self {
        self.part(front.into(), self.length() - (front + back))
    }

    /// Whether a pattern of so many elements fits, which has a `..` unless it `is_exact`.
    pub fn fits_pattern(&self, elements: usize, is_exact: bool) -> Val<bool> {
        let (length, elements) = (self.length(), Val::from(elements));
        if is_exact { elements.equals(length) } else { elements.at_most(length) }
    }

    /// So many elements from `start` on, which the caller knows to be inside.
    pub(super) fn part(&self, start: Val<usize>, length: Val<usize>) -> Self {
        self.to(record(|recorder| recorder.range_unchecked(&self.0, start.0, length.0)))
    }

    /// Every element of a memory.
    pub fn whole_memory(name: &str, memory: MemoryId, element: Layout) -> Self {
        Self::new(record(|recorder| recorder.elements(name, memory, element)))
    }

    /// A variable that holds `count` elements.
    pub(super) fn in_variables(count: usize) -> Self {
        Self::new(typed(RawPlace::variable("", count * T::LEAVES).as_slice(count, T::LEAVES)))
    }

    /// The slice itself.
    pub fn slice(&self) -> Self {
        self.clone()
    }

    /// The number of elements.
    pub fn length(&self) -> Val<usize> {
        Val::new(typed(self.0.length()))
    }

    /// What faults call it.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// The place of an element, or of a range of them.
    #[track_caller]
    pub fn at<I: SliceIndex<T>>(&self, index: I) -> TypedPlace<I::Output> {
        index.place(self)
    }

    /// The place of an element, which must not be used unless it is inside, and whether it is.
    pub fn try_at(&self, index: Val<usize>) -> (TypedPlace<T>, Val<bool>) {
        (self.at_unchecked(index), index.below(self.length()))
    }

    /// The elements before `middle`, and the rest.
    #[track_caller]
    pub fn split_at(&self, middle: Val<usize>) -> [Self; 2] {
        [self.range(None, Some(middle)), self.part(middle, self.length() - middle)]
    }

    /// The place of an element that the caller knows to be inside.
    #[track_caller]
    pub fn at_unchecked(&self, index: Val<usize>) -> TypedPlace<T> {
        self.to(record(|recorder| recorder.at_unchecked(&self.0, index.0)))
    }

    /// The place of `start..end`.
    #[track_caller]
    pub fn range(&self, start: Option<Val<usize>>, end: Option<Val<usize>>) -> Self {
        let (start, end) = (start.unwrap_or_default(), end.unwrap_or(self.length()));
        self.to(record(|recorder| recorder.range(&self.0, start.0, end.0)))
    }
}
