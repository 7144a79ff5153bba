//! The way from a method call to its callee, which a macro cannot see and so leaves to the receiver's type.
//!
//! Beside a marked method `m` stands a marker `__route_m`, whose result says how it is called:
//!
//! | marker | the callee | its arguments |
//! |---|---|---|
//! | [`Direct`] | is `m` of the receiver | are staged |
//! | a proxy | is `m` of the proxy, which calls the twin | are staged |
//! | [`HandedOver`], as for a method with no marker | is `m` of the receiver | go through the [`handover`] |

use std::ops::{Deref, DerefMut};

use num_complex::Complex;

use super::lift::{Lift, PassAs, pass_as_plain};
use super::sequence::Sequence;
use super::standard;
use super::storage::Slice;
use crate::handover::{self, ReceiverKind};
use crate::trace::{fail, keep};
use crate::value::{Held, Integer, Scalar, Stageable, Val, convert};

/// A reference to the receiver of a method call.
pub struct Receiver<P>(pub P);

/// A reference to a reference.
pub trait Twice {
    /// A reference to what that points to.
    type Once;

    /// Looks through the inner one.
    fn once(self) -> Self::Once;
}

macro_rules! peeled {
    ($($twice:ty => $once:ty;)*) => {$(
        impl<'a, 'b, T: ?Sized> Twice for $twice {
            type Once = $once;

            fn once(self) -> $once {
                *self
            }
        }
    )*};
}

peeled! {
    &'a &'b T => &'b T;
    &'a mut &'b T => &'b T;
    &'a &'b mut T => &'a T;
    &'a mut &'b mut T => &'a mut T;
}

impl<P: Twice> Receiver<P> {
    /// Looks through a reference.
    pub fn peel(self) -> Receiver<P::Once> {
        Receiver(self.0.once())
    }
}

/// Nothing has it. Each body gives its methods to all that do, so that rustc has these words for a missing one.
#[diagnostic::on_unimplemented(
    message = "device code cannot call this method: it has no twin",
    label = "no `#[device]` twin",
    note = "mark the method's `impl` with `#[device]`, or compute a constant inside `host!(..)`",
    note = "the manual's page on the kernel language lists the methods of numbers, slices, iterators and matrices"
)]
pub trait HasEveryMethod {}

impl<'a, T: Held + 'a, const N: usize> Receiver<&'a [T; N]> {
    /// An array as a slice.
    pub fn as_slice(self) -> Receiver<&'a dyn Slice<T>> {
        Receiver(self.0)
    }
}

impl<'a, T: Held + 'a, const N: usize> Receiver<&'a mut [T; N]> {
    /// An array as a slice.
    pub fn as_slice(self) -> Receiver<&'a dyn Slice<T>> {
        Receiver(self.0)
    }
}

/// A reference to an integer. Rust takes its `min` and `max` from `Ord`, so they take and give references too.
pub struct OrderedReference<T>(Val<T>);

#[allow(missing_docs, reason = "see above")]
impl<T: Integer> OrderedReference<T> {
    #[track_caller]
    pub fn min(&self, other: &Val<T>) -> &'static Val<T> {
        keep(self.0.min(*other))
    }

    #[track_caller]
    pub fn max(&self, other: &Val<T>) -> &'static Val<T> {
        keep(self.0.max(*other))
    }
}

impl<'a, T: Integer, P: Deref<Target = &'a Val<T>>> Receiver<P> {
    /// See [`OrderedReference`].
    pub fn as_ordered(self) -> Receiver<&'static OrderedReference<T>> {
        Receiver(keep(OrderedReference(**self.0)))
    }
}

/// A copy of an array or a tuple, with methods that come before Rust's own.
pub struct Compound<T>(pub T);

impl<T: Copy, const N: usize> Compound<[T; N]> {
    /// As [`array::map`]. Its result is staged, even where only a later line decides its type.
    pub fn map<U>(&self, function: impl FnMut(T) -> U) -> [U; N] {
        self.0.map(function)
    }
}

#[allow(missing_docs, reason = "each is that of `Ord`")]
impl<T: Held + Ord> Compound<T> {
    #[track_caller]
    pub fn min(&self, other: T) -> T {
        standard::min(self.0, other)
    }

    #[track_caller]
    pub fn max(&self, other: T) -> T {
        standard::max(self.0, other)
    }

    #[track_caller]
    pub fn clamp(&self, min: T, max: T) -> T {
        standard::clamp(self.0, min, max)
    }
}

impl<T> LibraryType for Compound<T> {
    type Route<Marker: Route> = Direct;
}

impl<T: Copy, const N: usize, P: Deref<Target = [T; N]>> Receiver<P> {
    /// See [`Compound`].
    pub fn as_array<'a>(self) -> Receiver<&'a Compound<[T; N]>> {
        Receiver(keep(Compound(*self.0)))
    }
}

