//! Variables as staged code sees them: the scalars that they hold, and the slices that they are.

use std::ops::{Deref, DerefMut, Range};

use lanework_ir::Space;

use super::indexing::{PlaceOrigin, Purpose};
use super::place::TypedPlace;
use crate::trace::{Node, fail, keep, record, with};
use crate::value::{Held, Owned, Stageable, Val, assemble, duplicate, leaves, refuse_slices};

/// A variable. One that lies in memory holds no scalars itself.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot change inside a branch or a loop of device code",
    note = "only a `DeviceValue` can; bound a type parameter by `Real`, `Number` or `DeviceValue`"
)]
pub trait ScalarStorage: AsStorage {
    /// How many scalars it holds.
    fn held(&self) -> usize {
        0
    }

    /// Some of the scalars that it holds.
    fn read_held(&self, _leaves: Range<usize>) -> Vec<Node> {
        Vec::new()
    }

    /// Replaces the scalars that it holds, from position `first` on.
    fn write_held(&mut self, _first: usize, _nodes: &[Node]) {}

    /// What, beside its type, decides the code of a function that takes it.
    fn shape(&self) -> usize {
        self.held()
    }

    /// Whether its length is not part of its type.
    fn is_slice(&self) -> bool {
        false
    }
}

/// Finds the variable behind any number of references.
pub trait AsStorage {
    /// It, to read.
    fn storage(&self) -> &dyn ScalarStorage;

    /// It, to change.
    fn storage_mut(&mut self) -> &mut dyn ScalarStorage;
}

impl<S: ScalarStorage> AsStorage for S {
    fn storage(&self) -> &dyn ScalarStorage {
        self
    }

    fn storage_mut(&mut self) -> &mut dyn ScalarStorage {
        self
    }
}

impl<T: Held> ScalarStorage for T {
    fn held(&self) -> usize {
        T::LEAVES
    }

    fn read_held(&self, leaves: Range<usize>) -> Vec<Node> {
        let mut nodes = Vec::with_capacity(leaves.len());
        { *self }.visit_range(leaves, &mut |node| nodes.push(*node));
        nodes
    }

    fn write_held(&mut self, first: usize, nodes: &[Node]) {
        let mut next = nodes.iter();
        self.visit_range(first..first + nodes.len(), &mut |node| *node = *next.next().unwrap_or(node));
    }
}

/// The variables that a construct may change.
pub type State<'a, 'b> = &'a mut [&'b mut dyn ScalarStorage];

/// A variable as a part of a `State`.
pub fn held<'a>(variable: &'a mut (impl ScalarStorage + 'a)) -> &'a mut dyn ScalarStorage {
    variable
}

/// A variable that is part of a `State` only if it turns out to be a mutable reference.
pub struct Untyped<'a, T>(pub &'a mut T);

impl<'a, S: ScalarStorage + ?Sized> Untyped<'a, &mut S> {
    /// What it points to.
    pub fn changeable(self) -> &'a mut dyn ScalarStorage {
        (**self.0).storage_mut()
    }

    /// The same, to call a method on.
    pub fn receiver(self) -> &'a mut S {
        self.0
    }
}

/// [`Untyped::changeable`] for any other variable.
pub trait Unchangeable<'a, T>: Sized {
    /// Nothing.
    fn changeable(self) -> &'a mut dyn ScalarStorage {
        Box::leak(Box::new(()))
    }

    /// A copy of it, to call a method on.
    fn receiver<'b>(self) -> &'b mut T
    where
        T: Copy;
}

impl<'a, T> Unchangeable<'a, T> for Untyped<'a, T> {
    fn receiver<'b>(self) -> &'b mut T
    where
        T: Copy,
    {
        keep(*self.0)
    }
}

pub(crate) fn gather(state: State) -> Vec<Node> {
    state.iter().flat_map(|variable| variable.read_held(0..variable.held())).collect()
}

pub(crate) fn scatter(state: State, mut nodes: &[Node]) {
    for variable in state {
        let (own, rest) = nodes.split_at(variable.held());
        variable.write_held(0, own);
        nodes = rest;
    }
}

/// Reads and writes the places that start at a variable.
pub trait PlaceAccess: ScalarStorage {
    /// The value at `place`.
    #[track_caller]
    fn load_from<T: Held>(&self, place: &TypedPlace<T>) -> T {
        if place.0.is_in_memory() {
            return assemble(record(|recorder| recorder.load(&place.0)));
        }
        let reach = place.0.reach();
        if let PlaceOrigin::Indexed(element) = place.1 {
            let scalars = element.read(self.storage());
            return assemble(record(|recorder| recorder.pick(&place.0, &scalars[reach])));
        }
        // An element of an empty array lies past a check that always fails.
        if reach.end > self.held() {
            T::blank()
        } else {
            let reach = self.read_held(reach);
            assemble(record(|recorder| recorder.pick(&place.0, &reach)))
        }
    }

