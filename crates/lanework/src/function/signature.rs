//! From a closure's type to what its calls take and give.

use lanework_plan::PointFunction;
use lanework_stage::entry::point::{self, ByReference, PointTracer};

use self::sealed::{CallInput, ClosureResult, Passed};
use crate::runtime::Span;
use crate::{Buffer, Device, DeviceValue, Readable, Result, Symbolic, Table, Writable};

/// Results that go to separate buffers. A plain tuple goes to one buffer of tuples.
///
/// ```
/// use lanework::{Separate, prelude::*};
///
/// let device = Device::best()?;
/// let f = device.compile(|x: &Val<f64>| Separate((*x + *x, *x * *x)))?;
/// let (doubles, squares) = f.map(&device.upload(&[3.0, 4.0])?)?;
/// assert_eq!((doubles.to_vec()?, squares.to_vec()?), (vec![6.0, 8.0], vec![9.0, 16.0]));
/// # Ok::<(), lanework::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Separate<T>(pub T);

/// A closure that [`Device::compile`] takes: up to six references, then up to three values. `Form` is inferred.
#[diagnostic::on_unimplemented(
    message = "this is not a function of one point",
    note = "give each argument its type, as in `|p: &Point<Val<f64>>, table: &Table<f32>, scale: Val<f64>|`",
    note = "first take one to six references (the point, other inputs, tables), then up to three parameters by value",
    note = "arguments and results hold symbolic numbers: write `Val<f64>` for `f64`, and `Staged<T>` for a struct `T`"
)]
pub trait PointFn<Form> {
    /// The first type argument of its [`Function`](super::Function).
    type Input;
    /// The second.
    type Output: Outputs;

    #[doc(hidden)]
    fn trace(self, name: &str, _: sealed::SealToken) -> Result<PointFunction>;
}

/// What a call of a `Function<I, _>` takes: a reference to a buffer or view for each of the closure's references,
/// and a value for each of its values. Several make a tuple.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not what a function of `{I}` takes",
    note = "pass `&buffer` for each argument taken by reference, and a value for each other; several make a tuple"
)]
pub trait Inputs<I> {
    #[doc(hidden)]
    fn operands(&self) -> Vec<CallInput<'_>>;
}

/// The result of a function for one point: a [`DeviceValue`], or a [`Separate`] of two to six.
pub trait Outputs {
    /// A buffer of it, or a tuple of buffers.
    type Buffers;

    #[doc(hidden)]
    #[track_caller]
    fn allocate(device: &Device, points: usize) -> Result<Self::Buffers>;

    #[doc(hidden)]
    fn spans(buffers: &Self::Buffers) -> Vec<Span<'_>>;
}

/// Where a `Function<_, O>` can write: `&mut` a buffer or view, or a tuple of those for a [`Separate`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is no place for results of `{O}`",
    note = "pass `&mut buffer`, or a tuple of those for `Separate` results"
)]
pub trait Destinations<O> {
    #[doc(hidden)]
    fn spans(&self) -> Vec<Span<'_>>;
}

/// No other crate can name these, so none can implement the traits above.
pub(super) mod sealed {
    use super::{Outputs, Span};

    pub struct SealToken;

    /// Keeps the tracer out of public signatures.
    pub struct Tracer<'a>(pub(super) &'a mut super::PointTracer);

    pub enum CallInput<'a> {
        Points(Span<'a>),
        Table(Span<'a>),
        /// A buffer of which each point writes its own part.
        Written(Span<'a>),
        Parameter(smallvec::SmallVec<[u8; 32]>),
    }

    /// What a closure returns.
    pub trait ClosureResult {
        type Plain: Outputs;
        fn declare(self, tracer: Tracer<'_>);
    }

    /// One of several things that a call takes.
    pub trait Passed<Marker> {
        fn operand(&self) -> CallInput<'_>;
    }
}

impl<T: DeviceValue, M: Readable<T>> Passed<Buffer<T>> for &M {
    fn operand(&self) -> CallInput<'_> {
        CallInput::Points(M::span(self))
    }
}

impl<T: DeviceValue, M: Readable<T>> Passed<Table<T>> for &M {
    fn operand(&self) -> CallInput<'_> {
        CallInput::Table(M::span(self))
    }
}

impl<T: DeviceValue> Passed<T> for T {
    fn operand(&self) -> CallInput<'_> {
        CallInput::parameter(self)
    }
}

impl CallInput<'_> {
    pub(crate) fn parameter<T: DeviceValue>(value: &T) -> Self {
        let mut bytes = smallvec::smallvec![0; T::SIZE];
        value.write_bytes(&mut bytes);
        Self::Parameter(bytes)
    }
}

impl<T: DeviceValue, M: Readable<T>> Inputs<T> for &M {
    fn operands(&self) -> Vec<CallInput<'_>> {
        vec![CallInput::Points(M::span(self))]
    }
}

impl<S: Symbolic> ClosureResult for S {
    type Plain = S::Plain;

    fn declare(self, tracer: sealed::Tracer<'_>) {
        tracer.0.output::<S::Plain>("result", self);
    }
}

