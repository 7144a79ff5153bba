//! A place passed by reference: `f(&mut grid[i])` or `f(&row[1..])`.
//!
//! An array or a slice is lent as its place, so that its accesses reach memory one by one. Any other value is
//! read before the call, and what changed is written back after it.

use std::ops::{Deref, DerefMut, Range};

use super::place::TypedPlace;
use super::storage::{PlaceAccess, ScalarStorage, SizedSlice, Slice};
use crate::trace::{Node, keep, with};
use crate::value::Held;

/// The variable that a lent place starts at.
pub enum Lender<'a> {
    /// Behind `&mut`.
    Unique(&'a mut dyn ScalarStorage),
    /// A temporary.
    Owned(Box<dyn ScalarStorage>),
}

impl Lender<'_> {
    fn storage(&self) -> &dyn ScalarStorage {
        match self {
            Self::Unique(storage) => *storage,
            Self::Owned(storage) => &**storage,
        }
    }
}

/// An array or a slice that is lent.
pub struct LentPlace<'a, T: ?Sized> {
    place: TypedPlace<T>,
    lender: Lender<'a>,
    /// An array that the callee has taken as a value: as it was, as it is, and what writes the difference back.
    taken: Option<(Box<T>, Box<T>, WriteBack<T>)>,
}

type WriteBack<T> = fn(&mut dyn ScalarStorage, &TypedPlace<T>, &T, &T);

impl<T: ?Sized> ScalarStorage for LentPlace<'_, T> {
    fn held(&self) -> usize {
        self.lender.storage().held()
    }

    fn read_held(&self, leaves: Range<usize>) -> Vec<Node> {
        self.lender.storage().read_held(leaves)
    }

    fn write_held(&mut self, first: usize, nodes: &[Node]) {
        if let Lender::Unique(storage) = &mut self.lender {
            storage.write_held(first, nodes);
        }
    }
}

impl<T: Held, const N: usize> SizedSlice<T, N> for LentPlace<'_, [T; N]> {
    fn array(&self) -> TypedPlace<[T; N]> {
        self.place.clone()
    }

    fn whole(&self) -> &[T; N] {
        self.taken.as_ref().map_or_else(|| &*keep(self.load_from(&self.place)), |(_, current, _)| current)
    }

    fn whole_mut(&mut self) -> &mut [T; N] {
        let old = *self.whole();
        let write_back: WriteBack<[T; N]> =
            |storage, place, old, new| storage.store_changes(place, *old, *new);
        &mut self.taken.get_or_insert_with(|| (Box::new(old), Box::new(old), write_back)).1
    }
}

impl<T: ?Sized> Drop for LentPlace<'_, T> {
    fn drop(&mut self) {
        if let (Some((old, new, write_back)), Lender::Unique(storage)) = (&self.taken, &mut self.lender)
            && !std::thread::panicking()
        {
            write_back(*storage, &self.place, old, new);
        }
    }
}

macro_rules! lent_places {
    ($([$($generics:tt)*] $ty:ty => $target:ty;)*) => {$(
        impl<T: Held, $($generics)*> TypedPlace<$ty> {
            /// What a reference to the place points to.
            pub fn lend<'a>(&self, lender: Lender<'a>) -> LentPlace<'a, $ty> {
                LentPlace { place: self.clone(), lender, taken: None }
            }
        }

        impl<T: Held, $($generics)*> Slice<T> for LentPlace<'_, $ty> {
            fn elements(&self) -> TypedPlace<[T]> {
                self.place.slice()
            }
        }

        impl<'a, T: Held + 'a, $($generics)*> Deref for LentPlace<'a, $ty> {
            type Target = $target;

            fn deref(&self) -> &Self::Target {
                self
            }
        }

        impl<'a, T: Held + 'a, $($generics)*> DerefMut for LentPlace<'a, $ty> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                self
            }
        }
    )*};
}

lent_places! {
    [] [T] => dyn Slice<T> + 'a;
    [const N: usize] [T; N] => dyn SizedSlice<T, N> + 'a;
}

/// A copy of a value that is lent.
pub struct LentValue<'a, T: Held> {
    place: TypedPlace<T>,
    lender: Lender<'a>,
    old: T,
    current: T,
}

impl<T: Held> LentValue<'_, T> {
    fn shadows_memory(&self) -> bool {
        self.place.0.is_in_memory() && matches!(self.lender, Lender::Unique(_))
    }
}

/// `TypedPlace::lend` for what is not an array.
pub trait LendValue<T: Held> {
    /// What a reference to the place points to.
    fn lend<'a>(&self, lender: Lender<'a>) -> LentValue<'a, T>;
}

impl<T: Held> LendValue<T> for TypedPlace<T> {
    #[track_caller]
    fn lend<'a>(&self, lender: Lender<'a>) -> LentValue<'a, T> {
        let old = lender.storage().load_from(self);
        let lent = LentValue { place: self.clone(), lender, old, current: old };
        with(|trace| trace.loans += usize::from(lent.shadows_memory()));
        lent
    }
}

impl<T: Held> Deref for LentValue<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.current
    }
}

impl<T: Held> DerefMut for LentValue<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.current
    }
}

impl<T: Held> Drop for LentValue<'_, T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        with(|trace| trace.loans -= usize::from(self.shadows_memory()));
        if let Lender::Unique(storage) = &mut self.lender {
            storage.store_changes(&self.place, self.old, self.current);
        }
    }
}
