//! A type's own `Index` and `IndexMut`.

use std::any::{Any, type_name};
use std::ops::Index;

use lanework_ir::{Compare, Type};

use super::flow::when;
use super::place::TypedPlace;
use super::storage::{PlaceAccess, ScalarStorage, write};
use crate::trace::{Compute, Node, fail, keep_owned, with};
use crate::value::{Held, Owned, Stageable, Symbolic, Val, assemble, convert, leaves};

/// Where the scalars of a place come from.
#[derive(Clone, Copy)]
pub(super) enum PlaceOrigin {
    /// A variable or a memory.
    Storage,
    /// The same, for a struct of slices, which its scalars alone do not give back.
    Borrowing(&'static dyn Any),
    /// What a twin of `index` gives.
    Indexed(&'static dyn IndexedElement),
}

/// An element that is read and written whole, by calls.
pub(super) trait IndexedElement {
    #[track_caller]
    fn read(&self, storage: &dyn ScalarStorage) -> Vec<Node>;

    #[track_caller]
    fn write(&self, storage: &mut dyn ScalarStorage, scalars: Vec<Node>);

    /// Which of `index` and `index_mut` names it, and what for.
    fn purpose(&self) -> Purpose {
        Purpose::Borrowed
    }

    /// The element that `index_mut` names, unless this is known to be it.
    fn mutably(&self, _purpose: Purpose) -> Option<&'static dyn IndexedElement> {
        None
    }
}

/// The twins of `IndexMut`, for the place that `index_mut` names.
pub struct Assign<T, I, Output> {
    read: fn(&mut T, I) -> Output,
    write: fn(&mut T, I, Output),
}

/// The twin of an `Index` with `#[device]`.
pub trait IndexTwin<I>: Owned {
    /// The type of an element.
    type Output: Owned;

    /// The element.
    #[track_caller]
    fn element_at(&self, index: I) -> Self::Output;

    /// What replaces one, if the type has an [`IndexMutTwin`].
    fn assignment() -> Option<Assign<Self, I, Self::Output>>;
}

/// The twin of an `IndexMut` with `#[device]`.
pub trait IndexMutTwin<I>: IndexTwin<I> {
    /// The element, which need not be the one that `index` gives.
    fn element_at_mut(&mut self, index: I) -> Self::Output;

    /// Replaces it.
    fn assign_at(&mut self, index: I, value: Self::Output);
}

/// Finds [`IndexTwin::assignment`].
pub struct AssignmentOf<T, I>(pub Option<(T, I)>);

impl<T: IndexMutTwin<I>, I> AssignmentOf<T, I> {
    /// Those functions.
    pub fn assignment(self) -> Option<Assign<T, I, T::Output>> {
        Some(Assign { read: T::element_at_mut, write: T::assign_at })
    }
}

/// [`AssignmentOf::assignment`] for a type that has none.
pub trait ReadOnlyIndex<T: IndexTwin<I>, I>: Sized {
    /// Nothing.
    fn assignment(self) -> Option<Assign<T, I, T::Output>> {
        None
    }
}

impl<T: IndexTwin<I>, I> ReadOnlyIndex<T, I> for AssignmentOf<T, I> {}

#[track_caller]
fn assignment<T: IndexTwin<I>, I>() -> Assign<T, I, T::Output> {
    let Some(assign) = T::assignment() else { fail("mark this type's `impl IndexMut` with `#[device]`") };
    assign
}

/// What an element is named for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// To read it, so the host calls `index`.
    Shared,
    /// To write it once. Whatever else `index_mut` changes is written with it.
    Assigned,
    /// To make a `&mut`. The twin of `index_mut` runs at each use of that, so it must change nothing.
    Borrowed,
}

struct ElementOf<T, I>(TypedPlace<T>, I, Purpose);

impl<T: Owned, I> ElementOf<T, I> {
    #[track_caller]
    fn whole(&self, storage: &dyn ScalarStorage) -> T {
        match self.0.1 {
            PlaceOrigin::Borrowing(model) if let Some(&(mut whole)) = model.downcast_ref::<T>() => {
                whole.write_held(0, &storage.read_held(0..T::LEAVES));
                whole
            }
            _ => storage.load_from(&self.0),
        }
    }
}

