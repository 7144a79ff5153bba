//! Between plain values and staged ones: literals, constants, casts, comparisons and method calls.

use bumpalo::Bump;
use num_complex::Complex;

use super::storage::{ConstantSlice, Slice};
use crate::handover;
use crate::trace::{Compute, Node, fail, speculate};
use crate::value::{Concrete, Floating, HasTwin, Integer, Numeric, Scalar, convert, leaves, sample};
use crate::{DeviceValue, Staged, Val};

/// A literal.
pub fn literal<T: Scalar>(value: T) -> Val<T> {
    value.into()
}

/// The end of `start..`.
pub fn greatest<T: Integer>() -> Val<T> {
    !Val::least()
}

/// The value of a variable before its first assignment.
pub fn blank<T: DeviceValue>() -> T {
    T::blank()
}

/// A blank staged struct, of the type that `witness` would make. It is never called.
pub fn blank_twin<T: HasTwin<Twin: DeviceValue>>(_witness: impl FnOnce() -> T) -> T::Twin {
    T::Twin::blank()
}

/// A value of any type, for a witness.
pub fn never<T>() -> T {
    unreachable!("a witness is only type-checked")
}

/// A value on its way into staged code. `lift` stages plain numbers, and leaves all else as it is.
pub struct Lift<T>(pub T);

impl<T: Concrete> Lift<T> {
    /// The staged form.
    pub fn lift(self, _: &Bump) -> Staged<T> {
        convert(self.0)
    }

    /// The staged form of a method's result.
    #[track_caller]
    pub fn returned(self) -> Staged<T> {
        handover::end_with(self.0)
    }
}

impl<T: Concrete> Lift<&[T]> {
    /// The staged form.
    pub fn lift<'a>(self, arena: &'a Bump) -> &'a (dyn Slice<Staged<T>> + 'a) {
        arena.alloc(ConstantSlice(arena.alloc_slice_copy(self.0)))
    }
}

/// [`Lift`] for what is staged already.
pub trait LeaveAsIs<T> {
    /// The value.
    fn lift(self, _: &Bump) -> T;

    /// The method's result.
    fn returned(self) -> T;
}

impl<T> LeaveAsIs<T> for Lift<T> {
    fn lift(self, _: &Bump) -> T {
        self.0
    }

    #[track_caller]
    fn returned(self) -> T {
        if handover::end().is_some() {
            fail(
                "this method's result is known only at run time; call it by its path, as `Type::method(value)`",
            );
        }
        self.0
    }
}

/// The receiver of a method call, which `announce` tells [`handover`] of.
pub struct Receiver<T>(pub T);

/// A staged type that lacks its plain type's own methods: a number, or a struct that the derive made beside the
/// user's. Generic code cannot know that it has one.
pub trait SeparateTwin {}

impl<T> SeparateTwin for Val<T> {}

impl<T: SeparateTwin> SeparateTwin for &T {}

impl<T: SeparateTwin> Receiver<T> {
    /// Announces a call of `method`, and gives the receiver back.
    #[track_caller]
    pub fn announce(self, method: &'static str, arguments: usize) -> T {
        handover::begin::<T>(method, arguments, true);
        self.0
    }
}

