//! `sum` and `product`, by the `impl` that the host would call.

use std::any::type_name;
use std::iter::{Product, Sum};
use std::marker::PhantomData;

use super::source::ItemSource;
use super::{Iter, Sequence, typed};
use crate::stage::slices::SliceMethods;
use crate::stage::storage::StoredValue;
use crate::trace::{fail, keep, keep_owned};
use crate::value::{Held, same_type};

/// What may be a term of a `Total`: such a value, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "device code can take a total only of terms of the same type",
    note = "`map` the terms first, or use `fold`"
)]
pub trait Term<Total>: Held + 'static {
    /// A total as the term of another.
    fn of_total(total: Total) -> Self;
}

impl<T: Held + 'static> Term<T> for T {
    fn of_total(total: T) -> T {
        total
    }
}

impl<T: Held + 'static> Term<T> for &'static T {
    fn of_total(total: T) -> Self {
        keep(total)
    }
}

macro_rules! totals {
    ($($name:ident: $trait:ident::$method:ident;)*) => {$(
        #[doc = concat!("[`", stringify!($trait), "`], with words for a type that lacks it.")]
        #[diagnostic::on_unimplemented(
            message = "device code cannot take this total: it has no twin",
            label = "no `#[device]` twin",
            note = "mark the `impl Sum` or `impl Product` for such terms with `#[device]`, or use `fold`"
        )]
        pub trait $name<Item>: $trait<Item> {}

        #[diagnostic::do_not_recommend]
        impl<T: $trait<Item>, Item> $name<Item> for T {}

        #[track_caller]
        pub(super) fn $method<T: Held + $name<Item> + 'static, Item: Term<T>>(items: Iter<Item>) -> T {
            if T::IS_USERS {
                return T::$method(Terms::<Item, T> { items, taken: 0, total: PhantomData });
            }
            // Those of numbers and matrices are folds.
            let step = |total, item| T::$method([Item::of_total(total), item].into_iter());
            items.fold(T::$method(std::iter::empty::<Item>()), step)
        }
    )*};
}

totals! {
    Summed: Sum::sum;
    Multiplied: Product::product;
}

/// A staged iterator on its way through the user's `Sum` or `Product`.
///
/// A twin takes it back. Plain code can go through it if it has a constant length, or by a simple `fold`.
struct Terms<'a, Item, Total> {
    items: Iter<'a, Item>,
    taken: usize,
    total: PhantomData<Total>,
}

impl<Item, Total> Terms<'_, Item, Total> {
    fn length(&self) -> usize {
        let Some(length) = self.items.source.known_length().and_then(|length| length.constant()) else {
            fail(format_args!(
                "this `Sum` or `Product` of `{}` has no twin, and the number of its terms is known only at run time; \
                 mark its `impl` with `#[device]`, and bound the parameters of that by `DeviceValue`",
                type_name::<Total>()
            ))
        };
        length
    }
}

impl<Item: 'static, Total: Held + 'static> Iterator for Terms<'_, Item, Total> {
    type Item = Item;

    fn next(&mut self) -> Option<Item> {
        let (position, length) = (self.taken, self.length());
        let ItemSource::Listed(listed) = self.items.source else { unreachable!("it has a length") };
        self.taken = length.min(position + 1);
        (position < length).then(|| typed((listed.at)(position.into())))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.length() - self.taken, Some(self.length() - self.taken))
    }

    fn fold<State, Combine: FnMut(State, Item) -> State>(
        self,
        mut state: State,
        mut combine: Combine,
    ) -> State {
        // A loop's body is traced once, so all that changes must lie in the total.
        if self.taken == 0 && size_of::<Combine>() == 0 && typeid::of::<State>() == typeid::of::<Total>() {
            let combine = std::cell::RefCell::new(combine);
            let step = |total: Total, item| same_type(combine.borrow_mut()(same_type(total), item));
            return same_type(self.items.fold(same_type(state), step));
        }
        for item in self {
            state = combine(state, item);
        }
        state
    }
}

/// Whether staged code has given these terms to the `impl` for `Total`.
pub fn are_staged_terms<Total, I: Iterator>(_: &I) -> bool {
    typeid::of::<I>() == typeid::of::<Terms<I::Item, Total>>()
}

/// The terms that the twin of such an `impl` is given.
pub fn of_terms<'a, Total, Item: Held + 'static, I: Iterator>(terms: I) -> Iter<'a, Item> {
    if are_staged_terms::<Total, I>(&terms) {
        let Terms { items, taken, .. } = same_type::<I, Terms<Item, Total>>(terms);
        return if taken == 0 { items } else { items.skip(taken.into()) };
    }
    let items: Vec<Item> = terms.map(same_type).collect();
    keep_owned(StoredValue::<[Item]>::from_elements(&items)).iter().copied()
}