impl<T: IndexTwin<I>, I: Copy + 'static> IndexedElement for ElementOf<T, I> {
    fn read(&self, storage: &dyn ScalarStorage) -> Vec<Node> {
        let mut whole = self.whole(storage);
        if self.2 == Purpose::Shared {
            return leaves(whole.element_at(self.1));
        }
        let (old, stores) = (whole, with(|trace| trace.stores));
        let element = (assignment::<T, I>().read)(&mut whole, self.1);
        if T::BORROWS && with(|trace| trace.stores) != stores {
            fail(
                "device code cannot let `index_mut` write to a slice; do that in a method that gives the `&mut`",
            );
        }
        if self.2 == Purpose::Borrowed {
            let message = "`index_mut` changes its value, so device code can only assign through it; make the change \
                in a method that gives the `&mut`";
            expect_same_bits(old, whole, message);
        }
        leaves(element)
    }

    fn purpose(&self) -> Purpose {
        self.2
    }

    fn mutably(&self, purpose: Purpose) -> Option<&'static dyn IndexedElement> {
        (self.2 == Purpose::Shared)
            .then(|| keep_owned(Self(self.0.through_index_mut(purpose), self.1, purpose)) as _)
    }

    fn write(&self, storage: &mut dyn ScalarStorage, scalars: Vec<Node>) {
        let assign = assignment::<T, I>().write;
        let mut whole = self.whole(storage);
        let old = leaves(whole);
        assign(&mut whole, self.1, assemble(scalars));
        let changes: Vec<_> =
            leaves(whole).into_iter().enumerate().filter(|&(leaf, new)| new != old[leaf]).collect();
        if !self.0.0.is_in_memory() || changes.len() <= T::Output::LEAVES {
            return write(storage, &self.0, changes);
        }
        // Any of these may be the element, and other threads may be writing the rest.
        for (leaf, new) in changes {
            let differs = Val::new(bits(new).compare(Compare::Ne, bits(old[leaf])));
            when(differs, &mut [], |_| write(storage, &self.0, vec![(leaf, new)]));
        }
    }
}

fn bits(node: Node) -> Node {
    if node.ty() == Type::Bool { node } else { node.bitcast(node.ty().unsigned()) }
}

/// Faults unless two values have the same bits.
#[track_caller]
fn expect_same_bits<T: Held>(first: T, second: T, message: &str) {
    for (first, second) in
        leaves(first).into_iter().zip(leaves(second)).filter(|(first, second)| first != second)
    {
        Val::<bool>::new(bits(first).compare(Compare::Eq, bits(second))).or_panic(message);
    }
}

impl<T: ?Sized> TypedPlace<T> {
    fn mutable_element(&self, purpose: Purpose) -> Option<&'static dyn IndexedElement> {
        let PlaceOrigin::Indexed(element) = self.1 else { return None };
        element.mutably(purpose)
    }

    fn through_index_mut(&self, purpose: Purpose) -> Self {
        self.clone().starting_at(self.mutable_element(purpose).map_or(self.1, PlaceOrigin::Indexed))
    }

    /// The place that the same expression names on the left of `+=`.
    pub fn to_update(&self) -> Self {
        self.through_index_mut(Purpose::Assigned)
    }

    /// The place that the same expression names behind `&mut`. It starts at `storage`.
    #[track_caller]
    pub fn mutably(&self, storage: &dyn ScalarStorage) -> Self {
        let Some(element) = self.mutable_element(Purpose::Borrowed) else { return self.clone() };
        // The host calls `index_mut` even if the reference is never used.
        element.read(storage);
        self.clone().starting_at(PlaceOrigin::Indexed(element))
    }

    /// The place as the receiver of a method, which takes `&mut self` in the types named `owners`. An array is `[]`.
    #[track_caller]
    pub fn mutably_in(&self, storage: &dyn ScalarStorage, owners: &[&str]) -> Self {
        let path = if type_name::<T>().starts_with('[') { "[]" } else { type_name::<T>() };
        let name = path.split('<').next().and_then(|path| path.rsplit("::").next());
        let is_owner = |name: &str| owners.contains(&name.strip_suffix("Staged").unwrap_or(name));
        if name.is_some_and(is_owner) { self.mutably(storage) } else { self.clone() }
    }
}