/// [`Receiver::announce`] for any other type.
pub trait Announce<T> {
    /// Announces a call of `method`, and gives the receiver back.
    fn announce(self, method: &'static str, arguments: usize) -> T;
}

impl<T> Announce<T> for Receiver<T> {
    #[track_caller]
    fn announce(self, method: &'static str, arguments: usize) -> T {
        handover::begin::<T>(method, arguments, false);
        self.0
    }
}

/// `clone` of a staged struct, which is a copy, as it must be for the user's struct `T`.
#[track_caller]
pub fn expect_clone_to_copy<T: DeviceValue>() {
    #[allow(clippy::clone_on_copy, reason = "this is what is tested")]
    let copies = |value: T| leaves(value.clone()) == leaves(value);
    if !(copies(T::blank()) && copies(sample(0))) {
        fail(format_args!(
            "the `clone` of `{}` is not a copy; for device code, make it a `#[device]` method of another name",
            std::any::type_name::<T>()
        ));
    }
}

/// Compiles only if a path that is spelled like one of Rust's functions names that function.
pub fn must_be_rusts_own<F>(_written: &F, _meant: &F) {}

/// Named in rustc's error where a macro's variable and its caller's have one name.
pub struct RenameOneOfTheseVariables;

/// The type of the parts of a complex number.
pub trait ComplexParts {
    /// `f32` or `f64`.
    type Part;
}

impl<T> ComplexParts for Complex<T> {
    type Part = T;
}

/// A staged value that can be given for a parameter of type `P`.
#[diagnostic::on_unimplemented(message = "a `{Self}` cannot be given for a parameter of type `{P}`")]
pub trait PassAs<P> {
    /// The value to pass at `position`.
    fn pass(self, position: usize) -> P;
}

impl<T> PassAs<T> for T {
    fn pass(self, position: usize) -> T {
        handover::pass(position, None);
        self
    }
}

/// Passes a staged value for a plain parameter: itself if it is constant, and otherwise a stand-in.
pub fn pass_as_plain<P: DeviceValue>(value: Staged<P>, position: usize) -> P {
    let nodes = leaves(value);
    let is_constant = nodes.iter().all(|node| node.constant().is_some());
    handover::pass(position, (!is_constant).then_some(nodes));
    if is_constant { convert(value) } else { sample(position) }
}

macro_rules! plain_arguments {
    ($([$($generics:tt)*] $staged:ty => $plain:ty;)*) => {$(
        impl<T: Scalar, $($generics)*> PassAs<$plain> for $staged {
            fn pass(self, position: usize) -> $plain {
                pass_as_plain::<$plain>(self, position)
            }
        }
    )*};
}

plain_arguments! {
    [] Val<T> => T;
    [] Complex<Val<T>> => Complex<T>;
    [const N: usize] [Val<T>; N] => [T; N];
}

/// The outcome of a comparison, or of a predicate that may answer with a plain `bool`.
#[track_caller]
pub fn holds<B: Into<Val<bool>>>(predicate: impl Fn() -> B) -> Val<bool> {
    Val::new(speculate(|| predicate().into().0))
}

/// What `as` converts: a number, a `bool` or a plain enum.
#[diagnostic::on_unimplemented(message = "device code cannot cast a `{Self}`")]
pub trait Castable {
    /// The number.
    fn number(self) -> Node;
}

impl<T: Scalar> Castable for Val<T> {
    fn number(self) -> Node {
        self.0
    }
}

/// `value as T`.
#[track_caller]
pub fn cast<T: Numeric>(value: impl Castable) -> Val<T> {
    Val::new(value.number().cast(T::TYPE))
}

/// The twins of `Complex`'s constructors, for a call through an alias such as `type C = Complex<f32>`.
pub trait ComplexAlias<T: Floating> {
    /// [`Complex::new`].
    fn __staged_new(re: Val<T>, im: Val<T>) -> Complex<Val<T>> {
        Complex::new(re, im)
    }

    /// [`Complex::from_polar`].
    fn __staged_from_polar(r: Val<T>, theta: Val<T>) -> Complex<Val<T>> {
        Complex::from_polar(r, theta)
    }

    /// [`Complex::cis`].
    fn __staged_cis(phase: Val<T>) -> Complex<Val<T>> {
        Complex::cis(phase)
    }

    /// [`Complex::i`].
    fn __staged_i() -> Complex<Val<T>> {
        Complex::i()
    }
}

impl<T: Floating> ComplexAlias<T> for Complex<T> {}

/// [`std::array::from_fn`].
pub fn array_from_fn<T, const N: usize>(mut element: impl FnMut(Val<usize>) -> T) -> [T; N] {
    std::array::from_fn(|index| element(index.into()))
}
