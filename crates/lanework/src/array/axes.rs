//! Numbers of axes as types, so that rustc works out how many a result has. Those that differ go up to 8.

/// `N` axes.
pub enum Axes<const N: usize> {}

/// The axes of a plain number, which goes with an array of any.
pub enum AnyAxes {}

/// The axes of two arrays that are broadcast together: those of the one that has more.
#[diagnostic::on_unimplemented(
    message = "cannot tell how many axes `{Self}` and `{Other}` have together",
    note = "numbers of axes that differ must be constants of at most 8; else `reshape` one array to the other's"
)]
pub trait Broadcast<Other> {
    /// The [`Axes`] of the result.
    type Joint;
}

impl<const N: usize> Broadcast<Self> for Axes<N> {
    type Joint = Self;
}

impl<const N: usize> Broadcast<AnyAxes> for Axes<N> {
    type Joint = Self;
}

/// The axes with one more.
#[diagnostic::on_unimplemented(
    message = "cannot add an axis to `{Self}`: the result must have a constant number of at most 8"
)]
pub trait OneMore {
    /// The [`Axes`] of the result.
    type More;
}

/// The axes with one fewer.
#[diagnostic::on_unimplemented(
    message = "cannot drop an axis of `{Self}`: it must be a constant from 1 to 8"
)]
pub trait OneFewer {
    /// The [`Axes`] of the result.
    type Fewer;
}

/// The axes of a matrix product. A vector stands for a row or a column, whose axis the result lacks.
#[diagnostic::on_unimplemented(
    message = "a matrix product of `{Self}` and `{Other}` needs from 1 to 8 axes on each side"
)]
pub trait Multiplies<Other> {
    /// The [`Axes`] of the result.
    type Product;
}

macro_rules! counts {
    ($last:literal) => {};
    ($fewer:literal $next:literal $($rest:literal)*) => {
        impl OneMore for Axes<$fewer> {
            type More = Axes<$next>;
        }

        impl OneFewer for Axes<$next> {
            type Fewer = Axes<$fewer>;
        }

        counts!(@each $fewer: $next $($rest)*);
        counts!($next $($rest)*);
    };
    (@each $fewer:literal: $($more:literal)*) => {$(
        impl Broadcast<Axes<$more>> for Axes<$fewer> {
            type Joint = Axes<$more>;
        }

        impl Broadcast<Axes<$fewer>> for Axes<$more> {
            type Joint = Self;
        }
    )*};
}

counts!(0 1 2 3 4 5 6 7 8);

const fn product_axes(left: usize, right: usize) -> usize {
    (if left > right { left } else { right }) - (left == 1 || right == 1) as usize
}

macro_rules! products {
    ($($left:literal)*; $all:tt) => { $(products!(@each $left $all);)* };
    (@each $left:literal [$($right:literal)*]) => {$(
        impl Multiplies<Axes<$right>> for Axes<$left> {
            type Product = Axes<{ product_axes($left, $right) }>;
        }
    )*};
}

products!(1 2 3 4 5 6 7 8; [1 2 3 4 5 6 7 8]);