    /// Writes `value` to `place`.
    #[track_caller]
    fn store_to<T: Held>(&mut self, place: &TypedPlace<T>, value: T) {
        refuse_slices::<T>();
        write(self, place, leaves(value).into_iter().enumerate().collect());
    }

    /// Writes the scalars in which `new` differs from `old`, the value last read from `place`.
    #[track_caller]
    fn store_changes<T: Held>(&mut self, place: &TypedPlace<T>, old: T, new: T) {
        let old = leaves(old);
        let changed = leaves(new).into_iter().enumerate().filter(|&(leaf, node)| node != old[leaf]);
        write(self, place, changed.collect());
    }

    /// A copy that borrows nothing, and through which `place` is reached.
    fn snapshot<T: ?Sized>(&self, place: TypedPlace<T>) -> StoredValue<T> {
        StoredValue { place, nodes: self.read_held(0..self.held()) }
    }
}

impl<S: ScalarStorage + ?Sized> PlaceAccess for S {}

#[track_caller]
pub(super) fn write<T>(
    storage: &mut (impl ScalarStorage + ?Sized),
    place: &TypedPlace<T>,
    scalars: Vec<(usize, Node)>,
) {
    if place.0.is_in_memory() {
        with(|trace| trace.stores += scalars.len());
        return record(|recorder| recorder.store(&place.0, &scalars));
    }
    let reach = place.0.reach();
    if let PlaceOrigin::Indexed(element) = place.1 {
        if !scalars.is_empty() || element.purpose() == Purpose::Assigned {
            let element = element.mutably(Purpose::Assigned).unwrap_or(element);
            let mut nodes = element.read(storage.storage());
            record(|recorder| recorder.put(&place.0, &mut nodes[reach], &scalars));
            element.write(storage.storage_mut(), nodes);
        }
    } else if !scalars.is_empty() && reach.end <= storage.held() {
        let mut nodes = storage.read_held(reach.clone());
        record(|recorder| recorder.put(&place.0, &mut nodes, &scalars));
        storage.write_held(reach.start, &nodes);
    }
}

/// The staged form of `[T]`.
pub trait Slice<T>: ScalarStorage {
    /// The place of its elements.
    fn elements(&self) -> TypedPlace<[T]>;
}

/// The staged form of a `[T; N]` behind a reference, which may lie in memory.
pub trait SizedSlice<T, const N: usize>: Slice<T> {
    /// The place of the whole array.
    fn array(&self) -> TypedPlace<[T; N]>;

    /// The array as a value, for code that knows it by an alias or as a type parameter.
    fn whole(&self) -> &[T; N];

    /// The same, to change.
    fn whole_mut(&mut self) -> &mut [T; N];
}

impl<T, const N: usize> Deref for dyn SizedSlice<T, N> + '_ {
    type Target = [T; N];

    fn deref(&self) -> &[T; N] {
        self.whole()
    }
}

impl<T, const N: usize> DerefMut for dyn SizedSlice<T, N> + '_ {
    fn deref_mut(&mut self) -> &mut [T; N] {
        self.whole_mut()
    }
}

impl<T: Held, const N: usize> Slice<T> for [T; N] {
    fn elements(&self) -> TypedPlace<[T]> {
        self.array().slice()
    }
}

impl<T: Held, const N: usize> SizedSlice<T, N> for [T; N] {
    fn array(&self) -> TypedPlace<[T; N]> {
        TypedPlace::in_variable("")
    }

    fn whole(&self) -> &Self {
        self
    }

    fn whole_mut(&mut self) -> &mut Self {
        self
    }
}

/// What a place starts at. No reference is one, so a call finds the variable behind any number of them.
pub trait Root: ScalarStorage {
    /// It, to read.
    fn to_read(&self) -> &dyn ScalarStorage {
        self.storage()
    }
}

impl<T: Owned> Root for T {}

impl<T: ?Sized> Root for StoredValue<T> {}

impl<T> Root for dyn Slice<T> + '_ {}

impl<T, const N: usize> Root for dyn SizedSlice<T, N> + '_ {}

/// What generated code does with a variable that holds its own scalars.
pub trait Whole: Owned {
    /// The place of all of it.
    fn place_named(&self, name: &str) -> TypedPlace<Self> {
        let origin = if Self::BORROWS { PlaceOrigin::Borrowing(keep(*self)) } else { PlaceOrigin::Storage };
        TypedPlace::in_variable(name).starting_at(origin)
    }

    /// The value, from behind any number of references.
    fn copy_of_value(&self) -> Self {
        *self
    }

    /// Whether the value matches a constant pattern.
    #[track_caller]
    fn matches_constant(&self, constant: Self) -> Val<bool> {
        super::flow::note_caller();
        Val::new(self.matches_pattern(&constant))
    }
}

