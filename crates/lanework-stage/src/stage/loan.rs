//! A place passed by reference: `f(&mut grid[i])` or `f(&row[1..])`.
//!
//! An array or a slice is lent as its place, so that its accesses reach memory one by one. Any other value is
//! read before the call, and what changed is written back after it.

use std::ops::{Deref, DerefMut, Range};

use super::place::TypedPlace;
use super::storage::{PlaceAccess, ScalarStorage, SizedSlice, Slice};
use crate::DeviceValue;
use crate::trace::{Node, with};

/// The variable that a lent place starts at.
pub enum Lender<'a> {
    /// Behind `&`.
    Shared(&'a dyn ScalarStorage),
    /// Behind `&mut`.
    Unique(&'a mut dyn ScalarStorage),
    /// A temporary.
    Owned(Box<dyn ScalarStorage>),
}

impl Lender<'_> {
    fn storage(&self) -> &dyn ScalarStorage {
        match self {
            Self::Shared(storage) => *storage,
            Self::Unique(storage) => *storage,
            Self::Owned(storage) => &**storage,
        }
    }
}

/// An array or a slice that is lent.
pub struct LentPlace<'a, T: ?Sized>(TypedPlace<T>, Lender<'a>);

impl<T: ?Sized> ScalarStorage for LentPlace<'_, T> {
    fn held(&self) -> usize {
        self.1.storage().held()
    }

    fn read_held(&self, leaves: Range<usize>) -> Vec<Node> {
        self.1.storage().read_held(leaves)
    }

    fn write_held(&mut self, first: usize, nodes: &[Node]) {
        if let Lender::Unique(storage) = &mut self.1 {
            storage.write_held(first, nodes);
        }
    }
}

impl<T: DeviceValue, const N: usize> SizedSlice<T, N> for LentPlace<'_, [T; N]> {
    fn array(&self) -> TypedPlace<[T; N]> {
        self.0.clone()
    }
}

macro_rules! lent_places {
    ($([$($generics:tt)*] $ty:ty => $target:ty;)*) => {$(
        impl<T: DeviceValue, $($generics)*> TypedPlace<$ty> {
            /// What a reference to the place points to.
            pub fn lend<'a>(&self, lender: Lender<'a>) -> LentPlace<'a, $ty> {
                LentPlace(self.clone(), lender)
            }
        }

        impl<T: DeviceValue, $($generics)*> Slice<T> for LentPlace<'_, $ty> {
            fn elements(&self) -> TypedPlace<[T]> {
                self.0.slice()
            }
        }

        impl<'a, T: DeviceValue, $($generics)*> Deref for LentPlace<'a, $ty> {
            type Target = $target;

            fn deref(&self) -> &Self::Target {
                self
            }
        }

        impl<'a, T: DeviceValue, $($generics)*> DerefMut for LentPlace<'a, $ty> {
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
pub struct LentValue<'a, T: DeviceValue> {
    place: TypedPlace<T>,
    lender: Lender<'a>,
    old: T,
    current: T,
}

impl<T: DeviceValue> LentValue<'_, T> {
    fn shadows_memory(&self) -> bool {
        self.place.0.is_in_memory() && matches!(self.lender, Lender::Unique(_))
    }
}

/// `TypedPlace::lend` for what is not an array.
pub trait LendValue<T: DeviceValue> {
    /// What a reference to the place points to.
    fn lend<'a>(&self, lender: Lender<'a>) -> LentValue<'a, T>;
}

impl<T: DeviceValue> LendValue<T> for TypedPlace<T> {
    #[track_caller]
    fn lend<'a>(&self, lender: Lender<'a>) -> LentValue<'a, T> {
        let old = lender.storage().load_from(self);
        let lent = LentValue { place: self.clone(), lender, old, current: old };
        with(|trace| trace.loans += usize::from(lent.shadows_memory()));
        lent
    }
}

impl<T: DeviceValue> Deref for LentValue<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.current
    }
}

impl<T: DeviceValue> DerefMut for LentValue<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.current
    }
}

impl<T: DeviceValue> Drop for LentValue<'_, T> {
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
