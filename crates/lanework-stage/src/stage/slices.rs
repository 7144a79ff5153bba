//! What staged code does to whole slices and arrays.

use lanework_ir::{NumberStyle, Space};

use super::format::Message;
use super::place::TypedPlace;
use super::sequence::{For, Sequence, places};
use super::storage::{PlaceAccess, ScalarStorage, Slice, StoredValue};
use crate::value::{Compares, DeviceValue, Val, leaves};

/// An array of up to this many scalars stays in registers, even if its index is known only at run time.
const MAX_SELECTED_SCALARS: usize = 16;

/// An array of up to this many scalars stays in registers if unrolling is likely to fix its indices.
const MAX_UNROLLED_SCALARS: usize = 256;

impl<T: DeviceValue, const N: usize> StoredValue<[T; N]> {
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

/// The methods of slices. On an array they take precedence over Rust's own, which need plain indices.
pub trait SliceMethods<T: DeviceValue>: Slice<T> {
    /// See [`slice::len`].
    fn len(&self) -> Val<usize> {
        self.elements().length()
    }

    /// See [`slice::is_empty`].
    fn is_empty(&self) -> Val<bool> {
        self.len().equals(0.into())
    }

    /// See [`slice::swap`].
    #[track_caller]
    fn swap(&mut self, a: Val<usize>, b: Val<usize>) {
        let (a, b) = (self.elements().at(a), self.elements().at(b));
        let (first, second) = (self.load_from(&a), self.load_from(&b));
        self.store_to(&a, second);
        self.store_to(&b, first);
    }

    /// See [`slice::fill`].
    #[track_caller]
    fn fill(&mut self, value: T) {
        overwrite(self.elements(), self.storage_mut(), |_| value);
    }

    /// See [`slice::copy_from_slice`].
    #[track_caller]
    fn copy_from_slice(&mut self, source: &dyn Slice<T>) {
        let length = |message: Message, length| message.value(length, NumberStyle::Display, "");
        let message = length(Message::default().text("cannot copy a slice of length "), source.len());
        length(message.text(" to one of length "), self.len()).assert(source.len().equals(self.len()));
        overwrite(self.elements(), self.storage_mut(), |at| {
            source.load_from(&source.elements().at_unchecked(at))
        });
    }
}

#[track_caller]
fn overwrite<T: DeviceValue>(
    slice: TypedPlace<[T]>,
    storage: &mut dyn ScalarStorage,
    element: impl Fn(Val<usize>) -> T,
) {
    let mut rounds = For::begin(places(slice).enumerate(), false);
    while let Some((position, place)) = rounds.next(&mut [storage]) {
        storage.store_to(&place, element(position));
        rounds.proceed(&mut [storage]);
    }
    rounds.end(&mut [storage]);
}

impl<T: DeviceValue, S: Slice<T> + ?Sized> SliceMethods<T> for S {}
