//! Places: what an expression like `grid[i].velocity[k]` names, before it is read or written.

use std::marker::PhantomData;
use std::ops::Index;

use lanework_ir::{Atomic, MemoryId};
use lanework_record::RawPlace;

use crate::trace::{Node, fail, record};
use crate::value::{DeviceValue, Layout, Symbolic, Val, assemble, convert, leaves};

/// A place of the recorder's that holds a `T`. It borrows nothing.
pub struct TypedPlace<T: ?Sized>(pub(super) RawPlace, PhantomData<T>);

impl<T: ?Sized> Clone for TypedPlace<T> {
    fn clone(&self) -> Self {
        Self::new(self.0.clone())
    }
}

impl<T: ?Sized> TypedPlace<T> {
    fn new(untyped: RawPlace) -> Self {
        Self(untyped, PhantomData)
    }

    /// Gives a variable that has none the name that faults report.
    pub fn named(self, name: &str) -> Self {
        Self::new(self.0.named(name))
    }
}

/// For steps that fail only if the types here are wrong.
fn typed<T>(step: lanework_record::Result<T>) -> T {
    step.unwrap_or_else(|error| fail(error))
}

impl<T: DeviceValue> TypedPlace<T> {
    /// All that a variable holds.
    pub(super) fn in_variable(name: &str) -> Self {
        Self::new(RawPlace::variable(name, T::LEAVES))
    }

    /// All that a memory of a fixed length holds.
    pub(crate) fn in_memory(name: &str, memory: MemoryId, element: Layout) -> Self {
        Self::new(record(|recorder| recorder.contents(name, memory, element)))
    }

    /// The part that `project` picks, found by numbering the scalars of a `T`.
    pub fn field<F: DeviceValue>(&self, project: impl FnOnce(&T) -> &F) -> TypedPlace<F> {
        let first = match leaves(*project(&assemble((0..).map(Node::placeholder)))).first() {
            Some(Node::Computed { value, .. }) => value.index(),
            Some(Node::Constant(_)) => fail("`index` must return a part of the value that it indexes"),
            None => 0,
        };
        TypedPlace::new(typed(self.0.part(first..first + F::LEAVES)))
    }

    /// Applies an atomic operation, and gives the old value.
    #[track_caller]
    pub fn atomic(&self, operator: Atomic, operand: T) -> T {
        let operand = first_scalar(operand);
        assemble([record(|recorder| recorder.atomic(&self.0, operator, operand))])
    }

    /// Writes `new` if the place has the bits of `expected`, and gives the old value.
    #[track_caller]
    pub fn compare_exchange(&self, expected: T, new: T) -> T {
        let [expected, new] = [expected, new].map(first_scalar);
        assemble([record(|recorder| recorder.compare_exchange(&self.0, expected, new))])
    }
}

/// The recorder refuses an atomic operation on a place that has any other number of them.
fn first_scalar<T: DeviceValue>(value: T) -> Node {
    leaves(value).first().copied().unwrap_or(Node::of(false))
}

/// Indexing through a type's own `Index`, which is run on the host and so needs a constant.
pub trait CustomIndex<T> {
    /// The place of `value[index]`.
    fn at<I: Symbolic, F: DeviceValue>(&self, index: I) -> TypedPlace<F>
    where
        T: Index<I::Plain, Output = F>;
}

impl<T: DeviceValue> CustomIndex<T> for TypedPlace<T> {
    #[track_caller]
    fn at<I: Symbolic, F: DeviceValue>(&self, index: I) -> TypedPlace<F>
    where
        T: Index<I::Plain, Output = F>,
    {
        if leaves(index).iter().any(|node| node.constant().is_none()) {
            fail("a type's own `Index` needs a constant here; index the array inside it instead");
        }
        self.field(|value| &value[convert(index)])
    }
}

impl<T: DeviceValue, const N: usize> TypedPlace<[T; N]> {
    /// The array as a slice.
    pub fn slice(&self) -> TypedPlace<[T]> {
        TypedPlace::new(typed(self.0.as_slice(N, T::LEAVES)))
    }

    /// The place of an element.
    #[track_caller]
    pub fn at(&self, index: Val<usize>) -> TypedPlace<T> {
        self.slice().at(index)
    }

    /// The place of an element that a pattern names.
    pub fn nth_element(&self, position: usize) -> TypedPlace<T> {
        self.slice().at_unchecked(position.into())
    }

    /// As [`nth_element`](Self::nth_element), counted from the end.
    pub fn nth_element_back(&self, position: usize) -> TypedPlace<T> {
        self.nth_element(N - 1 - position)
    }
}

impl<T: DeviceValue> TypedPlace<[T]> {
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

    /// The place of an element.
    #[track_caller]
    pub fn at(&self, index: Val<usize>) -> TypedPlace<T> {
        TypedPlace::new(record(|recorder| recorder.at(&self.0, index.0)))
    }

    #[track_caller]
    pub(super) fn at_unchecked(&self, index: Val<usize>) -> TypedPlace<T> {
        TypedPlace::new(record(|recorder| recorder.at_unchecked(&self.0, index.0)))
    }

    /// The place of `start..end`.
    #[track_caller]
    pub fn range(&self, start: Option<Val<usize>>, end: Option<Val<usize>>) -> Self {
        let (start, end) = (start.unwrap_or_default(), end.unwrap_or(self.length()));
        Self::new(record(|recorder| recorder.range(&self.0, start.0, end.0)))
    }
}