impl<T: Owned> Whole for T {}

impl<T: Held> dyn Slice<T> + '_ {
    /// The place of all of it.
    pub fn place_named(&self, name: &str) -> TypedPlace<[T]> {
        self.elements().named(name)
    }
}

impl<T: Held, const N: usize> dyn SizedSlice<T, N> + '_ {
    /// The place of all of it.
    pub fn place_named(&self, name: &str) -> TypedPlace<[T; N]> {
        self.array().named(name)
    }
}

/// A variable that may lie in memory: a buffer, shared memory or a local array.
pub struct StoredValue<T: ?Sized> {
    pub(super) place: TypedPlace<T>,
    pub(super) nodes: Vec<Node>,
}

impl<T: ?Sized> StoredValue<T> {
    pub(crate) fn in_memory(place: TypedPlace<T>) -> Self {
        Self { place, nodes: Vec::new() }
    }

    /// The place of all of it.
    pub fn place_named(&self, name: &str) -> TypedPlace<T> {
        self.place.clone().named(name)
    }
}

impl<T: Held> StoredValue<T> {
    /// A new memory for one `T`, in the space that `space` makes from a number of elements.
    #[track_caller]
    pub(crate) fn allocate(name: &str, space: fn(u32) -> Space) -> Self {
        let cell = T::cell_layout().packed();
        let Ok(length) = u32::try_from(T::LEAVES / cell.fields.len().max(1)) else {
            fail(format_args!("`{name}` has more than 2^32 elements"))
        };
        let memory = record(|recorder| recorder.declare(name, space(length), &cell));
        Self::in_memory(TypedPlace::in_memory(name, memory, cell))
    }
}

impl<T: Held> StoredValue<[T]> {
    /// A slice that holds the staged form of `elements`.
    pub fn from_elements<Plain: Stageable>(elements: &[Plain]) -> Self {
        let nodes = elements.iter().flat_map(|element| leaves(duplicate(element))).collect();
        Self { place: TypedPlace::in_variables(elements.len()), nodes }
    }

    /// Writes a slice made by [`from_elements`](Self::from_elements) back.
    pub fn copy_to<Plain: Stageable>(&self, elements: &mut [Plain]) {
        for (element, nodes) in elements.iter_mut().zip(self.nodes.chunks(T::LEAVES.max(1))) {
            *element = assemble(nodes.iter().copied());
        }
    }
}

impl<T: ?Sized> ScalarStorage for StoredValue<T> {
    fn held(&self) -> usize {
        self.nodes.len()
    }

    fn read_held(&self, leaves: Range<usize>) -> Vec<Node> {
        self.nodes[leaves].to_vec()
    }

    fn write_held(&mut self, first: usize, nodes: &[Node]) {
        self.nodes[first..][..nodes.len()].copy_from_slice(nodes);
    }

    fn is_slice(&self) -> bool {
        true
    }
}

impl<T: Held> Slice<T> for StoredValue<[T]> {
    fn elements(&self) -> TypedPlace<[T]> {
        self.place.clone()
    }
}

impl<T: Held, const N: usize> Slice<T> for StoredValue<[T; N]> {
    fn elements(&self) -> TypedPlace<[T]> {
        self.place.slice()
    }
}

/// A slice of the host, such as a `const` one.
pub(super) struct ConstantSlice<T>(pub Vec<T>);

impl<T: Held> ScalarStorage for ConstantSlice<T> {
    fn held(&self) -> usize {
        self.0.len() * T::LEAVES
    }

    fn read_held(&self, range: Range<usize>) -> Vec<Node> {
        let touched = &self.0[range.start / T::LEAVES.max(1)..];
        touched
            .iter()
            .flat_map(|&element| leaves(element))
            .skip(range.start % T::LEAVES.max(1))
            .take(range.len())
            .collect()
    }
}

impl<T: Held> Slice<T::Staged> for ConstantSlice<T> {
    fn elements(&self) -> TypedPlace<[T::Staged]> {
        TypedPlace::in_variables(self.0.len())
    }
}

/// A buffer that a struct of slices may write.
pub struct WritableSlice<T: 'static>(pub(crate) &'static TypedPlace<[T]>);

impl<T> Clone for WritableSlice<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for WritableSlice<T> {}

impl<T: Held> Slice<T> for WritableSlice<T> {
    fn elements(&self) -> TypedPlace<[T]> {
        self.0.clone()
    }
}

impl<T: Held> WritableSlice<T> {
    /// The place of all of it.
    pub fn place_named(&self, _: &str) -> TypedPlace<[T]> {
        self.elements()
    }
}

impl<T: Held> Deref for WritableSlice<T> {
    type Target = dyn Slice<T>;

    fn deref(&self) -> &Self::Target {
        self
    }
}

impl<T: Held> DerefMut for WritableSlice<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self
    }
}
