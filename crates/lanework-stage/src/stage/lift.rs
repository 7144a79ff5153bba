//! Between plain values and staged ones: literals, constants, casts, comparisons and method calls.

use num_complex::Complex;

use super::storage::{ConstantSlice, Slice};
use crate::handover;
use crate::trace::{Compute, Node, each_path, fail, keep_owned, speculate, speculate_all};
use crate::value::{
    Concrete, HasTwin, Held, Numeric, Scalar, Stageable, assemble, convert, leaves, refuse_drop, sample,
};
use crate::{Staged, Val};

/// A literal.
pub fn literal<T: Scalar>(value: T) -> Val<T> {
    value.into()
}

/// The value of a variable before its first assignment.
pub fn blank<T: Stageable>() -> T {
    T::blank()
}

/// A constant of a staged type, whose scalars stop any trace that uses them.
pub const fn unreadable<T: Stageable>() -> T {
    let has_only_scalars = (T::SYMBOLIC || T::LEAVES == 0) && size_of::<T>() == T::LEAVES * size_of::<Node>();
    assert!(has_only_scalars && !T::BORROWS, "device code cannot read a trait's constant of this type");
    let (mut value, mut leaf) = (std::mem::MaybeUninit::<T>::uninit(), 0);
    // SAFETY: a staged value of this size is its nodes, end to end. Generated code calls this only in a `const`,
    // whose value rustc validates.
    unsafe {
        while leaf < T::LEAVES {
            value.as_mut_ptr().cast::<Node>().add(leaf).write(Node::placeholder(leaf));
            leaf += 1;
        }
        value.assume_init()
    }
}

/// A blank staged struct, of the type that `witness` would make. It is never called.
pub fn blank_twin<T: HasTwin<Twin: Stageable>>(_witness: impl FnOnce() -> T) -> T::Twin {
    refuse_drop::<T>();
    T::Twin::blank()
}

/// `value`, as the twin of the type that `witness` takes. That is never called.
pub fn twin_like<Owner: HasTwin>(_witness: impl FnOnce(Owner), value: Owner::Twin) -> Owner::Twin {
    value
}

/// The twin of a constant whose type's arguments are staged already.
pub fn twin_of<T: Stageable + HasTwin<Twin: Stageable>>(constant: T) -> T::Twin {
    convert(constant)
}

/// A value of any type, for a witness.
pub fn never<T>() -> T {
    unreachable!("a witness is only type-checked")
}

/// A value on its way into staged code. `lift` stages plain numbers, and leaves all else as it is.
pub struct Lift<T>(pub T);

impl<T: Concrete> Lift<T> {
    /// The staged form.
    pub fn lift(self) -> Staged<T> {
        convert(self.0)
    }

    /// The staged form of a method's result.
    #[track_caller]
    pub fn returned(self) -> Staged<T> {
        handover::end_with(self.0)
    }
}

impl<T: Stageable + HasTwin<Twin = <T as Stageable>::Staged>> Lift<T> {
    /// The staged form of a constant whose type may have arguments to infer, which are then staged already.
    pub fn lift_inferred(self) -> T::Twin {
        convert(self.0)
    }
}

/// [`Lift::lift_inferred`] for a type whose arguments are plain, as an alias may have them.
pub trait LiftPlain<T: Stageable> {
    /// The staged form.
    fn lift_inferred(self) -> Staged<T>;
}

impl<T: Stageable> LiftPlain<T> for Lift<T> {
    fn lift_inferred(self) -> Staged<T> {
        convert(self.0)
    }
}

impl<T: Concrete + Copy + 'static> Lift<&[T]> {
    /// The staged form.
    pub fn lift(self) -> &'static dyn Slice<Staged<T>> {
        keep_owned(ConstantSlice(self.0.to_vec()))
    }
}

/// [`Lift`] for what is staged already.
pub trait LeaveAsIs<T> {
    /// The value.
    fn lift(self) -> T;

    /// The method's result.
    fn returned(self) -> T;
}

impl<T> LeaveAsIs<T> for Lift<T> {
    fn lift(self) -> T {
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

pub use super::route::SeparateTwin;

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
pub fn pass_as_plain<P: Stageable>(value: Staged<P>, position: usize) -> P {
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
    [] super::option::StagedOption<Val<T>> => Option<T>;
}

/// The outcome of a comparison, or of a predicate that may answer with a plain `bool`.
#[track_caller]
pub fn holds<B: Into<Val<bool>>>(predicate: impl Fn() -> B) -> Val<bool> {
    Val::new(speculate(|| predicate().into().0))
}

/// As [`holds`], for a comparison with any answer, such as an `Ordering`.
#[track_caller]
pub fn compared<T: Held>(comparison: impl Fn() -> T) -> T {
    assemble(speculate_all(&|| leaves(comparison())))
}

/// As [`branches`](crate::branches), for any staged value.
#[track_caller]
pub fn on_each_path<T: Held>(code: impl Fn() -> T) -> T {
    assemble(each_path(&|| leaves(code())))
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

/// A conversion that staged code has.
#[diagnostic::on_unimplemented(
    message = "device code cannot use this conversion: it has no twin",
    label = "no `#[device]` twin",
    note = "mark the `impl From` with `#[device]`, or compute a constant inside `host!(..)`"
)]
pub trait Converts<To> {
    /// `into`.
    #[track_caller]
    fn convert(self) -> To;
}

#[diagnostic::do_not_recommend]
impl<Source: Into<To>, To> Converts<To> for Source {
    fn convert(self) -> To {
        self.into()
    }
}

/// `To::from`. A marked `impl` learns of the call, and stops it if the host would call a `from` of the type's own.
#[track_caller]
pub fn converted<To, Source: Converts<To>>(source: Source) -> To {
    handover::begin::<To>("from", 0, handover::ReceiverKind::Number);
    let value = source.convert();
    handover::end_unchecked();
    value
}

/// The same for the twin of the type that `witness` takes. It is never called.
pub fn from_as<Owner: HasTwin, Source: Converts<Owner::Twin>>(
    _witness: impl FnOnce(Owner),
) -> fn(Source) -> Owner::Twin {
    converted
}
