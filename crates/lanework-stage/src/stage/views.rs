//! Slices as values. The scalars of one are its start and its length, so a condition may choose any part of one array.
//!
//! The array is no scalar. Where values meet, one of them is the model that lends its arrays to the result.

use std::cell::RefCell;

use lanework_ir::Type;
use lanework_record::RawPlace;

use super::indexing::PlaceOrigin;
use super::storage::{PlaceAccess, ScalarStorage, Slice, StoredValue, WritableSlice};
use crate::trace::{Node, fail, keep_owned};
use crate::value::{ByReference, ByValue, Held, Stageable, assemble, leaves};

/// What a slice is a part of.
enum SlicedArray {
    /// Nothing, as in a `None` or in `&[]`.
    Blank,
    /// The place of the slice, and the scalars that this starts at.
    Shared(RawPlace, Vec<Node>),
    /// One that only this slice stands for, by its address.
    Unique(*const ()),
}

thread_local! {
    /// While it is `Some`, each slice that is visited adds its array.
    static VISITED: RefCell<Option<Vec<SlicedArray>>> = const { RefCell::new(None) };
}

fn note(array: impl FnOnce() -> SlicedArray) {
    VISITED.with_borrow_mut(|arrays| arrays.as_mut().map(|arrays| arrays.push(array())));
}

fn arrays<T: Held>(mut value: T) -> Vec<SlicedArray> {
    VISITED.set(Some(Vec::new()));
    value.visit(&mut |_| {});
    VISITED.take().unwrap_or_default()
}

/// Whether `model` has the array of each slice in `value`.
fn covers<T: Held>(model: T, value: T) -> bool {
    arrays(model).iter().zip(&arrays(value)).all(|pair| match pair {
        (_, SlicedArray::Blank) => true,
        (SlicedArray::Shared(own, scalars), SlicedArray::Shared(other, others)) => {
            own.has_same_array(other) && scalars == others
        }
        (SlicedArray::Unique(own), SlicedArray::Unique(other)) => own == other,
        _ => false,
    })
}

/// Which of two values can be the model for both. Only one that holds a slice needs any.
#[track_caller]
pub(super) fn common_model<T: Held>(known: Option<T>, value: T) -> Option<T> {
    match known {
        _ if !T::BORROWS => None,
        Some(known) if covers(known, value) => Some(known),
        Some(known) if !covers(value, known) => fail(
            "device code cannot choose between slices of two arrays at run time; branch around their use",
        ),
        _ => Some(value),
    }
}

/// The value that has the given scalars, and the arrays of `model`.
pub(super) fn assemble_like<T: Held>(model: Option<T>, nodes: &[Node]) -> T {
    let Some(mut value) = model else { return assemble(nodes.iter().copied()) };
    value.write_held(0, &nodes[..T::LEAVES]);
    value
}

/// What a variable that holds `old` becomes when `new` is assigned to it.
#[track_caller]
pub fn assigned<T: Held>(old: T, new: T) -> T {
    if !T::BORROWS {
        return new;
    }
    if !covers(old, new) {
        fail(
            "in device code a slice can be replaced only by another part of its array; keep its bounds instead",
        );
    }
    assemble_like(Some(old), &leaves(new))
}

/// The items of [`Stageable`] that every slice has.
macro_rules! slice_items {
    ($reach:ty, $leaves:literal) => {
        type Staged = Self;
        type Reach = $reach;
        const BORROWS: bool = true;
        const SYMBOLIC: bool = true;
        const PLAIN: bool = false;
        const LEAVES: usize = $leaves;

        fn write_bytes(&self, _: &mut [u8]) {}

        fn is_valid(_: &[u8]) -> bool {
            false
        }

        fn fields(base: usize, out: &mut Vec<(u32, Type)>) {
            <[usize; $leaves]>::fields(base, out);
        }
    };
}

fn blank<T: Held + 'static>() -> &'static StoredValue<[T]> {
    keep_owned(StoredValue::<[T]>::from_elements::<T>(&[]))
}

// SAFETY: it is `Copy`, is not `PLAIN`, and no bytes are valid.
unsafe impl<T: Held + 'static> Stageable for &(dyn Slice<T> + '_) {
    slice_items!(ByReference, 2);

    fn blank() -> Self {
        blank()
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Node)) {
        let (slice, mut has_moved) = (*self, false);
        let mut place = slice.elements();
        match place.1 {
            PlaceOrigin::Indexed(_) => note(|| SlicedArray::Unique(std::ptr::from_ref(slice).cast())),
            _ if !place.0.is_in_memory() && (*slice).held() == 0 => note(|| SlicedArray::Blank),
            _ => note(|| SlicedArray::Shared(place.0.clone(), (*slice).read_held(0..(*slice).held()))),
        }
        for bound in place.0.bounds_mut().unwrap_or_else(|error| fail(error)) {
            let old = *bound;
            visit(bound);
            has_moved |= *bound != old;
        }
        if has_moved {
            *self = keep_owned((*slice).snapshot(place));
        }
    }
}

// SAFETY: it is `Copy`, is not `PLAIN`, and no bytes are valid.
unsafe impl<T: Held + 'static> Stageable for WritableSlice<T> {
    slice_items!(ByValue, 0);

    fn blank() -> Self {
        Self(&blank().place)
    }

    fn visit(&mut self, _: &mut dyn FnMut(&mut Node)) {
        note(|| {
            if self.0.0.is_in_memory() {
                SlicedArray::Unique(std::ptr::from_ref(self.0).cast())
            } else {
                SlicedArray::Blank
            }
        });
    }
}