impl<T: Held> TypedPlace<T> {
    /// For a method that no macro knew to take `&mut self`, and that has changed `read`: faults unless the host
    /// would have given it that value too.
    #[track_caller]
    pub(super) fn expect_same_element(&self, storage: &dyn ScalarStorage, read: T) {
        if self.mutable_element(Purpose::Borrowed).is_some() {
            let message = "`index_mut` names another element than `index`; call this method as `(&mut x[i]).method(..)`";
            expect_same_bits(read, storage.load_from(&self.mutably(storage)), message);
        }
    }
}

struct Accessed<Read, Write>(Read, Write);

impl<T: Owned, Read: Fn() -> T, Write: Fn(T)> IndexedElement for Accessed<Read, Write> {
    fn read(&self, _: &dyn ScalarStorage) -> Vec<Node> {
        leaves(self.0())
    }

    fn write(&self, _: &mut dyn ScalarStorage, scalars: Vec<Node>) {
        self.1(assemble(scalars));
    }
}

/// The place that a `&mut` points to, where a condition or a method has chosen that. It starts at no variable.
#[track_caller]
pub fn accessed<T: Owned>(
    read: impl Fn() -> T + 'static,
    write: impl Fn(T) + 'static,
) -> &'static TypedPlace<T> {
    // Rust checks the indices of a reference when that is made.
    read();
    keep_owned(
        TypedPlace::in_variable("").starting_at(PlaceOrigin::Indexed(keep_owned(Accessed(read, write)))),
    )
}

/// Indexing through an [`IndexTwin`].
pub trait TwinIndex<I> {
    /// The type of an element.
    type Output;

    /// The place of `value[index]`.
    fn at(&self, index: I) -> TypedPlace<Self::Output>;
}

impl<T: IndexTwin<I>, I: Copy + 'static> TwinIndex<I> for TypedPlace<T> {
    type Output = T::Output;

    fn at(&self, index: I) -> TypedPlace<T::Output> {
        let element = keep_owned(ElementOf(self.clone(), index, Purpose::Shared));
        TypedPlace::in_variable(self.0.name()).starting_at(PlaceOrigin::Indexed(element))
    }
}

/// An `Index` that a staged type has as it is written.
#[diagnostic::on_unimplemented(
    message = "device code cannot index this type: it has no twin",
    label = "no `#[device]` twin",
    note = "mark the `impl Index` with `#[device]`"
)]
pub trait PlainIndex<I> {
    /// The type of an element.
    type Element;

    /// `index`.
    fn element_at_plain(&self, index: I) -> &Self::Element;
}

#[diagnostic::do_not_recommend]
impl<T: Index<I, Output: Sized>, I> PlainIndex<I> for T {
    type Element = T::Output;

    fn element_at_plain(&self, index: I) -> &T::Output {
        &self[index]
    }
}

/// Indexing through an `Index` with no attribute, which is run on the host and so needs a constant.
pub trait CustomIndex<T> {
    /// The place of `value[index]`.
    fn at<I: Symbolic, F: Held>(&self, index: I) -> TypedPlace<F>
    where
        T: PlainIndex<I::Plain, Element = F>;
}

// Being for a reference, it comes after `TwinIndex`.
impl<T: Held> CustomIndex<T> for &TypedPlace<T> {
    #[track_caller]
    fn at<I: Symbolic, F: Held>(&self, index: I) -> TypedPlace<F>
    where
        T: PlainIndex<I::Plain, Element = F>,
    {
        if leaves(index).iter().any(|node| node.constant().is_none()) {
            fail("this index is known only at run time; mark the type's `impl Index` with `#[device]`");
        }
        self.field(|value| value.element_at_plain(convert(index)))
    }
}