/// One of Rust's types whose `min`, `max` and `clamp` are those of `Ord`, which branch.
pub trait OrderedCompound: Held + Ord {}

impl<A: Held + Ord, B: Held + Ord> OrderedCompound for (A, B) {}

impl<A: Held + Ord, B: Held + Ord, C: Held + Ord> OrderedCompound for (A, B, C) {}

impl<A: Held + Ord, B: Held + Ord, C: Held + Ord, D: Held + Ord> OrderedCompound for (A, B, C, D) {}

impl<T: Held + Ord, const N: usize> OrderedCompound for [T; N] {}

impl<T: Held + Ord> OrderedCompound for std::cmp::Reverse<T> {}

impl<P: Deref<Target: OrderedCompound>> Receiver<P> {
    /// See [`Compound`].
    pub fn as_compound<'a>(self) -> Receiver<&'a Compound<P::Target>> {
        Receiver(keep(Compound(*self.0)))
    }
}

impl<'a, P: Deref<Target: Sequence<'a>>> Receiver<P> {
    /// Through a `&mut`, Rust's adapters use the iterator up, where the staged ones would take a copy.
    #[track_caller]
    pub fn unless_lent<Marker>(self, method: &str, _: impl FnOnce(&P::Target) -> Marker) -> Self {
        if typeid::of::<Marker>() == typeid::of::<HandedOver>() {
            fail(format_args!(
                "in device code an iterator behind `&mut` needs `.by_ref()` before `.{method}(..)`"
            ));
        }
        self
    }
}

/// A type that a call knows by name, so that the host looks among its own methods first. Generic code cannot know
/// that it has one.
pub trait SeparateTwin {
    /// Which of those methods it has.
    const KIND: ReceiverKind = ReceiverKind::Number;

    /// Whether the host is known to call another method of this name than an unmarked one of the staged type.
    fn is_hidden(_method: &str) -> bool {
        false
    }
}

/// The methods that every symbolic integer has, and only a signed one of Rust's.
const OF_SIGNED: &str = "abs signum is_negative is_positive unsigned_abs wrapping_abs saturating_abs saturating_neg \
    checked_abs cast_unsigned wrapping_add_unsigned wrapping_sub_unsigned checked_add_unsigned checked_sub_unsigned \
    saturating_add_unsigned saturating_sub_unsigned";

/// The same for the unsigned.
const OF_UNSIGNED: &str = "div_ceil next_multiple_of is_multiple_of is_power_of_two next_power_of_two checked_next_power_of_two cast_signed \
    wrapping_add_signed checked_add_signed saturating_add_signed carrying_add borrowing_sub carrying_mul";

impl<T: Scalar> SeparateTwin for Val<T> {
    fn is_hidden(method: &str) -> bool {
        let surplus = if T::TYPE.is_signed() { OF_UNSIGNED } else { OF_SIGNED };
        method == "cast"
            || method == "constant"
            || !T::TYPE.is_float() && surplus.split(' ').any(|it| it == method)
    }
}

impl<P: Deref<Target: SeparateTwin>> Receiver<P> {
    /// Tells the [`handover`] of a call of `method`.
    #[track_caller]
    pub fn announce(self, method: &'static str, arguments: usize) -> Self {
        handover::begin::<P::Target>(method, arguments, <P::Target as SeparateTwin>::KIND);
        if P::Target::is_hidden(method) {
            handover::note_hidden();
        }
        self
    }
}

/// One of Lanework's own staged types, whose methods come before any trait's.
pub trait LibraryType {
    /// How they are called, given what the marker says.
    type Route<Marker: Route>: Route;
}

impl<T> LibraryType for Val<T> {
    type Route<Marker: Route> = Marker;
}

impl<T> LibraryType for Complex<T> {
    type Route<Marker: Route> = HandedOver;
}

impl<T> LibraryType for dyn Slice<T> + '_ {
    type Route<Marker: Route> = Direct;
}

type Routed<R, P> = (<R as Route>::Passing, <R as Route>::Callee<P>);

impl<P: Deref<Target: LibraryType>> Receiver<P> {
    /// How the arguments are passed, and a pointer to what has the method.
    pub fn route<Marker: Route>(
        self,
        _: impl FnOnce(&P::Target) -> Marker,
    ) -> Routed<<P::Target as LibraryType>::Route<Marker>, P> {
        <P::Target as LibraryType>::Route::<Marker>::lead(self.0)
    }
}

/// The methods of [`Receiver`] for any other type.
pub trait AnyReceiver<P: Deref>: Sized {
    /// Itself.
    fn peel(self) -> Self {
        self
    }

    /// Itself.
    #[allow(clippy::wrong_self_convention, reason = "the receiver is a reference")]
    fn as_slice(self) -> Self {
        self
    }

    /// Itself.
    #[allow(clippy::wrong_self_convention, reason = "the receiver is a reference")]
    fn as_ordered(self) -> Self {
        self
    }