impl<T: DeviceValue> Outputs for T {
    type Buffers = Buffer<T>;

    fn allocate(device: &Device, points: usize) -> Result<Buffer<T>> {
        device.allocate(points)
    }

    fn spans(buffer: &Buffer<T>) -> Vec<Span<'_>> {
        vec![buffer.span()]
    }
}

impl<T: DeviceValue, M: Writable<T>> Destinations<T> for &mut M {
    fn spans(&self) -> Vec<Span<'_>> {
        vec![M::span(self)]
    }
}

/// Implements [`Inputs`] for tuples, each given as its positions, their types and their markers.
macro_rules! inputs {
    ($([$($done:tt)*])?) => {};
    ([$(($at:tt $X:ident $M:ident))*] ($next:tt $NX:ident $NM:ident) $($rest:tt)*) => {
        impl<$($M, $X: Passed<$M>,)* $NM, $NX: Passed<$NM>> Inputs<($($M,)* $NM)> for ($($X,)* $NX) {
            fn operands(&self) -> Vec<CallInput<'_>> {
                vec![$(self.$at.operand(),)* self.$next.operand()]
            }
        }
        inputs!([$(($at $X $M))* ($next $NX $NM)] $($rest)*);
    };
}

inputs!([(0 A MA)] (1 B MB) (2 C MC) (3 D MD) (4 E ME) (5 F MF) (6 G MG) (7 H MH) (8 J MJ));

/// Implements all that a [`Separate`] needs, given its positions, their types and their memories.
macro_rules! separate {
    ($(($at:tt $T:ident $M:ident))*) => {
        impl<$($T: Symbolic),*> ClosureResult for Separate<($($T,)*)> {
            type Plain = Separate<($($T::Plain,)*)>;

            fn declare(self, tracer: sealed::Tracer<'_>) {
                let Self(results) = self;
                $(tracer.0.output::<$T::Plain>(format!("result {}", $at + 1), results.$at);)*
            }
        }

        impl<$($T: DeviceValue),*> Outputs for Separate<($($T,)*)> {
            type Buffers = ($(Buffer<$T>,)*);

            fn allocate(device: &Device, points: usize) -> Result<Self::Buffers> {
                Ok(($(device.allocate::<$T>(points)?,)*))
            }

            fn spans(buffers: &Self::Buffers) -> Vec<Span<'_>> {
                vec![$(buffers.$at.span()),*]
            }
        }

        impl<$($T: DeviceValue, $M: Writable<$T>),*> Destinations<Separate<($($T,)*)>> for ($(&mut $M,)*) {
            fn spans(&self) -> Vec<Span<'_>> {
                vec![$($M::span(self.$at)),*]
            }
        }
    };
}

separate!((0 A MA) (1 B MB));
separate!((0 A MA) (1 B MB) (2 C MC));
separate!((0 A MA) (1 B MB) (2 C MC) (3 D MD));
separate!((0 A MA) (1 B MB) (2 C MC) (3 D MD) (4 E ME));
separate!((0 A MA) (1 B MB) (2 C MC) (3 D MD) (4 E ME) (5 F MF));

/// Implements [`PointFn`] for closures of one point `A`, these other references, and each number of values.
macro_rules! closures {
    (@input) => { A::Plain };
    (@input $($marker:ty),+) => { (Buffer<A::Plain>, $($marker),+) };
    (@one [$($B:ident)*] [$($V:ident)*]) => {
        impl<Closure, A, $($B,)* $($V,)* R> PointFn<fn((A, $($B,)*), ($($V,)*)) -> R> for Closure
        where
            Closure: FnOnce(&A, $(&$B,)* $($V,)*) -> R,
            A: Symbolic,
            $($B: ByReference,)*
            $($V: Symbolic,)*
            R: ClosureResult,
        {
            type Input = closures!(@list [$($B::Marker<Buffer<$B::Element>>,)* $($V::Plain,)*]);
            type Output = R::Plain;

            fn trace(self, name: &str, _: sealed::SealToken) -> Result<PointFunction> {
                let mut next_name = argument_names();
                let ports = [A::port(&next_name()), $($B::port(&next_name())),*];
                let mut next_name = argument_names();
                Ok(point::trace(name, ports.into_iter().flatten().collect(), |tracer| {
                    let results = self(
                        &<A as ByReference>::declare(tracer, &next_name()),
                        $(&$B::declare(tracer, &next_name()),)*
                        $(tracer.parameter::<$V::Plain>(&next_name()),)*
                    );
                    results.declare(sealed::Tracer(tracer));
                })?)
            }
        }
    };
    (@list [$($marker:ty,)*]) => { closures!(@input $($marker),*) };
    ($($references:tt)*) => {$(
        closures!(@one $references []);
        closures!(@one $references [X]);
        closures!(@one $references [X Y]);
        closures!(@one $references [X Y Z]);
    )*};
}

closures!([] [B] [B C] [B C D] [B C D E] [B C D E F]);

/// A closure's own names for its arguments cannot be had, so reports count them.
fn argument_names() -> impl FnMut() -> String {
    let mut position = 0;
    move || {
        position += 1;
        format!("argument {position}")
    }
}
