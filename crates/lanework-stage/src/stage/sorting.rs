//! Searching, sorting and reversing a slice, within one thread.

use super::flow::{Scope, abandon_arm, either, jump_if, or_blank};
use super::ordering::StagedOrdering;
use super::place::TypedPlace;
use super::range::range;
use super::result::{StagedResult, err};
use super::sequence::For;
use super::slices::{SliceMethods, element};
use super::storage::{PlaceAccess, ScalarStorage, Slice};
use crate::value::{Compares, Held, Val};

/// Up to this many elements are sorted in registers, by exchanges that no condition skips.
const MAX_NETWORK_ELEMENTS: usize = 16;

/// It halves as Rust's does, and so finds the same one of several equal elements.
#[track_caller]
pub(super) fn binary_search<T: Held + 'static>(
    slice: &dyn Slice<T>,
    compare: &dyn Fn(&'static T) -> StagedOrdering,
) -> StagedResult<Val<usize>, Val<usize>> {
    let halve = |(base, size): (Val<usize>, Val<usize>)| {
        let half = size >> Val::from(1u32);
        (either(compare(element(slice, base + half)).is_gt(), base, base + half), size - half)
    };
    let search = || {
        let mut window = (Val::from(0usize), slice.len());
        while window.1.constant().is_some_and(|size| size > 1) {
            window = halve(window);
        }
        if window.1.constant().is_none() {
            let mut rounds = Scope::<()>::begin_loop(&mut [&mut window]);
            jump_if(window.1.at_most(1.into()), || rounds.leave((), &mut [&mut window]));
            rounds.proceed(&mut [&mut halve(window)]);
            rounds.end(&mut [&mut window]);
        }
        let (base, last) = (window.0, compare(element(slice, window.0)));
        StagedResult::new(last.is_ne(), base, base + last.is_lt().cast::<usize>())
    };
    super::flow::if_else(slice.is_empty(), || err(0.into()), search)
}

/// An insertion sort, which is stable, needs no room, and suits the few elements that one thread sorts.
#[track_caller]
pub(super) fn sort<T: Held>(
    slice: TypedPlace<[T]>,
    storage: &mut dyn ScalarStorage,
    is_less: &dyn Fn(T, T) -> Val<bool>,
) {
    if let Some(length) = slice.length().constant().filter(|&length| length <= MAX_NETWORK_ELEMENTS) {
        let mut values: Vec<T> = (0..length).map(|at| storage.load_from(&slice.nth_element(at))).collect();
        for at in (1..length).flat_map(|end| (1..=end).rev()) {
            let (earlier, later) = (values[at - 1], values[at]);
            (values[at - 1], values[at]) =
                either(is_less(later, earlier), (later, earlier), (earlier, later));
        }
        return (0..length).for_each(|at| storage.store_to(&slice.nth_element(at), values[at]));
    }
    let mut ends = For::begin(range(Val::from(1usize), slice.length()), false);
    while let Some(mut gap) = ends.next(&mut [storage]) {
        let value = storage.load_from(&slice.at_unchecked(gap));
        let mut shifts = Scope::<()>::begin_loop(&mut [storage, &mut gap]);
        jump_if(gap.equals(0.into()), || shifts.leave((), &mut [storage, &mut gap]));
        let before = storage.load_from(&slice.at_unchecked(gap - 1));
        if jump_if(!is_less(value, before), || shifts.leave((), &mut [storage, &mut gap])) {
            storage.store_to(&slice.at_unchecked(gap), before);
            shifts.proceed(&mut [storage, &mut (gap - 1)]);
        } else {
            abandon_arm();
        }
        or_blank(shifts.end(&mut [storage, &mut gap]));
        storage.store_to(&slice.at_unchecked(gap), value);
        ends.proceed(&mut [storage]);
    }
    ends.end(&mut [storage]);
}

#[track_caller]
pub(super) fn reverse<T: Held>(slice: TypedPlace<[T]>, storage: &mut dyn ScalarStorage) {
    let mut rounds = For::begin(range(0.into(), slice.length() >> Val::from(1u32)), false);
    while let Some(position) = rounds.next(&mut [storage]) {
        let (front, back) = (slice.at_unchecked(position), slice.at_unchecked(slice.length() - 1 - position));
        let (first, second) = (storage.load_from(&front), storage.load_from(&back));
        storage.store_to(&front, second);
        storage.store_to(&back, first);
        rounds.proceed(&mut [storage]);
    }
    rounds.end(&mut [storage]);
}
