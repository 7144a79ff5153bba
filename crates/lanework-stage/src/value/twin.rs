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

/// The type for which a `#[device] impl` for a type without parameters is written again. It is the staged type,
/// unless that is the type itself.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a value that device code can hold",
    note = "derive `DeviceValue` for it"
)]
pub trait Counterpart {
    /// That type.
    type Type;
}