    /// Itself.
    #[allow(clippy::wrong_self_convention, reason = "the receiver is a reference")]
    fn as_array(self) -> Self {
        self
    }

    /// Itself.
    #[allow(clippy::wrong_self_convention, reason = "the receiver is a reference")]
    fn as_compound(self) -> Self {
        self
    }

    /// Itself.
    fn unless_lent<Marker>(self, _method: &str, _: impl FnOnce(&P::Target) -> Marker) -> Self {
        self
    }

    /// Tells the [`handover`] of a call of `method`.
    #[track_caller]
    fn announce(self, method: &'static str, arguments: usize) -> Self {
        handover::begin::<P::Target>(method, arguments, ReceiverKind::Opaque);
        self
    }

    /// The route that `marker` would give. It is never called.
    fn route<R: Route>(self, marker: impl FnOnce(&P::Target) -> R) -> Routed<R, P>;
}

impl<P: Deref> AnyReceiver<P> for Receiver<P> {
    fn route<R: Route>(self, _: impl FnOnce(&P::Target) -> R) -> Routed<R, P> {
        R::lead(self.0)
    }
}

/// The result of a marker.
pub trait Route {
    /// [`Direct`] or [`HandedOver`].
    type Passing;
    /// A pointer to what has the method, given one to the receiver.
    type Callee<P>;
    /// Itself, or `Other` for a method with no marker.
    type Or<Other: Route>: Route;

    /// Both.
    fn lead<P>(receiver: P) -> (Self::Passing, Self::Callee<P>);
}

/// Arguments and results are staged.
#[derive(Clone, Copy)]
pub struct Direct;

/// Arguments and results may be plain.
#[derive(Clone, Copy)]
pub struct HandedOver;

macro_rules! routes_to_the_receiver {
    ($($route:ident or $or:ident;)*) => {$(
        impl Route for $route {
            type Passing = Self;
            type Callee<P> = P;
            type Or<Other: Route> = $or;

            fn lead<P>(receiver: P) -> (Self, P) {
                (Self, receiver)
            }
        }
    )*};
}

routes_to_the_receiver! {
    Direct or Self;
    HandedOver or Other;
}

impl Direct {
    /// The argument at `position`.
    pub fn pass<T>(self, argument: T, position: usize) -> T {
        PassAs::pass(argument, position)
    }

    /// The same for one whose type only the parameter tells.
    pub fn pass_inferred<T>(self, argument: T, position: usize) -> T {
        self.pass(argument, position)
    }

    /// The callee's result.
    pub fn result<T>(self, result: T) -> DirectResult<T> {
        DirectResult(result)
    }
}

impl HandedOver {
    /// The argument at `position`.
    pub fn pass<Parameter>(self, argument: impl PassAs<Parameter>, position: usize) -> Parameter {
        argument.pass(position)
    }

    /// The same for one whose type only the parameter tells.
    pub fn pass_inferred<Parameter: Stageable>(
        self,
        argument: Parameter::Staged,
        position: usize,
    ) -> Parameter {
        if Parameter::SYMBOLIC {
            convert(Direct.pass(argument, position))
        } else {
            pass_as_plain(argument, position)
        }
    }

    /// The callee's result.
    pub fn result<T>(self, result: T) -> Lift<T> {
        Lift(result)
    }
}

/// As [`Lift`], for what is known to be staged.
pub struct DirectResult<T>(T);

impl<T> DirectResult<T> {
    /// Ends the call.
    pub fn returned(self) -> T {
        handover::end_unchecked();
        self.0
    }
}

/// Points to a proxy.
pub struct ProxyPointer<Proxy>(pub Proxy);

impl<Proxy> Deref for ProxyPointer<Proxy> {
    type Target = Proxy;

    fn deref(&self) -> &Proxy {
        &self.0
    }
}

impl<Proxy> DerefMut for ProxyPointer<Proxy> {
    fn deref_mut(&mut self) -> &mut Proxy {
        &mut self.0
    }
}

/// Announces a trait's `method` of `receiver`, which is called by the trait's name.
#[track_caller]
pub fn calling_trait<T>(_receiver: &T, method: &'static str, arguments: usize) {
    handover::begin::<T>(method, arguments, ReceiverKind::Opaque);
}

/// Stops a trace at a trait's method that has no twin for this type.
#[track_caller]
pub fn lacks_twin<T: ?Sized>(method: &str) -> ! {
    fail(format_args!(
        "`{method}` of `{}` has no twin; mark its `impl` with `#[device]`, and bound the parameters of that by \
         `DeviceValue`. A struct whose `impl` fixes an associated type needs a field",
        std::any::type_name::<T>()
    ))
}

/// Stops a trace at a call that reaches a method as written, which cannot take or give staged values.
#[track_caller]
pub fn needs_route(method: &str) -> ! {
    fail(format_args!(
        "call `{method}` as `x.{method}(..)` from `#[device]` code, and mark its trait with `#[device]`"
    ))
}
