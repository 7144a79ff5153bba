//! The associated functions of other crates' types, such as `Vector3::new`.
//!
//! A call of a function that has no twin beside it becomes a [`WantedCall`], and the type answers through [`Offers`].

use std::marker::PhantomData;

use num_complex::Complex;

use crate::value::{Concrete, Floating, Scalar, Stageable, Val};

/// A function's name as a number, which can be the argument of a type.
pub const fn name(name: &str) -> u64 {
    let (mut hash, mut position) = (0u64, 0);
    while position < name.len() {
        hash = hash.wrapping_mul(131).wrapping_add(name.as_bytes()[position] as u64);
        position += 1;
    }
    hash
}

/// A staged type that has the function of some [`name`].
#[diagnostic::on_unimplemented(
    message = "device code cannot call this function: it has no twin",
    label = "no `#[device]` twin",
    note = "mark its `impl` with `#[device]`, or compute a constant inside `host!(..)`",
    note = "another crate's code on concrete floats cannot be traced: write a `#[device]` function or a type of your own"
)]
pub trait Offers<const NAME: u64, Arguments> {
    /// Calls it.
    #[track_caller]
    fn call(arguments: Arguments) -> Self;
}

/// A call of the function `NAME` of `Owner`.
pub struct WantedCall<Owner: ?Sized, const NAME: u64, Arguments>(pub Arguments, pub PhantomData<Owner>);

/// The result of a call by a type's name: that of a twin, or a [`WantedCall`].
pub struct Made<T>(pub T);

/// A type with arguments that a call may leave to inference, and which are then staged.
pub trait MayBeInferred {}

impl<T: Scalar> MayBeInferred for Complex<Val<T>> {}

impl<Owner: MayBeInferred, const NAME: u64, Arguments> Made<WantedCall<Owner, NAME, Arguments>> {
    /// The call, of the staged type.
    pub fn of_staged_type(self) -> Self {
        self
    }
}

/// [`Made::of_staged_type`] for an alias such as `type Vec3 = Vector3<f32>`. It comes second.
pub trait OfAlias<Staged> {
    /// The call, of the staged type.
    fn of_staged_type(self) -> Staged;
}

impl<Owner: Concrete, const NAME: u64, Arguments> OfAlias<Made<WantedCall<Owner::Staged, NAME, Arguments>>>
    for Made<WantedCall<Owner, NAME, Arguments>>
{
    fn of_staged_type(self) -> Made<WantedCall<<Owner as Stageable>::Staged, NAME, Arguments>> {
        Made(WantedCall(self.0.0, PhantomData))
    }
}

impl<Owner, const NAME: u64, Arguments> Made<WantedCall<Owner, NAME, Arguments>> {
    /// The result.
    #[track_caller]
    pub fn made(self) -> Owner
    where
        Owner: Offers<NAME, Arguments>,
    {
        Owner::call(self.0.0)
    }
}

/// The methods of [`Made`] for all else. They take a reference, and so come last.
pub trait AsMade<T: Copy> {
    /// The call as it is.
    fn of_staged_type(&self) -> Made<T>;

    /// The result of a twin.
    fn made(&self) -> T;
}

impl<T: Copy> AsMade<T> for Made<T> {
    fn of_staged_type(&self) -> Self {
        Self(self.0)
    }

    fn made(&self) -> T {
        self.0
    }
}

impl<Owner: ?Sized, const NAME: u64, Arguments: Copy> Clone for WantedCall<Owner, NAME, Arguments> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Owner: ?Sized, const NAME: u64, Arguments: Copy> Copy for WantedCall<Owner, NAME, Arguments> {}

/// Implements [`Offers`] for some functions of a type.
macro_rules! offers {
    (@one [$($generics:tt)*] $owner:ty: $name:ident($($argument:ident: $ty:ty),*) $body:block) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*>
            $crate::stage::constructors::Offers<{ $crate::stage::constructors::name(stringify!($name)) }, ($($ty,)*)>
            for $owner
        {
            fn call(($($argument,)*): ($($ty,)*)) -> Self $body
        }
    };
    ($generics:tt $owner:ty: $($name:ident($($argument:ident: $ty:ty),*) $body:block)*) => {
        $($crate::stage::constructors::offers!(@one $generics $owner: $name($($argument: $ty),*) $body);)*
    };
}
pub(super) use offers;

offers! { [T: Floating] Complex<Val<T>>:
    new(re: Val<T>, im: Val<T>) { Self::new(re, im) }
    from_polar(r: Val<T>, theta: Val<T>) { Self::from_polar(r, theta) }
    cis(phase: Val<T>) { Self::cis(phase) }
    i() { Self::i() }
}

/// Stands for the twin of a function of another module that has none.
pub enum WithoutTwin {}

/// Nothing has it.
#[diagnostic::on_unimplemented(
    message = "device code cannot call this function: it has no twin",
    label = "no `#[device]` twin",
    note = "mark it with `#[device]`, or compute a constant inside `host!(..)`",
    note = "another crate's code on concrete floats cannot be traced: write its twin, as `#[device(twin_of = path)] fn ..`"
)]
pub trait HasDeviceTwin {}

impl WithoutTwin {
    #[doc(hidden)]
    pub fn __staged() {}

    #[doc(hidden)]
    pub fn __twin<Written: HasDeviceTwin, Unknown>(_: fn(), _: &Written) -> Unknown {
        unreachable!("it does not compile")
    }
}
