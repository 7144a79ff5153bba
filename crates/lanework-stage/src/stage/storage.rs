//! Variables as staged code sees them: the scalars that they hold, and the slices that they are.

use std::ops::Range;

use lanework_ir::{Compare, Space};

use super::place::TypedPlace;
use crate::trace::{Compute, Node, fail, record};
use crate::value::{assemble, leaves};
use crate::{DeviceValue, Val};

/// A variable. One that lies in memory holds no scalars itself.
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot change inside a branch or a loop of device code",
    note = "only a `DeviceValue` can; bound a type parameter by `Real`, `Number` or `DeviceValue`",
    note = "for a slice or a reference, change an index instead"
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

impl<T: DeviceValue> ScalarStorage for T {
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
}

/// [`Untyped::changeable`] for any other variable.
pub trait Unchangeable<'a>: Sized {
    /// Nothing.
    fn changeable(self) -> &'a mut dyn ScalarStorage {
        Box::leak(Box::new(()))
    }
}

impl<'a, T> Unchangeable<'a> for Untyped<'a, T> {}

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
    fn load_from<T: DeviceValue>(&self, place: &TypedPlace<T>) -> T {
        if place.0.is_in_memory() {
            return assemble(record(|recorder| recorder.load(&place.0)));
        }
        let reach = place.0.reach();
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
    fn store_to<T: DeviceValue>(&mut self, place: &TypedPlace<T>, value: T) {
        write(self, place, leaves(value).into_iter().enumerate().collect());
    }

    /// Writes the scalars in which `new` differs from `old`, the value last read from `place`.
    #[track_caller]
    fn store_changes<T: DeviceValue>(&mut self, place: &TypedPlace<T>, old: T, new: T) {
        let old = leaves(old);
        let changed = leaves(new).into_iter().enumerate().filter(|&(leaf, node)| node != old[leaf]);
        write(self, place, changed.collect());
    }

    /// A read-only slice that borrows nothing.
    fn snapshot<T: DeviceValue>(&self, slice: TypedPlace<[T]>) -> StoredValue<[T]> {
        StoredValue { place: slice, nodes: self.read_held(0..self.held()) }
    }
}

impl<S: ScalarStorage + ?Sized> PlaceAccess for S {}

#[track_caller]
fn write<T>(storage: &mut (impl ScalarStorage + ?Sized), place: &TypedPlace<T>, scalars: Vec<(usize, Node)>) {
    if place.0.is_in_memory() {
        return record(|recorder| recorder.store(&place.0, &scalars));
    }
    let reach = place.0.reach();
    if !scalars.is_empty() && reach.end <= storage.held() {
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
}

impl<T: DeviceValue, const N: usize> Slice<T> for [T; N] {
    fn elements(&self) -> TypedPlace<[T]> {
        self.array().slice()
    }
}

impl<T: DeviceValue, const N: usize> SizedSlice<T, N> for [T; N] {
    fn array(&self) -> TypedPlace<[T; N]> {
        TypedPlace::in_variable("")
    }
}

/// What generated code does with a variable that holds its own scalars.
pub trait Whole: DeviceValue {
    /// The place of all of it.
    fn place_named(&self, name: &str) -> TypedPlace<Self> {
        TypedPlace::in_variable(name)
    }

    /// The value, from behind any number of references.
    fn copy_of_value(&self) -> Self {
        *self
    }

    /// Whether the value matches a constant pattern.
    #[track_caller]
    fn matches_constant(&self, constant: Self) -> Val<bool> {
        let mut all = Node::of(true);
        for (own, other) in leaves(*self).into_iter().zip(leaves(constant)) {
            all = all.select(own.compare(Compare::Eq, other), Node::of(false));
        }
        Val::new(all)
    }
}

impl<T: DeviceValue> Whole for T {}

impl<T: DeviceValue> dyn Slice<T> + '_ {
    /// The place of all of it.
    pub fn place_named(&self, name: &str) -> TypedPlace<[T]> {
        self.elements().named(name)
    }
}

impl<T: DeviceValue, const N: usize> dyn SizedSlice<T, N> + '_ {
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

impl<T: DeviceValue> StoredValue<T> {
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

impl<T: DeviceValue> StoredValue<[T]> {
    /// A slice that holds the staged form of `elements`.
    pub fn from_elements<Plain: DeviceValue>(elements: &[Plain]) -> Self {
        let nodes = elements.iter().flat_map(|&element| leaves(element)).collect();
        Self { place: TypedPlace::in_variables(elements.len()), nodes }
    }

    /// Writes a slice made by [`from_elements`](Self::from_elements) back.
    pub fn copy_to<Plain: DeviceValue>(&self, elements: &mut [Plain]) {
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

impl<T: DeviceValue> Slice<T> for StoredValue<[T]> {
    fn elements(&self) -> TypedPlace<[T]> {
        self.place.clone()
    }
}

impl<T: DeviceValue, const N: usize> Slice<T> for StoredValue<[T; N]> {
    fn elements(&self) -> TypedPlace<[T]> {
        self.place.slice()
    }
}

/// A slice of the host, such as a `const` one.
pub(super) struct ConstantSlice<'a, T>(pub &'a [T]);

impl<T: DeviceValue> ScalarStorage for ConstantSlice<'_, T> {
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

impl<T: DeviceValue> Slice<T::Staged> for ConstantSlice<'_, T> {
    fn elements(&self) -> TypedPlace<[T::Staged]> {
        TypedPlace::in_variables(self.0.len())
    }
}
