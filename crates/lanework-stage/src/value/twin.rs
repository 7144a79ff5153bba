//! Which type stands for a user's type inside staged code.

use super::Stageable;

/// Maps a generic type whose arguments are staged already to its staged form.
///
/// Unlike [`Staged`](super::Staged) it leaves the arguments alone, so rustc can still infer them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a value that device code can hold",
    note = "derive `DeviceValue` for a type of yours; another crate's code on concrete floats cannot be traced"
)]
pub trait HasTwin {
    /// Whether the type is made of its arguments alone, and so is its own twin.
    type Purity: Purity;
    /// The type in staged code.
    type Twin;
}

/// See [`HasTwin`].
pub type Twin<T> = <T as HasTwin>::Twin;

/// A generic type of the user's, whose arguments an alias has fixed.
pub trait Restaged {
    /// The same with staged arguments.
    type Type;
}

/// The type that has the twins of the functions of `Alias`.
pub type TwinOwner<Alias> = <Alias as Restaged>::Type;

/// `T`, or `()` if it is its own twin.
pub type UnlessPure<T> = <<T as HasTwin>::Purity as Purity>::Pick<(), T>;

/// A `bool` that chooses between types.
pub trait Purity {
    /// The `bool`.
    const IS_PURE: bool;
    /// `Pure` if both are.
    type And<Other: Purity>: Purity;
    /// `Own` if pure.
    type Pick<Own, Separate>;
}

/// A [`Purity`].
pub enum Flag<const IS_PURE: bool> {}

/// The type has no number of a fixed type.
pub type Pure = Flag<true>;

/// The type has a number of a fixed type.
pub type Impure = Flag<false>;

impl Purity for Pure {
    const IS_PURE: bool = true;
    type And<Other: Purity> = Other;
    type Pick<Own, Separate> = Own;
}

impl Purity for Impure {
    const IS_PURE: bool = false;
    type And<Other: Purity> = Impure;
    type Pick<Own, Separate> = Separate;
}

/// A type known to hold plain numbers only, which staged code lifts to its staged form.
pub trait Concrete: Stageable {}

/// The staged type, for the header of an `impl`.
///
/// There rustc sees through a projection only if no other crate could add to its trait. So `Local` is a type of the
/// crate that has the `impl`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a value that device code can hold",
    note = "derive `DeviceValue` for it"
)]
pub trait Counterpart<Local> {
    /// That type.
    type Type;
    /// The same, unless that is the type itself, which has the `impl` as written.
    type Other;
}

impl<Local, Own, Separate> Counterpart<Local> for PickedType<Pure, Own, Separate> {
    type Type = Own;
    type Other = Own;
}

impl<Local, Own, Separate> Counterpart<Local> for PickedType<Impure, Own, Separate> {
    type Type = Separate;
    type Other = Separate;
}

/// [`Purity::Pick`] as a [`Counterpart`].
pub struct PickedType<Purity, Own, Separate>(Purity, Own, Separate);

/// Implements [`Counterpart`] for some types, each with its parameters and its staged form.
macro_rules! counterparts {
    ($([$($generics:tt)*] $plain:ty => $staged:ty;)*) => {$(
        impl<Local, $($generics)*> $crate::value::Counterpart<Local> for $plain {
            type Type = $staged;
            type Other = $staged;
        }
    )*};
}
pub(crate) use counterparts;
